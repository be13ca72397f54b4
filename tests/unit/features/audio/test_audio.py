"""Signals and spectra against NumPy and SciPy, and sound files of every kind, whole and broken."""

import io
import json
from pathlib import Path

import av
import numpy as np
import pytest
from cases.audio import sound_file, voice
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build, exact, run, samples

from stoker import PipelineError, types


@settings(max_examples=40)
@given(st.sampled_from([1, 2, 7, 45, 64, 106, 400, 512]), st.integers(1, 1500), st.data())
def test_spectrograms_of_any_size(put, size, length, data):
    width, step = data.draw(st.integers(1, size)), data.draw(st.integers(5, 200))
    power, layout = data.draw(st.sampled_from([1, 2])), data.draw(st.sampled_from(["ft", "tf"]))
    reflects, signal, window = data.draw(st.booleans()), voice(length), voice(width) + 1
    options = {"window_length": width, "window_step": step, "window_fn": window, "layout": layout}
    options |= {"nfft": size, "power": power, "reflect_padding": reflects}
    [result] = run(lambda lib, x: lib.fn.spectrogram(put(x), **options), [signal])
    padded = np.pad(signal, (width // 2, width), "reflect" if reflects else "constant")
    frames = [padded[start : start + width] * window for start in range(0, length + 1, step)]
    expected = np.abs(np.fft.rfft(np.float64(frames), size)) ** power
    np.testing.assert_allclose(
        result if layout == "tf" else result.T, expected, 0, 3e-6 * expected.max()
    )


@settings(max_examples=30)
@given(
    st.integers(0, 300), st.integers(1, 3), st.floats(0.05, 5), st.booleans(), st.integers(0, 60)
)
def test_the_devices_resample_alike(gpu, length, channels, scale, antialias, quality):
    options = {"scale": scale, "antialias": antialias, "quality": quality}
    signal = voice(length * channels).reshape(length, channels)

    def graph(lib, x):
        return [lib.fn.audio_resample(data, **options) for data in (x, x.gpu())]

    exact(*(samples(output)[0] for output in build(graph, [signal]).run()))


@pytest.mark.parametrize("scale", [1e-4, 3e-4, 0.85, 1.1])
def test_long_signals_resample_alike(gpu, scale):
    def graph(lib, x):
        return [lib.fn.audio_resample(y, scale=scale, antialias=scale > 0.5) for y in (x, x.gpu())]

    exact(*(samples(output)[0] for output in build(graph, [voice(30_000)]).run()))


@pytest.mark.parametrize("antialias", [False, True])
def test_only_antialiasing_removes_what_the_new_rate_cannot_hold(antialias):
    low, high = (np.sin(2 * np.pi * hertz * np.arange(9600) / 48000) for hertz in (1000, 15000))
    options = {"in_rate": 48000, "out_rate": 16000, "antialias": antialias}
    [result] = run(lambda lib, x: lib.fn.audio_resample(x, **options), [np.float32(low + high)])
    np.testing.assert_allclose(
        result[99:-99], (low + high * (not antialias))[::3][99:-99], atol=3e-3
    )


RATE = 48000
STEREO = np.stack([voice(RATE), voice(RATE, 1) / 2], axis=1)


def muxed(container, codec, with_video=False, **options):
    file = io.BytesIO()
    with av.open(file, "w", container, options=options) as output:
        video = output.add_stream("mpeg4", 10, width=16, height=16) if with_video else None
        stream = output.add_stream(codec, RATE, layout="stereo", bit_rate=256_000)
        frame = av.AudioFrame.from_ndarray(STEREO.reshape(1, -1), "flt", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode()])
        for _ in range(10 * with_video):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
    return np.frombuffer(file.getvalue(), np.uint8)


KINDS = {
    "wav": lambda: sound_file(STEREO, RATE),
    "float wav": lambda: sound_file(STEREO, RATE, subtype="FLOAT"),
    "aiff": lambda: sound_file(STEREO, RATE, "AIFF"),
    "flac": lambda: sound_file(STEREO, RATE, "FLAC", "PCM_24"),
    "vorbis": lambda: sound_file(STEREO, RATE, "OGG"),
    "opus": lambda: sound_file(STEREO, RATE, "OGG", "OPUS"),
    "mp3": lambda: muxed("mp3", "libmp3lame"),
    "m4a": lambda: muxed("ipod", "aac"),
    "mp4": lambda: muxed("mp4", "aac", with_video=True),
    "webm": lambda: muxed("webm", "libopus"),
    "rf64": lambda: sound_file(STEREO, RATE, "RF64"),
    "w64": lambda: sound_file(STEREO, RATE, "W64"),
    "nist": lambda: sound_file(STEREO, RATE, "NIST"),
    "au": lambda: sound_file(STEREO, RATE, "AU"),
    "caf": lambda: sound_file(STEREO, RATE, "CAF"),
    "alac in caf": lambda: sound_file(STEREO, RATE, "CAF", "ALAC_16"),
    "avi": lambda: muxed("avi", "pcm_s16le", with_video=True),
    "mkv": lambda: muxed("matroska", "flac", with_video=True),
}


def decoded(file, **options):
    return [
        samples(x)[0]
        for x in build(lambda lib, x: lib.fn.decoders.audio(x, **options), [file]).run()
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_file_gives_the_sound_in_time(kind):
    file = KINDS[kind]()
    signal, rate = decoded(file)
    assert (signal.shape, rate) == (STEREO.shape, RATE)
    assert np.corrcoef(signal.ravel(), STEREO.ravel())[0, 1] > 0.85
    excerpt, _ = decoded(file, offset=0.5, duration=0.25, dtype=types.INT16, downmix=True)
    np.testing.assert_allclose(excerpt / 32767, signal[24000:36000].mean(axis=1), atol=0.02)
    assert len(decoded(file, offset=0.75, duration=9)[0]) == 12000
    with pytest.raises(PipelineError, match="nothing starts at 2 s"):
        decoded(file, offset=2)
    with pytest.raises(PipelineError, match="more than 9,999 samples"):
        decoded(file, max_samples=9999)


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.8])
@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_named(kind, share, tmp_path):
    file = KINDS[kind]()
    (tmp_path / "cut.wav").write_bytes(file[: int(share * len(file))])
    with pytest.raises(PipelineError, match=r"sample 0 \(cut.wav\)"):
        run(lambda lib: lib.fn.decoders.audio(lib.fn.readers.file(file_root=tmp_path)[0]))


def test_a_wav_that_was_streamed_has_no_length_to_check():
    file = sound_file(STEREO, RATE).copy()
    file[4:8] = file[40:44] = 255
    assert decoded(file)[0].shape == STEREO.shape


def test_a_playlist_posing_as_sound_opens_no_other_file(tmp_path):
    (tmp_path / "a.wav").write_bytes(sound_file(STEREO))
    text = f"ffconcat version 1.0\nfile '{tmp_path}/a.wav'\n"
    with pytest.raises(PipelineError, match="no sound file"):
        decoded(np.frombuffer(text.encode(), np.uint8))


ENTRIES = [
    {"audio_filepath": "clips/a.wav", "text": "déjà\u2028vu", "duration": 0.5, "offset": 0.25},
    {"audio_filepath": "clips/b.flac", "duration": 1},
]
CLEAN = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in ENTRIES)


def utterances(folder, text, **options):
    (folder / "clips").mkdir(exist_ok=True)
    (folder / "clips/a.wav").write_bytes(sound_file(STEREO, RATE))
    (folder / "clips/b.flac").write_bytes(sound_file(STEREO[:8000, 0], 8000, "FLAC"))
    (folder / "m.json").write_bytes(text)
    reading = {"manifest_filepaths": folder / "m.json"}
    return build(lambda lib: lib.fn.readers.nemo_asr(**reading), batch_size=2, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.rstrip().encode("utf-16"),
        CLEAN.replace("/", "\\\\").replace("0.5", '"0.5"').encode(),
        json.dumps(ENTRIES, indent=2).encode(),
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    signals, rates, texts = map(samples, utterances(tmp_path, text).run())
    assert [len(signal) for signal in signals] == [24000, 8000] and rates == [RATE, 8000]
    np.testing.assert_allclose(signals[0], STEREO[12000:36000].mean(axis=1), atol=1e-4)
    assert [text.tobytes().decode() for text in texts] == [ENTRIES[0]["text"], ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode()[:-5], "line 2: the JSON is cut short"),
        (CLEAN.encode() + b'{"text": ""}', "line 3: .*audio_filepath"),
        (CLEAN.replace(": 1", ": -1").encode(), "line 2: `duration`"),
        (CLEAN.replace("\u2028", "").encode("cp1252"), "line 1: `text` is not UTF-8"),
        (b"[" * 100_000, "nested 100,000 levels deep"),
        (b"", "no entries"),
    ],
    ids=range(6),
)
def test_a_broken_manifest_is_explained(tmp_path, text, message):
    with pytest.raises(PipelineError, match=rf"m\.json.*{message}"):
        utterances(tmp_path, text).run()


def test_a_damaged_utterance_follows_on_error(tmp_path):
    pipeline = utterances(tmp_path, CLEAN.encode(), on_error="drop")
    (tmp_path / "clips/a.wav").write_text("no sound")
    assert samples(pipeline.run()[1]) == [8000]
    assert [Path(sample.source) for sample in pipeline.bad_samples()] == [tmp_path / "clips/a.wav"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("audio_resample", {"scale": np.nan}, "must be positive"),
        ("audio_resample", {"scale": 1e30}, "cannot resample"),
        ("audio_resample", {"scale": 1e-5, "antialias": True}, "lowered too far"),
        ("audio_resample", {"out_length": -1}, "99 samples to -1"),
        ("spectrogram", {"center_windows": False}, "needs 512 samples, but has 99"),
        ("spectrogram", {"nfft": 65521}, "prime factor"),
        ("spectrogram", {"nfft": 64}, "from `window_length`"),
        ("mel_filter_bank", {"freq_high": 1e9}, "must rise"),
        ("mfcc", {"dct_type": 1, "normalize": True}, "2 to 4"),
    ],
)
def test_mistakes_are_explained(name, options, message):
    with pytest.raises((ValueError, PipelineError), match=message):
        run(lambda lib, x: getattr(lib.fn, name)(x, **options), [voice(99)])


@pytest.mark.parametrize("antialias", [False, True])
def test_decoders_antialias_and_take_a_file_that_just_fits(antialias, tmp_path):
    tone = np.sin(2 * np.pi * 15000 * np.arange(9600) / RATE) / 2
    (tmp_path / "a.wav").write_bytes(file := sound_file(tone, RATE))
    (tmp_path / "m.json").write_text(json.dumps({"audio_filepath": "a.wav"}))
    options = {"sample_rate": 16000, "antialias": antialias, "max_samples": len(tone)}
    reading = options | {"manifest_filepaths": tmp_path / "m.json"}
    read = run(lambda lib: lib.fn.readers.nemo_asr(**reading), batch_size=1)[0]
    for signal in (decoded(file, **options)[0][:, 0], read):
        np.testing.assert_allclose(signal[99:-99], tone[::3][99:-99] * (not antialias), atol=3e-3)

"""What speech features accept and refuse, and SpecAugment's masks."""

import json
import pickle

import numpy as np
import pytest
from cases.audio import sound_file, voice
from support import build, exact, run, samples
from videos import write

import stoker
from stoker import PipelineError, fn, types
from stoker import dynamic as ndd

FEATURES = [fn.whisper_features, fn.kaldi_fbank]
SOUND = voice(2400)


@pytest.fixture
def folder(tmp_path):
    """Of these files, only b.wav is not at 16 kHz."""
    for name in "abcd":
        (tmp_path / f"{name}.wav").write_bytes(sound_file(SOUND, 8000 if name == "b" else 16000))
    return tmp_path


def decoded(folder, **options):
    files, _ = fn.readers.file(file_root=folder, file_filters="*.wav")
    return fn.decoders.audio(files, downmix=True, **options)[0]


def test_a_tone_has_its_level_and_place():
    tone = np.sin(2 * np.pi * 1000 * np.arange(1600) / 16000).astype(np.float32) / 2
    [result] = run(lambda lib, x: fn.kaldi_fbank(x, use_energy=True), [tone])
    assert result.shape == (8, 24)
    np.testing.assert_allclose(result[:, 0], np.log(400 * 16384**2 / 2), 1e-5)
    peaks = np.linspace(*np.log1p(np.array([20, 8000]) / 700), 25)[1:-1]
    assert (result[:, 1:].argmax(axis=1) == abs(peaks - np.log1p(1000 / 700)).argmin()).all()


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("dtype", [types.FLOAT, types.INT16, types.INT32])
@pytest.mark.parametrize("channels", [1, 2])
def test_any_output_of_the_decoder_is_right(features, dtype, channels):
    noise = np.random.default_rng(0).integers(-9000, 9000, (2400, channels), np.int16)
    files = [sound_file(noise, 16000), sound_file(noise[:, 0], 16000)]
    ours = run(lambda lib, x: features(fn.decoders.audio(x, dtype=dtype)[0]), files)
    expected = run(lambda lib, x: features(x), [noise.mean(axis=1) / 32768, noise[:, 0] / 32768])
    np.testing.assert_allclose(ours, expected, 0, 1e-3)


def in_branches(x):
    louder, quieter = fn._conditional.split(x, predicate=(coin := fn.random.coin_flip()))
    return fn._conditional.merge(louder * 2, quieter / 2, predicate=coin)


BETWEEN = {
    "nothing": lambda x: x,
    "gain": lambda x: fn.random.uniform(range=[0.5, 1]) * x,
    "noise first": lambda x: fn.random.normal(x, stddev=0.01) + x,
    "trimmed": lambda x: fn.slice(x, *fn.nonsilent_region(x), axes=[0]),
    "indexed": lambda x: x[100:, stoker.newaxis],
    "filtered": lambda x: fn.normalize(fn.preemphasis_filter(x)),
    "padded": lambda x: fn.cat(np.zeros(9, np.float32), fn.pad(x, shape=[3000])),
    "python": lambda x: fn.python_function(x, function=np.negative),
    "branches": in_branches,
    "there and back": lambda x: fn.audio_resample(fn.audio_resample(x, scale=2), scale=0.5),
}


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("between", BETWEEN)
def test_another_rate_is_refused(folder, features, between):
    with pytest.raises(PipelineError, match=r"sample 1 \(.*b.wav\).*8000 Hz.*sample_rate=16000"):
        run(lambda lib: features(BETWEEN[between](decoded(folder))))
    assert len(run(lambda lib: features(BETWEEN[between](decoded(folder, sample_rate=16000))))) == 4


def test_the_rate_reaches_the_gpu(folder, gpu):
    with pytest.raises(PipelineError, match=r"b.wav.*8000 Hz"):
        run(lambda lib: fn.kaldi_fbank(decoded(folder).gpu() * 0.5))


@pytest.mark.parametrize("format", ["FLAC", "OGG"])
def test_the_rate_comes_from_every_decoder(tmp_path, format):
    (tmp_path / "low").write_bytes(file := sound_file(SOUND, 22050, format))
    (manifest := tmp_path / "all.json").write_text(json.dumps({"audio_filepath": "low"}))
    with pytest.raises(PipelineError, match=r"low.*22050 Hz"):
        run(lambda lib: fn.kaldi_fbank(fn.readers.nemo_asr(manifest_filepaths=manifest)[0]))
    with pytest.raises(PipelineError, match=r"sample 0.*22050 Hz"):
        run(lambda lib, x: fn.kaldi_fbank(fn.decoders.audio(x)[0]), [file])
    run(lambda lib, x: fn.kaldi_fbank(fn.decoders.audio(x)[0], sample_frequency=22050), [file])


def test_a_videos_sound_has_its_rate(tmp_path):
    path = write(tmp_path / "a.mov", 3, sound=("pcm_s16le", 8000, np.stack([SOUND, SOUND])))
    options = {"sequence_length": 3, "enable_audio": True, "audio_sample_rate": 8000}
    with pytest.raises(PipelineError, match=r"a.mov.*8000 Hz"):
        run(lambda lib: fn.kaldi_fbank(fn.readers.video(filenames=path, **options)[-1]))


def test_the_rate_survives_in_dynamic_mode(folder):
    files, _ = next(iter(ndd.readers.File(file_root=folder, file_filters="*.wav").next_epoch(4)))
    audio, _ = ndd.decoders.audio(files)
    for batch in (audio, ndd.as_batch([audio.tensors[0], audio.tensors[1]])):
        with pytest.raises(PipelineError, match=r"b.wav.*8000 Hz"):
            ndd.kaldi_fbank(batch).evaluate()
    assert ndd.kaldi_fbank(audio.tensors[2]).evaluate().shape == (13, 23)


def test_a_sound_at_another_rate_can_be_dropped(folder):
    pipeline = build(lambda lib: fn.kaldi_fbank(decoded(folder)), batch_size=2, on_error="drop")
    loader = stoker.Loader(pipeline, ["features"], extras=["source"])
    names = [name for step in loader for name in step["source"]]
    assert names == ["a.wav", "c.wav", "d.wav"]
    assert b"stoker" not in pickle.dumps(names)


def test_resampling_is_followed(folder):
    def graph(lib, in_rate=None):
        audio, rates = fn.decoders.audio(fn.readers.file(file_root=folder, file_filters="*.wav")[0])
        return fn.kaldi_fbank(fn.audio_resample(audio, in_rate=in_rate or rates, out_rate=16000))

    assert [len(it) for it in run(graph)] == [13, 28, 13, 13]
    with pytest.raises(PipelineError, match=r"a.wav.*32000 Hz"):
        run(lambda lib: graph(lib, 8000))


@pytest.mark.parametrize("join", [lambda a, b: a + b, fn.cat])
def test_sounds_with_two_rates_cannot_be_joined(folder, join):
    def graph(lib, x):
        return fn.kaldi_fbank(join(fn.decoders.audio(x, downmix=True)[0], decoded(folder)))

    with pytest.raises(PipelineError, match=r"sample 1.*different rates"):
        run(graph, [sound_file(SOUND, 16000)] * 4)


def test_a_gain_has_no_rate(folder):
    def graph(lib):
        return fn.kaldi_fbank(
            fn.reductions.max(decoded(folder)) * decoded(folder, sample_rate=16e3)
        )

    assert len(run(graph)) == 4


@pytest.mark.parametrize("features", FEATURES)
def test_a_change_of_speed_must_be_asked_for(folder, features):
    def graph(lib, **options):
        rates = 16000 / fn.random.uniform(values=[0.9, 1.1])
        return features(decoded(folder, sample_rate=rates), **options)

    with pytest.raises(PipelineError, match="rate_tolerance"):
        run(graph)
    assert len(run(lambda lib: graph(lib, rate_tolerance=0.1), batch_size=8)) == 8
    with pytest.raises(PipelineError, match=r"b.wav.*8000 Hz"):
        run(lambda lib: features(decoded(folder), rate_tolerance=0.1))
    assert len(run(lambda lib: features(decoded(folder), rate_tolerance=np.inf))) == 4


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("whisper_features", SOUND.reshape(2, -1), {}, r"sample 0.*\[2, 1200\].*transpose"),
        ("whisper_features", SOUND.reshape(2, 2, -1), {}, "3 axes"),
        ("whisper_features", np.zeros(900, np.uint8), {}, "got uint8"),
        ("whisper_features", SOUND, {"rate_tolerance": np.nan}, "at least 0"),
        ("kaldi_fbank", SOUND[:399], {}, "sample 0.*needs 400 samples, got 399"),
        ("kaldi_fbank", SOUND[:0], {"snip_edges": False}, "needs 80 samples"),
        ("kaldi_fbank", SOUND, {"frame_length": 0.025}, "in milliseconds"),
        ("kaldi_fbank", SOUND, {"high_freq": 9000}, "must rise"),
        ("kaldi_fbank", SOUND, {"sample_scale": 0}, "positive"),
        ("spec_augment", SOUND.reshape(2, -1), {}, "pass `layout`"),
        ("spec_augment", SOUND.reshape(2, -1), {"layout": "ft", "frames": -1}, "at least 0"),
    ],
)
def test_bad_input(name, data, options, message):
    with pytest.raises((PipelineError, ValueError), match=message):
        run(lambda lib, x: getattr(fn, name)(x, **options), [data])


def test_masks_have_every_width_and_place():
    options = {"freq_masks": 1, "freq_width": 3, "time_masks": 1, "time_width": 9}
    options |= {"time_share": 0.25, "frames": 8, "fill_value": -1, "layout": "ft"}
    data = np.arange(60, dtype=np.float32).reshape(5, 12)
    bands, stretches = set(), set()
    for result in run(lambda lib, x: fn.spec_augment(x, **options), [data] * 600):
        rows, columns = (result[:, :8] == -1).all(axis=1), (result == -1).all(axis=0)
        exact(result, np.where((rows[:, None] | columns) & (np.arange(12) < 8), -1, data))
        bands.add(tuple(np.flatnonzero(rows)))
        stretches.add(tuple(np.flatnonzero(columns)))
    for found, size, most in ((bands, 5, 3), (stretches, 8, 2)):
        widths = range(most + 1)
        assert found == {tuple(range(a, a + n)) for n in widths for a in range(size - n + 1)}


def test_masks_follow_the_layout_and_the_seed(put):
    def graph(lib, x):
        turned = fn.transpose(x := put(x), perm=[1, 0])
        return [fn.spec_augment(it, seed=seed) for it, seed in ((x, 1), (turned, 1), (x, 2))]

    data = [np.ones((80, frames), np.float32) for frames in (50, 31)]
    for one, turned, other in zip(
        *map(samples, build(graph, data, layout="ft").run()), strict=True
    ):
        exact(one, turned.T)
        assert (one != other).any()
    with pytest.raises(PipelineError, match="the input's is ft"):
        run(lambda lib, x: fn.spec_augment(x, layout="tf"), data, layout="ft")


def test_masks_can_spare_whispers_padding():
    def graph(lib, audio):
        features = fn.whisper_features(audio)
        return features, fn.spec_augment(features, frames=audio.shape()[0] // 160)

    plain, masked = (np.array(samples(it)) for it in build(graph, [SOUND] * 4).run())
    assert np.flatnonzero((plain != masked).any(axis=(0, 1))).tolist() == list(range(15))


@pytest.mark.parametrize("features", FEATURES)
def test_a_nan_is_not_hidden(features):
    sound = np.sin(np.arange(2400, dtype=np.float32))
    sound[1000] = np.nan
    assert np.isnan(run(lambda _, x: features(x), [sound])[0]).any()

"""The native paths for WAV and FLAC against libsndfile, and for MP3 against PyAV."""

import io
import json
from unittest.mock import patch

import av
import numpy as np
import pytest
import soundfile
from cases.audio import sound_file, voice
from flac_writer import random_sound, write_flac
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, build, exact, run

from stoker import PipelineError, fn, types
from stoker._features.audio import decoders, nemo

seeds = st.integers(0, 2**16)
DTYPES = {"float32": types.FLOAT, "int16": types.INT16, "int32": types.INT32}
KINDS = [
    ("WAV", "PCM_U8"),
    ("WAV", "PCM_32"),
    ("WAV", "FLOAT"),
    ("WAVEX", "FLOAT"),
    ("FLAC", "PCM_S8"),
]
KINDS += [(kind, f"PCM_{bits}") for kind in ("WAV", "WAVEX", "FLAC") for bits in (16, 24)]


def without_libraries():
    """Without this, a decoder that declined everything would pass."""
    return patch.object(decoders, "decode", None)


def check_excerpts(file, rng, dtype, expected=None, rate=None):
    if expected is None:
        expected, rate = soundfile.read(io.BytesIO(file), dtype=dtype, always_2d=True)
    firsts = np.r_[0, len(expected) - 1, rng.integers(len(expected), size=6)]
    counts = np.r_[0, 0, rng.integers(1, len(expected) + 1, size=6)]

    def graph(lib, files, offset, duration):
        return lib.fn.decoders.audio(files, offset=offset, duration=duration, dtype=DTYPES[dtype])[
            0
        ]

    with without_libraries():
        found = run(graph, [file] * 8, *(list(np.float32(it / rate)) for it in (firsts, counts)))
    for signal, first, count in zip(found, firsts, counts, strict=True):
        exact(signal, expected[first:][: count or None])


@settings(max_examples=80)
@given(st.sampled_from(KINDS), st.integers(1, 8), st.sampled_from([1, 17, 4097, 60_000]), seeds)
def test_files_that_libsndfile_wrote(kind, channels, length, seed):
    rng = np.random.default_rng(seed)
    signal = voice(length, seed)[:, None] + rng.normal(
        0, 10.0 ** -rng.integers(1, 6), (length, channels)
    )
    level = {"compression_level": rng.random()} if kind[0] == "FLAC" else {}
    soundfile.write(
        file := io.BytesIO(), signal.clip(-1, 1), 22050, kind[1], format=kind[0], **level
    )
    dtype = "float32" if kind[1] == "FLOAT" else rng.choice(list(DTYPES))
    check_excerpts(np.frombuffer(file.getvalue(), np.uint8), rng, dtype)


@settings(max_examples=120)
@given(st.sampled_from([8, 16, 24]), st.sampled_from([1, 2, 2, 3]), st.integers(1, 1500), seeds)
def test_every_choice_that_flac_allows(bits, channels, length, seed):
    rng = np.random.default_rng(seed)
    samples = random_sound(rng, length, channels, bits)
    file = write_flac(rng, samples, bits, 8000)
    found, _ = soundfile.read(io.BytesIO(file), dtype="int32", always_2d=True)
    np.testing.assert_array_equal(found >> 32 - bits, samples)  # the writer is right
    check_excerpts(file, rng, rng.choice(list(DTYPES)))


@settings(max_examples=80)
@given(st.sampled_from(list(DTYPES)), st.booleans(), st.sampled_from([0, 8000, 11025]), seeds)
def test_mixing_down_and_resampling_are_as_after_the_library(dtype, downmix, rate, seed):
    rng, files = np.random.default_rng(seed), []
    for _ in range(rng.integers(1, 4)):
        (kind, subtype), file = KINDS[rng.integers(len(KINDS))], io.BytesIO()
        signal = rng.uniform(-1, 1, (300, rng.integers(1, 9)))
        soundfile.write(file, signal, rng.choice([8000, 16000]), subtype, format=kind)
        files.append(np.frombuffer(file.getvalue(), np.uint8))

    def graph(lib, files):
        return lib.fn.decoders.audio(files, dtype=DTYPES[dtype], downmix=downmix, sample_rate=rate)

    ours = build(graph, files).run()
    with patch.object(decoders.SoundDecoding, "decoded_natively", return_value=None):
        assert_same(ours, build(graph, files).run())


@settings(max_examples=40)
@given(st.sampled_from([8000, 22050, 44100, 48000]), st.integers(1, 2), st.booleans(), seeds)
def test_mp3(rate, channels, is_by_lame, seed):
    rng, file = np.random.default_rng(seed), io.BytesIO()
    signal = rng.normal(0, 0.1, (rng.integers(3000, 20_000), channels)).astype(np.float32)
    if is_by_lame:
        soundfile.write(
            file, signal, rate, format="MP3", bitrate_mode="VARIABLE", compression_level=0.5
        )
    else:
        with av.open(file, "w", "mp3") as container:
            layout = ["mono", "stereo"][channels - 1]
            stream = container.add_stream("libmp3lame", rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(signal.T.copy(), "fltp", layout)
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    with av.open(io.BytesIO(file.getvalue())) as container:
        expected = np.hstack([frame.to_ndarray() for frame in container.decode()]).T
    check_excerpts(np.frombuffer(file.getvalue(), np.uint8), rng, "float32", expected, rate)


def test_damaged_flac_never_decodes_to_other_samples():
    file = sound_file(voice(9001), format="FLAC")

    def decoded(file):
        return run(lambda lib, x: lib.fn.decoders.audio(x)[0], [file], prefetch_queue_depth=1)[0]

    for place in [*range(len(file) // 8, len(file), 397), len(file) - 1]:
        damaged = file.copy()
        damaged[place] ^= 4
        with pytest.raises(PipelineError, match=r"damaged|cut short"):
            decoded(damaged)


def test_a_manifest_of_whole_files_needs_no_library(tmp_path):
    with open(tmp_path / "manifest.json", "w") as manifest:
        for number, kind in enumerate(["WAV", "FLAC"]):
            soundfile.write(tmp_path / f"{number}", voice(4000), 8000, "PCM_16", format=kind)
            entry = {"audio_filepath": str(tmp_path / f"{number}"), "duration": 0.25}
            print(json.dumps(entry), file=manifest)
    with without_libraries(), patch.object(nemo, "decode_location", None):
        signals = run(lambda _: fn.readers.nemo_asr(manifest_filepaths=manifest.name)[0])
    for number in 0, 1:
        exact(signals[number], soundfile.read(tmp_path / f"{number}", 2000, dtype="float32")[0])

"""The native JPEG decoder against libjpeg-turbo, as Pillow ships it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jpeg_writer import write_jpeg
from PIL import Image
from support import build, encode, exact, picture, reference, run, samples

import stoker
from stoker import types
from stoker._features.images import formats


@pytest.fixture(autouse=True)
def native_only(monkeypatch):
    """Without this, a decoder that declined everything would pass."""

    def refuse(*_, **__):
        raise AssertionError("the native decoder declined this file")

    monkeypatch.setattr(formats, "decode", refuse)
    monkeypatch.setattr(formats, "read_header", refuse)


def decode_windows(file, windows, **arguments):
    def graph(lib, files, start, shape):
        return lib.fn.decoders.image_slice(
            files, start=start, shape=shape, axis_names="HW", **arguments
        )

    boxes = np.int32(windows)
    return run(graph, [file] * len(boxes), list(boxes[:, :2]), list(boxes[:, 2:]))


def check_windows(file, seed=0, mode="RGB", **arguments):
    expected = reference(file, mode)
    height, width, _ = expected.shape
    rng = np.random.default_rng(seed)
    windows = [(0, 0, height, width), (height - 1, width - 1, 1, 1)]
    for _ in range(10):
        top, left = rng.integers(height), rng.integers(width)
        windows.append((top, left, 1 + rng.integers(height - top), 1 + rng.integers(width - left)))
    for (top, left, h, w), found in zip(
        windows, decode_windows(file, windows, **arguments), strict=True
    ):
        np.testing.assert_array_equal(found, expected[top : top + h, left : left + w])


sides = st.integers(1, 20) | st.integers(1, 150)
seeds = st.integers(0, 2**16)


@settings(max_examples=400)
@given(
    sides,
    sides,
    st.sampled_from([1, 3, 3]),
    st.integers(1, 100),
    st.integers(0, 2),
    st.sampled_from([0, 0, 1, 2, 7, 40]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    seeds,
)
def test_files_that_libjpeg_wrote(
    height, width, channels, quality, subsampling, restarts, optimize, progressive, is_noise, seed
):
    pixels = picture(height, width, channels, seed)
    if is_noise:
        pixels = np.random.default_rng(seed).choice(np.uint8([0, 255]), pixels.shape)
    file = encode(
        pixels,
        quality=quality,
        subsampling=subsampling,
        optimize=optimize,
        progressive=progressive,
        restart_marker_blocks=restarts,
    )
    check_windows(file, seed)


SAMPLINGS = [
    *(
        [luma, (1, 1), (1, 1)]
        for luma in [(1, 2), (4, 1), (1, 4), (4, 2), (2, 4), (3, 1), (3, 2), (1, 3)]
    ),
    [(2, 2), (2, 1), (1, 2)],
    [(2, 1), (2, 1), (2, 1)],
    [(1, 1), (2, 2), (1, 1)],
    [(4, 1), (2, 1), (1, 1)],
    [(2, 2)],
]


@pytest.mark.parametrize("sampling", SAMPLINGS, ids=str)
@settings(max_examples=12)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([0, 1, 3]), seeds)
def test_any_sampling_with_random_huffman_tables(sampling, height, width, restarts, seed):
    file = write_jpeg(picture(height, width, len(sampling), seed), sampling, restarts, seed)
    check_windows(file, seed)
    check_windows(file, seed, "L", output_type=types.GRAY)


@pytest.mark.parametrize("sampling", [*SAMPLINGS, [(1, 1)] * 3, [(2, 2), (1, 1), (1, 1)]], ids=str)
@settings(max_examples=6)
@given(st.integers(1, 60), st.integers(1, 60), st.sampled_from([0, 1, 3]), seeds)
def test_any_progression_of_scans(sampling, height, width, restarts, seed):
    pixels = picture(height, width, len(sampling), seed)
    if seed % 3 == 0:  # so that most coefficients need a bit in each refinement
        pixels = np.random.default_rng(seed).integers(0, 256, pixels.shape)
    file = write_jpeg(pixels, sampling, restarts, seed, progressive=True)
    exact(reference(file), reference(write_jpeg(pixels, sampling, 0, seed)))  # the writer is right
    check_windows(file, seed)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation, progressive):
    exif = Image.Exif()
    exif[0x0112] = orientation
    check_windows(encode(picture(45, 71), exif=exif, subsampling=2, progressive=progressive))


def test_bgr():
    file = encode(picture(33, 50))
    [found] = decode_windows(file, [(0, 0, 33, 50)], output_type=types.BGR)
    np.testing.assert_array_equal(found, reference(file)[..., ::-1])


@pytest.mark.parametrize("restarts", [0, 3])
@pytest.mark.parametrize("ending", [b"", b"\xff", b"\xff\xff\xff\xd9", b"\xff\xd9trailing\xff\xd8"])
def test_all_pixels_are_enough_whatever_follows(ending, restarts):
    whole = encode(picture(40, 56), restart_marker_blocks=restarts)
    file = np.frombuffer(whole.tobytes()[:-2] + ending, np.uint8)
    [found] = decode_windows(file, [(0, 0, 9, 9)])
    np.testing.assert_array_equal(found, reference(whole)[:9, :9])


@pytest.mark.parametrize("restarts", [0, 3])
@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_cut_file_fails_whatever_the_crop(restarts, zero_filled):
    whole = encode(picture(40, 56), quality=90, restart_marker_blocks=restarts)
    for missing in (3, 4, 30, 300, 900):
        file = np.pad(whole[:-missing], (0, 5000 * zero_filled))
        with pytest.raises(stoker.PipelineError, match="cut short"):
            decode_windows(file, [(0, 0, 1, 1)])


def test_workers_keep_nothing_from_one_file_for_the_next():
    files = [
        encode(
            picture(20 + 9 * i, 90 - 7 * i, seed=i),
            quality=30 + 7 * i,
            optimize=True,
            subsampling=i % 3,
        )
        for i in range(9)
    ]
    pipeline = build(lambda lib, x: lib.fn.decoders.image(x), files, num_threads=1)
    for _ in range(2):
        for found, file in zip(samples(pipeline.run()[0]), files, strict=True):
            np.testing.assert_array_equal(found, reference(file))

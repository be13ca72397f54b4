"""Geometry and conversions against NumPy and Pillow."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from support import picture, run, within_levels

from stoker import PipelineError, fn, types
from stoker._core.enums import NUMPY_TYPES
from stoker._core.scalars import saturate


@pytest.mark.parametrize("size", [(20, 31), (150, 170), (64, 9)])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (types.INTERP_LINEAR, Image.Resampling.BILINEAR),
        (types.INTERP_CUBIC, Image.Resampling.BICUBIC),
        (types.INTERP_LANCZOS3, Image.Resampling.LANCZOS),
    ],
)
def test_resize_equals_pillow_away_from_the_edges(ours, theirs, size):
    pixels = picture(80, 100, 1).astype(np.float32)
    [found] = run(lambda lib, x: fn.resize(x, size=size, interp_type=ours), [pixels])
    expected = np.asarray(Image.fromarray(pixels[..., 0]).resize(size[::-1], theirs))
    inside = tuple(slice(side // 3, -side // 3) for side in size)
    within_levels(0.2, 0.05)(found[..., 0][inside], expected[inside])


def test_a_large_output_that_bypasses_the_cache_is_complete():
    pixels = picture(224, 224)
    [found] = run(
        lambda lib, x: fn.crop_mirror_normalize(fn.resize(x, size=224), mirror=1), [pixels]
    )
    np.testing.assert_array_equal(found, pixels[:, ::-1].transpose(2, 0, 1))


@pytest.mark.parametrize("layout", ["".join(order) for order in itertools.permutations("DHWC")])
def test_padding_mirroring_and_normalising_into_any_layout(layout):
    volume = np.stack([picture(12, 5, seed=i) for i in range(2)])
    arguments = {"crop": [8, 10], "mirror": 1, "mean": [1, 2, 3], "std": 2, "output_layout": layout}
    arguments |= {"out_of_bounds_policy": "pad", "fill_values": [-4, -5, -6]}
    [found] = run(lambda lib, x: fn.crop_mirror_normalize(x, **arguments), [volume], layout="DHWC")
    expected = np.full((2, 8, 10, 3), [-4, -5, -6], np.float32)
    expected[:, :, 3:8] = (volume[:, 2:10] - np.float32([1, 2, 3])) / 2
    expected = expected[:, :, ::-1].transpose(["DHWC".index(name) for name in layout])
    np.testing.assert_array_equal(found, expected)


def test_five_dimensions_and_long_rows():
    clip = np.random.default_rng(0).integers(0, 999, (2, 3, 4, 5000, 2), np.int16)
    [found] = run(
        lambda lib, x: fn.flip(fn.crop(x, crop=[1, 2, 4500]), vertical=1), [clip], layout="FDHWC"
    )
    np.testing.assert_array_equal(found, clip[:, 1:2, 2:0:-1, 4749:249:-1])


def expected_cast(value, dtype):
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return dtype.type(float(value))
    if value != value:
        return dtype.kind == "b"
    whole = (
        value
        if abs(value) == np.inf
        else int(abs(Fraction(value)) + Fraction(1, 2)) * (1 if value > 0 else -1)
    )
    return (
        whole != 0
        if dtype.kind == "b"
        else min(max(whole, np.iinfo(dtype).min), np.iinfo(dtype).max)
    )


@pytest.mark.parametrize("source", NUMPY_TYPES.values(), ids=str)
def test_cast_rounds_halves_away_from_zero_and_saturates(source):
    if source.kind == "f":
        values = [
            0,
            0.49999997,
            0.5,
            1.5,
            2.5,
            254.5,
            255.5,
            65519,
            65520,
            2.0**31,
            2.0**63,
            2.0**64,
            1e-7,
            np.inf,
            np.nan,
        ]
        with np.errstate(over="ignore"):
            values = np.array(values + [-value for value in values]).astype(source)
    else:
        edges = [
            sign * 2**bits + near
            for sign in (1, -1)
            for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)
            for near in (-1, 0)
        ]
        low, high = (0, 1) if source.kind == "b" else (np.iinfo(source).min, np.iinfo(source).max)
        values = np.array([edge for edge in edges if low <= edge <= high], source)
    for name, target in NUMPY_TYPES.items():
        expected = np.array([expected_cast(value, target) for value in values.tolist()], target)
        for copies in (1, 301):  # few enough for NumPy, and enough for the kernel
            [found] = run(lambda lib, x, t=name: fn.cast(x, dtype=t), [np.tile(values, copies)])
            np.testing.assert_array_equal(found, np.tile(expected, copies), strict=True)
        np.testing.assert_array_equal(saturate(values, target), expected, strict=True)


def test_every_half_float_converts_as_in_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    [doubles] = run(lambda lib, x: fn.cast(x, dtype=types.FLOAT64), [halves])
    np.testing.assert_array_equal(doubles, halves.astype(np.float64))
    between = (doubles[:0x7BFF] + doubles[1:0x7C00]) / 2
    for values in (doubles, between, between.astype(np.float32)):
        [found] = run(lambda lib, x: fn.cast(x, dtype=types.FLOAT16), [values])
        np.testing.assert_array_equal(found, values.astype(np.float16))


@pytest.mark.parametrize(
    ("operator", "arguments", "complaint"),
    [
        (
            fn.crop,
            {"crop": [30, 9]},
            r"sample 1.*does not fit.*\[20, 20, 3\].*out_of_bounds_policy",
        ),
        (fn.crop, {"crop": [np.nan, 9]}, "cannot crop nan"),
        (fn.crop, {"crop": [2**30, 2**30], "out_of_bounds_policy": "pad"}, "too large"),
        (fn.crop_mirror_normalize, {"mean": [1, 2]}, "2 values for 3 channels"),
        (fn.crop_mirror_normalize, {"output_layout": "FHW"}, "no order of the input's HWC"),
        (fn.resize, {"size": [1, 2, 3]}, "3 values for 2 spatial axes"),
        (fn.resize, {"size": np.inf}, "cannot resize to"),
        (fn.resize, {"resize_x": np.nan}, "cannot resize to"),
        (fn.resize, {"size": 2**24}, "too large"),
        (fn.resize, {"size": 4, "roi_start": 0, "roi_end": 1e30}, "far outside"),
        (fn.resize, {"size": 4, "roi_start": np.nan, "roi_end": 1}, "far outside"),
        (fn.resize, {"size": 4, "dtype": types.INT16}, "must be FLOAT or"),
    ],
)
def test_impossible_requests_are_explained(operator, arguments, complaint):
    with pytest.raises(PipelineError, match=complaint):
        run(lambda lib, x: operator(x, **arguments), [picture(40, 40), picture(20, 20)])


def test_an_image_without_pixels_cannot_be_resized():
    with pytest.raises(PipelineError, match=r"sample 1.*without pixels"):
        run(lambda lib, x: fn.resize(x, size=4), [picture(3, 3), picture(0, 3)])

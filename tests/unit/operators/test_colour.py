"""The colour operators against their formulas, and what they refuse."""

import numpy as np
import pytest
from pixels import batch, between, by_frame
from support import exact, floating, run, within_levels

from stoker import fn, types


def test_brightness_follows_contrast():
    def graph(_, x, factor):
        options = {"brightness_shift": 0.1, "contrast": 0.5, "contrast_center": 100}
        return fn.brightness_contrast(x, brightness=factor, dtype=types.INT16, **options)

    images, factors = batch(channels=2), between(0, 2)
    for result, image, factor in zip(run(graph, images, factors), images, factors, strict=True):
        within_levels(0.51, 0.5)(result, 3276.7 + factor * (100 + 0.5 * (image - 100.0)))


def test_each_frame_can_have_its_own_arguments():
    def graph(_, x, factors):
        return fn.brightness(x, brightness=fn.per_frame(factors))

    clips = batch("FHWC", "float32")
    factors = by_frame(clips, 0, 2)
    results = run(graph, clips, factors, layout="FHWC")
    for result, clip, factor in zip(results, clips, factors, strict=True):
        floating(result, clip * factor[:, None, None, None])


@pytest.mark.parametrize("space", [types.BGR, types.YCbCr])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("color_twist", {"hue": 20, "saturation": 0.7, "contrast": 0.8, "brightness": 0.9}),
        ("hue", {"hue": -30}),
        ("saturation", {"saturation": 0.4}),
    ],
)
def test_a_twist_means_the_same_in_every_colour_space(space, name, options):
    def convert(x):
        return fn.color_space_conversion(x, image_type=types.RGB, output_type=space)

    images, twist = [image // 4 + 96 for image in batch()], getattr(fn, name)
    results = run(lambda _, x: twist(convert(x), image_type=space, **options), images)
    expected = run(lambda _, x: convert(twist(x, **options)), images)
    for result, other in zip(results, expected, strict=True):
        within_levels(2, 0.5)(result, other)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize("shapes", [[(), ()], [(3,), (7,)], [(2,) * 7, (1, 2, 3, 4, 5, 2, 1)]])
def test_lookup_table(put, dtype, shapes):
    def graph(_, x):
        options = {"default_value": -1, "dtype": types.INT8}
        return fn.lookup_table(put(x), keys=[1, 2, 1, 65535], values=[5, 300, 2.5, 9], **options)

    data = [np.resize([1, 2, -1, 0, 70_000], shape).astype(dtype) for shape in shapes]
    for result, keys in zip(run(graph, data), data, strict=True):
        exact(result, np.select([keys == 1, keys == 2], [3, 127], -1))


def test_equalize_spreads_each_channel_and_leaves_an_even_one(put):
    image = np.uint8([[[10, 7], [10, 7], [20, 7], [30, 7], [30, 7]]])
    [result] = run(lambda _, x: fn.equalize(put(x)), [image])
    assert result[0].T.tolist() == [[0, 0, 85, 255, 255], [7] * 5]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.hue(x[:, :, :2]), "sample 0: the number of channels must be 3, got 2"),
        (lambda x: fn.hsv(x, hue=np.nan), "`hue` must be finite, got nan"),
        (lambda x: fn.brightness(x, brightness=np.inf), "`brightness` must be finite"),
        (lambda x: fn.hue(x, image_type=types.GRAY), "must have three channels"),
        (lambda x: fn.equalize(x * 1.0), "must be uint8, got float32"),
        (lambda x: fn.lookup_table(x * 1.0), "integer type, got float32"),
        (lambda x: fn.lookup_table(x, keys=[-1], values=[0]), "from 0 to 65535, got -1"),
        (lambda x: fn.lookup_table(x, keys=[1]), "1 `keys` but 0 `values`"),
        (
            lambda x: fn.color_space_conversion(x, image_type=types.GRAY, output_type=types.RGB),
            "channels must be 1, got 3",
        ),
    ],
)
def test_errors_state_the_rule(graph, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        run(lambda _, x: graph(x), batch(), layout="HWC")

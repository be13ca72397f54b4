"""Albumentations' changes of levels, colour and type."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._compute.histogram import plan as histogram
from stoker._compute.pointwise.plan import setting_rows
from stoker._compute.tabled import Tabled
from stoker._compute.tone import plan as tone
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._features.transforms.canvas import ARRAYS, HW_ARRAY, RAMP, TENSOR, Canvas
from stoker._features.transforms.rules.albumentations import (
    ONE,
    ZERO,
    Params,
    Reading,
    Size,
    given_rule,
    replace_active,
    taking,
)
from stoker._features.transforms.table import Untranslatable

_MOST_TILES = 256  # along a side
_ZEROS, _ONES, _IN_ORDER = np.zeros((1, 3)), np.ones((1, 4)), np.arange(4)[None]
_JITTERS = "brightness", "contrast", "saturation", "hue"


def _look_up(canvas: Canvas, tables: Array, measure: int = tone.NOTHING) -> None:
    """The library truncates a table's entries."""
    canvas.expect(*ARRAYS, needs_bytes=True)
    canvas.look_up(tables.clip(0, 255).astype(np.uint8), measure)


@given_rule(
    "RandomBrightnessContrast",
    taking("alpha", "beta"),
    "brightness_limit contrast_limit ensure_safe_range",
)
def brightness_contrast(
    canvas: Canvas, brightness_by_max: bool, *, alpha: Array = ONE, beta: Array = ZERO
) -> None:
    if not brightness_by_max:
        raise Untranslatable("without `brightness_by_max`, its parameters depend on the pixels")
    levels, factors, shifts = (it.astype(np.float32) for it in (RAMP, alpha, beta))
    _look_up(canvas, levels * factors[:, None] + shifts[:, None])


@given_rule("RandomGamma", taking("gamma"), "gamma_limit")
def random_gamma(canvas: Canvas, *, gamma: Array = ONE) -> None:
    _look_up(canvas, (RAMP * (1 / 255)) ** gamma[:, None] * 255)


@given_rule(
    "RGBShift",
    taking("noise_map"),
    "r_shift_limit g_shift_limit b_shift_limit noise_type noise_params approximation",
)
def shift_channels(canvas: Canvas, spatial_mode: str, *, noise_map: Array = _ZEROS) -> None:
    if spatial_mode != "constant":
        raise Untranslatable(f"its `spatial_mode` is {spatial_mode!r}")
    _look_up(canvas, RAMP + np.trunc(noise_map)[..., None])


@given_rule("Solarize", taking("threshold"), "threshold_range")
def solarize(canvas: Canvas, *, threshold: Array = ONE) -> None:
    _look_up(canvas, np.where(threshold[:, None] * 255 > RAMP, RAMP, 255 - RAMP))


@given_rule("Posterize", lambda _, params, size: ({"bits": params["num_bits"]}, size))
def posterize(canvas: Canvas, num_bits: Any, *, bits: Array = ONE) -> None:
    if isinstance(num_bits[0], tuple) and len(num_bits) not in (1, canvas.form.channels):
        raise Untranslatable(f"it has {len(num_bits)} ranges for {canvas.form.channels} channels")
    _look_up(canvas, RAMP & (0xFF00 >> bits.reshape(len(bits), -1, 1).astype(np.int64)))


@given_rule("InvertImg", taking())
def invert(canvas: Canvas) -> None:
    _look_up(canvas, 255 - RAMP)


@given_rule("Equalize", taking(), "mask_params")
def equalize(canvas: Canvas, mode: str, by_channels: bool, mask: Any) -> None:
    if mode != "cv" or not by_channels or mask is not None:
        raise Untranslatable("it is translated only in the mode 'cv', by channels, with no mask")
    _look_up(canvas, RAMP, tone.OPENCV_EQUALIZE)


def _read_shuffle(transform: Any, params: Params, size: Size) -> Reading:
    order = params["channels_shuffled"]
    return order and {"digits": 9 * order[0] + 3 * order[1] + order[2]}, size


@given_rule("ChannelShuffle", _read_shuffle)
def shuffle_channels(canvas: Canvas, *, digits: Array = ZERO) -> None:
    canvas.expect(*ARRAYS)
    canvas.adjust(tone.PERMUTE, digits)


@given_rule("ToGray", taking())
def to_grey(canvas: Canvas, num_output_channels: int, method: str) -> None:
    canvas.expect(*ARRAYS, needs_bytes=True)
    if canvas.form.channels == 1:
        return
    if method != "weighted_average" or num_output_channels not in (1, 3):
        raise Untranslatable("it is translated only as a weighted average, in 1 or 3 channels")
    canvas.adjust(tone.OPENCV_SATURATION, 0.0)
    if num_output_channels == 1:
        canvas.become(kind=HW_ARRAY, channels=1)


def _read_shifts(transform: Any, params: Params, size: Size) -> Reading:
    shifts = params["hue_shift"], params["sat_shift"], params["val_shift"]
    return {"shifts": shifts} if any(shifts) else None, size


@given_rule("HueSaturationValue", _read_shifts, "hue_shift_limit sat_shift_limit val_shift_limit")
def shift_hsv(canvas: Canvas, *, shifts: Array = _ZEROS) -> None:
    canvas.expect(*ARRAYS, needs_bytes=True)
    whole = np.trunc(shifts)
    whole[:, 0] = np.floor(shifts[:, 0]) % 180
    canvas.adjust(tone.OPENCV_HSV, whole)


def _read_jitter(transform: Any, params: Params, size: Size) -> Reading:
    return {"amounts": [params[it] for it in _JITTERS], "order": params["order"]}, size


@given_rule("ColorJitter", _read_jitter, " ".join(_JITTERS))
def color_jitter(
    canvas: Canvas, transforms: Sequence[str], *, amounts: Array = _ONES, order: Array = _IN_ORDER
) -> None:
    canvas.expect(*ARRAYS, needs_bytes=True)
    if list(transforms) != [f"A.adjust_{it}_torchvision" for it in _JITTERS]:
        raise Untranslatable("its `transforms` have been changed")
    brightness, contrast, saturation, hue = amounts.T
    is_colour, middle = canvas.form.channels == 3, (order == 1).argmax(axis=1)
    # The mean is measured on a pass's input. With every contrast in one place, two passes do.
    for is_after in False, True:
        if is_after:
            canvas.when(contrast != 1, Canvas.adjust, tone.CONTRAST, contrast, tone.OPENCV_MEAN)
        for place, chosen in enumerate(order.T):
            due = np.where((middle < place) == is_after, chosen, -1)
            canvas.when(due == 0, Canvas.adjust, tone.BRIGHTNESS, brightness)
            if is_colour:
                canvas.when(due == 2, Canvas.adjust, tone.OPENCV_SATURATION, saturation)
                canvas.when((due == 3) & (hue != 0), shift_hsv, shifts=hue[:, None] * (180, 0, 0))


@given_rule("CLAHE", lambda _, params, size: ({"limit": params["clip_limit"]}, size), "clip_limit")
def clahe(canvas: Canvas, tile_grid_size: Sequence[int], *, limit: Array = ONE) -> None:
    def equalized(images: Value, rows: Array) -> Value:
        tiles = histogram.tiled(images, *tile_grid_size[::-1])
        area, shares = tiles["tile_height"] * tiles["tile_width"], limit[rows] / tone.LEVELS
        tiles["limit"] = np.where(shares > 0, np.maximum(np.minimum(shares, 1) * area, 1), area)
        tiles["is_adaptive"], tiles["bins"] = True, tone.LEVELS
        inputs = images, histogram.level_maps(images, tiles)
        return Tabled(histogram.BLEND_MAPS_KERNEL, tiles, inputs, np.uint8, images.shapes, "HWC")

    def relit(images: Value, rows: Array) -> Value:
        table = setting_rows(histogram.LIGHTNESS, channels=images.shapes[:, 2])
        shapes = images.shapes // (1, 1, 3)
        light = Tabled(histogram.MEASURE_LIGHTNESS_KERNEL, table, [images], np.uint8, shapes, "HWC")
        inputs = images, equalized(light, rows)
        return Tabled(histogram.RELIGHT_KERNEL, table, inputs, np.uint8, images.shapes, "HWC")

    canvas.expect(*ARRAYS, needs_bytes=True)
    if not all(0 < count <= _MOST_TILES for count in tile_grid_size):
        raise Untranslatable(f"it is translated for 1 to {_MOST_TILES} tiles along a side")
    replace_active(canvas, relit if canvas.form.channels == 3 else equalized)


def _become_float(canvas: Canvas) -> None:
    canvas.expect(*ARRAYS)
    canvas.pixels = canvas.pixels  # so that boxes are erased in bytes, not in a copy of floats
    canvas.become(dtype="float32")


@given_rule("Normalize", taking(), "mean std max_pixel_value")
def normalize(canvas: Canvas, normalization: str, mean_np: Any, denominator: Any) -> None:
    if normalization != "standard":
        raise Untranslatable(f"its `normalization` is {normalization!r}")
    channels = canvas.form.channels
    mean, factor = (np.ravel(it)[:channels] for it in (mean_np, denominator))
    _become_float(canvas)
    canvas.scale(factor, -mean * factor)


@given_rule("ToFloat", taking())
def to_float(canvas: Canvas, max_value: float | None) -> None:
    canvas.expect(*ARRAYS)
    if not canvas.is_float:
        _become_float(canvas)
        canvas.scale(1 / (255 if max_value is None else max_value))


@given_rule("ToTensorV2", taking(), "transpose_mask")
def to_tensor(canvas: Canvas) -> None:
    canvas.expect(*ARRAYS)
    canvas.become(kind=TENSOR)

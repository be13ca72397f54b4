"""Albumentations' blurs, sharpening, noise and dropout."""

import math
from typing import Any

import numpy as np

from stoker._compute.stencil.plan import MEDIAN, WEIGHTED_SUM
from stoker._compute.tone.plan import with_whole_noise
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._features.transforms.canvas import ARRAYS, Canvas
from stoker._features.transforms.rules.albumentations import (
    ONE,
    ZERO,
    Params,
    Reader,
    Reading,
    Size,
    given_rule,
    replace_active,
    taking,
)
from stoker._features.transforms.table import Untranslatable
from stoker._jit.records import CLAMP, REFLECT_101
from stoker._operators.filters import gaussian_blurred, sliding_window

_WIDEST_MEDIAN, _WIDEST_BLUR = 127, 4095
_RADIUS, _WEIGHTS, _HOLES = np.ones(1, np.int64), np.ones((1, 1, 1)), np.zeros((1, 1, 4), np.int64)


def _radius(side: int, widest: int) -> int:
    if side % 2 == 0 or side > widest:
        raise Untranslatable(f"its window's side is {side}")
    return side // 2


def _read_box(transform: Any, params: Params, size: Size) -> Reading:
    return {"radius": _radius(params["kernel"], _WIDEST_BLUR), "sigma": math.inf}, size


def _read_gaussian(transform: Any, params: Params, size: Size) -> Reading:
    """The library keeps only the weights, whose first fall gives the standard deviation."""
    radius = _radius(len(weights := params["kernel"]), _WIDEST_BLUR)
    if not weights[radius] > 0:
        raise Untranslatable("its weights are not numbers")
    if radius == 0 or weights[radius + 1] == 0:
        return None, size
    fall = math.log(weights[radius] / weights[radius + 1])
    return {"radius": radius, "sigma": (2 * fall) ** -0.5 if fall > 0 else math.inf}, size


@given_rule("Blur", _read_box, "blur_limit")
@given_rule("GaussianBlur", _read_gaussian, "blur_limit sigma_limit")
def blur(canvas: Canvas, *, radius: Array = _RADIUS, sigma: Array = ONE) -> None:
    def blurred(images: Value, rows: Array) -> Value:
        sigmas, radii = (it[rows, None].repeat(2, axis=1) for it in (sigma, radius))
        return gaussian_blurred(images, range(2), sigmas, radii, images.dtype)

    canvas.expect(*ARRAYS, needs_bytes=True)
    replace_active(canvas, blurred)


def _read_median(transform: Any, params: Params, size: Size) -> Reading:
    return {"radius": _radius(params["kernel"], _WIDEST_MEDIAN)}, size


@given_rule("MedianBlur", _read_median, "blur_limit")
def median_blur(canvas: Canvas, *, radius: Array = _RADIUS) -> None:
    def blurred(images: Value, rows: Array) -> Value:
        radii = radius[rows, None].repeat(2, axis=1)
        return sliding_window(images, range(2), 2 * radii + 1, radii, CLAMP, operation=MEDIAN)

    canvas.expect(*ARRAYS, needs_bytes=True)
    replace_active(canvas, blurred)


def _weights_in(name: str) -> Reader:
    def read(transform: Any, params: Params, size: Size) -> Reading:
        if not math.isfinite(params[name].sum()):
            raise Untranslatable("its weights are not numbers")
        return {"weights": params[name]}, size

    return read


@given_rule(
    "MotionBlur",
    _weights_in("kernel"),
    "blur_limit allow_shifted angle_range direction_range",
    method="kernel",
)
@given_rule("Sharpen", _weights_in("sharpening_matrix"), "alpha lightness kernel_size sigma")
def correlate(canvas: Canvas, method: str, *, weights: Array = _WEIGHTS) -> None:
    def filtered(images: Value, rows: Array) -> Value:
        own = HostBatch.of_array(weights[rows].astype(np.float32))
        window = own.shapes, own.shapes // 2, REFLECT_101
        return sliding_window(images, range(2), *window, others=[own], operation=WEIGHTED_SUM)

    canvas.expect(*ARRAYS, needs_bytes=True)
    if method != "kernel":
        raise Untranslatable(f"its `method` is {method!r}")
    replace_active(canvas, filtered)


@given_rule("GaussNoise", taking("sigma", "mean", "seed"), "std_range mean_range")
def gauss_noise(
    canvas: Canvas,
    per_channel: bool,
    noise_scale_factor: float,
    *,
    sigma: Array = ONE,
    mean: Array = ZERO,
    seed: Array = _RADIUS,
) -> None:
    def noisy(images: Value, rows: Array) -> Value:
        return with_whole_noise(
            images, keys[rows], 255 * mean[rows], 255 * sigma[rows], per_channel
        )

    canvas.expect(*ARRAYS, needs_bytes=True)
    if noise_scale_factor != 1:
        raise Untranslatable("its `noise_scale_factor` is not 1")
    keys = np.array([np.random.SeedSequence(it).generate_state(1, np.uint64)[0] for it in seed])
    replace_active(canvas, noisy)


def _read_holes(transform: Any, params: Params, size: Size) -> Reading:
    """Every image gets the largest count of holes, some empty, so that one pass erases all."""
    if not len(drawn := params["holes"]):
        return None, size
    holes = np.zeros((transform.num_holes_range[1], 4), np.int64)
    holes[: len(drawn)] = drawn
    return {"holes": holes}, size


@given_rule("CoarseDropout", _read_holes, "num_holes_range hole_height_range hole_width_range")
def coarse_dropout(canvas: Canvas, fill: Any, *, holes: Array = _HOLES) -> None:
    canvas.expect(*ARRAYS)
    if isinstance(fill, str) or (isinstance(fill, tuple) and len(fill) != canvas.form.channels):
        raise Untranslatable(f"its `fill` is {fill!r}")
    starts, ends = holes[..., 1::-1], holes[..., :1:-1]
    canvas.erase(np.concatenate([starts, ends - starts], axis=2), canvas.by_channel(fill)[None])

"""torchvision's changes of colour and sharpness, and its erasing."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._compute.tone import plan as tone
from stoker._core.arrays import Array
from stoker._features.transforms.canvas import PILLOW, RAMP, TENSORS, Canvas
from stoker._features.transforms.rules.containers import torchvision
from stoker._features.transforms.table import Untranslatable, rule
from stoker._operators.geometry.random_boxes import erased_box, random_start

Range = Sequence[float] | None


def _adjust(canvas: Canvas, kind: int, amounts: Array | float, measure: int = tone.NOTHING) -> None:
    canvas.expect(PILLOW, *TENSORS)
    if canvas.form.channels != 1 or kind in (tone.BRIGHTNESS, tone.CONTRAST):
        canvas.adjust(kind, amounts, measure)


def _look_up(canvas: Canvas, tables: Array, measure: int = tone.NOTHING) -> None:
    canvas.expect(PILLOW, *TENSORS)
    canvas.look_up(tables, measure)


def adjust_brightness(canvas: Canvas, factors: Array | float) -> None:
    _adjust(canvas, tone.BRIGHTNESS, factors)


def adjust_contrast(canvas: Canvas, factors: Array | float) -> None:
    _adjust(canvas, tone.CONTRAST, factors, tone.MEAN)


def adjust_saturation(canvas: Canvas, factors: Array | float) -> None:
    _adjust(canvas, tone.SATURATION, factors)


def adjust_hue(canvas: Canvas, turns: Array | float) -> None:
    _adjust(canvas, tone.HUE, turns)


def sharpen(canvas: Canvas, factors: Array | float) -> None:
    canvas.expect(PILLOW, *TENSORS)
    canvas.sharpen(np.broadcast_to(factors, len(canvas)))


def posterize(canvas: Canvas, bits: Array | int) -> None:
    _look_up(canvas, RAMP & (0xFF00 >> np.reshape(bits, (-1, 1)).astype(np.int64).clip(0, 8)))


def solarize(canvas: Canvas, thresholds: Array | float) -> None:
    _look_up(canvas, np.where(np.reshape(thresholds, (-1, 1)) > RAMP, RAMP, 255 - RAMP))


def invert(canvas: Canvas, _: object = None) -> None:
    if canvas.is_float:
        canvas.scale(-1.0, 1.0)
    else:
        _look_up(canvas, 255 - RAMP)


def autocontrast(canvas: Canvas, _: object = None) -> None:
    _look_up(canvas, RAMP, tone.STRETCH)


def equalize(canvas: Canvas, _: object = None) -> None:
    _look_up(canvas, RAMP, tone.EQUALIZE)


_JITTERS = adjust_brightness, adjust_contrast, adjust_saturation, adjust_hue


@rule(*torchvision("ColorJitter"))
def color_jitter(
    canvas: Canvas, brightness: Range, contrast: Range, saturation: Range, hue: Range
) -> None:
    canvas.expect(PILLOW, *TENSORS)
    # A place in this order is also the kind of a step.
    ranges, has_colours = (brightness, contrast, saturation, hue), canvas.form.channels == 3
    order, zeros = canvas.draws.order(len(ranges)), np.zeros(len(canvas))
    drawn = np.array([zeros if it is None else canvas.draws.uniform(*it) for it in ranges]).T
    is_plain = [bool(brightness), False, *(has_colours and bool(it) for it in (saturation, hue))]
    taken, amounts = np.take(is_plain, order), np.take_along_axis(drawn, order, axis=1)
    # The mean is measured on a pass's input. With every contrast in one place, two passes do.
    is_after = np.logical_or.accumulate(order == tone.CONTRAST, axis=1)
    canvas.adjust_in_order(taken & ~is_after, order, amounts)
    if contrast is not None:
        adjust_contrast(canvas, drawn[:, tone.CONTRAST])
    canvas.adjust_in_order(taken & is_after, order, amounts)


@rule("v2.RandomPhotometricDistort")
def photometric_distort(
    canvas: Canvas, brightness: Any, contrast: Any, saturation: Any, hue: Any, p: float
) -> None:
    draws, chosen, amounts = canvas.draws, [], []
    for bounds in brightness, contrast, saturation, hue:
        chosen.append(draws.chance(p))
        with draws.only(chosen[-1]):
            amounts.append(draws.uniform(*bounds))
    is_early = draws.chance(0.5)
    for number, is_due in (0, True), (1, is_early), (2, True), (3, True), (1, ~is_early):
        canvas.when(chosen[number] & is_due, _JITTERS[number], amounts[number])
    canvas.when(draws.chance(p), permute_channels)


@rule("v2.RandomChannelPermutation")
def permute_channels(canvas: Canvas) -> None:
    order = canvas.draws.order(channels := canvas.form.channels)
    _adjust(canvas, tone.PERMUTE, order @ (9, 3, 1)[:channels])


@rule("v1.Grayscale")
def grayscale_v1(canvas: Canvas, num_output_channels: int) -> None:
    """A grey tensor keeps its one channel."""
    grayscale(canvas, min(num_output_channels, 3 if canvas.is_pillow else canvas.form.channels))


@rule("v2.Grayscale")
def grayscale(canvas: Canvas, num_output_channels: int) -> None:
    if num_output_channels not in (1, 3):
        raise Untranslatable(f"it asks for {num_output_channels} channels")
    _adjust(canvas, tone.GREY, 0.0)
    canvas.become(channels=num_output_channels)


@rule(*torchvision("RandomGrayscale"))
def random_grayscale(canvas: Canvas, p: float) -> None:
    canvas.when(canvas.draws.chance(p), grayscale, canvas.form.channels)


@rule("v2.RGB")
def to_rgb(canvas: Canvas) -> None:
    canvas.expect(PILLOW, *TENSORS)
    canvas.become(channels=3)


@rule(*torchvision("RandomInvert"), action=invert)
@rule(*torchvision("RandomAutocontrast"), action=autocontrast)
@rule(*torchvision("RandomEqualize"), action=equalize)
def at_random(canvas: Canvas, p: float, action: Callable[[Canvas], None]) -> None:
    canvas.when(canvas.draws.chance(p), action)


@rule(*torchvision("RandomPosterize"))
def random_posterize(canvas: Canvas, bits: int, p: float) -> None:
    canvas.when(canvas.draws.chance(p), posterize, bits)


@rule(*torchvision("RandomSolarize"))
def random_solarize(canvas: Canvas, threshold: float, p: float) -> None:
    canvas.when(canvas.draws.chance(p), solarize, threshold)


@rule(*torchvision("RandomAdjustSharpness"))
def random_sharpness(canvas: Canvas, sharpness_factor: float, p: float) -> None:
    canvas.when(canvas.draws.chance(p), sharpen, sharpness_factor)


@rule(*torchvision("GaussianBlur"))
def gaussian_blur(canvas: Canvas, kernel_size: Sequence[int], sigma: Sequence[float]) -> None:
    canvas.expect(PILLOW, *TENSORS)
    radii = np.array(kernel_size[::-1]) // 2
    canvas.require(radii < canvas.sizes, f"an image must be larger than half of {kernel_size}")
    canvas.blur(canvas.draws.uniform(*sigma)[:, None], radii)


@rule(*torchvision("RandomErasing"), ignoring="inplace")
def random_erasing(
    canvas: Canvas, p: float, scale: Sequence[float], ratio: Sequence[float], value: Any
) -> None:
    canvas.expect(*TENSORS)
    canvas.when(canvas.draws.chance(p), _erase, scale, list(map(math.log, ratio)), value)


def _erase(canvas: Canvas, scale: Sequence[float], log_ratios: list[float], value: Any) -> None:
    is_noise = value in (None, "random")
    extents, is_found = erased_box(canvas.draws, canvas.sizes, scale, log_ratios)
    with canvas.draws.only(is_found):
        shapes = np.insert(extents, 0, canvas.form.channels, axis=1)
        keys = canvas.draws.noise(shapes) if is_noise else None
        boxes = np.hstack([random_start(canvas.draws, canvas.sizes - extents), extents])
    canvas.erase(boxes[:, None], canvas.by_channel(0 if is_noise else value)[None], keys)

"""torchvision's AutoAugment, RandAugment and TrivialAugment, and their operations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._features.transforms.canvas import PILLOW, TENSORS, Canvas
from stoker._features.transforms.rules import colour
from stoker._features.transforms.rules.geometry import fill_of, filter_of, rotation_maps
from stoker._features.transforms.table import rule

Action = Callable[[Canvas, Array], None]

# Which coefficient of the identity's map each of these sets.
_COEFFICIENTS = {"ShearX": 1, "TranslateX": 2, "ShearY": 3, "TranslateY": 5}
WARPS = (*_COEFFICIENTS, "Rotate")
ACTIONS: dict[str, Action] = {
    "Identity": lambda canvas, _: None,
    "Brightness": colour.adjust_brightness,
    "Color": colour.adjust_saturation,
    "Contrast": colour.adjust_contrast,
    "Posterize": colour.posterize,
    "Solarize": colour.solarize,
    "AutoContrast": colour.autocontrast,
    "Equalize": colour.equalize,
    "Invert": colour.invert,
    "Sharpness": colour.sharpen,
}

_ENHANCEMENTS = "Brightness", "Color", "Contrast", "Sharpness"
_CHOICES = (
    *("Identity", "ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate", *_ENHANCEMENTS),
    *("Posterize", "Solarize", "AutoContrast", "Equalize"),
)
_SIGNED, _WITHOUT_MAGNITUDE = (*WARPS, *_ENHANCEMENTS), ("Identity", "AutoContrast", "Equalize")


def apply_layer(
    canvas: Canvas,
    names: Array,
    amounts: Array,
    filters: Array | int,
    fill: Any,
    actions: Mapping[str, Action] = ACTIONS,
) -> None:
    """Applies one operation to each image. All the warps share a pass, as do the colour steps."""
    canvas.expect(PILLOW, *TENSORS)
    maps = np.tile([1.0, 0, 0, 0, 1, 0], (len(canvas), 1))
    is_warped = names == "Rotate"
    maps[is_warped] = rotation_maps(canvas, amounts)[is_warped]
    for name, index in _COEFFICIENTS.items():
        is_own = names == name
        maps[is_own, index], is_warped = amounts[is_own], is_warped | is_own
    canvas.when(is_warped, Canvas.project, maps, filters, fill)
    for name, action in actions.items():
        canvas.when(names == name, action, amounts)


def _spaced(start: Array, end: Array, bins: Array, count: int) -> Array:
    """Returns entries of `torch.linspace`, whose float32 decides thresholds and whole pixels."""
    start, end = start.astype(np.float32), end.astype(np.float32)
    step = ((end - start) / np.float32(max(count - 1, 1))).astype(np.float64)
    spaced = np.where(bins < count // 2, start + step * bins, end - step * (count - 1 - bins))
    return spaced.astype(np.float32).astype(np.float64)


def _augment(
    canvas: Canvas,
    names: Array,
    bins: Array,
    count: int,
    is_wide: bool,
    is_v2: bool,
    interpolation: Any,
    fill: Any,
) -> None:
    """Draws a sign for each image's operation, and applies it at one of `count` magnitudes."""
    heights, widths = canvas.sizes.T
    ends = dict.fromkeys(_ENHANCEMENTS, 0.99 if is_wide else 0.9) | {
        **dict.fromkeys(("ShearX", "ShearY"), 0.99 if is_wide else 0.3),
        "TranslateX": 32.0 if is_wide else 150 / 331 * widths,
        "TranslateY": 32.0 if is_wide else 150 / 331 * heights,
        "Rotate": 135.0 if is_wide else 30.0,
    }
    end = np.select([names == name for name in ends], list(ends.values()))
    is_solarize, is_shift = names == "Solarize", (names == "TranslateX") | (names == "TranslateY")
    amounts = _spaced(is_solarize * (1 if is_v2 else 255), end, bins, count)
    with canvas.draws.only(np.isin(names, _SIGNED)):
        amounts[canvas.draws.chance(0.5) & canvas.active] *= -1
    amounts[is_solarize] *= 255 if is_v2 else 1
    amounts[is_shift] = -np.trunc(amounts[is_shift])
    amounts += np.isin(names, _ENHANCEMENTS)
    lost = bins.astype(np.float32) / np.float32(max(count - 1, 1) / (6 if is_wide else 4))
    amounts = np.where(names == "Posterize", (8 - lost).round(), amounts)
    apply_layer(canvas, names, amounts, filter_of(interpolation), fill_of(canvas, fill))


@rule("v1.RandAugment", is_v2=False)
@rule("v2.RandAugment", is_v2=True)
def rand_augment(
    canvas: Canvas,
    num_ops: int,
    magnitude: int,
    num_magnitude_bins: int,
    interpolation: Any,
    fill: Any,
    is_v2: bool,
) -> None:
    bins = np.full(len(canvas), range(num_magnitude_bins)[magnitude])
    for _ in range(num_ops):
        names = np.take(_CHOICES, canvas.draws.below(len(_CHOICES)))
        _augment(canvas, names, bins, num_magnitude_bins, False, is_v2, interpolation, fill)


@rule("v1.TrivialAugmentWide", is_v2=False)
@rule("v2.TrivialAugmentWide", is_v2=True)
def trivial_augment(
    canvas: Canvas, num_magnitude_bins: int, interpolation: Any, fill: Any, is_v2: bool
) -> None:
    names = np.take(_CHOICES, canvas.draws.below(len(_CHOICES)))
    with canvas.draws.only(~np.isin(names, _WITHOUT_MAGNITUDE)):
        bins = canvas.draws.below(num_magnitude_bins)
    _augment(canvas, names, bins, num_magnitude_bins, True, is_v2, interpolation, fill)


@rule("v1.AutoAugment", ignoring="policy", is_v2=False)
def auto_augment(
    canvas: Canvas, policies: Sequence[Any], interpolation: Any, fill: Any, is_v2: bool
) -> None:
    chosen = canvas.draws.below(len(policies))
    for layer in zip(*policies, strict=True):
        names, chances, bins = zip(*layer, strict=True)
        own = np.take(names, chosen), np.take([it or 0 for it in bins], chosen)
        is_applied = canvas.draws.chance(np.take(chances, chosen))
        canvas.when(is_applied, _augment, *own, 10, False, is_v2, interpolation, fill)


@rule("v2.AutoAugment", ignoring="policy")
def auto_augment_v2(
    canvas: Canvas, _policies: Sequence[Any], interpolation: Any, fill: Any
) -> None:
    auto_augment(canvas, _policies, interpolation, fill, True)

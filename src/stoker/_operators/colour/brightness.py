"""Brightness and contrast."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_frame
from stoker._operators.checks import require_finite
from stoker._operators.colour.matrices import scaled

_ONE, _ZERO = np.ones(1), np.zeros(1)


def _white(dtype: DType) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


class _Levels(Operator):
    """Scales and shifts every element, after whatever the next base does."""

    inputs = (Input("input", "Images, frames or volumes.", ("FHWC", "DHWC", "HWC")),)

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    def line(self, source: DType, target: DType) -> tuple[Array, Array]:
        """Each sample's factor and offset."""
        return _ONE, _ZERO

    def plan(self, images: Value) -> Value:
        dtype = images.dtype if self.dtype is None else self.dtype
        return scaled(images, *self.line(images.dtype, dtype), dtype)


class Brightness(_Levels, name="brightness"):
    """Computes `brightness * input + brightness_shift * white`.

    White is the largest value of an integer output type, or 1 for reals.
    """

    brightness = per_frame(kinds.FLOAT, 1.0, "The factor.")
    brightness_shift = per_frame(kinds.FLOAT, 0.0, "What to add, as a fraction of white.")

    def line(self, source: DType, target: DType) -> tuple[Array, Array]:
        require_finite(brightness=self.brightness, brightness_shift=self.brightness_shift)
        factor, offset = super().line(source, target)
        shift = self.brightness_shift * np.float64(_white(target))
        return self.brightness * factor, self.brightness * offset + shift


class Contrast(_Levels, name="contrast"):
    """Computes `contrast_center + contrast * (input - contrast_center)`."""

    contrast = per_frame(kinds.FLOAT, 1.0, "The factor; 0 gives an even grey.")
    contrast_center = per_frame(
        kinds.FLOAT,
        None,
        "The level that stays as it is. By default, half of the positive range of an integer "
        "input type, such as 128, or 0.5 for reals.",
    )

    def line(self, source: DType, target: DType) -> tuple[Array, Array]:
        centre = self.contrast_center
        if centre is None:
            centre = _ONE * (_white(source) + (source.kind in "iu")) / 2
        require_finite(contrast=self.contrast, contrast_center=centre)
        factor = self.contrast * _ONE
        return factor, centre * (1 - factor)


class BrightnessContrast(Brightness, Contrast, name="brightness_contrast"):
    """Applies `contrast` and then `brightness`, without rounding in between."""

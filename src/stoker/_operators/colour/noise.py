"""Random noise, and grid masks."""

from typing import Any

import numpy as np

from stoker._compute.pointwise.plan import (
    ADD_NOISE_KERNEL,
    GAUSSIAN,
    GRID,
    MASK_GRID_KERNEL,
    NOISE,
    SALT_AND_PEPPER,
    SHOT,
    RegionPlan,
    setting_rows,
    slots_of,
)
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.operator import Operator, Seeded
from stoker._core.scalars import saturate
from stoker._core.schema import Input, option, per_sample
from stoker._operators.checks import require_finite, require_fractions, require_rule

_IMAGES = Input("input", "", ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW", "CFHW"))


class _Noise(Seeded):
    inputs = (
        Input("input", "Numbers in any shape. Results are rounded and clamped to their type."),
    )

    def noisy(self, tensors: Value, has_channels: bool = False, **fields: Any) -> Value:
        if tensors.dtype.kind == "b":
            raise TypeError("the input must be numbers, got bool")
        setting = setting_rows(NOISE, key=self.streams().keys.view(np.int64), **fields)
        return RegionPlan(ADD_NOISE_KERNEL, tensors, setting, has_channels=has_channels)


class Gaussian(_Noise, name="noise.gaussian"):
    """Adds a normally distributed number to each element."""

    mean = per_sample(argtypes.FLOAT, 0.0, "The noise's mean.")
    stddev = per_sample(argtypes.FLOAT, 1.0, "The noise's standard deviation.")

    def plan(self, tensors: Value) -> Value:
        require_finite(mean=self.mean, stddev=self.stddev)
        return self.noisy(tensors, kind=GAUSSIAN, mean=self.mean, scale=self.stddev)


class Shot(_Noise, name="noise.shot"):
    """Gives `factor` times a Poisson number whose mean is `max(input / factor, 0)`."""

    factor = per_sample(argtypes.FLOAT, 12.0, "What one event adds; 0 for no noise.")

    def plan(self, tensors: Value) -> Value:
        require_finite(factor=self.factor)
        return self.noisy(tensors, kind=SHOT, scale=self.factor)


class SaltAndPepper(_Noise, name="noise.salt_and_pepper"):
    """Sets random pixels to one of two values."""

    prob = per_sample(argtypes.FLOAT, 0.05, "The chance that a pixel is changed.")
    salt_vs_pepper = per_sample(argtypes.FLOAT, 0.5, "The chance that a changed pixel is salt.")
    salt_val = per_sample(
        argtypes.FLOAT, None, "By default, an integer type's largest value, or 1."
    )
    pepper_val = per_sample(
        argtypes.FLOAT, None, "By default, an integer type's least value, or -1."
    )
    per_channel = option(
        argtypes.BOOL,
        False,
        "Draw for each channel of a pixel separately. Without a layout, the last axis is channels.",
    )

    def plan(self, tensors: Value) -> Value:
        require_fractions(prob=self.prob, salt_vs_pepper=self.salt_vs_pepper)
        axis = tensors.layout.find("C") if tensors.layout else tensors.ndim - 1
        is_shared = axis >= 0 and not self.per_channel
        is_last, slot = axis == tensors.ndim - 1, -1
        if is_shared and not is_last:
            if not (slots := slots_of(tensors.layout, tensors.ndim, False)):
                raise ValueError(f"with over five axes, channels must be last: {tensors.layout}")
            slot = slots[axis]
        return self.noisy(
            tensors,
            is_shared and is_last,
            kind=SALT_AND_PEPPER,
            shared_slot=slot,
            corrupted=self.prob,
            salted=self.prob * self.salt_vs_pepper,
            salt=_bits(self.salt_val, 1, tensors),
            pepper=_bits(self.pepper_val, -1, tensors),
        )


def _bits(values: Array | None, sign: int, tensors: Value) -> Array:
    if values is None:
        values = np.array([sign * (1 if tensors.dtype.kind == "f" else np.inf)], np.float32)
    return saturate(values, tensors.dtype).view(f"i{tensors.dtype.itemsize}")


class GridMask(Operator, name="grid_mask"):
    """Sets a square in the corner of each tile of a grid to zero."""

    inputs = (Input("input", "Images or frames, with channels first, last or absent."),)

    tile = per_sample(argtypes.INT, 100, "A tile's side, in pixels.")
    ratio = per_sample(argtypes.FLOAT, 0.5, "A square's side, as a fraction of a tile's.")
    angle = per_sample(
        argtypes.FLOAT, 0.0, "How far the grid is turned about the origin, in radians."
    )
    shift_x = per_sample(argtypes.FLOAT, 0.0, "How far the turned grid is moved along its rows.")
    shift_y = per_sample(argtypes.FLOAT, 0.0, "How far the turned grid is moved along its columns.")

    def plan(self, images: Value) -> Value:
        layout = _IMAGES.layout_for(images.layout, images.ndim)  # the output keeps having none
        require_rule("tile", self.tile, self.tile > 0, "positive")
        require_finite(
            ratio=self.ratio, angle=self.angle, shift_x=self.shift_x, shift_y=self.shift_y
        )
        tile = self.tile.astype(np.float32)
        setting = setting_rows(
            GRID,
            origin_x=-self.shift_x / tile,
            origin_y=-self.shift_y / tile,
            cos=np.cos(self.angle, dtype=np.float64) / tile,
            sin=np.sin(self.angle, dtype=np.float64) / tile,
            ratio=self.ratio,
        )
        return RegionPlan(MASK_GRID_KERNEL, images, setting, has_channels=layout.endswith("C"))

"""Random noise, drawn by the kernel from each sample's stream."""

from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.convert import saturate
from stoker._core.operator import Seeded
from stoker._core.schema import Input, option, per_sample
from stoker._kernels.local import tables
from stoker._operators.checks import require_finite, require_shares
from stoker._plans.local import Local, settings, slots_of


class _Noise(Seeded):
    inputs = (
        Input("input", "Numbers in any shape. Results are rounded and clamped to their type."),
    )

    def noisy(self, tensors: Value, has_channels: bool = False, **fields: Any) -> Value:
        if tensors.dtype.kind == "b":
            raise TypeError("the input must be numbers, got bool")
        setting = settings(tables.NOISE, key=self.streams().keys.view(np.int64), **fields)
        return Local("add_noise", tensors, setting, has_channels=has_channels)


class Gaussian(_Noise, name="noise.gaussian"):
    """Adds a normally distributed number to each element."""

    mean = per_sample(kinds.FLOAT, 0.0, "The noise's mean.")
    stddev = per_sample(kinds.FLOAT, 1.0, "The noise's standard deviation.")

    def plan(self, tensors: Value) -> Value:
        require_finite(mean=self.mean, stddev=self.stddev)
        return self.noisy(tensors, kind=tables.GAUSSIAN, mean=self.mean, scale=self.stddev)


class Shot(_Noise, name="noise.shot"):
    """Gives `factor` times a Poisson number whose mean is `max(input / factor, 0)`."""

    factor = per_sample(kinds.FLOAT, 12.0, "What one event adds; 0 for no noise.")

    def plan(self, tensors: Value) -> Value:
        require_finite(factor=self.factor)
        return self.noisy(tensors, kind=tables.SHOT, scale=self.factor)


class SaltAndPepper(_Noise, name="noise.salt_and_pepper"):
    """Sets random pixels to one of two values."""

    prob = per_sample(kinds.FLOAT, 0.05, "The chance that a pixel is changed.")
    salt_vs_pepper = per_sample(kinds.FLOAT, 0.5, "The chance that a changed pixel is salt.")
    salt_val = per_sample(kinds.FLOAT, None, "By default, an integer type's largest value, or 1.")
    pepper_val = per_sample(kinds.FLOAT, None, "By default, an integer type's least value, or -1.")
    per_channel = option(
        kinds.BOOL,
        False,
        "Draw for each channel of a pixel separately. Without a layout, the last axis is channels.",
    )

    def plan(self, tensors: Value) -> Value:
        require_shares(prob=self.prob, salt_vs_pepper=self.salt_vs_pepper)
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
            kind=tables.SALT_AND_PEPPER,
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

"""Changing a signal's rate."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_sample
from stoker._operators.checks import require_rule
from stoker._plans import audio
from stoker._plans.copy import Copy
from stoker._plans.gather import Scaling
from stoker._plans.tabled import converted

_EXTREME_RATIO = 2.0**17


class RateChanging(Operator):
    quality = option(
        kinds.FLOAT, 50.0, "From 0 to 100. The filter has 3 lobes at 0, 16 at 50 and 64 at 100."
    )
    antialias = option(
        kinds.BOOL,
        True,
        "When the rate falls, first remove what it cannot hold. Otherwise that folds back into "
        "lower frequencies, as in DALI.",
    )

    def validate(self) -> None:
        super().validate()
        if not 0 <= self.quality <= 100:
            raise ValueError(f"`quality` must be from 0 to 100, got {self.quality}")

    def resampled(self, signals: Value, old: Array, new: Array) -> Value:
        """Float32 signals, from one rate to another."""
        old, new = (np.broadcast_to(rate, len(signals)).astype(np.float64) for rate in (old, new))
        require(
            (old < new * _EXTREME_RATIO) & (new < old * _EXTREME_RATIO),
            lambda i: f"cannot resample from a rate of {old[i]:g} to one of {new[i]:g}",
        )
        lobes = round(0.007 * self.quality**2 - 0.09 * self.quality + 3)
        lengths = np.ceil(signals.shapes[:, 0] * new / old)
        return audio.resampled(signals, new / old, lengths, lobes, self.antialias)


def _range_of(dtype: DType) -> tuple[float, float]:
    """The values that stand for -1 and 1."""
    highest = 1 if dtype.kind == "f" else np.iinfo(dtype).max
    return 0 if dtype.kind == "u" else -highest, highest


def in_units_of(dtype: DType, signals: Value) -> Value:
    """As float32, with the input type's range stretched over that type's."""
    (low, high), (least, most) = _range_of(signals.dtype), _range_of(dtype)
    if (low, high) == (least, most):
        return converted(signals, audio.FLOAT32)
    scale = (most - least) / (high - low)
    scaling = Scaling(*np.array([[[scale]], [[least - low * scale]]], np.float32))
    return Copy(signals, scaling=scaling, dtype=audio.FLOAT32)


class AudioResample(RateChanging, name="audio_resample"):
    """Resamples with a windowed sinc. The signal is zero beyond its ends."""

    inputs = (Input("input", "Signals of shape (time,) or (time, channels)."),)

    in_rate = per_sample(kinds.FLOAT, None, "The input's rate, in any unit; goes with `out_rate`.")
    out_rate = per_sample(kinds.FLOAT, None, "The output's rate.")
    scale = per_sample(kinds.FLOAT, None, "The output's rate over the input's.")
    out_length = per_sample(kinds.INT, None, "The output's length.")
    dtype = option(
        kinds.ELEMENT_TYPE,
        None,
        "The output's type, over whose range the input's is stretched. Reals run from -1 to 1.",
    )

    def validate(self) -> None:
        super().validate()
        self.forbid_together("in_rate out_rate", "scale", "out_length")
        self.require_together("in_rate", "out_rate")
        if self.given.isdisjoint(("in_rate", "scale", "out_length")):
            raise TypeError("`in_rate` and `out_rate`, `scale` or `out_length` is required")

    def plan(self, signals: Value) -> Value:
        dtype = signals.dtype if self.dtype is None else self.dtype
        if signals.ndim not in (1, 2) or "b" in (signals.dtype.kind, dtype.kind):
            raise ValueError(
                f"signals must be numbers with 1 or 2 axes, got {signals.dtype} with {signals.ndim}"
            )
        return converted(self.resampled(in_units_of(dtype, signals), *self._rates(signals)), dtype)

    def _rates(self, signals: Value) -> tuple[Array, Array]:
        if (wanted := self.out_length) is not None:
            lengths = signals.shapes[:, 0]
            require(
                np.sign(wanted) == np.sign(lengths),
                lambda i: f"cannot resample {lengths[i]} samples to {of_sample(wanted, i)}",
            )
            return lengths.clip(1), wanted.clip(1)
        for name in self.given & {"in_rate", "out_rate", "scale"}:
            require_rule(name, getattr(self, name), getattr(self, name) > 0, "positive")
        if self.scale is not None:
            return np.ones(1), self.scale
        assert self.in_rate is not None and self.out_rate is not None
        return self.in_rate, self.out_rate

"""Operators on waveforms: resampling, pre-emphasis and finding silence."""

import numpy as np

from stoker._compute.compose.plan import for_all
from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.copy.selection import reshaped, select
from stoker._compute.expression.plan import apply
from stoker._compute.provenance import SoundSources, sound_rates
from stoker._compute.tabled import Tabled, converted
from stoker._compute.take.plan import Take
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.kernel import table_of
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.schema import Input, no_effect, option, per_sample
from stoker._features.audio.kernels import FIND_SOUND_KERNEL, SILENCE
from stoker._features.audio.plans import FLOAT32, resampled
from stoker._operators.checks import require_rule

_EXTREME_RATIO = 2.0**17


class RateChanging(Operator):
    """Base of the operators that resample sound."""

    quality = option(
        argtypes.FLOAT, 50.0, "From 0 to 100. The filter has 3 lobes at 0, 16 at 50 and 64 at 100."
    )
    antialias = option(
        argtypes.BOOL,
        True,
        "When the rate falls, first remove what it cannot hold. Otherwise that folds back into "
        "lower frequencies, as in DALI.",
    )

    def validate(self) -> None:
        super().validate()
        if not 0 <= self.quality <= 100:
            raise ValueError(f"`quality` must be from 0 to 100, got {self.quality}")

    def resampled(
        self, signals: Value, old: Array, new: Array, is_copied: Array | bool = False
    ) -> Value:
        """Returns float32 signals resampled from the rates `old` to the rates `new`."""
        old, new = (np.broadcast_to(rate, len(signals)).astype(np.float64) for rate in (old, new))
        require(
            (old < new * _EXTREME_RATIO) & (new < old * _EXTREME_RATIO),
            lambda i: f"cannot resample from a rate of {old[i]:g} to one of {new[i]:g}",
        )
        lobes = round(0.007 * self.quality**2 - 0.09 * self.quality + 3)
        lengths = np.ceil(signals.shapes[:, 0] * new / old)
        return resampled(signals, new / old, lengths, lobes, self.antialias, is_copied)


def _range_of(dtype: DType) -> tuple[float, float]:
    """The values that stand for -1 and 1."""
    highest = 1 if dtype.kind == "f" else np.iinfo(dtype).max
    return 0 if dtype.kind == "u" else -highest, highest


def in_units_of(dtype: DType, signals: Value) -> Value:
    """Returns the signals as float32, with their type's range stretched over that of `dtype`."""
    (low, high), (least, most) = _range_of(signals.dtype), _range_of(dtype)
    if (low, high) == (least, most):
        return converted(signals, FLOAT32)
    scale = (most - least) / (high - low)
    scaling = Scaling(*np.array([[[scale]], [[least - low * scale]]], np.float32))
    return Copy(signals, scaling=scaling, dtype=FLOAT32)


class AudioResample(RateChanging, name="audio_resample"):
    """Resamples with a windowed sinc. The signal is zero beyond its ends."""

    inputs = (Input("input", "Signals of shape (time,) or (time, channels)."),)

    in_rate = per_sample(
        argtypes.FLOAT, None, "The input's rate, in any unit; goes with `out_rate`."
    )
    out_rate = per_sample(argtypes.FLOAT, None, "The output's rate.")
    scale = per_sample(argtypes.FLOAT, None, "The output's rate over the input's.")
    out_length = per_sample(argtypes.INT, None, "The output's length.")
    dtype = option(
        argtypes.ELEMENT_TYPE,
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
        old, new = self._rates(signals)
        result = converted(self.resampled(in_units_of(dtype, signals), old, new), dtype)
        if (rates := sound_rates(signals)).any():
            moved = np.where(rates > 0, rates * new / old, rates)
            result.sources = SoundSources(signals.sources, moved)
        return result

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


class PreemphasisFilter(Operator, name="preemphasis_filter"):
    """Subtracts from each element a share of the one before it in memory."""

    inputs = (Input("input", "Signals with one channel."),)

    preemph_coeff = per_sample(argtypes.FLOAT, 0.97, "That share.")
    border = option(
        argtypes.one_of("zero", "clamp", "reflect"),
        "clamp",
        "What comes before the first element: zero, the first, or the second.",
    )
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type; see `cast`.")

    def plan(self, signals: Value) -> Value:
        lengths = signals.shapes.prod(axis=1, keepdims=True)
        flat, window = reshaped(signals, lengths, ""), Window(np.full_like(lengths, -1), lengths)
        before: Value = Copy(flat, window=window, fill=np.zeros(1))
        if self.border != "zero":
            before = Take(flat, window, "clamp" if self.border == "clamp" else "reflect_101")
        share = for_all(self.preemph_coeff, len(signals))
        result = converted(apply("-", flat, apply("*", before, share)), self.dtype)
        return reshaped(result, signals.shapes, signals.layout)


class NonsilentRegion(Operator, name="nonsilent_region"):
    """Returns the start and the length of what lies between the leading and the trailing silence.

    Power is the mean square over a trailing window. If all is silent, both are zero.
    """

    inputs = (Input("input", "Signals with one axis."),)

    cutoff_db = option(argtypes.FLOAT, -60.0, "Silence is below this, relative to the reference.")
    reference_power = option(argtypes.FLOAT, None, "By default, each signal's greatest power.")
    window_length = option(argtypes.at_least(1), 2048, "The window, in samples.")
    reset_interval = no_effect(
        argtypes.INT, 8192, "The running sum has 64 bits, and needs no reset."
    )

    @property
    def output_count(self) -> int:
        return 2

    def validate(self) -> None:
        if self.reference_power is not None and not 0 < self.reference_power < np.inf:
            raise ValueError(f"`reference_power` must be positive, got {self.reference_power}")
        if not self.cutoff_db < 1000:
            raise ValueError(f"`cutoff_db` cannot be {self.cutoff_db}")

    def plan(self, signals: Value) -> tuple[Value, ...]:
        if signals.ndim != 1:
            raise ValueError(f"signals must have one axis, got {signals.ndim}; see `downmix`")
        table = table_of(
            SILENCE,
            len(signals),
            window=min(self.window_length, 2**62),
            share=10 ** (self.cutoff_db / 10),
            reference=self.reference_power or 0,
        )
        ones = np.ones_like(signals.shapes)
        inputs = [converted(signals, FLOAT32)]
        bounds = Tabled(FIND_SOUND_KERNEL, table, inputs, np.dtype(np.int32), 2 * ones)
        return tuple(select(bounds, Window(n * ones, ones), ones, (), "") for n in (0, 1))

"""Pre-emphasis, and finding silence."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType
from stoker._core.operator import Operator
from stoker._core.schema import Input, no_effect, option, per_sample
from stoker._kernels.audio.tables import SILENCE
from stoker._plans.audio import FLOAT32
from stoker._plans.compose import for_all
from stoker._plans.copy import Copy
from stoker._plans.expression import apply
from stoker._plans.plan import Window
from stoker._plans.selection import reshaped, select
from stoker._plans.tabled import Tabled, converted
from stoker._plans.take import Take


class PreemphasisFilter(Operator, name="preemphasis_filter"):
    """Subtracts from each element a share of the one before it in memory."""

    inputs = (Input("input", "Signals with one channel."),)

    preemph_coeff = per_sample(kinds.FLOAT, 0.97, "That share.")
    border = option(
        kinds.one_of("zero", "clamp", "reflect"),
        "clamp",
        "What comes before the first element: zero, the first, or the second.",
    )
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type; see `cast`.")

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

    cutoff_db = option(kinds.FLOAT, -60.0, "Silence is below this, relative to the reference.")
    reference_power = option(kinds.FLOAT, None, "By default, each signal's greatest power.")
    window_length = option(kinds.at_least(1), 2048, "The window, in samples.")
    reset_interval = no_effect(kinds.INT, 8192, "The running sum has 64 bits, and needs no reset.")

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
        row = min(self.window_length, 2**62), 10 ** (self.cutoff_db / 10), self.reference_power or 0
        table, ones = np.array([row] * len(signals), SILENCE), np.ones_like(signals.shapes)
        inputs = [converted(signals, FLOAT32)]
        bounds = Tabled("find_sound", table, inputs, np.dtype(np.int32), 2 * ones)
        return tuple(select(bounds, Window(n * ones, ones), ones, (), "") for n in (0, 1))

"""Random tensors that are too large for NumPy on the planner's thread."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.random import Streams, normal_quantile
from stoker._kernels.tables import TYPE_CODES
from stoker._kernels.tensors import tables
from stoker._plans.plan import Allocate, Plan, Step, Window


class Law(NamedTuple):
    """See `tables.DRAW`. Each array is a column with a row for each sample, or one for all."""

    kind: int
    shift: Array
    scale: Array | float = 1.0
    most: Array | float = np.inf

    def __call__(self, uniform: Array) -> Array:
        """The same as the kernel, for (samples, count) numbers in [0, 1)."""
        if self.kind == tables.COIN:
            return uniform < self.shift
        values = normal_quantile(uniform) if self.kind == tables.NORMAL else uniform
        return np.minimum(self.shift + self.scale * values, self.most)


class Draw(Plan):
    layout = ""

    def __init__(
        self, law: Law, streams: Streams, dtype: DType, shapes: Array, device: str
    ) -> None:
        self.law, self.streams = law, streams
        self.dtype, self.shapes, self.device = dtype, shapes, device

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        table = np.empty((len(self), 1), tables.DRAW)
        table["key"], table["target_type"] = self.streams.keys[:, None], TYPE_CODES[self.dtype]
        table["kind"], table["shift"], table["scale"], table["most"] = self.law
        return Step("draw", table)

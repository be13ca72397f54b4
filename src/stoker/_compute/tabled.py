"""A plan that no rule rewrites, and whose table is therefore known from the start."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from stoker._compute.copy.plan import Copy
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.kernel import Kernel
from stoker._core.plan import Allocate, KernelStep, Plan, Window


class Tabled(Plan):
    """Runs `kernel` on whole inputs, on the device of the first."""

    def __init__(
        self,
        kernel: Kernel,
        table: Array,
        inputs: Sequence[Value],
        dtype: DTypeLike,
        shapes: Array,
        layout: str = "",
        blocks: int | None = None,
    ) -> None:
        self._step = KernelStep(kernel, table, blocks=blocks)
        self.inputs = tuple(inputs)
        self.dtype, self.shapes, self.layout = np.dtype(dtype), shapes, layout
        self.sources, self.device = inputs[0].sources, inputs[0].device

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return self._step


def converted(value: Value, dtype: DType) -> Value:
    return value if value.dtype == dtype else Copy(value, dtype=dtype)

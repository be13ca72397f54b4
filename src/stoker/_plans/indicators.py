"""One-hot encoding."""

from collections.abc import Sequence

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._kernels.tables import TYPE_CODES
from stoker._kernels.tensors.tables import INDICATE
from stoker._plans.plan import Allocate, Plan, Step, Window


class Indicators(Plan):
    """`axis` of `shapes` counts classes. `marks` holds the values for off and on."""

    def __init__(self, classes: Value, shapes: Array, axis: int, marks: Array, layout: str) -> None:
        self.inputs, self.shapes, self.axis, self.marks = (classes,), shapes, axis, marks
        self.dtype, self.layout = marks.dtype, layout
        self.sources, self.device = classes.sources, classes.device

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        table, size = np.empty(len(self), INDICATE), self.dtype.itemsize
        table["class_count"] = self.shapes[:, self.axis]
        table["inner"] = self.shapes[:, self.axis + 1 :].prod(axis=1)
        table["source_type"], table["element_size"] = TYPE_CODES[self.inputs[0].dtype], size
        table["off"], table["on"] = self.marks.view(f"i{size}")
        return Step("indicate", table)

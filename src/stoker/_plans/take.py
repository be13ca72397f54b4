"""Picking elements along axes: by a list, or from a window whose outside repeats the inside."""

from collections.abc import Mapping, Sequence

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._kernels.borders import CLAMP, REFLECT, REFLECT_101, WRAP
from stoker._kernels.tensors import tables
from stoker._plans.plan import Allocate, Plan, Step, Window

BORDERS = {
    **dict.fromkeys(("edge", "clamp"), CLAMP),
    **dict.fromkeys(("reflect", "reflect_1001", "reflect1001", "1001"), REFLECT),
    **dict.fromkeys(("reflect_101", "reflect101", "101"), REFLECT_101),
    "wrap": WRAP,
}
FILLING_BORDERS = ("pad", "constant", "const", "fill")


class Take(Plan):
    """`lists` has, for some axes, a padded row of indices for each sample. They must be valid."""

    def __init__(
        self,
        source: Value,
        window: Window,
        border: str = "edge",
        lists: Mapping[int, Array] | None = None,
    ) -> None:
        self.inputs, self.start, self.shapes = (source,), window.start, window.extent
        self.dtype, self.layout = source.dtype, source.layout
        self.sources, self.device = source.sources, source.device
        self.rule, self.lists = BORDERS[border], lists or {}
        if np.count_nonzero(whole := source.shapes) < whole.size:
            require(
                (source.sizes > 0) | (self.sizes == 0),
                lambda i: f"a sample of shape {whole[i].tolist()} has no elements to repeat",
            )

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        whole, count = self.inputs[0].shapes, len(self)
        is_changed = np.logical_or.reduce(self.start | (self.shapes ^ whole)).tolist()
        ndim = 1 + max([0, *self.lists, *(axis for axis, it in enumerate(is_changed) if it)])
        place = 3 + 4 * ndim
        listed = sum(indices.shape[1] for indices in self.lists.values())
        table = np.empty((count, place + listed), np.int64)
        table[:, :2] = ndim, self.dtype.itemsize
        table[:, 2] = np.multiply.reduce(whole[:, ndim:], 1)
        axes = table[:, 3:place]
        axes[:, 0::4], axes[:, 1::4] = self.shapes[:, :ndim], whole[:, :ndim]
        axes[:, 2::4], axes[:, 3::4] = self.start[:, :ndim], self.rule
        for axis, indices in self.lists.items():
            axes[:, 4 * axis + 2 : 4 * axis + 4] = place, tables.LISTED
            table[:, place : place + indices.shape[1]] = indices
            place += indices.shape[1]
        return Step("take", table)

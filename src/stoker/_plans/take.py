"""Picking elements along axes: by a list, or from a window whose outside repeats the inside."""

from collections.abc import Mapping, Sequence

import numpy as np

from stoker._core.batch import Array, Value
from stoker._core.errors import require
from stoker._kernels.local.tables import CLAMP, REFLECT_101, REFLECT_1001, WRAP
from stoker._kernels.tensors import tables
from stoker._plans import tiny
from stoker._plans.plan import Allocate, Plan, Step, Window

BORDERS = {
    "edge": CLAMP,
    "clamp": CLAMP,
    "reflect": REFLECT_1001,
    "reflect_1001": REFLECT_1001,
    "reflect_101": REFLECT_101,
    "wrap": WRAP,
}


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
        require(
            (source.sizes > 0) | (self.sizes == 0),
            lambda i: f"a sample of shape {source.shapes[i].tolist()} has no elements to repeat",
        )

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        whole, count = self.inputs[0].shapes, len(self)
        changed = np.flatnonzero(((self.start != 0) | (self.shapes != whole)).any(axis=0))
        ndim = 1 + max([0, *changed.tolist(), *self.lists])
        head = np.tile([ndim, self.dtype.itemsize, 0], (count, 1))
        head[:, 2] = whole[:, ndim:].prod(axis=1)
        rules = np.full_like(whole, self.rule)
        axes = np.stack([self.shapes, whole, self.start, rules], axis=2)[:, :ndim]
        place = head.shape[1] + 4 * ndim
        for axis, indices in self.lists.items():
            axes[:, axis, 2:] = place, tables.LISTED
            place += indices.shape[1]
        lists = [np.broadcast_to(rows, (count, rows.shape[1])) for rows in self.lists.values()]
        return Step("take", tiny.table_of([head, axes.reshape(count, 4 * ndim), *lists]))

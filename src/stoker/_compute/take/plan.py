"""Picking elements along axes: by a list, or from a window whose outside repeats the inside."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.kernel import declare, fill, record_type
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._jit.records import CLAMP, REFLECT, REFLECT_101, WRAP

# Taking. A row is a TAKE, a TAKE_AXIS for each axis, and the lists of the axes that are LISTED.

LISTED = -1  # any other rule is one of the values of `BORDERS`

TAKE = record_type("ndim", "element_size", "block")  # a block is the elements of all later axes
TAKE_KERNEL = declare(
    __package__, "take", TAKE, reference="kernels.take_elements", cpu="kernels.take"
)
# `start` is the first index or, if LISTED, the offset of the axis's list in the row, in int64s.
TAKE_AXIS = record_type("extent", "source_extent", "start", "rule")

BORDERS = {
    **dict.fromkeys(("edge", "clamp"), CLAMP),
    **dict.fromkeys(("reflect", "reflect_1001", "reflect1001", "1001"), REFLECT),
    **dict.fromkeys(("reflect_101", "reflect101", "101"), REFLECT_101),
    "wrap": WRAP,
}
FILLING_BORDERS = ("pad", "constant", "const", "fill")


@lru_cache
def _row_type(ndim: int, listed: int) -> DType:
    return record_type(head=TAKE, axes=(TAKE_AXIS, (ndim,)), lists=(np.int64, (listed,)))


class Take(Plan):
    """A window of the source, continued by `border`, or listed indices along some axes.

    `lists` has, for those axes, a padded row of indices for each sample. They must be valid.
    """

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

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        whole, count = self.inputs[0].shapes, len(self)
        is_changed = np.logical_or.reduce(self.start | (self.shapes ^ whole)).tolist()
        ndim = 1 + max([0, *self.lists, *(axis for axis, it in enumerate(is_changed) if it)])
        listed = sum(indices.shape[1] for indices in self.lists.values())
        table = np.empty(count, _row_type(ndim, listed))
        block = np.multiply.reduce(whole[:, ndim:], 1)
        fill(table["head"], ndim=ndim, element_size=self.dtype.itemsize, block=block)
        axes = fill(table["axes"], extent=self.shapes[:, :ndim], source_extent=whole[:, :ndim])
        fill(axes, start=self.start[:, :ndim], rule=self.rule)
        first_word, used = table.itemsize // 8 - listed, 0
        for axis, indices in self.lists.items():
            fill(axes[:, axis], start=first_word + used, rule=LISTED)
            table["lists"][:, used : used + indices.shape[1]] = indices
            used += indices.shape[1]
        return KernelStep(TAKE_KERNEL, table)

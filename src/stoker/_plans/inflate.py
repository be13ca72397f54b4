"""Decompressing LZ4 blocks."""

from collections.abc import Sequence

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._plans import tiny
from stoker._plans.plan import Allocate, Plan, Step, Window


class Inflate(Plan):
    """The size that each chunk inflates to, or -1 if it is damaged.

    A GPU's kernels report no errors, so this comes first, and `decoded` only once it is checked.
    `chunks` is (samples, most chunks, 2): each one's offset and size.
    """

    dtype = np.dtype(np.int64)
    layout = ""
    inflated_size: Array | None = None

    def __init__(self, source: Value, chunks: Array, counts: Array) -> None:
        self.inputs, self.chunks, self.counts = (source,), chunks, counts
        self.sources, self.device, self.shapes = source.sources, source.device, counts[:, None]

    def decoded(self, dtype: DType, shapes: Array, layout: str, size: Array) -> "Inflate":
        return self.replace(
            dtype=dtype, shapes=shapes, layout=layout, inflated_size=size, result=None
        )

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        size = self.inflated_size
        head = np.broadcast_arrays(self.counts, size is None, 0 if size is None else size)
        chunks = self.chunks.reshape(len(self), 2 * self.chunks.shape[1])
        return Step("inflate", tiny.table_of([np.column_stack(head), chunks]))

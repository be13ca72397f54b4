"""Decompressing tensors."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.foreign import check_layout
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, no_effect, option, per_sample, ragged
from stoker._operators.tensors.axes import LETTER
from stoker._plans import inflate, tiny


class Inflate(Operator, name="decoders.inflate"):
    """Decompresses an LZ4 block, or a sequence of them, for each sample.

    With `chunk_offsets` or `chunk_sizes`, the output has a first axis that counts the blocks.
    """

    inputs = (Input("input", "Vectors of compressed bytes, without LZ4's frame."),)

    shape = per_sample(kinds.INTS, REQUIRED, "The shape that each block inflates to.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.UINT8, "The output's type.")
    layout = option(kinds.TEXT, "", "The layout of each inflated block.")
    algorithm = option(kinds.one_of("LZ4", "lz4"), "LZ4", "The only one there is.")
    chunk_offsets = ragged(kinds.INTS, "Where the blocks start; by default, they are adjacent.")
    chunk_sizes = ragged(kinds.INTS, "Their sizes; by default, each lasts until the next.")
    sequence_axis_name = option(LETTER, "F", "The letter of the axis that counts the blocks.")
    check_output_size = no_effect(kinds.BOOL, False, "Sizes are always checked.")

    def plan(self, data: Value) -> Value:
        if data.dtype != np.uint8 or data.ndim != 1:
            raise ValueError(
                f"the input must be vectors of uint8, got {data.dtype}, {data.ndim} axes"
            )
        shapes = self.shape + np.zeros((len(data), 1), np.int64)
        require(shapes >= 0, lambda i: f"`shape` must not be negative, got {shapes[i].tolist()}")
        check_layout(self.layout, shapes.shape[1])
        chunks, counts = self._chunks(data.shapes)
        (data,) = self.iteration.store([data])
        measure = inflate.Inflate(data, chunks, counts)
        found = tiny.padded(self.iteration.compute(measure))[0]
        require(found >= 0, lambda i: f"block {found[i].argmin()} is not valid LZ4")
        size = shapes.prod(axis=1, dtype=np.float64) * self.dtype.itemsize
        require(
            (found == size[:, None]) | (np.arange(found.shape[1]) >= counts[:, None]),
            lambda i: f"`shape` needs {size[i]:.0f} bytes a block, got {found[i, : counts[i]]}",
        )
        layout = self.layout
        if self.chunk_offsets is not None or self.chunk_sizes is not None:
            shapes = np.column_stack([counts, shapes])
            layout = layout and self.sequence_axis_name + layout
        return measure.decoded(self.dtype, shapes, layout, (size * (counts > 0)).astype(np.int64))

    def _chunks(self, lengths: Array) -> tuple[Array, Array]:
        """Each block's offset and size, and each sample's number of blocks."""
        starts, sizes, counts = np.zeros_like(lengths), lengths, np.ones(1, np.int64)
        if self.chunk_sizes is not None:
            sizes, counts = tiny.padded(self.chunk_sizes)
            starts = np.cumsum(sizes, axis=1, dtype=np.int64) - sizes.astype(np.int64)
        if self.chunk_offsets is not None:
            starts, offset_counts = tiny.padded(self.chunk_offsets)
            if self.chunk_sizes is None:
                counts, starts = offset_counts, starts.astype(np.int64)
                is_last = np.arange(1, starts.shape[1] + 1) == counts[:, None]
                sizes = np.where(is_last, lengths, np.roll(starts, -1, axis=1)) - starts
            require(counts == offset_counts, lambda _: "there must be as many offsets as sizes")
        counts = counts + np.zeros(len(lengths), np.int64)
        is_used = np.arange(starts.shape[1]) < counts[:, None]
        starts, sizes = starts.astype(np.int64) * is_used, sizes.astype(np.int64) * is_used
        require(
            (starts >= 0) & (sizes >= 0) & (sizes <= lengths - starts),
            lambda i: (
                f"blocks at {of_sample(starts, i)} with sizes {of_sample(sizes, i)} do not fit in "
                f"{lengths[i, 0]} bytes"
            ),
        )
        return np.stack([starts, sizes], axis=2), counts

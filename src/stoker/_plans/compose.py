"""A tensor that is put together from boxes of others: joining, pasting, erasing and filling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._kernels.tables import MAX_OPERANDS
from stoker._plans import tiny
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.provenance import assembled_sources
from stoker._plans.transfer import on_gpu


class Piece(NamedTuple):
    """The box of the output that `source` fills. It must lie within both.

    Axes are matched from the last. Along one that `source` lacks, or where it has an extent of
    one, its elements are repeated.
    """

    source: Value
    box: Window
    anchor: Array | None = None  # where the box begins in `source`; by default, at its start


class Compose(Plan):
    """The pieces must cover the output, have its type, and be on one device."""

    def __init__(self, pieces: Sequence[Piece], shapes: Array, layout: str) -> None:
        self.pieces, self.shapes, self.layout = pieces, shapes, layout
        self.inputs = tuple(dict.fromkeys(piece.source for piece in pieces))
        self.dtype, self.device = self.inputs[0].dtype, self.inputs[0].device
        self.sources = assembled_sources(self.inputs)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        count, ndim = self.shapes.shape
        first_piece, width = 3 + ndim, 2 + 3 * ndim
        table = np.empty((count, first_piece + width * len(self.pieces)), np.int64)
        table[:, :3] = ndim, len(self.pieces), self.dtype.itemsize
        table[:, 3:first_piece] = self.shapes
        for number, (source, box, anchor) in enumerate(self.pieces):
            at = first_piece + width * number
            piece = table[:, at : at + width]
            strides = tiny.broadcast_strides(source.shapes, ndim)
            piece[:, 0] = self.inputs.index(source)
            piece[:, 1] = 0 if anchor is None else np.vecdot(anchor, strides)
            piece[:, 2::3], piece[:, 3::3], piece[:, 4::3] = *box, strides
        return Step("compose", table)


def composed(pieces: Sequence[Piece], shapes: Array, layout: str) -> Compose:
    """From any number of sources, on the GPU if any of them is."""
    sources = list(dict.fromkeys(piece.source for piece in pieces))
    if any(source.device == "gpu" for source in sources):
        moved = {source: on_gpu(source) for source in sources}
        pieces = [piece._replace(source=moved[piece.source]) for piece in pieces]
    room = MAX_OPERANDS - 2
    if len(sources) <= room:
        return Compose(pieces, shapes, layout)
    result = Compose(pieces[:room], shapes, layout)
    for first in range(room, len(pieces), room):
        canvas = Piece(result, Window.whole(shapes))
        result = Compose([canvas, *pieces[first : first + room]], shapes, layout)
    return result


def filled(values: Value, shapes: Array, layout: str) -> Value:
    """`values`, broadcast to the shapes."""
    if tiny.are_tiny(shapes) and tiny.is_tiny(values):
        strides = tiny.broadcast_strides(values.shapes, shapes.shape[1])
        return tiny.ragged(tiny.gather(values, shapes, 0, strides), shapes, layout, None)
    return Compose([Piece(values, Window.whole(shapes))], shapes, layout)


def for_all(values: Array, count: int) -> Batch:
    """A batch from an array with a row for each sample, or one row for all."""
    return Batch.of_array(values.repeat(count, 0) if len(values) == 1 else values.copy())

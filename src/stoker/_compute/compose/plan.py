"""Plans that build a tensor: from boxes of others, as one-hot vectors, or from random numbers.

Joining, pasting, erasing and filling all compose boxes.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.plan import on_gpu
from stoker._compute.provenance import assembled_sources
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import declare, fill, record_type
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._core.random import Streams, normal_quantile
from stoker._jit.records import MAX_OPERANDS, TYPE_CODES

# Composing. A row is a COMPOSE, the output's shape, and the pieces. A piece is the index of its
# input, the index of its first element there, and a PIECE_AXIS for each axis.

COMPOSE = record_type("ndim", "piece_count", "element_size")
PIECE_AXIS = record_type("start", "extent", "stride")  # its box in the output; the input's stride
COMPOSE_KERNEL = declare(
    __package__, "compose", COMPOSE, reference="kernels.compose_elements", cpu="kernels.compose"
)

# One-hot encoding. `inner` counts the elements after the class axis; `off` and `on` are raw bits.

INDICATE = record_type("class_count", "inner", "source_type", "element_size", "off", "on")
INDICATE_KERNEL = declare(
    __package__, "indicate", INDICATE, reference="kernels.indicate_elements", cpu="kernels.indicate"
)

# Random tensors. A COIN is one with the probability `shift`. The others are `shift + scale * x`,
# but no more than `most`.

UNIFORM, NORMAL, COIN = range(3)

DRAW = record_type(
    "key", "kind", "target_type", shift=np.float64, scale=np.float64, most=np.float64
)
DRAW_KERNEL = declare(__package__, "draw", DRAW, reference="random.draw_elements")

# Random crop windows. One record serves the whole batch.

RANDOM_WINDOWS = record_type(
    "samples",
    "keys",
    "attempts",
    least_area=np.float64,
    most_area=np.float64,
    narrowest=np.float32,
    widest=np.float32,
)
DRAW_WINDOWS_KERNEL = declare(
    __package__, "draw_windows", RANDOM_WINDOWS, cpu="random.draw_windows"
)


@lru_cache
def _compose_row(ndim: int, piece_count: int) -> DType:
    piece = record_type("input", "first", axes=(PIECE_AXIS, (ndim,)))
    return record_type(head=COMPOSE, shape=(np.int64, (ndim,)), pieces=(piece, (piece_count,)))


class Piece(NamedTuple):
    """The box of the output that `source` fills. It must lie within both.

    Axes are matched from the last. Along one that `source` lacks, or where it has an extent of
    one, its elements are repeated.
    """

    source: Value
    box: Window
    anchor: Array | None = None  # where the box begins in `source`; by default, at its start


class Compose(Plan):
    """A tensor made of pieces, which must cover it, have its dtype and be on one device."""

    def __init__(self, pieces: Sequence[Piece], shapes: Array, layout: str) -> None:
        self.pieces, self.shapes, self.layout = pieces, shapes, layout
        self.inputs = tuple(dict.fromkeys(piece.source for piece in pieces))
        self.dtype, self.device = self.inputs[0].dtype, self.inputs[0].device
        self.sources = assembled_sources(self.inputs)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        count, ndim = self.shapes.shape
        table = np.zeros(count, _compose_row(ndim, len(self.pieces)))
        head, table["shape"], pieces = table["head"], self.shapes, table["pieces"]
        fill(head, ndim=ndim, piece_count=len(self.pieces), element_size=self.dtype.itemsize)
        pieces["input"] = [self.inputs.index(piece.source) for piece in self.pieces]
        firsts, axes = pieces["first"], pieces["axes"]
        starts, extents, all_strides = axes["start"], axes["extent"], axes["stride"]
        for number, (source, box, anchor) in enumerate(self.pieces):
            strides = all_strides[:, number] = numpy_eval.broadcast_strides(source.shapes, ndim)
            starts[:, number], extents[:, number] = box
            if anchor is not None:
                firsts[:, number] = np.vecdot(anchor, strides)
        return KernelStep(COMPOSE_KERNEL, table)


def composed(pieces: Sequence[Piece], shapes: Array, layout: str) -> Compose:
    """Returns a `Compose` of any number of sources, on the GPU if any of them is there."""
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
    """Returns `values` broadcast to `shapes`."""
    if numpy_eval.are_tiny(shapes) and numpy_eval.is_tiny(values):
        strides = numpy_eval.broadcast_strides(values.shapes, shapes.shape[1])
        return numpy_eval.ragged(
            numpy_eval.gather(values, shapes, 0, strides), shapes, layout, None
        )
    return Compose([Piece(values, Window.whole(shapes))], shapes, layout)


def for_all(values: Array, count: int) -> HostBatch:
    """A batch from an array with a row for each sample, or one row for all."""
    return HostBatch.of_array(values.repeat(count, 0) if len(values) == 1 else values.copy())


class OneHotVectors(Plan):
    """One-hot vectors along `axis` of `shapes`. `off_on` holds the off and the on value."""

    def __init__(
        self, classes: Value, shapes: Array, axis: int, off_on: Array, layout: str
    ) -> None:
        self.inputs, self.shapes, self.axis, self.off_on = (classes,), shapes, axis, off_on
        self.dtype, self.layout = off_on.dtype, layout
        self.sources, self.device = classes.sources, classes.device

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table, size = np.empty(len(self), INDICATE), self.dtype.itemsize
        table["class_count"] = self.shapes[:, self.axis]
        table["inner"] = self.shapes[:, self.axis + 1 :].prod(axis=1)
        table["source_type"], table["element_size"] = TYPE_CODES[self.inputs[0].dtype], size
        table["off"], table["on"] = self.off_on.view(f"i{size}")
        return KernelStep(INDICATE_KERNEL, table)


class DrawRule(NamedTuple):
    """The distribution to draw from; see `DRAW`.

    Each array is a column with a row for each sample, or one row for all.
    """

    kind: int
    shift: Array
    scale: Array | float = 1.0
    most: Array | float = np.inf

    def __call__(self, uniform: Array) -> Array:
        """Returns what the kernel makes of (samples, count) uniform numbers in [0, 1)."""
        if self.kind == COIN:
            return uniform < self.shift
        values = normal_quantile(uniform) if self.kind == NORMAL else uniform
        return np.minimum(self.shift + self.scale * values, self.most)


class Draw(Plan):
    """Tensors of independent random numbers."""

    layout = ""

    def __init__(
        self, rule: DrawRule, streams: Streams, dtype: DType, shapes: Array, device: str
    ) -> None:
        self.rule, self.streams = rule, streams
        self.dtype, self.shapes, self.device = dtype, shapes, device

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table = np.empty((len(self), 1), DRAW)
        table["key"], table["target_type"] = self.streams.keys[:, None], TYPE_CODES[self.dtype]
        table["kind"], table["shift"], table["scale"], table["most"] = self.rule
        return KernelStep(DRAW_KERNEL, table)

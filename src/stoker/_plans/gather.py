"""What copying and resampling share: both write a window, flipped, transposed and converted."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from stoker._core.arrays import Array, DType, repeated
from stoker._core.batch import Value
from stoker._kernels import tables
from stoker._plans.plan import Plan, Window


class Scaling(NamedTuple):
    """`value * scale + shift` in float32. Both broadcast to (samples, channels)."""

    scale: Array
    shift: Array


class Write(NamedTuple):
    """How a window's elements reach the output."""

    dtype: DType
    order: tuple[int, ...]  # the window's axis at each place of the output
    flips: tuple[Array | None, ...]  # for each of the window's axes: which samples are reversed
    scaling: Scaling | None = None

    @staticmethod
    @lru_cache
    def plain(dtype: DType, ndim: int) -> "Write":
        return Write(dtype, tuple(range(ndim)), (None,) * ndim)

    @property
    def is_in_order(self) -> bool:
        return list(self.order) == sorted(self.order)

    @property
    def places(self) -> list[int]:
        """Where each of the window's axes is in the output."""
        return [self.order.index(axis) for axis in range(len(self.order))]

    def then(self, later: "Write", read_type: DType) -> "Write | None":
        """One write with exactly the effect of this and then `later`, if there is one."""
        if later.scaling is None and (
            later.dtype == self.dtype or (self.scaling is not None and self.dtype == np.float32)
        ):
            scaling = self.scaling
        elif self.scaling is None and _is_lossless(read_type, self.dtype):
            scaling = later.scaling
        else:
            return None
        flips = list(self.flips)
        for axis, flip in zip(self.order, later.flips, strict=True):
            if flip is not None:
                earlier = flips[axis]
                flips[axis] = flip if earlier is None else earlier ^ flip
        order = tuple(self.order[place] for place in later.order)
        return Write(later.dtype, order, tuple(flips), scaling)


def _is_lossless(source: DType, target: DType) -> bool:
    return source == target or (source.itemsize < 8 and np.can_cast(source, target))


@lru_cache(maxsize=256)
def _blank_row(head: tuple[int, ...], order: tuple[int, ...], channel_count: int) -> Array:
    """What all rows of a table share."""
    row = np.zeros((), tables.gather_row(len(order), channel_count))
    row["head"] = head
    row["axes"]["place"] = np.argsort(order)
    return row


class Gather(Plan):
    """Writes a window of its input, or of something computed from it."""

    read_type: DType  # of the window's elements
    read_shapes: Array  # of what the window is cut from
    window: Window | None = None  # None: all of it
    spacing: Array | None = None  # of the window's elements in the source; None: they are adjacent
    write: Write
    fill: Array | None = None  # by channel; if None, the window is within bounds

    def __init__(self, source: Value, dtype: DType, shapes: Array) -> None:
        self.inputs = (source,)
        self.sources, self.device = source.sources, source.device
        self.layout = source.layout
        self.channel_axis = source.layout.find("C")
        self.dtype = self.read_type = dtype
        self.shapes = self.read_shapes = shapes
        self.write = Write.plain(dtype, source.ndim)

    def cropped(self, window: Window) -> Self | None:
        start, extent = window
        if not self.write.is_in_order:
            start, extent = start[:, self.write.places], extent[:, self.write.places]
        outer = self.read_shapes if self.window is None else self.window.extent
        channels = self.channel_axis
        if channels >= 0 and (extent[:, channels] != outer[:, channels]).any():
            return None  # the channels' parameters would no longer line up
        for axis, flip in enumerate(self.write.flips):
            if flip is not None:
                start = start.copy()
                mirrored = outer[:, axis] - extent[:, axis] - start[:, axis]
                start[:, axis] = np.where(flip, mirrored, start[:, axis])
        if self.spacing is not None:
            start = start * self.spacing * (extent > 0)
        if self.window is not None:
            start = start + self.window.start
        return self.replace(window=Window(start, extent), shapes=window.extent)

    def table(self, stored: Window | None, spatial: range = range(0)) -> Array:
        source, write = self.inputs[0], self.write
        channel_count = 1 if self.fill is None else self.fill.shape[-1]
        if write.scaling is not None:
            channel_count = max(channel_count, *(values.shape[-1] for values in write.scaling))
        head = (
            len(write.order),
            tables.TYPE_CODES[source.dtype],
            tables.TYPE_CODES[self.read_type],
            tables.TYPE_CODES[write.dtype],
            write.scaling is not None,
            self.channel_axis,
            channel_count,
            spatial.start,
            len(spatial),
        )
        table = repeated(_blank_row(head, write.order, channel_count), len(self))
        axes = table["axes"]
        if self.window is None:
            axes["extent"] = self.read_shapes
        else:
            axes["start"], axes["extent"] = self.window
        if self.spacing is not None:
            axes["gap"] = self.spacing - 1
        if stored is None:
            axes["stored_extent"] = source.shapes
        else:
            axes["stored_start"], axes["stored_extent"] = stored
        for axis, flip in enumerate(write.flips):
            if flip is not None:
                axes["is_flipped"][:, axis] = flip
        if write.scaling is not None:
            channels = table["channels"]
            channels["scale"], channels["shift"] = write.scaling
        if self.fill is not None:
            table["channels"]["fill"] = self.fill
        return table

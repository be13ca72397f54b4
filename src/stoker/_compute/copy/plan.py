"""The strided copy: crop, pad, flip, transpose, scale and convert in one pass.

`Gather` and its records are shared with resampling, which also writes a window that is flipped,
transposed and converted.
"""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from stoker._core.arrays import Array, DType, repeated
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.kernel import Block, Kernel, declare, fill, record_type
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._jit.records import FLOAT16, FLOAT32, TYPE_CODES, UINT8

# Copying and resampling. A row is a GATHER, an AXIS for each axis, then CHANNELs.

GATHER = record_type(
    "ndim",
    "source_type",
    "rounded_type",  # what a resampled value is rounded to, before anything else is done to it
    "target_type",
    "is_scaled",  # whether `scale` and `shift` apply
    "channel_axis",  # -1 if there is none
    "channel_count",  # of CHANNEL records: 1 serves all channels
    "first_spatial",  # resampled axes: the first, and how many
    "spatial_count",
)
AXIS = record_type(
    "start",  # the window to write: of the source in a copy, of the result in a resampling
    "extent",
    "gap",  # in a copy, the elements that are passed over after each one that is taken
    "stored_start",  # the part of the source that is in memory
    "stored_extent",
    "limit",  # unless zero, taps outside this many source pixels count for nothing
    "place",  # this axis's position among the output's
    "tile",  # the output's pixels that a GPU's block takes
    origin=np.float32,  # result pixel i is centred on the source at origin + (i + 0.5) * step
    step=np.float32,
    radius=np.float32,
    filter=np.int16,
    is_flipped=np.int16,
)
CHANNEL = record_type(scale=np.float32, shift=np.float32, fill=np.float64)
COPY_KERNEL = declare(
    __package__, "copy", GATHER, reference="reference.copy_elements", cpu="cpu.copy"
)
PACK_KERNEL = declare(__package__, "pack", None, cpu="cpu.pack")

ANY, GPU_AXES = -1, 4
_USUAL_TYPES = {
    "bytes": (UINT8, UINT8),
    "halves": (UINT8, FLOAT16),
    "singles": (UINT8, FLOAT32),
    "any": (ANY, ANY),
}


class ByTypes(dict[tuple[int, ...], Kernel]):
    """A GPU kernel's specialisations, by source and target type. ANY reads them from the row."""

    def __init__(
        self,
        package: str | None,
        name: str,
        record: DType,
        types: Mapping[str, tuple[int, int]] = _USUAL_TYPES,
        **versions: Any,
    ) -> None:
        for suffix, codes in types.items():
            self[codes] = declare(package, f"{name}_{suffix}", record, constants=codes, **versions)

    def choose(self, source: DType, target: DType) -> Kernel:
        return self.get((TYPE_CODES[source], TYPE_CODES[target])) or self[ANY, ANY]


def fits_32_bits(*values: Value) -> bool:
    """Whether a GPU's `Index` can hold a place in any of the samples, in bytes and with room."""
    return all(it.shapes.prod(axis=1).max(initial=0) * it.dtype.itemsize < 2**30 for it in values)


def most_tiles(table: Array) -> int:
    """Returns the blocks that the largest image needs, once its axes have their `tile`."""
    axes = table["axes"][:, :2]
    return int((-(-axes["extent"] // axes["tile"])).prod(axis=1).max(initial=0))


_GPU_COPIES = ByTypes(
    __package__,
    "copy",
    GATHER,
    _USUAL_TYPES | {"floats": (FLOAT32, FLOAT32)},
    blocks="gpu.copy_elements",
    block=Block(shared=96, elements=16, resident=4),
)


@cache
def gather_row(ndim: int, channel_count: int) -> DType:
    return record_type(head=GATHER, axes=(AXIS, (ndim,)), channels=(CHANNEL, (channel_count,)))


class Scaling(NamedTuple):
    """`value * scale + shift` in float32. Both broadcast to (samples, channels)."""

    scale: Array
    shift: Array


class Write(NamedTuple):
    """How a window's elements reach the output."""

    dtype: DType
    order: tuple[int, ...]  # the window's axis at each position of the output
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
        """The output position of each of the window's axes."""
        return [self.order.index(axis) for axis in range(len(self.order))]

    def then(self, later: "Write", read_type: DType) -> "Write | None":
        """Returns one write with exactly the effect of this one and then `later`, or None."""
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
def _blank_row(
    types: tuple[DType, DType, DType], order: tuple[int, ...], channel_count: int, **head: int
) -> Array:
    """Returns what all rows of a table share. `types` are the source, read and target dtypes."""
    row = np.zeros((), gather_row(len(order), channel_count))
    source, rounded, target = map(TYPE_CODES.__getitem__, types)
    fill(row["head"], source_type=source, rounded_type=rounded, target_type=target)
    fill(row["head"], ndim=len(order), channel_count=channel_count, **head)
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
        row = _blank_row(
            (source.dtype, self.read_type, write.dtype),
            write.order,
            channel_count,
            is_scaled=write.scaling is not None,
            channel_axis=self.channel_axis,
            first_spatial=spatial.start,
            spatial_count=len(spatial),
        )
        table = repeated(row, len(self))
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


class Packed(Plan):
    """The samples of a batch on the host, back to back in memory of their own."""

    def __init__(self, batch: HostBatch) -> None:
        self.inputs, self.sources, self.layout = (batch,), batch.sources, batch.layout
        self.dtype, self.shapes, self.sizes = batch.dtype, batch.shapes, batch.sizes

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(PACK_KERNEL)


class Copy(Gather):
    """Copies a window of `source`.

    `fill` holds output values, by channel, for what lies outside the source. Without it the
    window must be within bounds. `flips` and `layout` name axes by the source's layout.
    """

    def __init__(
        self,
        source: Value,
        *,
        window: Window | None = None,
        fill: Array | None = None,
        flips: Mapping[str, Array] | None = None,
        scaling: Scaling | None = None,
        dtype: DType | None = None,
        layout: str | None = None,
    ) -> None:
        super().__init__(source, source.dtype, source.shapes)
        order, reversed_axes = self.write.order, self.write.flips
        if layout is not None:
            self.layout, order = layout, tuple(source.layout.index(name) for name in layout)
        if flips is not None:
            reversed_axes = tuple(flips.get(name) for name in source.layout)
        if layout or flips or scaling or dtype is not None:
            self.dtype = source.dtype if dtype is None else dtype
            self.write = Write(self.dtype, order, reversed_axes, scaling)
        self.window = window
        self.fill = fill
        extent = source.shapes if window is None else window.extent
        self.shapes = extent if layout is None or self.write.is_in_order else extent.take(order, 1)
        if window is None and dtype is None and isinstance(source, Stored):
            self.sizes = source.sizes

    @classmethod
    def strided(cls, source: Value, window: Window, steps: Array) -> "Copy":
        """Takes elements that are `steps` apart, in reverse order where the step is negative."""
        is_whole = np.array_equal(window.extent, source.shapes)
        copy = cls(source, window=None if is_whole else window)
        flips = tuple(flip if flip.any() else None for flip in (steps < 0).T)
        copy.write = Write(copy.dtype, copy.write.order, flips)
        if (np.abs(steps) > 1).any():
            copy.spacing = np.abs(steps)
        return copy

    @classmethod
    def transposed(cls, source: Value, order: Sequence[int]) -> "Copy":
        copy = cls(source)
        copy.write = copy.write._replace(order=tuple(order))
        copy.shapes = source.shapes[:, list(order)]
        copy.layout = source.layout and "".join(source.layout[axis] for axis in order)
        return copy

    @property
    def _keeps_order_and_scale(self) -> bool:
        write = self.write
        is_plain = write.scaling is None and self.fill is None and self.spacing is None
        return is_plain and write.is_in_order and all(flip is None for flip in write.flips)

    @property
    def only_crops(self) -> bool:
        return self.write.dtype == self.read_type and self._keeps_order_and_scale

    @property
    def only_converts(self) -> bool:
        return self.window is None and self._keeps_order_and_scale

    def footprints(self) -> tuple[Window | None, ...]:
        if self.window is not None and self.spacing is not None:
            start, extent = self.window
            return (Window(start, ((extent - 1) * self.spacing + 1).clip(0)),)
        if self.window is None or self.fill is None:
            return (self.window,)
        return (self.window.clipped(self.read_shapes),)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        source, table = self.inputs[0], self.table(stored[0])
        if self.device == "gpu" and 0 < self.ndim <= GPU_AXES and fits_32_bits(source, self):
            axes = table["axes"]
            if (np.abs(axes["start"]) + axes["extent"] * (1.0 + axes["gap"]) < 2**30).all():
                return KernelStep(_GPU_COPIES.choose(source.dtype, self.dtype), table)
        return KernelStep(COPY_KERNEL, table)


class Upload(Plan):
    """A copy to the GPU of whatever part of `staged` is computed.

    The engine has `staged` written to pinned memory.

    Nothing else may consume `staged`.
    """

    device = "gpu"

    def __init__(self, staged: Plan) -> None:
        self.inputs = (staged,)
        self.dtype, self.shapes = staged.dtype, staged.shapes
        self.layout, self.sources = staged.layout, staged.sources


def on_gpu(value: Value) -> Value:
    """Returns the value on the GPU. Its staging copy is free if a rule merges it into its plan."""
    return value if value.device == "gpu" else Upload(Copy(value))

"""Plans that compute each pixel from the source pixel at its position, or from those near it.

The point-wise and stencil kernels share a row: a REGION, an EXTENT for each of six slots, and then
the kernel's own setting.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, Self

import numpy as np

from stoker._compute.copy.plan import on_gpu
from stoker._core.arrays import Array, DType, address_of, repeated
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import Kernel, declare, fill, record_type, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._jit.records import TYPE_CODES

# The slots that a sample's axes take. Two outer ones come first, for frames and planar channels.
# A slot without an axis has size 1.
Z, Y, X, CHANNELS, SLOTS = range(2, 7)

REGION = record_type("source_type", "target_type")
EXTENT = record_type(
    "start",  # the part of the result to write
    "extent",
    "stored_start",  # the part of the source that is in memory
    "stored_extent",
    "size",  # of the whole source
)

EVERYWHERE = 1 << 60  # a `reach` that covers any axis

_EXTENT_FIELDS = itemgetter("start", "extent", "stored_start", "stored_extent", "size")


@cache
def region_row(setting: DType) -> DType:
    return record_type(head=REGION, axes=(EXTENT, (SLOTS,)), setting=setting)


# For each channel of the result: the weights of three channels, and an offset.
MATRIX = record_type(weights=(np.float32, (3, 4)))
MIX_COLOURS_KERNEL = declare(
    __package__, "mix_colours", MATRIX, reference="matrix.mix_pixels", cpu="matrix.mix_colours"
)

# The table is the second input. Its last entry serves every value that has none of its own.
LOOKUP = record_type("entries", "is_per_channel")  # if so, each channel of each plane has a table
LOOK_UP_KERNEL = declare(
    __package__, "look_up", LOOKUP, reference="lookup.look_up_pixels", cpu="lookup.look_up"
)


# Noise. `key` is the sample's key in `Streams`.
GAUSSIAN, SHOT, SALT_AND_PEPPER = range(3)
NOISE = record_type(
    "kind",
    "key",
    "shared_slot",  # the slot along which salt and pepper are the same, or -1
    "salt",  # as the bits of an element
    "pepper",
    salted=np.float64,  # the chance of salt
    corrupted=np.float64,  # the chance of salt or pepper
    mean=np.float32,
    scale=np.float32,  # the standard deviation, or the value of one shot-noise event
)
ADD_NOISE_KERNEL = declare(
    __package__, "add_noise", NOISE, reference="noise.corrupt_pixels", cpu="noise.add_noise"
)

# Pixel (x, y) is at `origin + (x * cos - y * sin, x * sin + y * cos)` on a grid of unit tiles.
GRID = record_type(**dict.fromkeys(("origin_x", "origin_y", "cos", "sin", "ratio"), np.float32))
MASK_GRID_KERNEL = declare(
    __package__, "mask_grid", GRID, reference="noise.mask_pixels", cpu="noise.mask_grid"
)


# Transforming points. A row is a POINTS, then a float32 matrix whose last column is added.

POINTS = record_type("source_type", "target_type", "source_size", "target_size")  # of one point
TRANSFORM_POINTS_KERNEL = declare(
    __package__,
    "transform_points",
    POINTS,
    reference="matrix.transform_coordinates",
    cpu="matrix.transform_points",
)


@cache
def points_row(source_size: int, target_size: int) -> DType:
    return record_type(head=POINTS, matrix=(np.float32, (target_size, source_size + 1)))


def setting_rows(record: DType, **fields: Any) -> Array:
    """Returns a record for each sample, or one for all. A field is a number or an array of rows."""
    count = max(len(value) if isinstance(value, np.ndarray) else 1 for value in fields.values())
    return table_of(record, count, **fields)


def for_each_sample(table: Array, source: Value) -> Value:
    """Returns a batch that has `table` as every sample, on the device of `source`."""
    count = len(source)
    shapes, addresses = repeated(np.array(table.shape), count), np.full(count, address_of(table))
    batch = HostBatch(table.dtype, shapes, addresses, table)
    return on_gpu(batch) if source.device == "gpu" else batch


@lru_cache
def slots_of(layout: str, ndim: int, has_channels: bool) -> list[int]:
    """Returns the slot of each axis, or an empty list if there are too many axes.

    Leading frames and channels take the outer slots; the other axes end at X.
    """
    inner = ndim - has_channels
    outer = min(len(layout) - len(layout.lstrip("FC")), 2, inner)
    slots = [*range(outer), *range(CHANNELS - inner + outer, CHANNELS + has_channels)]
    return slots if ndim <= CHANNELS + has_channels else []


class RegionPlan(Plan):
    """Runs a point-wise or stencil kernel, with `setting`, on any window of the result.

    With `has_channels`, the last axis holds a pixel's channels, and a window takes them all.
    `reach` says how far from its own position a result reads along each axis, and broadcasts to
    (samples, ndim). `others` are further inputs, which are read whole.
    """

    window: Window | None = None  # None: all of it

    def __init__(
        self,
        kernel: Kernel,
        source: Value,
        setting: Array,
        *,
        has_channels: bool,
        dtype: DType | None = None,
        shapes: Array | None = None,
        reach: Array | int = 0,
        others: Sequence[Value] = (),
    ) -> None:
        self.inputs = (source, *others)
        self.layout, self.sources, self.device = source.layout, source.sources, source.device
        self.dtype = source.dtype if dtype is None else dtype
        self.shapes = source.shapes if shapes is None else shapes
        self.kernel, self.setting, self._reach = kernel, setting, reach
        self.has_channels = has_channels
        self._slots = slots_of(source.layout, source.ndim, has_channels)

    def cropped(self, window: Window) -> Self | None:
        start, extent = window
        if not self._slots or (self.has_channels and (extent[:, -1] != self.shapes[:, -1]).any()):
            return None
        start = start if self.window is None else start + self.window.start
        return self.replace(window=Window(start, extent), shapes=extent)

    def footprints(self) -> tuple[Window | None, ...]:
        read = None
        if self.window is not None:
            (start, extent), shapes, reach = self.window, self.inputs[0].shapes, self._reach
            read = Window(start - reach, extent + 2 * reach).clipped(shapes)
            if self.has_channels:
                read.extent[:, -1] = shapes[:, -1]
        return read, *super().footprints()[1:]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        source = self.inputs[0]
        table = np.zeros(len(self), region_row(self.setting.dtype))
        start, extent, stored_start, stored_extent, size = _EXTENT_FIELDS(table["axes"])
        extent[:] = size[:] = 1
        self._spread(extent, self.shapes)
        self._spread(size, source.shapes)
        stored_extent[:] = size
        if self.window is not None:
            start[:, self._slots] = self.window.start
        if stored[0] is not None:
            stored_start[:, self._slots], stored_extent[:, self._slots] = stored[0]
        source_type, target_type = TYPE_CODES[source.dtype], TYPE_CODES[self.dtype]
        fill(table["head"], source_type=source_type, target_type=target_type)
        table["setting"] = self.setting
        return KernelStep(self.kernel, table)

    def _spread(self, slots: Array, shapes: Array) -> None:
        if self._slots:
            slots[:, self._slots] = shapes
        else:  # too many axes, which only a point-wise kernel is given: they count as one
            inner = self.ndim - self.has_channels
            slots[:, CHANNELS - 1] = shapes[:, :inner].prod(axis=1)
            slots[:, CHANNELS] = shapes[:, inner:].prod(axis=1)

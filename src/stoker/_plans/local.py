"""Results that depend on the source's pixel at the same place, or on those near it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

from stoker._core.arrays import Array, DType, address_of, repeated
from stoker._core.batch import Batch, Value
from stoker._kernels.local.tables import CHANNELS, SLOTS, region_row
from stoker._kernels.tables import TYPE_CODES
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.transfer import on_gpu

EVERYWHERE = 1 << 60  # a reach


def settings(record: DType, **fields: Any) -> Array:
    """A row for each sample, or one for all. Fields are numbers, or arrays with such rows."""
    count = max(len(value) if isinstance(value, np.ndarray) else 1 for value in fields.values())
    rows = np.zeros(count, record)
    for name, value in fields.items():
        rows[name] = value
    return rows


def for_each_sample(table: Array, source: Value) -> Value:
    """One array as a further input of a plan that reads `source`."""
    count = len(source)
    shapes, addresses = repeated(np.array(table.shape), count), np.full(count, address_of(table))
    batch = Batch(table.dtype, shapes, addresses, table)
    return on_gpu(batch) if source.device == "gpu" else batch


@lru_cache
def slots_of(layout: str, ndim: int, has_channels: bool) -> list[int]:
    """Leading frames and channels take the outer slots; the other axes end at X.

    There are none if the axes are too many.
    """
    inner = ndim - has_channels
    outer = min(len(layout) - len(layout.lstrip("FC")), 2, inner)
    slots = [*range(outer), *range(CHANNELS - inner + outer, CHANNELS + has_channels)]
    return slots if ndim <= CHANNELS + has_channels else []


class Local(Plan):
    """Runs a kernel of `_kernels.local`, with `setting`, on any window of the result.

    With `has_channels`, the last axis holds a pixel's channels, and a window takes them all.
    `reach` says how far from its own place a result reads along each axis, and broadcasts to
    (samples, ndim). `others` are further inputs, which are read whole.
    """

    window: Window | None = None  # None: all of it

    def __init__(
        self,
        kernel: str,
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
        self._kernel, self._setting, self._reach = kernel, setting, reach
        self._has_channels = has_channels
        self._slots = slots_of(source.layout, source.ndim, has_channels)

    def cropped(self, window: Window) -> Self | None:
        start, extent = window
        if not self._slots or (self._has_channels and (extent[:, -1] != self.shapes[:, -1]).any()):
            return None
        start = start if self.window is None else start + self.window.start
        return self.replace(window=Window(start, extent), shapes=extent)

    def footprints(self) -> tuple[Window | None, ...]:
        read = None
        if self.window is not None:
            (start, extent), shapes, reach = self.window, self.inputs[0].shapes, self._reach
            read = Window(start - reach, extent + 2 * reach).clipped(shapes)
            if self._has_channels:
                read.extent[:, -1] = shapes[:, -1]
        return read, *super().footprints()[1:]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        source = self.inputs[0]
        axes = np.ones((len(self), SLOTS, 5), np.int64)
        axes[..., 0:4:2] = 0
        start, extent, stored_start, stored_extent, size = axes.transpose(2, 0, 1)
        self._spread(extent, self.shapes)
        self._spread(size, source.shapes)
        stored_extent[:] = size
        if self.window is not None:
            start[:, self._slots] = self.window.start
        if stored[0] is not None:
            stored_start[:, self._slots], stored_extent[:, self._slots] = stored[0]
        table = np.empty(len(self), region_row(self._setting.dtype))
        table["head"] = TYPE_CODES[source.dtype], TYPE_CODES[self.dtype]
        table["axes"] = axes.view(table["axes"].dtype)[..., 0]
        table["setting"] = self._setting
        return Step(self._kernel, table)

    def _spread(self, slots: Array, shapes: Array) -> None:
        if self._slots:
            slots[:, self._slots] = shapes
        else:  # too many axes, which only a point-wise kernel is given: they count as one
            inner = self.ndim - self._has_channels
            slots[:, CHANNELS - 1] = shapes[:, :inner].prod(axis=1)
            slots[:, CHANNELS] = shapes[:, inner:].prod(axis=1)

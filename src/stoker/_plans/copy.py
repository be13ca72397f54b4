"""The strided copy: crop, pad, flip, transpose, scale and convert in one pass."""

from collections.abc import Mapping, Sequence

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Batch, Stored, Value
from stoker._plans.gather import Gather, Scaling, Write
from stoker._plans.plan import Allocate, Plan, Step, Window


class Packed(Plan):
    """The samples of a batch on the host, back to back in memory of their own."""

    def __init__(self, batch: Batch) -> None:
        self.inputs, self.sources, self.layout = (batch,), batch.sources, batch.layout
        self.dtype, self.shapes, self.sizes = batch.dtype, batch.shapes, batch.sizes

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        return Step("pack")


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

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        return Step("copy", self.table(stored[0]))

"""Sampling images and volumes at points that a mapping gives."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.convert import saturate
from stoker._core.errors import require
from stoker._kernels import borders
from stoker._kernels.tables import TYPE_CODES
from stoker._kernels.warp import tables
from stoker._plans.copy import Copy
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.resample import spatial_axes


class Mapping(NamedTuple):
    """Where each output pixel lies in the source; see `warp.tables`."""

    kind: int
    maps: Array  # (samples or 1, 3, 4)
    keys: Array | None = None
    points: tuple[Value, ...] = ()
    is_applied: Array | None = None  # where false, a sample is copied; not for AFFINE

    @classmethod
    def affine(cls, matrices: Array) -> "Mapping":
        """From n by n + 1 matrices for coordinates that start at the first pixel's corner."""
        count = matrices.shape[-2]
        maps = np.zeros((*matrices.shape[:-2], 3, 4))
        maps[..., :count, :count] = linear = matrices[..., :count]
        maps[..., :count, 3] = matrices[..., count] + 0.5 * linear.sum(-1, np.float64) - 0.5
        return cls(tables.AFFINE, maps)


class Sampler(NamedTuple):
    """How the source is read between its pixels and outside them."""

    filter: int
    border: int = borders.CLAMP
    fill: Sequence[float] = (0.0,)  # for all channels, or for each


class Warp(Plan):
    """`sizes` holds the result's spatial axes, outermost first, for each sample or for all."""

    window: Window | None = None

    def __init__(
        self,
        source: Value,
        sizes: Array,
        mapping: Mapping,
        sampler: Sampler,
        dtype: DType | None = None,
    ) -> None:
        self.dtype = source.dtype if dtype is None else dtype
        if sampler.filter < tables.LINEAR and self.dtype != source.dtype:
            source = Copy(source, dtype=self.dtype)
        if sampler.filter >= tables.LINEAR and source.dtype.itemsize > 4:
            raise ValueError(f"{source.dtype} can be warped only with INTERP_NN, or after a cast")
        self.inputs = (source, *mapping.points)
        self.layout, self.sources, self.device = source.layout, source.sources, source.device
        self.mapping, self.sampler = mapping, sampler
        self.spatial = spatial_axes(source.layout)
        self.columns = np.s_[:, self.spatial.start : self.spatial.stop]
        self.shapes = self.whole_shapes = source.shapes.copy()
        self.shapes[self.columns] = sizes
        if (count := len(sampler.fill)) > 1:
            channels = source.shapes[:, [name == "C" for name in self.layout]].prod(axis=1)
            require(
                channels == count,
                lambda i: f"`fill_value` has {count} values, for {channels[i]} channels",
            )
        if sampler.border != borders.CONSTANT and not source.shapes.all():
            require(
                (source.sizes > 0) | (self.shapes.min(axis=1) == 0),
                lambda i: (
                    f"a sample without pixels, of shape {source.shapes[i].tolist()}, has no edge "
                    "to extend; give a `fill_value`"
                ),
            )

    def cropped(self, window: Window) -> Self | None:
        is_cut = window.extent != self.shapes
        is_cut[self.columns] = False
        if is_cut.any():
            return None
        start = window.start if self.window is None else window.start + self.window.start
        return self.replace(window=Window(start, window.extent), shapes=window.extent)

    def footprints(self) -> tuple[Window | None, ...]:
        kind, maps = self.mapping[:2]
        if kind != tables.AFFINE or self.sampler.border > borders.CLAMP:
            return super().footprints()
        count, shapes = len(self.spatial), self.inputs[0].shapes
        start, extent = (box[self.columns][:, ::-1] for box in self._written)
        linear, shift = maps[..., :count, :count], maps[..., :count, 3]
        with np.errstate(all="ignore"):
            centre = np.einsum("...ij,...j", linear, start + 0.5 * extent) + shift
            # The slack covers the filter, and the rounding of float32 positions.
            spread = 0.5 * extent + (start + extent) * 2.0**-20
            reach = np.einsum("...ij,...j", np.abs(linear), spread) + np.abs(shift) * 2.0**-20 + 3
            low, high = centre - reach, centre + reach
        limit = shapes[self.columns]
        start, extent = Window.whole(shapes.copy())
        # Unlike `maximum` and `minimum`, these turn NaN into the whole source.
        start[self.columns] = np.fmax(np.minimum(low[:, ::-1], limit - 1), 0)
        extent[self.columns] = np.fmin(np.maximum(high[:, ::-1] + 1, 1), limit)
        return (Window(start, extent - start),)

    @property
    def _written(self) -> Window:
        return self.window or Window.whole(self.shapes)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        source, mapping, sampler = self.inputs[0], self.mapping, self.sampler
        shapes, spatial, layout = source.shapes, self.spatial, source.layout
        table = np.zeros(len(self), tables.warp_row(len(sampler.fill)))
        head = table["head"]
        head[...] = (
            *(mapping.kind, sampler.filter, sampler.border),
            *(TYPE_CODES[source.dtype], TYPE_CODES[self.dtype]),
            *(len(spatial) == 3, 1, 1, 1, len(sampler.fill), 0),
        )
        if spatial.start:
            head["planes"] = shapes[:, : spatial.start].prod(axis=1)
        if "C" in layout:
            name = "channels" if layout.endswith("C") else "planes_per_frame"
            head[name] = shapes[:, layout.index("C")]
        if mapping.keys is not None:
            head["key"] = mapping.keys.view(np.int64)

        fields = (shapes, *(stored[0] or Window.whole(shapes)), self.whole_shapes, *self._written)
        axes = table["axes"]
        axes[:, 2] = (1, 0, 1, 1, 0, 1)
        described = np.stack(fields, axis=2)[self.columns][:, ::-1]
        axes[:, : len(spatial)] = np.ascontiguousarray(described).view(tables.AXIS)[..., 0]

        fill = saturate(np.array(sampler.fill, np.float64), source.dtype)
        with np.errstate(over="ignore"):
            table["fills"]["bits"], table["fills"]["real"] = fill.view(f"u{fill.itemsize}"), fill
            table["map"] = mapping.maps
        if mapping.is_applied is not None and not mapping.is_applied.all():
            kept = np.broadcast_to(~mapping.is_applied, len(self))
            head["mapping"][kept], head["filter"][kept] = tables.AFFINE, tables.NEAREST
            table["map"][kept] = np.eye(3, 4)
        return Step("warp", table)

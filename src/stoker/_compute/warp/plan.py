"""Plans for sampling images and volumes at points that a mapping gives.

A row of a warp's table is a WARP, an AXIS for each of x, y and z, a map, and then the FILLs.

A sample is a stack of planes, or of volumes, with interleaved channels. Points are in pixels, with
the centre of the first pixel at zero.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.resample.plan import spatial_axes
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.kernel import declare, fill, record_type
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._core.scalars import saturate
from stoker._jit.records import CLAMP, CONSTANT, TYPE_CODES

# Mappings, and what each keeps in a map's three rows of four float32.
AFFINE = 0  # x, y and z, each as factors of the output's x, y, z and 1
PERSPECTIVE = 1  # likewise x and y, and what both are divided by
WAVES = 2  # for x and for y: amplitude, frequency, phase
SPHERE = 3  # the centre's x and y, and one over the radius
JITTER = 4  # the width of the range of moves
LOOKUP = 5  # what is added to the points, whose x and y are two more inputs

# Filters. Halfway between two pixels, NEAREST takes the later and NEAREST_EVEN the even one. Both
# copy bits, so the source and the output have one type.
NEAREST, NEAREST_EVEN, LINEAR, CUBIC = range(4)


WARP = record_type(
    "mapping",
    "filter",
    "border",
    "source_type",
    "target_type",
    "is_volume",
    "planes",
    "planes_per_frame",  # more than 1 if channels are planes
    "channels",  # in a plane
    "fill_count",  # 1 serves all channels
    "key",  # of the random stream
)
AXIS = record_type(
    "size",  # of the source
    "stored_start",  # the part of the source that is in memory
    "stored_extent",
    "whole",  # the size of the result
    "start",  # the part of the result to write
    "extent",
)
WARP_KERNEL = declare(__package__, "warp", WARP, reference="reference.warp_pixels", cpu="cpu.warp")
# For the usual case, which is apart so that most programs never compile the others.
WARP_BYTES_KERNEL = declare(
    __package__, "warp_bytes", WARP, reference="reference.warp_pixels", cpu="cpu.warp_bytes"
)
# On the CPU's tuned path a plane has fewer bytes, so a sum of three offsets is negative if one is.
LARGEST_PLANE = 2**29
# One value, as the source's type holds it and as a real.
FILL = record_type("bits", real=np.float32)


@cache
def warp_row(fill_count: int) -> DType:
    return record_type(
        head=WARP, axes=(AXIS, (3,)), map=(np.float32, (3, 4)), fills=(FILL, (fill_count,))
    )


class WarpMap(NamedTuple):
    """Where each output pixel lies in the source. `kind` is one of the mappings above."""

    kind: int
    maps: Array  # (samples or 1, 3, 4)
    keys: Array | None = None
    points: tuple[Value, ...] = ()
    is_applied: Array | None = None  # where false, a sample is copied; not for AFFINE

    @classmethod
    def affine(cls, matrices: Array) -> "WarpMap":
        """Returns the map of n by n + 1 matrices whose origin is the first pixel's corner."""
        count = matrices.shape[-2]
        maps = np.zeros((*matrices.shape[:-2], 3, 4))
        maps[..., :count, :count] = linear = matrices[..., :count]
        maps[..., :count, 3] = matrices[..., count] + 0.5 * linear.sum(-1, np.float64) - 0.5
        return cls(AFFINE, maps)


class Interpolation(NamedTuple):
    """How the source is read between its pixels and outside them."""

    filter: int
    border: int = CLAMP
    fill: Sequence[float] = (0.0,)  # for all channels, or for each


class Warp(Plan):
    """The source, sampled at the points that `mapping` gives.

    `sizes` holds the result's spatial extents, outermost first, for each sample or for all.
    """

    window: Window | None = None

    def __init__(
        self,
        source: Value,
        sizes: Array,
        mapping: WarpMap,
        interpolation: Interpolation,
        dtype: DType | None = None,
    ) -> None:
        self.dtype = source.dtype if dtype is None else dtype
        if interpolation.filter < LINEAR and self.dtype != source.dtype:
            source = Copy(source, dtype=self.dtype)
        if interpolation.filter >= LINEAR and source.dtype.itemsize > 4:
            raise ValueError(f"{source.dtype} can be warped only with INTERP_NN, or after a cast")
        self.inputs = (source, *mapping.points)
        self.layout, self.sources, self.device = source.layout, source.sources, source.device
        self.mapping, self.interpolation = mapping, interpolation
        self.spatial = spatial_axes(source.layout)
        self.columns = np.s_[:, self.spatial.start : self.spatial.stop]
        self.shapes = self.whole_shapes = source.shapes.copy()
        self.shapes[self.columns] = sizes
        if (count := len(interpolation.fill)) > 1:
            channels = source.shapes[:, [name == "C" for name in self.layout]].prod(axis=1)
            require(
                channels == count,
                lambda i: f"`fill_value` has {count} values, for {channels[i]} channels",
            )
        if interpolation.border != CONSTANT and not source.shapes.all():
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
        if kind != AFFINE or self.interpolation.border > CLAMP:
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

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        source, mapping, interpolation = self.inputs[0], self.mapping, self.interpolation
        shapes, spatial, layout = source.shapes, self.spatial, source.layout
        table = np.zeros(len(self), warp_row(len(interpolation.fill)))
        head = fill(
            table["head"],
            mapping=mapping.kind,
            filter=interpolation.filter,
            border=interpolation.border,
            source_type=TYPE_CODES[source.dtype],
            target_type=TYPE_CODES[self.dtype],
            is_volume=len(spatial) == 3,
            planes=1,
            planes_per_frame=1,
            channels=1,
            fill_count=len(interpolation.fill),
        )
        if spatial.start:
            head["planes"] = shapes[:, : spatial.start].prod(axis=1)
        if "C" in layout:
            name = "channels" if layout.endswith("C") else "planes_per_frame"
            head[name] = shapes[:, layout.index("C")]
        if mapping.keys is not None:
            head["key"] = mapping.keys.view(np.int64)

        if len(spatial) < 3:
            fill(table["axes"][:, 2], size=1, stored_extent=1, whole=1, extent=1)
        in_memory, written = stored[0] or Window.whole(shapes), self._written
        fill(
            table["axes"][:, len(spatial) - 1 :: -1],  # outermost first, as in a shape
            size=shapes[self.columns],
            stored_start=in_memory.start[self.columns],
            stored_extent=in_memory.extent[self.columns],
            whole=self.whole_shapes[self.columns],
            start=written.start[self.columns],
            extent=written.extent[self.columns],
        )

        values = saturate(np.array(interpolation.fill, np.float64), source.dtype)
        with np.errstate(over="ignore"):
            fill(table["fills"], bits=values.view(f"u{values.itemsize}"), real=values)
            table["map"] = mapping.maps
        if mapping.is_applied is not None and not mapping.is_applied.all():
            kept = np.broadcast_to(~mapping.is_applied, len(self))
            head["mapping"][kept], head["filter"][kept] = AFFINE, NEAREST
            table["map"][kept] = np.eye(3, 4)
        is_usual = (
            source.dtype == self.dtype == np.uint8 and self.device == "cpu" and _is_usual(table)
        )
        return KernelStep(WARP_BYTES_KERNEL if is_usual else WARP_KERNEL, table)


def _is_usual(table: Array) -> bool:
    """Whether `warp_bytes` can take these rows, if their elements are bytes."""
    head, axes = table["head"], table["axes"]
    planes = axes["stored_extent"].prod(axis=1) * head["channels"]
    is_plain = (head["filter"] <= LINEAR) & (head["channels"] <= 4) & (head["is_volume"] == 0)
    is_sized = (axes["extent"][:, 0] >= 8) & (planes >= 4) & (planes < LARGEST_PLANE)
    return bool((is_plain & is_sized).all() and axes["size"].max(initial=0) < LARGEST_PLANE)

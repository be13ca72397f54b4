"""Separable resampling of images and volumes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._compute.copy.plan import ANY, GATHER, ByTypes, Gather, fits_32_bits, most_tiles
from stoker._compute.provenance import holds_ids
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIInterpType
from stoker._core.kernel import Block, declare
from stoker._core.plan import Allocate, KernelStep, Window

NEAREST, LINEAR, CUBIC, LANCZOS, TRIANGULAR, GAUSSIAN = (kind.value for kind in DALIInterpType)
# Pillow's and OpenCV's filters. AREA weighs a source pixel by its overlap with the resampled one.
FINE_LANCZOS, LANCZOS_4, FINE_CUBIC, SHARP_CUBIC, AREA = range(GAUSSIAN + 1, GAUSSIAN + 6)
RESAMPLE_KERNEL = declare(
    __package__, "resample", GATHER, reference="reference.resample_pixels", cpu="cpu.resample"
)
# For volumes, and for other types than these. It is apart so that most programs never compile it.
_DIRECT_TYPES = np.uint8, np.float32
RESAMPLE_PLANES_KERNEL = declare(
    __package__,
    "resample_planes",
    GATHER,
    reference="reference.resample_pixels",
    cpu="cpu.resample_planes",
)

# A GPU's tiles. Shared memory holds so many weights for each axis, and pixels of three float32.
_TILE_HEIGHT, TILE_WIDTH, DOWN_WEIGHTS, ACROSS_WEIGHTS, LINE_PIXELS = 32, 256, 512, 2048, 2560
TILE_BYTES = 4 * (2 + 2 * DOWN_WEIGHTS + ACROSS_WEIGHTS + 3 * LINE_PIXELS)
_SLACK = 8  # pixels, for the rounding of positions up to `_FARTHEST`
_FARTHEST, _LARGEST_RADIUS = 2**16, DOWN_WEIGHTS // 2
# The specialisations are for RGB bytes that are rounded to bytes.
TILE_KERNELS = ByTypes(
    __package__,
    "resample_tiles",
    GATHER,
    blocks="gpu.resample_tiles",
    block=Block(TILE_WIDTH, TILE_BYTES, resident=4),
)


def spatial_axes(layout: str) -> range:
    """The axes D, H and W, which are adjacent in every layout that can be resampled."""
    return range(layout.index("D" if "D" in layout else "H"), layout.index("W") + 1)


def spatial_sizes(images: Value) -> Array:
    axes = spatial_axes(images.layout)
    return images.shapes[:, axes.start : axes.stop]


class AxisSampling(NamedTuple):
    """Where and how each spatial axis is sampled; see `AXIS` in `copy/plan.py`.

    The arrays broadcast to (samples, spatial axes).
    """

    origin: Array
    step: Array
    filter: Array
    radius: Array
    covers_source: bool  # so that there is no smaller footprint to look for
    id_filter: Array | None = None  # in place of `filter`, if the source holds ids


class Resample(Gather):
    """Resamples `source` to `sizes` along its spatial axes.

    Beyond an edge it repeats the edge pixel or, with `stops_at_edges`, leaves the taps out.
    """

    def __init__(
        self,
        source: Value,
        sizes: Array,
        sampling: AxisSampling,
        dtype: DType,
        stops_at_edges: bool = False,
    ) -> None:
        self.stops_at_edges = stops_at_edges
        self.spatial = spatial_axes(source.layout)
        self.columns = np.s_[:, self.spatial.start : self.spatial.stop]
        shapes = source.shapes.copy()
        shapes[self.columns] = sizes
        super().__init__(source, dtype, shapes)
        self.sampling = sampling

    def footprints(self) -> tuple[Window | None, ...]:
        origin, step, _, radius, covers_source, _ = self.sampling
        if self.window is None and covers_source:
            return (None,)
        start, extent = self.window or Window.whole(self.read_shapes)
        limit = self.inputs[0].shapes[self.columns]
        half = extent[self.columns] * 0.5
        centre = origin + (start[self.columns] + half) * step
        # The slack covers the rounding of float32 positions, which nearest sampling accumulates.
        slack = 2 + self.read_shapes[self.columns] * (np.abs(origin) + limit) * 2.0**-22
        reach = half * np.abs(step) + radius + slack
        first = np.maximum(np.minimum(centre - reach, limit - 1), 0)
        end = np.minimum(np.maximum(centre + reach, 1), limit)
        start, extent = start.copy(), extent.copy()
        start[self.columns] = first
        extent[self.columns] = np.ceil(end) - start[self.columns]
        return (Window(start, extent),)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table = self.table(stored[0], self.spatial)
        axes = table["axes"][self.columns]
        axes["origin"], axes["step"], axes["filter"], axes["radius"], _, id_filter = self.sampling
        # The filter is chosen only now, since dynamic mode reuses a plan for similar inputs.
        if id_filter is not None and holds_ids(self.inputs[0]):
            axes["filter"] = id_filter
        if self.stops_at_edges:
            axes["limit"] = self.inputs[0].shapes[self.columns]
        is_direct = len(self.spatial) == 2 and self.inputs[0].dtype in _DIRECT_TYPES
        if is_direct and self.device == "gpu" and self._fits_tiles(table):
            return self._tiled(table)
        return KernelStep(RESAMPLE_KERNEL if is_direct else RESAMPLE_PLANES_KERNEL, table)

    def _fits_tiles(self, table: Array) -> bool:
        source, axes = self.inputs[0], table["axes"][self.columns]
        reach = np.abs(axes["origin"]) + np.abs(axes["step"]) * self.read_shapes[self.columns]
        return bool(
            source.layout == "HWC"
            and source.shapes[:, 2].max(initial=0) <= 3
            and fits_32_bits(source, self)
            and reach.max(initial=0) < _FARTHEST
            and axes["radius"].max(initial=0) <= _LARGEST_RADIUS
        )

    def _tiled(self, table: Array) -> KernelStep:
        source = self.inputs[0]
        is_rgb = source.dtype == self.read_type == np.uint8 and (source.shapes[:, 2] == 3).all()
        axes = table["axes"][:, :2]
        down_taps, taps = np.ceil(2 * axes["radius"]).clip(1).T
        fitting = (LINE_PIXELS - _SLACK - taps) / np.abs(axes["step"][:, 1]).clip(1) + 1
        axes["tile"][:, 0] = np.minimum(DOWN_WEIGHTS / down_taps, _TILE_HEIGHT)
        axes["tile"][:, 1] = np.minimum(ACROSS_WEIGHTS / taps, fitting).clip(max=TILE_WIDTH)
        kernel = TILE_KERNELS.choose(source.dtype, self.dtype) if is_rgb else TILE_KERNELS[ANY, ANY]
        return KernelStep(kernel, table, blocks=most_tiles(table))

"""Resizing of uint8 HWC images in two passes with integer weights, as Pillow and PyTorch do it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from stoker._compute.copy.plan import ANY, ByTypes, Gather, fits_32_bits, most_tiles
from stoker._compute.provenance import holds_ids
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.kernel import Block, declare, record_type
from stoker._core.plan import Allocate, KernelStep, Window

NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING = range(6)  # Pillow's numbers
NEAREST_EXACT = 6
UNCHANGED = 7  # the filter of an axis that keeps its size
RADII = np.array([0, 3, 1, 2, 0.5, 1, 0, 0])  # by filter, in source pixels before any widening
MOST_CHANNELS = 4

# Whose arithmetic an axis follows. The last is PyTorch's without antialiasing.
PILLOW, TORCH, TORCH_ALIASED = range(3)
_FILTERS = {
    PILLOW: (NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING),
    TORCH: (NEAREST, LANCZOS, BILINEAR, BICUBIC, NEAREST_EXACT),
    TORCH_ALIASED: (NEAREST, BILINEAR, BICUBIC, NEAREST_EXACT),
}
_IS_OFFERED = {style: np.isin(np.arange(UNCHANGED + 1), it) for style, it in _FILTERS.items()}

# A row is a SETTING, and then a row of `Gather`.
PASS = record_type(
    "source_size",
    "size",
    "filter",
    "style",
    step=np.float64,  # source pixels for each pixel of the result
    radius=np.float64,  # in source pixels; zero if pixels are picked, not blended
)
SETTING = record_type("is_height_first", passes=(PASS, (2,)))
FIXED_RESAMPLE_KERNEL = declare(
    __package__, "fixed_resample", SETTING, reference="reference.resize_pixels", cpu="cpu.resize"
)

# A GPU's tiles. Shared memory holds so many positions and weights for each axis, two units, and the
# pixels between the passes. The specialisations are for RGB.
TILE_SIDE, TILE_WEIGHTS, BETWEEN_PIXELS, _TILE_HEIGHT = 128, 1280, 8192, 32
TILE_BYTES = 4 * (2 * (2 * TILE_SIDE + TILE_WEIGHTS + 1) + BETWEEN_PIXELS)
_TILE_KERNELS = ByTypes(
    __package__,
    "fixed_tiles",
    SETTING,
    blocks="gpu.resize_tiles",
    block=Block(2 * TILE_SIDE, TILE_BYTES),
)


@cache
def _row(gather_bytes: int) -> DType:
    return record_type(setting=SETTING, gather=(np.uint8, (gather_bytes,)))


def is_resizable(images: Value) -> bool:
    """Whether `FixedResample` takes these images."""
    is_bytes = images.dtype == np.uint8 and images.layout == "HWC"
    return is_bytes and bool((images.shapes[:, 2] <= MOST_CHANNELS).all())


class FixedResample(Gather):
    """Resizes each image to its (H, W) in `sizes`, with its filter in `filters`.

    `like` is "pillow", "pillow-12" or "torch". Pillow ignores `antialias`, since it always does.
    Channels are resized apart, so an alpha channel does not weigh the others.
    """

    picks_ids = False  # whether a source that holds ids gets NEAREST in place of `filters`

    def __init__(
        self, source: Value, sizes: Array, filters: Array, like: str, antialias: bool = True
    ) -> None:
        if like not in ("pillow", "pillow-12", "torch"):
            raise ValueError(f"`like` must be 'pillow', 'pillow-12' or 'torch', not {like!r}")
        if not is_resizable(source):
            raise ValueError(f"the images must be uint8 HWC, with at most {MOST_CHANNELS} channels")
        shapes = source.shapes.copy()
        shapes[:, :2] = sizes
        super().__init__(source, source.dtype, shapes)
        before, after = source.shapes[:, :2], shapes[:, :2]
        is_kept = before == after
        require(
            (np.minimum(before, after) > 0) | is_kept.all(axis=1, keepdims=True),
            lambda i: f"cannot resize {before[i].tolist()} pixels to {after[i].tolist()}",
        )
        self.style = PILLOW if like != "torch" else TORCH if antialias else TORCH_ALIASED
        filters = np.broadcast_to(filters, len(shapes))
        require(
            _IS_OFFERED[self.style].take(filters, mode="clip") & (filters >= 0),
            lambda i: f"{like} has no filter {filters[i]} with antialias={antialias}",
        )
        self.filters = np.where(is_kept, UNCHANGED, filters[:, None])
        self.steps = before / np.maximum(after, 1)
        self.radii = RADII.take(self.filters)
        if self.style != TORCH_ALIASED:
            self.radii *= np.maximum(self.steps, 1)
        lost = before - after
        if like == "pillow":
            self.is_height_first = lost[:, 0] > 2 * np.maximum(lost[:, 1], 0)
        else:  # Late versions of Pillow 12 make an exception for slender images; PyTorch none.
            is_slender = (before[:, 0] > 100 * before[:, 1]) & (lost[:, 0] > 0)
            self.is_height_first = is_slender & (like == "pillow-12")

    def footprints(self) -> tuple[Window | None, ...]:
        if self.window is None:
            return (None,)
        start, extent = self.window.start.copy(), self.window.extent.copy()
        limit = self.inputs[0].shapes[:, :2]
        # The slack covers the rounding of positions, which PyTorch's nearest holds in float32.
        reach = np.where(self.filters == UNCHANGED, 0, self.radii + 1 + limit * 2.0**-22)
        end = np.minimum(np.ceil((start + extent)[:, :2] * self.steps + reach), limit)
        start[:, :2] = np.maximum(start[:, :2] * self.steps - reach, 0)
        extent[:, :2] = end - start[:, :2]
        return (Window(start, extent),)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        gather = self.table(stored[0], range(2))
        kernel, blocks, source = FIXED_RESAMPLE_KERNEL, None, self.inputs[0]
        if self.device == "gpu" and fits_32_bits(source, self) and (tiles := self._tiles()).all():
            gather["axes"]["tile"][:, :2] = tiles
            blocks = most_tiles(gather)
            kernel = _TILE_KERNELS[ANY, ANY]
            if (source.shapes[:, 2] == 3).all():
                kernel = _TILE_KERNELS.choose(source.dtype, self.dtype)
        table = np.empty(len(self), _row(gather.itemsize))
        table["gather"] = gather.view(np.uint8).reshape(len(self), gather.itemsize)
        table["setting"]["is_height_first"] = self.is_height_first
        passes = table["setting"]["passes"]
        passes["source_size"] = self.inputs[0].shapes[:, :2]
        passes["size"] = self.read_shapes[:, :2]
        passes["filter"], passes["style"] = self.filters, self.style
        passes["step"], passes["radius"] = self.steps, self.radii
        # This is decided only now, since dynamic mode reuses a plan for similar inputs.
        if self.picks_ids and holds_ids(self.inputs[0]):
            passes["filter"] = np.where(self.filters == UNCHANGED, UNCHANGED, NEAREST)
            passes["radius"] = 0
        return KernelStep(kernel, table, blocks=blocks)

    def _tiles(self) -> Array:
        """Returns the (H, W) of each sample's tiles, with a zero if even a pixel does not fit."""
        taps = np.ceil(2 * self.radii) + 1
        height, width = np.minimum(TILE_WEIGHTS // taps, (_TILE_HEIGHT, TILE_SIDE)).T
        steps, slack = self.steps.clip(1e-9), taps + 2
        when_down_first = BETWEEN_PIXELS // (width * steps[:, 1] + slack[:, 1])
        otherwise = (BETWEEN_PIXELS / width.clip(1) - slack[:, 0]) // steps[:, 0]
        height = np.minimum(height, np.where(self.is_height_first, when_down_first, otherwise))
        return np.column_stack([height.clip(0), width]).astype(np.int64)

"""Images of any size as rows of patches, for vision-language models."""

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.fixed_resample import plan as fixed
from stoker._compute.provenance import holds_ids
from stoker._compute.tabled import Tabled
from stoker._core import argtypes
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import require
from stoker._core.kernel import table_of
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option
from stoker._features.images.kernels import PATCHES, PATCHIFY_KERNEL
from stoker._io import limits
from stoker._operators.geometry.sizing import LARGEST_SIZE

_FILTERS = {
    DALIInterpType.INTERP_NN: fixed.NEAREST,
    DALIInterpType.INTERP_LINEAR: fixed.BILINEAR,
    DALIInterpType.INTERP_CUBIC: fixed.BICUBIC,
    DALIInterpType.INTERP_LANCZOS3: fixed.LANCZOS,
}
_MOST_RATIO = 200  # as in Qwen2-VL; far beyond it, one patch's height would break the budget
_SIDE = argtypes.between(1, LARGEST_SIZE)


class ResizeToBudget(Operator, name="resize_to_budget"):
    """Resizes to sides that are multiples of a number, with an area within a budget.

    The proportions are kept as nearly as can be. Sizes and pixels are those of Qwen2-VL's image
    processor. DALI lacks this operator.
    """

    inputs = (Input("input", "Images of UINT8, with up to four channels.", ("HWC",)),)

    multiple = option(_SIDE, 28, "Of both sides: the patch's side, times that of a merged group.")
    min_pixels = option(argtypes.at_least(1), 56 * 56, "A smaller image is enlarged.")
    max_pixels = option(argtypes.at_least(1), 28 * 28 * 1280, "A larger one is reduced.")
    interp_type = option(
        argtypes.INTERP_TYPE,
        DALIInterpType.INTERP_CUBIC,
        "The filter. For a mask, the default is INTERP_NN.",
    )
    like = option(
        argtypes.one_of("torch", "pillow"), "torch", "Whose arithmetic: the processor's backend."
    )

    kernels = (fixed.FIXED_RESAMPLE_KERNEL,)

    def validate(self) -> None:
        if self.min_pixels > self.max_pixels:
            raise ValueError(f"`min_pixels` is {self.min_pixels}, more than `max_pixels`")
        limits.IMAGE_PIXELS.check(
            max(self.min_pixels, self.multiple**2), "each image would have {}"
        )
        if self.interp_type not in _FILTERS:
            raise ValueError("`interp_type` must be nearest, linear, cubic or Lanczos")

    def plan(self, images: Value) -> Value:
        own, step = images.shapes[:, :2], self.multiple
        require(
            (own.min(axis=1) > 0) & (own.max(axis=1) <= _MOST_RATIO * own.min(axis=1)),
            lambda i: f"its sides, {own[i].tolist()}, are more than {_MOST_RATIO} times apart",
        )
        area, sizes = own.prod(axis=1, keepdims=True), (own / step).round()
        rounded_area = sizes.prod(axis=1, keepdims=True) * step**2
        reduced = np.floor(own / np.sqrt(area / self.max_pixels) / step).clip(1)
        enlarged = np.ceil(own * np.sqrt(self.min_pixels / area) / step)
        sizes = np.where(rounded_area < self.min_pixels, enlarged, sizes.clip(1))
        sizes = np.where(rounded_area > self.max_pixels, reduced, sizes) * step
        is_mask = "interp_type" not in self.given and holds_ids(images)
        filters = np.array([fixed.NEAREST if is_mask else _FILTERS[self.interp_type]])
        return fixed.FixedResample(images, sizes.astype(np.int64), filters, self.like)


class Patchify(Operator, name="patchify"):
    """Cuts images into square patches, and returns a row for each, and the grid.

    A row holds the patch's channels, one after another. The grid is (1, rows, columns), in int64.
    With `merge_size=2, temporal_patch_size=2`, these are Qwen2-VL's `pixel_values` and
    `image_grid_thw`. DALI lacks this operator.
    """

    inputs = (Input("input", "Images whose sides are multiples of a group's.", ("HWC", "CHW")),)

    patch_size = option(_SIDE, REQUIRED, "The side of a patch.")
    merge_size = option(
        _SIDE, 1, "Patches come in squares of this many on a side, which a model merges."
    )
    temporal_patch_size = option(
        argtypes.between(1, 64), 1, "Each channel is repeated so often, as if of a still video."
    )

    kernels = (PATCHIFY_KERNEL,)

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, images: Value) -> tuple[Value, HostBatch]:
        side, group, repeats = self.patch_size, self.merge_size, self.temporal_patch_size
        planes = images if images.layout == "CHW" else Copy(images, layout="CHW")
        channels, sizes = planes.shapes[:, 0], planes.shapes[:, 1:]
        require(
            sizes % (side * group) == 0,
            lambda i: (
                f"its sides, {sizes[i].tolist()}, are not multiples of {side * group}; see "
                "`resize_to_budget`"
            ),
        )
        rows, columns = (sizes // side).T
        table = table_of(
            PATCHES,
            len(images),
            channels=channels,
            height=sizes[:, 0],
            width=sizes[:, 1],
            side=side,
            group=group,
            repeats=repeats,
            element_size=images.dtype.itemsize,
        )
        shapes = np.stack([rows * columns, channels * repeats * side * side], axis=1)
        grids = np.stack([np.ones_like(rows), rows, columns], axis=1)
        patches = Tabled(PATCHIFY_KERNEL, table, [planes], images.dtype, shapes)
        return patches, HostBatch.of_array(grids)

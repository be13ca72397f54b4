"""Random windows, which may keep boxes in view."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._core import argtypes
from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import of_sample, require
from stoker._core.kernel import table_of
from stoker._core.operator import Seeded
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._core.schema import REQUIRED, Input, Needs, option, per_sample
from stoker._features.detection.boxes import BatchRows, BoxLayout, box_rows, label_rows
from stoker._features.detection.kernels import (
    CENTRE_INSIDE,
    CROP_SAMPLE,
    CROP_SEARCH,
    GAVE_UP,
    NO_CROP,
    SEARCH_CROP_KERNEL,
)
from stoker._operators.geometry.windows import RandomWindow

MOST_ATTEMPTS = 100_000
_ROUNDING = 1e-5

_FARTHEST = 2**52  # sums of these stay exact


class Crops(NamedTuple):
    """Each sample's window, relative to its image, and its boxes, relative to the window."""

    start: Array
    extent: Array
    gave_up: Array
    boxes: BatchRows  # all of them
    is_kept: Array


class _Search(Plan):
    dtype, layout, sources = np.dtype(np.float64), "", None

    def __init__(self, samples: Array, owners: object) -> None:
        self.shapes, self._samples, self._owners = np.full((len(samples), 1), 7), samples, owners

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(SEARCH_CROP_KERNEL, self._samples, owners=self._owners)


@dataclass(frozen=True)
class CropSearch:
    """The settings of a search for windows, from which a `CROP_SEARCH` is filled."""

    thresholds: Sequence[float]
    attempts: int
    scaling: tuple[float, float]
    ratios: Sequence[float]
    total_attempts: int = MOST_ATTEMPTS
    is_iou: bool = True
    needs_all: bool = True
    least_share: float = CENTRE_INSIDE

    def run(
        self,
        operator: Seeded,
        boxes: BatchRows,
        layout: BoxLayout,
        input_shape: Array | None = None,
        crop_shape: Array | None = None,
    ) -> Crops:
        ndim, corners = layout.ndim, layout.corners(boxes.values.astype(np.float32, copy=False))
        boxes.require(
            np.abs(corners - 0.5) <= 0.5 + _ROUNDING,
            lambda i: f"a box must lie from 0 to 1, got {boxes.values[i].tolist()}",
        )
        is_kept, firsts = np.empty(len(corners), np.bool_), boxes.firsts
        keys = operator.streams().keys.view(np.int64)
        samples = table_of(CROP_SAMPLE, len(keys), key=keys, box_count=boxes.counts)
        samples["boxes"] = address_of(corners) + firsts * (8 * ndim)
        samples["is_kept"] = address_of(is_kept) + firsts
        shape = samples["input_shape"][:, :ndim]
        shape[...] = 1 if input_shape is None else input_shape
        samples["extent"][:, :ndim] = 1 if crop_shape is None else crop_shape / shape
        thresholds, ratios = np.array(self.thresholds, np.float64), np.array([*self.ratios] * 3)
        search = table_of(
            CROP_SEARCH,
            1,
            ndim=ndim,
            threshold_count=len(thresholds),
            attempts=min(self.attempts, MOST_ATTEMPTS),
            total_attempts=min(self.total_attempts, MOST_ATTEMPTS),
            is_iou=self.is_iou,
            needs_all=self.needs_all,
            is_fixed=crop_shape is not None,
            thresholds=address_of(thresholds),
            ratios=address_of(ratios),
            least_extent=self.scaling[0],
            most_extent=self.scaling[1],
            least_share=self.least_share,
        )
        samples["search"] = address_of(search)
        plan = _Search(samples, (search, thresholds, ratios, corners, is_kept))
        found = operator.iteration.compute(plan).array()
        start, extent, gave_up = found[:, :ndim], found[:, 3 : 3 + ndim], found[:, 6] == GAVE_UP
        moved = (corners - boxes.spread(start)[:, None]) / boxes.spread(extent)[:, None]
        return Crops(start, extent, gave_up, boxes.holding(layout.boxes(moved.clip(0, 1))), is_kept)


class RandomBBoxCrop(Seeded, name="random_bbox_crop"):
    """Chooses a random window that overlaps a sample's boxes enough, and moves them into it.

    It draws one of `thresholds` and tries `num_attempts` windows, again and again, until a window
    reaches its threshold and keeps a box. It returns the window's (x, y[, z]) and its
    (W, H[, D]), both as FLOAT for `slice`; the boxes that are kept, cut to the window and relative
    to it; and then their labels and their indices, if those are wanted.
    """

    devices = ("cpu",)
    inputs = (
        Input("boxes", "Rows of 4 or 6 coordinates from 0 to 1.", needs=Needs.DATA),
        Input("labels", "A row for each box.", needs=Needs.DATA, optional=True),
    )

    thresholds = option(argtypes.list_of(argtypes.SHARE), [0.0], "The overlaps to draw from.")
    threshold_type = option(
        argtypes.one_of("iou", "overlap"),
        "iou",
        "Intersection over union with the window, or the share of a box that is inside it.",
    )
    all_boxes_above_threshold = option(
        argtypes.BOOL, True, "Every box must reach the threshold, not just one."
    )
    allow_no_crop = option(
        argtypes.BOOL, True, "Keeping the whole image is as likely to be drawn as each threshold."
    )
    scaling = option(argtypes.RANGE, [1.0, 1.0], "Each side's share of the image's, from and to.")
    aspect_ratio = option(
        argtypes.FLOATS,
        [1.0, 1.0],
        "The window's x/y, from and to, or for volumes perhaps also x/z and y/z. It is in pixels "
        "if there is an `input_shape`. A single ratio is imposed, keeping the longest side.",
    )
    crop_shape = per_sample(
        argtypes.INTS,
        None,
        "A fixed size; needs `input_shape`. The window is then given in pixels.",
    )
    input_shape = per_sample(argtypes.INTS, None, "The image's size in pixels.")
    shape_layout = option(argtypes.TEXT, "", "The axes of both shapes; by default 'WH' or 'WHD'.")
    bbox_layout = option(
        argtypes.TEXT,
        "",
        "The order of starts (x, y, z) and ends (X, Y, Z) or sizes (W, H, D); by default 'xyXY' "
        "or 'xyzXYZ'.",
    )
    ltrb = option(argtypes.BOOL, True, "The old form of `bbox_layout`: False stands for 'xyWH'.")
    bbox_prune_threshold = option(
        argtypes.SHARE,
        None,
        "Keep a box if this share of it is inside; by default, if its centre is.",
    )
    num_attempts = option(
        argtypes.at_least(1), 1, "Windows to try before drawing another threshold."
    )
    total_num_attempts = option(
        argtypes.at_least(-1),
        -1,
        f"Windows to try before taking the best so far. At most, and for -1, {MOST_ATTEMPTS}.",
    )
    quiet = option(argtypes.BOOL, False, "Do not warn when the best window has to do.")
    output_bbox_indices = option(
        argtypes.BOOL, False, "Also return where the kept boxes were listed."
    )

    @property
    def output_count(self) -> int:
        return 2 + self.input_count + self.output_bbox_indices

    def validate(self) -> None:
        self.forbid_together("ltrb", "bbox_layout")
        self.forbid_together("crop_shape", "scaling aspect_ratio")
        is_fixed = "crop_shape" in self.given
        if is_fixed:
            self.require_together("crop_shape", "input_shape")
            if self.allow_no_crop and "allow_no_crop" in self.given:
                raise ValueError("`allow_no_crop` and `crop_shape` cannot be given together")
        ratios = self.aspect_ratio
        pairs = zip(ratios[::2], ratios[1::2], strict=False)
        if len(ratios) not in (2, 6) or not all(0 < low <= high < np.inf for low, high in pairs):
            raise ValueError(
                f"`aspect_ratio` must be 1 or 3 rising pairs of positive numbers, got {ratios}"
            )
        if self.scaling[0] < 0 or self.scaling[1] == 0:
            raise ValueError(f"`scaling` must be positive, got {list(self.scaling)}")
        if not self.thresholds:
            raise ValueError("`thresholds` must not be empty")
        if self.total_num_attempts == 0:
            raise ValueError("`total_num_attempts` must be positive or -1, got 0")
        if sorted(self.shape_layout) not in ([], ["H", "W"], ["D", "H", "W"]):
            raise ValueError(f"`shape_layout` must order WH or WHD, got {self.shape_layout!r}")
        texts = ("xyXY", "xyzXYZ") if self.ltrb else ("xyWH", "xyzWHD")
        layouts = map(BoxLayout, [self.bbox_layout] if self.bbox_layout else texts)
        self._layouts = {2 * layout.ndim: layout for layout in layouts}
        self._search = CropSearch(
            self.thresholds + [NO_CROP] * (self.allow_no_crop and not is_fixed),
            self.num_attempts,
            self.scaling,
            ratios,
            MOST_ATTEMPTS if self.total_num_attempts < 0 else self.total_num_attempts,
            self.threshold_type == "iou",
            self.all_boxes_above_threshold,
            CENTRE_INSIDE if self.bbox_prune_threshold is None else self.bbox_prune_threshold,
        )

    def plan(self, boxes: HostBatch, *labels: HostBatch) -> tuple[Value, ...]:
        rows = box_rows(boxes, "boxes", tuple(self._layouts))
        layout = self._layouts[rows.values.shape[1]]
        shape, crop = (self._shape(name, layout.ndim) for name in ("input_shape", "crop_shape"))
        crops = self._search.run(self, rows, layout, shape, crop)
        if not self.quiet and crops.gave_up.any():
            warnings.warn(
                "fn.random_bbox_crop: no window met the conditions for some samples, so the best "
                "one was taken; see `total_num_attempts` and `quiet`",
                RuntimeWarning,
                stacklevel=1,
            )
        window = [crops.start, crops.extent]
        if crop is not None:
            window = [np.rint(part * shape) for part in window]
        lists = [crops.boxes, *(label_rows(batch, rows) for batch in labels)]
        if self.output_bbox_indices:
            indices = np.arange(len(rows.values)) - rows.spread(rows.firsts)
            lists.append(rows._replace(values=indices.astype(np.int32), layout=""))
        return (
            *(HostBatch.of_array(part.astype(np.float32)) for part in window),
            *(listed.only(crops.is_kept).batch() for listed in lists),
        )

    def _shape(self, name: str, ndim: int) -> Array | None:
        """Returns the shape argument `name` as (W, H[, D]), if it is given."""
        if (shape := getattr(self, name)) is None:
            return None
        order = self.shape_layout or "WHD"[:ndim]
        if not shape.shape[1] == len(order) == ndim:
            raise ValueError(
                f"the boxes have {ndim} dimensions, but `{name}` has {shape.shape[1]} values, "
                f"for the axes {order}"
            )
        require(shape > 0, lambda i: f"`{name}` must be positive, got {of_sample(shape, i)}")
        return shape[:, [order.index(axis) for axis in "WHD"[:ndim]]]


class SSDRandomCrop(Seeded, name="ssd_random_crop"):
    """SSD's random crop. Returns the cropped images, and the boxes and labels that are left.

    An image without boxes is left whole. `random_bbox_crop` is more general.
    """

    devices = ("cpu",)
    inputs = (
        Input("images", "Images.", ("HWC",)),
        Input("boxes", "Rows of (left, top, right, bottom), from 0 to 1.", needs=Needs.DATA),
        Input("labels", "A row for each box.", needs=Needs.DATA),
    )

    num_attempts = option(
        argtypes.at_least(1), 1, "Windows to try before drawing another threshold."
    )

    @property
    def output_count(self) -> int:
        return 3

    def plan(self, images: Value, boxes: HostBatch, labels: HostBatch) -> tuple[Value, ...]:
        rows = box_rows(boxes, "boxes")
        thresholds = [NO_CROP, 0, 0.1, 0.3, 0.5, 0.7, 0.9]
        search = CropSearch(thresholds, self.num_attempts, (0.3, 1.0), [0.5, 2.0])
        crops = search.run(self, rows, BoxLayout("xyXY"))
        start, extent = Window.whole(images.shapes.copy())
        is_cut = rows.counts > 0
        sizes = images.shapes[is_cut, :2]
        first = np.minimum(np.rint(crops.start[is_cut, ::-1] * sizes), (sizes - 1).clip(0))
        end = np.rint((crops.start + crops.extent)[is_cut, ::-1] * sizes).clip(first + 1, sizes)
        start[is_cut, :2], extent[is_cut, :2] = first, end - first
        lists = crops.boxes, label_rows(labels, rows)
        return (
            Copy(images, window=Window(start, extent)),
            *(listed.only(crops.is_kept).batch() for listed in lists),
        )


class RandomCropGenerator(RandomWindow, name="random_crop_generator"):
    """Draws the window of `random_resized_crop`, and returns its (y, x) and (H, W) as INT32."""

    devices = ("cpu",)
    inputs = (Input("shape", "An image's (H, W) or (H, W, C).", needs=Needs.DATA),)

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, shapes: HostBatch) -> tuple[Value, ...]:
        values = shapes.array()
        if values.dtype.kind not in "iu" or values.shape[1:] not in ((2,), (3,)):
            raise ValueError(
                f"a shape must be 2 or 3 integers, got {values.dtype} of shape "
                f"{list(values.shape[1:])}"
            )
        sizes = values[:, :2]
        require(
            (sizes > 0) & (sizes < 2**31),
            lambda i: f"H and W must be positive and fit in 32 bits, got {values[i].tolist()}",
        )
        return tuple(
            HostBatch.of_array(part.astype(np.int32)) for part in self.random_window(sizes)
        )


class ROIRandomCrop(Seeded, name="roi_random_crop"):
    """Places a window at random so that it holds as much of a region as it can.

    Returns the window's start, as INT64. Given the input or its shape, the window stays inside it.
    """

    devices = ("cpu",)
    inputs = (
        Input(
            "input", "Its first axes take the place of `in_shape`.", needs=Needs.FORM, optional=True
        ),
    )

    crop_shape = per_sample(argtypes.INTS, REQUIRED, "The window's shape.")
    roi_start = per_sample(argtypes.INTS, REQUIRED, "The region's start.")
    roi_end = per_sample(argtypes.INTS, None, "The region's end, which is just outside it.")
    roi_shape = per_sample(argtypes.INTS, None, "The region's shape, in place of `roi_end`.")
    in_shape = per_sample(argtypes.INTS, None, "The shape that the window must stay inside.")

    def validate(self) -> None:
        self.forbid_together("roi_end", "roi_shape")
        if not self.given & {"roi_end", "roi_shape"}:
            raise TypeError("`roi_end` or `roi_shape` is required")
        if self.input_count and "in_shape" in self.given:
            raise ValueError("`in_shape` and an input cannot be given together")

    def plan(self, *data: Value) -> HostBatch:
        crop, start = self._checked("crop_shape"), self._checked("roi_start")
        if self.roi_end is None:
            end = start + self._checked("roi_shape")
        else:
            end = self._checked("roi_end")
        require(crop >= 0, lambda i: f"`crop_shape` must not be negative, got {of_sample(crop, i)}")

        def region(sample: int) -> str:
            return f"the region from {of_sample(start, sample)} to {of_sample(end, sample)}"

        require(start <= end, lambda i: f"{region(i)} ends before it starts")
        low, high = np.minimum(start, end - crop), np.maximum(start, end - crop)
        if data or self.in_shape is not None:
            shape = (
                self._checked("input", data[0].shapes[:, : crop.shape[1]])
                if data
                else self._checked("in_shape")
            )
            require(
                (start >= 0) & (end <= shape),
                lambda i: f"{region(i)} does not fit in the shape {of_sample(shape, i)}",
            )
            require(
                crop <= shape,
                lambda i: (
                    f"a window of {of_sample(crop, i)} does not fit in the shape "
                    f"{of_sample(shape, i)}"
                ),
            )
            low, high = np.maximum(low, 0), np.minimum(high, shape - crop)
        steps = self.streams().uniform(crop.shape[1]) * (high - low + 1)
        return HostBatch.of_array(low + steps.astype(np.int64))

    def _checked(self, name: str, given: Array | None = None) -> Array:
        values: Array = getattr(self, name) if given is None else given
        if values.shape[1] != (ndim := self.crop_shape.shape[1]):
            raise ValueError(f"`crop_shape` has {ndim} axes, but `{name}` has {values.shape[1]}")
        require(
            (values > -_FARTHEST) & (values < _FARTHEST),
            lambda i: f"`{name}` is too large: {of_sample(values, i)}",
        )
        return values

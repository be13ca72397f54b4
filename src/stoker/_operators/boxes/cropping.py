"""Random crops that keep boxes in view."""

import warnings

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import of_sample, require
from stoker._core.operator import Seeded
from stoker._core.schema import Input, Needs, option, per_sample
from stoker._kernels.boxes.tables import CENTRE_INSIDE, NO_CROP
from stoker._operators.boxes.rows import BoxLayout, box_rows, label_rows
from stoker._operators.boxes.search import MOST_ATTEMPTS, CropSearch
from stoker._plans.copy import Copy
from stoker._plans.plan import Window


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

    thresholds = option(kinds.list_of(kinds.SHARE), [0.0], "The overlaps to draw from.")
    threshold_type = option(
        kinds.one_of("iou", "overlap"),
        "iou",
        "Intersection over union with the window, or the share of a box that is inside it.",
    )
    all_boxes_above_threshold = option(
        kinds.BOOL, True, "Every box must reach the threshold, not just one."
    )
    allow_no_crop = option(
        kinds.BOOL, True, "Keeping the whole image is as likely to be drawn as each threshold."
    )
    scaling = option(kinds.RANGE, [1.0, 1.0], "Each side's share of the image's, from and to.")
    aspect_ratio = option(
        kinds.FLOATS,
        [1.0, 1.0],
        "The window's x/y, from and to, or for volumes perhaps also x/z and y/z. It is in pixels "
        "if there is an `input_shape`. A single ratio is imposed, keeping the longest side.",
    )
    crop_shape = per_sample(
        kinds.INTS, None, "A fixed size; needs `input_shape`. The window is then given in pixels."
    )
    input_shape = per_sample(kinds.INTS, None, "The image's size in pixels.")
    shape_layout = option(kinds.TEXT, "", "The axes of both shapes; by default 'WH' or 'WHD'.")
    bbox_layout = option(
        kinds.TEXT,
        "",
        "The order of starts (x, y, z) and ends (X, Y, Z) or sizes (W, H, D); by default 'xyXY' "
        "or 'xyzXYZ'.",
    )
    ltrb = option(kinds.BOOL, True, "The old form of `bbox_layout`: False stands for 'xyWH'.")
    bbox_prune_threshold = option(
        kinds.SHARE, None, "Keep a box if this share of it is inside; by default, if its centre is."
    )
    num_attempts = option(kinds.at_least(1), 1, "Windows to try before drawing another threshold.")
    total_num_attempts = option(
        kinds.at_least(-1),
        -1,
        f"Windows to try before taking the best so far. At most, and for -1, {MOST_ATTEMPTS}.",
    )
    quiet = option(kinds.BOOL, False, "Do not warn when the best window has to do.")
    output_bbox_indices = option(kinds.BOOL, False, "Also return where the kept boxes were listed.")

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

    def plan(self, boxes: Batch, *labels: Batch) -> tuple[Value, ...]:
        rows = box_rows(boxes, "boxes", tuple(self._layouts))
        layout = self._layouts[rows.values.shape[1]]
        shape, crop = (self._shape(name, layout.ndim) for name in ("input_shape", "crop_shape"))
        crops = self._search.run(self.streams().keys, rows, layout, shape, crop)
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
            *(Batch.of_array(part.astype(np.float32)) for part in window),
            *(listed.only(crops.is_kept).batch() for listed in lists),
        )

    def _shape(self, name: str, ndim: int) -> Array | None:
        """As (W, H[, D])."""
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

    An image without boxes is left whole. `random_bbox_crop` is the general form.
    """

    devices = ("cpu",)
    inputs = (
        Input("images", "Images.", ("HWC",)),
        Input("boxes", "Rows of (left, top, right, bottom), from 0 to 1.", needs=Needs.DATA),
        Input("labels", "A row for each box.", needs=Needs.DATA),
    )

    num_attempts = option(kinds.at_least(1), 1, "Windows to try before drawing another threshold.")

    @property
    def output_count(self) -> int:
        return 3

    def plan(self, images: Value, boxes: Batch, labels: Batch) -> tuple[Value, ...]:
        rows = box_rows(boxes, "boxes")
        thresholds = [NO_CROP, 0, 0.1, 0.3, 0.5, 0.7, 0.9]
        search = CropSearch(thresholds, self.num_attempts, (0.3, 1.0), [0.5, 2.0])
        crops = search.run(self.streams().keys, rows, BoxLayout("xyXY"))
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

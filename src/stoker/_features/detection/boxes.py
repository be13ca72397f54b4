"""Lists of boxes, and moving them as other operators move their images."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._compute import numpy_eval
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Sources, Value
from stoker._core.errors import SampleError, of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option, per_sample
from stoker._operators.checks import require_finite, require_fractions, require_rule
from stoker._operators.geometry.transforms import (
    mapping_point,
    rotation_matrices,
    to_radians,
    transformed,
)
from stoker._operators.geometry.warps import is_given, rotated_canvas, whole_sizes

_SURELY_PIXELS = 4

_ROUNDING = 1e-9
LAYOUTS = "xyXY", "xyWH", "cxcyWH"
LAYOUT_DOC = "Start and end, start and size, or centre and size."


class BatchRows(NamedTuple):
    """The rows of all samples of a batch, in one array."""

    values: Array  # (all rows, ...)
    counts: Array  # of each sample's rows
    layout: str = ""
    sources: Sources | None = None

    @classmethod
    def of(cls, batch: HostBatch, name: str, samples: int | None = None) -> "BatchRows":
        """Returns a batch's rows, perhaps as a view. A lone sample is repeated `samples` times."""
        if batch.ndim == 0:
            raise ValueError(f"`{name}` must be a list, but it is a scalar")
        counts, inner = batch.shapes[:, 0], batch.shapes[:, 1:]
        shape = inner[counts.argmax()]
        require(
            (inner == shape) | (counts == 0)[:, None],
            lambda i: (
                f"each row of `{name}` must have shape {shape.tolist()}, got {inner[i].tolist()}"
            ),
        )
        values = batch.elements().reshape(sum(counts.tolist()), *shape.tolist())
        if samples is not None and len(batch) == 1 < samples:
            return cls(np.concatenate([values] * samples), counts.repeat(samples), batch.layout)
        return cls(values, counts, batch.layout, batch.sources)

    @property
    def owners(self) -> Array:
        """Each row's sample."""
        return np.arange(len(self.counts)).repeat(self.counts)

    @property
    def firsts(self) -> Array:
        """Each sample's first row."""
        return np.add.accumulate(self.counts) - self.counts

    def spread(self, values: Array) -> Array:
        """Returns values for each sample, or one for all, shaped to broadcast with the rows."""
        return values if len(values) == 1 else values.repeat(self.counts, axis=0)

    def require(self, valid: Array, complaint: Callable[[int], str]) -> None:
        """Checks rows as `errors.require` checks samples. `complaint` gets the row's index."""
        try:
            require(valid, complaint)
        except SampleError as error:
            error.sample = int(self.owners[error.sample])
            raise

    def holding(self, values: Array) -> "BatchRows":
        return self._replace(values=values)

    def only(self, is_kept: Array) -> "BatchRows":
        counts = np.bincount(self.owners[is_kept], minlength=len(self.counts))
        return BatchRows(self.values.compress(is_kept, 0), counts, self.layout, self.sources)

    def batch(self) -> HostBatch:
        shapes = np.empty((len(self.counts), self.values.ndim), np.int64)
        shapes[:, 0], shapes[:, 1:] = self.counts, self.values.shape[1:]
        return numpy_eval.ragged(self.values.ravel(), shapes, self.layout, self.sources)


def box_rows(
    boxes: HostBatch, name: str, sizes: tuple[int, ...] = (4,), samples: int | None = None
) -> BatchRows:
    rows = BatchRows.of(boxes, name, samples)
    if rows.values.ndim == 1 and not rows.values.size:  # an empty list has no second axis
        rows = BatchRows(rows.values.reshape(0, sizes[0]), rows.counts)
    if rows.values.ndim != 2 or rows.values.shape[1] not in sizes:
        raise ValueError(
            f"`{name}` must have shape (boxes, {' or '.join(map(str, sizes))}), got "
            f"{boxes.shapes[boxes.sizes.argmax()].tolist()}"
        )
    rows.require(
        np.isfinite(rows.values), lambda i: f"a box must be finite, got {rows.values[i].tolist()}"
    )
    return rows


def label_rows(labels: HostBatch, boxes: BatchRows, name: str = "labels") -> BatchRows:
    """Returns the rows of labels, or of anything else that must have a row for each box."""
    rows = BatchRows.of(labels, name, len(boxes.counts))
    require(
        rows.counts == boxes.counts,
        lambda i: f"there are {boxes.counts[i]} boxes, but `{name}` has {rows.counts[i]} rows",
    )
    return rows


def require_relative(rows: BatchRows, coordinates: Array, advice: str) -> None:
    """Refuses what can only be pixels. A relative coordinate may lie a little outside the image."""
    rows.require(
        ~(np.abs(coordinates) > _SURELY_PIXELS),
        lambda i: f"{rows.values[i].tolist()} is far from 0 to 1; {advice}",
    )


def count_boxes(boxes: Value) -> Array:
    """Returns each sample's number of boxes, given any shape that holds whole boxes."""
    shapes = boxes.shapes
    counts = shapes.prod(axis=1)
    require(
        (counts == 0) | ((shapes[:, -1:] == 4).any(axis=1) if boxes.ndim > 1 else counts % 4 == 0),
        lambda i: f"a box has 4 coordinates, but the boxes' shape is {shapes[i].tolist()}",
    )
    return counts // 4


class BoxLayout:
    """The order of a box's coordinates: x, y, z for its start, and X, Y, Z or W, H, D."""

    def __init__(self, text: str) -> None:
        self._is_centred, text = text == "cxcyWH", "xyWH" if text == "cxcyWH" else text
        self.ndim = ndim = len(text) // 2
        self._has_sizes = "W" in text
        names = "xyz"[:ndim] + ("WHD" if self._has_sizes else "XYZ")[:ndim]
        if ndim not in (2, 3) or sorted(text) != sorted(names):
            raise ValueError(
                "`bbox_layout` must name each start (x, y, perhaps z), and each end (X, Y, Z) "
                f"or each size (W, H, D), got {text!r}"
            )
        self._columns = [text.index(name) for name in names]

    def corners(self, boxes: Array) -> Array:
        """A new array of each box's start and end, as (boxes, 2, ndim)."""
        corners = boxes.take(self._columns, axis=1).reshape(-1, 2, self.ndim)
        if self._is_centred:
            corners[:, 0] -= corners[:, 1] / 2
        if self._has_sizes:
            corners[:, 1] += corners[:, 0]
        return corners

    def boxes(self, corners: Array) -> Array:
        boxes = np.empty((len(corners), 2 * self.ndim), np.float32)
        boxes[:, self._columns[: self.ndim]] = (
            corners.mean(1) if self._is_centred else corners[:, 0]
        )
        ends = corners[:, 1] - corners[:, 0] if self._has_sizes else corners[:, 1]
        boxes[:, self._columns[self.ndim :]] = ends
        return boxes


def enclosing(corners: Array, matrices: Array) -> Array:
    """The smallest upright boxes around those that (boxes or 1, n, n + 1) matrices make."""
    linear = matrices[..., :-1]
    centres = (linear * corners.mean(axis=1)[:, None]).sum(axis=2) + matrices[..., -1]
    halves = (np.abs(linear) * np.diff(corners, axis=1)).sum(axis=2) / 2
    return np.stack([centres - halves, centres + halves], axis=1)


def clipped(corners: Array, limits: Array) -> tuple[Array, Array]:
    """The boxes within a canvas, and the share of each that is left: NaN if it had no area."""
    inside = corners.clip(0, limits[:, None])
    before, after = (np.diff(boxes, axis=1).prod(axis=(1, 2)) for boxes in (corners, inside))
    with np.errstate(all="ignore"):
        return inside, after / before


class _OnRelativeBoxes(Operator):
    inputs = (Input("input", "Boxes, in coordinates from 0 to 1. The output is FLOAT."),)

    ltrb = option(
        argtypes.BOOL,
        False,
        "Boxes are (left, top, right, bottom), not (left, top, width, height).",
    )


def _flips(is_ltrb: bool) -> Array:
    """A matrix for each of: no flip, horizontal, vertical, both."""
    flips = np.tile(np.eye(4, 5, dtype=np.float32), (4, 1, 1))
    for axis, chosen in enumerate(([1, 3], [2, 3])):
        start, end, one = np.eye(5)[[axis, axis + 2, 4]]
        flips[chosen, axis] = one - end if is_ltrb else one - end - start
        flips[chosen, axis + 2] = one - start if is_ltrb else end
    return flips


_FLIPS = {is_ltrb: _flips(is_ltrb) for is_ltrb in (False, True)}


class BbFlip(_OnRelativeBoxes, name="bb_flip"):
    """Mirrors boxes, as `flip` mirrors their image."""

    horizontal = per_sample(argtypes.BOOL, True, "Swap left and right.")
    vertical = per_sample(argtypes.BOOL, False, "Swap top and bottom.")

    def plan(self, boxes: Value) -> Value:
        count_boxes(boxes)
        return transformed(
            boxes, _FLIPS[self.ltrb][self.horizontal + 2 * self.vertical], boxes.shapes
        )


class BBoxConvert(Operator, name="bbox_convert"):
    """Gives boxes another layout, such as the centres that DETR takes. DALI lacks this operator."""

    inputs = (Input("input", "Boxes, as rows of 4. The output is FLOAT.", needs=Needs.DATA),)
    devices = ("cpu",)

    from_layout = option(argtypes.one_of(*LAYOUTS), REQUIRED, LAYOUT_DOC)
    to_layout = option(argtypes.one_of(*LAYOUTS), REQUIRED, "Likewise.")

    def plan(self, boxes: HostBatch) -> HostBatch:
        rows = box_rows(boxes, "input")
        corners = BoxLayout(self.from_layout).corners(rows.values.astype(np.float64))
        rows.require(
            corners[:, 0] <= corners[:, 1],
            lambda i: f"the box {rows.values[i].tolist()} ends before it starts; see `from_layout`",
        )
        return rows.holding(BoxLayout(self.to_layout).boxes(corners)).batch()


class BBoxPaste(_OnRelativeBoxes, name="bbox_paste"):
    """Moves boxes onto a larger canvas, as `paste` moves their image."""

    devices = ("cpu",)

    ratio = per_sample(argtypes.FLOAT, REQUIRED, "The canvas's size over the image's.")
    paste_x = per_sample(argtypes.FLOAT, 0.5, "From 0 at the left edge to 1 at the right.")
    paste_y = per_sample(argtypes.FLOAT, 0.5, "From 0 at the top edge to 1 at the bottom.")

    def plan(self, boxes: Value) -> Value:
        count_boxes(boxes)
        ratio = self.ratio
        require_rule("ratio", ratio, (ratio >= 1) & (ratio < np.inf), "finite and at least 1")
        require_fractions(paste_x=self.paste_x, paste_y=self.paste_y)
        pastes = np.zeros((len(boxes), 4, 5))
        pastes[..., :4] = np.eye(4) / ratio[:, None, None]
        for axis, position in enumerate((self.paste_x, self.paste_y)):
            pastes[:, axis : 4 if self.ltrb else 2 : 2, 4] = (position * (ratio - 1) / ratio)[
                :, None
            ]
        return transformed(boxes, pastes, boxes.shapes)


class BBoxRotate(Operator, name="bbox_rotate"):
    """Moves boxes as `rotate` moves their image, and cuts them to the canvas or drops them."""

    devices = ("cpu",)
    inputs = (
        Input("bboxes", "Boxes, of shape (boxes, 4).", needs=Needs.DATA),
        Input("labels", "A row for each box.", needs=Needs.DATA, optional=True),
    )

    angle = per_sample(argtypes.FLOAT, REQUIRED, "In degrees, anticlockwise.")
    input_shape = per_sample(argtypes.INTS, REQUIRED, "The image's shape before it is turned.")
    shape_layout = option(
        argtypes.TEXT, "HW", "The axes of `input_shape`; further ones are ignored."
    )
    keep_size = option(argtypes.BOOL, False, "As given to `rotate`.")
    size = per_sample(argtypes.FLOATS, None, "As given to `rotate`.")
    bbox_layout = option(argtypes.one_of(*LAYOUTS), "xyXY", LAYOUT_DOC)
    bbox_normalized = option(argtypes.BOOL, True, "Coordinates run from 0 to 1, not in pixels.")
    mode = option(
        argtypes.one_of("expand", "fixed", "halfway"),
        "expand",
        "A box grows to hold its turned corners, keeps its size, or takes the mean of the two.",
    )
    remove_threshold = option(
        argtypes.SHARE, 0.1, "Drop a box if a smaller share of it is on the canvas."
    )

    @property
    def output_count(self) -> int:
        return self.input_count

    def validate(self) -> None:
        if self.keep_size and "size" in self.given:
            raise ValueError("`keep_size` and `size` cannot be given together")
        if not {"H", "W"} <= set(self.shape_layout):
            raise ValueError(f"`shape_layout` must have H and W, got {self.shape_layout!r}")

    def plan(self, boxes: HostBatch, *labels: HostBatch) -> tuple[Value, ...]:
        rows, layout = box_rows(boxes, "bboxes"), BoxLayout(self.bbox_layout)
        require_finite(angle=self.angle)
        sizes, canvas = (pair[:, ::-1] for pair in self._sizes(len(boxes)))
        turn = rotation_matrices(to_radians(-self.angle))
        corners = layout.corners(rows.values.astype(np.float64))
        if self.bbox_normalized:
            corners *= rows.spread(sizes)[:, None]
        turned = enclosing(corners, rows.spread(mapping_point(turn, sizes / 2, canvas / 2)))
        if self.mode != "expand":
            is_sideways = rows.spread(np.abs(turn[:, :1, 1:]) > np.abs(turn[:, :1, :1]))
            own = np.diff(corners, axis=1)
            excess = np.diff(turned, axis=1) - np.where(is_sideways, own[..., ::-1], own)
            turned += excess * [[0.5], [-0.5]] * (1 if self.mode == "fixed" else 0.5)
        inside, share = clipped(turned, rows.spread(canvas))
        if self.bbox_normalized:
            inside /= rows.spread(canvas)[:, None]
        outputs = [rows.holding(layout.boxes(inside)), *(label_rows(v, rows) for v in labels)]
        is_kept = share >= self.remove_threshold - _ROUNDING
        return tuple(output.only(is_kept).batch() for output in outputs)

    def _sizes(self, count: int) -> tuple[Array, Array]:
        """The (H, W) of each image and of its canvas."""
        shape, axes = self.input_shape, [self.shape_layout.index(name) for name in "HW"]
        if shape.shape[1] <= max(axes):
            raise ValueError(
                f"`input_shape` has {shape.shape[1]} values, too few for {self.shape_layout!r}"
            )
        sizes = np.broadcast_to(shape[:, axes], (count, 2))
        require(sizes > 0, lambda i: f"`input_shape` must be positive, got {of_sample(shape, i)}")
        if is_given(self.size):
            return sizes, whole_sizes(self.size, 2)
        return sizes, sizes if self.keep_size else rotated_canvas(sizes, self.angle)

"""Moves boxes as other operators move their images."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option, per_sample
from stoker._operators.boxes.rows import (
    BoxLayout,
    box_rows,
    clipped,
    count_boxes,
    enclosing,
    label_rows,
)
from stoker._operators.checks import require_finite, require_rule, require_shares
from stoker._operators.transforms import matrices
from stoker._operators.transforms.points import transformed
from stoker._operators.warps.affine import rotated_canvas
from stoker._operators.warps.sampling import is_given, whole_sizes

_ROUNDING = 1e-9


class _OnRelativeBoxes(Operator):
    inputs = (Input("input", "Boxes, in coordinates from 0 to 1. The output is FLOAT."),)

    ltrb = option(
        kinds.BOOL, False, "Boxes are (left, top, right, bottom), not (left, top, width, height)."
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

    horizontal = per_sample(kinds.BOOL, True, "Swap left and right.")
    vertical = per_sample(kinds.BOOL, False, "Swap top and bottom.")

    def plan(self, boxes: Value) -> Value:
        count_boxes(boxes)
        return transformed(
            boxes, _FLIPS[self.ltrb][self.horizontal + 2 * self.vertical], boxes.shapes
        )


class BBoxPaste(_OnRelativeBoxes, name="bbox_paste"):
    """Moves boxes onto a larger canvas, as `paste` moves their image."""

    devices = ("cpu",)

    ratio = per_sample(kinds.FLOAT, REQUIRED, "The canvas's size over the image's.")
    paste_x = per_sample(kinds.FLOAT, 0.5, "From 0 at the left edge to 1 at the right.")
    paste_y = per_sample(kinds.FLOAT, 0.5, "From 0 at the top edge to 1 at the bottom.")

    def plan(self, boxes: Value) -> Value:
        count_boxes(boxes)
        ratio = self.ratio
        require_rule("ratio", ratio, (ratio >= 1) & (ratio < np.inf), "finite and at least 1")
        require_shares(paste_x=self.paste_x, paste_y=self.paste_y)
        pastes = np.zeros((len(boxes), 4, 5))
        pastes[..., :4] = np.eye(4) / ratio[:, None, None]
        for axis, place in enumerate((self.paste_x, self.paste_y)):
            pastes[:, axis : 4 if self.ltrb else 2 : 2, 4] = (place * (ratio - 1) / ratio)[:, None]
        return transformed(boxes, pastes, boxes.shapes)


class BBoxRotate(Operator, name="bbox_rotate"):
    """Moves boxes as `rotate` moves their image, and cuts them to the canvas or drops them."""

    devices = ("cpu",)
    inputs = (
        Input("bboxes", "Boxes, of shape (boxes, 4).", needs=Needs.DATA),
        Input("labels", "A row for each box.", needs=Needs.DATA, optional=True),
    )

    angle = per_sample(kinds.FLOAT, REQUIRED, "In degrees, anticlockwise.")
    input_shape = per_sample(kinds.INTS, REQUIRED, "The image's shape before it is turned.")
    shape_layout = option(kinds.TEXT, "HW", "The axes of `input_shape`; further ones are ignored.")
    keep_size = option(kinds.BOOL, False, "As given to `rotate`.")
    size = per_sample(kinds.FLOATS, None, "As given to `rotate`.")
    bbox_layout = option(kinds.one_of("xyXY", "xyWH"), "xyXY", "Start and end, or start and size.")
    bbox_normalized = option(kinds.BOOL, True, "Coordinates run from 0 to 1, not in pixels.")
    mode = option(
        kinds.one_of("expand", "fixed", "halfway"),
        "expand",
        "A box grows to hold its turned corners, keeps its size, or takes the mean of the two.",
    )
    remove_threshold = option(
        kinds.SHARE, 0.1, "Drop a box if a smaller share of it is on the canvas."
    )

    @property
    def output_count(self) -> int:
        return self.input_count

    def validate(self) -> None:
        if self.keep_size and "size" in self.given:
            raise ValueError("`keep_size` and `size` cannot be given together")
        if not {"H", "W"} <= set(self.shape_layout):
            raise ValueError(f"`shape_layout` must have H and W, got {self.shape_layout!r}")

    def plan(self, boxes: Batch, *labels: Batch) -> tuple[Value, ...]:
        rows, layout = box_rows(boxes, "bboxes"), BoxLayout(self.bbox_layout)
        require_finite(angle=self.angle)
        sizes, canvas = (pair[:, ::-1] for pair in self._sizes(len(boxes)))
        turn = matrices.rotation(matrices.radians(-self.angle))
        corners = layout.corners(rows.values.astype(np.float64))
        if self.bbox_normalized:
            corners *= rows.spread(sizes)[:, None]
        turned = enclosing(corners, rows.spread(matrices.taking(turn, sizes / 2, canvas / 2)))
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

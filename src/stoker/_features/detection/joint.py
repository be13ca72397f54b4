"""One transform for an image and all its annotations."""

from typing import Any

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.provenance import MaskSources
from stoker._compute.resample.plan import AxisSampling, Resample, spatial_axes, spatial_sizes
from stoker._compute.warp.plan import CUBIC, NEAREST, Interpolation, Warp, WarpMap
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import require
from stoker._core.operator import Operator, Seeded
from stoker._core.plan import Window
from stoker._core.scalars import saturate
from stoker._core.schema import REQUIRED, Input, option, per_sample, ragged
from stoker._features.detection.boxes import (
    LAYOUT_DOC,
    LAYOUTS,
    BatchRows,
    BoxLayout,
    box_rows,
    clipped,
    enclosing,
    label_rows,
    require_relative,
)
from stoker._jit.records import CONSTANT
from stoker._operators.geometry.sizing import resized_like
from stoker._operators.geometry.transforms import (
    NESTED_FLOATS,
    diagonal,
    inverse,
    mapping_point,
    rotation_matrices,
    to_radians,
)
from stoker._operators.geometry.warps import (
    FILTERS,
    FOR_MASKS,
    INTERP_CUBIC,
    INTERP_LINEAR,
    INTERP_NN,
    filter_among,
    filter_for,
    whole_sizes,
)

_FILTERS = FILTERS | {INTERP_CUBIC: CUBIC}
_ANNOTATIONS = ("boxes", "labels", "keypoints")
_ROUNDING = 1e-9


def _either_way(value: Any) -> tuple[float, float]:
    ends = argtypes.FLOATS.parse(value)
    return argtypes.RANGE.parse([-abs(ends[0]), abs(ends[0])] if len(ends) == 1 else ends)


def _pairs(value: Any) -> list[list[int]]:
    numbers = argtypes.list_of(argtypes.at_least(0)).parse(np.ravel(value))
    if len(numbers) % 2 or len(set(numbers)) < len(numbers):
        raise ValueError(f"must be pairs with no point twice, got {numbers}")
    return [numbers[start : start + 2] for start in range(0, len(numbers), 2)]


def _shrunk(images: Value, sizes: Array, kind: DALIInterpType) -> Resample:
    """The images resized with antialiasing. An axis that keeps its size is copied."""
    step = (spatial_sizes(images) / sizes).astype(np.float32)
    filters, radius = (
        np.where(step > 1, kind.value, INTERP_NN.value),
        step * (2 if kind is INTERP_CUBIC else 1),
    )
    sampling = AxisSampling(np.zeros((1, 1), np.float32), step, filters, radius, True)
    return Resample(images, sizes, sampling, images.dtype)


_EITHER_WAY = argtypes.ArgType("float or pair of float", _either_way)


class _Joint(Operator):
    """Moves an image and all its annotations by one matrix."""

    inputs = (
        Input("images", "Images, or frames that all get one transform.", ("HW", "HWC", "FHWC")),
        Input(
            "masks",
            "Of the images' height and width, and of any type. Values are copied, never blended.",
            ("HW", "HWC", "FHWC"),
            optional=True,
        ),
    )

    size = per_sample(argtypes.FLOATS, None, "The output's (H, W); by default the input's.")
    interp_type = option(
        filter_among(_FILTERS),
        INTERP_LINEAR,
        f"For the image: INTERP_NN, INTERP_LINEAR or INTERP_CUBIC. {FOR_MASKS}",
    )
    antialias = option(
        argtypes.BOOL,
        True,
        "Smooth an image that shrinks, as `resize` does. Nearest never smooths.",
    )
    fill_value = option(argtypes.FLOATS, [0.0], "Outside the image: one value, or one a channel.")
    mask_fill_value = option(
        argtypes.FLOAT, None, "Outside the mask, such as the label to ignore. Required with a mask."
    )

    boxes = ragged(NESTED_FLOATS, "Rows of 4. Each becomes the box around its corners, cut to fit.")
    labels = ragged(argtypes.INTS, "Anything with a row for each box; dropped along with it.")
    keypoints = ragged(
        NESTED_FLOATS,
        "(points, 2 or 3), or (objects, points, 2 or 3) with an object for each box. A third "
        "value is the visibility: a point that is invisible, or leaves the image, becomes zeros.",
    )
    bbox_layout = option(argtypes.one_of(*LAYOUTS), "xyXY", LAYOUT_DOC)
    normalized = option(argtypes.BOOL, True, "Boxes and points run from 0 to 1, not in pixels.")
    remove_threshold = option(
        argtypes.SHARE, 0.1, "Drop a box if none of it is left, or a smaller share."
    )
    output_matrix = option(
        argtypes.BOOL, False, "Also return the 2 by 3 matrix that moved the boxes and points."
    )

    flip_pairs: Any = None

    @property
    def output_count(self) -> int:
        return self.input_count + len(self.given.intersection(_ANNOTATIONS)) + self.output_matrix

    def validate(self) -> None:
        if self.input_count == 2 and self.mask_fill_value is None:
            raise TypeError("`mask_fill_value` is required with a mask")
        if "labels" in self.given:
            self.require_together("boxes", "labels")

    def plan(self, images: Value, *masks: Value) -> tuple[Value, ...]:
        sizes = spatial_sizes(images)
        require(sizes > 0, lambda i: f"an image of shape {images.shapes[i].tolist()} is empty")
        canvas = sizes
        if self.size is not None:  # one side stands for a square
            canvas = whole_sizes(
                self.size.repeat(2, 1) if self.size.shape[1] == 1 else self.size, 2
            )
        before, after = sizes[:, ::-1], canvas[:, ::-1]
        forward = self._matrices(before, after)
        outputs: list[Value] = [self._moved_images(images, canvas, forward)]
        for mask in masks:
            mapping = WarpMap.affine(inverse(forward))
            outputs.append(Warp(mask, canvas, mapping, self._mask_interpolation(mask, sizes)))
            outputs[-1].sources = MaskSources(mask.sources)
        if self.normalized:
            forward[..., :2] *= before[:, None]
            forward /= after[..., None]
            after = np.ones((1, 2))
        outputs += [rows.batch() for rows in self._annotations(forward, after)]
        if self.output_matrix:
            outputs.append(HostBatch.of_array(forward.astype(np.float32), "**"))
        return tuple(outputs)

    def _matrices(self, before: Array, after: Array) -> Array:
        """Returns an affine matrix for each sample, from input pixels to output pixels."""
        raise NotImplementedError

    def _moved_images(self, images: Value, canvas: Array, forward: Array) -> Value:
        raise NotImplementedError

    def _mask_interpolation(self, masks: Value, sizes: Array) -> Interpolation:
        own = spatial_sizes(masks)
        require(
            own == sizes,
            lambda i: (
                f"the mask's size is {own[i].tolist()}, but the image's is {sizes[i].tolist()}"
            ),
        )
        fill = np.array([self.mask_fill_value])
        if masks.dtype.kind != "f" and saturate(fill, masks.dtype) != fill:
            raise ValueError(f"a mask of {masks.dtype} cannot hold `mask_fill_value` {fill[0]:g}")
        return Interpolation(NEAREST, CONSTANT, fill.tolist())

    def _annotations(self, forward: Array, limits: Array) -> list[BatchRows]:
        lists, count = [], len(forward)
        points = (
            None if self.keypoints is None else BatchRows.of(self.keypoints, "keypoints", count)
        )
        if self.boxes is not None:
            boxes = box_rows(self.boxes, "boxes", samples=count)
            moved, is_kept = self._moved_boxes(boxes, forward, limits)
            lists.append(moved.only(is_kept))
            if self.labels is not None:
                lists.append(label_rows(self.labels, boxes).only(is_kept))
            if self.keypoints is not None and self.keypoints.ndim == 3:
                points = label_rows(self.keypoints, boxes, "keypoints").only(is_kept)
        return lists if points is None else [*lists, self._moved_points(points, forward, limits)]

    def _moved_boxes(
        self, rows: BatchRows, forward: Array, limits: Array
    ) -> tuple[BatchRows, Array]:
        """Returns all boxes after the transform, and which of them to keep."""
        self._check_units(rows, rows.values)
        layout = BoxLayout(self.bbox_layout)
        corners = layout.corners(rows.values.astype(np.float64))
        rows.require(
            corners[:, 0] <= corners[:, 1],
            lambda i: f"the box {rows.values[i].tolist()} ends before it starts; see `bbox_layout`",
        )
        inside, share = clipped(enclosing(corners, rows.spread(forward)), rows.spread(limits))
        is_kept = share >= max(self.remove_threshold - _ROUNDING, _ROUNDING)
        return rows.holding(layout.boxes(inside)), is_kept

    def _check_units(self, rows: BatchRows, coordinates: Array) -> None:
        if self.normalized:
            require_relative(rows, coordinates, "for pixels, pass `normalized=False`")

    def _moved_points(self, rows: BatchRows, forward: Array, limits: Array) -> BatchRows:
        shape = rows.values.shape
        if len(shape) not in (2, 3) or shape[-1] not in (2, 3):
            raise ValueError(
                "`keypoints` must have shape (points, 2 or 3) or (objects, points, 2 or 3), but "
                f"its rows have shape {list(shape[1:])}"
            )
        points = rows.values.astype(np.float32)
        is_visible = points[..., 2:] > 0  # empty if there is no visibility
        self._check_units(rows, np.where(is_visible.all(-1, keepdims=True), points[..., :2], 0))
        moves, limits = rows.spread(forward), rows.spread(limits)
        if len(shape) == 3:
            moves, limits = moves[:, None], limits[:, None]
        moved = (moves[..., :2] * points[..., None, :2]).sum(axis=-1) + moves[..., 2]
        points[..., :2] = moved
        if shape[-1] == 3:
            slack = limits * _ROUNDING
            is_inside = ((moved >= -slack) & (moved <= limits + slack)).all(axis=-1)
            points[~(is_visible[..., 0] & is_inside)] = 0
        if self.flip_pairs and len(points):
            self._swap(rows.holding(points), np.linalg.det(forward[..., :2]) < 0)
        return rows.holding(points)

    def _swap(self, rows: BatchRows, is_mirrored: Array) -> None:
        """Swaps `flip_pairs` in place where mirrored. With no axis for objects, a sample is one."""
        points, pairs = rows.values, np.array(self.flip_pairs)
        has_objects = points.ndim == 3
        lengths = np.full(len(rows.counts), points.shape[1]) if has_objects else rows.counts
        require(
            (lengths > pairs.max()) | (rows.counts == 0),
            lambda i: f"`flip_pairs` names point {pairs.max()}, but there are {lengths[i]}",
        )
        if has_objects:
            firsts = np.flatnonzero(is_mirrored[rows.owners]) * points.shape[1]
        else:
            firsts = rows.firsts[is_mirrored & (rows.counts > 0)]
        indices, flat = firsts[:, None, None] + pairs, points.reshape(-1, points.shape[-1])
        flat[indices] = flat[indices[..., ::-1]]


class RandomAffine(_Joint, Seeded, name="random_affine"):
    """Applies one random affine transform to an image and its mask, boxes and key points.

    The image is fitted to `size`, flipped, scaled, sheared and turned about its centre, and then
    moved. Each amount is uniform in its range. The outputs are the image, and then the mask, the
    boxes, the labels, the key points and the matrix, each if it was given or asked for.
    """

    horizontal_flip = option(argtypes.SHARE, 0.0, "The chance of swapping left and right.")
    vertical_flip = option(argtypes.SHARE, 0.0, "The chance of swapping top and bottom.")
    scale = option(argtypes.RANGE, 1.0, "The magnification, from and to.")
    shear = option(
        _EITHER_WAY, 0.0, "Degrees along each axis: from and to, or up to this either way."
    )
    rotation = option(
        _EITHER_WAY, 0.0, "Degrees anticlockwise: from and to, or up to this either way."
    )
    translation = option(
        _EITHER_WAY,
        0.0,
        "A share of each side of the output: from and to, or up to this either way.",
    )
    fit = option(
        argtypes.one_of("contain", "cover", "stretch", "none"),
        "contain",
        "How the image is first scaled: to lie within `size`, to cover it, to match it on both "
        "axes, or not at all.",
    )
    flip_pairs = option(
        argtypes.ArgType("list of pairs of int", _pairs),
        None,
        "The key points that trade places in a mirror image, such as the eyes. Required, if only "
        "as an empty list, to flip key points.",
    )

    def validate(self) -> None:
        super().validate()
        if self.scale[0] <= 0:
            raise ValueError(f"`scale` must be positive, got {list(self.scale)}")
        if max(map(abs, self.shear)) >= 90:
            raise ValueError(f"`shear` must be less than 90 degrees, got {list(self.shear)}")
        flips = self.horizontal_flip or self.vertical_flip
        if "keypoints" in self.given and flips and self.flip_pairs is None:
            raise TypeError(
                "`flip_pairs` is required to flip key points; pass [] if there are none"
            )

    def _moved_images(self, images: Value, canvas: Array, forward: Array) -> Warp:
        kind, backward = filter_for(images, self), inverse(forward)
        if self.antialias and kind is not INTERP_NN:
            # A warp reads a fixed number of pixels, so the shrinking of each axis comes first.
            sizes = spatial_sizes(images)
            shares = np.linalg.norm(forward[..., :2], axis=1)[:, ::-1]
            smaller = np.rint(sizes * shares).clip(1, sizes).astype(np.int64)
            if (smaller < sizes).any():
                images = _shrunk(images, smaller, kind)
                backward = backward * (smaller / sizes)[:, ::-1, None]
        interpolation = Interpolation(_FILTERS[kind], CONSTANT, self.fill_value or [0.0])
        return Warp(images, canvas, WarpMap.affine(backward), interpolation)

    def _matrices(self, before: Array, after: Array) -> Array:
        draws = self.streams().uniform(8)

        def drawn(limits: tuple[float, float], *indices: int) -> Array:
            return limits[0] + (limits[1] - limits[0]) * draws[:, indices]

        ratios = after / before
        fits = {
            "contain": ratios.min(axis=1, keepdims=True),
            "cover": ratios.max(axis=1, keepdims=True),
            "stretch": ratios,
        }
        signs = np.where(draws[:, :2] < [self.horizontal_flip, self.vertical_flip], -1, 1)
        linear = diagonal(signs * drawn(self.scale, 2) * fits.get(self.fit, 1))
        # One axis after the other, which keeps areas and so can always be undone.
        across, down = np.tan(np.radians(drawn(self.shear, 3, 4))).T[..., None]
        linear[:, 0] += across * linear[:, 1]
        linear[:, 1] += down * linear[:, 0]
        linear = rotation_matrices(to_radians(-drawn(self.rotation, 5)[:, 0])) @ linear
        return mapping_point(linear, before / 2, after * (0.5 + drawn(self.translation, 6, 7)))


class Letterbox(_Joint, name="letterbox"):
    """Resizes an image to fit within `size`, and pads it evenly. Its annotations move with it.

    The outputs are the image, and then the mask, the boxes, the labels, the key points and the
    matrix, each if it was given or asked for. DALI lacks this operator.
    """

    inputs = (Input("images", "Images or frames.", ("HWC", "FHWC")), _Joint.inputs[1])

    size = per_sample(argtypes.FLOATS, REQUIRED, "The output's (H, W), or one side.")
    fill_value = option(argtypes.FLOATS, [114.0], "The padding: one value, or one a channel.")
    antialias = option(
        argtypes.BOOL, True, "Resize as Pillow does. Otherwise as OpenCV, and so YOLO, does."
    )

    def _matrices(self, before: Array, after: Array) -> Array:
        inner = np.rint(before * (after / before).min(axis=1, keepdims=True)).clip(1)
        return np.concatenate([diagonal(inner / before), (after - inner)[..., None] // 2], axis=2)

    def _moved_images(self, images: Value, canvas: Array, forward: Array) -> Value:
        sizes = np.rint(spatial_sizes(images) * forward[:, [1, 0], [1, 0]]).astype(np.int64)
        library, code = "pillow" if self.antialias else "opencv", filter_for(images, self).value
        resized = resized_like(library, images, sizes, code, self.antialias)
        window, axes = Window.whole(resized.shapes.copy()), spatial_axes(images.layout)
        window.start[:, axes], window.extent[:, axes] = -forward[:, ::-1, 2], canvas
        count, channels = len(self.fill_value), images.shapes[:, -1]
        require(
            (channels == count) | (count == 1),
            lambda i: f"`fill_value` has {count} values, for {channels[i]} channels",
        )
        return Copy(resized, window=window, fill=np.array([self.fill_value]))

"""The warps that follow OpenCV: by a homography, and by a table of points."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_sample
from stoker._kernels import borders
from stoker._kernels.warp import tables
from stoker._operators.transforms import matrices
from stoker._operators.warps.affine import GivenMatrix
from stoker._operators.warps.sampling import (
    FOR_MASKS,
    LINEAR,
    MATRIX_INPUT,
    OPENCV_FILTERS,
    filter_among,
    filter_for,
    is_given,
    whole_sizes,
)
from stoker._plans.resample import spatial_sizes
from stoker._plans.tabled import converted
from stoker._plans.warp import Mapping, Sampler, Warp

_FILTER = filter_among(OPENCV_FILTERS)
_FILTER_DOC = f"INTERP_NN, INTERP_LINEAR or INTERP_CUBIC. {FOR_MASKS}"
_TO_CORNER = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_FROM_CORNER = np.linalg.inv(_TO_CORNER)


class _WithOrigin(Operator):
    pixel_origin = option(
        kinds.one_of("corner", "center"),
        "corner",
        "The point of the first pixel that is (0, 0). OpenCV uses its centre.",
    )


class WarpPerspective(GivenMatrix, _WithOrigin, name="experimental.warp_perspective"):
    """Applies a perspective transform, a 3 by 3 matrix for (x, y, 1), to images or frames."""

    inputs = (
        Input("input", "Images or frames.", ("HW", "HWC", "FHWC", "CHW", "FCHW")),
        MATRIX_INPUT,
    )

    size = per_sample(kinds.FLOATS, None, "The output's (H, W), rounded; by default the input's.")
    interp_type = option(_FILTER, LINEAR, _FILTER_DOC)
    border_mode = option(
        kinds.one_of(*borders.OPENCV_NAMES),
        "constant",
        "What lies outside the input. 'reflect' repeats the edge pixel and 'reflect_101' does not.",
    )
    fill_value = option(kinds.FLOATS, [0.0], "A constant border: one value, or one a channel.")

    def plan(self, images: Value, matrix: Batch | None = None) -> Value:
        given = self.given_matrices(matrix, 3, 3)
        if not self.inverse_map:
            given = matrices.inverse_of_square(given)
        if self.pixel_origin == "corner":
            given = _FROM_CORNER @ given @ _TO_CORNER
        maps = np.zeros((len(given), 3, 4))
        maps[..., [0, 1, 3]] = given
        sizes = whole_sizes(self.size, 2) if is_given(self.size) else spatial_sizes(images)
        sampler = Sampler(
            OPENCV_FILTERS[filter_for(images, self)],
            borders.OPENCV_NAMES[self.border_mode],
            self.fill_value or [0.0],
        )
        return Warp(images, sizes, Mapping(tables.PERSPECTIVE, maps), sampler)


class Remap(_WithOrigin, name="experimental.remap"):
    """Takes each output pixel from a listed point of the input. What lies outside is zero."""

    inputs = (
        Input("input", "Images or frames.", ("HWC", "FHWC")),
        Input("mapx", "Each output pixel's x, as (H, W) or (H, W, 1); or those for each frame."),
        Input("mapy", "Each output pixel's y, in the same shape."),
    )

    interp = option(_FILTER, LINEAR, _FILTER_DOC)

    def plan(self, images: Value, mapx: Value, mapy: Value) -> Value:
        if mapx.ndim != mapy.ndim:
            raise ValueError(f"`mapx` has {mapx.ndim} dimensions, but `mapy` has {mapy.ndim}")
        require(
            mapx.shapes == mapy.shapes,
            lambda i: (
                f"`mapx` has shape {mapx.shapes[i].tolist()}, but `mapy` has "
                f"{mapy.shapes[i].tolist()}"
            ),
        )
        points = tuple(converted(points, np.dtype(np.float32)) for points in (mapx, mapy))
        maps = np.full((1, 3, 4), -0.5 if self.pixel_origin == "corner" else 0.0)
        sampler = Sampler(OPENCV_FILTERS[filter_for(images, self, "interp")], borders.CONSTANT)
        return Warp(
            images, _map_sizes(images, mapx), Mapping(tables.LOOKUP, maps, points=points), sampler
        )


def _map_sizes(images: Value, points: Value) -> Array:
    shapes = points.shapes
    if points.ndim == 4 or points.layout.startswith("F"):
        frames = images.shapes[:, 0] if images.layout == "FHWC" else np.ones(len(images), np.int64)
        require(
            (shapes[:, 0] == frames) | (shapes[:, 0] == 1),
            lambda i: f"the maps have {shapes[i, 0]} frames, but the input has {frames[i]}",
        )
        shapes = shapes[:, 1:]
    require(
        (shapes[:, 2:] == 1).all(axis=1) & (shapes.shape[1] in (2, 3)),
        lambda i: f"a map's shape must be (H, W) or (H, W, 1), got {shapes[i].tolist()}",
    )
    return shapes[:, :2]

"""Warps: affine, by a homography, by a table of points, and special effects.

Those by a homography and by a table follow OpenCV.
"""

import math
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from stoker._compute.provenance import holds_ids
from stoker._compute.resample.plan import spatial_sizes
from stoker._compute.tabled import converted
from stoker._compute.warp.plan import (
    CUBIC,
    JITTER,
    LINEAR,
    LOOKUP,
    NEAREST,
    NEAREST_EVEN,
    PERSPECTIVE,
    SPHERE,
    WARP_BYTES_KERNEL,
    WAVES,
    Interpolation,
    Warp,
    WarpMap,
)
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator, Seeded
from stoker._core.schema import REQUIRED, Input, Needs, option, per_frame, per_sample
from stoker._jit.records import CONSTANT, OPENCV_NAMES
from stoker._operators.checks import require_finite
from stoker._operators.geometry.transforms import (
    apply,
    as_matrices,
    inverse,
    inverse_of_square,
    mapping_point,
    matrix_argument,
    rotation_matrices,
    to_radians,
)

INTERP_NN, INTERP_LINEAR, INTERP_CUBIC = list(DALIInterpType)[:3]
FILTERS = {INTERP_NN: NEAREST, INTERP_LINEAR: LINEAR}
# The warps that DALI models on OpenCV round halves to even, as OpenCV does.
OPENCV_FILTERS = {INTERP_NN: NEAREST_EVEN, INTERP_LINEAR: LINEAR, INTERP_CUBIC: CUBIC}

FOR_MASKS = "For a mask, the default is INTERP_NN."

_LARGEST_SIZE = 2**24  # from here on, float32 cannot tell pixels apart

MATRIX_INPUT = Input(
    "matrix_input",
    "In place of `matrix`. It is read on the host, which waits for it if it is on a GPU.",
    needs=Needs.DATA,
    optional=True,
    per_frame=True,
)

_IMAGES = Input("input", "Images, frames or volumes.", ("HWC", "FHWC", "DHWC", "FDHWC"))


def filter_among(filters: dict[DALIInterpType, int]) -> argtypes.ArgType[DALIInterpType]:
    def parse(value: object) -> DALIInterpType:
        if (member := argtypes.INTERP_TYPE.parse(value)) not in filters:
            raise ValueError(f"must be {' or '.join(f.name for f in filters)}, got {member.name}")
        return member

    return replace(argtypes.INTERP_TYPE, parse=parse)


def filter_for(images: Value, operator: Operator, name: str = "interp_type") -> DALIInterpType:
    """Returns the filter that the argument `name` gives. For a mask, the default is nearest."""
    return (
        INTERP_NN if name not in operator.given and holds_ids(images) else getattr(operator, name)
    )


def whole_sizes(size: Array, count: int) -> Array:
    """Returns a `size` argument, checked and rounded to whole pixels."""
    if size.shape[1] != count:
        raise ValueError(f"`size` must have {count} values, got {size.shape[1]}")
    require(
        (size > 0) & (size <= _LARGEST_SIZE),
        lambda i: f"`size` must be positive and at most {_LARGEST_SIZE}, got {of_sample(size, i)}",
    )
    return np.maximum(size.astype(np.float64) + 0.5, 1).astype(np.int64)


def is_given(size: Array | None) -> TypeGuard[Array]:
    """Whether an argument has values. DALI's default is an empty list, which programs pass on."""
    return size is not None and size.size > 0


class _Affine(Operator):
    size = per_sample(argtypes.FLOATS, None, "The output's (H, W) or (D, H, W), rounded.")
    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default the input's.")
    interp_type = option(
        filter_among(FILTERS), INTERP_LINEAR, f"INTERP_NN or INTERP_LINEAR. {FOR_MASKS}"
    )
    fill_value = option(
        argtypes.FLOAT, None, "The value outside the input. Without one, edge pixels are repeated."
    )

    kernels = (WARP_BYTES_KERNEL,)

    def warp(self, images: Value, sizes: Array, to_source: Array) -> Warp:
        interpolation = Interpolation(FILTERS[filter_for(images, self)])
        if self.fill_value is not None:
            interpolation = Interpolation(interpolation.filter, CONSTANT, [self.fill_value])
        return Warp(images, sizes, WarpMap.affine(to_source), interpolation, self.dtype)


class GivenMatrix(Operator):
    """A warp whose matrix is an argument or the second input."""

    matrix = matrix_argument("The matrix, or its rows one after another.")
    inverse_map = option(
        argtypes.BOOL,
        True,
        "The matrix maps the output to the input. If False, it maps the other way.",
    )

    def validate(self) -> None:
        is_passed = "matrix" in self.given
        is_passed = is_passed and (not self.is_constant("matrix") or is_given(self.matrix))
        if is_passed == (self.input_count == 2):
            raise TypeError("the matrix must be given once: as `matrix`, or as the second input")

    def given_matrices(self, as_input: HostBatch | None, rows: int, columns: int) -> Array:
        values = self.matrix if as_input is None else as_input.array()
        assert values is not None
        require_finite(matrix=values)
        return as_matrices(values, rows, columns, "matrix")


class WarpAffine(_Affine, GivenMatrix, name="warp_affine"):
    """Applies an affine transform to images, frames or volumes.

    The matrix is 2 by 3 for (x, y), or 3 by 4 for (x, y, z). Coordinates are in pixels, from the
    outer corner of the first one.
    """

    inputs = (_IMAGES, MATRIX_INPUT)

    def plan(self, images: Value, matrix: HostBatch | None = None) -> Value:
        sizes = spatial_sizes(images)
        count = sizes.shape[1]
        given = self.given_matrices(matrix, count, count + 1)
        if is_given(self.size):
            sizes = whole_sizes(self.size, count)
        return self.warp(images, sizes, given if self.inverse_map else inverse(given))


def rotated_canvas(
    sizes: Array, degrees: Array, axis: Array | None = None, sequence_of: Array | None = None
) -> Array:
    """Returns the sizes that hold the rotated samples, outermost axis first.

    The frames of a sequence share their size. Each extent has the parity of the input's axis that
    lies nearest to it, so that a small turn does not blur the middle by half a pixel.
    """
    # As float32, whose rounding decides in DALI which axis is the nearest at 45 degrees.
    radians = (degrees * np.float32(np.pi / 180)).astype(np.float64)
    reach = np.abs(rotation_matrices(radians, axis))[:, ::-1, ::-1]
    canvas = np.ceil(apply(reach, sizes) - 0.01).astype(np.int64)
    is_odd = np.take_along_axis(sizes, reach.argmax(axis=2), axis=1) % 2
    if sequence_of is not None:
        _, firsts, counts = np.unique(sequence_of, return_index=True, return_counts=True)
        canvas = np.maximum.reduceat(canvas, firsts)[sequence_of]
        is_odd = (2 * np.add.reduceat(is_odd, firsts) > counts[:, None])[sequence_of]
    return canvas + (canvas + is_odd) % 2


class Rotate(_Affine, name="rotate"):
    """Turns images, frames or volumes about their centres.

    By default the output is just large enough to hold the result.
    """

    inputs = (_IMAGES,)

    angle = per_frame(
        argtypes.FLOAT,
        REQUIRED,
        "In degrees: anticlockwise for images, and by the right-hand rule for volumes.",
    )
    axis = per_frame(
        argtypes.FLOATS, None, "For volumes only: the (x, y, z) direction to turn about."
    )
    keep_size = option(argtypes.BOOL, False, "Keep the input's size, unless `size` is given.")

    def plan(self, images: Value) -> Value:
        sizes = canvas = spatial_sizes(images)
        is_volume = sizes.shape[1] == 3
        if is_volume and self.axis is None:
            raise ValueError("`axis` is required for volumes")
        require_finite(angle=self.angle)
        axis = self.axis if is_volume else None
        if is_given(self.size):
            canvas = whole_sizes(self.size, sizes.shape[1])
        elif not self.keep_size:
            canvas = rotated_canvas(sizes, self.angle, axis, self.iteration.sequence_of)
        back = rotation_matrices(to_radians(-self.angle if is_volume else self.angle), axis)
        to_source = mapping_point(back, canvas[:, ::-1] / 2, sizes[:, ::-1] / 2)
        return self.warp(images, canvas, to_source)


_FILTER = filter_among(OPENCV_FILTERS)
_FILTER_DOC = f"INTERP_NN, INTERP_LINEAR or INTERP_CUBIC. {FOR_MASKS}"
_TO_CORNER = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_FROM_CORNER = np.linalg.inv(_TO_CORNER)


class _WithOrigin(Operator):
    pixel_origin = option(
        argtypes.one_of("corner", "center"),
        "corner",
        "The point of the first pixel that is (0, 0). OpenCV uses its centre.",
    )


class WarpPerspective(GivenMatrix, _WithOrigin, name="experimental.warp_perspective"):
    """Applies a perspective transform, a 3 by 3 matrix for (x, y, 1), to images or frames."""

    inputs = (
        Input("input", "Images or frames.", ("HW", "HWC", "FHWC", "CHW", "FCHW")),
        MATRIX_INPUT,
    )

    size = per_sample(
        argtypes.FLOATS, None, "The output's (H, W), rounded; by default the input's."
    )
    interp_type = option(_FILTER, INTERP_LINEAR, _FILTER_DOC)
    border_mode = option(
        argtypes.one_of(*OPENCV_NAMES),
        "constant",
        "What lies outside the input. 'reflect' repeats the edge pixel and 'reflect_101' does not.",
    )
    fill_value = option(argtypes.FLOATS, [0.0], "A constant border: one value, or one a channel.")

    def plan(self, images: Value, matrix: HostBatch | None = None) -> Value:
        given = self.given_matrices(matrix, 3, 3)
        if not self.inverse_map:
            given = inverse_of_square(given)
        if self.pixel_origin == "corner":
            given = _FROM_CORNER @ given @ _TO_CORNER
        maps = np.zeros((len(given), 3, 4))
        maps[..., [0, 1, 3]] = given
        sizes = whole_sizes(self.size, 2) if is_given(self.size) else spatial_sizes(images)
        interpolation = Interpolation(
            OPENCV_FILTERS[filter_for(images, self)],
            OPENCV_NAMES[self.border_mode],
            self.fill_value or [0.0],
        )
        return Warp(images, sizes, WarpMap(PERSPECTIVE, maps), interpolation)


class Remap(_WithOrigin, name="experimental.remap"):
    """Takes each output pixel from a listed point of the input. What lies outside is zero."""

    inputs = (
        Input("input", "Images or frames.", ("HWC", "FHWC")),
        Input("mapx", "Each output pixel's x, as (H, W) or (H, W, 1); or those for each frame."),
        Input("mapy", "Each output pixel's y, in the same shape."),
    )

    interp = option(_FILTER, INTERP_LINEAR, _FILTER_DOC)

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
        interpolation = Interpolation(OPENCV_FILTERS[filter_for(images, self, "interp")], CONSTANT)
        return Warp(
            images, _map_sizes(images, mapx), WarpMap(LOOKUP, maps, points=points), interpolation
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


class _Distortion(Operator):
    inputs = (Input("input", "Images.", ("HWC",)),)

    mask = per_sample(argtypes.BOOL, True, "Where this is false, the image is left as it is.")
    interp_type = option(filter_among(FILTERS), INTERP_NN, "INTERP_NN or INTERP_LINEAR.")
    fill_value = option(argtypes.FLOAT, 0.0, "The value outside the input.")

    def distort(self, images: Value, kind: int, maps: Array, keys: Array | None = None) -> Value:
        interpolation = Interpolation(FILTERS[self.interp_type], CONSTANT, [self.fill_value])
        mapping = WarpMap(kind, maps, keys, is_applied=self.mask)
        return Warp(images, spatial_sizes(images), mapping, interpolation)


class Water(_Distortion, name="water"):
    """Ripples images: each row slides along a sine wave, and each column along a cosine wave."""

    ampl_x = option(argtypes.FLOAT, 10.0, "How far rows slide, in pixels.")
    ampl_y = option(argtypes.FLOAT, 10.0, "How far columns slide, in pixels.")
    freq_x = option(argtypes.FLOAT, 2 * math.pi / 128, "Radians from one row to the next.")
    freq_y = option(argtypes.FLOAT, 2 * math.pi / 128, "Radians from one column to the next.")
    phase_x = option(argtypes.FLOAT, 0.0, "Radians at the first row.")
    phase_y = option(argtypes.FLOAT, 0.0, "Radians at the first column.")

    def validate(self) -> None:
        for name in ("ampl_x", "ampl_y", "freq_x", "freq_y", "phase_x", "phase_y"):
            if not math.isfinite(getattr(self, name)):
                raise ValueError(f"`{name}` must be finite, got {getattr(self, name)}")

    def plan(self, images: Value) -> Value:
        maps = np.zeros((1, 3, 4))
        maps[0, 0, :3] = self.ampl_x, self.freq_x, self.phase_x
        maps[0, 1, :3] = self.ampl_y, self.freq_y, self.phase_y
        return self.distort(images, WAVES, maps)


class Sphere(_Distortion, name="sphere"):
    """Magnifies the middle of images, as if they were stretched over a ball."""

    def plan(self, images: Value) -> Value:
        sizes, maps = spatial_sizes(images), np.zeros((len(images), 3, 4))
        maps[:, 0, :2] = (sizes[:, ::-1] - 1) / 2
        maps[:, 0, 2] = 1 / (sizes.max(axis=1, initial=2) // 2)
        return self.distort(images, SPHERE, maps)


class Jitter(_Distortion, Seeded, name="jitter"):
    """Takes each pixel from a random point near it."""

    nDegree = option(
        argtypes.at_least(0), 2, "Points are uniform within half this many pixels along each axis."
    )

    def plan(self, images: Value) -> Value:
        maps = np.full((1, 3, 4), float(self.nDegree))
        return self.distort(images, JITTER, maps, self.streams().keys)

"""Finds the parts of a row in a warp's table, and where each output pixel lies in the source."""

import math

import numpy as np

from stoker._kernels.compiling import inline
from stoker._kernels.native import Real, Record, Span, address_of, multiply_add, product, span, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.warp.tables import (
    AFFINE,
    AXIS,
    FILL,
    JITTER,
    PERSPECTIVE,
    SPHERE,
    WARP,
    WAVES,
)
from stoker._kernels.windows import uniform

Point = tuple[Real, Real]

_AXES_AT = WARP.itemsize
_MAP_AT = _AXES_AT + 3 * AXIS.itemsize
_FILLS_AT = _MAP_AT + 12 * 4
HALF = np.float32(0.5)


@inline
def axes_of(head: Record) -> Span:
    return span(address_of(head) + _AXES_AT, 3, AXIS)


@inline
def fill_of(head: Record, plane: int, channel: int) -> Record:
    fills = span(address_of(head) + _FILLS_AT, head.fill_count, FILL)
    return fills[plane % head.planes_per_frame + channel if head.fill_count > 1 else 0]


@inline
def map_of(head: Record) -> Span:
    return span(address_of(head) + _MAP_AT, 12, np.float32)


@inline
def single(position: int) -> Real:
    return np.float32(np.int32(position))


@inline
def row_origin(numbers: Span, row: int, y: int, z: int) -> Real:
    """One coordinate of an affine map, where x is zero."""
    depth = multiply_add(single(z), numbers[4 * row + 2], numbers[4 * row + 3])
    return multiply_add(single(y), numbers[4 * row + 1], depth)


@inline
def _affine(numbers: Span, row: int, x: int, y: int, z: int) -> Real:
    return multiply_add(single(x), numbers[4 * row], row_origin(numbers, row, y, z))


@inline
def wave(numbers: Span, row: int, position: int) -> Real:
    """How far a row (0) or a column (1) of the output is moved along itself."""
    angle = np.float64(multiply_add(single(position), numbers[4 * row + 1], numbers[4 * row + 2]))
    height = math.cos(angle) if row else math.sin(angle)
    return multiply_add(height, numbers[4 * row], -HALF)


@inline
def on_sphere(centre: Point, curvature: Real, x: int, y: int) -> Point:
    across, down = single(x) - centre[0], single(y) - centre[1]
    scale = product(math.sqrt(multiply_add(across, across, product(down, down))), curvature)
    return multiply_add(across, scale, centre[0]), multiply_add(down, scale, centre[1])


@inline
def jittered(key: int, spread: Real, pixel: int, x: int, y: int) -> Point:
    return (
        multiply_add(uniform(key, 2 * pixel) - 0.5, spread, single(x)),
        multiply_add(uniform(key, 2 * pixel + 1) - 0.5, spread, single(y)),
    )


@inline
def listed_points(head: Record, operands: int, frame: int, y: int) -> tuple[Span, Span, int]:
    """A look-up's x and y, and where a row of the output starts in them."""
    axes = axes_of(head)
    xs = view(operand_bytes(operands, 2), np.float32)
    ys = view(operand_bytes(operands, 3), np.float32)
    area = axes[0].whole * axes[1].whole
    return xs, ys, (frame * area if xs.size > area else 0) + y * axes[0].whole


@inline
def source_point(
    head: Record, operands: int, frame: int, x: int, y: int, z: int
) -> tuple[Real, Real, Real]:
    numbers, depth = map_of(head), np.float32(0)
    if head.mapping == AFFINE:
        point = _affine(numbers, 0, x, y, z), _affine(numbers, 1, x, y, z)
        depth = _affine(numbers, 2, x, y, z)
    elif head.mapping == PERSPECTIVE:
        divisor = _affine(numbers, 2, x, y, z)
        point = _affine(numbers, 0, x, y, z) / divisor, _affine(numbers, 1, x, y, z) / divisor
    elif head.mapping == WAVES:
        point = single(x) + wave(numbers, 0, y), wave(numbers, 1, x) + single(y)
    elif head.mapping == SPHERE:
        point = on_sphere((numbers[0], numbers[1]), numbers[2], x, y)
    elif head.mapping == JITTER:
        point = jittered(head.key, numbers[0], y * axes_of(head)[0].whole + x, x, y)
    else:
        xs, ys, first = listed_points(head, operands, frame, y)
        point = xs[first + x] + numbers[0], ys[first + x] + numbers[0]
    return point[0], point[1], depth

"""The reference for warps: where each pixel lies in the source, and its value.

This is the GPU's kernel, and what the CPU's vectorised kernel is tested against.
"""

import math

import numpy as np

from stoker._compute.warp.plan import (
    AFFINE,
    AXIS,
    CUBIC,
    FILL,
    JITTER,
    LINEAR,
    NEAREST_EVEN,
    PERSPECTIVE,
    SPHERE,
    WARP,
    WAVES,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    constant_table,
    floor,
    multiply_add,
    product,
    quotient,
    record,
    span,
    view,
)
from stoker._jit.elements import (
    load_bits,
    load_single,
    store_bits,
    store_single,
    type_sizes,
    within,
)
from stoker._jit.random import uniform
from stoker._jit.system import operand_bytes

Point = tuple[Real, Real]

_AXES_AT = WARP.itemsize
_MAP_AT = _AXES_AT + 3 * AXIS.itemsize
_FILLS_AT = _MAP_AT + 12 * 4
HALF = np.float32(0.5)

# Points are clamped to this, NaN to its negative, so that a pixel's index fits in 32 bits.
FARTHEST = np.float32(2**29)

# The weights of a cubic's last three taps, as factors of the fraction's cube, square and itself.
cubic_factors = constant_table(
    [[1.25, -2.25, 0, 1], [-1.25, 1.5, 0.75, 0], [0.75, -0.75, 0, 0]], np.float32
)

# Along one axis: the first tap's pixel, and how far the point lies past the pixel before it.
Taps = tuple[int, Real]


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
    """Returns how far a row (0) or a column (1) of the output is moved along itself."""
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


@inline
def tap_count(head: Record) -> int:
    return 4 if head.filter == CUBIC else 2


@inline
def _clamped(position: Real) -> Real:
    return min(position, FARTHEST) if position > -FARTHEST else -FARTHEST


@inline
def _nearest(head: Record, position: Real) -> int:
    shifted = _clamped(position) + HALF
    pixel = int(floor(shifted))
    return pixel & -2 if head.filter == NEAREST_EVEN and floor(shifted) == shifted else pixel


@inline
def _taps(head: Record, position: Real) -> Taps:
    position = _clamped(position)
    before = floor(position)
    return int(before) - (1 if head.filter == CUBIC else 0), position - before


@inline
def _stored_index(border: int, axis: Record, pixel: int) -> int:
    """Returns a pixel's index along an axis in memory, by the border rule; -1 for the fill."""
    pixel = within(pixel, axis.size, border)
    if pixel < 0:
        return -1
    return min(max(pixel - axis.stored_start, 0), axis.stored_extent - 1)


@inline
def _inward(head: Record, outer: int, axis: Record, pixel: int) -> int:
    """Extends an index by one axis."""
    index = _stored_index(head.border, axis, pixel)
    return -1 if outer < 0 or index < 0 else outer * axis.stored_extent + index


@inline
def _mix(
    head: Record, mixed: tuple[Real, Real], value: Real, tap: int, past: Real
) -> tuple[Real, Real]:
    """Folds in one tap, and returns the first tap's value and the total.

    Weighing differences from the first tap leaves flat areas exactly flat.
    """
    if tap == 0:
        return value, value
    weight = past
    if head.filter == CUBIC:
        weight = cubic_factors()[4 * tap - 4]
        for power in range(1, 4):
            weight = multiply_add(weight, past, cubic_factors()[4 * tap - 4 + power])
    return mixed[0], multiply_add(value - mixed[0], weight, mixed[1])


@inline
def _blend(head: Record, source: Span, plane: int, channel: int, taps: tuple[Taps, ...]) -> Real:
    axes, fill = axes_of(head), fill_of(head, plane, channel).real
    volume = area = line = fill, fill
    for z in range(tap_count(head) if head.is_volume else 1):
        in_volume = _inward(head, plane, axes[2], taps[2][0] + z) if head.is_volume else plane
        for y in range(tap_count(head)):
            in_area = _inward(head, in_volume, axes[1], taps[1][0] + y)
            for x in range(tap_count(head)):
                pixel, value = _inward(head, in_area, axes[0], taps[0][0] + x), fill
                if pixel >= 0:
                    value = load_single(source, pixel * head.channels + channel, head.source_type)
                line = _mix(head, line, value, x, taps[0][1])
            area = _mix(head, area, line[1], y, taps[1][1])
        volume = _mix(head, volume, area[1], z, taps[2][1])
    return volume[1]


@inline
def _split(number: int, axis: Record) -> tuple[int, int]:
    """Splits an output pixel's index into the outer index and the coordinate on `axis`."""
    rest = quotient(number, axis.extent)
    return rest, axis.start + number - rest * axis.extent


@routine
def warp_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, WARP)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return
    channels, size = head.channels, type_sizes()[head.target_type]
    for pixel in range(first, quotient(target.size, size * channels), stride):
        rest, x = _split(pixel, axes[0])
        rest, y = _split(rest, axes[1])
        plane, z = _split(rest, axes[2])
        point = source_point(head, operands, quotient(plane, head.planes_per_frame), x, y, z)
        if head.filter >= LINEAR:
            taps = _taps(head, point[0]), _taps(head, point[1]), _taps(head, point[2])
            for channel in range(channels):
                value = _blend(head, source, plane, channel, taps)
                store_single(target, pixel * channels + channel, head.target_type, value)
        else:
            index = plane
            for axis in range(2 if head.is_volume else 1, -1, -1):
                index = _inward(head, index, axes[axis], _nearest(head, point[axis]))
            for channel in range(channels):
                if index < 0:
                    bits = fill_of(head, plane, channel).bits
                else:
                    bits = load_bits(source, index * channels + channel, size)
                store_bits(target, pixel * channels + channel, size, bits)

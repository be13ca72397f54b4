"""The plain definition of a warp, one pixel at a time.

This is the GPU's kernel, and what the CPU's vectorised kernel is tested against.
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_bits, load_single, store_bits, store_single, type_sizes
from stoker._kernels.folding import within
from stoker._kernels.native import (
    Real,
    Record,
    Span,
    constant_table,
    floor,
    multiply_add,
    quotient,
    record,
)
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE
from stoker._kernels.warp.mappings import HALF, axes_of, fill_of, source_point
from stoker._kernels.warp.tables import CUBIC, LINEAR, NEAREST_EVEN, WARP

# Points are clamped to this, NaN to its negative, so that a pixel's number fits in 32 bits.
FARTHEST = np.float32(2**29)

# The weights of a cubic's last three taps, as factors of the fraction's cube, square and itself.
cubic_factors = constant_table(
    [[1.25, -2.25, 0, 1], [-1.25, 1.5, 0.75, 0], [0.75, -0.75, 0, 0]], np.float32
)

# Along one axis: the first tap's pixel, and how far the point lies past the pixel before it.
Taps = tuple[int, Real]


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
    """Where a pixel of the endless source is in memory; negative if it is the fill value."""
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
    """The first tap's value and the total. Weighing differences leaves flat areas exactly flat."""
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
    """Takes the innermost axis off an output pixel's number."""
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


def warp_plainly(row: int, operands: int, workspace: int) -> int:
    warp_pixels(row, operands, 0, 1)
    return DONE

"""Lists an axis's taps for the CPU's kernel, `LANES` positions at a time.

Taps go in pairs. A pair has four int32 fields: its two source pixels, the high parts of its two
weights, and their low parts. Each field holds `LANES` positions side by side.
"""

import numpy as np

from stoker._compute.fixed_resample.plan import PILLOW
from stoker._compute.fixed_resample.weights import (
    ONE,
    divisor,
    fixed,
    picked,
    raw_weight,
    reach_of,
    torch_unit,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, constant_table, quotient, split, view
from stoker._jit.simd import LANES, Vector
from stoker._jit.simd.lanes import greater, lesser
from stoker._jit.system import round_up

LOW_BITS = 11  # a weight is split, so that each part fits in int16
PAIR = 4 * LANES
_lane_numbers = constant_table(range(LANES), np.float64)

# The table, the pairs for each position (zero if pixels are picked), and the range that is read.
Taps = tuple[Span, int, int, int]


@inline
def _most_taps(axis: Record) -> int:
    return round_up(min(int(2 * axis.radius) + 2, axis.source_size), 2)


@inline
def table_bytes(axis: Record, window: Record) -> int:
    return 8 * _most_taps(axis) * (round_up(window.extent, LANES) + LANES)


@inline
def first_field(pairs: int, position: int) -> int:
    """Returns where a position's taps begin in the table."""
    return quotient(position, LANES) * PAIR * max(pairs, 1) + (position & (LANES - 1))


@inline
def _positions(index: int, start: int, extent: int, is_flipped: bool) -> Vector:
    """Returns a window's positions from `index` on, repeating the last."""
    inside = lesser(simd.load(_lane_numbers(), 0, LANES) + index, extent - 1)
    return inside * -1.0 + (start + extent - 1) if is_flipped else inside + start


@inline
def _largest(values: Vector, reals: Span) -> float:
    simd.store(reals, 0, values)
    largest = 0.0
    for lane in range(LANES):
        largest = max(largest, reals[lane])
    return largest


@routine
def _weigh(reals: Span, axis: Record, positions: Vector, count: int) -> tuple[Vector, Vector]:
    """Stores `count` raw weights. Returns their divisor, and the most that one has been."""
    reach = reach_of(axis, positions)
    total = largest = simd.splat(0, np.float64, LANES)
    for tap in range(count):
        weight, peak = raw_weight(axis, reach, reach[0] + tap)
        simd.store(reals, tap * LANES, weight)
        total, largest = total + weight, greater(largest, peak)
    return divisor(axis, total), largest


@routine
def list_taps(memory: Span, axis: Record, window: Record) -> Taps:
    """Lists the taps of a window's positions, in the order that they are written."""
    start, extent, is_flipped = window.start, window.extent, window.is_flipped != 0
    front, rest = split(memory, 8 * LANES * _most_taps(axis))
    reals, table = view(front, np.float64), view(rest, np.int32)
    if axis.radius == 0:
        low, place = picked(axis, start, 0, axis.step * 0.5)
        pixel = low
        for index in range(extent):
            pixel, place = picked(axis, start + index, start + max(index - 1, 0), place)
            table[first_field(0, extent - 1 - index if is_flipped else index)] = pixel
        return table, 0, low, pixel + 1

    unit, most = ONE, simd.splat(0, np.float64, LANES)
    if axis.style != PILLOW:
        for index in range(0, axis.size, LANES):
            positions = _positions(index, 0, axis.size, False)
            total, largest = _weigh(reals, axis, positions, _most_taps(axis))
            most = greater(most, largest / total)
        unit, most = torch_unit(_largest(most, reals)), most * 0.0
    for index in range(0, extent, LANES):
        first, end, _ = reach_of(axis, _positions(index, start, extent, is_flipped))
        most = greater(most, end - first)
    pairs = (int(_largest(most, reals)) + 1) >> 1
    for index in range(0, extent, LANES):
        positions = _positions(index, start, extent, is_flipped)
        first, end, _ = reach_of(axis, positions)
        total, _ = _weigh(reals, axis, positions, 2 * pairs)
        for pair in range(pairs):
            at = first_field(pairs, index) + pair * PAIR
            one = simd.load(reals, 2 * pair * LANES, LANES) / total
            other = simd.load(reals, (2 * pair + 1) * LANES, LANES) / total
            a, b = _whole(fixed(one, unit)), _whole(fixed(other, unit))
            # A tap that only fills the list has no weight, and reads the last pixel again.
            simd.store(table, at, _whole(lesser(first + 2 * pair, end - 1.0)))
            simd.store(table, at + LANES, _whole(lesser(first + (2 * pair + 1), end - 1.0)))
            simd.store(table, at + 2 * LANES, (a >> LOW_BITS) & 0xFFFF | (b >> LOW_BITS) << 16)
            mask = (1 << LOW_BITS) - 1
            simd.store(table, at + 3 * LANES, a & mask | (b & mask) << 16)
    lowest, highest = (extent - 1, 0) if is_flipped else (0, extent - 1)
    last_tap = first_field(pairs, highest) + (pairs - 1) * PAIR + LANES
    return table, pairs, table[first_field(pairs, lowest)], table[last_tap] + 1


@inline
def _whole(values: Vector) -> Vector:
    return simd.convert(values, np.int32)

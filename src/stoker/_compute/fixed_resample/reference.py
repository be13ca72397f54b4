"""The reference for fixed-point resizing, one pixel at a time."""

import numpy as np

from stoker._compute.copy.plan import GATHER
from stoker._compute.copy.reference import axes_of, coordinate, target_stride, write_element
from stoker._compute.fixed_resample.plan import PASS, PILLOW, SETTING
from stoker._compute.fixed_resample.weights import (
    BITS,
    ONE,
    Reach,
    divisor,
    fixed,
    picked,
    raw_weight,
    reach_of,
    torch_unit,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, quotient, record, span
from stoker._jit.system import operand_bytes

SETTING_SIZE, _PASSES_SIZE = SETTING.itemsize, SETTING["passes"].itemsize
HALF = 1 << (BITS - 1)

Pixel = tuple[int, int, int, int]
Taps = tuple[Reach, float]  # with the divisor of their weights


@inline
def passes_of(row: int) -> Span:
    """Returns a row's passes: down, and across."""
    return span(row + SETTING_SIZE - _PASSES_SIZE, 2, PASS)


@routine
def taps_of(axis: Record, position: int) -> Taps:
    if axis.radius == 0:
        pixel = np.float64(picked(axis, position, 0, axis.step * 0.5)[0])
        return (pixel, pixel + 1, pixel), 1.0
    reach, total = reach_of(axis, np.float64(position)), 0.0
    for tap in range(int(reach[0]), int(reach[1])):
        total += raw_weight(axis, reach, np.float64(tap))[0]
    return reach, divisor(axis, total)


@routine
def largest_weight(axis: Record, position: int) -> float:
    (reach, total), largest = taps_of(axis, position), 0.0
    for tap in range(int(reach[0]), int(reach[1])):
        largest = max(largest, raw_weight(axis, reach, np.float64(tap))[1] / total)
    return largest


@routine
def _unit(axis: Record) -> float:
    if axis.style == PILLOW or axis.radius == 0:
        return ONE
    largest = 0.0
    for position in range(axis.size):
        largest = max(largest, largest_weight(axis, position))
    return torch_unit(largest)


@routine
def weight_of(axis: Record, taps: Taps, tap: int, unit: float) -> int:
    if axis.radius == 0:
        return int(ONE)
    return int(fixed(raw_weight(axis, taps[0], np.float64(tap))[0] / taps[1], unit))


@inline
def _add(sums: Pixel, pixel: Pixel, weight: int) -> Pixel:
    a, b, c, d = pixel
    return sums[0] + a * weight, sums[1] + b * weight, sums[2] + c * weight, sums[3] + d * weight


@inline
def _level(total: int) -> int:
    return min(max((total + HALF) >> BITS, 0), 255)


@inline
def _levels(sums: Pixel) -> Pixel:
    return _level(sums[0]), _level(sums[1]), _level(sums[2]), _level(sums[3])


@inline
def _load(source: Span, at: int, last: int) -> Pixel:
    """Returns four channels, repeating the last if there are fewer."""
    return source[at], source[at + min(1, last)], source[at + min(2, last)], source[at + last]


@routine
def resize_pixels(row: int, operands: int, first: int, stride: int) -> None:
    setting, passes, head = record(row, SETTING), passes_of(row), record(row + SETTING_SIZE, GATHER)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    width, channels = axes[1].extent, axes[2].extent
    if target.size == 0 or first >= axes[0].extent * width:
        return
    inner = 0 if setting.is_height_first else 1  # the axis of the first pass
    outer, steps = 1 - inner, (axes[1].stored_extent * channels, channels)
    inner_unit, outer_unit = _unit(passes[inner]), _unit(passes[outer])
    for pixel in range(first, axes[0].extent * width, stride):
        y = quotient(pixel, width)
        at = y, pixel - y * width
        inner_taps = taps_of(passes[inner], coordinate(axes[inner], at[inner]))
        outer_taps = taps_of(passes[outer], coordinate(axes[outer], at[outer]))
        sums = 0, 0, 0, 0
        for line in range(int(outer_taps[0][0]), int(outer_taps[0][1])):
            start, partial = (line - axes[outer].stored_start) * steps[outer], (0, 0, 0, 0)
            for tap in range(int(inner_taps[0][0]), int(inner_taps[0][1])):
                index = start + (tap - axes[inner].stored_start) * steps[inner]
                weight = weight_of(passes[inner], inner_taps, tap, inner_unit)
                partial = _add(partial, _load(source, index, channels - 1), weight)
            weight = weight_of(passes[outer], outer_taps, line, outer_unit)
            sums = _add(sums, _levels(partial), weight)
        place = at[0] * target_stride(axes, 0) + at[1] * target_stride(axes, 1)
        for channel in range(channels):
            level = np.float32(_level(sums[channel]))
            write_element(head, target, place + channel * target_stride(axes, 2), channel, level)

"""The plain definitions of copying and resampling: one element, or one pixel, at a time.

These are the GPU's kernels, and what the CPU's vectorised kernels are tested against. Each does
every `stride`-th item of a sample, starting with item `first`.
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import (
    convert_element,
    highest_values,
    is_real,
    load_single,
    lowest_values,
    round_half_away,
    store_real,
    store_single,
    type_sizes,
)
from stoker._kernels.filters import coordinate, first_tap, stored_index, tap_count, tap_weight
from stoker._kernels.gather import axes_of, channel_of, source_stride, target_stride
from stoker._kernels.native import Real, Record, Span, multiply_add, product, quotient, record
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE, GATHER, INT32, INT64, NEAREST, UINT32, UINT64

# An output position's first source pixel, that pixel's depth in the filter, and the factor that
# makes the weights add up to one.
Taps = tuple[int, Real, Real]


@inline
def _write(head: Record, target: Span, place: int, channel: int, value: Real) -> None:
    if head.is_scaled:
        value = product(value, channel_of(head, channel).scale) + channel_of(head, channel).shift
    store_single(target, place, head.target_type, value)


@routine
def copy_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, GATHER)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    for element in range(first, quotient(target.size, type_sizes()[head.target_type]), stride):
        index = channel = 0
        is_inside = True
        for number in range(axes.size):
            axis, rest = axes[number], quotient(element, target_stride(axes, number))
            position = rest - quotient(rest, axis.extent) * axis.extent
            stored = coordinate(axis, position)
            stored += (stored - axis.start) * axis.gap - axis.stored_start
            is_inside = is_inside and 0 <= stored < axis.stored_extent
            index = index * axis.stored_extent + stored
            channel = position if number == head.channel_axis else channel
        if not is_inside:
            store_real(target, element, head.target_type, channel_of(head, channel).fill)
        elif head.is_scaled:
            _write(head, target, element, channel, load_single(source, index, head.source_type))
        else:
            convert_element(target, element, head.target_type, source, index, head.source_type)


@inline
def _taps(axis: Record, position: int, is_row: bool) -> Taps:
    first, depth = first_tap(axis, coordinate(axis, position), is_row)
    total = np.float32(0)
    for tap in range(tap_count(axis)):
        total += tap_weight(axis, first, depth, tap)
    return first, depth, np.float32(1) / total


@inline
def _tap(axis: Record, taps: Taps, number: int) -> tuple[int, Real]:
    """A tap's pixel in the source, and its weight."""
    first, depth, unit = taps
    return stored_index(axis, first + number), tap_weight(axis, first, depth, number) * unit


@inline
def _add(totals: tuple[Real, ...], values: tuple[Real, ...], weight: Real) -> tuple[Real, ...]:
    return (
        multiply_add(values[0], weight, totals[0]),
        multiply_add(values[1], weight, totals[1]),
        multiply_add(values[2], weight, totals[2]),
    )


@inline
def _load_channels(source: Span, index: int, count: int, code: int) -> tuple[Real, ...]:
    """Three channels, repeating the last if there are fewer."""
    return (
        load_single(source, index, code),
        load_single(source, index + min(1, count - 1), code),
        load_single(source, index + min(2, count - 1), code),
    )


@inline
def _blend(
    head: Record, source: Span, start: int, count: int, taps: tuple[Taps, ...]
) -> tuple[Real, ...]:
    """Up to three channels of a pixel, which share their weights."""
    axes, x = axes_of(head), head.first_spatial + head.spatial_count - 1
    across, down, deep = axes[x], axes[x - 1], axes[head.first_spatial]
    channels, zeros = source_stride(axes, x), (np.float32(0), np.float32(0), np.float32(0))
    length = channels * across.stored_extent
    totals: tuple[Real, ...] = zeros
    for tap_x in range(tap_count(across)):
        source_x, weight_x = _tap(across, taps[2], tap_x)
        column: tuple[Real, ...] = zeros
        for tap_y in range(tap_count(down)):
            source_y, weight_y = _tap(down, taps[1], tap_y)
            index = start + source_y * length + source_x * channels
            pixel: tuple[Real, ...] = zeros
            if head.spatial_count == 2:
                pixel = _load_channels(source, index, count, head.source_type)
            else:
                for tap_z in range(tap_count(deep)):
                    source_z, weight_z = _tap(deep, taps[0], tap_z)
                    in_plane = index + source_z * length * down.stored_extent
                    voxel = _load_channels(source, in_plane, count, head.source_type)
                    pixel = _add(pixel, voxel, weight_z)
            column = _add(column, pixel, weight_y)
        totals = _add(totals, column, weight_x)
    return totals


@inline
def _rounded(value: Real, code: int) -> Real:
    if is_real(code):
        return value
    whole = int(round_half_away(np.float64(value)))
    return np.float32(min(max(whole, lowest_values()[code]), highest_values()[code]))


@inline
def picks_exactly(head: Record) -> bool:
    """Whether the nearest elements are copied, since float32 would change them on the way."""
    code = head.source_type
    is_exact = code in (INT32, UINT32, INT64, UINT64) and head.rounded_type == code
    for number in range(head.first_spatial, head.first_spatial + head.spatial_count):
        is_exact &= axes_of(head)[number].filter == NEAREST
    return is_exact and not head.is_scaled


@inline
def _nearest_index(head: Record, taps: tuple[Taps, ...]) -> int:
    axes, index = axes_of(head), 0
    for number in range(head.first_spatial, head.first_spatial + head.spatial_count):
        first = taps[number - head.first_spatial + 3 - head.spatial_count][0]
        index += stored_index(axes[number], first) * source_stride(axes, number)
    return index


@routine
def resample_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, GATHER)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    x = head.first_spatial + head.spatial_count - 1
    if target.size == 0:
        return
    channels, is_picked = source_stride(axes, x), picks_exactly(head)
    channel_stride = target_stride(axes, x + 1) if channels > 1 else 0
    for pixel in range(
        first, quotient(target.size, type_sizes()[head.target_type] * channels), stride
    ):
        rest, start, place, outer_channel = pixel, 0, 0, 0
        across = down = deep = (0, np.float32(0), np.float32(0))
        for number in range(x, -1, -1):
            axis, outer = axes[number], quotient(rest, axes[number].extent)
            position, rest = rest - outer * axis.extent, outer
            place += position * target_stride(axes, number)
            if number < head.first_spatial:
                start += stored_index(axis, coordinate(axis, position)) * source_stride(
                    axes, number
                )
                outer_channel = position if number == head.channel_axis else outer_channel
            else:
                taps = _taps(axis, position, number == x)
                across = taps if number == x else across
                down = taps if number == x - 1 else down
                deep = taps if number == x - 2 else deep
        if is_picked:
            start += _nearest_index(head, (deep, down, across))
            for channel in range(channels):
                at, code = place + channel * channel_stride, head.source_type
                convert_element(target, at, head.target_type, source, start + channel, code)
            continue
        for group in range(0, channels, 3):
            values = _blend(head, source, start + group, channels - group, (deep, down, across))
            for channel in range(group, min(group + 3, channels)):
                value = _rounded(values[channel - group], head.rounded_type)
                _write(
                    head, target, place + channel * channel_stride, outer_channel + channel, value
                )


def copy_plainly(row: int, operands: int, workspace: int) -> int:
    copy_elements(row, operands, 0, 1)
    return DONE


def resample_plainly(row: int, operands: int, workspace: int) -> int:
    resample_pixels(row, operands, 0, 1)
    return DONE

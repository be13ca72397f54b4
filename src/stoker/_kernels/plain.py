"""The plain definitions of copying and resampling: one output element at a time.

They say what the vectorised kernels must compute, and the tests hold those to them.
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import (
    convert_element,
    highest_values,
    is_real,
    load_real,
    lowest_values,
    round_half_away,
    store_real,
    type_sizes,
)
from stoker._kernels.filters import coordinate, first_tap, stored_index, tap_count, tap_weight
from stoker._kernels.gather import axes_of, channel_of, source_stride, target_stride
from stoker._kernels.native import Real, Record, Span, multiply_add, quotient, record
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE, GATHER


@inline
def _position(axes: Span, axis: int, element: int) -> int:
    """An output element's index along one of the window's axes."""
    rest = quotient(element, target_stride(axes, axis))
    return rest - quotient(rest, axes[axis].extent) * axes[axis].extent


@inline
def _channel(head: Record, element: int) -> Record:
    has_own = head.channel_count > 1
    return channel_of(head, _position(axes_of(head), head.channel_axis, element) if has_own else 0)


@inline
def _write(head: Record, target: Span, element: int, value: Real) -> None:
    if head.is_scaled:
        channel = _channel(head, element)
        value = value * channel.scale + channel.shift
    store_real(target, element, head.target_type, value)


@routine
def copy_element(head: Record, target: Span, source: Span, element: int) -> None:
    axes, index = axes_of(head), 0
    for number in range(axes.size):
        axis = axes[number]
        stored = coordinate(axis, _position(axes, number, element)) - axis.stored_start
        if not 0 <= stored < axis.stored_extent:
            store_real(target, element, head.target_type, _channel(head, element).fill)
            return
        index = index * axis.stored_extent + stored
    if head.is_scaled:
        _write(head, target, element, np.float32(load_real(source, index, head.source_type)))
    else:
        convert_element(target, element, head.target_type, source, index, head.source_type)


@routine
def _taps(axes: Span, number: int, element: int, is_row: bool) -> tuple[int, Real, Real]:
    """The first source pixel, its depth in the filter, and the factor that normalises weights."""
    axis = axes[number]
    first, depth = first_tap(axis, coordinate(axis, _position(axes, number, element)), is_row)
    total = np.float32(0)
    for tap in range(tap_count(axis)):
        total += tap_weight(axis, depth, tap)
    return first, depth, np.float32(1) / total


@routine
def resample_element(head: Record, target: Span, source: Span, element: int) -> None:
    axes, index = axes_of(head), 0
    x = head.first_spatial + head.spatial_count - 1
    y, z = x - 1, head.first_spatial
    for number in range(axes.size):
        if not z <= number <= x:
            stored = stored_index(
                axes[number], coordinate(axes[number], _position(axes, number, element))
            )
            index += stored * source_stride(axes, number)
    first_x, depth_x, unit_x = _taps(axes, x, element, True)
    first_y, depth_y, unit_y = _taps(axes, y, element, False)
    first_z, depth_z, unit_z = _taps(axes, z, element, False)

    value = np.float32(0)
    for tap_x in range(tap_count(axes[x])):
        column = np.float32(0)
        in_column = index + stored_index(axes[x], first_x + tap_x) * source_stride(axes, x)
        for tap_y in range(tap_count(axes[y])):
            at = in_column + stored_index(axes[y], first_y + tap_y) * source_stride(axes, y)
            pixel = np.float32(load_real(source, at, head.source_type) if z == y else 0)
            for tap_z in range(0 if z == y else tap_count(axes[z])):
                in_plane = at + stored_index(axes[z], first_z + tap_z) * source_stride(axes, z)
                voxel = load_real(source, in_plane, head.source_type)
                pixel = multiply_add(voxel, tap_weight(axes[z], depth_z, tap_z) * unit_z, pixel)
            column = multiply_add(pixel, tap_weight(axes[y], depth_y, tap_y) * unit_y, column)
        value = multiply_add(column, tap_weight(axes[x], depth_x, tap_x) * unit_x, value)

    code = head.rounded_type
    if not is_real(code):
        whole = int(round_half_away(np.float64(value)))
        value = np.float32(min(max(whole, lowest_values()[code]), highest_values()[code]))
    _write(head, target, element, value)


def copy_plainly(row: int, operands: int, workspace: int) -> int:
    head, target = record(row, GATHER), operand_bytes(operands, 0)
    for element in range(target.size // type_sizes()[head.target_type]):
        copy_element(head, target, operand_bytes(operands, 1), element)
    return DONE


def resample_plainly(row: int, operands: int, workspace: int) -> int:
    head, target = record(row, GATHER), operand_bytes(operands, 0)
    for element in range(target.size // type_sizes()[head.target_type]):
        resample_element(head, target, operand_bytes(operands, 1), element)
    return DONE

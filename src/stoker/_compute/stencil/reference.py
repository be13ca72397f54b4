"""The references for the sliding window and for separable convolution.

The sliding window gives the weighted sum, or the least, greatest or median value, of a box. Values
are float32, and are ranked by integer keys, so that zeros of either sign and NaN have one order
everywhere.

Separable convolution reflects the source at its edges, without repeating the last pixel.
"""

import numpy as np

from stoker._compute.pointwise.plan import CHANNELS, REGION, X, Y, Z
from stoker._compute.pointwise.region import (
    Coordinates,
    axes_of,
    coordinates_of,
    element_count,
    moved,
    setting_address,
    source_index,
)
from stoker._compute.stencil.plan import LEAST, MEDIAN, SEPARABLE, WEIGHTED_SUM, WINDOW
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, multiply_add, product, record, span, view
from stoker._jit.elements import (
    is_real,
    load_single,
    lowest_values,
    store_single,
    type_sizes,
    within,
)
from stoker._jit.records import REFLECT_101
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes
from stoker._jit.system import operand_bytes

_HEAD_SIZE = SEPARABLE.itemsize


@inline
def _flip_negatives(bits: Lanes) -> Lanes:
    return lanes.convert(bits ^ (bits >> 31 & 0x7FFFFFFF), np.int32)


@inline
def key_of(value: Lanes, code: int) -> Lanes:
    if is_real(code):
        return _flip_negatives(lanes.same_bits(value, np.int32))
    return lanes.convert(value, np.int32)


@inline
def value_of(key: Lanes, code: int) -> Lanes:
    if is_real(code):
        return lanes.same_bits(_flip_negatives(key), np.float32)
    return lanes.convert(key, np.float32)


@inline
def key_range(code: int) -> tuple[int, int]:
    """The lowest key, and how many bits tell the keys apart."""
    return (-(2**31), 32) if is_real(code) else (lowest_values()[code], 8 * type_sizes()[code])


@inline
def fill_of(head: Record, window: Record, operands: int) -> Real:
    if not window.is_fill_given:
        return np.float32(window.fill)
    return load_single(operand_bytes(operands, 3), 0, head.source_type)


@inline
def weights_of(operands: int) -> Span:
    return view(operand_bytes(operands, 2), np.float32)


@routine
def _gather(
    head: Record, operands: int, at: Coordinates, channel: int, bound: int
) -> tuple[Real, int]:
    """Returns a window's weighted sum, and its extreme key or its count of keys below `bound`."""
    axes, source, code = axes_of(head), operand_bytes(operands, 1), head.source_type
    window = record(setting_address(head), WINDOW)
    total, found, tap = np.float32(0), 0, 0
    for deep in range(window.depth):
        z = within(at[2] + deep - window.front, axes[Z].size, window.border)
        for down in range(window.height):
            y = within(at[3] + down - window.top, axes[Y].size, window.border)
            for across in range(window.width):
                x = within(at[4] + across - window.left, axes[X].size, window.border)
                if min(z, y, x) < 0:
                    value = fill_of(head, window, operands)
                else:
                    index = source_index(axes, moved(at, z, y, x))
                    value = load_single(source, index + channel, code)
                if window.operation == WEIGHTED_SUM:
                    weight = weights_of(operands)[tap]
                    total = lanes.multiply_add(value, weight, total) if weight != 0 else total
                elif window.operation == MEDIAN:
                    found += key_of(value, code) < bound
                elif tap == 0 or (key_of(value, code) < found) == (window.operation == LEAST):
                    found = key_of(value, code)
                tap += 1
    return total, found


@routine
def slide_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, code = axes_of(head), operand_bytes(operands, 0), head.source_type
    for element in range(first, element_count(head, target), stride):
        pixel, channel = divmod(element, axes[CHANNELS].size)
        at = coordinates_of(axes, pixel)
        window = record(setting_address(head), WINDOW)
        if window.operation == MEDIAN:
            # The greatest key with at most half of the window below it, found bit by bit.
            key, bits = key_range(code)
            for bit in range(bits - 1, -1, -1):
                below = _gather(head, operands, at, channel, key + (1 << bit))[1]
                key += (2 * below < window.depth * window.height * window.width) << bit
            value = np.float32(0)
        else:
            value, key = _gather(head, operands, at, channel, 0)
        if window.operation != WEIGHTED_SUM:
            value = value_of(np.int32(key), code)
        store_single(target, element, head.target_type, value)


@inline
def half_window(head: Record, slot: int) -> Span:
    """Returns the weights along one slot, from the middle outwards."""
    address = setting_address(head)
    setting = record(address, SEPARABLE)
    radius = setting.radius_z if slot == Z else setting.radius_y if slot == Y else setting.radius_x
    return span(address + _HEAD_SIZE + 4 * setting.length * (slot - Z), radius + 1, np.float32)


@inline
def reflected(axes: Span, slot: int, coordinate: int) -> int:
    return within(coordinate, axes[slot].size, REFLECT_101)


@inline
def _voxel(head: Record, source: Span, at: Coordinates, channel: int, step: int) -> Real:
    axes = axes_of(head)
    index = source_index(axes, moved(at, reflected(axes, Z, at[2] + step), at[3], at[4]))
    return load_single(source, index + channel, head.source_type)


@routine
def _along_z(head: Record, source: Span, at: Coordinates, channel: int, step: int) -> Real:
    at = moved(at, at[2], reflected(axes_of(head), Y, at[3] + step), at[4])
    weights = half_window(head, Z)
    total = product(_voxel(head, source, at, channel, 0), weights[0])
    for tap in range(1, weights.size):
        pair = _voxel(head, source, at, channel, -tap) + _voxel(head, source, at, channel, tap)
        total = multiply_add(pair, weights[tap], total)
    return total


@routine
def _along_y(head: Record, source: Span, at: Coordinates, channel: int, step: int) -> Real:
    at = moved(at, at[2], at[3], reflected(axes_of(head), X, at[4] + step))
    weights = half_window(head, Y)
    total = product(_along_z(head, source, at, channel, 0), weights[0])
    for tap in range(1, weights.size):
        pair = _along_z(head, source, at, channel, -tap) + _along_z(head, source, at, channel, tap)
        total = multiply_add(pair, weights[tap], total)
    return total


@routine
def smooth_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    weights = half_window(head, X)
    for element in range(first, element_count(head, target), stride):
        pixel, channel = divmod(element, axes[CHANNELS].size)
        at = coordinates_of(axes, pixel)
        total = product(_along_y(head, source, at, channel, 0), weights[0])
        for tap in range(1, weights.size):
            before = _along_y(head, source, at, channel, -tap)
            pair = before + _along_y(head, source, at, channel, tap)
            total = multiply_add(pair, weights[tap], total)
        store_single(target, element, head.target_type, total)

"""A box that slides over the source: its weighted sum, least, greatest or median value.

This is the plain definition. Values are float32, and are ranked by integer keys, so that zeros of
either sign and NaN have one order everywhere.
"""

import numpy as np

from stoker._kernels import lanes
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import (
    is_real,
    load_single,
    lowest_values,
    store_single,
    type_sizes,
)
from stoker._kernels.folding import within
from stoker._kernels.lanes import Lanes
from stoker._kernels.local.region import (
    Place,
    axes_of,
    element_count,
    moved,
    place_of,
    setting_address,
    source_index,
)
from stoker._kernels.local.tables import (
    CHANNELS,
    LEAST,
    MEDIAN,
    REGION,
    WEIGHTED_SUM,
    WINDOW,
    X,
    Y,
    Z,
)
from stoker._kernels.native import Real, Record, Span, record, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE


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
def _gather(head: Record, operands: int, at: Place, channel: int, bound: int) -> tuple[Real, int]:
    """One pass: the weighted sum, and the extreme key or for a median the keys below `bound`."""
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
        at = place_of(axes, pixel)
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


def slide_window_plainly(row: int, operands: int, workspace: int) -> int:
    slide_elements(row, operands, 0, 1)
    return DONE

"""The opt-in cache of bit offsets into each file's scan, which lets a later visit jump to its crop.

A seek point holds all that decoding needs to begin at an MCU: its bit offset, and each component's
last DC value. That is one word, so workers can share seek points without locks; zero means not yet
known.
"""

import numpy as np

from stoker._features.images.kernels.caching import entry_of
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, quotient, span

_SPACING = 16  # MCUs
_DC_BITS = 12


@routine
def seek_points_of(cache_address: int, data: Span, mcu_count: int) -> Span:
    """Returns the file's seek points; none if there is no cache, or no room in it."""
    count = quotient(mcu_count, _SPACING) + 1
    if cache_address == 0 or count == 1:
        return span(0, 0, np.int64)
    return entry_of(cache_address, data, count, 0)


@inline
def next_seek_mcu(seek_points: Span, mcu: int, otherwise: int) -> int:
    """Returns the next MCU that can have a seek point, or `otherwise` if the file has none."""
    return (mcu | _SPACING - 1) + 1 if seek_points.size else otherwise


@inline
def save_seek_point(seek_points: Span, mcu: int, bit: int, predictions: Span) -> None:
    if seek_points.size == 0 or mcu % _SPACING or bit >> 63 - 3 * _DC_BITS:
        return
    point = bit
    for index in range(3):
        biased = predictions[index] + (1 << _DC_BITS - 1)
        if biased >> _DC_BITS:
            return
        point = point << _DC_BITS | biased
    seek_points[quotient(mcu, _SPACING)] = point


@inline
def last_seek_point(
    seek_points: Span, after: int, wanted: int, predictions: Span
) -> tuple[int, int]:
    """Returns the last MCU up to `wanted` that has a seek point, and its bit offset.

    It also sets `predictions`. If there is no such MCU past `after`, it only returns `after` and 0.
    """
    point_index = min(quotient(wanted, _SPACING), seek_points.size - 1)
    while point_index * _SPACING > after and seek_points[point_index] == 0:
        point_index -= 1
    if point_index * _SPACING <= after:
        return after, 0
    point = seek_points[point_index]
    for index in range(3):
        biased = point >> (2 - index) * _DC_BITS & (1 << _DC_BITS) - 1
        predictions[index] = biased - (1 << _DC_BITS - 1)
    return point_index * _SPACING, point >> 3 * _DC_BITS

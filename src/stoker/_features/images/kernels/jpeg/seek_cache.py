"""The opt-in cache of bit offsets into each file's scan, which lets a later visit jump to its crop.

A seek point holds all that decoding needs to begin at an MCU: its bit offset, and each component's
last DC value. That is one word, so workers can share seek points without locks; zero means not yet
known. Files are recognised by their contents, so one that has changed is simply another. Nothing is
evicted: every epoch reads every file, and no file is more worth keeping than the ones that came
first.
"""

import numpy as np

from stoker._features.images.kernels import SEEK_CACHE, SEEK_SLOT
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, part, quotient, record, span, view
from stoker._jit.random import word
from stoker._jit.system import atomic_add, atomic_load, atomic_swap

_SPACING = 16  # MCUs
_DC_BITS = 12
_PROBES = 16
_SECRETS = 0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D


@routine
def seek_points_of(cache_address: int, data: Span, mcu_count: int) -> Span:
    """Returns the file's seek points; none if there is no cache, or no room in it."""
    count = quotient(mcu_count, _SPACING) + 1
    if cache_address == 0 or count == 1:
        return span(0, 0, np.int64)
    cache, key = record(cache_address, SEEK_CACHE), _digest(data)
    slots, words = (
        span(cache.slots, cache.slot_count, SEEK_SLOT),
        span(cache.words, cache.capacity, np.int64),
    )
    for probe in range(_PROBES):
        slot = slots[((key[0] >> 1 & (1 << 62) - 1) + probe) % slots.size]
        end = atomic_load(slot, "end")
        if end and (slot.first_key, slot.second_key) == key and slot.count == count:
            return part(words, end - count, count)
        if atomic_load(slot, "claims") == 0:
            if atomic_load(cache, "used") + count > cache.capacity:
                break
            if atomic_add(slot, "claims", 1) == 0:
                end = atomic_add(cache, "used", count) + count
                if end > cache.capacity:
                    break
                slot.first_key, slot.second_key, slot.count = key[0], key[1], count
                atomic_swap(slot, "end", end)
                return part(words, end - count, count)
    return span(0, 0, np.int64)


@inline
def _digest(data: Span) -> tuple[int, int]:
    """Returns a 128-bit hash of every byte and its offset. It is no defence against forgery."""
    words, whole = view(data, np.uint64), data.size >> 6
    totals = simd.splat(data.size, np.uint64, 8)
    for index in range(whole):
        totals += simd.load(words, 8 * index, 8)
        totals = (totals ^ totals >> 29) * _SECRETS[0]
    first, second = _SECRETS[1], _SECRETS[2]
    for lane in range(8):
        total = simd.lane(totals, lane)
        first, second = word(first, total), word(total, second)
    for index in range(64 * whole, data.size):
        first, second = word(first, data[index]), word(second, first)
    return first, second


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

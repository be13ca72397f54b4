"""The table behind the decoders' opt-in caches.

Files are recognised by their contents, so one that has changed is simply another. Nothing is
evicted: every epoch reads every file, and no file is more worth keeping than the ones that came
first.
"""

import numpy as np

from stoker._features.images.kernels import CACHE, CACHE_SLOT
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, part, record, span, view
from stoker._jit.random import word
from stoker._jit.system import atomic_add, atomic_load, atomic_swap

_PROBES = 16
_SECRETS = 0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D


@routine
def entry_of(cache_address: int, data: Span, count: int, variant: int) -> Span:
    """Returns a file's `count` words, which are zeros at first; none if there is no room."""
    cache, key = record(cache_address, CACHE), _digest(data, variant)
    slots, words = (
        span(cache.slots, cache.slot_count, CACHE_SLOT),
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
def _digest(data: Span, variant: int) -> tuple[int, int]:
    """Returns a 128-bit hash of every byte and its offset. It is no defence against forgery."""
    words, whole = view(data, np.uint64), data.size >> 6
    totals = simd.splat(data.size, np.uint64, 8)
    for index in range(whole):
        totals += simd.load(words, 8 * index, 8)
        totals = (totals ^ totals >> 29) * _SECRETS[0]
    first, second = _SECRETS[1] + variant, _SECRETS[2]
    for lane in range(8):
        total = simd.lane(totals, lane)
        first, second = word(first, total), word(total, second)
    for index in range(64 * whole, data.size):
        first, second = word(first, data[index]), word(second, first)
    return first, second

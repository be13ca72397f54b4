"""Loads and stores one element of a run-time type, and maps coordinates across borders.

Stores follow DALI's rule: round halves away from zero, then clamp. `_core.scalars.saturate` is the
same rule for NumPy.
"""

import math

import numpy as np

from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Span, constant_table, floor, reinterpret, view
from stoker._jit.records import (
    BOOL,
    CLAMP,
    CONSTANT,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    REFLECT_101,
    TYPE_CODES,
    UINT8,
    UINT64,
    WRAP,
)

_TYPES = sorted(TYPE_CODES, key=TYPE_CODES.__getitem__)
_INT64_MAX = np.iinfo(np.int64).max
_LIMITS = [np.iinfo(dtype) if dtype.kind in "iu" else np.iinfo(np.uint8) for dtype in _TYPES]
_NEARLY_HALF = np.nextafter(0.5, 0)

type_sizes = constant_table([dtype.itemsize for dtype in _TYPES], np.int64)
lowest_values = constant_table([limits.min for limits in _LIMITS], np.int64)
highest_values = constant_table([min(limits.max, _INT64_MAX) for limits in _LIMITS], np.int64)


@inline
def is_real(code: int) -> bool:
    return FLOAT16 <= code <= FLOAT64


@inline
def load_bits(data: Span, index: int, size: int) -> int:
    if size == 1:
        return data[index]
    if size == 2:
        return view(data, np.uint16)[index]
    if size == 4:
        return view(data, np.uint32)[index]
    return view(data, np.int64)[index]


@inline
def store_bits(data: Span, index: int, size: int, bits: int) -> None:
    if size == 1:
        data[index] = bits
    elif size == 2:
        view(data, np.uint16)[index] = bits
    elif size == 4:
        view(data, np.uint32)[index] = bits
    else:
        view(data, np.int64)[index] = bits


@inline
def load_integer(data: Span, index: int, code: int) -> int:
    """Returns an integer element as int64. A uint64 above that range comes out negative."""
    size = type_sizes()[code]
    bits = load_bits(data, index, size)
    if code in (INT8, INT16, INT32):
        return bits << (64 - 8 * size) >> (64 - 8 * size)
    return bits


@routine
def load_real(data: Span, index: int, code: int) -> float:
    if code == FLOAT32:
        return np.float64(view(data, np.float32)[index])
    if code == FLOAT64:
        return view(data, np.float64)[index]
    if code == FLOAT16:
        return _from_half(view(data, np.uint16)[index])
    value = load_integer(data, index, code)
    return float(np.uint64(value)) if code == UINT64 else float(value)


@inline
def round_half_away(value: float) -> float:
    magnitude = floor(abs(value) + _NEARLY_HALF)
    return math.copysign(magnitude, value)


@routine
def store_real(data: Span, index: int, code: int, value: Real) -> None:
    value = np.float64(value)
    if code == FLOAT32:
        view(data, np.float32)[index] = value
    elif code == FLOAT64:
        view(data, np.float64)[index] = value
    elif code == FLOAT16:
        view(data, np.uint16)[index] = _to_half(value)
    elif code == BOOL:
        data[index] = round_half_away(value) != 0
    else:
        store_bits(data, index, type_sizes()[code], _saturated(round_half_away(value), code))


@inline
def load_single(data: Span, index: int, code: int) -> Real:
    """Returns an element as float32. Common types skip float64, which most GPUs do slowly."""
    if code == UINT8:
        return np.float32(np.int32(data[index]))
    if code == FLOAT32:
        return view(data, np.float32)[index]
    return np.float32(load_real(data, index, code))


@inline
def store_single(data: Span, index: int, code: int, value: Real) -> None:
    if code == FLOAT32:
        view(data, np.float32)[index] = value
    else:
        store_real(data, index, code, value)


@inline
def _saturated(whole: float, code: int) -> int:
    if math.isnan(whole):
        return 0
    if code == UINT64 and whole >= 2.0**63:
        return int(whole - 2.0**64) if whole < 2.0**64 else -1  # the same bits as the uint64
    lowest, highest = lowest_values()[code], highest_values()[code]
    return lowest if whole <= lowest else highest if whole >= highest else int(whole)


@routine
def convert_element(
    target: Span, target_index: int, target_code: int, source: Span, index: int, code: int
) -> None:
    size = type_sizes()[target_code]
    if code == target_code:
        store_bits(target, target_index, size, load_bits(source, index, size))
    elif is_real(code) or is_real(target_code) or target_code == BOOL:
        store_real(target, target_index, target_code, load_real(source, index, code))
    else:
        store_integer(target, target_index, target_code, load_integer(source, index, code), code)


@inline
def store_integer(target: Span, target_index: int, target_code: int, value: int, code: int) -> None:
    """Stores, in an integer type, what `load_integer` gave for an element of type `code`."""
    if code != UINT64 or target_code != UINT64:
        if code == UINT64 and value < 0:
            value = highest_values()[INT64]
        value = min(max(value, lowest_values()[target_code]), highest_values()[target_code])
    store_bits(target, target_index, type_sizes()[target_code], value)


@inline
def _from_half(bits: int) -> float:
    exponent, fraction = bits >> 10 & 31, bits & 1023
    if exponent == 31:
        magnitude = math.nan if fraction else math.inf
    elif exponent == 0:
        magnitude = fraction * 2.0**-24
    else:
        magnitude = reinterpret((exponent + 1023 - 15) << 52 | fraction << 42, np.float64)
    return -magnitude if bits & 0x8000 else magnitude


@inline
def _to_half(value: float) -> int:
    bits = reinterpret(value, np.int64)
    sign, magnitude = bits >> 48 & 0x8000, abs(value)
    if math.isnan(value):
        return sign | 0x7E00
    if magnitude >= 65520:
        return sign | 0x7C00
    # Adding a power of two that dwarfs the value leaves it rounded, to even, in the lowest bits.
    exponent = max((bits >> 52 & 2047) - 1023, -14)
    rounder = reinterpret((exponent + 1023 + 42) << 52, np.float64)
    steps = reinterpret(magnitude + rounder, np.int64) & 0xFFF
    return sign | ((exponent + 14) << 10) + steps


@inline
def within(coordinate: int, size: int, border: int) -> int:
    """Returns the coordinate mapped into bounds by the border rule; -1 in a constant border."""
    return coordinate if 0 <= coordinate < size else _folded(coordinate, size, border)


@routine
def _folded(coordinate: int, size: int, border: int) -> int:
    if border == CONSTANT:
        return -1
    if border == CLAMP or size == 1:
        return 0 if coordinate < 0 else size - 1
    if border == WRAP:
        return coordinate % size
    repeats_edge = border != REFLECT_101
    period = 2 * (size - 1 + repeats_edge)
    coordinate = -coordinate - repeats_edge if coordinate < 0 else coordinate
    coordinate = coordinate if coordinate < period else coordinate % period
    return coordinate if coordinate < size else period - repeats_edge - coordinate

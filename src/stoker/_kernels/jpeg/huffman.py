"""Decoding one Huffman symbol at a time.

A symbol holds a run of zeros in its upper half, and in its lower half the size of the value whose
bits follow the code. Short codes are looked up, and the others are found by their length.
"""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg.bits import Bits, consumed
from stoker._kernels.native import Span, part, rarely, shift_left, shift_right_unsigned, view

_SHORT_BITS = 9

# A table's parts, by their offsets in bytes.
_SHORT = 0  # the entry for each value of the next `_SHORT_BITS` bits, or zero
_LIMITS = _SHORT + 2 * (
    1 << _SHORT_BITS
)  # by length: one past its last code, in the top of 16 bits
_BASES = _LIMITS + 4 * 16  # by length: what to add to a code to get its index, modulo 256
_SYMBOLS = _BASES + 64
TABLE_SIZE = _SYMBOLS + 256

# An entry holds the bits of code and value together, the symbol, and perhaps this flag.
NO_SUCH_CODE = 1 << 16


@routine
def build_table(table: Span, data: Span, start: int) -> bool:
    """From the table that is defined at `start`. False if libjpeg would refuse it."""
    short, limits = view(part(table, _SHORT, _LIMITS), np.uint16), _limits(table)
    is_ac = data[start] >> 4
    code = index = filled = 0
    for length in range(1, 17):
        count = data[start + length]
        if code + count >= 1 << length:  # a code of all ones is not allowed either
            return False
        table[_BASES + length] = index - code
        for _ in range(count):
            symbol = table[_SYMBOLS + index] = data[start + 17 + index]
            if symbol > 15 and not is_ac:
                return False
            for _ in range(1 << _SHORT_BITS >> length):
                short[filled] = _entry(length, symbol)
                filled += 1
            index += 1
        code += count
        limits[length - 1] = code << 16 - length
        code <<= 1
    for unused in range(filled, short.size):
        short[unused] = 0
    return True


@inline
def _limits(table: Span) -> Span:
    return view(part(table, _LIMITS, 4 * 16), np.int32)


@inline
def _entry(length: int, symbol: int) -> int:
    return length + (symbol & 15) | symbol << 8


@inline
def next_entry(table: Span, seen: int, bits: int) -> int:
    """For the code at the top of `bits`. `seen` is the same, as it was before it was topped up."""
    short = view(part(table, _SHORT, _LIMITS), np.uint16)
    entry = short[shift_right_unsigned(seen, 64 - _SHORT_BITS)]
    if rarely(entry == 0):
        top = shift_right_unsigned(bits, 48)
        length = 1 + simd.find((simd.load(_limits(table), 0, 16) - (top + 1)) >> 31, 0)
        if length > 16:
            return NO_SUCH_CODE | 1
        index = (top >> 16 - length) + table[_BASES + length] & 0xFF
        return _entry(length, table[_SYMBOLS + index])
    return entry


@inline
def run_and_size(entry: int) -> tuple[int, int]:
    return entry >> 12 & 15, entry >> 8 & 15


@inline
def taken(state: Bits, entry: int) -> tuple[Bits, int]:
    """The state after a symbol, and the symbol's value."""
    count, size = entry & 0xFF, entry >> 8 & 15
    return consumed(state, count), value_after(state[0], count - size, size)


@inline
def value_after(bits: int, length: int, size: int) -> int:
    """The value that follows a code. A leading zero marks a negative one, with inverted bits."""
    bits = shift_left(bits, length)
    sign = ~bits >> 63
    magnitude = shift_right_unsigned(shift_right_unsigned(bits ^ sign, 1), 63 - size)
    return (magnitude ^ sign) - sign

"""Builds the look-up tables that entropy decoding uses.

A table has an entry for each value of the stream's next `FAST_BITS` bits. An entry is four bytes:

    0  the bits to consume: the code's and the coefficient's
    1  the code's bits
    2  63 less the coefficient's bits
    3  how far the position in the block moves

Zero marks the start of a longer code; those are found by searching, length by length.

For passing over coefficients, a second table takes all the symbols whose codes lie within those
bits at once. There, byte 1 is how far the position moves before the last of them.
"""

from stoker._kernels.compiling import inline, routine
from stoker._kernels.native import Span, shift_right_unsigned

FAST_BITS = 11

# A position is at most 62 before it moves. So only a fault leaves it with the bit `BROKEN` set.
END_OF_BLOCK, BROKEN = 128, 64

LEAPS = 1 << FAST_BITS  # where the second table begins
_LIMITS = 2 * LEAPS  # by length: one past its last code, in the top of 16 bits
_BASES = _LIMITS + 18  # by length: what to add to a code to get its index in _ENTRIES, modulo 256
_ENTRIES = _BASES + 18
TABLE_SIZE = _ENTRIES + 256 + 12  # in int32s; a multiple of a cache line

_NO_SUCH_CODE = 1 | 1 << 8 | 63 << 16 | BROKEN << 24


@routine
def build_table(table: Span, data: Span, start: int) -> bool:
    """From the table that is defined at `start`. False if libjpeg would refuse it."""
    is_ac = data[start] >> 4
    code = index = filled = 0
    for length in range(1, 17):
        count = data[start + length]
        if code + count >= 1 << length:  # a code of all ones is not allowed either
            return False
        table[_BASES + length] = index - code
        for _ in range(count):
            symbol = data[start + 17 + index]
            run, size = symbol >> 4, symbol & 15
            if run and not is_ac:
                return False
            move = END_OF_BLOCK if size == 0 and run != 15 else run + 1
            entry = length + size | length << 8 | 63 - size << 16 | (move if is_ac else 0) << 24
            table[_ENTRIES + index] = entry
            if length <= FAST_BITS:
                copies = 1 << FAST_BITS - length
                _fill(table, filled, filled + copies, entry)
                filled += copies
            index += 1
        code += count
        table[_LIMITS + length] = code << 16 - length
        code <<= 1
    _fill(table, filled, 1 << FAST_BITS, 0)
    if is_ac:
        _build_leaps(table)
    return True


@inline
def _build_leaps(table: Span) -> None:
    for bits in range(1 << FAST_BITS):
        used, moved, before = table[bits] & 0xFF, table[bits] >> 24, 0
        while 0 < used < FAST_BITS and moved < 63:
            entry = table[bits << used & (1 << FAST_BITS) - 1]
            if not 0 < entry >> 8 & 0xFF <= FAST_BITS - used:
                break
            used, moved, before = used + (entry & 0xFF), moved + (entry >> 24), moved
        table[LEAPS + bits] = used | before << 8 | moved << 24


@inline
def _fill(table: Span, start: int, end: int, entry: int) -> None:
    for index in range(start, end):
        table[index] = entry


@inline
def long_entry(table: Span, bits: int) -> int:
    """The entry for a code of more than `FAST_BITS` bits at the top of `bits`."""
    top = shift_right_unsigned(bits, 48)
    for length in range(FAST_BITS + 1, 17):
        if top < table[_LIMITS + length]:
            return table[_ENTRIES + ((top >> 16 - length) + table[_BASES + length] & 0xFF)]
    return _NO_SUCH_CODE

"""Inflates the start of a zlib stream. It refuses all that zlib does, but ignores the final sum.

The reader keeps its bits at the bottom of one register, and tops it up without a branch. Both the
stream and the output are padded, so their ends are checked once for several symbols.

A table is indexed by the next bits. An entry's lowest six bits count those that it consumes, so the
entry itself serves as a shift. A literal's entry holds two bytes if both codes fit in the index.
"""

import numpy as np

from stoker._jit import simd
from stoker._jit.bits import load_little_endian, low_bits, reversed_bits, store_four_bytes
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Span,
    constant_table,
    part,
    rarely,
    shift_left,
    shift_right_unsigned,
    split,
    stack_bytes,
    view,
)
from stoker._jit.system import copy_bytes, fill_bytes

STREAM_PADDING, OUTPUT_PADDING = 64, 320

# The register; how many of its bits count, modulo 64; and the next byte to load.
Bits = tuple[int, int, int]

# The fields of an entry, by their lowest bits. A literal's has its bytes and their count. Any other
# has the length of its code, flags, and a base to which the bits after the code are added. A link's
# base is the offset of a second table, and its "length" the bits that index that.
_BYTES, _COUNT, _LENGTH, _BASE = 6, 30, 6, 14
_LITERAL = 1 << _COUNT
_LINK, _END, _INVALID = 1 << 10, 1 << 11, 1 << 12
_SPECIAL = _LINK | _END | _INVALID

_LONGEST_CODE, _DISTANCE_BITS, _CODE_LENGTH_BITS = 15, 8, 7
# A short stream does not repay the building of a large table.
_FEW_BITS, _MANY_BITS, _SHORT_STREAM = 9, 12, 16 << 10
_SYMBOLS, _DISTANCES = 288, 32
# Each second table has at least two codes.
_MAIN_SIZE = (1 << _MANY_BITS) + (_SYMBOLS // 2 << _LONGEST_CODE - _FEW_BITS)
_DISTANCE_SIZE = (1 << _DISTANCE_BITS) + (_DISTANCES // 2 << _LONGEST_CODE - _DISTANCE_BITS)
TABLES_BYTES = 4 * (_MAIN_SIZE + _DISTANCE_SIZE)
_LENGTHS_BYTES = _SYMBOLS + _DISTANCES + 160  # a last run of lengths may stick out


def _ranges(first: int, extra_bits: list[int]) -> list[int]:
    bases = first + np.cumsum([0] + [1 << bits for bits in extra_bits[:-1]])
    return [int(base) << _BASE | bits for base, bits in zip(bases, extra_bits, strict=True)]


# Each symbol's entry, less the length of its code.
_main_symbols = constant_table(
    [_LITERAL | byte << _BYTES for byte in range(256)]
    + [_END, *_ranges(3, [max(n // 4 - 1, 0) for n in range(28)]), 258 << _BASE, *[_INVALID] * 2],
    np.uint32,
)
_distance_symbols = constant_table(
    [*_ranges(1, [max(n // 2 - 1, 0) for n in range(30)]), *[_INVALID] * 2], np.uint32
)
_length_symbols = constant_table(
    [n << _BASE | {16: 2, 17: 3, 18: 7}.get(n, 0) for n in range(19)], np.uint32
)
_length_order = constant_table(
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15], np.uint8
)
_fixed_lengths = constant_table([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8 + [5] * 32, np.uint8)


@routine
def inflate(output: Span, stream: Span, tables: Span) -> bool:
    """Fills the output, less its padding. Returns False if the stream is invalid or too short."""
    wanted, size = output.size - OUTPUT_PADDING, stream.size - STREAM_PADDING
    method, flags = stream[0], stream[1]
    if method & 15 != 8 or method >> 4 > 7 or flags & 32 or (method << 8 | flags) % 31:
        return False
    main, distances = split(view(tables, np.uint32), _MAIN_SIZE)
    width, bit, at, is_last = _FEW_BITS if size < _SHORT_STREAM else _MANY_BITS, 16, 0, 0
    while at < wanted:
        if is_last or bit >= 8 * size:
            return False
        head = _peek(stream, bit)
        is_last, kind = head & 1, head >> 1 & 3
        if kind == 0:
            at, bit = _copy_stored(output, at, stream, (bit + 10) >> 3)
        else:
            bit = _read_tables(main, distances, width, stream, bit + 3, kind)
            if bit >= 0:
                at, bit = _read_block(output, at, stream, bit, main, distances, width)
        if not 0 <= bit <= 8 * size:
            return False
    return True


@inline
def _peek(stream: Span, bit: int) -> int:
    """Returns the next 56 bits, at least."""
    return shift_right_unsigned(load_little_endian(stream, bit >> 3), bit & 7)


@inline
def _copy_stored(output: Span, at: int, stream: Span, byte: int) -> tuple[int, int]:
    """Returns the positions after a stored block, with a bit of -1 if it is invalid."""
    sizes = load_little_endian(stream, byte)
    size = min(sizes & 0xFFFF, output.size - OUTPUT_PADDING - at)
    if (sizes ^ sizes >> 16) & 0xFFFF != 0xFFFF or byte + 4 + size > stream.size:
        return at, -1
    copy_bytes(part(output, at, size), part(stream, byte + 4, size), size)
    return at + size, 8 * (byte + 4 + size)


@routine
def _read_tables(main: Span, distances: Span, width: int, stream: Span, bit: int, kind: int) -> int:
    """Builds a block's tables. Returns the bit after their definition, or -1 if it is invalid."""
    lengths, main_count, distance_count = _fixed_lengths(), _SYMBOLS, _DISTANCES
    if kind != 1:
        head, lengths = _peek(stream, bit), stack_bytes(_LENGTHS_BYTES)
        main_count, distance_count = 257 + (head & 31), 1 + (head >> 5 & 31)
        if kind == 3 or main_count > 286 or distance_count > 30:
            return -1
        count = main_count + distance_count
        bit = _read_lengths(lengths, count, main, stream, bit + 14, 4 + (head >> 10 & 15))
        if bit < 0 or lengths[256] == 0:
            return -1
    own = part(lengths, main_count, distance_count)
    if not _build(distances, _DISTANCE_BITS, own, _distance_symbols()):
        return -1
    if not _build(main, width, part(lengths, 0, main_count), _main_symbols()):
        return -1
    # Going down, so that the entry for the bits that are left is still a single literal's.
    for index in range((1 << width) - 1 if width == _MANY_BITS else -1, -1, -1):
        first = main[index]
        second = main[shift_right_unsigned(index, first)]
        both = first + (second & (_LITERAL | 63)) + ((second & 0xFF << _BYTES) << 8)
        main[index] = both if (both >> _COUNT == 2) & (both & 63 <= width) else first
    return bit


@inline
def _read_lengths(
    lengths: Span, count: int, table: Span, stream: Span, bit: int, given: int
) -> int:
    own = part(lengths, 0, 19)
    fill_bytes(own, 0)
    for index in range(given):
        own[_length_order()[index]] = _peek(stream, bit + 3 * index) & 7
    if not _build(table, _CODE_LENGTH_BITS, own, _length_symbols()) or table[1] & _INVALID:
        return -1
    at, bit, end = 0, bit + 3 * given, 8 * (stream.size - STREAM_PADDING)
    while at < count and bit < end:
        bits = _peek(stream, bit)
        entry = table[bits & (1 << _CODE_LENGTH_BITS) - 1]
        symbol, bit = entry >> _BASE, bit + (entry & 63)
        if symbol < 16:
            lengths[at], at = symbol, at + 1
            continue
        if symbol == 16 and at == 0:
            return -1
        run = _value(bits, entry) - symbol + (11 if symbol == 18 else 3)
        fill_bytes(part(lengths, at, run), lengths[at - 1] if symbol == 16 else 0)
        at += run
    return bit if at == count and bit < end else -1


@routine
def _build(table: Span, width: int, lengths: Span, symbols: Span) -> bool:
    """Builds a table that `width` bits index. Returns whether the lengths make a valid code."""
    ends, ordered = view(stack_bytes(17 * 8), np.int64), view(stack_bytes(2 * 288), np.uint16)
    for length in range(17):
        ends[length] = 0
    for symbol in range(lengths.size):
        ends[lengths[symbol] + 1] += 1
    longest, unused = 0, 1
    for length in range(1, _LONGEST_CODE + 1):
        longest = length if ends[length + 1] else longest
        unused = 2 * unused - ends[length + 1]
        ends[length + 1] += ends[length]
    if unused < 0 or (unused > 0 and longest > 1):
        return False
    for symbol in range(lengths.size):
        ordered[ends[lengths[symbol]]] = symbol
        ends[lengths[symbol]] += 1

    # The table for one more bit is two copies of the last, with the codes of that length added.
    table[0] = _INVALID
    code, free, prefix, second_width = 0, 1 << width, -1, max(longest - width, 0)
    for length in range(1, width + second_width + 1):
        if length <= width:
            half = view(part(table, 0, 1 << length - 1), np.uint8)
            copy_bytes(
                view(part(table, 1 << length - 1, half.size >> 2), np.uint8), half, half.size
            )
        for place in range(ends[length - 1], ends[length]):
            index = shift_right_unsigned(reversed_bits(code), 64 - length)
            entry, own = symbols[ordered[place]], length if length <= width else length - width
            entry += own if entry >= _LITERAL else own + (own << _LENGTH)
            code += 1
            if length <= width:
                table[index] = entry
                continue
            if low_bits(index, width) != prefix:
                prefix = low_bits(index, width)
                table[prefix] = free << _BASE | _LINK | second_width << _LENGTH | width
                free += 1 << second_width
            for slot in range(index >> width, 1 << second_width, 1 << own):
                table[free - (1 << second_width) + slot] = entry
        code <<= 1
    return True


@inline
def _refilled(stream: Span, state: Bits) -> Bits:
    """Returns the state topped up, so that 56 bits may be consumed and all 64 looked at."""
    bits, count, byte = state
    bits |= shift_left(load_little_endian(stream, byte), count)
    return bits, count | 56, byte + (~count >> 3 & 7)


@inline
def _consumed(state: Bits, entry: int) -> Bits:
    return shift_right_unsigned(state[0], entry), state[1] - entry, state[2]


@inline
def _value(bits: int, entry: int) -> int:
    return (entry >> _BASE) + (low_bits(bits, entry) >> (entry >> _LENGTH & 15))


@inline
def _followed(table: Span, state: Bits, link: int) -> tuple[Bits, int]:
    state = _consumed(state, link)
    return state, table[(link >> _BASE) + low_bits(state[0], link >> _LENGTH & 15)]


@inline
def _put(output: Span, at: int, state: Bits, entry: int) -> tuple[int, Bits]:
    store_four_bytes(output, at, entry >> _BYTES)
    return at + (entry >> _COUNT), _consumed(state, entry)


@routine
def _read_block(
    output: Span, at: int, stream: Span, bit: int, main: Span, distances: Span, width: int
) -> tuple[int, int]:
    """Returns the positions at the end of the block or of the output; a bit of -1 is a fault."""
    wanted, last_byte = output.size - OUTPUT_PADDING, stream.size - STREAM_PADDING + 8
    state, mask = (_peek(stream, bit), 56 - (bit & 7), (bit >> 3) + 7), (1 << width) - 1
    state = _refilled(stream, state)
    entry = main[state[0] & mask]
    while at < wanted and state[2] <= last_byte:
        if entry >= _LITERAL:
            at, state = _put(output, at, state, entry)
            entry = main[state[0] & mask]
            if entry >= _LITERAL:
                at, state = _put(output, at, state, entry)
                entry = main[state[0] & mask]
                if entry >= _LITERAL:
                    at, state = _put(output, at, state, entry)
                    entry, state = main[state[0] & mask], _refilled(stream, state)
                    continue
            state = _refilled(stream, state)
        if rarely(entry & _SPECIAL != 0):
            if entry & _LINK:
                state, entry = _followed(main, state, entry)
            if entry >= _LITERAL:
                at, state = _put(output, at, state, entry)
                entry, state = main[state[0] & mask], _refilled(stream, state)
                continue
            if entry & _SPECIAL:
                return at, 8 * state[2] - (state[1] & 63) + (entry & 63) if entry & _END else -1
        length, state = _value(state[0], entry), _consumed(state, entry)
        entry = distances[state[0] & (1 << _DISTANCE_BITS) - 1]
        if rarely(entry & _SPECIAL != 0):
            if entry & _LINK:
                state, entry = _followed(distances, state, entry)
            if entry & _INVALID:
                return at, -1
        source, state = at - _value(state[0], entry), _consumed(state, entry)
        entry, state = main[state[0] & mask], _refilled(stream, state)
        if rarely(source < 0):
            return at, -1
        simd.store(output, at, simd.load(output, source, 16))
        if rarely(length > min(at - source, 16)):
            _repeat(output, source, at, at + length)
        at += length
    return at, 8 * state[2] - (state[1] & 63)


@inline
def _repeat(output: Span, source: int, at: int, end: int) -> None:
    """Copies a long match, or one that overlaps itself. Its period doubles until a vector fits."""
    if at - source == 1:
        for index in range(at, end, 32):
            simd.store(output, index, simd.splat(output[source], np.uint8, 32))
        return
    while at < end:
        simd.store(output, at, simd.load(output, source, 16))
        step = min(at - source, 16)
        source, at = source + (step & 16), at + step

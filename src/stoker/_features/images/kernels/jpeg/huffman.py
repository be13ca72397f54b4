"""Reads a scan's bits, and decodes its Huffman symbols singly or several at a time.

The scan is first copied without its stuffed zeros and restart markers, so that reading needs no
checks. A reader keeps its bits at the top of one register, and tops it up without a branch. The
position is checked once for each MCU, and the copy is padded by more than an MCU can consume.

A symbol holds a run of zeros in its upper half, and in its lower half the size of the value whose
bits follow the code. Short codes are looked up, and the others are found by their length.

Entropy decoding is a chain: each look-up needs the length that the one before it found. So the
fewer look-ups, the faster. A *pair* decodes up to two coefficients. A *leap* passes over as many as
its bits hold. Both tell how many bits to consume, and how far the position in the block moves.

A pair's lead coefficient lies wholly within the bits that were looked at. Of its last, the code and
the sign do, and the table has the value as if all further bits were zero; they are then added.
"""

import numpy as np

from stoker._features.images.kernels.jpeg.header import MOST_BLOCKS_IN_MCU
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Span,
    load_big_endian,
    part,
    rarely,
    shift_left,
    shift_right_unsigned,
    split,
    view,
)

PADDING = MOST_BLOCKS_IN_MCU * 64 * 4 + 64
NO_MARKER = -1
_FIRST_RESTART = 0xD0

Bits = tuple[int, int, int]  # the register, how many of its bits count, and the next byte to load

_SHORT_BITS = 9

# A table's parts, by their offsets in bytes.
_SHORT = 0  # the entry for each value of the next `_SHORT_BITS` bits, or zero
# By length: one past its last code, in the top of 16 bits.
_LIMITS = _SHORT + 2 * (1 << _SHORT_BITS)
_BASES = _LIMITS + 4 * 16  # by length: what to add to a code to get its index, modulo 256
_SYMBOLS = _BASES + 64
TABLE_SIZE = _SYMBOLS + 256

# An entry holds the bits of code and value together, the symbol, and perhaps this flag.
NO_SUCH_CODE = 1 << 16

PAIR_BITS, LEAP_BITS, DC_BITS = 11, 12, 10

# A position is at most 62 before it moves, so these show in it afterwards. `ONE_BY_ONE` stands for
# whatever the tables leave out.
ONE_BY_ONE, END_OF_BLOCK = 64, 128

PAIR = np.dtype([("lead_move", np.uint8), ("lead", np.int8), ("last", np.int16)], align=True)

# The tables, by their offsets in bytes. Pairs and leaps each have a byte of length for every entry,
# and then a byte of move: the chain waits for the lengths alone, so they should stay in the cache.
PAIR_VALUES = 2 << PAIR_BITS
LEAPS = PAIR_VALUES + (PAIR.itemsize << PAIR_BITS)
STRIDES_SIZE = LEAPS + (2 << LEAP_BITS)

# While a table is built, an entry is a word that is the sum of its symbols' words: the length in
# the lowest byte, then the move, then a count of end markers, and a PAIR in the upper half. The
# entries for `n` bits begin at index 2^n, and are made from those for fewer bits.
_MOVE, _END, _LEAD_MOVE, _LEAD, _LAST = 8, 24, 32, 40, 48
_NO_LEAD = END_OF_BLOCK << _LEAD_MOVE
_LANES = 8
WORDS_SIZE = 8 * ((2 << max(PAIR_BITS, LEAP_BITS)) + _LANES)


@routine
def unstuff(stream: Span, segments: Span, data: Span, start: int) -> tuple[int, int, int]:
    """Copies a scan, and notes where each run of MCUs between restart markers begins and ends.

    Returns the number of those segments, the marker that ends the scan, and where that marker is.
    """
    size = count = segments[0] = 0
    marker = NO_MARKER
    while start < data.size:
        if start + 32 <= data.size:
            chunk = simd.load(data, start, 32)
            simd.store(stream, size, chunk)
            clean = simd.find(chunk, 0xFF)
            if clean == 32:  # as a branch, so that the next load does not wait for the search
                start, size = start + 32, size + 32
                continue
            start, size = start + clean, size + clean
        byte = stream[size] = data[start]
        start += 1
        if byte != 0xFF:
            size += 1
            continue
        while start < data.size and data[start] == 0xFF:
            start += 1
        if start == data.size:
            break
        code = data[start]
        start += 1
        if code == 0:
            size += 1
        elif code == _FIRST_RESTART + (count & 7) and count + 2 < segments.size:
            count += 1
            segments[count] = size
        else:
            marker = code
            break
    segments[count + 1] = size
    for index in range(size, size + PADDING):
        stream[index] = 0
    return count + 1, marker, start - 2


@inline
def opened(stream: Span, bit: int) -> Bits:
    byte, used = bit >> 3, bit & 7
    return shift_left(load_big_endian(stream, byte), used), 56 - used, byte + 7


@inline
def position(state: Bits) -> int:
    return 8 * state[2] - state[1]


@inline
def refilled(stream: Span, state: Bits) -> Bits:
    """Returns the state topped up, so that 56 bits may be consumed and all 64 looked at."""
    bits, count, byte = state
    bits |= shift_right_unsigned(load_big_endian(stream, byte), count)
    return bits, count | 56, byte + ((count ^ 63) >> 3)


@inline
def consumed(state: Bits, count: int) -> Bits:
    return shift_left(state[0], count), state[1] - count, state[2]


@inline
def leading(bits: int, count: int) -> int:
    """The top `count` bits, which may be none."""
    return shift_right_unsigned(shift_right_unsigned(bits, 1), 63 - count)


@routine
def build_table(table: Span, data: Span, start: int) -> bool:
    """Builds the table that is defined at `start`. Returns False if libjpeg would refuse it."""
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
    """Returns the entry for the code at the top of `bits`. `seen` is `bits` before the top-up."""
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


@routine
def build_differences(entries: Span, table: Span) -> None:
    """Gives each short DC code a value, as a pair's last has one, above a byte of length."""
    for index in range(entries.size):
        bits = shift_left(index, 64 - DC_BITS)
        entry = view(part(table, _SHORT, _LIMITS), np.uint16)[index >> DC_BITS - _SHORT_BITS]
        count, size = entry & 0xFF, entry >> 8 & 15
        entries[index] = value_after(bits, count - size, size) << 8 | count


@routine
def build_pairs(tables: Span, words: Span, data: Span, start: int) -> None:
    """Builds the pairs of the valid Huffman table at `start`. `words` is working space."""
    for width in range(PAIR_BITS - 1):
        _build_level(words, width, data, start, False, True)
    _build_level(words, PAIR_BITS, data, start, True, True)
    entries = part(words, 1 << PAIR_BITS, 1 << PAIR_BITS)
    _take_apart(part(tables, 0, 2 * entries.size), entries)
    pairs = view(part(tables, PAIR_VALUES, 4 * entries.size), np.int32)
    for index in range(entries.size):
        pairs[index] = entries[index] >> _LEAD_MOVE


@routine
def build_leaps(tables: Span, words: Span, data: Span, start: int) -> None:
    for width in range(LEAP_BITS + 1):
        _build_level(words, width, data, start, True, False)
    entries = part(words, 1 << LEAP_BITS, 1 << LEAP_BITS)
    _take_apart(part(tables, LEAPS, 2 * entries.size), entries)


@routine
def _build_level(
    words: Span, width: int, data: Span, start: int, goes_on: bool, keeps_values: bool
) -> None:
    """Builds the entries for `width` bits. If `goes_on`, whole symbols are followed by more."""
    at, symbols = 1 << width, start + 17
    for length in range(1, width + 1):
        count, room = data[start + length], width - length
        for index in range(symbols, symbols + count):
            run, size = data[index] >> 4, data[index] & 15
            is_end = size == 0 and run != 15
            word = length + size + (1 << _END if is_end else run + 1 << _MOVE)
            is_whole = goes_on and size <= room and not is_end
            if keeps_values:
                is_whole &= size < 8 and length + size > 1
                if size > 0 and room == 0:  # the sign is out of sight
                    word = 0
            seen = min(size, room) if keeps_values or is_whole else 0
            rest = 1 << room - seen
            for prefix in range(1 << seen):
                value = value_after(shift_left(prefix, 64 - seen), 0, size) if word else 0
                if is_whole:
                    lead = (run + 1 << _LEAD_MOVE) + ((value & 0xFF) << _LEAD) - _NO_LEAD
                    for step in range(0, rest, _LANES):
                        tails = simd.load(words, rest + step, _LANES)
                        simd.store(words, at + step, tails + (word + lead))
                else:
                    _fill(words, at, rest, word + _NO_LEAD + (value << _LAST))
                at += rest
        symbols += count
    _fill(words, at, (2 << width) - at, _NO_LEAD)


@inline
def _fill(words: Span, start: int, count: int, word: int) -> None:
    """Fills `count` words. What spills past the end is overwritten by the entries that follow."""
    for index in range(start, start + count, _LANES):
        simd.store(words, index, simd.splat(word, np.int64, _LANES))


@routine
def _take_apart(tables: Span, entries: Span) -> None:
    lengths, moves = split(tables, entries.size)
    for index in range(0, entries.size, 16):
        words = simd.convert(simd.load(entries, index, 16), np.int32)
        length, move = words & 0xFF, words >> _MOVE & 0xFFFF
        is_left_out = ((length - 1) | (move * -1 + 63)) >> 31
        move = (move | (words >> _END) * END_OF_BLOCK) & (
            is_left_out ^ -1
        ) | is_left_out & ONE_BY_ONE
        simd.store(lengths, index, simd.convert(length, np.uint8))
        simd.store(moves, index, simd.convert(move, np.uint8))

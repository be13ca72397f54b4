"""Tables that take several of a sequential scan's AC symbols in one look-up.

Entropy decoding is a chain: each look-up needs the length that the one before it found. So the
fewer look-ups, the faster. A *pair* decodes up to two coefficients. A *leap* passes over as many as
its bits hold. Both tell how many bits to consume, and how far the position in the block moves.

A pair's lead coefficient lies wholly within the bits that were looked at. Of its last, the code and
the sign do, and the table has the value as if all further bits were zero; they are then added.
"""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg.huffman import value_after
from stoker._kernels.native import Span, part, shift_left, split, view

PAIR_BITS, LEAP_BITS = 11, 12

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
def build_pairs(tables: Span, words: Span, data: Span, start: int) -> None:
    """From the valid Huffman table that is defined at `start`. `words` is working space."""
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
    """The entries for `width` bits. If `goes_on`, whole symbols are followed by more."""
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
    """What this writes past the end is overwritten by the entries that follow."""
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

"""Entropy decoding: from a scan's bytes to blocks of coefficients.

The scan is first copied without its stuffed zeros and restart markers, so that reading bits needs
no checks. The reader keeps its bits at the top of one register, and tops it up without a branch.
The position is checked once for each MCU, and the copy is padded by more than an MCU can consume.
"""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg.header import MOST_BLOCKS_IN_MCU
from stoker._kernels.jpeg.huffman import BROKEN, FAST_BITS, LEAPS, TABLE_SIZE, long_entry
from stoker._kernels.native import (
    Record,
    Span,
    constant_table,
    load_big_endian,
    part,
    quotient,
    rarely,
    shift_left,
    shift_right_unsigned,
    span,
)

PADDING = MOST_BLOCKS_IN_MCU * 64 * 4 + 64
END_OF_IMAGE, NO_MARKER = 0xD9, -1
_FIRST_RESTART = 0xD0

# A block of an MCU: its component, and the numbers of its Huffman tables.
BLOCK = np.dtype([(name, np.int64) for name in ("component", "dc", "ac")], align=True)

# A segment is a run of MCUs between restart markers; `segments` points to where each begins.
READER = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("stream", "stream_size", "segments", "segment_count", "interval"),
            *("tables", "table_count", "blocks", "block_count", "predictions"),
            *("mcu", "segment_end", "end_bit", "bit"),
        )
    ],
    align=True,
)

_BY_DIAGONAL = sorted(range(64), key=lambda i: (i // 8 + i % 8, i if (i // 8 + i % 8) % 2 else -i))
# Past the end it gives the next block's first place, where the zero of an end marker does no harm.
zigzag = constant_table(_BY_DIAGONAL + [64] * 192, np.uint8)

Bits = tuple[int, int, int]  # the register, how many of its bits count, and the next byte to load


@routine
def unstuff(stream: Span, segments: Span, data: Span, start: int) -> tuple[int, int]:
    """Copies the scan. Returns how many segments it has, and the marker that ends it."""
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
    return count + 1, marker


@inline
def _next_entry(table: Span, first: int, stream: Span, state: Bits) -> tuple[int, Bits]:
    """The next symbol's entry, and the state with that symbol still at the top.

    `first` is 0, or LEAPS for an entry that may stand for several symbols.
    """
    bits, count, byte = state
    # A symbol takes at most 31 of 56 bits, so the look-up need not wait for the new ones.
    entry = table[first + shift_right_unsigned(bits, 64 - FAST_BITS)]
    bits |= shift_right_unsigned(load_big_endian(stream, byte), count)
    byte += (count ^ 63) >> 3
    if rarely(entry == 0):
        entry = long_entry(table, bits) & (~0xFF00 if first else -1)
    return entry, (bits, count | 56, byte)


@inline
def _consume(entry: int, state: Bits) -> Bits:
    bits, count, byte = state
    return shift_left(bits, entry), count - (entry & 0xFF), byte


@inline
def _coefficient(entry: int, state: Bits) -> int:
    """A leading zero marks a negative value, whose bits are inverted."""
    bits = shift_left(state[0], entry >> 8)
    sign = ~bits >> 63
    magnitude = shift_right_unsigned(shift_right_unsigned(bits ^ sign, 1), entry >> 16)
    return (magnitude ^ sign) - sign


@inline
def _read_mcus(reader: Record, count: int, coefficients: Span, keeps: bool) -> bool:
    """Reads within one segment. False if the data is damaged or runs out."""
    stream = span(reader.stream, reader.stream_size, np.uint8)
    tables = span(reader.tables, reader.table_count * TABLE_SIZE, np.uint32)
    blocks = span(reader.blocks, reader.block_count, BLOCK)
    predictions = span(reader.predictions, 3, np.int64)
    byte, used = reader.bit >> 3, reader.bit & 7
    state = load_big_endian(stream, byte) << used, 56 - used, byte + 7
    faults = first = 0
    for _ in range(count):
        for number in range(blocks.size):
            block = blocks[number]
            entry, state = _next_entry(
                part(tables, block.dc * TABLE_SIZE, TABLE_SIZE), 0, stream, state
            )
            predictions[block.component] += _coefficient(entry, state)
            state = _consume(entry, state)
            faults |= entry >> 24
            if keeps:
                coefficients[first] = predictions[block.component]
            table, place = part(tables, block.ac * TABLE_SIZE, TABLE_SIZE), 0
            output = part(coefficients, first, 65)
            while place < 63:
                entry, state = _next_entry(table, 0 if keeps else LEAPS, stream, state)
                if not keeps and rarely(place + (entry >> 8 & 0xFF) >= 63):  # into the next block
                    entry = table[shift_right_unsigned(state[0], 64 - FAST_BITS)]
                place += entry >> 24
                if keeps:
                    output[zigzag()[place]] = _coefficient(entry, state)
                state = _consume(entry, state)
            faults |= place
            first += 64
        if 8 * state[2] - state[1] > reader.end_bit:
            return False
    reader.bit = 8 * state[2] - state[1]
    return not faults & BROKEN


@routine
def _decode_mcus(reader: Record, count: int, coefficients: Span) -> bool:
    return _read_mcus(reader, count, coefficients, True)


@routine
def _skip_mcus(reader: Record, count: int, coefficients: Span) -> bool:
    return _read_mcus(reader, count, coefficients, False)


@inline
def _begin_segment(reader: Record, number: int) -> None:
    segments = span(reader.segments, reader.segment_count + 1, np.int64)
    reader.bit, reader.end_bit = 8 * segments[number], 8 * segments[number + 1]
    reader.mcu = number * reader.interval
    reader.segment_end = reader.mcu + reader.interval
    predictions = span(reader.predictions, 3, np.int64)
    predictions[0] = predictions[1] = predictions[2] = 0


@inline
def read(reader: Record, first: int, count: int, coefficients: Span) -> bool:
    """Adds `count` MCUs to zeroed `coefficients`, passing over any before `first`."""
    mcu_size, done = 64 * reader.block_count, 0
    while done < count:
        wanted = first + done
        if wanted >= reader.segment_end:
            _begin_segment(reader, quotient(wanted, reader.interval))
        if wanted > reader.mcu and not _skip_mcus(reader, wanted - reader.mcu, coefficients):
            return False
        run = min(count - done, reader.segment_end - wanted)
        if not _decode_mcus(reader, run, part(coefficients, done * mcu_size, run * mcu_size + 1)):
            return False
        reader.mcu, done = wanted + run, done + run
    return True

"""Entropy decoding of a sequential scan: from its bits to blocks of coefficients."""

import numpy as np

from stoker._core.kernel import record_type
from stoker._features.images.kernels.jpeg import damage
from stoker._features.images.kernels.jpeg.header import MOST_BLOCKS_IN_MCU, components_of, zigzag
from stoker._features.images.kernels.jpeg.huffman import (
    DC_BITS,
    END_OF_BLOCK,
    LEAP_BITS,
    LEAPS,
    NO_SUCH_CODE,
    ONE_BY_ONE,
    PAIR,
    PAIR_BITS,
    PAIR_VALUES,
    STRIDES_SIZE,
    TABLE_SIZE,
    WORDS_SIZE,
    Bits,
    build_differences,
    build_leaps,
    build_pairs,
    build_table,
    consumed,
    next_entry,
    opened,
    position,
    refilled,
    run_and_size,
    taken,
)
from stoker._features.images.kernels.jpeg.seek_cache import (
    last_seek_point,
    next_seek_mcu,
    save_seek_point,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    address_of,
    part,
    quotient,
    rarely,
    record,
    shift_right_unsigned,
    span,
    split,
    view,
)

# A block of an MCU. Its coefficients begin at `first` in the row's first MCU, and `step` further on
# in each of the others. The first three fields are addresses.
_BLOCK = record_type("prediction", "tables", "next_tables", "ac", "first", "step")
_READER = record_type(
    *("stream", "stream_size", "segments", "segment_count", "interval"),
    *("seek_points", "seek_point_count"),
    *("mcu_count", "block_count", "mcu", "segment_end", "end_bit", "bit"),
    *("data", "data_size", "has_leaps"),
)

# A component's tables. Pairs and leaps each lie at a fixed distance from the other two, so that one
# register finds all that a loop needs, and the lengths with no offset at all.
_AC = STRIDES_SIZE
_DC = _AC + TABLE_SIZE
_DIFFERENCES = _DC + TABLE_SIZE
# Last come the definitions that they were built from, and whether the leaps are built too. A reader
# lasts from file to file, and most files have the same tables.
_DEFINITIONS, _DEFINITION_SIZE = _DIFFERENCES + (4 << DC_BITS), 288
_HAS_LEAPS = _DEFINITIONS + 2 * _DEFINITION_SIZE
_TABLES_SIZE = _HAS_LEAPS + 64

# A reader is followed by each component's last DC value, its blocks, tables, and working space.
_PREDICTIONS_AT = _READER.itemsize
_BLOCKS_AT = _PREDICTIONS_AT + 3 * 8
_TABLES_AT = (_BLOCKS_AT + MOST_BLOCKS_IN_MCU * _BLOCK.itemsize + 63) & -64
READER_BYTES = _TABLES_AT + 3 * _TABLES_SIZE + WORDS_SIZE

_FIRST_SYMBOL = 17  # its offset in a table's definition
_BEYOND_A_PAIR, _BEYOND_A_DC = (1 << 64 - PAIR_BITS) - 1, (1 << 64 - DC_BITS) - 1


@inline
def new_reader(
    memory: Span, stream: Span, segments: Span, interval: int, mcu_count: int, seek_points: Span
) -> Record:
    reader = record(address_of(memory), _READER)
    reader.stream, reader.stream_size = address_of(stream), stream.size
    reader.segments, reader.segment_count = address_of(segments), segments.size - 1
    reader.seek_points, reader.seek_point_count = address_of(seek_points), seek_points.size
    reader.interval, reader.mcu_count = interval, mcu_count
    reader.mcu = reader.segment_end = 0
    return reader


@routine
def prepare(reader: Record, data: Span, frame: Record, planes: Span) -> bool:
    """Builds the tables, but for the leaps. False if they are invalid."""
    memory = span(address_of(reader) + _TABLES_AT, READER_BYTES - _TABLES_AT, np.uint8)
    memory, spare = split(memory, 3 * _TABLES_SIZE)
    blocks = span(address_of(reader) + _BLOCKS_AT, MOST_BLOCKS_IN_MCU, _BLOCK)
    components, tables, number = components_of(frame), memory, 0
    for index in range(components.size):
        component, previous = components[index], components[max(index - 1, 0)]
        if index == 0 or component.dc != previous.dc or component.ac != previous.ac:
            tables = part(memory, index * _TABLES_SIZE, _TABLES_SIZE)
            if not _build_tables(tables, view(spare, np.int64), data, component):
                return False
        for y in range(component.down):
            for x in range(component.across):
                block = blocks[number]
                block.prediction = address_of(part(_predictions(reader), index, 1))
                block.tables, block.ac = address_of(tables), component.ac
                block.first = 64 * (planes[index].first_block + y * planes[index].columns + x)
                block.step = 64 * component.across
                number += 1
    for index in range(number):
        blocks[index].next_tables = blocks[index + 1 if index + 1 < number else 0].tables
    reader.block_count, reader.has_leaps = number, False
    reader.data, reader.data_size = address_of(data), data.size
    return True


@inline
def _build_tables(tables: Span, words: Span, data: Span, component: Record) -> bool:
    dc, ac = split(part(tables, _DEFINITIONS, 2 * _DEFINITION_SIZE), _DEFINITION_SIZE)
    if _note_definition(dc, data, component.dc):
        if not build_table(part(tables, _DC, TABLE_SIZE), data, component.dc):
            dc[0] = ac[0] = 0
            return False
        differences = view(part(tables, _DIFFERENCES, 4 << DC_BITS), np.int32)
        build_differences(differences, part(tables, _DC, TABLE_SIZE))
    if _note_definition(ac, data, component.ac):
        if not build_table(part(tables, _AC, TABLE_SIZE), data, component.ac):
            ac[0] = 0
            return False
        build_pairs(tables, words, data, component.ac)
        tables[_HAS_LEAPS] = False
    return True


@routine
def _note_definition(noted: Span, data: Span, start: int) -> bool:
    """Returns whether the table at `start` is not the one noted, whose first byte is 1 if valid."""
    size = _FIRST_SYMBOL
    for index in range(1, _FIRST_SYMBOL):
        size += data[start + index]
    differences, noted[0] = noted[0] ^ 1, 1
    for index in range(1, size):
        differences |= noted[index] ^ data[start + index]
        noted[index] = data[start + index]
    return differences != 0


@routine
def _prepare_leaps(reader: Record) -> None:
    """Builds the tables for passing over MCUs, which a whole image seldom needs."""
    blocks = span(address_of(reader) + _BLOCKS_AT, reader.block_count, _BLOCK)
    words = span(address_of(reader) + _TABLES_AT + 3 * _TABLES_SIZE, WORDS_SIZE >> 3, np.int64)
    data = _data_of(reader)
    for number in range(blocks.size):
        tables = span(blocks[number].tables, _TABLES_SIZE, np.uint8)
        if not tables[_HAS_LEAPS]:
            build_leaps(tables, words, data, blocks[number].ac)
            tables[_HAS_LEAPS] = True
    reader.has_leaps = True


@inline
def _data_of(reader: Record) -> Span:
    return span(reader.data, reader.data_size, np.uint8)


@inline
def _predictions(reader: Record) -> Span:
    return span(address_of(reader) + _PREDICTIONS_AT, 3, np.int64)


@inline
def _length_and_move(tables: Span, index: int, keeps: bool) -> tuple[int, int]:
    return tables[index], tables[index + (1 << (PAIR_BITS if keeps else LEAP_BITS))]


@inline
def _stride(
    tables: Span, seen: int, state: Bits, zigzag_at: int, block: Span, keeps: bool
) -> tuple[Bits, int, int]:
    """Makes one look-up. It uses `seen`, so that it need not wait for `state` to be topped up.

    Returns the state and the position that follow, and what was looked up.
    """
    index = shift_right_unsigned(seen, 64 - (PAIR_BITS if keeps else LEAP_BITS))
    length, move = _length_and_move(tables, index, keeps)
    if keeps:
        pair = view(part(tables, PAIR_VALUES, 4 << PAIR_BITS), PAIR)[index]
        further = shift_right_unsigned(state[0] & _BEYOND_A_PAIR, -length)
        block[zigzag()[zigzag_at + move]] = pair.last + further
        block[zigzag()[zigzag_at + pair.lead_move]] = pair.lead
    return consumed(state, length), zigzag_at + move, index


@inline
def _read_ac(tables: Span, stream: Span, state: Bits, block: Span, keeps: bool) -> tuple[Bits, int]:
    """Returns the state after the block, and `NO_SUCH_CODE` if it is damaged."""
    zigzag_at = 0
    while True:
        while True:  # two strides take at most 52 bits, which leaves enough to look at
            state, zigzag_at, index = _stride(
                tables, state[0], refilled(stream, state), zigzag_at, block, keeps
            )
            if zigzag_at >= 63:
                break
            state, zigzag_at, index = _stride(tables, state[0], state, zigzag_at, block, keeps)
            if zigzag_at >= 63:
                break
        if not rarely((zigzag_at + 1) & ONE_BY_ONE != 0) or zigzag_at == 63:
            return state, 0

        # That stride is not in the table, or ran into the next block. Go back, and take one symbol.
        length, move = _length_and_move(tables, index, keeps)
        state, zigzag_at = opened(stream, position(state) - length), zigzag_at - move
        entry = next_entry(
            part(tables, _AC - (0 if keeps else LEAPS), TABLE_SIZE), state[0], state[0]
        )
        (state, value), (run, size) = taken(state, entry), run_and_size(entry)
        zigzag_at += END_OF_BLOCK if size == 0 and run != 15 else run + 1
        if keeps:
            block[zigzag()[zigzag_at]] = value
        if zigzag_at >= 63:
            return state, NO_SUCH_CODE if zigzag_at & ONE_BY_ONE else entry & NO_SUCH_CODE


@inline
def _read_mcus(reader: Record, first: int, count: int, coefficients: Span, keeps: bool) -> bool:
    """Reads within one segment. False if the data is damaged or runs out."""
    stream = span(reader.stream, reader.stream_size, np.uint8)
    blocks = span(address_of(reader) + _BLOCKS_AT, reader.block_count, _BLOCK)
    state, faults = opened(stream, reader.bit), 0
    base = 0 if keeps else LEAPS
    following = blocks[0].tables + base  # fetched a block ahead, since its end is mispredicted
    for mcu in range(first, first + count):
        for number in range(blocks.size):
            block, tables = blocks[number], span(following, _TABLES_SIZE - base, np.uint8)
            following = block.next_tables + base
            seen, state = state[0], refilled(stream, state)
            differences = view(part(tables, _DIFFERENCES - base, 4 << DC_BITS), np.int32)
            entry = differences[shift_right_unsigned(seen, 64 - DC_BITS)]
            if rarely(entry == 0):
                entry = next_entry(part(tables, _DC - base, TABLE_SIZE), seen, state[0])
                (state, dc), faults = taken(state, entry), faults | entry
            else:
                dc = (entry >> 8) + shift_right_unsigned(state[0] & _BEYOND_A_DC, -entry)
                state = consumed(state, entry & 0xFF)
            prediction = span(block.prediction, 1, np.int64)
            dc = prediction[0] = prediction[0] + dc
            output = part(coefficients, block.first + mcu * block.step, 64)
            state, fault = _read_ac(tables, stream, state, output, keeps)
            faults |= fault
            if keeps:
                output[0] = dc
        if position(state) > reader.end_bit:
            return False
    reader.bit, reader.mcu = position(state), reader.mcu + count
    return not faults & NO_SUCH_CODE


@routine
def _decode_mcus(reader: Record, first: int, count: int, coefficients: Span) -> bool:
    return _read_mcus(reader, first, count, coefficients, True)


@routine
def _skip_mcus(reader: Record, count: int, coefficients: Span) -> bool:
    if rarely(reader.has_leaps == 0):
        _prepare_leaps(reader)
    return _read_mcus(reader, 0, count, coefficients, False)


@inline
def _jump_towards(reader: Record, wanted: int, seek_points: Span) -> None:
    """Moves the reader towards MCU `wanted`, as far as restart markers and seek points allow."""
    predictions = _predictions(reader)
    if wanted >= reader.segment_end:
        number = quotient(wanted, reader.interval)
        segments = span(reader.segments, reader.segment_count + 1, np.int64)
        reader.bit, reader.end_bit = 8 * segments[number], 8 * segments[number + 1]
        reader.mcu = number * reader.interval
        reader.segment_end = min(reader.mcu + reader.interval, reader.mcu_count)
        predictions[0] = predictions[1] = predictions[2] = 0
    mcu, bit = last_seek_point(seek_points, reader.mcu, wanted, predictions)
    if mcu > reader.mcu:
        reader.mcu, reader.bit = mcu, bit


@routine
def read(reader: Record, first: int, count: int, coefficients: Span) -> bool:
    """Adds `count` MCUs to zeroed `coefficients`, passing over any before `first`."""
    seek_points, end = span(reader.seek_points, reader.seek_point_count, np.int64), first + count
    while reader.mcu < end:
        _jump_towards(reader, max(first, reader.mcu), seek_points)
        stop = min(first if reader.mcu < first else end, reader.segment_end)
        stop = min(stop, next_seek_mcu(seek_points, reader.mcu, stop))
        if reader.mcu < first:
            is_whole = _skip_mcus(reader, stop - reader.mcu, coefficients)
        else:
            is_whole = _decode_mcus(reader, reader.mcu - first, stop - reader.mcu, coefficients)
        if not is_whole or reader.bit > reader.end_bit:
            return False
        if reader.mcu < reader.segment_end:
            save_seek_point(seek_points, reader.mcu, reader.bit, _predictions(reader))
        elif reader.end_bit - reader.bit >= 8 and not _is_stray(reader, coefficients):
            return False
    return True


@routine
def read_each_end(reader: Record, spare: Span) -> bool:
    """Whether every segment holds just its MCUs, and none of them was made of blanked data."""
    stream, data = span(reader.stream, reader.stream_size, np.uint8), _data_of(reader)
    segments = span(reader.segments, reader.segment_count + 1, np.int64)
    blocks = span(address_of(reader) + _BLOCKS_AT, reader.block_count, _BLOCK)
    # Zeros repeat each table's first code. Only if that ends a block are they a flat area.
    may_be_flat = True
    for number in range(blocks.size):
        may_be_flat &= data[blocks[number].ac + _FIRST_SYMBOL] == 0
    reader.mcu = reader.segment_end = 0
    for number in range(reader.segment_count):
        if not read(reader, min(reader.mcu + reader.interval, reader.mcu_count) - 1, 1, spare):
            return False
        used = part(stream, segments[number], (reader.bit >> 3) - segments[number])
        if not may_be_flat and damage.is_blanked(used):
            return False
    return True


@routine
def _is_stray(reader: Record, coefficients: Span) -> bool:
    """Whether the data after a segment's last MCU is no part of the image.

    Huffman codes fall back into step after damage. So what is left of an image reads as whole MCUs
    up to the very end, which other bytes seldom do.
    """
    mcu, bit = reader.mcu, reader.bit
    verdict = damage.surplus(span(reader.stream, reader.stream_size, np.uint8), bit, reader.end_bit)
    if verdict != damage.DOUBTFUL:
        return verdict == damage.HARMLESS
    is_valid = True
    while is_valid and reader.end_bit - reader.bit >= 8:
        is_valid = _skip_mcus(reader, 1, coefficients)
    reader.mcu, reader.bit = mcu, bit
    return not is_valid

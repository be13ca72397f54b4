"""Entropy decoding of a progressive JPEG's scans, into the blocks of a window.

Each scan is read only down to the window's last row. To stay in step with a scan that refines, it
is enough to know which of a block's coefficients are not zero. So every block has a mask of those,
and only the window's blocks have values.
"""

import numpy as np

from stoker._features.images.kernels.jpeg import damage
from stoker._features.images.kernels.jpeg.header import (
    END_OF_IMAGE,
    FRAME,
    PLANE,
    components_of,
    next_scan,
    zigzag,
)
from stoker._features.images.kernels.jpeg.huffman import (
    NO_SUCH_CODE,
    TABLE_SIZE,
    Bits,
    build_table,
    consumed,
    leading,
    next_entry,
    opened,
    position,
    refilled,
    run_and_size,
    taken,
    unstuff,
)
from stoker._features.images.kernels.output import Box
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    ceiling,
    count_ones,
    lowest_one,
    part,
    rarely,
    record,
    shift_left,
    span,
    stack_bytes,
    view,
)
from stoker._jit.records import DECLINED, DONE, FAILED
from stoker._jit.system import operand, operand_bytes

WHOLE, UNUSUAL, DAMAGED = DONE, DECLINED, FAILED  # the library judges what is unusual

_TABLES_SIZE = 3 * TABLE_SIZE
_MOST_STRAY_BITS = 8 * 64
_UNSEEN = 0xFF
_LARGEST_SIZE, _MOST_LEFT_OUT = 10, 5  # bits of an AC value; together they fit in an int16

# The reader, the blocks that the last end-of-band symbol still covers, and any faults.
Progress = tuple[Bits, int, int]
Window = tuple[Span, Box, Span]  # the planes, the MCUs that they hold, and their coefficients
Segment = tuple[Span, int]  # the stream, and the bit where the current segment ends


def read_jpeg_scans(frame_address: int, buffers: int, mcus_address: int) -> int:
    """Fills zeroed coefficients and masks. A file is whole if it is valid, and has every bit.

    `decode_jpeg` calls this with buffers whose sizes count elements.
    """
    frame, mcus = record(frame_address, FRAME), span(mcus_address, 4, np.int64)
    data, stream = operand_bytes(buffers, 0), operand_bytes(buffers, 4)
    planes = span(operand(buffers, 1).address, operand(buffers, 1).size, PLANE)
    blocks = span(operand(buffers, 2).address, operand(buffers, 2).size, np.int16)
    masks = span(operand(buffers, 3).address, operand(buffers, 3).size, np.int64)
    segments = span(operand(buffers, 5).address, operand(buffers, 5).size, np.int64)
    window = planes, (mcus[0], mcus[1], mcus[2], mcus[3]), blocks
    tables, precisions = stack_bytes(_TABLES_SIZE), stack_bytes(3 * 64)
    for index in range(precisions.size):
        precisions[index] = _UNSEEN if index < 64 * frame.component_count else 0
    while True:
        if not _follows_on(frame, precisions) or not _build_tables(tables, data, frame):
            return UNUSUAL
        found, marker, frame.position = unstuff(stream, segments, data, frame.position)
        scan = _read_scan(frame, window, masks, tables, stream, part(segments, 0, found + 1))
        if scan != WHOLE:
            return scan if marker >= 0 else UNUSUAL
        if marker == END_OF_IMAGE:
            break
        if marker < 0 or not next_scan(data, frame):
            return UNUSUAL
    missing = 0
    for index in range(precisions.size):
        missing |= precisions[index]
    return UNUSUAL if missing else WHOLE  # libjpeg would smooth over what is missing


@inline
def _follows_on(frame: Record, precisions: Span) -> bool:
    """Whether the scan has the next bits of its band. If so, notes how many are still missing."""
    first, last = frame.first, frame.last
    is_band = last == 0 if first == 0 else first <= last < 64 and frame.scanned_count == 1
    is_next = frame.earlier_shift in (0, frame.shift + 1) and frame.shift <= _MOST_LEFT_OUT
    if not (is_band and is_next):
        return False
    components = components_of(frame)
    for index in range(components.size):
        if components[index].is_scanned:
            for at in range(64 * index + first, 64 * index + last + 1):
                if precisions[at] != (frame.earlier_shift or _UNSEEN):
                    return False
                precisions[at] = frame.shift
            if precisions[64 * index] == _UNSEEN:
                return False
    return True


@inline
def _build_tables(tables: Span, data: Span, frame: Record) -> bool:
    components = components_of(frame)
    for index in range(components.size):
        component = components[index]
        if component.is_scanned and (frame.first or not frame.earlier_shift):
            start = component.ac if frame.first else component.dc
            table = part(tables, index * TABLE_SIZE, TABLE_SIZE)
            if not (start and build_table(table, data, start)):
                return False
    return True


@inline
def _read_scan(
    frame: Record, window: Window, masks: Span, tables: Span, stream: Span, segments: Span
) -> int:
    """Reads one scan, and returns its status. Its units are MCUs or, with one component, blocks."""
    components, mcus = components_of(frame), window[1]
    mcus_across, needed = ceiling(frame.width, 8 * frame.across), mcus[0] + mcus[2]
    columns, rows, wanted = mcus_across, ceiling(frame.height, 8 * frame.down), needed
    index = first_mask = 0
    if frame.scanned_count == 1:
        while not components[index].is_scanned:
            first_mask += mcus_across * needed * components[index].across * components[index].down
            index += 1
        alone = components[index]
        columns = ceiling(frame.width * alone.across, 8 * frame.across)
        rows, wanted = ceiling(frame.height * alone.down, 8 * frame.down), needed * alone.down
    interval = frame.restart_interval or rows * columns
    expected = ceiling(rows * columns, interval) + 1
    if segments.size != expected:
        return DAMAGED if segments.size < expected else UNUSUAL

    predictions = view(stack_bytes(3 * 8), np.int64)
    progress, segment, begun, left = (opened(stream, 0), 0, 0), (stream, 0), 0, 0
    for row in range(min(rows, wanted)):
        own_masks = part(masks, first_mask + row * columns, columns)
        kept, column = _window_row(window, components[index], index, row), 0
        while column < columns:
            if left == 0:
                progress, left = (opened(stream, 8 * segments[begun]), 0, 0), interval
                segment, begun = (stream, 8 * segments[begun + 1]), begun + 1
                predictions[0] = predictions[1] = predictions[2] = 0
            run = column, min(columns, column + left)
            if frame.first:
                table = part(tables, index * TABLE_SIZE, TABLE_SIZE)
                progress = _read_bands(frame, table, segment, progress, run, own_masks, kept)
            else:
                state = progress[0]
                progress = _read_dcs(frame, tables, segment, state, run, row, predictions, window)
            if progress[2] & NO_SUCH_CODE:
                return DAMAGED
            column, left = run[1], left - (run[1] - column)
            is_ended = left == 0 or (row == rows - 1 and column == columns)
            if is_ended and not _ends_with_its_blocks(segment, position(progress[0])):
                return DAMAGED
    return WHOLE


@inline
def _ends_with_its_blocks(segment: Segment, bit: int) -> bool:
    verdict = damage.surplus(segment[0], bit, segment[1])
    if verdict == damage.DOUBTFUL:
        return segment[1] - bit <= _MOST_STRAY_BITS
    return verdict == damage.HARMLESS


@inline
def _window_row(window: Window, component: Record, index: int, row: int) -> tuple[Span, int]:
    """The window's part of a row of a component's blocks, and the column where it begins."""
    planes, mcus, coefficients = window
    row -= mcus[0] * component.down
    count = mcus[3] * component.across if row >= 0 else 0
    first = planes[index].first_block + max(row, 0) * planes[index].columns
    return part(coefficients, 64 * first, 64 * count), mcus[1] * component.across


@routine
def _read_dcs(
    frame: Record,
    tables: Span,
    segment: Segment,
    state: Bits,
    columns: tuple[int, int],
    row: int,
    predictions: Span,
    window: Window,
) -> Progress:
    (stream, end_bit), components, faults = segment, components_of(frame), 0
    for column in range(columns[0], columns[1]):
        for index in range(components.size):
            component, table = components[index], part(tables, index * TABLE_SIZE, TABLE_SIZE)
            across, down = (component.across, component.down) if frame.scanned_count > 1 else (1, 1)
            for y in range(row * down, row * down + down * component.is_scanned):
                blocks, left = _window_row(window, component, index, y)
                for x in range(column * across - left, column * across + across - left):
                    state = refilled(stream, state)
                    if frame.earlier_shift:
                        value, state = leading(state[0], 1), consumed(state, 1)
                    else:
                        entry = next_entry(table, state[0], state[0])
                        state, difference = taken(state, entry)
                        value = predictions[index] = predictions[index] + difference
                        faults |= entry
                    if 0 <= 64 * x < blocks.size:
                        blocks[64 * x] |= shift_left(value, frame.shift)
        if position(state) > end_bit:
            return state, 0, NO_SUCH_CODE
    return state, 0, faults


@routine
def _read_bands(
    frame: Record,
    table: Span,
    segment: Segment,
    progress: Progress,
    columns: tuple[int, int],
    masks: Span,
    kept: tuple[Span, int],
) -> Progress:
    (stream, end_bit), (blocks, left) = segment, kept
    spare = view(stack_bytes(128), np.int16)
    first, last, shift, refines = frame.first, frame.last, frame.shift, frame.earlier_shift > 0
    for column in range(columns[0], columns[1]):
        start = 64 * (column - left)
        is_kept = 0 <= start < blocks.size
        block = part(blocks, start, 64) if is_kept else spare
        if refines:
            band = shift_left(-1, first) & ~shift_left(-2, last)
            progress, masks[column] = _refine_band(
                table, stream, progress, masks[column], band, shift, block, is_kept
            )
        else:
            progress, masks[column] = _begin_band(
                table, stream, progress, masks[column], first, last, shift, block
            )
        if position(progress[0]) > end_bit:
            return progress[0], 0, NO_SUCH_CODE
    return progress


@inline
def _ended_bands(state: Bits, run: int) -> tuple[Bits, int]:
    """Returns the state, and how many blocks an end-of-band symbol covers, this one included."""
    return consumed(state, run), shift_left(1, run) + leading(state[0], run)


@inline
def _begin_band(
    table: Span,
    stream: Span,
    progress: Progress,
    mask: int,
    zigzag_at: int,
    last: int,
    shift: int,
    block: Span,
) -> tuple[Progress, int]:
    state, ended, faults = progress
    while ended == 0 and zigzag_at <= last:
        seen, state = state[0], refilled(stream, state)
        entry = next_entry(table, seen, state[0])
        (state, value), (run, size) = taken(state, entry), run_and_size(entry)
        faults |= entry
        if size == 0 and run != 15:
            state, ended = _ended_bands(state, run)
            break
        zigzag_at += run
        if rarely(zigzag_at > last or size > _LARGEST_SIZE):
            return (state, 0, NO_SUCH_CODE), mask
        block[zigzag()[zigzag_at]] = shift_left(value, shift)
        mask |= shift_left(min(size, 1), zigzag_at)
        zigzag_at += 1
    return (state, max(ended - 1, 0), faults), mask


@inline
def _refine_band(
    table: Span,
    stream: Span,
    progress: Progress,
    mask: int,
    band: int,
    shift: int,
    block: Span,
    is_kept: bool,
) -> tuple[Progress, int]:
    """Reads a block's band of a refining scan, and returns the progress and the new mask.

    A symbol's run counts zeros alone. Each other coefficient on its way has a bit to add.
    """
    state, ended, faults = progress
    known, corrections, ahead = mask & band, 0, band
    while ended == 0 and ahead:
        seen, state = state[0], refilled(stream, state)
        entry = next_entry(table, seen, state[0])
        (state, value), (run, size) = taken(state, entry), run_and_size(entry)
        faults |= entry
        if size == 0 and run != 15:
            state, ended = _ended_bands(state, run)
            break
        zeros = ahead & ~known
        zeros &= zeros - (run > 0)  # the usual runs, without a branch
        zeros &= zeros - (run > 1)
        zeros &= zeros - (run > 2)
        while run > 3:
            zeros, run = zeros & zeros - 1, run - 1
        if rarely(zeros == 0 or size > 1):
            return (state, 0, NO_SUCH_CODE), mask
        zigzag_at, passed = lowest_one(zeros), ahead & (zeros ^ zeros - 1)
        block[zigzag()[zigzag_at]] = shift_left(value, shift)
        mask, ahead = mask | shift_left(size, zigzag_at), ahead ^ passed
        state, corrections = _appended(stream, state, corrections, count_ones(passed & known))
    state = refilled(stream, state)
    state, corrections = _appended(stream, state, corrections, count_ones(ahead & known))
    corrections = shift_left(corrections, -count_ones(known))
    while is_kept and known:
        at = zigzag()[lowest_one(known)]
        block[at] += shift_left((block[at] >> 63 | 1) & corrections >> 63, shift)
        known, corrections = known & known - 1, corrections << 1
    return (state, max(ended - 1, 0), faults), mask


@inline
def _appended(stream: Span, state: Bits, collected: int, count: int) -> tuple[Bits, int]:
    """Moves up to 63 bits to the end of `collected`. At least 32 must be ready."""
    if rarely(count > 32):
        collected, count = collected << 32 | leading(state[0], 32), count - 32
        state = refilled(stream, consumed(state, 32))
    return consumed(state, count), shift_left(collected, count) | leading(state[0], count)

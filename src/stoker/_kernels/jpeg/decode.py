"""Decodes a window of a baseline JPEG.

MCUs below the window are never read, those above and beside it are only passed over, and only
those within it are transformed. Restart markers let the reader jump.
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg import colour, entropy
from stoker._kernels.jpeg.colour import MARGIN, PLANE
from stoker._kernels.jpeg.entropy import BLOCK, END_OF_IMAGE, NO_MARKER, PADDING, READER, zigzag
from stoker._kernels.jpeg.header import FRAME, FRAME_BYTES, MOST_BLOCKS_IN_MCU, components_of, parse
from stoker._kernels.jpeg.huffman import TABLE_SIZE, build_table
from stoker._kernels.jpeg.idct import inverse_dct
from stoker._kernels.native import (
    Record,
    Span,
    address_of,
    part,
    quotient,
    record,
    span,
    split,
    stack_bytes,
    view,
)
from stoker._kernels.system import operand_bytes, reserve, round_up
from stoker._kernels.tables import (
    BGR,
    CUT_SHORT,
    DECLINED,
    DECODE,
    DONE,
    OUT_OF_MEMORY,
    UINT8,
    YCBCR,
)

Box = tuple[int, int, int, int]  # top, left, height, width

_READER_BYTES = READER.itemsize + 3 * 8 + MOST_BLOCKS_IN_MCU * BLOCK.itemsize
_READER_SIZE, _PLANES_BYTES = READER.itemsize, 3 * PLANE.itemsize
_TABLES_BYTES = 6 * 4 * TABLE_SIZE
_STEPS_BYTES = 3 * 64 * 2


def decode_jpeg(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, DECODE)
    if row.is_skipped:
        return DONE
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    frame = record(address_of(stack_bytes(FRAME_BYTES)), FRAME)
    if not parse(data, frame) or not frame.is_baseline:
        return DECLINED
    window = _stored_window(row, frame)
    top, left, height, width = window
    if min(top, left) < 0 or top + height > frame.height or left + width > frame.width:
        return DECLINED
    mcus = _covering_mcus(window, frame)
    components, block_count = components_of(frame), 0
    for index in range(components.size):
        block_count += components[index].across * components[index].down
    mcus_across = _ceiling(frame.width, 8 * frame.across)
    mcu_count = mcus_across * _ceiling(frame.height, 8 * frame.down)
    interval = frame.restart_interval or mcu_count
    segment_count = _ceiling(mcu_count, interval)

    sizes = (
        round_up(data.size - frame.scan + PADDING, 64),
        round_up(8 * (segment_count + 1), 64),
        128 * (block_count * max(mcus[3], 1) + 1),
        64 * block_count * mcus[2] * mcus[3] + 6 * MARGIN,
        8 * round_up(width + MARGIN, 64),
    )
    memory = reserve(workspace, _TABLES_BYTES + _STEPS_BYTES + sum(sizes))
    if memory.size == 0:
        return OUT_OF_MEMORY
    tables, memory = split(memory, _TABLES_BYTES)
    steps, memory = split(memory, _STEPS_BYTES)
    stream, memory = split(memory, sizes[0])
    segments, memory = split(memory, sizes[1])
    coefficients, memory = split(memory, sizes[2])
    samples, rows = split(memory, sizes[3])

    starts = part(view(segments, np.int64), 0, segment_count + 1)
    found, marker = entropy.unstuff(stream, starts, data, frame.scan)
    failure = CUT_SHORT if marker == NO_MARKER else DECLINED
    if found != segment_count or marker not in (END_OF_IMAGE, NO_MARKER):
        return failure
    reader = record(address_of(stack_bytes(_READER_BYTES)), READER)
    reader.stream, reader.stream_size = address_of(stream), stream.size
    reader.segments, reader.segment_count = address_of(starts), segment_count
    reader.interval, reader.block_count = interval, block_count
    if not _prepare_tables(reader, view(tables, np.uint32), view(steps, np.int16), data, frame):
        return DECLINED
    planes = view(stack_bytes(_PLANES_BYTES), PLANE)
    planes = part(planes, 0, min(components.size, row.channels))
    _lay_out_planes(planes, samples, frame, mcus)

    blocks = view(coefficients, np.int16)
    for mcu_row in range(mcus[2]):
        _clear(blocks)
        if not entropy.read(reader, (mcus[0] + mcu_row) * mcus_across + mcus[1], mcus[3], blocks):
            return failure
        _transform_row(planes, mcu_row, mcus[3], blocks, view(steps, np.int16), frame, block_count)
    if marker == NO_MARKER:
        # Only the last MCU can show whether the file is whole: it must end where the data does.
        is_read = reader.mcu == mcu_count or entropy.read(reader, mcu_count - 1, 1, blocks)
        if not is_read or reader.end_bit - reader.bit >= 8:
            return CUT_SHORT
    if target.size:
        _write_rows(target, row, planes, window, rows)
    return DONE


@inline
def _ceiling(dividend: int, divisor: int) -> int:
    return quotient(dividend + divisor - 1, divisor)


@inline
def _turn(orientation: int) -> tuple[bool, bool, bool]:
    """Whether EXIF's orientation reverses the stored rows, reverses the columns, and swaps them."""
    return orientation in (3, 4, 6, 7), orientation in (2, 3, 7, 8), orientation >= 5


@inline
def _stored_window(row: Record, frame: Record) -> Box:
    flips_y, flips_x, swaps = _turn(row.orientation)
    top, left, height, width = row.top, row.left, row.height, row.width
    if swaps:
        top, left, height, width = left, top, width, height
    top = frame.height - top - height if flips_y else top
    left = frame.width - left - width if flips_x else left
    return top, left, height, width


@inline
def _covering_mcus(window: Box, frame: Record) -> Box:
    top, left, height, width = window
    if height == 0 or width == 0:
        return 0, 0, 0, 0
    first_row, rows = _covering(top, height, frame.height, frame.down)
    first_column, columns = _covering(left, width, frame.width, frame.across)
    return first_row, first_column, rows, columns


@inline
def _covering(start: int, extent: int, limit: int, blocks: int) -> tuple[int, int]:
    reach = 1 if blocks > 1 else 0  # upsampling reads the neighbouring sample
    first = quotient(max(start - reach, 0), 8 * blocks)
    return first, _ceiling(min(start + extent + reach, limit), 8 * blocks) - first


@inline
def _prepare_tables(reader: Record, tables: Span, steps: Span, data: Span, frame: Record) -> bool:
    reader.tables, reader.table_count = address_of(tables), 6
    reader.predictions = address_of(reader) + _READER_SIZE
    reader.blocks = reader.predictions + 3 * 8
    reader.mcu = reader.segment_end = 0
    blocks, components = span(reader.blocks, reader.block_count, BLOCK), components_of(frame)
    number = dc = 0
    for index in range(components.size):
        component, previous = components[index], components[max(index - 1, 0)]
        if index == 0 or component.dc != previous.dc or component.ac != previous.ac:
            dc = 2 * index
            for table, start in ((dc, component.dc), (dc + 1, component.ac)):
                if not build_table(part(tables, table * TABLE_SIZE, TABLE_SIZE), data, start):
                    return False
        for _ in range(component.across * component.down):
            blocks[number].component, blocks[number].dc, blocks[number].ac = index, dc, dc + 1
            number += 1
        first, is_wide = component.quantisation + 1, data[component.quantisation] >> 4
        for place in range(64):
            at = first + (place << is_wide)
            steps[64 * index + zigzag()[place]] = (
                data[at] << 8 | data[at + 1] if is_wide else data[at]
            )
    return True


@inline
def _lay_out_planes(planes: Span, samples: Span, frame: Record, mcus: Box) -> None:
    address = address_of(samples)
    for index in range(planes.size):
        plane, component = planes[index], components_of(frame)[index]
        plane.wide = quotient(frame.across, component.across)
        plane.tall = quotient(frame.down, component.down)
        plane.width, plane.height = (
            _ceiling(frame.width, plane.wide),
            _ceiling(frame.height, plane.tall),
        )
        plane.top, plane.left = 8 * component.down * mcus[0], 8 * component.across * mcus[1]
        plane.stride = 8 * component.across * mcus[3]
        plane.address, plane.size = (
            address,
            plane.stride * 8 * component.down * mcus[2] + 2 * MARGIN,
        )
        address += plane.size


@inline
def _clear(blocks: Span) -> None:
    for index in range(blocks.size):
        blocks[index] = 0


@routine
def _transform_row(
    planes: Span,
    mcu_row: int,
    count: int,
    blocks: Span,
    steps: Span,
    frame: Record,
    block_count: int,
) -> None:
    number = 0
    for index in range(planes.size):
        plane, component = planes[index], components_of(frame)[index]
        samples, stride = span(plane.address, plane.size, np.uint8), plane.stride
        table, across = part(steps, 64 * index, 64), component.across
        for y in range(component.down):
            for x in range(across):
                start = MARGIN + 8 * ((mcu_row * component.down + y) * stride + x)
                for mcu in range(count):
                    block = part(blocks, 64 * (mcu * block_count + number), 64)
                    inverse_dct(samples, start + 8 * across * mcu, stride, block, table)
                number += 1


@inline
def _write_rows(target: Span, row: Record, planes: Span, window: Box, memory: Span) -> None:
    top, left, height, width = window
    channels, padded = row.channels, memory.size >> 3
    upsampled, memory = split(memory, 3 * padded)
    pixels, memory = split(memory, 3 * padded)
    sums = view(memory, np.int16)

    flips_y, flips_x, swaps = _turn(row.orientation)
    step_y, step_x = (channels, height * channels) if swaps else (width * channels, channels)
    first = (height - 1) * step_y * flips_y + (width - 1) * step_x * flips_x
    step_y, step_x = -step_y if flips_y else step_y, -step_x if flips_x else step_x
    is_ycbcr = row.colours == YCBCR
    is_plain = row.orientation == 1 and row.type == UINT8 and not is_ycbcr

    for y in range(height):
        start = first + y * step_y
        # What spills past a row is overwritten by the next, so most rows are written in place.
        is_direct = is_plain and start + round_up(width, 16) * channels <= target.size
        output = part(target, start, target.size - start) if is_direct else pixels
        luma = colour.upsampled_row(
            planes[0], top + y, left, width, part(upsampled, 0, padded), sums
        )
        if planes.size == 1:
            colour.grey_row(output, luma, width, channels)
        else:
            cb = colour.upsampled_row(
                planes[1], top + y, left, width, part(upsampled, padded, padded), sums
            )
            cr = colour.upsampled_row(
                planes[2], top + y, left, width, part(upsampled, 2 * padded, padded), sums
            )
            colour.colour_row(output, luma, cb, cr, width, row.colours == BGR)
        if not is_direct:
            colour.scatter_row(target, start, step_x, pixels, width, row, is_ycbcr)

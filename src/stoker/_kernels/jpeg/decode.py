"""Decodes a window of a JPEG.

MCUs below the window are never read, those above and beside it are only passed over, and only
those within it are transformed. Restart markers let a sequential scan's reader jump.
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg import colour, progressive, sequential
from stoker._kernels.jpeg.bits import NO_MARKER, PADDING, unstuff
from stoker._kernels.jpeg.header import (
    END_OF_IMAGE,
    FRAME,
    FRAME_BYTES,
    PROGRESSIVE,
    UNSUPPORTED,
    components_of,
    parse,
)
from stoker._kernels.jpeg.idct import transform_row
from stoker._kernels.jpeg.marks import marks_of
from stoker._kernels.jpeg.planes import MARGIN, PLANE, Box, covering_mcus, lay_out, zigzag
from stoker._kernels.jpeg.sequential import READER_BYTES
from stoker._kernels.native import (
    Record,
    Span,
    address_of,
    ceiling,
    part,
    record,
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

_PLANES_BYTES = 3 * PLANE.itemsize


def decode_jpeg(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, DECODE)
    if row.is_skipped:
        return DONE
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    frame = record(address_of(stack_bytes(FRAME_BYTES)), FRAME)
    if not parse(data, frame) or frame.coding == UNSUPPORTED or not 0 <= row.halvings <= 3:
        return DECLINED
    whole = ceiling(frame.height, 1 << row.halvings), ceiling(frame.width, 1 << row.halvings)
    window = _stored_window(row, whole)
    top, left, height, width = window
    if min(top, left) < 0 or top + height > whole[0] or left + width > whole[1]:
        return DECLINED
    mcus, is_progressive = covering_mcus(window, frame, row.halvings), frame.coding == PROGRESSIVE
    planes = part(view(stack_bytes(_PLANES_BYTES), PLANE), 0, frame.component_count)
    block_count, sample_count = lay_out(
        planes, frame, mcus, mcus[2] if is_progressive else 1, row.halvings
    )
    mcus_across = ceiling(frame.width, 8 * frame.across)
    mcu_count = mcus_across * ceiling(frame.height, 8 * frame.down)
    interval = frame.restart_interval or mcu_count
    segment_count, mask_count = ceiling(mcu_count, interval), 0
    if is_progressive:  # where any scan may have a restart marker after each block
        segment_count = min(mcu_count * frame.across * frame.down, data.size)
        mask_count = mcus_across * (mcus[0] + mcus[2]) * frame.across * frame.down * planes.size

    sizes = (
        round_up(data.size - frame.position + PADDING, 64),
        round_up(8 * (segment_count + 1), 64),
        round_up(128 * block_count + 8 * mask_count, 64),
        round_up(sample_count, 64),
        8 * round_up(width + MARGIN, 64),
    )
    memory = reserve(workspace, sum(sizes) + READER_BYTES)
    if memory.size == 0:
        return OUT_OF_MEMORY
    stream, memory = split(memory, sizes[0])
    starts, memory = split(memory, sizes[1])
    zeroed, memory = split(memory, sizes[2])
    samples, memory = split(memory, sizes[3])
    rows, memory = split(memory, sizes[4])
    _clear(zeroed)
    for index in range(planes.size):
        own, samples = split(samples, planes[index].size)
        planes[index].address = address_of(own)
    segments = part(view(starts, np.int64), 0, segment_count + 1)
    blocks, masks = view(part(zeroed, 0, 128 * block_count), np.int16), view(zeroed, np.int64)

    marker, marks = END_OF_IMAGE, marks_of(0 if is_progressive else row.marks, data, mcu_count)
    reader = sequential.new_reader(memory, stream, segments, interval, marks)
    if is_progressive:
        buffers = stream, segments, blocks, part(masks, 16 * block_count, mask_count)
        if not progressive.read_scans(data, frame, planes, mcus, buffers):
            return DECLINED
    else:
        found, marker, _ = unstuff(stream, segments, data, frame.position)
        if found != segment_count or marker not in (END_OF_IMAGE, NO_MARKER):
            return _failure(marker)
        skips = mcus[0] > 0 or mcus[3] < mcus_across or marker == NO_MARKER
        if not sequential.prepare(reader, data, frame, planes, skips):
            return DECLINED

    steps = view(stack_bytes(3 * 64 * 2), np.int16)
    _read_steps(steps, data, frame)
    planes, written = part(planes, 0, min(planes.size, row.channels)), 0
    for mcu_row in range(mcus[2]):
        first = (mcus[0] + mcu_row) * mcus_across + mcus[1]
        if not is_progressive and not sequential.read(reader, first, mcus[3], blocks):
            return _failure(marker)
        _transform(planes, frame, mcu_row, mcu_row * is_progressive, blocks, steps)
        # Rows are finished while they are in the cache. The last one needs the next row of MCUs.
        ready = ((mcus[0] + mcu_row + 1) * frame.down << 3 - row.halvings) - 1 - top
        ready = height if mcu_row == mcus[2] - 1 else min(max(ready, 0), height)
        _write_rows(target, row, planes, window, written, ready, rows)
        written = ready
    if marker == END_OF_IMAGE:
        return DONE
    # Only the last MCU can show whether the file is whole: it must end where the data does.
    is_read = sequential.read(reader, mcu_count - 1, 1, blocks)
    return DONE if is_read and reader.end_bit - reader.bit < 8 else CUT_SHORT


@inline
def _failure(marker: int) -> int:
    return CUT_SHORT if marker == NO_MARKER else DECLINED


@inline
def _turn(orientation: int) -> tuple[bool, bool, bool]:
    """Whether EXIF's orientation reverses the stored rows, reverses the columns, and swaps them."""
    return orientation in (3, 4, 6, 7), orientation in (2, 3, 7, 8), orientation >= 5


@inline
def _stored_window(row: Record, whole: tuple[int, int]) -> Box:
    flips_y, flips_x, swaps = _turn(row.orientation)
    top, left, height, width = row.top, row.left, row.height, row.width
    if swaps:
        top, left, height, width = left, top, width, height
    top = whole[0] - top - height if flips_y else top
    left = whole[1] - left - width if flips_x else left
    return top, left, height, width


@inline
def _clear(memory: Span) -> None:
    for index in range(memory.size):
        memory[index] = 0


@inline
def _read_steps(steps: Span, data: Span, frame: Record) -> None:
    components = components_of(frame)
    for index in range(components.size):
        start = components[index].quantisation
        is_wide = data[start] >> 4
        for place in range(64):
            at = start + 1 + (place << is_wide)
            step = data[at] << 8 | data[at + 1] if is_wide else data[at]
            steps[64 * index + zigzag()[place]] = step


@inline
def _transform(
    planes: Span, frame: Record, mcu_row: int, stored_row: int, blocks: Span, steps: Span
) -> None:
    for index in range(planes.size):
        plane, down = planes[index], components_of(frame)[index].down
        for y in range(down):
            first = plane.first_block + (stored_row * down + y) * plane.columns
            own = part(blocks, 64 * first, 64 * plane.columns)
            transform_row(plane, mcu_row * down + y, own, part(steps, 64 * index, 64))


@routine
def _write_rows(
    target: Span, row: Record, planes: Span, window: Box, begin: int, end: int, memory: Span
) -> None:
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

    for y in range(begin, end):
        start = first + y * step_y
        # What spills past a row is overwritten by the next, so most rows are written in place.
        is_direct = is_plain and start + round_up(width, 32) * channels <= target.size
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

"""Decodes a window of a JPEG.

MCUs below the window are never read, those above and beside it are only passed over, and only
those within it are transformed. Restart markers let a sequential scan's reader jump.

A file that is declined goes to the library. The library would hide damaged data without a word, so
the row notes any damage that was met.
"""

import numpy as np

from stoker._features.images.kernels import DECODE
from stoker._features.images.kernels.jpeg import damage, sequential
from stoker._features.images.kernels.jpeg.colour import working_size, write_rows
from stoker._features.images.kernels.jpeg.dct import transform_row
from stoker._features.images.kernels.jpeg.header import (
    END_OF_IMAGE,
    FRAME,
    FRAME_BYTES,
    PLANE,
    PROGRESSIVE,
    UNSUPPORTED,
    components_of,
    covering_mcus,
    lay_out,
    parse,
    zigzag,
)
from stoker._features.images.kernels.jpeg.huffman import NO_MARKER, PADDING, unstuff
from stoker._features.images.kernels.jpeg.seek_cache import seek_points_of
from stoker._features.images.kernels.jpeg.sequential import READER_BYTES
from stoker._features.images.kernels.output import Box, stored_window
from stoker._jit.compiling import inline
from stoker._jit.dialect import (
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
from stoker._jit.records import BUFFER, CUT_SHORT, DECLINED, DONE, FAILED, OUT_OF_MEMORY
from stoker._jit.system import (
    call_address,
    fill_bytes,
    kept_memory,
    operand_bytes,
    reserve,
    round_up,
)

_PLANES_BYTES, _BUFFERS_BYTES = 3 * PLANE.itemsize, 6 * BUFFER.itemsize


def decode_jpeg(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, DECODE)
    if row.is_skipped:
        return DONE
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    frame = record(address_of(stack_bytes(FRAME_BYTES)), FRAME)
    if not parse(data, frame) or frame.coding == UNSUPPORTED or not 0 <= row.halvings <= 3:
        return DECLINED
    whole = ceiling(frame.height, 1 << row.halvings), ceiling(frame.width, 1 << row.halvings)
    is_inside, window = stored_window(row, whole)
    top, _, height, width = window
    if not is_inside or (frame.coding == PROGRESSIVE and row.helper == 0):
        return DECLINED
    mcus, is_progressive = covering_mcus(window, frame, row.halvings), frame.coding == PROGRESSIVE
    planes = part(view(stack_bytes(_PLANES_BYTES), PLANE), 0, frame.component_count)
    mcus_across = ceiling(frame.width, 8 * frame.across)
    mcu_count = mcus_across * ceiling(frame.height, 8 * frame.down)
    interval = frame.restart_interval or mcu_count
    stream, segments, blocks, masks, rows = _allocate_buffers(
        workspace, data, frame, planes, mcus, row.halvings, width
    )
    memory = kept_memory(workspace, READER_BYTES)
    if stream.size == 0 or memory.size == 0:
        return OUT_OF_MEMORY
    marker, seek_points = (
        END_OF_IMAGE,
        seek_points_of(0 if is_progressive else row.seek_cache, data, mcu_count),
    )
    reader = sequential.new_reader(memory, stream, segments, interval, mcu_count, seek_points)
    if is_progressive:
        status = _read_scans(row, frame, mcus, data, planes, blocks, masks, stream, segments)
        if status != DONE:
            row.is_damaged = status == FAILED
            return DECLINED if row.is_damaged else status
    else:
        found, marker, _ = unstuff(stream, segments, data, frame.position)
        if found != segments.size - 1 or marker not in (END_OF_IMAGE, NO_MARKER):
            return _failure(row, marker, found < segments.size - 1)
        if not sequential.prepare(reader, data, frame, planes):
            return DECLINED

    steps = view(stack_bytes(3 * 64 * 2), np.int16)
    _read_steps(steps, data, frame)
    planes, written = part(planes, 0, min(planes.size, row.channels)), 0
    is_exact = True  # values that overflow are the library's, once damage is ruled out
    for mcu_row in range(mcus[2]):
        first = (mcus[0] + mcu_row) * mcus_across + mcus[1]
        if not is_progressive and not sequential.read(reader, first, mcus[3], blocks):
            return _failure(row, marker, True)
        is_exact &= _transform(row, planes, frame, mcu_row, mcu_row * is_progressive, blocks, steps)
        # Rows are finished while they are in the cache. The last one needs the next row of MCUs.
        ready = ((mcus[0] + mcu_row + 1) * frame.down << 3 - row.halvings) - 1 - top
        ready = height if mcu_row == mcus[2] - 1 else min(max(ready, 0), height)
        write_rows(target, row, planes, window, written, ready, rows)
        written = ready
    status = DONE if is_exact else DECLINED
    if is_progressive:
        return status
    # Only a segment's last MCU can show that it is whole: it must end where the data does.
    is_whole = True
    if damage.has_blank_run(part(stream, 0, segments[segments.size - 1])):
        is_whole = sequential.read_each_end(reader, blocks)
    elif marker == NO_MARKER or (mcus[0] + mcus[2]) * mcus_across == mcu_count:
        is_whole = sequential.read(reader, mcu_count - 1, 1, blocks)
    if not is_whole:
        return _failure(row, marker, True)
    return CUT_SHORT if marker == NO_MARKER and reader.end_bit - reader.bit >= 8 else status


@inline
def _allocate_buffers(
    workspace: int, data: Span, frame: Record, planes: Span, mcus: Box, halvings: int, width: int
) -> tuple[Span, Span, Span, Span, Span]:
    """Gives the planes their memory, and returns the rest, all of it empty if there is too little.

    The rest is for the unstuffed scan, the starts of its segments, the coefficients, a progressive
    file's masks, and the output's rows.
    """
    is_progressive = frame.coding == PROGRESSIVE
    block_count, sample_count = lay_out(
        planes, frame, mcus, mcus[2] if is_progressive else 1, halvings
    )
    mcus_across = ceiling(frame.width, 8 * frame.across)
    mcu_count = mcus_across * ceiling(frame.height, 8 * frame.down)
    segment_count, mask_count = ceiling(mcu_count, frame.restart_interval or mcu_count), 0
    if is_progressive:  # where any scan may have a restart marker after each block
        segment_count = min(mcu_count * frame.across * frame.down, data.size)
        mask_count = mcus_across * (mcus[0] + mcus[2]) * frame.across * frame.down * planes.size
    sizes = (
        round_up(data.size - frame.position + PADDING, 64),
        round_up(8 * (segment_count + 1), 64),
        round_up(128 * block_count + 8 * mask_count, 64),
        round_up(sample_count, 64),
        working_size(width),
    )
    memory = reserve(workspace, sum(sizes))
    if memory.size == 0:
        words = view(memory, np.int64)
        return memory, words, view(memory, np.int16), words, memory
    stream, memory = split(memory, sizes[0])
    starts, memory = split(memory, sizes[1])
    zeroed, memory = split(memory, sizes[2])
    samples, rows = split(memory, sizes[3])
    fill_bytes(zeroed, 0)
    for index in range(planes.size):
        own, samples = split(samples, planes[index].size)
        planes[index].address = address_of(own)
    segments = part(view(starts, np.int64), 0, segment_count + 1)
    blocks = view(part(zeroed, 0, 128 * block_count), np.int16)
    masks = part(view(zeroed, np.int64), 16 * block_count, mask_count)
    return stream, segments, blocks, masks, rows


@inline
def _read_scans(
    row: Record,
    frame: Record,
    mcus: Box,
    data: Span,
    planes: Span,
    blocks: Span,
    masks: Span,
    stream: Span,
    segments: Span,
) -> int:
    """Calls `progressive.read_jpeg_scans`, which is compiled only once a file needs it."""
    buffers, box = view(stack_bytes(_BUFFERS_BYTES), BUFFER), view(stack_bytes(32), np.int64)
    box[0], box[1], box[2], box[3] = mcus
    buffers[0].address, buffers[0].size = address_of(data), data.size
    buffers[1].address, buffers[1].size = address_of(planes), planes.size
    buffers[2].address, buffers[2].size = address_of(blocks), blocks.size
    buffers[3].address, buffers[3].size = address_of(masks), masks.size
    buffers[4].address, buffers[4].size = address_of(stream), stream.size
    buffers[5].address, buffers[5].size = address_of(segments), segments.size
    return call_address(row.helper, address_of(frame), address_of(buffers), address_of(box))


@inline
def _failure(row: Record, marker: int, is_damaged: bool) -> int:
    row.is_damaged = is_damaged
    return CUT_SHORT if marker == NO_MARKER else DECLINED


@inline
def _read_steps(steps: Span, data: Span, frame: Record) -> None:
    components = components_of(frame)
    for index in range(components.size):
        start = components[index].quantisation
        is_wide = data[start] >> 4
        for zigzag_at in range(64):
            at = start + 1 + (zigzag_at << is_wide)
            step = data[at] << 8 | data[at + 1] if is_wide else data[at]
            steps[64 * index + zigzag()[zigzag_at]] = step


@inline
def _transform(
    row: Record,
    planes: Span,
    frame: Record,
    mcu_row: int,
    stored_row: int,
    blocks: Span,
    steps: Span,
) -> bool:
    is_sound = True
    for index in range(planes.size):
        plane, down = planes[index], components_of(frame)[index].down
        for y in range(down):
            first = plane.first_block + (stored_row * down + y) * plane.columns
            own = part(blocks, 64 * first, 64 * plane.columns)
            own_steps = part(steps, 64 * index, 64)
            if plane.side == 8:
                is_sound &= transform_row(plane, mcu_row * down + y, own, own_steps)
                continue
            both = view(stack_bytes(16), np.int64)
            both[0], both[1] = address_of(own), address_of(own_steps)
            if (
                call_address(row.reducer, address_of(plane), mcu_row * down + y, address_of(both))
                != DONE
            ):
                raise IndexError  # only bounds checks make it fail
    return is_sound

"""Fixed-point resizing on the CPU. `reference.resize_pixels` defines its result.

Both passes are one loop, which blends rows of bytes. For the pass across, a band of `BYTES` rows is
transposed, so that a vector holds one element of all those rows. The results are put in the order
of the output's lines, planar or interleaved, and transposed back.
"""

import numpy as np

from stoker._compute.copy.plan import GATHER
from stoker._compute.copy.reference import axes_of, channel_of, target_stride
from stoker._compute.fixed_resample.plan import SETTING, UNCHANGED
from stoker._compute.fixed_resample.reference import HALF, SETTING_SIZE, passes_of
from stoker._compute.fixed_resample.taps import (
    LOW_BITS,
    PAIR,
    Taps,
    first_field,
    list_taps,
    table_bytes,
)
from stoker._compute.fixed_resample.weights import BITS
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, record, split, view
from stoker._jit.records import DONE, FLOAT32, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import LANES, Vector
from stoker._jit.simd.byte_rows import BYTES, add_weighted, saturated, transpose_bytes
from stoker._jit.simd.lines import STREAMED_FROM, store_line
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

# Memory, the index in it at which row zero would begin, and the distance between rows.
Rows = tuple[Span, int, int]


def resize(row: int, operands: int, workspace: int) -> int:
    head, passes = record(row + SETTING_SIZE, GATHER), passes_of(row)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    height, width, channels = axes[0].extent, axes[1].extent, axes[2].extent
    is_height_first = record(row, SETTING).is_height_first != 0
    stored_rows, stride = axes[0].stored_extent, axes[1].stored_extent * channels
    wide, line = round_up(stride, 64), round_up(width * channels, 64)
    band_rows = round_up(height if is_height_first else stored_rows, BYTES)
    down_size, across_size = table_bytes(passes[0], axes[0]), table_bytes(passes[1], axes[1])
    is_small = stride < BYTES or stored_rows < BYTES
    padded_size = max(stored_rows, BYTES) * wide if is_small else 0
    blended_size = band_rows * wide if is_height_first else 0
    band_size, resized_size = BYTES * (wide + line), band_rows * line
    image_size = padded_size + blended_size + band_size + resized_size
    memory = reserve(workspace, down_size + across_size + image_size + 13 * line)
    if memory.size == 0:
        return OUT_OF_MEMORY
    down_table, memory = split(memory, down_size)
    across_table, memory = split(memory, across_size)
    padded, memory = split(memory, padded_size)
    blended, memory = split(memory, blended_size)
    band, memory = split(memory, band_size)
    resized, memory = split(memory, resized_size)
    down = list_taps(down_table, passes[0], axes[0])
    across = list_taps(across_table, passes[1], axes[1])

    if is_small:  # a vector or a band would reach beyond the source
        for y in range(stored_rows):
            copy_bytes(part(padded, y * wide, stride), part(source, y * stride, stride), stride)
        source, stride, stored_rows = padded, wide, max(stored_rows, BYTES)
    # What is read grows, within what is stored, to at least a vector's width and a band's height.
    left = (across[2] - axes[1].stored_start) * channels
    length = max((across[3] - across[2]) * channels, BYTES)
    lead = max(left + length - stride, 0)
    rows = source, left - lead - axes[0].stored_start * stride, stride
    if is_height_first:
        for y in range(height):
            _blend(blended, y * wide, BYTES, rows, length, down, y)
        rows, top, count = (blended, 0, wide), 0, height
    else:
        top = min(down[2], axes[0].stored_start + stored_rows - BYTES)
        count = down[3] - top

    is_interleaved = target_stride(axes, 1) == channels and target_stride(axes, 2) == 1
    is_kept = passes[1].filter == UNCHANGED and not axes[1].is_flipped
    if is_kept and is_interleaved and width * channels >= BYTES:
        resized_rows = rows
    else:
        steps = (channels, 1) if is_interleaved else (1, width)
        read = rows[0], rows[1] + top * rows[2], rows[2]
        _resize_across(resized, line, read, count, length, lead, band, across, axes, steps)
        resized_rows = resized, -top * line, line
    _write(head, target, resized_rows, down, not is_height_first, is_interleaved, memory)
    simd.finish_streaming()
    return DONE


@inline
def _blend(
    target: Span, at: int, step: int, rows: Rows, length: int, taps: Taps, position: int
) -> None:
    """Blends `length` bytes of a position's rows. `step` is the distance between its vectors."""
    source, origin, stride = rows
    table, pairs, _, _ = taps
    first = first_field(pairs, position)
    for begin in range(0, length, BYTES):
        overlap = max(begin + BYTES - length, 0)  # so that the last vector does not overrun
        start = origin + begin - overlap
        if pairs == 0:
            levels = simd.load(source, start + table[first] * stride, BYTES)
        else:
            high, low = simd.splat(0, np.int32, BYTES), simd.splat(HALF, np.int32, BYTES)
            for field in range(first, first + pairs * PAIR, PAIR):
                one = simd.load(source, start + table[field] * stride, BYTES)
                other = simd.load(source, start + table[field + LANES] * stride, BYTES)
                high = add_weighted(high, one, other, table[field + 2 * LANES])
                low = add_weighted(low, one, other, table[field + 3 * LANES])
            levels = saturated((high << LOW_BITS) + low >> BITS)
        simd.store(target, at - overlap, levels)
        at += step


@routine
def _transpose(target: Span, at: int, step: int, rows: Rows, length: int) -> None:
    """Transposes `BYTES` rows of at least 16 bytes, to rows that are `step` apart."""
    source, start, stride = rows
    for begin in range(0, length, 16):
        left = min(begin, length - 16)
        transpose_bytes(target, at + left * step, step, source, start + left, stride)


@routine
def _resize_across(
    target: Span,
    line: int,
    rows: Rows,
    count: int,
    length: int,
    lead: int,
    band: Span,
    taps: Taps,
    axes: Span,
    steps: tuple[int, int],
) -> None:
    """Resizes `count` rows, whose first pixel is `lead` bytes in, to lines that are `line` apart.

    `steps` are the distances in a line between pixels, and between channels.
    """
    source, start, stride = rows
    width, channels = axes[1].extent, axes[2].extent
    results, columns = split(band, BYTES * line)
    pixels = columns, (lead - taps[2] * channels) * BYTES, channels * BYTES
    for done in range(0, count, BYTES):
        top = max(min(done, count - BYTES), 0)
        _transpose(columns, 0, BYTES, (source, start + top * stride, stride), length)
        for x in range(width):
            at = x * steps[0] * BYTES
            _blend(results, at, steps[1] * BYTES, pixels, channels * BYTES, taps, x)
        known = (done - top) & -16  # rows that the band before has made
        for left in range(0, width * channels, BYTES):
            tile = results, left * BYTES + known, BYTES
            _transpose(target, (top + known) * line + left, line, tile, BYTES - known)


@inline
def _scaled(levels: Span, at: int, scalings: tuple[Span, Span], index: int) -> Vector:
    reals = simd.convert(simd.load(levels, at + index, LANES), np.float32)
    return reals * simd.load(scalings[0], index, LANES) + simd.load(scalings[1], index, LANES)


@routine
def _write(
    head: Record,
    target: Span,
    rows: Rows,
    taps: Taps,
    has_pass: bool,
    is_interleaved: bool,
    memory: Span,
) -> None:
    """Writes the output's rows, after the pass down if that is still to be done."""
    axes, code = axes_of(head), head.target_type
    width, channels = axes[1].extent, axes[2].extent
    length = width * channels
    line = round_up(length, 64)
    blended, memory = split(memory, line)
    scales, rest = split(view(memory, np.float32), line)
    shifts, reals = split(rest, line)
    is_plain = code == UINT8 and not head.is_scaled
    runs, count = (1, length) if is_interleaved else (channels, width)
    step = 1 if is_interleaved else target_stride(axes, 1)
    stride_y, stride_c = target_stride(axes, 0), target_stride(axes, 2)
    for channel in range(0 if is_plain and step == 1 else channels):
        own = channel_of(head, channel)
        scale, shift = (own.scale, own.shift) if head.is_scaled else (np.float32(1), np.float32(0))
        for x in range(width):
            at = x * channels + channel if is_interleaved else channel * width + x
            scales[at], shifts[at] = scale, shift
    # Runs are whole cache lines of such an output. A normalised image is a batch's output, however
    # small, and will not be read again soon.
    misalignment = address_of(target) | 4 * (stride_y | count | (0 if runs == 1 else stride_c))
    is_streamed = code == FLOAT32 and step == 1 and not misalignment & 63
    is_streamed &= target.size >= STREAMED_FROM or head.is_scaled != 0

    for y in range(axes[0].extent):
        if not has_pass:
            levels, start = rows[0], rows[1] + y * rows[2]
        elif taps[1] == 0:
            levels, start = rows[0], rows[1] + taps[0][first_field(0, y)] * rows[2]
        else:
            levels, start = blended, 0
            _blend(blended, 0, BYTES, rows, max(length, BYTES), taps, y)
        for run in range(runs):
            at, first = y * stride_y + run * stride_c, run * count
            if is_plain and step == 1:
                copy_bytes(part(target, at, count), part(levels, start + first, count), count)
            elif is_streamed:
                for index in range(0, count, LANES):
                    values = _scaled(levels, start, (scales, shifts), first + index)
                    simd.stream(view(target, np.float32), at + index, values)
            else:
                for index in range(0, count & -LANES, LANES):
                    simd.store(
                        reals, index, _scaled(levels, start, (scales, shifts), first + index)
                    )
                for index in range(first + (count & -LANES), first + count):
                    level = np.float32(levels[start + index])
                    reals[index - first] = level * scales[index] + shifts[index]
                store_line(target, at, step, reals, count, code)

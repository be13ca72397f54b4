"""Separable convolution on the CPU. `separable.smooth_elements` defines its result.

Each pass is the same weighted sum of runs at fixed offsets. The pass along Z fills a ring with the
rows that the pass along Y needs. That fills one line, whose borders are added for the pass along X.
"""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.lines import load_line, store_line, store_vector
from stoker._kernels.local.region import axes_of, moved, pixel_count, place_of, source_index
from stoker._kernels.local.separable import half_window, reflected
from stoker._kernels.local.tables import CHANNELS, REGION, X, Y, Z
from stoker._kernels.native import Record, Span, part, record, split, view
from stoker._kernels.system import operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, FLOAT32, OUT_OF_MEMORY, UINT8

_LANES = 32


@inline
def _taps(weights: Span) -> int:
    return 2 * weights.size - 1


def smooth(row: int, operands: int, workspace: int) -> int:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    deep, down, across = half_window(head, Z), half_window(head, Y), half_window(head, X)
    channels, width, height = axes[CHANNELS].size, axes[X].extent, axes[Y].extent
    # The line holds the columns from `left`, of which those from `low` to `high` exist.
    left, padded = axes[X].start - across.size + 1, width + _taps(across) - 1
    low, high = max(left, 0), min(left + padded, axes[X].size)
    length, margin = (high - low) * channels, (low - left) * channels
    pitch = round_up(padded * channels, _LANES) + _LANES + 16
    offset_count = _taps(deep) + 2 * _taps(down) + _taps(across) + 2 * (padded * channels - length)
    real_count = pitch * (_taps(down) + 4)
    memory = reserve(workspace, 4 * real_count + 8 * offset_count)
    if memory.size == 0:
        return OUT_OF_MEMORY
    reals = view(part(memory, 0, 4 * real_count), np.float32)
    for index in range(real_count):
        reals[index] = 0  # stray denormals in the padding would slow some processors
    ring, reals = split(reals, pitch * _taps(down))
    pair, reals = split(reals, 2 * pitch)
    spare, reals = split(reals, pitch)
    line = part(reals, -margin & 7, pitch - 8)  # so that its existing columns are aligned
    inside = part(line, margin, line.size - margin)

    planes, offsets = split(
        view(part(memory, 4 * real_count, 8 * offset_count), np.int64), _taps(deep)
    )
    rows, offsets = split(offsets, 2 * _taps(down))
    columns, borders = split(offsets, _taps(across))
    for tap in range(rows.size):  # twice round, so that any row can be the first
        rows[tap] = tap % _taps(down) * pitch
    for tap in range(columns.size):
        columns[tap] = tap * channels
    _list_borders(borders, axes, left, padded)

    for pixel in range(0, pixel_count(head, target), width * height):
        at, slot = place_of(axes, pixel), 0
        for tap in range(planes.size):
            z = reflected(axes, Z, at[2] + tap - deep.size + 1)
            planes[tap] = source_index(axes, moved(at, z, 0, low))
        for y in range(1 - _taps(down), height):
            start = reflected(axes, Y, at[3] + y + down.size - 1) * axes[X].stored_extent * channels
            _enter(part(ring, slot * pitch, pitch), length, head, source, start, planes, pair)
            slot = slot + 1 if slot + 1 < _taps(down) else 0
            if y < 0:
                continue
            _sum_to_reals(
                inside, round_up(length, _LANES), ring, 0, part(rows, slot, _taps(down)), down
            )
            for index in range(0, borders.size, 2):
                line[borders[index]] = line[borders[index + 1]]
            place = (pixel + y * width) * channels
            _leave(head, target, place, width * channels, line, columns, spare)
    simd.finish_streaming()
    return DONE


@inline
def _list_borders(borders: Span, axes: Span, left: int, width: int) -> None:
    """For each element of the line that is out of bounds: its place, and that of its image."""
    channels, count = axes[CHANNELS].size, 0
    for x in range(left, left + width):
        for channel in range(0 if 0 <= x < axes[X].size else channels):
            borders[count] = (x - left) * channels + channel
            borders[count + 1] = (reflected(axes, X, x) - left) * channels + channel
            count += 2


@inline
def _enter(
    row: Span, count: int, head: Record, source: Span, start: int, planes: Span, pair: Span
) -> None:
    """A window of one has the weight one."""
    weights, code = half_window(head, Z), head.source_type
    if planes.size == 1:
        load_line(row, source, planes[0] + start, 1, count, code)
    elif code == FLOAT32 and count >= _LANES:
        _sum_to_reals(row, count, view(source, np.float32), start, planes, weights)
    else:
        _sum_converted(row, count, source, code, start, planes, weights, pair)


@routine
def _sum_converted(
    row: Span,
    count: int,
    source: Span,
    code: int,
    start: int,
    planes: Span,
    weights: Span,
    pair: Span,
) -> None:
    before, after = split(pair, row.size)
    middle = weights.size - 1
    load_line(row, source, planes[middle] + start, 1, count, code)
    for index in range(0, count, 8):
        simd.store(row, index, simd.load(row, index, 8) * weights[0])
    for tap in range(1, weights.size):
        load_line(before, source, planes[middle - tap] + start, 1, count, code)
        load_line(after, source, planes[middle + tap] + start, 1, count, code)
        for index in range(0, count, 8):
            both = simd.load(before, index, 8) + simd.load(after, index, 8)
            simd.store(row, index, simd.multiply_add(both, weights[tap], simd.load(row, index, 8)))


@inline
def _leave(
    head: Record, target: Span, place: int, count: int, line: Span, columns: Span, spare: Span
) -> None:
    weights, code = half_window(head, X), head.target_type
    if code in (UINT8, FLOAT32) and count >= _LANES:
        for step in range(0, count, _LANES):
            index = min(step, count - _LANES)
            store_vector(target, place + index, _sum(line, index, columns, weights), code)
    else:
        _sum_to_reals(spare, round_up(count, _LANES), line, 0, columns, weights)
        store_line(target, place, 1, spare, count, code)


@inline
def _sum(source: Span, start: int, offsets: Span, weights: Span) -> simd.Vector:
    middle = weights.size - 1
    total = simd.load(source, start + offsets[middle], _LANES) * weights[0]
    for tap in range(1, weights.size):
        before = simd.load(source, start + offsets[middle - tap], _LANES)
        after = simd.load(source, start + offsets[middle + tap], _LANES)
        total = simd.multiply_add(before + after, weights[tap], total)
    return total


@inline
def _sum_to_reals(
    target: Span, count: int, source: Span, start: int, offsets: Span, weights: Span
) -> None:
    """The last vector overlaps the one before, so as not to overrun."""
    for step in range(0, count, _LANES):
        index = min(step, count - _LANES)
        simd.store(target, index, _sum(source, start + index, offsets, weights))

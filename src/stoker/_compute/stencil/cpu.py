"""The sliding window and separable convolution on the CPU.

`reference.slide_elements` and `reference.smooth_elements` define their results.
"""

import numpy as np

from stoker._compute.pointwise.plan import CHANNELS, REGION, X, Y, Z
from stoker._compute.pointwise.region import (
    Coordinates,
    axes_of,
    coordinates_of,
    moved,
    pixel_count,
    setting_address,
    source_index,
)
from stoker._compute.stencil.plan import LEAST, MEDIAN, WEIGHTED_SUM, WINDOW
from stoker._compute.stencil.reference import (
    fill_of,
    half_window,
    key_of,
    key_range,
    reflected,
    value_of,
    weights_of,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, part, record, split, view
from stoker._jit.elements import load_single, within
from stoker._jit.records import DONE, FLOAT32, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import Vector, lanes
from stoker._jit.simd.lines import load_line, store_line, store_vector
from stoker._jit.system import operand_bytes, reserve, round_up

_LANES = 64
_TAP = np.dtype([("offset", np.int64), ("weight", np.float32)], align=True)
_TAP_SIZE = _TAP.itemsize

_SMOOTH_LANES = 32


def slide_window(row: int, operands: int, workspace: int) -> int:
    """Slides the window over each plane of a sample.

    The rows under the window are kept in a ring, converted and with their borders added, so that
    each of the window's elements is at a fixed offset from the result's position.
    """
    head = record(row, REGION)
    axes, target = axes_of(head), operand_bytes(operands, 0)
    for pixel in range(0, pixel_count(head, target), max(axes[Y].extent * axes[X].extent, 1)):
        if not _slide_over_plane(head, operands, workspace, pixel):
            return OUT_OF_MEMORY
    simd.finish_streaming()
    return DONE


@inline
def _slide_over_plane(head: Record, operands: int, workspace: int, pixel: int) -> bool:
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    at, channels, code = coordinates_of(axes, pixel), axes[CHANNELS].size, head.source_type
    window = record(setting_address(head), WINDOW)
    count, rows = axes[X].extent * channels, window.depth * window.height
    pitch = round_up(count + (window.width - 1) * channels + _LANES, _LANES)
    memory = reserve(workspace, 4 * pitch * (rows + 1) + _TAP_SIZE * rows * window.width)
    if memory.size == 0:
        return False
    reals, memory = split(memory, 4 * pitch * (rows + 1))
    ring, line = split(view(reals, np.float32), pitch * rows)
    fill = fill_of(head, window, operands)
    for step in range(axes[Y].extent + window.height - 1):
        for deep in range(window.depth):
            entering = part(ring, (deep * window.height + step % window.height) * pitch, pitch)
            corner = moved(
                at, at[2] + deep - window.front, at[3] + step - window.top, at[4] - window.left
            )
            _load_row(entering, head, source, corner, window, fill)
            for index in range(0, 0 if window.operation == WEIGHTED_SUM else pitch, _LANES):
                keys = key_of(simd.load(entering, index, _LANES), code)
                simd.store(view(entering, np.int32), index, keys)
        y = step - window.height + 1
        if y < 0:
            continue
        taps = _list_taps(view(memory, _TAP), window, operands, y, pitch, channels)
        place, written = pixel * channels + y * count, head.target_type
        if window.operation != WEIGHTED_SUM:
            _order_statistic(line, count, view(ring, np.int32), taps, window.operation, code)
        elif written in (UINT8, FLOAT32) and count >= _LANES:
            _weigh(target, place, written, count, ring, taps)
            continue
        else:
            _weigh(view(line, np.uint8), 0, FLOAT32, round_up(count, _LANES), ring, taps)
        store_line(target, place, 1, line, count, written)
    return True


@inline
def _load_row(
    line: Span, head: Record, source: Span, corner: Coordinates, window: Record, fill: Real
) -> None:
    axes, border, code = axes_of(head), window.border, head.source_type
    z, y = within(corner[2], axes[Z].size, border), within(corner[3], axes[Y].size, border)
    left, width, channels = corner[4], axes[X].extent + window.width - 1, axes[CHANNELS].size
    if min(z, y) < 0:
        for index in range(width * channels):
            line[index] = fill
        return
    start = source_index(axes, moved(corner, z, y, 0))
    low, high = max(-left, 0), min(axes[X].size - left, width)
    inside = part(line, low * channels, (high - low) * channels)
    load_line(inside, source, start + (left + low) * channels, 1, inside.size, code)
    for number in range(width - (high - low)):
        place = number if number < low else number + high - low
        x = within(left + place, axes[X].size, border)
        for channel in range(channels):
            line[place * channels + channel] = (
                fill if x < 0 else load_single(source, start + x * channels + channel, code)
            )


@inline
def _list_taps(taps: Span, window: Record, operands: int, y: int, pitch: int, step: int) -> Span:
    """Returns the taps with a non-zero weight, for the result's `y`-th row."""
    number = count = 0
    for deep in range(window.depth):
        for down in range(window.height):
            start = (deep * window.height + (y + down) % window.height) * pitch
            for across in range(window.width):
                tap = taps[count]
                tap.offset, tap.weight = start + across * step, 1
                if window.operation == WEIGHTED_SUM:
                    tap.weight = weights_of(operands)[number]
                number, count = number + 1, count + (tap.weight != 0)
    return part(taps, 0, count)


@routine
def _weigh(target: Span, place: int, code: int, count: int, ring: Span, taps: Span) -> None:
    """Stores the taps' weighted sums. The last vector overlaps the one before."""
    for step in range(0, count, _LANES):
        index, total = min(step, count - _LANES), simd.splat(0, np.float32, _LANES)
        for number in range(taps.size):
            values = simd.load(ring, index + taps[number].offset, _LANES)
            total = simd.multiply_add(values, taps[number].weight, total)
        store_vector(target, place + index, total, code)


@inline
def _keys(ring: Span, index: int, tap: Record) -> Vector:
    return simd.load(ring, index + tap.offset, 16)


@routine
def _order_statistic(
    line: Span, count: int, ring: Span, taps: Span, operation: int, code: int
) -> None:
    """Fills `line` with the least, greatest or median value under the window."""
    for index in range(0, count, 16):
        key = _keys(ring, index, taps[0])
        if operation == MEDIAN and taps.size == 9:
            key = _median_of_nine(ring, index, taps)
        elif operation == MEDIAN:
            key = _median(ring, index, taps, code)
        elif operation == LEAST:
            for number in range(1, taps.size):
                key = lanes.lesser(key, _keys(ring, index, taps[number]))
        else:
            for number in range(1, taps.size):
                key = lanes.greater(key, _keys(ring, index, taps[number]))
        simd.store(line, index, value_of(key, code))


@inline
def _median(ring: Span, index: int, taps: Span, code: int) -> Vector:
    lowest, bits = key_range(code)
    key = simd.splat(lowest, np.int32, 16)
    for bit in range(bits - 1, -1, -1):
        bound, below = key + (1 << bit), simd.splat(0, np.int32, 16)
        for number in range(taps.size):
            below += lanes.if_less(_keys(ring, index, taps[number]), bound, 1, 0)
        key = lanes.if_less(below * 2, taps.size, bound, key)
    return key


@inline
def _sorted(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector, Vector]:
    low, high = lanes.lesser(a, b), lanes.greater(a, b)
    return lanes.lesser(low, c), lanes.greater(low, lanes.lesser(high, c)), lanes.greater(high, c)


@inline
def _sorted_three(ring: Span, index: int, taps: Span, first: int) -> tuple[Vector, Vector, Vector]:
    a, b = _keys(ring, index, taps[first]), _keys(ring, index, taps[first + 1])
    return _sorted(a, b, _keys(ring, index, taps[first + 2]))


@inline
def _median_of_nine(ring: Span, index: int, taps: Span) -> Vector:
    """Returns the median of nine taps.

    With the rows and then the columns of a square sorted, it is the median of the rising diagonal.
    """
    a, b = _sorted_three(ring, index, taps, 0), _sorted_three(ring, index, taps, 3)
    c = _sorted_three(ring, index, taps, 6)
    low, middle = _sorted(a[0], b[0], c[0])[2], _sorted(a[1], b[1], c[1])[1]
    return _sorted(low, middle, _sorted(a[2], b[2], c[2])[0])[1]


@inline
def _taps(weights: Span) -> int:
    return 2 * weights.size - 1


def smooth(row: int, operands: int, workspace: int) -> int:
    """Convolves a sample along Z, Y and X.

    Each pass is the same weighted sum of runs at fixed offsets. The pass along Z fills a ring with
    the rows that the pass along Y needs. That fills one line, whose borders are added for the pass
    along X.
    """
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
    pitch = round_up(padded * channels, _SMOOTH_LANES) + _SMOOTH_LANES + 16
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
        at, slot = coordinates_of(axes, pixel), 0
        for tap in range(planes.size):
            z = reflected(axes, Z, at[2] + tap - deep.size + 1)
            planes[tap] = source_index(axes, moved(at, z, 0, low))
        for y in range(1 - _taps(down), height):
            start = reflected(axes, Y, at[3] + y + down.size - 1) * axes[X].stored_extent * channels
            _pass_along_z(
                part(ring, slot * pitch, pitch), length, head, source, start, planes, pair
            )
            slot = slot + 1 if slot + 1 < _taps(down) else 0
            if y < 0:
                continue
            _sum_to_reals(
                inside,
                round_up(length, _SMOOTH_LANES),
                ring,
                0,
                part(rows, slot, _taps(down)),
                down,
            )
            for index in range(0, borders.size, 2):
                line[borders[index]] = line[borders[index + 1]]
            place = (pixel + y * width) * channels
            _pass_along_x(head, target, place, width * channels, line, columns, spare)
    simd.finish_streaming()
    return DONE


@inline
def _list_borders(borders: Span, axes: Span, left: int, width: int) -> None:
    """Lists each out-of-bounds index of the line, followed by the index that it reflects."""
    channels, count = axes[CHANNELS].size, 0
    for x in range(left, left + width):
        for channel in range(0 if 0 <= x < axes[X].size else channels):
            borders[count] = (x - left) * channels + channel
            borders[count + 1] = (reflected(axes, X, x) - left) * channels + channel
            count += 2


@inline
def _pass_along_z(
    row: Span, count: int, head: Record, source: Span, start: int, planes: Span, pair: Span
) -> None:
    """Fills a row of the ring by the pass along Z. A window of one tap has the weight one."""
    weights, code = half_window(head, Z), head.source_type
    if planes.size == 1:
        load_line(row, source, planes[0] + start, 1, count, code)
    elif code == FLOAT32 and count >= _SMOOTH_LANES:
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
def _pass_along_x(
    head: Record, target: Span, place: int, count: int, line: Span, columns: Span, spare: Span
) -> None:
    weights, code = half_window(head, X), head.target_type
    if code in (UINT8, FLOAT32) and count >= _SMOOTH_LANES:
        for step in range(0, count, _SMOOTH_LANES):
            index = min(step, count - _SMOOTH_LANES)
            store_vector(target, place + index, _sum(line, index, columns, weights), code)
    else:
        _sum_to_reals(spare, round_up(count, _SMOOTH_LANES), line, 0, columns, weights)
        store_line(target, place, 1, spare, count, code)


@inline
def _sum(source: Span, start: int, offsets: Span, weights: Span) -> simd.Vector:
    middle = weights.size - 1
    total = simd.load(source, start + offsets[middle], _SMOOTH_LANES) * weights[0]
    for tap in range(1, weights.size):
        before = simd.load(source, start + offsets[middle - tap], _SMOOTH_LANES)
        after = simd.load(source, start + offsets[middle + tap], _SMOOTH_LANES)
        total = simd.multiply_add(before + after, weights[tap], total)
    return total


@inline
def _sum_to_reals(
    target: Span, count: int, source: Span, start: int, offsets: Span, weights: Span
) -> None:
    """Stores weighted sums as float32. The last vector overlaps the one before."""
    for step in range(0, count, _SMOOTH_LANES):
        index = min(step, count - _SMOOTH_LANES)
        simd.store(target, index, _sum(source, start + index, offsets, weights))

"""Warping on the CPU, a row at a time: first all of the row's points, then its samples.

`reference.warp_pixels` defines the result.
"""

import numpy as np

from stoker._compute.warp.plan import (
    AFFINE,
    CUBIC,
    JITTER,
    LARGEST_PLANE,
    LINEAR,
    PERSPECTIVE,
    SPHERE,
    WARP,
    WAVES,
)
from stoker._compute.warp.reference import (
    axes_of,
    cubic_factors,
    fill_of,
    jittered,
    listed_points,
    map_of,
    on_sphere,
    row_origin,
    single,
    tap_count,
    warp_pixels,
    wave,
)
from stoker._compute.warp.sampling import (
    beyond,
    blend_bytes,
    copy_nearest,
    offsets_of,
    taps_of,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, part, quotient, record, split, stack_bytes, view
from stoker._jit.elements import type_sizes
from stoker._jit.records import CONSTANT, DONE, FLOAT32, INT16, INT32, OUT_OF_MEMORY, UINT8, UINT16
from stoker._jit.simd import Vector, gathers
from stoker._jit.simd.lines import rounded, store_line
from stoker._jit.system import operand_bytes, reserve, round_up

_AXIS = 32  # in the lists of offsets and of weights, each axis has a vector for each of four taps


@routine
def blend_reals(head: Record, plane: int, results: Span, source: Span, points: Span) -> None:
    """Samples a row of points into float32, with the linear or the cubic filter.

    Well inside a plane of few channels, a vector holds one pixel's channels, which are neighbours
    in memory. Elsewhere it holds one channel of eight pixels, which have to be gathered.

    `results` has room for whole vectors of pixels, and for one pixel more.
    """
    across, down, code = axes_of(head)[0], axes_of(head)[1], head.source_type
    channels, count = head.channels, tap_count(head)
    offsets, weights = view(stack_bytes(384), np.int32), view(stack_bytes(384), np.float32)
    row_length = channels * across.stored_extent
    last_x, last_y = across.stored_extent - count, down.stored_extent - count
    # Up to here, four elements can be loaded from the last tap.
    last_start = (last_y + 1) * row_length - (count - 1) * channels - 4
    is_narrow = channels <= 4 and not head.is_volume
    for index in range(0, across.extent, 8):
        pixels = part(results, index * channels, 8 * channels + 4)
        x = _first_taps(head, weights, points, 0, index)
        y = _first_taps(head, weights, points, 1, index)
        stored_x, stored_y = x - across.stored_start, y - down.stored_start
        starts = stored_y * row_length + stored_x * channels
        is_near_edge = beyond(stored_x, last_x) | beyond(stored_y, last_y)
        if is_narrow and not gathers.mask_bits(is_near_edge | beyond(starts, last_start)):
            simd.store(offsets, 0, starts)
            steps = channels, row_length
            if code == FLOAT32:
                _blend_pixels(pixels, view(source, np.float32), offsets, weights, steps, count)
            elif code == UINT8:
                _blend_pixels(pixels, source, offsets, weights, steps, count)
            elif code == UINT16:
                _blend_pixels(pixels, view(source, np.uint16), offsets, weights, steps, count)
            elif code == INT16:
                _blend_pixels(pixels, view(source, np.int16), offsets, weights, steps, count)
            else:
                _blend_pixels(pixels, view(source, np.int32), offsets, weights, steps, count)
            continue
        reach = count - 1
        is_outside = beyond(x + reach, across.size + reach - 1) | beyond(
            y + reach, down.size + reach - 1
        )
        if head.border == CONSTANT and gathers.mask_bits(is_outside) == 255:
            for channel in range(channels):
                gathers.scatter(
                    pixels, channel, channels, _flat(fill_of(head, plane, channel).real)
                )
            continue
        stride = type_sizes()[code] * channels
        _list_offsets(head, offsets, 0, x, stride)
        _list_offsets(head, offsets, 1, y, stride * across.stored_extent)
        if head.is_volume:
            z = _first_taps(head, weights, points, 2, index)
            _list_offsets(head, offsets, 2, z, stride * across.stored_extent * down.stored_extent)
        else:
            simd.store(offsets, 2 * _AXIS, simd.splat(0, np.int32, 8))
        _blend_channels(head, plane, pixels, source, offsets, weights)


@inline
def _flat(fill: Real) -> Vector:
    """Returns the blend of taps that all equal `fill`: itself, or NaN if it is infinite."""
    return simd.splat(fill - fill + fill, np.float32, 8)


@inline
def _first_taps(head: Record, weights: Span, points: Span, axis: int, index: int) -> Vector:
    """Returns each point's first tap along an axis, and stores the other taps' weights."""
    before, past = taps_of(points, axis, index)
    if head.filter != CUBIC:
        simd.store(weights, _AXIS * axis + 8, past)
        return before
    for tap in range(1, 4):
        weight = simd.splat(cubic_factors()[4 * tap - 4], np.float32, 8)
        for power in range(1, 4):
            factor = simd.splat(cubic_factors()[4 * tap - 4 + power], np.float32, 8)
            weight = simd.multiply_add(weight, past, factor)
        simd.store(weights, _AXIS * axis + 8 * tap, weight)
    return before - 1


@inline
def _list_offsets(head: Record, offsets: Span, axis: int, first: Vector, stride: int) -> None:
    for tap in range(tap_count(head)):
        listed = offsets_of(head.border, axes_of(head)[axis], first + tap, stride)
        simd.store(offsets, _AXIS * axis + 8 * tap, listed)


@inline
def _pixel(source: Span, index: int) -> Vector:
    return simd.convert(simd.load(source, index, 4), np.float32)


@inline
def _along_row(source: Span, start: int, step: int, weights: Span, lane: int, count: int) -> Vector:
    first = total = _pixel(source, start)
    for tap in range(1, count):
        difference = _pixel(source, start + tap * step) - first
        total = simd.multiply_add(difference, weights[8 * tap + lane], total)
    return total


@inline
def _blend_pixels_with(
    pixels: Span, source: Span, starts: Span, weights: Span, steps: tuple[int, int], count: int
) -> None:
    """Blends eight pixels in turn. Each store runs over into the next, which is written later."""
    for lane in range(8):
        first = total = _along_row(source, starts[lane], steps[0], weights, lane, count)
        for tap in range(1, count):
            row = _along_row(source, starts[lane] + tap * steps[1], steps[0], weights, lane, count)
            total = simd.multiply_add(row - first, weights[_AXIS + 8 * tap + lane], total)
        simd.store(pixels, lane * steps[0], total)


@routine
def _blend_pixels(
    pixels: Span, source: Span, starts: Span, weights: Span, steps: tuple[int, int], count: int
) -> None:
    if count == 2:  # as a constant, it unrolls the loops
        _blend_pixels_with(pixels, source, starts, weights, steps, 2)
    else:
        _blend_pixels_with(pixels, source, starts, weights, steps, 4)


@inline
def _reals(source: Span, code: int, start: int, offsets: Vector, fill: Real) -> Vector:
    inside = gathers.where(offsets, 0, offsets)
    if code == FLOAT32:
        values = gathers.gather(source, start, inside, np.float32)
    elif code == UINT8:
        values = simd.convert(gathers.gather(source, start, inside, np.uint8), np.float32)
    elif code == UINT16:
        values = simd.convert(gathers.gather(source, start, inside, np.uint16), np.float32)
    elif code == INT16:
        values = simd.convert(gathers.gather(source, start, inside, np.int16), np.float32)
    else:
        values = simd.convert(gathers.gather(source, start, inside, np.int32), np.float32)
    return gathers.where(offsets, fill, values)


@inline
def _mix(
    mixed: tuple[Vector, Vector], values: Vector, weights: Span, axis: int, tap: int
) -> tuple[Vector, Vector]:
    if tap == 0:
        return values, values
    weight = simd.load(weights, _AXIS * axis + 8 * tap, 8)
    return mixed[0], simd.multiply_add(values - mixed[0], weight, mixed[1])


@routine
def _blend_channels(
    head: Record, plane: int, pixels: Span, source: Span, offsets: Span, weights: Span
) -> None:
    code, channels, count = head.source_type, head.channels, tap_count(head)
    for channel in range(channels):
        fill, start = fill_of(head, plane, channel).real, channel * type_sizes()[code]
        volume = area = line = simd.splat(0, np.float32, 8), simd.splat(0, np.float32, 8)
        for z in range(count if head.is_volume else 1):
            for y in range(count):
                row = simd.load(offsets, 2 * _AXIS + 8 * z, 8) + simd.load(
                    offsets, _AXIS + 8 * y, 8
                )
                for x in range(count):
                    values = _reals(source, code, start, row + simd.load(offsets, 8 * x, 8), fill)
                    line = _mix(line, values, weights, 0, x)
                area = _mix(area, line[1], weights, 1, y)
            volume = _mix(volume, area[1], weights, 2, z)
        gathers.scatter(pixels, channel, channels, volume[1])


def warp(row: int, operands: int, workspace: int) -> int:
    head = record(row, WARP)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    width, plane_size = axes[0].extent, quotient(source.size, head.planes)
    is_nearest, is_common = head.filter < LINEAR, _is_common(head.source_type)
    is_far = max(axes[0].size, axes[1].size, axes[2].size) >= LARGEST_PLANE
    if width < 8 or is_far or not 4 <= plane_size < LARGEST_PLANE or not (is_nearest or is_common):
        warp_pixels(row, operands, 0, 1)
        return DONE

    points, columns, results = _prepare(head, workspace)
    if points.size == 0:
        return OUT_OF_MEMORY
    is_bytes = head.source_type == head.target_type == UINT8 and head.channels <= 4
    is_bytes = is_bytes and head.filter == LINEAR and not head.is_volume
    count = width * head.channels
    row_size, done = count * type_sizes()[head.target_type], 0
    room_for_reals = target.size if head.target_type == FLOAT32 else 0
    for plane in range(head.planes):
        pixels = part(source, plane * plane_size, plane_size)
        frame = quotient(plane, head.planes_per_frame)
        for z in range(axes[2].start, axes[2].start + axes[2].extent):
            for y in range(axes[1].start, axes[1].start + axes[1].extent):
                _list_points(head, operands, points, columns, frame, y, z)
                line = part(target, done * row_size, row_size)
                if is_nearest:
                    copy_nearest(head, plane, line, pixels, points)
                elif is_bytes:
                    blend_bytes(head, plane, line, pixels, points)
                elif (done * count + results.size) * 4 <= room_for_reals:
                    # What it writes past the row's end belongs to rows that are still to come.
                    reals = part(view(target, np.float32), done * count, results.size)
                    blend_reals(head, plane, reals, pixels, points)
                else:
                    blend_reals(head, plane, results, pixels, points)
                    _store(head, target, done * count, results, count)
                done += 1
    simd.finish_streaming()
    return DONE


def warp_bytes(row: int, operands: int, workspace: int) -> int:
    head = record(row, WARP)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    points, columns, _ = _prepare(head, workspace)
    if points.size == 0:
        return OUT_OF_MEMORY
    plane_size, row_size = quotient(source.size, head.planes), axes[0].extent * head.channels
    for plane in range(head.planes):
        pixels = part(source, plane * plane_size, plane_size)
        frame = quotient(plane, head.planes_per_frame)
        for y in range(axes[1].extent):
            _list_points(head, operands, points, columns, frame, axes[1].start + y, 0)
            line = part(target, (plane * axes[1].extent + y) * row_size, row_size)
            if head.filter < LINEAR:
                copy_nearest(head, plane, line, pixels, points)
            else:
                blend_bytes(head, plane, line, pixels, points)
    return DONE


@inline
def _prepare(head: Record, workspace: int) -> tuple[Span, Span, Span]:
    """Returns room for a row's points, what all rows share, and room for results; or nothing."""
    length = round_up(axes_of(head)[0].extent, 8)
    memory = view(reserve(workspace, 4 * length * (5 + head.channels) + 16), np.float32)
    if memory.size == 0:
        return memory, memory, memory
    points, memory = split(memory, 3 * length)
    columns, results = split(memory, 2 * length)
    _list_columns(head, columns)
    return points, columns, results


@inline
def _is_common(code: int) -> bool:
    return code in (UINT8, UINT16, INT16, INT32, FLOAT32)


@inline
def _store(head: Record, target: Span, start: int, results: Span, count: int) -> None:
    done = 0
    if head.source_type == head.target_type == INT16:  # so there is no NaN to turn into zero
        done = count & -8
        for index in range(0, done, 8):
            levels = rounded(simd.load(results, index, 8), -32768.0, 32767.0)
            simd.store(view(target, np.int16), start + index, simd.convert(levels, np.int16))
    rest = part(results, done, count - done)
    store_line(target, start + done, 1, rest, count - done, head.target_type)


@inline
def _list_columns(head: Record, columns: Span) -> None:
    """Lists what all rows share: each column's x, and then its wave."""
    length, left = quotient(columns.size, 2), axes_of(head)[0].start
    for index in range(length):
        columns[index] = single(left + index)
    if head.mapping == WAVES:
        for index in range(length):
            columns[length + index] = wave(map_of(head), 1, left + index)


@routine
def _list_points(
    head: Record, operands: int, points: Span, columns: Span, frame: int, y: int, z: int
) -> None:
    """Lists `reference.source_point` for each pixel of a row."""
    across, numbers, length = axes_of(head)[0], map_of(head), quotient(points.size, 3)
    xs, ys, left = part(points, 0, length), part(points, length, length), across.start
    if head.mapping in (AFFINE, PERSPECTIVE):
        for axis in range(3 if head.is_volume or head.mapping == PERSPECTIVE else 2):
            slope = numbers[4 * axis]
            origin = simd.splat(row_origin(numbers, axis, y, z), np.float32, 8)
            for index in range(0, length, 8):
                line = simd.multiply_add(simd.load(columns, index, 8), slope, origin)
                simd.store(points, axis * length + index, line)
        if head.mapping == PERSPECTIVE:
            for index in range(0, length, 8):
                divisor = simd.load(points, 2 * length + index, 8)
                simd.store(xs, index, simd.load(xs, index, 8) / divisor)
                simd.store(ys, index, simd.load(ys, index, 8) / divisor)
    elif head.mapping == WAVES:
        shift = wave(numbers, 0, y)
        for index in range(0, length, 8):
            simd.store(xs, index, simd.load(columns, index, 8) + shift)
            simd.store(ys, index, simd.load(columns, length + index, 8) + single(y))
    elif head.mapping == SPHERE:
        centre, curvature = (numbers[0], numbers[1]), numbers[2]
        for index in range(length):
            xs[index], ys[index] = on_sphere(centre, curvature, left + index, y)
    elif head.mapping == JITTER:
        key, spread, first = head.key, numbers[0], y * across.whole + left
        for index in range(length):
            xs[index], ys[index] = jittered(key, spread, first + index, left + index, y)
    else:
        listed_x, listed_y, first = listed_points(head, operands, frame, y)
        shift = numbers[0]
        for index in range(across.extent):
            xs[index] = listed_x[first + left + index] + shift
            ys[index] = listed_y[first + left + index] + shift

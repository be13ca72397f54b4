"""Warping on the CPU, a row at a time: first all of the row's points, then its samples."""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import type_sizes
from stoker._kernels.lines import rounded, store_line
from stoker._kernels.native import Record, Span, part, quotient, record, split, view
from stoker._kernels.system import operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, FLOAT32, INT16, INT32, OUT_OF_MEMORY, UINT8, UINT16
from stoker._kernels.warp.mappings import (
    axes_of,
    jittered,
    listed_points,
    map_of,
    on_sphere,
    row_origin,
    single,
    wave,
)
from stoker._kernels.warp.plain import warp_pixels
from stoker._kernels.warp.reals import blend_reals
from stoker._kernels.warp.sampling import LARGEST_PLANE, blend_bytes, copy_nearest
from stoker._kernels.warp.tables import AFFINE, JITTER, LINEAR, PERSPECTIVE, SPHERE, WARP, WAVES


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

    length = round_up(width, 8)
    memory = view(reserve(workspace, 4 * length * (5 + head.channels) + 16), np.float32)
    if memory.size == 0:
        return OUT_OF_MEMORY
    points, memory = split(memory, 3 * length)
    columns, results = split(memory, 2 * length)
    _list_columns(head, columns)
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
    """What all rows share: each column's x, and then its wave."""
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
    """`mappings.source_point` for a row."""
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

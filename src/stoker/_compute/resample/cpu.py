"""Resampling on the CPU. `reference.resample_pixels` defines its result.

Strips
------
The output is made eight rows at a time. The vertical pass treats a source row as a flat run of
elements, and stores its eight results transposed, so that a vector holds one element of all eight
rows. The horizontal pass is then a weighted sum of whole vectors, for any filter and any number of
channels, and can put each result wherever the output's layout wants it. A second transposition
gives finished rows.

Volumes and uncommon types first pass through a float32 plane, blended along the depth. The nearest
of wide integers, such as a mask's ids, are copied instead.
"""

import numpy as np

from stoker._compute.copy.plan import GATHER
from stoker._compute.copy.reference import (
    axes_of,
    channel_of,
    coordinate,
    source_stride,
    target_stride,
)
from stoker._compute.resample.reference import (
    first_tap,
    picks_exactly,
    stored_index,
    tap_count,
    tap_weight,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, part, quotient, record, split, view
from stoker._jit.elements import convert_element, highest_values, is_real, lowest_values
from stoker._jit.records import DONE, FLOAT32, INT32, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import Vector
from stoker._jit.simd.gathers import floor
from stoker._jit.simd.lines import NEARLY_HALF, load_line, store_line
from stoker._jit.system import operand_bytes, reserve, round_up

_TAP = np.dtype([("offset", np.int64), ("weight", np.float32)], align=True)
_TAP_SIZE = _TAP.itemsize
_CHUNK = 1024


def resample(row: int, operands: int, workspace: int) -> int:
    head = record(row, GATHER)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    axes = axes_of(head)
    x = head.first_spatial + head.spatial_count - 1
    y, z = x - 1, head.first_spatial
    channels = source_stride(axes, x)
    length = source_stride(axes, y)
    plane_size = length * axes[y].stored_extent
    is_direct = z == y and length >= 8 and head.source_type in (UINT8, FLOAT32)

    row_size = round_up(axes[x].extent, 8) * channels
    tap_sizes = (
        _TAP_SIZE * tap_count(axes[x]) * axes[x].extent,
        _TAP_SIZE * tap_count(axes[y]) * round_up(axes[y].extent, 8),
        _TAP_SIZE * tap_count(axes[z]) * axes[z].extent,
    )
    strip_size = 32 * (length + 8 + 2 * row_size)
    is_picked = picks_exactly(head)
    plane_bytes = 0 if is_direct or is_picked else 4 * (round_up(plane_size, 8) + 8 + _CHUNK)
    memory = reserve(
        workspace, strip_size + plane_bytes + tap_sizes[0] + tap_sizes[1] + tap_sizes[2]
    )
    if memory.size == 0:
        return OUT_OF_MEMORY
    strip, memory = split(memory, strip_size)
    blended, memory = split(memory, plane_bytes)
    across, memory = split(memory, tap_sizes[0])
    down, memory = split(memory, tap_sizes[1])
    taps_x, taps_y, taps_z = view(across, _TAP), view(down, _TAP), view(memory, _TAP)
    _list_taps(taps_x, axes[x], 8 * channels, 1, True)
    _list_taps(taps_y, axes[y], length, 8, False)
    if z != y:
        _list_taps(taps_z, axes[z], plane_size, 1, False)
    else:
        taps_z[0].offset, taps_z[0].weight = 0, 1
    depth_taps = tap_count(axes[z]) if z != y else 1

    planes = 1
    for number in range(y):
        planes *= axes[number].extent
    for plane in range(planes):
        start, place, depth, channel = _locate(head, y, plane)
        if is_picked:
            _pick_plane(head, target, place, source, start + taps_z[depth].offset, taps_x, taps_y)
            continue
        pixels, code = source, head.source_type
        if not is_direct:
            taps = part(taps_z, depth * depth_taps, depth_taps)
            _blend_planes(view(blended, np.float32), source, start, plane_size, taps, code)
            pixels, start, code = blended, 0, FLOAT32
        _resample_plane(
            head,
            target,
            place,
            channel,
            pixels,
            start,
            code,
            taps_x,
            taps_y,
            view(strip, np.float32),
        )
    simd.finish_streaming()
    return DONE


@routine
def _list_taps(taps: Span, axis: Record, stride: int, group: int, is_row: bool) -> None:
    """Lists each output position's taps, interleaving those of `group` consecutive positions."""
    count = tap_count(axis)
    for index in range(round_up(axis.extent, group)):
        first, depth = first_tap(axis, coordinate(axis, min(index, axis.extent - 1)), is_row)
        base = (index & -group) * count + (index & group - 1)
        total = np.float32(0)
        for number in range(count):
            tap = taps[base + number * group]
            tap.offset = stored_index(axis, first + number) * stride
            tap.weight = tap_weight(axis, first, depth, number)
            total += tap.weight
        unit = np.float32(1) / total
        for number in range(count):
            taps[base + number * group].weight *= unit


@inline
def _locate(head: Record, outer_axes: int, plane: int) -> tuple[int, int, int, int]:
    """A plane's first index in the source and in the output, its depth, and its channel."""
    axes = axes_of(head)
    start = place = depth = channel = 0
    for number in range(outer_axes - 1, -1, -1):
        axis = axes[number]
        rest = quotient(plane, axis.extent)
        position, plane = plane - rest * axis.extent, rest
        place += position * target_stride(axes, number)
        if number == head.first_spatial:
            depth = position
        else:
            start += stored_index(axis, coordinate(axis, position)) * source_stride(axes, number)
        if number == head.channel_axis:
            channel = position
    return start, place, depth, channel


@routine
def _pick_plane(
    head: Record, target: Span, place: int, source: Span, start: int, taps_x: Span, taps_y: Span
) -> None:
    axes, code, target_code = axes_of(head), head.source_type, head.target_type
    x = head.first_spatial + head.spatial_count - 1
    channels, stride_x = source_stride(axes, x), target_stride(axes, x)
    stride_y, stride_c = (
        target_stride(axes, x - 1),
        target_stride(axes, x + 1) if channels > 1 else 0,
    )
    for y in range(axes[x - 1].extent):
        for channel in range(channels):
            at, row = place + y * stride_y + channel * stride_c, start + taps_y[y].offset + channel
            for pixel in range(axes[x].extent):
                to, index = at + pixel * stride_x, row + (taps_x[pixel].offset >> 3)
                if code == target_code == INT32:
                    view(target, np.int32)[to] = view(source, np.int32)[index]
                else:
                    convert_element(target, to, target_code, source, index, code)


@inline
def _blend_planes(plane: Span, source: Span, start: int, size: int, taps: Span, code: int) -> None:
    chunk = part(plane, plane.size - _CHUNK, _CHUNK)
    for begin in range(0, size, _CHUNK):
        count = min(_CHUNK, size - begin)
        for number in range(taps.size):
            load_line(chunk, source, start + taps[number].offset + begin, 1, count, code)
            weight = taps[number].weight
            for index in range(0, count, 8):
                total = simd.load(plane, begin + index, 8) if number else _zeros()
                total = simd.multiply_add(simd.load(chunk, index, 8), weight, total)
                simd.store(plane, begin + index, total)


@inline
def _resample_plane(
    head: Record,
    target: Span,
    place: int,
    first_channel: int,
    source: Span,
    start: int,
    code: int,
    taps_x: Span,
    taps_y: Span,
    strip: Span,
) -> None:
    axes = axes_of(head)
    x = head.first_spatial + head.spatial_count - 1
    width, height = axes[x].extent, axes[x - 1].extent
    channels, length = source_stride(axes, x), source_stride(axes, x - 1)
    stride_x, stride_y = target_stride(axes, x), target_stride(axes, x - 1)
    stride_c = target_stride(axes, x + 1) if channels > 1 else 0
    is_interleaved = stride_c == 1 and stride_x == channels
    padded = round_up(width, 8)
    row_size, count_y = padded * channels, tap_count(axes[x - 1])
    columns, strip = split(strip, 8 * (length + 8))
    results, rows = split(strip, 8 * row_size)
    # Where the horizontal pass puts neighbouring pixels, and neighbouring channels.
    steps = (8 * channels, 8) if is_interleaved else (8, 8 * padded)

    for top in range(0, height, 8):
        taps = part(taps_y, top * count_y, 8 * count_y)
        if code == UINT8:
            _vertical_pass(columns, source, start, length, taps)
        else:
            _vertical_pass(columns, view(source, np.float32), start, length, taps)
        _horizontal_pass(results, steps, columns, taps_x, head, first_channel, width, channels)
        for index in range(0, row_size, 8):
            simd.store_tile(rows, index, row_size, simd.load_transposed(results, 8 * index))
        runs, count, stride = (
            (1, width * channels, 1) if is_interleaved else (channels, width, stride_x)
        )
        for run in range(runs):
            for number in range(min(8, height - top)):
                line = part(rows, number * row_size + run * padded, count)
                at = place + (top + number) * stride_y + run * stride_c
                store_line(target, at, stride, line, count, head.target_type)


@inline
def _zeros() -> Vector:
    return simd.splat(0, np.float32, 8)


@inline
def _add_tap(total: Vector, source: Span, start: int, tap: Record) -> Vector:
    pixels = simd.convert(simd.load(source, start + tap.offset, 8), np.float32)
    return simd.multiply_add(pixels, tap.weight, total)


@routine
def _vertical_pass(columns: Span, source: Span, start: int, length: int, taps: Span) -> None:
    for step in range(0, length, 8):
        index = max(min(step, length - 8), 0)  # the last vector overlaps, so as not to overrun
        at = start + index
        a = b = c = d = e = f = g = h = _zeros()
        for first in range(0, taps.size, 8):
            a, b = _add_tap(a, source, at, taps[first]), _add_tap(b, source, at, taps[first + 1])
            c, d = (
                _add_tap(c, source, at, taps[first + 2]),
                _add_tap(d, source, at, taps[first + 3]),
            )
            e, f = (
                _add_tap(e, source, at, taps[first + 4]),
                _add_tap(f, source, at, taps[first + 5]),
            )
            g, h = (
                _add_tap(g, source, at, taps[first + 6]),
                _add_tap(h, source, at, taps[first + 7]),
            )
        simd.store_tile(columns, 8 * index, 8, simd.transpose((a, b, c, d, e, f, g, h)))


@inline
def _scaling(head: Record, index: int) -> tuple[Real, Real]:
    channel = channel_of(head, index)
    # Multiplying by one and adding minus zero changes no value, not even a zero's sign.
    return (channel.scale, channel.shift) if head.is_scaled else (np.float32(1), np.float32(-0.0))


@inline
def _finish(total: Vector, limits: tuple[Real, Real], scaling: tuple[Real, Real]) -> Vector:
    if limits[0] < 0:  # as floats, since the type may be wider than int32
        inside = simd.clamp(total, limits[0], limits[1])
        sign = simd.copy_sign(np.float32(1), inside)
        total = floor(inside * sign + NEARLY_HALF) * sign + np.float32(0)  # never minus zero
    elif limits[1] > 0:
        total = floor(simd.clamp(total, limits[0], limits[1]) + NEARLY_HALF)
    return total * scaling[0] + scaling[1]


@routine
def _horizontal_pass(
    results: Span,
    steps: tuple[int, int],
    columns: Span,
    taps: Span,
    head: Record,
    first_channel: int,
    width: int,
    channels: int,
) -> None:
    count, code = quotient(taps.size, width), head.rounded_type
    limits = np.float32(lowest_values()[code]), np.float32(highest_values()[code])
    if is_real(code) or (code == head.target_type and not head.is_scaled):  # the write will round
        limits = np.float32(0), np.float32(0)
    pixel_step, channel_step = steps
    triples = channels - channels % 3
    for channel in range(0, triples, 3):
        red, green, blue = (
            _scaling(head, channel),
            _scaling(head, channel + 1),
            _scaling(head, channel + 2),
        )
        for pixel in range(width):
            r = g = b = _zeros()
            for number in range(pixel * count, (pixel + 1) * count):
                r = _add_tap(r, columns, 8 * channel, taps[number])
                g = _add_tap(g, columns, 8 * channel + 8, taps[number])
                b = _add_tap(b, columns, 8 * channel + 16, taps[number])
            at = pixel * pixel_step + channel * channel_step
            simd.store(results, at, _finish(r, limits, red))
            simd.store(results, at + channel_step, _finish(g, limits, green))
            simd.store(results, at + 2 * channel_step, _finish(b, limits, blue))
    for channel in range(triples, channels):
        scaling = _scaling(head, first_channel + channel)
        for pixel in range(width):
            total = _zeros()
            for number in range(pixel * count, (pixel + 1) * count):
                total = _add_tap(total, columns, 8 * channel, taps[number])
            at = pixel * pixel_step + channel * channel_step
            simd.store(results, at, _finish(total, limits, scaling))

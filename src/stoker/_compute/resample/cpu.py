"""Resampling on the CPU. `reference.resample_pixels` defines its result.

Strips
------
The output is made `LANES` rows at a time. The vertical pass treats a source row as a flat run of
elements, and stores its results transposed, so that a vector holds one element of all those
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
from stoker._compute.resample.plan import LINEAR, TRIANGULAR
from stoker._compute.resample.reference import (
    first_tap,
    picks_exactly,
    stored_index,
    tap_count,
    tap_weight,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    multiply_add,
    part,
    quotient,
    rarely,
    record,
    split,
    stack_bytes,
    view,
)
from stoker._jit.elements import convert_element, highest_values, is_real, lowest_values
from stoker._jit.records import DONE, FLOAT32, INT32, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import LANES, Vector
from stoker._jit.simd.gathers import floor
from stoker._jit.simd.lanes import lesser
from stoker._jit.simd.lines import NEARLY_HALF, STREAMED_FROM, load_line, store_line
from stoker._jit.system import operand_bytes, reserve, round_up

_TAP = np.dtype([("offset", np.int64), ("weight", np.float32)], align=True)
_TAP_SIZE = _TAP.itemsize
_CHUNK, _TILE, _WORDS_BYTES = 1024, LANES * LANES, 8 * LANES
_HALF = np.float32(0.5)


def resample(row: int, operands: int, workspace: int) -> int:
    head = record(row, GATHER)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    strip, taps, _ = _prepare(head, workspace, 0)
    for plane in range(_plane_count(head) if strip.size else 0):
        start, place, _, channel = _locate(head, plane)
        _resample_plane(head, target, place, channel, source, start, head.source_type, taps, strip)
    simd.finish_streaming()
    return DONE if strip.size else OUT_OF_MEMORY


def resample_planes(row: int, operands: int, workspace: int) -> int:
    head = record(row, GATHER)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    axes, z, is_picked = axes_of(head), head.first_spatial, picks_exactly(head)
    y = z + head.spatial_count - 2
    plane_size = source_stride(axes, y) * axes[y].stored_extent
    plane_bytes = 0 if is_picked else 4 * (round_up(plane_size, 8) + 8 + _CHUNK)
    depth_taps = tap_count(axes[z]) if z != y else 1
    deep_bytes = _TAP_SIZE * depth_taps * round_up(axes[z].extent, LANES)
    strip, taps, memory = _prepare(head, workspace, plane_bytes + deep_bytes)
    if strip.size == 0:
        return OUT_OF_MEMORY
    blended, deep = split(memory, plane_bytes)
    taps_z = view(deep, _TAP)
    if z != y:
        _list_taps(taps_z, axes[z], plane_size, False)
    else:
        taps_z[0].offset, taps_z[0].weight = 0, 1
    for plane in range(_plane_count(head)):
        start, place, depth, channel = _locate(head, plane)
        if is_picked:
            _pick_plane(head, target, place, source, start + taps_z[depth].offset, taps[0], taps[1])
            continue
        own = part(taps_z, depth * depth_taps, depth_taps)
        _blend_planes(view(blended, np.float32), source, start, plane_size, own, head.source_type)
        _resample_plane(head, target, place, channel, blended, 0, FLOAT32, taps, strip)
    simd.finish_streaming()
    return DONE


@inline
def _prepare(head: Record, workspace: int, more: int) -> tuple[Span, tuple[Span, Span], Span]:
    """Returns a strip's memory, the taps across and down, and `more` bytes; or empty spans."""
    axes, x = axes_of(head), head.first_spatial + head.spatial_count - 1
    channels, length = source_stride(axes, x), source_stride(axes, x - 1)
    width, height = round_up(axes[x].extent, LANES), round_up(axes[x - 1].extent, LANES)
    strip_size = 4 * LANES * (length + LANES + LANES * max(channels, 4) + width * channels)
    sizes = _TAP_SIZE * tap_count(axes[x]) * width, _TAP_SIZE * tap_count(axes[x - 1]) * height
    memory = reserve(workspace, strip_size + sizes[0] + sizes[1] + more)
    if memory.size == 0:
        return view(memory, np.float32), (view(memory, _TAP), view(memory, _TAP)), memory
    strip, memory = split(memory, strip_size)
    across, memory = split(memory, sizes[0])
    down, memory = split(memory, sizes[1])
    _list_taps(view(across, _TAP), axes[x], LANES * channels, True)
    _list_taps(view(down, _TAP), axes[x - 1], length, False)
    return view(strip, np.float32), (view(across, _TAP), view(down, _TAP)), memory


@routine
def _list_taps(taps: Span, axis: Record, stride: int, is_row: bool) -> None:
    """Lists each output position's taps, and repeats the last position's up to a whole vector."""
    count = tap_count(axis)
    if (axis.filter == LINEAR or axis.filter == TRIANGULAR) and axis.limit == 0:
        for index in range(0, axis.extent, LANES):
            _list_triangles(part(taps, index * count, LANES * count), axis, index, stride)
        return
    for index in range(round_up(axis.extent, LANES)):
        first, depth = first_tap(axis, coordinate(axis, min(index, axis.extent - 1)), is_row)
        own, total = part(taps, index * count, count), np.float32(0)
        for number in range(count):
            own[number].offset = stored_index(axis, first + number) * stride
            own[number].weight = tap_weight(axis, first, depth, number)
            total += own[number].weight
        unit = np.float32(1) / total
        for number in range(count):
            own[number].weight *= unit


@inline
def _list_triangles(taps: Span, axis: Record, index: int, stride: int) -> None:
    """Lists the taps of `LANES` positions from `index`, with `tap_weight`'s very roundings."""
    count = quotient(taps.size, LANES)
    firsts, reals = (
        view(stack_bytes(_WORDS_BYTES), np.int64),
        view(stack_bytes(_WORDS_BYTES), np.float32),
    )
    for lane in range(LANES):
        reals[lane] = coordinate(axis, min(index + lane, axis.extent - 1))
    start = axis.origin + (_HALF * axis.step - _HALF - axis.radius)
    edges = simd.load(reals, 0, LANES) * axis.step + start
    ceilings = floor(edges * np.float32(-1)) * np.float32(-1) + np.float32(0)
    depths, scale, totals = ceilings - edges, np.float32(1) / axis.radius, _zeros()
    simd.store(reals, 0, ceilings)
    for lane in range(LANES):
        firsts[lane] = int(reals[lane])
    for number in range(count):
        totals += _triangle((depths + np.float32(number)) * scale)
    units = simd.splat(1, np.float32, LANES) / totals
    for number in range(count):
        simd.store(reals, 0, _triangle((depths + np.float32(number)) * scale) * units)
        for lane in range(LANES):
            tap = taps[lane * count + number]
            tap.offset, tap.weight = stored_index(axis, firsts[lane] + number) * stride, reals[lane]


@inline
def _triangle(position: Vector) -> Vector:
    """Rises from 0 to 1, and falls to 0 at 2. The subtraction is exact."""
    return simd.clamp(lesser(position, position * np.float32(-1) + np.float32(2)), 0.0, 1.0)


@inline
def _plane_count(head: Record) -> int:
    planes = 1
    for number in range(head.first_spatial + head.spatial_count - 2):
        planes *= axes_of(head)[number].extent
    return planes


@inline
def _locate(head: Record, plane: int) -> tuple[int, int, int, int]:
    """A plane's first index in the source and in the output, its depth, and its channel."""
    axes = axes_of(head)
    start = place = depth = channel = 0
    for number in range(head.first_spatial + head.spatial_count - 3, -1, -1):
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
                to, index = at + pixel * stride_x, row + quotient(taps_x[pixel].offset, LANES)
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
                total = (
                    simd.load(plane, begin + index, 8) if number else simd.splat(0, np.float32, 8)
                )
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
    taps: tuple[Span, Span],
    strip: Span,
) -> None:
    axes = axes_of(head)
    x = head.first_spatial + head.spatial_count - 1
    width, height = axes[x].extent, axes[x - 1].extent
    channels, length = source_stride(axes, x), source_stride(axes, x - 1)
    stride_x, stride_y = target_stride(axes, x), target_stride(axes, x - 1)
    stride_c = target_stride(axes, x + 1) if channels > 1 else 0
    is_interleaved = stride_c == 1 and stride_x == channels
    padded, count_x, count_y = round_up(width, LANES), tap_count(axes[x]), tap_count(axes[x - 1])
    columns, strip = split(strip, LANES * (length + LANES))
    tiles, rows = split(strip, _TILE * max(channels, 4))
    # Where the horizontal pass puts neighbouring pixels, and neighbouring channels.
    steps = (LANES * channels, LANES) if is_interleaved else (LANES, _TILE)
    # A tile's rows are whole cache lines of such an output.
    misalignment = address_of(target) | 4 * (place | stride_y | stride_c | width)
    is_streamed = LANES == 16 and head.target_type == FLOAT32 and stride_x == 1
    # A normalised image is a batch's output, however small, and will not be read again soon.
    is_streamed &= (target.size >= STREAMED_FROM or head.is_scaled != 0) and not misalignment & 63

    for top in range(0, height, LANES):
        down = part(taps[1], top * count_y, LANES * count_y)
        if code == UINT8:
            _vertical_pass(columns, tiles, source, start, length, down)
        else:
            _vertical_pass(columns, tiles, view(source, np.float32), start, length, down)
        first, is_direct = place + top * stride_y, is_streamed and top + LANES <= height
        for left in range(0, width, LANES):
            across = part(taps[0], left * count_x, LANES * count_x)
            _horizontal_pass(tiles, steps, columns, across, head, first_channel, channels)
            for run in range(channels):
                tile = simd.load_transposed(tiles, run * _TILE)
                if is_direct:
                    at = first + run * stride_c + left
                    simd.stream_tile(view(target, np.float32), at, stride_y, tile)
                else:
                    at = left * channels + run * LANES if is_interleaved else run * padded + left
                    simd.store_tile(rows, at, padded * channels, tile)
        runs, count, stride = (
            (1, width * channels, 1) if is_interleaved else (channels, width, stride_x)
        )
        for run in range(0 if is_direct else runs):
            for number in range(min(LANES, height - top)):
                line = part(rows, (number * channels + run) * padded, count)
                at = first + number * stride_y + run * stride_c
                store_line(target, at, stride, line, count, head.target_type)


@inline
def _zeros() -> Vector:
    return simd.splat(0, np.float32, LANES)


@inline
def _add_tap(total: Vector, source: Span, start: int, tap: Record) -> Vector:
    pixels = simd.convert(simd.load(source, start + tap.offset, LANES), np.float32)
    return simd.multiply_add(pixels, tap.weight, total)


@routine
def _vertical_pass(
    columns: Span, tiles: Span, source: Span, start: int, length: int, taps: Span
) -> None:
    count, index = quotient(taps.size, LANES), 0
    while index < length:
        # The last vectors overlap the ones before, so as not to overrun.
        filled = 4 if length >= 4 * LANES and length - index > LANES else 1
        index = max(min(index, length - filled * LANES), 0)
        for row in range(LANES):
            own, at = part(taps, row * count, count), start + index
            a = b = c = d = _zeros()
            if filled == 4:
                for number in range(count):
                    tap = own[number]
                    simd.prefetch(
                        source, at + tap.offset + 12 * LANES
                    )  # of too many rows to foresee
                    a, b = _add_tap(a, source, at, tap), _add_tap(b, source, at + LANES, tap)
                    c = _add_tap(c, source, at + 2 * LANES, tap)
                    d = _add_tap(d, source, at + 3 * LANES, tap)
                simd.store(tiles, row * LANES + _TILE, b)
                simd.store(tiles, row * LANES + 2 * _TILE, c)
                simd.store(tiles, row * LANES + 3 * _TILE, d)
            else:
                for number in range(count if length >= LANES else 0):
                    a = _add_tap(a, source, at, own[number])
            simd.store(tiles, row * LANES, a)
            if rarely(length < LANES):
                _add_short_row(part(tiles, row * LANES, length), source, at, own)
        for tile in range(filled):
            simd.store_tile(
                columns, LANES * index, LANES, simd.load_transposed(tiles, tile * _TILE)
            )
            index += LANES


@routine
def _add_short_row(totals: Span, source: Span, start: int, taps: Span) -> None:
    for index in range(totals.size):
        for number in range(taps.size):
            value = np.float32(source[start + taps[number].offset + index])
            totals[index] = multiply_add(value, taps[number].weight, totals[index])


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
    channels: int,
) -> None:
    count, code = quotient(taps.size, LANES), head.rounded_type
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
        for pixel in range(LANES):
            r = g = b = _zeros()
            for number in range(pixel * count, (pixel + 1) * count):
                r = _add_tap(r, columns, LANES * channel, taps[number])
                g = _add_tap(g, columns, LANES * (channel + 1), taps[number])
                b = _add_tap(b, columns, LANES * (channel + 2), taps[number])
            at = pixel * pixel_step + channel * channel_step
            simd.store(results, at, _finish(r, limits, red))
            simd.store(results, at + channel_step, _finish(g, limits, green))
            simd.store(results, at + 2 * channel_step, _finish(b, limits, blue))
    for channel in range(triples, channels):
        scaling = _scaling(head, first_channel + channel)
        for pixel in range(LANES):
            total = _zeros()
            for number in range(pixel * count, (pixel + 1) * count):
                total = _add_tap(total, columns, LANES * channel, taps[number])
            at = pixel * pixel_step + channel * channel_step
            simd.store(results, at, _finish(total, limits, scaling))

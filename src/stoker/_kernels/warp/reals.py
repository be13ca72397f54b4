"""Linear and cubic sampling into a line of float32. `plain.warp_pixels` defines the result.

Well inside a plane of few channels, a vector holds one pixel's channels, which are neighbours in
memory. Elsewhere it holds one channel of eight pixels, which have to be gathered.
"""

import numpy as np

from stoker._kernels import gathers, simd
from stoker._kernels.borders import CONSTANT
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import type_sizes
from stoker._kernels.native import Real, Record, Span, part, stack_bytes, view
from stoker._kernels.simd import Vector
from stoker._kernels.tables import FLOAT32, INT16, UINT8, UINT16
from stoker._kernels.warp.mappings import axes_of, fill_of
from stoker._kernels.warp.plain import cubic_factors, tap_count
from stoker._kernels.warp.sampling import beyond, offsets_of, taps_of
from stoker._kernels.warp.tables import CUBIC

_AXIS = 32  # in the lists of offsets and of weights, each axis has a vector for each of four taps


@routine
def blend_reals(head: Record, plane: int, results: Span, source: Span, points: Span) -> None:
    """`results` has room for whole vectors of pixels, and for one pixel more."""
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
        if is_narrow and not gathers.holding(is_near_edge | beyond(starts, last_start)):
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
        if head.border == CONSTANT and gathers.holding(is_outside) == 255:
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
    """What blending makes of equal taps: the same, unless they are infinite."""
    return simd.splat(fill - fill + fill, np.float32, 8)


@inline
def _first_taps(head: Record, weights: Span, points: Span, axis: int, index: int) -> Vector:
    """Also lists the weights of the other taps."""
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
    """Each store runs over into the next pixel, which is written after it."""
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

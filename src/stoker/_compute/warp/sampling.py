"""Samples a plane at a line of points, eight at a time, as `reference.warp_pixels` defines.

`points` holds all x, then all y, then all z, in three lines of one length. An offset is in bytes
from the plane's start, and is negative for what lies outside a constant border. A row of bytes is
at least eight pixels wide, so that its last vector can overlap the one before.
"""

import numpy as np

from stoker._compute.warp.plan import LARGEST_PLANE, NEAREST_EVEN
from stoker._compute.warp.reference import FARTHEST, HALF, axes_of, fill_of
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, part, quotient, view
from stoker._jit.elements import store_bits, type_sizes
from stoker._jit.records import CLAMP, CONSTANT, REFLECT, WRAP
from stoker._jit.simd import Vector, gathers
from stoker._jit.simd.lines import NEARLY_HALF


@inline
def _coordinates(points: Span, axis: int, index: int) -> Vector:
    line = simd.load(points, axis * quotient(points.size, 3) + index, 8)
    return simd.clamp(line, -FARTHEST, FARTHEST)


@inline
def taps_of(points: Span, axis: int, index: int) -> tuple[Vector, Vector]:
    """The pixels before the points, and how far the points lie past them."""
    position = _coordinates(points, axis, index)
    before = gathers.floor(position)
    return simd.convert(before, np.int32), position - before


@inline
def beyond(pixels: Vector, last: int) -> Vector:
    """Returns a condition that holds in the lanes that are outside 0 to `last`."""
    return pixels | simd.splat(last, np.int32, 8) - pixels


@routine
def _folded(pixels: Vector, size: int, border: int) -> Vector:
    if border == WRAP:
        return gathers.modulo(pixels, size)
    edge = 1 if border == REFLECT else 0
    period = max(2 * (size - 1 + edge), 1)
    pixels = gathers.modulo(pixels, period)
    return gathers.where(pixels - size, pixels, simd.splat(period - edge, np.int32, 8) - pixels)


@inline
def offsets_of(border: int, axis: Record, pixels: Vector, stride: int) -> Vector:
    outside = beyond(pixels, axis.size - 1)
    if border > CLAMP and gathers.mask_bits(outside):
        pixels = _folded(pixels, axis.size, border)
    offsets = simd.clamp(pixels - axis.stored_start, 0, axis.stored_extent - 1) * stride
    return gathers.where(outside, -LARGEST_PLANE, offsets) if border == CONSTANT else offsets


@inline
def _words(source: Span, offsets: Vector, fill: int) -> Vector:
    """The four bytes at each offset. The last pixels are loaded from further back, and shifted."""
    starts = simd.clamp(offsets, 0, source.size - 4)
    words = gathers.gather(source, 0, starts, np.int32) >> ((offsets - starts & 3) << 3)
    return gathers.where(offsets, fill, words)


@inline
def _fill_word(head: Record, plane: int) -> int:
    """Returns the fill value of a pixel of at most four bytes, packed into one word."""
    word, width = 0, 8 * type_sizes()[head.source_type]
    for channel in range(head.channels):
        word |= fill_of(head, plane, channel).bits << width * channel
    return word


@inline
def _store_words(target: Span, index: int, words: Vector, size: int) -> None:
    if size == 1:
        simd.store(target, index, gathers.low_bytes(words, 1))
    elif size == 2:
        simd.store(target, 2 * index, gathers.low_bytes(words, 2))
    elif size == 3:
        simd.store(target, 3 * index, gathers.low_bytes(words, 3))
    else:
        simd.store(target, 4 * index, gathers.low_bytes(words, 4))


# Nearest


@inline
def _nearest(points: Span, axis: int, index: int, prefers_even: bool) -> Vector:
    shifted = _coordinates(points, axis, index) + HALF
    before = gathers.floor(shifted)
    pixels = simd.convert(before, np.int32)
    return (
        gathers.where(gathers.less(before, shifted), pixels, pixels & -2)
        if prefers_even
        else pixels
    )


@inline
def _list_nearest(head: Record, points: Span, pixel_size: int) -> Span:
    """Returns the offset of each point's nearest pixel, written over the points' x."""
    axes, listed = axes_of(head), view(points, np.int32)
    row_size, prefers_even = pixel_size * axes[0].stored_extent, head.filter == NEAREST_EVEN
    left, top, is_volume = axes[0].stored_start, axes[1].stored_start, head.is_volume
    last_x, last_y = axes[0].stored_extent - 1, axes[1].stored_extent - 1
    for index in range(0, axes[0].extent, 8):
        x, y = _nearest(points, 0, index, prefers_even), _nearest(points, 1, index, prefers_even)
        offsets = (y - top) * row_size + (x - left) * pixel_size
        if gathers.mask_bits(beyond(x - left, last_x) | beyond(y - top, last_y)):
            offsets = offsets_of(head.border, axes[0], x, pixel_size)
            offsets += offsets_of(head.border, axes[1], y, row_size)
        if is_volume:
            z = _nearest(points, 2, index, prefers_even)
            offsets += offsets_of(head.border, axes[2], z, row_size * (last_y + 1))
        simd.store(listed, index, offsets)
    return part(listed, 0, axes[0].extent)


@routine
def copy_nearest(head: Record, plane: int, target: Span, source: Span, points: Span) -> None:
    size = type_sizes()[head.source_type]
    pixel_size = size * head.channels
    listed = _list_nearest(head, points, pixel_size)
    if pixel_size <= 4:
        fill = _fill_word(head, plane)
        for step in range(0, listed.size, 8):
            index = min(step, listed.size - 8)
            offsets = simd.load(listed, index, 8)
            if gathers.mask_bits(beyond(offsets, source.size - 4)):
                words = _words(source, offsets, fill)
            else:
                words = gathers.gather(source, 0, offsets, np.int32)
            _store_words(target, index, words, pixel_size)
        return
    for index in range(listed.size):
        pixel = part(target, index * pixel_size, pixel_size)
        if listed[index] >= 0:
            _copy_pixel(pixel, source, listed[index])
        else:
            for channel in range(head.channels):
                store_bits(pixel, channel, size, fill_of(head, plane, channel).bits)


@inline
def _copy_pixel(pixel: Span, source: Span, offset: int) -> None:
    done = 0
    while done < pixel.size - 4:
        simd.store(pixel, done, simd.load(source, offset + done, 4))
        done += 4
    simd.store(pixel, pixel.size - 4, simd.load(source, offset + pixel.size - 4, 4))


# Linear, for planes of bytes with up to four channels: a pixel is one 32-bit lane


@inline
def _level(words: Vector, channel: int) -> Vector:
    return simd.convert(words >> 8 * channel & 255, np.float32)


@inline
def _lerp(first: Vector, second: Vector, past: Vector) -> Vector:
    return simd.multiply_add(second - first, past, first)


@inline
def _blend_bytes(
    head: Record, plane: int, target: Span, source: Span, points: Span, channels: int
) -> None:
    across, down, border = axes_of(head)[0], axes_of(head)[1], head.border
    width, row_size, fill = across.extent, channels * across.stored_extent, _fill_word(head, plane)
    left, top = across.stored_start, down.stored_start
    # Up to here, eight bytes can be loaded from a pixel and from the one below it.
    last_x, last_y = across.stored_extent - 2, down.stored_extent - 2
    last_offset = source.size - row_size - 8
    for step in range(0, width, 8):
        index = min(step, width - 8)
        (x, past_x), (y, past_y) = taps_of(points, 0, index), taps_of(points, 1, index)
        offsets = (y - top) * row_size + (x - left) * channels
        is_near_edge = beyond(x - left, last_x) | beyond(y - top, last_y)
        if not gathers.mask_bits(is_near_edge | beyond(offsets, last_offset)):
            upper = gathers.gather(source, 0, offsets, np.uint64)
            lower = gathers.gather(source, row_size, offsets, np.uint64)
            a, b = simd.convert(upper, np.int32), simd.convert(upper >> 8 * channels, np.int32)
            c, d = simd.convert(lower, np.int32), simd.convert(lower >> 8 * channels, np.int32)
        elif border == CONSTANT and (
            gathers.mask_bits(beyond(x + 1, across.size) | beyond(y + 1, down.size)) == 255
        ):
            _store_words(target, index, simd.splat(fill, np.int32, 8), channels)
            continue
        else:
            x, next_x = (
                offsets_of(border, across, x, channels),
                offsets_of(border, across, x + 1, channels),
            )
            y, next_y = (
                offsets_of(border, down, y, row_size),
                offsets_of(border, down, y + 1, row_size),
            )
            a, b = _words(source, y + x, fill), _words(source, y + next_x, fill)
            c, d = _words(source, next_y + x, fill), _words(source, next_y + next_x, fill)
        words = simd.splat(0, np.int32, 8)
        for channel in range(channels):
            above = _lerp(_level(a, channel), _level(b, channel), past_x)
            below = _lerp(_level(c, channel), _level(d, channel), past_x)
            level = simd.convert(_lerp(above, below, past_y) + NEARLY_HALF, np.int32)
            words = words | level << 8 * channel
        _store_words(target, index, words, channels)


@routine
def blend_bytes(head: Record, plane: int, target: Span, source: Span, points: Span) -> None:
    if head.channels == 3:  # worth a copy of the code in which the count is a constant
        _blend_bytes(head, plane, target, source, points, 3)
    else:
        _blend_bytes(head, plane, target, source, points, head.channels)

"""Projections on the CPU, a row at a time. `projection.project_pixels` defines the result.

The source is first copied as RGB, with its edges repeated and a patch of the fill below it. A point
outside is sent to that patch, so no pixel needs a branch.
"""

import numpy as np

from stoker._compute.imitate.plan import BICUBIC, NEAREST, PILLOW, PROJECTION, TORCH
from stoker._compute.imitate.projection import (
    Weights,
    cover_of,
    cubic,
    cubic_weights,
    faded,
    fill_of,
    first_step,
    linear,
    map_of,
    nearest_pixel,
    rounded_level,
)
from stoker._jit import simd
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, part, record, split, stack_bytes, view
from stoker._jit.records import DONE, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import LANES, Vector, lanes
from stoker._jit.simd.gathers import floor
from stoker._jit.simd.pixels import PIXELS, for_each_channel, load_neighbours, store_pixels
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

_EDGE = 2  # pixels
_DOUBLES = LANES // 2
_ABOVE_MINUS_HALF = float(np.nextafter(-0.5, 0))

# What a row adds to each column's terms: for x, y and the divisor, and then again for x and y.
RowTerms = tuple[float, float, float, float, float]


def project_bytes(row: int, operands: int, workspace: int) -> int:
    head = record(row, PROJECTION)
    lists, pixels = _room(head, workspace, 1)
    return _project(head, operand_bytes(operands, 0), operand_bytes(operands, 1), lists, pixels)


def project_reals(row: int, operands: int, workspace: int) -> int:
    head = record(row, PROJECTION)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    lists, pixels = _room(head, workspace, 4)
    reals = view(pixels, np.float32)
    return _project(head, view(target, np.float32), view(source, np.float32), lists, reals)


@inline
def _pitch(image: Record) -> int:
    return 3 * (image.width + 2 * _EDGE)


@inline
def _room(head: Record, workspace: int, element_size: int) -> tuple[Span, Span]:
    """Returns bytes for a row's lists, and for a row of results and the padded source."""
    room = round_up(head.target_width, 16)
    elements = 4 * room + _pitch(head.image) * (head.image.height + 2 * _EDGE + 4) + 16
    memory = reserve(workspace, 40 * room + elements * element_size)
    return split(memory, min(40 * room, memory.size))


@inline
def _copy(target: Span, source: Span) -> None:
    data = view(target, np.uint8)
    copy_bytes(data, view(source, np.uint8), data.size)


@inline
def _project(head: Record, target: Span, source: Span, lists: Span, elements: Span) -> int:
    if not head.image.is_active or target.size == 0:
        _copy(target, source)
        return DONE
    if elements.size == 0:
        return OUT_OF_MEMORY
    width, numbers, room = head.target_width, map_of(head), round_up(head.target_width, 16)
    terms = view(part(lists, 0, 24 * room), np.float64)
    starts = view(part(lists, 24 * room, 4 * room), np.int32)
    fractions = view(part(lists, 28 * room, 12 * room), np.float32)
    line, padded = split(elements, 4 * room)
    _pad(head, padded, source)
    for axis in range(3):
        for x in range(room):
            terms[axis * room + x] = numbers[3 * axis] * (x + 0.5)

    across, down = first_step(numbers, 0), first_step(numbers, 3)
    for y in range(head.target_height):
        middle = y + 0.5
        rows = numbers[1] * middle, numbers[4] * middle, numbers[7] * middle, numbers[2], numbers[5]
        if head.is_stepped:
            if y == 0 or numbers[1] != 0 or numbers[3] != 0:
                _list_steps(part(terms, 0, room), across, numbers[0])
                _list_steps(part(terms, room, room), down if numbers[3] else 0.0, numbers[3])
            rows = 0.0, 0.0 if numbers[3] else down, 0.0, 0.0, 0.0
            across, down = across + numbers[1], down + numbers[4]
        _list_points(head, starts, fractions, terms, rows)
        # What is written past a row's end belongs to rows that are still to come.
        is_direct = head.image.channels == 3 and 3 * y * width + line.size <= target.size
        pixels = part(target, 3 * y * width, line.size) if is_direct else line
        if head.filter == NEAREST:
            _copy_pixels(pixels, padded, starts)
        elif head.filter == BICUBIC:
            _blend_cubic(pixels, padded, _pitch(head.image), starts, fractions)
        elif head.like == PILLOW:
            _blend_linear(pixels, padded, _pitch(head.image), starts, fractions)
        else:
            _blend_and_fade(head, pixels, padded, starts, fractions)
        if head.image.channels == 1:
            for x in range(width):
                target[y * width + x] = line[3 * x]
        elif not is_direct:
            _copy(part(target, 3 * y * width, 3 * width), line)
    return DONE


@inline
def _pad(head: Record, padded: Span, source: Span) -> None:
    height, width, channels = head.image.height, head.image.width, head.image.channels
    pitch, length, step = _pitch(head.image), width * channels, channels >> 1
    for y in range(height + 2 * _EDGE):
        given = part(source, min(max(y - _EDGE, 0), height - 1) * length, length)
        inner = part(padded, y * pitch + 3 * _EDGE, 3 * width)
        if channels == 3:
            _copy(inner, given)
        else:
            for x in range(width):
                inner[3 * x] = inner[3 * x + 1] = inner[3 * x + 2] = given[x]
        for index in range(3 * _EDGE):
            padded[y * pitch + index] = given[index % 3 * step]
            padded[(y + 1) * pitch - 1 - index] = given[length - 1 - index % 3 * step]
    for index in range(12):
        fill = fill_of(head)[index % 3]
        for y in range(height + 2 * _EDGE, height + 2 * _EDGE + 4):
            padded[y * pitch + index] = rounded_level(fill) if head.image.type == UINT8 else fill


@inline
def _list_steps(places: Span, place: float, step: float) -> None:
    for x in range(places.size):
        places[x] = place
        place += step


@inline
def _list_points(head: Record, starts: Span, fractions: Span, terms: Span, rows: RowTerms) -> None:
    """Lists the offset of each point's first tap, its two fractions, and its cover."""
    height, width, room = head.image.height, head.image.width, starts.size
    is_perspective = map_of(head)[6] != 0 or map_of(head)[7] != 0
    is_nearest, is_torch, pitch = head.filter == NEAREST, head.like != PILLOW, _pitch(head.image)
    origin, patch = (_EDGE - (head.filter == BICUBIC)) * (pitch + 3), (height + 2 * _EDGE) * pitch
    half = 0.0 if is_nearest else 0.5
    low, beyond = (_ABOVE_MINUS_HALF, 0.5) if is_torch and not is_nearest else (0.0, 0.0)
    for x in range(0, room, _DOUBLES):
        across = simd.load(terms, x, _DOUBLES) + rows[0] + rows[3]
        down = simd.load(terms, room + x, _DOUBLES) + rows[1] + rows[4]
        if is_perspective:
            divisor = simd.load(terms, 2 * room + x, _DOUBLES) + rows[2] + 1.0
            across, down = across / divisor, down / divisor
        if is_torch and is_nearest:
            across, down = nearest_pixel(across), nearest_pixel(down)
        left, top = floor(across - half), floor(down - half)
        start = top * pitch + (left * 3 + origin)
        start = lanes.if_less(
            across, width + beyond, lanes.if_less(across, low, patch, start), patch
        )
        start = lanes.if_less(down, height + beyond, lanes.if_less(down, low, patch, start), patch)
        simd.store(starts, x, simd.convert(start, np.int32))
        if is_nearest:
            continue
        right, below = across - half - left, down - half - top
        simd.store(fractions, x, _fraction(right))
        simd.store(fractions, room + x, _fraction(below))
        if is_torch:
            cover = cover_of(left, right, width) * cover_of(top, below, height)
            simd.store(fractions, 2 * room + x, _fraction(lanes.if_less(start, patch, cover, 1)))


@inline
def _fraction(past: Vector) -> Vector:
    """Returns float32 without the NaN that a point at infinity gives."""
    return lanes.lesser(simd.convert(past, np.float32), 1)


@inline
def _listed(fractions: Span, index: int) -> Vector:
    return for_each_channel(simd.load(fractions, index, PIXELS))


@inline
def _copy_pixels(pixels: Span, padded: Span, starts: Span) -> None:
    for step in range(0, starts.size, 8):
        for x in range(8):
            simd.store(pixels, 3 * (step + x), simd.load(padded, starts[step + x], 4))


@inline
def _bilinear(padded: Span, pitch: int, starts: Span, fractions: Span, x: int) -> Vector:
    right, below = _listed(fractions, x), _listed(fractions, starts.size + x)
    upper, lower = load_neighbours(padded, 0, starts, x), load_neighbours(padded, pitch, starts, x)
    return linear(linear(upper[0], upper[1], right), linear(lower[0], lower[1], right), below)


@inline
def _blend_linear(pixels: Span, padded: Span, pitch: int, starts: Span, fractions: Span) -> None:
    for x in range(0, starts.size, PIXELS):
        store_pixels(pixels, 3 * x, _bilinear(padded, pitch, starts, fractions, x))


@inline
def _blend_and_fade(
    head: Record, pixels: Span, padded: Span, starts: Span, fractions: Span
) -> None:
    fills = view(stack_bytes(64), np.float32)
    for lane in range(LANES):
        fills[lane] = fill_of(head)[min(lane & 3, 2)]
    fill, pitch = simd.load(fills, 0, LANES), _pitch(head.image)
    has_fill, is_rounded = head.like == TORCH, head.image.type == UINT8
    for x in range(0, starts.size, PIXELS):
        value = _bilinear(padded, pitch, starts, fractions, x)
        value = faded(value, _listed(fractions, 2 * starts.size + x), fill, has_fill)
        store_pixels(pixels, 3 * x, rounded_level(value) if is_rounded else value)


@inline
def _cubic_row(padded: Span, start: int, starts: Span, x: int, weights: Weights) -> Vector:
    first, second, third, fourth = load_neighbours(padded, start, starts, x)
    return cubic(first, second, third, fourth, weights)


@inline
def _blend_cubic(pixels: Span, padded: Span, pitch: int, starts: Span, fractions: Span) -> None:
    for x in range(0, starts.size, PIXELS):
        weights = cubic_weights(_listed(fractions, x))
        value = cubic(
            _cubic_row(padded, 0, starts, x, weights),
            _cubic_row(padded, pitch, starts, x, weights),
            _cubic_row(padded, 2 * pitch, starts, x, weights),
            _cubic_row(padded, 3 * pitch, starts, x, weights),
            cubic_weights(_listed(fractions, starts.size + x)),
        )
        store_pixels(pixels, 3 * x, simd.clamp(value, 0.0, 255.0))

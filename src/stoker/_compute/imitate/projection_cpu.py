"""Pillow's projections on the CPU, a row at a time. `projection.project_pixels` defines the result.

The source is first copied as RGB, with its edges repeated and a patch of the fill below it. A point
outside is sent to that patch, so no pixel needs a branch.
"""

import numpy as np

from stoker._compute.imitate.plan import BICUBIC, NEAREST, PROJECTION
from stoker._compute.imitate.projection import (
    Weights,
    cubic,
    cubic_weights,
    fill_of,
    first_step,
    linear,
    map_of,
)
from stoker._jit import simd
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, part, record, split, view
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.simd import LANES, Vector, lanes
from stoker._jit.simd.gathers import floor
from stoker._jit.simd.pixels import PIXELS, for_each_channel, load_neighbours, packed
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

_EDGE = 2  # pixels
_DOUBLES = LANES // 2


def project_bytes(row: int, operands: int, workspace: int) -> int:
    head = record(row, PROJECTION)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    if not image.is_active or target.size == 0:
        copy_bytes(target, source, target.size)
        return DONE
    width, numbers = head.target_width, map_of(head)
    room, pitch = round_up(width, 16), 3 * (image.width + 2 * _EDGE)
    memory = reserve(workspace, 40 * room + pitch * (image.height + 2 * _EDGE + 4) + 16)
    if memory.size == 0:
        return OUT_OF_MEMORY
    columns, memory = split(memory, 24 * room)
    offsets, memory = split(memory, 4 * room)
    fractions, memory = split(memory, 8 * room)
    line, padded = split(memory, 4 * room)
    terms, starts = view(columns, np.float64), view(offsets, np.int32)
    _pad(head, padded, source, pitch)
    for axis in range(3):
        for x in range(room):
            terms[axis * room + x] = numbers[3 * axis] * (x + 0.5)

    across, down = first_step(numbers, 0), first_step(numbers, 3)
    for y in range(head.target_height):
        rows = numbers[1] * (y + 0.5), numbers[4] * (y + 0.5), numbers[7] * (y + 0.5)
        shifts = numbers[2], numbers[5]
        if head.is_stepped:
            if y == 0 or numbers[1] != 0 or numbers[3] != 0:
                _list_steps(part(terms, 0, room), across, numbers[0])
                _list_steps(part(terms, room, room), down if numbers[3] else 0.0, numbers[3])
            rows, shifts = (0.0, 0.0 if numbers[3] else down, 0.0), (0.0, 0.0)
            across, down = across + numbers[1], down + numbers[4]
        _list_points(head, starts, view(fractions, np.float32), terms, rows, shifts)
        # What is written past a row's end belongs to rows that are still to come.
        is_direct = image.channels == 3 and 3 * y * width + line.size <= target.size
        pixels = part(target, 3 * y * width, line.size) if is_direct else line
        if head.filter == NEAREST:
            _copy_pixels(pixels, padded, starts)
        elif head.filter == BICUBIC:
            _blend_cubic(pixels, padded, pitch, starts, view(fractions, np.float32))
        else:
            _blend_linear(pixels, padded, pitch, starts, view(fractions, np.float32))
        if image.channels == 1:
            for x in range(width):
                target[y * width + x] = line[3 * x]
        elif not is_direct:
            copy_bytes(part(target, 3 * y * width, 3 * width), line, 3 * width)
    return DONE


@inline
def _pad(head: Record, padded: Span, source: Span, pitch: int) -> None:
    height, width, channels = head.image.height, head.image.width, head.image.channels
    for y in range(height + 2 * _EDGE):
        given = part(
            source, min(max(y - _EDGE, 0), height - 1) * width * channels, width * channels
        )
        inner = part(padded, y * pitch + 3 * _EDGE, 3 * width)
        if channels == 3:
            copy_bytes(inner, given, given.size)
        else:
            for x in range(width):
                inner[3 * x] = inner[3 * x + 1] = inner[3 * x + 2] = given[x]
        for index in range(3 * _EDGE):
            padded[y * pitch + index] = given[index % 3 * (channels >> 1)]
            padded[(y + 1) * pitch - 1 - index] = given[
                given.size - 1 - index % 3 * (channels >> 1)
            ]
    for y in range(height + 2 * _EDGE, height + 2 * _EDGE + 4):
        for index in range(12):
            padded[y * pitch + index] = np.int32(fill_of(head)[index % 3])


@inline
def _list_steps(places: Span, place: float, step: float) -> None:
    for x in range(places.size):
        places[x] = place
        place += step


@inline
def _list_points(
    head: Record,
    starts: Span,
    fractions: Span,
    terms: Span,
    rows: tuple[float, float, float],
    shifts: tuple[float, float],
) -> None:
    """Lists the offset of each point's first tap, and how far the point is right of and below it."""
    height, width, room = head.image.height, head.image.width, starts.size
    is_perspective, is_nearest = (
        map_of(head)[6] != 0 or map_of(head)[7] != 0,
        head.filter == NEAREST,
    )
    pitch, half = 3 * (width + 2 * _EDGE), 0.0 if is_nearest else 0.5
    origin = (_EDGE - (head.filter == BICUBIC)) * (pitch + 3)
    patch = (height + 2 * _EDGE) * pitch
    for x in range(0, room, _DOUBLES):
        across = simd.load(terms, x, _DOUBLES) + rows[0] + shifts[0]
        down = simd.load(terms, room + x, _DOUBLES) + rows[1] + shifts[1]
        if is_perspective:
            divisor = simd.load(terms, 2 * room + x, _DOUBLES) + rows[2] + 1.0
            across, down = across / divisor, down / divisor
        left, top = floor(across - half), floor(down - half)
        start = top * pitch + (left * 3 + origin)
        start = lanes.if_less(across, width, lanes.if_less(across, 0, patch, start), patch)
        start = lanes.if_less(down, height, lanes.if_less(down, 0, patch, start), patch)
        simd.store(starts, x, simd.convert(start, np.int32))
        if not is_nearest:
            simd.store(fractions, x, _fraction(across - half - left))
            simd.store(fractions, room + x, _fraction(down - half - top))


@inline
def _fraction(past: Vector) -> Vector:
    """Returns float32 without the NaN that a point at infinity gives."""
    return lanes.lesser(simd.convert(past, np.float32), 1)


@inline
def _copy_pixels(pixels: Span, padded: Span, starts: Span) -> None:
    for step in range(0, starts.size, 8):
        for x in range(step, step + 8):
            simd.store(pixels, 3 * x, simd.load(padded, starts[x], 4))


@inline
def _blend_linear(pixels: Span, padded: Span, pitch: int, starts: Span, fractions: Span) -> None:
    for x in range(0, starts.size, PIXELS):
        right = for_each_channel(simd.load(fractions, x, PIXELS))
        low = for_each_channel(simd.load(fractions, starts.size + x, PIXELS))
        upper = load_neighbours(padded, 0, starts, x)
        lower = load_neighbours(padded, pitch, starts, x)
        value = linear(linear(upper[0], upper[1], right), linear(lower[0], lower[1], right), low)
        simd.store(pixels, 3 * x, packed(simd.convert(value, np.int32)))


@inline
def _cubic_row(padded: Span, start: int, starts: Span, x: int, weights: Weights) -> Vector:
    first, second, third, fourth = load_neighbours(padded, start, starts, x)
    return cubic(first, second, third, fourth, weights)


@inline
def _blend_cubic(pixels: Span, padded: Span, pitch: int, starts: Span, fractions: Span) -> None:
    for x in range(0, starts.size, PIXELS):
        weights = cubic_weights(for_each_channel(simd.load(fractions, x, PIXELS)))
        value = cubic(
            _cubic_row(padded, 0, starts, x, weights),
            _cubic_row(padded, pitch, starts, x, weights),
            _cubic_row(padded, 2 * pitch, starts, x, weights),
            _cubic_row(padded, 3 * pitch, starts, x, weights),
            cubic_weights(for_each_channel(simd.load(fractions, starts.size + x, PIXELS))),
        )
        simd.store(pixels, 3 * x, packed(simd.convert(simd.clamp(value, 0.0, 255.0), np.int32)))

"""The reference for projections: where each pixel lies in the source, and its value.

Points are float64, so that the same ones are outside as in Pillow. Blends are float32, and add
weighted differences to one tap, so that truncating leaves a flat area as it is.
"""

import numpy as np

from stoker._compute.imitate.plan import BICUBIC, NEAREST, PILLOW, PROJECTION, TORCH
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    floor,
    quotient,
    record,
    span,
    view,
)
from stoker._jit.records import UINT8
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes, times
from stoker._jit.system import operand_bytes

_MAP_AT = PROJECTION.itemsize
_FILL_AT = _MAP_AT + 8 * 8
_ONE, _ROUNDER = np.float32(1), 1.5 * 2**52

Weights = tuple[Lanes, Lanes, Lanes]


@inline
def map_of(head: Record) -> Span:
    return span(address_of(head) + _MAP_AT, 8, np.float64)


@inline
def fill_of(head: Record) -> Span:
    return span(address_of(head) + _FILL_AT, 3, np.float32)


@inline
def linear(first: Lanes, second: Lanes, past: Lanes) -> Lanes:
    return lanes.multiply_add(second - first, past, first)


@inline
def cubic_weights(past: Lanes) -> Weights:
    """Returns the weights of the first, third and fourth taps, for Keys's cubic with a = -1."""
    rest = lanes.typed_like(1, past) - past
    bend = (past - _ONE) * past
    return bend * rest, lanes.multiply_add(past * rest, past, past), bend * past


@inline
def cubic(first: Lanes, second: Lanes, third: Lanes, fourth: Lanes, weights: Weights) -> Lanes:
    change = lanes.multiply_add(fourth - second, weights[2], (first - second) * weights[0])
    return lanes.multiply_add(third - second, weights[1], change) + second


@inline
def first_step(numbers: Span, at: int) -> float:
    """Returns a coordinate of the first pixel, from the coefficients that start at `at`."""
    return numbers[at + 2] + numbers[at + 1] * 0.5 + numbers[at] * 0.5


@inline
def _term(numbers: Span, at: int, x: int, y: int) -> float:
    return times(numbers[at], x + 0.5) + times(numbers[at + 1], y + 0.5)


@routine
def _stepped(numbers: Span, at: int, x: int, y: int) -> float:
    place = _term(numbers, at, x, y) + numbers[at + 2]
    reach = abs(numbers[at]) * (x + 1) + abs(numbers[at + 1]) * (y + 1) + abs(numbers[at + 2])
    if abs(place - floor(place + 0.5)) > reach * (x + y + 8) * 2.0**-52:
        return place  # the steps' rounding errors cannot carry it into another pixel
    place = first_step(numbers, at)
    for _ in range(y):
        place += numbers[at + 1]
    for _ in range(x):
        place += numbers[at]
    return place


@inline
def _point(head: Record, x: int, y: int) -> tuple[float, float]:
    numbers = map_of(head)
    if head.is_stepped:
        return _stepped(numbers, 0, x, y), _stepped(numbers, 3, x, y)
    divisor = _term(numbers, 6, x, y) + 1
    across, down = _term(numbers, 0, x, y) + numbers[2], _term(numbers, 3, x, y) + numbers[5]
    return across / divisor, down / divisor


@inline
def _split(place: float) -> tuple[int, Real]:
    """Returns the last pixel whose centre is not past a place, and how far the place is past it."""
    before = floor(place - 0.5)
    return int(before), np.float32(place - 0.5 - before)


@inline
def _tap(image: Record, source: Span, x: int, y: int, channel: int) -> Real:
    """Returns an element, or that of the nearest pixel inside."""
    pixel = min(max(y, 0), image.height - 1) * image.width + min(max(x, 0), image.width - 1)
    if image.type == UINT8:
        return np.float32(source[pixel * image.channels + channel])
    return view(source, np.float32)[pixel * image.channels + channel]


@routine
def _bilinear(image: Record, source: Span, across: float, down: float, channel: int) -> Real:
    (x, right), (y, below) = _split(across), _split(down)
    upper = _tap(image, source, x, y, channel), _tap(image, source, x + 1, y, channel)
    lower = _tap(image, source, x, y + 1, channel), _tap(image, source, x + 1, y + 1, channel)
    return linear(linear(upper[0], upper[1], right), linear(lower[0], lower[1], right), below)


@routine
def _cubic_row(image: Record, source: Span, x: int, y: int, channel: int, past: Real) -> Real:
    first, second = _tap(image, source, x - 1, y, channel), _tap(image, source, x, y, channel)
    third, fourth = _tap(image, source, x + 1, y, channel), _tap(image, source, x + 2, y, channel)
    return cubic(first, second, third, fourth, cubic_weights(past))


@inline
def _as_pillow(head: Record, source: Span, across: float, down: float, channel: int) -> Real:
    image = head.image
    if not (0 <= across < image.width and 0 <= down < image.height):
        return fill_of(head)[channel]
    if head.filter == NEAREST:
        return _tap(image, source, int(across), int(down), channel)
    if head.filter != BICUBIC:
        return _bilinear(image, source, across, down, channel)
    (x, right), (y, below) = _split(across), _split(down)
    return cubic(
        _cubic_row(image, source, x, y - 1, channel, right),
        _cubic_row(image, source, x, y, channel, right),
        _cubic_row(image, source, x, y + 1, channel, right),
        _cubic_row(image, source, x, y + 2, channel, right),
        cubic_weights(below),
    )


@inline
def cover_of(before: Lanes, past: Lanes, size: int) -> Lanes:
    """Returns the weight of those of two taps that are inside. At least one is."""
    rest = lanes.typed_like(1, past) - past
    return lanes.if_less(before, 0, past, lanes.if_less(before, size - 1, 1, rest))


@inline
def faded(value: Lanes, cover: Lanes, fill: Lanes, has_fill: bool) -> Lanes:
    """Fades an edge as torchvision does: to black, and then that to the fill."""
    dark = times(value, cover)
    return lanes.if_less(cover, 1, linear(fill, dark, cover) if has_fill else dark, value)


@inline
def nearest_pixel(place: Lanes) -> Lanes:
    """Returns the pixel whose centre is nearest, or of two the even one, in float64."""
    return place - 0.5 + _ROUNDER - _ROUNDER


@inline
def rounded_level(value: Lanes) -> Lanes:
    return lanes.convert(lanes.nearest_even(lanes.lesser(lanes.greater(value, 0), 255)), np.float32)


@inline
def _as_torch(head: Record, source: Span, across: float, down: float, channel: int) -> Real:
    image, fill = head.image, fill_of(head)[channel]
    if head.filter == NEAREST:
        across, down = nearest_pixel(across), nearest_pixel(down)
        if 0 <= across < image.width and 0 <= down < image.height:
            return _tap(image, source, int(across), int(down), channel)
        return fill
    is_near = -0.5 < across < image.width + 0.5 and -0.5 < down < image.height + 0.5
    if source.size == 0 or not is_near:
        return fill
    left, top = floor(across - 0.5), floor(down - 0.5)
    cover = cover_of(left, across - 0.5 - left, image.width)
    cover *= cover_of(top, down - 0.5 - top, image.height)
    value = _bilinear(image, source, across, down, channel)
    return faded(value, np.float32(cover), fill, head.like == TORCH)


@routine
def project_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, PROJECTION)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    if not image.is_active:
        for index in range(first, target.size, stride):
            target[index] = source[index]
        return
    for pixel in range(first, head.target_height * head.target_width, stride):
        y = quotient(pixel, head.target_width)
        across, down = _point(head, pixel - y * head.target_width, y)
        for channel in range(image.channels):
            if head.like == PILLOW:
                value = _as_pillow(head, source, across, down, channel)
            else:
                value = _as_torch(head, source, across, down, channel)
            index = pixel * image.channels + channel
            if image.type != UINT8:
                view(target, np.float32)[index] = value
            elif head.like == PILLOW:
                target[index] = np.int32(lanes.lesser(lanes.greater(value, 0), 255))
            else:
                target[index] = np.int32(rounded_level(value))

"""What a trip through a 4:2:0 JPEG does to pixels, with libjpeg's arithmetic.

`compress` gives the planes that a decoder would get from its inverse DCT, and `expand` makes pixels
of them. These are the plain definitions.
"""

from typing import Any

import numpy as np

from stoker._kernels import lanes
from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg import dct
from stoker._kernels.jpeg.colour import BLUE_CB, GREEN_CB, GREEN_CR, RED_CR
from stoker._kernels.lanes import Lanes
from stoker._kernels.local.tables import DISTORTION, PLANE_MARGIN
from stoker._kernels.native import Record, Span, part, quotient, record, span, stack_bytes, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE

_HEAD_SIZE = DISTORTION.itemsize
_CHROMA_OFFSET = (128 << 16) + 32767


@inline
def component(number: int, red: Lanes, green: Lanes, blue: Lanes) -> Lanes:
    """Y, Cb or Cr."""
    if number == 0:
        return (red * 19595 + green * 38470 + blue * 7471 + 32768) >> 16
    if number == 1:
        return ((blue << 15) - red * 11059 - green * 21709 + _CHROMA_OFFSET) >> 16
    return ((red << 15) - green * 27439 - blue * 5329 + _CHROMA_OFFSET) >> 16


@inline
def steps_of(row: int, number: int) -> Span:
    """A component's quantisation table."""
    return span(row + _HEAD_SIZE + 128 * (number > 0), 64, np.int16)


@inline
def plane_of(head: Record, frame: int, number: int) -> tuple[int, int, int]:
    """Where a component's plane starts, and its height and width."""
    area, halved = head.padded_height * head.padded_width, number > 0
    start = frame * head.frame_size + PLANE_MARGIN + halved * (3 + number) * (area >> 2)
    return start, head.padded_height >> halved, head.padded_width >> halved


@inline
def quantised(coefficient: Lanes, step: Lanes) -> Lanes:
    """Halves round away from zero. Coefficients come eight times too large."""
    magnitude = lanes.greater(coefficient, coefficient * -1) + (step << 2)
    ratio = lanes.convert(magnitude, np.float32) / lanes.convert(step << 3, np.float32)
    count = lanes.typed_like(lanes.convert(ratio, np.int32), coefficient)
    return lanes.if_less(coefficient, 0, count * -1, count)


@inline
def _at(head: Record, pixels: Span, number: int, y: int, x: int) -> int:
    index = 3 * (min(y, head.height - 1) * head.width + min(x, head.width - 1))
    return component(number, pixels[index], pixels[index + 1], pixels[index + 2])


@inline
def _sample(head: Record, pixels: Span, number: int, y: int, x: int) -> int:
    if number == 0:
        return _at(head, pixels, 0, y, x)
    top, total = 2 * min(y, (head.height - 1) >> 1), 1 + (x & 1)
    for corner in range(4):
        total += _at(head, pixels, number, top + (corner >> 1), 2 * x + (corner & 1))
    return total >> 2


@inline
def _four(block: Span, at: int, step: int) -> tuple[Lanes, ...]:
    return block[at], block[at + step], block[at + 2 * step], block[at + 3 * step]


@routine
def _transform(block: Span, step: int, is_forward: bool, offset: int, shift: int) -> None:
    """Of each line of the block, whose elements are `step` apart."""
    for line in range(8):
        at = line * (9 - step)
        values: Any = _four(block, at, step) + _four(block, at + 4 * step, step)
        if is_forward:
            values = dct.forward(values, offset, shift)
        else:
            values = dct.inverse(values, offset, shift)
        for index in range(8):
            block[at + index * step] = values[index]


@routine
def compress_blocks(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, DISTORTION)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    block, size = view(stack_bytes(256), np.int32), 3 * head.height * head.width
    units = head.padded_height * head.padded_width >> 8  # of four luma blocks and two of chroma
    for item in range(first, quotient(source.size, max(size, 1)) * 6 * units, stride):
        frame, place = divmod(item, 6 * units)
        number = max(quotient(place, units) - 3, 0)
        start, _, width = plane_of(head, frame, number)
        down, across = divmod(place - (number > 0) * (3 + number) * units, width >> 3)
        pixels, steps = part(source, frame * size, size), steps_of(row, number)
        for index in range(64):
            y, x = 8 * down + (index >> 3), 8 * across + (index & 7)
            block[index] = _sample(head, pixels, number, y, x) - 128
        _transform(block, 1, True, 1 << dct.FIRST_SHIFT - 1, dct.FIRST_SHIFT)
        _transform(block, 8, True, 1 << dct.SECOND_SHIFT - 1, dct.SECOND_SHIFT)
        for index in range(64):
            block[index] = quantised(block[index], steps[index]) * steps[index]
        _transform(block, 8, False, 1 << dct.FIRST_SHIFT - 1, dct.FIRST_SHIFT)
        _transform(block, 1, False, 257 << dct.SECOND_SHIFT + 2, dct.SECOND_SHIFT + 3)
        for index in range(64):
            y, x = 8 * down + (index >> 3), 8 * across + (index & 7)
            target[start + y * width + x] = min(max(block[index], 0), 255)


def compress_plainly(row: int, operands: int, workspace: int) -> int:
    compress_blocks(row, operands, 0, 1)
    return DONE


@inline
def _neighbour(coordinate: int, size: int) -> int:
    """The second nearest chroma sample."""
    return min(max((coordinate >> 1) + 2 * (coordinate & 1) - 1, 0), (size - 1) >> 1)


@inline
def _chroma(head: Record, planes: Span, frame: int, number: int, y: int, x: int) -> int:
    start, _, width = plane_of(head, frame, number)
    near, far = start + (y >> 1) * width, start + _neighbour(y, head.height) * width
    if head.width <= 4:
        return planes[near + (x >> 1)] - 128
    other = _neighbour(x, head.width)
    total = 3 * (3 * planes[near + (x >> 1)] + planes[far + (x >> 1)])
    return ((total + 3 * planes[near + other] + planes[far + other] + 8 - (x & 1)) >> 4) - 128


@inline
def _level(luma: int, offset: int) -> int:
    return min(max(luma + ((offset + 32768) >> 16), 0), 255)


@routine
def expand_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, DISTORTION)
    target, planes = operand_bytes(operands, 0), operand_bytes(operands, 1)
    for pixel in range(first, quotient(target.size, 3), stride):
        rest, x = divmod(pixel, head.width)
        frame, y = divmod(rest, head.height)
        luma = planes[plane_of(head, frame, 0)[0] + y * head.padded_width + x]
        cb, cr = _chroma(head, planes, frame, 1, y, x), _chroma(head, planes, frame, 2, y, x)
        target[3 * pixel] = _level(luma, cr * RED_CR)
        target[3 * pixel + 1] = _level(luma, cb * GREEN_CB + cr * GREEN_CR)
        target[3 * pixel + 2] = _level(luma, cb * BLUE_CB)


def expand_plainly(row: int, operands: int, workspace: int) -> int:
    expand_pixels(row, operands, 0, 1)
    return DONE

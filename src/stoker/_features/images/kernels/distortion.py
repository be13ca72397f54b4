"""What a trip through a 4:2:0 JPEG does to pixels, with libjpeg's arithmetic.

`compress` gives the planes that a decoder would get from its inverse DCT, and `expand` makes pixels
of them. Both are tuned for the CPU, and use some of the decoder's code. Their references are
`compress_blocks` and `expand_pixels`.
"""

from typing import Any

import numpy as np

from stoker._features.images.kernels import DISTORTION, PLANE_MARGIN
from stoker._features.images.kernels.jpeg import colour, dct
from stoker._features.images.kernels.jpeg.colour import BLUE_CB, GREEN_CB, GREEN_CR, RED_CR
from stoker._features.images.kernels.jpeg.dct import FIRST_SHIFT, SECOND_SHIFT
from stoker._features.images.kernels.jpeg.header import PLANE
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    address_of,
    constant_table,
    part,
    quotient,
    record,
    span,
    split,
    stack_bytes,
    view,
)
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes
from stoker._jit.system import copy_bytes, operand_bytes, reserve

_HEAD_SIZE = DISTORTION.itemsize
_CHROMA_OFFSET = (128 << 16) + 32767

_PLANES_SIZE = 2 * PLANE.itemsize
_biases = constant_table([1, 2] * 4, np.int32)


@inline
def component(channel: int, red: Lanes, green: Lanes, blue: Lanes) -> Lanes:
    """Returns Y, Cb or Cr, for a `channel` of 0, 1 or 2."""
    if channel == 0:
        return (red * 19595 + green * 38470 + blue * 7471 + 32768) >> 16
    if channel == 1:
        return ((blue << 15) - red * 11059 - green * 21709 + _CHROMA_OFFSET) >> 16
    return ((red << 15) - green * 27439 - blue * 5329 + _CHROMA_OFFSET) >> 16


@inline
def steps_of(row: int, channel: int) -> Span:
    """A component's quantisation table."""
    return span(row + _HEAD_SIZE + 128 * (channel > 0), 64, np.int16)


@inline
def plane_of(head: Record, frame: int, channel: int) -> tuple[int, int, int]:
    """Where a component's plane starts, and its height and width."""
    area, halved = head.padded_height * head.padded_width, channel > 0
    start = frame * head.frame_size + PLANE_MARGIN + halved * (3 + channel) * (area >> 2)
    return start, head.padded_height >> halved, head.padded_width >> halved


@inline
def quantised(coefficient: Lanes, step: Lanes) -> Lanes:
    """Returns coefficient / (8 × step), with halves away from zero. The DCT leaves the factor 8."""
    magnitude = lanes.greater(coefficient, coefficient * -1) + (step << 2)
    ratio = lanes.convert(magnitude, np.float32) / lanes.convert(step << 3, np.float32)
    count = lanes.typed_like(lanes.convert(ratio, np.int32), coefficient)
    return lanes.if_less(coefficient, 0, count * -1, count)


@inline
def _at(head: Record, pixels: Span, channel: int, y: int, x: int) -> int:
    index = 3 * (min(y, head.height - 1) * head.width + min(x, head.width - 1))
    return component(channel, pixels[index], pixels[index + 1], pixels[index + 2])


@inline
def _sample(head: Record, pixels: Span, channel: int, y: int, x: int) -> int:
    if channel == 0:
        return _at(head, pixels, 0, y, x)
    top, total = 2 * min(y, (head.height - 1) >> 1), 1 + (x & 1)
    for corner in range(4):
        total += _at(head, pixels, channel, top + (corner >> 1), 2 * x + (corner & 1))
    return total >> 2


@inline
def _four(block: Span, at: int, step: int) -> tuple[Lanes, ...]:
    return block[at], block[at + step], block[at + 2 * step], block[at + 3 * step]


@routine
def _transform(block: Span, step: int, is_forward: bool, offset: int, shift: int) -> None:
    """Applies the DCT or its inverse to each line of a block, whose elements are `step` apart."""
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
        frame, block_index = divmod(item, 6 * units)
        channel = max(quotient(block_index, units) - 3, 0)
        start, _, width = plane_of(head, frame, channel)
        down, across = divmod(block_index - (channel > 0) * (3 + channel) * units, width >> 3)
        pixels, steps = part(source, frame * size, size), steps_of(row, channel)
        for index in range(64):
            y, x = 8 * down + (index >> 3), 8 * across + (index & 7)
            block[index] = _sample(head, pixels, channel, y, x) - 128
        _transform(block, 1, True, 1 << dct.FIRST_SHIFT - 1, dct.FIRST_SHIFT)
        _transform(block, 8, True, 1 << dct.SECOND_SHIFT - 1, dct.SECOND_SHIFT)
        for index in range(64):
            block[index] = quantised(block[index], steps[index]) * steps[index]
        _transform(block, 8, False, 1 << dct.FIRST_SHIFT - 1, dct.FIRST_SHIFT)
        _transform(block, 1, False, 257 << dct.SECOND_SHIFT + 2, dct.SECOND_SHIFT + 3)
        for index in range(64):
            y, x = 8 * down + (index >> 3), 8 * across + (index & 7)
            target[start + y * width + x] = min(max(block[index], 0), 255)


@inline
def _neighbour(coordinate: int, size: int) -> int:
    """The second nearest chroma sample."""
    return min(max((coordinate >> 1) + 2 * (coordinate & 1) - 1, 0), (size - 1) >> 1)


@inline
def _chroma(head: Record, planes: Span, frame: int, channel: int, y: int, x: int) -> int:
    start, _, width = plane_of(head, frame, channel)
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


def compress(row: int, operands: int, workspace: int) -> int:
    head = record(row, DISTORTION)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    size = 3 * head.height * head.width
    lines = reserve(workspace, 6 * head.padded_width + 1)
    if lines.size == 0:
        return OUT_OF_MEMORY
    for frame in range(quotient(source.size, max(size, 1))):
        _separate(head, target, frame, part(source, frame * size, size), lines)
        for channel in range(3):
            start, height, width = plane_of(head, frame, channel)
            rows = (head.height + 1 >> 1) << (channel == 0)
            last = part(target, start + (rows - 1) * width, width)
            for y in range(rows, height):
                copy_bytes(part(target, start + y * width, width), last, width)
            for y in range(0, height, 8):
                for x in range(0, width, 8):
                    _round_trip(target, start + y * width + x, width, steps_of(row, channel))
    return DONE


@inline
def _components(line: Span, x: int) -> tuple[simd.Vector, simd.Vector, simd.Vector]:
    red, green, blue = simd.deinterleave(simd.load(line, 3 * x, 48))
    r, g = simd.convert(red, np.int32), simd.convert(green, np.int32)
    b = simd.convert(blue, np.int32)
    return component(0, r, g, b), component(1, r, g, b), component(2, r, g, b)


@inline
def _halved(sums: simd.Vector, spare: Span) -> simd.Vector:
    """Returns 8 means of 2 × 2 pixels, given the sums of 16 columns.

    It reads each pair of neighbouring 16-bit lanes as the halves of a 32-bit lane.
    """
    simd.store(view(spare, np.int16), 0, simd.convert(sums, np.int16))
    pairs = simd.load(view(spare, np.int32), 0, 8)
    total = (pairs & 0xFFFF) + (pairs >> 16) + simd.load(_biases(), 0, 8)
    return simd.convert(total >> 2, np.uint8)


@inline
def _separate(head: Record, planes: Span, frame: int, pixels: Span, lines: Span) -> None:
    """Fills the planes, two rows of pixels at a time."""
    width, length, spare = head.padded_width, 3 * head.width, stack_bytes(32)
    upper, lower = split(lines, 3 * width)
    for y in range(0, head.height, 2):
        copy_bytes(upper, part(pixels, y * length, length), length)
        copy_bytes(lower, part(pixels, min(y + 1, head.height - 1) * length, length), length)
        for index in range(length, 3 * width):
            upper[index], lower[index] = upper[index - 3], lower[index - 3]
        luma = plane_of(head, frame, 0)[0] + y * width
        cb = plane_of(head, frame, 1)[0] + (y * width >> 2)
        cr = plane_of(head, frame, 2)[0] + (y * width >> 2)
        for x in range(0, width, 16):
            above, below = _components(upper, x), _components(lower, x)
            simd.store(planes, luma + x, simd.convert(above[0], np.uint8))
            simd.store(planes, luma + width + x, simd.convert(below[0], np.uint8))
            simd.store(planes, cb + (x >> 1), _halved(above[1] + below[1], spare))
            simd.store(planes, cr + (x >> 1), _halved(above[2] + below[2], spare))


@routine
def _round_trip(plane: Span, start: int, stride: int, steps: Span) -> None:
    work, like = view(stack_bytes(256), np.int32), simd.splat(0, np.int32, 8)
    for line in range(8):
        simd.store(work, 8 * line, lanes.fetch(plane, start + line * stride, like) - 128)
    tile = simd.transpose(simd.load_tile(work, 0, 8))
    tile = simd.transpose(dct.forward(tile, 1 << FIRST_SHIFT - 1, FIRST_SHIFT))
    simd.store_tile(work, 0, 8, dct.forward(tile, 1 << SECOND_SHIFT - 1, SECOND_SHIFT))
    for at in range(0, 64, 8):
        step = lanes.fetch(steps, at, like)
        simd.store(work, at, quantised(simd.load(work, at, 8), step) * step)
    tile = simd.transpose(
        dct.inverse(simd.load_tile(work, 0, 8), 1 << FIRST_SHIFT - 1, FIRST_SHIFT)
    )
    tile = simd.transpose(dct.inverse(tile, 257 << SECOND_SHIFT + 2, SECOND_SHIFT + 3))
    simd.store_tile(work, 0, 8, tile)
    for line in range(8):
        levels = simd.clamp(simd.load(work, 8 * line, 8), 0, 255)
        simd.store(plane, start + line * stride, simd.convert(levels, np.uint8))


def expand(row: int, operands: int, workspace: int) -> int:
    head = record(row, DISTORTION)
    target, planes = operand_bytes(operands, 0), operand_bytes(operands, 1)
    height, width, pitch = head.height, head.width, head.padded_width + PLANE_MARGIN
    memory = reserve(workspace, 5 * pitch + _PLANES_SIZE)
    if memory.size == 0:
        return OUT_OF_MEMORY
    line = part(memory, 0, 3 * pitch)
    blues, reds = part(memory, 3 * pitch, pitch), part(memory, 4 * pitch, pitch)
    chroma = view(part(memory, 5 * pitch, _PLANES_SIZE), PLANE)
    for frame in range(quotient(target.size, max(3 * height * width, 1))):
        for channel in range(2):
            plane, (start, _, stride) = chroma[channel], plane_of(head, frame, 1 + channel)
            plane.address = address_of(planes) + start - PLANE_MARGIN
            plane.size, plane.stride = planes.size - start + PLANE_MARGIN, stride
            plane.left, plane.top, plane.wide, plane.tall, plane.row_mask = 0, 0, 2, 2, -1
            plane.width, plane.height = width + 1 >> 1, height + 1 >> 1
        for y in range(height):
            start = plane_of(head, frame, 0)[0] + y * head.padded_width
            cb = colour.upsampled_row(chroma[0], y, 0, width, blues)
            cr = colour.upsampled_row(chroma[1], y, 0, width, reds)
            colour.colour_row(line, part(planes, start, planes.size - start), cb, cr, width, False)
            copy_bytes(part(target, 3 * (frame * height + y) * width, 3 * width), line, 3 * width)
    return DONE

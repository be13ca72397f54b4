"""JPEG distortion on the CPU, partly by the decoder's code. `distortion` defines its result."""

import numpy as np

from stoker._kernels import lanes, simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg import colour, dct
from stoker._kernels.jpeg.dct import FIRST_SHIFT, SECOND_SHIFT
from stoker._kernels.jpeg.planes import PLANE
from stoker._kernels.local.distortion import component, plane_of, quantised, steps_of
from stoker._kernels.local.tables import DISTORTION, PLANE_MARGIN
from stoker._kernels.native import (
    Record,
    Span,
    address_of,
    constant_table,
    part,
    quotient,
    record,
    split,
    stack_bytes,
    view,
)
from stoker._kernels.system import copy_bytes, operand_bytes, reserve
from stoker._kernels.tables import DONE, OUT_OF_MEMORY

_PLANES_SIZE = 2 * PLANE.itemsize
_biases = constant_table([1, 2] * 4, np.int32)


def compress(row: int, operands: int, workspace: int) -> int:
    head = record(row, DISTORTION)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    size = 3 * head.height * head.width
    lines = reserve(workspace, 6 * head.padded_width + 1)
    if lines.size == 0:
        return OUT_OF_MEMORY
    for frame in range(quotient(source.size, max(size, 1))):
        _separate(head, target, frame, part(source, frame * size, size), lines)
        for number in range(3):
            start, height, width = plane_of(head, frame, number)
            rows = (head.height + 1 >> 1) << (number == 0)
            last = part(target, start + (rows - 1) * width, width)
            for y in range(rows, height):
                copy_bytes(part(target, start + y * width, width), last, width)
            for y in range(0, height, 8):
                for x in range(0, width, 8):
                    _round_trip(target, start + y * width + x, width, steps_of(row, number))
    return DONE


@inline
def _components(line: Span, x: int) -> tuple[simd.Vector, simd.Vector, simd.Vector]:
    red, green, blue = simd.deinterleave(simd.load(line, 3 * x, 48))
    r, g = simd.convert(red, np.int32), simd.convert(green, np.int32)
    b = simd.convert(blue, np.int32)
    return component(0, r, g, b), component(1, r, g, b), component(2, r, g, b)


@inline
def _halved(sums: simd.Vector, spare: Span) -> simd.Vector:
    """Neighbouring 16-bit lanes are the halves of one of 32 bits."""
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
    memory = reserve(workspace, 7 * pitch + _PLANES_SIZE)
    if memory.size == 0:
        return OUT_OF_MEMORY
    line, sums = part(memory, 0, 3 * pitch), view(part(memory, 5 * pitch, 2 * pitch), np.int16)
    blues, reds = part(memory, 3 * pitch, pitch), part(memory, 4 * pitch, pitch)
    chroma = view(part(memory, 7 * pitch, _PLANES_SIZE), PLANE)
    for frame in range(quotient(target.size, max(3 * height * width, 1))):
        for number in range(2):
            plane, (start, _, stride) = chroma[number], plane_of(head, frame, 1 + number)
            plane.address = address_of(planes) + start - PLANE_MARGIN
            plane.size, plane.stride = planes.size - start + PLANE_MARGIN, stride
            plane.left, plane.top, plane.wide, plane.tall = 0, 0, 2, 2
            plane.width, plane.height = width + 1 >> 1, height + 1 >> 1
        for y in range(height):
            start = plane_of(head, frame, 0)[0] + y * head.padded_width
            cb = colour.upsampled_row(chroma[0], y, 0, width, blues, sums)
            cr = colour.upsampled_row(chroma[1], y, 0, width, reds, sums)
            colour.colour_row(line, part(planes, start, planes.size - start), cb, cr, width, False)
            copy_bytes(part(target, 3 * (frame * height + y) * width, 3 * width), line, 3 * width)
    return DONE

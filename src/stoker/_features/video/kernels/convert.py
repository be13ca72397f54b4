"""Converts a window of a frame from planes to interleaved pixels, and turns it upright.

Halved chroma is interpolated linearly. All arithmetic is in integers.
"""

import numpy as np

from stoker._features.video.kernels import CONVERSION, FRACTION_BITS, LEVEL_BITS, MATRIX_OFFSET
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, quotient, record, span, view
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.simd import Vector
from stoker._jit.simd.lanes import Lanes, greater, lesser
from stoker._jit.system import operand_bytes, reserve

_SHIFT = FRACTION_BITS + LEVEL_BITS
_NARROWEST = 32  # pixels; a vector of chroma then fits in the window
_SPARE = 64  # elements at the end of a row of working space


@inline
def _weights(frame: Record, channel: int) -> tuple[int, int, int, int]:
    words = span(address_of(frame) + MATRIX_OFFSET + 32 * channel, 4, np.int64)
    return words[0] << LEVEL_BITS, words[1], words[2], words[3]


@inline
def _level(weights: tuple[int, int, int, int], luma: Lanes, blue: Lanes, red: Lanes) -> Lanes:
    level = (luma * weights[0] + blue * weights[1] + red * weights[2] + weights[3]) >> _SHIFT
    return lesser(greater(level, 0), 255)


@inline
def _neighbours(at: int, size: int, is_halved: int) -> tuple[int, int]:
    """The nearer and the farther sample of chroma."""
    near = at >> is_halved
    return near, min(max(near + is_halved * (2 * (at & 1) - 1), 0), (size - 1) >> is_halved)


@inline
def _farther_quarters(frame: Record, x: int) -> int:
    return 2 * (x & 1) if frame.is_sited_left else 1


@inline
def _chroma(frame: Record, plane: Span, y: int, x: int) -> int:
    near_y, far_y = _neighbours(y, frame.frame_height, frame.halves_y)
    near_x, far_x = _neighbours(x, frame.frame_width, frame.halves_x)
    near_y, far_y = near_y * frame.chroma_pitch, far_y * frame.chroma_pitch
    near_x, far_x = near_x * frame.chroma_step, far_x * frame.chroma_step
    nearer = 3 * plane[near_y + near_x] + plane[far_y + near_x]
    farther = 3 * plane[near_y + far_x] + plane[far_y + far_x]
    return 4 * nearer + (farther - nearer) * _farther_quarters(frame, x)


@routine
def convert_pixels(row: int, operands: int, first: int, stride: int) -> None:
    frame, target = record(row, CONVERSION), operand_bytes(operands, 0)
    for pixel in range(first, frame.height * frame.width, stride):
        down = quotient(pixel, frame.width)
        across = pixel - down * frame.width
        y, x = frame.top + down, frame.left + across
        luma = operand_bytes(operands, 1)[y * frame.luma_pitch + x]
        blue = _chroma(frame, operand_bytes(operands, 2), y, x)
        red = _chroma(frame, operand_bytes(operands, 3), y, x)
        at = 3 * (frame.origin + down * frame.row_step + across * frame.pixel_step)
        for channel in range(3):
            target[at + channel] = _level(_weights(frame, channel), luma, blue, red)


def convert_frame(row: int, operands: int, workspace: int) -> int:
    frame, target = record(row, CONVERSION), operand_bytes(operands, 0)
    width = frame.width
    if width < _NARROWEST or frame.chroma_step != 1:
        convert_pixels(row, operands, 0, 1)
        return DONE
    size = width + _SPARE
    words = view(reserve(workspace, 10 * size), np.int16)
    if words.size == 0:
        return OUT_OF_MEMORY
    sums, blues, reds = part(words, 0, size), part(words, size, size), part(words, 2 * size, size)
    line = view(part(words, 3 * size, 2 * size), np.uint8)
    for down in range(frame.height):
        y, at = frame.top + down, 3 * (frame.origin + down * frame.row_step)
        luma = part(operand_bytes(operands, 1), y * frame.luma_pitch + frame.left, width)
        blue = _chroma_row(frame, operand_bytes(operands, 2), y, sums, blues)
        red = _chroma_row(frame, operand_bytes(operands, 3), y, sums, reds)
        step = 3 * frame.pixel_step
        _pixel_row(frame, part(target, at, 3 * width) if step == 3 else line, luma, blue, red)
        if step != 3:
            for x in range(width):
                for channel in range(3):
                    target[at + x * step + channel] = line[3 * x + channel]
    return DONE


@inline
def _words(plane: Span, index: int) -> Vector:
    return simd.convert(simd.load(plane, index, 16), np.int16)


@routine
def _chroma_row(frame: Record, plane: Span, y: int, sums: Span, row: Span) -> Span:
    """`_chroma` at each pixel of the window's row."""
    near, far = _neighbours(y, frame.frame_height, frame.halves_y)
    near, far, is_halved = near * frame.chroma_pitch, far * frame.chroma_pitch, frame.halves_x
    first = frame.left >> is_halved
    count = ((frame.left + frame.width - 1) >> is_halved) + 1 - first
    for start in range(0, count, 16):
        x = min(start, count - 16)  # the last vector overlaps, so as to stay within the plane
        blend = _words(plane, near + first + x) * 3 + _words(plane, far + first + x)
        if is_halved:
            simd.store(sums, x + 1, blend)
        else:
            simd.store(row, x, blend << 2)
    if not is_halved:
        return row
    before, after = max(first - 1, 0), min(first + count, (frame.frame_width - 1) >> 1)
    sums[0] = 3 * plane[near + before] + plane[far + before]
    sums[count + 1] = 3 * plane[near + after] + plane[far + after]
    leftwards, rightwards = _farther_quarters(frame, 0), _farther_quarters(frame, 1)
    for x in range(0, count, 16):
        centre = simd.load(sums, x + 1, 16)
        even = (centre << 2) + (simd.load(sums, x, 16) - centre) * leftwards
        odd = (centre << 2) + (simd.load(sums, x + 2, 16) - centre) * rightwards
        simd.store(row, 2 * x, simd.interleave(even, odd))
    return part(row, frame.left & 1, frame.width)


@inline
def _wide(values: Span, index: int) -> Vector:
    return simd.convert(simd.load(values, index, 16), np.int32)


@routine
def _pixel_row(frame: Record, pixels: Span, luma: Span, blue: Span, red: Span) -> None:
    first, second, third = _weights(frame, 0), _weights(frame, 1), _weights(frame, 2)
    for start in range(0, luma.size, 16):
        x = min(start, luma.size - 16)
        y, u, v = _wide(luma, x), _wide(blue, x), _wide(red, x)
        channels = simd.interleave(
            simd.convert(_level(first, y, u, v), np.uint8),
            simd.convert(_level(second, y, u, v), np.uint8),
            simd.convert(_level(third, y, u, v), np.uint8),
        )
        simd.store(pixels, 3 * x, channels)

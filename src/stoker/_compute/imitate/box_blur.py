"""Box blurs whose ends have a smaller weight, in Pillow's fixed point. Edges are repeated."""

import numpy as np

from stoker._compute.imitate.plan import BOX, WEIGHT_BITS
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, part, quotient, record, split, view
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.simd import LANES, Vector, lanes
from stoker._jit.simd.lanes import Lanes
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

_HALF = 1 << (WEIGHT_BITS - 1)
_STEP = 2 * LANES
_LONGEST_SUMMED = 48  # beyond this reach a running sum along a row is faster than vectors


@inline
def _level(total: Lanes, ends: Lanes, weight: int, end_weight: int) -> Lanes:
    """Returns the weighted mean, in its lowest byte."""
    return (total * weight + ends * end_weight + _HALF) >> WEIGHT_BITS


@inline
def _box_sum(line: Span, step: int, last: int, place: int, reach: int) -> int:
    """Returns the sum around a place, of elements that are `step` apart."""
    total = max(reach - place, 0) * line[0] + max(place + reach - last, 0) * line[last * step]
    for tap in range(max(place - reach, 0), min(place + reach, last) + 1):
        total += line[tap * step]
    return total


@routine
def box_pass(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, BOX)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    step, size = image.channels, image.width
    if head.is_vertical:
        step, size = image.channels * image.width, image.height
    for index in range(first, target.size, stride):
        if not image.is_active:
            target[index] = source[index]
            continue
        place = quotient(index, step) % size
        line = part(source, index - place * step, (size - 1) * step + 1)
        before, after = max(place - head.reach - 1, 0), min(place + head.reach + 1, size - 1)
        total = _box_sum(line, step, size - 1, place, head.reach)
        ends = line[before * step] + line[after * step]
        target[index] = _level(total, ends, head.weight, head.end_weight)


def box_blur(row: int, operands: int, workspace: int) -> int:
    head = record(row, BOX)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    if not image.is_active:
        copy_bytes(target, source, target.size)
        return DONE
    length, height = image.width * image.channels, image.height
    # A row has room on either side for its repeated edge.
    margin = round_up((min(head.reach, _LONGEST_SUMMED) + 1) * image.channels, 64)
    pitch = round_up(length, 64) + 2 * margin
    memory = reserve(workspace, pitch * (2 * height + 4))
    if memory.size == 0:
        return OUT_OF_MEMORY
    totals, memory = split(memory, 4 * pitch)
    one, other = split(memory, pitch * height)
    for y in range(height):
        copy_bytes(part(one, y * pitch + margin, length), part(source, y * length, length), length)
    for number in range(6):
        if number >= 3:
            _blur_down(head, other, one, view(totals, np.int32), pitch, margin)
        elif head.reach <= _LONGEST_SUMMED:
            _blur_across(head, other, one, pitch, margin)
        else:
            _blur_far_across(head, other, one, pitch, margin)
        one, other = other, one
    for y in range(height):
        copy_bytes(part(target, y * length, length), part(one, y * pitch + margin, length), length)
    return DONE


@inline
def _words(source: Span, index: int) -> Vector:
    return simd.convert(simd.load(source, index, _STEP), np.uint16)


@inline
def _wide(vector: Vector) -> Vector:
    return simd.convert(vector, np.int32)


@inline
def _blur_across(head: Record, target: Span, source: Span, pitch: int, margin: int) -> None:
    channels, height, weight, end_weight = (
        head.image.channels,
        head.image.height,
        head.weight,
        head.end_weight,
    )
    length, far = head.image.width * channels, (head.reach + 1) * channels
    for start in range(margin, height * pitch, pitch):
        for index in range(start, start + channels):
            left, right = source[index], source[index + length - channels]
            for tap in range(1, head.reach + 2):
                source[index - tap * channels] = left
                source[index + length + (tap - 1) * channels] = right
    for start in range(margin, height * pitch, pitch):
        for index in range(start, start + length, _STEP):
            total, offset = _words(source, index), channels
            while offset < far:
                total += _words(source, index - offset) + _words(source, index + offset)
                offset += channels
            ends = _words(source, index - far) + _words(source, index + far)
            levels = _level(_wide(total), _wide(ends), weight, end_weight)
            simd.store(target, index, simd.convert(levels, np.uint8))


@inline
def _blur_far_across(head: Record, target: Span, source: Span, pitch: int, margin: int) -> None:
    channels, last, reach = head.image.channels, head.image.width - 1, head.reach
    for start in range(margin, head.image.height * pitch, pitch):
        for first in range(start, start + channels):
            line = part(source, first, last * channels + 1)
            total, before = _box_sum(line, channels, last, 0, reach), line[0]
            for x in range(last + 1):
                after = line[min(x + reach + 1, last) * channels]
                level = _level(total, before + after, head.weight, head.end_weight)
                target[first + x * channels] = level
                before = line[max(x - reach, 0) * channels]
                total += after - before


@inline
def _blur_down(
    head: Record, target: Span, source: Span, totals: Span, pitch: int, margin: int
) -> None:
    last, reach, weight, end_weight = (
        head.image.height - 1,
        head.reach,
        head.weight,
        head.end_weight,
    )
    end, wide = margin + head.image.width * head.image.channels, simd.splat(0, np.int32, _STEP)
    for x in range(margin, end, _STEP):
        total = lanes.fetch(source, x, wide) * reach
        total += lanes.fetch(source, last * pitch + x, wide) * max(reach - last, 0)
        for y in range(min(reach, last) + 1):
            total += lanes.fetch(source, y * pitch + x, wide)
        simd.store(totals, x, total)
    for y in range(last + 1):
        above, top = max(y - reach - 1, 0) * pitch, max(y - reach, 0) * pitch
        below = min(y + reach + 1, last) * pitch
        for x in range(margin, end, _STEP):
            total, after = simd.load(totals, x, _STEP), lanes.fetch(source, below + x, wide)
            levels = _level(total, lanes.fetch(source, above + x, wide) + after, weight, end_weight)
            simd.store(target, y * pitch + x, simd.convert(levels, np.uint8))
            simd.store(totals, x, total + after - lanes.fetch(source, top + x, wide))

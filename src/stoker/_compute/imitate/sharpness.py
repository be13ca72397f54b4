"""Sharpness: a blend of an image and its smoothed copy, whose outermost pixels are the image's."""

import numpy as np

from stoker._compute.imitate.plan import PILLOW, SHARPNESS
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, part, quotient, record, view
from stoker._jit.records import DONE, UINT8
from stoker._jit.simd import LANES, lanes
from stoker._jit.simd.lanes import Lanes, times
from stoker._jit.system import copy_bytes, operand_bytes

_THIRTEENTH = np.float32(1 / 13)
_ZERO = np.float32(0)
_STEP = 2 * LANES


@inline
def _three(source: Span, index: int, step: int, like: Lanes) -> Lanes:
    sides = lanes.fetch(source, index - step, like) + lanes.fetch(source, index + step, like)
    return sides + lanes.fetch(source, index, like)


@inline
def _smoothing_sum(source: Span, index: int, steps: tuple[int, int], like: Lanes) -> Lanes:
    """Returns the sum of nine neighbours, with the middle one five times."""
    across, down = steps
    rows = _three(source, index - down, across, like) + _three(source, index + down, across, like)
    middle = lanes.fetch(source, index, like) * lanes.typed_like(4, like)
    return lanes.typed_like(rows + _three(source, index, across, like) + middle, like)


@inline
def _level(own: Lanes, total: Lanes, is_pillow: bool, weight: Real) -> Lanes:
    # No thirteenth is near a half, so how the division rounds does not matter.
    smooth = lanes.convert(
        lanes.convert(lanes.multiply_add(total, _THIRTEENTH, 0.5), np.int32), np.float32
    )
    if is_pillow:
        blend = times(own - smooth, weight) + smooth
    else:
        blend = lanes.multiply_add(smooth - own, weight, own)
    return lanes.convert(lanes.lesser(lanes.greater(blend, 0), 255), np.int32)


@inline
def _real(own: Lanes, total: Lanes, weight: Real) -> Lanes:
    change = lanes.multiply_add(total, _THIRTEENTH, own * np.float32(-1))
    return _unit(lanes.multiply_add(change, weight, own))


@inline
def _unit(value: Lanes) -> Lanes:
    """Clamps to the range of a floating-point image. NaN stays."""
    value = lanes.greater(value, 0)
    return lanes.if_less(lanes.typed_like(1, value), value, 1, value)


@inline
def _weight(head: Record) -> Real:
    return head.factor if head.like == PILLOW else head.remainder


@routine
def _sharpen_element(head: Record, target: Span, source: Span, index: int, is_inner: bool) -> None:
    image = head.image
    steps = image.channels, image.channels * image.width
    if image.type != UINT8:
        reals, results = view(source, np.float32), view(target, np.float32)
        if is_inner:
            total = _smoothing_sum(reals, index, steps, _ZERO)
            results[index] = _real(reals[index], total, head.remainder)
        else:
            results[index] = _unit(reals[index])
    elif is_inner:
        total = _smoothing_sum(source, index, steps, _ZERO)
        target[index] = _level(np.float32(source[index]), total, head.like == PILLOW, _weight(head))
    else:
        target[index] = source[index]


@routine
def sharpen_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, SHARPNESS)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    if not image.is_active:
        for index in range(first, target.size, stride):
            target[index] = source[index]
        return
    length = image.width * image.channels
    for index in range(first, image.height * length, stride):
        y = quotient(index, length)
        is_inner = image.channels <= index - y * length < length - image.channels
        _sharpen_element(head, target, source, index, is_inner and 0 < y < image.height - 1)


def sharpen(row: int, operands: int, workspace: int) -> int:
    head = record(row, SHARPNESS)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    channels, length = image.channels, image.width * image.channels
    if not image.is_active:
        copy_bytes(target, source, target.size)
        return DONE
    if length - 2 * channels < _STEP:
        sharpen_elements(row, operands, 0, 1)
        return DONE
    last = (image.height - 1) * length
    for start in range(length, last, length):
        if image.type == UINT8:
            _sharpen_bytes(head, target, source, start + channels, start + length - channels)
        else:
            reals, results = view(source, np.float32), view(target, np.float32)
            _sharpen_reals(head, results, reals, start + channels, start + length - channels)
        for index in range(start, start + channels):
            _sharpen_element(head, target, source, index, False)
            _sharpen_element(head, target, source, index + length - channels, False)
    if image.type == UINT8:
        copy_bytes(target, source, length)
        copy_bytes(part(target, last, length), part(source, last, length), length)
        return DONE
    for index in range(length):
        _sharpen_element(head, target, source, index, False)
        _sharpen_element(head, target, source, last + index, False)
    return DONE


@inline
def _sharpen_bytes(head: Record, target: Span, source: Span, begin: int, end: int) -> None:
    steps = head.image.channels, head.image.channels * head.image.width
    is_pillow, weight = head.like == PILLOW, _weight(head)
    words, reals = simd.splat(0, np.int16, _STEP), simd.splat(0, np.float32, _STEP)
    for step in range(begin, end, _STEP):
        index = min(step, end - _STEP)
        total = simd.convert(_smoothing_sum(source, index, steps, words), np.float32)
        levels = _level(lanes.fetch(source, index, reals), total, is_pillow, weight)
        simd.store(target, index, simd.convert(levels, np.uint8))


@inline
def _sharpen_reals(head: Record, target: Span, source: Span, begin: int, end: int) -> None:
    steps, weight = (head.image.channels, head.image.channels * head.image.width), head.remainder
    for step in range(begin, end, LANES):
        index = min(step, end - LANES)
        own = simd.load(source, index, LANES)
        simd.store(target, index, _real(own, _smoothing_sum(source, index, steps, own), weight))

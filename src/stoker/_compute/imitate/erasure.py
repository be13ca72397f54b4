"""Boxes painted with constants or with noise. An element's noise depends on its place in CHW."""

import numpy as np

from stoker._compute.imitate.plan import ERASURE
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    quotient,
    record,
    span,
    stack_bytes,
    view,
)
from stoker._jit.elements import load_bits, store_bits, store_single, type_sizes
from stoker._jit.random import normal, word
from stoker._jit.records import DONE
from stoker._jit.simd.lines import store_line
from stoker._jit.system import call_address, operand_bytes, round_up

_RUN_BYTES = 512
_BOXES_AT = ERASURE.itemsize


@inline
def _box(head: Record, number: int) -> tuple[int, int, int, int]:
    box = span(address_of(head) + _BOXES_AT + 32 * number, 4, np.int64)
    return box[0], box[1], box[2], box[3]


@inline
def _constant(head: Record, number: int, channel: int) -> Real:
    first = address_of(head) + _BOXES_AT + 32 * head.count
    values = span(first, head.count * head.value_count, np.float32)
    return values[number * head.value_count + (channel if head.value_count > 1 else 0)]


@inline
def _noise(key: int, place: int) -> Real:
    return normal(np.int32(word(key, place)))


@routine
def erase_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, ERASURE)
    image, target, source = head.image, operand_bytes(operands, 0), operand_bytes(operands, 1)
    pixels, size = image.height * image.width, type_sizes()[image.type]
    for index in range(first, pixels * image.channels, stride):
        if head.is_planar:
            channel = quotient(index, pixels)
            pixel = index - channel * pixels
        else:
            pixel = quotient(index, image.channels)
            channel = index - pixel * image.channels
        y, found = quotient(pixel, image.width), -1
        for number in range(head.count):
            top, left, bottom, right = _box(head, number)
            if top <= y < bottom and left <= pixel - y * image.width < right:
                found = number
        if found < 0:
            store_bits(target, index, size, load_bits(source, index, size))
        elif head.is_random:
            store_single(target, index, image.type, _noise(head.key, channel * pixels + pixel))
        else:
            store_single(target, index, image.type, _constant(head, found, channel))


def write_and_erase(row: int, operands: int, workspace: int) -> int:
    head = record(row, ERASURE)
    status = call_address(head.writer, row + head.write_at, operands, workspace)
    if status != DONE:
        return status
    image, target = head.image, operand_bytes(operands, 0)
    run = view(stack_bytes(_RUN_BYTES), np.float32)
    for number in range(head.count):
        top, left, bottom, right = _box(head, number)
        for channel in range(image.channels if top < bottom and left < right else 0):
            value = _constant(head, number, channel)
            for index in range(run.size):
                run[index] = value
            for y in range(top, bottom):
                for x in range(left, right, run.size):
                    count = min(right - x, run.size)
                    _paint(head, target, channel, y * image.width + x, run, count)
    simd.finish_streaming()
    return DONE


@inline
def _paint(head: Record, target: Span, channel: int, pixel: int, run: Span, count: int) -> None:
    """Paints one channel of some pixels from `run`, or with noise that it puts there first."""
    image, key = head.image, head.key
    place = channel * image.height * image.width + pixel
    for index in range(round_up(count, 32) if head.is_random else 0):  # in whole vectors
        run[index] = _noise(key, place + index)
    if head.is_planar:
        store_line(target, place, 1, run, count, image.type)
    else:
        store_line(target, pixel * image.channels + channel, image.channels, run, count, image.type)

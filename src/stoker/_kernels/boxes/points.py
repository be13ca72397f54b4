"""An affine map of the last axis, in float32.

A factor of zero leaves its coordinate out, so a NaN spreads only to what depends on it.
"""

import numpy as np

from stoker._kernels import gathers, simd
from stoker._kernels.boxes.tables import POINTS
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_single, store_single, type_sizes
from stoker._kernels.lines import load_line, store_line
from stoker._kernels.native import (
    Record,
    Span,
    address_of,
    multiply_add,
    part,
    quotient,
    record,
    span,
    split,
    view,
)
from stoker._kernels.system import operand_bytes, reserve
from stoker._kernels.tables import DONE, OUT_OF_MEMORY

_HEAD_SIZE = POINTS.itemsize
_CHUNK = 256


@inline
def _factors(head: Record, coordinate: int) -> Span:
    length = head.source_size + 1
    return span(address_of(head) + _HEAD_SIZE + 4 * length * coordinate, length, np.float32)


@routine
def transform_coordinates(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, POINTS)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    for element in range(first, quotient(target.size, type_sizes()[head.target_type]), stride):
        point = quotient(element, head.target_size)
        factors = _factors(head, element - point * head.target_size)
        total = factors[head.source_size]
        for axis in range(head.source_size):
            if factors[axis] != 0:
                value = load_single(source, point * head.source_size + axis, head.source_type)
                total = multiply_add(value, factors[axis], total)
        store_single(target, element, head.target_type, total)


def transform_points_plainly(row: int, operands: int, workspace: int) -> int:
    transform_coordinates(row, operands, 0, 1)
    return DONE


def transform_points(row: int, operands: int, workspace: int) -> int:
    head = record(row, POINTS)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    taken, given = head.source_size, head.target_size
    count = quotient(target.size, type_sizes()[head.target_type] * given)
    room = _CHUNK * max(taken, given)
    memory = view(reserve(workspace, 4 * 3 * room), np.float32)
    if memory.size == 0:
        return OUT_OF_MEMORY
    line, memory = split(memory, room)
    planes, results = split(memory, room)
    for begin in range(0, count, _CHUNK):
        length = min(_CHUNK, count - begin)
        load_line(line, source, begin * taken, 1, length * taken, head.source_type)
        _separate(planes, line, length, taken)
        for coordinate in range(given):
            _combine(
                part(results, coordinate * _CHUNK, _CHUNK),
                planes,
                length,
                _factors(head, coordinate),
            )
        _interleave(line, results, length, given)
        store_line(target, begin * given, 1, line, length * given, head.target_type)
    simd.finish_streaming()
    return DONE


@inline
def _separate(planes: Span, line: Span, length: int, size: int) -> None:
    if size == 3:
        for index in range(0, length, 8):
            x, y, z = simd.deinterleave(simd.load(line, 3 * index, 24))
            simd.store(planes, index, x)
            simd.store(planes, _CHUNK + index, y)
            simd.store(planes, 2 * _CHUNK + index, z)
    else:
        for axis in range(size):
            for index in range(length):
                planes[axis * _CHUNK + index] = line[index * size + axis]


@inline
def _combine(results: Span, planes: Span, length: int, factors: Span) -> None:
    shift = simd.splat(factors[factors.size - 1], np.float32, 32)
    for index in range(0, length, 32):
        total = shift
        for axis in range(factors.size - 1):
            if factors[axis] != 0:
                values = simd.load(planes, axis * _CHUNK + index, 32)
                total = simd.multiply_add(values, factors[axis], total)
        simd.store(results, index, total)


@inline
def _interleave(line: Span, planes: Span, length: int, size: int) -> None:
    for index in range(0, length, 8):
        if size == 3:
            x, y = simd.load(planes, index, 8), simd.load(planes, _CHUNK + index, 8)
            z = simd.load(planes, 2 * _CHUNK + index, 8)
            simd.store(line, 3 * index, simd.interleave(x, y, z))
        else:
            for axis in range(size):
                values = simd.load(planes, axis * _CHUNK + index, 8)
                gathers.scatter(line, index * size + axis, size, values)

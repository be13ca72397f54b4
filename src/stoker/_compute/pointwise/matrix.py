"""Affine maps in float32, of a pixel's channels and of points.

The colour matrix maps a pixel's one or three channels. Only bytes can change their number of
channels.

In a point's matrix, a factor of zero leaves its coordinate out, so a NaN spreads only to what
depends on it.
"""

import numpy as np

from stoker._compute.pointwise.plan import CHANNELS, POINTS, REGION
from stoker._compute.pointwise.region import (
    axes_of,
    coordinates_of,
    pixel_count,
    run_length,
    setting_address,
    source_index,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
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
from stoker._jit.elements import load_single, store_single, type_sizes
from stoker._jit.records import DONE, FLOAT32, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import Vector, gathers, lanes
from stoker._jit.simd.lanes import Lanes
from stoker._jit.simd.lines import as_bytes, load_line, store_line, store_vector
from stoker._jit.system import operand_bytes, reserve, round_up

Weights = tuple[Real, Real, Real, Real]

_LANES = 32
_THREE = 3 * _LANES
_CHUNK = 512  # pixels

_HEAD_SIZE = POINTS.itemsize
_POINT_CHUNK = 256


@inline
def _weights(setting: int, channel: int) -> Weights:
    row = part(span(setting, 12, np.float32), 4 * channel, 4)
    return row[0], row[1], row[2], row[3]


@inline
def _mixed(red: Lanes, green: Lanes, blue: Lanes, weights: Weights) -> Lanes:
    total = lanes.multiply_add(red, weights[0], weights[3])
    return lanes.multiply_add(blue, weights[2], lanes.multiply_add(green, weights[1], total))


@routine
def mix_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    reads, writes, code = axes[CHANNELS].size, axes[CHANNELS].extent, head.source_type
    for pixel in range(first, pixel_count(head, target), stride):
        index = source_index(axes, coordinates_of(axes, pixel))
        red = green = blue = load_single(source, index, code)
        if reads == 3:
            green, blue = load_single(source, index + 1, code), load_single(source, index + 2, code)
        for channel in range(writes):
            weights = _weights(setting_address(head), channel)
            if reads == writes == 1:
                value = lanes.multiply_add(red, weights[0], weights[3])
            else:
                value = _mixed(red, green, blue, weights)
            store_single(target, pixel * writes + channel, head.target_type, value)


def mix_colours(row: int, operands: int, workspace: int) -> int:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    memory = reserve(workspace, 2 * 12 * _CHUNK)
    if memory.size == 0:
        return OUT_OF_MEMORY
    given, mixed = split(memory, 12 * _CHUNK)
    reads, writes, length = axes[CHANNELS].size, axes[CHANNELS].extent, run_length(axes)
    setting, code = setting_address(head), head.source_type
    if reads != writes and length < _LANES:
        mix_pixels(row, operands, 0, 1)
        return DONE
    is_direct = code == head.target_type and code in (UINT8, FLOAT32) and length >= _LANES
    for pixel in range(0, pixel_count(head, target), length):
        index = source_index(axes, coordinates_of(axes, pixel))
        if is_direct and code == UINT8:
            run = part(target, pixel * writes, length * writes)
            _mix_bytes(run, part(source, index, length * reads), reads, writes, setting)
        elif is_direct:
            run = part(target, 4 * pixel * reads, 4 * length * reads)
            _mix_reals(run, part(view(source, np.float32), index, length * reads), reads, setting)
        else:
            for begin in range(0, length, _CHUNK):
                count = min(_CHUNK, length - begin)
                reals = part(view(given, np.float32), 0, round_up(count, _LANES) * reads)
                load_line(reals, source, index + begin * reads, 1, count * reads, code)
                _mix_reals(mixed, reals, reads, setting)
                place, results = (pixel + begin) * reads, view(mixed, np.float32)
                store_line(target, place, 1, results, count * reads, head.target_type)
    simd.finish_streaming()
    return DONE


@inline
def _store_three(target: Span, code: int, pixel: int, r: Vector, g: Vector, b: Vector) -> None:
    if code == UINT8:
        simd.store(target, 3 * pixel, simd.interleave(as_bytes(r), as_bytes(g), as_bytes(b)))
    else:
        simd.store(view(target, np.float32), 3 * pixel, simd.interleave(r, g, b))


@inline
def _mix_run(target: Span, code: int, source: Span, reads: int, writes: int, setting: int) -> None:
    """Applies the matrix to a run. The last vector overlaps the one before, to stay in bounds."""
    first, second, third = _weights(setting, 0), _weights(setting, 1), _weights(setting, 2)
    count = quotient(source.size, reads)
    for step in range(0, count, _LANES):
        pixel = min(step, count - _LANES)
        if reads == 3:
            r, g, b = simd.load_channels(source, 3 * pixel, _LANES)
        else:
            r = g = b = simd.convert(simd.load(source, pixel, _LANES), np.float32)
        if writes == 3:
            one, two = _mixed(r, g, b, first), _mixed(r, g, b, second)
            _store_three(target, code, pixel, one, two, _mixed(r, g, b, third))
        elif reads == 3:
            store_vector(target, pixel, _mixed(r, g, b, first), code)
        else:
            store_vector(target, pixel, lanes.multiply_add(r, first[0], first[3]), code)


# Each branch below gets a loop of its own, in which the numbers of channels are constants.


@routine
def _mix_reals(target: Span, source: Span, channels: int, setting: int) -> None:
    if channels == 1:
        _mix_run(target, FLOAT32, source, 1, 1, setting)
    else:
        _mix_run(target, FLOAT32, source, 3, 3, setting)


@routine
def _mix_bytes(target: Span, source: Span, reads: int, writes: int, setting: int) -> None:
    if reads == 3 and writes == 3 and _reverses(setting):
        for step in range(0, source.size, _THREE):
            index = min(step, source.size - _THREE)
            red, green, blue = simd.deinterleave(simd.load(source, index, _THREE))
            simd.store(target, index, simd.interleave(blue, green, red))
    elif reads == 3 and writes == 3:
        _mix_run(target, UINT8, source, 3, 3, setting)
    elif reads == 3:
        _mix_run(target, UINT8, source, 3, 1, setting)
    elif writes == 3:
        _mix_run(target, UINT8, source, 1, 3, setting)
    else:
        _mix_run(target, UINT8, source, 1, 1, setting)


@inline
def _reverses(setting: int) -> bool:
    weights, matches = span(setting, 12, np.float32), 0
    for index in range(12):
        matches += weights[index] == (index in (2, 5, 8))
    return matches == 12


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


def transform_points(row: int, operands: int, workspace: int) -> int:
    head = record(row, POINTS)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    taken, given = head.source_size, head.target_size
    count = quotient(target.size, type_sizes()[head.target_type] * given)
    room = _POINT_CHUNK * max(taken, given)
    memory = view(reserve(workspace, 4 * 3 * room), np.float32)
    if memory.size == 0:
        return OUT_OF_MEMORY
    line, memory = split(memory, room)
    planes, results = split(memory, room)
    for begin in range(0, count, _POINT_CHUNK):
        length = min(_POINT_CHUNK, count - begin)
        load_line(line, source, begin * taken, 1, length * taken, head.source_type)
        _separate(planes, line, length, taken)
        for coordinate in range(given):
            _combine(
                part(results, coordinate * _POINT_CHUNK, _POINT_CHUNK),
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
            simd.store(planes, _POINT_CHUNK + index, y)
            simd.store(planes, 2 * _POINT_CHUNK + index, z)
    else:
        for axis in range(size):
            for index in range(length):
                planes[axis * _POINT_CHUNK + index] = line[index * size + axis]


@inline
def _combine(results: Span, planes: Span, length: int, factors: Span) -> None:
    shift = simd.splat(factors[factors.size - 1], np.float32, 32)
    for index in range(0, length, 32):
        total = shift
        for axis in range(factors.size - 1):
            if factors[axis] != 0:
                values = simd.load(planes, axis * _POINT_CHUNK + index, 32)
                total = simd.multiply_add(values, factors[axis], total)
        simd.store(results, index, total)


@inline
def _interleave(line: Span, planes: Span, length: int, size: int) -> None:
    for index in range(0, length, 8):
        if size == 3:
            x, y = simd.load(planes, index, 8), simd.load(planes, _POINT_CHUNK + index, 8)
            z = simd.load(planes, 2 * _POINT_CHUNK + index, 8)
            simd.store(line, 3 * index, simd.interleave(x, y, z))
        else:
            for axis in range(size):
                values = simd.load(planes, axis * _POINT_CHUNK + index, 8)
                gathers.scatter(line, index * size + axis, size, values)

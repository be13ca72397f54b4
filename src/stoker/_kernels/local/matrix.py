"""The colour matrix: an affine function of a pixel's one or three channels, in float32."""

import numpy as np

from stoker._kernels import lanes, simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_single, store_single
from stoker._kernels.lanes import Lanes
from stoker._kernels.lines import as_bytes, load_line, store_line
from stoker._kernels.local.region import (
    axes_of,
    pixel_count,
    place_of,
    run_length,
    setting_address,
    source_index,
)
from stoker._kernels.local.tables import CHANNELS, REGION
from stoker._kernels.native import Real, Record, Span, part, record, span, split, view
from stoker._kernels.simd import Vector
from stoker._kernels.system import operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, FLOAT32, OUT_OF_MEMORY, UINT8

Weights = tuple[Real, Real, Real, Real]

_LANES = 16
_CHUNK = 512  # pixels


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
        index = source_index(axes, place_of(axes, pixel))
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


def mix_colours_plainly(row: int, operands: int, workspace: int) -> int:
    mix_pixels(row, operands, 0, 1)
    return DONE


def mix_colours(row: int, operands: int, workspace: int) -> int:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    memory = reserve(workspace, 2 * 12 * _CHUNK)
    if memory.size == 0:
        return OUT_OF_MEMORY
    given, mixed = split(memory, 12 * _CHUNK)
    channels, length = axes[CHANNELS], run_length(axes)
    reads, writes = channels.size, channels.extent
    is_direct = head.source_type == head.target_type == UINT8 and length >= _LANES
    for pixel in range(0, pixel_count(head, target), length):
        index, setting = source_index(axes, place_of(axes, pixel)), setting_address(head)
        if is_direct:
            run = part(target, pixel * writes, length * writes)
            _mix_run(run, UINT8, part(source, index, length * reads), length, channels, setting)
            continue
        for begin in range(0, length, _CHUNK):
            count, reals = min(_CHUNK, length - begin), view(given, np.float32)
            load_line(reals, source, index + begin * reads, 1, count * reads, head.source_type)
            _mix_run(mixed, FLOAT32, reals, round_up(count, _LANES), channels, setting)
            place, results = (pixel + begin) * writes, view(mixed, np.float32)
            store_line(target, place, 1, results, count * writes, head.target_type)
    simd.finish_streaming()
    return DONE


@inline
def _store_one(target: Span, code: int, pixel: int, values: Vector) -> None:
    if code == UINT8:
        simd.store(target, pixel, as_bytes(values))
    else:
        simd.store(view(target, np.float32), pixel, values)


@inline
def _store_three(target: Span, code: int, pixel: int, r: Vector, g: Vector, b: Vector) -> None:
    if code == UINT8:
        simd.store(target, 3 * pixel, simd.interleave(as_bytes(r), as_bytes(g), as_bytes(b)))
    else:
        simd.store(view(target, np.float32), 3 * pixel, simd.interleave(r, g, b))


@inline
def _mix_run(
    target: Span, code: int, source: Span, count: int, channels: Record, setting: int
) -> None:
    """The last vector overlaps the one before, so as not to overrun."""
    reads, writes = channels.size, channels.extent
    first, second, third = _weights(setting, 0), _weights(setting, 1), _weights(setting, 2)
    if reads == writes == 1:
        for step in range(0, count, _LANES):
            pixel = min(step, count - _LANES)
            values = simd.convert(simd.load(source, pixel, _LANES), np.float32)
            _store_one(target, code, pixel, lanes.multiply_add(values, first[0], first[3]))
        return
    for step in range(0, count, _LANES):
        pixel = min(step, count - _LANES)
        if reads == 3:
            red, green, blue = simd.deinterleave(simd.load(source, 3 * pixel, 48))
        else:
            red = green = blue = simd.load(source, pixel, _LANES)
        r, g = simd.convert(red, np.float32), simd.convert(green, np.float32)
        b = simd.convert(blue, np.float32)
        one = _mixed(r, g, b, first)
        if writes == 3:
            _store_three(target, code, pixel, one, _mixed(r, g, b, second), _mixed(r, g, b, third))
        else:
            _store_one(target, code, pixel, one)

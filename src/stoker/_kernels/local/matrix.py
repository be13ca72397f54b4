"""The colour matrix: an affine function of a pixel's one or three channels, in float32.

Only bytes change their number of channels.
"""

import numpy as np

from stoker._kernels import lanes, simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_single, store_single
from stoker._kernels.lanes import Lanes
from stoker._kernels.lines import as_bytes, load_line, store_line, store_vector
from stoker._kernels.local.region import (
    axes_of,
    pixel_count,
    place_of,
    run_length,
    setting_address,
    source_index,
)
from stoker._kernels.local.tables import CHANNELS, REGION
from stoker._kernels.native import Real, Span, part, quotient, record, span, split, view
from stoker._kernels.simd import Vector
from stoker._kernels.system import operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, FLOAT32, OUT_OF_MEMORY, UINT8

Weights = tuple[Real, Real, Real, Real]

_LANES = 32
_THREE = 3 * _LANES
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
    reads, writes, length = axes[CHANNELS].size, axes[CHANNELS].extent, run_length(axes)
    setting, code = setting_address(head), head.source_type
    if reads != writes and length < _LANES:
        mix_pixels(row, operands, 0, 1)
        return DONE
    is_direct = code == head.target_type and code in (UINT8, FLOAT32) and length >= _LANES
    for pixel in range(0, pixel_count(head, target), length):
        index = source_index(axes, place_of(axes, pixel))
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
    """The last vector overlaps the one before, so as not to overrun."""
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

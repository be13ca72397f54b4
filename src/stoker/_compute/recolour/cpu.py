"""Carries some pixels through all the steps as three runs of float32, which stay in the cache.

The plans that it stands for define its result.
"""

import numpy as np

from stoker._compute.copy.plan import GATHER
from stoker._compute.copy.reference import axes_of, channel_of, coordinate, target_stride
from stoker._compute.recolour.plan import DIVIDE, MATRIX, SCALE, STEP, TABLE
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    part,
    quotient,
    record,
    span,
    split,
    view,
)
from stoker._jit.records import DONE, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import LANES, Vector
from stoker._jit.simd.gathers import byte_entries, floor
from stoker._jit.simd.lines import NEARLY_HALF, store_line
from stoker._jit.system import operand_bytes, reserve

_RUN, _LEVELS = 512, 256
_WEIGHTS_AT = STEP.itemsize - 12 * 4


def recolour(row: int, operands: int, workspace: int) -> int:
    head, target = record(row, GATHER), operand_bytes(operands, 0)
    axes, source = axes_of(head), operand_bytes(operands, 1)
    steps = view(operand_bytes(operands, 2), STEP)
    memory = reserve(workspace, 2 * 4 * 3 * _RUN + 3 * _LEVELS * steps.size)
    if memory.size == 0:
        return OUT_OF_MEMORY
    reals, tables = split(memory, 2 * 4 * 3 * _RUN)
    runs, line = split(view(reals, np.float32), 3 * _RUN)
    for number in range(steps.size):
        given = operand_bytes(operands, 3 + steps[number].table)
        for level in range(_LEVELS if steps[number].kind == TABLE else 0):
            for channel in range(3):
                tables[(3 * number + channel) * _LEVELS + level] = given[3 * level + channel]
    strides = target_stride(axes, 0), target_stride(axes, 1), target_stride(axes, 2)
    width, begin = axes[1].extent, 0
    pixels = width * axes[0].extent
    while begin < pixels:
        y = quotient(begin, width)
        # A run goes on into the next row if the output does, so that it fills whole cache lines.
        end = pixels if strides[0] == width * strides[1] else (y + 1) * width
        count = min(_RUN, end - begin)
        _load_run(runs, source, head, begin, count)
        for number in range(steps.size):
            _apply(steps[number], runs, count, part(tables, 3 * number * _LEVELS, 3 * _LEVELS))
        place = y * strides[0] + (begin - y * width) * strides[1]
        _write(head, target, place, strides, runs, line, count)
        begin += count
    simd.finish_streaming()
    return DONE


@inline
def _load_run(runs: Span, source: Span, head: Record, begin: int, total: int) -> None:
    down, across, done = axes_of(head)[0], axes_of(head)[1], 0
    while done < total:
        y = quotient(begin + done, across.extent)
        column = begin + done - y * across.extent
        count = min(total - done, across.extent - column)
        x = min(coordinate(across, column), coordinate(across, column + count - 1))
        first = (coordinate(down, y) - down.stored_start) * across.stored_extent
        first, rest = 3 * (first + x - across.stored_start), part(runs, done, runs.size - done)
        if head.source_type == UINT8:
            _load(rest, part(source, first, 3 * count), count, across.is_flipped)
        else:
            _load(rest, part(view(source, np.float32), first, 3 * count), count, across.is_flipped)
        done += count


@inline
def _load(runs: Span, pixels: Span, count: int, is_flipped: int) -> None:
    for index in range(3 * count if count < LANES else 0):
        x = count - 1 - index // 3 if is_flipped else index // 3
        runs[index % 3 * _RUN + x] = pixels[index]
    for step in range(0, count if count >= LANES else 0, LANES):
        x = min(step, count - LANES)
        red, green, blue = simd.load_channels(pixels, 3 * x, LANES)
        if is_flipped:
            red, green, blue = simd.reverse(red), simd.reverse(green), simd.reverse(blue)
            x = count - LANES - x
        simd.store(runs, x, red)
        simd.store(runs, _RUN + x, green)
        simd.store(runs, 2 * _RUN + x, blue)


@inline
def _put(runs: Span, index: int, values: Vector, is_rounded: int) -> None:
    if is_rounded:
        values = floor(simd.clamp(values, 0.0, 255.0) + NEARLY_HALF)
    simd.store(runs, index, values)


@inline
def _mixed(red: Vector, green: Vector, blue: Vector, weights: tuple[Real, ...]) -> Vector:
    total = simd.multiply_add(red, weights[0], simd.splat(weights[3], np.float32, LANES))
    return simd.multiply_add(blue, weights[2], simd.multiply_add(green, weights[1], total))


@inline
def _weights(step: Record, channel: int) -> tuple[Real, ...]:
    row = span(address_of(step) + _WEIGHTS_AT + 16 * channel, 4, np.float32)
    return row[0], row[1], row[2], row[3]


@routine
def _apply(step: Record, runs: Span, count: int, tables: Span) -> None:
    kind, is_rounded = step.kind, step.is_rounded
    if kind == MATRIX:
        first, second, third = _weights(step, 0), _weights(step, 1), _weights(step, 2)
        for x in range(0, count, LANES):
            red, green = simd.load(runs, x, LANES), simd.load(runs, _RUN + x, LANES)
            blue = simd.load(runs, 2 * _RUN + x, LANES)
            _put(runs, x, _mixed(red, green, blue, first), is_rounded)
            _put(runs, _RUN + x, _mixed(red, green, blue, second), is_rounded)
            _put(runs, 2 * _RUN + x, _mixed(red, green, blue, third), is_rounded)
        return
    for channel in range(3):
        run, (factor, _, _, offset) = part(runs, channel * _RUN, _RUN), _weights(step, channel)
        if kind == SCALE:
            offsets = simd.splat(offset, np.float32, LANES)
            for x in range(0, count, LANES):
                _put(
                    run, x, simd.multiply_add(simd.load(run, x, LANES), factor, offsets), is_rounded
                )
        elif kind == DIVIDE:
            for x in range(0, count, LANES):
                _put(run, x, simd.load(run, x, LANES) / factor, is_rounded)
        elif kind == TABLE:
            table = part(tables, channel * _LEVELS, _LEVELS)
            for x in range(0, count, LANES):
                # The clamp is for the lanes beyond the last pixel, which may hold anything.
                levels = simd.convert(simd.clamp(simd.load(run, x, LANES), 0.0, 255.0), np.int32)
                simd.store(run, x, simd.convert(byte_entries(table, levels), np.float32))


@inline
def _write(
    head: Record,
    target: Span,
    place: int,
    strides: tuple[int, ...],
    runs: Span,
    line: Span,
    count: int,
) -> None:
    for channel in range(3 if head.is_scaled else 0):
        scale, shift = channel_of(head, channel).scale, channel_of(head, channel).shift
        for x in range(channel * _RUN, channel * _RUN + count, LANES):
            simd.store(runs, x, simd.load(runs, x, LANES) * scale + shift)
    if strides[1] == 3 and strides[2] == 1:
        for x in range(0, count, LANES):
            red, green = simd.load(runs, x, LANES), simd.load(runs, _RUN + x, LANES)
            simd.store(
                line, 3 * x, simd.interleave(red, green, simd.load(runs, 2 * _RUN + x, LANES))
            )
        store_line(target, place, 1, line, 3 * count, head.target_type)
        return
    for channel in range(3):
        at, run = place + channel * strides[2], part(runs, channel * _RUN, count)
        store_line(target, at, strides[1], run, count, head.target_type)

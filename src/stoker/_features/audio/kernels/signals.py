"""Resampling by a windowed sinc, and finding where a signal is not silent.

For resampling, the signal is zero beyond its ends. The filter is tabulated at PHASES offsets
between two samples, and interpolated between those. Taps are added up in eight lanes, and then
across them, so that the vectorised version equals the reference.
"""

import numpy as np

from stoker._features.audio.kernels import PHASES, SILENCE, SINC
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    constant_table,
    multiply_add,
    part,
    quotient,
    record,
    span,
    split,
    view,
)
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.simd import Vector
from stoker._jit.simd.gathers import floor
from stoker._jit.simd.lanes import convert
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

_HEAD_SIZE = SINC.itemsize
_USUAL_TAPS, _LOWERING_TAPS = 32, 40  # the second, where the rate falls by up to a fifth
_BLOCK = 256  # outputs
_LONGEST_STEP = 4096  # beyond it, a block would span far more samples than its taps read
_four = constant_table(range(4), np.float64)


@inline
def _weight(head: Record, phase: int, tap: int) -> Real:
    curve = span(address_of(head) + _HEAD_SIZE, head.curve_size, np.float32)
    position = abs((tap + 1 - (head.taps >> 1)) * PHASES - phase) * head.cutoff
    index = min(int(position), curve.size - 2)  # it ends in two zeros
    rise = np.float32(position - index)
    value = multiply_add(curve[index + 1] - curve[index], rise, curve[index])
    return np.float32(value * head.cutoff)


@inline
def _locate(head: Record, output: int) -> tuple[int, int, Real]:
    """An output's first tap, its phase, and how far it is towards the next phase."""
    position = output * head.step * PHASES
    whole = int(position)
    first = quotient(whole, PHASES) + 1 - (head.taps >> 1)
    return first, whole & PHASES - 1, np.float32(position - whole)


@routine
def _lane(
    head: Record, source: Span, element: int, location: tuple[int, int, Real], lane: int
) -> Real:
    """The sum of every eighth tap."""
    (start, phase, rise), total = location, np.float32(0)
    for tap in range(lane, head.taps, 8):
        index = element + (start + tap - quotient(element, head.channels)) * head.channels
        low = _weight(head, phase, tap)
        weight = multiply_add(_weight(head, phase + 1, tap) - low, rise, low)
        value = source[index] if 0 <= index < source.size else np.float32(0)
        total = multiply_add(weight, value, total)
    return total


@routine
def resample_samples(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, SINC)
    target = view(operand_bytes(operands, 0), np.float32)
    source = view(operand_bytes(operands, 1), np.float32)
    for element in range(first, target.size, stride):
        if head.is_copied:
            target[element] = source[element]
            continue
        output = quotient(element, head.channels)
        location, halves = _locate(head, output), (np.float32(0), np.float32(0))
        for lane in (0, 4):  # in the order of `simd.totals`
            even = _lane(head, source, element, location, lane) + _lane(
                head, source, element, location, lane + 2
            )
            odd = _lane(head, source, element, location, lane + 1) + _lane(
                head, source, element, location, lane + 3
            )
            halves = halves[1], even + odd
        target[element] = halves[0] + halves[1]


def resample_signal(row: int, operands: int, workspace: int) -> int:
    head = record(row, SINC)
    target = view(operand_bytes(operands, 0), np.float32)
    source = view(operand_bytes(operands, 1), np.float32)
    if head.is_copied:
        copy_bytes(operand_bytes(operands, 0), operand_bytes(operands, 1), 4 * target.size)
        return DONE
    if target.size == 0 or head.step > _LONGEST_STEP:
        resample_samples(row, operands, 0, 1)
        return DONE
    taps, channels = head.taps, head.channels
    length, outputs = quotient(source.size, channels), quotient(target.size, channels)
    line_size = int(_BLOCK * head.step) + 2 + taps
    memory = view(reserve(workspace, 4 * (2 * PHASES * taps + 3 * _BLOCK + line_size)), np.float32)
    if memory.size == 0:
        return OUT_OF_MEMORY
    weights, memory = split(memory, 2 * PHASES * taps)
    block, line = split(memory, 3 * _BLOCK)
    for phase in range(PHASES):
        for tap in range(taps):
            low = weights[2 * phase * taps + tap] = _weight(head, phase, tap)
            weights[(2 * phase + 1) * taps + tap] = _weight(head, phase + 1, tap) - low
    for first in range(0, outputs, _BLOCK):
        count, start = min(_BLOCK, outputs - first), int(first * head.step) + 1 - (taps >> 1)
        for channel in range(channels):
            if channels == 1 and 0 <= start <= length - line.size:
                window = part(source, start, line.size)
            else:
                window = line
                for index in range(line.size):
                    is_inside = 0 <= start + index < length
                    line[index] = source[(start + index) * channels + channel] if is_inside else 0
            if taps == _USUAL_TAPS:  # as a constant, so that the loop over them is unrolled
                _filter_block(head, weights, window, block, first, count, _USUAL_TAPS)
            elif taps == _LOWERING_TAPS:
                _filter_block(head, weights, window, block, first, count, _LOWERING_TAPS)
            else:
                _filter_block(head, weights, window, block, first, count, taps)
            for index in range(count):
                target[(first + index) * channels + channel] = block[index]
    return DONE


@inline
def _filter_block(
    head: Record, weights: Span, line: Span, block: Span, first: int, count: int, taps: int
) -> None:
    """Computes `count` outputs from `first` on, into the start of `block`."""
    rises, whole_positions = (
        part(block, _BLOCK, _BLOCK),
        view(part(block, 2 * _BLOCK, _BLOCK), np.int32),
    )
    step, start = head.step, int(first * head.step)
    numbers = simd.load(_four(), 0, 4) + np.float64(first)
    for index in range(0, round_up(count, 8), 4):
        positions, numbers = numbers * step * PHASES, numbers + 4
        whole = floor(positions)
        simd.store(whole_positions, index, convert(whole - start * PHASES, np.int32))
        simd.store(rises, index, simd.convert(positions - whole, np.float32))
    for at in range(0, count, 8):
        results = simd.totals(
            (
                _lanes(weights, line, whole_positions[at], rises[at], taps),
                _lanes(weights, line, whole_positions[at + 1], rises[at + 1], taps),
                _lanes(weights, line, whole_positions[at + 2], rises[at + 2], taps),
                _lanes(weights, line, whole_positions[at + 3], rises[at + 3], taps),
                _lanes(weights, line, whole_positions[at + 4], rises[at + 4], taps),
                _lanes(weights, line, whole_positions[at + 5], rises[at + 5], taps),
                _lanes(weights, line, whole_positions[at + 6], rises[at + 6], taps),
                _lanes(weights, line, whole_positions[at + 7], rises[at + 7], taps),
            )
        )
        simd.store(block, at, results)


@inline
def _lanes(weights: Span, line: Span, position: int, rise: Real, taps: int) -> Vector:
    lows = part(weights, 2 * (position & PHASES - 1) * taps, 2 * taps)
    values, total = part(line, quotient(position, PHASES), taps), simd.splat(0, np.float32, 8)
    for tap in range(0, taps, 8):
        weight = simd.multiply_add(simd.load(lows, taps + tap, 8), rise, simd.load(lows, tap, 8))
        total = simd.multiply_add(weight, simd.load(values, tap, 8), total)
    return total


@inline
def _change(signal: Span, index: int, window: int) -> float:
    """Returns the change in a sliding window's energy when it moves on to `index`.

    Squares of float32 are exact in float64, so a running sum of the changes hardly drifts.
    """
    entering = np.float64(signal[index])
    leaving = np.float64(signal[index - window]) if index >= window else 0.0
    return entering * entering - leaving * leaving


@routine
def bound_sound(row: int, operands: int, first: int, stride: int) -> None:
    """Writes the start and the length of the part that is not silent."""
    if first != 0:
        return
    head, signal = record(row, SILENCE), view(operand_bytes(operands, 1), np.float32)
    window = min(head.window, signal.size)
    reference, energy = head.reference * window, 0.0
    for index in range(signal.size if head.reference == 0 else 0):
        energy += _change(signal, index, window)
        reference = max(reference, energy)
    start, end, energy = signal.size, 0, 0.0
    for index in range(signal.size):
        energy += _change(signal, index, window)
        if energy >= reference * head.share:
            start, end = min(start, index), index + 1
    start = max(start - window + 1, 0) if end > 0 else 0
    result = view(operand_bytes(operands, 0), np.int32)
    result[0], result[1] = start, end - start

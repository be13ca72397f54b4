"""Applies each sample's colour steps, and measures what they need to know about its image."""

import numpy as np

from stoker._compute.tone.formulas import Colours, adjusted, luma, opencv_luma
from stoker._compute.tone.plan import (
    LEVELS,
    MEAN,
    MOST_STEPS,
    OPENCV_EQUALIZE,
    OPENCV_MEAN,
    STEP,
    STRETCH,
    SUMMARY,
    TABLE,
    TONE,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, floor, part, record, span, stack_bytes, view
from stoker._jit.records import DONE
from stoker._jit.simd import LANES, Vector
from stoker._jit.simd.gathers import byte_entries
from stoker._jit.simd.lanes import Lanes, nearest_even
from stoker._jit.system import copy_bytes, operand, operand_bytes

_STEPS_AT, _TABLES_AT, _SUMMARY_BYTES = TONE.itemsize, 8, SUMMARY.itemsize
_WIDE = 2 * LANES  # the hue is a long chain of operations, so two go side by side
_COUNTS_BYTES, _SUMS_BYTES = 4 * 3 * LEVELS, 8 * _WIDE


@inline
def _pixel(head: Record, source: Span, pixel: int) -> Colours:
    at, step = pixel * head.source_channels, head.source_channels >> 1
    if head.is_float:
        reals = view(source, np.float32)
        return reals[at], reals[at + step], reals[at + 2 * step]
    return np.float32(source[at]), np.float32(source[at + step]), np.float32(source[at + 2 * step])


@inline
def _pixels(head: Record, source: Span, pixel: int) -> Colours:
    if head.is_float:
        return simd.load_channels(view(source, np.float32), 3 * pixel, _WIDE)
    return simd.load_channels(source, 3 * pixel, _WIDE)


@routine
def adjust_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head, steps = record(row, TONE), span(row + _STEPS_AT, MOST_STEPS, STEP)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    mean = np.float32(record(operand(operands, 2).address, SUMMARY).mean)
    tables = part(operand_bytes(operands, 2), _TABLES_AT, 3 * LEVELS)
    for pixel in range(first, head.pixels, stride):
        colours = _pixel(head, source, pixel)
        for number in range(head.count):
            if steps[number].kind == TABLE:
                colours = (
                    np.float32(tables[int(colours[0])]),
                    np.float32(tables[LEVELS + int(colours[1])]),
                    np.float32(tables[2 * LEVELS + int(colours[2])]),
                )
            else:
                colours = adjusted(head, steps[number], mean, colours)
        for channel in range(head.target_channels):
            at = pixel * head.target_channels + channel
            value = colours[0] if channel == 0 else colours[1] if channel == 1 else colours[2]
            if head.is_float:
                view(target, np.float32)[at] = value
            else:
                target[at] = int(value)


@inline
def _looked_up(tables: Span, channel: int, levels: Vector) -> Vector:
    table = part(tables, channel * LEVELS, LEVELS)
    low, high = simd.halves(simd.convert(levels, np.int32))
    return simd.convert(simd.join(byte_entries(table, low), byte_entries(table, high)), np.float32)


@inline
def _bytes(levels: Vector) -> Vector:
    return simd.convert(simd.convert(levels, np.int32), np.uint8)


def adjust_tones(row: int, operands: int, workspace: int) -> int:
    head, steps = record(row, TONE), span(row + _STEPS_AT, MOST_STEPS, STEP)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if head.count == 0 and head.source_channels == head.target_channels:
        copy_bytes(target, source, source.size)
        return DONE
    if head.source_channels != 3 or head.target_channels != 3 or head.pixels < _WIDE:
        adjust_pixels(row, operands, 0, 1)
        return DONE
    mean = np.float32(record(operand(operands, 2).address, SUMMARY).mean)
    tables = part(operand_bytes(operands, 2), _TABLES_AT, 3 * LEVELS)
    for begin in range(0, head.pixels, _WIDE):
        pixel = min(begin, head.pixels - _WIDE)
        colours = _pixels(head, source, pixel)
        for number in range(head.count):
            red, green, blue = colours
            if steps[number].kind == TABLE:
                red, green = _looked_up(tables, 0, red), _looked_up(tables, 1, green)
                colours = red, green, _looked_up(tables, 2, blue)
            else:
                colours = adjusted(head, steps[number], mean, colours)
        red, green, blue = colours
        if head.is_float:
            simd.store(view(target, np.float32), 3 * pixel, simd.interleave(red, green, blue))
        else:
            simd.store(target, 3 * pixel, simd.interleave(_bytes(red), _bytes(green), _bytes(blue)))
    return DONE


@inline
def _stretch(head: Record, counts: Span, table: Span) -> None:
    """Writes the table that makes the darkest level black, and the lightest white."""
    low, high = LEVELS, 0
    for level in range(LEVELS):
        if counts[level]:
            low, high = min(low, level), level
    scale = 255.0 / max(high - low, 1)
    for level in range(LEVELS):
        value: Real = level * scale - low * scale
        if not head.is_pillow:
            value = np.float32(level - low) / (np.float32(high - low) * np.float32(1 / 255))
        table[level] = int(min(max(value, 0.0), 255.0)) if high > low else level


@inline
def _equalize(head: Record, counts: Span, table: Span) -> None:
    last = 0
    for level in range(LEVELS):
        last = counts[level] if counts[level] else last
    step = (head.pixels - last) // 255
    total = step // 2
    for level in range(LEVELS):
        table[level] = min(total // step, 255) if step else level
        total += counts[level]


@inline
def _equalize_as_opencv(head: Record, counts: Span, table: Span) -> None:
    first, total = 0, 0
    for level in range(LEVELS):
        first = first if first else int(counts[level])
    scale = np.float32(255) / np.float32(max(head.pixels - first, 1))
    for level in range(LEVELS):
        total += counts[level]
        spread = nearest_even(np.float32(max(total - first, 0)) * scale)
        table[level] = spread if head.pixels > first else level


@inline
def _measured(head: Record, colours: Colours) -> Lanes:
    return opencv_luma(colours) if head.measure == OPENCV_MEAN else luma(head, colours)


@routine
def _summarise(row: int, operands: int, summed: int, total: float) -> None:
    """`total` is the luma of the first `summed` pixels."""
    head, source = record(row, TONE), operand_bytes(operands, 1)
    target, given = operand_bytes(operands, 0), operand_bytes(operands, 2)
    for index in range(_SUMMARY_BYTES):
        target[index] = given[index]
    if MEAN <= head.measure <= OPENCV_MEAN:
        for pixel in range(summed, head.pixels):
            total += _measured(head, _pixel(head, source, pixel))
        mean = total / max(head.pixels, 1)
        view(target, np.float64)[0] = floor(mean + 0.5) if head.is_pillow else mean
    if head.measure < STRETCH:
        return
    counts, step = view(stack_bytes(_COUNTS_BYTES), np.uint32), head.source_channels >> 1
    for index in range(counts.size):
        counts[index] = 0
    for at in range(0, source.size, head.source_channels):
        red, green, blue = source[at], source[at + step], source[at + 2 * step]
        counts[red] += 1
        counts[LEVELS + green] += 1
        counts[2 * LEVELS + blue] += 1
    for start in range(0, 3 * LEVELS, LEVELS):
        own, table = part(counts, start, LEVELS), part(target, _TABLES_AT + start, LEVELS)
        if head.measure == STRETCH:
            _stretch(head, own, table)
        elif head.measure == OPENCV_EQUALIZE:
            _equalize_as_opencv(head, own, table)
        else:
            _equalize(head, own, table)


@routine
def summarise_image(row: int, operands: int, first: int, stride: int) -> None:
    if first == 0:  # an image is one item
        _summarise(row, operands, 0, 0.0)


def summarise(row: int, operands: int, workspace: int) -> int:
    head, source = record(row, TONE), operand_bytes(operands, 1)
    # Whole numbers add up exactly in any order, and floats do not.
    is_quick = (
        MEAN <= head.measure <= OPENCV_MEAN and head.source_channels == 3 and not head.is_float
    )
    summed, sums = head.pixels // _WIDE * _WIDE * is_quick, simd.splat(0, np.float64, _WIDE)
    for pixel in range(0, summed, _WIDE):
        sums += simd.convert(
            _measured(head, simd.load_channels(source, 3 * pixel, _WIDE)), np.float64
        )
    lanes, total = view(stack_bytes(_SUMS_BYTES), np.float64), 0.0
    simd.store(lanes, 0, sums)
    for lane in range(_WIDE):
        total += lanes[lane]
    _summarise(row, operands, summed, total)
    return DONE

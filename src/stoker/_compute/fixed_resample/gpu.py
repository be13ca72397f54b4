"""Fixed-point resizing on a GPU, with the reference's bits.

A block takes a tile of the output, and computes its weights once. The first pass leaves a word for
each pixel in shared memory, and the second reads those.
"""

import numpy as np

from stoker._compute.copy.gpu import image_stride, scaling_of, store_scaled, tile_of
from stoker._compute.copy.plan import ANY, GATHER
from stoker._compute.copy.reference import axes_of, coordinate
from stoker._compute.fixed_resample.plan import (
    BETWEEN_PIXELS,
    PILLOW,
    SETTING,
    TILE_BYTES,
    TILE_SIDE,
    TILE_WEIGHTS,
)
from stoker._compute.fixed_resample.reference import (
    HALF,
    SETTING_SIZE,
    largest_weight,
    passes_of,
    taps_of,
    weight_of,
)
from stoker._compute.fixed_resample.weights import BITS, ONE, torch_unit
from stoker._jit.blocks import (
    Index,
    barrier,
    device_operand,
    lower_atomically,
    narrow,
    onwards,
    shared_memory,
    steps,
    wide,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, part, record, view

Sums = tuple[Index, Index, Index, Index]

_THREADS, _AXIS_WORDS = 2 * TILE_SIDE, 2 * TILE_SIDE + TILE_WEIGHTS
_UNITS_AT = 2 * _AXIS_WORDS


@inline
def _tables(words: Span, axis: Index) -> tuple[Span, Span, Span]:
    """Returns an axis's first taps and counts of taps by position, and its weights by tap too."""
    own = part(words, axis * _AXIS_WORDS, _AXIS_WORDS)
    return own, onwards(own, narrow(TILE_SIDE)), onwards(own, narrow(2 * TILE_SIDE))


@inline
def _weigh(row: int, words: Span, axis: Index, place: Index, start: Index, count: Index) -> None:
    """Fills an axis's tables. Half of the block's threads call this for each axis."""
    own, window = passes_of(row)[axis], axes_of(record(row + SETTING_SIZE, GATHER))[axis]
    if place == 0:
        words[_UNITS_AT + axis] = ONE
    barrier()
    for position in steps(
        place, 0 if own.style == PILLOW or own.radius == 0 else own.size, TILE_SIDE
    ):
        lower_atomically(words, _UNITS_AT + axis, torch_unit(largest_weight(own, wide(position))))
    barrier()
    if place < count:
        (firsts, counts, weights), unit = _tables(words, axis), np.float64(words[_UNITS_AT + axis])
        taps = taps_of(own, coordinate(window, wide(start + place)))
        first, end = narrow(taps[0][0]), narrow(taps[0][1])
        firsts[place], counts[place] = first - window.stored_start, end - first
        for tap in steps(first, end, 1):
            weights[(tap - first) * count + place] = weight_of(own, taps, wide(tap), unit)
    barrier()


@inline
def _level(total: Index) -> Index:
    return min(max(total >> BITS, 0), 255)


@inline
def _blended(
    pixels: Span, at: Index, stride: Index, last: Index, taps: tuple[Span, Index, Index]
) -> Sums:
    """Returns a pixel's levels. `taps` are the weights, their spacing and their count."""
    weights, spacing, count = taps
    a = b = c = d = narrow(HALF)
    for tap in steps(0, count, 1):
        pixel, weight = onwards(pixels, at + tap * stride), narrow(weights[tap * spacing])
        a, b = a + weight * pixel[0], b + weight * pixel[min(last, 1)]
        c, d = c + weight * pixel[min(last, 2)], d + weight * pixel[last]
    return _level(a), _level(b), _level(c), _level(d)


@inline
def _write(head: Record, target: Span, at: Index, code: int, channel: int, level: Index) -> None:
    scaling = scaling_of(head, narrow(channel))
    store_scaled(target, at, code, np.float32(np.int32(wide(level))), scaling)


@inline
def resize_tiles(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    head, is_rgb = record(row + SETTING_SIZE, GATHER), constants[0] != ANY
    axes, target, source = axes_of(head), device_operand(operands, 0), device_operand(operands, 1)
    if target.size == 0:
        return
    top, left, height, width = tile_of(axes, block)
    if height <= 0:
        return
    words, axis = view(shared_memory(TILE_BYTES), np.int32), thread // TILE_SIDE
    start, count = (top, height) if axis == 0 else (left, width)
    _weigh(row, words, axis, thread % TILE_SIDE, start, count)

    is_down_first = record(row, SETTING).is_height_first != 0
    inner, last = narrow(0 if is_down_first else 1), narrow(2 if is_rgb else axes[2].extent - 1)
    inner_count, outer_count = (height, width) if is_down_first else (width, height)
    pitch = (last + 1) * axes[1].stored_extent
    inner_stride, outer_stride = (pitch, last + 1) if is_down_first else (last + 1, pitch)
    firsts, counts, weights = _tables(words, 1 - inner)
    low, end = min(narrow(firsts[0]), firsts[outer_count - 1]), outer_count - 1
    lines = max(narrow(firsts[0] + counts[0]), firsts[end] + counts[end]) - low
    between, length = part(words, _UNITS_AT + 2, BETWEEN_PIXELS), lines if is_down_first else width
    firsts, counts, weights = _tables(words, inner)
    for item in steps(thread, lines * inner_count, _THREADS):
        y, x = item // length, item % length
        place, line = (y, x) if is_down_first else (x, y)
        at = (low + line) * outer_stride + firsts[place] * inner_stride
        taps = onwards(weights, place), inner_count, narrow(counts[place])
        a, b, c, d = _blended(source, at, inner_stride, last, taps)
        between[item] = a | b << 8 | c << 16 | (d << 24 if last > 2 else 0)
    barrier()

    firsts, counts, weights = _tables(words, 1 - inner)
    code, plane = constants[1] if is_rgb else head.target_type, image_stride(axes, 2)
    row_stride, column_stride = image_stride(axes, 0), image_stride(axes, 1)
    for item in steps(thread, height * width, _THREADS):
        y, x = item // width, item % width
        place = x if is_down_first else y
        first = narrow(firsts[place]) - low
        at, stride = (
            (y * length + first, narrow(1)) if is_down_first else (first * length + x, length)
        )
        taps = onwards(weights, place), outer_count, narrow(counts[place])
        a, b, c, d = _blended(view(between, np.uint8), 4 * at, 4 * stride, last, taps)
        at = (top + y) * row_stride + (left + x) * column_stride
        _write(head, target, at, code, 0, a)
        if last > 0:
            _write(head, target, at + plane, code, 1, b)
        if last > 1:
            _write(head, target, at + 2 * plane, code, 2, c)
        if last > 2:
            _write(head, target, at + 3 * plane, code, 3, d)

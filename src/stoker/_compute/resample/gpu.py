"""Resampling of images on a GPU, with the reference's bits.

A block takes a tile of the output, and computes its weights once. Then, for a few rows at a time,
it blends down the source's columns into shared lines, and along those lines into the output. In
both passes a thread has one pixel, and neighbouring threads have neighbouring ones.
"""

import numpy as np

from stoker._compute.copy.gpu import Scaling, Tile, image_stride, scaling_of, store_scaled, tile_of
from stoker._compute.copy.plan import ANY, GATHER
from stoker._compute.copy.reference import axes_of, coordinate
from stoker._compute.resample.plan import (
    ACROSS_WEIGHTS,
    DOWN_WEIGHTS,
    LINE_PIXELS,
    TILE_BYTES,
    TILE_WIDTH,
)
from stoker._compute.resample.reference import first_tap, rounded, tap_count, tap_weight
from stoker._jit.blocks import (
    Index,
    barrier,
    device_operand,
    narrow,
    nearest_level,
    onwards,
    shared_memory,
    steps,
    wide,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Real, Record, Span, multiply_add, record, split, view
from stoker._jit.elements import load_single
from stoker._jit.records import FLOAT32, UINT8

Pixel = tuple[Real, Real, Real]

_ZERO = np.float32(0)


@inline
def _weigh(axis: Record, position: Index, is_row: bool, weights: Span, spacing: Index) -> Index:
    """Writes a position's weights, `spacing` apart, and returns its first source pixel."""
    first, depth = first_tap(axis, coordinate(axis, wide(position)), is_row)
    total, taps = _ZERO, narrow(tap_count(axis))
    for tap in steps(0, taps, 1):
        weights[tap * spacing] = weight = tap_weight(axis, first, depth, wide(tap))
        total += weight
    unit = np.float32(1) / total
    for tap in steps(0, taps, 1):
        weights[tap * spacing] *= unit
    return narrow(first - axis.stored_start)


@inline
def _added(totals: Pixel, pixel: Span, last: Index, code: int, weight: Real) -> Pixel:
    """Adds a weighted pixel. If it has fewer than three channels, the `last` is repeated."""
    return (
        multiply_add(load_single(pixel, 0, code), weight, totals[0]),
        multiply_add(load_single(pixel, min(last, 1), code), weight, totals[1]),
        multiply_add(load_single(pixel, last, code), weight, totals[2]),
    )


@inline
def _write(target: Span, at: Index, value: Real, scaling: Scaling, codes: tuple[int, int]) -> None:
    value = nearest_level(value) if codes[0] == UINT8 else rounded(value, codes[0])
    store_scaled(target, at, codes[1], value, scaling)


@inline
def _shared() -> tuple[Span, Span, Span, Span, Span]:
    words = view(shared_memory(TILE_BYTES), np.int32)
    ends, words = split(words, 2)  # the first taps of the tile's outer columns
    row_starts, words = split(words, DOWN_WEIGHTS)  # in the source, for each tap of each row
    down_weights, reals = split(view(words, np.float32), DOWN_WEIGHTS)
    across_weights, lines = split(reals, ACROSS_WEIGHTS)
    return ends, row_starts, down_weights, across_weights, lines


@inline
def _weigh_tile(axes: Span, tile: Tile, thread: Index, pixel_size: Index) -> Index:
    """Fills the tables of weights, and returns the first tap of the thread's column."""
    ends, row_starts, down_weights, across_weights, _ = _shared()
    top, left, height, width = tile
    first, y = narrow(0), TILE_WIDTH - 1 - thread  # the last warp often has no columns
    if thread < width:
        first = _weigh(axes[1], left + thread, True, onwards(across_weights, thread), width)
        if thread == 0:
            ends[0] = first
        if thread == width - 1:
            ends[1] = first
    if y < height:
        taps, pitch = narrow(tap_count(axes[0])), pixel_size * axes[1].stored_extent
        start = _weigh(axes[0], top + y, False, onwards(down_weights, y * taps), narrow(1))
        for tap in steps(0, taps, 1):
            row_starts[y * taps + tap] = min(max(start + tap, 0), axes[0].stored_extent - 1) * pitch
    return first


@inline
def _down(column: Span, first: Index, taps: Index, last: Index, code: int) -> Pixel:
    _, row_starts, weights, _, _ = _shared()
    totals = _ZERO, _ZERO, _ZERO
    for tap in steps(first, first + taps, 1):
        totals = _added(totals, onwards(column, narrow(row_starts[tap])), last, code, weights[tap])
    return totals


@inline
def _across(at: Index, first: Index, taps: Index, spacing: Index) -> Pixel:
    _, _, _, weights, lines = _shared()
    totals = _ZERO, _ZERO, _ZERO
    for tap in steps(0, taps, 1):
        pixel = view(onwards(lines, at + 3 * tap), np.uint8)
        totals = _added(totals, pixel, narrow(2), FLOAT32, weights[first + tap * spacing])
    return totals


@inline
def resample_tiles(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    head, is_rgb = record(row, GATHER), constants[0] != ANY
    axes, target, source = axes_of(head), device_operand(operands, 0), device_operand(operands, 1)
    if target.size == 0:
        return
    down, across = axes[0], axes[1]
    top, left, height, width = tile_of(axes, block)
    if height <= 0:
        return
    last = narrow(2 if is_rgb else axes[2].stored_extent - 1)
    code = UINT8 if is_rgb else head.source_type
    pixel_size = (last + 1) * (1 if code == UINT8 else 4)
    first = _weigh_tile(axes, (top, left, height, width), thread, pixel_size)
    barrier()

    ends, _, _, _, lines = _shared()
    down_taps, across_taps = max(narrow(tap_count(down)), 1), max(narrow(tap_count(across)), 1)
    low, last_column = min(narrow(ends[0]), ends[1]), narrow(across.stored_extent - 1)
    length = max(narrow(ends[0]), ends[1]) + across_taps - low
    codes = (UINT8, constants[1]) if is_rgb else (head.rounded_type, head.target_type)
    red, green, blue = (
        scaling_of(head, narrow(0)),
        scaling_of(head, min(last, 1)),
        scaling_of(head, last),
    )
    row_stride, plane = image_stride(axes, 0), image_stride(axes, 2)
    place = top * row_stride + (left + thread) * image_stride(axes, 1)
    band = LINE_PIXELS // length
    for begin in steps(0, height, band):
        rows = min(band, height - begin)
        for x in steps(thread, length, TILE_WIDTH):
            column = onwards(source, min(max(low + x, 0), last_column) * pixel_size)
            for y in steps(0, rows, 1):
                totals = _down(column, (begin + y) * down_taps, down_taps, last, code)
                sums = onwards(lines, 3 * (y * length + x))
                sums[0], sums[1], sums[2] = totals
        barrier()
        for y in steps(0, rows if thread < width else 0, 1):
            totals = _across(3 * (y * length + first - low), thread, across_taps, width)
            _write(target, place, totals[0], red, codes)
            if last > 0:
                _write(target, place + plane, totals[1], green, codes)
            if last > 1:
                _write(target, place + 2 * plane, totals[2], blue, codes)
            place += row_stride
        barrier()

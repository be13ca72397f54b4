"""Separable convolution of planes on a GPU, in one launch, with the reference's bits.

A block takes a tile. It sums down the tile's columns, and those beside it that the window reaches,
into shared lines, and then along those lines. A row's channels count as columns.
"""

import numpy as np

from stoker._compute.pointwise.plan import CHANNELS, REGION, X, Y, Z
from stoker._compute.pointwise.region import axes_of, coordinates_of, moved, source_index
from stoker._compute.stencil.plan import LONGEST_RADIUS, TILE_BYTES, TILE_HEIGHT, TILE_WIDTH
from stoker._compute.stencil.reference import half_window, reflected
from stoker._jit.blocks import (
    Index,
    barrier,
    device_operand,
    narrow,
    onwards,
    shared_memory,
    steps,
    store_quickly,
    wide,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Real, Span, multiply_add, record, split, view
from stoker._jit.elements import load_single, type_sizes


@inline
def _down(column: Span, starts: Span, middle: Index, weights: Span, code: int) -> Real:
    total = load_single(column, narrow(starts[middle]), code) * weights[0]
    for tap in steps(1, weights.size, 1):
        above = load_single(column, narrow(starts[middle - tap]), code)
        pair = above + load_single(column, narrow(starts[middle + tap]), code)
        total = multiply_add(pair, weights[tap], total)
    return total


@inline
def _across(lines: Span, middle: Index, spacing: Index, weights: Span) -> Real:
    total = lines[middle] * weights[0]
    before = after = middle
    for tap in steps(1, weights.size, 1):
        before, after = before - spacing, after + spacing
        total = multiply_add(lines[before] + lines[after], weights[tap], total)
    return total


@inline
def smooth_tiles(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    head, (code, target_code) = record(row, REGION), constants
    axes, target, source = axes_of(head), device_operand(operands, 0), device_operand(operands, 1)
    down, across, channels = half_window(head, Y), half_window(head, X), narrow(axes[CHANNELS].size)
    height, width = narrow(axes[Y].extent), channels * axes[X].extent
    rows, columns = (
        (height + TILE_HEIGHT - 1) // TILE_HEIGHT,
        (width + TILE_WIDTH - 1) // TILE_WIDTH,
    )
    planes, margin = axes[0].extent * axes[1].extent * axes[Z].extent, channels * (across.size - 1)
    starts, words = split(
        view(shared_memory(TILE_BYTES), np.int32), TILE_HEIGHT + 2 * LONGEST_RADIUS
    )
    lines = view(words, np.float32)
    for tile in steps(block, rows * columns * planes, blocks):
        plane, left = tile // columns // rows, tile % columns * TILE_WIDTH
        top = tile // columns % rows * TILE_HEIGHT
        own_height, own_width = min(height - top, TILE_HEIGHT), min(width - left, TILE_WIDTH)
        if thread < own_height + 2 * (down.size - 1):
            at = coordinates_of(axes, wide(plane * height * axes[X].extent))
            y = reflected(axes, Y, at[3] + wide(top + thread) - (down.size - 1))
            starts[thread] = source_index(axes, moved(at, at[2], y, axes[X].stored_start))
        barrier()
        length = own_width + 2 * margin
        for x in steps(thread, length, TILE_WIDTH):
            pixel, channel = (left + x) // channels, (left + x) % channels
            read = reflected(axes, X, axes[X].start + wide(pixel) - (across.size - 1))
            offset = (read - axes[X].stored_start) * channels + channel
            column = onwards(source, offset * type_sizes()[code])
            for y_in_tile in steps(0, own_height, 1):
                middle = y_in_tile + (down.size - 1)
                lines[y_in_tile * length + x] = _down(column, starts, middle, down, code)
        barrier()
        place = (plane * height + top) * width + left + thread
        for y_in_tile in steps(0, own_height if thread < own_width else 0, 1):
            total = _across(lines, y_in_tile * length + margin + thread, channels, across)
            store_quickly(target, place + y_in_tile * width, target_code, total)

"""Histogram equalisation of bytes, with OpenCV's arithmetic.

`count_levels` gives (planes, rows, columns, strips, channels, LEVELS) counts, and `map_levels`
turns them into (planes, rows, columns, channels, LEVELS) tables. No two items write to one place,
so the plain definitions need no atomics, and serve the CPU too.
"""

import numpy as np

from stoker._kernels.borders import REFLECT_101
from stoker._kernels.compiling import inline, routine
from stoker._kernels.folding import within
from stoker._kernels.lanes import nearest_even
from stoker._kernels.local.tables import LEVELS, TILES
from stoker._kernels.native import Record, Span, part, product, quotient, record, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE


@inline
def _count_run(counts: Span, pixels: Span, channels: int) -> None:
    if channels == 1:
        for index in range(pixels.size):
            counts[pixels[index]] += 1
    elif channels == 3:
        for index in range(0, pixels.size, 3):
            red, green, blue = pixels[index], pixels[index + 1], pixels[index + 2]
            counts[red] += 1
            counts[LEVELS + green] += 1
            counts[2 * LEVELS + blue] += 1
    else:
        for channel in range(channels):
            for index in range(channel, pixels.size, channels):
                counts[channel * LEVELS + pixels[index]] += 1


@routine
def count_strips(row: int, operands: int, first: int, stride: int) -> None:
    tiles = record(row, TILES)
    target, source = view(operand_bytes(operands, 0), np.uint32), operand_bytes(operands, 1)
    channels, width = tiles.channels, tiles.width
    size = channels * LEVELS
    for item in range(first, quotient(target.size, max(size, 1)), stride):
        counts = part(target, item * size, size)
        for index in range(size):
            counts[index] = 0
        tile, strip = divmod(item, tiles.strips)
        rest, column = divmod(tile, tiles.columns)
        plane, tile_row = divmod(rest, tiles.rows)
        top, left = tile_row * tiles.tile_height, column * tiles.tile_width
        inside = max(min(tiles.tile_width, width - left), 0)
        for y in range(top + strip, top + tiles.tile_height, tiles.strips):
            start = (plane * tiles.height + within(y, tiles.height, REFLECT_101)) * width
            _count_run(counts, part(source, (start + left) * channels, inside * channels), channels)
            for x in range(left + inside, left + tiles.tile_width):
                index = (start + within(x, width, REFLECT_101)) * channels
                for channel in range(channels):
                    counts[channel * LEVELS + source[index + channel]] += 1


def count_levels(row: int, operands: int, workspace: int) -> int:
    count_strips(row, operands, 0, 1)
    return DONE


@inline
def _count(tiles: Record, counts: Span, level: int, levels: int) -> int:
    """Of `levels` consecutive levels, in all strips."""
    total = 0
    for strip in range(tiles.strips):
        for index in range(level, level + levels):
            total += counts[strip * tiles.channels * LEVELS + index]
    return total


@inline
def _stretch(tiles: Record, counts: Span, table: Span) -> None:
    """The darkest level becomes 0, unless it is the only one."""
    area, below, darkest = tiles.tile_height * tiles.tile_width, 0, 0
    for level in range(LEVELS):
        below += _count(tiles, counts, level, 1)
        darkest = darkest if darkest else below
        if darkest == area:
            table[level] = level
        else:
            scale = np.float32(LEVELS - 1) / np.float32(area - darkest)
            table[level] = nearest_even(product(below - darkest, scale))


@inline
def _limit_contrast(tiles: Record, counts: Span, table: Span) -> None:
    """What bins hold above the limit is shared among all, and the remainder spaced evenly."""
    bins, excess = tiles.bins, 0
    levels = quotient(LEVELS, bins)
    for number in range(bins):
        excess += max(_count(tiles, counts, number * levels, levels) - tiles.limit, 0)
    share, remainder = divmod(excess, bins)
    spacing = quotient(bins, max(remainder, 1))
    scale = np.float32(LEVELS - 1) / np.float32(max(tiles.tile_height * tiles.tile_width, 1))
    below = favoured = 0
    for number in range(bins):
        below += min(_count(tiles, counts, number * levels, levels), tiles.limit) + share
        if number == favoured and remainder > 0:
            below, remainder, favoured = below + 1, remainder - 1, favoured + spacing
        for level in range(number * levels, (number + 1) * levels):
            table[level] = nearest_even(product(below, scale))


@routine
def map_tiles(row: int, operands: int, first: int, stride: int) -> None:
    tiles = record(row, TILES)
    target, source = operand_bytes(operands, 0), view(operand_bytes(operands, 1), np.uint32)
    for item in range(first, quotient(target.size, LEVELS), stride):
        tile, channel = divmod(item, tiles.channels)
        start = (tile * tiles.strips * tiles.channels + channel) * LEVELS
        counts, table = (
            part(source, start, source.size - start),
            part(target, item * LEVELS, LEVELS),
        )
        if tiles.is_adaptive:
            _limit_contrast(tiles, counts, table)
        else:
            _stretch(tiles, counts, table)


def map_levels(row: int, operands: int, workspace: int) -> int:
    map_tiles(row, operands, 0, 1)
    return DONE

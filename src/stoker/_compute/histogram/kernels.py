"""Histogram equalisation of bytes, whole or by tiles, with OpenCV's arithmetic.

`count_strips` gives (planes, rows, columns, strips, channels, LEVELS) counts, and `map_tiles` turns
them into (planes, rows, columns, channels, LEVELS) tables. No two items write to one element, so
these references need no atomics, and serve the CPU too.
"""

import numpy as np

from stoker._compute.histogram.plan import LEVELS, TILES
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    floor,
    part,
    product,
    quotient,
    record,
    split,
    view,
)
from stoker._jit.elements import within
from stoker._jit.records import DONE, OUT_OF_MEMORY, REFLECT_101
from stoker._jit.simd import Vector
from stoker._jit.simd.lanes import fetch, nearest_even
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

# Where the tables of the tiles before and after a pixel start, and the weight of each.
Between = tuple[int, int, Real, Real]

_LANES = 16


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


@inline
def _count(tiles: Record, counts: Span, level: int, levels: int) -> int:
    """Returns the total count of `levels` consecutive levels, over all strips."""
    total = 0
    for strip in range(tiles.strips):
        for index in range(level, level + levels):
            total += counts[strip * tiles.channels * LEVELS + index]
    return total


@inline
def _stretch(tiles: Record, counts: Span, table: Span) -> None:
    """Writes the equalising table. The darkest level becomes 0, unless it is the only one."""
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
    """Writes the equalising table, with each bin's count clipped to the limit.

    The excess is shared among all bins, and the remainder is spaced evenly.
    """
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


@inline
def _between(coordinate: int, tile_size: int, count: int, step: int) -> Between:
    place = product(coordinate, np.float32(1) / np.float32(tile_size)) - np.float32(0.5)
    before, weight = int(floor(place)), place - floor(place)
    first, second = min(max(before, 0), count - 1), min(before + 1, count - 1)
    return first * step, second * step, np.float32(1) - weight, weight


@inline
def _across(tiles: Record, x: int) -> Between:
    return _between(x, tiles.tile_width, tiles.columns, tiles.channels * LEVELS)


@inline
def _down(tiles: Record, y: int) -> Between:
    return _between(y, tiles.tile_height, tiles.rows, tiles.columns * tiles.channels * LEVELS)


@inline
def _along_row(tables: Span, start: int, across: Between) -> Real:
    first, second = np.int32(tables[start + across[0]]), np.int32(tables[start + across[1]])
    return product(first, across[2]) + product(second, across[3])


@inline
def _blended(tables: Span, entry: int, down: Between, across: Between) -> int:
    upper = product(_along_row(tables, entry + down[0], across), down[2])
    return nearest_even(upper + product(_along_row(tables, entry + down[1], across), down[3]))


@inline
def _plane_tables(tiles: Record, operands: int, plane: int) -> Span:
    size = tiles.rows * tiles.columns * tiles.channels * LEVELS
    return part(operand_bytes(operands, 2), plane * size, size)


@routine
def blend_elements(row: int, operands: int, first: int, stride: int) -> None:
    tiles, target = record(row, TILES), operand_bytes(operands, 0)
    for element in range(first, target.size, stride):
        rest, channel = divmod(element, tiles.channels)
        rest, x = divmod(rest, tiles.width)
        plane, y = divmod(rest, tiles.height)
        tables = _plane_tables(tiles, operands, plane)
        entry = channel * LEVELS + operand_bytes(operands, 1)[element]
        target[element] = _blended(tables, entry, _down(tiles, y), _across(tiles, x))


def blend_maps(row: int, operands: int, workspace: int) -> int:
    """Maps each pixel through the tables of its four nearest tiles, and blends the results.

    Between two rows of tiles, a pixel's four entries are packed into one word.
    """
    tiles = record(row, TILES)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    length, step = tiles.width * tiles.channels, tiles.channels * LEVELS
    pitch = round_up(length, _LANES)
    memory = reserve(workspace, 13 * pitch + 4 * (tiles.columns + 1) * step)
    if memory.size == 0:
        return OUT_OF_MEMORY
    line, memory = split(memory, pitch)
    starts, words = split(view(memory, np.int32), pitch)
    found, words = split(words, pitch)
    reals, packed = split(words, pitch)
    weights = view(reals, np.float32)
    for index in range(pitch):
        x, channel = divmod(min(index, length - 1), tiles.channels)
        first, second, _, weights[index] = _across(tiles, x)
        starts[index] = (first + step if second else 0) + channel * LEVELS

    packed_for = -1, -1, -1
    for number in range(quotient(target.size, length)):
        plane, y = divmod(number, tiles.height)
        upper, lower, near, far = _down(tiles, y)
        if packed_for != (plane, upper, lower):
            packed_for = plane, upper, lower
            _pack(packed, _plane_tables(tiles, operands, plane), upper, lower, step)
        for index in range(length):
            found[index] = packed[starts[index] + source[number * length + index]]
        for index in range(0, length, _LANES):
            four, right = simd.load(found, index, _LANES), simd.load(weights, index, _LANES)
            blend = _of_two(four, right) * near + _of_two(four >> 16, right) * far
            simd.store(line, index, simd.convert(nearest_even(blend), np.uint8))
        copy_bytes(part(target, number * length, length), line, length)
    return DONE


@inline
def _pack(packed: Span, tables: Span, upper: int, lower: int, step: int) -> None:
    """Packs four tiles' entries into a word, for each stretch that the tiles' middles bound."""
    like = simd.splat(0, np.int32, _LANES)
    for index in range(0, packed.size, _LANES):
        left = index - step if index >= step else index
        right = index if index < packed.size - step else left
        above = fetch(tables, upper + left, like) | fetch(tables, upper + right, like) << 8
        below = fetch(tables, lower + left, like) | fetch(tables, lower + right, like) << 8
        simd.store(packed, index, above | below << 16)


@inline
def _of_two(pairs: Vector, weight: Vector) -> Vector:
    left, right = simd.convert(pairs & 255, np.float32), simd.convert(pairs >> 8 & 255, np.float32)
    return left * (simd.splat(1, np.float32, _LANES) - weight) + right * weight

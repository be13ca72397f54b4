"""Maps each pixel through a blend of the tables of the four nearest tiles, as OpenCV does."""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.lanes import fetch, nearest_even
from stoker._kernels.local.tables import LEVELS, TILES
from stoker._kernels.native import (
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
from stoker._kernels.simd import Vector
from stoker._kernels.system import copy_bytes, operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, OUT_OF_MEMORY

# Where the tables of the tiles before and after a pixel start, and the weight of each.
Between = tuple[int, int, Real, Real]

_LANES = 16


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


def blend_maps_plainly(row: int, operands: int, workspace: int) -> int:
    blend_elements(row, operands, 0, 1)
    return DONE


def blend_maps(row: int, operands: int, workspace: int) -> int:
    """Between two rows of tiles, a pixel's four entries are packed into one word."""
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
    """For the pixels before the first tile's middle, and those after each tile's."""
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

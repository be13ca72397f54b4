"""Expressions on the CPU. `plain_expression` defines the result.

The output is computed a tile at a time. Each instruction is one loop over a tile, which the
compiler vectorises, and the tiles that it reads and writes stay in the first-level cache.
"""

import numpy as np

from stoker._kernels import simd, tables
from stoker._kernels.arithmetic import indexing_of, instructions_of, shape_of
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import store_bits, type_sizes
from stoker._kernels.native import (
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
from stoker._kernels.system import operand_bytes, reserve
from stoker._kernels.tables import DONE, EXPRESSION, OUT_OF_MEMORY
from stoker._kernels.tiles import execute

_TILE = 768  # elements; a multiple of the usual numbers of channels, and of any vector's lanes
_TILE_BYTES = 8 * _TILE + 64  # spaced so that tiles do not compete for the same cache sets

# An axis along which an input is read.
_LOOP = np.dtype([("extent", np.int64), ("stride", np.int64)])
_LOOP_SIZE = _LOOP.itemsize


def evaluate(row: int, operands: int, workspace: int) -> int:
    head, target = record(row, EXPRESSION), operand_bytes(operands, 0)
    code, size = instructions_of(head), type_sizes()[head.target_type]
    tile_bytes, loop_bytes = head.register_count * _TILE_BYTES, (head.ndim + 2) * _LOOP_SIZE
    memory = reserve(workspace, tile_bytes + loop_bytes + 8 * head.register_count)
    if memory.size == 0:
        return OUT_OF_MEMORY
    tiles, rest = split(memory, tile_bytes)
    loops, rest = split(rest, loop_bytes)
    # Where each register's elements are: in its tile, or still in an input.
    addresses = view(rest, np.int64)

    total = quotient(target.size, size)
    for begin in range(0, total, _TILE):
        count = min(_TILE, total - begin)
        for place in range(code.size):
            item = code[place]
            tile = part(tiles, item.target * _TILE_BYTES, count * type_sizes()[item.type])
            if item.code == tables.LOAD:
                source = operand_bytes(operands, 1 + item.argument)
                tile = _load(head, item, tile, source, view(loops, _LOOP), begin)
            elif item.code == tables.CONSTANT:
                for index in range(count if begin == 0 else 0):
                    store_bits(tile, index, type_sizes()[item.type], item.argument)
            else:
                if place == code.size - 1:
                    tile = part(target, begin * size, count * size)
                length = count * type_sizes()[item.operand_type]
                left = span(addresses[item.left], length, np.uint8)
                execute(item, tile, left, span(addresses[item.right], length, np.uint8), count)
            addresses[item.target] = address_of(tile)
    simd.finish_streaming()
    return DONE


@routine
def _load(head: Record, item: Record, tile: Span, source: Span, loops: Span, begin: int) -> Span:
    """An input's elements for the output's from `begin`: in place if they are in order there."""
    first, strides = indexing_of(head, item.argument)
    loops, size = _merged(shape_of(head), strides, loops), type_sizes()[item.type]
    inner, middle = loops[0], loops[1]
    if inner.stride == 1 and middle.extent == 1:
        return part(source, (first + begin) * size, tile.size)
    repeats = loops.size == 2 and middle.stride == 0
    if begin > 0 and repeats and (inner.stride == 0 or _TILE % inner.extent == 0):
        return tile  # it holds them already
    if size == 1:
        _gather(tile, source, first, loops, begin)
    elif size == 2:
        _gather(view(tile, np.uint16), view(source, np.uint16), first, loops, begin)
    elif size == 4:
        _gather(view(tile, np.uint32), view(source, np.uint32), first, loops, begin)
    else:
        _gather(view(tile, np.int64), view(source, np.int64), first, loops, begin)
    return tile


@inline
def _merged(shape: Span, strides: Span, loops: Span) -> Span:
    """At least two loops, innermost first, with neighbours merged where the input allows."""
    count = 0
    for axis in range(shape.size - 1, -1, -1):
        extent, stride = shape[axis], strides[axis]
        if count > 0 and stride == loops[count - 1].stride * loops[count - 1].extent:
            loops[count - 1].extent *= extent
        elif extent > 1:
            loops[count].extent, loops[count].stride = extent, stride
            count += 1
    for spare in range(count, 2):
        loops[spare].extent, loops[spare].stride = 1, 0
    return part(loops, 0, max(count, 2))


@inline
def _gather(tile: Span, source: Span, first: int, loops: Span, begin: int) -> None:
    width, stride, row_stride = loops[0].extent, loops[0].stride, loops[1].stride
    done = 0
    while done < tile.size:
        row = quotient(begin + done, width)
        column, start = begin + done - row * width, first
        rows_left = loops[1].extent - row % loops[1].extent
        for number in range(1, loops.size):
            outer = quotient(row, loops[number].extent)
            start, row = start + (row - outer * loops[number].extent) * loops[number].stride, outer
        rows = min(rows_left, quotient(tile.size - done, width))
        if width == 3 and column == 0 and rows > 0:  # pixels, too short for a loop of their own
            for pixel in range(rows):
                for channel in range(3):
                    at = start + pixel * row_stride + channel * stride
                    tile[done + 3 * pixel + channel] = source[at]
            done += 3 * rows
            continue
        while rows_left > 0 and done < tile.size:
            length = min(width - column, tile.size - done)
            _run(part(tile, done, length), source, start + column * stride, stride)
            done, column, start, rows_left = done + length, 0, start + row_stride, rows_left - 1


@inline
def _run(target: Span, source: Span, start: int, stride: int) -> None:
    if stride == 0:
        value = source[start]
        for index in range(target.size):
            target[index] = value
    else:
        for index in range(target.size):
            target[index] = source[start + index * stride]

"""Expressions on the CPU. `reference.evaluate_elements` defines the result.

The output is computed a tile at a time. Each instruction is one loop over a tile, which the
compiler vectorises, and the tiles that it reads and writes stay in the first-level cache.

The branches that name an operation look redundant, but each gets a loop of its own in which the
operation is a constant, and only such a loop is vectorised.
"""

import numpy as np

from stoker._compute.expression.exponentials import EXP, LOG, exponential
from stoker._compute.expression.formula import (
    ADD,
    AND,
    AT_MOST,
    CEIL,
    CONSTANT,
    CONVERT,
    DIVIDE,
    EQUAL,
    FLOOR,
    LESS,
    LOAD,
    MAGNITUDE,
    MAXIMUM,
    MINIMUM,
    MULTIPLY,
    NEGATE,
    OR,
    POWER,
    REMAINDER,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SQRT,
    SUBTRACT,
    TRUNCATE,
    UNEQUAL,
    XOR,
)
from stoker._compute.expression.plan import EXPRESSION, INSTRUCTION
from stoker._compute.expression.reference import (
    compare,
    indexing_of,
    instructions_of,
    integer_operation,
    library_function,
    ordered,
    real_operation,
    shape_of,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    address_of,
    part,
    quotient,
    record,
    span,
    split,
    stack_bytes,
    view,
)
from stoker._jit.elements import convert_element, load_bits, store_bits, type_sizes
from stoker._jit.records import (
    BOOL,
    DONE,
    FLOAT32,
    FLOAT64,
    INT16,
    INT32,
    INT64,
    OUT_OF_MEMORY,
    UINT8,
    UINT16,
    UINT64,
)
from stoker._jit.simd.lines import load_line, store_line
from stoker._jit.system import call_address, operand_bytes, reserve

_TILE = 768  # elements; a multiple of the usual numbers of channels, and of any vector's lanes
_TILE_BYTES = 8 * _TILE + 64  # spaced so that tiles do not compete for the same cache sets

# An axis along which an input is read.
_LOOP = np.dtype([("extent", np.int64), ("stride", np.int64)])
_LOOP_SIZE = _LOOP.itemsize


@routine
def _execute(head: Record, item: Record, target: Span, left: Span, right: Span, count: int) -> None:
    code, kind, operand_kind = item.code, item.type, item.operand_type
    if code == CONVERT:
        _convert(target, kind, left, operand_kind, count)
    elif code == TRUNCATE:
        _truncate(target, type_sizes()[kind], left, type_sizes()[operand_kind], count)
    elif operand_kind == FLOAT32:
        _singles(code, target, view(left, np.float32), view(right, np.float32))
    elif operand_kind == INT32:
        _words(code, target, view(left, np.int32), view(right, np.int32))
    else:
        addresses = view(stack_bytes(24), np.int64)
        addresses[0], addresses[1], addresses[2] = (
            address_of(target),
            address_of(left),
            address_of(right),
        )
        if call_address(head.wide, address_of(item), address_of(addresses), count) != DONE:
            raise IndexError  # only bounds checks make it fail


def execute_wide(item_address: int, addresses_at: int, count: int) -> int:
    item, addresses = record(item_address, INSTRUCTION), span(addresses_at, 3, np.int64)
    code, operand_kind = item.code, item.operand_type
    target = span(addresses[0], count * type_sizes()[item.type], np.uint8)
    left, right = span(addresses[1], 8 * count, np.uint8), span(addresses[2], 8 * count, np.uint8)
    if item.argument and code in (EXP, LOG, POWER):
        exponential(code, view(target, np.float64), view(left, np.float64), view(right, np.float64))
    elif operand_kind == FLOAT64:
        _doubles(code, target, view(left, np.float64), view(right, np.float64))
    else:
        _longs(code, target, view(left, np.int64), view(right, np.int64), operand_kind == UINT64)
    return DONE


@inline
def _assign(target: Span, source: Span) -> None:
    for index in range(source.size):
        target[index] = source[index]


@routine
def _convert(target: Span, kind: int, source: Span, source_kind: int, count: int) -> None:
    is_byte = source_kind in (UINT8, BOOL)
    if kind == FLOAT32 and source_kind == INT32:
        _assign(view(target, np.float32), view(source, np.int32))
    elif kind == FLOAT32 and source_kind == FLOAT64:
        _assign(view(target, np.float32), view(source, np.float64))
    elif kind == FLOAT32:
        load_line(view(target, np.float32), source, 0, 1, count, UINT8 if is_byte else source_kind)
    elif kind == FLOAT64 and source_kind == FLOAT32:
        _assign(view(target, np.float64), view(source, np.float32))
    elif kind == FLOAT64 and is_byte:
        _assign(view(target, np.float64), source)
    elif source_kind == FLOAT32:
        store_line(target, 0, 1, view(source, np.float32), count, kind)
    elif kind == INT32 and is_byte:
        _assign(view(target, np.int32), source)
    elif kind == INT32 and source_kind == INT16:
        _assign(view(target, np.int32), view(source, np.int16))
    elif kind == INT32 and source_kind == UINT16:
        _assign(view(target, np.int32), view(source, np.uint16))
    elif kind == INT64 and source_kind == INT32:
        _assign(view(target, np.int64), view(source, np.int32))
    elif kind == UINT8 and source_kind == INT32:
        for index in range(count):
            target[index] = min(max(view(source, np.int32)[index], 0), 255)
    elif kind == BOOL and source_kind == INT32:
        for index in range(count):
            target[index] = view(source, np.int32)[index] != 0
    else:
        for index in range(count):
            convert_element(target, index, kind, source, index, source_kind)


@inline
def _truncate(target: Span, size: int, source: Span, source_size: int, count: int) -> None:
    if source_size == 4 and size == 1:
        _assign(target, view(source, np.int32))
    elif source_size == 4 and size == 2:
        _assign(view(target, np.int16), view(source, np.int32))
    else:
        for index in range(count):
            store_bits(target, index, size, load_bits(source, index, source_size))


@inline
def _compare_each(code: int, target: Span, left: Span, right: Span) -> None:
    for index in range(left.size):
        target[index] = compare(code, left[index], right[index])


@inline
def _comparison(code: int, target: Span, left: Span, right: Span) -> None:
    if code == EQUAL:
        _compare_each(EQUAL, target, left, right)
    elif code == UNEQUAL:
        _compare_each(UNEQUAL, target, left, right)
    elif code == LESS:
        _compare_each(LESS, target, left, right)
    else:
        _compare_each(AT_MOST, target, left, right)


@inline
def _each_real(code: int, target: Span, left: Span, right: Span) -> None:
    for index in range(left.size):
        target[index] = real_operation(code, left[index], right[index])


@inline
def _each_integer(code: int, target: Span, left: Span, right: Span, is_unsigned: bool) -> None:
    for index in range(left.size):
        target[index] = integer_operation(code, left[index], right[index], is_unsigned)


@routine
def _singles(code: int, memory: Span, left: Span, right: Span) -> None:
    target = view(memory, np.float32)
    if code < ADD:
        _comparison(code, memory, left, right)
    elif code == ADD:
        _each_real(ADD, target, left, right)
    elif code == SUBTRACT:
        _each_real(SUBTRACT, target, left, right)
    elif code == MULTIPLY:
        _each_real(MULTIPLY, target, left, right)
    elif code == DIVIDE:
        _each_real(DIVIDE, target, left, right)
    elif code == MINIMUM:
        _each_real(MINIMUM, target, left, right)
    elif code == MAXIMUM:
        _each_real(MAXIMUM, target, left, right)
    elif code == NEGATE:
        _each_real(NEGATE, target, left, right)
    elif code == MAGNITUDE:
        _each_real(MAGNITUDE, target, left, right)
    elif code == SQRT:
        _each_real(SQRT, target, left, right)
    elif code == FLOOR:
        _each_real(FLOOR, target, left, right)
    else:
        _each_real(CEIL, target, left, right)


@routine
def _words(code: int, memory: Span, left: Span, right: Span) -> None:
    target = view(memory, np.int32)
    if code < ADD:
        _comparison(code, memory, left, right)
    elif code == ADD:
        _each_integer(ADD, target, left, right, False)
    elif code == SUBTRACT:
        _each_integer(SUBTRACT, target, left, right, False)
    elif code == MULTIPLY:
        _each_integer(MULTIPLY, target, left, right, False)
    elif code == MINIMUM:
        _each_integer(MINIMUM, target, left, right, False)
    elif code == MAXIMUM:
        _each_integer(MAXIMUM, target, left, right, False)
    elif code == MAGNITUDE:
        _each_integer(MAGNITUDE, target, left, right, False)
    elif code == AND:
        _each_integer(AND, target, left, right, False)
    elif code == OR:
        _each_integer(OR, target, left, right, False)
    elif code == XOR:
        _each_integer(XOR, target, left, right, False)
    elif code == SHIFT_LEFT:
        _each_integer(SHIFT_LEFT, target, left, right, False)
    elif code == SHIFT_RIGHT:
        for index in range(left.size):
            target[index] = left[index] >> (right[index] & 31)
    elif code in (DIVIDE, REMAINDER):
        _divide_words(target, left, right)
        for index in range(left.size if code == REMAINDER else 0):
            target[index] = (left[index] - target[index] * right[index]) * (right[index] != 0)
    else:
        _each_integer(code, target, left, right, False)


@inline
def _divide_words(target: Span, left: Span, right: Span) -> None:
    """Divides int32 in float64, which is exact and, unlike integer division, vectorises."""
    for index in range(left.size):
        dividend, divisor = left[index], right[index]
        is_trivial = -1 <= divisor <= 1
        whole = np.int32(np.float64(np.int32(dividend)) / np.int32(2 if is_trivial else divisor))
        target[index] = dividend * divisor if is_trivial else whole


@routine
def _doubles(code: int, memory: Span, left: Span, right: Span) -> None:
    target = view(memory, np.float64)
    if code < ADD:
        _compare_each(code, memory, left, right)
    elif code < REMAINDER:
        _each_real(code, target, left, right)
    else:
        for index in range(left.size):
            target[index] = library_function(code, left[index], right[index])


@routine
def _longs(code: int, memory: Span, left: Span, right: Span, is_unsigned: bool) -> None:
    if code >= ADD:
        _each_integer(code, view(memory, np.int64), left, right, is_unsigned)
        return
    for index in range(left.size):
        first, second = ordered(left[index], is_unsigned), ordered(right[index], is_unsigned)
        memory[index] = compare(code, first, second)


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
            if item.code == LOAD:
                source = operand_bytes(operands, 1 + item.argument)
                tile = _load(head, item, tile, source, view(loops, _LOOP), begin)
            elif item.code == CONSTANT:
                for index in range(count if begin == 0 else 0):
                    store_bits(tile, index, type_sizes()[item.type], item.argument)
            else:
                if place == code.size - 1:
                    tile = part(target, begin * size, count * size)
                length = count * type_sizes()[item.operand_type]
                left = span(addresses[item.left], length, np.uint8)
                _execute(
                    head, item, tile, left, span(addresses[item.right], length, np.uint8), count
                )
            addresses[item.target] = address_of(tile)
    simd.finish_streaming()
    return DONE


@routine
def _load(head: Record, item: Record, tile: Span, source: Span, loops: Span, begin: int) -> Span:
    """Returns an input's elements for the tile at `begin`, without a copy if they are in order."""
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

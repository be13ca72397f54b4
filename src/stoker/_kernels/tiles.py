"""One instruction over a tile of elements.

The branches that name an operation look redundant, but each gets a loop of its own in which the
operation is a constant, and only such a loop is vectorised.
"""

import numpy as np

from stoker._kernels import tables
from stoker._kernels.arithmetic import (
    compare,
    integer_operation,
    library_function,
    ordered,
    real_operation,
)
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import convert_element, load_bits, store_bits, type_sizes
from stoker._kernels.exponentials import EXP, LOG, exponential
from stoker._kernels.lines import load_line, store_line
from stoker._kernels.native import Record, Span, view
from stoker._kernels.tables import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT16,
    INT32,
    INT64,
    POWER,
    UINT8,
    UINT16,
    UINT64,
)


@routine
def execute(item: Record, target: Span, left: Span, right: Span, count: int) -> None:
    code, kind, operand_kind = item.code, item.type, item.operand_type
    if code == tables.CONVERT:
        _convert(target, kind, left, operand_kind, count)
    elif code == tables.TRUNCATE:
        _truncate(target, type_sizes()[kind], left, type_sizes()[operand_kind], count)
    elif operand_kind == FLOAT32:
        _singles(code, target, view(left, np.float32), view(right, np.float32))
    elif operand_kind == INT32:
        _words(code, target, view(left, np.int32), view(right, np.int32))
    elif item.argument and code in (EXP, LOG, POWER):
        exponential(code, view(target, np.float64), view(left, np.float64), view(right, np.float64))
    elif operand_kind == FLOAT64:
        _doubles(code, target, view(left, np.float64), view(right, np.float64))
    else:
        _longs(code, target, view(left, np.int64), view(right, np.int64), operand_kind == UINT64)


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
    if code == tables.EQUAL:
        _compare_each(tables.EQUAL, target, left, right)
    elif code == tables.UNEQUAL:
        _compare_each(tables.UNEQUAL, target, left, right)
    elif code == tables.LESS:
        _compare_each(tables.LESS, target, left, right)
    else:
        _compare_each(tables.AT_MOST, target, left, right)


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
    if code < tables.ADD:
        _comparison(code, memory, left, right)
    elif code == tables.ADD:
        _each_real(tables.ADD, target, left, right)
    elif code == tables.SUBTRACT:
        _each_real(tables.SUBTRACT, target, left, right)
    elif code == tables.MULTIPLY:
        _each_real(tables.MULTIPLY, target, left, right)
    elif code == tables.DIVIDE:
        _each_real(tables.DIVIDE, target, left, right)
    elif code == tables.MINIMUM:
        _each_real(tables.MINIMUM, target, left, right)
    elif code == tables.MAXIMUM:
        _each_real(tables.MAXIMUM, target, left, right)
    elif code == tables.NEGATE:
        _each_real(tables.NEGATE, target, left, right)
    elif code == tables.MAGNITUDE:
        _each_real(tables.MAGNITUDE, target, left, right)
    elif code == tables.SQRT:
        _each_real(tables.SQRT, target, left, right)
    elif code == tables.FLOOR:
        _each_real(tables.FLOOR, target, left, right)
    else:
        _each_real(tables.CEIL, target, left, right)


@routine
def _words(code: int, memory: Span, left: Span, right: Span) -> None:
    target = view(memory, np.int32)
    if code < tables.ADD:
        _comparison(code, memory, left, right)
    elif code == tables.ADD:
        _each_integer(tables.ADD, target, left, right, False)
    elif code == tables.SUBTRACT:
        _each_integer(tables.SUBTRACT, target, left, right, False)
    elif code == tables.MULTIPLY:
        _each_integer(tables.MULTIPLY, target, left, right, False)
    elif code == tables.MINIMUM:
        _each_integer(tables.MINIMUM, target, left, right, False)
    elif code == tables.MAXIMUM:
        _each_integer(tables.MAXIMUM, target, left, right, False)
    elif code == tables.MAGNITUDE:
        _each_integer(tables.MAGNITUDE, target, left, right, False)
    elif code == tables.AND:
        _each_integer(tables.AND, target, left, right, False)
    elif code == tables.OR:
        _each_integer(tables.OR, target, left, right, False)
    elif code == tables.XOR:
        _each_integer(tables.XOR, target, left, right, False)
    elif code == tables.SHIFT_LEFT:
        _each_integer(tables.SHIFT_LEFT, target, left, right, False)
    elif code == tables.SHIFT_RIGHT:
        for index in range(left.size):
            target[index] = left[index] >> (right[index] & 31)
    elif code in (tables.DIVIDE, tables.REMAINDER):
        _divide_words(target, left, right)
        for index in range(left.size if code == tables.REMAINDER else 0):
            target[index] = (left[index] - target[index] * right[index]) * (right[index] != 0)
    else:
        _each_integer(code, target, left, right, False)


@inline
def _divide_words(target: Span, left: Span, right: Span) -> None:
    """In float64, which is exact for int32 and, unlike integer division, has vectors."""
    for index in range(left.size):
        dividend, divisor = left[index], right[index]
        is_trivial = -1 <= divisor <= 1
        whole = np.int32(np.float64(np.int32(dividend)) / np.int32(2 if is_trivial else divisor))
        target[index] = dividend * divisor if is_trivial else whole


@routine
def _doubles(code: int, memory: Span, left: Span, right: Span) -> None:
    target = view(memory, np.float64)
    if code < tables.ADD:
        _compare_each(code, memory, left, right)
    elif code < tables.REMAINDER:
        _each_real(code, target, left, right)
    else:
        for index in range(left.size):
            target[index] = library_function(code, left[index], right[index])


@routine
def _longs(code: int, memory: Span, left: Span, right: Span, is_unsigned: bool) -> None:
    if code >= tables.ADD:
        _each_integer(code, view(memory, np.int64), left, right, is_unsigned)
        return
    for index in range(left.size):
        first, second = ordered(left[index], is_unsigned), ordered(right[index], is_unsigned)
        memory[index] = compare(code, first, second)

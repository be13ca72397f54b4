"""What each of an expression's instructions does to one element, and where a row keeps its parts.

Integers arrive widened to int64, and storing the result wraps it to its type. A uint64 is held as
the int64 with the same bits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._kernels import tables
from stoker._kernels.compiling import inline, is_cuda, routine
from stoker._kernels.native import (
    Emitter,
    Real,
    Record,
    Span,
    address_of,
    ceil,
    floor,
    primitive,
    quotient,
    shift_left,
    shift_right_unsigned,
    span,
)
from stoker._kernels.tables import EXPRESSION, INSTRUCTION

_HEAD_SIZE, _INSTRUCTION_SIZE = EXPRESSION.itemsize, INSTRUCTION.itemsize
_SIGN_BIT = -(2**63)
_FUNCTIONS = ("fmod", "pow", *tables.FUNCTIONS)  # from REMAINDER onwards
_LAST_BINARY = tables.ATAN2


@inline
def instructions_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.instruction_count, INSTRUCTION)


@inline
def shape_of(head: Record) -> Span:
    start = address_of(head) + _HEAD_SIZE + head.instruction_count * _INSTRUCTION_SIZE
    return span(start, head.ndim, np.int64)


@inline
def indexing_of(head: Record, number: int) -> tuple[int, Span]:
    """An input's first element, and its stride along each of the output's axes."""
    start = address_of(shape_of(head)) + 8 * (head.ndim + number * (head.ndim + 1))
    return span(start, 1, np.int64)[0], span(start + 8, head.ndim, np.int64)


def _wrapping(instruction: str) -> Any:
    """Numba's own operators let the compiler assume that signed integers never overflow."""

    def wrapping(emit: Emitter, left: Any, right: Any) -> Any:
        return getattr(emit.builder, instruction)(emit.cast(left, 0), emit.cast(right, 1))

    return primitive(lambda left, right: types.int64)(wrapping)


_wrapping_add, _wrapping_subtract, _wrapping_multiply = map(_wrapping, ("add", "sub", "mul"))


@primitive(lambda dividend, divisor: dividend)
def _divide(emit: Emitter, dividend: Any, divisor: Any) -> Any:
    """Of reals. On a GPU, `/` would raise for a zero divisor."""
    return emit.builder.fdiv(dividend, divisor)


@primitive(lambda value: value)
def _negate(emit: Emitter, value: Any) -> Any:
    return emit.builder.fsub(value.type(-0.0), value)


@primitive(lambda value: value)
def _root(emit: Emitter, value: Any) -> Any:
    return emit.call(f"llvm.sqrt.f{emit.result.bitwidth}", value.type, value)


@primitive(lambda code, left, right: types.float64)
def library_function(emit: Emitter, code: Any, left: Any, right: Any) -> Any:
    """The function of float64 that an instruction from REMAINDER onwards stands for."""
    builder, prefix = emit.builder, "__nv_" if is_cuda(emit.context) else ""
    start, end = builder.block, builder.append_basic_block()
    choice, results = builder.switch(emit.cast(code, 0), end), [(left, start)]
    for number, name in enumerate(_FUNCTIONS, tables.REMAINDER):
        block = builder.append_basic_block()
        choice.add_case(number, block)
        builder.position_at_end(block)
        operands = (left, right) if number <= _LAST_BINARY else (left,)
        results.append((emit.call(prefix + name, ir.DoubleType(), *operands), block))
        builder.branch(end)
    builder.position_at_end(end)
    result = builder.phi(ir.DoubleType())
    for value, block in results:
        result.add_incoming(value, block)
    return result


@inline
def compare(code: int, left: Any, right: Any) -> bool:
    if code == tables.EQUAL:
        return left == right
    if code == tables.UNEQUAL:
        return left != right
    return left < right if code == tables.LESS else left <= right


@inline
def ordered(value: int, is_unsigned: bool) -> int:
    """An int64 that compares as the value does."""
    return value ^ _SIGN_BIT if is_unsigned else value


@inline
def real_operation(code: int, left: Real, right: Real) -> Real:
    """For the instructions from ADD to CEIL."""
    if code == tables.ADD:
        return left + right
    if code == tables.SUBTRACT:
        return left - right
    if code == tables.MULTIPLY:
        return left * right
    if code == tables.DIVIDE:
        return _divide(left, right)
    if code == tables.MINIMUM:
        return left if left < right else right
    if code == tables.MAXIMUM:
        return left if left > right else right
    if code == tables.NEGATE:
        return _negate(left)
    if code == tables.MAGNITUDE:
        return abs(left)
    if code == tables.SQRT:
        return _root(left)
    return floor(left) if code == tables.FLOOR else ceil(left)


@inline
def integer_operation(code: int, left: int, right: int, is_unsigned: bool) -> int:
    if code == tables.ADD:
        return _wrapping_add(left, right)
    if code == tables.SUBTRACT:
        return _wrapping_subtract(left, right)
    if code == tables.MULTIPLY:
        return _wrapping_multiply(left, right)
    if code == tables.MINIMUM:
        return left if ordered(left, is_unsigned) < ordered(right, is_unsigned) else right
    if code == tables.MAXIMUM:
        return left if ordered(left, is_unsigned) > ordered(right, is_unsigned) else right
    if code == tables.NEGATE:
        return _wrapping_subtract(0, left)
    if code == tables.MAGNITUDE:
        return _magnitude(left, is_unsigned)
    if code == tables.AND:
        return left & right
    if code == tables.OR:
        return left | right
    if code == tables.XOR:
        return left ^ right
    if code == tables.SHIFT_LEFT:
        return shift_left(left, right)
    if code == tables.SHIFT_RIGHT:
        return shift_right_unsigned(left, right) if is_unsigned else left >> right
    if code == tables.POWER:
        return _power(left, right, is_unsigned)
    whole = _truncated_quotient(left, right, is_unsigned)
    if code == tables.DIVIDE or right == 0:
        return whole
    return _wrapping_subtract(left, _wrapping_multiply(whole, right))


@inline
def _magnitude(value: int, is_unsigned: bool) -> int:
    return value if is_unsigned or value >= 0 else _wrapping_subtract(0, value)


@inline
def _truncated_quotient(dividend: int, divisor: int, is_unsigned: bool) -> int:
    """Zero for a zero divisor. Dividing magnitudes cannot trap, as the lowest value by -1 would."""
    if divisor == 0:
        return 0
    whole = quotient(_magnitude(dividend, is_unsigned), _magnitude(divisor, is_unsigned))
    return whole if is_unsigned or dividend ^ divisor >= 0 else _wrapping_subtract(0, whole)


@routine
def _power(base: int, exponent: int, is_unsigned: bool) -> int:
    if exponent < 0 and not is_unsigned:
        return 0
    result = 1
    while exponent != 0:
        if exponent & 1:
            result = _wrapping_multiply(result, base)
        base, exponent = _wrapping_multiply(base, base), shift_right_unsigned(exponent, 1)
    return result

"""The reference for expressions: the whole formula for one element at a time.

This is the GPU's kernel, and what the CPU's tiled kernel is tested against. Integers arrive widened
to int64, and storing the result wraps it to its type. A uint64 is held as the int64 with the same
bits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._compute.expression.formula import (
    ADD,
    AND,
    ATAN2,
    CONSTANT,
    CONVERT,
    DIVIDE,
    EQUAL,
    FLOOR,
    FUNCTIONS,
    LESS,
    LOAD,
    MAGNITUDE,
    MAX_REGISTERS,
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
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Emitter,
    Real,
    Record,
    Span,
    address_of,
    ceil,
    floor,
    part,
    primitive,
    quotient,
    record,
    shift_left,
    shift_right_unsigned,
    span,
    stack_bytes,
    view,
)
from stoker._jit.elements import convert_element, load_bits, store_bits, type_sizes
from stoker._jit.records import FLOAT32, FLOAT64, INT32, UINT64
from stoker._jit.system import operand_bytes

_HEAD_SIZE, _INSTRUCTION_SIZE = EXPRESSION.itemsize, INSTRUCTION.itemsize
_SIGN_BIT = -(2**63)
_FUNCTIONS = ("fmod", "pow", *FUNCTIONS)  # from REMAINDER onwards
_LAST_BINARY = ATAN2

_REGISTER_BYTES = 8 * MAX_REGISTERS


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
    """Returns an integer operation that wraps. Numba's operators assume no signed overflow."""

    def wrapping(emit: Emitter, left: Any, right: Any) -> Any:
        return getattr(emit.builder, instruction)(emit.cast(left, 0), emit.cast(right, 1))

    return primitive(lambda left, right: types.int64)(wrapping)


_wrapping_add, _wrapping_subtract, _wrapping_multiply = map(_wrapping, ("add", "sub", "mul"))


@primitive(lambda dividend, divisor: dividend)
def _divide(emit: Emitter, dividend: Any, divisor: Any) -> Any:
    """Divides floats. On a GPU, `/` would raise for a zero divisor."""
    return emit.builder.fdiv(dividend, divisor)


@primitive(lambda value: value)
def _negate(emit: Emitter, value: Any) -> Any:
    return emit.builder.fsub(value.type(-0.0), value)


@primitive(lambda value: value)
def _root(emit: Emitter, value: Any) -> Any:
    return emit.call(f"llvm.sqrt.f{emit.result.bitwidth}", value.type, value)


@primitive(lambda code, left, right: types.float64)
def library_function(emit: Emitter, code: Any, left: Any, right: Any) -> Any:
    """Calls the float64 library function of an instruction from REMAINDER onwards."""
    builder = emit.builder
    start, end = builder.block, builder.append_basic_block()
    choice, results = builder.switch(emit.cast(code, 0), end), [(left, start)]
    for number, name in enumerate(_FUNCTIONS, REMAINDER):
        block = builder.append_basic_block()
        choice.add_case(number, block)
        builder.position_at_end(block)
        operands = (left, right) if number <= _LAST_BINARY else (left,)
        results.append((emit.call(name, ir.DoubleType(), *operands), block))
        builder.branch(end)
    builder.position_at_end(end)
    result = builder.phi(ir.DoubleType())
    for value, block in results:
        result.add_incoming(value, block)
    return result


@inline
def compare(code: int, left: Any, right: Any) -> bool:
    if code == EQUAL:
        return left == right
    if code == UNEQUAL:
        return left != right
    return left < right if code == LESS else left <= right


@inline
def ordered(value: int, is_unsigned: bool) -> int:
    """An int64 that compares as the value does."""
    return value ^ _SIGN_BIT if is_unsigned else value


@inline
def real_operation(code: int, left: Real, right: Real) -> Real:
    """Returns the result of an arithmetic instruction, from ADD to CEIL, on floats."""
    if code == ADD:
        return left + right
    if code == SUBTRACT:
        return left - right
    if code == MULTIPLY:
        return left * right
    if code == DIVIDE:
        return _divide(left, right)
    if code == MINIMUM:
        return left if left < right else right
    if code == MAXIMUM:
        return left if left > right else right
    if code == NEGATE:
        return _negate(left)
    if code == MAGNITUDE:
        return abs(left)
    if code == SQRT:
        return _root(left)
    return floor(left) if code == FLOOR else ceil(left)


@inline
def integer_operation(code: int, left: int, right: int, is_unsigned: bool) -> int:
    if code == ADD:
        return _wrapping_add(left, right)
    if code == SUBTRACT:
        return _wrapping_subtract(left, right)
    if code == MULTIPLY:
        return _wrapping_multiply(left, right)
    if code == MINIMUM:
        return left if ordered(left, is_unsigned) < ordered(right, is_unsigned) else right
    if code == MAXIMUM:
        return left if ordered(left, is_unsigned) > ordered(right, is_unsigned) else right
    if code == NEGATE:
        return _wrapping_subtract(0, left)
    if code == MAGNITUDE:
        return _magnitude(left, is_unsigned)
    if code == AND:
        return left & right
    if code == OR:
        return left | right
    if code == XOR:
        return left ^ right
    if code == SHIFT_LEFT:
        return shift_left(left, right)
    if code == SHIFT_RIGHT:
        return shift_right_unsigned(left, right) if is_unsigned else left >> right
    if code == POWER:
        return _power(left, right, is_unsigned)
    whole = _truncated_quotient(left, right, is_unsigned)
    if code == DIVIDE or right == 0:
        return whole
    return _wrapping_subtract(left, _wrapping_multiply(whole, right))


@inline
def _magnitude(value: int, is_unsigned: bool) -> int:
    return value if is_unsigned or value >= 0 else _wrapping_subtract(0, value)


@inline
def _truncated_quotient(dividend: int, divisor: int, is_unsigned: bool) -> int:
    """Returns the quotient rounded towards zero, or zero for a zero divisor.

    It divides magnitudes, since dividing the lowest value by -1 would trap.
    """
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


@routine
def evaluate_elements(row: int, operands: int, first: int, stride: int) -> None:
    head, target = record(row, EXPRESSION), operand_bytes(operands, 0)
    code, size = instructions_of(head), type_sizes()[head.target_type]
    registers = stack_bytes(_REGISTER_BYTES)
    for element in range(first, quotient(target.size, size), stride):
        for place in range(code.size):
            _execute(head, code[place], registers, operands, element)
        result = _register(registers, code[code.size - 1].target)
        store_bits(target, element, size, load_bits(result, 0, size))


@inline
def _register(registers: Span, number: int) -> Span:
    return part(registers, 8 * number, 8)


@inline
def _source_index(head: Record, number: int, element: int) -> int:
    shape, (index, strides) = shape_of(head), indexing_of(head, number)
    for axis in range(head.ndim - 1, -1, -1):
        outer = quotient(element, shape[axis])
        index, element = index + (element - outer * shape[axis]) * strides[axis], outer
    return index


@inline
def _execute(head: Record, item: Record, registers: Span, operands: int, element: int) -> None:
    code, kind, operand_kind = item.code, item.type, item.operand_type
    target, size = _register(registers, item.target), type_sizes()[kind]
    left, right = _register(registers, item.left), _register(registers, item.right)
    if code == LOAD:
        index = _source_index(head, item.argument, element)
        store_bits(
            target, 0, size, load_bits(operand_bytes(operands, 1 + item.argument), index, size)
        )
    elif code == CONSTANT:
        store_bits(target, 0, size, item.argument)
    elif code == CONVERT:
        convert_element(target, 0, kind, left, 0, operand_kind)
    elif code == TRUNCATE:
        store_bits(target, 0, size, load_bits(left, 0, type_sizes()[operand_kind]))
    elif operand_kind == FLOAT32:
        single, other = view(left, np.float32)[0], view(right, np.float32)[0]
        if code < ADD:
            target[0] = compare(code, single, other)
        else:
            view(target, np.float32)[0] = real_operation(code, single, other)
    elif operand_kind == FLOAT64:
        double, another = view(left, np.float64)[0], view(right, np.float64)[0]
        if code < ADD:
            target[0] = compare(code, double, another)
        elif code < REMAINDER:
            view(target, np.float64)[0] = real_operation(code, double, another)
        else:
            view(target, np.float64)[0] = library_function(code, double, another)
    else:
        first, second = _integer(left, operand_kind), _integer(right, operand_kind)
        is_unsigned = operand_kind == UINT64
        if code < ADD:
            target[0] = compare(code, ordered(first, is_unsigned), ordered(second, is_unsigned))
        else:
            store_bits(target, 0, size, integer_operation(code, first, second, is_unsigned))


@inline
def _integer(register: Span, kind: int) -> int:
    return view(register, np.int32)[0] if kind == INT32 else view(register, np.int64)[0]

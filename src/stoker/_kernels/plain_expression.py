"""The plain definition of an expression: the whole formula for one element at a time.

This is the GPU's kernel, and what the CPU's tiled kernel is tested against.
"""

import numpy as np

from stoker._kernels import tables
from stoker._kernels.arithmetic import (
    compare,
    indexing_of,
    instructions_of,
    integer_operation,
    library_function,
    ordered,
    real_operation,
    shape_of,
)
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import convert_element, load_bits, store_bits, type_sizes
from stoker._kernels.native import Record, Span, part, quotient, record, stack_bytes, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE, EXPRESSION, FLOAT32, FLOAT64, INT32, UINT64

_REGISTER_BYTES = 8 * tables.MAX_REGISTERS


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
    if code == tables.LOAD:
        index = _source_index(head, item.argument, element)
        store_bits(
            target, 0, size, load_bits(operand_bytes(operands, 1 + item.argument), index, size)
        )
    elif code == tables.CONSTANT:
        store_bits(target, 0, size, item.argument)
    elif code == tables.CONVERT:
        convert_element(target, 0, kind, left, 0, operand_kind)
    elif code == tables.TRUNCATE:
        store_bits(target, 0, size, load_bits(left, 0, type_sizes()[operand_kind]))
    elif operand_kind == FLOAT32:
        single, other = view(left, np.float32)[0], view(right, np.float32)[0]
        if code < tables.ADD:
            target[0] = compare(code, single, other)
        else:
            view(target, np.float32)[0] = real_operation(code, single, other)
    elif operand_kind == FLOAT64:
        double, another = view(left, np.float64)[0], view(right, np.float64)[0]
        if code < tables.ADD:
            target[0] = compare(code, double, another)
        elif code < tables.REMAINDER:
            view(target, np.float64)[0] = real_operation(code, double, another)
        else:
            view(target, np.float64)[0] = library_function(code, double, another)
    else:
        first, second = _integer(left, operand_kind), _integer(right, operand_kind)
        is_unsigned = operand_kind == UINT64
        if code < tables.ADD:
            target[0] = compare(code, ordered(first, is_unsigned), ordered(second, is_unsigned))
        else:
            store_bits(target, 0, size, integer_operation(code, first, second, is_unsigned))


@inline
def _integer(register: Span, kind: int) -> int:
    return view(register, np.int32)[0] if kind == INT32 else view(register, np.int64)[0]


def evaluate_plainly(row: int, operands: int, workspace: int) -> int:
    evaluate_elements(row, operands, 0, 1)
    return DONE

"""Sums and extremes of bytes and floats on a GPU: a thread for each lane, in the reference's order.

Bytes are combined as integers, which is exact and spares a GPU its slow float64.
"""

import numpy as np

from stoker._compute.reduce.kernels import (
    combined,
    neutral_integer,
    neutral_real,
    stretch_count,
    stretch_start,
    write_integer,
    write_real,
)
from stoker._compute.reduce.plan import GPU_BLOCK, GREATEST, LEAST, REDUCE, SUM, SUM_OF_SQUARES
from stoker._jit.blocks import Index, device_operand, narrow, onwards, steps, wide
from stoker._jit.compiling import inline
from stoker._jit.dialect import Real, Record, Span, quotient, record, view
from stoker._jit.elements import type_sizes
from stoker._jit.records import FLOAT32, FLOAT64, UINT8
from stoker._jit.simd.lanes import typed_like

_THREADS = GPU_BLOCK.threads


@inline
def _lane(head: Record, source: Span, element: Index, total: Real, operation: int) -> Real:
    width, length = narrow(head.width), narrow(head.length)
    for stretch in range(stretch_count(head)):
        start = narrow(stretch_start(head, wide(element // width), stretch))
        line, rest = onwards(source, start), element % width
        # Four loads are under way at once.
        for index in steps(rest, length - 3 * width, 4 * width):
            a, b = line[index], line[index + width]
            c, d = line[index + 2 * width], line[index + 3 * width]
            total = combined(
                combined(total, typed_like(a, total), operation), typed_like(b, total), operation
            )
            total = combined(
                combined(total, typed_like(c, total), operation), typed_like(d, total), operation
            )
            rest = index + 4 * width
        for index in steps(rest, length, width):
            total = combined(total, typed_like(line[index], total), operation)
    return total


@inline
def _result(head: Record, source: Span, element: Index, neutral: Real) -> Real:
    # A loop for each operation, so that none has a branch.
    if head.operation == SUM:
        return _lane(head, source, element, neutral, SUM)
    if head.operation == SUM_OF_SQUARES:
        return _lane(head, source, element, neutral, SUM_OF_SQUARES)
    if head.operation == LEAST:
        return _lane(head, source, element, neutral, LEAST)
    return _lane(head, source, element, neutral, GREATEST)


@inline
def reduce_lanes(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    head, code, element = record(row, REDUCE), constants[0], block * _THREADS + thread
    target, source = device_operand(operands, 0), device_operand(operands, 1)
    if element >= quotient(target.size, type_sizes()[head.target_type]):
        return
    total = neutral_real(head.operation)
    if code == UINT8:
        neutral = neutral_integer(head.operation)
        whole = _result(head, source, element, neutral)
        if head.working_type != FLOAT64:
            write_integer(head, target, wide(element), whole)
            return
        total = total if whole == neutral else np.float64(whole)
    elif code == FLOAT32:
        total = _result(head, view(source, np.float32), element, total)
    else:
        total = _result(head, view(source, np.float64), element, total)
    write_real(head, target, wide(element), total)

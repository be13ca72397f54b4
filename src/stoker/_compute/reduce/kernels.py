"""Sums and extremes along any axes.

Groups and lanes
----------------
The source is seen as (kept, reduced, kept, reduced, ..., length): a pair for each GROUP, and a last
stretch that is cut into passes of `width` elements, of which the last may be short. The output is
(kept, kept, ..., width), and combines everything else in C order.

A plan that reduces a long last axis makes `width` a multiple of what it keeps there, and combines
those lanes with a second call. That gives a GPU many threads and a CPU whole vectors, and since
both add in the same order, they agree to the bit.
"""

import math

import numpy as np

from stoker._compute.reduce.plan import GREATEST, GROUP, LEAST, REDUCE, SUM
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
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
from stoker._jit.elements import (
    convert_element,
    load_integer,
    load_real,
    store_integer,
    store_real,
    type_sizes,
)
from stoker._jit.records import DONE, FLOAT32, FLOAT64, INT16, OUT_OF_MEMORY, UINT8, UINT64
from stoker._jit.system import operand_bytes, reserve

_HEAD_SIZE = REDUCE.itemsize
_TOP_BIT = -(2**63)
_TILE = 1024
_NARROWEST_LINE = 16


@inline
def _groups_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.group_count, GROUP)


@inline
def stretch_count(head: Record) -> int:
    """Returns the number of stretches that go into each output element."""
    groups, count = _groups_of(head), 1
    for number in range(groups.size):
        count *= groups[number].reduced
    return count


@inline
def stretch_start(head: Record, kept: int, reduced: int) -> int:
    groups, start, stride = _groups_of(head), 0, head.length
    for number in range(groups.size - 1, -1, -1):
        group = groups[number]
        outer_reduced, outer_kept = quotient(reduced, group.reduced), quotient(kept, group.kept)
        position = (kept - outer_kept * group.kept) * group.reduced
        start += (position + reduced - outer_reduced * group.reduced) * stride
        kept, reduced, stride = outer_kept, outer_reduced, stride * group.kept * group.reduced
    return start


@inline
def neutral_real(operation: int) -> float:
    return math.inf if operation == LEAST else -math.inf if operation == GREATEST else 0.0


@inline
def neutral_integer(operation: int) -> int:
    return ~_TOP_BIT if operation == LEAST else _TOP_BIT if operation == GREATEST else 0


@inline
def combined(total: Real, value: Real, operation: int) -> Real:
    """Returns `total` with one more value folded in. The extremes skip NaN."""
    if operation == LEAST:
        return value if value < total else total
    if operation == GREATEST:
        return value if value > total else total
    return total + (value if operation == SUM else value * value)


@inline
def _bias(head: Record) -> int:
    """Returns the mask that makes uint64 compare as int64 by flipping its top bit, or zero."""
    return _TOP_BIT if head.source_type == UINT64 and head.operation != SUM else 0


@inline
def write_real(head: Record, target: Span, place: int, total: float) -> None:
    if head.divisor >= 0:
        total = total / head.divisor if head.divisor > 0 else math.nan
    store_real(target, place, head.target_type, math.sqrt(total) if head.takes_root else total)


@inline
def write_integer(head: Record, target: Span, place: int, total: int) -> None:
    store_integer(target, place, head.target_type, total ^ _bias(head), head.source_type)


@routine
def reduce_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REDUCE)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    operation, code, is_real = head.operation, head.source_type, head.working_type == FLOAT64
    for element in range(first, quotient(target.size, type_sizes()[head.target_type]), stride):
        kept = quotient(element, head.width)
        real, whole = neutral_real(operation), neutral_integer(operation)
        for stretch in range(stretch_count(head)):
            start = stretch_start(head, kept, stretch)
            for index in range(
                start + element - kept * head.width, start + head.length, head.width
            ):
                if is_real:
                    real = combined(real, load_real(source, index, code), operation)
                else:
                    value = load_integer(source, index, code) ^ _bias(head)
                    whole = combined(whole, value, operation)
        if is_real:
            write_real(head, target, element, real)
        else:
            write_integer(head, target, element, whole)


def reduce(row: int, operands: int, workspace: int) -> int:
    head = record(row, REDUCE)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    memory = reserve(workspace, 16 * _TILE)
    if memory.size == 0:
        return OUT_OF_MEMORY
    width, last = head.width, _groups_of(head)[head.group_count - 1]
    rows = quotient(target.size, type_sizes()[head.target_type] * width)
    if width >= min(_NARROWEST_LINE, last.kept):
        for kept in range(rows):
            for lane in range(0, width, _TILE):
                _tile(head, target, source, memory, kept, lane, min(_TILE, width - lane), False)
        return DONE
    for outer in range(0, rows, last.kept):
        for kept in range(outer, outer + last.kept, _TILE):
            count = min(_TILE, outer + last.kept - kept)
            for lane in range(width):
                _tile(head, target, source, memory, kept, lane, count, True)
    return DONE


@routine
def _tile(
    head: Record,
    target: Span,
    source: Span,
    memory: Span,
    kept: int,
    lane: int,
    count: int,
    runs_down: bool,
) -> None:
    """Computes `count` neighbours: along the width or, if that is narrow, down the last group."""
    totals, line = split(memory, 8 * _TILE)
    reals, wholes = view(totals, np.float64), view(totals, np.int64)
    operation, working = head.operation, head.working_type
    for index in range(count):
        if working == FLOAT64:
            reals[index] = neutral_real(operation)
        elif working == UINT8:
            totals[index] = 255 if operation == LEAST else 0
        else:
            wholes[index] = neutral_integer(operation)
    stride = head.length * _groups_of(head)[head.group_count - 1].reduced if runs_down else 1
    for stretch in range(stretch_count(head)):
        start = stretch_start(head, kept, stretch)
        for offset in range(lane, head.length, head.width):
            length = count if runs_down else min(count, head.length - offset)
            _add_line(head, totals, line, source, start + offset, stride, length)

    place, step = kept * head.width + lane, head.width if runs_down else 1
    if working == UINT8:
        for index in range(count):
            convert_element(target, place + index * step, head.target_type, totals, index, UINT8)
    elif working != FLOAT64:
        for index in range(count):
            write_integer(head, target, place + index * step, wholes[index])
    elif head.target_type == FLOAT32 and head.divisor != 0 and not head.takes_root:
        singles, divisor = view(target, np.float32), abs(head.divisor)
        for index in range(count):
            singles[place + index * step] = reals[index] / divisor
    else:
        for index in range(count):
            write_real(head, target, place + index * step, reals[index])


@inline
def _add_line(
    head: Record, totals: Span, line: Span, source: Span, start: int, stride: int, count: int
) -> None:
    code, operation = head.source_type, head.operation
    if head.working_type == UINT8:
        if stride != 1:
            _gather(line, source, start, stride, count)
        _combine(totals, part(source, start, count) if stride == 1 else line, count, operation)
    elif code == FLOAT32 and stride == 1:
        singles = part(view(source, np.float32), start, count)
        _combine(view(totals, np.float64), singles, count, operation)
    elif head.working_type == FLOAT64:
        reals = view(line, np.float64)
        if code == UINT8:
            _widen(reals, source, start, stride, count)
        elif code == INT16:
            _widen(reals, view(source, np.int16), start, stride, count)
        elif code == FLOAT32:
            _gather(reals, view(source, np.float32), start, stride, count)
        elif code == FLOAT64:
            _gather(reals, view(source, np.float64), start, stride, count)
        else:
            for index in range(count):
                reals[index] = load_real(source, start + index * stride, code)
        _combine(view(totals, np.float64), reals, count, operation)
    else:
        wholes, bias = view(line, np.int64), _bias(head)
        for index in range(count):
            wholes[index] = load_integer(source, start + index * stride, code) ^ bias
        _combine(view(totals, np.int64), wholes, count, operation)


@inline
def _gather(line: Span, source: Span, start: int, stride: int, count: int) -> None:
    for index in range(count):
        line[index] = source[start + index * stride]


@inline
def _widen(line: Span, source: Span, start: int, stride: int, count: int) -> None:
    """Loads narrow integers as floats through int32, since vectors of int64 need AVX-512."""
    for index in range(count):
        line[index] = np.int32(source[start + index * stride])


@inline
def _combine(totals: Span, line: Span, count: int, operation: int) -> None:
    # A loop for each operation, so that each is vectorised.
    if operation == LEAST:
        for index in range(count):
            totals[index] = combined(totals[index], line[index], LEAST)
    elif operation == GREATEST:
        for index in range(count):
            totals[index] = combined(totals[index], line[index], GREATEST)
    elif operation == SUM:
        for index in range(count):
            totals[index] += line[index]
    else:
        for index in range(count):
            totals[index] += np.float64(line[index]) * line[index]

"""One-hot encoding."""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_real, store_bits, type_sizes
from stoker._kernels.native import Record, Span, quotient, record, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE, UINT8
from stoker._kernels.tensors.tables import INDICATE


@inline
def _class_of(head: Record, source: Span, index: int) -> int:
    """-1 if the element is no class."""
    code = head.source_type
    value = float(source[index]) if code == UINT8 else load_real(source, index, code)
    return int(value) if -1 < value < head.class_count else -1


@routine
def indicate_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, INDICATE)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    for element in range(first, quotient(target.size, size), stride):
        line = quotient(element, head.inner)
        outer = quotient(line, head.class_count)
        found = _class_of(head, source, element + (outer - line) * head.inner)
        is_on = found == line - outer * head.class_count
        store_bits(target, element, size, head.on if is_on else head.off)


def indicate_plainly(row: int, operands: int, workspace: int) -> int:
    indicate_elements(row, operands, 0, 1)
    return DONE


def indicate(row: int, operands: int, workspace: int) -> int:
    head = record(row, INDICATE)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    if target.size == 0:
        return DONE
    if size == 1:
        _mark(head, target, source)
    elif size == 2:
        _mark(head, view(target, np.uint16), source)
    elif size == 4:
        _mark(head, view(target, np.uint32), source)
    else:
        _mark(head, view(target, np.int64), source)
    return DONE


@inline
def _mark(head: Record, target: Span, source: Span) -> None:
    inner, block, off = head.inner, head.inner * head.class_count, head.off
    cleared = 0
    for outer in range(quotient(source.size, type_sizes()[head.source_type] * inner)):
        # A stretch at a time, so that it is still in cache when it is marked.
        if cleared < (outer + 1) * block:
            end = min(cleared + max(block, 4096), target.size)
            for index in range(cleared, end):
                target[index] = off
            cleared = end
        for place in range(inner):
            found = _class_of(head, source, outer * inner + place)
            if found >= 0:
                target[outer * block + found * inner + place] = head.on

"""Copies the elements that a rule or a list picks along each axis."""

import numpy as np

from stoker._compute.copy.cpu import copy_apart
from stoker._compute.take.plan import LISTED, TAKE, TAKE_AXIS
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, quotient, record, span, view
from stoker._jit.elements import load_bits, store_bits, within
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.system import operand_bytes, reserve

_HEAD_SIZE = TAKE.itemsize
_RUN = np.dtype([("offset", np.int64), ("size", np.int64)])  # in bytes
_SHORTEST_RUN = 16


@inline
def _axes_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.ndim, TAKE_AXIS)


@inline
def _picked(head: Record, axis: Record, position: int) -> int:
    if axis.rule == LISTED:
        return span(address_of(head) + 8 * axis.start, axis.extent, np.int64)[position]
    return within(axis.start + position, axis.source_extent, axis.rule)


@inline
def _source_index(head: Record, axes: Span, number: int) -> int:
    """Returns the source index of the output's `number`-th block, counting over `axes`."""
    index, stride = 0, 1
    for level in range(axes.size - 1, -1, -1):
        axis, outer = axes[level], quotient(number, axes[level].extent)
        index += _picked(head, axis, number - outer * axis.extent) * stride
        number, stride = outer, stride * axis.source_extent
    return index


@routine
def take_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, TAKE)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    for element in range(first, quotient(target.size, size), stride):
        block = quotient(element, head.block)
        index = element + (_source_index(head, _axes_of(head), block) - block) * head.block
        store_bits(target, element, size, load_bits(source, index, size))


def take(row: int, operands: int, workspace: int) -> int:
    head = record(row, TAKE)
    target, source, axes = operand_bytes(operands, 0), operand_bytes(operands, 1), _axes_of(head)
    if target.size == 0:
        return DONE
    last, block = axes[axes.size - 1], head.block * head.element_size
    runs = view(reserve(workspace, 16 * last.extent), _RUN)
    if runs.size == 0:
        return OUT_OF_MEMORY
    count = position = 0
    while position < last.extent:
        index, previous = _picked(head, last, position), runs[max(count - 1, 0)]
        is_inside = last.rule != LISTED and index == last.start + position
        length = min(last.source_extent - index, last.extent - position) if is_inside else 1
        if count > 0 and previous.offset + previous.size == index * block:
            previous.size += length * block
        else:
            runs[count].offset, runs[count].size = index * block, length * block
            count += 1
        position += length
    at = 0
    for line in range(quotient(target.size, last.extent * block)):
        start = _source_index(head, part(axes, 0, axes.size - 1), line) * last.source_extent * block
        for number in range(count):
            origin, size = start + runs[number].offset, runs[number].size
            if size >= _SHORTEST_RUN:
                copy_apart(part(target, at, size), part(source, origin, size))
            else:
                for index in range(size):
                    target[at + index] = source[origin + index]
            at += size
    return DONE

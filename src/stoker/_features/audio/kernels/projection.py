"""Weighted sums of neighbours along an axis: filter banks, and cosine transforms."""

import numpy as np

from stoker._features.audio.kernels import BAND, PROJECTION
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, multiply_add, part, quotient, record, span, view
from stoker._jit.records import DONE
from stoker._jit.system import operand_bytes

_HEAD_SIZE, _BAND_SIZE = PROJECTION.itemsize, BAND.itemsize


@inline
def _band(row: int, head: Record, line: int) -> tuple[int, Span]:
    """Returns the first input line that an output line depends on, and the weights."""
    outer = quotient(line, head.outputs)
    band = span(row + _HEAD_SIZE, head.outputs, BAND)[line - outer * head.outputs]
    weights = span(row + _HEAD_SIZE + head.outputs * _BAND_SIZE, head.weight_count, np.float32)
    return outer * head.inputs + band.first, part(weights, band.weights, band.count)


@routine
def project_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, PROJECTION)
    target = view(operand_bytes(operands, 0), np.float32)
    source = view(operand_bytes(operands, 1), np.float32)
    for element in range(first, target.size, stride):
        line = quotient(element, head.inner)
        start, weights = _band(row, head, line)
        at, total = element + (start - line) * head.inner, np.float32(0)
        for number in range(weights.size):
            total = multiply_add(source[at + number * head.inner], weights[number], total)
        target[element] = total


def project(row: int, operands: int, workspace: int) -> int:
    head, inner = record(row, PROJECTION), record(row, PROJECTION).inner
    if inner < 8:
        project_elements(row, operands, 0, 1)
        return DONE
    target = view(operand_bytes(operands, 0), np.float32)
    source = view(operand_bytes(operands, 1), np.float32)
    for line in range(quotient(target.size, inner)):
        start, weights = _band(row, head, line)
        totals = part(target, line * inner, inner)
        for index in range(inner):
            totals[index] = 0
        for number in range(weights.size):
            values, weight = part(source, (start + number) * inner, inner), weights[number]
            for index in range(inner):
                totals[index] = multiply_add(values[index], weight, totals[index])
    return DONE

"""Fills a tensor with random numbers: the ones that `_core.random` gives NumPy."""

import math

import numpy as np

from stoker._core.random import CENTRE_ABOVE, CENTRE_BELOW, TAIL, TAIL_ABOVE, TAIL_BELOW
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import store_real, type_sizes
from stoker._kernels.native import quotient, record, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE, FLOAT32, INT32
from stoker._kernels.tensors.tables import COIN, DRAW, NORMAL
from stoker._kernels.windows import uniform


@inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inline
def _normal(share: float) -> float:
    offset = share - 0.5
    if abs(offset) <= 0.5 - TAIL:
        square = offset * offset
        return offset * _polynomial(CENTRE_ABOVE, square) / _polynomial(CENTRE_BELOW, square)
    depth = math.sqrt(-2 * math.log(max(0.5 - abs(offset), 2.0**-54)))
    return math.copysign(_polynomial(TAIL_ABOVE, depth) / _polynomial(TAIL_BELOW, depth), offset)


@inline
def _fill(row: int, operands: int, first: int, stride: int) -> None:
    head, target = record(row, DRAW), operand_bytes(operands, 0)
    key, kind, code = head.key, head.kind, head.target_type
    shift, scale, most = head.shift, head.scale, head.most
    for element in range(first, quotient(target.size, type_sizes()[code]), stride):
        value = uniform(key, element)
        if kind == COIN and code == INT32:
            view(target, np.int32)[element] = value < shift
            continue
        if kind == COIN:
            value = 1.0 if value < shift else 0.0
        else:
            value = min(shift + scale * (_normal(value) if kind == NORMAL else value), most)
        if code == FLOAT32:
            view(target, np.float32)[element] = value
        else:
            store_real(target, element, code, value)


@routine
def draw_elements(row: int, operands: int, first: int, stride: int) -> None:
    _fill(row, operands, first, stride)


def draw(row: int, operands: int, workspace: int) -> int:
    _fill(row, operands, 0, 1)
    return DONE

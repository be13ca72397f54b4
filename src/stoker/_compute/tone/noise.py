"""Adds normal noise to bytes as Albumentations does, with each number truncated first."""

import numpy as np

from stoker._compute.tone.plan import WHOLE_NOISE
from stoker._core.random import GOLDEN
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, constant_table, quotient, record, stack_bytes, view
from stoker._jit.random import normal, scrambled, word
from stoker._jit.records import DONE
from stoker._jit.simd.lanes import Lanes, convert, greater, lesser, multiply_add
from stoker._jit.system import operand_bytes

_first_steps = constant_table([n * int(GOLDEN) % 2**64 for n in range(8)], np.uint64)
_EIGHT_STEPS = np.uint64(8 * int(GOLDEN) % 2**64)
_0, _255 = np.int32(0), np.int32(255)


@inline
def _noisy(head: Record, levels: Lanes, bits: Lanes) -> Lanes:
    change = convert(multiply_add(normal(bits), head.deviation, head.mean), np.int32)
    return convert(lesser(greater(convert(levels, np.int32) + change, _0), _255), np.uint8)


@routine
def add_to_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, WHOLE_NOISE)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    for index in range(first, source.size, stride):
        number = quotient(index, head.sharing)
        bits = np.int32(word(head.key, number >> 1) >> 32 * (number & 1))
        target[index] = _noisy(head, source[index], bits)


def add_whole_noise(row: int, operands: int, workspace: int) -> int:
    head = record(row, WHOLE_NOISE)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    end, drawn = source.size // 16 * 16 * (head.sharing == 1), stack_bytes(64)
    counters = simd.load(_first_steps(), 0, 8) + np.uint64(head.key)
    for index in range(0, end, 16):
        simd.store(view(drawn, np.uint64), 0, scrambled(counters))
        counters += _EIGHT_STEPS
        bits = simd.load(view(drawn, np.int32), 0, 16)
        simd.store(target, index, _noisy(head, simd.load(source, index, 16), bits))
    add_to_elements(row, operands, end, 1)
    return DONE

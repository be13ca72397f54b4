"""Decodes LZ4 blocks, one for each thread.

A block is a series of sequences: a token with two lengths, literal bytes, and then a distance back
to bytes that are repeated. The last sequence ends after its literals.
"""

import numpy as np

from stoker._features.arrays.kernels import CHUNK, INFLATE
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, part, record, span, view
from stoker._jit.system import operand_bytes

_HEAD_SIZE = INFLATE.itemsize
_DAMAGED = -1
_SHORTEST_MATCH = 4


@inline
def _length(block: Span, at: int, length: int) -> tuple[int, int]:
    """Returns a length and the offset after it. A length of 15 goes on in further bytes."""
    more = 255 if length == 15 else 0
    while more == 255 and at < block.size:
        more = block[at]
        length, at = length + more, at + 1
    return length, at


@inline
def _inflate(block: Span, target: Span) -> int:
    """The inflated size. What does not fit in `target` is counted, but not written."""
    at = size = 0
    while at < block.size:
        token = block[at]
        literals, at = _length(block, at + 1, token >> 4)
        if at + literals > block.size:
            return _DAMAGED
        for index in range(min(literals, target.size - size)):
            target[size + index] = block[at + index]
        at, size = at + literals, size + literals
        if at == block.size:
            return size
        distance = block[at] | block[at + 1] << 8 if at + 2 <= block.size else 0
        if not 0 < distance <= size:
            return _DAMAGED
        repeats, at = _length(block, at + 2, token & 15)
        for index in range(size, min(size + repeats + _SHORTEST_MATCH, target.size)):
            target[index] = target[index - distance]
        size += repeats + _SHORTEST_MATCH
    return _DAMAGED


@routine
def inflate_chunks(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, INFLATE)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    chunks, room = span(row + _HEAD_SIZE, head.chunk_count, CHUNK), head.inflated_size
    for number in range(first, chunks.size, stride):
        block = part(source, chunks[number].offset, chunks[number].size)
        size = _inflate(block, part(target, number * room, room))
        if head.only_measures:
            view(target, np.int64)[number] = size

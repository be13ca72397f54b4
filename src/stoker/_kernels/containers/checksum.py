"""CRC-32C, by the processor's instruction where it has one."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._core.arrays import Array
from stoker._kernels.compiling import inline, processor, routine
from stoker._kernels.containers.tables import CRC32C_POLYNOMIAL
from stoker._kernels.native import I64, Emitter, Span, constant_table, primitive, view

# An instruction takes three cycles, so three stretches of this many words are summed at once.
_STRETCH = 128
_ONES = 0xFFFFFFFF


def _after_zeros(sums: Array, count: int) -> Array:
    for _ in range(8 * count):
        sums = sums >> 1 ^ (sums & 1) * CRC32C_POLYNOMIAL
    return sums


def _stretch_table() -> Array:
    """For each byte of a sum, what becomes of it over a stretch of zeros. That is linear."""
    of_bits = _after_zeros(1 << np.arange(32), 8 * _STRETCH).reshape(4, 1, 8)
    return np.bitwise_xor.reduce(of_bits * (np.arange(256)[:, None] >> np.arange(8) & 1), axis=2)


# Row i is for a byte that i others follow.
_bytes = constant_table([_after_zeros(np.arange(256), 1 + i) for i in range(8)], np.uint32)
_over_stretch = constant_table(_stretch_table(), np.uint32)


@inline
def _add_word_plainly(crc: int, word: int) -> int:
    table, mixed, crc = _bytes(), word ^ crc, 0
    for place in range(8):
        crc ^= table[(7 - place) * 256 + (mixed >> 8 * place & 255)]
    return crc


@primitive(lambda crc, word: types.int64)
def _add_word_x86(emit: Emitter, crc: Any, word: Any) -> Any:
    return emit.call("llvm.x86.sse42.crc32.64.64", I64, emit.cast(crc, 0), emit.cast(word, 1))


@primitive(lambda crc, word: types.int64)
def _add_word_arm(emit: Emitter, crc: Any, word: Any) -> Any:
    narrow = emit.builder.trunc(emit.cast(crc, 0), ir.IntType(32))
    result = emit.call("llvm.aarch64.crc32cx", narrow.type, narrow, emit.cast(word, 1))
    return emit.builder.zext(result, I64)


def _best_way() -> Any:
    triple, _, listed = processor()
    features = listed.split(",")
    if triple.startswith("x86_64") and "+crc32" in features:
        return _add_word_x86
    if triple.startswith(("aarch64", "arm64")) and "+crc" in features:
        return _add_word_arm
    return _add_word_plainly


_add_word = _best_way()


@inline
def _moved_on(crc: int) -> int:
    table, moved = _over_stretch(), 0
    for place in range(4):
        moved ^= table[place * 256 + (crc >> 8 * place & 255)]
    return moved


@routine
def crc32c(data: Span) -> int:
    words, crc, at = view(data, np.int64), _ONES, 0
    while at + 3 * _STRETCH <= words.size:
        second = third = 0
        for index in range(at, at + _STRETCH):
            crc = _add_word(crc, words[index])
            second = _add_word(second, words[index + _STRETCH])
            third = _add_word(third, words[index + 2 * _STRETCH])
        crc = _moved_on(_moved_on(crc) ^ second) ^ third
        at += 3 * _STRETCH
    for index in range(at, words.size):
        crc = _add_word(crc, words[index])
    for index in range(8 * words.size, data.size):
        crc = _bytes()[(crc ^ data[index]) & 255] ^ crc >> 8
    return crc ^ _ONES

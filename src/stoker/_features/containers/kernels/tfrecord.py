"""Checks a TFRecord's frame by CRC-32C, and finds features in its `tf.train.Example`.

A frame is a length of 8 bytes, its checksum, the message, and the message's checksum. An Example's
field 1 is a map, whose entries have a name (field 1) and a Feature (field 2).
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._core.arrays import Array
from stoker._features.containers.kernels import (
    BAD_CHECKSUM,
    BAD_LENGTH,
    BAD_PROTOBUF,
    BYTES_LIST,
    CRC32C_POLYNOMIAL,
    CRC_MASK,
    DELIMITED,
    FIXED_32,
    FLOAT_LIST,
    FOUND,
    INT64_LIST,
    NAME,
    SEARCH,
    VARINT,
)
from stoker._features.containers.kernels.protobuf import (
    FIRST_MESSAGE,
    clear,
    little_endian,
    next_field,
    tally,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    I64,
    Emitter,
    Record,
    Span,
    constant_table,
    part,
    primitive,
    record,
    span,
    view,
)
from stoker._jit.machine import processor
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import operand_bytes

# An instruction takes three cycles, so three stretches of this many words are summed at once.
_STRETCH = 128
_ONES = 0xFFFFFFFF

_HEAD, _TAIL = 12, 4
_SECOND_MESSAGE = 2 << 3 | DELIMITED


def _after_zeros(sums: Array, count: int) -> Array:
    for _ in range(8 * count):
        sums = sums >> 1 ^ (sums & 1) * CRC32C_POLYNOMIAL
    return sums


def _stretch_table() -> Array:
    """Returns what a stretch of zeros makes of each byte of a CRC. The effect is linear."""
    of_bits = _after_zeros(1 << np.arange(32), 8 * _STRETCH).reshape(4, 1, 8)
    return np.bitwise_xor.reduce(of_bits * (np.arange(256)[:, None] >> np.arange(8) & 1), axis=2)


# Row i is for a byte that i others follow.
_bytes = constant_table([_after_zeros(np.arange(256), 1 + i) for i in range(8)], np.uint32)
_over_stretch = constant_table(_stretch_table(), np.uint32)


@inline
def _add_word_by_table(crc: int, word: int) -> int:
    table, mixed, crc = _bytes(), word ^ crc, 0
    for byte in range(8):
        crc ^= table[(7 - byte) * 256 + (mixed >> 8 * byte & 255)]
    return crc


@primitive(lambda crc, word: types.int64)
def _add_word_x86(emit: Emitter, crc: Any, word: Any) -> Any:
    return emit.call("llvm.x86.sse42.crc32.64.64", I64, emit.cast(crc, 0), emit.cast(word, 1))


@primitive(lambda crc, word: types.int64)
def _add_word_arm(emit: Emitter, crc: Any, word: Any) -> Any:
    narrow = emit.builder.trunc(emit.cast(crc, 0), ir.IntType(32))
    result = emit.call("llvm.aarch64.crc32cx", narrow.type, narrow, emit.cast(word, 1))
    return emit.builder.zext(result, I64)


def _choose_add_word() -> Any:
    triple, _, listed = processor()
    features = listed.split(",")
    if triple.startswith("x86_64") and "+crc32" in features:
        return _add_word_x86
    if triple.startswith(("aarch64", "arm64")) and "+crc" in features:
        return _add_word_arm
    return _add_word_by_table


_add_word = _choose_add_word()


@inline
def _over_zero_stretch(crc: int) -> int:
    table, moved = _over_stretch(), 0
    for byte in range(4):
        moved ^= table[byte * 256 + (crc >> 8 * byte & 255)]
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
        crc = _over_zero_stretch(_over_zero_stretch(crc) ^ second) ^ third
        at += 3 * _STRETCH
    for index in range(at, words.size):
        crc = _add_word(crc, words[index])
    for index in range(8 * words.size, data.size):
        crc = _bytes()[(crc ^ data[index]) & 255] ^ crc >> 8
    return crc ^ _ONES


@inline
def _has_its_checksum(data: Span, start: int, size: int) -> bool:
    crc = crc32c(part(data, start, size))
    return ((crc >> 15 | crc << 17) + CRC_MASK) & 0xFFFFFFFF == little_endian(data, start + size, 4)


@inline
def _is_named(data: Span, start: int, end: int, name: Record) -> bool:
    text, at = span(name.address, name.size, np.uint8), 0
    if end - start != text.size:
        return False
    while at < text.size and data[start + at] == text[at]:
        at += 1
    return at == text.size


@inline
def _read_feature(data: Span, at: int, end: int, found: Record) -> bool:
    clear(found)
    while at < end:
        tag, start, at = next_field(data, at, end)
        kind = tag >> 3
        if tag & 7 == DELIMITED and BYTES_LIST <= kind <= INT64_LIST:
            clear(found)
            found.kind = kind
            wire = DELIMITED if kind == BYTES_LIST else FIXED_32 if kind == FLOAT_LIST else VARINT
            if not tally(data, start, at, 1, wire, found):
                return False
    return at == end


@inline
def _read_entry(data: Span, at: int, end: int, names: Span, results: Span) -> bool:
    name_start = name_end = value_start = value_end = 0
    while at < end:
        tag, start, at = next_field(data, at, end)
        if tag == FIRST_MESSAGE:
            name_start, name_end = start, at
        elif tag == _SECOND_MESSAGE:
            value_start, value_end = start, at
    for index in range(names.size):
        if _is_named(data, name_start, name_end, names[index]):
            return at == end and _read_feature(data, value_start, value_end, results[index])
    return at == end


@routine
def _read_example(data: Span, at: int, end: int, names: Span, results: Span) -> bool:
    while at < end:
        tag, inner, at = next_field(data, at, end)
        while tag == FIRST_MESSAGE and inner != at:
            entry_tag, start, inner = next_field(data, inner, at)
            if entry_tag == 0 or (
                entry_tag == FIRST_MESSAGE and not _read_entry(data, start, inner, names, results)
            ):
                return False
    return at == end


def find_features(row_address: int, operands: int, workspace: int) -> int:
    row, data = record(row_address, SEARCH), operand_bytes(operands, 1)
    names, results = span(row.queries, row.count, NAME), view(operand_bytes(operands, 0), FOUND)
    for index in range(results.size):
        clear(results[index])
    size = data.size - _HEAD - _TAIL
    if size < 0 or little_endian(data, 0, 8) != size:
        results[0].kind = BAD_LENGTH
    elif not (_has_its_checksum(data, 0, 8) and _has_its_checksum(data, _HEAD, size)):
        results[0].kind = BAD_CHECKSUM
    elif not _read_example(data, _HEAD, _HEAD + size, names, results):
        results[0].kind = BAD_PROTOBUF
    else:
        return DONE
    return DECLINED

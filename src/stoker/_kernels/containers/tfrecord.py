"""Checks a TFRecord's frame, and finds features in its `tf.train.Example`.

A frame is a length of 8 bytes, its checksum, the message, and the message's checksum. An Example's
field 1 is a map, whose entries have a name (field 1) and a Feature (field 2).
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.containers.checksum import crc32c
from stoker._kernels.containers.protobuf import (
    FIRST_MESSAGE,
    clear,
    little_endian,
    next_field,
    tally,
)
from stoker._kernels.containers.tables import (
    BAD_CHECKSUM,
    BAD_LENGTH,
    BAD_PROTOBUF,
    BYTES_LIST,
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
from stoker._kernels.native import Record, Span, part, record, span, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DECLINED, DONE

_HEAD, _TAIL = 12, 4
_SECOND_MESSAGE = 2 << 3 | DELIMITED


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

"""Finds fields in protocol buffers, and the payload of a RecordIO record.

Offsets count from the start of the record, and the offset DAMAGED lies beyond every end.

A RecordIO record is one or more parts, each the magic number, a word with its role and size, and
its bytes, padded to a word. The writer cuts a record wherever it contains the magic number, and
drops that. The joined bytes are a count of labels, one label, two identifiers, further labels and
the payload.
"""

import numpy as np

from stoker._features.containers.kernels import (
    BAD_LABELS,
    BAD_LENGTH,
    BAD_MAGIC,
    BAD_PROTOBUF,
    DELIMITED,
    FIELD,
    FIXED_32,
    FIXED_64,
    FOUND,
    RECORDIO_MAGIC,
    SEARCH,
    UNPACK,
    VARINT,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, part, record, shift_left, span, view
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import copy_bytes, operand_bytes, round_up

DAMAGED = 1 << 62
FIRST_MESSAGE = 1 << 3 | DELIMITED  # the tag of field 1

_PART_HEAD, _IMAGE_HEAD = 8, 24
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)


@inline
def little_endian(data: Span, at: int, size: int) -> int:
    value = 0
    for index in range(size):
        value |= shift_left(data[at + index], 8 * index)
    return value


@routine
def _number(data: Span, at: int, end: int, wire: int) -> tuple[int, int]:
    """A number's bits, and the offset after it."""
    if wire == VARINT:
        value = 0
        for index in range(min(end - at, 10)):
            value |= shift_left(data[at + index] & 127, 7 * index)
            if data[at + index] < 128:
                return value, at + index + 1
    elif wire in (FIXED_32, FIXED_64):
        size = 4 if wire == FIXED_32 else 8
        if size <= end - at:
            return little_endian(data, at, size), at + size
    return 0, DAMAGED


@routine
def next_field(data: Span, at: int, end: int) -> tuple[int, int, int]:
    """The tag of the field at `at`, and where its value begins and ends. A bad one has tag 0."""
    tag, start = _number(data, at, end, VARINT)
    stop = DAMAGED
    if tag & 7 == DELIMITED:
        size, start = _number(data, start, end, VARINT)
        if 0 <= size <= end - start:
            stop = start + size
    else:
        _, stop = _number(data, start, end, tag & 7)
    return (tag, start, stop) if tag >= 8 and stop != DAMAGED else (0, DAMAGED, DAMAGED)


@inline
def clear(found: Record) -> None:
    found.kind = found.start = found.size = found.count = found.first = 0


@routine
def tally(data: Span, at: int, end: int, number: int, wire: int, found: Record) -> bool:
    """Describes the values of one field of a message, packed or not. False if it is damaged."""
    if wire != DELIMITED:
        found.start, found.size = at, end - at
    while at < end:
        tag, start, at = next_field(data, at, end)
        if tag >> 3 != number:
            continue
        if tag & 7 != wire and tag & 7 != DELIMITED:
            return False
        if wire == DELIMITED:
            if found.count == 0:
                found.start, found.size = start, at - start
            found.count += 1
            continue
        while start < at:
            value, start = _number(data, start, at, wire)
            if found.count == 0:
                found.first = value
            found.count += 1
        if start != at:
            return False
    return at == end


def find_fields(row_address: int, operands: int, workspace: int) -> int:
    """Writes a FOUND for each FIELD, whose `kind` says whether the record has that item."""
    row, data = record(row_address, SEARCH), operand_bytes(operands, 1)
    fields, results = span(row.queries, row.count, FIELD), view(operand_bytes(operands, 0), FOUND)
    for index in range(fields.size):
        field, found = fields[index], results[index]
        clear(found)
        start, end, seen, at = 0, data.size, -1, 0
        while seen < field.item and at < data.size:
            tag, start, at = next_field(data, at, data.size)
            seen, end = seen + (tag == FIRST_MESSAGE), at
        found.kind = seen == field.item
        if at == DAMAGED or (
            found.kind == 1 and not tally(data, start, end, field.number, field.wire, found)
        ):
            results[0].kind = BAD_PROTOBUF
            return DECLINED
    return DONE


@inline
def _put(target: Span, index: int, item_size: int, bits: int) -> None:
    if item_size == 4:
        view(target, np.uint32)[index] = bits
    else:
        view(target, np.int64)[index] = bits


def unpack_numbers(row_address: int, operands: int, workspace: int) -> int:
    """Unpacks the numbers of a message that `tally` has accepted. Zeros follow a short list."""
    row, target = record(row_address, UNPACK), operand_bytes(operands, 0)
    data = part(operand_bytes(operands, 1), row.start, row.size)
    room, count, at = target.size // row.item_size, 0, 0
    while at < data.size:
        tag, start, at = next_field(data, at, data.size)
        while tag >> 3 == row.number and start < at and count < room:
            value, start = _number(data, start, at, row.wire)
            _put(target, count, row.item_size, value)
            count += 1
    for index in range(count, room):
        _put(target, index, row.item_size, row.fill if count == 0 else 0)
    return DONE


@inline
def _join_parts(data: Span) -> int:
    """Joins a record's parts in place, after the first head. Returns their end, or -fault."""
    at, end = 0, _PART_HEAD
    while at + _PART_HEAD <= data.size:
        word = little_endian(data, at + 4, 4)
        role, size = word >> 29, word & (1 << 29) - 1
        is_in_order = role <= _FIRST if at == 0 else _MIDDLE <= role <= _LAST
        if little_endian(data, at, 4) != RECORDIO_MAGIC or not is_in_order:
            return -BAD_MAGIC
        if at + _PART_HEAD + size > data.size:
            break
        if at > 0:
            copy_bytes(part(data, end, 4), part(data, at, 4), 4)
            end += 4
            copy_bytes(part(data, end, size), part(data, at + _PART_HEAD, size), size)
        at, end = at + _PART_HEAD + round_up(size, 4), end + size
        if role in (_WHOLE, _LAST):
            return end
    return -BAD_LENGTH


def find_payload(row_address: int, operands: int, workspace: int) -> int:
    """Finds a RecordIO record's payload and labels.

    It changes its input, which nothing else may use.
    """
    data, results = operand_bytes(operands, 1), view(operand_bytes(operands, 0), FOUND)
    payload, labels = results[0], results[1]
    clear(payload)
    clear(labels)
    end, start = _join_parts(data), _PART_HEAD + _IMAGE_HEAD
    count = little_endian(data, _PART_HEAD, 4) if end >= start else 0
    if end < start + 4 * count:
        payload.kind = -end if end < 0 else BAD_LABELS
        return DECLINED
    payload.start, payload.size = start + 4 * count, end - start - 4 * count
    labels.start, labels.count = start if count else _PART_HEAD + 4, max(count, 1)
    labels.size, labels.first = 4 * labels.count, little_endian(data, labels.start, 4)
    return DONE

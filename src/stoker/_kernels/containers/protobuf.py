"""Walks protocol buffers. A place is an index in the record, and DAMAGED lies beyond every end."""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.containers.tables import (
    BAD_PROTOBUF,
    DELIMITED,
    FIELD,
    FIXED_32,
    FIXED_64,
    FOUND,
    SEARCH,
    UNPACK,
    VARINT,
)
from stoker._kernels.native import Record, Span, part, record, shift_left, span, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DECLINED, DONE

DAMAGED = 1 << 62
FIRST_MESSAGE = 1 << 3 | DELIMITED  # the tag of field 1


@inline
def little_endian(data: Span, at: int, size: int) -> int:
    value = 0
    for index in range(size):
        value |= shift_left(data[at + index], 8 * index)
    return value


@routine
def _number(data: Span, at: int, end: int, wire: int) -> tuple[int, int]:
    """A number's bits, and the place after it."""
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
    """A FOUND for each FIELD, whose `kind` says whether the record has that item."""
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
    """For a message that `tally` has accepted. Zeros follow a list that is short."""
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

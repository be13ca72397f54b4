"""Finds the payload and the labels of a record of MXNet's RecordIO.

A record is one or more parts, each the magic number, a word with its role and size, and its bytes,
padded to a word. The writer cuts a record wherever it contains the magic number, and drops that.
The joined bytes are a count of labels, one label, two identifiers, further labels and the payload.
"""

from stoker._kernels.compiling import inline
from stoker._kernels.containers.protobuf import clear, little_endian
from stoker._kernels.containers.tables import (
    BAD_LABELS,
    BAD_LENGTH,
    BAD_MAGIC,
    FOUND,
    RECORDIO_MAGIC,
)
from stoker._kernels.native import Span, part, view
from stoker._kernels.system import copy_bytes, operand_bytes, round_up
from stoker._kernels.tables import DECLINED, DONE

_PART_HEAD, _IMAGE_HEAD = 8, 24
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)


@inline
def _join_parts(data: Span) -> int:
    """Joins them in place, after the first head. Returns their end, or a fault, negated."""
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
    """Changes its input, which nothing else may use."""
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

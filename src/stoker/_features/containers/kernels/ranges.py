"""Reads part of a file. On any trouble Python tries again, and explains what is wrong.

The file is opened for each range. So a worker holds one descriptor however many archives there
are, and an archive that was deleted is missed at once.
"""

import numpy as np

from stoker._compute.files.cpu import close_file, is_as_indexed, open_path, read_at
from stoker._features.containers.kernels import READ_RANGE, TAR_SIZE_AT, TAR_SIZE_BYTES
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, address_of, part, record, span, stack_bytes
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import copy_bytes, operand_bytes

_ZERO, _SPACE = b"0 "


def read_range(row_address: int, operands: int, workspace: int) -> int:
    row, target = record(row_address, READ_RANGE), operand_bytes(operands, 0)
    if target.size == 0 and row.header == 0:
        return DONE
    if row.name == 0:
        return _from_memory(row, target)
    descriptor = open_path(row.name, 0)
    if descriptor < 0:
        return DECLINED
    done, count = 0, 1
    while count > 0 and done < target.size:
        at = address_of(target) + done
        count = read_at(descriptor, at, target.size - done, row.offset + done)
        done += max(count, 0)
    # Afterwards, so that a write during the read is noticed too.
    is_right = done == target.size and is_as_indexed(descriptor, row)
    is_right = is_right and (row.header == 0 or _header_agrees(descriptor, row, target.size))
    close_file(descriptor)
    return DONE if is_right else DECLINED


@inline
def _from_memory(row: Record, target: Span) -> int:
    if row.memory == 0:
        return DECLINED
    fetched = span(row.memory, row.header + target.size, np.uint8)
    if row.header and not _states(part(fetched, TAR_SIZE_AT, TAR_SIZE_BYTES), target.size):
        return DECLINED
    copy_bytes(target, part(fetched, row.header, target.size), target.size)
    return DONE


@inline
def _header_agrees(descriptor: int, row: Record, size: int) -> bool:
    field = stack_bytes(TAR_SIZE_BYTES)
    count = read_at(
        descriptor, address_of(field), field.size, row.offset - row.header + TAR_SIZE_AT
    )
    return count == field.size and _states(field, size)


@inline
def _states(field: Span, size: int) -> bool:
    """Whether a tar header's field states `size` as octal digits and then a NUL or a space."""
    for index in range(field.size - 2, -1, -1):
        if field[index] != _ZERO + (size & 7):
            return False
        size >>= 3
    return size == 0 and field[field.size - 1] in (0, _SPACE)

"""Reads part of a file. On any trouble Python tries again, and explains what is wrong.

The file is opened for each range. So a worker holds one descriptor however many archives there
are, and an archive that was deleted is missed at once.
"""

import numpy as np

from stoker._kernels.compiling import inline
from stoker._kernels.containers.tables import READ_RANGE, STAT_BYTES
from stoker._kernels.files import close_file, open_path, read_at, size_of_file
from stoker._kernels.native import Record, address_of, record, span, stack_bytes, view
from stoker._kernels.system import call_address, copy_bytes, operand_bytes
from stoker._kernels.tables import DECLINED, DONE


def read_range(row_address: int, operands: int, workspace: int) -> int:
    row, target = record(row_address, READ_RANGE), operand_bytes(operands, 0)
    if target.size == 0:
        return DONE
    if row.name == 0:
        if row.memory == 0:
            return DECLINED
        copy_bytes(target, span(row.memory, target.size, np.uint8), target.size)
        return DONE
    descriptor = open_path(row.name, 0)
    if descriptor < 0:
        return DECLINED
    done, count = 0, 1
    while count > 0 and done < target.size:
        at = address_of(target) + done
        count = read_at(descriptor, at, target.size - done, row.offset + done)
        done += max(count, 0)
    # Afterwards, so that a write during the read is noticed too.
    is_right = done == target.size and _is_as_indexed(descriptor, row)
    close_file(descriptor)
    return DONE if is_right else DECLINED


@inline
def _is_as_indexed(descriptor: int, row: Record) -> bool:
    if row.describe != 0:
        words = view(stack_bytes(STAT_BYTES), np.int64)
        words[row.time_word] = words[row.time_word + 1] = 0
        call_address(row.describe, descriptor, address_of(words), 0)
        if words[row.time_word] * 1_000_000_000 + words[row.time_word + 1] != row.modified:
            return False
    return size_of_file(descriptor) == row.file_size

"""Reads part of a file. On any trouble Python tries again, and explains what is wrong.

The file is opened for each range. So a worker holds one descriptor however many archives there
are, and an archive that was deleted is missed at once.
"""

import numpy as np

from stoker._kernels.containers.tables import READ_RANGE
from stoker._kernels.files import _END, _FLAGS, _open, _seek, close_file, read_at
from stoker._kernels.native import address_of, record, span
from stoker._kernels.system import copy_bytes, operand_bytes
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
    descriptor = _open(row.name, _FLAGS)
    if descriptor < 0:
        return DECLINED
    done, count = 0, int(_seek(descriptor, 0, _END) == row.file_size)
    while count > 0 and done < target.size:
        at = address_of(target) + done
        count = read_at(descriptor, at, target.size - done, row.offset + done)
        done += max(count, 0)
    close_file(descriptor)
    return DONE if done == target.size else DECLINED

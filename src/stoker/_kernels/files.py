"""Reads a file with POSIX calls. On any trouble Python tries again, and explains what is wrong."""

import os

from numba import types

from stoker._kernels.native import Record, inline, record
from stoker._kernels.system import atomic_add, operand, round_up
from stoker._kernels.tables import ARENA, DECLINED, DONE, READ_FILE

_int, _long = types.intc, types.int64
_open = types.ExternalFunction("open", _int(_long, _int))
_seek = types.ExternalFunction("lseek", _long(_int, _long, _int))
_read_at = types.ExternalFunction("pread", _long(_int, _long, _long, _long))
_close = types.ExternalFunction("close", _int(_int))

# Opening a named pipe would otherwise wait for a writer.
_FLAGS = os.O_RDONLY | os.O_CLOEXEC | os.O_NONBLOCK
_END = os.SEEK_END


def read_file(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, READ_FILE)
    descriptor = _open(row.path, _FLAGS)
    if descriptor < 0:
        return DECLINED
    status = _read_all(descriptor, record(row.arena, ARENA), operand(operands, 0))
    _close(descriptor)
    return status


@inline
def _read_all(descriptor: int, arena: Record, target: Record) -> int:
    size = _seek(descriptor, 0, _END)
    if not 0 < size <= arena.capacity:
        return DECLINED
    start = atomic_add(arena, "used", round_up(size, 64))
    if start + size > arena.capacity:
        return DECLINED
    done = 0
    while done < size:
        count = _read_at(descriptor, arena.address + start + done, size - done, done)
        if count <= 0:
            return DECLINED
        done += count
    target.address = arena.address + start
    target.size = size
    return DONE

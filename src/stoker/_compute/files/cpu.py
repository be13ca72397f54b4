"""Reads a file with POSIX calls. On any trouble Python tries again, and explains what is wrong."""

import os

import numpy as np
from numba import types

from stoker._compute.files.plan import FILE_BATCH, READ_FILE, STAT_BYTES
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, address_of, record, span, stack_bytes, view
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import atomic_add, call_address, operand, round_up

_int, _long = types.intc, types.int64
_open = types.ExternalFunction("open", _int(_long, _int))
_seek = types.ExternalFunction("lseek", _long(_int, _long, _int))
read_at = types.ExternalFunction("pread", _long(_int, _long, _long, _long))
close_file = types.ExternalFunction("close", _int(_int))

# Opening a named pipe would otherwise wait for a writer.
_FLAGS = os.O_RDONLY | os.O_CLOEXEC | os.O_NONBLOCK
_END = os.SEEK_END
_LONGEST_PATH, _SLASH = 4096, ord("/")


def read_file(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, READ_FILE)
    batch = record(row.batch, FILE_BATCH)
    descriptor = open_file(batch.root, row.name, 0)
    if descriptor < 0:
        return DECLINED
    if batch.fstat:  # first, so that a write during the read counts as a change
        row.changed = _change_time(batch.fstat, descriptor, batch.time_word)
    status = _read_all(descriptor, batch, operand(operands, 0))
    close_file(descriptor)
    return status


def check_file(row_address: int, operands: int, workspace: int) -> int:
    row, path = record(row_address, READ_FILE), stack_bytes(_LONGEST_PATH)
    batch = record(row.batch, FILE_BATCH)
    if row.changed == 0 or not _join(path, batch.root, row.name):
        return DECLINED
    is_same = _change_time(batch.stat, address_of(path), batch.time_word) == row.changed
    return DONE if is_same else DECLINED


@inline
def _change_time(function: int, file: int, time_word: int) -> int:
    """Returns, by `stat` or `fstat`, when a file was last written or replaced, or else zero."""
    words = view(stack_bytes(STAT_BYTES), np.int64)
    has_failed = call_address(function, file, address_of(words), 0) & 0xFFFFFFFF
    return 0 if has_failed else words[time_word + 2] * 1_000_000_000 + words[time_word + 3]


@inline
def open_file(root: int, name: int, flags: int) -> int:
    """Opens `name` within `root`, both addresses of C strings. Returns -1 on failure."""
    path = stack_bytes(_LONGEST_PATH)
    return open_path(address_of(path), flags) if _join(path, root, name) else -1


@inline
def _join(path: Span, root: int, name: int) -> bool:
    """Writes the path of `name` within `root`. Returns whether it fits."""
    is_absolute = span(name, 1, np.uint8)[0] == _SLASH
    return _append(path, 0 if is_absolute else _append(path, 0, root), name) < path.size


@inline
def open_path(path: int, flags: int) -> int:
    return _open(path, _FLAGS | flags)


@inline
def size_of_file(descriptor: int) -> int:
    return _seek(descriptor, 0, _END)


@inline
def _append(path: Span, length: int, text_address: int) -> int:
    """Appends a C string. Returns the new length, which is `path.size` if it does not fit."""
    text = span(text_address, path.size, np.uint8)
    for index in range(path.size - length):
        path[length + index] = text[index]
        if text[index] == 0:
            return length + index
    return path.size


@inline
def _read_all(descriptor: int, batch: Record, target: Record) -> int:
    size = size_of_file(descriptor)
    if not 0 < size <= min(batch.capacity, batch.largest):
        return DECLINED
    start = atomic_add(batch, "used", round_up(size, 64))
    if start + size > batch.capacity:
        return DECLINED
    done = 0
    while done < size:
        count = read_at(descriptor, batch.arena + start + done, size - done, done)
        if count <= 0:
            return DECLINED
        done += count
    target.address = batch.arena + start
    target.size = size
    return DONE

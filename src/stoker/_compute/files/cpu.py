"""Reads a file with POSIX calls. On any trouble Python tries again, and explains what is wrong."""

import os

import numpy as np
from numba import types

from stoker._compute.files.plan import FILE_BATCH, PROBE_BYTES, READ_FILE, STAT_BYTES
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, record, span, stack_bytes, view
from stoker._jit.records import BUFFER, DECLINED, DONE
from stoker._jit.system import atomic_add, call_address, operand, reserve, round_up

_int, _long = types.intc, types.int64
_open = types.ExternalFunction("open", _int(_long, _int))
_seek = types.ExternalFunction("lseek", _long(_int, _long, _int))
read_at = types.ExternalFunction("pread", _long(_int, _long, _long, _long))
close_file = types.ExternalFunction("close", _int(_int))

# Opening a named pipe would otherwise wait for a writer.
_FLAGS = os.O_RDONLY | os.O_CLOEXEC | os.O_NONBLOCK
_END = os.SEEK_END
_LONGEST_PATH, _SLASH = 4096, ord("/")
_START_BYTES, _TRIAL_BYTES = 4096, 2 * BUFFER.itemsize


def read_file(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, READ_FILE)
    batch = record(row.batch, FILE_BATCH)
    descriptor = open_file(batch.root, row.name, 0)
    if descriptor < 0:
        return DECLINED
    if batch.fstat:  # first, so that a write during the read counts as a change
        row.changed = _change_time(batch.fstat, descriptor, batch.time_word)
    size = row.size = size_of_file(descriptor)
    is_read = 0 < size <= batch.largest and (
        _glimpse(descriptor, size, batch, operand(operands, 0), workspace)
        if batch.probe
        else _keep(descriptor, size, batch, operand(operands, 0))
    )
    close_file(descriptor)
    return DONE if is_read else DECLINED


def reread_file(row_address: int, operands: int, workspace: int) -> int:
    row, target = record(row_address, READ_FILE), operand(operands, 0)
    batch = record(row.batch, FILE_BATCH)
    descriptor = open_file(batch.root, row.name, 0)
    if descriptor < 0:
        return DECLINED
    is_read = _fill(descriptor, target)
    changed = _change_time(batch.fstat, descriptor, batch.time_word)
    close_file(descriptor)
    return DONE if is_read and changed == row.changed != 0 else DECLINED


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
def is_as_indexed(descriptor: int, row: Record) -> bool:
    if row.describe != 0:
        words = view(stack_bytes(STAT_BYTES), np.int64)
        words[row.time_word] = words[row.time_word + 1] = 0
        call_address(row.describe, descriptor, address_of(words), 0)
        if words[row.time_word] * 1_000_000_000 + words[row.time_word + 1] != row.modified:
            return False
    return size_of_file(descriptor) == row.file_size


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
def _keep(descriptor: int, size: int, batch: Record, target: Record) -> bool:
    if size > batch.capacity:
        return False
    start = atomic_add(batch, "used", round_up(size, 64))
    target.address, target.size = batch.arena + start, size
    return start + size <= batch.capacity and _fill(descriptor, target)


@inline
def _glimpse(descriptor: int, size: int, batch: Record, target: Record, workspace: int) -> bool:
    """Reads the file's start into the workspace, or all of it if the probe declines that."""
    memory, trial = reserve(workspace, size), view(stack_bytes(_TRIAL_BYTES), BUFFER)
    target.address, target.size = address_of(memory), min(size, _START_BYTES)
    if memory.size == 0:
        return False
    call_address(batch.read_ahead, descriptor, 0, size)  # so that a slow disk is asked only once
    if not _fill(descriptor, target):
        return False
    trial[0].address, trial[0].size = address_of(stack_bytes(PROBE_BYTES)), PROBE_BYTES
    trial[1].address, trial[1].size = target.address, target.size
    if call_address(batch.probe, 0, address_of(trial), 0) == DONE:
        return True
    target.size = size
    return _fill(descriptor, target)


@routine
def _fill(descriptor: int, target: Record) -> bool:
    done = 0
    while done < target.size:
        count = read_at(descriptor, target.address + done, target.size - done, done)
        if count <= 0:
            return False
        done += count
    return True

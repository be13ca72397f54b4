"""Reads a box out of an array in a file. On any trouble Python tries again, and explains it."""

import os

import numpy as np

from stoker._compute.files.cpu import close_file, open_file, read_at, size_of_file
from stoker._features.arrays.kernels import (
    READ_NATIVELY,
    REGION,
    REGION_AXIS,
    SKIP,
    START,
    START_BYTES,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import (
    Record,
    Span,
    address_of,
    part,
    record,
    span,
    split,
    stack_bytes,
    view,
)
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

_UNCACHED = getattr(os, "O_DIRECT", 0)
_PAGE = 4096  # uncached reads must be aligned to it, in the file and in memory
_BUFFER = 256 << 10  # stays in the processor's cache
_WIDEST_GAP = 8 << 10  # reading this much takes about as long as another call
_HEAD = REGION.itemsize


def read_start(row_address: int, operands: int, workspace: int) -> int:
    """Writes the file's size, and as many of its first bytes as fit."""
    row = record(row_address, START)
    if row.action == SKIP:
        return DONE
    descriptor = open_file(row.root, row.name, 0)
    if descriptor < 0:
        return DECLINED
    head, start = split(operand_bytes(operands, 0), 8)
    size = view(head, np.int64)[0] = size_of_file(descriptor)
    wanted = min(size, start.size)
    is_read = size > 0 and _fill(descriptor, part(start, 0, wanted), 0) == wanted
    close_file(descriptor)
    return DONE if is_read else DECLINED


def read_region(row_address: int, operands: int, workspace: int) -> int:
    row, target = record(row_address, REGION), operand_bytes(operands, 0)
    if row.action == SKIP or target.size == 0:
        return DONE
    if row.action != READ_NATIVELY:
        return DECLINED
    descriptor = open_file(row.root, row.name, _UNCACHED * row.is_uncached)
    if descriptor < 0:
        return DECLINED
    axes = span(row_address + _HEAD, row.ndim, REGION_AXIS)
    is_same_file = size_of_file(descriptor) == row.file_size and _has_header(descriptor, row)
    is_read = is_same_file and _read_runs(descriptor, row, axes, target, workspace)
    close_file(descriptor)
    return DONE if is_read else DECLINED


@inline
def _has_header(descriptor: int, row: Record) -> bool:
    expected = span(row.header, row.header_size, np.uint8)
    found = part(stack_bytes(START_BYTES), 0, expected.size)
    is_same = _fill(descriptor, found, 0) == found.size
    for index in range(found.size):
        is_same &= found[index] == expected[index]
    return is_same


@inline
def _read_runs(descriptor: int, row: Record, axes: Span, target: Span, workspace: int) -> bool:
    """Reads the box into `target`, and returns whether that succeeded.

    A run is adjacent bytes. A block is runs that are so close that one call reads them all.
    """
    run, count = row.item_size, axes.size
    while count > 0 and axes[count - 1].stride == run:
        count -= 1
        run *= axes[count].extent
    block, runs_in_block = run, 1
    for axis in range(count - 1, -1, -1):
        if axes[axis].stride - block > _WIDEST_GAP:
            break
        block += (axes[axis].extent - 1) * axes[axis].stride
        runs_in_block *= axes[axis].extent
    memory = reserve(workspace, _BUFFER + _PAGE)
    if memory.size == 0:
        return False
    buffer = part(memory, -address_of(memory) & (_PAGE - 1), _BUFFER)
    alignment = _PAGE if row.is_uncached else 1
    held, held_end, block_end = 0, 0, 0  # offsets in the file
    for index in range(target.size // run):
        offset, rest = row.first, index
        for axis in range(count - 1, -1, -1):
            offset += rest % axes[axis].extent * axes[axis].stride
            rest //= axes[axis].extent
        output = part(target, index * run, run)
        if runs_in_block == 1 and not row.is_uncached:
            if _fill(descriptor, output, offset) < run:
                return False
            continue
        if offset >= block_end:
            block_end = offset + block
        while output.size > 0:
            if offset >= held_end:
                held = offset & -alignment
                size = min(round_up(block_end - held, alignment), _BUFFER)
                held_end = held + read_at(descriptor, address_of(buffer), size, held)
                if held_end <= offset:
                    return False
            size = min(output.size, held_end - offset)
            copy_bytes(output, part(buffer, offset - held, size), size)
            output, offset = split(output, size)[1], offset + size
    return True


@inline
def _fill(descriptor: int, target: Span, offset: int) -> int:
    done = 0
    while done < target.size:
        count = read_at(descriptor, address_of(target) + done, target.size - done, offset + done)
        if count <= 0:
            break
        done += count
    return done

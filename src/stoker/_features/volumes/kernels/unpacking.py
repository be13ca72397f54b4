"""Inflates and checks a volume's file. On any trouble Python tries again, and explains it."""

import numpy as np

from stoker._features.images.kernels.png.chunks import crc32
from stoker._features.images.kernels.png.inflate import STREAM_PADDING, TABLES_BYTES, inflate
from stoker._features.volumes.kernels import ID_TOLERANCE, LARGEST_ID, UNPACK
from stoker._jit.bits import number
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, floor, part, record, split, view
from stoker._jit.elements import load_real, type_sizes
from stoker._jit.records import DECLINED, DONE, FLOAT32, FLOAT64
from stoker._jit.system import copy_bytes, fill_bytes, operand_bytes, reserve

_HEADER, _TRAILER = 10, 8  # the bytes around a gzip stream
_HAS_NAME = 8  # the only flag that common tools set
_ZLIB_METHOD, _ZLIB_FLAGS = 0x78, 0x9C


def unpack(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, UNPACK)
    target, file = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if row.is_swapped:
        return DECLINED
    if not row.is_gzip:
        copy_bytes(target, file, row.end)
    elif not _gunzip(target, row.end, file, workspace):
        return DECLINED
    if row.has_ids and not _are_ids(part(target, row.offset, row.end - row.offset), row):
        return DECLINED
    return DONE


@inline
def _gunzip(target: Span, size: int, file: Span, workspace: int) -> bool:
    """Whether the file is one gzip member of `size` bytes with the right checksum."""
    start, end = _HEADER, file.size - _TRAILER
    if end <= start or file[3] & ~_HAS_NAME or number(file, end + 4, 4, False) != size & 0xFFFFFFFF:
        return False
    if file[3]:
        while start < end - 1 and file[start] != 0:
            start += 1
        start += 1
    length = end - start
    memory = reserve(workspace, TABLES_BYTES + 2 + length + STREAM_PADDING)
    if memory.size == 0:
        return False
    # The inflater wants zlib's header before the stream, and padding after it.
    tables, stream = split(memory, TABLES_BYTES)
    stream[0], stream[1] = _ZLIB_METHOD, _ZLIB_FLAGS
    copy_bytes(part(stream, 2, length), part(file, start, length), length)
    fill_bytes(part(stream, 2 + length, STREAM_PADDING), 0)
    if not inflate(target, stream, tables):
        return False
    return crc32(part(target, 0, size)) == number(file, end, 4, False)


@inline
def _is_id(value: float) -> bool:
    return (abs(value - floor(value + 0.5)) <= ID_TOLERANCE) & (abs(value) <= LARGEST_ID)


@inline
def _are_whole(reals: Span, slope: float, shift: float) -> bool:
    wrong = 0
    for index in range(reals.size):
        wrong += not _is_id(np.float64(reals[index]) * slope + shift)
    return wrong == 0


@routine
def _are_ids(voxels: Span, row: Record) -> bool:
    if row.type == FLOAT32:
        return _are_whole(view(voxels, np.float32), row.slope, row.shift)
    if row.type == FLOAT64:
        return _are_whole(view(voxels, np.float64), row.slope, row.shift)
    wrong = 0
    for index in range(voxels.size // type_sizes()[row.type]):
        wrong += not _is_id(load_real(voxels, index, row.type) * row.slope + row.shift)
    return wrong == 0

"""TFRecord files, and the features of the `tf.train.Example`s in them.

A file is records one after another, each framed by its length and two checksums.
"""

import numbers
import operator
from array import array
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from stoker._core.enums import DALIDataType
from stoker._core.spellings import own_type
from stoker._features.containers.formats.archives import (
    Format,
    read_at,
    read_pairs,
    reporting,
    require_fitting,
)
from stoker._features.containers.kernels import CRC32C_POLYNOMIAL, CRC_MASK
from stoker._io.index_cache import Arrays, Report, compact

INT64, STRING, FLOAT32 = range(3)
TYPE_NAMES = ("int64", "string", "float32")
_MOST_ELEMENTS = 1 << 31

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type

_HEAD, _FRAME = 12, 16
_ONES = 0xFFFFFFFF


class Feature(NamedTuple):
    """A feature to read from each record, as `FixedLenFeature` or `VarLenFeature` makes it.

    It is plain data, so that graphs can be serialised.
    """

    is_fixed: bool
    shape: tuple[int, ...]
    dtype: int
    default_value: int | float | str


_OTHER_SPELLINGS = {DALIDataType.INT64: INT64, DALIDataType.FLOAT: FLOAT32, str: STRING}


def feature(is_fixed: bool, shape: Iterable[int], dtype: Any, default: Any) -> Feature:
    """Returns a checked Feature. A default of bytes is kept as text, with escapes if not UTF-8."""
    extents = tuple(map(operator.index, shape))
    if not isinstance(dtype, int | np.integer):
        dtype = _OTHER_SPELLINGS.get(own_type(dtype, "dtype"), str(dtype))
    if dtype not in (INT64, STRING, FLOAT32):
        raise ValueError(f"a feature's type must be tfrecord.int64, float32 or string; got {dtype}")
    count = np.prod(extents, dtype=np.float64)
    if min(extents, default=1) < (0 if is_fixed else 1) or count > _MOST_ELEMENTS:
        raise ValueError(f"a feature cannot have the shape {list(extents)}")
    if dtype == STRING and count > 1:
        raise ValueError("a string feature can have no shape; for several, use a VarLenFeature")
    if isinstance(default, bytes):
        default = default.decode(errors="surrogateescape")
    expected, plain = [(numbers.Integral, int), (str, str), (numbers.Real, float)][dtype]
    if not isinstance(default, expected):
        raise TypeError(f"the default value must be of type {TYPE_NAMES[dtype]}, got {default!r}")
    if dtype == INT64 and not -(2**63) <= plain(default) < 2**63:
        raise ValueError(f"the default value must fit in 64 bits, got {default}")
    return Feature(bool(is_fixed), extents, int(dtype), plain(default))


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    return 0, len(data)


def first_fields(message: memoryview) -> Iterator[memoryview]:
    """Yields each string or message that is a message's field 1, up to any damage."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == _DELIMITED:
            size, at = _varint(message, at)
            if tag >> 3 == 1 and size <= len(message) - at:
                yield message[at : at + size]
            at += size
        elif tag & 7 == _VARINT:
            at = _varint(message, at)[1]
        else:
            at += _FIXED_SIZES.get(tag & 7, len(message))


def feature_names(example: memoryview) -> set[str]:
    entries = (entry for features in first_fields(example) for entry in first_fields(features))
    return {str(name, "utf-8", "replace") for entry in entries for name in first_fields(entry)}


@cache
def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [crc >> 1 ^ (crc & 1) * CRC32C_POLYNOMIAL for crc in table]
    return table


def checksum(data: bytes) -> bytes:
    """Returns the masked CRC-32C of a few bytes. It is slow; kernels check whole records."""
    table, crc = _crc_table(), _ONES
    for byte in data:
        crc = table[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= _ONES
    return (((crc >> 15 | crc << 17) + CRC_MASK) & _ONES).to_bytes(4, "little")


@lru_cache(maxsize=1024)  # small records, which come by the million, have few lengths
def _is_head(head: bytes) -> bool:
    return head[8:_HEAD] == checksum(head[:8])


def _scan(file: BinaryIO, size: int, report: Report) -> Arrays:
    starts, sizes, at, note = array("q"), array("q"), 0, reporting(report, size)
    while at < size:
        note(at)
        head = read_at(file, at, _HEAD)
        length = int.from_bytes(head[:8], "little") + _FRAME
        if len(head) == _HEAD and not _is_head(head):
            raise ValueError(f"record {len(starts)}, at byte {at}, has a damaged length")
        if at + length > size:
            raise ValueError(f"it is cut short in record {len(starts)}, at byte {at}")
        starts.append(at)
        sizes.append(length)
        at += length
    return {"starts": compact(starts), "sizes": compact(sizes)}


def read_index(file: BinaryIO, size: int, location: str) -> Arrays:
    numbers, starts, sizes = read_pairs(location, "a record's offset and size", size == 0)
    require_fitting(location, numbers, (starts >= 0) & (sizes >= 0) & (sizes <= size - starts))
    return {"starts": compact(starts), "sizes": compact(sizes)}


def message_of(record: memoryview) -> memoryview:
    return record[_HEAD : _HEAD - _FRAME]


def index_lines(file: BinaryIO, size: int, report: Report) -> Iterator[str]:
    arrays = _scan(file, size, report)
    return map("{} {}".format, arrays["starts"].tolist(), arrays["sizes"].tolist())


FORMAT = Format("tfrecord 1", "a TFRecord file", lambda head: not head or _is_head(head), _scan)

"""TFRecord: records one after another, each framed by its length and two checksums."""

from array import array
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import BinaryIO

from stoker._formats.containers import index_files
from stoker._formats.containers.archives import Format, read_at, reporting
from stoker._formats.index_cache import Arrays, compact
from stoker._formats.progress import Report
from stoker._kernels.containers.tables import CRC32C_POLYNOMIAL, CRC_MASK

_HEAD, _FRAME = 12, 16
_ONES = 0xFFFFFFFF


@cache
def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [crc >> 1 ^ (crc & 1) * CRC32C_POLYNOMIAL for crc in table]
    return table


def checksum(data: bytes) -> bytes:
    """For a few bytes. The workers check the records themselves."""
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
    numbers, starts, sizes = index_files.read_pairs(
        location, "a record's offset and size", size == 0
    )
    index_files.require_fitting(
        location, numbers, (starts >= 0) & (sizes >= 0) & (sizes <= size - starts)
    )
    return {"starts": compact(starts), "sizes": compact(sizes)}


def message_of(record: memoryview) -> memoryview:
    return record[_HEAD : _HEAD - _FRAME]


def index_lines(file: BinaryIO, size: int, report: Report) -> Iterator[str]:
    arrays = _scan(file, size, report)
    return map("{} {}".format, arrays["starts"].tolist(), arrays["sizes"].tolist())


FORMAT = Format("tfrecord 1", "a TFRecord file", lambda head: not head or _is_head(head), _scan)

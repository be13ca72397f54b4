"""MXNet's RecordIO. `containers/kernels/protobuf.py` describes a record."""

from array import array
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from stoker._features.containers.formats.archives import (
    Format,
    read_at,
    read_pairs,
    reporting,
    require_fitting,
)
from stoker._features.containers.kernels import RECORDIO_MAGIC
from stoker._io.index_cache import Arrays, Report, compact

_MAGIC = RECORDIO_MAGIC.to_bytes(4, "little")
_PART_HEAD = 8
_FINAL_ROLES = (0, 3)
_SUSPECT_SIZE = 16  # times the median


def _end_of_record(file: BinaryIO, size: int, start: int) -> int:
    at = start
    while len(head := read_at(file, at, _PART_HEAD)) == _PART_HEAD:
        if head[:4] != _MAGIC:
            raise ValueError(f"the record at byte {start} is damaged, or none begins there")
        role, length = divmod(int.from_bytes(head[4:], "little"), 1 << 29)
        at += _PART_HEAD + length + -length % 4
        if role in _FINAL_ROLES and at <= size:
            return at
    raise ValueError(f"it is cut short in the record at byte {start}")


def _scan(file: BinaryIO, size: int, report: Report) -> Arrays:
    edges, note = array("q", [0]), reporting(report, size)
    while edges[-1] < size:
        note(edges[-1])
        edges.append(_end_of_record(file, size, edges[-1]))
    return {"starts": compact(edges[:-1]), "sizes": compact(np.diff(edges))}


def read_index(before: int, after: int, file: BinaryIO, size: int, location: str) -> Arrays:
    """Reads an index file. Records are in the order of the file, whatever that of the lines.

    One index may count through several files, with `before` and `after` bytes around this one.
    """
    numbers, _, offsets = read_pairs(location, "a record's key and offset", size == 0)
    fits = (offsets >= 0) & (offsets < before + size + after)
    require_fitting(location, numbers, fits)
    starts = np.unique(offsets[(offsets >= before) & (offsets < before + size)]) - before
    sizes = np.diff(starts, append=size)
    if len(starts):
        # An index may leave records out, and so seem to give their bytes to a neighbour.
        suspects = np.flatnonzero(sizes > _SUSPECT_SIZE * np.median(sizes)).tolist()
        for record in {*suspects, len(starts) - 1}:
            sizes[record] = _end_of_record(file, size, int(starts[record])) - starts[record]
    return {"starts": compact(starts), "sizes": compact(sizes)}


def index_lines(file: BinaryIO, size: int, report: Report) -> Iterator[str]:
    arrays = _scan(file, size, report)
    return (f"{key}\t{start}" for key, start in enumerate(arrays["starts"].tolist()))


FORMAT = Format("recordio 1", "a RecordIO file", lambda head: head[:4] in (_MAGIC, b""), _scan)

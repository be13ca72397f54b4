"""Gets an archive's index: from the cache, from an index file, or by scanning it."""

import os
import reprlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.containers.formats import compression
from stoker._features.containers.formats.compression import Unpack, plain_copy
from stoker._io import index_cache, storage
from stoker._io.index_cache import Arrays, Report
from stoker._io.text import as_file_name, lines_of
from stoker._util.threads import check_wanted

_HEAD_SIZE = 512
_PROBING_BUFFER = 4096


def numbered_lines(location: str) -> Iterator[tuple[int, str]]:
    """Yields each line that is not blank, after its line number."""
    lines = enumerate(lines_of(location), 1)
    return ((number, as_file_name(line)) for number, line in lines if line.strip())


def bad_line(location: str, number: int, complaint: str) -> ValueError:
    return ValueError(f"its index {location}, line {number}: {complaint}")


def read_pairs(location: str, meaning: str, may_be_empty: bool) -> tuple[Array, Array, Array]:
    """The lines' numbers, and the two columns of whole numbers."""
    values = array("q")
    for number, line in numbered_lines(location):
        try:
            first, second = map(int, line.split())
            values.extend((number, first, second))
        except (ValueError, OverflowError):
            raise bad_line(location, number, f"{reprlib.repr(line)} must be {meaning}") from None
    if not (values or may_be_empty):
        raise ValueError(f"its index {location} is empty")
    numbers, firsts, seconds = np.array(values, np.int64).reshape(-1, 3).T
    return numbers, firsts, seconds


def outside(location: str, number: int) -> ValueError:
    complaint = "there is no such record; the archive is cut short, or is another one"
    return bad_line(location, number, complaint)


def require_fitting(location: str, numbers: Array, fits: Array) -> None:
    if not fits.all():
        raise outside(location, int(numbers[fits.argmin()]))


class Scattered(ValueError):
    """A record's bytes do not lie in one piece."""


class Format(NamedTuple):
    """A format of archives. `scan` gets the open file and its size; ValueError means broken."""

    kind: str  # names the arrays in the cache; raise its number whenever they change
    title: str
    recognises: Callable[[bytes], bool]  # by an archive's first bytes
    scan: Callable[[BinaryIO, int, Report], Arrays]
    gather: Unpack | None = None  # mends an archive for which `scan` raises Scattered


class IndexFile(NamedTuple):
    """An index file that the user gave, and the function that parses it."""

    location: str
    read: Callable[[BinaryIO, int, str], Arrays]
    variant: str = ""  # anything else that the result depends on


class Archive(NamedTuple):
    """An indexed archive. If it is compressed or sparse, `location` is that of a local copy."""

    location: str
    status: storage.Status
    arrays: Arrays


def statuses(locations: Sequence[str]) -> list[storage.Status]:
    if any(map(storage.is_url, locations)):
        return storage.map_concurrently(storage.status, locations)
    return list(map(storage.status, locations))


def open_archives(
    file_format: Format, locations: Sequence[str], indexes: Sequence[IndexFile] = ()
) -> list[Archive]:
    """Returns the archives with their indexes.

    Locations are absolute. There is an index file for each archive, or none at all.
    """
    involved = list(dict.fromkeys([*locations, *(index.location for index in indexes)]))
    known = dict(zip(involved, statuses(involved), strict=True))
    entries = []
    for at, location in enumerate(locations):
        index = indexes[at] if indexes else None
        files = [location, index.location] if index else [location]
        entries.append(
            index_cache.CacheEntry(
                file_format.kind + (index.variant if index else ""),
                {file: known[file] for file in files},
                partial(_build, file_format, location, known[location], index),
            )
        )
    archives = []
    for location, arrays in zip(locations, index_cache.load(entries), strict=True):
        file = location, known[location]
        with _naming(location):
            if arrays["is_compressed"]:
                file = plain_copy(*file, compression.decompressed, _unreported)
            if "is_gathered" in arrays and file_format.gather is not None:
                file = plain_copy(*file, file_format.gather, _unreported)
        archives.append(Archive(*file, arrays))
    return archives


def _unreported(share: float) -> None:
    check_wanted()


def _build(
    file_format: Format,
    location: str,
    status: storage.Status,
    index: IndexFile | None,
    report: Report,
) -> Arrays:
    with opened([file_format], location, status, report, is_probed=index is not None) as (
        _,
        file,
        size,
    ):
        facts = {"is_compressed": np.array(file.name != location)}
        if index is not None:
            return index.read(file, size, index.location) | facts
        try:
            return file_format.scan(file, size, report) | facts
        except Scattered:
            assert file_format.gather is not None
            path, plain = plain_copy(
                file.name, storage.status(file.name), file_format.gather, report
            )
        with storage.open_file(path) as copy:
            return (
                file_format.scan(copy, plain.size, report) | facts | {"is_gathered": np.array(True)}
            )


@contextmanager
def _naming(location: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{location}: {error}") from None


@contextmanager
def opened(
    formats: Sequence[Format],
    location: str,
    status: storage.Status,
    report: Report,
    is_probed: bool = False,
) -> Iterator[tuple[Format, BinaryIO, int]]:
    """Yields an archive's format, unpacked contents and their size. A ValueError gains its name."""

    def examined(plain: str, status: storage.Status) -> tuple[bytes, Format | None]:
        head = storage.read_range(plain, 0, min(_HEAD_SIZE, status.size), status).tobytes()
        return head, next(
            (file_format for file_format in formats if file_format.recognises(head)), None
        )

    with _naming(location):
        plain, (head, file_format) = location, examined(location, status)
        if file_format is None and compression.is_compressed(head):
            plain, status = plain_copy(location, status, compression.decompressed, report)
            head, file_format = examined(plain, status)
        if file_format is None:
            titles = " or ".join(file_format.title for file_format in formats)
            raise ValueError(f"it is not {titles}" if head else "it is empty")
        options = {"buffer_size": _PROBING_BUFFER} if is_probed else {}
        with storage.open_file(plain, status, **options) as file:
            yield file_format, file, status.size


def read_at(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start, os.SEEK_SET)
    return file.read(size)


def reporting(report: Report, size: int) -> Callable[[int], None]:
    """Returns a function that takes each record's offset, and reports progress once a megabyte."""
    last = -size

    def note(offset: int) -> None:
        nonlocal last
        if offset - last > 1 << 20:
            last = offset
            report(offset / size)

    return note

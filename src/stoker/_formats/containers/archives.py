"""Gets an archive's index: from the cache, from an index file, or by scanning it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from stoker._formats import index_cache, storage
from stoker._formats.containers import compression
from stoker._formats.index_cache import Arrays, Report

_HEAD_SIZE = 512
_PROBING_BUFFER = 4096


class Format(NamedTuple):
    """`scan` gets the open archive and its size, and raises ValueError if it is broken."""

    kind: str  # names the arrays in the cache; raise its number whenever they change
    title: str
    recognises: Callable[[bytes], bool]  # by an archive's first bytes
    scan: Callable[[BinaryIO, int, Report], Arrays]


class IndexFile(NamedTuple):
    location: str
    read: Callable[[BinaryIO, int, str], Arrays]
    variant: str = ""  # anything else that the result depends on


class Archive(NamedTuple):
    """`location` is where to read the records. For a compressed archive that is a local copy."""

    location: str
    status: storage.Status
    arrays: Arrays


def statuses(locations: Sequence[str]) -> list[storage.Status]:
    if any(map(storage.is_url, locations)):
        return storage.map_concurrently(storage.status, locations)
    return list(map(storage.status, locations))


def open_archives(
    form: Format, locations: Sequence[str], indexes: Sequence[IndexFile] = ()
) -> list[Archive]:
    """There is an index file for each archive, or none at all. Locations are absolute."""
    involved = list(dict.fromkeys([*locations, *(index.location for index in indexes)]))
    known = dict(zip(involved, statuses(involved), strict=True))
    entries = []
    for place, location in enumerate(locations):
        index = indexes[place] if indexes else None
        files = [location, index.location] if index else [location]
        entries.append(
            index_cache.Entry(
                form.kind + (index.variant if index else ""),
                {file: known[file] for file in files},
                partial(_build, form, location, known[location], index),
            )
        )
    archives = []
    for location, arrays in zip(locations, index_cache.load(entries), strict=True):
        status = known[location]
        if arrays["is_compressed"]:
            location = compression.unpacked(location, status, lambda share: None)
            status = storage.status(location)
        archives.append(Archive(location, status, arrays))
    return archives


def _build(
    form: Format, location: str, status: storage.Status, index: IndexFile | None, report: Report
) -> Arrays:
    with opened([form], location, status, report, is_probed=index is not None) as (_, file, size):
        arrays = index.read(file, size, index.location) if index else form.scan(file, size, report)
        return arrays | {"is_compressed": np.array(file.name != location)}


@contextmanager
def opened(
    forms: Sequence[Format],
    location: str,
    status: storage.Status,
    report: Report,
    is_probed: bool = False,
) -> Iterator[tuple[Format, BinaryIO, int]]:
    """An archive's format, its plain contents and their size. A ValueError gains its name."""

    def examined(plain: str, status: storage.Status) -> tuple[bytes, Format | None]:
        head = storage.read_range(plain, 0, min(_HEAD_SIZE, status.size), status).tobytes()
        return head, next((form for form in forms if form.recognises(head)), None)

    try:
        plain, (head, form) = location, examined(location, status)
        if form is None and compression.is_compressed(head):
            plain = compression.unpacked(location, status, report)
            status = storage.status(plain)
            head, form = examined(plain, status)
        if form is None:
            titles = " or ".join(form.title for form in forms)
            raise ValueError(f"it is not {titles}" if head else "it is empty")
        options = {"buffer_size": _PROBING_BUFFER} if is_probed else {}
        with storage.open_file(plain, status, **options) as file:
            yield form, file, status.size
    except ValueError as error:
        raise ValueError(f"{location}: {error}") from None


def read_at(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start, os.SEEK_SET)
    return file.read(size)


def reporting(report: Report, size: int) -> Callable[[int], None]:
    """Takes a place in a file of that size for each record, and passes a few of them on."""
    last = -size

    def note(place: int) -> None:
        nonlocal last
        if place - last > 1 << 20:
            last = place
            report(place / size)

    return note

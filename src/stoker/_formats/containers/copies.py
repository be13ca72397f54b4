"""An archive whose records cannot be read where they lie is unpacked once, into the cache."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from stoker._core.caches import make_private
from stoker._core.cancelling import check_wanted
from stoker._core.locks import turn
from stoker._core.redaction import redacted, unsigned
from stoker._formats import index_cache, limits, storage
from stoker._formats.progress import Report
from stoker._formats.saving import replacing

# Gives the plain contents of an open archive of that size, in chunks.
Unpack = Callable[[BinaryIO, int, Report], Iterator[bytes]]

_HARMLESS = 256 << 20  # bytes; up to here, neither the ratio nor the disk's room is minded
_SPARED_ROOM = 1 << 30
_ABANDONED_SECONDS = 600

_origins: dict[str, tuple[str, storage.Status, Unpack]] = {}  # of the copies in use, by path


def plain_copy(
    location: str, status: storage.Status, unpack: Unpack, report: Report
) -> tuple[str, storage.Status]:
    """Its path and status. Copies of the archive's earlier versions are removed."""
    folder = index_cache.cache_folder()
    if folder is None:
        raise OSError(
            f"{redacted(location)} must be unpacked; set STOKER_INDEX_DIR to a folder for that"
        )
    facts = unsigned(location), status
    name, version = (hashlib.sha256(repr(fact).encode()).hexdigest()[:24] for fact in facts)
    path = folder / f"{name}.{version}.data"
    _origins[str(path)] = location, status, unpack
    with turn(folder / name):
        if not path.exists():
            _remove_leftovers(path, name)
            _unpack(path, report)
        return str(path), storage.status(str(path))


def restore(location: str) -> None:
    """Unpacks a copy again if it has been removed. Does nothing for any other location."""
    if location not in _origins or (path := Path(location)).exists():
        return
    source, status, _ = _origins[location]
    restore(source)
    storage.require_unchanged(source, status)
    with turn(make_private(path.parent) / path.name.partition(".")[0]):
        if not path.exists():  # the other copies stay, or two readers would take turns for ever
            _unpack(path, lambda _: check_wanted())


def _unpack(path: Path, report: Report) -> None:
    (location, status, unpack), folder = _origins[str(path)], path.parent
    with storage.open_file(location, status) as source, replacing(path) as target:
        try:
            _write(unpack(source, status.size, report), target, status.size, folder)
        except OSError as error:
            raise OSError(f"{redacted(location)} cannot be unpacked in {folder}: {error}") from None
        # To those who read it, a copy that is made again must be no change.
        os.utime(target.name, ns=(time.time_ns(), status.modified))


def _write(chunks: Iterator[bytes], target: BinaryIO, packed_size: int, folder: Path) -> None:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        limits.UNPACKED_BYTES.check(size, "it unpacks to at least {}")
        if size > _HARMLESS:
            limits.UNPACKED_RATIO.check(size // packed_size, "it unpacks to at least {}")
            if shutil.disk_usage(folder).free < _SPARED_ROOM:  # checkpoints may need it
                raise OSError("the disk is nearly full; set STOKER_INDEX_DIR to another")
        target.write(chunk)
    target.flush()


def _remove_leftovers(copy: Path, name: str) -> None:
    """Older copies, and the halves that processes have left when they were killed."""
    for path in set(copy.parent.glob(f"{name}.*.data")) - {copy}:
        path.unlink(missing_ok=True)
    for path in copy.parent.glob(".*.data.*"):
        with suppress(OSError):
            if time.time() - path.stat().st_ctime > _ABANDONED_SECONDS:
                path.unlink()

"""Keeps the index of each file of a data set, and shows the progress of indexing.

An entry is a line of JSON, the arrays' bytes, and a checksum. It holds only numbers, so nothing in
it can run. One that is damaged, stale or of another version is built again.
"""

import hashlib
import json
import math
import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stoker._core.arrays import Array
from stoker._io import storage
from stoker._io.text import parse_json
from stoker._util.files import (
    entry_lock,
    make_private,
    private_folder,
    users_folder,
    write_atomically,
)
from stoker._util.redaction import unsigned
from stoker._util.threads import check_wanted

# Takes the share of a task that is done, from 0 to 1. Raises if the caller has given up.
Report = Callable[[float], None]

Arrays = dict[str, Array]  # of integers, reals or booleans

_FORMAT, _VERSION = "stoker-index", 1
_ALIGNMENT = 8


@contextmanager
def progress(counts: Sequence[int], note: str) -> Iterator[list[Report]]:
    """Yields a `Report` for each task. `counts` has the number of files in each.

    A terminal gets a bar. A log gets one line, and only if the wait is long.
    """
    from rich.console import Console
    from rich.progress import Progress

    console, shares, count = Console(stderr=True), [0.0] * len(counts), sum(counts)
    title = f"stoker: indexing {count} file{'s' * (count > 1)} ({note})"
    announce_at = math.inf if console.is_terminal else time.monotonic() + 1
    bar = Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    )
    task = bar.add_task(title, total=count)

    def report_of(index: int) -> Report:
        def report(share: float) -> None:
            nonlocal announce_at
            check_wanted()
            bar.advance(task, (share - shares[index]) * counts[index])
            shares[index] = share
            if time.monotonic() > announce_at:
                announce_at = math.inf
                print(title, file=sys.stderr)

        return report

    with bar:
        yield list(map(report_of, range(len(counts))))


@dataclass(frozen=True)
class CacheEntry:
    """An index, and what it is built from."""

    kind: str  # with any option that changes the arrays, and a number to raise when `build` does
    files: dict[str, storage.Status]  # by absolute location
    build: Callable[[Report], Arrays]
    count: int = 1  # of the files that the user thinks of it as

    def path(self) -> Path | None:
        """Returns the entry's file; None if it cannot be kept, as when staleness would not show."""
        folder = cache_folder() if all(it.has_version for it in self.files.values()) else None
        return folder and folder / f"{_digest([self.kind, *map(unsigned, self.files)])}.index"

    def stamp(self) -> str:
        return _digest([self.kind, *self.files.values()])


def cache_folder() -> Path | None:
    if chosen := os.environ.get("STOKER_INDEX_DIR"):
        return make_private(users_folder(Path(chosen).absolute(), "indexes"))
    return private_folder("indexes")


def load(entries: Sequence[CacheEntry]) -> list[Arrays]:
    """Returns each entry's arrays, which may be read-only. Concurrent processes share the work."""
    found = list(map(_stored, entries))
    missing = [index for index, arrays in enumerate(found) if arrays is None]
    if missing:
        is_remote = any(map(storage.is_url, entries[missing[0]].files))
        with progress([entries[index].count for index in missing], "done once") as reports:
            report_of = dict(zip(missing, reports, strict=True))
            # First those that no other process is building, and then the rest.
            for waits in (False, True):

                def obtain(index: int, waits: bool = waits) -> None:
                    if found[index] is None:
                        found[index] = _built(entries[index], report_of[index], waits)

                (storage.map_concurrently if is_remote else _map_in_turn)(obtain, missing)
    return [arrays for arrays in found if arrays is not None]


def _map_in_turn(function: Callable[[int], None], items: Sequence[int]) -> list[None]:
    return list(map(function, items))


def _stored(entry: CacheEntry) -> Arrays | None:
    if path := entry.path():
        with suppress(OSError):
            return decode(path.read_bytes(), entry.stamp())
    return None


def _built(entry: CacheEntry, report: Report, waits: bool) -> Arrays | None:
    path = entry.path()
    with entry_lock(path, waits) as is_ours:
        if not is_ours:
            return None
        if (arrays := _stored(entry)) is None:
            arrays = entry.build(report)
            if path is not None:
                with suppress(OSError):  # a full disk costs only time
                    write_atomically(path, encode(arrays, entry.stamp()))
    report(1)
    return arrays


def encode(arrays: Arrays, stamp: str) -> bytes:
    stored = {name: a.astype(a.dtype.newbyteorder("<"), copy=False) for name, a in arrays.items()}
    forms = {name: [array.dtype.str, array.shape] for name, array in stored.items()}
    head = json.dumps({"format": _FORMAT, "version": _VERSION, "stamp": stamp, "arrays": forms})
    parts = [head.encode() + b"\n", *(array.tobytes() for array in stored.values())]
    contents = b"".join(part + bytes(-len(part) % _ALIGNMENT) for part in parts)
    return contents + zlib.crc32(contents).to_bytes(4, "little")


def decode(contents: bytes, stamp: str) -> Arrays | None:
    if zlib.crc32(memoryview(contents)[:-4]).to_bytes(4, "little") != contents[-4:]:
        return None
    with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
        at = contents.index(b"\n") + 1
        head = parse_json(contents[:at])
        if (head["format"], head["version"], head["stamp"]) == (_FORMAT, _VERSION, stamp):
            arrays = {}
            for name, (dtype, shape) in head["arrays"].items():
                at += -at % _ALIGNMENT
                if not re.fullmatch(r"[<|][biuf][1248]", dtype):
                    return None
                arrays[name] = np.frombuffer(contents, dtype, math.prod(shape), at).reshape(shape)
                at += arrays[name].nbytes
            return arrays
    return None


def compact(numbers: Sequence[int] | Array) -> Array:
    """Returns numbers from zero up in the narrowest dtype that holds them and mixes with int64."""
    array = np.asarray(numbers, np.int64)
    most = int(array.max(initial=0))
    return array if most >> 32 else array.astype(np.min_scalar_type(most))


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]

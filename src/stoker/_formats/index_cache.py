"""Keeps the index of each file of a data set, so that the file is scanned only once.

An entry is a line of JSON, the arrays' bytes, and a checksum. It holds only numbers, so nothing in
it can run. One that is damaged, stale or of another version is built again.
"""

import hashlib
import json
import math
import os
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stoker._core.arrays import Array
from stoker._core.caches import make_private, private_folder, users_folder
from stoker._core.locks import turn
from stoker._core.redaction import unsigned
from stoker._formats import json_text, storage
from stoker._formats.progress import Report, progress
from stoker._formats.saving import write_atomically

Arrays = dict[str, Array]  # of integers, reals or booleans

_FORMAT, _VERSION = "stoker-index", 1
_ALIGNMENT = 8


@dataclass(frozen=True)
class Entry:
    """An index, and what it is built from."""

    kind: str  # with any option that changes the arrays, and a number to raise when `build` does
    files: dict[str, storage.Status]  # by absolute location
    build: Callable[[Report], Arrays]
    count: int = 1  # of the files that the user thinks of it as

    def path(self) -> Path | None:
        """Returns None if it cannot be kept, as when nothing would tell that it is stale."""
        folder = cache_folder() if all(it.has_version for it in self.files.values()) else None
        return folder and folder / f"{_digest([self.kind, *map(unsigned, self.files)])}.index"

    def stamp(self) -> str:
        return _digest([self.kind, *self.files.values()])


def cache_folder() -> Path | None:
    if chosen := os.environ.get("STOKER_INDEX_DIR"):
        return make_private(users_folder(Path(chosen).absolute(), "indexes"))
    return private_folder("indexes")


def load(entries: Sequence[Entry]) -> list[Arrays]:
    """Each entry's arrays, which may be read-only. Processes that ask at once share the work."""
    found = list(map(_stored, entries))
    missing = [place for place, arrays in enumerate(found) if arrays is None]
    if missing:
        is_remote = any(map(storage.is_url, entries[missing[0]].files))
        with progress([entries[place].count for place in missing], "done once") as reports:
            report_of = dict(zip(missing, reports, strict=True))
            # First those that no other process is building, and then the rest.
            for waits in (False, True):

                def obtain(place: int, waits: bool = waits) -> None:
                    if found[place] is None:
                        found[place] = _built(entries[place], report_of[place], waits)

                (storage.map_concurrently if is_remote else _map_in_turn)(obtain, missing)
    return [arrays for arrays in found if arrays is not None]


def _map_in_turn(function: Callable[[int], None], items: Sequence[int]) -> list[None]:
    return list(map(function, items))


def _stored(entry: Entry) -> Arrays | None:
    if path := entry.path():
        with suppress(OSError):
            return decode(path.read_bytes(), entry.stamp())
    return None


def _built(entry: Entry, report: Report, waits: bool) -> Arrays | None:
    path = entry.path()
    with turn(path, waits) as is_ours:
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
        head = json_text.loads(contents[:at])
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
    """Numbers from zero up, in the narrowest type that holds them and mixes with int64."""
    array = np.asarray(numbers, np.int64)
    most = int(array.max(initial=0))
    return array if most >> 32 else array.astype(np.min_scalar_type(most))


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]

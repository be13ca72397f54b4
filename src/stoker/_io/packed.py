"""Millions of lists or file names in one buffer, without a Python object for each."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._util.lazy import lazy
from stoker._util.redaction import DIGESTS_AS_WRITTEN, redacted, unsigned

_NAMES_PER_BLOCK = 1 << 14
_LONGEST_NAME = 1 << 15  # no system takes a longer path


@dataclass(frozen=True)
class Ragged:
    """Lists of different lengths. List `i` is `items[bounds[i] : bounds[i + 1]]`."""

    items: Array
    bounds: Array

    @classmethod
    def of_counts(cls, items: Array, counts: Array | list[int]) -> "Ragged":
        return cls(np.ascontiguousarray(items), np.cumsum(np.r_[0, counts], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def counts(self) -> Array:
        return np.diff(self.bounds)

    @property
    def owners(self) -> Array:
        """The list that each item is in."""
        return np.repeat(np.arange(len(self)), self.counts)

    def take(self, lists: Array) -> "Ragged":
        starts = self.bounds[lists]
        counts = self.bounds[lists + 1] - starts
        bounds = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=bounds[1:])
        indices = np.repeat(starts - bounds[:-1], counts) + np.arange(bounds[-1])
        return Ragged(self.items[indices], bounds)

    def merged(self, bounds: Array) -> "Ragged":
        """Joins the lists from each of these bounds to the next."""
        return Ragged(self.items, self.bounds[bounds])


def padded(strings: Sequence[Array | memoryview]) -> Array:
    """Returns a row for each string of bytes, with zeros after the shorter ones."""
    rows = np.zeros((len(strings), max(map(len, strings), default=0)), np.uint8)
    for row, string in zip(rows, strings, strict=True):
        row[: len(string)] = string
    return rows


class PathTable:
    """File names, from blocks of bytes in which each name ends with a NUL."""

    def __init__(self, blocks: Iterable[bytes], origin: str = "") -> None:
        """`origin` is the file that has listed them, for a message."""
        text, starts, width = bytearray(), [np.empty(0, np.uint8)], 1
        for block in blocks:
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == 0) + 1
            lengths = np.diff(ends, prepend=0)
            width = max(width, int(lengths.max(initial=0)))
            offset_type = np.min_scalar_type(len(text) + len(block))
            starts.append((ends - lengths + len(text)).astype(offset_type))
            text += block
        if width > _LONGEST_NAME:
            complaint = f"has a name of {width - 1} bytes, which no file can have"
            raise ValueError(f"{origin} {complaint}".lstrip())
        self._starts = np.concatenate(starts)
        self._text = text

    @classmethod
    def of_names(
        cls, names: Sequence[str | bytes | os.PathLike[str]], origin: str = ""
    ) -> "PathTable":
        firsts = range(0, len(names), _NAMES_PER_BLOCK)
        return cls((_block(names[first : first + _NAMES_PER_BLOCK]) for first in firsts), origin)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, record: int) -> str:
        start = int(self._starts[record])
        return os.fsdecode(bytes(self._text[start : self._text.index(0, start)]))

    def select(self, records: Array, root: str) -> "SelectedPaths":
        """Returns the names of `records`, with the relative ones taken from the folder `root`."""
        first = address_of(np.frombuffer(self._text, np.uint8))
        addresses = np.add(self._starts[records], first, dtype=np.int64)
        return SelectedPaths(self, records, root, addresses)

    def has_any_of(self, letters: bytes) -> bool:
        return any(letter in self._text for letter in letters)

    @lazy
    def has_urls(self) -> bool:
        return b"://" in self._text

    @property
    def digest(self) -> bytes:
        """A hash of the names, less credentials and absolute ones' shared folder, which change."""
        return self._digest if DIGESTS_AS_WRITTEN.get() else self._unsigned_digest

    @lazy
    def _unsigned_digest(self) -> bytes:
        if not (self.has_urls and (b"?" in self._text or b"@" in self._text)):
            return self._digest
        return PathTable.of_names([unsigned(self[record]) for record in range(len(self))])._digest

    @lazy
    def _digest(self) -> bytes:
        folder = b"\0" + self._shared_folder()
        digest = hashlib.sha256()
        for block in self._blocks():
            digest.update((b"\0" + block).replace(folder, b"\0"))
        return digest.digest()

    def _shared_folder(self) -> bytes:
        folder = os.fsencode(self[0]) if len(self) else b""
        if not os.path.isabs(folder):
            return b""
        while folder:
            folder = folder[: folder.rfind(os.sep.encode(), 0, -1) + 1]
            if self._text.count(b"\0" + folder) == len(self) - 1:
                break
        return folder

    def _blocks(self) -> Iterator[bytearray]:
        starts = self._starts[::_NAMES_PER_BLOCK].tolist()
        for start, end in zip(starts, [*starts[1:], len(self._text)], strict=True):
            yield self._text[start:end]


class SelectedPaths:
    """A file for each sample of a batch. `addresses` are those of the names, as C strings."""

    def __init__(self, table: PathTable, records: Array, root: str, addresses: Array) -> None:
        self.addresses, self.root = addresses, root
        self._table, self._records = table, records

    def __getitem__(self, sample: int, /) -> str:
        """Returns the name as it may be shown."""
        return redacted(self.name(sample))

    def name(self, sample: int) -> str:
        return self._table[self._records[sample]]


def _block(names: Sequence[str | bytes | os.PathLike[str]]) -> bytes:
    try:
        block = os.fsencode("\0".join(names) + "\0")  # type: ignore[arg-type]
    except TypeError:  # not all are strings
        block = b"\0".join(map(os.fsencode, names)) + b"\0"
    if block.count(0) != len(names):
        name = next(name for name in names if 0 in os.fsencode(name))
        raise ValueError(f"has a name with a NUL character in it: {name!r}")
    return block

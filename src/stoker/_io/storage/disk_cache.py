"""Blocks of remote objects on a local disk, which a user's processes may share."""

import hashlib
import os
import re
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._io.storage.locations import Status
from stoker._util.files import make_private, users_folder, write_atomically
from stoker._util.forking import PerProcess
from stoker._util.redaction import unsigned

BLOCK_SIZE = 1 << 20
_CHECKED = 64 << 10  # each such part has its own checksum, so a small read need not load a block
_SWEEPS = 16  # for each time that this process writes as much as the cache holds
_PAGE = 4096  # the least room that a file takes
_OURS = re.compile(r"\.?[0-9a-f]{40}(\.[0-9a-f]{8})?")  # a block, or one being written


class DiskCache:
    """A folder of blocks, from which the oldest are deleted first.

    A block is named after its object's version, so it is never stale.

    Its file holds its bytes, and then their checksums.
    """

    def __init__(self, folder: Path, size: int) -> None:
        if not size >= BLOCK_SIZE:
            raise ValueError(f"`cache_size` must be at least {BLOCK_SIZE} bytes, got {size}")
        self._folder = make_private(users_folder(folder, "blocks"))
        self._size = size
        self._allowance = 0  # the bytes that may be added before the next sweep
        self._lock = PerProcess(threading.Lock)

    def __reduce__(self) -> Any:
        return DiskCache, (self._folder.parent, self._size)

    def read(
        self, url: str, status: Status, start: int, size: int, fetch: Callable[[int, int], Array]
    ) -> Array:
        """Returns a range of an object. `fetch` gets the offset and size of each missing block."""
        contents = np.empty(size, np.uint8)
        for first in range(start - start % BLOCK_SIZE, start + size, BLOCK_SIZE):
            length = min(BLOCK_SIZE, status.size - first)
            skipped = max(start - first, 0)
            part = contents[first + skipped - start : first + length - start]
            name = hashlib.sha256(repr((unsigned(url), *status, first)).encode()).hexdigest()[:40]
            if not self._load(name, length, skipped, part):
                block = fetch(first, length)
                part[:] = block[skipped : skipped + len(part)]
                self._save(name, block)
        return contents

    def _load(self, name: str, length: int, skipped: int, part: Array) -> bool:
        first, end = skipped // _CHECKED, -(-(skipped + len(part)) // _CHECKED)
        with suppress(OSError), open(self._folder / name, "rb", buffering=0) as file:
            file.seek(first * _CHECKED)
            contents = file.read(size := min(end * _CHECKED, length) - first * _CHECKED)
            file.seek(length + 4 * first)
            if len(contents) == size and file.read(4 * (end - first)) == _checksums(name, contents):
                part[:] = np.frombuffer(contents, np.uint8, len(part), skipped % _CHECKED)
                return True
        return False

    def _save(self, name: str, block: Array) -> None:
        contents = block.tobytes()
        contents += _checksums(name, contents)
        room = max(len(contents), _PAGE)
        with suppress(OSError):  # a full disk must not end a run
            make_private(self._folder)  # it may have been deleted
            with self._lock.get():
                if room > self._allowance:
                    self._allowance = max(self._size // _SWEEPS, room)
                    self._sweep(self._size - self._allowance)
                self._allowance -= room
            write_atomically(self._folder / name, contents)

    def _sweep(self, kept: int) -> None:
        blocks = []
        with os.scandir(self._folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):  # another process is sweeping too
                    if _OURS.fullmatch(entry.name):
                        facts = entry.stat()
                        blocks.append((facts.st_mtime_ns, max(facts.st_size, _PAGE), entry.path))
        for _, room, path in sorted(blocks, reverse=True):
            kept -= room
            if kept < 0:
                Path(path).unlink(missing_ok=True)


def _checksums(name: str, contents: bytes) -> bytes:
    """Returns a CRC for each part, seeded with the name so that another block's bytes fail."""
    seed, view = zlib.crc32(name.encode()), memoryview(contents)
    starts = range(0, len(view), _CHECKED)
    return b"".join(zlib.crc32(view[at : at + _CHECKED], seed).to_bytes(4) for at in starts)

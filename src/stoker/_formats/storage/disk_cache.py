"""Blocks of remote objects on a local disk, which a user's processes may share."""

import hashlib
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from stoker._core.arrays import Array
from stoker._core.caches import make_private, users_folder
from stoker._formats.saving import write_atomically
from stoker._formats.storage.locations import Status

BLOCK_SIZE = 1 << 20
_SWEEPS = 16  # for each time that this process writes as much as the cache holds
_PAGE = 4096  # the least room that a file takes
_OURS = re.compile(r"\.?[0-9a-f]{40}(\.[0-9a-f]{8})?")  # a block, or one being written


class DiskCache:
    """A block is named after its object's version, so it is never stale. The oldest go first."""

    def __init__(self, folder: Path, size: int) -> None:
        if not size >= BLOCK_SIZE:
            raise ValueError(f"`cache_size` must be at least {BLOCK_SIZE} bytes, got {size}")
        self._folder = make_private(users_folder(folder, "blocks"))
        self._size = size
        self._allowance = 0  # the bytes that may be added before the next sweep
        self._lock, self._process = threading.Lock(), os.getpid()

    def read(
        self, url: str, status: Status, start: int, size: int, fetch: Callable[[int, int], Array]
    ) -> Array:
        """`fetch` gets the start and size of each block that is missing."""
        contents = np.empty(size, np.uint8)
        for first in range(start - start % BLOCK_SIZE, start + size, BLOCK_SIZE):
            length = min(BLOCK_SIZE, status.size - first)
            skipped = max(start - first, 0)
            part = contents[first + skipped - start : first + length - start]
            name = hashlib.sha256(repr((url, *status, first)).encode()).hexdigest()[:40]
            if not self._load(name, length, skipped, part):
                block = fetch(first, length)
                part[:] = block[skipped : skipped + len(part)]
                self._save(name, block)
        return contents

    def _load(self, name: str, length: int, skipped: int, part: Array) -> bool:
        with suppress(OSError), open(self._folder / name, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size == length:
                file.seek(skipped)
                return file.readinto(part.data) == len(part)
        return False

    def _save(self, name: str, block: Array) -> None:
        room = max(len(block), _PAGE)
        if self._process != os.getpid():  # one of the parent's threads may have held it
            self._lock, self._process = threading.Lock(), os.getpid()
        with suppress(OSError):  # a full disk must not end a run
            with self._lock:
                if room > self._allowance:
                    self._allowance = max(self._size // _SWEEPS, room)
                    self._sweep(self._size - self._allowance)
                self._allowance -= room
            write_atomically(self._folder / name, block.tobytes())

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

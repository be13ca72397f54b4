"""A pool of large buffers. Fresh memory costs a page fault for each page; reused memory none."""

import mmap
from collections import deque
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array, address_of, aligned_empty, view_memory

_SMALLEST_POOLED = 64 << 10
_HUGE_PAGES_FROM = 4 << 20
_IDLE_BATCHES = 8  # a buffer that goes unused for this many batches returns to the system


class _Block(NamedTuple):
    memory: Array
    address: int


class _Lease:
    """Owns a block while any array refers to it, and then hands it back."""

    def __init__(self, block: _Block, returned: deque[_Block]) -> None:
        self._block = block
        self._returned = returned

    def __del__(self) -> None:
        self._returned.append(self._block)


class MemoryPool:
    """Hands out aligned buffers. One thread allocates; any thread may drop a buffer."""

    def __init__(self) -> None:
        self._returned: deque[_Block] = deque()
        self._idle: list[tuple[_Block, int]] = []  # each with the batch in which it came back
        self._batch = 0

    def allocate(self, size: int) -> Array:
        if size < _SMALLEST_POOLED:
            return aligned_empty(size)
        block = self._reuse(size) or _map(size)
        return view_memory(block.address, (size,), np.uint8, _Lease(block, self._returned))

    def next_batch(self) -> None:
        self._batch += 1
        self._idle = [entry for entry in self._idle if self._batch - entry[1] < _IDLE_BATCHES]

    def _reuse(self, size: int) -> _Block | None:
        while self._returned:
            self._idle.append((self._returned.popleft(), self._batch))
        # Newest first, so that a surplus stays idle and is dropped.
        for index in reversed(range(len(self._idle))):
            if size <= len(self._idle[index][0].memory) <= size + size // 2:
                return self._idle.pop(index)[0]
        return None

    def close(self) -> None:
        self._idle = []
        # Buffers still in use go back to the old queue, which dies with the last of them.
        returned, self._returned = self._returned, deque()
        returned.clear()


def _map(size: int) -> _Block:
    """Maps pages directly, so that they leave the process when they are dropped."""
    capacity = size + size // 8  # ragged batches vary, and untouched pages are free
    options = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    try:
        pages = mmap.mmap(-1, capacity, **options)  # type: ignore[arg-type]
    except (OSError, OverflowError) as error:
        raise MemoryError(f"cannot allocate {size:,} bytes for the batch") from error
    if size >= _HUGE_PAGES_FROM:
        with suppress(AttributeError, OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    memory = np.frombuffer(pages, np.uint8)
    return _Block(memory, address_of(memory))

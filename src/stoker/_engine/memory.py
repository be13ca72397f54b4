"""A pool of large buffers. Fresh memory costs a page fault for each page; reused memory none."""

import mmap
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from stoker._core.arrays import Array, aligned_empty

_SMALLEST_POOLED = 64 << 10
_HUGE_PAGES_FROM = 4 << 20


@dataclass
class _Block:
    pages: mmap.mmap
    lease: "weakref.ref[Array]"  # every view keeps this array alive, so it dies with the last
    batch: int


class MemoryPool:
    """Hands out aligned buffers. Any thread may allocate one, or drop one."""

    def __init__(self, idle_batches: int = 16) -> None:
        """A buffer that is not handed out for `idle_batches` leaves the pool."""
        self._idle_batches, self._lock = idle_batches, threading.Lock()
        self._blocks: list[_Block] = []
        self._batch = 0
        self.most_bytes = 0

    @property
    def held_bytes(self) -> int:
        return sum(len(block.pages) for block in self._blocks)

    def allocate(self, size: int) -> Array:
        if size < _SMALLEST_POOLED:
            return aligned_empty(size)
        with self._lock:
            return self._lease(size)

    def _lease(self, size: int) -> Array:
        blocks = self._blocks
        # Always the first that fits, so that a surplus stays idle and is dropped.
        for block in blocks:
            if size <= len(block.pages) <= size + size // 2 and block.lease() is None:
                memory = np.frombuffer(block.pages, np.uint8, size)
                block.lease, block.batch = weakref.ref(memory), self._batch
                return memory
        pages = _map(size)
        memory = np.frombuffer(pages, np.uint8, size)
        blocks.append(_Block(pages, weakref.ref(memory), self._batch))
        self.most_bytes = max(self.most_bytes, self.held_bytes)
        return memory

    def next_batch(self) -> None:
        self._batch += 1
        if self._batch % self._idle_batches == 0:
            oldest = self._batch - self._idle_batches
            with self._lock:
                self._blocks = [it for it in self._blocks if it.batch >= oldest]

    def close(self) -> None:
        """Buffers that are in use stay valid, and are unmapped when they are dropped."""
        self._blocks = []


def _map(size: int) -> mmap.mmap:
    """Maps pages directly, so that they leave the process when they are dropped."""
    capacity = size + size // 8  # ragged batches vary, and untouched pages are free
    options = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    try:
        pages = mmap.mmap(-1, capacity, **options)
    except (OSError, OverflowError) as error:
        raise MemoryError(f"cannot allocate {size:,} bytes for the batch") from error
    if size >= _HUGE_PAGES_FROM:
        with suppress(AttributeError, OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return pages

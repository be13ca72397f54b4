"""Shared memory for one batch at a time.

A slot is a file without a name. So it needs no room in /dev/shm, and it is gone when the last
process that has it ends, however that happens. It begins with the order that workers are to fill.
"""

import ctypes
import mmap
import os
import pickle
import struct
import tempfile
import weakref
from typing import Any

import numpy as np

from stoker._core.arrays import Array

_DATA_START = 1 << 26  # what an order leaves unused takes no memory
_CLOSE_ON_EXEC = 1
_LENGTH = struct.Struct("q")
_CANCELLED_AT, _LENGTH_AT, _ORDER_AT = 0, 8, 16


def nameless_file() -> int:
    # From the C library, since conda's Python is built without `os.memfd_create`.
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    if create is not None and (descriptor := create(b"stoker", _CLOSE_ON_EXEC)) >= 0:
        return descriptor
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Slot:
    """One process's view of a slot."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._pages: mmap.mmap | None = None

    @property
    def size(self) -> int:
        return max(os.fstat(self.descriptor).st_size - _DATA_START, 0)

    def resize(self, size: int) -> None:
        """Also frees the pages, if the size changes."""
        if size != self.size:
            os.ftruncate(self.descriptor, _DATA_START)
            os.ftruncate(self.descriptor, _DATA_START + size)

    def memory(self) -> Array:
        if (size := self.size) == 0:
            return np.empty(0, np.uint8)
        if self._pages is None or len(self._pages) != size:
            self._pages = mmap.mmap(self.descriptor, size, offset=_DATA_START)
        return np.frombuffer(self._pages, np.uint8)

    def write_order(self, order: object) -> None:
        text = pickle.dumps(order, pickle.HIGHEST_PROTOCOL)
        if len(text) > _DATA_START - _ORDER_AT:
            raise ValueError("the batch has too many samples for worker processes")
        os.pwrite(self.descriptor, bytes(_LENGTH_AT) + _LENGTH.pack(len(text)) + text, 0)

    def cancel_order(self) -> None:
        os.pwrite(self.descriptor, b"\1", _CANCELLED_AT)

    def read_order(self) -> Any:
        """None if it was cancelled."""
        head = os.pread(self.descriptor, _ORDER_AT, 0)
        if head[_CANCELLED_AT]:
            return None
        (length,) = _LENGTH.unpack_from(head, _LENGTH_AT)
        return pickle.loads(os.pread(self.descriptor, length, _ORDER_AT))


class OwnedSlot(Slot):
    """The parent's view, which knows whether a batch still refers to the memory."""

    def __init__(self) -> None:
        super().__init__(nameless_file())
        self._lease: weakref.ref[Array] | None = None
        self._process = os.getpid()

    @property
    def is_lent(self) -> bool:
        return self._lease is not None and self._lease() is not None

    def lend(self) -> Array:
        """Every view keeps this array alive, so it dies with the last."""
        memory = self.memory()
        self._lease = weakref.ref(memory)
        return memory

    def __del__(
        self, getpid: Any = os.getpid, cut: Any = os.ftruncate, close: Any = os.close
    ) -> None:
        if hasattr(self, "_process"):
            if self._process == getpid() and not self.is_lent:
                cut(self.descriptor, 0)  # processes that were forked since have the file too
            close(self.descriptor)

"""A file object over anything that can give a range of its bytes."""

import io
import os
from collections.abc import Callable
from typing import Any

from stoker._core.arrays import Array


class RangedFile(io.RawIOBase):
    """`read_range` gets a start and a size. Unless the size is zero, they lie within the file.

    It may give fewer bytes, but at least one.
    """

    def __init__(self, read_range: Callable[[int, int], Array], size: int, name: str = "") -> None:
        self.name, self._read_range, self._size, self._place = name, read_range, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: Any, /) -> int:
        size = max(min(len(buffer), self._size - self._place), 0)
        contents = self._read_range(self._place, size)
        buffer[: len(contents)] = contents.data
        self._place += len(contents)
        return len(contents)

    def readall(self) -> bytes:
        contents = bytearray(max(self._size - self._place, 0))
        rest = memoryview(contents)
        while rest and (count := self.readinto(rest)):
            rest = rest[count:]
        return bytes(contents)

"""The first directory of a TIFF structure, which is also the structure of EXIF."""

import re
import struct
from collections.abc import Mapping

from stoker._formats.images.model import CutShortError

SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]")
EXIF_PREFIX = b"Exif\0\0"
ORIENTATION = 0x0112

_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 16: "Q"}


class Directory:
    """The tags that hold integers."""

    def __init__(self, file: bytes) -> None:
        self._file = file
        self._order = "<" if file.startswith(b"II") else ">"
        self._entries: dict[int, tuple[str, int]] = {}  # the values' struct format and offset
        is_big = b"+" in file[2:4]
        word, word_size = ("Q", 8) if is_big else ("I", 4)
        (start,) = self._read(word, word_size)
        (entry_count,) = self._read("Q" if is_big else "H", start)
        first, entry_size = start + (8 if is_big else 2), 4 + 2 * word_size
        end = first + entry_count * entry_size
        self.is_whole = end <= len(file)
        for entry in range(first, min(end, len(file) - entry_size + 1), entry_size):
            tag, kind, count, offset = self._read(f"HH{word}{word}", entry)
            if (code := _INTEGER_CODES.get(kind)) and count:
                is_inline = count * struct.calcsize(code) <= word_size
                place = entry + 4 + word_size if is_inline else offset
                self._entries.setdefault(tag, (f"{count}{code}", place))

    def _read(self, format: str, offset: int) -> tuple[int, ...]:
        if offset > len(self._file):
            raise CutShortError
        return struct.unpack_from(self._order + format, self._file, offset)

    def values(self, tag: int) -> tuple[int, ...]:
        return self._read(*self._entries[tag]) if tag in self._entries else ()

    def value(self, tag: int, default: int | None = None) -> int:
        if values := self.values(tag):
            return values[0]
        if default is None:
            raise ValueError(f"it lacks the required tag {tag}")
        return default

    @property
    def orientation(self) -> int:
        value = self.value(ORIENTATION, 1)
        return value if 1 <= value <= 8 else 1

    def edited(self, changes: Mapping[int, int]) -> bytes:
        """The file, with a new first value for each of these tags that it has."""
        file = bytearray(self._file)
        for tag in changes.keys() & self._entries.keys():
            format, offset = self._entries[tag]
            struct.pack_into(self._order + format[-1], file, offset, changes[tag])
        return bytes(file)


def exif_orientation(exif: bytes) -> int:
    """Malformed EXIF is common and no reason to refuse an image, so it counts as upright."""
    exif = exif.removeprefix(EXIF_PREFIX)
    try:
        return Directory(exif).orientation if SIGNATURE.match(exif) else 1
    except (struct.error, CutShortError):
        return 1

"""The directories of a TIFF structure, which is also the structure of EXIF."""

import re
import struct
from collections.abc import Mapping, Sequence

from stoker._features.images.formats.model import CutShortError

SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]")
EXIF_PREFIX = b"Exif\0\0"
ORIENTATION = 0x0112

_SHORT = 3
_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 16: "Q"}


class Directory:
    """One directory of a TIFF structure. Only the tags that hold integers can be read."""

    def __init__(self, file: bytes, start: int | None = None) -> None:
        """`start` is the directory's offset; by default, that of the first."""
        self._file = file
        self._order = "<" if file.startswith(b"II") else ">"
        self._entries: dict[int, tuple[str, int]] = {}  # the values' struct format and offset
        is_big = b"+" in file[2:4]
        word, word_size = ("Q", 8) if is_big else ("I", 4)
        self._word, self._count = word, "Q" if is_big else "H"
        self.start = start = self._read(word, word_size)[0] if start is None else start
        (entry_count,) = self._read(self._count, start)
        first, entry_size = start + (8 if is_big else 2), 4 + 2 * word_size
        end = first + entry_count * entry_size
        self.is_whole = end <= len(file)
        self.next_start = self._read(word, end)[0] if end + word_size <= len(file) else 0
        self._entry_offsets = range(first, end, entry_size)
        for entry in range(first, min(end, len(file) - entry_size + 1), entry_size):
            tag, kind, count, offset = self._read(f"HH{word}{word}", entry)
            if (code := _INTEGER_CODES.get(kind)) and count:
                is_inline = count * struct.calcsize(code) <= word_size
                value_offset = entry + 4 + word_size if is_inline else offset
                self._entries.setdefault(tag, (f"{count}{code}", value_offset))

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

    def append_to(self, file: bytearray, link: int, changes: Mapping[int, int], added: int) -> int:
        """Adds a copy of itself to a copy of its file, and points the word at `link` to that.

        `changes` has a new first value for tags. Of those that it lacks, only `added` is written.
        Returns the offset of the copy's own link.
        """
        for tag in changes.keys() & self._entries.keys():
            format, offset = self._entries[tag]
            struct.pack_into(self._order + format[-1], file, offset, changes[tag])
        size, word = self._entry_offsets.step, self._order + self._word
        entries = {
            self._read("H", at)[0]: bytes(file[at : at + size]) for at in self._entry_offsets[::-1]
        }
        if added not in self._entries:
            entry = struct.pack(f"{self._order}HH{self._word}H", added, _SHORT, 1, changes[added])
            entries[added] = entry.ljust(size, b"\0")
        file += bytes(len(file) % 2)
        struct.pack_into(word, file, link, len(file))
        file += struct.pack(self._order + self._count, len(entries))
        file += b"".join(entries[tag] for tag in sorted(entries)) + struct.pack(word, 0)
        return len(file) - struct.calcsize(word)


def with_directories(
    file: bytes, edits: Sequence[tuple[Directory, Mapping[int, int]]], added: int
) -> bytes:
    """The file with only those directories, each changed as by `Directory.append_to`."""
    edited, link = bytearray(file), 8 if b"+" in file[2:4] else 4
    for directory, changes in edits:
        link = directory.append_to(edited, link, changes, added)
    return bytes(edited)


def exif_orientation(exif: bytes) -> int:
    """Returns EXIF's orientation. Malformed EXIF is common, so it counts as upright."""
    while exif.startswith(EXIF_PREFIX):  # some editors write it twice
        exif = exif.removeprefix(EXIF_PREFIX)
    try:
        return Directory(exif).orientation if SIGNATURE.match(exif) else 1
    except (struct.error, CutShortError):
        return 1

"""Reads a text file with a file name and a label on each line.

Besides DALI's `name label`, it takes what Windows and spreadsheets make of that. Where a line can
be read in two ways, the files on disk decide, and failing that it is an error.
"""

import codecs
import io
import os
import re
import reprlib
import sys
from collections.abc import Iterator

import numpy as np

from stoker._core.batch import Array
from stoker._formats.path_table import PathTable

_BLOCK_SIZE = 1 << 17
_DELIMITERS = ",;|\t"
_FILLER = _DELIMITERS + " \xa0"
_ORDINARY = bytes(set(range(256)) - set(b'\0\n "#' + _DELIMITERS.encode()))
_LABELS = np.iinfo(np.int32)

# The start of a reversed line, since only its end tells a separator from a part of the name.
# A label may end in ".0", but "1.000" could be a thousand.
_REVERSED_LABEL = re.compile(r'("?) *(?:00?\.)?([0-9]{1,20}[+-]?) *\1(\s*[,;|]\s*|\s+)')
_ENDS_IN_NUMBER = re.compile(r"[\s,;|][+-]?[0-9.]+$")
_EXTENSION = re.compile(r"\w\.[A-Za-z]\w{1,4}\b")

_show = reprlib.Repr()
_show.maxstring = 200


def read_file_list(path: str, root: str) -> tuple[PathTable, Array]:
    """The names and labels in the list at `path`. Relative names are taken from `root`."""
    parser = _Parser(path, root)
    labels = []

    def name_blocks() -> Iterator[bytes]:
        for text in _blocks_of_lines(path):
            names, numbers = parser.parse(text)
            labels.append(numbers)
            yield names

    paths = PathTable(name_blocks())
    if len(paths) == 0:
        raise ValueError(f"{path} has no line with a file name and a label")
    return paths, np.concatenate(labels)


def _blocks_of_lines(path: str) -> Iterator[str]:
    with open(path, "rb") as file:
        encoding = _encoding(file.peek(4))
        try:
            # Names need not be valid text, any more than they need be on disk.
            with io.TextIOWrapper(file, encoding, "surrogateescape") as lines:
                while text := lines.read(_BLOCK_SIZE) + lines.readline():
                    # Lists that were joined together have byte-order marks in the middle too.
                    yield text.replace("\ufeff", "").removesuffix("\n") + "\n"
        except UnicodeError as error:
            raise ValueError(f"{path} is cut short or damaged: {error}") from None


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8" if start.startswith(codecs.BOM_UTF8) else sys.getfilesystemencoding()


class _Parser:
    def __init__(self, path: str, root: str) -> None:
        self._path, self._root = path, root
        self._line_number = 0
        self._has_records = False
        self._backslash_separates: bool | None = None

    def parse(self, text: str) -> tuple[bytes, Array]:
        """The NUL-terminated names and the labels in the next block of whole lines."""
        plain = _parse_plain(os.fsencode(text)) if self._has_records else None
        if plain is None:
            names, labels = self._parse_lines(text)
        else:
            names, labels = plain
            self._line_number += len(labels)
        return self._with_slashes(names), labels

    def _parse_lines(self, text: str) -> tuple[bytes, Array]:
        names, labels = [], []
        for line in text[:-1].split("\n"):
            self._line_number += 1
            try:
                record = self._parse_line(line.strip(_FILLER))
            except ValueError as error:
                place = f"{self._path}, line {self._line_number}"
                raise ValueError(f"{place}: {_show.repr(line)} {error}") from None
            if record is not None:
                self._has_records = True
                names.append(record[0])
                labels.append(record[1])
        return os.fsencode("\0".join([*names, ""])), np.array(labels, np.int32)

    def _parse_line(self, line: str) -> tuple[str, int] | None:
        if "\0" in line:
            raise ValueError("has a NUL character; the list must be text, in UTF-8")
        found = _REVERSED_LABEL.match(line[::-1])
        if found is None:
            if self._is_remark(line):
                return None
            raise ValueError("must be a file name and then a whole number, its label")
        name, label = line[: -found.end()], int(found[2][::-1])
        if len(name) > 2 and name[0] == name[-1] == '"' and '"' not in name[1:-1].replace('""', ""):
            name = name[1:-1].replace('""', '"')
        elif name.startswith("# ") and not self._exists(name):
            return None
        elif (doubt := self._doubt(name, found[3])) and not self._exists(name):
            raise ValueError(f"{doubt}, and there is no file {_show.repr(name)} in {self._root}")
        if not _LABELS.min <= label <= _LABELS.max:
            raise ValueError("has a label that does not fit in 32 bits")
        return name, label

    def _is_remark(self, line: str) -> bool:
        """Whether a line without a label is empty, a comment, or a heading above the records."""
        if not line.strip(_FILLER + '"\x1a') or line.startswith("# ") or line == "#":
            return True
        if self._has_records or _EXTENSION.search(line):
            return False
        ends = [found.start() for found in re.finditer(r"[\s,;|]|$", line)]
        return not any(self._exists(line[:end].strip('"')) for end in ends)

    def _doubt(self, name: str, separator: str) -> str | None:
        """Why the text before a label may be something other than one name."""
        if '"' in name:
            return "has a stray quote or more than two columns"
        delimiter = separator.strip() or ("\t" if "\t" in separator else None)
        if (delimiter and delimiter in name) or _ENDS_IN_NUMBER.search(name):
            return "seems to have more than two columns"
        if not self._has_records and not _EXTENSION.search(name):
            return "may be a heading, which must not end in a number"
        return None

    def _exists(self, name: str) -> bool:
        spellings = {name, name.replace("\\", "/")}
        return any(os.path.isfile(os.path.join(self._root, each)) for each in spellings)

    def _with_slashes(self, names: bytes) -> bytes:
        """A backslash parts folders, unless the first name with one exists as it is written."""
        if b"\\" not in names:
            return names
        if self._backslash_separates is None:
            first = next(name for name in names.split(b"\0") if b"\\" in name)
            path = os.path.join(self._root, os.fsdecode(first))
            self._backslash_separates = not os.path.lexists(path)
        return names.replace(b"\\", b"/") if self._backslash_separates else names


def _parse_plain(text: bytes) -> tuple[bytes, Array] | None:
    """The quick way, for lines that are all a simple name, one and the same separator, digits."""
    marks = text.translate(None, _ORDINARY)
    separator = marks[:1]
    if separator in b'\0\n"#' or marks != (separator + b"\n") * (len(marks) // 2):
        return None
    fields = text.replace(separator, b"\n").split(b"\n")
    names, labels = fields[:-1:2], fields[1::2]
    if not (all(names) and b"".join(labels).isdigit()) or "\xa0".encode() in text:
        return None
    try:
        return b"\0".join(names) + b"\0", np.fromiter(map(int, labels), np.int32, len(labels))
    except (ValueError, OverflowError):
        return None

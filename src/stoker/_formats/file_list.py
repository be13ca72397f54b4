"""Reads a text file with a file name and a label on each line.

Besides DALI's `name label`, it takes what Windows and spreadsheets make of that. Where a line can
be read in two ways, the files on disk decide, and failing that it is an error.
"""

import csv
import os
import re
import reprlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._formats import storage
from stoker._formats.path_table import PathTable
from stoker._formats.text import as_bytes, as_file_name, blocks_of_lines

_DELIMITERS = ",;|\t"
_FILLER = _DELIMITERS + " \xa0"
_LABELS = np.iinfo(np.int32)

LABEL = re.compile(r"([+-]?[0-9]{1,20})(?:\.00?)?")  # "1.000" could be a thousand
# Matched against a reversed line, since only its end tells a separator from a part of the name.
_LAST_FIELD = re.compile(r'("?) *([0-9.+-]+) *\1(\s*[,;|]\s*|\s+)')
EXTENSION = re.compile(r"\.[A-Za-z]\w{1,4}\b")
_ENDS_IN_EXTENSION = re.compile(r"\.[A-Za-z]\w*$")
# A plain line starts with no comment mark and no space; a no-break space begins with byte C2.
_PLAIN_LINES = re.compile(rb"(?:[^\s#\xc2][^\n]*\.[A-Za-z]\w*+[ ,;|\t][0-9]{1,9}\n)++")

NAME_TITLE = re.compile(r"((file|image|img)[ _]?)?(path|name)s?|(file|image)s?", re.IGNORECASE)
LABEL_TITLE = re.compile(r"(label|class|target)s?([ _]?(id|idx|index))?", re.IGNORECASE)

_show = reprlib.Repr()
_show.maxstring = 200


def read_file_list(path: str, root: str) -> tuple[PathTable, Array]:
    """The names and labels in the list at `path`. Relative names are taken from `root`."""
    parser = _Parser(path, root)
    labels = []

    def name_blocks() -> Iterator[bytes]:
        for text in blocks_of_lines(path):
            names, numbers = parser.parse(text)
            labels.append(numbers)
            yield names

    paths = PathTable(name_blocks(), path)
    if len(paths) == 0:
        raise ValueError(f"{path} has no line with a file name and a label")
    return paths, np.concatenate(labels)


class _Columns(NamedTuple):
    """Where the names and labels are in a table, by its header."""

    delimiter: str
    width: int
    name: int
    label: int

    @classmethod
    def of_header(cls, line: str) -> "_Columns | None":
        """None unless the titles are beyond doubt, and other than a name and then a label."""
        for delimiter in _DELIMITERS:
            titles = [title.strip(' "') for title in line.split(delimiter)]
            names = [at for at, title in enumerate(titles) if NAME_TITLE.fullmatch(title)]
            labels = [at for at, title in enumerate(titles) if LABEL_TITLE.fullmatch(title)]
            if len(names) == len(labels) == 1 and (len(titles), names) != (2, [0]):
                return cls(delimiter, len(titles), names[0], labels[0])
        return None

    def parse(self, line: str) -> tuple[str, int]:
        rows = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
        cells = [cell.strip() for cell in next(rows)]
        if len(cells) != self.width:
            raise ValueError(f"has {len(cells)} columns, but the header has {self.width}")
        label = LABEL.fullmatch(cells[self.label])
        if label is None or not cells[self.name]:
            raise ValueError(
                f"must have a file name in column {self.name + 1}, and a whole number in column "
                f"{self.label + 1}"
            )
        return cells[self.name], int(label[1])


class _Parser:
    def __init__(self, path: str, root: str) -> None:
        self._path, self._root = path, root
        self._line_number = 0
        self._has_records = False
        self._has_bare_names = False
        self._columns: _Columns | None = None
        self._backslash_separates: bool | None = None

    def parse(self, text: str) -> tuple[bytes, Array]:
        """The NUL-terminated names and the labels in the next block of whole lines."""
        plain = _parse_plain(as_bytes(text)) if self._columns is None else None
        if plain is None:
            names, labels = self._parse_lines(text)
        else:
            names, labels = plain
            self._line_number += len(labels)
            self._has_records = True
        return self._with_slashes(names), labels

    def _parse_lines(self, text: str) -> tuple[bytes, Array]:
        names, labels = [], []
        for line in text[:-1].split("\n"):
            self._line_number += 1
            try:
                record = self._parse_line(line)
            except (ValueError, csv.Error) as error:
                place = f"{self._path}, line {self._line_number}"
                raise ValueError(f"{place}: {_show.repr(line)} {error}") from None
            if record is not None:
                self._has_records = True
                names.append(record[0])
                labels.append(record[1])
        return as_bytes("\0".join([*names, ""])), np.array(labels, np.int32)

    def _parse_line(self, line: str) -> tuple[str, int] | None:
        if "\0" in line:
            raise ValueError("has a NUL character; the list must be text, in UTF-8")
        bare = line.strip(_FILLER)
        if not bare.strip(_FILLER + '"\x1a'):  # some DOS programs end a file with Ctrl-Z
            return None
        if self._columns is not None:
            record: tuple[str, int] | None = self._columns.parse(line)
        else:
            record = self._parse_pair(bare)
        if record is None and not self._has_records and not _is_comment(bare):
            self._columns = _Columns.of_header(line)
        if record is not None and not _LABELS.min <= record[1] <= _LABELS.max:
            raise ValueError("has a label that does not fit in 32 bits")
        return record

    def _parse_pair(self, line: str) -> tuple[str, int] | None:
        """A name and its label; None for a comment, or for a heading above the records."""
        last = _LAST_FIELD.match(line[::-1])
        label = last and LABEL.fullmatch(last[2][::-1])
        if not (last and label):
            if _is_comment(line) or self._is_heading(line):
                return None
            raise ValueError("must be a file name and then a whole number, its label")
        name, separator = line[: -last.end()], last[3]
        if len(name) > 2 and name[0] == name[-1] == '"' and '"' not in name[1:-1].replace('""', ""):
            name = name[1:-1].replace('""', '"')
        elif _is_comment(line):
            if not self._exists(name):
                return None
        elif _has_more_columns(name, separator):
            self._require_file(name, "seems to have more than two columns, or a stray quote")
        # Once one name without an extension has proved to be a file, the rest are trusted.
        if not self._has_bare_names and not _ENDS_IN_EXTENSION.search(name):
            self._require_file(name, "seems to be a title, a total or more than two columns")
            self._has_bare_names = True
        return name, int(label[1])

    def _is_heading(self, line: str) -> bool:
        """A first record with a bad label must not pass for one."""
        if self._has_records or EXTENSION.search(line):
            return False
        ends = [found.start() for found in re.finditer(r"[\s,;|]|$", line)]
        return not any(self._exists(line[:end].strip('"')) for end in ends)

    def _require_file(self, name: str, doubt: str) -> None:
        if not self._exists(name):
            raise ValueError(f"{doubt}: there is no file {_show.repr(name)} in {self._root}")

    def _exists(self, name: str) -> bool:
        return names_a_file(self._root, name)

    def _with_slashes(self, names: bytes) -> bytes:
        """A backslash parts folders, unless the first name with one exists as it is written."""
        if b"\\" not in names:
            return names
        if self._backslash_separates is None:
            first = next(name for name in names.split(b"\0") if b"\\" in name)
            path = storage.join(self._root, os.fsdecode(first))
            self._backslash_separates = not (os.path.lexists(path) or storage.is_file(path))
        return names.replace(b"\\", b"/") if self._backslash_separates else names


def names_a_file(root: str, text: str) -> bool:
    spellings = {text, text.replace("\\", "/")}
    return any(storage.is_file(storage.join(root, as_file_name(each))) for each in spellings)


def _is_comment(line: str) -> bool:
    return line == "#" or line.startswith("# ")


def _has_more_columns(name: str, separator: str) -> bool:
    delimiter = separator.strip() or ("\t" if "\t" in separator else None)
    return '"' in name or (delimiter is not None and delimiter in name)


def _parse_plain(text: bytes) -> tuple[bytes, Array] | None:
    """The quick way, for a block in which no line raises any doubt."""
    if b'"' in text or b"\0" in text or not _PLAIN_LINES.fullmatch(text):
        return None
    characters = np.frombuffer(text, np.uint8).copy()
    cursors = np.flatnonzero(characters == ord("\n"))
    keep = characters != ord("\n")
    labels = np.zeros(len(cursors), np.int32)
    # All lines are read backwards at once, each until it reaches its separator.
    cursors -= 1
    for power in range(9):
        digits = characters[cursors] - np.uint8(ord("0"))
        is_digit = digits < 10
        if not is_digit.any():
            break
        labels += digits * is_digit * np.int32(10**power)
        keep[cursors[is_digit]] = False
        cursors -= is_digit
    characters[cursors] = 0
    names = characters[keep].tobytes()
    has_more_columns = any(delimiter in names for delimiter in _DELIMITERS.encode())
    return None if has_more_columns else (names, labels)

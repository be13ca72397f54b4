"""Lists of files, with or without a label for each."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._io import storage
from stoker._io.packed import PathTable
from stoker._io.tables.layout import EXTENSION, NAME, NAME_TITLES, Column, has_extension
from stoker._io.tables.reading import Rows, Table
from stoker._io.text import as_bytes, as_file_name, is_file_name

_LABELS = np.iinfo(np.int32)
# "1.000" could be a thousand. Exponents are as `np.savetxt` writes.
_WHOLE = re.compile(r"[+-]?[0-9]{1,20}(\.00?|(\.[0-9]{1,30})?[eE]\+?[0-9]{1,2})?")
_ENDING = re.compile(rf"{EXTENSION}\0")
_NAME_OR_ID = Column(NAME.title, re.compile(rf"{NAME_TITLES}|(\w+ )?ids?"))

LABEL = Column("label", re.compile(r"(label|class|target)(e?s)?( ?(id|idx|index))?"), _WHOLE)


def read_file_list(path: str, root: str, suffix: str = "") -> tuple[PathTable, Array]:
    """Returns the names and the labels in a list. Relative names are taken from `root`."""
    advice = (
        ". A line must have a file name and a whole number; for other labels or more columns, "
        "give `label_columns`"
    )
    table, labels = Table(path, [NAME, LABEL], advice), []
    names = Names(table, suffix)

    def blocks() -> Iterator[bytes]:
        for rows in table:
            labels.append(whole_labels(table, rows))
            yield names.block(rows)

    paths = PathTable(blocks(), path)
    names.check_ids(root)
    return paths, np.concatenate(labels)


def read_name_list(path: str, root: str, suffix: str = "") -> PathTable:
    table = Table(path, [_NAME_OR_ID], ". A line must have a file name and nothing else")
    names = Names(table, suffix)
    paths = PathTable(map(names.block, table), path)
    names.check_ids(root)
    return paths


def path_table(names: Sequence[str], origin: str) -> PathTable:
    """Returns names from a text file as paths. A backslash separates folders."""
    return PathTable.of_names([as_file_name(name.replace("\\", "/")) for name in names], origin)


def whole_labels(table: Table, rows: Rows) -> Array:
    """Returns the second column as int32."""
    cells = rows.columns[1]
    if all(cells) and re.fullmatch(r"[0-9\n]*", digits := "\n".join(cells)):
        numbers = np.fromstring(digits, np.int64, sep="\n")
        if len(numbers) == len(cells) and 0 <= numbers.min() <= numbers.max() <= _LABELS.max:
            return numbers.astype(np.int32)
    labels = {}
    for cell in dict.fromkeys(cells):
        number = float(cell) if _WHOLE.fullmatch(cell) else math.nan
        if not (number.is_integer() and _LABELS.min <= number <= _LABELS.max):
            complaint = f"the label {cell[:80]!r} is not a whole number of 32 bits"
            raise table.error(rows.lines[cells.index(cell)], complaint)
        labels[cell] = int(number)
    return np.fromiter(map(labels.__getitem__, cells), np.int32, len(cells))


class Names:
    """The first column of a table, as the names of files. A backslash separates folders."""

    def __init__(self, table: Table, suffix: str) -> None:
        self._table, self._suffix = table, suffix
        self._first_id: tuple[int, str] | None = None

    def block(self, rows: Rows) -> bytes:
        """Returns the names in some rows, each with a NUL after it."""
        names = rows.columns[0]
        try:
            text = "\0".join(names).replace("\\", "/") + "\0"
            block = as_bytes(text.replace("\0", self._suffix + "\0") if self._suffix else text)
        except (TypeError, UnicodeError):
            text, block = "", b""
        if text.count("\0") != len(names) or not all(names):
            at = next(at for at, name in enumerate(names) if not is_file_name(name))
            complaint = f"{names[at]!r:.200} is not the name of a file"
            raise self._table.error(rows.lines[at], complaint)
        if self._first_id is None and not _have_extensions(text, names):
            pairs = zip(rows.lines, names, strict=True)
            self._first_id = next((pair for pair in pairs if not has_extension(pair[1])), None)
        return block

    def check_ids(self, root: str) -> None:
        """Refuses the table if its first name without an extension is not that of a file."""
        if self._first_id is None:
            return
        line, name = self._first_id
        path = storage.join(root, as_file_name(name.replace("\\", "/") + self._suffix))
        if not (storage.is_file(path) or os.path.lexists(path)):
            raise self._table.error(
                line,
                f"there is no file {path[:500]}. If the names lack their extension, give it as "
                "`suffix`; if the line is a title or a total, delete it",
            )


def _have_extensions(text: str, names: Sequence[Any]) -> bool:
    first = _ENDING.search(text)
    if first is not None and text.count(first[0]) == len(names):
        return True
    return len(_ENDING.findall(text)) == len(names)

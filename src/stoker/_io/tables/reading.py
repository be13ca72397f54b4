"""Reads a table a block of rows at a time, so that millions take little memory.

The text alone decides what a line means. Each is a row, or an error, unless it is empty, a title,
the header, or a comment that cannot be a row.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from stoker._io.tables.layout import (
    FILLER,
    INNER_EXTENSION,
    NUMBER,
    SPACES,
    Column,
    Line,
    LineError,
    TableLayout,
    find_layout,
    has_extension,
    is_empty,
    is_list,
    name_index,
    name_kind,
    split_row,
)
from stoker._io.text import as_bytes, blocks_of_lines, parse_json

_TAB, _NEWLINE, _SPACE = b"\t\n "
_ODD_SPACE = re.compile(r"[^\S \t\n]")
_IS_FILLER = np.array([chr(byte) in FILLER and byte < 128 for byte in range(256)])

Columns = Sequence[Sequence[str]]

_HEADER_SEARCH = 100  # lines


def is_json_lines(path: str) -> bool:
    return path.partition("?")[0].lower().endswith((".jsonl", ".ndjson"))


def name_column(first: Line, columns: Sequence[Column]) -> Column:
    """Returns the column of the file names, under the key that the first object has for them."""
    keys = list(_object(first))
    taken = [index for column in columns[1:] for index in column.find_all(keys)]
    try:
        return Column(keys[name_index(columns[0], keys, taken)])
    except ValueError as error:
        raise LineError(first, str(error)) from None


def columns_of(lines: Sequence[Line], columns: Sequence[Column]) -> list[Sequence[Any]]:
    entries = []
    with suppress(ValueError):  # one call is far quicker, but cannot name a bad line
        entries = parse_json("[" + ",".join([text for _, text in lines]) + "]")
    if len(entries) != len(lines) or {*map(type, entries)} != {dict}:
        entries = list(map(_object, lines))
    return [_cells(entries, column.title, lines) for column in columns]


def _object(line: Line) -> dict[str, Any]:
    try:
        entry = parse_json(line[1].strip())
    except ValueError as error:
        cause = getattr(error, "msg", error)
        raise LineError(line, f"is cut short or is not JSON: {cause}") from None
    if not isinstance(entry, dict):
        raise LineError(line, "must be a JSON object")
    return entry


def _cells(entries: list[dict[str, Any]], title: str, lines: Sequence[Line]) -> list[Any]:
    with suppress(KeyError):
        return [entry[title] for entry in entries]
    cells = []
    for entry, line in zip(entries, lines, strict=True):
        try:
            cells.append(_member(entry, title))
        except ValueError as error:
            raise LineError(line, str(error)) from None
    return cells


def _member(entry: dict[str, Any], title: str) -> Any:
    """Returns a member by title.

    'objects.bbox' is a member of a member, or of a list's items.
    """
    if title in entry:
        return entry[title]
    outer, _, inner = title.partition(".")
    value = entry.get(outer)
    if isinstance(value, dict):
        return _member(value, inner)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [_member(item, inner) for item in value]
    return list(entry.values())[Column(title).find(list(entry)) or 0]


def plain_columns(layout: TableLayout, text: str) -> Columns | None:
    """Returns the wanted columns, or None if the lines must be read one by one.

    It splits many lines at once, which is far quicker, if each is a row beyond doubt.
    """
    is_spaced = layout.separator == SPACES
    if "\0" in text or "\x1a" in text or layout.least < layout.width:
        return None
    if is_spaced and (layout.places[0] != 0 or '"' in text):
        return None
    columns = _split_quoted(text, layout.separator) if '"' in text else _split(text, layout)
    if len(columns) < layout.width or any(map(any, columns[layout.width :])):
        return None
    wanted = [[""] * len(columns[0]) if at is None else columns[at] for at in layout.places]
    if not all(wanted[0]) or (layout.header and layout.header[layout.places[0] or 0] in wanted[0]):
        return None
    if is_spaced or not layout.header:
        names = "\n".join(["", *wanted[0], ""])
        marks = [mark for mark in ",;|" if mark in names]
        if "\t" in names or ("#" in names and "\n#" in names):
            return None
        if any(f"{mark}\n" in names for mark in marks):
            return None
        if (marks or " " in names) and INNER_EXTENSION.search(names):
            return None
    return wanted


def _split(text: str, layout: TableLayout) -> Columns:
    data = np.frombuffer(bytearray(as_bytes("\n" + text)), np.uint8)
    controls = np.flatnonzero(data < _SPACE)
    breaks, tabs = controls[data[controls] == _NEWLINE], controls[data[controls] == _TAB]
    if len(breaks) + len(tabs) < len(controls) or (not text.isascii() and _ODD_SPACE.search(text)):
        return []
    is_spaced, width = layout.separator == SPACES, layout.width
    marks = np.flatnonzero(data <= _SPACE if is_spaced else data == ord(layout.separator))
    marks = marks[data[marks] != _NEWLINE]
    ends = marks.searchsorted(breaks)
    counts = np.diff(ends)
    if is_spaced and counts.min() >= width - 1:  # any others are within names
        marks = marks[(ends[1:, None] - np.arange(1, width)).ravel()]
    elif not is_spaced and counts.min() == counts.max():
        width = int(counts[0]) + 1
    else:
        return []
    edges = data[np.concatenate([marks - 1, marks + 1, breaks[1:] - 1, breaks[:-1] + 1])]
    if is_spaced and _IS_FILLER[edges].any():
        return []
    data[marks] = _NEWLINE
    cells = str(data[1:-1].data, "utf-8", "surrogateescape").split("\n")
    if (edges == _SPACE).any() or (layout.separator != "\t" and (edges == _TAB).any()):
        cells = list(map(str.strip, cells))
    return [cells[at::width] for at in range(width)]


def _split_quoted(text: str, delimiter: str) -> Columns:
    lines = text[:-1].split("\n")
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        columns = list(zip(*rows, strict=True)) if len(rows) == len(lines) else []
    except (csv.Error, ValueError):
        return []
    return [list(map(str.strip, cells)) for cells in columns]


class Rows(NamedTuple):
    """Some rows of a table: the line that each begins on, and the cells of each wanted column."""

    lines: Sequence[int]
    columns: Sequence[Sequence[Any]]


class Table:
    """A CSV file, a list separated by spaces, or JSON Lines. Its rows can be iterated once."""

    layout: TableLayout | None = None  # JSON has none

    def __init__(self, path: str, columns: Sequence[Column], advice: str = "") -> None:
        """`advice` follows a complaint about a line."""
        self.path, self._columns, self._advice = path, columns, advice
        blocks = blocks_of_lines(path)
        text = "".join(islice(blocks, 1))
        while is_empty(text) and (more := next(blocks, "")):
            text += more
        top = list(islice(_lines(text, 1), _HEADER_SEARCH))
        if not top:
            raise self._has_no_rows()
        is_json = is_json_lines(path) or re.match(r'\s*\{\s*"', top[0][1])
        with self._naming_lines():
            if is_json and not is_list(columns):
                self._columns = [name_column(top[0], columns), *columns[1:]]
                self._start = 1
            else:
                self.layout, self._start = find_layout(top, columns)
        self._blocks = filter(None, chain(text.split("\n", self._start - 1)[-1:], blocks))

    def __iter__(self) -> Iterator[Rows]:
        has_rows = False
        with self._naming_lines():
            for rows in self._json_rows() if self.layout is None else self._rows(self.layout):
                if rows.lines:
                    has_rows = True
                    yield rows
        if not has_rows:
            raise self._has_no_rows()

    def error(self, line: int, complaint: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {complaint}{self._advice}")

    def _has_no_rows(self) -> ValueError:
        return ValueError(f"{self.path} has no line with a file name")

    @contextmanager
    def _naming_lines(self) -> Iterator[None]:
        try:
            yield
        except LineError as error:
            raise ValueError(f"{self.path}, line {error.line[0]} {error}{self._advice}") from None

    def _json_rows(self) -> Iterator[Rows]:
        number = self._start
        for text in self._blocks:
            lines = list(_lines(text, number))
            number += text.count("\n")
            yield Rows([at for at, _ in lines], columns_of(lines, self._columns))

    def _rows(self, layout: TableLayout) -> Iterator[Rows]:
        number, taken = self._start, 0
        for block, following in pairwise(chain(self._blocks, [""])):
            if not (text := block[taken:]):
                taken = 0
            elif columns := plain_columns(layout, text):
                yield Rows(range(number, number + len(columns[0])), columns)
                number, taken = number + len(columns[0]), 0
            else:  # a quoted cell may run on into the following block
                both = text + following
                rows, end = _careful_rows(layout, both, len(text), number)
                yield rows
                number, taken = number + both.count("\n", 0, end), end - len(text)


def _lines(text: str, first: int) -> Iterator[Line]:
    return (line for line in enumerate(text.split("\n"), first) if not is_empty(line[1]))


def _careful_rows(layout: TableLayout, text: str, limit: int, number: int) -> tuple[Rows, int]:
    """Returns the rows that begin before `limit`, and where the next begins."""
    lines, rows, start = [], [], 0
    titles = layout.pick(list(layout.header)) if layout.header else None
    row: list[str] | None
    while start < limit:
        end = text.index("\n", start)
        line = text[start:end]
        try:
            if '"' in line and (spanning := _spanning_row(layout, text, start, end)):
                row, end = spanning
            else:
                row = None if is_empty(line) or _is_comment(layout, line) else layout.row(line)
        except ValueError as error:
            raise LineError((number, line), str(error)) from None
        if row is not None and row != titles:  # files that were joined repeat the header
            lines.append(number)
            rows.append(row)
        number, start = number + text.count("\n", start, end) + 1, end + 1
    return Rows(lines, list(zip(*rows, strict=True))), start


def _spanning_row(
    layout: TableLayout, text: str, start: int, line_end: int
) -> tuple[list[str], int] | None:
    """Returns a row with a line break in a quoted cell, and its end.

    Two stray quotes can look like such a cell, and would swallow the rows between them.
    """
    if layout.separator == SPACES:
        return None
    cells, end = split_row(text, start, layout.separator)
    if end == line_end:
        return None
    first, *others = (_kind_alone(layout, line) for line in text[start:end].split("\n"))
    if first and first in others:
        if layout.separator == "\t":  # which programs write without regard to quotes
            return None
        if first != "word":
            raise ValueError("has a quote that runs on over the next rows; close it or double it")
    return layout.pick(cells), end


def _kind_alone(layout: TableLayout, line: str) -> str | None:
    """Returns the `name_kind` of a line that could be a row by itself, or None."""
    try:
        return name_kind(layout.row(line)[0])
    except ValueError:
        return None


def _is_comment(layout: TableLayout, line: str) -> bool:
    if not (line := line.lstrip()).startswith("#"):
        return False
    if layout.separator != SPACES:
        is_cut_row = has_extension(line.lstrip("# ").split(" ")[0])
        return layout.separator not in line and not is_cut_row
    row: list[str] = []
    with suppress(ValueError):
        row = layout.row(line)
    if not row or (layout.width > 1 and not layout.header and not NUMBER.fullmatch(row[1])):
        return True
    if not line[1:2].isspace():
        return " " in row[0] and not has_extension(row[0])
    if has_extension(row[0]):
        raise ValueError("may be a row or a comment; delete it, or put its name in quotes")
    return True

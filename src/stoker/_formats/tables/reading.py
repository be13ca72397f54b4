"""Reads a table a block of rows at a time, so that millions take little memory.

The text alone decides what a line means. Each is a row, or an error, unless it is empty, a title,
the header, or a comment that cannot be a row.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from stoker._formats.tables import json_lines
from stoker._formats.tables.columns import Column
from stoker._formats.tables.headers import (
    Line,
    LineError,
    find_layout,
    is_empty,
    is_list,
    name_form,
)
from stoker._formats.tables.layout import NUMBER, SPACES, Layout, has_extension, split_row
from stoker._formats.tables.plain import plain_columns
from stoker._formats.text import blocks_of_lines

_HEADER_SEARCH = 100  # lines


class Rows(NamedTuple):
    """Some rows of a table: the line that each begins on, and the cells of each wanted column."""

    lines: Sequence[int]
    columns: Sequence[Sequence[Any]]


class Table:
    """A CSV file, a list parted by spaces, or JSON Lines. Its rows can be gone through once."""

    layout: Layout | None = None  # JSON has none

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
        is_json = json_lines.is_json_lines(path) or re.match(r'\s*\{\s*"', top[0][1])
        with self._naming_lines():
            if is_json and not is_list(columns):
                self._columns = [json_lines.name_column(top[0], columns), *columns[1:]]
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
            yield Rows([at for at, _ in lines], json_lines.columns_of(lines, self._columns))

    def _rows(self, layout: Layout) -> Iterator[Rows]:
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


def _careful_rows(layout: Layout, text: str, limit: int, number: int) -> tuple[Rows, int]:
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
    layout: Layout, text: str, start: int, line_end: int
) -> tuple[list[str], int] | None:
    """Returns a row with a line break in a quoted cell, and its end.

    Two stray quotes can look like such a cell, and would swallow the rows between them.
    """
    if layout.separator == SPACES:
        return None
    cells, end = split_row(text, start, layout.separator)
    if end == line_end:
        return None
    first, *others = (_form_alone(layout, line) for line in text[start:end].split("\n"))
    if first and first in others:
        if layout.separator == "\t":  # which programs write without regard to quotes
            return None
        if first != "word":
            raise ValueError("has a quote that runs on over the next rows; close it or double it")
    return layout.pick(cells), end


def _form_alone(layout: Layout, line: str) -> str | None:
    """Returns the form of the name in a line that could be a row by itself."""
    try:
        return name_form(layout.row(line)[0])
    except ValueError:
        return None


def _is_comment(layout: Layout, line: str) -> bool:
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

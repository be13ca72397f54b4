"""Finds a table's separator, its header and the columns that are wanted.

Lines above the first row are passed over only if they cannot be rows themselves.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from stoker._core.errors import suggestion

SPACES = " "  # as a separator: any run of spaces and tabs
DELIMITERS = ",;\t|"
FILLER = DELIMITERS + " \xa0\x1a"  # some DOS programs end a file with Ctrl-Z

EXTENSION = r"\.[0-9]?[A-Za-z]\w{0,9}"
NUMBER = re.compile(r"[+-]?([0-9]{1,18}[.,]?[0-9]{0,30}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
_ENDING = re.compile(rf"{EXTENSION}(\?\S*)?\Z")
INNER_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,4}[ \t,;|]")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')

_ANY_EXTENSION = re.compile(rf"\w{EXTENSION}\b|\){EXTENSION}\b")

Line = tuple[int, str]  # its line number and its text


class Column(NamedTuple):
    """A column that is wanted. The first of a table's is always that of the file names."""

    title: str
    synonyms: re.Pattern[str] | None = None  # given these, `title` serves only messages
    cell: re.Pattern[str] | None = None  # the pattern of its cells, where that is fixed
    is_optional: bool = False

    def find_all(self, titles: Sequence[str]) -> list[int]:
        """Returns the indices of the titles that mean this column, whatever case and spacing."""
        if self.synonyms:
            return [at for at, it in enumerate(titles) if self.synonyms.fullmatch(folded(it))]
        exact = [at for at, it in enumerate(titles) if it == self.title]
        return exact or [at for at, it in enumerate(titles) if folded(it) == folded(self.title)]

    def find(self, titles: Sequence[str]) -> int | None:
        places = self.find_all(titles)
        if len(places) > 1:
            raise ValueError(f"has {self.title!r} more than once")
        if not (places or self.is_optional):
            hint = suggestion(self.title, titles)
            raise ValueError(f"has no {self.title!r}, only {list(titles)[:50]}.{hint}")
        return places[0] if places else None


NAME_TITLES = r"((file|image|img) ?)?(path|name)s?|(file|image)s?"
NAME = Column("file name", re.compile(NAME_TITLES))


def folded(title: str) -> str:
    return re.sub(r"[\W_]+", " ", title).strip().casefold()


def name_index(name: Column, titles: Sequence[str], taken: Sequence[int | None]) -> int:
    """Returns the index of the column of file names: by its title, or else the only one left."""
    if name.synonyms is None:
        return name.find(titles) or 0
    others = [at for at, title in enumerate(titles) if title and at not in taken]
    likely = [at for at in name.find_all(titles) if at in others] or others
    if len(likely) != 1:
        choices = [titles[at] for at in likely[:50]]
        raise ValueError(f"is unclear; say with `name_column` which of {choices} has file names")
    return likely[0]


def has_extension(name: str) -> bool:
    return _ENDING.search(name) is not None


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf" *+{_QUOTED.pattern} *+(?![^{mark}\n])|[^{mark}\n]*+")


def split_row(text: str, start: int, delimiter: str) -> tuple[list[str], int]:
    """Returns the cells of the row that begins at `start`, and where it ends.

    A cell that is wholly and properly quoted is unquoted, and may span lines. Any other quote is
    part of the text.
    """
    match, cells = _cell_pattern(delimiter).match, []
    while cell := match(text, start):
        content = cell[0] if cell[1] is None else cell[1].replace('""', '"')
        cells.append(content.strip().strip("\0\x1a"))
        start = cell.end() + 1
        if text[cell.end() : start] != delimiter:
            break
    return cells, start - 1


@dataclass(frozen=True)
class TableLayout:
    """The separator of a table, and the index of each column that is wanted."""

    separator: str
    places: Sequence[int | None]  # None for an optional column that the header lacks
    least: int  # the fewest cells in a row
    width: int  # and the most
    header: Sequence[str] = ()

    @property
    def unused_titles(self) -> list[str]:
        return [title for at, title in enumerate(self.header) if title and at not in self.places]

    def row(self, line: str) -> list[str]:
        """Returns the wanted cells of one line. Raises ValueError if it is no row."""
        if self.separator == SPACES:
            return self.pick(self._split_at_spaces(line.strip(FILLER)))
        cells = split_row(line, 0, self.separator)[0]
        if self.separator == "\t" and len(cells) < self.least:  # the quotes were the text's own
            cells = [cell.strip() for cell in line.split("\t")]
        if not self.header and not line.lstrip().startswith('"'):
            _check_name(cells[0])
        return self.pick(cells)

    def pick(self, cells: list[str]) -> list[str]:
        if len(cells) < self.least or any(cells[self.width :]):
            count = self.least if len(cells) < self.least else self.width
            usual = f"the header has {self.width}" if self.header else f"a row has {count}"
            raise ValueError(f"has {len(cells)} column{'s' * (len(cells) != 1)}, but {usual}")
        return [cells[at] if at is not None and at < len(cells) else "" for at in self.places]

    def _split_at_spaces(self, line: str) -> list[str]:
        """Returns a line's cells.

        A name may have spaces, so those after it are split from the end.
        """
        if self.places[0] != 0:
            return [_unquoted(cell) for cell in line.split()]
        for count in range(self.width, self.least - 1, -1):
            cells = line.rsplit(None, count - 1)
            if len(cells) == count and all(map(NUMBER.fullmatch, cells[1:])):
                break
        if len(cells) > 2 and self.least < self.width:
            rest = line[len(cells[0]) :]
            if "\t\t" in rest or "\xa0" in rest:
                raise ValueError("has an empty cell, or a space within a number")
        if cells and not _QUOTED.fullmatch(cells[0]):
            _check_name(cells[0])
        return [_unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    return found[1].replace('""', '"').strip() if (found := _QUOTED.fullmatch(cell)) else cell


def _check_name(name: str) -> None:
    """Refuses a name that has taken in the columns after it."""
    runs_on = INNER_EXTENSION.search(name) or name.endswith((",", ";", "|"))
    if "\t" in name or (runs_on and not has_extension(name)):
        raise ValueError("seems to have too many columns, unless its name lacks quotes")


class LineError(ValueError):
    """A fault in one line. The reader adds the file's name."""

    def __init__(self, line: Line, complaint: str) -> None:
        super().__init__(complaint)
        self.line = line


def is_empty(line: str) -> bool:
    return not line.strip(FILLER + '"').strip()


def name_kind(name: str) -> str:
    """Returns "file", "id" or "word": the kind that one table's names share, and titles lack."""
    if has_extension(name):
        return "file"
    return "id" if re.fullmatch(r"[^\s\d]*\d\S*", name) else "word"


def find_layout(lines: Sequence[Line], columns: Sequence[Column]) -> tuple[TableLayout, int]:
    """Returns the layout, and the number of the line after the header or the titles.

    `lines` are the first that are not empty.
    """
    found = (_list_header if is_list(columns) else _table_header)(lines, columns)
    if found is None:
        return _without_header(lines, columns)
    layout, at = found
    first = _row(layout, lines[at + 1][1], columns) if at + 1 < len(lines) else None
    forms = {"file", name_kind(first[0])} - {"word"} if first else {"file"}
    for line in lines[:at]:
        row = None if line[1].startswith("#") else _row(layout, line[1], columns)
        if row and all(row) and name_kind(row[0]) in forms:
            raise LineError(line, f"is a row, but is above the header on line {lines[at][0]}")
    return layout, lines[at][0] + 1


def is_list(columns: Sequence[Column]) -> bool:
    """Whether the columns are fixed, in which case their titles are only guessed at."""
    return all(column.synonyms for column in columns)


def _row(layout: TableLayout, line: str, columns: Sequence[Column]) -> list[str] | None:
    """Returns the wanted cells, or None unless they match their columns' patterns."""
    try:
        cells = layout.row(line)
    except ValueError:
        return None
    for column, cell in zip(columns, cells, strict=False):
        if column.cell and not (column.cell.fullmatch(cell) or (column.is_optional and not cell)):
            return None
    return cells


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    for delimiter in DELIMITERS:
        yield delimiter, split_row(line, 0, delimiter)[0]
    yield SPACES, [title.strip('"') for title in line.removeprefix("#").split()]


def _of_header(separator: str, titles: list[str], columns: Sequence[Column]) -> TableLayout:
    others = [column.find(titles) for column in columns[1:]]
    places = [name_index(columns[0], titles, others), *others]
    width = max(at for at, title in enumerate(titles) if title or at in places) + 1
    optional = {at for at, column in zip(places, columns, strict=True) if column.is_optional}
    least = max({*range(width)} - optional) + 1
    return TableLayout(separator if width > 1 else SPACES, places, least, width, titles)


def _table_header(
    lines: Sequence[Line], columns: Sequence[Column]
) -> tuple[TableLayout, int] | None:
    """Returns the layout and index of the first line with the most titles.

    Returns None if the first line is a row.
    """
    wanted = {folded(column.title) for column in columns if not column.synonyms}
    best: tuple[tuple[int, bool], int, str, list[str]] | None = None
    for at, (_, line) in enumerate(lines):
        for separator, titles in _splits(line):
            score = len(wanted & {*map(folded, titles)}), separator != SPACES
            if sum(map(bool, titles)) > 1 and (best is None or score > best[0]):
                best = score, at, separator, titles
        if best and best[0] == (len(wanted), True):
            break
    if best is None:
        raise LineError(lines[0], "must be a header, with titles parted by commas, tabs or ';'")
    _, at, separator, titles = best
    is_first_row = _positional(lines[0][1], columns) is not None
    if is_first_row and (at > 0 or not best[0][0]) and best[0] < (len(wanted), True):
        return None
    try:
        return _of_header(separator, titles, columns), at
    except ValueError as error:
        raise LineError(lines[at], f"is a header that {error}") from None


def _list_header(
    lines: Sequence[Line], columns: Sequence[Column]
) -> tuple[TableLayout, int] | None:
    """Returns the layout and index of the first line that has the titles and fits the next row."""
    for at, (_, line) in enumerate(lines):
        below = next((text for _, text in lines[at + 1 :] if not text.startswith("#")), None)
        splits = sorted(_splits(line), key=lambda it: (it[0] == SPACES, -len(it[1])))
        for separator, titles in splits:
            with suppress(ValueError):
                layout = _of_header(separator, titles, columns)
                is_named = bool(columns[0].find_all(titles))
                if (len(columns) == 1 and not is_named) or (
                    separator == SPACES and layout.unused_titles
                ):
                    continue  # a title
                # With all its titles, it is a header even if the row below has a bad cell.
                forms = () if is_named and separator != SPACES else columns
                if below is None or _row(layout, below, forms):
                    return layout, at
        if _ANY_EXTENSION.search(line) and not line.startswith("#"):
            break
    return None


def _positional(line: str, columns: Sequence[Column]) -> tuple[TableLayout, list[str]] | None:
    """Returns the layout by which a line is a row with the columns in their order, and that row."""
    for separator in SPACES + ";,|" if is_list(columns) else "\t;,|" + SPACES:
        layout = _in_order(separator, columns)
        if (row := _row(layout, line, columns)) and (is_list(columns) or has_extension(row[0])):
            return layout, row
    return None


def _in_order(separator: str, columns: Sequence[Column]) -> TableLayout:
    least = sum(not column.is_optional for column in columns)
    return TableLayout(separator, range(len(columns)), least, len(columns))


def _without_header(lines: Sequence[Line], columns: Sequence[Column]) -> tuple[TableLayout, int]:
    spaces = _in_order(SPACES, columns)
    has_files = any(_ANY_EXTENSION.search(line) for _, line in lines if line[0] != "#")
    for at, line in enumerate(lines):
        found, is_file = _positional(line[1], columns), _ANY_EXTENSION.search(line[1])
        if line[1].startswith("#") and not (found and has_extension(found[1][0])):
            continue
        # Where names stand alone, any line reads as one.
        is_title = len(columns) == 1 and has_files and re.search(r"\w[\s=:]", line[1].strip())
        if is_file or (found and not is_title):
            if found:
                _check_titles(lines[:at], found[0], name_kind(found[1][0]), columns)
                return found[0], line[0]
            # The row is bad, and the right separator makes for the right complaint.
            marked = (_in_order(mark, columns) for mark in ";,|" if mark in line[1])
            return next((it for it in marked if _row(it, line[1], ())), spaces), line[0]
    return spaces, lines[0][0]


def _check_titles(
    titles: Sequence[Line], layout: TableLayout, form: str, columns: Sequence[Column]
) -> None:
    for line in titles:
        if line[1].startswith(("#", "sep=")):
            continue
        cells = dict(_splits(line[1]))[layout.separator]
        if form != "file" and name_kind(cells[0]) == form and not columns[0].find_all(cells[:1]):
            raise LineError(line, "is neither a row nor a header with known titles")
        is_header = line is titles[-1] and layout.separator != SPACES
        for at, column in enumerate(columns if is_header else ()):
            if any(index != at for index in column.find_all(cells)[:1]):
                raise LineError(line, f"is unclear as a header, with the {column.title} elsewhere")

"""How the lines of a table divide into cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

SPACES = " "  # as a separator: any run of spaces and tabs
DELIMITERS = ",;\t|"
FILLER = DELIMITERS + " \xa0\x1a"  # some DOS programs end a file with Ctrl-Z

EXTENSION = r"\.[0-9]?[A-Za-z]\w{0,9}"
NUMBER = re.compile(r"[+-]?([0-9]{1,18}[.,]?[0-9]{0,30}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
_ENDING = re.compile(rf"{EXTENSION}(\?\S*)?\Z")
INNER_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,4}[ \t,;|]")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')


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
class Layout:
    """The separator of a table, and the place of each column that is wanted."""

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
        """A name may have spaces in it, so the cells that follow it are taken from the end."""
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

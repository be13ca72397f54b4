"""Reads the columns of a CSV or JSON Lines file."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from stoker._core.errors import suggestion
from stoker._formats import json_text
from stoker._formats.file_list import NAME_TITLE
from stoker._formats.text import is_file_name, lines_of

_DELIMITERS = ",;\t|"
_HEADER_SEARCH = 100  # lines

_Row = tuple[int, list[Any]]  # a line's number; its file name, and then its labels


@dataclass(frozen=True)
class Table:
    """`cells` has the columns that were asked for. Those of a CSV file are all text."""

    path: str
    lines: list[int]
    names: list[str]
    cells: dict[str, list[Any]]
    delimiter: str | None = None

    def locate(self, title: str, record: int) -> str:
        return f"{self.path}, line {self.lines[record]}: {title!r}"


def is_json_lines(path: str) -> bool:
    return path.lower().endswith((".jsonl", ".ndjson"))


def read_table(path: str, name_title: str | None, titles: Sequence[str]) -> Table:
    """Without `name_title`, the file names are in the one column with a title like that."""
    lines = (line + "\n" for line in lines_of(path))
    first = list(islice(lines, _HEADER_SEARCH))
    is_json = is_json_lines(path) or "".join(first).lstrip().startswith("{")
    delimiter = None
    if is_json:
        rows = _json_rows(path, chain(first, lines), name_title, titles)
    else:
        start, delimiter, header = _header(path, first, titles)
        rest = chain(first[start:], lines)
        rows = _csv_rows(path, rest, start, delimiter, header, name_title, titles)
    table = Table(path, [], [], {title: [] for title in titles}, delimiter)
    for line, (name, *cells) in rows:
        if not is_file_name(name):
            raise ValueError(f"{path}, line {line}: {name!r} is not the name of a file")
        table.lines.append(line)
        table.names.append(name)
        for title, cell in zip(titles, cells, strict=True):
            table.cells[title].append(cell)
    if not table.lines:
        raise ValueError(f"{path} has no line with a file name and a label")
    return table


def _plain(title: str) -> str:
    return re.sub(r"[\W_]+", " ", title).strip().casefold()


def _matching(title: str, present: Sequence[str]) -> list[int]:
    """Spreadsheets' users change the case and spacing of titles."""
    exact = [at for at, each in enumerate(present) if each == title]
    return exact or [at for at, each in enumerate(present) if _plain(each) == _plain(title)]


def _place(title: str, present: Sequence[str], where: str) -> int:
    places = _matching(title, present)
    if not places:
        hint = suggestion(title, present)
        raise ValueError(f"{where} has no {title!r}, only {list(present)[:50]}.{hint}")
    if len(places) > 1:
        raise ValueError(f"{where} has {title!r} more than once")
    return places[0]


def _name_title(present: Sequence[str], titles: Sequence[str], where: str) -> str:
    taken = set(map(_plain, titles))
    others = [each for each in present if each and _plain(each) not in taken]
    likely = [each for each in others if NAME_TITLE.fullmatch(_plain(each))] or others
    if len(likely) != 1:
        raise ValueError(f"{where}: say with `name_column` which of {likely[:50]} has file names")
    return likely[0]


def _json_rows(
    path: str, lines: Iterator[str], name_title: str | None, titles: Sequence[str]
) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip(" \t\n\xa0\x1a"):
            continue
        where = f"{path}, line {number}"
        try:
            entry = json_text.loads(line.strip())
        except ValueError as error:
            cause = getattr(error, "msg", error)
            raise ValueError(f"{where} is cut short or is not JSON: {cause}") from None
        if not isinstance(entry, dict):
            raise ValueError(f"{where} must be a JSON object")
        name_title = name_title or _name_title(list(entry), titles, where)
        yield number, [_member(entry, title, where) for title in (name_title, *titles)]


def _member(entry: dict[str, Any], title: str, where: str) -> Any:
    """'objects.bbox' is a member of a member, or of each item in a list."""
    if title in entry:
        return entry[title]
    outer, _, inner = title.partition(".")
    value = entry.get(outer)
    if isinstance(value, dict):
        return _member(value, inner, where)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [_member(item, inner, where) for item in value]
    return list(entry.values())[_place(title, list(entry), where)]


def _header(path: str, lines: list[str], titles: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the first line that has the most of the titles."""
    best: tuple[int, int, str, list[str]] | None = None
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                cells = [cell.strip() for cell in row]
                found = sum(bool(_matching(title, cells)) for title in titles)
                if sum(map(bool, cells)) > 1 and (best is None or found > best[0]):
                    best = found, number, delimiter, cells
    if best is None:
        raise ValueError(f"{path} must have a header, with titles parted by commas, tabs or ';'")
    return best[1:]


def _csv_rows(
    path: str,
    lines: Iterator[str],
    start: int,
    delimiter: str,
    header: list[str],
    name_title: str | None,
    titles: Sequence[str],
) -> Iterator[_Row]:
    where = f"{path}, line {start}: the header"
    places = [_place(title, header, where) for title in titles]
    places.insert(0, _place(name_title or _name_title(header, titles, where), header, where))
    width = max(at for at, title in enumerate(header) if title or at in places) + 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while True:
        number = start + reader.line_num + 1
        try:
            cells = [cell.strip().strip("\0\x1a") for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
        if not any(cells) or cells == header or cells[0].startswith("# "):
            continue
        if len(cells) < width or any(cells[width:]):
            raise ValueError(
                f"{path}, line {number} has {len(cells)} columns, but the header has {width}"
            )
        # A quote that is never closed swallows the rest of the file into one cell.
        if start + reader.line_num > number and _holds_rows(cells, delimiter, width):
            raise ValueError(f"{path}, line {number} has a quote that runs on over the next rows")
        yield number, [cells[at] for at in places]


def _holds_rows(cells: list[str], delimiter: str, width: int) -> bool:
    following = [line for cell in cells for line in cell.split("\n")[1:] if line]
    is_row = re.compile(rf"\.[A-Za-z]\w{{1,7}}({re.escape(delimiter)}|$)").search
    return any(line.count(delimiter) >= width - 1 and is_row(line) for line in following)

"""A list of videos, each with a label and perhaps a start and an end."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from stoker._formats import storage
from stoker._formats.file_list import LABEL, Names, whole_labels
from stoker._formats.labels.cells import THOUSANDS
from stoker._formats.tables.columns import NAME_TITLES, Column
from stoker._formats.tables.layout import NUMBER
from stoker._formats.tables.reading import Table

_COLUMNS = (
    Column("name", re.compile(rf"{NAME_TITLES}|(video|clip)( ?(path|name|id))?")),
    LABEL,
    Column("start", re.compile(r"(\w+ )?(start|begin)( ?\w+)?|from"), NUMBER, is_optional=True),
    Column("end", re.compile(r"(\w+ )?(end|stop)( ?\w+)?|to"), NUMBER, is_optional=True),
)
_ADVICE = ". A line must have a name, a label, and perhaps a start and an end"


class Listed(NamedTuple):
    name: str
    label: int
    start: float | None = None
    end: float | None = None
    line: int = 0


def read_clip_list(path: str, roots: Sequence[str], suffix: str = "") -> tuple[str, list[Listed]]:
    """Returns the one of `roots` that has the videos, and the list."""
    table = Table(path, _COLUMNS, _ADVICE)
    _check_header(table)
    names, listed = Names(table, suffix), []
    for rows in table:
        files = os.fsdecode(names.block(rows)).split("\0")[:-1]
        cells = zip(files, whole_labels(table, rows).tolist(), *rows.columns[2:], strict=True)
        for line, (name, label, start, end) in zip(rows.lines, cells, strict=True):
            if end and not start:
                raise table.error(line, "it has an end but no start")
            ends = (_time(table, line, start), _time(table, line, end))
            listed.append(Listed(name, label, *ends, line))
    root = _root(path, roots, listed[0].name)
    names.check_ids(root)
    return root, listed


def _check_header(table: Table) -> None:
    """Refuses a column that may hold the ranges, since without them whole videos would be read."""
    assert table.layout is not None
    (_, _, start, end), unused = table.layout.places, table.layout.unused_titles
    doubtful = [it for it in unused if start is None or re.search("(?i)duration|length", it)]
    if doubtful and end is None:
        raise ValueError(
            f"{table.path} has the column {doubtful[0]!r}, which may be part of a range; give the "
            "ranges under the titles 'start' and 'end', or delete it"
        )


def _time(table: Table, line: int, cell: str) -> float | None:
    if not cell:
        return None
    assert table.layout is not None
    may_be_thousands = THOUSANDS.fullmatch(cell) and ("," in cell or table.layout.separator == ";")
    if may_be_thousands or not NUMBER.fullmatch(cell):
        raise table.error(line, f"{cell[:80]!r} is not a number without marks for thousands")
    return float(cell.replace(",", "."))


def _root(path: str, roots: Sequence[str], name: str) -> str:
    places = {storage.join(root, name): root for root in reversed(roots)}
    if len(places) == 1:
        return roots[0]
    found = [place for place in reversed(places) if storage.is_file(place)]
    if len(found) > 1 and not any(map(storage.is_url, found)) and not os.path.samefile(*found):
        raise ValueError(f"{path} may mean {' or '.join(found)}; say which with `file_root`")
    return places[found[0]] if found else roots[-1]

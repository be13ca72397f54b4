"""Reads a list of videos, each with a label and perhaps a start and an end.

Besides DALI's columns parted by spaces, it takes the tables that spreadsheets save.
"""

import csv
import re
import reprlib
from typing import NamedTuple

import numpy as np

from stoker._formats.file_list import EXTENSION, LABEL, LABEL_TITLE, NAME_TITLE
from stoker._formats.labels.cells import THOUSANDS
from stoker._formats.text import lines_of

_NUMBER = re.compile(r"[+-]?([0-9]{1,18}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
_TITLES = (
    re.compile(rf"{NAME_TITLE.pattern}|(video|clip)([ _]?(path|name))?", re.IGNORECASE),
    LABEL_TITLE,
    re.compile(r"(\w+[ _])?(start|begin)([ _]?\w+)?", re.IGNORECASE),
    re.compile(r"(\w+[ _])?(end|stop)([ _]?\w+)?", re.IGNORECASE),
)
_LABELS = np.iinfo(np.int32)
_LONGEST_LINE = 5000


class Listed(NamedTuple):
    name: str
    label: int
    start: float | None = None
    end: float | None = None
    line: int = 0


def read_clip_list(path: str) -> list[Listed]:
    listed: list[Listed] = []
    columns: list[int] = []  # by the header, if it is beyond doubt
    for number, line in enumerate(lines_of(path), 1):
        if line.strip(' ,;\t\xa0"\x1a')[:1] in "#":
            continue
        try:
            if len(line) > _LONGEST_LINE or "\0" in line:
                raise ValueError
            cells = _cells(line.rstrip("\x1a"))
            if listed or EXTENSION.search(line) or any(map(_NUMBER.fullmatch, cells[1:])):
                cells += [""] * (max(columns, default=0) + 1 - len(cells))
                chosen = [cells[at] for at in columns] or cells
                listed.append(_parsed(chosen, ";" in line, number))
            else:
                columns = _columns(cells if len(cells) > 1 else line.split()) or columns
        except (ValueError, csv.Error):
            raise ValueError(
                f"{path}, line {number}: expected a name, a 32-bit label, and perhaps a start and "
                f"an end, with no marks for thousands; got {reprlib.repr(line)}"
            ) from None
    if not listed:
        raise ValueError(f"{path} has no line with a file name and a label")
    return listed


def _cells(line: str) -> list[str]:
    """A name may have spaces or commas in it, so the numbers that end a line are tried first."""
    for count in (3, 2, 1):
        name, *numbers = line.replace("\xa0", "\0").strip().rsplit(None, count)
        is_plain = len(numbers) == count and all(map(_NUMBER.fullmatch, numbers))
        if is_plain and LABEL.fullmatch(numbers[0]) and name[-1] not in ",;" and "\t" not in name:
            return [name.replace("\0", "\xa0").strip('"'), *numbers]
    unquoted = re.sub(r'"[^"]*"', "", line)
    delimiter = next((mark for mark in ";\t" if mark in unquoted), ",")
    rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows)]


def _columns(titles: list[str]) -> list[int]:
    """The places of the name, the label, and any start and end."""
    places = [[at for at, text in enumerate(titles) if it.fullmatch(text)] for it in _TITLES]
    counts = list(map(len, places))
    if counts[1] == 1 and counts[0] == 0 and places[1] != [1]:
        raise ValueError  # the label is not where it would be looked for
    is_clear = counts in ([1, 1, 1, 1], [1, 1, 1, 0]) or (counts, len(titles)) == ([1, 1, 0, 0], 2)
    return [at for found in places for at in found] if is_clear else []


def _parsed(cells: list[str], has_semicolons: bool, line: int) -> Listed:
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    name, label, *ends = cells
    whole = LABEL.fullmatch(label)
    if not (name and whole and _LABELS.min <= int(whole[1]) <= _LABELS.max and len(ends) <= 2):
        raise ValueError
    for text in ends:
        is_doubtful = THOUSANDS.fullmatch(text) and ("," in text or has_semicolons)
        if is_doubtful or not _NUMBER.fullmatch(text.replace(",", ".")):
            raise ValueError
    start, end, *_ = *(float(text.replace(",", ".")) for text in ends), None, None
    return Listed(name, int(whole[1]), start, end, line)

"""Reads a list of videos, each with a label and perhaps a start and an end."""

import re
import reprlib
from typing import NamedTuple

import numpy as np

from stoker._formats.text import lines_of

_NUMBER = r"[+-]?(?:[0-9]{1,18}\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_GAP = r"(?:\s*[,;]\s*|\s+)"
_LINE = re.compile(
    rf'"?(.+?)"?{_GAP}([+-]?[0-9]{{1,10}})(?:{_GAP}({_NUMBER})(?:{_GAP}({_NUMBER}))?)?[\s,;]*'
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
    lines = lines_of(path)
    rows = [(n, text) for n, line in enumerate(lines, 1) if (text := line.strip())[:1] not in "#"]
    if len(rows) > 1 and not re.search(r"[0-9.]", rows[0][1]):
        del rows[0]  # a spreadsheet's header
    if not rows:
        raise ValueError(f"{path} has no line with a file name and a label")
    return [_parsed(path, number, text) for number, text in rows]


def _parsed(path: str, number: int, text: str) -> Listed:
    found = _LINE.fullmatch(text) if len(text) <= _LONGEST_LINE and "\0" not in text else None
    if found is None or not _LABELS.min <= int(found[2]) <= _LABELS.max:
        raise ValueError(
            f"{path}, line {number}: expected a name, a 32-bit label, and perhaps a start and an "
            f"end; got {reprlib.repr(text)}"
        )
    start, end = (None if field is None else float(field) for field in found.groups()[2:])
    return Listed(found[1], int(found[2]), start, end, number)

"""Splits many lines at once, if each is a row beyond doubt. That is far quicker."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from stoker._formats.tables.layout import FILLER, INNER_EXTENSION, SPACES, Layout
from stoker._formats.text import as_bytes

_TAB, _NEWLINE, _SPACE = b"\t\n "
_ODD_SPACE = re.compile(r"[^\S \t\n]")
_IS_FILLER = np.array([chr(byte) in FILLER and byte < 128 for byte in range(256)])

Columns = Sequence[Sequence[str]]


def plain_columns(layout: Layout, text: str) -> Columns | None:
    """Returns the wanted columns, or None if the lines must be read one by one."""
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


def _split(text: str, layout: Layout) -> Columns:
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

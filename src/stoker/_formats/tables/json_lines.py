"""The rows of a table in JSON Lines."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from stoker._formats import json_text
from stoker._formats.tables.columns import Column, name_place
from stoker._formats.tables.headers import Line, LineError


def is_json_lines(path: str) -> bool:
    return path.partition("?")[0].lower().endswith((".jsonl", ".ndjson"))


def name_column(first: Line, columns: Sequence[Column]) -> Column:
    """Returns the column of the file names, under the key that the first object has for them."""
    keys = list(_object(first))
    taken = [place for column in columns[1:] for place in column.places(keys)]
    try:
        return Column(keys[name_place(columns[0], keys, taken)])
    except ValueError as error:
        raise LineError(first, str(error)) from None


def columns_of(lines: Sequence[Line], columns: Sequence[Column]) -> list[Sequence[Any]]:
    entries = []
    with suppress(ValueError):  # one call is far quicker, but cannot name a bad line
        entries = json_text.loads("[" + ",".join([text for _, text in lines]) + "]")
    if len(entries) != len(lines) or {*map(type, entries)} != {dict}:
        entries = list(map(_object, lines))
    return [_cells(entries, column.title, lines) for column in columns]


def _object(line: Line) -> dict[str, Any]:
    try:
        entry = json_text.loads(line[1].strip())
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
    """'objects.bbox' is a member of a member, or of each item in a list."""
    if title in entry:
        return entry[title]
    outer, _, inner = title.partition(".")
    value = entry.get(outer)
    if isinstance(value, dict):
        return _member(value, inner)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [_member(item, inner) for item in value]
    return list(entry.values())[Column(title).place(list(entry)) or 0]

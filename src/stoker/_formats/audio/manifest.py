"""NeMo's manifests: a JSON object on each line."""

import json
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from stoker._formats import json_text, storage
from stoker._formats.text import as_file_name, blocks_of_lines, is_file_name


class Entry(NamedTuple):
    path: str
    offset: float
    duration: float  # zero if it is not given
    text: str
    line: int


def read_manifest(location: str, working_folder: str) -> list[Entry]:
    """Relative paths are taken from the manifest's folder or, failing that, the working one."""
    entries = [_entry(fields, location, line) for line, fields in _objects(location)]
    if not entries:
        raise ValueError(f"{location} has no entries")
    is_relative = (e for e in entries if storage.join("/any", e.path) != e.path)
    first, root = next(is_relative, None), storage.parent(location)
    if first is not None and not storage.is_url(location):
        name = first.path
        if os.sep == "/" and not any(
            os.path.exists(f"{at}/{name}") for at in (root, working_folder)
        ):
            entries = [entry._replace(path=entry.path.replace("\\", "/")) for entry in entries]
            name = name.replace("\\", "/")
        beside, here = (os.path.realpath(os.path.join(at, name)) for at in (root, working_folder))
        if beside != here and os.path.exists(here):
            if os.path.exists(beside):
                raise ValueError(f"{location}, line {first.line}: {name} may be {beside} or {here}")
            root = working_folder
    return [entry._replace(path=storage.join(root, entry.path)) for entry in entries]


def _objects(location: str) -> Iterator[tuple[int, Any]]:
    """With their lines. As in DALI, an object may also spread over several."""
    text, decoder = "".join(blocks_of_lines(location)), json.JSONDecoder()
    try:
        json_text.check_nesting(text)
    except ValueError as error:
        raise ValueError(f"{location}: {error}") from None
    place, line = 0, 1
    while (start := json.decoder.WHITESPACE.match(text, place).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", place, start)
        try:
            fields, place = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise ValueError(
                f"{location}, line {line}: the JSON is cut short or damaged: {cause}"
            ) from None
        yield from ((line, item) for item in (fields if isinstance(fields, list) else [fields]))
        line += text.count("\n", start, place)


def _entry(fields: Any, location: str, line: int) -> Entry:
    where = f"{location}, line {line}"
    path = fields.get("audio_filepath") if isinstance(fields, dict) else None
    if not isinstance(path, str) or not is_file_name(path):
        raise ValueError(f"{where}: an entry must be an object with an `audio_filepath`")
    text = "" if fields.get("text") is None else fields["text"]
    if not isinstance(text, str):
        raise ValueError(f"{where}: `text` must be a string, got {text!r}")
    if any("\ud800" <= letter <= "\udfff" for letter in ("" if text.isascii() else text)):
        raise ValueError(f"{where}: `text` is not UTF-8; save the manifest in that encoding")
    offset, duration = (
        _seconds(fields.get(key), f"{where}: `{key}`") for key in ("offset", "duration")
    )
    return Entry(as_file_name(path), offset, duration, text, line)


def _seconds(value: Any, subject: str) -> float:
    try:
        if 0 <= (seconds := float(value or 0)) < math.inf:
            return seconds
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{subject} must be a number of seconds, got {value!r}")

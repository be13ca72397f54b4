"""Parses COCO's JSON, and reads its fields in whichever JSON type a tool has written them."""

import gc
import json
import re
import reprlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from stoker._core.arrays import Array
from stoker._formats import json_text

T = TypeVar("T")

# Polygons are nine tenths of a file, and passing over them is far quicker than parsing them.
_POLYGONS = re.compile(rb'"segmentation"\s*:\s*\[\s*\[[^"]*\]\s*\]')
_WHOLE = re.compile(r"\s*([+-]?[0-9]{1,30})(\.0*)?\s*")
_FLAGS = {"true": True, "false": False, "yes": True, "no": False, "": False}


@contextmanager
def _without_collections() -> Iterator[None]:
    """JSON has no cycles, and looking for them among its objects doubles the time of parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def parse(contents: bytes, path: str, with_polygons: bool) -> dict[str, Any]:
    try:
        if with_polygons:
            document = json_text.loads(contents, object_hook=_with_packed_polygons)
        else:
            try:
                document = json_text.loads(_POLYGONS.sub(b'"segmentation":0', contents))
            except (json.JSONDecodeError, UnicodeError):
                document = json_text.loads(contents)  # for the true line and column
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is cut short" if is_cut else f"it is not valid JSON: {error.msg}"
        raise ValueError(f"{path}, line {error.lineno}, column {error.colno}: {cause}") from None
    except UnicodeError as error:
        line = contents.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ValueError(f"{path}, line {line}: it is not text in UTF-8; save it so") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        raise ValueError(f'{path} must be a JSON object with a list of "images"')
    return document


def _with_packed_polygons(entry: dict[str, Any]) -> dict[str, Any]:
    """As Python's floats, all of COCO's vertices would take gigabytes."""
    if type(polygons := entry.get("segmentation")) is list:
        with suppress(TypeError, OverflowError):
            if all(type(polygon) is list for polygon in polygons):
                entry["segmentation"] = [array("f", polygon) for polygon in polygons]
    return entry


class Section:
    """One of the document's lists. Errors name the entry."""

    def __init__(self, document: dict[str, Any], name: str, path: str) -> None:
        self.entries: list[Any] = document.get(name) or []
        self._name, self._path = name, path
        if not isinstance(self.entries, list) or set(map(type, self.entries)) - {dict}:
            raise ValueError(f'{path}: "{name}" must be a list of JSON objects')

    def __len__(self) -> int:
        return len(self.entries)

    def error(self, place: int, cause: str) -> ValueError:
        known_as = f" (id {self.entries[place]['id']!r})" if "id" in self.entries[place] else ""
        return ValueError(f"{self._path}: {self._name}[{place}]{known_as}: {cause}")

    def column(self, key: str) -> list[Any]:
        return [entry.get(key) for entry in self.entries]

    def converted(
        self, key: str, convert: Callable[[Any], T], rule: str, places: Sequence[int] | None = None
    ) -> list[T]:
        """`rule` says what `convert` takes."""
        results, entries = [], self.entries
        for place in range(len(entries)) if places is None else places:
            try:
                results.append(convert(entries[place].get(key)))
            except (TypeError, ValueError, OverflowError, KeyError):
                entry = entries[place]
                found = f"is {reprlib.repr(entry[key])}" if key in entry else "is missing"
                raise self.error(place, f'"{key}" {found}; it must be {rule}') from None
        return results

    def ids(self, key: str) -> list[Any]:
        """7, 7.0 and "7" are one id."""
        values = self.column(key)
        is_plain = set(map(type, values)) <= {int}
        return values if is_plain else self.converted(key, _id, "a whole number or a string")

    def places_by_id(self) -> dict[Any, int]:
        ids = self.ids("id")
        places = {each: place for place, each in enumerate(ids)}
        if len(places) < len(ids):
            first = next(place for place, each in enumerate(ids) if places[each] != place)
            raise self.error(places[ids[first]], f"{self._name}[{first}] has the same id")
        return places

    def flags(self, key: str) -> Array:
        return np.array(self.converted(key, _flag, "0, 1, true or false"), np.bool_)

    def boxes(self) -> Array:
        with suppress(TypeError, ValueError, OverflowError):
            if (boxes := finite(self.column("bbox"))).shape == (len(self), 4):
                return boxes
        rows = self.converted("bbox", lambda box: finite(box).reshape(4), "four finite numbers")
        return np.array(rows, np.float32).reshape(-1, 4)


def finite(values: Any) -> Array:
    with np.errstate(over="ignore"):
        numbers = np.array(values, np.float32)
    if not np.isfinite(numbers).all():
        raise ValueError
    return numbers


def whole(value: Any) -> int:
    if not isinstance(number := _id(value), int):
        raise TypeError
    return number


def _id(value: Any) -> int | str:
    if isinstance(value, str):
        return int(found[1]) if (found := _WHOLE.fullmatch(value)) else value
    if isinstance(value, bool) or int(value) != value:
        raise TypeError
    return int(value)


def _flag(value: Any) -> bool:
    if isinstance(value, str):
        return _FLAGS[text] if (text := value.strip().lower()) in _FLAGS else bool(whole(text))
    if value not in (0, 1, None):
        raise ValueError
    return bool(value)

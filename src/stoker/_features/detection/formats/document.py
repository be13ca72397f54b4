"""Parses COCO's JSON, its polygons and its runs, in whichever JSON type a tool has written them.

An object's mask is polygons, or the lengths of runs down the image's columns.
"""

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
from stoker._io.packed import Ragged
from stoker._io.text import parse_json

T = TypeVar("T")

# Polygons are nine tenths of a file, and passing over them is far quicker than parsing them.
_POLYGONS = re.compile(rb'"segmentation"\s*:\s*\[\s*\[[^"]*\]\s*\]')
_WHOLE = re.compile(r"\s*([+-]?[0-9]{1,30})(\.0*)?\s*")
_FLAGS = {"true": True, "false": False, "yes": True, "no": False, "": False}

_SEGMENTATION = "a list of polygons, each of finite x and y in turn, or a run-length mask"
_RUNS = 'a run-length mask whose "counts" add up to its "size"'


@contextmanager
def _without_collections() -> Iterator[None]:
    """Pauses garbage collection, which doubles the time of parsing and finds no cycles in JSON."""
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
            document = parse_json(contents, object_hook=_with_packed_polygons)
        else:
            try:
                document = parse_json(_POLYGONS.sub(b'"segmentation":0', contents))
            except (json.JSONDecodeError, UnicodeError):
                document = parse_json(contents)  # for the true line and column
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
    """Packs an entry's polygons as float32. As Python's floats, COCO's would take gigabytes."""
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

    def error(self, index: int, cause: str) -> ValueError:
        known_as = f" (id {self.entries[index]['id']!r})" if "id" in self.entries[index] else ""
        return ValueError(f"{self._path}: {self._name}[{index}]{known_as}: {cause}")

    def column(self, key: str) -> list[Any]:
        return [entry.get(key) for entry in self.entries]

    def converted(
        self, key: str, convert: Callable[[Any], T], rule: str, indices: Sequence[int] | None = None
    ) -> list[T]:
        """Returns each entry's `key` after `convert`. For errors, `rule` says what that takes."""
        results, entries = [], self.entries
        for index in range(len(entries)) if indices is None else indices:
            try:
                results.append(convert(entries[index].get(key)))
            except (TypeError, ValueError, OverflowError, KeyError):
                entry = entries[index]
                found = f"is {reprlib.repr(entry[key])}" if key in entry else "is missing"
                raise self.error(index, f'"{key}" {found}; it must be {rule}') from None
        return results

    def ids(self, key: str) -> list[Any]:
        """Returns each entry's `key` as an id. 7, 7.0 and "7" are one id."""
        values = self.column(key)
        is_plain = set(map(type, values)) <= {int}
        return values if is_plain else self.converted(key, _id, "a whole number or a string")

    def indices_by_id(self) -> dict[Any, int]:
        ids = self.ids("id")
        indices = {each: index for index, each in enumerate(ids)}
        if len(indices) < len(ids):
            first = next(index for index, each in enumerate(ids) if indices[each] != index)
            raise self.error(indices[ids[first]], f"{self._name}[{first}] has the same id")
        return indices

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


def polygons_of(section: Section, objects: Ragged) -> tuple[Ragged, Ragged]:
    """The polygons and vertices of each image, given the annotations that are its objects."""
    indices = objects.items.tolist()
    lists = section.converted("segmentation", _polygons, _SEGMENTATION, indices)
    parts = [polygon for polygons in lists for polygon in polygons]
    points = np.frombuffer(bytearray().join(parts), np.float32).reshape(-1, 2)
    by_polygon = Ragged.of_counts(points, [len(part) // 2 for part in parts])
    by_object = Ragged.of_counts(np.arange(len(parts)), list(map(len, lists)))
    owners = by_object.owners
    if not np.isfinite(points).all():
        polygon = by_polygon.owners[np.isfinite(points).all(axis=1).argmin()]
        raise section.error(indices[owners[polygon]], f'"segmentation" must be {_SEGMENTATION}')
    bounds = by_object.bounds[objects.bounds]
    vertices, images = by_polygon.merged(bounds), objects.owners[owners]
    ends = np.column_stack([by_polygon.bounds[:-1], by_polygon.bounds[1:]])
    rows = np.column_stack([owners - objects.bounds[images], ends - vertices.bounds[images, None]])
    return Ragged(rows.astype(np.int32), bounds), vertices


def _polygons(value: Any) -> list["array[float]"]:
    if not value or isinstance(value, dict):
        return []
    if not isinstance(value, list):
        raise TypeError
    if not isinstance(value[0], array | list):  # one polygon, without a list around it
        value = [value]
    polygons = [each if isinstance(each, array) else _polygon(each) for each in value]
    if any(len(polygon) % 2 for polygon in polygons):
        raise ValueError
    return polygons


def _polygon(value: Any) -> "array[float]":
    numbers = finite(value)
    if numbers.ndim != 1 and numbers.shape[1:] != (2,):
        raise ValueError
    return array("f", numbers.tobytes())


def runs_of(section: Section, objects: Ragged, sizes: Array) -> tuple[Ragged, Ragged]:
    """For each image, its objects that have run-length masks; and each such mask's runs."""
    values = section.column("segmentation")
    is_encoded = [isinstance(value, dict) and bool(value) for value in values]
    chosen = np.flatnonzero(np.array(is_encoded, np.bool_)[objects.items])
    indices, images = objects.items[chosen].tolist(), objects.owners[chosen]
    masks = section.converted("segmentation", _runs, _RUNS, indices)
    for index, (size, _), wanted in zip(indices, masks, sizes[images].tolist(), strict=True):
        if size != wanted:
            raise section.error(index, f"its mask's size is {size}, but its image's is {wanted}")
    runs = np.concatenate([np.empty(0, np.uint32), *(lengths for _, lengths in masks)])
    encoded = (chosen - objects.bounds[images]).astype(np.int32)
    return (
        Ragged.of_counts(encoded, np.bincount(images, minlength=len(objects))),
        Ragged.of_counts(runs, [len(lengths) for _, lengths in masks]),
    )


def _runs(value: dict[str, Any]) -> tuple[list[int], Array]:
    height, width = map(whole, value["size"])
    counts = value["counts"]
    lengths = _unpacked(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    is_inside = lengths.ndim == 1 and ((lengths >= 0) & (lengths < 2**32)).all()
    if not is_inside or lengths.sum() != height * width:
        raise ValueError
    return [height, width], lengths.astype(np.uint32)


def _unpacked(text: str) -> Array:
    """Returns the run lengths in COCO's compressed string.

    A character has five bits of a signed number, low ones first, and a sixth if more follow. From
    the fourth on, a number is the difference from the length two before it.
    """
    codes = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - ord("0")
    if not len(codes) or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError
    lasts = np.flatnonzero(codes < 32)
    digits = np.diff(lasts, prepend=-1)
    if digits.max() > 7:
        raise ValueError
    firsts = lasts - digits + 1
    codes[lasts] -= (codes[lasts] & 16) * 2
    codes[codes >= 32] -= 32
    lengths = np.add.reduceat(codes << 5 * (np.arange(len(codes)) - firsts.repeat(digits)), firsts)
    for start in (1, 2):
        lengths[start::2] = lengths[start::2].cumsum()
    return lengths

"""Objects' masks: polygons, or lengths of runs down the image's columns."""

from array import array
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.coco.document import Section, finite, whole
from stoker._formats.ragged import Ragged

_POLYGONS = "a list of polygons, each of finite x and y in turn, or a run-length mask"
_RUNS = 'a run-length mask whose "counts" add up to its "size"'


def polygons_of(section: Section, objects: Ragged) -> tuple[Ragged, Ragged]:
    """The polygons and vertices of each image, given the annotations that are its objects."""
    places = objects.items.tolist()
    lists = section.converted("segmentation", _polygons, _POLYGONS, places)
    parts = [polygon for polygons in lists for polygon in polygons]
    points = np.frombuffer(bytearray().join(parts), np.float32).reshape(-1, 2)
    by_polygon = Ragged.of_counts(points, [len(part) // 2 for part in parts])
    by_object = Ragged.of_counts(np.arange(len(parts)), list(map(len, lists)))
    owners = by_object.owners
    if not np.isfinite(points).all():
        polygon = by_polygon.owners[np.isfinite(points).all(axis=1).argmin()]
        raise section.error(places[owners[polygon]], f'"segmentation" must be {_POLYGONS}')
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
    places, images = objects.items[chosen].tolist(), objects.owners[chosen]
    masks = section.converted("segmentation", _runs, _RUNS, places)
    for place, (size, _), wanted in zip(places, masks, sizes[images].tolist(), strict=True):
        if size != wanted:
            raise section.error(place, f"its mask's size is {size}, but its image's is {wanted}")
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
    """A character has five bits of a signed number, low ones first, and a sixth if more follow.

    From the fourth on, a number is the difference from the length two before it.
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

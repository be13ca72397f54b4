"""Chooses images and objects from COCO's JSON, into a few flat arrays."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._core.errors import suggestion
from stoker._features.detection.formats.document import (
    Section,
    finite,
    parse,
    polygons_of,
    runs_of,
    whole,
)
from stoker._io import storage
from stoker._io.packed import PathTable, Ragged
from stoker._io.tables.file_list import path_table
from stoker._io.text import is_file_name

MOST_PIXELS = 2**31 - 1

_MOST_NAMED_CLASSES = 1 << 20


@dataclass(frozen=True)
class Annotations:
    """A data set's chosen images and objects, as flat arrays.

    Each `Ragged` but `runs` has a list for each image. What was not asked for is None.
    """

    names: PathTable
    boxes: Ragged  # float32, 4 for each object
    labels: Ragged  # int32
    image_ids: Array | None = None
    sizes: Array | None = None  # height and width
    polygons: Ragged | None = None  # int32: object, first vertex, end; counted within the image
    vertices: Ragged | None = None  # float32, x and y
    encoded: Ragged | None = None  # int32: the object of each run-length mask
    runs: Ragged | None = None  # uint32, a list for each such mask: down the columns, 0 first
    keypoints: Ragged | None = None  # float32, (points, 3) for each object: x, y, visibility
    class_names: tuple[str, ...] | None = None  # by label
    stated_sizes: Array | None = None  # height and width; zeros where the annotations have none
    is_relative: bool = False  # whether coordinates are shares of those

    def __len__(self) -> int:
        return len(self.names)

    def digest(self) -> str:
        digest = hashlib.sha256(self.names.digest)
        digest.update(self.labels.bounds.astype("<i8").tobytes())
        digest.update(self.labels.items.astype(np.dtype("<i4")).tobytes())
        return digest.hexdigest()[:16]

    def contents(self) -> str:
        """Returns a digest of the geometry, which may be redrawn while the labels stay."""
        digest = hashlib.sha256()
        for lists in filter(None, (self.boxes, self.vertices, self.runs, self.keypoints)):
            digest.update(lists.items.astype(lists.items.dtype.newbyteorder("<")).tobytes())
        return digest.hexdigest()

    @property
    def aspect_ratios(self) -> Array | None:
        """Each image's width over height; NaN where the annotations state no size."""
        sizes = self.sizes if self.stated_sizes is None else self.stated_sizes
        return None if sizes is None else sizes[:, 1] / np.where(sizes[:, 0], sizes[:, 0], np.nan)


@dataclass(frozen=True)
class Parts:
    """What is wanted besides boxes and labels."""

    polygons: bool
    pixels: bool
    keypoints: bool
    image_ids: bool


@dataclass(frozen=True)
class CocoOptions:
    """Which images and objects to keep, and in what units."""

    images: Sequence[str] | None
    size_threshold: float
    keeps_crowds: bool
    keeps_empty: bool
    keeps_class_ids: bool
    gives_corners: bool
    is_relative: bool
    skips_unlisted: bool


def read_annotations(path: str, parts: Parts, choices: CocoOptions) -> Annotations:
    document = parse(storage.read(path), path, parts.polygons or parts.pixels)
    images, annotations, categories = (
        Section(document, name, path) for name in ("images", "annotations", "categories")
    )
    names, boxes = _names(images), annotations.boxes()
    objects = _objects(images, annotations, boxes, choices)
    chosen = _chosen_images(images, names, choices.images, path)
    if not choices.keeps_empty:
        chosen = chosen[objects.counts[chosen] > 0]
    if len(chosen) == 0:
        raise ValueError(f"{path} has no images" + " with objects" * bool(names))
    objects = objects.take(chosen)
    sizes = _sizes(images, chosen) if choices.is_relative or parts.pixels else None

    def scaled(points: Ragged, columns: int) -> Ragged:
        """Makes the first columns, which are x and y in turn, relative to the image, if wanted."""
        if choices.is_relative and sizes is not None:
            extents = np.tile(sizes[:, ::-1].astype(np.float32), columns // 2)[points.owners]
            np.moveaxis(points.items, 0, -2)[..., :columns] /= extents
        return points

    boxes = boxes[objects.items]
    if choices.gives_corners:
        boxes[:, 2:] += boxes[:, :2]
    more: dict[str, Any] = {}
    if parts.polygons or parts.pixels:
        more["polygons"], vertices = polygons_of(annotations, objects)
        more["vertices"] = vertices if parts.pixels else scaled(vertices, 2)
    if parts.pixels and sizes is not None:
        more["sizes"] = sizes
        more["encoded"], more["runs"] = runs_of(annotations, objects, sizes)
    if parts.keypoints:
        more["keypoints"] = scaled(
            Ragged(_keypoints(annotations, path)[objects.items], objects.bounds), 2
        )
    if parts.image_ids:
        more["image_ids"] = _image_ids(images, chosen)
    labels, class_names = _labels(annotations, categories, objects.items, choices.keeps_class_ids)
    return Annotations(
        path_table([names[index] for index in chosen.tolist()], path),
        scaled(Ragged(boxes, objects.bounds), 4),
        Ragged(labels, objects.bounds),
        class_names=class_names,
        stated_sizes=_stated_sizes(images, chosen) if sizes is None else sizes,
        is_relative=choices.is_relative,
        **more,
    )


def _names(images: Section) -> list[str]:
    for entry in images.entries:
        if "file_name" not in entry and isinstance(entry.get("coco_url"), str):  # as in LVIS
            entry["file_name"] = "/".join(entry["coco_url"].split("/")[-2:])

    def name(value: Any) -> str:
        if not is_file_name(value):
            raise TypeError
        return value

    return images.converted("file_name", name, "the name of a file")


def _objects(images: Section, annotations: Section, boxes: Array, choices: CocoOptions) -> Ragged:
    """The annotations that are kept, for each entry of `images`."""
    indices, ids = images.indices_by_id(), annotations.ids("image_id")
    owners = np.array([indices.get(each, -1) for each in ids], np.int64)
    if len(strays := np.flatnonzero(owners < 0)):
        error = annotations.error(strays[0], f"there is no image with the id {ids[strays[0]]!r}")
        if len(strays) == len(owners):
            raise error
        if not choices.skips_unlisted:
            raise ValueError(
                f"{error}; to leave out such annotations, {len(strays)} in all, pass "
                "`skip_unlisted=True`"
            )
    is_kept = (owners >= 0) & (boxes[:, 2:] >= np.float32(choices.size_threshold)).all(axis=1)
    if not choices.keeps_crowds:
        is_kept &= ~annotations.flags("iscrowd")
    kept = np.flatnonzero(is_kept)
    counts = np.bincount(owners[kept], minlength=len(images))
    return Ragged.of_counts(kept[np.argsort(owners[kept], kind="stable")], counts)


def _chosen_images(
    images: Section, names: list[str], wanted: Sequence[str] | None, path: str
) -> Array:
    if wanted is None:
        keys = [(isinstance(each, str), each) for each in images.ids("id")]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    indices = {name.replace("\\", "/"): index for index, name in enumerate(names)}
    wanted = [name.replace("\\", "/") for name in wanted]
    for name in wanted:
        if name not in indices:
            hint = suggestion(name, names[:10_000])
            raise ValueError(f"`images` has {name!r}, which is not in {path}.{hint}")
    return np.array([indices[name] for name in wanted], np.int64)


def _sizes(images: Section, chosen: Array) -> Array:
    def extent(value: Any) -> int:
        if not 0 < (number := whole(value)) <= MOST_PIXELS:
            raise ValueError
        return number

    rule, indices = "a positive whole number", chosen.tolist()
    columns = [images.converted(key, extent, rule, indices) for key in ("height", "width")]
    sizes = np.column_stack(columns).astype(np.int64)
    if (pixels := sizes.prod(axis=1)).max() > MOST_PIXELS:
        raise images.error(indices[pixels.argmax()], f"it claims to have {pixels.max():,} pixels")
    return sizes


def _stated_sizes(images: Section, chosen: Array) -> Array:
    """Returns each image's height and width, with zero for any that is missing or invalid.

    Boxes in pixels need no size, so some tools write none, or a placeholder such as 0 or -1.
    """

    def extent(value: Any) -> int:
        with suppress(TypeError, ValueError, OverflowError):
            if 0 < (number := whole(value)) <= MOST_PIXELS:
                return number
        return 0

    columns = [list(map(extent, images.column(key))) for key in ("height", "width")]
    return np.array(columns, np.int64).T[chosen]


def _image_ids(images: Section, chosen: Array) -> Array:
    def number(value: Any) -> np.int64:
        return np.int64(whole(value))

    ids = np.array(images.converted("id", number, "whole for `image_ids`", chosen.tolist()))
    return narrow if np.array_equal(narrow := ids.astype(np.int32), ids) else ids


def _labels(
    annotations: Section, categories: Section, kept: Array, keeps_ids: bool
) -> tuple[Array, tuple[str, ...] | None]:
    indices = categories.indices_by_id()
    if keeps_ids:
        rule = "a whole number of 32 bits for `avoid_class_remapping`"
        labels = annotations.converted(
            "category_id", lambda x: np.int32(whole(x)), rule, kept.tolist()
        )
        numbers = {each: each for each in indices if isinstance(each, int) and each >= 0}
    else:
        ids = annotations.ids("category_id")
        numbers = {each: index + 1 for each, index in indices.items()}
        labels = [numbers.get(ids[index], 0) for index in kept.tolist()]  # type: ignore[misc]
        if not all(labels):
            index = kept[np.argmin(labels)]
            raise annotations.error(
                index,
                f'"categories" has no id {ids[index]!r}; add it, or set `avoid_class_remapping`',
            )
    if not 0 < (count := max(numbers.values(), default=-1) + 1) <= _MOST_NAMED_CLASSES:
        return np.array(labels, np.int32), None
    names = [""] * count
    for each, label in numbers.items():
        names[label] = str(categories.entries[indices[each]].get("name") or each)
    return np.array(labels, np.int32), tuple(names)


def _keypoints(annotations: Section, path: str) -> Array:
    """Returns each annotation's key points, padded to one count with points that are unlabelled."""

    def points(value: Any) -> Array:
        return finite(value or []).reshape(-1, 3)

    lists = annotations.converted("keypoints", points, "finite x, y and visibility in turn")
    if not any(map(len, lists)):
        raise ValueError(f'{path} has no annotation with "keypoints"')
    padded = np.zeros((len(lists), max(map(len, lists)), 3), np.float32)
    for target, each in zip(padded, lists, strict=True):
        target[: len(each)] = each
    return padded

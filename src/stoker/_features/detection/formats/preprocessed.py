"""DALI's folder of preprocessed annotations, so that either library reads what the other saved.

Each array is a file: its length in 32 bits, and then its items. Key points, stated sizes and class
names are in three more files, of which DALI takes no notice.
"""

import json
import math
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._features.detection.formats.annotations import MOST_PIXELS, Annotations, Parts
from stoker._io import storage
from stoker._io.packed import PathTable, Ragged
from stoker._io.text import parse_json, require_version
from stoker._util.files import flush_to_disk, replacing

_VERSION = 1  # of what DALI does not have
_OURS, _NAMES = "stoker.json", "filenames.dat"
# A list for each image: the files of the items, of the lists' starts and of their lengths.
_POLYGONS = ("polygon_data.dat", "polygon_offset.dat", "polygons_count.dat")
_VERTICES = ("vertices.dat", "vertices_offset.dat", "vertices_count.dat")
_ENCODED = ("masks_rles_idx.dat", "masks_offset.dat", "mask_count.dat")
_RUNS, _IDS, _POINTS = "masks_rles.dat", "original_ids.dat", "keypoints.dat"
_SIZES = ("heights.dat", "widths.dat")
_STATED_SIZES = "stated_sizes.dat"
_OPTIONAL = (*_POLYGONS, *_VERTICES, *_ENCODED, *_SIZES, _RUNS, _IDS, _POINTS, _STATED_SIZES)


def save(annotations: Annotations, folder: Path) -> None:
    names = [os.fsencode(annotations.names[record]) for record in range(len(annotations))]
    if any(b"\n" in name for name in names):
        raise ValueError("preprocessed annotations cannot hold a file name with a line break")
    files = {
        "boxes.dat": _counted(annotations.boxes.items.ravel()),
        "labels.dat": _counted(annotations.labels.items),
        "offsets.dat": _counted(annotations.labels.bounds[:-1].astype(np.int32)),
        "counts.dat": _counted(annotations.labels.counts.astype(np.int32)),
    }
    for titles, lists in (
        (_POLYGONS, annotations.polygons),
        (_VERTICES, annotations.vertices),
        (_ENCODED, annotations.encoded),
    ):
        if lists is not None:
            arrays = lists.items, lists.bounds[:-1], lists.counts
            files |= zip(titles, map(_counted, arrays), strict=True)
    if (
        annotations.sizes is not None
        and annotations.runs is not None
        and annotations.encoded is not None
    ):
        files |= zip(_SIZES, map(_counted, annotations.sizes.T.astype(np.int32)), strict=True)
        files[_RUNS] = _masks(annotations.runs, annotations.sizes[annotations.encoded.owners])
    if annotations.image_ids is not None:
        if annotations.image_ids.dtype != np.int32:
            raise ValueError("preprocessed annotations cannot hold image ids of over 32 bits")
        files[_IDS] = _counted(annotations.image_ids)
    ours: dict[str, Any] = {"version": _VERSION, "class_names": annotations.class_names}
    if annotations.stated_sizes is not None:
        files[_STATED_SIZES] = _counted(annotations.stated_sizes.astype(np.int32))
        ours["stated_sizes"] = "relative" if annotations.is_relative else "pixels"
    if annotations.is_relative and annotations.runs is not None:
        ours["vertices_only_for_masks"] = True  # they are in pixels, unlike the boxes
    if annotations.keypoints is not None:
        files[_POINTS] = _counted(annotations.keypoints.items)
        ours["keypoints"] = annotations.keypoints.items.shape[1]
    files[_OURS] = json.dumps(ours).encode()
    files[_NAMES] = b"\n".join([*names, b""])

    folder.mkdir(parents=True, exist_ok=True)
    # All are written before any is replaced. The names then go first and come last, so that a mix
    # of two saves cannot be read.
    with ExitStack() as replacements:
        for name, contents in reversed(files.items()):
            file = replacements.enter_context(replacing(folder / name))
            file.write(contents)
            flush_to_disk(file)
        for name in (_NAMES, *(name for name in _OPTIONAL if name not in files)):
            (folder / name).unlink(missing_ok=True)


def _counted(items: Array) -> bytes:
    return np.uint32(len(items)).tobytes() + items.tobytes()


def _masks(runs: Ragged, sizes: Array) -> bytes:
    """Serialises masks: each one's height, width and number of runs in 64 bits, then the runs."""
    heads = np.column_stack([sizes, runs.counts]).astype(np.int64).view(np.uint32)
    words = np.insert(runs.items, runs.bounds[:-1].repeat(heads.shape[1]), heads.ravel())
    return np.uint32(len(runs)).tobytes() + words.tobytes()


def load(folder: str, parts: Parts) -> Annotations:
    files = _Files(folder)
    labels = files.lists(("labels.dat", "offsets.dat", "counts.dat"), np.int32, offsets=np.int32)
    boxes = files.array("boxes.dat", np.float32, count=4 * len(labels.items)).reshape(-1, 4)
    ours, more = files.ours(), dict[str, Any]()
    if parts.polygons or parts.pixels:
        files.saved_with = "pixelwise_masks" if parts.pixels else "polygon_masks"
        more["polygons"] = polygons = files.lists(_POLYGONS, np.int32, (3,))
        more["vertices"] = vertices = files.lists(_VERTICES, np.float32, (2,))
        (owner, first, end), images = polygons.items.T, polygons.owners
        files.check(_POLYGONS[0], (owner >= 0) & (owner < labels.counts[images]))
        files.check(_POLYGONS[0], (first >= 0) & (first <= end) & (end <= vertices.counts[images]))
        files.check(_VERTICES[0], np.isfinite(vertices.items))
        # With `ratio`, DALI saves relative vertices, of which no mask can be made again.
        if parts.polygons:
            is_unfit = ours.get("vertices_only_for_masks", False)
        else:
            is_unfit = not ours and _seems_relative(vertices.items) and _seems_relative(boxes)
        if is_unfit:
            raise ValueError(
                f"{folder} was saved with `ratio` and `pixelwise_masks`, and its vertices do not "
                f"suit `{files.saved_with}`; save the annotations again, with stoker"
            )
    if parts.pixels:
        columns = [files.array(name, np.int32, count=len(labels)) for name in _SIZES]
        more["sizes"] = sizes = np.column_stack(columns).astype(np.int64)
        files.check(_SIZES[0], (sizes.min(axis=1) > 0) & (sizes.prod(axis=1) <= MOST_PIXELS))
        more["encoded"] = encoded = files.lists(_ENCODED, np.int32)
        images = encoded.owners
        files.check(_ENCODED[0], (encoded.items >= 0) & (encoded.items < labels.counts[images]))
        more["runs"] = files.runs(sizes[images])
    if parts.keypoints:
        files.saved_with, shape = "keypoints", (ours.get("keypoints", 0), 3)
        points = files.array(_POINTS, np.float32, shape, len(labels.items))
        more["keypoints"] = Ragged(points, labels.bounds)
    if parts.image_ids:
        files.saved_with = "image_ids"
        more["image_ids"] = files.array(_IDS, np.int32, count=len(labels))
    more["stated_sizes"] = more.get("sizes")
    if "stated_sizes" in ours:
        files.saved_with = "save_preprocessed_annotations"
        more["stated_sizes"] = files.array(_STATED_SIZES, np.int32, (2,), len(labels))
        more["is_relative"] = ours["stated_sizes"] == "relative"
    class_names = tuple(ours.get("class_names") or ()) or None
    boxes_by_image = Ragged(boxes, labels.bounds)
    return Annotations(files.names, boxes_by_image, labels, class_names=class_names, **more)


def _seems_relative(coordinates: Array) -> bool:
    return coordinates.size > 0 and bool(np.median(coordinates) <= 1)


class _Files:
    """Reads and checks the files in a folder of preprocessed annotations."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.saved_with = "save_preprocessed_annotations"
        names = self._contents(_NAMES)
        self.check(_NAMES, names.endswith(b"\n") and b"\0" not in names)
        self.names = PathTable([names.replace(b"\n", b"\0")], storage.join(folder, _NAMES))

    def check(self, name: str, is_right: Any) -> None:
        if not np.all(is_right):
            raise ValueError(
                f"{name} in {self._folder} is cut short, damaged, or from another data set than "
                "the files beside it; save the annotations again"
            )

    def _contents(self, name: str) -> bytes:
        try:
            return storage.read(storage.join(self._folder, name))
        except FileNotFoundError:
            raise FileNotFoundError(
                f"{self._folder} has no {name}; save the annotations there with `{self.saved_with}`"
            ) from None

    def ours(self) -> dict[str, Any]:
        try:
            facts = parse_json(self._contents(_OURS))
        except FileNotFoundError:
            return {}
        except ValueError:
            facts = None
        self.check(_OURS, isinstance(facts, dict))
        require_version(self._folder, facts.get("version"), _VERSION, ValueError)
        names, points = facts.get("class_names") or [], facts.get("keypoints", 0)
        self.check(_OURS, isinstance(names, list) and all(type(name) is str for name in names))
        self.check(_OURS, type(points) is int and 0 <= points < 1 << 20)
        return facts

    def array(
        self, name: str, dtype: Any, shape: tuple[int, ...] = (), count: int | None = None
    ) -> Array:
        contents = self._contents(name)
        stated = int.from_bytes(contents[:4], "little")
        size = stated * math.prod(shape) * np.dtype(dtype).itemsize
        # DALI leaves a file empty when it has no items.
        self.check(name, len(contents) in (4 + size, 0) and count in (None, stated))
        return np.frombuffer(contents[4:], dtype).reshape(stated, *shape)

    def lists(
        self,
        names: tuple[str, ...],
        dtype: Any,
        shape: tuple[int, ...] = (),
        offsets: Any = np.int64,
    ) -> Ragged:
        items = self.array(names[0], dtype, shape)
        starts, counts = (self.array(name, offsets, count=len(self.names)) for name in names[1:])
        lists = Ragged.of_counts(items, counts)
        self.check(names[2], (counts >= 0) & (counts <= len(items)) & (counts.sum() == len(items)))
        self.check(names[1], (starts == lists.bounds[:-1]) | (counts == 0))
        return lists

    def runs(self, sizes: Array) -> Ragged:
        contents = self._contents(_RUNS)
        words = np.frombuffer(contents, np.uint32, len(contents) // 4)
        masks, at = [np.empty(0, np.uint32)], 1
        for height, width in sizes.tolist():
            head = words[at : at + 6].tolist()
            self.check(_RUNS, len(head) == 6 and head[:4] == [height, 0, width, 0])
            masks.append(words[at + 6 : at + 6 + head[4]])
            self.check(_RUNS, masks[-1].sum() == height * width)
            at += 6 + head[4]
        return Ragged.of_counts(np.concatenate(masks), [len(mask) for mask in masks[1:]])

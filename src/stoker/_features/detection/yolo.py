"""The reader of YOLO's layout: a text file of boxes for each image."""

import hashlib
import json
import os
import re
from dataclasses import dataclass

import numpy as np

from stoker._compute.files.plan import can_watch_files
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, option
from stoker._features.detection.boxes import LAYOUTS, BatchRows, BoxLayout
from stoker._io import storage
from stoker._io.class_numbers import Numbering
from stoker._io.folders import IMAGE_PATTERNS, NameFilter, list_files, split_folders
from stoker._io.packed import PathTable
from stoker._operators.readers import labelling
from stoker._operators.readers.base import ListedFiles, TracedReader, WholeFiles, check_location

_NOT_LABELS = re.compile(
    r"(classes|labels|readme.*|license|train|val(id)?|test)\.txt", re.IGNORECASE
)
_SLACK = 0.01  # by which tools let a box reach beyond its image
_MOST_CLASSES = 2**31


@dataclass(frozen=True)
class _Images(ListedFiles):
    labels_of: ListedFiles
    label_records: Array  # for each image; -1 if it has no file

    def digest(self) -> str:
        return hashlib.sha256(self.names.digest + self.labels_of.names.digest).hexdigest()[:16]


class Yolo(TracedReader[_Images], name="readers.yolo"):
    """Reads images with YOLO's labels. Returns the files' bytes, the boxes and their classes.

    An image's text file has a line for each box: its class, the x and y of its centre, its width
    and its height, from 0 to 1. As in YOLO, an image without such a file has no boxes. A file
    without an image is an error, and a bad line makes a bad sample. DALI lacks this reader.
    """

    image_root = option(
        argtypes.TEXT, REQUIRED, "The folder of the images, at any depth, or its URL."
    )
    label_root = option(
        argtypes.TEXT,
        None,
        "That of the text files. By default, `image_root` with its last 'images' replaced by "
        "'labels', or `image_root` itself if it has none.",
    )
    bbox_layout = option(
        argtypes.one_of(*LAYOUTS), "xyXY", "Of the boxes that are returned. The files' is 'cxcyWH'."
    )
    class_names = labelling.class_names_option("With them, a larger class makes a bad sample.")

    @property
    def notices_changes(self) -> bool:
        return can_watch_files()

    @property
    def output_count(self) -> int:
        return 3 + self.trace_count

    def validate(self) -> None:
        super().validate()
        for name in "image_root", "label_root":
            check_location(name, getattr(self, name))

    def prepare(self, max_batch_size: int) -> None:
        usual = re.sub(r"(.*(?:^|[/\\]))images(?=$|[/\\])", r"\1labels", self.image_root, count=1)
        self._roots = [
            storage.join(os.getcwd(), it) for it in (self.image_root, self.label_root or usual)
        ]
        self._contents = WholeFiles(), WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> _Images:
        image_root, label_root = self._roots
        images = _by_stem(image_root, IMAGE_PATTERNS)
        try:
            texts = _by_stem(label_root, ["*.txt"])
        except (FileNotFoundError, ValueError) as error:
            raise ValueError(f"{error}; `label_root` names the folder of the labels") from None
        folders = sorted({stem.partition("/")[0] for stem in images if "/" in stem})
        if len(folders) > 1 and (splits := split_folders(folders)):
            raise ValueError(
                f"{image_root} holds splits, in {' and '.join(splits)}; give one as `image_root`"
            )
        for name in (it for stem, it in texts.items() if stem not in images):
            if not _NOT_LABELS.fullmatch(storage.base_name(name)):
                raise ValueError(f"{storage.join(label_root, name)} has no image in {image_root}")
        if not (paired := [stem for stem in images if stem in texts]):
            raise ValueError(f"{label_root} has no labels for the images in {image_root}")
        records = {stem: record for record, stem in enumerate(paired)}
        return _Images(
            image_root,
            PathTable.of_names(list(images.values())),
            ListedFiles(label_root, PathTable.of_names([texts[it] for it in paired])),
            np.array([records.get(it, -1) for it in images]),
        )

    def numberings(self, index: _Images) -> list[Numbering]:
        return (
            [Numbering(tuple(self.class_names), (2,), index.root, True)] if self.class_names else []
        )

    def read(self, index: _Images, records: Array) -> tuple[Value, ...]:
        images = self._contents[0].read(index, records, self.upcoming)
        own = index.label_records[records]
        # An image without a file reads another's and ignores it, so that a stage has all samples.
        upcoming = lambda count: index.label_records[self.upcoming(count)].clip(0)  # noqa: E731
        texts = self.iteration.compute(
            self._contents[1].read(index.labels_of, own.clip(0), upcoming)
        )
        classes, rows, counts = len(self.class_names or ()) or _MOST_CLASSES, [], []
        for sample, has_file in enumerate((own >= 0).tolist()):
            try:
                found = _parsed(texts.sample(sample).tobytes(), classes) if has_file else []
            except ValueError as error:
                raise SampleError(sample, str(error), texts.source_of(sample)) from None
            rows += found
            counts.append(len(found))
        table = np.array(rows).reshape(-1, 5)
        corners = BoxLayout("cxcyWH").corners(table[:, 1:]).clip(0, 1)
        columns = BoxLayout(self.bbox_layout).boxes(corners), table[:, 0].astype(np.int32)
        lists = (BatchRows(it, np.array(counts), "", images.files).batch() for it in columns)
        return images, *lists, *self.traces(images.files, records)


def _by_stem(root: str, patterns: list[str]) -> dict[str, str]:
    listed, names = list_files(root, NameFilter(patterns, False)), dict[str, str]()
    for name in (listed[record].removeprefix("./") for record in range(len(listed))):
        if (other := names.setdefault(name.rpartition(".")[0], name)) != name:
            raise ValueError(
                f"{root} has both {other!r} and {name!r}, which have one name's labels"
            )
    return names


def _parsed(contents: bytes, classes: int) -> list[list[float]]:
    rows = []
    for number, line in enumerate(contents.decode(json.detect_encoding(contents)).splitlines(), 1):
        if not (line := line.strip(" \t,;")) or line.startswith("#"):
            continue
        cells = line.split(",")
        if len(cells) != 5 or any(len(it.split()) != 1 or ";" in it for it in cells):
            cells = line.replace(",", ".").replace(";", " ").split()  # with decimal commas
        try:
            rows.append(_box(cells, classes))
        except ValueError as error:
            raise ValueError(f"line {number}, {line[:80]!r}: {error}") from None
    return rows


def _box(cells: list[str], classes: int) -> list[float]:
    if len(cells) != 5:
        more = "; polygons, key points and scores are not read" * (len(cells) > 5)
        raise ValueError(f"it has {len(cells)} values, not a class and four of a box{more}")
    label, *box = row = list(map(float, cells))
    if not (label.is_integer() and 0 <= label < classes):
        raise ValueError("its class must be a whole number from 0, and one of any `class_names`")
    if not (all(-_SLACK <= it <= 1 + _SLACK for it in box) and min(box[2:]) >= 0):
        raise ValueError("its box must be in shares of the image, from 0 to 1")
    return row

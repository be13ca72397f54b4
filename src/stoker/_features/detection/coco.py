"""The reader of COCO's images, annotations and masks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stoker._compute.files.plan import can_watch_files
from stoker._compute.provenance import AnnotatedSources, MaskSources
from stoker._core import argtypes
from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch, Sources, Value
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._core.schema import option
from stoker._features.detection.formats import preprocessed
from stoker._features.detection.formats.annotations import (
    Annotations,
    CocoOptions,
    Parts,
    read_annotations,
)
from stoker._features.detection.kernels import PAINT_OBJECTS_KERNEL, PAINTING
from stoker._io import limits, storage
from stoker._io.class_numbers import Numbering
from stoker._io.labels import labels_by_name
from stoker._io.packed import Ragged
from stoker._operators.readers.base import (
    ListedFiles,
    TracedReader,
    WholeFiles,
    as_batch,
    check_location,
    require_within,
)
from stoker._operators.readers.labelling import class_names_option

_FIXED_BY_SAVING = "annotations_file images ltrb ratio size_threshold skip_empty skip_unlisted"


class Painted(Plan):
    """The pixelwise mask of each image, painted from its annotations."""

    dtype = np.dtype(np.int32)
    layout = "HWC"

    def __init__(self, annotations: Annotations, records: Array, sources: Sources) -> None:
        assert annotations.sizes is not None
        self._annotations, self._records, self.sources = annotations, records, MaskSources(sources)
        self.shapes = np.column_stack([annotations.sizes[records], np.ones(len(records), np.int64)])

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        annotations, records, table = (
            self._annotations,
            self._records,
            np.empty(len(self), PAINTING),
        )
        assert annotations.encoded is not None and annotations.runs is not None
        table["height"], table["width"], _ = self.shapes.T
        for items, count, lists in (
            ("labels", "label_count", annotations.labels),
            ("polygons", "polygon_count", annotations.polygons),
            ("vertices", "vertex_count", annotations.vertices),
            ("encoded", "encoded_count", annotations.encoded),
        ):
            assert lists is not None
            starts = lists.bounds[records]
            table[items] = address_of(lists.items) + starts * lists.items.strides[0]
            table[count] = lists.bounds[records + 1] - starts
        runs = annotations.runs
        first_masks = annotations.encoded.bounds[records]
        table["run_bounds"] = address_of(runs.bounds) + first_masks * runs.bounds.itemsize
        table["runs"], table["run_count"] = address_of(runs.items), len(runs.items)
        return KernelStep(PAINT_OBJECTS_KERNEL, table, owners=annotations)


class COCO(TracedReader[Annotations], name="readers.coco"):
    """Reads images with annotations in COCO's format, in the order of the images' ids.

    The outputs are the image file's bytes, its objects' boxes as float32 of shape (objects, 4), and
    their labels as int32 of shape (objects,). Then come whichever are asked for of masks, key
    points and the image's id.
    """

    file_root = option(
        argtypes.TEXT, None, "The folder of the images. By default, that of the annotations."
    )
    annotations_file = option(argtypes.TEXT, None, "The JSON file.")
    images = option(
        argtypes.TEXTS, None, "Read these images, named as in the annotations, in this order."
    )
    ltrb = option(
        argtypes.BOOL, False, "Give boxes as left, top, right, bottom, not x, y, width, height."
    )
    ratio = option(
        argtypes.BOOL, False, "Give coordinates as shares of the image's width and height."
    )
    size_threshold = option(
        argtypes.FLOAT,
        0.1,
        "Leave out objects whose box is narrower or lower than this many pixels.",
    )
    include_iscrowd = option(argtypes.BOOL, True, "Keep the objects that are marked as crowds.")
    skip_empty = option(argtypes.BOOL, False, "Leave out images that are left with no object.")
    skip_unlisted = option(
        argtypes.BOOL,
        False,
        "Leave out annotations whose image the file does not list. DALI lacks this argument.",
    )
    avoid_class_remapping = option(
        argtypes.BOOL,
        False,
        "Use the categories' ids as labels. Otherwise they count from 1, in the file's order.",
    )
    class_names = class_names_option('Begin with "" to keep the label 0 for the background.')
    polygon_masks = option(
        argtypes.BOOL,
        False,
        "Output polygons, as int32 rows of object, first vertex and end; and the vertices, as "
        "float32 rows of x and y. Objects with run-length masks have none.",
    )
    masks = option(
        argtypes.BOOL,
        False,
        "The older `polygon_masks`, whose rows count coordinates, not vertices.",
    )
    pixelwise_masks = option(
        argtypes.BOOL,
        False,
        "Output each pixel's label, as int32 HWC, from polygons and run-length masks. The "
        "background is 0, and where objects overlap the highest label wins.",
    )
    keypoints = option(
        argtypes.BOOL,
        False,
        "Output key points, as float32 of shape (objects, points, 3): x, y and visibility. Those "
        "that an object lacks are zeros.",
    )
    image_ids = option(
        argtypes.BOOL, False, "Output the image's id, as one int32; int64 if any id needs that."
    )
    check_sizes = option(
        argtypes.BOOL,
        True,
        "Have the decoder compare each image with its annotated size. That decides whether EXIF "
        "turns it, and makes it a bad sample if no way agrees. DALI lacks this argument.",
    )
    save_preprocessed_annotations = option(
        argtypes.BOOL,
        False,
        "Save the annotations as they are output, in a form that loads quickly.",
    )
    save_preprocessed_annotations_dir = option(
        argtypes.TEXT, None, "The local folder to save them in."
    )
    preprocessed_annotations = option(
        argtypes.TEXT,
        None,
        "Instead of `annotations_file`, a folder that stoker or DALI saved. The images, objects, "
        "labels and coordinates are as they were chosen then.",
    )

    @property
    def notices_changes(self) -> bool:
        return can_watch_files()

    @property
    def is_remote(self) -> bool:
        return ListedFiles(self._root, self.records().names).is_remote

    @property
    def _parts(self) -> Parts:
        has_polygons = self.polygon_masks or self.masks
        return Parts(has_polygons, self.pixelwise_masks, self.keypoints, self.image_ids)

    @property
    def output_count(self) -> int:
        parts = self._parts
        masks = 2 * parts.polygons + parts.pixels
        return 3 + masks + parts.keypoints + parts.image_ids + self.trace_count

    def validate(self) -> None:
        super().validate()
        if self.polygon_masks + self.masks + self.pixelwise_masks > 1:
            raise ValueError(
                "only one of `polygon_masks`, `masks` and `pixelwise_masks` can be set"
            )
        if not (self.annotations_file or self.preprocessed_annotations):
            raise ValueError("one of `annotations_file` and `preprocessed_annotations` is required")
        if self.preprocessed_annotations:
            self.forbid_together("preprocessed_annotations", _FIXED_BY_SAVING)
        for name in ("file_root", "annotations_file", "preprocessed_annotations"):
            check_location(name, getattr(self, name))
        if self.images == []:
            raise ValueError("`images` is empty")
        if np.isnan(self.size_threshold):
            raise ValueError("`size_threshold` must be a number, got nan")
        folder = self.save_preprocessed_annotations_dir
        if self.save_preprocessed_annotations and (not folder or storage.is_url(folder)):
            raise ValueError(
                "`save_preprocessed_annotations` needs a local folder as "
                f"`save_preprocessed_annotations_dir`, got {folder!r}"
            )

    def prepare(self, max_batch_size: int) -> None:
        source = storage.join(
            os.getcwd(), self.preprocessed_annotations or self.annotations_file or ""
        )
        beside = source if self.preprocessed_annotations else storage.parent(source)
        self._source = source
        self._root = beside if self.file_root is None else storage.join(os.getcwd(), self.file_root)
        self._saving = Path(storage.join(os.getcwd(), self.save_preprocessed_annotations_dir or ""))
        self._contents = WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> Annotations:
        source = self._source
        if self.preprocessed_annotations:
            return self._renumbered(preprocessed.load(source, self._parts))
        choices = CocoOptions(
            self.images,
            self.size_threshold,
            keeps_crowds=self.include_iscrowd,
            keeps_empty=not self.skip_empty,
            keeps_class_ids=self.avoid_class_remapping,
            gives_corners=self.ltrb,
            is_relative=self.ratio,
            skips_unlisted=self.skip_unlisted,
        )
        annotations = self._renumbered(read_annotations(source, self._parts, choices))
        if self.save_preprocessed_annotations:
            preprocessed.save(annotations, self._saving)
        return annotations

    def _renumbered(self, annotations: Annotations) -> Annotations:
        if self.class_names is None:
            return annotations
        names, labels = annotations.class_names or (), annotations.labels
        has_name = np.isin(labels.items, [label for label, name in enumerate(names) if name])
        if not (names and has_name.all()):
            raise ValueError(f"`class_names` is given, but {self._source} does not name them all")
        items = labels_by_name(names, self.class_names, self._source)[labels.items]
        return replace(
            annotations, labels=Ragged(items, labels.bounds), class_names=(*self.class_names,)
        )

    def numberings(self, index: Annotations) -> list[Numbering]:
        if not index.class_names:
            return []
        outputs, is_stated = (2, 3) if self.pixelwise_masks else (2,), self.class_names is not None
        remedy = "set `avoid_class_remapping` for both readers, or give both the same `class_names`"
        return [Numbering(index.class_names, outputs, self._source, is_stated, remedy=remedy)]

    def read(self, index: Annotations, records: Array) -> tuple[Value, ...]:
        contents = self._contents.read(ListedFiles(self._root, index.names), records, self.upcoming)
        files = contents.files
        if self.check_sizes and index.stated_sizes is not None:
            may_scale = np.full(len(records), index.is_relative and not self.pixelwise_masks)
            sizes = np.column_stack([index.stated_sizes[records], may_scale]).astype(np.int64)
            contents.sources = AnnotatedSources(files, sizes)
        lists = [index.boxes.take(records), index.labels.take(records)]
        masks = []
        if self.pixelwise_masks and index.sizes is not None:
            pixels = index.sizes[records].prod(axis=1)
            require_within(limits.IMAGE_PIXELS, pixels, files, "its annotations state {}")
            masks.append(Painted(index, records, files))
        if self._parts.polygons and index.polygons is not None and index.vertices is not None:
            lists += [index.polygons.take(records), index.vertices.take(records)]
            lists[2].items[:, 1:] *= 1 + self.masks
        outputs: list[Value] = [*(as_batch(each, files) for each in lists), *masks]
        if index.keypoints is not None:
            outputs.append(as_batch(index.keypoints.take(records), files))
        if index.image_ids is not None:
            outputs.append(HostBatch.of_array(index.image_ids[records, None], "", files))
        return contents, *outputs, *self.traces(files, records)

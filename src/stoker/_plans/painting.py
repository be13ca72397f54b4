"""Masks with a label for each pixel."""

from collections.abc import Sequence

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.batch import Sources
from stoker._formats.coco.model import Annotations
from stoker._kernels.segmentation.tables import PAINTING
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.provenance import MaskSources


class Painted(Plan):
    """The masks of some images."""

    dtype = np.dtype(np.int32)
    layout = "HWC"

    def __init__(self, notes: Annotations, records: Array, sources: Sources) -> None:
        assert notes.sizes is not None
        self._notes, self._records, self.sources = notes, records, MaskSources(sources)
        self.shapes = np.column_stack([notes.sizes[records], np.ones(len(records), np.int64)])

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        notes, records, table = self._notes, self._records, np.empty(len(self), PAINTING)
        assert notes.encoded is not None and notes.runs is not None
        table["height"], table["width"], _ = self.shapes.T
        for items, count, lists in (
            ("labels", "label_count", notes.labels),
            ("polygons", "polygon_count", notes.polygons),
            ("vertices", "vertex_count", notes.vertices),
            ("encoded", "encoded_count", notes.encoded),
        ):
            assert lists is not None
            starts = lists.bounds[records]
            table[items] = address_of(lists.items) + starts * lists.items.strides[0]
            table[count] = lists.bounds[records + 1] - starts
        runs = notes.runs
        first_masks = notes.encoded.bounds[records]
        table["run_bounds"] = address_of(runs.bounds) + first_masks * runs.bounds.itemsize
        table["runs"], table["run_count"] = address_of(runs.items), len(runs.items)
        return Step("paint_objects", table, owners=notes)

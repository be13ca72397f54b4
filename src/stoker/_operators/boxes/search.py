"""The search for a window that suits each sample's boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._kernels.boxes import tables
from stoker._kernels.library import kernel
from stoker._operators.boxes.rows import BoxLayout, Rows

MOST_ATTEMPTS = 100_000
_ROUNDING = 1e-5


class Crops(NamedTuple):
    """Windows and boxes are relative to the image and to the window, respectively."""

    start: Array
    extent: Array
    gave_up: Array
    boxes: Rows  # all of them
    is_kept: Array


@dataclass(frozen=True)
class CropSearch:
    """The fields are those of `tables.CROP_SEARCH`."""

    thresholds: Sequence[float]
    attempts: int
    scaling: tuple[float, float]
    ratios: Sequence[float]
    total_attempts: int = MOST_ATTEMPTS
    is_iou: bool = True
    needs_all: bool = True
    least_share: float = tables.CENTRE_INSIDE

    def run(
        self,
        keys: Array,
        boxes: Rows,
        layout: BoxLayout,
        input_shape: Array | None = None,
        crop_shape: Array | None = None,
    ) -> Crops:
        ndim, corners = layout.ndim, layout.corners(boxes.values.astype(np.float32, copy=False))
        boxes.require(
            np.abs(corners - 0.5) <= 0.5 + _ROUNDING,
            lambda i: f"a box must lie from 0 to 1, got {boxes.values[i].tolist()}",
        )
        is_kept, firsts = np.empty(len(corners), np.bool_), boxes.firsts
        samples = np.zeros(len(keys), tables.CROP_SAMPLE)
        samples["key"], samples["box_count"] = keys.view(np.int64), boxes.counts
        samples["boxes"] = address_of(corners) + firsts * (8 * ndim)
        samples["is_kept"] = address_of(is_kept) + firsts
        start, extent, shape = (
            samples[name][:, :ndim] for name in ("start", "extent", "input_shape")
        )
        shape[...] = 1 if input_shape is None else input_shape
        extent[...] = 1 if crop_shape is None else crop_shape / shape
        thresholds, ratios = np.array(self.thresholds, np.float64), np.array([*self.ratios] * 3)
        search = np.array(
            (
                *(len(keys), ndim, len(thresholds)),
                *(min(self.attempts, MOST_ATTEMPTS), min(self.total_attempts, MOST_ATTEMPTS)),
                *(self.is_iou, self.needs_all, crop_shape is not None),
                *(address_of(thresholds), address_of(ratios), *self.scaling, self.least_share),
            ),
            tables.CROP_SEARCH,
        )
        kernel("search_crops").call(address_of(search), address_of(samples), 0)
        moved = (corners - boxes.spread(start)[:, None]) / boxes.spread(extent)[:, None]
        gave_up = samples["outcome"] == tables.GAVE_UP
        return Crops(start, extent, gave_up, boxes.holding(layout.boxes(moved.clip(0, 1))), is_kept)

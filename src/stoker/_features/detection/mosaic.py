"""Four images in one, with their boxes."""

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.compose.plan import Piece, composed
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import require
from stoker._core.operator import Seeded
from stoker._core.plan import Window
from stoker._core.schema import REQUIRED, Input, Needs, option
from stoker._features.detection.boxes import box_rows, require_relative
from stoker._operators.geometry.sizing import Resampling

# For each quarter: whether it lies beyond the meeting point on H and on W.
_IS_BEYOND = np.array([[False, False], [False, True], [True, False], [True, True]])


class Mosaic(Resampling, Seeded, name="mosaic"):
    """Tiles each image with three others of its batch, which meet at a random point.

    Each is scaled, keeping its proportions, until it covers its quarter, and is cut where it leaves
    the canvas. Returns the images, and the boxes and labels that remain.
    """

    inputs = (
        Input("images", "Images of any sizes.", ("HWC",)),
        Input("boxes", "Rows of (left, top, right, bottom), from 0 to 1.", needs=Needs.DATA),
        Input("labels", "A row for each box.", needs=Needs.DATA),
    )

    size = option(
        argtypes.list_of(argtypes.at_least(2)), REQUIRED, "The output's (H, W), or one side."
    )
    center_range = option(
        argtypes.RANGE, [0.25, 0.75], "Where the images may meet, in shares of each side."
    )
    min_visibility = option(argtypes.SHARE, 0.1, "The least share of a box that must still show.")

    is_samplewise = False

    @property
    def output_count(self) -> int:
        return 3

    def validate(self) -> None:
        if len(self.size) not in (1, 2) or max(self.size) > 2**24:
            raise ValueError(f"`size` must be one or two sides of an image, got {self.size}")
        if not 0 <= self.center_range[0] <= self.center_range[1] <= 1:
            raise ValueError(f"`center_range` must be within 0 to 1, got {self.center_range}")

    def plan(self, images: Value, boxes: HostBatch, labels: HostBatch) -> tuple[Value, ...]:
        count, canvas = len(images), np.broadcast_to(self.size, 2)
        channels = images.shapes[:, 2]
        require(
            channels == channels[:1], lambda i: f"it has {channels[i]} channels, unlike the first"
        )
        draws = self.streams().uniform(7)
        low, high = self.center_range
        centres = np.rint((low + draws[:, :2] * (high - low)) * canvas).clip(1, canvas - 1)[:, None]
        # (samples, quarters, H and W)
        firsts, extents = _IS_BEYOND * centres, np.where(_IS_BEYOND, canvas - centres, centres)
        members = _members(draws[:, 2:], count)
        sizes = images.shapes[members, :2]
        scales = (extents / sizes.clip(1)).max(axis=2, keepdims=True)
        spans = extents / scales
        starts = np.where(_IS_BEYOND, 0, sizes - spans)

        stored, pieces = self.iteration.store([images]), []
        for quarter in range(4):
            start, span, extent = (
                v[:, quarter].astype(np.float32) for v in (starts, spans, extents)
            )
            tile = self.resample(
                take_samples(stored, members[:, quarter]), start, span, extent, False
            )
            corner = np.column_stack([firsts[:, quarter], np.zeros(count)]).astype(np.int64)
            pieces.append(Piece(tile, Window(corner, tile.shapes)))
        mosaics = composed(pieces, np.column_stack([np.tile(canvas, (count, 1)), channels]), "HWC")
        mosaics.sources = images.sources
        placing = sizes * scales, firsts - starts * scales, firsts, firsts + extents
        return mosaics, *self._boxes(boxes, labels, members, np.stack(placing) / canvas)

    def _boxes(
        self, boxes: HostBatch, labels: HostBatch, members: Array, placing: Array
    ) -> tuple[HostBatch, HostBatch]:
        """Returns the boxes and labels that still show.

        `placing` has each image's size and origin, and its quarter's corners, from 0 to 1.
        """
        if boxes.ndim != 2 or (boxes.shapes[:, 1] != 4).any() or labels.ndim == 0:
            raise ValueError("`boxes` must have rows of 4 values, and `labels` a row for each")
        rows = box_rows(boxes, "boxes")
        require_relative(rows, rows.values, "divide pixels by the image's size")
        counts, inner = boxes.shapes[:, 0], labels.shapes[:, 1:]
        require(
            (labels.shapes[:, 0] == counts) & (inner == inner[:1]).all(axis=1),
            lambda i: f"there are {counts[i]} boxes, but the labels have shape {labels.shapes[i]}",
        )
        padded_shape = len(boxes), counts.max(initial=0)
        corners = numpy_eval.padded(boxes)[0].reshape(*padded_shape, 4)[members]
        names = numpy_eval.padded(labels)[0].reshape(*padded_shape, inner[:1].prod())[members]
        size, origin, least, most = np.tile(placing[..., None, ::-1], 2)
        moved = corners * size + origin
        shown = moved.clip(least, most)
        whole, area = ((v[..., 2:] - v[..., :2]).clip(0).prod(axis=-1) for v in (moved, shown))
        stays = (area > 0) & (area >= self.min_visibility * whole)  # padding has no area
        kept = stays.sum(axis=(1, 2))
        box_shapes = np.column_stack([kept, np.full(len(kept), 4)])
        return (
            numpy_eval.ragged(
                shown[stays].astype(np.float32).ravel(), box_shapes, boxes.layout, None
            ),
            numpy_eval.ragged(
                names[stays].ravel(), np.column_stack([kept, inner]), labels.layout, None
            ),
        )


def _members(draws: Array, count: int) -> Array:
    """Each sample and three others, distinct if the batch allows, in a random order."""
    ring_indices = np.empty(count, np.int64)
    ring = draws[:, 0].argsort()
    ring_indices[ring] = np.arange(count)
    return ring[(ring_indices[:, None] + draws[:, 1:].argsort(axis=1)) % max(count, 1)]

"""Masks that are lists of polygons."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._operators.boxes.rows import Rows


def _ranges(starts: Array, counts: Array) -> Array:
    """`count` numbers from each start, one range after another."""
    return np.arange(counts.sum()) + (starts - np.cumsum(counts) + counts).repeat(counts)


class SelectMasks(Operator, name="segmentation.select_masks"):
    """Keeps the polygons of some masks, in the order asked for. Returns them and their vertices."""

    devices = ("cpu",)
    inputs = (
        Input("mask_ids", "The masks to keep, each at most once.", needs=Needs.DATA),
        Input("polygons", "Rows of (mask, first vertex, end vertex).", needs=Needs.DATA),
        Input("vertices", "A row of coordinates for each vertex.", needs=Needs.DATA),
    )

    reindex_masks = option(kinds.BOOL, False, "Number the masks by their places in `mask_ids`.")

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, *batches: Batch) -> tuple[Value, Value]:
        wanted, polygons, vertices = map(Rows.of, batches, (item.name for item in self.inputs))
        _check(wanted, polygons, vertices)
        # One number for each pair of a sample and a mask, so that one search serves the batch.
        ids = np.concatenate([wanted.values, polygons.values[:, 0]]).astype(np.int64)
        owners = np.concatenate([wanted.owners, polygons.owners])
        keys = owners * len(ids) + np.unique(ids, return_inverse=True)[1]
        sought, present = np.split(keys, [len(wanted.values)])
        wanted.require(
            np.isin(np.arange(len(sought)), np.unique(sought, return_index=True)[1]),
            lambda i: f"`mask_ids` has {ids[i]} more than once",
        )
        order = present.argsort(kind="stable")
        first, end = (present[order].searchsorted(sought, side) for side in ("left", "right"))
        wanted.require(end > first, lambda i: f"mask {ids[i]} has no polygon")

        chosen = polygons.values[order[_ranges(first, end - first)]]
        owners = wanted.owners.repeat(end - first)
        lengths = (chosen[:, 2] - chosen[:, 1]).astype(np.int64)
        taken = _ranges(vertices.firsts[owners] + chosen[:, 1].astype(np.int64), lengths)
        count = len(wanted.counts)
        vertices = vertices._replace(
            values=vertices.values[taken],
            counts=np.bincount(owners.repeat(lengths), minlength=count),
        )
        chosen[:, 2] = np.cumsum(lengths) - vertices.firsts[owners]
        chosen[:, 1] = chosen[:, 2] - lengths
        if self.reindex_masks:
            places = np.arange(len(sought)) - wanted.spread(wanted.firsts)
            chosen[:, 0] = places.repeat(end - first)
        polygons = polygons._replace(values=chosen, counts=np.bincount(owners, minlength=count))
        return polygons.batch(), vertices.batch()


def _check(wanted: Rows, polygons: Rows, vertices: Rows) -> None:
    for name, rows, shape in (("mask_ids", wanted, ()), ("polygons", polygons, (3,))):
        if rows.values.dtype.kind not in "iu" or rows.values.shape[1:] != shape:
            raise ValueError(
                f"`{name}` must be integers in rows of shape {list(shape)}, got "
                f"{rows.values.dtype} in rows of shape {list(rows.values.shape[1:])}"
            )
    first, end = polygons.values[:, 1:].T
    polygons.require(
        (first >= 0) & (first <= end) & (end <= polygons.spread(vertices.counts)),
        lambda i: (
            f"the polygon {polygons.values[i].tolist()} is not within the "
            f"{vertices.counts[polygons.owners[i]]} vertices"
        ),
    )

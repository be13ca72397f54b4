"""Lists of boxes, labels or points, with the whole batch's rows in one array."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Sources, Value
from stoker._core.errors import SampleError, require
from stoker._plans import tiny

_SURELY_PIXELS = 4


class Rows(NamedTuple):
    values: Array  # (all rows, ...)
    counts: Array  # of each sample's rows
    layout: str = ""
    sources: Sources | None = None

    @classmethod
    def of(cls, batch: Batch, name: str, samples: int | None = None) -> "Rows":
        """With `samples`, a constant's single sample is repeated. The values may be a view."""
        if batch.ndim == 0:
            raise ValueError(f"`{name}` must be a list, but it is a scalar")
        counts, inner = batch.shapes[:, 0], batch.shapes[:, 1:]
        shape = inner[counts.argmax()]
        require(
            (inner == shape) | (counts == 0)[:, None],
            lambda i: (
                f"each row of `{name}` must have shape {shape.tolist()}, got {inner[i].tolist()}"
            ),
        )
        values = batch.elements().reshape(sum(counts.tolist()), *shape.tolist())
        if samples is not None and len(batch) == 1 < samples:
            return cls(np.concatenate([values] * samples), counts.repeat(samples), batch.layout)
        return cls(values, counts, batch.layout, batch.sources)

    @property
    def owners(self) -> Array:
        """Each row's sample."""
        return np.arange(len(self.counts)).repeat(self.counts)

    @property
    def firsts(self) -> Array:
        """Each sample's first row."""
        return np.add.accumulate(self.counts) - self.counts

    def spread(self, values: Array) -> Array:
        """From an entry for each sample, or one for all, to what broadcasts with the rows."""
        return values if len(values) == 1 else values.repeat(self.counts, axis=0)

    def require(self, valid: Array, complaint: Callable[[int], str]) -> None:
        """`errors.require` for rows. The complaint gets the row's number."""
        try:
            require(valid, complaint)
        except SampleError as error:
            error.sample = int(self.owners[error.sample])
            raise

    def holding(self, values: Array) -> "Rows":
        return self._replace(values=values)

    def only(self, is_kept: Array) -> "Rows":
        counts = np.bincount(self.owners[is_kept], minlength=len(self.counts))
        return Rows(self.values.compress(is_kept, 0), counts, self.layout, self.sources)

    def batch(self) -> Batch:
        shapes = np.empty((len(self.counts), self.values.ndim), np.int64)
        shapes[:, 0], shapes[:, 1:] = self.counts, self.values.shape[1:]
        return tiny.ragged(self.values.ravel(), shapes, self.layout, self.sources)


def box_rows(
    boxes: Batch, name: str, sizes: tuple[int, ...] = (4,), samples: int | None = None
) -> Rows:
    rows = Rows.of(boxes, name, samples)
    if rows.values.ndim == 1 and not rows.values.size:  # an empty list has no second axis
        rows = Rows(rows.values.reshape(0, sizes[0]), rows.counts)
    if rows.values.ndim != 2 or rows.values.shape[1] not in sizes:
        raise ValueError(
            f"`{name}` must have shape (boxes, {' or '.join(map(str, sizes))}), got "
            f"{boxes.shapes[boxes.sizes.argmax()].tolist()}"
        )
    rows.require(
        np.isfinite(rows.values), lambda i: f"a box must be finite, got {rows.values[i].tolist()}"
    )
    return rows


def label_rows(labels: Batch, boxes: Rows, name: str = "labels") -> Rows:
    """Anything with a row for each box."""
    rows = Rows.of(labels, name, len(boxes.counts))
    require(
        rows.counts == boxes.counts,
        lambda i: f"there are {boxes.counts[i]} boxes, but `{name}` has {rows.counts[i]} rows",
    )
    return rows


def require_relative(rows: Rows, coordinates: Array, advice: str) -> None:
    """Refuses what can only be pixels. A relative coordinate may lie a little outside the image."""
    rows.require(
        ~(np.abs(coordinates) > _SURELY_PIXELS),
        lambda i: f"{rows.values[i].tolist()} is far from 0 to 1; {advice}",
    )


def count_boxes(boxes: Value) -> Array:
    """For operators that take any shape that holds whole boxes."""
    shapes = boxes.shapes
    counts = shapes.prod(axis=1)
    require(
        (counts == 0) | ((shapes[:, -1:] == 4).any(axis=1) if boxes.ndim > 1 else counts % 4 == 0),
        lambda i: f"a box has 4 coordinates, but the boxes' shape is {shapes[i].tolist()}",
    )
    return counts // 4


class BoxLayout:
    """The order of a box's coordinates: x, y, z for its start, and X, Y, Z or W, H, D."""

    def __init__(self, text: str) -> None:
        self.ndim = ndim = len(text) // 2
        self._has_sizes = "W" in text
        names = "xyz"[:ndim] + ("WHD" if self._has_sizes else "XYZ")[:ndim]
        if ndim not in (2, 3) or sorted(text) != sorted(names):
            raise ValueError(
                "`bbox_layout` must name each start (x, y, perhaps z), and each end (X, Y, Z) "
                f"or each size (W, H, D), got {text!r}"
            )
        self._places = [text.index(name) for name in names]

    def corners(self, boxes: Array) -> Array:
        """A new array of each box's start and end, as (boxes, 2, ndim)."""
        corners = boxes.take(self._places, axis=1).reshape(-1, 2, self.ndim)
        if self._has_sizes:
            corners[:, 1] += corners[:, 0]
        return corners

    def boxes(self, corners: Array) -> Array:
        boxes = np.empty((len(corners), 2 * self.ndim), np.float32)
        boxes[:, self._places[: self.ndim]] = corners[:, 0]
        ends = corners[:, 1] - corners[:, 0] if self._has_sizes else corners[:, 1]
        boxes[:, self._places[self.ndim :]] = ends
        return boxes


def enclosing(corners: Array, matrices: Array) -> Array:
    """The smallest upright boxes around those that (boxes or 1, n, n + 1) matrices make."""
    linear = matrices[..., :-1]
    centres = (linear * corners.mean(axis=1)[:, None]).sum(axis=2) + matrices[..., -1]
    halves = (np.abs(linear) * np.diff(corners, axis=1)).sum(axis=2) / 2
    return np.stack([centres - halves, centres + halves], axis=1)


def clipped(corners: Array, limits: Array) -> tuple[Array, Array]:
    """The boxes within a canvas, and the share of each that is left: NaN if it had no area."""
    inside = corners.clip(0, limits[:, None])
    before, after = (np.diff(boxes, axis=1).prod(axis=(1, 2)) for boxes in (corners, inside))
    with np.errstate(all="ignore"):
        return inside, after / before

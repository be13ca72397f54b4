"""Operators on masks: marking them, picking pixels and objects, and polygons."""

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.plan import Copy
from stoker._compute.provenance import MaskSources
from stoker._compute.tabled import Tabled, converted
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import require
from stoker._core.operator import Operator, Seeded
from stoker._core.schema import Input, Needs, no_effect, option, per_sample, ragged
from stoker._features.detection.boxes import BatchRows
from stoker._features.detection.kernels import (
    PICK_OBJECT_KERNEL,
    PICK_PIXEL_KERNEL,
    PIXEL_SEARCH,
    object_row,
)
from stoker._jit.records import TYPE_CODES
from stoker._operators.checks import require_fractions

_SEARCHED_TYPES = [np.dtype(name) for name in ("uint8", "int16", "int32", "float32", "float64")]
_LABELS = np.iinfo(np.int32)


class AsMask(Operator, name="segmentation.as_mask"):
    """Marks its input as ids, so that resizing and warping take the nearest one by default.

    It is for masks that do not come from `decoders.mask`, such as uint8 arrays in .npy files.
    No element changes. DALI lacks this operator.
    """

    inputs = (Input("input", "Masks of any type and rank."),)

    def plan(self, masks: Value) -> Value:
        sources = MaskSources(masks.sources)
        if isinstance(masks, Stored):
            return masks.changed(sources=sources, exclusive=False)
        return Copy(masks).replace(sources=sources)


class RandomMaskPixel(Seeded, name="segmentation.random_mask_pixel"):
    """Returns the coordinates of a random pixel, as INT64, outermost axis first."""

    devices = ("cpu",)
    inputs = (Input("input", "Masks of any rank."),)

    foreground = per_sample(
        argtypes.BOOL, False, "Choose among the foreground's pixels only, if there are any."
    )
    threshold = per_sample(argtypes.FLOAT, 0.0, "The foreground is what is above this.")
    value = per_sample(argtypes.INT, None, "The foreground is what equals this.")

    def validate(self) -> None:
        self.forbid_together("threshold", "value")

    def plan(self, masks: Value) -> HostBatch:
        shapes = masks.shapes
        require(shapes > 0, lambda i: f"a mask of shape {shapes[i].tolist()} has no pixel to pick")
        dtype = next(dtype for dtype in _SEARCHED_TYPES if np.can_cast(masks.dtype, dtype))
        table = np.zeros(len(masks), PIXEL_SEARCH)
        table["key"], table["type"] = self.streams().keys.view(np.int64), TYPE_CODES[dtype]
        low, high = self._foreground_range(dtype)
        table["wants_foreground"] = self.foreground & (is_possible := low <= high)
        table["low"], table["high"] = np.where(is_possible, low, 0), np.where(is_possible, high, 0)
        inputs, scalars = [converted(masks, dtype)], shapes[:, :0]
        pixels = self.iteration.compute(
            Tabled(PICK_PIXEL_KERNEL, table, inputs, shapes.dtype, scalars)
        )
        return HostBatch.of_array(pixels.array()[:, None] // numpy_eval.strides_of(shapes) % shapes)

    def _foreground_range(self, dtype: np.dtype[np.generic]) -> tuple[Array, Array]:
        """Returns the lowest and highest value of the foreground, within the range of `dtype`."""
        if self.value is not None:
            low = high = self.value.astype(np.float64)
        elif dtype.kind == "f":
            low, high = np.nextafter(self.threshold.astype(dtype), np.inf), np.array([np.inf])
        else:
            low, high = np.floor(self.threshold.astype(np.float64)) + 1, np.array([np.inf])
        if dtype.kind == "f":
            return low, high
        limits = np.iinfo(dtype.name)
        return np.maximum(low, limits.min), np.minimum(high, limits.max)


class RandomObjectBBox(Seeded, name="segmentation.random_object_bbox"):
    """Returns the box around a random object in a mask, as INT32, outermost axis first.

    An object is a set of pixels with one label that are joined by their faces. A class is drawn
    from those that have a suitable object, and then one of its objects. Without any, the box is
    the whole mask.
    """

    devices = ("cpu",)
    inputs = (Input("input", "Masks of any rank, with labels that fit in INT32."),)

    foreground_prob = per_sample(
        argtypes.FLOAT, 1.0, "The chance of an object, not the whole mask."
    )
    background = per_sample(
        argtypes.INT,
        None,
        "The label of no object: 0, or if that is among `classes`, one below them.",
    )
    classes = ragged(argtypes.INTS, "The labels to choose from; by default all but the background.")
    class_weights = ragged(
        argtypes.FLOATS,
        "Each class's relative chance. Without `classes`, they are for the labels from 0 upwards "
        "other than the background.",
    )
    ignore_class = option(argtypes.BOOL, False, "Draw from the objects of all classes together.")
    threshold = per_sample(
        argtypes.INTS, None, "The least extent of a box: for each axis, or for all."
    )
    k_largest = option(argtypes.at_least(1), None, "Draw from only this many boxes, the largest.")
    format = option(
        argtypes.one_of("anchor_shape", "start_end", "box"),
        "anchor_shape",
        "Two outputs, the start and the shape or the end; or one, the start and then the end.",
    )
    output_class = option(
        argtypes.BOOL, False, "Also return the object's label, or the background."
    )
    cache_objects = no_effect(argtypes.BOOL, False, "Objects are found anew each time.")

    @property
    def output_count(self) -> int:
        return (1 if self.format == "box" else 2) + self.output_class

    def validate(self) -> None:
        if self.ignore_class and (self.given & {"classes", "class_weights"} or self.output_class):
            raise ValueError(
                "`ignore_class` cannot be given with `classes`, `class_weights` or `output_class`"
            )

    def plan(self, masks: Value) -> tuple[Value, ...]:
        if masks.dtype.kind == "f" or masks.ndim == 0:
            raise ValueError(
                f"a mask must be integers with at least one axis, got {masks.dtype} with "
                f"{masks.ndim}"
            )
        if masks.dtype != np.uint8:
            masks = converted(masks, np.dtype(np.int32))
        ndim = masks.ndim
        shapes = np.full((len(masks), 1), 2 * ndim + 1)
        search = Tabled(PICK_OBJECT_KERNEL, self._table(masks), [masks], np.dtype(np.int32), shapes)
        found = self.iteration.compute(search).array()
        start, end = found[:, :ndim], found[:, ndim:-1]
        formats = {"anchor_shape": [start, end - start], "start_end": [start, end]}
        outputs = formats.get(self.format, [found[:, :-1]]) + [found[:, -1]] * self.output_class
        return tuple(map(HostBatch.of_array, outputs))

    def _table(self, masks: Value) -> Array:
        chance, streams = self.foreground_prob, self.streams()
        require_fractions(foreground_prob=chance)
        require(masks.shapes <= _LABELS.max, lambda _: "a mask's axes must fit in 32 bits")
        background, labels, weights = self._classes(len(masks))
        most = 0 if labels is None else int(labels.counts.max())
        table = np.zeros(len(masks), object_row(masks.ndim, most))
        head = table["head"]
        head["key"], head["type"] = streams.keys.view(np.int64), TYPE_CODES[masks.dtype]
        head["ndim"], head["wants_foreground"] = masks.ndim, streams.uniform(1)[:, 0] < chance
        head["background"], head["ignores_class"] = background, self.ignore_class
        head["most_objects"] = min(self.k_largest or _LABELS.max, _LABELS.max)
        head["class_count"] = -1 if labels is None else labels.counts
        if labels is not None:
            is_listed = np.arange(most) < labels.counts[:, None]
            table["classes"]["label"][is_listed] = labels.values
            table["classes"]["weight"][is_listed] = weights
        table["axes"]["extent"] = masks.shapes
        if self.threshold is not None:
            if (count := self.threshold.shape[1]) not in (1, masks.ndim):
                raise ValueError(f"`threshold` has {count} values, for {masks.ndim} axes")
            table["axes"]["least_extent"] = self.threshold
        return table

    def _classes(self, count: int) -> tuple[Array, BatchRows | None, Array | float]:
        """Each sample's background, its classes if they are listed, and their weights."""
        background = np.zeros(count, np.int64) + (0 if self.background is None else self.background)
        require(
            background == background.astype(np.int32),
            lambda i: f"`background` must fit in INT32, got {background[i]}",
        )
        labels, weights = (self._listed(name, count) for name in ("classes", "class_weights"))
        if labels is not None:
            values = labels.values
            labels.require(values % 1 == 0, lambda i: f"a class must be whole, got {values[i]}")
            if self.background is None:
                lowest = background.copy()
                np.minimum.at(lowest, labels.owners, values.astype(np.int64))
                has_zero = labels.only(values == 0).counts > 0
                background = np.where(has_zero, lowest - 1, 0).astype(np.int32)
                # Below the lowest INT32 it wraps around, and may then meet other classes.
                while (is_taken := labels.only(values == labels.spread(background)).counts).any():
                    background -= is_taken > 0
            labels.require(
                values != labels.spread(background),
                lambda i: f"class {values[i]} is also the `background`",
            )
        if weights is None:
            return background, labels, 1.0
        shares = weights.values
        weights.require(
            (shares >= 0) & (shares < np.inf),
            lambda i: f"`class_weights` must be finite and not negative, got {shares[i]}",
        )
        if labels is None:
            numbers = np.arange(len(shares)) - weights.spread(weights.firsts)
            skipped = weights.spread(background)
            labels = weights.holding(numbers + ((skipped >= 0) & (numbers >= skipped)))
        counts = labels.counts, weights.counts
        require(
            counts[0] == counts[1],
            lambda i: f"there are {counts[0][i]} `classes`, but {counts[1][i]} `class_weights`",
        )
        return background, labels, shares

    def _listed(self, name: str, count: int) -> BatchRows | None:
        if (batch := getattr(self, name)) is None:
            return None
        if batch.ndim > 1:
            raise ValueError(f"`{name}` must have at most one dimension, got {batch.ndim}")
        return BatchRows.of(
            batch if batch.ndim else HostBatch.of_array(batch.array()[:, None]), name, count
        )


def _ranges(starts: Array, counts: Array) -> Array:
    """Returns `counts` consecutive numbers from each of `starts`, one range after another."""
    return np.arange(counts.sum()) + (starts - np.cumsum(counts) + counts).repeat(counts)


class SelectMasks(Operator, name="segmentation.select_masks"):
    """Keeps the polygons of some masks, in the order asked for. Returns them and their vertices."""

    devices = ("cpu",)
    inputs = (
        Input("mask_ids", "The masks to keep, each at most once.", needs=Needs.DATA),
        Input("polygons", "Rows of (mask, first vertex, end vertex).", needs=Needs.DATA),
        Input("vertices", "A row of coordinates for each vertex.", needs=Needs.DATA),
    )

    reindex_masks = option(argtypes.BOOL, False, "Number the masks by their places in `mask_ids`.")

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, *batches: HostBatch) -> tuple[Value, Value]:
        wanted, polygons, vertices = map(BatchRows.of, batches, (item.name for item in self.inputs))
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
            indices = np.arange(len(sought)) - wanted.spread(wanted.firsts)
            chosen[:, 0] = indices.repeat(end - first)
        polygons = polygons._replace(values=chosen, counts=np.bincount(owners, minlength=count))
        return polygons.batch(), vertices.batch()


def _check(wanted: BatchRows, polygons: BatchRows, vertices: BatchRows) -> None:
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

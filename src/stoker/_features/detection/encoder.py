"""The targets of a detector with anchors."""

from typing import Any

import numpy as np

from stoker._compute.copy.plan import on_gpu
from stoker._compute.tabled import Tabled, converted
from stoker._compute.views import view_of
from stoker._core import argtypes
from stoker._core.arrays import Array, repeated
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import require
from stoker._core.kernel import fill
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, no_effect, option
from stoker._features.detection.boxes import count_boxes
from stoker._features.detection.kernels import (
    CLAIM_ANCHORS_KERNEL,
    ENCODE_BOXES_KERNEL,
    ENCODE_LABELS_KERNEL,
    MATCH_ANCHORS_KERNEL,
    MATCHING,
)

_SINGLE, _INTEGER = np.dtype(np.float32), np.dtype(np.int32)


def _anchors(value: Any) -> Array:
    """Parses the anchors. `argtypes.FLOATS` would check tens of thousands of them in Python."""
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "iuf":
        raise TypeError
    if not numbers.size or numbers.size % 4:
        raise ValueError(f"must have 4 values for each anchor, got {numbers.size}")
    if not np.isfinite(numbers).all():
        raise ValueError("must be finite")
    return numbers.astype(np.float32).reshape(-1, 4)


class BoxEncoder(Operator, name="box_encoder"):
    """Matches boxes with anchors as SSD does, and returns a box and a label for each anchor.

    An anchor gets the box that it overlaps most, if their intersection over union is above
    `criteria`. Each box also gets its best anchor, however poor. The boxes come out as
    (centre x, centre y, width, height). An anchor without a box keeps its own, with label 0.
    """

    inputs = (
        Input("boxes", "Rows of (left, top, right, bottom)."),
        Input("labels", "An integer for each box. They come out as INT32."),
    )

    anchors = option(
        argtypes.ArgType(
            "list of float", _anchors, unparse=lambda anchors: anchors.ravel().tolist()
        ),
        REQUIRED,
        "Each anchor's left, top, right and bottom.",
    )
    criteria = option(argtypes.SHARE, 0.5, "The intersection over union that a match must exceed.")
    offset = option(
        argtypes.BOOL,
        False,
        "Return each centre's distance from its anchor's, in anchor sizes, and the logarithm of "
        "each size over its anchor's. An anchor without a box gets zeros.",
    )
    means = option(argtypes.FLOATS, [0.0] * 4, "Subtracted from the four offsets.")
    stds = option(argtypes.FLOATS, [1.0] * 4, "What the four offsets are then divided by.")
    scale = no_effect(argtypes.FLOAT, 1.0, "It would multiply boxes and anchors alike, and cancel.")

    @property
    def output_count(self) -> int:
        return 2

    def validate(self) -> None:
        for name, values in (("means", self.means), ("stds", self.stds)):
            if len(values) != 4 or not np.isfinite(values).all():
                raise ValueError(f"`{name}` must be 4 finite values, got {values}")
        if 0 in self.stds:
            raise ValueError(f"`stds` must not be zero, got {self.stds}")
        start, end = self.anchors[:, :2], self.anchors[:, 2:]
        self._planes = np.vstack([self.anchors.T, (end - start).prod(axis=1)])
        self._centred = np.hstack([(start + end) / 2, end - start])
        self._row = fill(np.zeros((), MATCHING), is_offset=self.offset, least_overlap=self.criteria)
        for name, mean, std in zip(
            ("x", "y", "width", "height"), self.means, self.stds, strict=True
        ):
            self._row[f"mean_{name}"], self._row[f"std_{name}"] = mean, std

    def plan(self, boxes: Value, labels: Value) -> tuple[Value, Value]:
        if labels.dtype.kind == "f":
            raise ValueError(f"the labels must be integers, not {labels.dtype}")
        counts, label_counts = count_boxes(boxes), labels.shapes.prod(axis=1)
        require(
            counts == label_counts,
            lambda i: f"there are {counts[i]} boxes, but {label_counts[i]} labels",
        )
        boxes, labels = converted(boxes, _SINGLE), converted(labels, _INTEGER)
        table = repeated(self._row, len(boxes))
        shapes = repeated(np.array(self.anchors.shape), len(boxes))
        planes, centred = self._for_each_sample(len(boxes))
        inputs = [boxes, planes]
        if self.device == "gpu":
            inputs.append(Tabled(CLAIM_ANCHORS_KERNEL, table, inputs, _INTEGER, counts[:, None]))
        matches = Tabled(MATCH_ANCHORS_KERNEL, table, inputs, _INTEGER, shapes[:, :1])
        return (
            Tabled(ENCODE_BOXES_KERNEL, table, [matches, boxes, centred], _SINGLE, shapes),
            Tabled(ENCODE_LABELS_KERNEL, table, [matches, labels], _INTEGER, shapes[:, :1]),
        )

    def _for_each_sample(self, count: int) -> list[Value]:
        """Returns the anchors as planes and centred, as batches whose samples share one copy."""
        variants = [HostBatch.of_array(anchors[None]) for anchors in (self._planes, self._centred)]
        stored = (
            self.iteration.store(list(map(on_gpu, variants))) if self.device == "gpu" else variants
        )
        return [
            view_of([one], one.shapes.repeat(count, 0), one.addresses.repeat(count), "", None)
            for one in stored
        ]

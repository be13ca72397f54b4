"""Joining tensors along an axis."""

from collections.abc import Sequence

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Batch, Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option
from stoker._operators.tensors.axes import LETTER, axes_named, one_axis, with_axis_name
from stoker._plans import tiny
from stoker._plans.compose import Piece, composed
from stoker._plans.plan import Window
from stoker._plans.provenance import assembled_sources
from stoker._plans.selection import reshaped

_PARTS = (Input("inputs", "Tensors of one type and rank.", repeats=True),)


class Cat(Operator, name="cat"):
    """Joins tensors along one of their axes. Their other extents must be equal."""

    inputs = _PARTS

    axis = option(kinds.INT, 0, "The axis; -1 is the last.")
    axis_name = option(LETTER, None, "The same, as a letter of the layout.")

    def validate(self) -> None:
        self.forbid_together("axis", "axis_name")

    def plan(self, *parts: Value) -> Value:
        layout = _common_layout(parts)
        if self.axis_name is not None:
            return _joined(parts, axes_named(self.axis_name, layout)[0], layout)
        return _joined(parts, one_axis(self.axis, parts[0].ndim), layout)


class Stack(Operator, name="stack"):
    """Joins tensors of one shape along a new axis."""

    inputs = _PARTS

    axis = option(kinds.INT, 0, "The new axis's place in the output; -1 is the last.")
    axis_name = option(LETTER, None, "Its letter. Without one, the output has no layout.")

    def plan(self, *parts: Value) -> Value:
        layout, ndim = _common_layout(parts), parts[0].ndim
        axis = one_axis(self.axis, ndim + 1)
        _require_equal(parts, list(range(ndim)), "the same shape")
        shapes = np.insert(parts[0].shapes, axis, 1, axis=1)
        layers = [reshaped(part, shapes, "") for part in parts]
        return _joined(layers, axis, with_axis_name(layout, ndim, axis, self.axis_name))


def _common_layout(parts: Sequence[Value]) -> str:
    forms = dict.fromkeys(f"{part.dtype} with {part.ndim} axes" for part in parts)
    if len(forms) > 1:
        raise ValueError(f"the inputs must have one type and rank, got {' and '.join(forms)}")
    layouts = sorted({part.layout for part in parts} - {""})
    if len(layouts) > 1:
        raise ValueError(f"the inputs must have one layout, got {' and '.join(layouts)}")
    return "".join(layouts)


def _require_equal(parts: Sequence[Value], axes: list[int], rule: str) -> None:
    shapes = np.stack([part.shapes for part in parts], axis=1)
    require(
        (shapes == shapes[:, :1])[:, :, axes],
        lambda i: f"the inputs must have {rule}, got {shapes[i].tolist()}",
    )


def _joined(parts: Sequence[Value], axis: int, layout: str) -> Value:
    others = [other for other in range(parts[0].ndim) if other != axis]
    _require_equal(parts, others, f"equal extents apart from axis {axis}")
    arrays = [part.array() for part in parts if tiny.is_tiny(part) and part.is_uniform]
    if len(arrays) == len(parts):
        return Batch.of_array(np.concatenate(arrays, axis + 1), layout, assembled_sources(parts))
    pieces, start = [], np.zeros_like(parts[0].shapes)
    for part in parts:
        pieces.append(Piece(part, Window(start.copy(), part.shapes)))
        start[:, axis] += part.shapes[:, axis]
    start[:, others] = parts[0].shapes[:, others]
    return composed(pieces, start, layout)

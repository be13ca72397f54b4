"""Filling boxes within tensors."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.convert import saturate
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_sample, ragged
from stoker._operators.tensors.axes import chosen_axes
from stoker._plans import tiny
from stoker._plans.compose import Piece, composed, for_all
from stoker._plans.plan import Window


class Erase(Operator, name="erase"):
    """Fills boxes with a value. What lies outside the sample is ignored.

    `anchor` and `shape` list the boxes one after another. Other axes are erased whole.
    """

    inputs = (Input("input", "Tensors of any shape."),)

    anchor = ragged(kinds.FLOATS, "Where each box starts on each axis. Fractions are dropped.")
    shape = ragged(kinds.FLOATS, "Each box's extent on each axis.")
    axes = option(kinds.INTS, None, "The axes of the coordinates; by default, all but C, in order.")
    axis_names = option(kinds.TEXT, None, "The same, as letters. It overrides `axes`.")
    fill_value = per_sample(
        kinds.FLOATS, 0.0, "One value, or one for each channel; truncated for an integer type."
    )
    centered_anchor = option(kinds.BOOL, False, "An anchor is its box's centre, not its corner.")
    normalized = option(kinds.BOOL, False, "Both coordinates are shares of the sample's extents.")
    normalized_anchor = option(kinds.BOOL, False, "`anchor` is in shares of the extents.")
    normalized_shape = option(kinds.BOOL, False, "`shape` is in shares of the extents.")

    def validate(self) -> None:
        self.forbid_together("normalized", "normalized_anchor normalized_shape")
        self.require_together("anchor", "shape")

    def plan(self, tensors: Value) -> Value:
        if self.anchor is None or self.shape is None:
            return tensors
        shapes, axes, fill = tensors.shapes, self._axes(tensors), self._fill(tensors)
        firsts, ends = self._corners(self.anchor, self.shape, shapes[:, None, axes])
        pieces = [Piece(tensors, Window.whole(shapes))]
        for box in range(firsts.shape[1]):
            start, extent = Window.whole(shapes.copy())
            start[:, axes], extent[:, axes] = firsts[:, box], (ends - firsts)[:, box].clip(0)
            pieces.append(Piece(fill, Window(start, extent), start))
        return composed(pieces, shapes, tensors.layout)

    def _axes(self, tensors: Value) -> list[int]:
        axes = chosen_axes(self.axes, self.axis_names, tensors.layout, tensors.ndim)
        if axes is not None and axes.size:
            return axes[0].tolist()
        return [axis for axis in range(tensors.ndim) if tensors.layout[axis : axis + 1] != "C"]

    def _corners(self, anchor: Batch, shape: Batch, sizes: Array) -> tuple[Array, Array]:
        """Each is (samples, most boxes, axes), within the sample."""
        (start, counts), (extent, extent_counts) = tiny.padded(anchor), tiny.padded(shape)
        axes = sizes.shape[2]
        require(
            (counts == extent_counts) & (counts % max(axes, 1) == 0),
            lambda i: (
                f"`anchor` and `shape` must have {axes} values for each box, got "
                f"{of_sample(counts, i)} and {of_sample(extent_counts, i)}"
            ),
        )
        boxes = start.shape[1] // max(axes, 1), axes
        start, extent = (v.astype(np.float32).reshape(len(v), *boxes) for v in (start, extent))
        require(np.isfinite(start + extent), lambda _: "`anchor` and `shape` must be finite")
        if self.normalized or self.normalized_anchor:
            start = start * sizes.astype(np.float32)
        if self.normalized or self.normalized_shape:
            extent = extent * sizes.astype(np.float32)
        if self.centered_anchor:
            start = start - extent / 2
        first, end = (edge.clip(0, sizes).astype(np.int64) for edge in (start, start + extent))
        return first, end

    def _fill(self, tensors: Value) -> Batch:
        values, count = self.fill_value, self.fill_value.shape[1]
        axis = tensors.layout.find("C")
        if count != 1:
            if axis < 0:
                raise ValueError(f"`fill_value` has {count} values, but the layout has no C")
            channels = tensors.shapes[:, axis]
            require(
                channels == count,
                lambda i: f"`fill_value` has {count} values for {channels[i]} channels",
            )
        shape = [count if other == axis else 1 for other in range(tensors.ndim)]
        values = values if tensors.dtype.kind == "f" else np.trunc(values)
        return for_all(saturate(values, tensors.dtype).reshape(len(values), *shape), len(tensors))

"""Resizing any axes."""

from collections.abc import Callable

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import of_sample, require
from stoker._core.schema import Input, option, per_sample
from stoker._operators.geometry.sizing import Sizing, nearest_whole
from stoker._operators.tensors.axes import FixedAxes
from stoker._plans.selection import reshaped

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round": nearest_whole,
    "truncate": np.floor,
    "ceil": np.ceil,
}


class TensorResize(Sizing, FixedAxes, name="tensor_resize"):
    """Resizes up to three neighbouring axes of tensors, whatever their layout."""

    inputs = (Input("input", "Tensors with at least one axis."),)

    sizes = per_sample(kinds.FLOATS, None, "The new extent of each of `axes`, or of all.")
    scales = per_sample(kinds.FLOATS, None, "The same, as factors.")
    size_rounding = option(kinds.one_of(*_ROUNDINGS), "round", "How an extent becomes whole.")
    alignment = per_sample(
        kinds.FLOATS, 0.5, "The point that `subpixel_scale` keeps in place: 0 the start, 1 the end."
    )

    def validate(self) -> None:
        super().validate()
        self.forbid_together("sizes", "scales")
        if self.given.isdisjoint(("sizes", "scales")):
            raise TypeError("`sizes` or `scales` is required")

    def for_each_axis(self, name: str, values: Array, others: Array) -> Array:
        chosen = super().for_each_axis(name, values, others[:, self._chosen])
        result = np.broadcast_to(others, (max(len(others), len(values)), others.shape[1]))
        result = result.astype(np.float32)
        result[:, self._chosen] = chosen
        return result

    def plan(self, tensors: Value) -> Value:
        if tensors.ndim == 0:
            raise ValueError("a scalar cannot be resized")
        self._chosen = self.fixed_axes(tensors.layout, tensors.ndim)
        shapes = tensors.shapes.astype(np.float32)
        start, span = self.region(shapes)
        if self.sizes is not None:
            wanted = self.for_each_axis("sizes", self.sizes, shapes)
        else:
            assert self.scales is not None
            wanted = self.for_each_axis("scales", self.scales, np.ones_like(shapes)) * np.abs(span)
        alignment = self.for_each_axis("alignment", self.alignment, np.zeros_like(shapes))
        require(
            (alignment >= 0) & (alignment <= 1),
            lambda i: f"`alignment` must be from 0 to 1, got {of_sample(self.alignment, i)}",
        )
        rounding = _ROUNDINGS[self.size_rounding]
        start, span, output = self.mapping(start, span, wanted, self.mode, rounding, alignment)
        start, span, output = np.broadcast_arrays(start, span, output, shapes)[:3]
        changed = np.flatnonzero(((start != 0) | (span != shapes) | (output != shapes)).any(axis=0))
        first, end = (changed[0], changed[-1] + 1) if len(changed) else (0, 1)
        if end - first > 3:
            raise ValueError(f"only three neighbouring axes can be resized, not {changed.tolist()}")
        resized = self._resampled(tensors, first, end, np.stack([start, span, output]))
        return reshaped(resized, output.astype(np.int64), tensors.layout)

    def _resampled(self, tensors: Value, first: int, end: int, mapping: Array) -> Value:
        """The axes before and after those that change become frames and channels."""
        shapes, mapping = tensors.shapes, mapping[:, :, first:end]
        spatial = shapes[:, first:end]
        if end - first == 1:  # as an image with one row
            spatial = np.insert(spatial, 0, 1, axis=1)
            mapping = np.insert(mapping, 0, [[0], [1], [1]], axis=2)
        outer, inner = shapes[:, :first].prod(axis=1), shapes[:, end:].prod(axis=1)
        layout = "FDHWC" if end - first == 3 else "FHWC"
        images = reshaped(tensors, np.column_stack([outer, spatial, inner]), layout)
        return self.resample(images, mapping[0], mapping[1], mapping[2], False)

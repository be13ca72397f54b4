"""Building tensors: filling, joining, erasing and one-hot encoding."""

from collections.abc import Sequence

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.compose.plan import OneHotVectors, Piece, composed, filled, for_all
from stoker._compute.copy.plan import on_gpu
from stoker._compute.copy.selection import reshaped
from stoker._compute.provenance import assembled_sources
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.scalars import saturate
from stoker._core.schema import Input, Needs, option, per_sample, ragged
from stoker._device.foreign import check_layout
from stoker._operators.tensors.axes import (
    LETTER,
    axes_named,
    broadcasts,
    chosen_axes,
    one_axis,
    with_axis_name,
)
from stoker._operators.tensors.copies import converted

_MODEL = Input("data_like", "Gives the output its shape, type and layout.", needs=Needs.FORM)
_FILL = Input("fill_value", "A scalar, or a tensor that broadcasts to the output's shape.")

_PARTS = (Input("inputs", "Tensors of one type and rank.", repeats=True),)


class _Filling(Operator):
    def number(self, value: int, dtype: DType) -> HostBatch:
        return HostBatch.of_array(np.array([value] * self.iteration.size, dtype))

    def fill(self, values: Value, shapes: Array, layout: str) -> Value:
        if values.ndim:
            require(
                broadcasts(given := values.shapes, shapes),
                lambda i: f"{given[i].tolist()} does not broadcast to {shapes[i].tolist()}",
            )
        return filled(on_gpu(values) if self.device == "gpu" else values, shapes, layout)


class _Shaped(_Filling):
    shape = per_sample(argtypes.INTS, None, "The output's shape.")
    layout = option(argtypes.TEXT, "", "The output's layout.")

    def shaped(self, values: Value) -> Value:
        shapes = values.shapes if self.shape is None else self.shape
        require(shapes >= 0, lambda i: f"`shape` must not be negative, got {of_sample(shapes, i)}")
        check_layout(self.layout, shapes.shape[1])
        return self.fill(values, shapes + np.zeros((len(values), 1), np.int64), self.layout)


class Full(_Shaped, name="full"):
    """Repeats a value to fill a shape, by default its own. The output has the value's type."""

    inputs = (_FILL,)

    def plan(self, values: Value) -> Value:
        return self.shaped(values)


class FullLike(_Filling, name="full_like"):
    """Repeats a value, converted as by `cast`, to fill the shape of another batch."""

    inputs = (_MODEL, _FILL)

    def plan(self, model: Value, values: Value) -> Value:
        return self.fill(converted(values, model.dtype), model.shapes, model.layout)


class Zeros(_Shaped, name="zeros"):
    """Gives zeros; by default, a scalar."""

    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.INT32, "The output's type.")
    _value = 0

    def plan(self) -> Value:
        return self.shaped(self.number(self._value, self.dtype))


class Ones(Zeros, name="ones"):
    """Gives ones; by default, a scalar."""

    _value = 1


class ZerosLike(_Filling, name="zeros_like"):
    """Gives zeros in the form of another batch, which is not computed for this."""

    inputs = (_MODEL,)

    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's.")
    _value = 0

    def plan(self, model: Value) -> Value:
        dtype = model.dtype if self.dtype is None else self.dtype
        return self.fill(self.number(self._value, dtype), model.shapes, model.layout)


class OnesLike(ZerosLike, name="ones_like"):
    """Gives ones in the form of another batch, which is not computed for this."""

    _value = 1


class Cat(Operator, name="cat"):
    """Joins tensors along one of their axes. Their other extents must be equal."""

    inputs = _PARTS

    axis = option(argtypes.INT, 0, "The axis; -1 is the last.")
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

    axis = option(argtypes.INT, 0, "The new axis's place in the output; -1 is the last.")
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
    arrays = [part.array() for part in parts if numpy_eval.is_tiny(part) and part.is_uniform]
    if len(arrays) == len(parts):
        return HostBatch.of_array(
            np.concatenate(arrays, axis + 1), layout, assembled_sources(parts)
        )
    pieces, start = [], np.zeros_like(parts[0].shapes)
    for part in parts:
        pieces.append(Piece(part, Window(start.copy(), part.shapes)))
        start[:, axis] += part.shapes[:, axis]
    start[:, others] = parts[0].shapes[:, others]
    return composed(pieces, start, layout)


class Erase(Operator, name="erase"):
    """Fills boxes with a value. What lies outside the sample is ignored.

    `anchor` and `shape` list the boxes one after another. Other axes are erased whole.
    """

    inputs = (Input("input", "Tensors of any shape."),)

    anchor = ragged(argtypes.FLOATS, "Where each box starts on each axis. Fractions are dropped.")
    shape = ragged(argtypes.FLOATS, "Each box's extent on each axis.")
    axes = option(
        argtypes.INTS, None, "The axes of the coordinates; by default, all but C, in order."
    )
    axis_names = option(argtypes.TEXT, None, "The same, as letters. It overrides `axes`.")
    fill_value = per_sample(
        argtypes.FLOATS, 0.0, "One value, or one for each channel; truncated for an integer type."
    )
    centered_anchor = option(argtypes.BOOL, False, "An anchor is its box's centre, not its corner.")
    normalized = option(
        argtypes.BOOL, False, "Both coordinates are shares of the sample's extents."
    )
    normalized_anchor = option(argtypes.BOOL, False, "`anchor` is in shares of the extents.")
    normalized_shape = option(argtypes.BOOL, False, "`shape` is in shares of the extents.")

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

    def _corners(self, anchor: HostBatch, shape: HostBatch, sizes: Array) -> tuple[Array, Array]:
        """Returns the boxes' starts and ends within the sample, as (samples, most boxes, axes)."""
        (start, counts), (extent, extent_counts) = (
            numpy_eval.padded(anchor),
            numpy_eval.padded(shape),
        )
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

    def _fill(self, tensors: Value) -> HostBatch:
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


class OneHot(Operator, name="one_hot"):
    """Adds an axis that holds `on_value` at each element's class, and `off_value` elsewhere.

    A fraction is dropped. An element that is no class gets `off_value` throughout.
    """

    inputs = (Input("input", "Class numbers, in tensors of any shape."),)

    num_classes = option(argtypes.at_least(0), 0, "The new axis's extent.")
    axis = option(
        argtypes.INT,
        -1,
        "The new axis's place in the output. Unless it is given, samples that all have one element "
        "count as scalars.",
    )
    axis_name = option(LETTER, None, "Its letter. Without one, the output has no layout.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type.")
    on_value = option(argtypes.FLOAT, 1.0, "Marks the class; truncated for an integer type.")
    off_value = option(argtypes.FLOAT, 0.0, "Marks the other classes.")

    def plan(self, classes: Value) -> Value:
        shapes, layout = classes.shapes, classes.layout
        is_single = (shapes == 1).all(axis=1)
        if self.iteration.is_group and is_single.any() != is_single.all():
            raise ValueError("each batch decides its own rank")
        if "axis" not in self.given and is_single.all():
            shapes, layout = shapes[:, :0], ""
        ndim = shapes.shape[1]
        axis = one_axis(self.axis, ndim + 1)
        layout = with_axis_name(layout, ndim, axis, self.axis_name)
        off_on = np.array([self.off_value, self.on_value], np.float32)
        off_on = saturate(off_on if self.dtype.kind == "f" else np.trunc(off_on), self.dtype)
        shapes = np.insert(shapes, axis, self.num_classes, axis=1)
        plan = OneHotVectors(classes, shapes, axis, off_on, layout)
        if not (ndim == 0 and numpy_eval.is_tiny(classes) and numpy_eval.are_tiny(shapes)):
            return plan
        is_on = np.trunc(classes.array().reshape(len(classes), 1)) == np.arange(self.num_classes)
        return HostBatch.of_array(off_on[is_on.astype(np.intp)], layout, classes.sources)

"""Operators that read or change only a batch's shapes, dtype or layout, and keep its bytes."""

import os
from itertools import compress

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.selection import relabelled, reshaped
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option, per_sample
from stoker._device.foreign import check_layout
from stoker._device.text import TEXT_LAYOUT
from stoker._operators.tensors.axes import chosen_axes, counted_from_zero

_TENSORS = Input("data", "Tensors of any shape.")

_FORM = Input("input", "Tensors of any shape, on either device.", needs=Needs.FORM)


class Reshape(Operator, name="reshape"):
    """Gives tensors another shape or layout, with the same elements in the same order."""

    inputs = (
        _TENSORS,
        Input("shape_input", "Instead of `shape`.", needs=Needs.DATA, optional=True),
    )

    shape = per_sample(
        argtypes.INTS, None, "The new shape. One negative extent takes what is left."
    )
    rel_shape = per_sample(argtypes.FLOATS, None, "The same, as factors of the input's extents.")
    src_dims = per_sample(
        argtypes.INTS, None, "For each new axis, the input's axis whose extent it has; -1 gives 1."
    )
    layout = option(argtypes.TEXT, None, "By default, the input's if the rank stays the same.")

    def validate(self) -> None:
        self.forbid_together("shape", "rel_shape src_dims")
        shaping = sorted(self.given & {"shape", "rel_shape", "src_dims"})
        if shaping and self.input_count > 1:
            raise ValueError(f"`{shaping[0]}` cannot be given with the shape input")
        if not shaping and self.input_count == 1 and self.given.isdisjoint(("layout", "dtype")):
            raise TypeError("a new shape or layout is required")

    def output_type(self, tensors: Value) -> DType:
        return tensors.dtype

    def plan(self, tensors: Value, shape_input: HostBatch | None = None) -> Value:
        dtype = self.output_type(tensors)
        shapes = _completed(self._wanted(tensors, shape_input, dtype), tensors, dtype)
        layout = self.layout
        if layout is None:
            layout = tensors.layout if shapes.shape[1] == tensors.ndim else ""
        check_layout(layout, shapes.shape[1])
        return reshaped(tensors, shapes, layout, dtype)

    def _wanted(self, tensors: Value, shape_input: HostBatch | None, dtype: DType) -> Array:
        if shape_input is not None:
            return type(self).shape.from_batch(shape_input)
        if self.shape is not None:
            return self.shape
        extents, factors, dims = tensors.shapes, self.rel_shape, self.src_dims
        if factors is None and dims is None:
            if dtype.itemsize == tensors.dtype.itemsize:
                return extents
            return np.column_stack([extents[:, :-1], np.full(len(extents), -1)])
        ndim, extents = tensors.ndim, np.column_stack([extents, np.ones(len(extents), np.int64)])
        if dims is not None:
            require(
                (dims >= -1) & (dims < ndim),
                lambda i: f"`src_dims` must be from -1 to {ndim - 1}, got {of_sample(dims, i)}",
            )
            extents = extents[np.arange(len(extents))[:, None], dims]
        if factors is None:
            return extents
        count = factors.shape[1]
        if dims is not None and count != dims.shape[1]:
            raise ValueError(f"`rel_shape` has {count} values and `src_dims` has {dims.shape[1]}")
        if dims is None and count > ndim + bool((factors[:, -1:] < 0).all()):
            raise ValueError(f"`rel_shape` has {count} values for {ndim} axes")
        scaled = np.floor(extents[:, :count] * factors.astype(np.float64) + 0.5)
        require(scaled < 2**62, lambda i: f"`rel_shape` cannot be {of_sample(factors, i)}")
        return np.where(factors < 0, -1, scaled).astype(np.int64)


def _completed(wanted: Array, tensors: Value, dtype: DType) -> Array:
    is_free = wanted < 0
    require(
        is_free.sum(axis=1) <= 1,
        lambda i: f"only one extent can be negative, got {of_sample(wanted, i)}",
    )
    fixed = np.where(is_free, 1, wanted).prod(axis=1, dtype=np.float64) * dtype.itemsize
    left = (tensors.sizes // fixed.clip(1)).astype(np.int64)
    require(
        np.where(is_free.any(axis=1), left, 1) * fixed == tensors.sizes,
        lambda i: (
            f"{tensors.dtype} of shape {tensors.shapes[i].tolist()} cannot become {dtype} of shape "
            f"{of_sample(wanted, i)}"
        ),
    )
    return np.where(is_free, left[:, None], wanted)


class Reinterpret(Reshape, name="reinterpret"):
    """Reads the same bytes as another type. Without a new shape, the last axis adjusts."""

    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    def output_type(self, tensors: Value) -> DType:
        return tensors.dtype if self.dtype is None else self.dtype


class ExpandDims(Operator, name="expand_dims"):
    """Inserts axes of extent one."""

    inputs = (_TENSORS,)

    axes = option(
        argtypes.INTS, REQUIRED, "The places of the new axes in the output; -1 is the last."
    )
    new_axis_names = option(
        argtypes.TEXT, "", "A letter for each. Without them, there is no layout."
    )

    def validate(self) -> None:
        if len(self.new_axis_names) not in (0, len(self.axes)):
            raise ValueError(f"`new_axis_names` must have a letter for each of {self.axes}")

    def plan(self, tensors: Value) -> Value:
        ndim = tensors.ndim + len(self.axes)
        new = counted_from_zero(np.array([self.axes], np.int64), ndim)[0].tolist()
        shapes = np.ones((len(tensors), ndim), np.int64)
        shapes[:, [axis for axis in range(ndim) if axis not in new]] = tensors.shapes
        if not self.new_axis_names:
            return reshaped(tensors, shapes, "" if new else tensors.layout)
        if len(tensors.layout) != tensors.ndim:
            raise ValueError("`new_axis_names` needs an input that has a layout")
        names, old = dict(zip(new, self.new_axis_names, strict=True)), iter(tensors.layout)
        return reshaped(tensors, shapes, "".join(names.get(n) or next(old) for n in range(ndim)))


class Squeeze(Operator, name="squeeze"):
    """Removes axes of extent one."""

    inputs = (_TENSORS,)

    axes = per_sample(argtypes.INTS, None, "The axes to remove; -1 is the last.")
    axis_names = option(argtypes.TEXT, None, "The same, as letters of the layout.")

    def validate(self) -> None:
        self.forbid_together("axes", "axis_names")
        if self.given.isdisjoint(("axes", "axis_names")):
            raise TypeError("`axes` or `axis_names` is required")

    def plan(self, tensors: Value) -> Value:
        axes = chosen_axes(self.axes, self.axis_names, tensors.layout, tensors.ndim)
        assert axes is not None
        stays = np.ones(tensors.shapes.shape, bool)
        stays[np.arange(len(stays))[:, None], axes] = False
        shapes = tensors.shapes[stays].reshape(len(stays), tensors.ndim - axes.shape[1])
        require(
            shapes.prod(axis=1) == tensors.shapes.prod(axis=1),
            lambda i: (
                f"axes {of_sample(axes, i)} of {tensors.shapes[i].tolist()} must have extent 1"
            ),
        )
        layouts = {"".join(compress(tensors.layout, row)) for row in stays.tolist()}
        return reshaped(tensors, shapes, layouts.pop() if len(layouts) == 1 else "")


class PerFrame(Operator, name="per_frame"):
    """Marks the first axis as counting frames, so that the result can be a per-frame argument."""

    inputs = (Input("input", "Tensors with at least one axis."),)

    replace = option(argtypes.BOOL, False, "Rename the first axis even if it has another name.")

    def plan(self, tensors: Value) -> Value:
        if tensors.ndim == 0:
            raise ValueError("the input must have an axis that counts frames, but it is a scalar")
        if tensors.layout[:1] not in ("", "F") and not self.replace:
            raise ValueError(f"the input's layout is {tensors.layout}; see `replace`")
        return relabelled(tensors, "F" + (tensors.layout[1:] or "*" * (tensors.ndim - 1)))


class Shapes(Operator, name="shapes"):
    """Gives each sample's shape, without computing the sample. `DataNode.shape` calls this."""

    inputs = (_FORM,)

    dtype = option(
        argtypes.ELEMENT_TYPE, DALIDataType.INT64, "The output's type, of 32 or 64 bits."
    )

    def validate(self) -> None:
        if self.dtype.itemsize < 4:
            raise ValueError(f"`dtype` must have 32 or 64 bits, got {self.dtype}")

    def plan(self, tensors: Value) -> HostBatch:
        return HostBatch.of_array(tensors.shapes.astype(self.dtype), sources=tensors.sources)


class GetProperty(Operator, name="get_property"):
    """Gives each sample's layout, or the file or record that it came from, as a vector of bytes."""

    inputs = (_FORM,)

    key = option(argtypes.one_of("source_info", "layout"), REQUIRED, "The property.")

    def plan(self, tensors: Value) -> HostBatch:
        sources, count = tensors.sources, len(tensors)
        if self.key == "layout":
            texts = [tensors.layout.encode()] * count
        else:
            texts = [os.fsencode(tensors.source_of(sample)) for sample in range(count)]
        shapes = np.array([len(text) for text in texts], np.int64)[:, None]
        return numpy_eval.ragged(
            np.frombuffer(bytearray().join(texts), np.uint8), shapes, TEXT_LAYOUT, sources
        )

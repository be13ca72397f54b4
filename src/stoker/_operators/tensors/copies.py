"""Copying tensors: casting, transposing, slicing and padding, and to a device or a file."""

import os
from pathlib import Path

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.copy.selection import select
from stoker._compute.expression.formula import Term
from stoker._compute.expression.plan import elementwise
from stoker._compute.numpy_eval import is_tiny
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import stored_type
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.schema import REQUIRED, Input, Needs, option, per_axis, per_sample
from stoker._device.foreign import check_layout
from stoker._operators.geometry.crop import Bordered
from stoker._operators.geometry.windows import SLICE_INPUTS, SliceWindow
from stoker._operators.tensors.axes import chosen_axes, counted_from_zero, in_alike_parts

_TENSORS = Input("input", "Tensors of any shape.")
_LARGEST_EXTENT = 2**40


def converted(tensors: Value, dtype: DType) -> Value:
    if not is_tiny(tensors):
        return Copy(tensors, dtype=dtype)
    return elementwise([tensors], Term("cast", (0,), dtype))


class Cast(Operator, name="cast"):
    """Converts to another type, rounding halves away from zero and clamping to the type's range."""

    inputs = (_TENSORS,)

    dtype = option(argtypes.TENSOR_TYPE, REQUIRED, "The output's type.")

    def plan(self, tensors: Value) -> Value:
        return converted(tensors, stored_type(self.dtype))


class CastLike(Operator, name="cast_like"):
    """Converts to the type of another batch, as `cast` does."""

    inputs = (_TENSORS, Input("model", "Gives the output its type.", needs=Needs.FORM))

    def plan(self, tensors: Value, model: Value) -> Value:
        return converted(tensors, model.dtype)


class CopyOperator(Operator, name="copy"):
    """Gives the same values. No operator changes its input, so this is never needed for safety."""

    inputs = (_TENSORS,)

    def plan(self, tensors: Value) -> Value:
        return Copy(tensors)


class Transpose(Operator, name="transpose"):
    """Reorders the axes."""

    inputs = (_TENSORS,)

    perm = option(
        argtypes.INTS, None, "The input's axis for each output axis; by default, reversed."
    )
    transpose_layout = option(argtypes.BOOL, True, "Reorder the layout's letters too.")
    output_layout = option(argtypes.TEXT, None, "The output's layout, whatever the input's.")

    def plan(self, tensors: Value) -> Value:
        order = list(range(tensors.ndim))[::-1] if self.perm is None else self.perm
        if len(order) != tensors.ndim:
            raise ValueError(f"`perm` is {order}, but the input has {tensors.ndim} axes")
        order = counted_from_zero(np.array([order], np.int64), tensors.ndim, "perm")[0].tolist()
        copy = Copy.transposed(tensors, order)
        if self.output_layout is not None:
            check_layout(self.output_layout, tensors.ndim)
            copy.layout = self.output_layout
        elif not self.transpose_layout:
            copy.layout = tensors.layout
        return copy


class Slice(SliceWindow, Bordered, name="slice"):
    """Cuts a window that is given by its corners. By default, W comes before H."""

    inputs = (_TENSORS, *SLICE_INPUTS)

    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    def plan(self, tensors: Value, *corners: HostBatch) -> Value:
        window = self.bounded(self.window(tensors.shapes, tensors.layout, *corners), tensors)
        assert window is not None
        if self.dtype is None and self.out_of_bounds_policy in ("error", "trim_to_shape"):
            steps, axes = np.ones_like(window.extent), range(tensors.ndim)
            return select(tensors, window, steps, axes, tensors.layout)
        return self.copy(tensors, window, dtype=self.dtype)


class Pad(Operator, name="pad"):
    """Extends the samples at their ends, by default to the largest extents in the batch."""

    inputs = (_TENSORS,)

    axes = per_axis(argtypes.INTS, None, "The axes to pad; -1 is the last. By default, all.")
    axis_names = option(argtypes.TEXT, None, "The same, as letters of the layout.")
    shape = per_axis(
        argtypes.INTS,
        None,
        "The least extent on each of those axes. -1 is the largest in the batch.",
    )
    align = per_axis(argtypes.INTS, None, "Extents become multiples of this: one, or one an axis.")
    fill_value = per_sample(argtypes.FLOAT, 0.0, "The padding, truncated for an integer type.")

    def validate(self) -> None:
        self.forbid_together("axes", "axis_names")

    def plan(self, tensors: Value) -> Value:
        extent = in_alike_parts(self, lambda part, rows: part._extent(tensors, rows))
        fill = self.fill_value if tensors.dtype.kind == "f" else np.trunc(self.fill_value)
        return Copy(tensors, window=Window.whole(extent), fill=fill[:, None])

    def _extent(self, tensors: Value, rows: slice) -> Array:
        axes = chosen_axes(self.axes, self.axis_names, tensors.layout, tensors.ndim)
        if axes is None or axes.shape[1] == 0:
            axes = np.arange(tensors.ndim)[None]
        least, align = self._for_each("shape", axes, -1), self._for_each("align", axes, 1)
        require(align > 0, lambda i: f"`align` must be positive, got {of_sample(align, i)}")
        extent = tensors.shapes[rows].copy()
        chosen = np.arange(len(extent))[:, None], axes
        least = np.where(least > 0, least, self._largest(tensors.shapes)[rows][chosen])
        extent[chosen] = -(-np.maximum(extent[chosen], least) // align) * align
        return extent

    def _largest(self, shapes: Array) -> Array:
        """Returns, for each sample, the largest extents in its own batch of a group."""
        bounds, places = self.iteration.bounds, self.iteration.places
        batches = places * 0 if bounds is None else bounds.searchsorted(places, "right")
        largest = np.zeros((batches.max(initial=0) + 1, shapes.shape[1]), np.int64)
        np.maximum.at(largest, batches, shapes)
        return largest[batches]

    def _for_each(self, name: str, axes: Array, default: int) -> Array:
        values = getattr(self, name)
        if values is None or values.shape[1] == 0:
            return np.array([[default]])
        if values.shape[1] not in (1, axes.shape[1]):
            raise ValueError(f"`{name}` has {values.shape[1]} values for {axes.shape[1]} axes")
        require(values < _LARGEST_EXTENT, lambda i: f"`{name}` cannot be {of_sample(values, i)}")
        return values


# `.gpu()` and `.cpu()` add the next two to a graph. The engine moves their inputs to their device.


class ToGpu(Operator, name="_to_gpu"):
    """Moves a batch to the GPU."""

    inputs = (Input("input", "Tensors of any shape."),)

    def plan(self, tensors: Value) -> Value:
        return tensors


class ToCpu(Operator, name="_to_cpu"):
    """Moves a batch to the host."""

    inputs = (Input("input", "Tensors of any shape."),)
    devices = ("cpu",)

    def plan(self, tensors: Value) -> Value:
        return tensors


class DumpImage(Operator, name="dump_image"):
    """Passes images on, and writes each to `<sample>-<suffix>-0.ppm` in the working folder.

    Each batch replaces the files of the one before, and prefetching runs ahead of the loop.
    """

    inputs = (Input("input", "UINT8 images with one or three channels.", needs=Needs.DATA),)

    suffix = option(argtypes.TEXT, "", "Becomes part of each file's name.")
    input_layout = option(argtypes.one_of("HWC", "CHW"), "HWC", "The order of the images' axes.")

    is_samplewise = False

    def validate(self) -> None:
        if {"/", os.sep, "\0"} & {*self.suffix}:
            raise ValueError(f"`suffix` must be part of a file's name, got {self.suffix!r}")

    def plan(self, images: HostBatch) -> HostBatch:
        if images.dtype != np.uint8 or images.ndim != 3:
            raise ValueError(f"images must be uint8 with 3 axes, got {images.dtype}, {images.ndim}")
        axis = self.input_layout.index("C")
        channels = images.shapes[:, axis]
        require(np.isin(channels, (1, 3)), lambda i: f"cannot write {channels[i]} channels")
        for number, image in enumerate(images.samples()):
            height, width, depth = (pixels := np.moveaxis(image, axis, 2)).shape
            header = f"P{5 if depth == 1 else 6}\n{width} {height}\n255\n".encode()
            Path(f"{number}-{self.suffix}-0.ppm").write_bytes(header + pixels.tobytes())
        return images

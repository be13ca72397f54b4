"""Sums, means and extremes along axes."""

from typing import ClassVar

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.schema import Input, option
from stoker._kernels.tensors import tables
from stoker._operators.tensors.axes import FixedAxes
from stoker._operators.tensors.cast import converted
from stoker._plans.expression import apply
from stoker._plans.reduce import reduced
from stoker._plans.selection import reshaped

_TENSORS = Input("input", "Tensors of any shape.")


def real_type(dtype: DType) -> DType:
    return dtype if dtype == np.float64 else np.dtype(np.float32)


def element_counts(tensors: Value, axes: list[int]) -> Array:
    return tensors.shapes[:, axes].prod(axis=1)


class _Reduction(FixedAxes):
    inputs: ClassVar[tuple[Input, ...]] = (_TENSORS,)

    keep_dims = option(kinds.BOOL, False, "Keep the reduced axes, with an extent of one.")


class Max(_Reduction, name="reductions.max"):
    """Finds the greatest element. NaN is passed over; of no elements, it is the least possible."""

    _operation = tables.GREATEST

    def plan(self, tensors: Value) -> Value:
        axes = self.fixed_axes(tensors.layout, tensors.ndim)
        return reduced(tensors, axes, self._operation, tensors.dtype, keep_dims=self.keep_dims)


class Min(Max, name="reductions.min"):
    """Finds the least element. NaN is passed over; of no elements, it is the greatest possible."""

    _operation = tables.LEAST


class Sum(_Reduction, name="reductions.sum"):
    """Adds the elements, in 64 bits."""

    dtype = option(
        kinds.ELEMENT_TYPE,
        None,
        "The output's type, reached as by `cast`. By default, integers give 64 bits.",
    )

    def plan(self, tensors: Value) -> Value:
        dtype, kind = self.dtype, tensors.dtype.kind
        if dtype is None:
            dtype = (
                real_type(tensors.dtype) if kind == "f" else np.dtype("u8" if kind == "u" else "i8")
            )
        axes = self.fixed_axes(tensors.layout, tensors.ndim)
        return reduced(tensors, axes, tables.SUM, dtype, keep_dims=self.keep_dims)


class Mean(_Reduction, name="reductions.mean"):
    """Averages the elements. The mean of none is NaN."""

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type, by default FLOAT; see `cast`.")
    _operation = tables.SUM
    _takes_root = False

    def plan(self, tensors: Value) -> Value:
        axes = self.fixed_axes(tensors.layout, tensors.ndim)
        return reduced(
            tensors,
            axes,
            self._operation,
            real_type(tensors.dtype) if self.dtype is None else self.dtype,
            keep_dims=self.keep_dims,
            divisor=element_counts(tensors, axes),
            takes_root=self._takes_root,
        )


class MeanSquare(Mean, name="reductions.mean_square"):
    """Averages the elements' squares."""

    _operation = tables.SUM_OF_SQUARES


class RootMeanSquare(MeanSquare, name="reductions.rms"):
    """Takes the square root of the average of the elements' squares."""

    _takes_root = True


class Variance(_Reduction, name="reductions.variance"):
    """Averages the squared distances from a given mean."""

    inputs = (_TENSORS, Input("mean", "A scalar, or `reductions.mean` along the same axes."))

    ddof = option(kinds.at_least(0), 0, "Divide by this many fewer than the elements.")
    _takes_root = False

    def plan(self, tensors: Value, mean: Value) -> Value:
        axes, dtype = self.fixed_axes(tensors.layout, tensors.ndim), real_type(tensors.dtype)
        kept = tensors.shapes.copy()
        kept[:, axes] = 1
        if (mean.shapes == 1).all():
            kept[:] = 1
        else:
            expected = kept if mean.ndim == tensors.ndim else np.delete(kept, axes, axis=1)
            require(
                mean.shapes == expected if mean.ndim == expected.shape[1] else np.zeros(1, bool),
                lambda i: f"the mean must have shape {expected[i]}, got {mean.shapes[i]}",
            )
        centred = apply("-", converted(tensors, dtype), reshaped(converted(mean, dtype), kept, ""))
        return reduced(
            centred,
            axes,
            tables.SUM_OF_SQUARES,
            dtype,
            keep_dims=self.keep_dims,
            divisor=(element_counts(tensors, axes) - self.ddof).clip(0),
            takes_root=self._takes_root,
        )


class StdDev(Variance, name="reductions.std_dev"):
    """Takes the square root of the average squared distance from a given mean."""

    _takes_root = True

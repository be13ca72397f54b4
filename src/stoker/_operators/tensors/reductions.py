"""Sums, means and extremes along axes, and standardising by them."""

from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from stoker._compute.compose.plan import for_all
from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.copy.selection import relabelled, reshaped
from stoker._compute.expression.formula import Scalar, Term
from stoker._compute.expression.plan import apply, elementwise
from stoker._compute.reduce.plan import GREATEST, LEAST, REDUCE_KERNEL, SUM, SUM_OF_SQUARES, reduced
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.schema import Input, option, ragged
from stoker._operators.tensors.axes import FixedAxes, broadcasts
from stoker._operators.tensors.copies import converted

_TENSORS = Input("input", "Tensors of any shape.")

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_STATISTIC = argtypes.array_of(argtypes.FLOAT)


def real_type(dtype: DType) -> DType:
    return dtype if dtype == np.float64 else np.dtype(np.float32)


def element_counts(tensors: Value, axes: list[int]) -> Array:
    return tensors.shapes[:, axes].prod(axis=1)


class _Reduction(FixedAxes):
    inputs: ClassVar[tuple[Input, ...]] = (_TENSORS,)

    keep_dims = option(argtypes.BOOL, False, "Keep the reduced axes, with an extent of one.")
    kernels = (REDUCE_KERNEL,)


class Max(_Reduction, name="reductions.max"):
    """Finds the greatest element. NaN is passed over; of no elements, it is the least possible."""

    _operation = GREATEST

    def plan(self, tensors: Value) -> Value:
        axes = self.fixed_axes(tensors.layout, tensors.ndim)
        return reduced(tensors, axes, self._operation, tensors.dtype, keep_dims=self.keep_dims)


class Min(Max, name="reductions.min"):
    """Finds the least element. NaN is passed over; of no elements, it is the greatest possible."""

    _operation = LEAST


class Sum(_Reduction, name="reductions.sum"):
    """Adds the elements, in 64 bits."""

    dtype = option(
        argtypes.ELEMENT_TYPE,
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
        return reduced(tensors, axes, SUM, dtype, keep_dims=self.keep_dims)


class Mean(_Reduction, name="reductions.mean"):
    """Averages the elements. The mean of none is NaN."""

    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type, by default FLOAT; see `cast`.")
    _operation = SUM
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

    _operation = SUM_OF_SQUARES


class RootMeanSquare(MeanSquare, name="reductions.rms"):
    """Takes the square root of the average of the elements' squares."""

    _takes_root = True


class Variance(_Reduction, name="reductions.variance"):
    """Averages the squared distances from a given mean."""

    inputs = (_TENSORS, Input("mean", "A scalar, or `reductions.mean` along the same axes."))

    ddof = option(argtypes.at_least(0), 0, "Divide by this many fewer than the elements.")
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
            SUM_OF_SQUARES,
            dtype,
            keep_dims=self.keep_dims,
            divisor=(element_counts(tensors, axes) - self.ddof).clip(0),
            takes_root=self._takes_root,
        )


class StdDev(Variance, name="reductions.std_dev"):
    """Takes the square root of the average squared distance from a given mean."""

    _takes_root = True


@lru_cache
def _inverse_deviation(scale: float, epsilon: float) -> tuple[Term, ...]:
    """Returns the formula for `scale / sqrt(variance + epsilon)`, or 0 where the root is 0."""
    factor, margin, zero = (Scalar.of(np.array(n, _FLOAT32)) for n in (scale, epsilon, 0))
    variance, is_flat, safe, deviation, varies, numerator = range(1, 7)
    return (
        Term("+", (0, margin), _FLOAT32),
        Term("==", (variance, zero), np.dtype(bool)),
        Term("+", (variance, is_flat), _FLOAT32),
        Term("sqrt", (safe,), _FLOAT32),
        Term("!=", (variance, zero), np.dtype(bool)),
        Term("*", (varies, factor), _FLOAT32),
        Term("/", (numerator, deviation), _FLOAT32),
    )


class Normalize(FixedAxes, name="normalize"):
    """Computes `scale * (input - mean) / stddev + shift`.

    What is not given is measured along `axes`. Without those, the axes are the ones along which a
    given statistic has an extent of one. A measured deviation of zero gives `shift`.
    """

    inputs = (Input("input", "Tensors of any shape."),)

    mean = ragged(_STATISTIC, "A scalar, or a tensor that broadcasts against the input.")
    stddev = ragged(_STATISTIC, "A scalar, or a tensor that broadcasts against the input.")
    batch = option(argtypes.BOOL, False, "Measure over the whole batch, not each sample by itself.")
    ddof = option(
        argtypes.at_least(0),
        0,
        "The variance divides by this many fewer, or else is 0.",
    )
    epsilon = option(argtypes.FLOAT, 0.0, "Is added to the variance.")
    scale = option(argtypes.FLOAT, 1.0, "Multiplies the normalised value.")
    shift = option(argtypes.FLOAT, 0.0, "Is added last.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type; see `cast`.")

    @property
    def is_samplewise(self) -> bool:
        return (
            not self.batch and all(map(self.is_constant, ("mean", "stddev"))) and not self.preserve
        )

    def validate(self) -> None:
        super().validate()
        if not self.epsilon >= 0:
            raise ValueError(f"`epsilon` must not be negative, got {self.epsilon}")
        if self.axes == [] or self.axis_names == "":
            raise ValueError("at least one axis is required")

    def plan(self, tensors: Value) -> Value:
        mean, stddev = (self._given(name, tensors) for name in ("mean", "stddev"))
        if (scaling := self._as_scaling(tensors, mean, stddev)) is not None:
            return Copy(tensors, scaling=scaling, dtype=self.dtype)
        rows = np.arange(len(tensors))
        mean, stddev = (
            None if value is None else converted(take_samples([value], rows % len(value)), _FLOAT32)
            for value in (mean, stddev)
        )
        axes = self._axes(tensors, [value for value in (mean, stddev) if value is not None])
        counts = element_counts(tensors, axes)
        if mean is None:
            mean = self._average(tensors, axes, SUM, counts, 0)
        centred = apply("-", tensors, mean)
        scale, epsilon = np.float32(self.scale), np.float32(self.epsilon)
        if stddev is None:
            variance = self._average(centred, axes, SUM_OF_SQUARES, counts, self.ddof)
            factor = elementwise([variance], *_inverse_deviation(self.scale, self.epsilon))
            # Subtracting again, in the last pass, is quicker than keeping the difference.
            centred = apply("-", tensors, mean)
        elif self.epsilon:
            factor = apply(
                "/", scale, apply("sqrt", apply("+", apply("*", stddev, stddev), epsilon))
            )
        else:
            factor = apply("/", scale, stddev)
        result = apply("*", centred, factor)
        result = apply("+", result, np.float32(self.shift)) if self.shift else result
        return result if result.dtype == self.dtype else converted(result, self.dtype)

    def _as_scaling(
        self, tensors: Value, mean: Value | None, stddev: Value | None
    ) -> Scaling | None:
        """Returns given statistics as a `Scaling` if they vary only by channel, or else None.

        A scaling needs only one write, which rules can fold into the one before.
        """
        rows = []
        for value in (mean, stddev):
            if not (isinstance(value, HostBatch) and value.is_uniform):
                return None
            channel = tensors.layout.find("C") - tensors.ndim + value.ndim
            if any(size != 1 and axis != channel for axis, size in enumerate(value.shapes[0])):
                return None
            reals = value.array().reshape(len(value), -1).astype(np.float32)
            rows.append(reals.astype(np.float64))
        if not rows[1].all():
            return None
        deviation = np.sqrt(rows[1] ** 2 + self.epsilon) if self.epsilon else rows[1]
        factor = self.scale / deviation
        return Scaling(factor.astype(_FLOAT32), (self.shift - rows[0] * factor).astype(_FLOAT32))

    def _given(self, name: str, tensors: Value) -> Any:
        if (value := getattr(self, name)) is None:
            return None
        shapes = value.shapes
        require(
            broadcasts(shapes, tensors.shapes),
            lambda i: (
                f"`{name}` of shape {of_sample(shapes, i)} does not broadcast to "
                f"{tensors.shapes[i].tolist()}"
            ),
        )
        return relabelled(value, "")

    def _axes(self, tensors: Value, given: list[Value]) -> list[int]:
        shaped = [value.shapes for value in given if (value.shapes != 1).any()]
        if not shaped or not self.given.isdisjoint(("axes", "axis_names")):
            return self.fixed_axes(tensors.layout, tensors.ndim)
        varying = np.flatnonzero((shaped[0] != 1).any(axis=0)) + tensors.ndim - shaped[0].shape[1]
        return [axis for axis in range(tensors.ndim) if axis not in varying]

    def _average(
        self, tensors: Value, axes: list[int], operation: int, counts: Array, ddof: int
    ) -> Value:
        if not self.batch:
            mean = reduced(tensors, axes, operation, _FLOAT32, divisor=(counts - ddof).clip(1))
            if (counts > ddof).all():
                return mean
            return apply("*", mean, HostBatch.of_array((counts > ddof).astype(np.float32)))
        sums: HostBatch = self.iteration.compute(reduced(tensors, axes, operation, _FLOAT64))
        require(
            sums.shapes == sums.shapes[:1],
            lambda i: (
                "with `batch`, the axes that are not reduced must be alike, but the shape is "
                f"{tensors.shapes[i].tolist()} and the first is {tensors.shapes[0].tolist()}"
            ),
        )
        freedom = int(counts.sum()) - ddof
        average = sums.array().sum(axis=0, keepdims=True) / (freedom if freedom > 0 else np.inf)
        return for_all(average.astype(np.float32), len(tensors))

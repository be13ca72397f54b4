"""Random tensors, drawn by NumPy for the whole batch at once."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Array, Batch, Value
from stoker._core.convert import saturate
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Seeded
from stoker._core.schema import Input, option, per_sample, ragged


class Distribution(Seeded):
    """Turns uniform numbers into a tensor for each sample."""

    inputs = (Input("shape_like", "Gives the output its shape.", optional=True),)

    shape = per_sample(kinds.INTS, None, "The output's shape; by default, a scalar.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "Values are rounded and clamped to it.")

    def validate(self) -> None:
        super().validate()
        if self.input_count and "shape" in self.given:
            raise ValueError("`shape` cannot be given together with an input")

    def transform(self, uniform: Array) -> Array:
        """Maps (samples, count) numbers in [0, 1) to the distribution."""
        raise NotImplementedError

    def plan(self, shape_like: Value | None = None) -> Batch:
        size = self.iteration.size
        if shape_like is None and self.shape is None:
            return Batch.of_array(self._draw(1).reshape(size))
        shapes = self.shape if shape_like is None else shape_like.shapes
        assert shapes is not None
        require(shapes >= 0, lambda i: f"`shape` must not be negative, got {of_sample(shapes, i)}")
        if (shapes == shapes[0]).all():
            values = self._draw(int(shapes[0].prod()))
            return Batch.of_array(values.reshape(size, *shapes[0].tolist()))
        counts = shapes.prod(axis=1)
        rows = zip(self._draw(int(counts.max())), counts, shapes, strict=True)
        return Batch.of_samples([row[:count].reshape(shape) for row, count, shape in rows])

    def _draw(self, count: int) -> Array:
        return saturate(self.transform(self.streams().uniform(count)), self.dtype)


class CoinFlip(Distribution, name="random.coin_flip"):
    """Draws ones and zeros."""

    probability = per_sample(kinds.FLOAT, 0.5, "The probability of a one.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.INT32, "The output's type.")

    def transform(self, uniform: Array) -> Array:
        return uniform < self.probability[:, None]


class Uniform(Distribution, name="random.uniform"):
    """Draws evenly from a range, or from a list of values."""

    range = per_sample(
        kinds.FLOATS,
        [-1.0, 1.0],
        "From the first up to, but without, the second. For an integer `dtype` the ends are "
        "truncated, and rounding can reach the second.",
    )
    values = ragged(kinds.FLOATS, "The values to choose from, instead of a range.")

    def validate(self) -> None:
        super().validate()
        self.forbid_together("range", "values")
        if self.is_constant("range"):
            self._check_range()
        if self.is_constant("values") and self.values is not None:
            _choice_counts(self.values)

    def transform(self, uniform: Array) -> Array:
        if self.values is not None:
            return _choose(self.values, uniform)
        if "range" in self.given:
            self._check_range()
        low, high = self.range[:, :1], self.range[:, 1:]
        if self.dtype.kind != "f":
            low, high = np.trunc(low), np.trunc(high)
        values = low + (high.astype(np.float64) - low) * uniform
        if self.dtype.kind != "f":
            return values
        # Rounding to the output's type must not reach the end of the range.
        last = np.nextafter(high.astype(self.dtype), self.dtype.type(-np.inf))
        return np.minimum(values, np.maximum(last, low))

    def _check_range(self) -> None:
        ends = self.range
        if ends.shape[1] != 2:
            raise ValueError(f"`range` must have two values, got {ends.shape[1]}")
        require(
            (ends[:, :1] < ends[:, 1:]) & np.isfinite(ends),
            lambda i: f"`range` must be finite and rise, got {of_sample(ends, i)}",
        )


def _choice_counts(choices: Batch) -> Array:
    counts = choices.shapes.prod(axis=1)
    require(counts > 0, lambda _: "`values` must not be empty")
    return counts


def _choose(choices: Batch, uniform: Array) -> Array:
    counts = _choice_counts(choices)
    rows = [choices.array()] if choices.is_uniform else choices.samples()
    flat = np.concatenate(rows, axis=None)
    firsts = np.cumsum(counts) - counts
    return flat[firsts[:, None] + (uniform * counts[:, None]).astype(np.int64)]

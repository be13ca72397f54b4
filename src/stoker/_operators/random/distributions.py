"""Random tensors. NumPy draws small ones, for the whole batch at once, and a kernel the rest."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.convert import saturate
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Seeded
from stoker._core.schema import Input, Needs, option, per_sample, ragged
from stoker._kernels.tensors.tables import COIN, NORMAL, UNIFORM
from stoker._plans import tiny
from stoker._plans.draw import Draw, Law

SHAPE_LIKE = Input("shape_like", "Gives the output its shape.", needs=Needs.FORM, optional=True)


class Shaped(Seeded):
    """Draws a tensor for each sample. Its last input is `SHAPE_LIKE`."""

    shape = per_sample(kinds.INTS, None, "The output's shape; by default, a scalar.")

    def validate(self) -> None:
        super().validate()
        if self.input_count == len(self.inputs) and "shape" in self.given:
            raise ValueError("`shape` cannot be given together with an input")

    def shapes(self, shape_like: Value | None) -> Array:
        """A row for each sample, or one for all."""
        shapes = self.shape if shape_like is None else shape_like.shapes
        if shapes is None:
            return np.empty((1, 0), np.int64)
        require(
            (shapes >= 0) & (shapes.prod(axis=1, keepdims=True, dtype=np.float64) < 2**40),
            lambda i: f"`shape` must not be negative or enormous, got {of_sample(shapes, i)}",
        )
        return shapes


class Distribution(Shaped):
    """Draws independent numbers."""

    inputs = (SHAPE_LIKE,)

    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "Values are rounded and clamped to it.")

    def law(self) -> Law | None:
        """None if no kernel can draw the numbers."""
        return None

    def numbers(self, count: int) -> Array:
        """The first of each sample, as (samples, count)."""
        law = self.law()
        assert law is not None
        return law(self.streams().uniform(count))

    def plan(self, shape_like: Value | None = None) -> Value:
        size = self.iteration.size
        if shape_like is None and self.shape is None:
            return Batch.of_array(saturate(self.numbers(1), self.dtype).reshape(size))
        shapes = self.shapes(shape_like) + np.zeros((size, 1), np.int64)
        if not tiny.are_tiny(shapes) and (law := self.law()) is not None:
            return Draw(law, self.streams(), self.dtype, shapes, self.device)
        counts = shapes.prod(axis=1)
        rows = saturate(self.numbers(int(counts.max(initial=0))), self.dtype)
        return tiny.ragged(rows[np.arange(rows.shape[1]) < counts[:, None]], shapes, "", None)


class CoinFlip(Distribution, name="random.coin_flip"):
    """Draws ones and zeros."""

    probability = per_sample(kinds.FLOAT, 0.5, "The probability of a one.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.INT32, "The output's type.")

    def law(self) -> Law:
        return Law(COIN, self.probability[:, None])


class Normal(Distribution, name="random.normal"):
    """Draws from a normal distribution."""

    mean = per_sample(kinds.FLOAT, 0.0, "Its mean.")
    stddev = per_sample(kinds.FLOAT, 1.0, "Its standard deviation.")

    def law(self) -> Law:
        require(
            np.isfinite(self.mean) & np.isfinite(self.stddev) & (self.stddev >= 0),
            lambda i: (
                "`mean` must be finite and `stddev` at least 0, got "
                f"{of_sample(self.mean, i)} and {of_sample(self.stddev, i)}"
            ),
        )
        return Law(NORMAL, self.mean[:, None], self.stddev[:, None])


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

    def numbers(self, count: int) -> Array:
        if self.values is None:
            return super().numbers(count)
        return _choose(self.values, self.streams().uniform(count))

    def law(self) -> Law | None:
        if self.values is not None:
            return None
        if "range" in self.given:
            self._check_range()
        low, high = self.range[:, :1], self.range[:, 1:]
        if self.dtype.kind != "f":
            return Law(UNIFORM, np.trunc(low), np.trunc(high, dtype=np.float64) - np.trunc(low))
        # Rounding to the output's type must not reach the end of the range.
        last = np.nextafter(high.astype(self.dtype), self.dtype.type(-np.inf))
        return Law(UNIFORM, low, high.astype(np.float64) - low, np.maximum(last, low))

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

"""Random tensors, and random choices among a tensor's rows or a batch's samples.

NumPy draws small tensors, for the whole batch at once. A kernel draws large ones, if there is a
`DrawRule` for their distribution.
"""

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.compose.plan import COIN, NORMAL, UNIFORM, Draw, DrawRule
from stoker._compute.copy.selection import reshaped
from stoker._compute.take.plan import Take
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Seeded
from stoker._core.plan import Window
from stoker._core.random import Streams, normal_quantile
from stoker._core.scalars import saturate
from stoker._core.schema import Input, Needs, option, per_sample, ragged
from stoker._util.threads import check_wanted

SHAPE_LIKE = Input("shape_like", "Gives the output its shape.", needs=Needs.FORM, optional=True)

_SHUFFLES = 32  # each has no fixed point with a probability of at least 1/3


class Shaped(Seeded):
    """Draws a tensor for each sample. Its last input is `SHAPE_LIKE`."""

    shape = per_sample(argtypes.INTS, None, "The output's shape; by default, a scalar.")

    def validate(self) -> None:
        super().validate()
        if self.input_count == len(self.inputs) and "shape" in self.given:
            raise ValueError("`shape` cannot be given together with an input")

    def shapes(self, shape_like: Value | None) -> Array:
        """Returns the output's shapes: a row for each sample, or one for all."""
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

    dtype = option(
        argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "Values are rounded and clamped to it."
    )

    def draw_rule(self) -> DrawRule | None:
        """Returns the rule by which a kernel draws the numbers, or None if none can."""
        return None

    def numbers(self, count: int) -> Array:
        """Returns the first `count` numbers of each sample, as (samples, count)."""
        rule = self.draw_rule()
        assert rule is not None
        return rule(self.streams().uniform(count))

    def plan(self, shape_like: Value | None = None) -> Value:
        size = self.iteration.size
        if shape_like is None and self.shape is None:
            return HostBatch.of_array(saturate(self.numbers(1), self.dtype).reshape(size))
        shapes = self.shapes(shape_like) + np.zeros((size, 1), np.int64)
        if not numpy_eval.are_tiny(shapes) and (rule := self.draw_rule()) is not None:
            return Draw(rule, self.streams(), self.dtype, shapes, self.device)
        counts = shapes.prod(axis=1)
        rows = saturate(self.numbers(int(counts.max(initial=0))), self.dtype)
        return numpy_eval.ragged(rows[np.arange(rows.shape[1]) < counts[:, None]], shapes, "", None)


class CoinFlip(Distribution, name="random.coin_flip"):
    """Draws ones and zeros."""

    probability = per_sample(argtypes.FLOAT, 0.5, "The probability of a one.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.INT32, "The output's type.")

    def draw_rule(self) -> DrawRule:
        return DrawRule(COIN, self.probability[:, None])


class Normal(Distribution, name="random.normal"):
    """Draws from a normal distribution."""

    mean = per_sample(argtypes.FLOAT, 0.0, "Its mean.")
    stddev = per_sample(argtypes.FLOAT, 1.0, "Its standard deviation.")

    def draw_rule(self) -> DrawRule:
        require(
            np.isfinite(self.mean) & np.isfinite(self.stddev) & (self.stddev >= 0),
            lambda i: (
                "`mean` must be finite and `stddev` at least 0, got "
                f"{of_sample(self.mean, i)} and {of_sample(self.stddev, i)}"
            ),
        )
        return DrawRule(NORMAL, self.mean[:, None], self.stddev[:, None])


class Uniform(Distribution, name="random.uniform"):
    """Draws evenly from a range, or from a list of values."""

    range = per_sample(
        argtypes.FLOATS,
        [-1.0, 1.0],
        "From the first up to, but without, the second. For an integer `dtype` the ends are "
        "truncated, and rounding can reach the second.",
    )
    values = ragged(argtypes.FLOATS, "The values to choose from, instead of a range.")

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

    def draw_rule(self) -> DrawRule | None:
        if self.values is not None:
            return None
        if "range" in self.given:
            self._check_range()
        low, high = self.range[:, :1], self.range[:, 1:]
        if self.dtype.kind != "f":
            return DrawRule(
                UNIFORM, np.trunc(low), np.trunc(high, dtype=np.float64) - np.trunc(low)
            )
        # Rounding to the output's type must not reach the end of the range.
        last = np.nextafter(high.astype(self.dtype), self.dtype.type(-np.inf))
        return DrawRule(UNIFORM, low, high.astype(np.float64) - low, np.maximum(last, low))

    def _check_range(self) -> None:
        ends = self.range
        if ends.shape[1] != 2:
            raise ValueError(f"`range` must have two values, got {ends.shape[1]}")
        require(
            (ends[:, :1] < ends[:, 1:]) & np.isfinite(ends),
            lambda i: f"`range` must be finite and rise, got {of_sample(ends, i)}",
        )


def _choice_counts(choices: HostBatch) -> Array:
    counts = choices.shapes.prod(axis=1)
    require(counts > 0, lambda _: "`values` must not be empty")
    return counts


def _choose(choices: HostBatch, uniform: Array) -> Array:
    counts = _choice_counts(choices)
    rows = [choices.array()] if choices.is_uniform else choices.samples()
    flat = np.concatenate(rows, axis=None)
    firsts = np.cumsum(counts) - counts
    return flat[firsts[:, None] + (uniform * counts[:, None]).astype(np.int64)]


class Beta(Distribution, name="random.beta"):
    """Draws from the beta distribution, between 0 and 1."""

    devices = ("cpu",)

    alpha = per_sample(argtypes.FLOAT, 1.0, "Positive; a greater one moves the values towards 1.")
    beta = per_sample(argtypes.FLOAT, 1.0, "Positive; a greater one moves the values towards 0.")

    def validate(self) -> None:
        super().validate()
        if self.dtype.kind != "f":
            raise ValueError(f"`dtype` must be a floating-point type, not {self.dtype}")

    def numbers(self, count: int) -> Array:
        for name in ("alpha", "beta"):
            require_concentration(name, getattr(self, name))
        return draw_beta(self.streams(), self.alpha, self.beta, count)


def require_concentration(name: str, values: Array) -> None:
    require(
        (values > 0) & np.isfinite(values),
        lambda i: f"`{name}` must be positive and finite, got {of_sample(values, i)}",
    )


def draw_beta(streams: Streams, alpha: Array, beta: Array, count: int) -> Array:
    """Returns (samples, count) beta variates. Logarithms keep them right for tiny parameters."""
    first, second = (_log_gamma(streams.fork(n), p, count) for n, p in enumerate((alpha, beta)))
    return np.exp(first - np.logaddexp(first, second))


def _log_gamma(streams: Streams, shape: Array, count: int) -> Array:
    """Returns the logarithms of (samples, count) gamma variates.

    It uses Marsaglia and Tsang's method for `shape + 1`, which accepts 95% of its tries.
    """
    shape = shape.astype(np.float64)[:, None]
    modes, result = shape + 2 / 3, np.empty((len(streams.keys), count))
    samples, positions = np.indices(result.shape).reshape(2, -1)  # of the numbers still to be found
    attempt = 0
    while len(samples):
        check_wanted()
        mode = modes[samples % len(modes), 0]
        normal = normal_quantile(streams.fork(attempt).uniform_at(samples, positions))
        trial = np.log1p(-streams.fork(attempt + 1).uniform_at(samples, positions))
        with np.errstate(invalid="ignore", divide="ignore"):
            result[samples, positions] = logarithm = 3 * np.log1p(normal / np.sqrt(9 * mode))
            is_accepted = trial <= normal**2 / 2 + mode * (logarithm - np.expm1(logarithm))
        samples, positions, attempt = samples[~is_accepted], positions[~is_accepted], attempt + 2
    return result + np.log(modes) + np.log1p(-streams.uniform(count)) / shape


class Choice(Shaped, name="random.choice"):
    """Draws, with replacement, from a tensor's first axis, or from the numbers below a scalar."""

    inputs = (Input("a", "What to draw from.", needs=Needs.DATA), SHAPE_LIKE)
    devices = ("cpu",)

    p = ragged(argtypes.FLOATS, "Each choice's probability; by default, they are equal.")

    def plan(self, choices: HostBatch, shape_like: Value | None = None) -> Value:
        if choices.ndim == 0 and choices.dtype.kind not in "iu":
            raise ValueError(f"a scalar `a` must be an integer, not {choices.dtype}")
        lengths = choices.shapes[:, 0] if choices.ndim else choices.array().astype(np.int64)
        require(lengths > 0, lambda i: f"there must be something to draw from, got {lengths[i]}")
        shapes = self.shapes(shape_like) + np.zeros((len(choices), 1), np.int64)
        counts = shapes.prod(axis=1)
        picks = self._picks(lengths, self.streams().uniform(int(counts.max(initial=0))))
        is_used = np.arange(picks.shape[1]) < counts[:, None]
        if choices.ndim == 0:
            return numpy_eval.ragged(picks[is_used].astype(choices.dtype), shapes, "", None)
        # One axis of draws takes the name of the axis that is drawn from.
        layout = {0: choices.layout[1:], 1: choices.layout}.get(shapes.shape[1], "")
        if choices.ndim == 1:
            values = np.take_along_axis(numpy_eval.padded(choices)[0], picks, axis=1)
            return numpy_eval.ragged(values[is_used], shapes, layout, None)
        window = Window.whole(np.column_stack([counts, choices.shapes[:, 1:]]))
        rows = Take(choices, window, lists={0: picks})
        return reshaped(rows, np.column_stack([shapes, choices.shapes[:, 1:]]), layout)

    def _picks(self, lengths: Array, uniform: Array) -> Array:
        if self.p is None:
            return (uniform * lengths[:, None]).astype(np.int64)
        shares, counts = numpy_eval.padded(self.p)
        require(
            counts == lengths,
            lambda i: f"`p` has {of_sample(counts, i)} values for {lengths[i]} choices",
        )
        bounds = np.cumsum(shares, axis=1, dtype=np.float64)
        require(
            (shares >= 0) & (np.abs(bounds[:, -1:] - 1) < 1e-3),
            lambda i: f"`p` must not be negative and must add up to 1, got {of_sample(shares, i)}",
        )
        bounds = np.broadcast_to(bounds / bounds[:, -1:], (len(uniform), bounds.shape[1]))
        picks = [
            row.searchsorted(draws, "right") for row, draws in zip(bounds, uniform, strict=True)
        ]
        return np.array(picks, np.int64).reshape(uniform.shape)


class BatchPermutation(Seeded, name="batch_permutation"):
    """Gives each sample the index of a sample in its batch, for `permute_batch`."""

    devices = ("cpu",)

    allow_repetitions = option(argtypes.BOOL, False, "Draw each index independently.")
    no_fixed_points = option(
        argtypes.BOOL, False, "No sample gets its own index, unless it is alone."
    )

    is_samplewise = False

    def plan(self) -> HostBatch:
        streams, size = self.streams(), self.iteration.size
        if self.allow_repetitions:
            skips = int(self.no_fixed_points and size > 1)
            steps = skips + (streams.uniform(1)[:, 0] * (size - skips)).astype(np.int64)
            indices = (np.arange(size) + steps) % max(size, 1)
        else:
            indices = (
                partners(streams) if self.no_fixed_points else streams.uniform(1)[:, 0].argsort()
            )
        return HostBatch.of_array(indices.astype(np.int32))


def partners(streams: Streams) -> Array:
    """Returns a permutation of the samples that has no fixed point, unless there is only one."""
    own = np.arange(len(streams.keys))
    shuffles = streams.uniform(_SHUFFLES).argsort(axis=0).T
    candidates = np.vstack([shuffles, np.roll(own, 1)])
    return candidates[(candidates != own).all(axis=1).argmax()]

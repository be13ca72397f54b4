"""The random numbers that rules ask for, in the order in which their libraries draw them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from stoker._core.arrays import Array
from stoker._core.random import Streams, normal_quantile

Bound = Array | float
_AHEAD = 48  # numbers that are hashed at once for each sample


class Draws:
    """Each method returns a value for each sample. Only those that are `active` use up a number.

    So a sample's draws do not depend on the others of its batch.
    """

    def __init__(self, streams: Streams) -> None:
        count = len(streams.keys)
        self.active = np.ones(count, np.bool_)
        self._streams, self._rows = streams, np.arange(count)
        self._numbers, self._used, self._calls = np.empty((count, 0)), np.zeros(count, np.int64), 0

    @contextmanager
    def only(self, chosen: Array) -> Iterator[None]:
        outer, self.active = self.active, self.active & chosen
        try:
            yield
        finally:
            self.active = outer

    def _next(self) -> Array:
        if self._calls == self._numbers.shape[1]:
            self._calls = int(self._used.max(initial=0))  # most calls are for few samples
            self._numbers = self._streams.uniform(self._calls + _AHEAD)
        numbers = self._numbers[self._rows, self._used]
        self._used += self.active
        self._calls += 1
        return numbers

    def uniform(self, low: Bound, high: Bound) -> Array:
        return low + (high - low) * self._next()

    def normal(self, mean: Bound = 0.0, deviation: float = 1.0) -> Array:
        return mean + deviation * normal_quantile(self._next())

    def chance(self, probability: Bound) -> Array:
        return self._next() < probability

    def below(self, limit: Array | int) -> Array:
        return (self._next() * limit).astype(np.int64)

    def choice(self, weights: Sequence[float]) -> Array:
        edges = np.cumsum(weights)
        return edges[:-1].searchsorted(self._next() * edges[-1], "right")

    def choices(self, count: int, options: int, weights: Sequence[float] | None) -> Array:
        """Returns `count` of the options for each sample. With weights, none comes twice."""
        if weights is None:
            return np.array([self.below(options) for _ in range(count)]).T
        with np.errstate(divide="ignore"):  # the first to arrive, of independent waits
            waits = [-np.log1p(-self._next()) / np.float64(weight) for weight in weights]
        return np.argsort(waits, axis=0)[:count].T

    def order(self, count: int) -> Array:
        return np.argsort([self._next() for _ in range(count)], axis=0).T

    def noise(self, shapes: Array) -> Array:
        """Returns the keys of independent noise, for a block of each of these (C, H, W)."""
        return (self._next() * 2.0**53).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)

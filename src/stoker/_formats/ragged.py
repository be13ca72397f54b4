"""Many lists in one array."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stoker._core.arrays import Array


@dataclass(frozen=True)
class Ragged:
    """List `i` is `items[bounds[i] : bounds[i + 1]]`."""

    items: Array
    bounds: Array

    @classmethod
    def of_counts(cls, items: Array, counts: Array | list[int]) -> "Ragged":
        return cls(np.ascontiguousarray(items), np.cumsum(np.r_[0, counts], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def counts(self) -> Array:
        return np.diff(self.bounds)

    @property
    def owners(self) -> Array:
        """The list that each item is in."""
        return np.repeat(np.arange(len(self)), self.counts)

    def take(self, lists: Array) -> "Ragged":
        starts = self.bounds[lists]
        counts = self.bounds[lists + 1] - starts
        bounds = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=bounds[1:])
        places = np.repeat(starts - bounds[:-1], counts) + np.arange(bounds[-1])
        return Ragged(self.items[places], bounds)

    def merged(self, bounds: Array) -> "Ragged":
        """Joins the lists from each of these bounds to the next."""
        return Ragged(self.items, self.bounds[bounds])


def padded(strings: Sequence[Array | memoryview]) -> Array:
    """Returns a row for each string of bytes, with zeros after the shorter ones."""
    rows = np.zeros((len(strings), max(map(len, strings), default=0)), np.uint8)
    for row, string in zip(rows, strings, strict=True):
        row[: len(string)] = string
    return rows

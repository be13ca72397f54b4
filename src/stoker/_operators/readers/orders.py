"""Samplers: what an epoch consists of, when that is not each record once."""

import copy
import hashlib
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.random import Streams, derive_seed, permutation

EpochOrder = Callable[[int], Array]  # an epoch's records, for all ranks together
_CYCLE = 1 << 20  # epochs, after which the classes' laps begin again


class Order:
    def _bound(self, records: int, labels: Array | None) -> tuple[int, EpochOrder, str]:
        """For a reader: an epoch's length, its records, and all that those depend on."""
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments. A TypeError if they are not plain data."""
        return {key: value for key, value in vars(self).items() if key[0] != "_"}


def _shares(name: str, values: Any) -> Array:
    shares = np.array(values, np.float64)
    if shares.ndim != 1 or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise ValueError(f"`{name}` must be a list of finite numbers from zero up, not all zero")
    return shares


def _length(num_samples: int | None) -> int | None:
    if num_samples is not None and num_samples < 1:
        raise ValueError(f"`num_samples` must be at least 1, got {num_samples}")
    return num_samples


def _digest(*arrays: Array) -> str:
    data = b"".join(array.astype("<f8").tobytes() for array in arrays)
    return hashlib.sha256(data).hexdigest()[:16]


class Weighted(Order):
    """Draws each record in proportion to its weight. Give all ranks the same `seed`.

    An epoch has `num_samples`, by default as many as there are records.
    """

    def __init__(
        self, weights: Any, num_samples: int | None = None, replacement: bool = True, seed: int = 0
    ) -> None:
        self.weights, self.num_samples = _shares("weights", weights), _length(num_samples)
        self.replacement, self.seed = replacement, seed

    def _bound(self, records: int, labels: Array | None) -> tuple[int, EpochOrder, str]:
        weights, length = self.weights, self.num_samples or records
        if len(weights) != records:
            raise ValueError(f"there are {len(weights)} weights for {records} records")
        if not self.replacement and length > (possible := np.count_nonzero(weights)):
            raise ValueError(f"cannot draw {length} of {possible} records without replacement")

        def order(epoch: int) -> Array:
            stream = Streams.at(derive_seed("weighted", self.seed), epoch, np.zeros(1, np.int64))
            if self.replacement:
                bounds = weights.cumsum()
                return (bounds / bounds[-1]).searchsorted(stream.uniform(length)[0], "right")
            with np.errstate(divide="ignore", invalid="ignore"):  # the soonest exponential clocks
                return (-np.log1p(-stream.uniform(records)[0]) / weights).argsort()[:length]

        how = "with" if self.replacement else "without"
        return length, order, f"weighted ({_digest(weights)}) {how} replacement, seed {self.seed}"


class ClassBalanced(Order):
    """Gives each class the same share of an epoch, or the shares in `ratios`, by rising label.

    A class repeats no record until it has been through all of them. `labels` has a class for each
    record, and is by default the reader's. Give all ranks the same `seed`.
    """

    def __init__(
        self, labels: Any = None, ratios: Any = None, num_samples: int | None = None, seed: int = 0
    ) -> None:
        self.labels = None if labels is None else np.asarray(labels)
        self.ratios = None if ratios is None else _shares("ratios", ratios)
        self.num_samples, self.seed = _length(num_samples), seed
        self._borrowed: Array | None = None

    def _bound(self, records: int, labels: Array | None) -> tuple[int, EpochOrder, str]:
        labels = self._checked_labels(records, labels)
        classes = np.unique(labels, return_inverse=True)[1]
        sizes = np.bincount(classes)
        ratios = np.ones(len(sizes)) if self.ratios is None else self.ratios
        if len(ratios) != len(sizes):
            raise ValueError(f"there are {len(ratios)} `ratios` for {len(sizes)} classes")
        members = np.split(classes.argsort(kind="stable"), sizes.cumsum()[:-1])
        length, bounds = self.num_samples or records, np.append(0, ratios.cumsum())

        def quotas(epoch: int) -> Array:
            """Of each class. The rounding moves on evenly, so shares are exact in the long run."""
            fraction = _fractions(epoch)
            return np.diff(np.floor(bounds / bounds[-1] * length + fraction)).astype(np.int64)

        def taken_before(epoch: int) -> Array:
            """The sum of the earlier epochs' quotas."""
            ends, fractions = bounds / bounds[-1] * length, np.sort(_fractions(np.arange(epoch)))
            rounded_up = epoch - fractions.searchsorted(1 - ends % 1)
            return np.diff(epoch * ends.astype(np.int64) + rounded_up)

        def order(epoch: int) -> Array:
            firsts = taken_before(epoch % _CYCLE)
            parts = [
                _cycled(group, first, count, derive_seed("class", self.seed, number))
                for number, (group, first, count) in enumerate(
                    zip(members, firsts.tolist(), quotas(epoch).tolist(), strict=True)
                )
            ]
            return np.concatenate(parts)[permutation(length, derive_seed(self.seed, epoch))]

        return length, order, f"balanced ({_digest(classes, ratios)}), seed {self.seed}"

    def _checked_labels(self, records: int, own: Array | None) -> Array:
        if self.labels is None:
            # Paired readers would otherwise each balance by their own, and fall out of step.
            first = self._borrowed = own if self._borrowed is None else self._borrowed
            if own is None or first is None or not np.array_equal(first, own):
                raise ValueError("the reader has no labels, or not the first one's; pass `labels`")
        labels = np.asarray(own if self.labels is None else self.labels)
        if labels.size != records:
            raise ValueError(f"there are {labels.size} labels for {records} records")
        return labels.ravel()


def _fractions(epochs: Any) -> Any:
    return epochs * 0.6180339887498949 % 1


def _cycled(members: Array, first: int, count: int, seed: int) -> Array:
    """A stretch of an endless series of shuffles."""
    size = len(members)
    if size == 1 or count == 0:
        return members[:1].repeat(count)
    laps = np.arange(first // size, (first + count - 1) // size + 1)
    shuffles = Streams.at(seed, 0, laps).uniform(size).argsort(axis=1).ravel()
    return members[shuffles[first % size :][:count]]


class _Supplied(Order):
    """A function of the epoch, a sampler of PyTorch's, or a list."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def _settings(self) -> dict[str, Any]:
        raise TypeError

    def _bound(self, records: int, labels: Array | None) -> tuple[int, EpochOrder, str]:
        first = self._indices(0, records)
        if not np.array_equal(first, self._indices(0, records)):
            raise ValueError(
                "`sampler` gave two orders for one epoch, so ranks would overlap and no run could "
                "resume; seed it with the epoch"
            )

        def order(epoch: int) -> Array:
            indices = first if epoch == 0 else self._indices(epoch, records)
            if len(indices) != len(first):
                raise ValueError(f"`sampler` gave {len(first)} indices, and then {len(indices)}")
            return indices

        return len(first), order, f"in a given order ({_digest(first)})"

    def _indices(self, epoch: int, records: int) -> Array:
        source = self._source
        if hasattr(source, "set_epoch"):
            source.set_epoch(epoch)
        elif hasattr(source, "generator") and "torch" in sys.modules:
            seed = 0 if source.generator is None else source.generator.initial_seed()
            source = copy.copy(source)
            source.generator = (
                sys.modules["torch"].Generator().manual_seed(derive_seed(seed, epoch))
            )
        given = source if isinstance(source, Iterable) else source(epoch)
        indices = np.array(given if hasattr(given, "__array__") else list(given))
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise ValueError("`sampler` must give a flat list of integers that is not empty")
        if len(outside := indices[(indices < 0) | (indices >= records)]):
            raise ValueError(f"`sampler` gave the index {outside[0]} for {records} records")
        return indices.astype(np.int64)


_SAVED: dict[str, Callable[..., Order]] = {"Weighted": Weighted, "ClassBalanced": ClassBalanced}


def _order(value: Any) -> Order:
    if isinstance(value, dict):
        if value.get("class") not in _SAVED:
            raise TypeError
        return _SAVED[value["class"]](**value["settings"])
    if isinstance(value, str | bytes) or not (
        callable(value) or isinstance(value, Order | Iterable)
    ):
        raise TypeError
    return value if isinstance(value, Order) else _Supplied(value)


ORDER = kinds.Kind(
    "a sampler, or a function of the epoch",
    _order,
    unparse=lambda order: {"class": type(order).__name__, "settings": order._settings()},
)

"""Samplers: what an epoch consists of, when that is not each record once."""

import copy
import hashlib
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.random import Streams, derive_seed, permutation
from stoker._stream.groups import Interleaved
from stoker._stream.order import RecordOrder, Sampling

_CYCLE = 1 << 20  # epochs, after which the classes' laps begin again


class Sampler:
    seed: int | None

    def _bound(self, records: int, labels: Callable[[], Array | None]) -> Sampling:
        """Binds the sampler to the current data set. `labels` gives the reader's, if it has any."""
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """Returns the constructor's arguments. Raises TypeError unless they are plain data."""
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


def digest_of(*arrays: Array) -> str:
    data = b"".join(array.astype("<f8").tobytes() for array in arrays)
    return hashlib.sha256(data).hexdigest()[:16]


class Weighted(Sampler):
    """Draws each record in proportion to its weight.

    An epoch has `num_samples`, by default as many as there are records. A `seed`, which must be the
    same on all ranks, replaces the pipeline's.
    """

    def __init__(
        self,
        weights: Any,
        num_samples: int | None = None,
        replacement: bool = True,
        seed: int | None = None,
    ) -> None:
        checked, self.num_samples = _shares("weights", weights), _length(num_samples)
        # An array is not copied, so that changes to it count from the next epoch.
        self.weights = weights if isinstance(weights, np.ndarray) else checked
        self.replacement, self.seed = replacement, seed

    def _bound(self, records: int, labels: Callable[[], Array | None]) -> Sampling:
        weights, length = _shares("weights", self.weights), self.num_samples or records
        if len(weights) != records:
            raise ValueError(f"there are {len(weights)} weights for {records} records")
        if not self.replacement and length > (possible := np.count_nonzero(weights)):
            raise ValueError(f"cannot draw {length} of {possible} records without replacement")

        def draw(order: RecordOrder, epoch: int) -> Array:
            stream = Streams.at(derive_seed("weighted", order.seed), epoch, np.zeros(1, np.int64))
            if self.replacement:
                bounds = weights.cumsum()
                return (bounds / bounds[-1]).searchsorted(stream.uniform(length)[0], "right")
            with np.errstate(divide="ignore", invalid="ignore"):  # the soonest exponential clocks
                return (-np.log1p(-stream.uniform(records)[0]) / weights).argsort()[:length]

        text = (
            f"weighted ({digest_of(weights)}) with{'' if self.replacement else 'out'} replacement"
        )
        return Sampling(length, draw, lambda order: f"{text}, seed {order.seed}", self.seed)


class ClassBalanced(Sampler):
    """Gives each class the same share of an epoch, or the shares in `ratios`, by rising label.

    A class repeats no record until it has been through all of them. `labels` has a class for each
    record, and is by default the reader's. A `seed`, which must be the same on all ranks, replaces
    the pipeline's.
    """

    def __init__(
        self,
        labels: Any = None,
        ratios: Any = None,
        num_samples: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.labels = None if labels is None else np.asarray(labels)
        self.ratios = None if ratios is None else _shares("ratios", ratios)
        self.num_samples, self.seed = _length(num_samples), seed
        self._borrowed: Array | None = None

    def _bound(self, records: int, labels: Callable[[], Array | None]) -> Sampling:
        classes = np.unique(self._checked_labels(records, labels), return_inverse=True)[1]
        sizes = np.bincount(classes)
        ratios = np.ones(len(sizes)) if self.ratios is None else self.ratios
        if len(ratios) != len(sizes):
            raise ValueError(f"there are {len(ratios)} `ratios` for {len(sizes)} classes")
        members = np.split(classes.argsort(kind="stable"), sizes.cumsum()[:-1])
        length, bounds = self.num_samples or records, np.append(0, ratios.cumsum())

        def quotas(epoch: int) -> Array:
            """Returns each class's quota. Rounding rotates, so shares are exact in the long run."""
            fraction = _fractions(epoch)
            return np.diff(np.floor(bounds / bounds[-1] * length + fraction)).astype(np.int64)

        def taken_before(epoch: int) -> Array:
            """Returns the sum of the earlier epochs' quotas."""
            ends, fractions = bounds / bounds[-1] * length, np.sort(_fractions(np.arange(epoch)))
            rounded_up = epoch - fractions.searchsorted(1 - ends % 1)
            return np.diff(epoch * ends.astype(np.int64) + rounded_up)

        def mixed(order: RecordOrder) -> Interleaved | None:
            """Returns the groups of a mix, if the classes are its sources."""
            groups = order.groups
            is_mix = isinstance(groups, Interleaved) and np.array_equal(
                np.diff(groups.bounds), sizes
            )
            return cast(Interleaved, groups) if is_mix and (np.diff(classes) >= 0).all() else None

        def draw(order: RecordOrder, epoch: int) -> Array:
            firsts, counts = taken_before(epoch % _CYCLE).tolist(), quotas(epoch).tolist()
            groups, seed, parts = mixed(order), derive_seed(order.seed, epoch), []
            for n, (own, first, count) in enumerate(zip(members, firsts, counts, strict=True)):
                shuffle = partial(groups.of_source, n) if groups and groups.sources[n] else None
                parts.append(
                    _cycled(own, first, count, derive_seed("class", order.seed, n), shuffle)
                )
            if groups is not None:
                return groups.woven(parts, seed, order.split_of(epoch))
            return np.concatenate(parts)[permutation(length, seed)]

        def describe(order: RecordOrder) -> str:
            return f"{text}, seed {order.seed}" + (f", {order.groups}" if mixed(order) else "")

        text = f"balanced ({digest_of(classes, ratios)})"
        return Sampling(length, draw, describe, self.seed)

    def _checked_labels(self, records: int, ask_reader: Callable[[], Array | None]) -> Array:
        if (own := self.labels) is None:
            own = ask_reader()
            # Paired readers would otherwise each balance by their own, and fall out of step.
            first = self._borrowed = own if self._borrowed is None else self._borrowed
            if own is None or first is None or not np.array_equal(first, own):
                raise ValueError("the reader has no labels, or not the first one's; pass `labels`")
        labels = np.asarray(own)
        if labels.size != records:
            raise ValueError(f"there are {labels.size} labels for {records} records")
        return labels.ravel()


def _fractions(epochs: Any) -> Any:
    return epochs * 0.6180339887498949 % 1


def _cycled(
    members: Array, first: int, count: int, seed: int, shuffle: Callable[[Array, int], Array] | None
) -> Array:
    """Returns a stretch of an endless series of shuffles."""
    size = len(members)
    if size == 1 or count == 0:
        return members[:1].repeat(count)
    laps = np.arange(first // size, (first + count - 1) // size + 1)
    if shuffle is None:
        series = members[Streams.at(seed, 0, laps).uniform(size).argsort(axis=1).ravel()]
    else:
        series = np.concatenate([shuffle(members, derive_seed(seed, lap)) for lap in laps.tolist()])
    return series[first % size :][:count]


class _Supplied(Sampler):
    """A function of the epoch, a sampler of PyTorch's, or a list."""

    def __init__(self, source: Any) -> None:
        self._source, self._is_checked, self.seed = source, False, generator_seed(source)

    def _settings(self) -> dict[str, Any]:
        raise TypeError

    def _bound(self, records: int, labels: Callable[[], Array | None]) -> Sampling:
        def indices(seed: int, epoch: int) -> Array:
            return checked_indices("sampler", for_epoch(self._source, seed, epoch), records)

        def draw(order: RecordOrder, epoch: int) -> Array:
            return first if (order.seed, epoch) == (usual_seed, 0) else indices(order.seed, epoch)

        first = indices(usual_seed := self.seed or 0, 0)
        if not self._is_checked and not np.array_equal(first, indices(usual_seed, 0)):
            raise ValueError(
                "`sampler` gave two orders for one epoch, so ranks would overlap and no run could "
                "resume; seed it with the epoch"
            )
        self._is_checked, text = True, f"in a given order ({digest_of(first)})"
        return Sampling(len(first), draw, lambda _: text, self.seed, replicas_of(self._source))


def generator_seed(source: Any) -> int | None:
    """Returns the seed of one of PyTorch's samplers, or of the one within a batch sampler."""
    generator: Any = getattr(getattr(source, "sampler", source), "generator", None)
    return generator.initial_seed() if hasattr(generator, "initial_seed") else None


def replicas_of(source: Any) -> int:
    """Returns the ranks among which a sampler like `DistributedSampler` divides the records."""
    return max(getattr(it, "num_replicas", 1) for it in (source, getattr(source, "sampler", None)))


def for_epoch(source: Any, seed: int, epoch: int) -> Any:
    """Returns an iterable with an epoch of the user's sampler, list or function."""
    if hasattr(source, "set_epoch"):
        source.set_epoch(epoch)
    elif "torch" in sys.modules and isinstance(
        getattr(source, "generator", 0), sys.modules["torch"].Generator | None
    ):
        source = copy.copy(source)
        source.generator = sys.modules["torch"].Generator().manual_seed(derive_seed(seed, epoch))
    return source if isinstance(source, Iterable) else source(epoch)


def checked_indices(argument: str, given: Any, records: int) -> Array:
    indices = np.array(given if hasattr(given, "__array__") or np.isscalar(given) else list(given))
    if indices.ndim != 1 or indices.dtype.kind not in "iu" or not len(indices):
        raise ValueError(f"`{argument}` must give a flat list of integers that is not empty")
    if len(outside := indices[(indices < 0) | (indices >= records)]):
        raise ValueError(f"`{argument}` gave the index {outside[0]} for {records} records")
    return indices.astype(np.int64)


_SAVED: dict[str, Callable[..., Sampler]] = {"Weighted": Weighted, "ClassBalanced": ClassBalanced}


def _sampler(value: Any) -> Sampler:
    if isinstance(value, dict):
        if value.get("class") not in _SAVED:
            raise TypeError
        return _SAVED[value["class"]](**value["settings"])
    if isinstance(value, str | bytes) or not (
        callable(value) or isinstance(value, Sampler | Iterable)
    ):
        raise TypeError
    return value if isinstance(value, Sampler) else _Supplied(value)


SAMPLER = argtypes.ArgType(
    "a sampler, or a function of the epoch",
    _sampler,
    unparse=lambda it: {"class": type(it).__name__, "settings": it._settings()},
)

"""Batch samplers: which samples of an epoch go together."""

import copy
from collections.abc import Callable, Generator
from itertools import chain
from typing import Any

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._stream.order import RecordOrder, Shuffle
from stoker._stream.ranks import Batches
from stoker._stream.reader import ReaderOperator
from stoker._stream.samplers import checked_indices, for_epoch

BatchSampling = Callable[[RecordOrder, int], Batches]

_KNOWN_KEYS = argtypes.one_of("duration", "aspect_ratio")
_MOST_BUCKETS = 32
_BATCHES_IN_A_BUCKET = 4  # at least, by default, or most batches would be leftovers


class Buckets:
    """A `batch_sampler` for `stoker.Loader` that puts samples with similar keys together.

    It takes the samples in the reader's order, so shuffling, a `sampler` or a mix apply as usual.

    Parameters
    ----------
    key
        A number or a string for each record; a function that gives it for a record's number; or
        "duration" or "aspect_ratio", if the reader knows that.
    max_samples
        The most in a batch; by default, the pipeline's batch size.
    max_total
        The most that a batch's count times its bucket's largest key may be: its padded size.
    boundaries
        The keys at which a new bucket begins, or a number of buckets that are about equally full.
        By default up to 32; but if the keys are strings, or as few, each has a bucket.
    """

    def __init__(
        self,
        key: Any,
        max_samples: int | None = None,
        max_total: float | None = None,
        boundaries: Any = None,
    ) -> None:
        self.key = _KNOWN_KEYS.checked("key", key) if isinstance(key, str) else key
        if max_samples is not None:
            max_samples = argtypes.at_least(1).checked("max_samples", max_samples)
        if max_total is not None and not argtypes.FLOAT.checked("max_total", max_total) > 0:
            raise ValueError(f"`max_total` must be positive, got {max_total}")
        if boundaries is not None and np.ndim(boundaries) == 0:
            boundaries = argtypes.at_least(1).checked("boundaries", boundaries)
        elif boundaries is not None:
            boundaries = sorted(argtypes.FLOATS.checked("boundaries", boundaries))
        self.max_samples, self.max_total, self.boundaries = max_samples, max_total, boundaries

    def _bound(self, reader: ReaderOperator[Any], records: int, batch_size: int) -> BatchSampling:
        if (most := self.max_samples or batch_size) > batch_size:
            raise ValueError(f"`max_samples` is {most}, but the pipeline's batch size {batch_size}")
        keys = self._keys(reader, records)
        buckets = self._buckets(keys, most)
        # One size for each bucket gives all epochs as many steps, which trainers count on.
        sizes, largest = np.full(buckets.max() + 1, most), np.zeros(buckets.max() + 1)
        if self.max_total is not None:
            np.maximum.at(largest, buckets, keys)
            sizes = (self.max_total / largest.clip(self.max_total / most) + 1e-9).astype(np.int64)

        def batches(order: RecordOrder, epoch: int) -> Batches:
            chosen = buckets[order.at(epoch, np.arange(order.length_of(epoch)))]
            shares = np.split(chosen.argsort(kind="stable"), np.bincount(chosen).cumsum()[:-1])
            found = [
                share[first : first + size]
                for share, size in zip(shares, sizes.tolist(), strict=False)
                for first in range(0, len(share), size)
            ]
            # As if buckets filled up while the epoch is read, which keeps groups of records close.
            return _joined(sorted(found, key=lambda batch: batch[len(batch) // 2]))

        return batches

    def _keys(self, reader: ReaderOperator[Any], records: int) -> Array:
        if isinstance(self.key, str):
            keys = reader.bucket_keys(self.key)
        else:
            keys = np.asarray(
                list(map(self.key, range(records))) if callable(self.key) else self.key
            )
        if keys.shape != (records,):
            raise ValueError(f"`key` must give one value for each of {records} records")
        if keys.dtype.kind not in "biuf":
            if self.max_total is not None or self.boundaries is not None:
                raise ValueError("`max_total` and `boundaries` need keys that are numbers")
            return keys
        for record in np.flatnonzero(~np.isfinite(keys)):
            raise ValueError(f"the `key` of record {record} is {keys[record]}")
        for record in np.flatnonzero(keys > (self.max_total or np.inf)):
            raise ValueError(f"the `key` of record {record} is {keys[record]}, over `max_total`")
        return keys

    def _buckets(self, keys: Array, most: int) -> Array:
        edges, (distinct, numbers) = self.boundaries, np.unique(keys, return_inverse=True)
        if edges is None:
            if keys.dtype.kind not in "iuf" or len(distinct) <= _MOST_BUCKETS:
                return numbers
            batches = max(len(keys) / most, keys.sum() / (self.max_total or np.inf))
            edges = int(np.clip(batches // _BATCHES_IN_A_BUCKET, 1, _MOST_BUCKETS))
        if isinstance(edges, int):
            edges = np.sort(keys)[np.arange(1, edges) * len(keys) // edges]
        return np.searchsorted(edges, keys, "right")


def bound(
    sampler: Any, reader: ReaderOperator[Any], order: RecordOrder, size: int, ranks: int
) -> BatchSampling:
    """Binds a `Buckets`, or anything that gives lists of records as PyTorch's batch samplers do."""
    if isinstance(sampler, Buckets):
        return sampler._bound(reader, order.records, size)
    if isinstance(sampler, Generator):
        raise ValueError("`batch_sampler` is a generator, which serves once; pass its function")
    if order.sampling is not None or order.shuffle is not Shuffle.NONE:
        raise ValueError("`batch_sampler` decides the order; leave out shuffling and `sampler`")

    def drawn(order: RecordOrder, epoch: int) -> Batches:
        source = sampler
        if hasattr(sampler, "sampler"):  # as PyTorch's has
            source = copy.copy(sampler)
            source.sampler = for_epoch(sampler.sampler, order.seed, epoch)
        given = for_epoch(source, order.seed, epoch)
        found = [checked_indices("batch_sampler", batch, order.records) for batch in given]
        if not 0 < (most := max(map(len, found), default=0)) <= size:
            raise ValueError(
                f"`batch_sampler` must give batches within the pipeline's batch size of {size}, "
                f"but its largest has {most} samples"
            )
        return _joined(found)

    def checked(order: RecordOrder, epoch: int) -> Batches:
        batches = drawn(order, epoch)
        if not all(map(np.array_equal, batches, drawn(order, epoch))):
            raise ValueError(
                "`batch_sampler` gave two orders for one epoch, so ranks would overlap; seed it "
                "with the epoch, which its `set_epoch` is given"
            )
        return batches

    return drawn if ranks == 1 else checked


def _joined(batches: list[Array]) -> Batches:
    return Batches(np.concatenate(batches), np.cumsum(list(chain([0], map(len, batches)))))

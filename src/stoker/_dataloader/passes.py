"""The two kinds of pass over the data: by a sampler's indices, and by PyTorch's own iterator.

Each draws from the generators what PyTorch's loader would, and when: once as it is made, and once
in `start`, which PyTorch does at once if there are workers, and otherwise for the first batch.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import torch

from stoker._dataloader import digests, sources
from stoker._dataloader.epoch import Epoch, Settings, known_set
from stoker._dataloader.parcels import Request
from stoker._dataloader.seeds import Seeds
from stoker._features.transforms.table import Untranslatable
from stoker._stream.state import DataLoaderState
from stoker._util.threads import is_interruption

_log = logging.getLogger("stoker")
_ENDED = iter(()).__next__


class SampledPass:
    """A pass in a sampler's order. `seed` is None if persistent workers keep their earlier one."""

    def __init__(self, loader: Any, epoch: int) -> None:
        self._loader, self._indices = loader, iter(loader._index_sampler)
        self._seeding = (loader.generator or torch.default_generator).get_state()
        self.seed: int | None = None
        if not (loader.persistent_workers and epoch):
            self.seed = int(torch.empty((), dtype=torch.int64).random_(generator=loader.generator))
            if loader.num_workers:  # PyTorch asks a second time, as its workers start
                self._indices = iter(loader._index_sampler)
        self.digest, self._position = 0, 0
        self._digests: deque[int] = deque()  # after each batch that is under way
        self._epoch: Epoch | None = None
        self._take: Callable[[], Any] = _ENDED

    def skip(self, count: int) -> int:
        """Passes over batches without loading them, and returns how many there were."""
        skipped = 0
        for indices in islice(self._indices, count):
            if self._loader._is_indexed:
                indices = list(indices)
                self._position += len(indices)
            self.digest, skipped = digests.after_indices(self.digest, indices), skipped + 1
        return skipped

    def start(self, state: DataLoaderState, pinning: int | None) -> None:
        loader, pins = self._loader, pinning is not None
        first = list(islice(self._indices, 1))  # most samplers draw their order only now
        if not loader._is_indexed:
            indices = _noted(chain(first, self._indices), self.digest, self._digests)
            self._take = sources.unbatched(loader, indices, self._seeding, pins)
            return
        first = list(map(_listed, first))
        batches = _noted(chain(first, map(_listed, self._indices)), self.digest, self._digests)
        requests, known = _requests(batches, self._position, state.done), None
        with suppress(Untranslatable):
            known = known_set(loader)
        if known is not None:
            parcels = sources.from_known_set(loader, known, requests)
        else:
            if state.is_proven and not loader._is_proven and first and first[0]:
                sources.prove(loader, first[0][0])
            parcels = sources.from_workers(loader, requests, state.done, self._seeding, pins)
        seeds = Seeds(loader, state.seed, state.epoch)
        settings = Settings(loader._origin, seeds, pinning, loader._recovery)
        self._epoch = Epoch(loader, settings, known, parcels)
        self._take = self._epoch.next

    def next(self) -> Any:
        return self._take()

    def count(self, batch: Any) -> None:
        """Adds the batch that was just taken, or None for an error, to the digest."""
        self.digest = self._digests.popleft() if self._digests else self.digest

    def close(self) -> None:
        epoch, self._epoch, self._take = self._epoch, None, _ENDED
        if epoch is not None:
            epoch.close()


class PlainPass:
    """A pass by PyTorch's own iterator, whose indices are unknown, if there are any."""

    seed = None

    def __init__(self, loader: Any, epoch: int) -> None:
        self.digest, self._take = 0, sources.plain(loader)

    def skip(self, count: int) -> int:
        """Loads batches and drops them, and returns how many there were."""
        if count:
            _log.warning("the DataLoader reads %d batches again, to find its saved place", count)
        for skipped in range(count):
            try:
                self.count(self.next())
            except StopIteration:
                return skipped
            except Exception as error:  # which the saved run has had too, or the digests differ
                if is_interruption(error) or not sources.spends_batch(error):
                    raise
        return count

    def start(self, state: DataLoaderState, pinning: int | None) -> None:
        """PyTorch's iterator has started already."""

    def next(self) -> Any:
        return self._take()

    def count(self, batch: Any) -> None:
        self.digest = digests.after_value(self.digest, batch)

    def close(self) -> None:
        self._take = _ENDED


def _listed(indices: Any) -> list[Any]:
    return indices if isinstance(indices, list) else list(indices)


def _noted(batches: Iterator[Any], digest: int, noted: deque[int]) -> Iterator[Any]:
    for indices in batches:
        noted.append(digest := digests.after_indices(digest, indices))
        yield indices


def _requests(batches: Iterator[list[Any]], position: int, done: int) -> Iterator[Request]:
    for number, indices in enumerate(batches, done):
        yield Request(indices, position, number)
        position += len(indices)

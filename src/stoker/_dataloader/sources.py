"""Where an epoch's parcels come from: a data set that we know, or PyTorch's workers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import torch
from torch.utils.data.dataloader import DataLoader as PlainLoader

from stoker._dataloader import resuming, seeds
from stoker._dataloader.epoch import general_refusal, known_set, worker_loader
from stoker._dataloader.fetching import Fetcher
from stoker._dataloader.known_sets import KnownSet
from stoker._dataloader.parcels import Parcel, Request
from stoker._dataloader.sending import Sending
from stoker._features.transforms.randomness import is_random
from stoker._features.transforms.table import Untranslatable


def from_known_set(
    loader: Any, known: KnownSet, requests: Iterator[Request]
) -> Callable[[], Parcel]:
    def parcel() -> Parcel:
        request = next(requests)
        if loader.num_workers:
            return known.parcel(request)
        try:  # without workers, a change to the transform counts from the next batch
            current = known_set(loader)
        except Untranslatable:
            return Fetcher(loader.dataset, None, loader._recovery is not None).fetched(request)
        # The transforms would advance the generator, which gives the next epoch another seed. Once
        # is enough, and leaves a state the same however far a framework has loaded ahead.
        if not request.number and any(
            is_random(it.work.steps, it.work.form) for it in current.leaves
        ):
            seeds.draw()
        return current.parcel(request)

    return parcel


def from_workers(
    loader: Any, requests: Iterator[Request], done: int, seeding: torch.Tensor, pins: bool
) -> Callable[[], Parcel]:
    # After `done` batches, a resumed one must go to the worker whose seed it would have had.
    passes = [None] * (done % loader.num_workers if seeds.needs_report(loader) else 0)
    workers = _workers(loader, _fetcher(loader), pins)
    take = _fetching(workers, chain(passes, requests), seeding)

    def parcel() -> Parcel:
        taken: Parcel | None = None
        while taken is None:
            taken = take()
        loader._is_proven |= taken.is_proven
        return taken

    return parcel


def unbatched(
    loader: Any, indices: Iterator[Any], seeding: torch.Tensor, pins: bool
) -> Callable[[], Any]:
    """Returns what gives the items of a loader whose `batch_size` is None. They run as written."""
    workers = _workers(loader, loader.dataset, pins)
    workers.collate_fn = Sending(loader.collate_fn) if loader.num_workers else loader.collate_fn
    workers.worker_init_fn = loader.worker_init_fn
    return _fetching(workers, indices, seeding)


def plain(loader: Any) -> Callable[[], Any]:
    """Returns what gives the batches of PyTorch's own iterator, or of a subclass's."""
    own = loader.collate_fn
    if loader.num_workers and type(loader)._get_iterator is PlainLoader._get_iterator:
        loader.collate_fn = Sending(own)
    try:
        return taking(PlainLoader.__iter__(loader))
    finally:
        loader.collate_fn = own


def prove(loader: Any, index: Any) -> None:
    """Spends the sample that runs as written, so that a resumed epoch's first one is native."""
    workers = worker_loader(loader, _fetcher(loader), min(loader.num_workers, 1))
    workers.sampler.pending = [Request([index], 0)]
    with suppress(Exception), resuming.global_generators_kept():  # an error comes again in its turn
        [parcel] = workers
        loader._is_proven = parcel.is_proven


def _fetcher(loader: Any) -> Fetcher:
    catches = loader._recovery is not None
    fetcher = Fetcher(loader.dataset, loader.collate_fn, catches, general_refusal())
    fetcher.is_proven = loader._is_proven
    return fetcher


def _workers(loader: Any, dataset: Any, pins: bool) -> Any:
    if loader._kept_workers is not None:
        return loader._kept_workers
    persists = loader.persistent_workers
    workers = worker_loader(
        loader, dataset, loader.num_workers, pin_memory=pins, persistent_workers=persists
    )
    loader._kept_workers = workers if persists else None
    return workers


def _fetching(workers: Any, pending: Iterator[Any], seeding: torch.Tensor) -> Callable[[], Any]:
    workers.generator.set_state(seeding)  # so that the workers get the seeds that PyTorch's would
    workers.sampler.pending = pending
    return taking(iter(workers))


def taking(items: Iterator[Any]) -> Callable[[], Any]:
    """Returns the `next` of PyTorch's iterator. It marks a timeout or a worker's death."""

    def take() -> Any:
        received = getattr(items, "_rcvd_idx", None)
        try:
            return next(items)
        except Exception as error:
            if received is not None and received == getattr(items, "_rcvd_idx", None):
                vars(error)["_spares_batch"] = True
            raise

    return take


def spends_batch(error: BaseException) -> bool:
    """Whether an error has come in place of a batch, and not while waiting for one."""
    return not hasattr(error, "_spares_batch")

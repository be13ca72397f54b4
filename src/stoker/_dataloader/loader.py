"""The DataLoader, and its iterator."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeVar

import torch
from torch.utils.data import IterableDataset
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import DataLoader as PlainLoader

from stoker._core import argtypes
from stoker._core.errors import Origin
from stoker._core.random import derive_seed
from stoker._dataloader import accelerate, explanation, resuming
from stoker._dataloader.assembling import moved
from stoker._dataloader.epoch import Epoch, Settings, general_refusal, known_set, worker_loader
from stoker._dataloader.fetching import Fetcher
from stoker._dataloader.known_sets import KnownSet
from stoker._dataloader.parcels import Parcel, Request
from stoker._engine.recovery import POLICIES, BadSample, Recovery
from stoker._features.transforms.table import Untranslatable
from stoker._stream.state import DataLoaderState, opened, sealed
from stoker._util.threads import is_interruption

T = TypeVar("T", covariant=True)


class DataLoader(PlainLoader[T]):
    """PyTorch's DataLoader, with decoding and known transforms run by stoker's kernels.

    It takes all of PyTorch's arguments, and gives the same batches. Whatever it does not know runs as
    it was written; `explain` says what that is.

    Parameters
    ----------
    device
        Where each batch's tensors are moved to. For an accelerator, images are written to pinned
        memory. That has never run on a real GPU.
    num_threads
        The threads that run the kernels. By default, this rank's share of the cores.
    on_error
        For a sample that cannot be loaded: "raise", "drop" it, or "replace" it by another of its batch.
    error_limit
        The share of bad samples, among the last 1,000, above which the run stops all the same.
    """

    __module__ = "stoker"

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: str | torch.device | None = None,
        num_threads: int | None = None,
        on_error: str = "raise",
        error_limit: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            *(dataset, batch_size, shuffle, sampler, batch_sampler, num_workers, collate_fn),
            *(pin_memory, drop_last, timeout, worker_init_fn, multiprocessing_context, generator),
            **kwargs,
        )
        self.device = None if device is None else torch.device(device)
        self.num_threads = num_threads and argtypes.at_least(1).checked("num_threads", num_threads)
        self.on_error = argtypes.one_of(*POLICIES).checked("on_error", on_error)
        self.error_limit = argtypes.SHARE.checked("error_limit", error_limit)
        if on_error != "raise" and not self._is_indexed:
            raise ValueError("`on_error` needs a data set with `__getitem__`, and a `batch_size`")
        self._origin = Origin.of_caller("DataLoader")
        self._recovery = None if on_error == "raise" else Recovery(on_error, error_limit)
        self._place, self._resumed = _Place(), resuming.UNSTARTED
        self._workers: Any = None  # PyTorch's own loader, while they persist
        self._is_proven = False
        accelerate.adopt(self)

    @property
    def _is_indexed(self) -> bool:
        return self.batch_sampler is not None and not isinstance(self.dataset, IterableDataset)

    def __iter__(self) -> "_Iterator":
        return _Iterator(self)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_workers": None}

    def explain(self) -> str:
        """Returns what runs natively, what does not and why, and what to change.

        It may fetch two samples to see, in a worker if there are any. No generator is advanced.
        """
        return explanation.of(self)

    def bad_samples(self) -> list[BadSample]:
        """Returns the samples that `on_error` has passed over, with their causes."""
        return list(self._recovery.listed) if self._recovery else []

    def state_dict(self) -> dict[str, Any]:
        """Returns the place after the last batch, as plain data. Any one rank's serves all."""
        return sealed(self._resumed if self._resumed.generators else self._place.state)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next `for` go on from a state: with the rest of its epoch, or the next one."""
        own = {key: it for key, it in state.items() if key != "_iterator_finished"}  # Accelerate's
        self._resumed = opened(DataLoaderState, own)

    def _length(self) -> int | None:
        with suppress(TypeError):
            return len(self)
        return None


class _Place:
    """How far the latest iterator has come."""

    state = resuming.UNSTARTED


class _Iterator:
    """An epoch. Its threads and workers end with it, or when it is dropped."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._loader, self._place = loader, _Place()
        self._take: Callable[[], Any] | None = None
        self._digests: deque[int] = deque()  # after each batch that is under way
        self._close: Callable[[], object] = lambda: None
        is_pinned = loader.pin_memory or (loader.device or torch.device("cpu")).type == "cuda"
        is_pinned = is_pinned and torch.accelerator.is_available() and not torch.mps.is_available()
        index = loader.device.index if loader.device else None
        self._pinning = (
            None
            if not is_pinned
            else torch.accelerator.current_device_index()
            if index is None
            else index
        )
        # Lightning makes its iterator before it tells the sampler which epoch it resumes.
        if not loader._resumed.generators:
            self._begin()

    def __iter__(self) -> "_Iterator":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        if self._take is None:
            self._begin()
        assert self._take is not None
        try:
            batch = self._take()
        except StopIteration:
            self._place.state, self._take = (
                self._place.state._replace(is_finished=True),
                iter(()).__next__,
            )
            self._close()
            raise
        except BaseException as error:
            if is_interruption(error):  # which may have cut a batch off from its work
                self._close()
                self._take = _refuse
            else:
                self._advance()
            raise
        self._advance()
        if self._pinning is not None:
            batch = pin_memory(batch)
        return batch if self._loader.device is None else moved(batch, self._loader.device)

    def _advance(self) -> None:
        state = self._place.state
        digest = self._digests.popleft() if self._digests else state.digest
        is_finished = self._loader._is_indexed and state.done + 1 == state.batches
        self._place.state = state._replace(
            done=state.done + 1, digest=digest, is_finished=is_finished
        )

    def _begin(self) -> None:
        loader, saved = self._loader, self._loader._resumed
        if saved.generators and not saved.is_finished:
            self._resume(saved)
        else:
            if saved.generators and loader._is_indexed:
                self._pass_over(saved)
            epochs = [it.epoch for it in resuming.counting_samplers(loader)]
            generators, length = resuming.saved_generators(loader), loader._length()
            state = DataLoaderState(0, 0, False, 0, generators, epochs, resuming.rank(), length, 0)
            self._start(state)
        loader._place, loader._resumed = self._place, resuming.UNSTARTED

    def _pass_over(self, saved: DataLoaderState) -> None:
        """Leaves the samplers' own generators as the saved epoch did."""
        loader = self._loader
        loader._place = _Place()
        loader._place.state = saved
        if resuming.own_generators(loader):
            with resuming.global_generators_kept():
                resuming.restore_generators(loader, saved.generators)
                if not (loader.persistent_workers and saved.epoch):
                    _drawn_seed(loader.generator)
                deque(loader.batch_sampler, 0)

    def _resume(self, saved: DataLoaderState) -> None:
        loader, samplers = self._loader, resuming.counting_samplers(self._loader)
        if (saved.batches, len(saved.epochs)) != (loader._length(), len(samplers)):
            raise RuntimeError(
                f"the state is from an epoch of {saved.batches} batches, and this loader's have "
                f"{loader._length()}, or its sampler differs; resume with the same data, sampler, "
                "batch size and number of ranks, or from a state saved between epochs"
            )
        for sampler, epoch in zip(samplers, saved.epochs, strict=True):
            sampler.epoch = epoch
        with resuming.global_generators_kept():
            resuming.restore_generators(loader, saved.generators)
            self._start(saved)

    def _start(self, state: DataLoaderState) -> None:
        """Draws as PyTorch's loader does, so that the order is the same under the same seed."""
        loader = self._loader
        if not loader._is_indexed:
            batches = PlainLoader.__iter__(loader)
            deque(islice(batches, state.done), 0)
            self._place.state, self._take = state, batches.__next__
            return
        source, indices = loader.generator or torch.default_generator, iter(loader.batch_sampler)
        seeding = source.get_state()
        # Workers that persist keep their seed, so PyTorch draws none after the first epoch.
        before = loader._place.state
        epoch = state.epoch if state.done else before.epoch + 1 if before.generators else 0
        is_seeded = loader.persistent_workers and epoch > 0
        seed = before.seed if is_seeded else _drawn_seed(source)
        first = list(islice(indices, state.done + 1))  # a sampler draws its seed only now
        digest = 0
        for batch in first[: state.done]:
            digest = resuming.digest_after(digest, batch)
        if state.rank == resuming.rank() and digest != state.digest:
            raise RuntimeError(
                "the sampler does not repeat the saved epoch's order, so samples would be lost; it "
                "must draw only when an epoch begins, from a `generator` attribute or a global one"
            )
        state = state._replace(epoch=epoch, seed=state.seed if state.done else seed)
        state = state._replace(rank=resuming.rank(), digest=digest)
        requests = _requests(
            chain(first[state.done :], indices), first[: state.done], digest, self._digests
        )
        self._place.state = state
        self._load(requests, derive_seed(state.seed, epoch * is_seeded), seeding)

    def _load(self, requests: Iterator[Request], seed: int, seeding: torch.Tensor) -> None:
        loader, known = self._loader, None
        with suppress(Untranslatable):
            known = known_set(loader)
        if known is None:
            parcels = _from_workers(loader, requests, seeding, self._pinning is not None)
        else:
            parcels = _from_known_set(loader, known, requests)
        settings = Settings(loader._origin, seed, self._pinning, loader._recovery)
        epoch = Epoch(loader, settings, known, parcels)
        self._take, self._close = epoch.next, weakref.finalize(self, epoch.close)


def _refuse() -> None:
    raise RuntimeError("this epoch was interrupted; begin another, or resume from `state_dict()`")


def _drawn_seed(generator: torch.Generator | None) -> int:
    return int(torch.empty((), dtype=torch.int64).random_(generator=generator))


def _requests(
    batches: Iterator[Any], skipped: list[Any], digest: int, digests: deque[int]
) -> Iterator[Request]:
    position = sum(map(len, skipped))
    for batch in batches:
        indices = batch if isinstance(batch, list) else list(batch)
        digests.append(digest := resuming.digest_after(digest, indices))
        yield Request(indices, position)
        position += len(indices)


def _from_known_set(
    loader: DataLoader[Any], known: KnownSet, requests: Iterator[Request]
) -> Callable[[], Parcel]:
    def parcel() -> Parcel:
        request = next(requests)
        if loader.num_workers:
            return known.parcel(request)
        try:  # without workers, a change to the transform counts from the next batch
            return known_set(loader).parcel(request)
        except Untranslatable:
            return Fetcher(loader.dataset, None, loader._recovery is not None)[request]

    return parcel


def _from_workers(
    loader: DataLoader[Any], requests: Iterator[Request], seeding: torch.Tensor, pins: bool
) -> Callable[[], Parcel]:
    if (workers := loader._workers) is None:
        catches = loader._recovery is not None
        fetcher = Fetcher(loader.dataset, loader.collate_fn, catches, general_refusal())
        fetcher.is_proven = loader._is_proven
        persists = loader.persistent_workers
        workers = worker_loader(
            loader, fetcher, loader.num_workers, pin_memory=pins, persistent_workers=persists
        )
        loader._workers = workers if persists else None
    workers.generator.set_state(seeding)  # so that the workers get the seeds that PyTorch's would
    workers.sampler.pending = requests
    parcels = iter(workers)

    def parcel() -> Parcel:
        taken: Parcel = next(parcels)
        loader._is_proven |= taken.is_proven
        return taken

    return parcel

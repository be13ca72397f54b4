"""One pass of a DataLoader over its sampler."""

import logging
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.utils.data import default_collate
from torch.utils.data.dataloader import DataLoader as PlainLoader

from stoker._dataloader import resuming
from stoker._dataloader.assembling import collated, filled
from stoker._dataloader.engine import Engine, Results
from stoker._dataloader.fetching import Fetcher, WorkerStart
from stoker._dataloader.known_sets import KnownSet, fetches_batches
from stoker._dataloader.parcels import Failure, Parcel, Request
from stoker._dataloader.placing import GpuUse, gpu_use
from stoker._dataloader.seeds import Seeds, needs_report
from stoker._engine.recovery import BadSample, Recovery
from stoker._features.transforms.randomness import TORCH
from stoker._features.transforms.table import Untranslatable
from stoker._util.cores import default_threads
from stoker._util.redaction import redacted
from stoker._util.threads import is_interruption

_log = logging.getLogger("stoker")


class Requests:
    """The sampler of PyTorch's own loader, whose workers may outlast an epoch."""

    pending: Iterable[Any] = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.pending)


def worker_loader(loader: Any, fetcher: Any, workers: int, **settings: Any) -> Any:
    """Returns PyTorch's own loader, to fetch the items of its `sampler.pending`."""
    if workers:
        settings |= {"timeout": loader.timeout, "prefetch_factor": loader.prefetch_factor}
        settings["multiprocessing_context"] = loader.multiprocessing_context
    else:
        settings["persistent_workers"] = False
    return PlainLoader(
        fetcher,
        None,
        sampler=Requests(),
        num_workers=workers,
        collate_fn=_unchanged,
        worker_init_fn=WorkerStart(loader.worker_init_fn),
        generator=torch.Generator(),
        **settings,
    )


def _unchanged(parcel: Any) -> Any:
    return parcel


def known_set(loader: Any) -> KnownSet:
    """Raises `Untranslatable` if the data set's own code must run."""
    if refusal := general_refusal():
        raise Untranslatable(refusal)
    if needs_report(loader):
        raise Untranslatable("the `worker_init_fn` may do more than seed generators")
    return KnownSet(loader.dataset)


def general_refusal() -> str:
    return "" if torch.get_default_dtype() is torch.float32 else "the default dtype is not float32"


class Settings(NamedTuple):
    """What an epoch needs besides its loader's public attributes."""

    origin: Any
    seeds: Seeds
    pinning: int | None
    recovery: Recovery | None


class Epoch:
    """Keeps parcels under way, in order. An error waits for its turn, like a batch."""

    def __init__(
        self, loader: Any, settings: Settings, known: KnownSet | None, parcels: Callable[[], Parcel]
    ) -> None:
        self._loader, self._settings, self._known, self._next_parcel = (
            loader,
            settings,
            known,
            parcels,
        )
        # As in PyTorch, a loader without workers does nothing ahead of the loop.
        self._ahead = max(loader.prefetch_factor, 1) if loader.num_workers else 0
        self._queue: deque[tuple[Parcel, Any] | Exception] = deque()
        self._engine: Engine | None = None
        self._stop: Callable[[], object] = lambda: None
        self._rescuer: Any = None
        self._spare: list[Any] = []  # a good sample, for a batch that has none
        self._has_warned = False
        if known is not None:
            self._fill(self._ahead)

    def _fill(self, count: int) -> None:
        queue = self._queue
        while len(queue) < count and not (queue and isinstance(queue[-1], Exception)):
            try:
                parcel = self._next_parcel()
                seeds = self._settings.seeds.of_groups(parcel)
            except Exception as error:
                if is_interruption(error):
                    raise
                return queue.append(_detached(error) if self._ahead else error)
            if not parcel.groups:  # which is done, so that waiting for another would gain nothing
                return queue.append((parcel, []))
            if self._engine is None:
                origin, _, pinning, _ = self._settings
                threads = self._loader.num_threads or default_threads()
                use = gpu_use(self._loader, pinning)
                use = use if isinstance(use, GpuUse) else None
                self._engine = Engine(origin, threads, self._ahead + 1, pinning, use)
                # A finalizer keeps alive all that it reaches, so it gets nothing of the program's.
                self._stop = weakref.finalize(self, self._engine.stop)
            queue.append((parcel, self._engine.start(parcel, seeds)))

    def next(self) -> Any:
        self._fill(1 + self._ahead)
        if isinstance(head := self._queue.popleft(), Exception):
            try:
                raise head
            finally:
                del head  # or the traceback would form a cycle that holds the workers
        parcel, started = head
        if parcel.samples is None:
            if self._settings.recovery is not None:
                self._settings.recovery.count(len(parcel.request.indices))
            return parcel.batch
        results, causes = self._engine.finish(parcel, started) if self._engine else ([], {})
        samples = self._rescued(parcel, causes) if causes else parcel.samples
        collate = self._loader.collate_fn
        if collate is not default_collate:
            collate = partial(self._settings.seeds.collate, parcel)
        return collated(self._without_bad(parcel, samples, results), results, collate)

    def _rescued(self, parcel: Parcel, causes: dict[int, str]) -> list[Any]:
        """Fetches as written what the engine failed on, which gives the data set's own outcome."""
        loader, indices, samples = self._loader, parcel.request.indices, list(parcel.samples or ())
        places = list(range(len(indices))) if fetches_batches(loader.dataset) else sorted(causes)
        request = Request([indices[it] for it in places], 0)
        if self._rescuer is None:
            catches = self._settings.recovery is not None
            fetcher = Fetcher(loader.dataset, None, catches, "it is a second try")
            # A program's own data set may open files that must not be shared with later workers.
            workers = min(loader.num_workers, self._known is None)
            self._rescuer = worker_loader(loader, fetcher, workers, persistent_workers=True)
            self._rescuer.generator.manual_seed(self._settings.seeds.common)
        self._rescuer.sampler.pending = [request]
        try:
            with resuming.global_generators_kept():
                resuming.seed_generators(
                    self._settings.seeds.of([TORCH], parcel) + parcel.request.position
                )
                [again] = self._rescuer
        except Exception as error:
            if self._known is not None:
                names = filter(None, map(self._known.file_of, request.indices))
                error.add_note(f"The files that stoker failed on: {', '.join(names)}")
            raise
        for place, sample in zip(places, again.samples, strict=True):
            samples[place] = sample
            if place in causes and type(sample) is not Failure and not self._has_warned:
                self._has_warned = True
                _log.warning("sample %s ran as written, since %s", indices[place], causes[place])
        return samples

    def _without_bad(self, parcel: Parcel, samples: list[Any], results: list[Results]) -> list[Any]:
        if (recovery := self._settings.recovery) is None:
            return samples
        good, culprits = [it for it in samples if type(it) is not Failure], []
        for index, sample in zip(parcel.request.indices, samples, strict=True):
            if type(sample) is Failure:
                file = self._known.file_of(index) if self._known else ""
                culprits.append(
                    BadSample(redacted(file) or f"sample {index}", "DataLoader", sample.cause)
                )
        if good:
            self._spare = [filled(good[0], results, copies=True)]  # the loop may write to its batch
        if culprits:
            error = RuntimeError(f"{culprits[0].source} cannot be loaded: {culprits[0].cause}")
            if not (recovery.tolerates(culprits, len(good), error) and self._spare):
                raise error
        recovery.count(len(good))
        if recovery.policy == "drop" or not culprits:
            return good or self._spare
        # Another index than the sampler gave might belong to another split.
        others = iter((good or self._spare) * len(culprits))
        return [next(others) if type(it) is Failure else it for it in samples]

    def close(self) -> None:
        self._queue.clear()
        self._rescuer, self._next_parcel = None, iter(()).__next__
        self._stop()
        self._engine = None


def _detached(error: Exception) -> Exception:
    """Returns an error with its traceback as text, since the frames would hold the iterator."""
    if not isinstance(error, StopIteration) and "Original Traceback" not in str(error):
        error.add_note("It was raised at:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return error.with_traceback(None)

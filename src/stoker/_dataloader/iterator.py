"""The DataLoader's iterator, which keeps the place in an epoch and finds a saved one again."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import DataLoader as PlainLoader

from stoker._dataloader import resuming, seeds
from stoker._dataloader.moving import moved
from stoker._dataloader.passes import PlainPass, SampledPass
from stoker._dataloader.placing import pinning_index
from stoker._dataloader.sources import spends_batch
from stoker._features.transforms.randomness import TORCH
from stoker._stream.state import DataLoaderState
from stoker._util.threads import is_interruption

_OR_BETWEEN = "or resume from a state saved between epochs"


@dataclass
class Place:
    """How far an iterator has come. The loader holds this, so that the iterator can be dropped."""

    state: DataLoaderState = resuming.UNSTARTED
    earlier: DataLoaderState = resuming.UNSTARTED  # a batch before


class LoaderIterator:
    """An epoch. Its threads and workers end with it, or when it is dropped."""

    _pass: SampledPass | PlainPass

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._close: Callable[[], object] = lambda: None
        self.restart()

    def restart(self) -> None:
        self._close()
        _warn_of_pinning(self._loader)
        self._pinning = pinning_index(self._loader)
        self._place = Place()
        self._is_interrupted = self._is_just_resumed = False
        # Lightning makes its iterator before it tells the sampler which epoch it resumes.
        if self._loader._saved is None:
            self._begin()

    def __iter__(self) -> "LoaderIterator":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        if self._is_interrupted:
            raise RuntimeError(
                "this epoch was interrupted; begin another, or resume from `state_dict()`"
            )
        if not self._place.state.generators:
            self._begin()
        if not self._place.state.first_draws:
            self._start()
        is_just_resumed, self._is_just_resumed = self._is_just_resumed, False
        try:
            batch = self._take()
        except StopIteration:
            if not is_just_resumed:
                raise
            self._begin()  # the state was saved after a last batch that was not known as such
            return next(self)
        device = self._loader._moves_to
        if self._loader._gpus:  # its images may be there already, and PyTorch would fail on them
            return moved(batch, device, pins=True)
        if self._pinning is not None:
            batch = pin_memory(batch)
        return batch if device is None else moved(batch, device)

    def _take(self) -> Any:
        try:
            batch = self._pass.next()
        except StopIteration:
            self._place.state = self._place.state._replace(is_finished=True)
            self._close()
            raise
        except BaseException as error:
            if is_interruption(error):  # which may have cut a batch off from its work
                self._is_interrupted, self._loader._kept_workers = True, None
                self._close()
            elif spends_batch(error):
                self._count(None)
            raise
        self._count(batch)
        return batch

    def _count(self, batch: Any) -> None:
        self._pass.count(batch)
        state = self._place.earlier = self._place.state
        self._place.state = state._replace(
            done=state.done + 1,
            digest=self._pass.digest,
            is_finished=state.done + 1 == state.batches,
            is_proven=self._loader._is_proven,
        )

    def _begin(self) -> None:
        """A state stays loaded until it is resumed, so that a refusal is never passed over."""
        loader, saved = self._loader, self._loader._saved
        if saved is not None and saved.generators and not saved.is_finished:
            self._resume(saved)
        else:
            before = loader._place.state if saved is None else saved
            if saved is not None and saved.generators:
                _leave_samplers_as_after(loader, saved)
            self._begin_after(before)
        loader._place, loader._saved = self._place, None

    def _begin_after(self, before: DataLoaderState) -> None:
        loader, epoch = self._loader, before.epoch + 1 if before.generators else 0
        generators = resuming.saved_generators(loader)
        self._open(epoch)
        seed = before.seed if self._pass.seed is None else self._pass.seed
        state = before._replace(
            epoch=epoch, done=0, is_finished=False, seed=seed, digest=0, **_shape(loader)
        )
        rank = resuming.rank_and_ranks()[0]
        self._place = Place(state._replace(generators=generators, first_draws={}, rank=rank))
        if loader.num_workers:
            self._start()

    def _open(self, epoch: int) -> None:
        self._close()
        self._pass = (SampledPass if self._loader._is_sampled else PlainPass)(self._loader, epoch)
        self._close = self._pass.close

    def _start(self) -> None:
        state = self._place.state._replace(first_draws=resuming.saved_generators(self._loader))
        if not self._loader.num_workers:  # then transforms draw from the global generator
            state = state._replace(seed=seeds.next_draws()[TORCH] >> 1)
        self._pass.start(state, self._pinning)
        self._place.state = state

    def _resume(self, saved: DataLoaderState) -> None:
        loader, rank = self._loader, resuming.rank_and_ranks()[0]
        if saved.done:
            _require_shape(loader, saved)
        own_seeds = resuming.first_seeds(loader)
        with resuming.global_generators_kept():
            resuming.restore_generators(loader, saved.generators)
            is_seeded_apart = own_seeds != resuming.first_seeds(loader)
            self._open(saved.epoch)
            if saved.first_draws:
                resuming.restore_generators(loader, saved.first_draws)
                skipped = self._pass.skip(saved.done)
                if rank == saved.rank:
                    self._require_repeated(saved, skipped)
                elif is_seeded_apart and saved.done:
                    self._require_shared_order(saved)
                self._pass.start(saved, self._pinning)
        self._place = Place(saved._replace(rank=rank, digest=self._pass.digest, **_shape(loader)))
        self._is_just_resumed = saved.done > 0

    def _require_repeated(self, saved: DataLoaderState, skipped: int) -> None:
        if (skipped, self._pass.digest) == (saved.done, saved.digest):
            return
        self._close()
        if self._loader._is_sampled:
            raise RuntimeError(
                "the sampler does not repeat the saved epoch's order, so samples would be lost; it "
                "must draw as an epoch begins, from its `generator`, its `epoch` or a global "
                f"generator, and must not be restored by a state of its own; fix it, {_OR_BETWEEN}"
            )
        raise RuntimeError(
            "the data set does not repeat the saved epoch's batches, so samples would be lost; it "
            "needs the same `num_workers`, and may draw only from the seeds of workers that do not "
            f"persist, or as an epoch begins; fix it, {_OR_BETWEEN}"
        )

    def _require_shared_order(self, saved: DataLoaderState) -> None:
        """Checks another rank's state, whose seed this rank does not have."""
        cause = f"the state is that of rank {saved.rank}, which has another seed"
        if not self._loader._is_sampled:
            warnings.warn(f"{cause}; a data set that shuffles by it loses samples", stacklevel=2)
            return
        has_drawn = resuming.saved_generators(self._loader) != saved.first_draws
        if has_drawn and self._pass.digest == saved.digest:
            raise RuntimeError(
                f"{cause}, and the sampler would repeat that rank's order here; give each rank "
                f"its own state, or use a DistributedSampler, {_OR_BETWEEN}"
            )


def _shape(loader: Any) -> dict[str, Any]:
    """Returns what a place within an epoch depends on. An iterable's length may be a guess."""
    batches = None
    with suppress(TypeError, NotImplementedError):
        batches = len(loader._index_sampler) if loader._is_sampled else None
    size = None if loader.batch_size is None else int(loader.batch_size)
    return {"batches": batches, "batch_size": size, "ranks": resuming.rank_and_ranks()[1]}


def _require_shape(loader: Any, saved: DataLoaderState) -> None:
    names = {"ranks": "number of ranks", "batch_size": "batch size", "batches": "number of batches"}
    shape = _shape(loader)
    for key, name in names.items():
        if getattr(saved, key) != shape[key]:
            raise RuntimeError(
                f"the {name} was {getattr(saved, key)} when the state was saved, within an epoch, "
                f"and is now {shape[key]}; restore it, {_OR_BETWEEN}"
            )


def _leave_samplers_as_after(loader: Any, saved: DataLoaderState) -> None:
    """Replays a finished epoch's draws, since the next order follows from them."""
    if not resuming.carries_over(loader):
        return
    counters = resuming.epoch_counters(loader)
    given = {key: it.epoch for key, it in counters.items()}
    with resuming.global_generators_kept():
        resuming.restore_generators(loader, saved.generators)
        before = {key: it.epoch for key, it in counters.items()}
        if loader._is_sampled:
            replay = SampledPass(loader, saved.epoch)
            if saved.first_draws:
                resuming.restore_generators(loader, saved.first_draws)
            replay.skip(saved.done + 1)
        else:  # whose workers' seed is all that can be drawn without reading the data
            torch.empty((), dtype=torch.int64).random_(generator=loader.generator)
    for key, sampler in counters.items():
        if sampler.epoch == before[key]:  # then the program sets it, and may have done so already
            sampler.epoch = given[key]


def _warn_of_pinning(loader: Any) -> None:
    if loader.pin_memory and loader._is_sampled:
        # An empty loader gives PyTorch's own warnings, which programs filter by their text.
        settings = {"pin_memory_device": loader.pin_memory_device, "generator": torch.Generator()}
        iter(PlainLoader((), pin_memory=True, **settings))

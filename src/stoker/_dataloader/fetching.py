"""Runs a data set's own `__getitem__`, and makes a parcel of each batch. This is in the workers."""

import gc
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from stoker._dataloader import intercepting
from stoker._dataloader.deferred import Deferred, Pending, parts_of, real
from stoker._dataloader.deferring import SEEDS, Note, Recorder, identity
from stoker._dataloader.images import Snapshot
from stoker._dataloader.known_sets import fetches_batches
from stoker._dataloader.parcels import (
    SOURCE,
    Failure,
    Group,
    Node,
    Parcel,
    Request,
    Slot,
    Work,
    replaced,
)
from stoker._dataloader.seeds import Reseeded, reseeded_by
from stoker._dataloader.sending import Pickled, require_sendable
from stoker._util.redaction import redacted

USES = "it goes on to use what a transform returns; make the transform its last step"
USES_SEVERAL = (
    "it goes on to use what several calls of transforms return; if it stacks them, return a list "
    "of them, and stack the batch"
)
KEEPS = (
    "it keeps what a transform returns, or puts it in an object other than a list, tuple or dict"
)
VARIES = "its transforms' settings differ from sample to sample"
TYPES = "it takes the `type` of what a transform returns; use `isinstance`"
UNPICKLABLE = "its samples cannot be pickled, and so must be collated in the worker"
_MOST_GROUPS = 16  # each is planned apart, on one thread


class _Wanted(NamedTuple):
    """A stand-in that a sample held."""

    pending: Pending
    lead: int


class Findings(NamedTuple):
    """What a few samples have shown, for the explanation."""

    calls: list[list[Note]]
    sources: list[str]
    refusal: str


class Fetcher:
    """A data set whose items are the parcels of another."""

    reseeded: Reseeded | None = None  # until a worker starts with it

    def __init__(
        self,
        dataset: Any,
        collate: Callable[[list[Any]], Any] | None,
        catches: bool,
        refusal: str = "",
    ) -> None:
        """With `catches`, a bad sample becomes a `Failure`. A `refusal` stops all deferring."""
        self.dataset, self._collate, self._catches, self.refusal = (
            dataset,
            collate,
            catches,
            refusal,
        )
        self.is_proven, self._has_deferred = False, False
        self._notes: list[list[Note]] | None = None

    def __getitem__(self, request: Request | None) -> Any:
        """None only passes the turn to the next worker."""
        if request is None:
            return None
        if self.reseeded is None:
            return self.fetched(request)
        try:
            return self._pickled(request, self.reseeded)
        except Exception as error:
            require_sendable(error)
            raise

    def _pickled(self, request: Request, reseeded: Reseeded) -> Pickled:
        parcel = self.fetched(request)
        parcel.reseeded = reseeded
        try:
            return Pickled(parcel)
        except pickle.PicklingError:
            if not parcel.groups:
                raise
        self.refusal = UNPICKLABLE  # the `collate_fn` may drop what is at fault
        return self._pickled(request, reseeded)

    def fetched(self, request: Request) -> Parcel:
        if self.refusal:
            return self._parcel(request)
        with intercepting.patched():
            return self._parcel(request)

    def _parcel(self, request: Request) -> Parcel:
        indices, samples, groups = request.indices, list[Any](), dict[Work, Group]()
        for chunk in [indices] if fetches_batches(self.dataset) else [[it] for it in indices]:
            samples += self._tolerant(chunk, len(samples), groups)
        if sum(work.ordinal == 0 for work in groups) > _MOST_GROUPS:
            self.refusal = VARIES
        if groups or self._collate is None or any(type(it) is Failure for it in samples):
            return Parcel(request, samples, list(groups.values()), None, self.is_proven)
        return Parcel(request, None, [], self._collate(samples), self.is_proven)

    def _tolerant(self, indices: Sequence[Any], place: int, groups: dict[Work, Group]) -> list[Any]:
        try:
            return self._samples(indices, place, groups)
        except Exception as error:
            if not self._catches:
                if len(indices) == 1:
                    error.add_note(f"It came from sample {indices[0]} of the data set.")
                raise
            if len(indices) == 1:
                return [Failure(redacted(f"{type(error).__name__}: {error}"))]
        alone = [self._tolerant([it], 0, {})[0] for it in indices]
        good = [
            it for it, sample in zip(indices, alone, strict=True) if type(sample) is not Failure
        ]
        together = iter(self._as_written(good) if good else ())
        return [it if type(it) is Failure else next(together) for it in alone]

    def _as_written(self, indices: Sequence[Any]) -> list[Any]:
        if fetches_batches(self.dataset):
            samples = self.dataset.__getitems__(indices)
        else:
            samples = [self.dataset[indices[0]]]
        # A data set that has kept a stand-in returns it again.
        return replaced(samples, Deferred, real) if self._has_deferred else samples

    def _samples(self, indices: Sequence[Any], place: int, groups: dict[Work, Group]) -> list[Any]:
        if self.refusal:
            return self._as_written(indices)
        recorder, seed = Recorder(not self.is_proven, self._notes is not None), torch.initial_seed()
        try:
            samples = self._recorded(recorder, indices)
        except Exception:
            if not (recorder.pending or recorder.has_deferred_decoding):
                raise
            # The fault may be ours, or may be one that the data set would have caught.
            samples = self._as_written(indices)
            self.refusal = USES if recorder.pending else ""
            return samples
        if self._notes is not None and recorder.notes:
            self._notes[:] = recorder.notes
        if recorder.has_seeded or recorder.rewinds.is_found or seed != torch.initial_seed():
            self.refusal = SEEDS
            return self._as_written(indices) if recorder.pending else samples
        if recorder.loose:
            used = recorder.loose.keys() - _identities(samples)
            reason = USES_SEVERAL if len(used) > len(indices) else USES if used else ""
            self.refusal = TYPES if recorder.asks_for_type else reason
            self.is_proven = not self.refusal
        if not (recorder.pending or self._has_deferred):
            return samples
        is_used = any(it.is_used for it in recorder.pending)
        is_held = any(it.is_held for it in recorder.pending)
        if is_used or is_held or type(samples) is not list or len(samples) != len(indices):
            self.refusal = USES if is_used else KEEPS
            return _filled(samples, lambda it: real(it.pending.stand_in(it.lead)))
        return [_with_slots(it, place + n, groups) for n, it in enumerate(samples)]

    def _recorded(self, recorder: Recorder, indices: Sequence[Any]) -> Any:
        """Returns the samples, with no stand-in left in them."""
        outer, intercepting.local.recorder = intercepting.local.recorder, recorder
        try:
            is_batch = fetches_batches(self.dataset)
            samples = self.dataset.__getitems__(indices) if is_batch else [self.dataset[indices[0]]]
        finally:
            intercepting.local.recorder = outer
        recorder.decode_the_rest()
        recorder.rewinds.finish()
        self._has_deferred |= bool(recorder.pending)
        own = set(recorder.pending)

        def wanted(deferred: Deferred) -> Any:
            return _Wanted(*parts_of(deferred)) if parts_of(deferred)[0] in own else real(deferred)

        return replaced(samples, Deferred, wanted) if self._has_deferred else samples

    def findings(self, indices: Sequence[Any]) -> Findings:
        """Fetches a sample or two, as the first of an epoch would be."""
        self._notes, self._collate, sources = [], None, list[str]()
        for index in indices[0], indices[-1]:
            parcel = self.fetched(Request([index], 0))
            sources = [it.work.source for it in parcel.groups]
        if sources and self.reseeded is not None:
            try:
                pickle.dumps(parcel.samples)
            except Exception:
                self.refusal = UNPICKLABLE
        return Findings(self._notes, sources, self.refusal)


def _identities(value: Any) -> set[Any]:
    parts = (
        value.values()
        if isinstance(value, Mapping)
        else value
        if isinstance(value, list | tuple)
        else ()
    )
    return {identity(value)}.union(*map(_identities, parts))


def _filled(samples: Any, replace: Callable[[_Wanted], Any]) -> Any:
    return replaced(samples, _Wanted, replace)


def _with_slots(sample: Any, place: int, groups: dict[Work, Group]) -> Any:
    """Adds the work that a sample waits for to the groups."""
    outputs: list[Pending] = []
    _filled(sample, lambda it: outputs.append(it.pending))
    trees: dict[int, tuple[Snapshot, list[Pending]]] = {}
    for pending in outputs:
        path = [pending]
        while isinstance(source := path[-1].parent, Pending):
            path.append(source)
        members = trees.setdefault(id(source), (source, []))[1]
        members += [it for it in reversed(path) if it not in members]
    slots: dict[Pending, tuple[int, int]] = {}
    for ordinal, (source, members) in enumerate(trees.values()):
        numbers: dict[int, int] = {id(source): SOURCE} | {id(it): n for n, it in enumerate(members)}
        nodes = (Node(numbers[id(it.parent)], it.steps, it.form, it in outputs) for it in members)
        work = Work(source.source, source.form, ordinal, tuple(nodes))
        group = groups.get(work) or groups.setdefault(work, Group(work))
        group.places.append(place)
        group.items.append(source.data)
        group.edits.append([it.edits for it in members])
        number = next(n for n, it in enumerate(groups.values()) if it is group)
        slots |= {it: (number, n) for n, it in enumerate(members)}
    return _filled(sample, lambda it: Slot(*slots[it.pending], place, it.lead))


class WorkerStart(NamedTuple):
    """A `worker_init_fn` that shows the program its own data set, as PyTorch would."""

    own: Callable[[int], None] | None

    def __call__(self, number: int) -> None:
        gc.freeze()  # or a full collection would walk, and so copy, all that the parent holds
        info = torch.utils.data.get_worker_info()
        fetcher = info.dataset
        object.__setattr__(info, "dataset", fetcher.dataset)
        fetcher.reseeded = reseeded_by(self.own, number)

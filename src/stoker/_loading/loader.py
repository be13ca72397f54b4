"""The loader, for those who come from PyTorch's DataLoader."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Stored
from stoker._loading import ranks
from stoker._loading.collation import Collation
from stoker._stream import batch_samplers, state
from stoker._stream.cursor import Cursor, Position, StepReading
from stoker._stream.groups import UNSPLIT, RankSplit
from stoker._stream.operators import orders_of
from stoker._stream.order import RecordOrder, check_undivided
from stoker._stream.ranks import RankSchedule, whole_orders
from stoker._stream.samplers import digest_of, generator_seed, replicas_of
from stoker._stream.state import LoaderState
from stoker.pipeline import Pipeline
from stoker.pipeline._handle import Handle
from stoker.profiling import Stats

_LAST_BATCH = kinds.one_of("partial", "pad", "drop")


class Loader:
    """Goes through a pipeline's data an epoch at a time. Each `for` starts the next epoch.

    Over all ranks, an epoch has every sample once, and every rank takes `len(loader)` steps. The
    loader takes the pipeline over. Without a reader, an epoch lasts until an external source ends
    it, there is no length or sharding, and a state resumes only between epochs.

    Parameters
    ----------
    pipeline
        Its readers' `shard_id` and `num_shards`, if given, are the default `rank` and `world_size`.
    output_map
        A name for each output; a step is then a dict. Otherwise it is a tuple, or the only output.
    framework
        "numpy", "torch", "jax", "tensorflow", "paddle" or "cupy"; or a function that is given
        each array, which offers DLPack.
    shuffle
        Whether each epoch has a new order. By default, whether the reader shuffles.
    seed
        Of the orders, and the same on all ranks. It also seeds a pipeline that has no seed. By
        default the reader's or the pipeline's, if the job finds that all ranks share it; else 0.
    batch_sampler
        Says which samples make up each batch, which may be smaller than the pipeline's: a
        `samplers.Buckets`, one of PyTorch's batch samplers, or a function of the epoch that gives
        lists of records. It gives the batches of all ranks together.
    rank, world_size
        Among the processes that get different samples. By default, from torch.distributed or JAX
        if one is initialised, now or later. All ranks of such a job must start their first epoch
        together, since they check that their data and settings agree.
    last_batch
        "partial" shares the last samples evenly among the ranks. "pad" fills the batch with
        samples that are not "valid". "drop" leaves out what does not fill all ranks' batches.
    ragged
        For outputs whose samples differ in shape, by name or number: "list", or "pad", or a number
        to pad with instead of zero.
    extras
        Added to each step: "valid", false for padding and for replaced samples; "index", each
        sample's record; "source", its file, as a string; "shapes", those of the `ragged` outputs.
    reader_name
        The reader whose records are an epoch; by default, the first. Readers with as many records
        and the same shuffling and seed stay paired with it. Others run on from epoch to epoch.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        output_map: Sequence[str] | None = None,
        *,
        framework: str | Callable[[Any], Any] = "numpy",
        shuffle: bool | None = None,
        seed: int | None = None,
        batch_sampler: Any = None,
        rank: int | None = None,
        world_size: int | None = None,
        last_batch: str = "partial",
        ragged: Mapping[str | int, str | float] | None = None,
        extras: Sequence[str] = (),
        reader_name: str | None = None,
    ) -> None:
        self._handle = Handle(pipeline)
        if self._handle.restored is not None:
            raise ValueError("a loader resumes by `load_state_dict`, not the pipeline's checkpoint")
        program = self._handle.program
        self.pipeline, self.batch_size = pipeline, pipeline.max_batch_size
        self._collation = Collation(pipeline.num_outputs, output_map, framework, ragged, extras)
        self._shuffle, self.batch_sampler = shuffle, batch_sampler
        self._seed = None if seed is None else kinds.INT.checked("seed", seed)
        self._last_batch = _LAST_BATCH.checked("last_batch", last_batch)
        self._readers, reader = list(program.readers.values()), program.reader(reader_name)
        self._lead = 0 if reader is None else self._readers.index(reader)
        self._given_job = _given_job(rank, world_size)
        self._job: ranks.Job | None = None  # once it is certain, which is at the first step
        self._is_seed_shared = False
        self._loaded: LoaderState | None = None
        self._has_begun = False  # then a `for` starts the following epoch
        self._is_epoch_chosen = False
        self._following: int | None = None  # an epoch that was chosen during a loop
        self._cursor = Cursor(self._handle.cursor.schedule)
        if reader is None:
            given = shuffle, rank, world_size, batch_sampler, "index" in extras or None
            if any(value is not None for value in given) or last_batch != "partial":
                raise ValueError("without a reader, nothing can be shuffled, sharded or indexed")
        if self._seed is not None and pipeline.seed is None:
            self._reseed(self._seed)
        if reader is not None:
            self._cursor = Cursor(self._schedule(self._job or self._find_job(), 0))

    def __len__(self) -> int:
        """The steps in a whole epoch: the one that is under way, or else the next."""
        if not isinstance(schedule := self._cursor.schedule, RankSchedule):
            raise TypeError("a loader whose pipeline has no reader has no length")
        if self._cursor.loop and self._cursor.loop():
            return schedule.steps(self.epoch)
        epoch, job = self.epoch + self._has_begun, self._job or self._find_job()
        if schedule.only_epoch is not None or job[:2] != (schedule.rank, schedule.ranks):
            schedule = self._schedule(job, epoch, is_fresh=True)
        return schedule.steps(epoch)

    @property
    def epoch(self) -> int:
        """The one that is under way or, before its first step, comes next."""
        return self._cursor.position.epoch

    @property
    def sampler(self) -> "Loader":
        """The loader itself, for programs that call `loader.sampler.set_epoch`."""
        return self

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch for the next `for`. That of a state just loaded carries on from it."""
        epoch = kinds.at_least(0).checked("epoch", epoch)
        if not self._readers and self._has_begun and not self._has_source_ended():
            # Lightning takes a step from a loader without a length before it names the epoch.
            self._following = epoch
            return
        is_resumed = not self._has_begun and epoch == self.epoch
        self._move(self._cursor.position if is_resumed else Position(epoch))
        self._has_begun, self._is_epoch_chosen = False, True

    def __iter__(self) -> Iterator[Any]:
        """Nothing happens before the first step, so an unused iterator costs no epoch."""
        return _Loop(self)

    def stats(self, reset: bool = False) -> Stats:
        """The pipeline's: where its time has gone, and whether it holds the loop up."""
        return self.pipeline.stats(reset)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last step, as plain data. Any rank's serves all of a resumed job."""
        schedule, seed = self._cursor.schedule, self._handle.program.seed
        epoch, _, done, _ = self._cursor.position
        if not isinstance(schedule, RankSchedule):
            epoch, done = (epoch + 1, 0) if self._has_source_ended() else (epoch, done)
            return state.sealed(LoaderState(seed, epoch, done, None, None, UNSPLIT, None, None))
        others = [it.saved(order) for it, order in zip(self._readers, schedule.orders, strict=True)]
        lead, split = others.pop(self._lead), schedule.orders[self._lead].split_of(epoch)
        stride, drawn = schedule.ranks * self.batch_size, _drawn(schedule, epoch) if done else None
        return state.sealed(LoaderState(seed, epoch, done, lead, others, split, stride, drawn))

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next `for` carry on from there, with any batch size and number of ranks."""
        saved, schedule = state.opened(LoaderState, state_dict), self._cursor.schedule
        had = 0 if saved.lead is None else len(saved.others or ()) + 1
        if had != len(self._readers) and not (
            saved.lead and saved.others is None and self._readers
        ):
            raise RuntimeError(f"the state is for {had} readers, not {len(self._readers)}")
        if not self._readers and saved.done:
            raise RuntimeError("a loader whose pipeline has no reader cannot resume mid-epoch")
        self._move(self._cursor.position)
        self._handle.discard()
        position = Position(saved.epoch)
        if self._readers:
            self._refresh()
            schedule = self._schedule(self._job or self._find_job(), saved.epoch, saved)
            self._check_resumable(schedule, saved)
            position = schedule.position(saved.epoch, saved.done)
        self._reseed(saved.seed)
        self._cursor, self._loaded = Cursor(schedule, position), saved
        self._has_begun = self._is_epoch_chosen = False
        if not self._readers:
            self._handle.seek(Cursor(schedule, position))

    def _check_resumable(self, schedule: RankSchedule, saved: LoaderState) -> None:
        entries = self._entries(saved)
        for number, entry in entries.items():
            self._readers[number].check_fits(entry, schedule.orders[number])
        if saved.done > schedule.length(saved.epoch):
            raise RuntimeError("the state is damaged: it has done more samples than there are")
        if saved.done and saved.stride and saved.drawn != _drawn(schedule, saved.epoch):
            raise RuntimeError("the state is from mid-epoch, and the sampler now gives another")
        if saved.done and schedule.steps(saved.epoch, saved.done):
            self._handle.program.check_sources_can_skip("resume in mid-epoch")
        stride = schedule.ranks * self.batch_size
        if saved.done and saved.stride not in (None, stride) and ranks.is_called_by_lightning():
            raise RuntimeError(
                f"the state's steps had {saved.stride} samples, and this batch size and number of "
                f"ranks give {stride}. Lightning counts steps, so it would lose samples; keep the "
                "product of the two, or resume from a checkpoint that was made between epochs"
            )

    def _entries(self, saved: LoaderState) -> dict[int, Any]:
        """Returns what the state has of each reader, by number."""
        numbers = [number for number in range(len(self._readers)) if number != self._lead]
        return {self._lead: saved.lead, **dict(zip(numbers, saved.others or (), strict=False))}

    def _find_job(self) -> ranks.Job:
        given, reader, found = self._given_job, self._readers[self._lead], ranks.current_job()
        if given is None and "num_shards" in reader.given:
            given = ranks.Job(reader.shard, reader.metadata()["number_of_shards"])
        if given is None:
            return found or ranks.lone_process()
        return found if found and found[:2] == given[:2] and not found.problem else given

    def _schedule(
        self, job: ranks.Job, epoch: int, saved: LoaderState | None = None, is_fresh: bool = False
    ) -> RankSchedule:
        program, lead, sampler = self._handle.program, self._lead, self.batch_sampler
        own = orders_of(self._readers, is_fresh)
        for replicas in replicas_of(sampler), *(it.sampling.replicas for it in own if it.sampling):
            check_undivided(replicas, job.ranks)
        if self._shuffle is not None and own[lead].sampling is not None:
            raise ValueError("the reader's `sampler` decides the order; leave out `shuffle`")
        split = RankSplit(job.ranks, self.batch_size) if sampler is None else UNSPLIT
        orders = whole_orders(own, lead, self._shuffle, self._order_seed(job, own[lead]), split)
        if saved := saved or self._loaded:
            entries = self._entries(saved)
            begun = saved.epoch if saved.done else -1, saved.split
            for number, order in enumerate(list(orders)):
                # The oldest states have only the leading reader, which its partners went by.
                is_partner = order.may_vary and order.seed == orders[lead].seed
                entry = entries.get(number, saved.lead if is_partner else None)
                entries[number] = order.resumed(entry) if entry else order
            orders = [
                replace(it, resumed_split=begun) if it.may_vary else it
                for _, it in sorted(entries.items())
            ]
        if sampler is not None:
            reader = self._readers[lead]
            sampler = batch_samplers.bound(
                sampler, reader, orders[lead], self.batch_size, job.ranks
            )
        is_live = any(operator.is_live for operator in program.operators.values())
        is_live |= not isinstance(self.batch_sampler, batch_samplers.Buckets | None)
        schedule = RankSchedule(
            orders,
            lead,
            job.rank,
            job.ranks,
            self.batch_size,
            self._last_batch,
            sampler,
            only_epoch=epoch if is_live else None,
            fills_from_step=any(source.is_sequential for source in program.sources.values()),
        )
        if schedule.steps(epoch) == 0:
            samples = schedule.length(epoch)
            raise ValueError(f"{samples} samples fill no batch on each of {job.ranks} ranks")
        return schedule

    def _order_seed(self, job: ranks.Job, own: RecordOrder) -> int:
        reader = self._readers[self._lead]
        for seed in self._seed, generator_seed(self.batch_sampler), reader.job_seed:
            if seed is not None:
                return seed
        if job.ranks == 1:
            return reader.seed if reader.is_seeded else own.seed
        return reader.seed if self._is_seed_shared and reader.is_seeded else 0

    def _reseed(self, seed: int) -> None:
        if seed != self._handle.program.seed:
            self._handle.discard()
        self._handle.program.reseed(seed)

    def _refresh(self) -> None:
        for reader in self._readers:
            reader.refresh()

    def _has_source_ended(self) -> bool:
        return self._has_begun and self._cursor.loop is None and self._handle.is_exhausted

    def _move(self, position: Position) -> None:
        """Takes a new cursor, which ends any loop that is under way."""
        self._cursor.loop = None
        self._cursor = Cursor(self._cursor.schedule, position)

    def _begin_epoch(self) -> Cursor:
        schedule, (epoch, _, done, _) = self._cursor.schedule, self._cursor.position
        is_over = schedule.is_at_end(self._cursor.position)
        if self._has_begun or (is_over and not self._is_epoch_chosen):
            epoch, done = epoch + 1 if self._following is None else self._following, 0
        self._cursor.loop = None
        if isinstance(schedule, RankSchedule):
            if schedule.only_epoch is not None:
                self._handle.discard()
                self._refresh()
            if self._job is None:
                schedule = self._join(epoch, done)
            elif schedule.only_epoch is not None:
                schedule = self._schedule(self._job, epoch)
            cursor = Cursor(schedule, schedule.position(epoch, done))
        else:
            cursor = self._handle.start_of_epoch(epoch)
        self._handle.seek(cursor, is_lent=True)
        self._cursor, self._following = cursor, None
        self._has_begun, self._is_epoch_chosen = True, False
        return cursor

    def _join(self, epoch: int, done: int) -> RankSchedule:
        """Settles the rank and the seeds, and checks that the other ranks agree."""
        job, program = self._find_job(), self._handle.program
        if job.problem is not None:
            raise RuntimeError(
                f"the loader cannot tell its rank: {job.problem}. Give it `rank` and `world_size`, "
                "counting the processes that are to get different samples"
            )
        if job.ranks > 1:
            program.check_sources_can_skip("share an epoch among ranks")
        elif self.batch_sampler is not None:
            program.check_sources_can_skip("follow a `batch_sampler`")
        schedule = self._schedule(job, epoch)
        if job.gather is not None:
            facts = {
                "the data": [reader.identity() for reader in self._readers],
                "the batch size": self.batch_size,
                "`last_batch`": self._last_batch,
                "the epoch": epoch,
                "the samples done": done,
            }
            seeds = {
                "rank": job.rank,
                "pipeline": program.seed,
                "reader": self._readers[self._lead].seed,
            }
            gathered = job.gather({"facts": facts, **seeds})
            ranks.check_agreement([it["facts"] for it in gathered])
            self._is_seed_shared = len({it["reader"] for it in gathered}) == 1
            # Peers get the same samples, and so need the same random numbers.
            peer = next(it["pipeline"] for it in gathered if it["rank"] == job.rank)
            if peer != program.seed:
                self._reseed(peer)
            schedule = self._schedule(job, epoch)
            orders = {"the order": [*map(str, schedule.orders), _drawn(schedule, epoch)]}
            ranks.check_agreement(job.gather(orders))
        self._job = job
        return schedule

    def _collated(self, batches: list[Stored]) -> Any:
        step, extras = self._handle.taken, self._collation.extras
        records = StepReading(step, self._lead).records if "index" in extras else None
        return self._collation.collate(batches, step.validity() if extras else None, records)


class _Loop:
    """One epoch's iterator. Unlike a generator, it carries on after a batch has failed."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._is_over = loader, False
        self._cursor: Cursor | None = None

    def __iter__(self) -> "_Loop":
        return self

    def __next__(self) -> Any:
        loader, handle = self._loader, self._loader._handle
        if self._is_over:
            raise StopIteration
        if (cursor := self._cursor) is None:
            cursor = self._cursor = loader._begin_epoch()
            cursor.loop = weakref.ref(self)
        if cursor.schedule.is_at_end(cursor.position):
            self.close()
            raise StopIteration
        if cursor is not loader._cursor:
            raise RuntimeError("the loader has moved on since this loop over it began")
        try:
            return handle.take(loader._collated, cursor)
        except StopIteration:
            self.close()
            if loader._readers:
                raise RuntimeError("an external source ended before the reader's epoch") from None
            raise

    def close(self) -> None:
        """Ends the loop, so that the pipeline can be used in other ways."""
        self._is_over = True
        if self._cursor is not None:
            self._cursor.loop = None


def _given_job(rank: int | None, world_size: int | None) -> ranks.Job | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise ValueError(f"`rank` must be below `world_size`, got {rank} and {world_size}")
    return ranks.Job(rank, world_size)


def _drawn(schedule: RankSchedule, epoch: int) -> str | None:
    """Returns a digest of what the samplers make of an epoch, if there are any."""
    order, arrays = schedule.orders[schedule.lead], list(schedule.batches(epoch) or ())
    if order.sampling is not None:
        arrays.append(order.at(epoch, np.arange(order.length_of(epoch))))
    return digest_of(*arrays) if arrays else None

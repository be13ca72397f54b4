"""Makes a loader's schedules from its options, its job and any state that it has loaded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stoker._engine.handle import Handle
from stoker._loading import ranks
from stoker._loading.ranks import ProcessGroup
from stoker._operators.readers import batch_samplers
from stoker._stream.cursor import Cursor, Position
from stoker._stream.groups import UNSPLIT, RankSplit
from stoker._stream.order import RecordOrder, SavedOrder, check_undivided
from stoker._stream.ranks import RankSchedule, whole_orders
from stoker._stream.reader import ReaderOperator, orders_of, refuse_near_misses, refuse_unpaired
from stoker._stream.samplers import digest_of, generator_seed, replicas_of
from stoker._stream.state import LoaderState
from stoker._util.lazy import lazy

_FINISHED = "finished"  # in place of a digest of an epoch's draws


@dataclass
class Scheduler:
    """The maker of one loader's schedules. `lead` is the reader whose records are an epoch."""

    handle: Handle
    lead: ReaderOperator[Any]
    shuffle: bool | None
    seed: int | None
    batch_sampler: Any
    last_batch: str
    given_job: ProcessGroup | None
    job: ProcessGroup | None = None  # once it is certain, which is at the first step
    is_seed_shared: bool = False
    loaded: LoaderState | None = None

    @lazy
    def _readers(self) -> list[ReaderOperator[Any]]:
        return list(self.handle.program.readers.values())

    @lazy
    def is_live(self) -> bool:
        """Whether the program can change what an epoch holds."""
        is_fixed = isinstance(self.batch_sampler, batch_samplers.Buckets | None)
        return not is_fixed or any(it.is_live for it in self.handle.program.operators.values())

    def find_job(self) -> ProcessGroup:
        if self.job is not None:
            return self.job
        given, found = self.given_job, ranks.current_job()
        if given is None and "num_shards" in self.lead.given:
            given = ProcessGroup(self.lead.shard_id, self.lead.num_shards)
        if given is None:
            return found or ranks.lone_process()
        return found if found and found[:2] == given[:2] and not found.problem else given

    def schedule(
        self, epoch: int, job: ProcessGroup | None = None, is_fresh: bool = False
    ) -> RankSchedule:
        program, lead = self.handle.program, self._readers.index(self.lead)
        job, sampler, size = job or self.find_job(), self.batch_sampler, program.batch_size
        own = orders_of(self._readers, is_fresh)
        for replicas in replicas_of(sampler), *(it.sampling.replicas for it in own if it.sampling):
            check_undivided(replicas, job.ranks)
        if self.shuffle is not None and own[lead].sampling is not None:
            raise ValueError("the reader's `sampler` decides the order; leave out `shuffle`")
        split = RankSplit(job.ranks, size) if sampler is None else UNSPLIT
        orders = whole_orders(own, lead, self.shuffle, self._order_seed(job, own[lead]), split)
        if self.loaded is None:
            refuse_near_misses(self._readers, own, own[lead].records)
            refuse_unpaired(self._readers, orders)
        else:
            orders = self._resumed(orders, self.loaded)
        if sampler is not None:
            sampler = batch_samplers.bound(sampler, self.lead, orders[lead], size, job.ranks)
        schedule = RankSchedule(
            orders,
            lead,
            job.rank,
            job.ranks,
            size,
            self.last_batch,
            sampler,
            only_epoch=epoch if self.is_live else None,
            pauses=not all(reader.is_remote for reader in self._readers),
            fills_from_step=any(source.is_sequential for source in program.sources.values()),
        )
        if schedule.steps(epoch) == 0:
            samples = schedule.length(epoch)
            raise ValueError(f"{samples} samples fill no batch on each of {job.ranks} ranks")
        return schedule

    def _order_seed(self, job: ProcessGroup, own: RecordOrder) -> int:
        for seed in self.seed, generator_seed(self.batch_sampler), self.lead.job_seed:
            if seed is not None:
                return seed
        if self.lead.is_seeded and (job.ranks == 1 or self.is_seed_shared):
            return self.lead.seed
        return own.seed if job.ranks == 1 else 0

    def for_epoch(self, last: RankSchedule, epoch: int, done: int) -> RankSchedule:
        """Returns the schedule for a loop that begins at `done`: `last`, if nothing can change."""
        if self.is_live:
            self._refresh()
        if self.job is None:
            self._join(epoch, done)
        elif not self.is_live:
            return last
        schedule = self.schedule(epoch)
        if done and (now := schedule.length(epoch)) != (was := last.length(epoch)):
            raise RuntimeError(f"the epoch that is resumed had {was} samples, and now has {now}")
        return schedule

    def _refresh(self) -> None:
        """Takes up what the program has changed in its data sets and samplers."""
        self.handle.discard()
        for reader in self._readers:
            reader.refresh()

    def _join(self, epoch: int, done: int) -> None:
        """Settles the rank and the seeds, and checks that the other ranks agree."""
        job, program = self.find_job(), self.handle.program
        if job.problem is not None:
            raise RuntimeError(
                f"the loader cannot tell its rank: {job.problem}. Give it `rank` and `world_size`, "
                "counting the processes that are to get different samples"
            )
        if job.ranks > 1:
            program.check_sources_can_skip("share an epoch among ranks")
        elif self.batch_sampler is not None:
            program.check_sources_can_skip("follow a `batch_sampler`")
        if job.gather is not None:
            gathered = job.gather({"rank": job.rank, "own": program.seed, "order": self.lead.seed})
            self.is_seed_shared = len({it["order"] for it in gathered}) == 1
            # Peers get the same samples, and so need the same random numbers.
            self.handle.reseed(next(it["own"] for it in gathered if it["rank"] == job.rank))
            schedule = self.schedule(epoch, job)
            facts = {
                "the data": " and ".join(reader.identity() for reader in self._readers),
                "the batch size": program.batch_size,
                "`last_batch`": self.last_batch,
                "the epoch": epoch,
                "the samples done": done,
                "the order": [*map(str, schedule.orders), _drawn(schedule, epoch)],
            }
            ranks.check_agreement(job.gather(facts))
        self.job = job

    def state(self, schedule: RankSchedule, epoch: int, done: int) -> LoaderState:
        drawn: str | None = _FINISHED
        if not schedule.is_at_end(Position(epoch, 0, done)):
            drawn = _drawn(schedule, epoch) if done else None
        elif self.is_live:  # what follows is the next epoch, with the data as it is now
            for reader in self._readers:
                reader.relist()
            schedule = self.schedule(epoch)
        others = [it.saved(order) for it, order in zip(self._readers, schedule.orders, strict=True)]
        lead, split = others.pop(schedule.lead), schedule.orders[schedule.lead].split_of(epoch)
        seed = self.handle.program.seed
        return LoaderState(seed, epoch, done, lead, others, split, schedule.stride, drawn)

    def resume(self, saved: LoaderState) -> Cursor:
        """Returns the cursor that goes on from a state. One that does not fit changes nothing."""
        is_for_as_many = saved.others is None or len(saved.others) == len(self._readers) - 1
        if saved.lead is None or not is_for_as_many:
            raise RuntimeError("the state is that of a pipeline with other readers")
        self._refresh()
        schedule = replace(self, loaded=saved).schedule(saved.epoch)
        for number, entry in self._entries(saved).items():
            self._readers[number].check_fits(entry, schedule.orders[number])
        is_finished, length = saved.drawn == _FINISHED, schedule.length(saved.epoch)
        position = schedule.position(saved.epoch, length if is_finished else saved.done)
        if position.index > length:
            raise RuntimeError("the state is damaged: it has done more samples than there are")
        if saved.done and not schedule.is_at_end(position):
            if saved.stride and saved.drawn != _drawn(schedule, saved.epoch):
                raise RuntimeError(
                    "the state is from mid-epoch, and the sampler now gives another order or "
                    "other batches; buckets need the batch size that they had"
                )
            self.handle.program.check_sources_can_skip("resume in mid-epoch")
        if (
            saved.done
            and saved.stride not in (None, schedule.stride)
            and ranks.is_under_lightning()
        ):
            raise RuntimeError(
                f"the state's steps had {saved.stride} samples, and this batch size and number of "
                f"ranks give {schedule.stride}. Lightning counts steps, so it would lose samples; "
                "keep the product of the two, or resume from a checkpoint made between epochs"
            )
        self.loaded = saved
        return Cursor(schedule, position)

    def _entries(self, saved: LoaderState) -> dict[int, SavedOrder]:
        """Returns the saved order of each reader, by the reader's index."""
        numbers = sorted(range(len(self._readers)), key=lambda n: self._readers[n] is not self.lead)
        assert saved.lead is not None
        return dict(zip(numbers, [saved.lead, *(saved.others or ())], strict=False))

    def _resumed(self, orders: list[RecordOrder], saved: LoaderState) -> list[RecordOrder]:
        entries, lead = self._entries(saved), orders[self._readers.index(self.lead)]
        begun, resumed = (saved.epoch if saved.done else -1, saved.split), []
        for number, order in enumerate(orders):
            # Version 1 has only the leading reader, which its partners went by.
            is_partner = order.is_in_step and order.seed == lead.seed
            entry = entries.get(number, saved.lead if is_partner else None)
            order = order.resumed(entry) if entry else order
            resumed.append(replace(order, resumed_split=begun) if order.is_in_step else order)
        return resumed


def _drawn(schedule: RankSchedule, epoch: int) -> str | None:
    """Returns a digest of what the samplers make of an epoch, if there are any."""
    order, arrays = schedule.orders[schedule.lead], list(schedule.batches(epoch) or ())
    if order.sampling is not None:
        arrays.append(order.at(epoch, np.arange(order.length_of(epoch))))
    return digest_of(*arrays) if arrays else None

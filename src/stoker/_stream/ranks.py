"""The Loader's schedule: one rank's way through epochs that all ranks share.

An epoch is a sequence of places that does not depend on the number of ranks. Each step takes the
next stretch of it and divides that. So the state of a whole job is an epoch and a count of
samples, and any number of ranks can carry on from there. Only records that are read in groups are
arranged for the ranks, and the state then says for how many.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, divide_up
from stoker._core.random import derive_seed
from stoker._stream.cursor import Position, Schedule, Step
from stoker._stream.groups import RankSplit
from stoker._stream.order import RecordOrder, Shuffle, other_place


class Batches(NamedTuple):
    """An epoch as a batch sampler has it: batch `i` is `places[bounds[i] : bounds[i + 1]]`."""

    places: Array
    bounds: Array


def whole_orders(
    orders: Sequence[RecordOrder], lead: int, shuffle: bool | None, seed: int, split: RankSplit
) -> list[RecordOrder]:
    """Returns the readers' orders over all shards. Readers that had one seed get one again."""
    seeds = list(dict.fromkeys(it.seed for it in (orders[lead], *orders) if it.is_seeded))

    def whole(own: RecordOrder) -> RecordOrder:
        kind = Shuffle.ACROSS_SHARDS if own.shuffle is Shuffle.WITHIN_SHARD else own.shuffle
        choices = own.open_choices | {"seed"}
        if shuffle is not None and own.sampling is None:
            kind, choices = (
                Shuffle.ACROSS_SHARDS if shuffle else Shuffle.NONE,
                choices - {"shuffle"},
            )
        number = seeds.index(own.seed) if own.is_seeded else 0
        order = replace(own, shards=1, first_shard=0, rotates=False, pad_to=None, shuffle=kind)
        order = replace(order, seed=derive_seed(seed, number) if number else seed)
        if own.length == orders[lead].length:
            order = replace(order, is_in_step=True, split=split)
        return replace(order, open_choices=choices)

    return list(map(whole, orders))


@dataclass(frozen=True, eq=False)
class RankSchedule(Schedule):
    orders: Sequence[RecordOrder]  # each with one shard
    lead: int  # the reader whose lap is an epoch
    rank: int
    ranks: int
    batch_size: int
    last_batch: str
    batch_sampler: Callable[[RecordOrder, int], Batches] | None = None
    # If the program may change its data between epochs: the only one that may be prefetched.
    only_epoch: int | None = None
    # Whether an epoch's first batches wait for its loop, since the program may rewrite their files.
    pauses: bool = False
    # Whether fillers repeat the step's own samples, since a source can give no others.
    fills_from_step: bool = False
    _batches: dict[int, Batches] = field(default_factory=dict, init=False, repr=False)

    @property
    def stride(self) -> int:
        """The samples in a full step, over all ranks."""
        return self.ranks * self.batch_size

    def batches(self, epoch: int) -> Batches | None:
        if self.batch_sampler is None:
            return None
        if (found := self._batches.get(epoch)) is None:
            for old in list(self._batches)[:-1]:
                self._batches.pop(old, None)
            found = self._batches[epoch] = self.batch_sampler(self.orders[self.lead], epoch)
        return found

    def length(self, epoch: int) -> int:
        """Returns the samples in an epoch, over all ranks."""
        batches = self.batches(epoch)
        return self.orders[self.lead].length_of(epoch) if batches is None else len(batches.places)

    def steps(self, epoch: int, done: int = 0) -> int:
        """Returns the steps that are left of an epoch, after that many samples."""
        if (batches := self.batches(epoch)) is None:
            left, stride = self.length(epoch) - done, self.stride
        else:
            left = len(batches.bounds) - int(batches.bounds.searchsorted(done, "right"))
            stride = self.ranks
        return left // stride if self.last_batch == "drop" else divide_up(left, stride)

    def position(self, epoch: int, done: int = 0) -> Position:
        return Position(epoch, self.steps(epoch) - self.steps(epoch, done) if done else 0, done)

    def is_at_end(self, position: Position) -> bool:
        return position.index > 0 and self.steps(position.epoch, position.index) == 0

    def may_prefetch(self, position: Position) -> bool:
        is_within = position.epoch == self.only_epoch and not self.is_at_end(position)
        return self.only_epoch is None or is_within

    def may_begin(self, position: Position) -> bool:
        return self.may_prefetch(position) and not (self.pauses and self.is_at_end(position))

    def step(self, position: Position) -> Step:
        if self.is_at_end(position):
            position = Position(position.epoch + 1)
        epoch, iteration, done, _ = position
        batches, length = self.batches(epoch), self.length(epoch)
        if batches is None:
            end = self._end_of_step(done, length)
            first, stop = (done + (end - done) * (self.rank + n) // self.ranks for n in (0, 1))
        else:
            bounds = self._bounds_of_step(done, batches.bounds)
            first, stop, end = bounds[self.rank], bounds[self.rank + 1], bounds[-1]
        real = stop - first
        size = self.batch_size if self.last_batch == "pad" and batches is None else max(real, 1)
        places = indices = np.arange(first, first + size)
        if size > real:
            places = first + np.arange(size) % real if self.fills_from_step and real else places
            places = places % length
        places = places if batches is None else batches.places[places]
        return Step(self, position, Position(epoch, iteration + 1, end), places, indices, real)

    def _end_of_step(self, done: int, length: int) -> int:
        end = min(done + self.stride, length)
        if end < length and self.last_batch == "partial" and self.batch_size > 1:
            return min(end, length - self.ranks)  # which leaves every rank a sample
        return end

    def _bounds_of_step(self, done: int, all_bounds: Array) -> list[int]:
        """Gives each rank a batch. Near the end, the largest are halved until there are enough."""
        following = all_bounds[all_bounds.searchsorted(done, "right") :][: 2 * self.ranks]
        bounds = [done, *following.tolist()]
        while self.last_batch == "partial" and (len(bounds) - 1) % self.ranks:
            size, at = max((end - start, at) for at, (start, end) in enumerate(pairwise(bounds)))
            if size < 2:
                break
            bounds.insert(at + 1, bounds[at] + size // 2)
        return (bounds + bounds[-1:] * self.ranks)[: self.ranks + 1]

    def records(self, step: Step, reader: int) -> Array:
        return self._records_at(step.position.epoch, step.places, reader)

    def substitute(self, step: Step, reader: int, slot: int, attempt: int) -> int:
        epoch, place = step.position.epoch, int(step.places[slot])
        length = self.orders[self.lead].length_of(epoch)
        if self.batch_sampler is not None and attempt < step.size:  # it must suit its batch
            place = step.places[(slot + attempt) % step.size]
        else:
            place = other_place(place, length, epoch * length + place, attempt)
        return int(self._records_at(epoch, np.array([place]), reader)[0])

    def _records_at(self, epoch: int, places: Array, reader: int) -> Array:
        order, length = self.orders[reader], self.orders[self.lead].length_of(epoch)
        if order.is_in_step:
            if order.length_of(epoch) != length:
                raise ValueError(f"its epoch has {order.length_of(epoch)} samples, not {length}")
            return order.at(epoch, places)
        # A reader of another length runs on through its own laps, from one epoch into the next.
        laps, places = np.divmod(epoch * length + places, order.length)
        for lap in np.unique(laps).tolist():
            places[laps == lap] = order.at(lap, places[laps == lap])
        return places

"""One rank's way through epochs that all ranks share.

An epoch is an order of records that does not depend on the number of ranks. Each step takes the
next stretch of it and deals that out evenly. So the state of a whole job is an epoch and a count of
samples, and any number of ranks can carry on from there. Only records that are read in groups are
arranged for the ranks, and the state then says for how many.
"""

from dataclasses import dataclass

import numpy as np

from stoker._core.arrays import Array
from stoker._core.lineup import Lineup
from stoker._core.operator import Position
from stoker._core.sharding import divide_up, shard_range
from stoker._engine.executor import Request
from stoker._operators.readers.sampler import Sampler


@dataclass(frozen=True)
class Route:
    order: Sampler  # with one shard
    key: str  # of the readers that follow it
    rank: int
    ranks: int
    batch_size: int
    last_batch: str
    resumed: tuple[int, int] = (0, 0)  # an epoch, and the samples of it that were already done

    def steps(self, epoch: int | None = None) -> int:
        """Those that are left of an epoch, or those of a whole one."""
        left, stride = self.order.records - self._start(epoch), self.ranks * self.batch_size
        return left // stride if self.last_batch == "drop" else divide_up(left, stride)

    def done_before(self, epoch: int, step: int) -> int:
        """The samples of the epoch that all ranks have had."""
        start, steps = self._start(epoch), self.steps(epoch)
        done = min(start + step * self.ranks * self.batch_size, self.order.records)
        if 0 < step == steps - 1 and self.last_batch == "partial" and self.batch_size > 1:
            return min(done, self.order.records - self.ranks)  # leaves every rank a sample
        return done

    def places(self, epoch: int, step: int) -> range:
        """This rank's samples, by their places in the epoch's order."""
        first = self.done_before(epoch, step)
        share = shard_range(self.done_before(epoch, step + 1) - first, self.ranks, self.rank)
        return range(first + share.start, first + share.stop)

    def position(self, epoch: int, step: int = 0) -> Position:
        index = step * self.batch_size
        return Position(epoch, step, index, epoch * self.steps() * self.batch_size + index)

    def request(self, position: Position) -> tuple[Request, Position]:
        """What to compute at a position, and the position after it."""
        epoch, step = position.epoch, position.iteration
        places = self.places(epoch, step)
        size = self.batch_size if self.last_batch == "pad" else max(len(places), 1)
        lineup = Lineup.of(np.arange(places.start, places.start + size), ((self.key, self),))
        is_last = step + 1 >= self.steps(epoch)
        following = self.position(epoch + 1) if is_last else self.position(epoch, step + 1)
        return Request(position, size, {}, lineup), following

    def take(self, offset: int, count: int) -> Array:
        """Each step has a whole batch of offsets. Beyond its places, records repeat."""
        parts = [np.empty(0, np.int64)]
        while count > 0:
            epoch, place, room = self._locate(offset)
            places = np.arange(place, place + min(count, room)) % self.order.records
            parts.append(self.order.at(epoch, places))
            offset, count = offset + room, count - room
        return np.concatenate(parts)

    def substitute(self, offset: int, attempt: int) -> int:
        epoch, place, _ = self._locate(offset)
        records = self.order.records
        return self.order.substitute(epoch * records + place % records, attempt)

    def _locate(self, offset: int) -> tuple[int, int, int]:
        """An offset's epoch and place, and the offsets that are left in its step."""
        batches, slot = divmod(offset, self.batch_size)
        epoch, step = divmod(batches, self.steps())
        return epoch, self.places(epoch, step).start + slot, self.batch_size - slot

    def _start(self, epoch: int | None) -> int:
        return self.resumed[1] if epoch == self.resumed[0] else 0

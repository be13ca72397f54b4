"""Maps positions in a reader's stream to the records of its index."""

import enum
from dataclasses import dataclass, field

import numpy as np

from stoker._core.arrays import Array
from stoker._core.lazy import lazy
from stoker._core.random import derive_seed, permutation
from stoker._core.sharding import divide_up, shard_range
from stoker._operators.readers.groups import UNDEALT, Deal, Groups
from stoker._operators.readers.orders import EpochOrder


class Shuffle(enum.Enum):
    NONE = "not shuffled"
    ONCE = "shuffled once"  # before sharding, alike on all ranks
    WITHIN_SHARD = "shuffled within shards"  # as ONCE; then the shard is, in each epoch
    ACROSS_SHARDS = "shuffled across shards"  # all records, in each epoch


@dataclass(frozen=True)
class Sampler:
    """A pure function from positions to records. An epoch here is one pass over one shard.

    The order is part of the checkpoint format, since a resumed run must go on with it.
    """

    records: int
    shards: int = 1
    first_shard: int = 0
    rotates: bool = True  # to the next shard after each epoch
    pad_to: int | None = None  # a batch size; all epochs then have the same number of batches
    shuffle: Shuffle = Shuffle.NONE
    seed: int = 0
    block: int = 1  # neighbours that are shuffled as one
    groups: Groups | None = None  # instead of blocks
    given: EpochOrder | None = None  # replaces shuffling; `records` is then an epoch's length
    given_as: str = ""
    deal: Deal = UNDEALT
    resumed_deal: tuple[int, Deal] = (-1, UNDEALT)  # an epoch that another job has begun
    _orders: dict[int, Array] = field(default_factory=dict, init=False, repr=False, compare=False)

    def take(self, offset: int, count: int) -> Array:
        """The records of `count` samples, from the one that has `offset` samples before it."""
        pieces = []
        while count > 0:
            epoch, index = self._locate(offset)
            shard = self._shard(epoch)
            taken = min(count, (self._padded_length or len(shard)) - index)
            places = np.arange(index, index + taken)
            if index + taken > len(shard):
                places = np.minimum(places, len(shard) - 1)
            pieces.append(self.at(epoch, places))
            offset, count = offset + taken, count - taken
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, np.int64), *pieces])

    def at(self, epoch: int, places: Array) -> Array:
        """The records at these places of an epoch's shard."""
        if self.shuffle is Shuffle.NONE and self.given is None and self.deal_of(epoch).ranks == 1:
            return places + self._shard(epoch).start
        return self._order(epoch)[places]

    def substitute(self, offset: int, attempt: int) -> int:
        """From elsewhere in the same epoch's shard. No seed enters, so paired readers agree."""
        epoch, index = self._locate(offset)
        size = len(self._shard(epoch))
        place = min(index, size - 1) + 1 + derive_seed("spare", offset, attempt) % max(size - 1, 1)
        return int(self.at(epoch, np.array([place % size]))[0])

    def deal_of(self, epoch: int) -> Deal:
        """What the epoch's order is arranged for. That matters only if groups outgrow memory."""
        if self.groups is None or self.records <= self.groups.reach or self.given is not None:
            return UNDEALT
        return self.resumed_deal[1] if self.resumed_deal[0] == epoch else self.deal

    def __str__(self) -> str:
        """All that the order depends on, besides the number of records."""
        facts = [f"shard {self.first_shard} of {self.shards}"]
        if self.shards > 1:
            facts.append("rotating" if self.rotates else "staying")
        if self.pad_to is not None:
            facts.append(f"padded for batches of {self.pad_to}")
        is_seeded = self.shuffle in (Shuffle.WITHIN_SHARD, Shuffle.ACROSS_SHARDS)
        shuffled = self.shuffle.value + (f" with seed {self.seed}" if is_seeded else "")
        facts.append(self.given_as or shuffled)
        if self.groups is not None and self.shuffle is not Shuffle.NONE:
            facts.append(str(self.groups))
        elif self.block > 1 and self.shuffle is not Shuffle.NONE:
            facts.append(f"in blocks of {self.block}")
        return ", ".join(facts)

    @lazy
    def _padded_length(self) -> int | None:
        if self.pad_to is None:
            return None
        return divide_up(self.records, self.shards * self.pad_to) * self.pad_to

    def _shard(self, epoch: int) -> range:
        moves = epoch if self.rotates else 0
        return shard_range(self.records, self.shards, self.first_shard + moves)

    def _locate(self, offset: int) -> tuple[int, int]:
        """A sample's epoch, and its index in that epoch."""
        if self._padded_length is not None:
            return divmod(offset, self._padded_length)
        if not self.rotates:
            return divmod(offset, len(self._shard(0)))
        # Shards follow one another without a gap, so the stream goes round and round the index.
        laps, place = divmod(self._shard(0).start + offset, self.records)
        shard = divide_up((place + 1) * self.shards, self.records) - 1
        epoch = laps * self.shards + shard - self.first_shard
        return epoch, place - self._shard(epoch).start

    def _order(self, epoch: int) -> Array:
        """The records of an epoch. Two orders are remembered, since prefetching runs ahead."""
        order = self._orders.get(epoch)
        if order is None:
            for old in list(self._orders)[:-1]:
                self._orders.pop(old, None)
            order = self._orders[epoch] = self._shuffled(epoch)
        return order

    def _shuffled(self, epoch: int) -> Array:
        shard = self._shard(epoch)
        if self.given is not None:
            return self.given(epoch)[shard.start : shard.stop]
        seed = derive_seed("epoch", self.seed, epoch)
        if self.groups is not None and (deal := self.deal_of(epoch)).ranks > 1:
            seeds = {Shuffle.NONE: None, Shuffle.ONCE: derive_seed("shards")}
            return self.groups.dealt(seeds.get(self.shuffle, seed), deal)
        if self.shuffle is Shuffle.ONCE:
            return self._mixed[shard.start : shard.stop]
        # With one shard the two kinds are the same, and mixing first would be wasted.
        if self.shuffle is Shuffle.ACROSS_SHARDS or self.shards == 1:
            return self._permuted(seed)[shard.start : shard.stop].copy()
        records = self._mixed[shard.start : shard.stop]
        if self.groups is not None:
            return self.groups.shuffled(records, seed)
        return records[permutation(len(shard), seed, self.block)]

    def _permuted(self, seed: int) -> Array:
        if self.groups is not None:
            return self.groups.shuffled(np.arange(self.records), seed)
        return permutation(self.records, seed, self.block)

    @lazy
    def _mixed(self) -> Array:
        """Gives each shard all classes. No seed enters, or ranks' shards would overlap."""
        return self._permuted(derive_seed("shards"))

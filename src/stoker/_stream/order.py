"""The order in which a reader goes through its records, and how readers come to share one."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, divide_up
from stoker._core.random import derive_seed, permutation
from stoker._stream.cursor import shard_range
from stoker._stream.groups import UNSPLIT, Groups, RankSplit, Runs
from stoker._util.lazy import lazy


class Shuffle(enum.Enum):
    NONE = "not shuffled"
    ONCE = "shuffled once"  # before sharding, alike on all ranks
    WITHIN_SHARD = "shuffled within shards"  # as ONCE; then the shard is, in each lap
    ACROSS_SHARDS = "shuffled across shards"  # all records, in each lap


class Sampling(NamedTuple):
    """A sampler, bound to a data set."""

    length: int  # of the first lap
    draw: Callable[["RecordOrder", int], Array]  # a lap's records, for all shards together
    describe: Callable[["RecordOrder"], str]
    seed: int | None  # the sampler's own
    replicas: int = 1  # the ranks among which it has already divided the records


class SavedOrder(NamedTuple):
    """What a saved state keeps of a reader: enough to check it, and to repeat stoker's choices."""

    data: str
    contents: str | None  # None if the state is too old to know
    order: str
    seed: int | None  # None if the order had none, or only its sampler's
    shuffle: str
    block: int


@dataclass(frozen=True)
class RecordOrder:
    """A pure function from places to records. A lap is one pass over one shard.

    The order is part of the format of saved states, since a resumed run must go on with it.
    """

    records: int
    shards: int = 1
    first_shard: int = 0
    rotates: bool = True  # to the next shard after each lap
    pad_to: int | None = None  # a batch size; all laps then have the same number of batches
    shuffle: Shuffle = Shuffle.NONE
    seed: int = 0
    block: int = 1  # neighbours that are shuffled as one
    groups: Groups | None = None  # instead of blocks; they may be a paired reader's
    own_groups: Groups | None = None
    sampling: Sampling | None = None  # instead of shuffling
    is_in_step: bool = False  # whether its laps are a loader's epochs, which may differ in length
    split: RankSplit = UNSPLIT
    resumed_split: tuple[int, RankSplit] = (-1, UNSPLIT)  # of a lap that another job has begun
    # Those of "seed", "shuffle" and "block" that the user left open, which a saved state settles.
    open_choices: frozenset[str] = frozenset()
    _laps: dict[int, Array] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def length(self) -> int:
        """The samples in a lap over all shards."""
        return self.records if self.sampling is None else self.sampling.length

    @property
    def is_seeded(self) -> bool:
        return bool(self.sampling) or self.shuffle in (Shuffle.WITHIN_SHARD, Shuffle.ACROSS_SHARDS)

    def length_of(self, lap: int) -> int:
        """Returns the samples in one lap of this shard."""
        return len(self._lap(lap) if self.is_in_step and self.sampling else self._shard(lap))

    def take(self, offset: int, count: int) -> Array:
        """Returns `count` records, from the one that has `offset` before it over all laps."""
        pieces = []
        while count > 0:
            lap, index = self.locate(offset)
            size = len(self._shard(lap))
            taken = min(count, (self._padded_length or size) - index)
            places = np.arange(index, index + taken)
            pieces.append(
                self.at(lap, places if index + taken <= size else places.clip(0, size - 1))
            )
            offset, count = offset + taken, count - taken
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, np.int64), *pieces])

    def at(self, lap: int, places: Array) -> Array:
        """Returns the records at these places of a lap."""
        if self.shuffle is Shuffle.NONE and not self.sampling and self.split_of(lap).ranks == 1:
            return places + self._shard(lap).start
        return self._lap(lap)[places]

    def substitute(self, offset: int, attempt: int) -> int:
        """Returns a record from elsewhere in the same lap."""
        lap, index = self.locate(offset)
        place = other_place(index, len(self._shard(lap)), offset, attempt)
        return int(self.at(lap, np.array([place]))[0])

    def split_of(self, lap: int) -> RankSplit:
        """Returns what the lap is arranged for. That matters only if groups outgrow memory."""
        if self.groups is None or not self.groups.outgrow_memory:
            return UNSPLIT
        return self.resumed_split[1] if self.resumed_split[0] == lap else self.split

    def __str__(self) -> str:
        """Returns all that the order depends on, besides the number of records."""
        facts = [f"shard {self.first_shard} of {self.shards}"]
        if self.shards > 1:
            facts.append("rotating" if self.rotates else "staying")
        if self.pad_to is not None:
            facts.append(f"padded for batches of {self.pad_to}")
        if self.sampling is not None:
            return ", ".join([*facts, self.sampling.describe(self)])
        facts.append(self.shuffle.value + f" with seed {self.seed}" * self.is_seeded)
        if self.shuffle is not Shuffle.NONE and (self.groups is not None or self.block > 1):
            facts.append(str(self.groups or f"in blocks of {self.block}"))
        return ", ".join(facts)

    def resumed(self, saved: SavedOrder) -> "RecordOrder":
        """Returns this order with the choices of the run that was saved, where they are open."""
        seed = self.seed if self.sampling is None else self.sampling.seed or 0
        choices = {"seed": seed if saved.seed is None else saved.seed, "block": saved.block}
        choices["shuffle"] = Shuffle(saved.shuffle)  # type: ignore[assignment]
        order = replace(self, **{name: choices[name] for name in self.open_choices})  # type: ignore[arg-type]
        candidates = self.groups, self.own_groups, None
        for groups in candidates if "block" in self.open_choices else ():
            if str(found := replace(order, groups=groups)) == saved.order:
                return found
        return order

    def locate(self, offset: int) -> tuple[int, int]:
        """Returns a sample's lap, and its place in that lap."""
        if self._padded_length is not None:
            return divmod(offset, self._padded_length)
        if not self.rotates:
            return divmod(offset, len(self._shard(0)))
        # Shards follow one another without a gap, so the stream goes round and round the index.
        rounds, place = divmod(self._shard(0).start + offset, self.length)
        shard = divide_up((place + 1) * self.shards, self.length) - 1
        lap = rounds * self.shards + shard - self.first_shard
        return lap, place - self._shard(lap).start

    def left_in_lap(self, offset: int) -> int:
        """Returns the samples from this one to the end of its lap."""
        lap, place = self.locate(offset)
        return (self._padded_length or len(self._shard(lap))) - place

    @lazy
    def _padded_length(self) -> int | None:
        if self.pad_to is None:
            return None
        return divide_up(self.length, self.shards * self.pad_to) * self.pad_to

    def _shard(self, lap: int) -> range:
        return shard_range(self.length, self.shards, self.first_shard + lap * self.rotates)

    def _lap(self, lap: int) -> Array:
        """Returns a lap's records. Two laps are remembered, since prefetching runs ahead."""
        order = self._laps.get(lap)
        if order is None:
            for old in list(self._laps)[:-1]:
                self._laps.pop(old, None)
            order = self._laps[lap] = self._shuffled(lap)
        return order

    def _shuffled(self, lap: int) -> Array:
        shard = self._shard(lap)
        if self.sampling is not None:
            drawn = self.sampling.draw(self, lap)
            if len(drawn) != self.length and not self.is_in_step:
                raise ValueError(
                    f"`sampler` gave {self.length} indices, and then {len(drawn)}; only the "
                    "epochs of a `stoker.Loader` can differ in length"
                )
            return drawn if self.is_in_step else drawn[shard.start : shard.stop]
        seed = derive_seed("epoch", self.seed, lap)
        if self.groups is not None and (split := self.split_of(lap)).ranks > 1:
            seeds = {Shuffle.NONE: None, Shuffle.ONCE: derive_seed("shards")}
            return self.groups.dealt(seeds.get(self.shuffle, seed), split)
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


def check_undivided(replicas: int, ranks: int) -> None:
    if replicas > 1 and ranks > 1:
        raise ValueError(
            f"the sampler gives one rank of {replicas} its share, which would be shared out again; "
            "leave out the DistributedSampler, or give a Loader `rank=0, world_size=1`"
        )


def other_place(place: int, size: int, offset: int, attempt: int) -> int:
    """Returns a place at random, other than this one. No seed enters, so paired readers agree."""
    distance = 1 + derive_seed("spare", offset, attempt) % max(size - 1, 1)
    return (min(place, size - 1) + distance) % size


def paired(orders: Sequence[RecordOrder]) -> list[RecordOrder]:
    """Returns the orders, with one way of shuffling for all that have as many records.

    That is a `shuffle_block` if one was given, or else that of the groups that cost most to read.
    """

    def shared(order: RecordOrder) -> RecordOrder:
        peers = [peer for peer in orders if peer.records == order.records]
        if "block" not in order.open_choices:
            return order
        if blocks := [peer.block for peer in peers if "block" not in peer.open_choices]:
            return replace(order, block=blocks[0])
        found = [it for peer in peers if (it := peer.own_groups) and it.outgrow_memory]
        return replace(order, groups=min(found, key=lambda it: isinstance(it, Runs), default=None))

    return list(map(shared, orders))

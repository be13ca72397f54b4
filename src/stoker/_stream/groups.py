"""Shuffling records that are read a group at a time, so that each group is read about once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.random import derive_seed, permutation

_RUN_SPACING = 256  # the places from one record of a run to the next


class RankSplit(NamedTuple):
    """How a loader hands an order out: a run of places to each rank in turn."""

    ranks: int = 1
    run: int = 1

    def takers(self, count: int) -> Array:
        """Returns the rank that gets each place. The last step's are shared evenly."""
        rest = count % (self.ranks * self.run)
        whole = np.arange(count - rest) // self.run % self.ranks
        return np.append(whole, np.arange(rest) * self.ranks // (rest or 1))


UNSPLIT = RankSplit()


@dataclass(frozen=True, eq=False)
class Groups:
    """Records that can only be read together: group `i` is `bounds[i]` up to `bounds[i + 1]`."""

    bounds: Array
    reach: int  # the places of an epoch that a group's records are spread over

    @property
    def outgrow_memory(self) -> bool:
        return self.bounds[-1] > self.reach

    def of(self, records: Array) -> Array:
        return np.searchsorted(self.bounds, records, "right") - 1

    def shuffled(self, records: Array, seed: int) -> Array:
        """Lines the groups up at random, and delays each record by up to `reach` places.

        So groups come into use one by one, and those in use have about `reach` records. Delays
        wrap round, or an epoch would begin and end with the few classes of a few groups.
        """
        count, groups = len(records), self.of(records)
        ties = permutation(count, derive_seed("delays", seed))
        if count <= self.reach:
            return records[ties]
        order = permutation(len(self.bounds) - 1, seed)
        starts = np.empty_like(order)
        starts[order] = np.cumsum(np.bincount(groups, minlength=len(order))[order])
        return records[np.lexsort((ties, (starts[groups] + self._delays(records, ties)) % count))]

    def _delays(self, records: Array, random: Array) -> Array:
        return random % self.reach

    def dealt(self, seed: int | None, split: RankSplit) -> Array:
        """Returns all records, such that the places of each rank have little but its own groups.

        Without a seed, each rank has a stretch of the stored order.
        """
        records, sizes = np.arange(self.bounds[-1]), np.diff(self.bounds)
        if seed is not None:
            turns = permutation(len(sizes), derive_seed("ranks", seed))
            records = turns.repeat(sizes).argsort(kind="stable")
        takers = split.takers(len(records))
        shares = np.split(records, np.bincount(takers).cumsum()[:-1])
        if seed is not None:
            shares = [self.shuffled(it, derive_seed(seed, rank)) for rank, it in enumerate(shares)]
        order = np.empty_like(records)
        order[takers.argsort(kind="stable")] = np.concatenate(shares)
        return order

    def __str__(self) -> str:
        return f"{len(self.bounds) - 1} groups each spread over {self.reach} places"


class Runs(Groups):
    """Neighbours in a remote file, which one request fetches. No two come close together."""

    @classmethod
    def of_length(cls, length: int, records: int) -> "Runs":
        return cls(np.append(np.arange(0, records, length), records), length * _RUN_SPACING)

    def _delays(self, records: Array, random: Array) -> Array:
        return records % (self.reach // _RUN_SPACING) * (_RUN_SPACING + 1)

    def dealt(self, seed: int | None, split: RankSplit) -> Array:
        return np.arange(self.bounds[-1]) if seed is None else super().dealt(seed, split)


@dataclass(frozen=True, eq=False)
class Interleaved(Groups):
    """The sources of a mix. Each keeps to its own groups, and they take turns at random."""

    sources: Sequence[Groups | None]

    def of_source(self, source: int, records: Array, seed: int) -> Array:
        """Shuffles records that all belong to one source."""
        first, groups = self.bounds[source], self.sources[source]
        if groups is None:
            return records[permutation(len(records), seed)]
        return first + groups.shuffled(records - first, seed)

    def shuffled(self, records: Array, seed: int, split: RankSplit = UNSPLIT) -> Array:
        owners = self.of(records)
        parts = [
            self.of_source(source, records[owners == source], derive_seed(seed, source))
            for source in range(len(self.sources))
        ]
        return self.woven(parts, seed, split)

    def woven(self, parts: Sequence[Array], seed: int, split: RankSplit) -> Array:
        """Merges the sources' records at random. Each rank gets one stretch of each source's."""
        owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        owners, order = owners[permutation(len(owners), seed)], np.empty_like(owners)
        order[np.lexsort((split.takers(len(owners)), owners))] = np.concatenate(parts)
        return order

    def dealt(self, seed: int | None, split: RankSplit) -> Array:
        records = np.arange(self.bounds[-1])
        return records if seed is None else self.shuffled(records, seed, split)

    def __str__(self) -> str:
        return " mixed with ".join(str(groups or "single records") for groups in self.sources)

"""Shuffling records that can only be read a group at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.random import derive_seed, permutation


class Deal(NamedTuple):
    """How a loader hands an order out: a run of places to each rank in turn."""

    ranks: int
    run: int


UNDEALT = Deal(1, 1)


@dataclass(frozen=True, eq=False)
class Groups:
    """Group `i` is the records from `bounds[i]` to `bounds[i + 1]`."""

    bounds: Array
    reach: int  # the places of an epoch that a group's records are spread over

    def of(self, records: Array) -> Array:
        return np.searchsorted(self.bounds, records, "right") - 1

    def shuffled(self, records: Array, seed: int) -> Array:
        """Lines the groups up at random, and delays each record by up to `reach` places.

        So groups come into use one by one, and those in use have about `reach` records. Delays
        wrap round, or an epoch would begin and end with the few classes of a few groups.
        """
        count, groups = len(records), self.of(records)
        delays = permutation(count, derive_seed("delays", seed))
        if count <= self.reach:
            return records[delays]
        order = permutation(len(self.bounds) - 1, seed)
        starts = np.empty_like(order)
        starts[order] = np.cumsum(np.bincount(groups, minlength=len(order))[order])
        return records[np.lexsort((delays, (starts[groups] + delays % self.reach) % count))]

    def dealt(self, seed: int | None, deal: Deal) -> Array:
        """All records, such that the places of each rank have little but its own groups.

        Without a seed, each rank has a stretch of the stored order.
        """
        count, (ranks, run) = int(self.bounds[-1]), deal
        records, sizes = np.arange(count), np.diff(self.bounds)
        if seed is not None:
            turns = permutation(len(sizes), derive_seed("ranks", seed))
            records = turns.repeat(sizes).argsort(kind="stable")
        rest = count % (ranks * run)  # the last step's, which are shared evenly
        takers = np.append(
            np.arange(count - rest) // run % ranks, np.arange(rest) * ranks // (rest or 1)
        )
        shares = np.split(records, np.bincount(takers).cumsum()[:-1])
        if seed is not None:
            shares = [self.shuffled(it, derive_seed(seed, rank)) for rank, it in enumerate(shares)]
        order = np.empty_like(records)
        order[takers.argsort(kind="stable")] = np.concatenate(shares)
        return order

    def __str__(self) -> str:
        return f"{len(self.bounds) - 1} groups each spread over {self.reach} places"

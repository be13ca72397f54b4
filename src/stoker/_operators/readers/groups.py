"""Shuffling records that can only be read a group at a time."""

from dataclasses import dataclass

import numpy as np

from stoker._core.batch import Array
from stoker._core.random import derive_seed, permutation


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

    def __str__(self) -> str:
        return f"{len(self.bounds) - 1} groups each spread over {self.reach} places"

"""Which samples make up a batch, when they are not simply the next ones of each reader."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from stoker._core.arrays import Array


class Stream(Protocol):
    """The records that a reader goes through. An offset counts the samples before one."""

    def take(self, offset: int, count: int) -> Array:
        """The records of `count` samples."""

    def substitute(self, offset: int, attempt: int) -> int:
        """Another record for a sample whose own is bad. Attempts count from one."""


@dataclass(frozen=True)
class Lineup:
    """A batch has slots, each with its own random numbers. A slot may be dropped or refilled.

    The arrays have an entry for each sample that remains.
    """

    size: int  # the number of slots
    indices: Array  # what keys each sample's random numbers
    slots: Array
    shown: Array  # the slot whose data each sample has
    attempts: Array  # how often each has been refilled
    streams: tuple[tuple[str, Stream], ...] = ()  # for the readers with these pairing keys

    @classmethod
    def of(cls, indices: Array, streams: tuple[tuple[str, Stream], ...] = ()) -> "Lineup":
        slots = np.arange(len(indices))
        return cls(len(slots), indices, slots, slots, np.zeros_like(slots), streams)

    def without(self, samples: list[int]) -> "Lineup":
        names = "indices", "slots", "shown", "attempts"
        return replace(self, **{name: np.delete(getattr(self, name), samples) for name in names})  # type: ignore[arg-type]

    def refilled(self, samples: list[int], from_batch: bool) -> "Lineup":
        """With readers' substitutes or, `from_batch`, with the data of the following slots."""
        attempts = self.attempts.copy()
        attempts[samples] += 1
        shown = (self.slots + attempts) % self.size if from_batch else self.shown
        return replace(self, attempts=attempts, shown=shown)

    def records(self, stream: Stream, offset: int) -> Array:
        records = stream.take(offset, self.size)[self.shown]
        for sample in np.flatnonzero((self.attempts > 0) & (self.shown == self.slots)):
            place = offset + int(self.slots[sample])
            records[sample] = stream.substitute(place, int(self.attempts[sample]))
        return records

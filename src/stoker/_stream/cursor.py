"""A position in the stream, and the batch that a schedule puts there.

A sample's *place* is its index in the epoch, over all ranks. A *slot* is its index in its batch.

Readers take their records from a `Step`, sources their `SampleInfo`, and random operators the keys
of their numbers. None of them counts anything itself, so they cannot fall out of step.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from stoker._core.arrays import Array
from stoker._util.lazy import lazy


class Position(NamedTuple):
    """A point in the stream, between two batches."""

    epoch: int = 0
    iteration: int = 0  # the steps before it in this epoch
    # The samples before it in this epoch, over all the ranks that share the epoch.
    index: int = 0  # type: ignore[assignment]
    offset: int = 0  # the samples before it in all epochs, if readers run on from one to the next

    def after(self, samples: int, steps: int = 1) -> "Position":
        iteration = self.iteration + steps
        return Position(self.epoch, iteration, self.index + samples, self.offset + samples)

    def next_epoch(self) -> "Position":
        return Position(self.epoch + 1, 0, 0, self.offset)


class Schedule:
    """A pure function from positions to batches. It identifies a reader by its index."""

    def step(self, position: Position) -> "Step":
        raise NotImplementedError

    def records(self, step: "Step", reader: int) -> Array:
        """Returns the record in each of the step's slots."""
        raise NotImplementedError

    def group_records(self, steps: Sequence["Step"], reader: int) -> Array:
        """Returns the records of consecutive steps."""
        return np.concatenate([self.records(step, reader) for step in steps])

    def substitute(self, step: "Step", reader: int, slot: int, attempt: int) -> int:
        """Returns another record for a slot whose own is bad. Attempts count from one."""
        raise NotImplementedError

    def is_at_end(self, position: Position) -> bool:
        """Whether the epoch is known to have no further step."""
        return False

    def end_of_epoch(self, step: "Step") -> Position:
        """Returns a position that the steps after this one stay below while its epoch lasts."""
        return Position(step.position.epoch + 1)

    def may_prefetch(self, position: Position) -> bool:
        """Whether the batch there may be planned before the user asks for it."""
        return True

    def may_begin(self, position: Position) -> bool:
        """Whether it may be computed by then, too."""
        return self.may_prefetch(position)


@dataclass(frozen=True)
class SampleSelection:
    """What `on_error` has made of a step's slots, with an entry for each sample that remains."""

    slots: Array
    shown: Array  # the slot whose data each sample has
    attempts: Array  # how often each has been refilled

    @classmethod
    def whole(cls, size: int) -> "SampleSelection":
        return cls(np.arange(size), np.arange(size), np.zeros(size, np.int64))

    def without(self, samples: list[int]) -> "SampleSelection":
        return SampleSelection(
            *(np.delete(a, samples) for a in (self.slots, self.shown, self.attempts))
        )

    def refilled(self, samples: list[int], borrow_among: int | None) -> "SampleSelection":
        """Refills with readers' substitutes, or with the data of the next of that many slots."""
        attempts = self.attempts.copy()
        attempts[samples] += 1
        shown = self.shown if borrow_among is None else (self.slots + attempts) % borrow_among
        return replace(self, attempts=attempts, shown=shown)


class Step(NamedTuple):
    """One batch of the stream. It has slots, each with a place and its own random numbers."""

    schedule: Schedule
    position: Position
    following: Position
    places: Array  # in the epoch, of each slot's data
    indices: Array  # the key of each slot's random numbers
    real: int | None = None  # the slots before any fillers; None if sources may give fewer
    selection: SampleSelection | None = None

    @property
    def size(self) -> int:
        return len(self.places)

    def upcoming(self) -> Iterator["Step"]:
        """Yields the following steps, as far as they may be prefetched."""
        step = self
        while self.schedule.may_prefetch(step.following):
            yield (step := self.schedule.step(step.following))

    def validity(self) -> Array:
        """Returns, for each sample, whether it is neither a filler nor a replacement."""
        selection = self.selection or SampleSelection.whole(self.size)
        return (selection.attempts == 0) & (self.real is None or selection.slots < self.real)


class Reading(Protocol):
    """One reader's part in a batch."""

    @property
    def key(self) -> Hashable:
        """A key that tells this batch from others with the same records."""

    @property
    def records(self) -> Array: ...

    def upcoming(self) -> Iterator["Reading"]:
        """Yields the reader's next batches, so that they can be fetched ahead."""


@dataclass
class StepReading:
    step: Step
    reader: int

    @property
    def key(self) -> Position:
        return self.step.position

    @lazy
    def records(self) -> Array:
        step, selection = self.step, self.step.selection
        records = step.schedule.records(step, self.reader)
        if selection is None:
            return records
        records, slots, attempts = records[selection.shown], selection.slots, selection.attempts
        for sample in np.flatnonzero((attempts > 0) & (selection.shown == slots)):
            slot, attempt = int(slots[sample]), int(attempts[sample])
            records[sample] = step.schedule.substitute(step, self.reader, slot, attempt)
        return records

    def upcoming(self) -> Iterator["StepReading"]:
        return (StepReading(step, self.reader) for step in self.step.upcoming())


class GroupReading(StepReading):
    """One reader's part in several consecutive steps."""

    def __init__(self, steps: Sequence[Step], reader: int) -> None:
        super().__init__(steps[-1], reader)
        self.records = steps[0].schedule.group_records(steps, reader)


@dataclass(eq=False)
class Cursor:
    """The position after the last batch that was handed out. Taking a batch moves it."""

    schedule: Schedule
    position: Position = Position()  # noqa: RUF009, since a position cannot change
    # A weak reference to the loop that is under way. While there is one, only it may take batches.
    loop: Callable[[], object] | None = None

    @property
    def is_in_loop(self) -> bool:
        has_loop = self.loop is not None and self.loop() is not None
        return has_loop and not self.schedule.is_at_end(self.position)


def shard_range(records: int, shards: int, shard: int) -> range:
    """Returns a shard's records. Shard numbers wrap around, and sizes differ by at most one."""
    shard %= shards
    return range(records * shard // shards, records * (shard + 1) // shards)

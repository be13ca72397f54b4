"""DALI's schedule: readers run on from lap to lap, and an epoch ends only when a source does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.arrays import Array, divide_up
from stoker._stream.cursor import Position, Schedule, Step
from stoker._stream.order import RecordOrder, SavedOrder
from stoker._stream.reader import ReaderOperator, orders_of, refuse_unpaired
from stoker._util.lazy import lazy

_SHARD_SPACING = 1 << 44  # between the keys of two shards' random numbers


class ContinuousSchedule(Schedule):
    """The schedule of `Pipeline.run`. `shard` sets its random numbers apart from other shards'."""

    def __init__(
        self,
        readers: Sequence[ReaderOperator[Any]],
        batch_size: int,
        saved: Sequence[SavedOrder] | None = None,
        shard: int | None = None,
    ) -> None:
        self._readers, self._batch_size, self._saved = readers, batch_size, saved
        self.shard = (
            next((it.shard_id for it in readers if it.shard_id), 0) if shard is None else shard
        )

    @lazy
    def orders(self) -> list[RecordOrder]:
        orders = orders_of(self._readers)
        if self._saved is not None:
            return list(map(RecordOrder.resumed, orders, self._saved))
        refuse_unpaired(self._readers, orders)
        return orders

    def step(self, position: Position, size: int | None = None) -> Step:
        size = size or self._batch_size
        places = np.arange(position.index, position.index + size)
        indices = places + self.shard * _SHARD_SPACING if self.shard else places
        return Step(self, position, position.after(size), places, indices)

    def end_of_epoch(self, step: Step) -> Position:
        """Returns the end of the first of the readers' laps to end."""
        left = [order.left_in_lap(step.position.offset) for order in self.orders]
        if not left:
            return super().end_of_epoch(step)
        return step.position.after(min(left), divide_up(min(left), step.size))

    def records(self, step: Step, reader: int) -> Array:
        if self._readers[reader].has_been_resized():
            raise ValueError("the data set has changed its length; only a `Loader` can follow that")
        return self.orders[reader].take(step.position.offset, step.size)

    def group_records(self, steps: Sequence[Step], reader: int) -> Array:
        first, end = steps[0].position.offset, steps[-1].following.offset
        return self.orders[reader].take(first, end - first)

    def substitute(self, step: Step, reader: int, slot: int, attempt: int) -> int:
        return self.orders[reader].substitute(step.position.offset + slot, attempt)

    def refresh(self) -> None:
        """Applies the program's changes to its data sets and samplers."""
        lengths = [order.length for order in self.orders]
        if [order.length for order in orders_of(self._readers, is_fresh=True)] != lengths:
            raise RuntimeError("an epoch has changed its length; only a `Loader` can follow that")
        for reader in self._readers:
            reader.refresh()
        del self.orders

    def saved(self) -> list[SavedOrder]:
        return [it.saved(order) for it, order in zip(self._readers, self.orders, strict=True)]

    def check_fits(self) -> None:
        """Raises RuntimeError unless it goes on as the saved run would have."""
        for reader, saved, order in zip(
            self._readers, self._saved or (), self.orders, strict=False
        ):
            reader.check_fits(saved, order)

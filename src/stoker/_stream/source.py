"""The base of the operators that bring in data from the user's program."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

from stoker._core import argtypes
from stoker._core.batch import Stored, Value
from stoker._core.operator import Operator
from stoker._core.schema import option
from stoker._stream.cursor import Step


@dataclass(unsafe_hash=True)
class SampleInfo:
    """The place of one sample. Every number counts from 0; `iteration` restarts with each epoch."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


@dataclass(unsafe_hash=True)
class BatchInfo:
    """The place of one batch. Both numbers count from 0; `iteration` restarts with each epoch."""

    iteration: int
    epoch_idx: int


class Source(Operator):
    """An input from the user's program. It is fetched on the user's thread; any may feed it."""

    blocking = option(
        argtypes.BOOL, False, "Without data, `run` waits for another thread to call `feed_input`."
    )

    is_live = True

    def prepare(self, max_batch_size: int) -> None:
        self._queue: deque[Stored] = deque()
        self._arrival = threading.Condition()

    @property
    def allows_prefetch(self) -> bool:
        """Whether a batch may be fetched before the user asks for it."""
        return True

    @property
    def is_fed(self) -> bool:
        """Whether its batches come through `feed`."""
        return True

    @property
    def is_sequential(self) -> bool:
        """Whether it gives whatever comes next, instead of what belongs in a place."""
        return True

    def wait_until_fed(self, seconds: float) -> bool:
        """Waits for data, that long at most. Returns False if this source is not blocking."""
        if self.blocking:
            with self._arrival:
                self._arrival.wait_for(self.is_ready, seconds)
        return self.blocking

    def is_ready(self) -> bool:
        """Whether `fetch` has something to return or raise."""
        return bool(self._queue)

    def fetch(self, step: Step) -> tuple[Stored, ...]:
        """Returns a batch for each output. Raises StopIteration at the end of an epoch."""
        return (self._queue.popleft(),)

    def outputs_for(self, fetched: tuple[Stored, ...]) -> tuple[Value, ...]:
        """Returns the outputs, while the batch is planned. They may be plans of `fetched`."""
        return fetched

    def accept(self, data: Any, layout: str | None, stream: Any = None) -> Stored:
        """Checks and copies what was given to `Pipeline.feed_input`."""
        raise NotImplementedError

    def feed(self, batch: Stored) -> None:
        """Queues a batch that `accept` returned."""
        with self._arrival:
            self._queue.append(batch)
            self._arrival.notify()

    def abandon_epoch(self) -> None:
        """Gives up the rest of this epoch's data."""

    def check_can_skip(self, purpose: str) -> None:
        """Raises ValueError unless it can leave samples out, which `purpose` needs."""
        raise NotImplementedError

"""What the sources that take batches from `Pipeline.feed_input` share."""

import threading
from collections import deque

from stoker._core import kinds
from stoker._core.batch import Stored
from stoker._core.schema import option
from stoker._stream.operators import Source


class Fed(Source):
    """Any thread may feed it. `fetch` takes from `_queue`."""

    blocking = option(
        kinds.BOOL, False, "Without data, `run` waits for another thread to call `feed_input`."
    )

    def prepare(self, max_batch_size: int) -> None:
        self._queue: deque[Stored] = deque()
        self._arrival = threading.Condition()

    def feed(self, batch: Stored) -> None:
        with self._arrival:
            self._queue.append(batch)
            self._arrival.notify()

    def is_ready(self) -> bool:
        return bool(self._queue)

    def wait_until_fed(self, seconds: float) -> bool:
        if self.blocking:
            with self._arrival:
                self._arrival.wait_for(self.is_ready, seconds)
        return self.blocking

"""A `Future` in few steps, since each of them holds the GIL once for every batch."""

import threading
from typing import Generic, TypeVar

from stoker._engine.workers import Stopped

T = TypeVar("T")

_POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait for a lock


class Promise(Generic[T]):
    _value: T

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self.is_settled = False
        self._pending = threading.Lock()
        self._pending.acquire()

    def keep(self, value: T) -> None:
        self._value, self.is_settled = value, True
        self._pending.release()

    def fail(self, error: BaseException) -> None:
        # Nobody collects the result of a stopped pipeline, and a traceback would hold its buffers.
        self._error, self.is_settled = Stopped() if isinstance(error, Stopped) else error, True
        self._pending.release()

    def peek(self) -> T | None:
        """The value, if there is one yet."""
        return self._value if self.is_settled and self._error is None else None

    def result(self) -> T:
        while not self.is_settled:
            self._pending.acquire(timeout=_POLL_SECONDS)
        if self._error is None:
            return self._value
        try:
            raise self._error
        finally:
            self._error = Stopped()  # or the traceback would form a cycle that holds buffers

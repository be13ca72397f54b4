"""Starting threads, waiting for their results, and stopping their work.

Work stops when nobody wants its result any more, and when a signal interrupts it.
"""

import _thread
import inspect
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from queue import Empty, SimpleQueue
from traceback import walk_tb
from types import FrameType
from typing import Any, Generic, TypeVar

PACKAGE = str(Path(__file__).parent.parent) + os.sep

# A thread that works for another sets this to a function that raises once the other has given up.
CHECK: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)

T = TypeVar("T")

_POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait for a lock


def check_wanted() -> None:
    CHECK.get()()


def start_thread(thread: threading.Thread) -> None:
    """Starts `thread` from a helper thread, since Ctrl-C within `Thread.start` breaks its locks."""
    done, errors = threading.Lock(), list[Exception]()

    def start() -> None:
        try:
            thread.start()
        except RuntimeError as error:  # the system has no more threads
            errors.append(error)
        done.release()

    done.acquire()
    _thread.start_new_thread(start, ())
    done.acquire()
    if errors:
        raise errors.pop()


def interruption(error: BaseException | None) -> BaseException | None:
    """Returns the Ctrl-C, or the signal handler's error, that this error is or was caused by."""
    while isinstance(error, Exception):
        for (outer, _), (frame, _) in pairwise(walk_tb(error.__traceback__)):
            if not frame.f_code.co_filename.startswith(PACKAGE) and _was_given(frame, outer):
                return error
        error = error.__cause__
    return error


def is_interruption(error: BaseException) -> bool:
    """Whether the error comes from Ctrl-C or a signal handler, and not from the work."""
    return interruption(error) is not None


def _was_given(frame: FrameType, outer: FrameType) -> bool:
    """Whether `frame` has `outer` as an argument, which marks a signal handler."""
    names, rest, _, values = inspect.getargvalues(frame)
    more = values.get(rest or "")
    given = [*map(values.get, names), *(more if type(more) is tuple else ())]
    return any(it is outer for it in given)


class Stopped(BaseException):
    """Unwinds the planning thread when its pipeline is told to stop."""


class Promise(Generic[T]):
    """A result that one thread sets and another waits for. Ctrl-C can interrupt the wait."""

    _value: T

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self.is_done = False
        self._pending = threading.Lock()
        self._pending.acquire()

    def set_result(self, value: T) -> None:
        self._value, self.is_done = value, True
        self._pending.release()

    def set_exception(self, error: BaseException) -> None:
        # Nobody collects the result of a stopped pipeline, and a traceback would hold its buffers.
        self._error, self.is_done = Stopped() if isinstance(error, Stopped) else error, True
        self._pending.release()

    def peek(self) -> T | None:
        """Returns the value, or None if there is none yet."""
        return self._value if self.is_done and self._error is None else None

    def result(self) -> T:
        while not self.is_done:
            self._pending.acquire(timeout=_POLL_SECONDS)
        if self._error is None:
            return self._value
        try:
            raise self._error
        finally:
            self._error = Stopped()  # or the traceback would form a cycle that holds buffers


class TaskThread:
    """A thread that runs tasks in order. It starts with the first task, once it has an owner."""

    def __init__(self, name: str, check_running: Callable[[], None]) -> None:
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.thread = threading.Thread(None, self._serve, name, (check_running,), daemon=True)
        self._is_started = False

    def put(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        if not self._is_started:
            self._is_started = True
            start_thread(self.thread)

    def end(self) -> None:
        self._tasks.put(None)

    def _serve(self, check_running: Callable[[], None]) -> None:
        CHECK.set(check_running)
        while (task := self._tasks.get()) is not None:
            task()
            del task  # so that nothing of a batch stays referenced while the thread idles


class DaemonPool:
    """Runs tasks on up to `most` threads, which start on demand and end after `idle_seconds`.

    They are daemons, unlike an executor's, so a task that is stuck cannot hold up the exit.
    """

    def __init__(self, name: str, most: int, idle_seconds: float | None = None) -> None:
        self.name, self._most, self._idle_seconds = name, most, idle_seconds
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._threads = self._unfinished = 0
        self._is_stopping = False

    def submit(self, task: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            self._unfinished += 1
            self._tasks.put((future, task))
            if self._threads < min(self._unfinished, self._most):
                start_thread(threading.Thread(target=self._serve, name=self.name, daemon=True))
                self._threads += 1
        return future

    def stop(self) -> None:
        """Ends each thread after its current task, without waiting."""
        self._is_stopping = True
        self._tasks.put(None)

    def _serve(self) -> None:
        while True:
            try:
                item = self._tasks.get(timeout=self._idle_seconds)
            except Empty:
                with self._lock:
                    if self._tasks.empty():
                        self._threads -= 1
                        return
                continue
            if item is None or self._is_stopping:
                return self._tasks.put(None)  # for the next thread
            _run(*item)
            del item  # so that nothing of a batch stays referenced while the thread idles
            with self._lock:
                self._unfinished -= 1


def _run(future: Future[T], task: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:  # such as SystemExit, which is the caller's to handle
            future.set_exception(error)


class LookAhead(deque[T | Exception]):
    """A queue of items that were made ahead of their turn. An error is queued like an item."""

    def take(self) -> T:
        """Returns the first item, or raises it if it is an error."""
        if not isinstance(item := self.popleft(), Exception):
            return item
        try:
            raise item
        finally:
            del item  # or the traceback would form a cycle that holds the queue's owner

"""The threads that wait for the network. They end when idle, and never hold up an exit."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from stoker._util.forking import at_fork
from stoker._util.threads import CHECK, check_wanted

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 32
_IDLE_SECONDS = 3.0
_POLL_SECONDS = 0.05

_is_pooled = ContextVar("is_pooled", default=False)


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[futures.Future[Any], Callable[[], Any]]]
        self._tasks = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = self._unfinished = 0

    def submit(self, task: Callable[[], R]) -> "futures.Future[R]":
        future: futures.Future[R] = futures.Future()
        with self._lock:
            self._unfinished += 1
            self._tasks.put((future, task))
            if self._threads < min(self._unfinished, MOST_THREADS):
                threading.Thread(target=self._serve, name="stoker-storage", daemon=True).start()
                self._threads += 1
        return future

    def _serve(self) -> None:
        _is_pooled.set(True)
        while True:
            try:
                _run(*self._tasks.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                with self._lock:
                    if self._tasks.empty():
                        self._threads -= 1
                        return
            else:
                with self._lock:
                    self._unfinished -= 1


def _run(future: "futures.Future[R]", task: Callable[[], R]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)


_pool = _Pool()
submit = _pool.submit
at_fork(after_in_child=_pool.reset)


def wait(future: "futures.Future[Any]") -> None:
    """Gives up as soon as the user interrupts, or the calling thread's pipeline is closed."""
    while not future.done():
        check_wanted()
        futures.wait([future], _POLL_SECONDS)


def pause(seconds: float) -> None:
    """Sleeps, but gives up as `wait` does."""
    end = time.monotonic() + seconds
    while (rest := end - time.monotonic()) > 0:
        check_wanted()
        time.sleep(min(rest, _POLL_SECONDS))


def map_concurrently(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Raises the error of the first item that has one, and then abandons the others."""
    if _is_pooled.get():  # it might wait for ever for a free thread
        return list(map(function, items))
    is_over = threading.Event()

    def check_not_over() -> None:
        if is_over.is_set():
            raise futures.CancelledError

    def call(item: T) -> R:
        token = CHECK.set(check_not_over)
        try:
            check_wanted()
            return function(item)
        finally:
            CHECK.reset(token)

    try:
        results = []
        for future in [submit(partial(call, item)) for item in items]:
            wait(future)
            results.append(future.result())
        return results
    finally:
        is_over.set()


def interruptibly(task: Callable[[], R]) -> R:
    """Runs a task that may block in native code, where Ctrl-C would go unanswered."""
    return map_concurrently(lambda _: task(), [None])[0]

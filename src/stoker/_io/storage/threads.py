"""The threads that wait for the network. They end when idle, and never hold up an exit."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from functools import partial
from typing import Any, TypeVar

from stoker._util.forking import PerProcess
from stoker._util.threads import CHECK, DaemonPool, check_wanted

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 32
_IDLE_SECONDS = 3.0
_POLL_SECONDS = 0.05
_NAME = "stoker-storage"

_pool = PerProcess(partial(DaemonPool, _NAME, MOST_THREADS, _IDLE_SECONDS))


def submit(task: Callable[[], R]) -> "futures.Future[R]":
    return _pool.get().submit(task)


def wait(future: "futures.Future[Any]") -> None:
    """Waits for a future, until the user interrupts or the calling thread's pipeline is closed."""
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
    """Returns `function` of each item, computed on the pool's threads.

    It raises the error of the first item that has one, and then abandons the others.
    """
    if threading.current_thread().name == _NAME:  # it might wait for ever for a free thread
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

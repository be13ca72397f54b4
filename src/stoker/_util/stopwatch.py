"""Charges each thread's time to one account at a time, so nested work is never counted twice.

    outer = switch(account)
    try:
        ...
    finally:
        switch(outer)

That is spelt out where it is used, since a context manager would cost several times as much.
"""

import threading
from collections.abc import Callable
from time import perf_counter_ns


class Account:
    __slots__ = ("name", "nanoseconds")

    def __init__(self, name: str) -> None:
        self.name, self.nanoseconds = name, 0


# Is called at each switch, on its thread, with the account that ends, the one that begins, and the
# times at which the first began and ended.
Observer = Callable[[Account | None, Account | None, int, int], None]

OBSERVERS: list[Observer] = []
COMPILING = Account("compiling or loading a kernel")


class _Thread(threading.local):
    running: tuple[Account | None, int] = None, 0


_thread = _Thread()


def switch(account: Account | None) -> Account | None:
    """Charges this thread's time to `account` from now on, and returns the previous account."""
    (previous, since), now = _thread.running, perf_counter_ns()
    _thread.running = account, now
    if previous is not None:
        previous.nanoseconds += now - since
    for observer in OBSERVERS:
        observer(previous, account, since, now)
    return previous

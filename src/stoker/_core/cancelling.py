"""Lets long work, such as compiling or indexing, stop when nobody wants its result any more."""

from collections.abc import Callable
from contextvars import ContextVar

# A thread that works for another sets this to a function that raises once the other has given up.
CHECK: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def check_wanted() -> None:
    CHECK.get()()

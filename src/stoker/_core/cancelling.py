"""Lets long work, such as compiling or indexing, stop when nobody wants its result any more."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from itertools import pairwise
from traceback import walk_tb
from types import FrameType

from stoker._core.errors import PACKAGE

# A thread that works for another sets this to a function that raises once the other has given up.
CHECK: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def check_wanted() -> None:
    CHECK.get()()


def is_interruption(error: BaseException | None) -> bool:
    """Whether it is Ctrl-C or a signal handler's error, and so no fault of the work that it hit."""
    while isinstance(error, Exception):
        for (outer, _), (frame, _) in pairwise(walk_tb(error.__traceback__)):
            if not frame.f_code.co_filename.startswith(PACKAGE) and _was_given(frame, outer):
                return True
        error = error.__cause__
    return error is not None


def _was_given(frame: FrameType, outer: FrameType) -> bool:
    """A signal handler is known by an argument that is the frame that it interrupted."""
    names, rest, _, values = inspect.getargvalues(frame)
    more = values.get(rest or "")
    given = [*map(values.get, names), *(more if type(more) is tuple else ())]
    return any(it is outer for it in given)

"""Stopping work: when nobody wants its result any more, and when a signal interrupts it."""

import _thread
import inspect
import threading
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


def start_thread(thread: threading.Thread) -> None:
    """Has another thread start it, since Ctrl-C within `Thread.start` breaks its locks."""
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
    """Whether it is no fault of the work that it hit."""
    return interruption(error) is not None


def _was_given(frame: FrameType, outer: FrameType) -> bool:
    """A signal handler is known by an argument that is the frame that it interrupted."""
    names, rest, _, values = inspect.getargvalues(frame)
    more = values.get(rest or "")
    given = [*map(values.get, names), *(more if type(more) is tuple else ())]
    return any(it is outer for it in given)

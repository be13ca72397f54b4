"""Guards and handlers for a fork, on the systems that have one.

A child has only the thread that forked. A lock that another thread held then, in a codec, the
compiler or the import system, would stay taken for good. So our threads mark the stretches in which
they run such code, and a fork waits until they are outside those, and keeps them out.
"""

import logging  # noqa: F401, so that the lock which it takes for a fork is taken after our wait
import os
import sys
import time
import traceback
from collections.abc import Callable
from threading import Lock, get_ident
from typing import Generic, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

# The user's code may be waiting for the very thread that forks, so a fork waits only this long.
_PATIENCE_SECONDS = 10.0
_ALWAYS_AWAITED = ("importlib.", "stoker._jit.")  # modules that a thread may stay long in

_busy: set[int] = set()
_stuck: set[int] = set()  # threads that a fork has given up on, so the next need not wait
_gate = Lock()
_forker: int | None = None


class PerProcess(Generic[T]):
    """A value that a forked child makes afresh on first use, such as a lock or open files."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._value, self._process = make, make(), os.getpid()

    def get(self) -> T:
        if self._process != os.getpid():
            self._value, self._process = self._make(), os.getpid()
        return self._value


def unless_forked(function: Callable[P, object]) -> Callable[P, None]:
    """Returns a clean-up that runs in this process only, since a child lacks its threads."""
    process = os.getpid()

    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        if os.getpid() == process:
            function(*args, **kwargs)

    return guarded


def set_busy(is_busy: bool) -> bool:
    """Sets whether a fork must wait for this thread, and returns the previous setting."""
    was_busy = (me := get_ident()) in _busy
    if was_busy and not is_busy:
        _busy.discard(me)
        _stuck.discard(me)
    elif is_busy and not was_busy:
        _busy.add(me)
        while _forker not in (None, me):
            _busy.discard(me)
            with _gate:
                _busy.add(me)
    return was_busy


def at_fork(**handlers: Callable[[], object]) -> None:
    """Registers handlers as `os.register_at_fork` does. Busy threads are awaited first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)
        os.register_at_fork(before=_close_gate)


def _close_gate() -> None:
    global _forker
    if _forker == (me := get_ident()):
        return
    _gate.acquire()
    _forker, deadline = me, time.monotonic() + _PATIENCE_SECONDS
    while awaited := _busy - _stuck - {me}:
        if time.monotonic() > deadline:
            if any(map(_is_loading_code, awaited)):
                deadline = time.monotonic() + _PATIENCE_SECONDS
            else:
                _stuck.update(awaited)
        time.sleep(0.001)


def _is_loading_code(thread: int) -> bool:
    top = sys._current_frames().get(thread)
    frames = traceback.walk_stack(top) if top else ()
    return any(f.f_globals.get("__name__", "").startswith(_ALWAYS_AWAITED) for f, _ in frames)


def _open_gate() -> None:
    global _forker
    if _forker == get_ident():
        _forker = None
        _gate.release()


def _forget_threads() -> None:
    global _gate, _forker
    _gate, _forker = Lock(), None
    _busy.intersection_update({get_ident()})
    _stuck.clear()


at_fork(after_in_parent=_open_gate, after_in_child=_forget_threads)

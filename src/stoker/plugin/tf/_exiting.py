"""Lets TensorFlow's prefetching come to rest before Python ends.

A thread of TensorFlow's that enters Python while it is finalising never comes back, and an open
iterator's destructor then waits for that thread for ever.
"""

import atexit
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_QUIET_SECONDS, _PATIENCE_SECONDS = 0.5, 10.0

_calls: set[object] = set()
_last_call = -_QUIET_SECONDS


@contextmanager
def _call() -> Iterator[None]:
    global _last_call
    _calls.add(token := object())
    try:
        yield
    finally:
        _last_call = time.monotonic()
        _calls.discard(token)


def watched(elements: Iterable[Any]) -> Iterator[Any]:
    """The same elements; Python does not end while they are being taken."""
    iterator, end = iter(elements), object()
    while True:
        with _call():
            element = next(iterator, end)
        if element is end:
            return
        yield element


@atexit.register
def _wait_for_quiet() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (now := time.monotonic()) < deadline and (_calls or now < _last_call + _QUIET_SECONDS):
        time.sleep(0.02)

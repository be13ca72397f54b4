"""Lets one process fill a cache's entry while the others wait for it. This only saves time."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker._core.cancelling import check_wanted

_POLL_SECONDS = 0.05

if sys.platform == "win32":
    import msvcrt

    _Taken = PermissionError

    def _lock(descriptor: int, is_wanted: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if is_wanted else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    _Taken = BlockingIOError

    def _lock(descriptor: int, is_wanted: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if is_wanted else fcntl.LOCK_UN)


@contextmanager
def turn(path: Path | None, waits: bool = True) -> Iterator[bool]:
    """Whether this process is to make the entry now. Where locks do not work, all do."""
    try:
        descriptor = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR, 0o600) if path else None
    except OSError:
        descriptor = None
    if descriptor is None:
        yield True
        return
    try:
        while not (is_ours := _take(descriptor)) and waits:
            check_wanted()
            time.sleep(_POLL_SECONDS)
        yield is_ours
    finally:
        with suppress(OSError):  # closing is not enough if the process has forked meanwhile
            _lock(descriptor, False)
        os.close(descriptor)


def _take(descriptor: int) -> bool:
    try:
        _lock(descriptor, True)
    except OSError as error:
        return not isinstance(error, _Taken)
    return True

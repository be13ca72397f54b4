"""Cache folders, the locks on their entries, and atomic writes."""

import os
import secrets
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from stoker._util.threads import check_wanted

_POLL_SECONDS = 0.05


def private_folder(name: str) -> Path | None:
    """Returns the folder `name` under the first cache root where only this user can write to it."""
    for root in _roots():
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            return make_private(root / name)
    return None


def users_folder(parent: Path, name: str) -> Path:
    """Returns a folder in `parent` named with the user's id, since users may share it."""
    return parent / f"{name}-{getattr(os, 'getuid', str)()}"


def make_private(folder: Path) -> Path:
    """Creates the folder if it is missing. Raises OSError if it is unfit to hold a cache."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(folder) or not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} must belong to this user, and be writable by nobody else")
    return folder


def _roots() -> Iterator[Path]:
    if chosen := os.environ.get("STOKER_CACHE_DIR"):
        yield Path(chosen).absolute()
    if base := os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME"):
        yield Path(base, "stoker")
    with suppress(RuntimeError):  # no home
        yield Path.home() / ".cache" / "stoker"
    with suppress(FileNotFoundError):  # no temporary folder
        temporary = users_folder(Path(tempfile.gettempdir()), "stoker")
        if not temporary.exists() or _is_private(temporary):
            yield temporary


def _is_private(folder: Path) -> bool:
    if os.name != "posix":
        return True
    status = folder.lstat()
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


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
def entry_lock(path: Path | None, waits: bool = True) -> Iterator[bool]:
    """Locks a cache entry, and yields whether this process is to make it now.

    One process fills the entry while the others wait. That only saves time, so where locks do not
    work, all of them make it.
    """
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


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a hidden file, which replaces `path` if the block ends without an error."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with temporary.open("xb") as file:
            yield file
            flush_to_disk(file)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def flush_to_disk(file: BinaryIO) -> None:
    """Flushes the file to the disk, since a full disk may show only then."""
    file.flush()
    os.fsync(file.fileno())


def write_atomically(path: Path, contents: bytes) -> None:
    with replacing(path) as file:
        file.write(contents)

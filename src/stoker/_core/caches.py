"""Where things are kept from one run to the next."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def private_folder(name: str) -> Path | None:
    """That folder, under the first root where it is writable and nobody else can write to it."""
    for root in _roots():
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            return make_private(root / name)
    return None


def users_folder(parent: Path, name: str) -> Path:
    """Its name tells the users who share `parent` apart."""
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

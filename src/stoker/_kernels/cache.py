"""Compiles a kernel once for each machine, and keeps it on disk.

Numba's cache does not notice a change to a helper in another file, and its index is not safe
against processes that compile for different processors at once. So each combination of sources,
versions and processor gets a folder of its own, and within it there is nothing to confuse.
"""

import hashlib
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from stoker._core.caches import private_folder
from stoker._kernels.compiling import CHECKS_BOUNDS, COMPILER_OPTIONS, processor

_SIGNATURE = "int64(int64, int64, int64)"
_POLL_SECONDS = 0.05


def load(function: Callable[..., int], checkpoint: Callable[[], None]) -> Any:
    """The function as a Numba C callback."""
    with compiling(function.__name__, checkpoint) as folder:
        if folder is not None:
            for _ in range(2):
                try:
                    return _compile_cached(function, folder)
                except Exception:
                    # The entry may be damaged or the disk full. A real fault is raised below.
                    checkpoint()
                    shutil.rmtree(folder, ignore_errors=True)
        return numba.cfunc(_SIGNATURE, **COMPILER_OPTIONS)(function)


@contextmanager
def compiling(name: str, checkpoint: Callable[[], None]) -> Iterator[Path | None]:
    """Gives the caller the compiler, and the path for the named kernel if there is a cache."""
    root = cache_folder()
    folder = None if root is None else root / (name + "-checked" * CHECKS_BOUNDS.get())
    with (
        _exclusive(folder, checkpoint),
        global_compiler_lock,
        event.install_listener("numba:run_pass", _Progress(checkpoint)),
    ):
        yield folder


def stored(path: Path | None, make: Callable[[], bytes]) -> bytes:
    """The bytes kept at `path`, which are made anew if they are missing or damaged."""
    if path is None:
        return make()
    with suppress(OSError):
        digest, _, contents = path.read_bytes().partition(b"\n")
        if digest == hashlib.sha256(contents).hexdigest().encode():
            return contents
    contents = make()
    with suppress(OSError):
        path.write_bytes(hashlib.sha256(contents).hexdigest().encode() + b"\n" + contents)
    return contents


def _compile_cached(function: Callable[..., int], folder: Path) -> Any:
    folder.mkdir(exist_ok=True)  # if Numba cannot write here, it falls back to an unkeyed folder
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.cfunc(_SIGNATURE, cache=True, **COMPILER_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = previous


@cache
def cache_folder() -> Path | None:
    """This machine's folder, under the first root that is writable and that nobody else can write.

    What it holds is run as code, hence the care over who owns it.
    """
    return private_folder(_key())


def _key() -> str:
    digest = hashlib.sha256(repr((sys.version, numba.__version__, processor())).encode())
    kernels = Path(__file__).parent
    # Kernels take constants from `_core`.
    for source in sorted([*kernels.rglob("*.py"), *kernels.with_name("_core").glob("*.py")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


@contextmanager
def _exclusive(folder: Path | None, checkpoint: Callable[[], None]) -> Iterator[None]:
    """Lets one process compile while the others wait for its result. This only saves time."""
    try:
        import fcntl

        descriptor = os.open(f"{folder}.lock", os.O_CREAT | os.O_RDWR, 0o600) if folder else None
    except (ImportError, OSError):
        descriptor = None
    if descriptor is None:
        yield
        return
    try:
        with suppress(OSError):  # a file system without locks
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                checkpoint()
                time.sleep(_POLL_SECONDS)
        yield
    finally:
        with suppress(OSError):  # closing is not enough if the process has forked meanwhile
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


class _Progress(event.Listener):
    """Hears of each compiler pass, to announce the wait and to let the caller give up."""

    has_announced = False

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._checkpoint = checkpoint
        self._thread = threading.current_thread()

    def on_start(self, _: event.Event) -> None:
        if threading.current_thread() is not self._thread:
            return
        if not _Progress.has_announced:
            _Progress.has_announced = True
            kept = "done once" if cache_folder() else "set STOKER_CACHE_DIR to keep them"
            print(f"stoker: compiling kernels for this machine ({kept})", file=sys.stderr)
        self._checkpoint()

    def on_end(self, _: event.Event) -> None:
        pass

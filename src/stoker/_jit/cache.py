"""Compiles a kernel once for each machine, and keeps its machine code on disk.

Numba's own cache does not notice a change to a helper in another file, must be writable, and serves
only the very processor that filled it. So the code is kept here, in a folder for each combination
of sources, versions, Numba's settings and processor.
"""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
from numba.core import event

from stoker._jit import precompiled
from stoker._jit.compiling import CHECKS_BOUNDS, compiler_enabled, processor, settings
from stoker._util.files import entry_lock, private_folder
from stoker._util.threads import check_wanted

# The sources of all kernels and of the constants that they import. import-linter checks that.
_SOURCES = "_core/*.py", "_jit/**/*.py", "_compute/**/*.py", "_features/*/kernels/**/*.py"


def stored(name: str, make: Callable[[], bytes]) -> bytes:
    """Returns the cached code of that name, compiling it if it is missing or damaged."""
    name, folder = file_name(name), cache_folder()
    own = [] if folder is None else [folder / name]
    for path in *own, *(other / name for other in precompiled_folders()):
        if (code := read(path)) is not None:
            return code
    if folder is None:
        with _compiler():
            return make()
    with entry_lock(folder / name):
        if (code := read(folder / name)) is None:
            with _compiler():
                code = make()
            with suppress(OSError):
                (folder / name).write_bytes(sealed(code))
        return code


def file_name(name: str) -> str:
    return name + "-checked" * CHECKS_BOUNDS.get()


def sealed(code: bytes) -> bytes:
    """Returns the code behind a checksum, since a half-written file must never be run."""
    return hashlib.sha256(code).hexdigest().encode() + b"\n" + code


def read(path: Path) -> bytes | None:
    with suppress(OSError):
        contents = path.read_bytes()
        if sealed(code := contents.partition(b"\n")[2]) == contents:
            return code
    return None


@cache
def cache_folder() -> Path | None:
    """Returns this machine's folder, under the first root that only this user can write.

    What it holds is run as code, hence the care over who owns it.
    """
    return private_folder(_digest(repr((edition(), processor())).encode()))


@cache
def precompiled_folders() -> list[Path]:
    return precompiled.usable_folders(edition(), processor()[2])


@cache
def edition() -> str:
    """Returns a digest of all that decides a kernel's code, except the processor's model."""
    versions = sys.version_info[:2], numba.__version__, llvmlite.__version__
    facts = repr((versions, settings(), processor()[0]))
    root = Path(__file__).parents[1]
    sources = sorted(path for pattern in _SOURCES for path in root.glob(pattern))
    return _digest(b"".join([facts.encode(), *map(Path.read_bytes, sources)]))


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:20]


@contextmanager
def _compiler() -> Iterator[None]:
    with compiler_enabled(), event.install_listener("numba:run_pass", _Progress()):
        yield


class _Progress(event.Listener):
    """A listener for compiler passes, which announces the wait and lets the caller give up."""

    has_announced = False

    def __init__(self) -> None:
        self._thread = threading.current_thread()

    def on_start(self, _: event.Event) -> None:
        if threading.current_thread() is not self._thread:
            return
        if not _Progress.has_announced:
            _Progress.has_announced = True
            kept = "done once" if cache_folder() else "set STOKER_CACHE_DIR to keep them"
            print(f"stoker: compiling kernels for this machine ({kept})", file=sys.stderr)
        check_wanted()

    def on_end(self, _: event.Event) -> None:
        pass

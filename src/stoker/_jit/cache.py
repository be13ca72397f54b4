"""Compiles a kernel once for each machine, and keeps its machine code on disk.

Numba's own cache does not notice a change to a helper in another file, must be writable, and serves
only the very processor that filled it. So the code is kept here, in a folder for each combination
of Python, Numba, its settings and the processor. A file is named after its kernel's sources.
"""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite

from stoker._jit import precompiled
from stoker._jit.machine import CHECKS_BOUNDS, processor, settings
from stoker._util.files import entry_lock, private_folder


def stored(name: str, make: Callable[[], bytes]) -> bytes:
    """Returns the cached code of that name, compiling it if it is missing or damaged."""
    for path in _paths(name):
        if (code := read(path)) is not None:
            return code
    code = ensure(name, make, waits=True)
    assert code is not None
    return code


def has(name: str) -> bool:
    return any(map(os.path.exists, _paths(name)))


def _paths(name: str) -> list[Path]:
    return [it / file_name(name) for it in (cache_folder(), *precompiled_folders()) if it]


def ensure(name: str, make: Callable[[], bytes], waits: bool) -> bytes | None:
    """Returns the code from this machine's folder, or compiles it into there.

    If another process is compiling it, this waits for that, or else returns None.
    """
    path = None if (folder := cache_folder()) is None else folder / file_name(name)
    with entry_lock(path, waits) as is_ours:
        if not is_ours:
            return None
        if path is None or (code := read(path)) is None:
            from stoker._jit.compiling import interruptible

            with interruptible(announce):
                code = make()
            with suppress(OSError):
                if path is not None:
                    path.write_bytes(sealed(code))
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
    """Returns a digest of what decides a kernel's code, besides its sources and the processor."""
    spec = importlib.util.find_spec("numba")
    assert spec is not None and spec.origin is not None
    numba_version = Path(spec.origin).with_name("_version.py").read_bytes()
    versions = sys.version_info[:2], numba_version, llvmlite.__version__
    return _digest(repr((versions, settings(), processor()[0])).encode())


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:20]


@cache
def announce() -> None:
    """Says, once in a process, why there is a wait."""
    folder = cache_folder()
    kept = f"kept in {folder.parent}" if folder else "set STOKER_CACHE_DIR to keep them"
    print(f"stoker: compiling kernels that are new to this machine ({kept})", file=sys.stderr)

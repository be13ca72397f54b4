"""Compile all kernels now: for this machine, or into a folder for a container image."""

import argparse
import multiprocessing
import os
import platform
import re
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

from stoker._core.kernel import KERNELS, Kernel
from stoker._features import all_operators
from stoker._jit import precompiled
from stoker._jit.loading import recipe, runs_on
from stoker._util.cores import usable_cores
from stoker._util.files import write_atomically
from stoker._util.lazy import import_extra
from stoker.cli._terminal import count, tracked

_Capability = tuple[int, int]
_Task = tuple[Kernel, _Capability | None]

_MACHINE = platform.machine().lower()
_ARCHITECTURE = {"amd64": "x86_64", "arm64": "aarch64"}.get(_MACHINE, _MACHINE)
_FAMILIES = precompiled.FAMILIES.get(_ARCHITECTURE, {})
_MOST_JOBS = 8  # each compiler takes several hundred megabytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="FOLDER",
        help=f"for any user and any processor of a family; name it in {precompiled.VARIABLE} "
        "(default: this user's cache, for this very processor)",
    )
    parser.add_argument(
        "--cpu",
        action="append",
        choices=list(_FAMILIES),
        help="the family, with a FOLDER; may be repeated (default: "
        f"{precompiled.USUAL_FAMILY.get(_ARCHITECTURE)})",
    )
    parser.add_argument(
        "--gpu",
        action="append",
        default=[],
        type=_capability,
        metavar="X.Y",
        help="also for GPUs of this compute capability, which needs no GPU; may be repeated",
    )
    parser.add_argument(
        "--jobs", type=count, metavar="N", help=f"default: one for each core, up to {_MOST_JOBS}"
    )


def _capability(text: str) -> _Capability:
    if not (match := re.fullmatch(r"(\d+)\.(\d)", text)):
        raise argparse.ArgumentTypeError(f"must be like 9.0, got {text!r}")
    return int(match[1]), int(match[2])


def run(arguments: argparse.Namespace) -> None:
    if arguments.gpu:
        import_extra("cuda.bindings", "cuda13", "compiling for a GPU")
    all_operators()  # importing those declares their kernels
    tasks: list[_Task] = [(it, None) for it in KERNELS.values() if runs_on(it, "cpu")]
    tasks += [(it, gpu) for gpu in arguments.gpu for it in KERNELS.values() if runs_on(it, "gpu")]
    jobs = arguments.jobs or min(usable_cores(), _MOST_JOBS)
    if arguments.folder is None:
        if arguments.cpu:
            raise ValueError("`--cpu` goes with a FOLDER; the cache is for this very processor")
        print(f"{len(tasks)} kernels are in {_compile_all(tasks, jobs, None, None)}")
        return
    if not _FAMILIES:
        raise ValueError(f"no families of {_ARCHITECTURE} processors are known; give no FOLDER")
    root = arguments.folder.absolute()
    for family in dict.fromkeys(arguments.cpu or [precompiled.USUAL_FAMILY[_ARCHITECTURE]]):
        print(f"{len(tasks)} kernels are in {_compile_all(tasks, jobs, root, family)}")
    print(f"To use them, set {precompiled.VARIABLE}={root}")


def _compile_all(tasks: list[_Task], jobs: int, root: Path | None, family: str | None) -> Path:
    # New processes, since Numba settles on a processor when it is imported.
    spawning = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, spawning, _start_compiler, (family,))
    try:
        results = pool.map(partial(_compile, root, family), tasks)
        [folder] = set(tracked(results, f"compiling for {family or 'this machine'}", len(tasks)))
    except BrokenProcessPool:
        raise OSError("a compiler was killed; if memory ran out, pass fewer `--jobs`") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return folder


def _start_compiler(family: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # ends at once, and without a traceback
    if family is not None:
        features = ",".join(f"+{name}" for name in _FAMILIES[family])
        os.environ.update(NUMBA_CPU_NAME=family, NUMBA_CPU_FEATURES=features)


def _compile(root: Path | None, family: str | None, task: _Task) -> Path:
    """Returns the folder that the kernel is in."""
    from stoker._jit import cache
    from stoker._jit.compiling import compiler_enabled

    if root is None or family is None:
        if (folder := cache.cache_folder()) is None:
            raise OSError("no cache is writable; set STOKER_CACHE_DIR")
    else:
        folder = root / cache.edition() / family
        _make_readable_folder(folder)
    name, make = recipe(*task)
    if cache.read(path := folder / cache.file_name(name)) is None:
        with compiler_enabled():
            write_atomically(path, cache.sealed(make()))
        path.chmod(0o644)
    return folder


def _make_readable_folder(folder: Path) -> None:
    """Creates a folder and its parents, readable by every user whatever the umask."""
    if not folder.is_dir():
        _make_readable_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)

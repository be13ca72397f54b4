"""Loads a kernel's machine code, compiling it on first use. Importing this loads no Numba."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

from stoker._core.kernel import Kernel
from stoker._jit.sources import Sources, sources_of
from stoker._util.stopwatch import COMPILING, switch

_PROTOTYPE = (ctypes.c_int64,) * 4
ReleasingGil = ctypes.CFUNCTYPE(*_PROTOTYPE)
_HoldingGil = ctypes.PYFUNCTYPE(*_PROTOTYPE)

# Kernels read files with POSIX calls. Where there are none, Python reads instead.
CAN_READ_FILES = os.name == "posix"


class LoadedKernel(NamedTuple):
    """A kernel's code for the CPU, ready to call."""

    address: int
    call: Callable[[int, int, int], int]  # keeps the GIL, which could take 5 ms to get back
    code: Any


_loaded: dict[str, LoadedKernel] = {}
_loading: list[int] = []  # the process of each load that is under way


def load(kernel: Kernel) -> LoadedKernel:
    """Returns a kernel's code for the CPU."""
    if (name := kernel.name) not in _loaded:
        code = _link(kernel)
        # Threads may race to here, and code that one of them is running must not be dropped.
        _loaded.setdefault(name, LoadedKernel(code.address, _HoldingGil(code.address), code))
    return _loaded[name]


def prepare(kernels: Iterable[Kernel]) -> None:
    """Compiles, on all cores, those of the kernels that are not in the cache."""
    wanted = {it.name: it for it in kernels if it.name not in _loaded and runs_on(it, "cpu")}
    if len(wanted) > 1:
        with _compiling():
            from stoker._jit.parallel import compile_missing

            longest_first = sorted(wanted.values(), key=lambda it: -_cpu_sources(it).size)
            compile_missing(list(map(recipe, longest_first)))


def prepare_for_gpu(kernels: Sequence[Kernel], capability: tuple[int, int]) -> None:
    """Does what `prepare` does, for `gpu_code`."""
    if len(kernels) > 1:
        with _compiling():
            from stoker._jit.parallel import compile_missing

            compile_missing([recipe(kernel, capability) for kernel in kernels])


def is_loading() -> bool:
    """Whether a thread of this process is importing Numba or holds its compiler."""
    return os.getpid() in _loading


def _link(kernel: Kernel) -> Any:
    with _compiling():
        from stoker._jit.cache import stored
        from stoker._jit.machine import link

        return link(stored(*recipe(kernel)))


@contextmanager
def _compiling() -> Iterator[None]:
    process = os.getpid()
    if set(_loading) - {process}:  # the compiler's locks belong to a thread that is not here
        raise RuntimeError(
            "this process was forked while kernels were being loaded; fork before the first "
            "`run` or after it, or start processes with 'spawn'"
        )
    _loading.append(process)
    outer = switch(COMPILING)
    try:
        yield
    finally:
        _loading.remove(process)
        switch(outer)


@cache
def gpu_code(kernel: Kernel, capability: tuple[int, int]) -> bytes:
    """Returns a module for GPUs of that compute capability. Its entry has the kernel's name."""
    from stoker._jit.cache import stored

    return stored(*recipe(kernel, capability))


def runs_on(kernel: Kernel, device: str) -> bool:
    """Whether a kernel has a version for "cpu" or for "gpu" on this system."""
    version = kernel.cpu or kernel.reference if device == "cpu" else kernel.gpu_version
    return bool(version) and (CAN_READ_FILES or not kernel.reads_files)


def recipe(
    kernel: Kernel, capability: tuple[int, int] | None = None
) -> tuple[str, Callable[[], bytes]]:
    """Returns the code's cache name and a function that compiles it, for the CPU or a GPU."""
    if capability is not None:
        from stoker._jit.assembling import code_name

        name = f"{code_name(kernel.name, capability)}-{_gpu_digest(kernel)}"
        return name, partial(_cubin, kernel, capability)
    return f"{kernel.name}-{_cpu_sources(kernel).digest}", partial(_object_code, kernel)


@cache
def _cpu_sources(kernel: Kernel) -> Sources:
    return sources_of(kernel, kernel.cpu or kernel.reference or "", "stoker._jit.entries")


def _object_code(kernel: Kernel) -> bytes:
    from stoker._jit.compiling import object_code
    from stoker._jit.entries import cpu_entry

    return object_code(cpu_entry(kernel))


@cache
def _gpu_digest(kernel: Kernel) -> str:
    return sources_of(kernel, kernel.gpu_version or "", "stoker._jit.cuda").digest


def ptx_recipe(kernel: Kernel) -> tuple[str, Callable[[], bytes]]:
    """Returns `recipe` for the PTX, which serves every GPU."""
    return f"{kernel.name}-ptx-{_gpu_digest(kernel)}", partial(_ptx, kernel)


def _ptx(kernel: Kernel) -> bytes:
    from stoker._jit.cuda import compile_ptx

    return compile_ptx(kernel).encode()


def _cubin(kernel: Kernel, capability: tuple[int, int]) -> bytes:
    from stoker._jit.assembling import assemble
    from stoker._jit.cache import stored

    return assemble(stored(*ptx_recipe(kernel)).decode(), capability).cubin

"""Finds kernels by name, compiling each on first use. Importing this loads no Numba."""

import ctypes
import importlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

_PROTOTYPE = (ctypes.c_int64,) * 4
ReleasingGil = ctypes.CFUNCTYPE(*_PROTOTYPE)
_HoldingGil = ctypes.PYFUNCTYPE(*_PROTOTYPE)

# A compilation calls this often. A thread may set it to a function that raises, to give up.
CHECKPOINT: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)

_MODULES = {
    "control": "driver",
    "read_file": "files",
    "read_jpeg_header": "jpeg.header",
    "decode_jpeg": "jpeg.decode",
    "draw_windows": "windows",
    "copy": "copy",
    "resample": "resample",
    "copy_plainly": "plain",
    "resample_plainly": "plain",
}


class Kernel(NamedTuple):
    address: int
    call: Callable[[int, int, int], int]  # keeps the GIL, which could take 5 ms to get back
    code: Any


_loaded: dict[str, Kernel] = {}


def kernel(name: str) -> Kernel:
    if name not in _loaded:
        from stoker._kernels.cache import load

        module = importlib.import_module(f"stoker._kernels.{_MODULES[name]}")
        code = load(getattr(module, name), CHECKPOINT.get())
        # Threads may race to here, and code that one of them is running must not be dropped.
        _loaded.setdefault(name, Kernel(code.address, _HoldingGil(code.address), code))
    return _loaded[name]

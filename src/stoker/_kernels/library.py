"""Finds kernels by name, compiling each on first use. Importing this loads no Numba."""

import importlib
from collections.abc import Callable
from typing import Any

_MODULES = {
    "control": "driver",
    "read_file": "files",
    "read_jpeg_header": "jpeg.header",
    "decode_jpeg": "jpeg.decode",
    "copy": "copy",
    "resample": "resample",
    "copy_plainly": "plain",
    "resample_plainly": "plain",
}
_loaded: dict[str, Any] = {}


def kernel_address(name: str, checkpoint: Callable[[], None] = lambda: None) -> int:
    """The address of a kernel. A compilation calls `checkpoint` often; it may raise to give up."""
    if name not in _loaded:
        from stoker._kernels.cache import load

        module = importlib.import_module(f"stoker._kernels.{_MODULES[name]}")
        # Threads may race to here, and code that one of them is running must not be dropped.
        _loaded.setdefault(name, load(getattr(module, name), checkpoint))
    return _loaded[name].address

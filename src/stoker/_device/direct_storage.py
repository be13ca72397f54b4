"""Reading files straight into a GPU's memory, through kvikio's GPUDirect Storage."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from stoker._device.driver import ReadRequest

_MOST_OPEN = 64


@dataclass
class Kvikio:
    library: Any
    on_device: Callable[[], AbstractContextManager[Any]]

    @classmethod
    def find(cls, on_device: Callable[[], AbstractContextManager[Any]]) -> "Kvikio | None":
        """None also where kvikio would copy through the host, which the workers do as well."""
        try:
            import kvikio.cufile_driver
            import kvikio.defaults

            with on_device():
                if kvikio.defaults.is_compat_mode_preferred():
                    return None
                is_direct = kvikio.cufile_driver.get("is_gds_available")
        except (ImportError, OSError, RuntimeError):
            return None
        return cls(kvikio, on_device) if is_direct else None

    def read(self, requests: Sequence[ReadRequest]) -> list[bool]:
        results: list[bool] = []
        for first in range(0, len(requests), _MOST_OPEN):
            some = requests[first : first + _MOST_OPEN]
            with self.on_device(), ExitStack() as files:
                reads = [self._start(request, files) for request in some]
                results += map(_is_complete, reads, some)
        return results

    def _start(self, request: ReadRequest, files: ExitStack) -> Any:
        described = {
            "version": 3,
            "data": (request.address, False),
            "shape": (request.size,),
            "typestr": "|u1",
        }
        with suppress(OSError, RuntimeError):  # the host will try, and explain
            if os.path.getsize(request.path) == request.file_size:
                file = files.enter_context(self.library.CuFile(request.path, "r"))
                target = SimpleNamespace(__cuda_array_interface__=described)
                return file.pread(target, request.size, request.offset)
        return None


def _is_complete(read: Any, request: ReadRequest) -> bool:
    try:
        return read is not None and read.get() == request.size
    except (OSError, RuntimeError):
        return False

"""Reads files straight into a GPU's memory, by GPUDirect Storage through kvikio."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any

from stoker._device.driver import Driver, NoGpuError, ReadRequest

_MOST_OPEN = 64
_PAGE = 4096  # a read is direct only if its offset, size and address are multiples of this


class Kvikio:
    """A `FileReader`. It reads whole pages into a buffer, and copies from there on the device.

    It reads on a stream of its own, since kvikio's other calls first wait for the default stream,
    which is where most programs train.
    """

    def __init__(self, driver: Driver) -> None:
        """Raises NoGpuError if kvikio is missing, or would copy through the host too."""
        try:
            import kvikio.cufile_driver
            import kvikio.defaults

            with driver.current():
                is_direct = not kvikio.defaults.is_compat_mode_preferred()
                is_direct = is_direct and kvikio.cufile_driver.get("is_gds_available")
        except (ImportError, OSError, RuntimeError) as error:
            raise NoGpuError(f"kvikio is not usable: {error}") from error
        if not is_direct:
            raise NoGpuError("kvikio finds no GPUDirect Storage on this machine")
        self._library, self._driver, self._stream = kvikio, driver, driver.new_stream()

    def read(self, requests: Sequence[ReadRequest]) -> list[str | None]:
        refusals: list[str | None] = []
        for first in range(0, len(requests), _MOST_OPEN):
            refusals += self._read_together(requests[first : first + _MOST_OPEN])
        return refusals

    def _read_together(self, requests: Sequence[ReadRequest]) -> list[str | None]:
        sizes = [_whole_pages(it.offset % _PAGE + it.size) for it in requests]
        try:
            buffer = self._driver.allocate(sum(sizes) + _PAGE)
        except MemoryError:
            return ["the GPU has no room for a buffer of whole pages"] * len(requests)
        address, reads = _whole_pages(buffer.address), []
        with self._driver.current(), ExitStack() as files:
            try:
                for request, size in zip(requests, sizes, strict=True):
                    reads.append((request, address, self._start(request, address, size, files)))
                    address += size
                return [self._finish(*read) for read in reads]
            finally:  # the files and the buffer must outlive the stream's work
                self._driver.record(self._stream).synchronize()

    def _start(self, request: ReadRequest, address: int, size: int, files: ExitStack) -> Any:
        """Returns the read's future, or why it could not start."""
        described = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}
        pages = SimpleNamespace(__cuda_array_interface__=described)
        try:
            if os.path.getsize(request.path) != request.file_size:
                return "the file has changed"
            file = files.enter_context(self._library.CuFile(request.path, "r"))
            return file.raw_read_async(pages, self._stream, size, request.offset // _PAGE * _PAGE)
        except (OSError, RuntimeError) as error:
            return f"kvikio failed: {error}"

    def _finish(self, request: ReadRequest, address: int, read: Any) -> str | None:
        if isinstance(read, str):
            return read
        skipped = request.offset % _PAGE
        try:
            if read.check_bytes_done() < skipped + request.size:
                return "kvikio read too few bytes"
        except (OSError, RuntimeError) as error:
            return f"kvikio failed: {error}"
        self._driver.copy(request.address, address + skipped, request.size, self._stream)
        return None


def _whole_pages(size: int) -> int:
    return size + -size % _PAGE

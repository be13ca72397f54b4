"""Opens nvJPEG's hardware back end, and owns its handles.

What must outlive a call
------------------------
The engine may read a batch's files, arrays and settings, and use its state, until the stream has
passed the call. So there are two states, each with arrays and settings of its own, and one is used
again only when its last batch is done. The engine may also write before the stream's earlier work
has run. That is safe here, since `Gpu` hands out no memory that queued work still uses.
"""

import ctypes
import os
import threading
import weakref
from collections import deque
from typing import Any

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.kernel import fill, table_of
from stoker._device.driver import Driver, Event, NoGpuError
from stoker._device.nvjpeg import CALL, CHECK, DECODE, DRIVE_NVJPEG_KERNEL, FUNCTIONS, IMAGE
from stoker._jit.loading import ReleasingGil, load

# These are from nvjpeg.h.
_HARDWARE, _WITH_INTERPOLATION, _CSS_444 = 3, 1 << 5, 0
_FORMATS = {"GRAY": 2, "RGB": 5, "BGR": 6}
_STATUSES = (
    *("SUCCESS", "NOT_INITIALIZED", "INVALID_PARAMETER", "BAD_JPEG", "JPEG_NOT_SUPPORTED"),
    *("ALLOCATOR_FAILURE", "EXECUTION_FAILED", "ARCH_MISMATCH", "INTERNAL_ERROR"),
    *("IMPLEMENTATION_NOT_SUPPORTED", "INCOMPLETE_BITSTREAM"),
)
_NO_ENGINE = _STATUSES.index("ARCH_MISMATCH")


def load_library() -> Any:
    """Returns nvJPEG, from its wheel, conda or the CUDA toolkit. Raises NoGpuError."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib  # CuPy depends on it

        return ctypes.CDLL(load_nvidia_dynamic_lib("nvjpeg").abs_path)
    except (ImportError, OSError, RuntimeError) as error:
        problem = str(error).partition("\n")[0]
        raise NoGpuError(f"nvJPEG cannot be loaded ({problem})") from error


def version() -> int:
    """Returns nvJPEG's version, as 12040 for 12.4.0, or -1 if it is not installed."""
    try:
        library, parts = load_library(), [ctypes.c_int() for _ in range(3)]
    except NoGpuError:
        return -1
    for kind, part in enumerate(parts):
        library.nvjpegGetProperty(kind, ctypes.byref(part))
    return 1000 * parts[0].value + 10 * parts[1].value + parts[2].value


def open_decoder(driver: Driver, fancy_upsampling: bool) -> "NvJpeg | None":
    """Does what `Driver.jpeg_decoder` does."""
    library, handle = load_library(), ctypes.c_void_p()
    flags = _WITH_INTERPOLATION if fancy_upsampling else 0
    try:
        with driver.current():
            status = library.nvjpegCreateEx(_HARDWARE, None, None, flags, ctypes.byref(handle))
            if status == _NO_ENGINE:
                return None
            _require(status)
            decoder = NvJpeg(driver, library, handle)
            return decoder if decoder.start() else None
    except AttributeError as error:
        raise NoGpuError(f"nvJPEG is too old ({error})") from error


def _require(status: int) -> None:
    if status:
        raise NoGpuError(f"nvJPEG cannot start ({_named(status)})")


def _named(status: int) -> str:
    return f"NVJPEG_STATUS_{_STATUSES[status]}" if 0 <= status < len(_STATUSES) else str(status)


class _Lane:
    """A parser or a state, with the settings and arrays that go with it."""

    def __init__(self, call: Array) -> None:
        self.call, self.handle = call.copy(), ctypes.c_void_p()
        self.settings = np.zeros(0, np.int64)
        self.last_use: Event | None = None

    def make_room(self, count: int) -> None:
        if count > len(self.settings):
            self.settings = np.pad(self.settings, (0, 2 * count - len(self.settings)))
            self._arrays = [np.zeros(2 * count, kind) for kind in (np.int64, np.int64, IMAGE)]
            files, sizes, images = map(address_of, self._arrays)
            settings = address_of(self.settings)
            fill(self.call, settings=settings, files=files, sizes=sizes, images=images)

    def wait(self) -> None:
        if self.last_use is not None and not self.last_use.done:
            self.last_use.synchronize()


class NvJpeg:
    """A `JpegDecoder`. One thread may check while another decodes."""

    def __init__(self, driver: Driver, library: Any, handle: ctypes.c_void_p) -> None:
        self._driver, self._library, self._handle = driver, library, handle
        call = table_of(CALL, 1, handle=handle.value)
        self._parser, self._states = _Lane(call), deque([_Lane(call), _Lane(call)])
        self._checking, self._decoding = threading.Lock(), threading.Lock()
        owned = driver, library, handle, self._parser, list(self._states), os.getpid()
        weakref.finalize(self, _destroy, *owned).atexit = False

    def start(self) -> bool:
        """Creates the parser and the states. Returns False if the GPU has no engine."""
        library, handle, engines, cores = self._library, self._handle, *map(ctypes.c_uint, (0, 0))
        _require(library.nvjpegGetHardwareDecoderInfo(handle, *map(ctypes.byref, (engines, cores))))
        if not engines.value:
            return False
        _require(library.nvjpegJpegStreamCreate(handle, ctypes.byref(self._parser.handle)))
        fill(self._parser.call, parser=self._parser.handle.value)
        for lane in self._states:
            _require(library.nvjpegJpegStateCreate(handle, ctypes.byref(lane.handle)))
            fill(lane.call, state=lane.handle.value)
            # However small the hint, it makes the library pool its memory. Failing costs only that.
            hint = engines.value * cores.value, 1, 1, _CSS_444, _FORMATS["RGB"]
            library.nvjpegDecodeBatchedPreAllocate(handle, lane.handle, *hint)
        for name in FUNCTIONS:
            address = ctypes.cast(getattr(library, f"nvjpeg{name}"), ctypes.c_void_p).value
            for lane in self._parser, *self._states:
                lane.call[name] = address
        return True

    def check(self, requests: Array, colours: str) -> Array:
        verdicts = np.empty(len(requests), np.int64)
        with self._checking:
            self._parser.make_room(1)
            self._parser.call["verdicts"] = address_of(verdicts)
            if self._run(self._parser, CHECK, requests, colours):
                raise RuntimeError("the kernel that calls nvJPEG was aborted")
        return verdicts

    def decode(self, requests: Array, colours: str, stream: int) -> str | None:
        with self._decoding:
            self._states.rotate()
            lane = self._states[0]
            lane.wait()
            lane.make_room(len(requests))
            lane.call["stream"] = stream
            try:
                status = self._run(lane, DECODE, requests, colours)
            finally:  # also after a failure, since part of the work may be queued
                lane.last_use = self._driver.record(stream)
        return f"nvJPEG failed on its batch ({_named(status)})" if status else None

    def _run(self, lane: _Lane, command: int, requests: Array, colours: str) -> int:
        call = fill(lane.call, requests=address_of(requests), count=len(requests))
        fill(call, format=_FORMATS[colours], channels=1 if colours == "GRAY" else 3)
        kernel = ReleasingGil(load(DRIVE_NVJPEG_KERNEL).address)
        with self._driver.current():
            return kernel(address_of(call), command, 0)


def _destroy(
    driver: Driver, library: Any, handle: object, parser: _Lane, states: list[_Lane], process: int
) -> None:
    if os.getpid() != process:
        return
    with driver.current():
        for lane in parser, *states:
            lane.wait()
            for settings in filter(None, lane.settings.tolist()):
                library.nvjpegDecodeParamsDestroy(ctypes.c_void_p(settings))
            if lane.handle and lane is parser:
                library.nvjpegJpegStreamDestroy(lane.handle)
            elif lane.handle:
                library.nvjpegJpegStateDestroy(lane.handle)
        library.nvjpegDestroy(handle)

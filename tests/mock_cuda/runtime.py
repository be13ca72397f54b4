"""The mock's two devices. Its methods have the names of CuPy's wrappers, or of the driver's API."""

import ctypes
import itertools
import mmap
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

import emulated_kernels
import numpy as np

from stoker._core.arrays import address_of

NAME = "mock of CUDA"

_LEGACY, _PER_THREAD = 1, 2
_GLOBAL, _RELAXED = 0, 2  # modes of capture
_FIRST_CONTEXT = 0xC0
_CAPACITY = 8 << 30
_INVALID_VALUE, _NO_MEMORY, _INVALID_HANDLE, _UNSUPPORTED_IN_CAPTURE = 1, 2, 400, 900
_HOST, _DEVICE = 1, 2  # types of memory


class Stream(NamedTuple):
    device: int
    flags: int
    priority: int


class Recording(NamedTuple):
    time: float
    is_captured: bool


class _Thread(threading.local):
    def __init__(self):
        self.contexts, self.capture_mode = [], _GLOBAL


def _write(address, value, kind=ctypes.c_int):
    kind.from_address(address).value = value
    return 0


class MockRuntime:
    def __init__(self):
        self.contexts = set()  # the devices that have one
        self.memory, self.pinned = {}, {}  # by address
        self.streams, self.events, self.modules = {}, {}, {}  # by handle
        self.recorded, self.waiting = set(), set()  # the streams that have had an event, or a wait
        self.kernels = {}  # by name
        self.log = []  # of loads and launches
        self.faults = []  # also of destructors, whose errors Python only prints
        self._functions, self._recordings, self._captures = {}, {}, set()
        self._thread, self._handles = _Thread(), itertools.count(0x1000, 16)

    @contextmanager
    def capturing(self, stream):
        """Captures a graph in the global mode, as PyTorch does."""
        self._captures.add(stream)
        try:
            yield
        finally:
            self._captures.remove(stream)

    def _fail(self, status, text):
        from cupy_backends.cuda.api.runtime import CUDARuntimeError

        self.faults.append(text)
        raise CUDARuntimeError(status)

    def _device(self):
        """Returns the current device. Like CUDA's runtime, it creates a context if it has none."""
        if not self._thread.contexts:
            self.setDevice(0)
        return self._thread.contexts[-1] - _FIRST_CONTEXT

    def _unsafe(self, call):
        """Checks a call that a capture forbids."""
        if self._captures and self._thread.capture_mode != _RELAXED:
            self._fail(_UNSUPPORTED_IN_CAPTURE, f"{call} broke a capture")
        return self._device()

    def _stream(self, handle):
        """Checks a stream, and returns its handle."""
        device = self._device()
        if handle > _PER_THREAD and handle not in self.streams:
            self._fail(_INVALID_HANDLE, "a stream was used after it was destroyed")
        if handle > _PER_THREAD and self.streams[handle].device != device:
            self._fail(_INVALID_HANDLE, "a stream was used on another device")
        return handle or _LEGACY

    def _new(self, table, value):
        table[handle := next(self._handles)] = value
        return handle

    def _drop(self, table, handle):
        self._device()
        if table.pop(handle, None) is None:
            self._fail(_INVALID_HANDLE, "something was freed twice")

    # Devices and contexts

    def getDeviceCount(self):
        return 2

    def getDevice(self):
        return (self._thread.contexts or [_FIRST_CONTEXT])[-1] - _FIRST_CONTEXT

    def setDevice(self, device):
        self.contexts.add(device)
        self._thread.contexts[-1:] = [_FIRST_CONTEXT + device]

    def _ensure_context(self):
        self._device()

    def getDeviceProperties(self, device):
        return {"name": NAME.encode(), "major": 9, "minor": 0, "multiProcessorCount": 132}

    def deviceGetAttribute(self, attribute, device):
        return {75: 9}.get(attribute, 0)  # the compute capability's major number

    def driverGetVersion(self):
        return 13000

    runtimeGetVersion = driverGetVersion

    def deviceSynchronize(self):
        self._unsafe("synchronising the device")

    def cuInit(self, *_):
        return 0

    def cuDeviceGetCount(self, count, *_):
        return _write(count, self.getDeviceCount())

    def cuDeviceGet(self, device, number, _):
        return _write(device, number & 0xFF)

    def cuDevicePrimaryCtxRetain(self, context, device, _):
        self.contexts.add(device & 0xFF)
        return _write(context, _FIRST_CONTEXT + (device & 0xFF), ctypes.c_void_p)

    def cuDevicePrimaryCtxGetState(self, device, flags, is_active):
        return _write(flags, 0) or _write(is_active, device & 0xFF in self.contexts)

    def cuCtxGetCurrent(self, context, *_):
        return _write(context, (self._thread.contexts or [0])[-1], ctypes.c_void_p)

    def cuCtxPushCurrent_v2(self, context, *_):
        if context - _FIRST_CONTEXT not in self.contexts:
            self.faults.append("a context that does not exist was pushed")
            return _INVALID_VALUE
        self._thread.contexts.append(context)
        return 0

    def cuCtxPopCurrent_v2(self, context, *_):
        return _write(context, self._thread.contexts.pop(), ctypes.c_void_p)

    def cuCtxDestroy_v2(self, *_):
        self.faults.append("a primary context was destroyed")
        return 0

    def cuThreadExchangeStreamCaptureMode(self, mode, *_):
        given = ctypes.c_int.from_address(mode)
        given.value, self._thread.capture_mode = self._thread.capture_mode, given.value
        return 0

    def cuGetErrorName(self, status, text, _):
        return _write(text, b"MOCK_ERROR", ctypes.c_char_p)

    cuGetErrorString = cuGetErrorName

    # Memory

    def _allocate(self, table, size):
        from cupy_backends.cuda.api.runtime import CUDARuntimeError

        self._unsafe("allocating")
        if size + sum(map(len, list(table.values()))) > _CAPACITY:
            raise CUDARuntimeError(_NO_MEMORY)
        memory = np.frombuffer(mmap.mmap(-1, size + 512), np.uint8)[512:]  # not a whole page
        memory[:] = 0xCD
        table[address_of(memory)] = memory
        return address_of(memory)

    def malloc(self, size):
        return self._allocate(self.memory, size)

    def hostAlloc(self, size, flags):
        return self._allocate(self.pinned, size)

    def free(self, address):
        self._unsafe("freeing")
        self._drop(self.memory, address)

    def freeHost(self, address):
        self._unsafe("freeing")
        self._drop(self.pinned, address)

    def memGetInfo(self):
        self._device()
        return _CAPACITY - sum(map(len, list(self.memory.values()))), _CAPACITY

    @staticmethod
    def _holds(table, address, size):
        return any(at <= address <= at + len(it) - size for at, it in list(table.items()))

    def pointerGetMemoryType(self, address):
        is_pinned = self._holds(self.pinned, address, 1)
        return _DEVICE if self._holds(self.memory, address, 1) else _HOST * is_pinned

    def pointerGetAttributes(self, address):
        from cupy_backends.cuda.api.runtime import PointerAttributes

        return PointerAttributes(self._device(), address, 0, self.pointerGetMemoryType(address))

    def memcpyAsync(self, target, source, size, kind, stream):
        self._stream(stream)
        if not any(self._holds(self.memory, address, size) for address in (target, source)):
            self._fail(_INVALID_VALUE, "a copy had neither end in the device's memory")
        ctypes.memmove(target, source, size)

    def memcpy(self, target, source, size, kind):
        self.memcpyAsync(target, source, size, kind, _LEGACY)

    def memsetAsync(self, address, value, size, stream):
        self._stream(stream)
        ctypes.memset(address, value, size)

    # Streams and events

    def streamCreateWithPriority(self, flags, priority):
        return self._new(self.streams, Stream(self._device(), flags, priority))

    def streamDestroy(self, stream):
        self._drop(self.streams, stream)

    def streamSynchronize(self, stream):
        self._unsafe("waiting for a stream")
        self._stream(stream)

    def streamIsCapturing(self, stream):
        return self._stream(stream) in self._captures

    def streamWaitEvent(self, stream, event, flags=0):
        self._recording(event)
        self.waiting.add(self._stream(stream))

    def eventCreateWithFlags(self, flags):
        return self._new(self.events, (self._device(), flags))

    def eventDestroy(self, event):
        self._drop(self.events, event)
        self._recordings.pop(event, None)

    def eventRecord(self, event, stream):
        stream = self._stream(stream)
        if self.events.get(event, [None])[0] != self._device():
            self._fail(_INVALID_HANDLE, "an event was recorded on another device, or is destroyed")
        self.recorded.add(stream)
        self._recordings[event] = Recording(time.perf_counter(), stream in self._captures)

    def _recording(self, event):
        if event not in self._recordings:
            self._fail(_INVALID_HANDLE, "an event was used after it was destroyed")
        return self._recordings[event]

    def eventQuery(self, event):
        self._unsafe("querying an event")
        if self._recording(event).is_captured:
            self._fail(_UNSUPPORTED_IN_CAPTURE, "an event that is part of a graph was queried")
        return 0

    def eventSynchronize(self, event):
        self.eventQuery(event)

    def eventElapsedTime(self, start, end):
        return 1000 * (self._recording(end).time - self._recording(start).time)

    # Kernels

    def moduleLoadData(self, image):
        if not image.lstrip().startswith((b"\x7fELF", b".version")):
            self._fail(_INVALID_VALUE, "a module is neither machine code nor PTX")
        return self._new(self.modules, (self._unsafe("loading a module"), image))

    def moduleUnload(self, module):
        self._drop(self.modules, module)

    def moduleGetFunction(self, module, name):
        if name.encode() not in self.modules[module][1]:
            self._fail(_INVALID_VALUE, f"the module has no function {name}")
        self.log.append(("load", name))
        return self._new(self._functions, (module, name))

    def launchKernel(self, function, x, y, z, block, block_y, block_z, shared, stream, values, _):
        self._stream(stream)
        module, name = self._functions[function]
        if self.modules.get(module, [None])[0] != self._device():
            self._fail(_INVALID_HANDLE, f"{name} is not loaded on this device")
        if name == "spin":  # which `RealGpu` keeps a stream busy with
            return
        if name not in self.kernels:
            raise NotImplementedError(f"the mock runs only stoker's kernels, and not {name}")
        launch = ctypes.c_int64.from_address(ctypes.c_void_p.from_address(values).value).value
        if (z, block_y, block_z) != (1, 1, 1) or not self._holds(self.memory, launch, 8):
            self._fail(_INVALID_VALUE, f"{name} got a wrong shape or argument")
        self.log.append(("launch", name))
        emulated_kernels.runner(self.kernels[name])((x, y), block, launch)

"""Makes a device current for a few calls, and leaves the thread as it was.

CuPy's `Device` will not do. On leaving, it sets the device that was current before, which on a new
thread is GPU 0, and that creates a context there. Pushing and popping a context creates none.
"""

import ctypes

from stoker._device.driver import DRIVER_LIBRARY

_RELAXED = 2  # CU_STREAM_CAPTURE_MODE_RELAXED


class PrimaryContext:
    """The context that CuPy, PyTorch and JAX share on a device. Like them, we never release it."""

    def __init__(self, device_id: int) -> None:
        library = ctypes.CDLL(DRIVER_LIBRARY)
        device, self.handle = ctypes.c_int(), ctypes.c_void_p()
        _check(library.cuInit(0))
        _check(library.cuDeviceGet(ctypes.byref(device), device_id))
        _check(library.cuDevicePrimaryCtxRetain(ctypes.byref(self.handle), device))
        # These calls are short, so they keep the GIL, which could take 5 ms to get back.
        quick = ctypes.PyDLL(DRIVER_LIBRARY)
        self.push, self.pop = quick.cuCtxPushCurrent_v2, quick.cuCtxPopCurrent_v2
        self.exchange_capture_mode = quick.cuThreadExchangeStreamCaptureMode

    def current(self) -> "_Current":
        return _Current(self)


class _Current:
    """A block in which the context is current, and which cannot break a CUDA graph's capture.

    While any thread captures in the global mode, as PyTorch does, CUDA fails the capture if another
    allocates, or queries or waits for an event. It exempts threads that are in the relaxed mode.
    """

    def __init__(self, context: PrimaryContext) -> None:
        self._context, self._mode = context, ctypes.byref(ctypes.c_int(_RELAXED))

    def __enter__(self) -> None:
        _check(self._context.push(self._context.handle))
        self._context.exchange_capture_mode(self._mode)

    def __exit__(self, *_: object) -> None:
        self._context.exchange_capture_mode(self._mode)
        self._context.pop(ctypes.byref(ctypes.c_void_p()))


def _check(status: int) -> None:
    if status:
        name = ctypes.c_char_p()
        ctypes.CDLL(DRIVER_LIBRARY).cuGetErrorName(status, ctypes.byref(name))
        raise RuntimeError(f"CUDA failed with error {status}, {(name.value or b'').decode()}")

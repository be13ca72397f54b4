"""What `EmulatedGpu` offers tests, on real hardware, with CuPy as the other library."""

from functools import cache
from types import SimpleNamespace

import cupy

# This is PTX, which the driver compiles by itself, so the tests need neither NVRTC nor headers.
SPIN = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry spin(.param .u64 cycles) {
    .reg .u64 limit, now;
    .reg .pred is_early;
    ld.param.u64 limit, [cycles];
    mov.u64 now, %clock64;
    add.u64 limit, limit, now;
again:
    mov.u64 now, %clock64;
    setp.lt.u64 is_early, now, limit;
    @is_early bra again;
    ret;
}
"""
_CYCLES = 40_000_000  # about 20 ms


@cache
def _spin():
    module = cupy.cuda.Module()
    module.load(SPIN)
    return module.get_function("spin")


def _copy(target, source):
    """Copies on the current stream, without a kernel of CuPy's."""
    assert source.flags.c_contiguous and source.nbytes == target.nbytes
    target.data.copy_from_device_async(source.data, source.nbytes)
    return target


class _Foreign:
    """Shows an array by one protocol, with the stream that writes it as the current one."""

    def __init__(self, array, stream):
        self.array, self.stream = array, stream


class _DlpackArray(_Foreign):
    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        with self.stream:
            return self.array.__dlpack__(stream=stream)


class _InterfaceArray(_Foreign):
    @property
    def __cuda_array_interface__(self):
        with self.stream:
            return self.array.__cuda_array_interface__


class RealGpu:
    is_real, faults = True, ()

    def __init__(self):
        self._streams, self._kept = {1: cupy.cuda.Stream.null}, []

    def new_stream(self):
        stream = cupy.cuda.Stream(non_blocking=True)
        self._streams[stream.ptr] = stream
        return stream.ptr

    def keep_busy(self, stream):
        with self._streams[stream]:
            _spin()((1,), (1,), (cupy.int64(_CYCLES),))

    def array(self, values, stream, protocol="dlpack"):
        kind = {"dlpack": _DlpackArray, "interface": _InterfaceArray}[protocol]
        array = kind(cupy.zeros(values.shape, values.dtype), self._streams[stream])
        self.overwrite(array, values)
        return array

    def overwrite(self, array, values):
        source = cupy.asarray(values.copy(order="C"))
        cupy.cuda.Stream.null.synchronize()
        self._kept += source, array
        self.keep_busy(array.stream.ptr or 1)
        with array.stream:
            _copy(array.array, source)

    def pointer(self, array):
        return array.array.data.ptr

    def read_later(self, tensor, stream, protocol="dlpack"):
        with self._streams[stream] as current:
            if isinstance(tensor, _Foreign):
                view = tensor.array
            elif protocol == "interface":
                described = tensor.__cuda_array_interface__
                view = cupy.asarray(
                    SimpleNamespace(__cuda_array_interface__=described, keep=tensor)
                )
            else:
                view = cupy.from_dlpack(tensor)
            values = _copy(cupy.empty(view.shape, view.dtype), view)
        return lambda: current.synchronize() or values.get()

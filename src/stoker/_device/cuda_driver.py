"""The driver for a real GPU, through CuPy. It has no logic, since only a GPU can test it."""

import importlib.util
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType, view_memory
from stoker._core.kernel import Kernel
from stoker._device.cuda_libraries import Kvikio, Nvdec, NvImageCodec
from stoker._device.driver import (
    Allocation,
    Decoder,
    DecoderOptions,
    Event,
    FileReader,
    NoGpuError,
    VideoEngine,
)
from stoker._jit.loading import gpu_code

_INSTALL = 'install them with `pip install ".[cuda13]"` or ".[cuda12]" in a clone of stoker'


class CudaDriver:
    def __init__(self, device_id: int | None) -> None:
        if not all(importlib.util.find_spec(name) for name in ("cupy", "numba_cuda")):
            raise NoGpuError(f"CuPy and numba-cuda are not both installed; {_INSTALL}")
        try:
            import cupy

            self._cuda, self._runtime = cupy.cuda, cupy.cuda.runtime
            count = self._runtime.getDeviceCount()
            self.device_id: int = self._runtime.getDevice() if device_id is None else device_id
        except (ImportError, RuntimeError) as error:
            raise NoGpuError(f"CUDA cannot start: {' '.join(str(error).split())}") from error
        if self.device_id >= count:
            raise ValueError(f"`device_id` is {self.device_id}, but there are {count} GPUs")
        properties = self._runtime.getDeviceProperties(self.device_id)
        self.name: str = properties["name"].decode()
        self._capability = properties["major"], properties["minor"]
        self._pool, self._pinned_pool = self._cuda.MemoryPool(), self._cuda.PinnedMemoryPool()
        self._streams: list[Any] = []
        self._kernels: dict[Kernel, tuple[Any, Any]] = {}

    def _current(self) -> Any:
        """Returns a new `Device` to enter: one must not be shared by two threads."""
        return self._cuda.Device(self.device_id)

    def new_stream(self) -> int:
        with self._current():
            stream = self._cuda.Stream(non_blocking=True)
        self._streams.append(stream)
        return stream.ptr

    def allocate(self, size: int) -> Allocation:
        # The pool keeps a list for each stream, and `Gpu` does its own ordering, so use one list.
        with self._current(), self._cuda.Stream.null:
            memory = self._pool.malloc(size)  # its OutOfMemoryError is a MemoryError
        return Allocation(memory.ptr, memory)

    def allocate_pinned(self, size: int) -> Array:
        try:
            with self._current():
                memory = self._pinned_pool.malloc(size)
        except self._runtime.CUDARuntimeError as error:
            raise MemoryError(
                f"cannot allocate {size:,} bytes of pinned memory: {error}"
            ) from error
        return view_memory(memory.ptr, (size,), np.uint8, memory)

    def memory_sizes(self) -> tuple[int, int, int]:
        with self._current():
            return (self._pool.total_bytes(), *self._runtime.memGetInfo())

    def trim(self) -> None:
        with self._current():
            self._pool.free_all_blocks()
            self._pinned_pool.free_all_blocks()

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        with self._current():
            self._runtime.memcpyAsync(target, source, size, self._runtime.memcpyDefault, stream)

    def launch(
        self, kernel: Kernel, grid: tuple[int, int], block: int, launch: int, stream: int
    ) -> None:
        with self._current():
            if kernel not in self._kernels:
                module = self._cuda.Module()
                module.load(gpu_code(kernel, self._capability))
                self._kernels[kernel] = module.get_function(kernel.name), module
            function, _ = self._kernels[kernel]
            function(grid, (block,), (np.int64(launch),), stream=self._stream(stream))

    @contextmanager
    def using(self, stream: int) -> Iterator[None]:
        with self._current(), self._stream(stream):
            yield

    def view(self, address: int, shape: tuple[int, ...], dtype: DType, owner: object) -> Any:
        import cupy

        size = math.prod(shape) * dtype.itemsize
        memory = self._cuda.UnownedMemory(address, size, owner, self.device_id)
        return cupy.ndarray(shape, dtype, self._cuda.MemoryPointer(memory, 0))

    def launch_python(
        self,
        function: Any,
        arguments: Sequence[Any],
        grid: tuple[int, ...],
        block: tuple[int, ...],
        stream: int,
    ) -> None:
        from numba import cuda

        def converted(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return tuple(map(converted, argument))
            return cuda.as_cuda_array(argument, sync=False)

        with self.using(stream), cuda.gpus[self.device_id]:
            configured = _jitted(function)[grid, block, cuda.external_stream(stream)]
            configured(*map(converted, arguments))

    def record(self, stream: int) -> Event:
        with self._current():
            event = self._cuda.Event(block=True, disable_timing=True)  # waiting sleeps, not spins
            self._runtime.eventRecord(event.ptr, stream)
        return event

    def wait(self, stream: int, event: Any) -> None:
        with self._current():
            self._runtime.streamWaitEvent(stream, event.ptr)

    def _stream(self, handle: int) -> Any:
        return next(stream for stream in self._streams if stream.ptr == handle)

    def decoder(self, options: DecoderOptions) -> Decoder:
        return NvImageCodec.on_gpu(self.device_id, options, self._current)

    def file_reader(self) -> FileReader | None:
        return Kvikio.find(self._current)

    def video_engine(self, av: Any) -> VideoEngine:
        return Nvdec(av, self.device_id)


@lru_cache(maxsize=64)
def _jitted(function: Any) -> Any:
    from numba import cuda

    return cuda.jit(function)

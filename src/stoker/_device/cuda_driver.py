"""The driver for a real GPU, through CuPy."""

import importlib.util
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.kernel import Kernel
from stoker._device import cuda_numba
from stoker._device.cuda_context import PrimaryContext
from stoker._device.cuda_files import Kvikio
from stoker._device.cuda_resources import Resources, uncollectable
from stoker._device.cuda_video import Nvdec
from stoker._device.driver import (
    Allocation,
    Event,
    FileReader,
    JpegDecoder,
    NoGpuError,
    VideoEngine,
    for_any_thread,
)
from stoker._device.nvjpeg.decoder import open_decoder
from stoker._jit.loading import gpu_code, prepare_for_gpu

_INSTALL = 'run `pip install ".[cuda13]"` or ".[cuda12]" in a clone of stoker'

# This is above the default. Our kernels are short, and would otherwise queue behind training's.
_PRIORITY = -1


class CudaDriver:
    def __init__(self, device_id: int | None) -> None:
        if not importlib.util.find_spec("cupy"):
            raise NoGpuError(f"CuPy is not installed; {_INSTALL}")
        try:
            import cupy

            self._cuda, self._runtime = cupy.cuda, cupy.cuda.runtime
        except Exception as error:  # libraries of mismatched versions fail in many ways
            problem = f"{type(error).__name__}: {_one_line(error)}"
            raise NoGpuError(f"CuPy cannot be imported ({problem}); {_INSTALL}") from error
        try:
            count = self._runtime.getDeviceCount()
            self.device_id: int = self._runtime.getDevice() if device_id is None else device_id
            if self.device_id >= count:
                raise ValueError(f"`device_id` is {self.device_id}, but there are {count} GPUs")
            self._context = PrimaryContext(self.device_id)
        except (OSError, RuntimeError) as error:
            raise NoGpuError(f"CUDA cannot start: {_one_line(error)}") from error
        properties = self._runtime.getDeviceProperties(self.device_id)
        self.name: str = properties["name"].decode()
        self.capability: tuple[int, int] = properties["major"], properties["minor"]
        self._resources = Resources(self._cuda, self._context)
        self._keeper = uncollectable(self._resources)

    def current(self) -> AbstractContextManager[object]:
        return self._context.current()

    def new_stream(self) -> int:
        with self.current():
            stream = self._cuda.Stream(non_blocking=True, priority=_PRIORITY)
        self._resources.streams[stream.ptr] = stream
        return stream.ptr

    def stream_owner(self, stream: int) -> object:
        # CuPy destroys a stream with its object. PyTorch's and JAX's live as long as the process.
        current = self._cuda.get_current_stream(self.device_id)
        return current if current.ptr == stream else None

    def is_capturing(self, stream: int) -> bool:
        try:
            with self.current():
                return self._runtime.streamIsCapturing(for_any_thread(stream))
        except RuntimeError:  # the capture has failed, or is on a stream that this one waits for
            return True

    def allocate(self, size: int) -> Allocation:
        return self._resources.allocate(size)

    def allocate_pinned(self, size: int) -> Array:
        try:
            return self._resources.allocate_pinned(size)
        except self._runtime.CUDARuntimeError as error:
            raise MemoryError(
                f"cannot allocate {size:,} bytes of pinned memory: {error}"
            ) from error

    def memory_sizes(self) -> tuple[int, int, int]:
        with self.current():
            free, total = self._runtime.memGetInfo()
        return self._resources.held_bytes(), free, total

    def trim(self) -> None:
        self._resources.trim()

    def stop_pooling(self) -> None:
        self._resources.keeps_unused = False

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        with self.current():
            kind = self._runtime.memcpyDefault
            self._runtime.memcpyAsync(target, source, size, kind, for_any_thread(stream))

    def prepare(self, kernels: Iterable[Kernel]) -> None:
        functions = self._resources.functions
        if missing := [kernel for kernel in dict.fromkeys(kernels) if kernel not in functions]:
            prepare_for_gpu(missing, self.capability)
            for kernel in missing:
                code = gpu_code(kernel, self.capability)
                with self.current():
                    functions.setdefault(kernel, self._loaded(code, kernel.name))

    def _loaded(self, code: bytes, name: str) -> Any:
        module = self._cuda.Module()
        module.load(code)
        return module.get_function(name)

    def launch(
        self, kernel: Kernel, grid: tuple[int, int], block: int, launch: int, stream: int
    ) -> None:
        self.prepare([kernel])
        function, queue = self._resources.functions[kernel], self._resources.streams[stream]
        with self.current():
            function(grid, (block,), (np.int64(launch),), stream=queue)

    @contextmanager
    def using(self, stream: int) -> Iterator[None]:
        with self.current(), self._resources.streams[stream]:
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
        with self.using(stream):
            cuda_numba.launch(function, arguments, grid, block, self.device_id, stream)

    def record(self, stream: int) -> Event:
        return self._resources.record(for_any_thread(stream))

    def wait(self, stream: int, event: Any) -> None:
        with self.current():
            self._runtime.streamWaitEvent(for_any_thread(stream), event.handle)

    def jpeg_decoder(self, fancy_upsampling: bool) -> JpegDecoder | None:
        return open_decoder(self, fancy_upsampling)

    def file_reader(self) -> FileReader:
        return Kvikio(self)

    def video_engine(self, av: Any) -> VideoEngine:
        return Nvdec(av, self.device_id, self._context.current)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())

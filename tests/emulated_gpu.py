"""A GPU made of the CPU, as unforgiving as it can be.

- Kernels are the functions that CUDA runs, called for each thread of the grid, with bounds checks.
- A device address is not a valid host address, and a host address is refused as a device one.
- Streams run as late as possible: work is done only when something waits for it. So a missing wait
  reads memory that is still poisoned, and a buffer that was freed too early is found dead.
"""

import io
import itertools
import os
import threading
import weakref
from collections import defaultdict, deque
from contextlib import nullcontext
from functools import partial

import emulated_kernels
import numpy as np
from emulated_kernels import DeviceFault
from PIL import Image

from stoker._core.arrays import address_of, aligned_empty, view_memory
from stoker._device.driver import (
    ACCEPTED,
    LEGACY_STREAM,
    UNSUPPORTED,
    Allocation,
    NoGpuError,
    Surface,
)
from stoker._jit.records import LAUNCH

_DEVICE_BIT, _OFFSET_BITS = 1 << 61, 36
_POISON = 0xCD
_POLLS_BEFORE_PROGRESS = 8


class _Event:
    def __init__(self, device, stream):
        self._device, self._stream = device, stream
        self._mark, self._polls = device.finished[stream] + len(device.queues[stream]), 0

    @property
    def done(self):
        self._polls += 1
        if self._polls > _POLLS_BEFORE_PROGRESS:
            self.reach()
        return self._device.finished[self._stream] >= self._mark

    def synchronize(self):
        self._device.waiters.append(threading.current_thread().name)
        self.reach()

    def reach(self):
        device = self._device
        with device.lock:
            while device.finished[self._stream] < self._mark:
                try:
                    device.queues[self._stream][0]()
                except DeviceFault as fault:
                    device.faults.append(fault)
                    raise
                finally:
                    device.queues[self._stream].popleft()
                    device.finished[self._stream] += 1


class _Owner:
    pass


class EmulatedGpu:
    """The device, the driver for it, and the other libraries that tests need beside it."""

    name, is_real = "emulated GPU", False

    def __init__(self):
        self.lock = threading.RLock()
        self.queues, self.finished = defaultdict(deque), defaultdict(int)
        self.memory, self.pinned = {}, {}
        self.capacity = 1 << 32
        self.faults, self.waiters, self.launched, self.decoded = [], [], [], []
        self.copied = 0
        self.refuses = lambda request: False
        self.decoder_problem = None
        self.has_jpeg_engine, self.fails_to_decode = True, lambda requests: False
        self.jpeg_error = 0  # is added to each byte that the engine writes
        self.has_direct_storage, self.read_directly = True, []
        self.video_codecs, self.surfaces = {"h264", "hevc", "vp9"}, 0
        self._numbers = itertools.count(3)

    def open(self, device_id):
        if device_id not in (None, 0, 1):
            raise ValueError(f"`device_id` is {device_id}, but there are 2 GPUs")
        return _Driver(self, device_id or 0)

    @property
    def bytes_in_use(self):
        return sum(map(len, list(self.memory.values())))

    def bytes_at(self, address, size):
        if not address & _DEVICE_BIT:
            raise DeviceFault(f"{address:#x} is not a device address")
        number, offset = divmod(address ^ _DEVICE_BIT, 1 << _OFFSET_BITS)
        if number not in self.memory or offset + size > len(self.memory[number]):
            raise DeviceFault(f"{size} bytes at {address:#x} are not allocated")
        return self.memory[number][offset : offset + size]

    def copyable_at(self, address, size):
        if address & _DEVICE_BIT:
            return self.bytes_at(address, size)
        for start, memory in list(self.pinned.items()):
            if start <= address and address + size <= start + len(memory):
                return memory[address - start :][:size]
        raise DeviceFault(f"{size} bytes at {address:#x} are not pinned, or no longer")

    def enqueue(self, stream, work):
        with self.lock:
            self.queues[stream].append(work)

    def allocate(self, size):
        if self.bytes_in_use + size > self.capacity:
            raise MemoryError
        number, owner = next(self._numbers), _Owner()
        self.memory[number] = _poisoned(size)
        weakref.finalize(owner, self.memory.pop, number).atexit = False
        return Allocation(_DEVICE_BIT | number << _OFFSET_BITS, owner)

    def record(self, stream):
        with self.lock:
            return _Event(self, stream)

    def run_kernel(self, runner, grid, block, address):
        launch = self.bytes_at(address, LAUNCH.itemsize).copy().view(LAUNCH)
        samples, table, row_size, operands, operands_size = launch[0].tolist()
        buffers = self.bytes_at(operands, samples * operands_size).copy().view(np.int64)
        for buffer in buffers.reshape(-1, 2):
            buffer[0] = address_of(self.bytes_at(*buffer.tolist())) if buffer[1] else 0
        launch["table"] = address_of(self.bytes_at(table, samples * row_size))
        launch["operands"] = address_of(buffers)
        runner(grid, block, address_of(launch))

    # What tests use in place of another library. `RealGpu` offers the same.

    def new_stream(self):
        return next(self._numbers)

    def keep_busy(self, stream):
        """Streams here are always as far behind as they can be."""

    def array(self, values, stream, protocol="dlpack"):
        """An array on the device, which `stream` has yet to fill."""
        array = {"dlpack": _DlpackArray, "interface": _InterfaceArray}[protocol]()
        array.device, array.stream, array.form = self, stream, (values.shape, values.dtype)
        array.allocation = self.allocate(values.nbytes)
        self.overwrite(array, values)
        return array

    def overwrite(self, array, values):
        address, contents = array.allocation.address, np.frombuffer(values.tobytes(), np.uint8)
        keep = array.allocation
        self.enqueue(
            array.stream,
            lambda: keep and np.copyto(self.bytes_at(address, len(contents)), contents),
        )

    def pointer(self, array):
        return array.allocation.address

    def read_later(self, tensor, stream, protocol="dlpack"):
        """Queues a read of `tensor` on `stream`, and lets go of it. The result gives the values."""
        from stoker._device import exchange
        from stoker._device.foreign import Capsule

        if isinstance(tensor, _InterfaceArray | _DlpackArray):
            address, (shape, dtype) = tensor.allocation.address, tensor.form
        elif protocol == "interface":
            described = tensor.__cuda_array_interface__
            address, shape, dtype = described["data"][0], described["shape"], described["typestr"]
        else:
            capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0))
            assert exchange._device_field(capsule)[:] == list(tensor.__dlpack_device__())
            exchange._device_field(capsule)[:] = 1, 0
            phantom = np.from_dlpack(Capsule(capsule))
            address, shape, dtype = address_of(phantom), phantom.shape, phantom.dtype
            del phantom
        values = np.empty(shape, dtype)
        flat = values.reshape(-1).view(np.uint8)
        self.enqueue(
            stream, lambda: len(flat) and np.copyto(flat, self.bytes_at(address, len(flat)))
        )
        event = self.record(stream)
        return lambda: event.reach() or values


def _poisoned(size):
    memory = aligned_empty(size)
    memory[:] = _POISON
    return memory


class _InterfaceArray:
    @property
    def __cuda_array_interface__(self):
        shape, dtype = self.form
        data = self.allocation.address, False
        return {
            "version": 3,
            "shape": shape,
            "typestr": dtype.str,
            "data": data,
            "stream": self.stream,
        }


class _DlpackArray:
    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        from stoker._device import exchange

        self.device.enqueue(stream or 1, self.device.record(self.stream).reach)
        capsule = view_memory(self.allocation.address, *self.form, self.allocation).__dlpack__()
        exchange._device_field(capsule)[:] = 2, 0
        return capsule


class _VideoEngine:
    """Decodes in software, and has the legacy stream write NV12 with a pitch, as FFmpeg does."""

    def __init__(self, device):
        self._device = device

    def open(self, software):
        if software.name not in self._device.video_codecs:
            raise ValueError(f"no hardware for {software.name}")
        return software

    def surface(self, frame):
        if frame.format.name not in ("yuv420p", "yuvj420p"):
            raise ValueError("the frame is not NV12 on the device")
        luma, blue, red = (
            np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
            for plane in frame.planes
        )
        pitch = frame.width + 38
        nv12 = np.full((len(luma) + len(blue), pitch), _POISON, np.uint8)
        nv12[: len(luma), : frame.width] = luma
        nv12[len(luma) :, : 2 * blue.shape[1]] = np.dstack([blue, red]).reshape(len(blue), -1)
        memory = self._device.array(nv12, LEGACY_STREAM).allocation
        self._device.surfaces += 1
        return Surface(memory.address, pitch, memory.address + len(luma) * pitch, pitch, memory)


def jpeg_window(file, colours, top, left, height, width):
    image = Image.open(io.BytesIO(file))
    mode = "L" if colours == "GRAY" else "RGB"
    image.draft(mode, image.size)
    pixels = np.atleast_3d(image.convert(mode))[..., :: -1 if colours == "BGR" else 1]
    return pixels[top : top + height, left : left + width]


class _JpegEngine:
    """Decodes with Pillow. It reads the files only when the stream gets there."""

    def __init__(self, device):
        self._device = device

    def check(self, requests, colours):
        refuses = self._device.refuses
        return np.array(
            [UNSUPPORTED if refuses(it) else ACCEPTED for it in requests.view(np.recarray)]
        )

    def decode(self, requests, colours, stream):
        device = self._device
        has_failed = device.fails_to_decode(requests)
        for file, size, *window, target in requests.tolist():
            device.decoded += [tuple(window)] * (not has_failed)
            contents = view_memory(file, (size,), np.uint8, None)
            work = self._decode, contents, contents.tobytes(), colours, window, target, has_failed
            device.enqueue(stream, partial(*work))
        return "the engine failed" if has_failed else None

    def _decode(self, contents, file, colours, window, target, has_failed):
        if contents.tobytes() != file:
            raise DeviceFault("a file's memory was reused before the engine had read it")
        pixels = np.uint8(_POISON) if has_failed else jpeg_window(file, colours, *window).ravel()
        size = window[2] * window[3] * (1 if colours == "GRAY" else 3)
        self._device.bytes_at(target, size)[:] = pixels + np.uint8(self._device.jpeg_error)


class _Driver:
    name = EmulatedGpu.name

    def __init__(self, device, device_id):
        self._device, self.device_id, self._current_stream = device, device_id, 1
        self.new_stream, self.allocate, self.record = (
            device.new_stream,
            device.allocate,
            device.record,
        )

    def allocate_pinned(self, size):
        memory, owner = _poisoned(size), _Owner()
        self._device.pinned[address_of(memory)] = owner.memory = memory
        weakref.finalize(owner, self._device.pinned.pop, address_of(memory)).atexit = False
        return view_memory(address_of(memory), (size,), np.uint8, owner)

    def memory_sizes(self):
        device = self._device
        return device.bytes_in_use, device.capacity - device.bytes_in_use, device.capacity

    def trim(self):
        pass

    def stop_pooling(self):
        pass

    def prepare(self, kernels):
        pass

    def current(self):
        return nullcontext()

    def stream_owner(self, stream):
        return None

    def is_capturing(self, stream):
        return False

    def copy(self, target, source, size, stream):
        at = self._device.copyable_at
        self._device.copied += size
        self._device.enqueue(stream, lambda: np.copyto(at(target, size), at(source, size)))

    def launch(self, kernel, grid, block, launch, stream):
        assert 0 < block <= 1024 and 0 < grid[0] < 2**31 and 0 < grid[1] < 2**16
        self._device.launched.append(kernel.name)
        work = partial(
            self._device.run_kernel, emulated_kernels.runner(kernel), grid, block, launch
        )
        self._device.enqueue(stream, work)

    def using(self, stream):
        self._current_stream = stream
        return nullcontext()

    def view(self, address, shape, dtype, owner):
        array = _InterfaceArray()
        array.device, array.stream, array.form = self._device, self._current_stream, (shape, dtype)
        array.allocation = Allocation(address, owner)
        return array

    def launch_python(self, function, arguments, grid, block, stream):
        from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray
        from numba.cuda.simulator.kernel import FakeCUDAKernel

        def on_host(argument):
            """Later, when the stream gets there. The memory must have been kept until then."""
            if isinstance(argument, tuple):
                return partial(
                    lambda parts: tuple(part() for part in parts), [*map(on_host, argument)]
                )
            address, (shape, dtype) = argument.allocation.address, argument.form
            size = int(np.prod(shape)) * dtype.itemsize
            return lambda: self._device.bytes_at(address, size).view(dtype).reshape(shape)

        arrays = on_host(tuple(arguments))
        self._device.launched.append(function.__name__)

        def run():
            # Without numba-cuda, the simulator would send a plain array to a real GPU.
            given = [FakeCUDAArray(one) if isinstance(one, np.ndarray) else one for one in arrays()]
            FakeCUDAKernel(function, False)[grid, block](*given)

        self._device.enqueue(stream, run)

    def wait(self, stream, event):
        self._device.enqueue(stream, event.reach)

    def jpeg_decoder(self, fancy_upsampling):
        if self._device.decoder_problem:
            raise NoGpuError(self._device.decoder_problem)
        return _JpegEngine(self._device) if self._device.has_jpeg_engine else None

    def file_reader(self):
        if not self._device.has_direct_storage:
            raise NoGpuError("it has no GPUDirect Storage")
        return self

    def read(self, requests):
        are_read = [not self._device.refuses(it) and self._read(it) for it in requests]
        return [None if is_read else "it was refused" for is_read in are_read]

    def _read(self, request):
        if not os.path.isfile(request.path) or os.path.getsize(request.path) != request.file_size:
            return False
        contents = np.fromfile(request.path, np.uint8, request.size, offset=request.offset)
        self._device.bytes_at(request.address, request.size)[:] = contents
        self._device.read_directly.append(request.size)
        return True

    def video_engine(self, av):
        if self._device.decoder_problem:
            raise NoGpuError(self._device.decoder_problem)
        return _VideoEngine(self._device)

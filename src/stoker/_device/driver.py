"""All that stoker asks of a GPU. The tests put an emulated device behind this interface."""

import ctypes
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from stoker._core.arrays import Array, DType
from stoker._core.kernel import Kernel, record_type

# Streams are raw handles. These two stand for the default streams, in CUDA and in DLPack alike.
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2

DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"

_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_DEVICES = Path("/dev")


class NoGpuError(RuntimeError):
    """There is no usable GPU. The message says why."""


class Event(Protocol):
    """A point in a stream."""

    @property
    def done(self) -> bool: ...

    def synchronize(self) -> None: ...


class Allocation(NamedTuple):
    address: int
    owner: object  # the memory returns to the pool, at once, when this is dropped


# A window of a JPEG that is in host memory, to be written as uint8 HWC at `target` on the device.
JPEG_REQUEST = record_type("file", "size", "top", "left", "height", "width", "target")
ACCEPTED, UNPARSED, UNSUPPORTED = range(3)


class JpegDecoder(Protocol):
    """A GPU's JPEG engine. It takes a table of requests, and `colours`: "RGB", "BGR" or "GRAY"."""

    def check(self, requests: Array, colours: str) -> Array:
        """Returns ACCEPTED, UNPARSED or UNSUPPORTED for each request. It needs no targets."""

    def decode(self, requests: Array, colours: str, stream: int) -> str | None:
        """Queues requests that were accepted. Returns why, if that failed for the whole table.

        The files must live until the stream has passed this call, which may wait for earlier ones.
        """


class ReadRequest(NamedTuple):
    """Bytes of a file, to be written to the device."""

    path: str
    file_size: int  # if the file's size differs, it has changed since it was planned for
    offset: int
    size: int
    address: int


class FileReader(Protocol):
    def read(self, requests: Sequence[ReadRequest]) -> list[str | None]:
        """Waits for the reads. Returns None for each that succeeded, and else the reason."""


class Surface(NamedTuple):
    """An NV12 frame on the device. It is valid behind the work on the legacy default stream."""

    luma: int
    luma_pitch: int
    chroma: int
    chroma_pitch: int
    owner: object


class VideoEngine(Protocol):
    """A GPU's video decoder. It refuses with ValueError, RuntimeError or one of PyAV's errors."""

    def open(self, software: Any) -> Any:
        """Returns a codec context that decodes on the device what `software` would on the host."""

    def surface(self, frame: Any) -> Surface:
        """Returns the device memory of a frame from such a context."""


class Driver(Protocol):
    """One device, with memory pools of its own. Any thread may call it, and no call waits."""

    device_id: int
    name: str

    def current(self) -> AbstractContextManager[object]:
        """Makes this device the thread's current one for a block, for calls to other libraries."""

    def new_stream(self) -> int:
        """Returns a stream that does not synchronise with the default ones. The driver owns it."""

    def stream_owner(self, stream: int) -> object:
        """Returns what keeps another library's stream alive, if this thread can tell, or None."""

    def is_capturing(self, stream: int) -> bool:
        """Whether an event that is recorded there now would become part of a CUDA graph."""

    def allocate(self, size: int) -> Allocation:
        """Device memory, aligned to at least 256 bytes. Raises MemoryError."""

    def allocate_pinned(self, size: int) -> Array:
        """Page-locked host memory, as aligned bytes. Raises MemoryError."""

    def memory_sizes(self) -> tuple[int, int, int]:
        """The bytes that this pool holds, that the device has free, and that it has in all."""

    def trim(self) -> None:
        """Gives the pools' unused memory back to the system."""

    def stop_pooling(self) -> None:
        """From now on, gives memory back to the system as soon as it is dropped."""

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        """Queues a copy. Each address may be in device memory or in pinned memory."""

    def prepare(self, kernels: Iterable[Kernel]) -> None:
        """Compiles side by side, and loads, the kernels that are new. This call does wait."""

    def launch(
        self, kernel: Kernel, grid: tuple[int, int], block: int, launch: int, stream: int
    ) -> None:
        """Queues a kernel. `launch` is the address of a `LAUNCH` record on the device."""

    def using(self, stream: int) -> AbstractContextManager[object]:
        """Makes this device and the stream the current ones, for the user's code."""

    def view(self, address: int, shape: tuple[int, ...], dtype: DType, owner: object) -> Any:
        """Device memory as a CuPy array."""

    def launch_python(
        self,
        function: Any,
        arguments: Sequence[Any],
        grid: tuple[int, ...],
        block: tuple[int, ...],
        stream: int,
    ) -> None:
        """Runs the user's Numba kernel. An argument is what `view` gave, or a tuple of those."""

    def record(self, stream: int) -> Event: ...

    def wait(self, stream: int, event: Event) -> None:
        """Holds back the stream's later work until the event."""

    def jpeg_decoder(self, fancy_upsampling: bool) -> JpegDecoder | None:
        """Returns None if the device has no JPEG engine. Raises NoGpuError if nvJPEG fails."""

    def file_reader(self) -> FileReader:
        """Returns a reader of files straight into this device's memory. Raises NoGpuError."""

    def video_engine(self, av: Any) -> VideoEngine:
        """Returns the video decoder, given PyAV's module. Raises NoGpuError if there is none."""


def has_nvidia_device() -> bool:
    """Whether this process could use an NVIDIA GPU, whatever is installed for Python."""
    count = ctypes.c_int()
    with suppress(OSError):
        library = ctypes.CDLL(DRIVER_LIBRARY)
        if (status := library.cuInit(0)) in (0, _NO_DEVICE):
            return status == library.cuDeviceGetCount(ctypes.byref(count)) == 0 < count.value
    # The driver is missing or broken.
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(_DEVICES.glob("nvidia[0-9]*"))


class StreamHandle(int):
    """A stream's handle that keeps the stream's object, which may destroy it, alive."""

    owner: object

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


def stream_handle(stream: Any) -> int:
    """The handle of a stream of PyTorch, CuPy, Numba or `cuda.core`, or of a raw one."""
    if isinstance(owner := stream, StreamHandle):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        described = stream.__cuda_stream__
        stream = (described() if callable(described) else described)[1]
    for attribute in ("cuda_stream", "ptr", "handle", "value"):
        stream = getattr(stream, attribute, stream)
    if not hasattr(stream, "__index__") and stream is not None:
        raise TypeError(f"expected a CUDA stream or its handle, got {type(stream).__name__}")
    if stream is owner or not stream:
        return int(stream or 0) or LEGACY_STREAM
    handle = StreamHandle(stream)
    handle.owner = owner
    return handle


def for_any_thread(stream: int) -> int:
    """Returns a plain handle that orders work as `stream` does, whichever thread uses it.

    Each thread has its own per-thread stream. The legacy one waits for them all, and they for it.
    """
    return LEGACY_STREAM if stream == PER_THREAD_STREAM else int(stream)

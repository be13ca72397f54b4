"""CUDA streams. Kernels run on stoker's own; these say where the user's work on the data is."""

import threading
from typing import Any, ClassVar

from stoker._device.driver import stream_handle
from stoker.dynamic._devices import current_gpu_id, open_gpu

_NEW = object()


class Stream:
    """A new CUDA stream, or another library's stream or raw handle, which it keeps alive."""

    create_new: ClassVar[object] = _NEW

    def __init__(self, *, stream: Any = _NEW, device_id: int | None = None) -> None:
        own_id = _device_id_of(stream)
        if None not in (own_id, device_id) and own_id != device_id:
            raise ValueError(f"the stream is on GPU {own_id}, but `device_id` is {device_id}")
        self._gpu = open_gpu(device_id if own_id is None else own_id)
        self._wrapped = self._gpu.driver.new_stream() if stream is _NEW else stream
        self._handle = stream_handle(self._wrapped)

    @property
    def handle(self) -> int:
        return self._handle

    @property
    def device_id(self) -> int:
        return self._gpu.device_id

    def synchronize(self) -> None:
        """Waits for all that has been queued on the stream."""
        self._gpu.driver.record(self._handle).synchronize()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        return (self.handle, self.device_id) == (other.handle, other.device_id)

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        return f"Stream(handle={self.handle:#x}, device_id={self.device_id})"


def _device_id_of(stream: Any) -> int | None:
    """Where a stream of ours, CuPy's or PyTorch's is. A raw handle cannot say."""
    number = getattr(stream, "device_id", getattr(stream, "device_index", None))
    return number if isinstance(number, int) and number >= 0 else None


class _Current(threading.local):
    def __init__(self) -> None:
        self.chosen: dict[int | None, Stream | None] = {}
        self.made: dict[int, Stream] = {}


_current = _Current()
_defaults: dict[int | None, Stream | None] = {}


def stream(*, stream: Any = _NEW, device_id: int | None = None) -> Stream | None:
    """A `Stream` for another library's stream or a raw handle; by default a new one. None stays."""
    return None if stream is None else Stream(stream=stream, device_id=device_id)


def set_default_stream(cuda_stream: Any, /, device_id: int | None = None) -> None:
    """Chooses a GPU's stream for the threads that have not chosen their own. None undoes that."""
    chosen = stream(stream=cuda_stream, device_id=device_id)
    _defaults[_or_current(device_id) if chosen is None else chosen.device_id] = chosen


def get_default_stream(device_id: int | None = None) -> Stream | None:
    return _defaults.get(_or_current(device_id))


def set_current_stream(cuda_stream: Any, /) -> None:
    """Chooses the calling thread's stream on the current GPU. None undoes that."""
    device_id = current_gpu_id()
    _current.chosen[device_id] = stream(stream=cuda_stream, device_id=device_id)


def get_current_stream() -> Stream | None:
    """The calling thread's stream on the current GPU, made if need be; None without a GPU."""
    return ensure_stream(current_gpu_id())


def ensure_stream(device_id: int | None) -> Stream | None:
    if device_id is not None and stream_in_use(device_id) is None:
        _current.made[device_id] = Stream(device_id=device_id)
    return None if device_id is None else stream_in_use(device_id)


def stream_in_use(device_id: int) -> Stream | None:
    """The calling thread's stream, unless the user has never chosen or asked for one."""
    chosen = _current.chosen.get(device_id) or _defaults.get(device_id)
    return chosen or _current.made.get(device_id)


def _or_current(device_id: int | None) -> int | None:
    return current_gpu_id() if device_id is None else device_id

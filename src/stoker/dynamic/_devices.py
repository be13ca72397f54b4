"""Devices and CUDA streams.

Kernels run on stoker's own streams; those here say where the user's work on the data is.
"""

import operator
import os
import threading
from functools import cache
from typing import Any, ClassVar, Self

from stoker._core.errors import Origin
from stoker._device import exchange
from stoker._device import gpu as gpus
from stoker._device.driver import NoGpuError, stream_handle
from stoker._device.gpu import Gpu, shared_gpu
from stoker._engine.program import Placer

_DLPACK_TYPES = {exchange.HOST: "cpu", 3: "cpu", exchange.CUDA: "gpu", exchange.CUDA_MANAGED: "gpu"}

_absences: dict[object, str] = {}  # by driver, why it has no GPU; finding that out is slow

_NEW = object()


class _Entered(threading.local):
    def __init__(self) -> None:
        self.devices: list[Device] = []


_entered = _Entered()


class Device:
    """The CPU, or a GPU. Within `with device:`, "gpu" means that GPU on the calling thread.

    `device_id` is None for the CPU, and for "gpu" on a machine that has none.
    """

    CPU: ClassVar["Device"]

    def __init__(self, name: str, device_id: int | None = None) -> None:
        kind, has_number, number = name.partition(":")
        if kind not in ("cpu", "gpu", "cuda") or (has_number and not number.isdecimal()):
            raise ValueError(f"a device is 'cpu', 'gpu' or like 'gpu:1', got {name!r}")
        if has_number and device_id is not None:
            raise ValueError(f"{name!r} has a number already, so no other can be given")
        device_id = int(number) if has_number else device_id
        if device_id is not None and (kind == "cpu" or operator.index(device_id) < 0):
            raise ValueError(f"there is no {kind} with number {device_id}")
        self.device_type = "cpu" if kind == "cpu" else "gpu"
        self.device_id = Device.default_device_id(kind) if device_id is None else device_id

    @staticmethod
    def current() -> "Device":
        """The innermost device that was entered; otherwise the GPU, if there is one."""
        if _entered.devices:
            return _entered.devices[-1]
        return Device.CPU if current_gpu_id() is None else Device("gpu")

    @staticmethod
    def default_device_id(device_type: str) -> int | None:
        if device_type not in ("cpu", "gpu", "cuda"):
            raise ValueError(f"a device's type is 'cpu' or 'gpu', got {device_type!r}")
        return None if device_type == "cpu" else current_gpu_id()

    @staticmethod
    def from_dlpack(dlpack_device: Any) -> "Device":
        """The device of an array, or the one that its `__dlpack_device__` returned."""
        is_array = hasattr(dlpack_device, "__dlpack_device__")
        code, number = dlpack_device.__dlpack_device__() if is_array else dlpack_device
        return Device.CPU if Device.type_from_dlpack(code) == "cpu" else Device("gpu", number)

    @staticmethod
    def type_from_dlpack(dev_type: int) -> str:
        if int(dev_type) not in _DLPACK_TYPES:
            raise ValueError(f"DLPack's device type {dev_type} is neither the CPU nor a CUDA GPU")
        return _DLPACK_TYPES[int(dev_type)]

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.device_type, self.device_id))

    def __str__(self) -> str:
        return self.device_type + ("" if self.device_id is None else f":{self.device_id}")

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"

    def __enter__(self) -> Self:
        _entered.devices.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _entered.devices.pop()


Device.CPU = Device("cpu")


def device(obj: Any, id: int | None = None) -> Any:
    """The `Device` for a name such as "gpu:1" or "cuda", or for a PyTorch device. None stays."""
    if isinstance(obj, str):
        return Device(obj, id)
    if id is not None:
        raise ValueError("`id` can be given only with a device's name")
    if obj is None or isinstance(obj, Device):
        return obj
    if type(obj).__module__ == "torch" and hasattr(obj, "index"):
        return Device.CPU if obj.type == "cpu" else Device(obj.type, obj.index)
    raise TypeError(f"expected a device or its name, got {type(obj).__name__}")


def current_gpu_id() -> int | None:
    """The GPU that "gpu" stands for on this thread, or None if there is none."""
    for entered in reversed(_entered.devices):
        if entered.device_id is not None:
            return entered.device_id
    try:
        return _shared(None).device_id
    except NoGpuError:
        return None


def open_gpu(device_id: int | None) -> Gpu:
    """Returns a GPU, by default the current one. Raises NoGpuError."""
    return _shared(current_gpu_id() if device_id is None else device_id)


def find_gpu(device_id: int | None, asking: Origin) -> Gpu | None:
    """Returns the GPU; or None, with a warning the first time, if the CPU has to stand in."""
    try:
        return open_gpu(device_id)
    except NoGpuError as problem:
        placer().stand_in(asking, "dynamic mode runs on the CPU", problem)
        return None


def placer() -> Placer:
    return _placer_for(os.environ.get("STOKER_REQUIRE_GPU"))


@cache
def _placer_for(setting: str | None) -> Placer:
    """Returns the placer that all calls share, so it warns once. `setting` is only a cache key."""
    return Placer(None, None)


def _shared(device_id: int | None) -> Gpu:
    if (reason := _absences.get(gpus.open_driver)) is not None:
        raise NoGpuError(reason)
    try:
        return shared_gpu(device_id)
    except NoGpuError as problem:
        _absences[gpus.open_driver] = str(problem)
        raise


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
        return int(self._handle)

    @property
    def device_id(self) -> int:
        return self._gpu.device_id

    def synchronize(self) -> None:
        """Waits for all that has been queued on the stream."""
        self._gpu.driver.record(self._handle).synchronize()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        return (self.handle, self.device_id) == (other.handle, other.device_id)

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        return f"Stream(handle={self.handle:#x}, device_id={self.device_id})"


def _device_id_of(stream: Any) -> int | None:
    """Returns the GPU of a stream of ours, CuPy's or PyTorch's; None for a raw handle."""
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

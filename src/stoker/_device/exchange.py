"""GPU arrays to and from other libraries, by DLPack and the CUDA array interface.

NumPy writes and reads the DLPack capsules. It is told that the memory is the host's, and the
device is corrected in the capsule; the arrays that it makes are never read and never leave here.
"""

import ctypes
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

import numpy as np

from stoker._core.arrays import Array, DType, address_of, view_memory
from stoker._core.batch import BatchForm
from stoker._core.enums import DALI_TYPES
from stoker._device.batch import DeviceBatch
from stoker._device.driver import LEGACY_STREAM, Allocation, for_any_thread
from stoker._device.foreign import BatchHolder, Capsule
from stoker._device.gpu import DeviceMemory, Gpu, shared_gpu

HOST, CUDA, CUDA_MANAGED = 1, 2, 13  # DLPack's device types
_NO_ORDERING = -1

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# Where the device's type and number are in each kind of capsule.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}


def _device_field(capsule: object) -> Any:
    name = _capsule_name(capsule)
    if name not in _DEVICE_OFFSETS:
        raise TypeError(f"expected an unused DLPack capsule, got one named {name!r}")
    return (ctypes.c_int32 * 2).from_address(
        _capsule_pointer(capsule, name) + _DEVICE_OFFSETS[name]
    )


def to_dlpack(sample: DeviceBatch, stream: int | None, options: dict[str, Any]) -> object:
    """Returns a capsule for a batch of one sample, valid on the consumer's `stream`."""
    device = CUDA, sample.gpu.device_id
    if options.get("dl_device") not in (None, device) or options.get("copy"):
        raise BufferError("a GPU tensor is exported only as it is, without a copy")
    if stream != _NO_ORDERING:
        sample.lend(stream or LEGACY_STREAM)
    shape = tuple(sample.shapes[0].tolist())
    phantom = view_memory(int(sample.addresses[0]), shape, sample.dtype, sample.owners)
    capsule = phantom.__dlpack__(max_version=options.get("max_version"))
    _device_field(capsule)[:] = device
    return capsule


def to_interface(sample: DeviceBatch) -> dict[str, Any]:
    """Returns a sample's CUDA array interface. It waits, since the consumer names no stream."""
    sample.synchronize()
    sample.lend(LEGACY_STREAM)
    return {
        "version": 3,
        "shape": tuple(sample.shapes[0].tolist()),
        "typestr": sample.dtype.str,
        "data": (int(sample.addresses[0]) if sample.sizes[0] else 0, False),
        "strides": None,
        "stream": None,
    }


class DeviceHolder:
    """Base of the public GPU classes, by which the layers below them recognise one."""

    _batch: DeviceBatch
    _is_list: bool


def is_on_gpu(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and is_on_gpu(data[0])
    if isinstance(data, DeviceHolder | BatchHolder):
        return isinstance(data, DeviceHolder)
    if type(data).__name__ == "PyCapsule":
        return _device_field(data)[0] in (CUDA, CUDA_MANAGED)
    if hasattr(data, "__dlpack_device__"):
        return data.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED)
    return hasattr(data, "__cuda_array_interface__")


def read_batch(data: Any, gpu: Gpu | None, stream: int | None = None) -> DeviceBatch:
    """Views a tensor list, a list of samples, or an array whose first axis counts samples."""
    if isinstance(data, DeviceHolder) and data._is_list:
        return _after_borrowers(data._batch)
    if isinstance(data, list | tuple):
        return joined([read_sample(item, gpu, stream) for item in data])
    return cast(DeviceBatch, read_sample(data, gpu, stream).unstacked().relabelled(""))


def _after_borrowers(batch: DeviceBatch) -> DeviceBatch:
    return batch.changed(ready=(*batch.ready, *batch.borrowers_work()))


def read_sample(data: Any, gpu: Gpu | None, stream: int | None = None) -> DeviceBatch:
    """Views another library's array as a batch of one, ready when its producer's work is done.

    `stream` is where the producer wrote it, for when the array cannot say.
    """
    if isinstance(data, DeviceHolder) and not data._is_list:
        return _after_borrowers(data._batch)
    if not is_on_gpu(data):
        raise TypeError(f"expected an array on a GPU, got {type(data).__name__}")
    if hasattr(data, "__dlpack__") or type(data).__name__ == "PyCapsule":
        phantom, gpu, stream = _read_dlpack(data, gpu, stream)
    else:
        described = data.__cuda_array_interface__
        if described.get("mask") is not None:
            raise TypeError("an array with a mask is not supported")
        gpu, stream = gpu or shared_gpu(None), stream or described.get("stream") or LEGACY_STREAM
        phantom = _phantom(described, data)
    form = BatchForm(np.dtype(phantom.dtype.str), np.array([phantom.shape], np.int64))
    address, is_dense = address_of(phantom), phantom.flags.c_contiguous
    memory = DeviceMemory(gpu, Allocation(address, _Opaque(phantom)))
    del phantom  # a traceback that showed it would read the GPU's memory
    _check_form(form.dtype, is_dense and address % form.dtype.itemsize == 0)
    return DeviceBatch(form, np.array([address], np.int64), (memory,), (gpu.driver.record(stream),))


class _Opaque:
    """Keeps an array alive, and out of any repr that would read the GPU's memory."""

    def __init__(self, owner: object) -> None:
        self._owner = owner


def _check_form(dtype: DType, is_dense: bool) -> None:
    if dtype not in DALI_TYPES:
        raise TypeError(f"elements must be booleans, integers or reals, got {dtype}")
    if not is_dense:
        raise ValueError("an array on a GPU must be contiguous and aligned; make a contiguous copy")


def _read_dlpack(data: Any, gpu: Gpu | None, stream: int | None) -> tuple[Array, Gpu, int]:
    is_capsule = not hasattr(data, "__dlpack__")
    device_id = int((_device_field(data) if is_capsule else data.__dlpack_device__())[1])
    gpu = gpu or shared_gpu(device_id)
    if device_id != gpu.device_id:
        raise ValueError(f"the array is on GPU {device_id}, and the pipeline on {gpu.device_id}")
    if is_capsule:
        capsule, stream = data, stream or LEGACY_STREAM
    else:
        stream = stream or gpu.copy_stream
        data = data.detach() if getattr(data, "requires_grad", False) else data
        # A producer orders `stream` after its own current one, which is that of the current device.
        with gpu.driver.current(), _current_for_torch(data, device_id):
            capsule = data.__dlpack__(stream=for_any_thread(stream))
    field = _device_field(capsule)
    device, field[:] = field[:], (HOST, 0)
    try:
        return np.from_dlpack(Capsule(capsule)), gpu, stream
    except Exception:
        field[:] = device
        raise


def _current_for_torch(data: Any, device_id: int) -> AbstractContextManager[object]:
    """PyTorch exports only from its current device, which it may remember apart from CUDA."""
    torch = sys.modules.get("torch")
    is_tensor = isinstance(data, getattr(torch, "Tensor", ()))
    return torch.cuda.device(device_id) if torch and is_tensor else nullcontext()


def _phantom(described: dict[str, Any], owner: object) -> Array:
    whole = view_memory(
        described["data"][0], tuple(described["shape"]), described["typestr"], owner
    )
    if described.get("strides") is None:
        return whole
    return np.lib.stride_tricks.as_strided(whole, strides=described["strides"])


def joined(samples: Sequence[DeviceBatch]) -> DeviceBatch:
    """Returns batches of one sample each as one batch, without a copy."""
    first = samples[0]
    for index, sample in enumerate(samples):
        forms = [(str(x.dtype), x.ndim, x.layout, x.gpu.device_id) for x in (first, sample)]
        if forms[0] != forms[1]:
            raise ValueError(
                "the samples must have one type, rank, layout and device, but sample 0 has "
                f"{forms[0]} and sample {index} {forms[1]}"
            )
    sources = [sample.sources[0] if sample.sources is not None else "" for sample in samples]
    return first.changed(
        shapes=np.concatenate([sample.shapes for sample in samples]),
        addresses=np.concatenate([sample.addresses for sample in samples]),
        owners=tuple(dict.fromkeys(memory for sample in samples for memory in sample.owners)),
        ready=tuple({id(e): e for sample in samples for e in sample.ready}.values()),
        sources=sources if any(sources) else None,
        exclusive=False,
    )

"""What DALI programs ask of its native library: the tensor classes, versions and schemas."""

import importlib
from collections.abc import Callable
from typing import Any

from stoker import tfrecord, types
from stoker._device.nvjpeg import decoder as _nvjpeg
from stoker._operators.namespaces import OpSchema, schemas
from stoker._util.lazy import offer_submodules
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = [
    "GetCUDADeviceCount",
    "GetCudaVersion",
    "GetNvjpegVersion",
    "GetSchema",
    "OpSchema",
    "PreallocateDeviceMemory",
    "PreallocatePinnedMemory",
    "RegisteredCPUOps",
    "RegisteredGPUOps",
    "RegisteredMixedOps",
    "ReleaseUnusedMemory",
    "SetBufferGrowthFactor",
    "SetDeviceBufferGrowthFactor",
    "SetHostBufferGrowthFactor",
    "SetHostBufferShrinkThreshold",
    "TensorCPU",
    "TensorGPU",
    "TensorListCPU",
    "TensorListGPU",
    "TryGetSchema",
]
__cuda_version__ = 12000  # the oldest CUDA that stoker runs on

offer_submodules(__name__, types=types, tfrecord=tfrecord)


def _ask_cuda(question: str) -> int:
    try:
        return getattr(importlib.import_module("cupy").cuda.runtime, question)()
    except (ImportError, RuntimeError):
        return 0


def GetCUDADeviceCount() -> int:
    """The number of GPUs that stoker can use."""
    return _ask_cuda("getDeviceCount")


def GetCudaVersion() -> int:
    """The newest CUDA that the driver runs, as 12040 for 12.4; 0 without one."""
    return _ask_cuda("driverGetVersion")


def GetNvjpegVersion() -> int:
    """nvJPEG's version, as 12040 for 12.4.0; -1 without it."""
    return _nvjpeg.version()


def GetSchema(name: str, follow_aliases: bool = False) -> OpSchema:
    """The schema with a name such as "readers__File". Raises KeyError if there is none."""
    return schemas()[name]


def TryGetSchema(name: str, follow_aliases: bool = False) -> OpSchema | None:
    return schemas().get(name)


def _names_on(device: str) -> Callable[..., list[str]]:
    return lambda internal_ops=False: list(schemas(device))


def _tune_memory(*arguments: Any, **keywords: Any) -> None:
    """Has no effect. Each pipeline's pools grow as needed, and give back what lies idle."""


RegisteredCPUOps, RegisteredGPUOps, RegisteredMixedOps = map(_names_on, ("cpu", "gpu", "mixed"))
PreallocateDeviceMemory = PreallocatePinnedMemory = ReleaseUnusedMemory = _tune_memory
SetBufferGrowthFactor = SetDeviceBufferGrowthFactor = _tune_memory
SetHostBufferGrowthFactor = SetHostBufferShrinkThreshold = _tune_memory

"""A pipeline's outputs as PyTorch's tensors."""

from typing import Any

import torch

from stoker._core.enums import NUMPY_TYPES, DALIDataType
from stoker._device.driver import stream_handle
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = ["feed_ndarray", "to_torch_tensor", "to_torch_type"]

to_torch_type: dict[DALIDataType, torch.dtype] = {
    ours: getattr(torch, dtype.name) for ours, dtype in NUMPY_TYPES.items()
}


def to_torch_tensor(
    dali_tensor: TensorCPU | TensorGPU | TensorListCPU | TensorListGPU, copy: bool
) -> torch.Tensor:
    """A tensor, or a batch of one shape, on its own device. Unless `copy`, memory is shared."""
    shared = torch.from_dlpack(dali_tensor)
    return shared.clone() if copy else shared


def feed_ndarray(
    dali_tensor: TensorCPU | TensorGPU | TensorListCPU | TensorListGPU,
    arr: torch.Tensor,
    cuda_stream: Any = None,
) -> torch.Tensor:
    """Copies a tensor, or a batch of one shape, into `arr`, and returns that.

    `arr` must have the same shape and type, and may be strided or on another device. A copy on a
    GPU is queued on `cuda_stream`, by default PyTorch's current stream.
    """
    if isinstance(dali_tensor, TensorListCPU | TensorListGPU):
        dali_tensor = dali_tensor.as_tensor()
    if not isinstance(dali_tensor, TensorCPU | TensorGPU):
        raise TypeError(f"`dali_tensor` must be a pipeline's output, got {type(dali_tensor)}")
    if (dtype := to_torch_type[dali_tensor.dtype]) != arr.dtype:
        raise TypeError(f"the tensor's type is {dtype}, but that of `arr` is {arr.dtype}")
    if (shape := list(dali_tensor.shape())) != list(arr.shape):
        raise ValueError(f"the tensor's shape is {shape}, but that of `arr` is {list(arr.shape)}")
    if not arr.is_cuda:
        host = dali_tensor.as_cpu() if isinstance(dali_tensor, TensorGPU) else dali_tensor
        arr.detach().copy_(torch.from_dlpack(host))
        return arr
    if cuda_stream is not None and not isinstance(cuda_stream, torch.cuda.Stream):
        cuda_stream = torch.cuda.ExternalStream(stream_handle(cuda_stream), arr.device)
    with torch.cuda.stream(cuda_stream):
        arr.detach().copy_(torch.from_dlpack(dali_tensor))
    return arr

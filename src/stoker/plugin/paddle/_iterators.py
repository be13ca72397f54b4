"""PaddlePaddle's iterators."""

import ctypes
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import paddle

from stoker._core import argtypes
from stoker._core.batch import Stored
from stoker._engine.invocation import on_host
from stoker._loading.export import as_one, to_paddle
from stoker.plugin._lists import Classifying, ListIterator
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

Pointer = TypeVar("Pointer", int, ctypes.c_void_p)


def feed_ndarray(dali_tensor: Any, ptr: Pointer, cuda_stream: Any = None) -> Pointer:
    """Copies a tensor or a tensor list to an address on the same device, and returns the address.

    There must be room for it there. On a GPU, the copy follows the work queued on `cuda_stream`,
    and is complete on return.
    """
    if isinstance(dali_tensor, TensorGPU | TensorListGPU):
        dali_tensor.copy_to_external(ptr, cuda_stream)
    elif isinstance(dali_tensor, TensorCPU | TensorListCPU):
        dali_tensor.copy_to_external(ptr)
    else:
        raise TypeError(f"`dali_tensor` must be a stoker tensor, got {type(dali_tensor).__name__}")
    return ptr


class DALIGenericIterator(ListIterator[Any]):
    """Yields, at each step, a list with a dict of tensors for each pipeline.

    The tensors are the pipeline's own buffers, and stay valid for as long as they are referenced.
    Each is a `paddle.Tensor` or, in static mode, a `DenseTensor` to feed to an executor.

    `output_map` has a name for each output, or a pair of a name and a level of detail (LoD). With
    level n, the samples' first n axes may differ. They are flattened with the batch axis in a copy
    on the host, a `DenseTensor` whose `lod` says where each begins.
    """

    def _names(self, output_map: Sequence[str | tuple[str, int]]) -> Sequence[str]:
        pairs = [(entry, 0) if isinstance(entry, str) else entry for entry in output_map]
        self._levels = {name: argtypes.at_least(0).parse(level) for name, level in pairs}
        return output_map if isinstance(output_map, str) else [name for name, _ in pairs]

    def _export(self, name: str, batch: Stored, size: int | None) -> Any:
        level = self._levels[name]
        return _with_lengths(batch, size, level) if level else to_paddle(as_one(batch, size))


def _with_lengths(batch: Stored, size: int | None, level: int) -> Any:
    if level > batch.ndim:
        raise ValueError(f"its level of detail is {level}, but its samples have {batch.ndim} axes")
    shapes, rest = batch.shapes[:size], batch.shapes[0, level:]
    if (differs := (shapes[:, level:] != rest).any(axis=1)).any():
        raise ValueError(
            f"only the first {level} axes may differ, but the samples have shapes "
            f"{shapes[0].tolist()} and {shapes[differs.argmax()].tolist()}"
        )
    elements = np.concatenate([sample.ravel() for sample in on_host(batch).samples()])
    rows = int(shapes[:, :level].prod(axis=1).sum())
    tensor = to_paddle(elements[: rows * rest.prod()].reshape(rows, *rest))
    if isinstance(tensor, paddle.Tensor):
        tensor = paddle.base.core.DenseTensor()._share_data_with(tensor.get_tensor())
    tensor.set_recursive_sequence_lengths(
        [shapes[:, axis].repeat(shapes[:, :axis].prod(axis=1)).tolist() for axis in range(level)]
    )
    return tensor


class DALIClassificationIterator(Classifying[Any], DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs, which it names "data" and "label"."""

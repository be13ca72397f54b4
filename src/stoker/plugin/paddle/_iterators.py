"""PaddlePaddle's iterators."""

import ctypes
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import paddle

from stoker._core import kinds
from stoker._core.batch import Batch, Stored
from stoker._device.batch import DeviceBatch
from stoker._loading.export import as_one, to_paddle
from stoker.pipeline import Pipeline
from stoker.plugin._iterator import BaseIterator, resolve_deprecated
from stoker.plugin._schedules import LastBatchPolicy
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


class DALIGenericIterator(BaseIterator[list[dict[str, Any]]]):
    """Yields, at each step, a list with a dict of tensors for each pipeline.

    The tensors are the pipeline's own buffers, and stay valid for as long as they are referenced.
    Each is a `paddle.Tensor` or, in static mode, a `DenseTensor` to feed to an executor.

    Parameters
    ----------
    pipelines
        One pipeline, or a list of them with one batch size.
    output_map
        A name for each of a pipeline's outputs, or a pair of a name and a level of detail (LoD).
        With level n, the samples' first n axes may differ. They are flattened with the batch axis
        in a copy on the host, a `DenseTensor` whose `lod` says where each begins.
    size
        The samples in an epoch, from all pipelines together. With neither this nor `reader_name`,
        an epoch lasts until an external source ends it, and there can be only one pipeline.
    reader_name
        The `name` of the reader whose shard is an epoch. It replaces `size` and
        `last_batch_padded`.
    auto_reset
        True or "yes": after StopIteration, `next` goes on with the next epoch. Otherwise that
        takes `reset` or a new `for` loop.
    fill_last_batch
        Deprecated. True stands for the policy FILL, and False for PARTIAL.
    dynamic_shape
        Deprecated, and has no effect: shapes may always change between batches.
    last_batch_padded
        With `size`: whether the data is padded to whole batches, instead of running on into the
        next epoch.
    last_batch_policy
        What to do when the end of an epoch does not fill a batch; see `LastBatchPolicy`.
    prepare_first_batch
        Start on the first batches at once, instead of when one is asked for.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str | tuple[str, int]],
        size: float | None = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        pairs = [(entry, 0) if isinstance(entry, str) else entry for entry in output_map]
        self._levels = {name: kinds.at_least(0).parse(level) for name, level in pairs}
        super().__init__(
            pipelines,
            output_map if isinstance(output_map, str) else [name for name, _ in pairs],
            size,
            reader_name,
            auto_reset,
            last_batch_padded,
            resolve_deprecated(last_batch_policy, fill_last_batch, dynamic_shape),
            prepare_first_batch,
        )

    def _export(self, name: str, batch: Stored, size: int | None) -> Any:
        level = self._levels[name]
        return _with_lengths(batch, size, level) if level else to_paddle(as_one(batch, size))

    def _hand_over(self, batches: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return batches


def _with_lengths(batch: Stored, size: int | None, level: int) -> Any:
    if level > batch.ndim:
        raise ValueError(f"its level of detail is {level}, but its samples have {batch.ndim} axes")
    batch = batch.download() if isinstance(batch, DeviceBatch) else batch
    assert isinstance(batch, Batch)
    shapes, rest = batch.shapes[:size], batch.shapes[0, level:]
    if (differs := (shapes[:, level:] != rest).any(axis=1)).any():
        raise ValueError(
            f"only the first {level} axes may differ, but the samples have shapes "
            f"{shapes[0].tolist()} and {shapes[differs.argmax()].tolist()}"
        )
    elements = np.concatenate([sample.ravel() for sample in batch.samples()])
    rows = int(shapes[:, :level].prod(axis=1).sum())
    tensor = to_paddle(elements[: rows * rest.prod()].reshape(rows, *rest))
    if isinstance(tensor, paddle.Tensor):
        tensor = paddle.base.core.DenseTensor()._share_data_with(tensor.get_tensor())
    tensor.set_recursive_sequence_lengths(
        [shapes[:, axis].repeat(shapes[:, :axis].prod(axis=1)).tolist() for axis in range(level)]
    )
    return tensor


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs, which it names "data" and "label"."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: float | None = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            ["data", "label"],
            size,
            reader_name,
            auto_reset,
            last_batch_padded=last_batch_padded,
            last_batch_policy=resolve_deprecated(last_batch_policy, fill_last_batch, dynamic_shape),
            prepare_first_batch=prepare_first_batch,
        )

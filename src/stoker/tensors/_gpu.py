"""Tensors and tensor lists in a GPU's memory, and their stand-ins on the CPU."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._device import exchange
from stoker._device.batch import DeviceBatch, copy_samples
from stoker._device.driver import stream_handle
from stoker._device.exchange import DeviceHolder
from stoker._device.gpu import Gpu, shared_gpu
from stoker.tensors._common import (
    NO_SAMPLES,
    TensorList,
    checked_index,
    checked_layout,
    of_same_size,
    printed,
    squeezed,
)
from stoker.tensors._cpu import TensorCPU, TensorListCPU


class _OnGpu(DeviceHolder):
    _device = "gpu"

    @property
    def stream(self) -> int | None:
        """The handle of the stream that the contents are ready for; None if they are for all."""
        stream = getattr(self._batch, "bound_stream", None)
        return None if stream is None else int(stream)

    def device_id(self) -> int:
        return self._batch.gpu.device_id

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of equal size from now on."""
        self._batch = self._batch.changed(dtype=of_same_size(new_type, self._batch.dtype))

    def copy_to_external(
        self,
        ptr: ctypes.c_void_p | int,
        cuda_stream: Any = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Copies the elements back to back to a device address, where there must be room for them.

        The copy follows the work queued on `cuda_stream`, by default the default stream. Unless
        `non_blocking`, it is complete on return. `use_copy_kernel` has no effect.
        """
        batch, stream = self._batch, stream_handle(cuda_stream)
        address = ptr.value if isinstance(ptr, ctypes.c_void_p) else int(ptr)
        if not batch.sizes.any():
            return
        if not address:
            raise ValueError("the destination is a null pointer")
        target = batch.changed(addresses=address + np.cumsum(batch.sizes) - batch.sizes)
        batch.order_before(stream)
        copy_samples(batch.gpu, target, batch, stream)
        copied = batch.gpu.hold(stream, batch.owners)
        if not non_blocking:
            copied.synchronize()

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError(f"a {type(self).__name__} is not in host memory; call `as_cpu` first")

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be pickled; call `as_cpu` first")


def _source(stream: Any, device_id: int) -> tuple[Gpu | None, int | None]:
    return (
        shared_gpu(device_id) if device_id >= 0 else None,
        None if stream is None else stream_handle(stream),
    )


class TensorGPU(_OnGpu):
    """One sample on a GPU. DLPack and the CUDA array interface share it without a copy.

    `data` offers either of those, and its memory is shared. `stream` is the one that writes it,
    and `device_id` the GPU that it is on; both are needed only where `data` cannot say.
    """

    _is_list = False

    def __init__(
        self, data: Any, layout: str | None = None, stream: Any = None, device_id: int = -1
    ) -> None:
        self._batch = exchange.read_sample(data, *_source(stream, device_id))
        if layout is not None:
            self.set_layout(layout)

    @classmethod
    def _of_batch(cls, sample: DeviceBatch) -> Self:
        tensor = object.__new__(cls)
        tensor._batch = sample
        return tensor

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._batch.dtype]

    def shape(self) -> list[int]:
        return self._batch.shapes[0].tolist()

    def ndim(self) -> int:
        return self._batch.ndim

    def layout(self) -> str:
        return self._batch.layout

    def set_layout(self, layout: str | None) -> None:
        """Names the axes; None or an empty string leaves them unnamed."""
        self._batch = self._batch.relabelled(checked_layout(layout, self.ndim()))

    def source_info(self) -> str:
        """The file or record that the sample came from; empty if there is none."""
        return self._batch.source_of(0)

    def get_property(self, name: str) -> str | None:
        """The "layout" or "source_info"; None if it is empty, or for any other name."""
        return {"layout": self.layout(), "source_info": self.source_info()}.get(name) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Drops, in place, the axes of extent 1, or only `dim`. Tells whether any was dropped."""
        shape = self.shape()
        kept, layout = squeezed(shape, self.layout(), dim)
        self._batch = self._batch.changed(shapes=self._batch.shapes[:, kept], layout=layout)
        return len(kept) < len(shape)

    def data_ptr(self) -> int:
        """The address of the first element, valid while this tensor or a view of it lives."""
        return int(self._batch.addresses[0])

    def as_cpu(self) -> TensorCPU:
        """A copy on the host."""
        return TensorListCPU._of_batch(self._batch.download())[0]

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        return exchange.to_dlpack(self._batch, stream, options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exchange.CUDA, self.device_id()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return exchange.to_interface(self._batch)

    def __repr__(self) -> str:
        return printed(self, None, shape=tuple(self.shape()))


class TensorListGPU(_OnGpu, TensorList[TensorGPU]):
    """A batch on a GPU: samples of one type and layout, whose shapes may differ.

    `data` is another tensor list, or what `TensorGPU` takes with a first axis that counts samples;
    their memory is shared. Or it is a list of samples, which are copied back to back if
    `contiguous` is true.
    """

    _is_list = True

    def __init__(
        self,
        data: Any = (),
        layout: str | None = None,
        stream: Any = None,
        device_id: int = -1,
        contiguous: bool = True,
    ) -> None:
        if isinstance(data, list | tuple) and not data:
            self.reset()
            return
        batch = exchange.read_batch(data, *_source(stream, device_id))
        if isinstance(data, list | tuple) and contiguous:
            batch = batch.copy()
            batch.synchronize()  # the originals are the caller's to overwrite
        self._batch = batch
        if layout is not None:
            self.set_layout(layout)

    @classmethod
    def from_dlpack_list(
        cls,
        list_of_objects: Iterable[Any],
        layout: str | None = None,
        stream: Any = None,
        contiguous: bool = False,
    ) -> Self:
        """A list over the memory of objects that offer DLPack, or a copy if `contiguous`."""
        return cls(list(list_of_objects), layout, stream, contiguous=contiguous)

    @classmethod
    def broadcast(cls, tensor: TensorGPU, count: int) -> Self:
        """A list in which each of `count` samples is the same memory as `tensor`."""
        if count < 0:
            raise ValueError(f"the number of samples cannot be negative, got {count}")
        return cls([tensor] * count, contiguous=False)

    def __getitem__(self, index: int) -> TensorGPU:
        batch, index = self._batch, checked_index("sample", index, len(self))
        sample = batch.changed(
            shapes=batch.shapes[index : index + 1],
            addresses=batch.addresses[index : index + 1],
            sources=None if batch.sources is None else [batch.sources[index]],
            exclusive=False,
        )
        return TensorGPU._of_batch(sample)

    def at(self, index: int) -> TensorGPU:
        """The same as indexing."""
        return self[index]

    def as_cpu(self) -> TensorListCPU:
        """A copy on the host."""
        return TensorListCPU._of_batch(self._batch.download() if len(self) else NO_SAMPLES)

    def as_tensor(self) -> TensorGPU:
        """Samples of one shape as one tensor, which shares their memory if it is contiguous."""
        return self._stacked(None)

    def _stacked(self, count: int | None) -> TensorGPU:
        self._require_uniform()
        return self._as_one(
            [len(self) if count is None else count, *self._batch.shapes[:1].ravel()]
        )

    def as_reshaped_tensor(self, shape: Sequence[int]) -> TensorGPU:
        """All elements as a tensor of any shape, which shares their memory if it is contiguous."""
        self._require_fit(shape)
        return self._as_one(shape)

    def _as_one(self, shape: Sequence[int]) -> TensorGPU:
        if len(self) == 0:
            raise RuntimeError("the list has no samples")
        batch = self._batch if self._batch.is_contiguous else self._batch.copy()
        layout = f"N{batch.layout}"
        whole = batch.changed(
            shapes=np.array([shape], np.int64),
            addresses=batch.addresses[:1],
            layout=layout if len(layout) == len(shape) else "",
            sources=None,
        )
        return TensorGPU._of_batch(whole)

    def reset(self) -> None:
        """Lets go of the samples, and leaves an empty list. Views of them stay valid."""
        self._batch = DeviceBatch(NO_SAMPLES, NO_SAMPLES.addresses, ())

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        return self.as_tensor().__dlpack__(stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exchange.CUDA, self.device_id()


class _StandIn:
    """The GPU classes' methods, for outputs that were meant for a GPU while the CPU stands in."""

    stream = None

    def device_id(self) -> int:
        """DALI's number for the host."""
        return -99999

    def copy_to_external(
        self,
        ptr: ctypes.c_void_p | int,
        cuda_stream: Any = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Copies the elements to an address on the host."""
        super().copy_to_external(ptr)  # type: ignore[misc]


class StandInTensor(_StandIn, TensorCPU):
    def as_cpu(self) -> Any:
        return TensorCPU._of_sample(self._sample)


class StandInTensorList(_StandIn, TensorListCPU):
    def __getitem__(self, index: int) -> TensorCPU:
        return StandInTensor._of_sample(super().__getitem__(index)._sample)

    def at(self, index: int) -> Any:
        """The same as indexing."""
        return self[index]

    def as_cpu(self) -> Any:
        return TensorListCPU._of_batch(self._batch)

    def _as_one(self, array: Any) -> TensorCPU:
        return StandInTensor._of_sample(super()._as_one(array)._sample)

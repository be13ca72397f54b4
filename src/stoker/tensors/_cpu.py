"""Tensors and tensor lists in host memory."""

import ctypes
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from stoker._core.arrays import Array, address_of, view_memory
from stoker._core.batch import HostBatch
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._device.foreign import (
    BatchHolder,
    Sample,
    SampleHolder,
    batch_of,
    read_batch,
    read_sample,
)
from stoker.tensors._common import (
    NO_SAMPLES,
    TensorList,
    checked_index,
    checked_layout,
    elements,
    listed,
    of_same_size,
    printed,
    squeezed,
)


class TensorCPU(SampleHolder):
    """One sample in host memory. `np.asarray` and DLPack's consumers view it without a copy.

    `data` is an array, a DLPack capsule or a buffer. Its memory is shared, unless it is strided or
    read-only. `is_pinned` has no effect.
    """

    _device = "cpu"

    def __init__(self, data: Any, layout: str | None = None, is_pinned: bool = False) -> None:
        sample = read_sample(data)
        if (array := sample.array).flags.c_contiguous and _is_unversioned_capsule(data):
            # Such a capsule cannot say that it is writable, so NumPy takes it not to be.
            sample = Sample(view_memory(address_of(array), array.shape, array.dtype, array))
        self._sample = sample._replace(array=np.require(sample.array, requirements=["C", "A", "W"]))
        if layout is not None:
            self.set_layout(layout)

    def as_cpu(self) -> Self:
        return self

    def data_ptr(self) -> int:
        """The address of the first element, valid while this tensor or a view of it lives."""
        return address_of(self._sample.array)

    def copy_to_external(self, ptr: ctypes.c_void_p | int) -> None:
        """Copies the elements to an address, where there must be room for them."""
        _copy_to(ptr, [self._sample.array])

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._sample.array.__array_interface__

    def __buffer__(self, flags: int) -> memoryview:
        return self._sample.array.data

    @classmethod
    def _of_sample(cls, sample: Sample) -> Self:
        tensor = object.__new__(cls)
        tensor._sample = sample
        return tensor

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._sample.array.dtype]

    def shape(self) -> list[int]:
        return list(self._sample.array.shape)

    def ndim(self) -> int:
        return self._sample.array.ndim

    def layout(self) -> str:
        return self._sample.layout

    def set_layout(self, layout: str | None) -> None:
        """Names the axes; None or an empty string leaves them unnamed."""
        self._sample = self._sample._replace(layout=checked_layout(layout, self.ndim()))

    def source_info(self) -> str:
        """The file or record that the sample came from; empty if there is none."""
        return self._sample.source

    def get_property(self, name: str) -> str | None:
        """The "layout" or "source_info"; None if it is empty, or for any other name."""
        return {"layout": self.layout(), "source_info": self.source_info()}.get(name) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Drops, in place, the axes of extent 1, or only `dim`. Tells whether any was dropped."""
        array, layout, source = self._sample
        kept, layout = squeezed(array.shape, layout, dim)
        self._sample = Sample(array.reshape([array.shape[axis] for axis in kept]), layout, source)
        return len(kept) < array.ndim

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of equal size from now on."""
        array = self._sample.array
        self._sample = self._sample._replace(array=array.view(of_same_size(new_type, array.dtype)))

    def __dlpack__(self, stream: Any = None, **options: Any) -> Any:
        return self._sample.array.__dlpack__(stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._sample.array.__dlpack_device__()

    def __repr__(self) -> str:
        return printed(self, None, shape=tuple(self.shape()))

    def __str__(self) -> str:
        return printed(self, elements(self._sample.array), shape=tuple(self.shape()))


class TensorListCPU(BatchHolder, TensorList[TensorCPU]):
    """A batch in host memory: samples of one type and layout, whose shapes may differ.

    `data` is another tensor list, or what `TensorCPU` takes with a first axis that counts samples;
    their memory is shared. Or it is a list of samples, which are copied back to back if
    `contiguous` is true. `is_pinned` has no effect.
    """

    _device = "cpu"

    def __init__(
        self, data: Any, layout: str | None = None, contiguous: bool = True, is_pinned: bool = False
    ) -> None:
        if isinstance(data, TensorListCPU):
            self._batch = data._batch
        elif not isinstance(data, list | tuple):
            self._batch = read_batch(TensorCPU(data))
        elif data:
            batch = batch_of([TensorCPU(item, layout)._sample for item in data])
            self._batch = batch.copy() if contiguous else batch
        else:
            self._batch, layout = NO_SAMPLES, None
        if layout is not None:
            self.set_layout(layout)

    @classmethod
    def from_dlpack_list(
        cls, list_of_objects: Iterable[Any], layout: str | None = None, contiguous: bool = False
    ) -> Self:
        """A list over the memory of objects that offer DLPack, or a copy if `contiguous`."""
        return cls(list(list_of_objects), layout, contiguous)

    def as_cpu(self) -> Self:
        return self

    def at(self, index: int) -> Array:
        """A copy of one sample. `np.asarray(tensors[index])` is a view."""
        return self._batch.sample(checked_index("sample", index, len(self))).copy()

    def as_array(self) -> Array:
        """A copy of all samples, which must have one shape. `np.asarray(tensors)` is a view."""
        return np.array(self)

    def copy_to_external(self, ptr: ctypes.c_void_p | int) -> None:
        """Copies the samples back to back to an address, where there must be room for them."""
        _copy_to(ptr, self._batch.samples())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False and not self._batch.is_contiguous:
            raise ValueError("the samples do not lie back to back, so they must be copied")
        return np.array(self._stacked(), dtype, copy=copy)

    @classmethod
    def broadcast(cls, tensor: TensorCPU, count: int) -> Self:
        """A list in which each of `count` samples is the same memory as `tensor`."""
        if count < 0:
            raise ValueError(f"the number of samples cannot be negative, got {count}")
        return cls._of_batch(batch_of([tensor._sample] * count) if count else NO_SAMPLES)

    def __getitem__(self, index: int) -> TensorCPU:
        batch, index = self._batch, checked_index("sample", index, len(self))
        source = batch.source_of(index)
        return TensorCPU._of_sample(Sample(batch.sample(index), batch.layout, source))

    def as_tensor(self) -> TensorCPU:
        """Samples of one shape as one tensor, which shares their memory if it is contiguous."""
        return self._as_one(self._stacked())

    def _stacked(self) -> Array:
        if len(self) == 0:
            return np.empty(0, np.float32)
        self._require_uniform()
        return self._batch.array()

    def as_reshaped_tensor(self, shape: Sequence[int]) -> TensorCPU:
        """All elements as a tensor of any shape, which shares their memory if it is contiguous."""
        batch = self._batch if self._batch.is_contiguous else self._batch.copy()
        self._require_fit(shape)
        if len(batch) == 0:
            return self._as_one(self._stacked().reshape(shape))
        whole = HostBatch(
            batch.dtype, np.array([shape], np.int64), batch.addresses[:1], batch.owners
        )
        return self._as_one(whole.sample(0))

    def _as_one(self, array: Array) -> TensorCPU:
        layout = f"N{self.layout()}"
        sample = Sample(array, layout if len(layout) == array.ndim else "")
        return TensorCPU._of_sample(sample)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of equal size from now on."""
        old = self._batch
        dtype = of_same_size(new_type, old.dtype)
        self._batch = HostBatch(
            dtype, old.shapes, old.addresses, old.owners, old.layout, old.sources
        )

    def reset(self) -> None:
        """Lets go of the samples, and leaves an empty list. Views of them stay valid."""
        self._batch = NO_SAMPLES

    def __dlpack__(self, stream: Any = None, **options: Any) -> Any:
        return self.as_tensor().__dlpack__(stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.as_tensor().__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would copy the samples' addresses, and not what they point to.
        return type(self), (list(self),)

    def __str__(self) -> str:
        contents = listed(self._batch.samples(), elements, ",\n\n ")
        shape = listed(self.shape(), str, ", ")
        return printed(self, contents, num_samples=len(self), shape=shape)


def _is_unversioned_capsule(data: Any) -> bool:
    return type(data).__name__ == "PyCapsule" and "versioned" not in repr(data)


def _copy_to(pointer: ctypes.c_void_p | int, arrays: Iterable[Array]) -> None:
    address = pointer.value if isinstance(pointer, ctypes.c_void_p) else operator.index(pointer)
    for array in (array for array in arrays if array.size):
        if not address:
            raise ValueError("the destination is a null pointer")
        ctypes.memmove(address, address_of(array), array.nbytes)
        address += array.nbytes

"""Batches and samples as users get them. Each keeps its memory alive, as does any view of it."""

import ctypes
import math
import operator
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from stoker._core.batch import Array, Batch, DType, address_of
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType
from stoker._core.foreign import (
    BatchHolder,
    Sample,
    SampleHolder,
    batch_of,
    check_layout,
    read_batch,
    read_sample,
)

__all__ = ["TensorCPU", "TensorListCPU"]

_NO_SAMPLES = Batch(np.dtype("V0"), np.empty((0, 0), np.int64), np.empty(0, np.int64), None)
_MOST_LISTED = 16  # longer lists are printed by their ends


class _Tensor(SampleHolder):
    """What a tensor offers on any device."""

    _device: ClassVar[str]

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
        self._sample = self._sample._replace(layout=_layout(layout, self.ndim()))

    def source_info(self) -> str:
        """The file or record that the sample came from; empty if there is none."""
        return self._sample.source

    def get_property(self, name: str) -> str | None:
        """The "layout" or "source_info"; None if it is empty, or for any other name."""
        return {"layout": self.layout(), "source_info": self.source_info()}.get(name) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Drops, in place, the axes of extent 1, or only `dim`. Tells whether any was dropped."""
        array, layout, source = self._sample
        axes = range(array.ndim) if dim is None else [_index("axis", dim, array.ndim)]
        dropped = tuple(axis for axis in axes if array.shape[axis] == 1)
        layout = "".join(name for axis, name in enumerate(layout) if axis not in dropped)
        self._sample = Sample(array.squeeze(dropped), layout, source)
        return bool(dropped)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of equal size from now on."""
        array = self._sample.array
        self._sample = self._sample._replace(array=array.view(_of_same_size(new_type, array.dtype)))

    def __dlpack__(self, stream: Any = None, **options: Any) -> Any:
        return self._sample.array.__dlpack__(stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._sample.array.__dlpack_device__()

    def __repr__(self) -> str:
        return _printed(self, None, shape=tuple(self.shape()))

    def __str__(self) -> str:
        return _printed(self, _elements(self._sample.array), shape=tuple(self.shape()))


class TensorCPU(_Tensor):
    """One sample in host memory. `np.asarray` and DLPack's consumers view it without a copy.

    `data` is an array, a DLPack capsule or a buffer. Its memory is shared, unless it is strided or
    read-only. `is_pinned` has no effect.
    """

    _device = "cpu"

    def __init__(self, data: Any, layout: str | None = None, is_pinned: bool = False) -> None:
        sample = read_sample(data)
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


_TensorT = TypeVar("_TensorT", bound=_Tensor)


class _TensorList(BatchHolder, Generic[_TensorT]):
    """What a tensor list offers on any device."""

    _device: ClassVar[str]
    _tensor_class: type[_TensorT]

    @classmethod
    def _of_batch(cls, batch: Batch) -> Self:
        tensors = object.__new__(cls)
        tensors._batch = batch
        return tensors

    @classmethod
    def broadcast(cls, tensor: _TensorT, count: int) -> Self:
        """A list in which each of `count` samples is the same memory as `tensor`."""
        if count < 0:
            raise ValueError(f"the number of samples cannot be negative, got {count}")
        return cls._of_batch(batch_of([tensor._sample] * count) if count else _NO_SAMPLES)

    def __len__(self) -> int:
        return len(self._batch)

    def __getitem__(self, index: int) -> _TensorT:
        batch, index = self._batch, _index("sample", index, len(self))
        source = "" if batch.sources is None else batch.sources[index]
        return self._tensor_class._of_sample(Sample(batch.sample(index), batch.layout, source))

    def __iter__(self) -> Iterator[_TensorT]:
        return (self[index] for index in range(len(self)))

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES.get(self._batch.dtype, DALIDataType.NO_TYPE)

    def shape(self) -> list[tuple[int, ...]]:
        """The shape of each sample."""
        return list(map(tuple, self._batch.shapes.tolist()))

    def ndim(self) -> int:
        """The number of dimensions of each sample."""
        return self._batch.ndim

    def layout(self) -> str:
        return self._batch.layout

    def set_layout(self, layout: str | None) -> None:
        """Names the samples' axes; None or an empty string leaves them unnamed."""
        self._batch = self._batch.relabelled(_layout(layout, self.ndim()))

    def is_dense_tensor(self) -> bool:
        """Whether the samples have one shape and lie back to back."""
        return self._batch.is_uniform and self._batch.is_contiguous

    def data_ptr(self) -> int:
        """The address of the first sample, valid while this list or a view of it lives."""
        if not self._batch.is_contiguous:
            raise RuntimeError("the samples do not lie back to back, so each has its own address")
        return int(self._batch.addresses[0]) if len(self) else 0

    def as_tensor(self) -> _TensorT:
        """Samples of one shape as one tensor, which shares their memory if it is contiguous."""
        return self._as_one(self._stacked())

    def _stacked(self) -> Array:
        if len(self) == 0:
            return np.empty(0, np.float32)
        try:
            return self._batch.array()
        except ValueError as error:
            raise RuntimeError(f"{error}; resize, crop or pad them") from None

    def as_reshaped_tensor(self, shape: Sequence[int]) -> _TensorT:
        """All elements as a tensor of any shape, which shares their memory if it is contiguous."""
        batch = self._batch if self._batch.is_contiguous else self._batch.copy()
        count = sum(map(math.prod, self.shape()))
        if math.prod(shape) != count or min(shape, default=0) < 0:
            raise RuntimeError(f"shape {list(shape)} does not fit {count} elements")
        if len(batch) == 0:
            return self._as_one(self._stacked().reshape(shape))
        whole = Batch(batch.dtype, np.array([shape], np.int64), batch.addresses[:1], batch.owners)
        return self._as_one(whole.sample(0))

    def _as_one(self, array: Array) -> _TensorT:
        layout = f"N{self.layout()}"
        sample = Sample(array, layout if len(layout) == array.ndim else "")
        return self._tensor_class._of_sample(sample)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of equal size from now on."""
        old = self._batch
        dtype = _of_same_size(new_type, old.dtype)
        self._batch = Batch(dtype, old.shapes, old.addresses, old.owners, old.layout, old.sources)

    def reset(self) -> None:
        """Lets go of the samples, and leaves an empty list. Views of them stay valid."""
        self._batch = _NO_SAMPLES

    def __dlpack__(self, stream: Any = None, **options: Any) -> Any:
        return self.as_tensor().__dlpack__(stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.as_tensor().__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would copy the samples' addresses, and not what they point to.
        return type(self), (list(self),)

    def __repr__(self) -> str:
        return _printed(self, None, num_samples=len(self), shape=_listed(self.shape(), str, ", "))

    def __str__(self) -> str:
        elements = _listed(self._batch.samples(), _elements, ",\n\n ")
        shape = _listed(self.shape(), str, ", ")
        return _printed(self, elements, num_samples=len(self), shape=shape)


class TensorListCPU(_TensorList[TensorCPU]):
    """A batch in host memory: samples of one type and layout, whose shapes may differ.

    `data` is another tensor list, or what `TensorCPU` takes with a first axis that counts samples;
    their memory is shared. Or it is a list of samples, which are copied back to back if
    `contiguous` is true. `is_pinned` has no effect.
    """

    _device = "cpu"
    _tensor_class = TensorCPU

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
            self._batch, layout = _NO_SAMPLES, None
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
        return self._batch.sample(_index("sample", index, len(self))).copy()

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


def _index(what: str, index: int, count: int) -> int:
    if not -count <= operator.index(index) < count:
        raise IndexError(f"there is no {what} {index} among {count}")
    return operator.index(index) % count


def _layout(layout: str | None, ndim: int) -> str:
    if not isinstance(layout, str | None):
        raise TypeError(f"a layout must be a string, got {layout!r}")
    check_layout(layout or "", ndim)
    return str(layout or "")


def _of_same_size(new_type: DALIDataType, old: DType) -> DType:
    if new_type not in NUMPY_TYPES:
        raise TypeError(f"`new_type` must be a numeric DALIDataType, got {new_type!r}")
    if (new := NUMPY_TYPES[new_type]).itemsize != old.itemsize:
        raise RuntimeError(f"{old} cannot be read as {new}: their elements differ in size")
    return new


def _copy_to(pointer: ctypes.c_void_p | int, arrays: Iterable[Array]) -> None:
    address = pointer.value if isinstance(pointer, ctypes.c_void_p) else operator.index(pointer)
    for array in (array for array in arrays if array.size):
        if not address:
            raise ValueError("the destination is a null pointer")
        ctypes.memmove(address, address_of(array), array.nbytes)
        address += array.nbytes


def _elements(array: Array) -> str:
    return np.array2string(array, edgeitems=2)


def _listed(items: Sequence[Any], show: Callable[[Any], str], separator: str) -> str:
    if len(items) > _MOST_LISTED:
        return f"[{separator.join([*map(show, items[:2]), '...', *map(show, items[-2:])])}]"
    return f"[{separator.join(map(show, items))}]"


def _printed(subject: _Tensor | _TensorList[Any], elements: str | None, **extent: object) -> str:
    lines = [] if elements is None else [elements]
    lines.append(f"dtype={subject.dtype}")
    if subject.layout():
        lines.append(f'layout="{subject.layout()}"')
    lines += [f'device="{subject._device}"', *(f"{key}={value}" for key, value in extent.items())]
    body = textwrap.indent(",\n".join(lines), "    ")
    return f"{type(subject).__name__}(\n{body})"

"""Tensors and batches, and the functions that make them."""

import math
import operator
import textwrap
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self, overload

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType
from stoker._core.operands import Operand, subscript
from stoker._core.operator import REGISTRY, Operator
from stoker._core.plan import Plan
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._engine.invocation import on_host
from stoker.dynamic import _samples
from stoker.dynamic._cells import Cell, Holder, View, borrowed, lend_to, snapshot, up_to_date
from stoker.dynamic._context import THREAD
from stoker.dynamic._conversion import (
    as_sample,
    as_samples,
    converted,
    device_of,
    enumeration,
    numpy_type,
)
from stoker.dynamic._devices import Device
from stoker.dynamic._dispatch import checked_batch_size, dispatch
from stoker.dynamic._types import ENUMERATIONS, OF_NUMPY, DType
from stoker.tensors._preview import preview

_MOST_PRINTED = 8  # samples


class _Data(Holder, Operand):
    """What tensors and batches have in common."""

    _enumeration: DALIDataType | None = None

    @classmethod
    def _of(cls, cell: Cell | View) -> Self:
        data = object.__new__(cls)
        data._hold(cell)
        return data

    def _hold(self, cell: Cell | View) -> None:
        self._cell = cell
        if isinstance(cell, Cell) and cell.depth and cell.holder is None:
            cell.holder = weakref.ref(self)

    def _with(self, cell: Cell | View) -> Self:
        return self if cell is self._cell else self._of(cell)

    @property
    def dtype(self) -> DType:
        enumerated = self._enumeration
        return ENUMERATIONS[enumerated] if enumerated else OF_NUMPY[self._cell.value.dtype]

    @property
    def ndim(self) -> int:
        """The number of dimensions of a sample."""
        return self._cell.value.ndim

    @property
    def layout(self) -> str | None:
        """The names of a sample's axes, if they have any."""
        return self._cell.value.layout or None

    @property
    def device(self) -> Device:
        return device_of(self._cell)

    def evaluate(self) -> Self:
        """Runs what is still pending, and raises its error if it has one."""
        self._cell.evaluate()
        return self

    def to_device(self, device: Any, force_copy: bool = False) -> Self:
        """The data on that device: this very object if it is there, unless `force_copy`."""
        name = f"{type(self).__name__}.to_device"
        return self._with(converted(self._cell, None, device, None, force_copy, name))

    def cpu(self) -> Self:
        return self.to_device(Device.CPU)

    def gpu(self, index: int | None = None) -> Self:
        """The data on that GPU, by default the current one."""
        return self.to_device(Device("gpu", index))

    def _call_operator(self, name: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
        what = f"`{keywords['operation']}`" if "operation" in keywords else "indexing"
        return call(REGISTRY[name], inputs, keywords, what)

    def _indexed(self, index: Any) -> Self:
        if not self._cell.is_shared:
            return subscript(self, index)
        # Copying the part at once is cheaper than a snapshot of the whole.
        part = subscript(self._of(Cell(up_to_date(self._cell.evaluate()))), index)
        return part._of(Cell(snapshot(part._cell.evaluate())))

    def _sized(self) -> Value:
        value = self._cell.value
        return self._cell.evaluate() if isinstance(value, Plan) and not value.is_sized else value

    def _printed(self, contents: str, **extent: object) -> str:
        facts = {"dtype": self.dtype, "layout": self.layout and f'"{self.layout}"'}
        facts |= {"device": f'"{self.device}"'}
        lines = [f"{name}={fact}" for name, fact in (facts | extent).items() if fact is not None]
        body = textwrap.indent(",\n".join([contents, *lines]), "    ")
        return f"{type(self).__name__}(\n{body})"

    def _repr_html_(self) -> str:
        return preview(up_to_date(self._cell.evaluate()), type(self).__name__)

    def __copy__(self) -> Self:
        return self.to_device(self.device, force_copy=True)

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()


class Tensor(_Data):
    """One sample, which may still be pending.

    The constructor is `as_tensor`, or with `copy`, `tensor`. NumPy, DLPack's consumers and
    `torch` share its memory.
    """

    _is_batch = False

    def __init__(
        self,
        data: Any,
        dtype: Any = None,
        device: Any = None,
        layout: str | None = None,
        copy: bool = False,
        pad: bool = False,
    ) -> None:
        self._enumeration, dtype = enumeration(data, dtype), numpy_type(dtype)
        cell = as_sample(data, dtype, pad)
        self._hold(converted(cell, dtype, device, layout, copy, "dynamic.tensor"))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._sized().shapes[0].tolist())

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.bytes

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"the tensor must have one element, but its shape is {self.shape}")
        return self._peek().item()

    def torch(self, copy: bool = False) -> Any:
        """A PyTorch tensor on the same device, which shares the memory unless `copy`."""
        import torch

        return torch.from_dlpack(self.__copy__() if copy else self)

    def _peek(self) -> Array:
        """Returns the elements without sharing them, for a read that ends before any write."""
        return on_host(self._cell.evaluate()).sample(0)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self._cell.gpu is not None:
            raise TypeError("the tensor is on a GPU; call `cpu` first")
        array = self._peek() if copy else on_host(self._cell.export()).sample(0)
        return np.array(array, dtype, copy=copy)

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        value = self._cell.export()
        if isinstance(value, DeviceBatch):
            return exchange.to_dlpack(value, stream, options)
        return on_host(value).sample(0).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._cell.gpu
        return (exchange.HOST, 0) if gpu is None else (exchange.CUDA, gpu.device_id)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._cell.gpu is None:
            raise AttributeError("the tensor is not on a GPU")
        value = self._cell.export()
        assert isinstance(value, DeviceBatch)
        lend_to(THREAD.contexts[-1], value)
        return exchange.to_interface(value)

    def __getitem__(self, index: Any) -> Self:
        return self._indexed(index)

    def __iter__(self) -> Iterator[Self]:
        if self.ndim == 0:
            raise TypeError("a scalar tensor has no axis to go along")
        return map(self._indexed, range(self.shape[0]))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self._peek().copy(), None, str(self.device), self.layout)

    def __repr__(self) -> str:
        return self._printed(np.array2string(self._peek(), edgeitems=2), shape=self.shape)


class Batch(_Data):
    """Samples of one type, rank and layout, which may still be pending. Their shapes may differ.

    The constructor is `as_batch`, or with `copy`, `batch`.
    """

    _is_batch = True

    def __init__(
        self,
        tensors: Any,
        dtype: Any = None,
        device: Any = None,
        layout: str | None = None,
        copy: bool = False,
    ) -> None:
        self._enumeration, dtype = enumeration(tensors, dtype), numpy_type(dtype)
        cell = as_samples(tensors, dtype)
        self._hold(converted(cell, dtype, device, layout, copy, "dynamic.batch"))

    @staticmethod
    def broadcast(sample: Any, batch_size: int, device: Any = None, dtype: Any = None) -> "Batch":
        """A batch in which every sample is what `sample` is now."""
        if (count := checked_batch_size(batch_size)) is None:
            raise TypeError("`batch_size` is required")
        value = Tensor(sample, dtype, device)._cell.operand().evaluate()
        return Batch._of(borrowed(_samples.repeated(value, count)))

    @property
    def batch_size(self) -> int:
        return len(self._cell.value)

    @property
    def shape(self) -> list[tuple[int, ...]]:
        """The shape of each sample."""
        return list(map(tuple, self._sized().shapes.tolist()))

    @property
    def tensors(self) -> Sequence[Tensor]:
        """The samples, as views."""
        return _Tensors(self)

    @property
    def slice(self) -> "_Slicer":
        """An indexer of each sample: `batch.slice[index]`. A batch as a bound has one for each."""
        return _Slicer(self)

    def select(self, sample_range: Any) -> Any:
        """A view: the tensor at an index, or the batch of a slice or a list of indices."""
        count = self.batch_size
        if isinstance(sample_range, slice):
            indices = np.arange(count)[sample_range]
        else:
            indices = _checked_indices(sample_range, count)
        picking = partial(_samples.picked, indices=indices.reshape(-1))
        return (Batch if indices.ndim else Tensor)._of(View(self._cell, picking))

    def torch(self, copy: bool | None = None, pad: bool = False) -> Any:
        """One PyTorch tensor. `pad` extends samples with zeros to the largest shape.

        It shares the memory if it can. `copy=True` always copies, and `copy=False` raises instead.
        """
        if copy is False:
            value = self._cell.export()
            if not (value.is_uniform and value.is_contiguous):
                raise ValueError("`copy` is False, but the samples do not form one array")
        return Tensor(self, pad=pad).torch(bool(copy))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False and not self._cell.export().is_contiguous:
            raise ValueError("`copy` is False, but the samples do not form one array")
        return Tensor(self).__array__(dtype, copy)

    def __getitem__(self, index: Any) -> Self:
        raise TypeError("use `select` to pick samples of a batch, or `slice[...]` to index each")

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.select, range(self.batch_size))

    def __bool__(self) -> bool:
        raise TypeError("a batch has no truth value; test each of its `tensors`")

    def __reduce__(self) -> tuple[Any, ...]:
        samples = [sample.copy() for sample in on_host(self._cell.evaluate()).samples()]
        data = samples or np.empty((0,) * (self.ndim + 1), self._cell.value.dtype)
        return Batch, (data, None, str(self.device), self.layout)

    def __repr__(self) -> str:
        shown = on_host(self.select(slice(_MOST_PRINTED))._cell.value).samples()
        more = ["..."] * (self.batch_size > len(shown))
        samples = [np.array2string(sample, edgeitems=2) for sample in shown] + more
        shapes = ", ".join([str(sample.shape) for sample in shown] + more)
        contents = "[" + ",\n".join(samples) + "]"
        return self._printed(contents, num_samples=self.batch_size, shape=f"[{shapes}]")


class _Slicer:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __getitem__(self, index: Any) -> Batch:
        return self._batch._indexed(index)


class _Tensors(Sequence[Tensor]):
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __len__(self) -> int:
        return self._batch.batch_size

    @overload
    def __getitem__(self, index: int) -> Tensor: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Tensor]: ...
    def __getitem__(self, index: int | slice) -> Tensor | Sequence[Tensor]:
        selected = self._batch.select(index)
        return selected.tensors if isinstance(selected, Batch) else selected


def _checked_indices(chosen: Any, count: int) -> Array:
    indices = np.array(chosen)
    if indices.ndim > 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError(f"expected an index, a slice or a list of indices, got {chosen!r}")
    for index in indices[(indices < -count) | (indices >= count)].tolist():
        raise IndexError(f"there is no sample {operator.index(index)} among {count}")
    return indices.astype(np.int64)


def as_tensor(
    data: Any, dtype: Any = None, device: Any = None, layout: str | None = None, pad: bool = False
) -> Tensor:
    """A tensor that shares the memory of an array, tensor or batch, where it can.

    A batch gains a first axis; `pad` extends its samples with zeros to the largest shape.
    """
    tensor = Tensor(data, dtype, device, layout, False, pad)
    return data._with(tensor._cell) if isinstance(data, Tensor) else tensor


def tensor(
    data: Any, dtype: Any = None, device: Any = None, layout: str | None = None, pad: bool = False
) -> Tensor:
    """Returns a tensor as `as_tensor` does, but always a copy."""
    return Tensor(data, dtype, device, layout, True, pad)


def as_batch(
    tensors: Any, dtype: Any = None, device: Any = None, layout: str | None = None
) -> Batch:
    """A batch that shares the memory of its samples, where it can.

    `tensors` is a list of samples, a tensor list, or an array whose first axis counts samples.
    """
    batch = Batch(tensors, dtype, device, layout)
    return tensors._with(batch._cell) if isinstance(tensors, Batch) else batch


def batch(tensors: Any, dtype: Any = None, device: Any = None, layout: str | None = None) -> Batch:
    """Returns a batch as `as_batch` does, but always a copy."""
    return Batch(tensors, dtype, device, layout, True)


def call(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], name: str
) -> Any:
    """Calls an operator: on batches if there is one or a `batch_size`, otherwise on a sample."""
    return wrapped(*dispatch(declaration, inputs, keywords, name))


def wrapped(cells: Sequence[Cell], is_batch: bool, is_list: bool) -> Any:
    of = Batch._of if is_batch else Tensor._of
    return tuple(map(of, cells)) if is_list else of(cells[0])

"""What tensors and tensor lists offer on any device."""

import math
import operator
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Stored
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType
from stoker._core.spellings import own_type
from stoker._device.foreign import check_layout
from stoker.tensors._preview import preview

NO_SAMPLES = HostBatch(np.dtype("V0"), np.empty((0, 0), np.int64), np.empty(0, np.int64), None)
_MOST_LISTED = 16  # longer lists are printed by their ends


TensorT = TypeVar("TensorT")


class TensorList(Generic[TensorT]):
    _device: ClassVar[str]
    _batch: Any
    _enumeration: DALIDataType | None = None

    @classmethod
    def _of_batch(cls, batch: Stored) -> Self:
        tensors = object.__new__(cls)
        tensors._batch = batch
        return tensors

    def __len__(self) -> int:
        return len(self._batch)

    def __iter__(self) -> Iterator[TensorT]:
        return (self[index] for index in range(len(self)))

    @property
    def dtype(self) -> DALIDataType:
        if self._enumeration is not None and self._batch.dtype == np.int32:
            return self._enumeration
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
        self._batch = self._batch.relabelled(checked_layout(layout, self.ndim()))

    def is_dense_tensor(self) -> bool:
        """Whether the samples have one shape and lie back to back."""
        return self._batch.is_uniform and self._batch.is_contiguous

    def data_ptr(self) -> int:
        """The address of the first sample, valid while this list or a view of it lives."""
        if not self._batch.is_contiguous:
            raise RuntimeError("the samples do not lie back to back, so each has its own address")
        return int(self._batch.addresses[0]) if len(self) else 0

    def _require_uniform(self) -> None:
        try:
            self._batch.require_uniform()
        except ValueError as error:
            raise RuntimeError(f"{error}; resize, crop or pad them") from None

    def _require_fit(self, shape: Sequence[int]) -> None:
        count = sum(map(math.prod, self.shape()))
        if math.prod(shape) != count or min(shape, default=0) < 0:
            raise RuntimeError(f"shape {list(shape)} does not fit {count} elements")

    def __repr__(self) -> str:
        return printed(self, None, num_samples=len(self), shape=listed(self.shape(), str, ", "))

    def _repr_html_(self) -> str:
        return preview(self._batch, type(self).__name__)

    def __getitem__(self, index: int) -> TensorT:
        raise NotImplementedError


def checked_index(what: str, index: int, count: int) -> int:
    if not -count <= operator.index(index) < count:
        raise IndexError(f"there is no {what} {index} among {count}")
    return operator.index(index) % count


def checked_layout(layout: str | None, ndim: int) -> str:
    if not isinstance(layout, str | None):
        raise TypeError(f"a layout must be a string, got {layout!r}")
    check_layout(layout or "", ndim)
    return str(layout or "")


def squeezed(shape: Sequence[int], layout: str, dim: int | None) -> tuple[list[int], str]:
    """The axes and the layout that remain without the axes of extent 1, or without only `dim`."""
    axes = range(len(shape)) if dim is None else [checked_index("axis", dim, len(shape))]
    kept = [axis for axis, extent in enumerate(shape) if extent != 1 or axis not in axes]
    return kept, "".join(name for axis, name in enumerate(layout) if axis in kept)


def of_same_size(new_type: Any, old: DType) -> DType:
    if (new_type := own_type(new_type, "new_type")) not in NUMPY_TYPES:
        raise TypeError(f"`new_type` must be a numeric DALIDataType, got {new_type!r}")
    if (new := NUMPY_TYPES[new_type]).itemsize != old.itemsize:
        raise RuntimeError(f"{old} cannot be read as {new}: their elements differ in size")
    return new


def elements(array: Array) -> str:
    return np.array2string(array, edgeitems=2)


def listed(items: Sequence[Any], show: Callable[[Any], str], separator: str) -> str:
    if len(items) > _MOST_LISTED:
        return f"[{separator.join([*map(show, items[:2]), '...', *map(show, items[-2:])])}]"
    return f"[{separator.join(map(show, items))}]"


def printed(subject: Any, contents: str | None, **extent: object) -> str:
    lines = [] if contents is None else [contents]
    lines.append(f"dtype={subject.dtype}")
    if subject.layout():
        lines.append(f'layout="{subject.layout()}"')
    lines += [f'device="{subject._device}"', *(f"{key}={value}" for key, value in extent.items())]
    body = textwrap.indent(",\n".join(lines), "    ")
    return f"{type(subject).__name__}(\n{body})"

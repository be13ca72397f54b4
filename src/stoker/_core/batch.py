"""The ragged batch that flows between operators."""

import ctypes
from collections.abc import Callable, Sequence
from itertools import chain
from math import prod
from operator import attrgetter
from typing import Any, Protocol, Self

import numpy as np

from stoker._core.arrays import (
    Array,
    DType,
    address_of,
    aligned_empty,
    repeated,
    view_memory,
)
from stoker._core.errors import SampleTooLarge
from stoker._util.lazy import lazy
from stoker._util.redaction import redacted

_FORM, _SHAPE, _BYTES = (
    attrgetter("dtype", "ndim", "flags.num"),
    attrgetter("shape"),
    attrgetter("nbytes"),
)
_IN_ORDER = 0x101  # NumPy's flags for C order and alignment
_ELEMENTS = frozenset({"dtype", "shapes", "addresses"})  # the attributes that define them
_LARGEST_SAMPLE = 2.0**40
_FEW_SAMPLES = 4  # for so few, a loop beats the fixed cost of NumPy's reductions

# This call keeps the GIL, which could take 5 ms to get back.
_move_briefly = ctypes.PYFUNCTYPE(ctypes.c_void_p, *[ctypes.c_size_t] * 3)(
    ctypes.cast(ctypes.memmove, ctypes.c_void_p).value or 0
)
_BRIEF_BYTES = 64 << 10


class Sources(Protocol):
    """The file or record that each sample came from. Strings are made only when asked for."""

    def __getitem__(self, sample: int, /) -> str: ...


class Value:
    """A batch's type, layout and shapes. It is either stored, or a plan that will yield one."""

    dtype: DType
    layout: str
    shapes: Array  # int64, (samples, ndim)
    sources: Sources | None = None
    device = "cpu"  # or "gpu"

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def ndim(self) -> int:
        return self.shapes.shape[1]

    @lazy
    def sizes(self) -> Array:
        """The bytes in each sample."""
        if len(self.shapes) <= _FEW_SAMPLES:
            itemsize = self.dtype.itemsize
            exact = [prod(shape) * itemsize for shape in self.shapes.tolist()]
            if max(exact, default=0) <= _LARGEST_SAMPLE:
                return np.array(exact, np.int64)
        # As floats, which are exact up to the limit and cannot wrap round to a small size.
        extents = self.shapes.T.astype(np.float64, "C")  # NumPy reduces along short rows slowly
        sizes = np.multiply.reduce(extents, 0, initial=self.dtype.itemsize)
        if np.maximum.reduce(sizes, initial=0) > _LARGEST_SAMPLE:
            largest = int(sizes.argmax())
            shape = self.shapes[largest].tolist()
            raise SampleTooLarge(largest, f"a sample of shape {shape} is too large")
        return sizes.astype(np.int64)

    def source_of(self, sample: int) -> str:
        name = "" if self.sources is None else self.sources[sample]
        safe = type(name)(redacted(name))  # its type may say that the sample is a mask
        if facts := getattr(name, "__dict__", None):  # such as a sound's rate
            vars(safe).update(facts)
        return safe

    def describe(self, sample: int) -> str:
        source = self.source_of(sample)
        return f"sample {sample} ({source})" if source else f"sample {sample}"


class BatchForm(Value):
    """A batch's type, layout and shapes, before it has memory."""

    def __init__(
        self, dtype: DType, shapes: Array, layout: str = "", sources: Sources | None = None
    ) -> None:
        self.dtype, self.shapes, self.layout, self.sources = dtype, shapes, layout, sources


class Stored(Value):
    """Samples in memory, each in C order at an address of its own.

    `owners` keep that memory alive. `exclusive` says that the samples lie back to back from an
    aligned address and belong to no constant or cache, so they can be handed to the user.
    """

    addresses: Array
    owners: Any
    exclusive: bool

    @property
    def is_uniform(self) -> bool:
        return self.shapes.tobytes() == self.shapes[:1].tobytes() * len(self)

    @property
    def is_contiguous(self) -> bool:
        if self.exclusive:
            return True
        return (self.addresses + self.sizes)[:-1].tobytes() == self.addresses[1:].tobytes()

    def require_uniform(self) -> None:
        if not self.is_uniform:
            other = int((self.shapes != self.shapes[0]).any(axis=1).argmax())
            raise ValueError(
                f"the samples must have one shape, but {self.describe(0)} has "
                f"{self.shapes[0].tolist()} and {self.describe(other)} has "
                f"{self.shapes[other].tolist()}"
            )

    def changed(self, **changes: Any) -> Self:
        """Returns a batch over the same memory, with some attributes replaced."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        if not _ELEMENTS.isdisjoint(changes):
            vars(other).pop("sizes", None)
            vars(other).pop("_arrays", None)
        vars(other).update(changes)
        return other

    def relabelled(self, layout: str) -> Self:
        return self.changed(layout=layout)

    def viewed(
        self, shapes: Array, addresses: Array, layout: str, sources: Sources | None
    ) -> "Stored":
        """Returns a batch of other samples within the same memory."""
        return self.changed(
            shapes=shapes, addresses=addresses, layout=layout, sources=sources, exclusive=False
        )

    def unstacked(self) -> "Stored":
        """Returns the slices of this batch's only sample, along its first axis, as a batch."""
        if self.ndim == 0:
            raise ValueError("a batch needs an axis that counts its samples, got a scalar")
        count = int(self.shapes[0, 0])
        addresses = self.addresses[0] + np.arange(count) * (int(self.sizes[0]) // max(count, 1))
        return self.viewed(self.shapes[:, 1:].repeat(count, 0), addresses, self.layout[1:], None)

    def copy(self) -> "Stored":
        """Returns an exclusive copy."""
        raise NotImplementedError


class HostBatch(Stored):
    """Samples in host memory."""

    _arrays: Sequence[Array] = ()  # the samples, if it was made from them

    def __init__(
        self,
        dtype: DType,
        shapes: Array,
        addresses: Array,
        owners: object,
        layout: str = "",
        sources: Sources | None = None,
        exclusive: bool = False,
    ) -> None:
        self.dtype = dtype
        self.shapes = shapes
        self.addresses = np.ascontiguousarray(addresses, np.int64)
        self.owners = owners
        self.layout = layout
        self.sources = sources
        self.exclusive = exclusive

    @classmethod
    def packed(cls, like: Value, allocate: Callable[[int], Array]) -> "HostBatch":
        """Returns a batch shaped as `like`, laid out back to back in fresh, aligned memory."""
        sizes = like.sizes
        addresses = np.add.accumulate(sizes)
        memory = allocate(int(addresses[-1]) if len(sizes) else 0)
        addresses -= sizes
        addresses += address_of(memory)
        batch = cls(like.dtype, like.shapes, addresses, memory, like.layout, like.sources, True)
        batch.sizes = sizes
        return batch

    @staticmethod
    def of_array(array: Array, layout: str = "", sources: Sources | None = None) -> "HostBatch":
        """Views an array whose first axis counts samples; copies it only if it is strided."""
        return _DenseBatch(array, layout, sources)

    @classmethod
    def of_samples(
        cls, samples: Sequence[Array], layout: str = "", sources: Sources | None = None
    ) -> "HostBatch":
        """Views one or more arrays of one type and rank; copies only those that are strided."""
        arrays, forms = list(samples), set(map(_FORM, samples))
        dtype, ndim, _ = _FORM(arrays[0])
        for other_dtype, other_ndim, flags in forms:
            if other_dtype != dtype:
                types = sorted({str(form[0]) for form in forms})
                raise TypeError(f"the samples must have one type, got {types}")
            if other_ndim != ndim:
                raise ValueError(f"the samples must have one rank, got {ndim} and {other_ndim}")
            if flags & _IN_ORDER != _IN_ORDER:
                arrays = list(map(_in_order, arrays))
        count, extents = len(arrays), chain.from_iterable(map(_SHAPE, arrays))
        shapes = np.fromiter(extents, np.int64, count * ndim).reshape(count, ndim)
        addresses = np.fromiter(map(address_of, arrays), np.int64, count)
        batch = cls(dtype, shapes, addresses, arrays, layout, sources)
        batch.sizes, batch._arrays = np.fromiter(map(_BYTES, arrays), np.int64, count), arrays
        return batch

    def viewed(
        self, shapes: Array, addresses: Array, layout: str, sources: Sources | None
    ) -> "HostBatch":
        return HostBatch(self.dtype, shapes, addresses, self.owners, layout, sources)

    def __reduce__(self) -> Any:
        # The default would copy the addresses, and not what they point to.
        sources = self.sources and list(map(self.source_of, range(len(self))))
        if self.is_uniform:
            return HostBatch.of_array, (self.array(), self.layout, sources)
        return HostBatch.of_samples, (self.samples(), self.layout, sources)

    @property
    def first_address(self) -> int:
        return int(self.addresses[0])

    def sample(self, index: int) -> Array:
        """Returns one sample, as a view that keeps its memory alive."""
        shape = tuple(self.shapes[index].tolist())
        return view_memory(int(self.addresses[index]), shape, self.dtype, self.owners)

    def samples(self) -> list[Array]:
        return [self.sample(index) for index in range(len(self))]

    def elements(self) -> Array:
        """Returns all elements as one vector: a view if they are contiguous, else a copy."""
        if not self.is_contiguous:
            if self._arrays:
                return np.concatenate(self._arrays, axis=None)
            return self.copy().owners.view(self.dtype)
        count = sum(self.sizes.tolist()) // self.dtype.itemsize
        return view_memory(self.first_address if count else 0, (count,), self.dtype, self.owners)

    def array(self) -> Array:
        """Returns all samples as one array: a view if they are contiguous, else a copy."""
        self.require_uniform()
        if len(self) == 0:
            return np.empty((0,) * (1 + self.ndim), self.dtype)
        return self.elements().reshape(len(self), *self.shapes[0].tolist())

    def copy(self, allocate: Callable[[int], Array] | None = None) -> "HostBatch":
        batch = HostBatch.packed(self, allocate or aligned_empty)
        runs = np.array([batch.addresses, self.addresses, self.sizes]).T.tolist()
        if len(runs) > 1 and self.is_contiguous:
            runs = [(*runs[0][:2], sum(self.sizes.tolist()))]
        for target, source, size in runs:
            (_move_briefly if size <= _BRIEF_BYTES else ctypes.memmove)(target, source, size)
        return batch


class _DenseBatch(HostBatch):
    """A batch that is one array. Most are tiny and never meet a kernel, so tables come lazily."""

    def __init__(self, array: Array, layout: str, sources: Sources | None) -> None:
        self._array = _in_order(array)
        self.dtype = array.dtype
        self.owners = self._array
        self.layout = layout
        self.sources = sources
        self.exclusive = False

    def __len__(self) -> int:
        return len(self._array)

    @property
    def ndim(self) -> int:
        return self._array.ndim - 1

    @lazy
    def shapes(self) -> Array:
        return repeated(np.array(self._array.shape[1:], np.int64), len(self))

    @lazy
    def sizes(self) -> Array:
        return np.array([self._array[:1].nbytes], np.int64).repeat(len(self))

    @lazy
    def addresses(self) -> Array:
        return address_of(self._array) + np.arange(len(self), dtype=np.int64) * self.sizes

    @property
    def is_uniform(self) -> bool:
        return True

    @property
    def is_contiguous(self) -> bool:
        return True

    def changed(self, **changes: Any) -> Any:
        if _ELEMENTS.isdisjoint(changes):
            return super().changed(**changes)
        plain = HostBatch(
            self.dtype, self.shapes, self.addresses, self.owners, self.layout, self.sources
        )
        return plain.changed(**{"exclusive": self.exclusive} | changes)

    @lazy
    def first_address(self) -> int:
        return address_of(self._array)

    def array(self) -> Array:
        return self._array

    def copy(self, allocate: Callable[[int], Array] | None = None) -> HostBatch:
        allocate = allocate or aligned_empty
        memory = np.ndarray(self._array.shape, self.dtype, allocate(self._array.nbytes))
        memory[...] = self._array
        batch = _DenseBatch(memory, self.layout, self.sources)
        batch.exclusive = True
        return batch


def _in_order(array: Array) -> Array:
    return array if array.flags.num & _IN_ORDER == _IN_ORDER else array.copy()

"""The ragged batch that flows between operators."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker._core.errors import SampleTooLarge
from stoker._core.lazy import lazy

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

ALIGNMENT = 64
_OBJECT_HEADER, _pointer_at = object.__basicsize__, ctypes.c_void_p.from_address
_LARGEST_SAMPLE = 2.0**40


class Sources(Protocol):
    """The file or record that each sample came from. Strings are made only when asked for."""

    def __getitem__(self, sample: int, /) -> str: ...


class Value:
    """What is known of a batch before its elements are: a `Batch`, or a plan that yields one."""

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
        # As floats, which are exact up to the limit and cannot wrap round to a small size.
        sizes = np.multiply.reduce(self.shapes, 1, np.float64, initial=self.dtype.itemsize)
        if np.maximum.reduce(sizes, initial=0) > _LARGEST_SAMPLE:
            largest = int(sizes.argmax())
            shape = self.shapes[largest].tolist()
            raise SampleTooLarge(largest, f"a sample of shape {shape} is too large")
        return sizes.astype(np.int64)

    def source_of(self, sample: int) -> str:
        return "" if self.sources is None else self.sources[sample]

    def describe(self, sample: int) -> str:
        source = self.source_of(sample)
        return f"sample {sample} ({source})" if source else f"sample {sample}"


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
        return self.exclusive or bool((np.diff(self.addresses) == self.sizes[:-1]).all())

    def require_uniform(self) -> None:
        if not self.is_uniform:
            other = int((self.shapes != self.shapes[0]).any(axis=1).argmax())
            raise ValueError(
                f"the samples must have one shape, but {self.describe(0)} has "
                f"{self.shapes[0].tolist()} and {self.describe(other)} has "
                f"{self.shapes[other].tolist()}"
            )

    def changed(self, **changes: Any) -> Self:
        """The same memory, described differently."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        vars(other).pop("sizes", None)
        vars(other).update(changes)
        return other

    def relabelled(self, layout: str) -> Self:
        return self.changed(layout=layout)

    def copy(self) -> "Stored":
        """An exclusive copy."""
        raise NotImplementedError


class Batch(Stored):
    """Samples in host memory."""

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
    def packed(cls, like: Value, allocate: Callable[[int], Array]) -> "Batch":
        """A batch with the form of `like`, laid out back to back in fresh, aligned memory."""
        sizes = like.sizes
        addresses = np.add.accumulate(sizes)
        memory = allocate(int(addresses[-1]) if len(sizes) else 0)
        addresses -= sizes
        addresses += address_of(memory)
        batch = cls(like.dtype, like.shapes, addresses, memory, like.layout, like.sources, True)
        batch.sizes = sizes
        return batch

    @staticmethod
    def of_array(array: Array, layout: str = "", sources: Sources | None = None) -> "Batch":
        """Views an array whose first axis counts samples; copies it only if it is strided."""
        return _DenseBatch(array, layout, sources)

    @classmethod
    def of_samples(
        cls, samples: Sequence[Array], layout: str = "", sources: Sources | None = None
    ) -> "Batch":
        """Views one or more arrays of one type and rank; copies only those that are strided."""
        samples = list(map(_in_order, samples))
        if len(types := {sample.dtype for sample in samples}) > 1:
            raise TypeError(f"the samples must have one type, got {sorted(map(str, types))}")
        shapes = np.array([sample.shape for sample in samples], np.int64)
        addresses = np.array([address_of(sample) for sample in samples], np.int64)
        return cls(samples[0].dtype, shapes, addresses, samples, layout, sources)

    @property
    def first_address(self) -> int:
        return int(self.addresses[0])

    def sample(self, index: int) -> Array:
        """One sample, as a view that keeps its memory alive."""
        shape = tuple(self.shapes[index].tolist())
        return view_memory(int(self.addresses[index]), shape, self.dtype, self.owners)

    def samples(self) -> list[Array]:
        return [self.sample(index) for index in range(len(self))]

    def array(self) -> Array:
        """All samples as one array: a view if they are contiguous, otherwise a copy."""
        self.require_uniform()
        if len(self) == 0:
            return np.empty((0,) * (1 + self.ndim), self.dtype)
        if not self.is_contiguous:
            return np.stack(self.samples())
        shape = (len(self), *self.shapes[0].tolist())
        return view_memory(int(self.addresses[0]), shape, self.dtype, self.owners)

    def copy(self, allocate: Callable[[int], Array] | None = None) -> "Batch":
        batch = Batch.packed(self, allocate or aligned_empty)
        for index in range(len(self)):
            batch.sample(index)[...] = self.sample(index)
        return batch


class _DenseBatch(Batch):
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
    def addresses(self) -> Array:
        return address_of(self._array) + np.arange(len(self), dtype=np.int64) * self.sizes

    @property
    def first_address(self) -> int:
        return address_of(self._array)

    def array(self) -> Array:
        return self._array

    def copy(self, allocate: Callable[[int], Array] | None = None) -> Batch:
        allocate = allocate or aligned_empty
        memory = np.ndarray(self._array.shape, self.dtype, allocate(self._array.nbytes))
        memory[...] = self._array
        batch = _DenseBatch(memory, self.layout, self.sources)
        batch.exclusive = True
        return batch


def _in_order(array: Array) -> Array:
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


class _Memory:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def view_memory(address: int, shape: tuple[int, ...], dtype: DTypeLike, owner: object) -> Array:
    """An array over raw memory, which holds on to `owner`."""
    if address == 0:  # only what is empty has no address
        return np.empty(shape, dtype)
    typestr = np.dtype(dtype).str
    interface = {"version": 3, "data": (address, False), "shape": shape, "typestr": typestr}
    return np.asarray(_Memory(interface, owner))


def address_of(array: Array) -> int:
    """`array.ctypes.data` without its cost. NumPy's ABI puts it right after the object header."""
    return _pointer_at(id(array) + _OBJECT_HEADER).value or 0


def repeated(row: Array, count: int) -> Array:
    """`count` copies along a new first axis. Repeating bytes beats NumPy, above all for records."""
    return np.ndarray((count, *row.shape), row.dtype, bytearray(row.tobytes()) * count)


def aligned_empty(size: int) -> Array:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -address_of(memory) % ALIGNMENT
    return memory[start : start + size]

"""A batch as users' operators see it, without the engine's side of one."""

from collections.abc import Callable, Sequence
from typing import Self

from stoker._core import batch
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value


class Batch:
    """Samples of one type, rank and layout. Its arrays are read-only views."""

    __module__ = "stoker.custom"

    def __init__(self, value: Value, compute: Callable[[Value], batch.Batch] | None = None) -> None:
        self._value, self._compute = value, compute

    @classmethod
    def of_array(cls, array: Array, layout: str = "") -> Self:
        """Over an array whose first axis counts samples."""
        return cls(batch.Batch.of_array(array, layout))

    @classmethod
    def of_samples(cls, samples: Sequence[Array], layout: str = "") -> Self:
        """Over one or more arrays, whose shapes may differ."""
        return cls(batch.Batch.of_samples(samples, layout))

    def __len__(self) -> int:
        return len(self._value)

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def layout(self) -> str:
        return self._value.layout

    @property
    def ndim(self) -> int:
        return self._value.ndim

    @property
    def shapes(self) -> Array:
        """A row for each sample."""
        return _read_only(self._value.shapes)

    def array(self) -> Array:
        """All samples, which must have one shape."""
        return _read_only(self._on_host().array())

    def samples(self) -> list[Array]:
        return list(map(_read_only, self._on_host().samples()))

    def _on_host(self) -> batch.Batch:
        value = self._value if self._compute is None else self._compute(self._value)
        assert isinstance(value, batch.Batch)
        return value


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view

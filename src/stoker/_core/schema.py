"""How an operator declares its inputs and arguments."""

import enum
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

import numpy as np

from stoker._core.argtypes import ArgType
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._core.errors import of_sample, require
from stoker._core.scalars import saturate

T = TypeVar("T")


class _Required(enum.Enum):
    REQUIRED = enum.auto()


REQUIRED = _Required.REQUIRED


class Needs(enum.Enum):
    """How much of an input must be known before the operator can plan."""

    NOTHING = enum.auto()
    FORM = enum.auto()  # shapes, and the elements are never read, so it stays on its device
    SHAPES = enum.auto()
    DATA = enum.auto()  # the input arrives as a `HostBatch`; this may end a stage


@dataclass(frozen=True)
class Input:
    """A positional input. Data without a layout takes the first of `layouts` that has its rank."""

    name: str
    doc: str
    layouts: tuple[str, ...] = ()
    needs: Needs = Needs.SHAPES
    optional: bool = False
    repeats: bool = False  # only the last may: it stands for any number of inputs
    per_frame: bool = False  # with a layout that starts with F, it has a value for each frame

    def layout_for(self, layout: str, ndim: int) -> str:
        if not self.layouts or layout in self.layouts:
            return layout
        if not layout:
            for candidate in self.layouts:
                if len(candidate) == ndim:
                    return candidate
        found = f"has layout {layout}" if layout else f"has {ndim} dimensions and no layout"
        raise ValueError(f"`{self.name}` {found}; it must be one of {', '.join(self.layouts)}")


class Argument(Generic[T]):
    """A keyword argument. Read from an operator, it is the bound value."""

    name: str
    per_frame = False

    def __init__(
        self, kind: ArgType[Any], default: Any, doc: str, per_sample: bool = False
    ) -> None:
        self.kind = kind
        self.default = default
        self.doc = doc
        self.per_sample = per_sample

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, operator: None, owner: type) -> "Argument[T]": ...
    @overload
    def __get__(self, operator: object, owner: type) -> T: ...
    def __get__(self, operator: object, owner: type) -> Any:
        # Bound values live in the instance's dictionary, which takes precedence.
        if operator is None:
            return self
        raise AttributeError(f"`{self.name}` comes from the graph and is known only in `plan`")

    def from_constant(self, value: Any) -> Any:
        parsed = self.kind.checked(self.name, value)
        try:
            return np.array([parsed], self.kind.element) if self.per_sample else parsed
        except (ValueError, OverflowError) as error:
            raise ValueError(f"`{self.name}` cannot be held in an array: {error}") from None

    def to_constant(self, bound: Any) -> Any:
        """Returns the constant that `from_constant` would turn into `bound`."""
        if self.per_sample:
            return np.asarray(bound.array() if isinstance(bound, HostBatch) else bound)[0].tolist()
        return self.kind.unparse(bound)

    def from_batch(self, batch: HostBatch) -> Any:
        values = batch.array()
        if self.kind.is_list and values.ndim > 2:
            raise ValueError(f"must have at most one dimension, got {values.ndim - 1}")
        if not self.kind.is_list and values.size != len(values):
            raise ValueError(f"must be one number for each sample, got shape {values.shape[1:]}")
        values = values.reshape((len(values), -1) if self.kind.is_list else len(values))
        if values.dtype.kind == "f" and self.kind.element is not np.float32:
            require(values % 1 == 0, lambda i: f"must be whole, got {of_sample(values, i)}")
            values = saturate(values, np.dtype(np.int64))
        return values.astype(self.kind.element, copy=False)


class _Ragged(Argument[HostBatch]):
    def from_constant(self, value: Any) -> HostBatch:
        return HostBatch.of_array(super().from_constant(value))

    def from_batch(self, batch: HostBatch) -> HostBatch:
        return batch


class _PerAxis(Argument[Any]):
    def from_batch(self, batch: HostBatch) -> Any:
        if batch.is_uniform:
            return super().from_batch(batch)
        return [self.from_batch(HostBatch.of_array(sample[None])) for sample in batch.samples()]


@overload
def option(kind: ArgType[T], default: None, doc: str) -> Argument[T | None]: ...
@overload
def option(kind: ArgType[T], default: object, doc: str) -> Argument[T]: ...
def option(kind: ArgType[T], default: object, doc: str) -> Argument[Any]:
    """Declares an argument that is fixed when the graph is defined."""
    return Argument(kind, default, doc)


@overload
def per_sample(kind: ArgType[Any], default: None, doc: str) -> Argument[Array | None]: ...
@overload
def per_sample(kind: ArgType[Any], default: object, doc: str) -> Argument[Array]: ...
def per_sample(kind: ArgType[Any], default: object, doc: str) -> Argument[Any]:
    """Declares an argument that is a constant or another operator's output.

    The plan gets an array with one row for each sample, or one row for all, ready to broadcast.
    """
    return Argument(kind, default, doc, per_sample=True)


@overload
def per_frame(kind: ArgType[Any], default: None, doc: str) -> Argument[Array | None]: ...
@overload
def per_frame(kind: ArgType[Any], default: object, doc: str) -> Argument[Array]: ...
def per_frame(kind: ArgType[Any], default: object, doc: str) -> Argument[Any]:
    """Declares a per-sample argument that may instead have a value for each frame of a sequence.

    The plan does not notice: it is then given the frames as its samples. See `views.Frames`.
    """
    argument = per_sample(kind, default, doc)
    argument.per_frame = True
    return argument


def per_axis(kind: ArgType[Any], default: object, doc: str) -> Argument[Any]:
    """Declares a per-sample list with a value for each chosen axis. Its length may vary.

    If it does, the plan gets a list with an array for each sample. See `axes.in_alike_parts`.
    """
    return _PerAxis(kind, default, doc, per_sample=True)


def ragged(kind: ArgType[Any], doc: str, default: object = None) -> Argument[HostBatch | None]:
    """Declares a per-sample list whose length may vary. A constant is a batch of one sample."""
    return _Ragged(kind, default, doc, per_sample=True)  # type: ignore[return-value]


def no_effect(
    kind: ArgType[Any], default: object, reason: str = "It tunes DALI's internals."
) -> Any:
    """Declares an argument that DALI programs pass and that changes nothing here."""
    return Argument(kind, default, f"Has no effect. {reason}")

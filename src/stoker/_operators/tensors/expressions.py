"""Arithmetic, comparisons, mathematical functions, and indexing as in `x[1, 2:-2, ::-1]`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.selection import select
from stoker._compute.expression.formula import ARITIES
from stoker._compute.expression.plan import EVALUATE_KERNEL, apply
from stoker._core import argtypes
from stoker._core.argtypes import ArgType
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import of_sample, require
from stoker._core.operands import FROM_INPUT, SCALAR_ARGUMENTS
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.scalars import is_scalar, saturate
from stoker._core.schema import REQUIRED, Input, Needs, option

# ("at", index), ("range", start, stop, step), ("new", name) or ("rest",)
Item = tuple[Any, ...]

_LENGTHS = {"at": 2, "range": 4, "new": 2, "rest": 1}
_WHOLE = ("range", None, None, None)
_MOST_BOUNDS = 24
_FARTHEST = 2**61  # beyond any axis, and safe to add and subtract


def _scalar(value: Any) -> Array:
    if not is_scalar(value):
        raise TypeError
    return np.asarray(value)


_SCALAR = argtypes.ArgType("a number", _scalar)


class Arithmetic(Operator, name="_arithmetic"):
    """Applies one operation to each element. The inputs are the operands that are not numbers."""

    inputs = tuple(
        Input(f"operand_{place}", "Tensors of any shape.", optional=place > 0) for place in range(3)
    )

    operation = option(argtypes.one_of(*ARITIES), REQUIRED, "A symbol, or a function's name.")
    first = option(_SCALAR, None, "The first operand, if it is a number.")
    second = option(_SCALAR, None, "The second operand, if it is a number.")
    third = option(_SCALAR, None, "The third operand, if it is a number.")

    kernels = (EVALUATE_KERNEL,)

    def validate(self) -> None:
        arity = ARITIES[self.operation]
        if self.input_count + len(self.given.intersection(SCALAR_ARGUMENTS[:arity])) != arity:
            raise TypeError(f"the number of operands of `{self.operation}` must be {arity}")

    def plan(self, *tensors: Value) -> Value:
        numbers = (self.first, self.second, self.third)[: ARITIES[self.operation]]
        remaining = iter(tensors)
        return apply(self.operation, *(next(remaining) if n is None else n for n in numbers))


def _items(value: Any) -> tuple[Item, ...]:
    items = tuple(map(tuple, value))
    if not all(item and _LENGTHS.get(item[0]) == len(item) for item in items):
        raise TypeError
    return items


class Subscript(Operator, name="_subscript"):
    """Selects part of each sample as NumPy's basic indexing does."""

    inputs = (
        Input("input", "Tensors of any shape."),
        *(
            Input(f"bound_{place}", "An integer for each sample.", needs=Needs.DATA, optional=True)
            for place in range(_MOST_BOUNDS)
        ),
    )

    index = option(
        ArgType("a list of index items", _items), REQUIRED, "What is between the brackets."
    )

    def validate(self) -> None:
        if self.index.count(("rest",)) > 1:
            raise ValueError("an index can have only one `...`")
        if len({bool(item[1]) for item in self.index if item[0] == "new"}) > 1:
            raise ValueError("name all of the new axes or none")
        if any(item[0] == "range" and item[3] == 0 for item in self.index):
            raise ValueError("a slice's step cannot be zero")

    def plan(self, tensors: Value, *bounds: HostBatch) -> Value:
        sizes, remaining = tensors.shapes, iter(bounds)
        start, extent = Window.whole(sizes.copy())
        steps = np.ones_like(sizes)
        axes: list[int | None] = []
        names, axis = "", 0
        for item in self._for_each_axis(tensors.ndim):
            if item[0] == "new":
                axes.append(None)
                names += item[1]
                continue
            values = [_bound(bound, remaining) for bound in item[1:]]
            if item[0] == "at":
                start[:, axis], extent[:, axis] = _position(sizes[:, axis], axis, *values), 1
            else:
                if item != _WHOLE:
                    start[:, axis], extent[:, axis], steps[:, axis] = _range(
                        sizes[:, axis], *values
                    )
                axes.append(axis)
                names += tensors.layout[axis : axis + 1]
            axis += 1
        if names and not tensors.layout and len(names) < len(axes):
            raise ValueError("a new axis can be named only if the input has a layout")
        return select(
            tensors, Window(start, extent), steps, axes, names * (len(names) == len(axes))
        )

    def _for_each_axis(self, ndim: int) -> Sequence[Item]:
        """The index, with a whole range for each axis that it passes over."""
        items = list(self.index)
        count = sum(item[0] in ("at", "range") for item in items)
        if count > ndim:
            raise IndexError(f"there are {count} indices for data with {ndim} dimensions")
        rest = items.index(("rest",)) if ("rest",) in items else len(items)
        items[rest : rest + 1] = [_WHOLE] * (ndim - count)
        return items


def _bound(bound: Any, inputs: Iterator[HostBatch]) -> Any:
    """Returns an index or a slice's bound: None, or an integer for each sample or for all."""
    if bound != FROM_INPUT:
        return None if bound is None else np.array([min(max(bound, -_FARTHEST), _FARTHEST)])
    batch = next(inputs)
    if batch.dtype.kind not in "iu":
        raise TypeError(f"an index must be an integer, got {batch.dtype}; use `fn.cast`")
    require(
        batch.shapes == 1,
        lambda i: f"an index must be one number, got shape {batch.shapes[i].tolist()}",
    )
    values = saturate(numpy_eval.stacked(batch).ravel(), np.dtype(np.int64))
    return values.clip(-_FARTHEST, _FARTHEST)


def _position(sizes: Array, axis: int, index: Array) -> Array:
    require(
        (-sizes <= index) & (index < sizes),
        lambda i: f"index {of_sample(index, i)} is outside axis {axis}, of length {sizes[i]}",
    )
    return index % sizes


def _range(
    sizes: Array, start: Array | None, stop: Array | None, step: Array | None
) -> tuple[Array, Array, Array]:
    """The lowest position that a slice takes, how many it takes, and its step."""
    step = np.ones(1, np.int64) if step is None else step
    require(step != 0, lambda _: "a slice's step cannot be zero")
    is_reversed = step < 0

    def edge(bound: Array) -> Array:
        """The bound as a boundary between elements, from 0 to the size."""
        return np.minimum(np.maximum(bound + sizes * (bound < 0) + is_reversed, 0), sizes)

    begin = sizes * is_reversed if start is None else edge(start)
    end = sizes * ~is_reversed if stop is None else edge(stop)
    count = np.maximum(-((begin - end) // step), 0)
    lowest = np.where(is_reversed, begin - 1 + (count - 1) * step, begin)
    return lowest * (count > 0), count, np.where(count > 1, step, 1)

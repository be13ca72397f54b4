"""Python's operators, as calls of registered operators. Every front end's values inherit them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from stoker._core.scalars import ScalarConstant, is_scalar

T = TypeVar("T", bound="Operand")

# The arguments of `_arithmetic` that hold the operands which are numbers.
SCALAR_ARGUMENTS = ("first", "second", "third")
# In the `index` of `_subscript`, this stands for the operator's next input.
FROM_INPUT = "input"

ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__dlpack__", "__cuda_array_interface__")


@dataclass(frozen=True)
class NewAxis:
    """In an index, adds an axis of length one. `newaxis("C")` also names it in the layout."""

    name: str | None = None

    def __call__(self, name: str | None = None) -> "NewAxis":
        if name is not None and not (isinstance(name, str) and len(name) == 1):
            raise ValueError(f"an axis is named by one letter, got {name!r}")
        return NewAxis(name)


newaxis = NewAxis()


def _unary(operation: str) -> Callable[[T], T]:
    def method(self: T) -> T:
        return apply(operation, self)

    return method


def _binary(operation: str) -> Callable[[T, Any], T]:
    def method(self: T, other: Any) -> T:
        return apply(operation, self, other) if _is_operand(other) else NotImplemented

    return method


def _reflected(operation: str) -> Callable[[T, Any], T]:
    def method(self: T, other: Any) -> T:
        # As in DALI, a NumPy scalar on the left counts as a Python number.
        other = other.item() if isinstance(other, np.generic) else other
        return apply(operation, other, self) if _is_operand(other) else NotImplemented

    return method


class Operand:
    """Something that expressions and indexing apply to. A front end supplies `_call_operator`.

    `==` builds an expression like the rest, so look an operand up in a list with `is`.
    """

    __slots__ = ()
    __array_priority__ = 100  # so that `array + operand` is left to the operand

    def _call_operator(self, name: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """Returns the registered operator's only output. `self` is any one of `inputs`.

        The other inputs may be arrays or lists.
        """
        raise NotImplementedError

    def __hash__(self) -> int:
        return id(self)

    def __pos__(self) -> Self:
        return self

    def __getitem__(self, index: Any) -> Self:
        return subscript(self, index)

    __neg__ = _unary("neg")
    __abs__ = _unary("abs")
    __invert__ = _unary("~")
    __add__, __radd__ = _binary("+"), _reflected("+")
    __sub__, __rsub__ = _binary("-"), _reflected("-")
    __mul__, __rmul__ = _binary("*"), _reflected("*")
    __truediv__, __rtruediv__ = _binary("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _binary("//"), _reflected("//")
    __mod__, __rmod__ = _binary("%"), _reflected("%")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __and__, __rand__ = _binary("&"), _reflected("&")
    __or__, __ror__ = _binary("|"), _reflected("|")
    __xor__, __rxor__ = _binary("^"), _reflected("^")
    __lshift__, __rlshift__ = _binary("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _binary(">>"), _reflected(">>")
    __eq__: Any = _binary("==")
    __ne__: Any = _binary("!=")
    __lt__ = _binary("<")
    __le__ = _binary("<=")
    __gt__ = _binary(">")
    __ge__ = _binary(">=")


def _is_operand(value: object) -> bool:
    known = isinstance(value, Operand | int | float | list | tuple)
    return known or any(hasattr(value, protocol) for protocol in ARRAY_PROTOCOLS)


def apply(operation: str, *operands: Any) -> Any:
    """Applies an element-wise operation, in the front end that the operands belong to."""
    owner = next((value for value in operands if isinstance(value, Operand)), None)
    if owner is None:
        raise TypeError(f"`{operation}` needs an operator's output or a tensor among its operands")
    inputs, keywords = [], dict[str, Any](operation=operation)
    for name, value in zip(SCALAR_ARGUMENTS, operands, strict=False):
        if is_scalar(value):
            # NumPy's float64 is a Python float, and is what `np.sqrt(2)` happens to return.
            number = float(value) if isinstance(value, float) else value
            keywords[name] = np.asarray(ScalarConstant(number))
        elif _is_operand(value):
            inputs.append(value)
        else:
            raise TypeError(f"`{operation}` cannot be applied to {type(value).__name__}")
    return owner._call_operator("_arithmetic", inputs, keywords)


def subscript(tensors: Operand, index: Any) -> Any:
    """Indexes each sample. A bound that is an operand may differ from sample to sample."""
    inputs = [tensors]

    def bound(value: Any) -> int | str | None:
        if isinstance(value, Operand):
            inputs.append(value)
            return FROM_INPUT
        number = value.value if isinstance(value, ScalarConstant) else value
        try:
            return None if number is None else operator.index(number)
        except TypeError:
            raise TypeError(
                "an index must be an integer, an operator's output, a slice of those, `newaxis` "
                f"or `...`, got {type(number).__name__}"
            ) from None

    def describe(item: Any) -> list[Any]:
        if item is Ellipsis:
            return ["rest"]
        if isinstance(item, NewAxis):
            return ["new", item.name or ""]
        if item is None:  # DALI reads it as `:`
            item = slice(None)
        if isinstance(item, slice):
            return ["range", bound(item.start), bound(item.stop), bound(item.step)]
        return ["at", bound(item)]

    items = [describe(item) for item in (index if isinstance(index, tuple) else (index,))]
    return tensors._call_operator("_subscript", inputs, {"index": items})

"""The types of operators' arguments, each with its parser."""

import enum
import numbers
import os
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeVar, cast

import numpy as np

from stoker._core.arrays import DType
from stoker._core.enums import (
    ENUMERATIONS,
    NUMPY_TYPES,
    DALIDataType,
    DALIImageType,
    DALIInterpType,
)
from stoker._core.errors import suggestion
from stoker._core.scalars import ScalarConstant
from stoker._core.spellings import filter_named, own_filters, own_type
from stoker._util.redaction import redact_error, redacted

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
E = TypeVar("E", bound=enum.Enum)


@dataclass(frozen=True)
class ArgType(Generic[T_co]):
    """An argument's type. `parse` raises TypeError for another type, and ValueError out of range.

    `element` is the NumPy type in which plans get per-sample values.
    """

    label: str
    parse: Callable[[Any], T_co]
    element: type[np.generic] | None = None
    is_list: bool = False
    unparse: Callable[[Any], Any] = lambda value: value  # back to plain data that `parse` takes

    def checked(self, name: str, value: Any) -> T_co:
        """Returns the parsed value. Its errors name the argument."""
        try:
            return self.parse(value)
        except TypeError:
            raise TypeError(f"`{name}` must be {self.label}, got {_brief(value)}") from None
        except (ValueError, OverflowError) as error:
            redact_error(error)
            raise ValueError(f"`{name}` {error}") from None


class _Brief(reprlib.Repr):
    """A short repr that redacts first, since a shortened URL could not be recognised."""

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(redacted(x), level)


_brief = _Brief().repr


def not_data(value: Any) -> NoReturn:
    """Serves as the `unparse` of a type that cannot be serialised."""
    raise TypeError


def _number(value: Any) -> Any:
    if isinstance(value, ScalarConstant):
        return value.value
    if hasattr(value, "item") and getattr(value, "size", 1) == 1:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError
    return value


def _integer(value: Any) -> int:
    number = _number(value)
    if number % 1 != 0:
        raise TypeError
    return int(number)


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError
    return os.fsdecode(value)


def _element_type(value: Any) -> DType:
    if not isinstance(value := own_type(value), DALIDataType):
        raise TypeError
    if value not in NUMPY_TYPES:
        raise ValueError(f"must be a numeric type, not {value.name}")
    return NUMPY_TYPES[value]


def _tensor_type(value: Any) -> DALIDataType:
    if not any(value is enumeration for enumeration in ENUMERATIONS.values()):
        _element_type(value)
    return cast(DALIDataType, own_type(value))


def _member_of(members: type[E]) -> ArgType[E]:
    def parse(value: Any) -> E:
        return value if isinstance(value, members) else members(_integer(value))

    return ArgType(members.__name__, parse, np.int64)


def _filter(value: Any) -> DALIInterpType:
    if isinstance(value := own_filters(value), str):
        return filter_named(value)
    return _member_of(DALIInterpType).parse(value)


INT = ArgType("int", _integer, np.int64)
FLOAT = ArgType("float", lambda value: float(_number(value)), np.float32)
BOOL = ArgType("bool", lambda value: bool(_integer(value)), np.bool_)
TEXT = ArgType("str", _text)
ELEMENT_TYPE = ArgType("DALIDataType", _element_type)
TENSOR_TYPE = ArgType("DALIDataType", _tensor_type)  # numeric, or an enumeration
IMAGE_TYPE = _member_of(DALIImageType)
INTERP_TYPE = ArgType("DALIInterpType", _filter, np.int64)


def at_least(minimum: int) -> ArgType[int]:
    def parse(value: Any) -> int:
        number = _integer(value)
        if number < minimum:
            raise ValueError(f"must be at least {minimum}, got {number}")
        return number

    return ArgType("int", parse, np.int64)


def between(least: int, most: int) -> ArgType[int]:
    def parse(value: Any) -> int:
        if not least <= (number := _integer(value)) <= most:
            raise ValueError(f"must be from {least} to {most}, got {number}")
        return number

    return ArgType("int", parse, np.int64)


# These limits are beyond any use. They keep a slip, such as a count of bytes, from crashing a host.
MOST_WORKERS, MOST_PREFETCHED, MOST_OUTPUTS = 4096, 1000, 65536


def one_of(*choices: str) -> ArgType[str]:
    label = " or ".join(map(repr, choices))

    def parse(value: Any) -> str:
        text = _text(value)
        if text not in choices:
            raise ValueError(f"must be {label}, got {text!r}.{suggestion(text, choices)}")
        return text

    return ArgType(label, parse)


def any_case(*choices: str) -> ArgType[str]:
    exact = one_of(*choices)
    return ArgType(exact.label, lambda value: exact.parse(_text(value).lower()))


def list_of(kind: ArgType[T]) -> ArgType[list[T]]:
    """Returns the type of a list, tuple or array of `kind`. One value stands for a list of one."""

    def parse(value: Any) -> list[T]:
        if hasattr(type(value), "tolist"):
            value = np.ravel(value.tolist()).tolist()
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            value = [value]
        return [kind.parse(item) for item in value]

    return ArgType(f"{kind.label} or list of {kind.label}", parse, kind.element, is_list=True)


def array_of(kind: ArgType[Any]) -> ArgType[Any]:
    """Returns the type of a number or an array of any rank. Unlike `list_of`, it keeps shapes."""

    def parse(value: Any) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()
        return list(map(parse, value)) if isinstance(value, list | tuple) else kind.parse(value)

    return ArgType(f"{kind.label} or array of {kind.label}", parse, kind.element, is_list=True)


INTS = list_of(INT)
FLOATS = list_of(FLOAT)
TEXTS = list_of(TEXT)


def _share(value: Any) -> float:
    if not 0 <= (share := FLOAT.parse(value)) <= 1:
        raise ValueError(f"must be from 0 to 1, got {share}")
    return share


SHARE = ArgType("float", _share)


def _range(value: Any) -> tuple[float, float]:
    ends = FLOATS.parse(value)
    if len(ends) not in (1, 2) or not -np.inf < ends[0] <= ends[-1] < np.inf:
        raise ValueError(f"must be two finite numbers in rising order, got {ends}")
    return ends[0], ends[-1]


RANGE = ArgType("float or pair of float", _range)

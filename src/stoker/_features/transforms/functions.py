"""A program's own functions whose bytecode proves what they do."""

import dis
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

TO_RGB, ARITHMETIC = "own.to_rgb", "own.arithmetic"

Settings = tuple[tuple[str, Any], ...]

# With these alone, a function cannot branch, keep anything, or reach anything but its argument.
_STRAIGHT = {"RESUME", "NOP", "LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_CONST", "LOAD_SMALL_INT"}
_STRAIGHT |= {"BINARY_OP", "LOAD_METHOD", "LOAD_ATTR", "PRECALL", "CALL", "RETURN_VALUE"}
_METHODS = {"convert", "add", "sub", "mul", "div"}
_OPERATORS = "+", "-", "*", "/"


class _Converted(NamedTuple):
    mode: Any


class _Line:
    """Stands for `factor * x + shift`. Whatever has no such result is a `TypeError`."""

    def __init__(self, factor: float, shift: float, is_argument: bool = False) -> None:
        self.factor, self.shift, self.is_argument = factor, shift, is_argument

    def add(self, number: Any) -> "_Line":
        return _Line(self.factor, self.shift + _real(number))

    def sub(self, number: Any) -> "_Line":
        return self.add(-_real(number))

    def mul(self, number: Any) -> "_Line":
        return _Line(self.factor * _real(number), self.shift * number)

    def div(self, number: Any) -> "_Line":
        return self.mul(1 / _real(number))

    def __rsub__(self, number: Any) -> "_Line":
        return self.mul(-1).add(number)

    def convert(self, mode: Any) -> _Converted | None:
        return _Converted(mode) if self.is_argument else None

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__, __truediv__ = sub, div


def _real(number: Any) -> float:
    """Far larger numbers would overflow or cancel in float32, and in another way than ours."""
    if type(number) not in (int, float) or not abs(number) <= 2**16:
        raise TypeError("it is not a modest number")
    return float(number)


@lru_cache(maxsize=256)
def proven(code: CodeType) -> tuple[str, Settings] | None:
    """Returns the key and settings of the rule that does what a function does, if there is one."""
    is_straight = all(
        it.opname in _STRAIGHT and (it.opname != "BINARY_OP" or it.argrepr in _OPERATORS)
        for it in dis.get_instructions(code)
    )
    if not (is_straight and {*code.co_names} <= _METHODS and len(code.co_varnames) == 1):
        return None
    try:
        result = FunctionType(code, {})(_Line(1.0, 0.0, is_argument=True))
    except (TypeError, AttributeError, ArithmeticError):
        return None
    if type(result) is _Line and not result.is_argument:
        return ARITHMETIC, (("factor", result.factor), ("shift", result.shift))
    return (TO_RGB, ()) if type(result) is _Converted and result.mode == "RGB" else None

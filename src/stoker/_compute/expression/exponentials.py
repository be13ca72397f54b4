"""`exp`, `log` and `pow` over a tile of float64, for results that will be rounded to float32.

The C library takes one element at a time. These series vectorise, and are right to about 1e-14,
so they round to the same float32 in all but about one case in ten million.
"""

import math
from typing import Any

import numpy as np

from stoker._compute.expression.formula import ATAN2, FUNCTIONS, POWER
from stoker._compute.expression.reference import library_function
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Emitter,
    Span,
    floor,
    primitive,
    reinterpret,
    shift_left,
    shift_right_unsigned,
)

EXP, LOG = (ATAN2 + FUNCTIONS.index(name) for name in ("exp", "log"))

_LN2, _LOG2_E = math.log(2), 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_ONE_BITS = int(np.float64(1).view(np.int64))
_FARTHEST = 200.0  # e to this is infinite as a float32, and its inverse is zero


def _polynomial(coefficients: list[float]) -> Any:
    """Returns a kernel function that evaluates a polynomial in float64; highest power first.

    It is unrolled, since a loop within a loop is not vectorised.
    """

    def polynomial(emit: Emitter, value: Any) -> Any:
        total = value.type(coefficients[0])
        for coefficient in coefficients[1:]:
            total = emit.call("llvm.fmuladd.f64", value.type, total, value, value.type(coefficient))
        return total

    return primitive(lambda value: value)(polynomial)


_exp_series = _polynomial([1 / math.factorial(power) for power in range(11, -1, -1)])
_atanh_series = _polynomial([2 / power for power in range(17, 0, -2)])


@inline
def _exp(value: float) -> float:
    value = _FARTHEST if value > _FARTHEST else -_FARTHEST if value < -_FARTHEST else value
    twos = value * _LOG2_E + _ROUNDER
    scale = reinterpret(shift_left(reinterpret(twos, np.int64) + 1023, 52), np.float64)
    return _exp_series(value - (twos - _ROUNDER) * _LN2) * scale


@inline
def _log(value: float) -> float:
    """Returns the natural logarithm of a positive, finite number."""
    bits = reinterpret(value, np.int64)
    twos = shift_right_unsigned(bits + (_ONE_BITS - _ROOT_HALF_BITS), 52) - 1023
    near_one = reinterpret(bits - shift_left(twos, 52), np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    whole = (reinterpret(twos + _ROUNDER_BITS, np.float64) - _ROUNDER) * _LN2
    return whole + ratio * _atanh_series(ratio * ratio)


@inline
def _is_exception(code: int, base: float, exponent: float) -> bool:
    """Whether the C library must be used: for a base outside (0, inf), or a whole exponent.

    A whole power can lie exactly between two float32, where only an exact result will do.
    """
    is_ordinary = (base > 0) & (base < math.inf) & ((code == LOG) | (floor(exponent) < exponent))
    return not is_ordinary


@routine
def exponential(code: int, target: Span, left: Span, right: Span) -> None:
    if code == EXP:
        for index in range(left.size):
            target[index] = _exp(left[index])
        return
    exceptions = 0
    for index in range(left.size):
        target[index] = _log(left[index])
    if code == LOG:
        for index in range(left.size):
            exceptions += _is_exception(LOG, left[index], 0.0)
    else:
        for index in range(left.size):
            exceptions += _is_exception(POWER, left[index], right[index])
            target[index] = _exp(target[index] * right[index])
    for index in range(left.size if exceptions else 0):
        if _is_exception(code, left[index], right[index]):
            target[index] = library_function(code, left[index], right[index])

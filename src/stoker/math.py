"""Element-wise functions of operators' outputs, and of dynamic mode's tensors and batches.

Operands broadcast against one another, and all but one may be numbers or arrays. A function whose
result is real gives FLOAT for integers.
"""

from typing import Any

from stoker._core.operands import apply as _apply

__all__ = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "clamp",
    "cos",
    "cosh",
    "exp",
    "fabs",
    "floor",
    "fpow",
    "log",
    "log2",
    "log10",
    "max",
    "min",
    "pow",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def abs(input: Any) -> Any:
    """The magnitude, in the input's type."""
    return _apply("abs", input)


def fabs(input: Any) -> Any:
    """The magnitude, as a real."""
    return _apply("fabs", input)


def floor(input: Any) -> Any:
    """Rounds down, to a real."""
    return _apply("floor", input)


def ceil(input: Any) -> Any:
    """Rounds up, to a real."""
    return _apply("ceil", input)


def sqrt(input: Any) -> Any:
    """The square root."""
    return _apply("sqrt", input)


def rsqrt(input: Any) -> Any:
    """One over the square root."""
    return _apply("rsqrt", input)


def cbrt(input: Any) -> Any:
    """The cube root."""
    return _apply("cbrt", input)


def exp(input: Any) -> Any:
    """Raises e to the input."""
    return _apply("exp", input)


def log(input: Any) -> Any:
    """The logarithm to base e."""
    return _apply("log", input)


def log2(input: Any) -> Any:
    """The logarithm to base 2."""
    return _apply("log2", input)


def log10(input: Any) -> Any:
    """The logarithm to base 10."""
    return _apply("log10", input)


def sin(input: Any) -> Any:
    """The sine of an angle in radians."""
    return _apply("sin", input)


def cos(input: Any) -> Any:
    """The cosine of an angle in radians."""
    return _apply("cos", input)


def tan(input: Any) -> Any:
    """The tangent of an angle in radians."""
    return _apply("tan", input)


def asin(input: Any) -> Any:
    """The inverse sine, in radians."""
    return _apply("asin", input)


def acos(input: Any) -> Any:
    """The inverse cosine, in radians."""
    return _apply("acos", input)


def atan(input: Any) -> Any:
    """The inverse tangent, in radians."""
    return _apply("atan", input)


def sinh(input: Any) -> Any:
    """The hyperbolic sine."""
    return _apply("sinh", input)


def cosh(input: Any) -> Any:
    """The hyperbolic cosine."""
    return _apply("cosh", input)


def tanh(input: Any) -> Any:
    """The hyperbolic tangent."""
    return _apply("tanh", input)


def asinh(input: Any) -> Any:
    """The inverse hyperbolic sine."""
    return _apply("asinh", input)


def acosh(input: Any) -> Any:
    """The inverse hyperbolic cosine."""
    return _apply("acosh", input)


def atanh(input: Any) -> Any:
    """The inverse hyperbolic tangent."""
    return _apply("atanh", input)


def atan2(x: Any, y: Any) -> Any:
    """The angle, from -pi to pi, whose tangent is `x / y`."""
    return _apply("atan2", x, y)


def pow(base: Any, exponent: Any) -> Any:
    """`base ** exponent`. With integers, a negative exponent gives zero."""
    return _apply("pow", base, exponent)


def fpow(base: Any, exponent: Any) -> Any:
    """`base ** exponent`, as a real."""
    return _apply("fpow", base, exponent)


def min(left: Any, right: Any) -> Any:
    """The smaller of the two; `right` if either is NaN."""
    return _apply("min", left, right)


def max(left: Any, right: Any) -> Any:
    """The larger of the two; `right` if either is NaN."""
    return _apply("max", left, right)


def clamp(value: Any, lo: Any, hi: Any) -> Any:
    """`value`, raised to `lo` and then lowered to `hi`. NaN stays NaN."""
    return _apply("clamp", value, lo, hi)

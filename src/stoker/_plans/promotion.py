"""The element-wise operations, and DALI's rules for the types of their results."""

from functools import cache, reduce

import numpy as np

from stoker._core.arrays import DType
from stoker._kernels.tables import FUNCTIONS

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BITWISE = ("&", "|", "^", "<<", ">>", "~")
_REAL = ("/", "fpow", "fabs", "floor", "ceil", "sqrt", "rsqrt", *FUNCTIONS)
_BINARY = ("+", "-", "*", "/", "//", "%", "pow", "fpow", "atan2", "min", "max")

ARITIES = (
    dict.fromkeys((*_BITWISE, *_REAL, "neg", "abs"), 1)
    | dict.fromkeys((*COMPARISONS, *_BINARY, "&", "|", "^", "<<", ">>"), 2)
    | {"clamp": 3}
)


def common_type(left: DType, right: DType) -> DType:
    """A real beats any integer. Mixed signs give a signed type that holds both, up to 64 bits."""
    if (left.kind == "f") != (right.kind == "f"):
        return left if left.kind == "f" else right
    if {left.kind, right.kind} == {"i", "u"}:
        signed, unsigned = (left, right) if left.kind == "i" else (right, left)
        return np.dtype(f"i{min(max(signed.itemsize, 2 * unsigned.itemsize), 8)}")
    return np.promote_types(left, right)


@cache
def result_type(operation: str, *operands: DType) -> DType:
    if operation in COMPARISONS:
        return np.dtype(np.bool_)
    common = reduce(common_type, operands)
    if operation in _BITWISE:
        if common.kind == "f":
            raise TypeError(f"`{operation}` needs integers or booleans, got {common}")
    elif common.kind == "b" and operation != "*":
        raise TypeError(
            f"`{operation}` cannot be applied to booleans alone; use `&`, `|`, `^` or `~`, "
            "or cast an operand to a number"
        )
    return np.dtype(np.float32) if operation in _REAL and common.kind != "f" else common

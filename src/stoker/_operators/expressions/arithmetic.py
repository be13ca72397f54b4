"""Arithmetic, comparisons, bitwise operations and mathematical functions."""

from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.operands import SCALAR_ARGUMENTS
from stoker._core.operator import Operator
from stoker._core.scalars import is_scalar
from stoker._core.schema import REQUIRED, Input, option
from stoker._plans.expression import apply
from stoker._plans.promotion import ARITIES


def _scalar(value: Any) -> Array:
    if not is_scalar(value):
        raise TypeError
    return np.asarray(value)


_SCALAR = kinds.Kind("a number", _scalar)


class Arithmetic(Operator, name="_arithmetic"):
    """Applies one operation to each element. The inputs are the operands that are not numbers."""

    inputs = tuple(
        Input(f"operand_{place}", "Tensors of any shape.", optional=place > 0) for place in range(3)
    )

    operation = option(kinds.one_of(*ARITIES), REQUIRED, "A symbol, or a function's name.")
    first = option(_SCALAR, None, "The first operand, if it is a number.")
    second = option(_SCALAR, None, "The second operand, if it is a number.")
    third = option(_SCALAR, None, "The third operand, if it is a number.")

    def validate(self) -> None:
        arity = ARITIES[self.operation]
        if self.input_count + len(self.given.intersection(SCALAR_ARGUMENTS[:arity])) != arity:
            raise TypeError(f"the number of operands of `{self.operation}` must be {arity}")

    def plan(self, *tensors: Value) -> Value:
        numbers = (self.first, self.second, self.third)[: ARITIES[self.operation]]
        remaining = iter(tensors)
        return apply(self.operation, *(next(remaining) if n is None else n for n in numbers))

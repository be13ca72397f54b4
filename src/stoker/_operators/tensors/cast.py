"""Changing the element type."""

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option
from stoker._plans.copy import Copy
from stoker._plans.expression import elementwise
from stoker._plans.formula import Term
from stoker._plans.tiny import is_tiny


class Cast(Operator, name="cast"):
    """Converts to another type, rounding halves away from zero and clamping to the type's range."""

    inputs = (Input("input", "Tensors of any shape."),)

    dtype = option(kinds.ELEMENT_TYPE, REQUIRED, "The output's type.")

    def plan(self, tensors: Value) -> Value:
        if not is_tiny(tensors):
            return Copy(tensors, dtype=self.dtype)
        return elementwise([tensors], Term("cast", (0,), self.dtype))

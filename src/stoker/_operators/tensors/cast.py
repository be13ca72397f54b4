"""Changing the element type."""

from stoker._core import kinds
from stoker._core.arrays import DType
from stoker._core.batch import Value
from stoker._core.enums import stored_type
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option
from stoker._plans.copy import Copy
from stoker._plans.expression import elementwise
from stoker._plans.formula import Term
from stoker._plans.tiny import is_tiny

_TENSORS = Input("input", "Tensors of any shape.")


def converted(tensors: Value, dtype: DType) -> Value:
    if not is_tiny(tensors):
        return Copy(tensors, dtype=dtype)
    return elementwise([tensors], Term("cast", (0,), dtype))


class Cast(Operator, name="cast"):
    """Converts to another type, rounding halves away from zero and clamping to the type's range."""

    inputs = (_TENSORS,)

    dtype = option(kinds.TENSOR_TYPE, REQUIRED, "The output's type.")

    def plan(self, tensors: Value) -> Value:
        return converted(tensors, stored_type(self.dtype))


class CastLike(Operator, name="cast_like"):
    """Converts to the type of another batch, as `cast` does."""

    inputs = (_TENSORS, Input("model", "Gives the output its type.", needs=Needs.FORM))

    def plan(self, tensors: Value, model: Value) -> Value:
        return converted(tensors, model.dtype)

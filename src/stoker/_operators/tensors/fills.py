"""Tensors that are filled with a value."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Batch, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.foreign import check_layout
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option, per_sample
from stoker._operators.tensors.axes import broadcasts
from stoker._operators.tensors.cast import converted
from stoker._plans.compose import filled
from stoker._plans.transfer import on_gpu

_MODEL = Input("data_like", "Gives the output its shape, type and layout.", needs=Needs.FORM)
_FILL = Input("fill_value", "A scalar, or a tensor that broadcasts to the output's shape.")


class _Filling(Operator):
    def number(self, value: int, dtype: DType) -> Batch:
        return Batch.of_array(np.array([value] * self.iteration.size, dtype))

    def fill(self, values: Value, shapes: Array, layout: str) -> Value:
        if values.ndim:
            require(
                broadcasts(given := values.shapes, shapes),
                lambda i: f"{given[i].tolist()} does not broadcast to {shapes[i].tolist()}",
            )
        return filled(on_gpu(values) if self.device == "gpu" else values, shapes, layout)


class _Shaped(_Filling):
    shape = per_sample(kinds.INTS, None, "The output's shape.")
    layout = option(kinds.TEXT, "", "The output's layout.")

    def shaped(self, values: Value) -> Value:
        shapes = values.shapes if self.shape is None else self.shape
        require(shapes >= 0, lambda i: f"`shape` must not be negative, got {of_sample(shapes, i)}")
        check_layout(self.layout, shapes.shape[1])
        return self.fill(values, shapes + np.zeros((len(values), 1), np.int64), self.layout)


class Full(_Shaped, name="full"):
    """Repeats a value to fill a shape, by default its own. The output has the value's type."""

    inputs = (_FILL,)

    def plan(self, values: Value) -> Value:
        return self.shaped(values)


class FullLike(_Filling, name="full_like"):
    """Repeats a value, converted as by `cast`, to fill the shape of another batch."""

    inputs = (_MODEL, _FILL)

    def plan(self, model: Value, values: Value) -> Value:
        return self.fill(converted(values, model.dtype), model.shapes, model.layout)


class Zeros(_Shaped, name="zeros"):
    """Gives zeros; by default, a scalar."""

    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.INT32, "The output's type.")
    _value = 0

    def plan(self) -> Value:
        return self.shaped(self.number(self._value, self.dtype))


class Ones(Zeros, name="ones"):
    """Gives ones; by default, a scalar."""

    _value = 1


class ZerosLike(_Filling, name="zeros_like"):
    """Gives zeros in the form of another batch, which is not computed for this."""

    inputs = (_MODEL,)

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type; by default, the input's.")
    _value = 0

    def plan(self, model: Value) -> Value:
        dtype = model.dtype if self.dtype is None else self.dtype
        return self.fill(self.number(self._value, dtype), model.shapes, model.layout)


class OnesLike(ZerosLike, name="ones_like"):
    """Gives ones in the form of another batch, which is not computed for this."""

    _value = 1

"""Numbers and arrays that are written into a graph."""

import enum
import math
from typing import Any

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch
from stoker._core.enums import DALI_TYPES, stored_type
from stoker._core.operator import Operator
from stoker._core.scalars import saturate
from stoker._core.schema import REQUIRED, option
from stoker._core.spellings import own_filters
from stoker._device.foreign import check_layout

# As in DALI, constants are at most 32 bits wide unless a type is asked for.
_NARROWED = {"i": np.int32, "u": np.uint32, "f": np.float32}


def _array(value: Any) -> Array:
    value = own_filters(value)
    if isinstance(value, list | tuple) and value and all(isinstance(v, enum.Enum) for v in value):
        value = [member.value for member in value]
    try:
        array = np.array(value.value if isinstance(value, enum.Enum) else value, order="C")
    except ValueError:
        raise TypeError from None
    if array.dtype not in DALI_TYPES:
        raise TypeError
    return array


ARRAY = argtypes.ArgType("a number or an array", _array)


def _narrowed(array: Array) -> Array:
    if array.dtype.itemsize < 8:
        return array
    with np.errstate(over="ignore"):
        narrowed = array.astype(_NARROWED[array.dtype.kind])
    return narrowed if array.dtype.kind == "f" or (narrowed == array).all() else array


class _Repeating(Operator):
    """The base of operators that repeat one tensor for every sample."""

    dtype = option(argtypes.TENSOR_TYPE, None, "The output's type, reached as by `cast`.")
    shape = option(
        argtypes.list_of(argtypes.at_least(0)),
        None,
        "The output's shape, which needs one value for each element or one for all.",
    )
    layout = option(argtypes.TEXT, "", "The output's layout.")

    def hold(self, values: Array) -> None:
        shape = values.shape if self.shape is None else self.shape
        if values.size not in (1, math.prod(shape)):
            raise ValueError(f"{values.size} values do not fill a `shape` of {shape}")
        check_layout(self.layout, len(shape))
        dtype = self.dtype and stored_type(self.dtype)
        values = _narrowed(values) if dtype is None else saturate(values.ravel(), dtype)
        self._tensor = np.empty(shape, values.dtype)
        self._tensor.reshape(-1)[:] = values.ravel()

    def plan(self) -> HostBatch:
        tensor, count = self._tensor, self.iteration.size
        shapes = np.full((count, tensor.ndim), tensor.shape, np.int64)
        addresses = np.full(count, address_of(tensor), np.int64)
        return HostBatch(tensor.dtype, shapes, addresses, tensor, self.layout)


class ArrayConstant(_Repeating, name="_constant"):
    """Repeats one tensor for every sample."""

    value = option(ARRAY, REQUIRED, "The tensor.")

    def validate(self) -> None:
        self.hold(self.value)


class Constant(_Repeating, name="constant"):
    """Repeats one tensor for every sample. `types.Constant` does the same for any array."""

    fdata = option(argtypes.FLOATS, None, "The elements in C order, which are FLOAT by default.")
    idata = option(argtypes.INTS, None, "The elements in C order, which are INT32 by default.")

    def validate(self) -> None:
        self.forbid_together("fdata", "idata")
        if self.fdata is not None:
            self.hold(np.array(self.fdata, np.float64))
        elif self.idata is not None:
            self.hold(np.array(self.idata, np.int64))
        else:
            raise TypeError("`fdata` or `idata` is required")

"""Numbers and arrays that are written into a graph."""

from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch, address_of
from stoker._core.enums import DALI_TYPES
from stoker._core.kinds import Kind
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, option

# As in DALI, constants are at most 32 bits wide.
_NARROWED = {"i": np.int32, "u": np.uint32, "f": np.float32}


def _constant(value: Any) -> Array:
    try:
        array = np.array(value, order="C")
    except ValueError:
        raise TypeError from None
    if array.dtype not in DALI_TYPES:
        raise TypeError
    if array.dtype.itemsize < 8:
        return array
    narrowed = array.astype(_NARROWED[array.dtype.kind])
    return narrowed if array.dtype.kind == "f" or (narrowed == array).all() else array


class Constant(Operator, name="_constant"):
    """Repeats one tensor for every sample."""

    value = option(Kind("a number or an array", _constant), REQUIRED, "The tensor.")

    def plan(self) -> Batch:
        value, count = self.value, self.iteration.size
        shapes = np.full((count, value.ndim), value.shape, np.int64)
        return Batch(value.dtype, shapes, np.full(count, address_of(value), np.int64), value)

"""The arguments that several warps share."""

from dataclasses import replace
from typing import TypeGuard

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs
from stoker._kernels.warp import tables
from stoker._plans.provenance import holds_ids

NN, LINEAR, CUBIC = list(DALIInterpType)[:3]
# The warps that DALI models on OpenCV's round as it does.
FILTERS = {NN: tables.NEAREST, LINEAR: tables.LINEAR}
OPENCV_FILTERS = {NN: tables.NEAREST_EVEN, LINEAR: tables.LINEAR, CUBIC: tables.CUBIC}

FOR_MASKS = "For a mask, the default is INTERP_NN."

_LARGEST_SIZE = 2**24  # from here on, float32 cannot tell pixels apart

MATRIX_INPUT = Input(
    "matrix_input",
    "In place of `matrix`. It is read on the host, which waits for it if it is on a GPU.",
    needs=Needs.DATA,
    optional=True,
    per_frame=True,
)


def filter_among(filters: dict[DALIInterpType, int]) -> kinds.Kind[DALIInterpType]:
    def parse(value: object) -> DALIInterpType:
        if (member := kinds.INTERP_TYPE.parse(value)) not in filters:
            raise ValueError(f"must be {' or '.join(f.name for f in filters)}, got {member.name}")
        return member

    return replace(kinds.INTERP_TYPE, parse=parse)


def filter_for(images: Value, operator: Operator, name: str = "interp_type") -> DALIInterpType:
    """The filter of that argument. By default, a mask takes the nearest id."""
    return NN if name not in operator.given and holds_ids(images) else getattr(operator, name)


def whole_sizes(size: Array, count: int) -> Array:
    """A `size` argument, in pixels."""
    if size.shape[1] != count:
        raise ValueError(f"`size` must have {count} values, got {size.shape[1]}")
    require(
        (size > 0) & (size <= _LARGEST_SIZE),
        lambda i: f"`size` must be positive and at most {_LARGEST_SIZE}, got {of_sample(size, i)}",
    )
    return np.maximum(size.astype(np.float64) + 0.5, 1).astype(np.int64)


def is_given(size: Array | None) -> TypeGuard[Array]:
    """DALI's default is an empty list, and programs pass that on."""
    return size is not None and size.size > 0

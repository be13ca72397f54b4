"""DALI's enumerations, with its numbering, and their NumPy counterparts."""

import enum
from typing import Any

import numpy as np


class _Numbered(enum.Enum):
    """An enum that equals its number, as in DALI, but is never false, and RGB is not UINT8."""

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, int | np.integer) and bool(other == self._value_)
        )

    def __hash__(self) -> int:
        return hash(self._value_)

    def __index__(self) -> int:
        return int(self.value)


class DALIDataType(_Numbered):
    """The type of a tensor's elements, or of an argument."""

    NO_TYPE = -1
    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    UINT64 = 3
    INT8 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    FLOAT16 = 8
    FLOAT = 9
    FLOAT64 = 10
    BOOL = 11
    STRING = 12
    FEATURE = 17
    IMAGE_TYPE = 20
    DATA_TYPE = 21
    INTERP_TYPE = 22
    TENSOR_LAYOUT = 23
    PYTHON_OBJECT = 24

    def __call__(self) -> str:
        """Returns NumPy's code for the type, for DALI programs that call `dtype` as a method."""
        return NUMPY_TYPES[self].str


class DALIImageType(_Numbered):
    """A colour space."""

    RGB = 0
    BGR = 1
    GRAY = 2
    YCbCr = 3
    ANY_DATA = 4


class DALIInterpType(_Numbered):
    """A resampling filter."""

    INTERP_NN = 0
    INTERP_LINEAR = 1
    INTERP_CUBIC = 2
    INTERP_LANCZOS3 = 3
    INTERP_TRIANGULAR = 4
    INTERP_GAUSSIAN = 5


NUMPY_TYPES: dict[DALIDataType, np.dtype[Any]] = {
    DALIDataType.UINT8: np.dtype(np.uint8),
    DALIDataType.UINT16: np.dtype(np.uint16),
    DALIDataType.UINT32: np.dtype(np.uint32),
    DALIDataType.UINT64: np.dtype(np.uint64),
    DALIDataType.INT8: np.dtype(np.int8),
    DALIDataType.INT16: np.dtype(np.int16),
    DALIDataType.INT32: np.dtype(np.int32),
    DALIDataType.INT64: np.dtype(np.int64),
    DALIDataType.FLOAT16: np.dtype(np.float16),
    DALIDataType.FLOAT: np.dtype(np.float32),
    DALIDataType.FLOAT64: np.dtype(np.float64),
    DALIDataType.BOOL: np.dtype(np.bool_),
}
DALI_TYPES = {dtype: dali_type for dali_type, dtype in NUMPY_TYPES.items()}

# Tensors hold members of these as INT32, and report the enumeration as their type.
ENUMERATIONS: dict[type, DALIDataType] = {
    DALIImageType: DALIDataType.IMAGE_TYPE,
    DALIDataType: DALIDataType.DATA_TYPE,
    DALIInterpType: DALIDataType.INTERP_TYPE,
}


def stored_type(dali_type: DALIDataType) -> np.dtype[Any]:
    """Returns NumPy's type for a numeric one, or for an enumeration."""
    return NUMPY_TYPES.get(dali_type, NUMPY_TYPES[DALIDataType.INT32])


def enumeration_of(value: Any) -> DALIDataType | None:
    """Returns the type of a tensor that is made of a member, or of nested lists of members."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return ENUMERATIONS.get(type(value))

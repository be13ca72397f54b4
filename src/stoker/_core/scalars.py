"""Numbers with an element type, and DALI's rule for converting between types, in NumPy."""

import builtins
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType
from stoker._core.spellings import own_type


def saturate(values: Array, dtype: DType) -> Array:
    """Converts, rounding halves away from zero and clamping to the range of an integer type."""
    if values.itemsize == 8 and values.dtype.kind != "f" and dtype.kind == "f":
        values = values.astype(np.float64)  # kernels round twice, so this must too
    if values.dtype == dtype or dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype, copy=False)
    if values.dtype.kind == "b":
        return values.astype(dtype)
    if values.dtype.kind == "f":
        return _saturate_reals(values.astype(np.float64), dtype)
    if dtype.kind == "b":
        return values != 0
    source, target = np.iinfo(values.dtype), np.iinfo(dtype)
    return values.clip(max(source.min, target.min), min(source.max, target.max)).astype(dtype)


def _saturate_reals(values: Array, dtype: DType) -> Array:
    rounded = np.trunc(values + np.copysign(np.nextafter(0.5, 0), values))
    if dtype.kind == "b":
        return rounded != 0
    limits = np.iinfo(dtype)
    too_high = rounded >= float(limits.max)  # as a float, a 64-bit maximum is itself out of range
    inside = np.where(too_high | np.isnan(rounded), 0, np.maximum(rounded, limits.min))
    return np.where(too_high, dtype.type(limits.max), inside.astype(dtype))


def is_scalar(value: object) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.ndim == 0 and value.dtype in DALI_TYPES
    return isinstance(value, int | float | ScalarConstant)


def _type_of(value: Any) -> DALIDataType:
    if isinstance(value, ScalarConstant):
        return value.dtype
    if isinstance(value, np.ndarray | np.generic):
        return DALI_TYPES[value.dtype]
    if isinstance(value, bool):
        return DALIDataType.BOOL
    if isinstance(value, float):
        return DALIDataType.FLOAT
    if -(2**31) <= value < 2**31:
        return DALIDataType.INT32
    return DALIDataType.INT64 if value < 2**63 else DALIDataType.UINT64


class ScalarConstant:
    """A number of a chosen type, for use in an expression or as an operator's input or argument.

    By default a Python integer is INT32, unless it needs 64 bits, and a Python float is FLOAT.
    """

    def __init__(self, value: Any, dtype: Any = None) -> None:
        if not is_scalar(value):
            raise TypeError(f"a scalar constant must be a number, got {type(value).__name__}")
        self.dtype: DALIDataType = _type_of(value) if dtype is None else own_type(dtype, "dtype")
        if not isinstance(self.dtype, DALIDataType) or self.dtype not in NUMPY_TYPES:
            raise TypeError(f"`dtype` must be a numeric DALIDataType, got {dtype!r}")
        number = value.value if isinstance(value, ScalarConstant) else value
        kind = NUMPY_TYPES[self.dtype].kind
        self.value: Any = (float if kind == "f" else bool if kind == "b" else int)(number)
        self.shape: list[int] = []

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        """Raises OverflowError for an integer that its type cannot hold."""
        with np.errstate(over="ignore"):
            return np.asarray(np.array(self.value, NUMPY_TYPES[self.dtype]), dtype)

    def __eq__(self, other: object) -> builtins.bool:
        if not isinstance(other, ScalarConstant):
            return NotImplemented
        return self.dtype is other.dtype and self.value == other.value

    def __hash__(self) -> int:
        return hash((self.value, self.dtype))

    def __bool__(self) -> builtins.bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        return f"{self.value}:{self.dtype}"

    def __repr__(self) -> str:
        return repr(self.value)

    def bool(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.BOOL)

    def int8(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.INT8)

    def int16(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.INT16)

    def int32(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.INT32)

    def int64(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.INT64)

    def uint8(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.UINT8)

    def uint16(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.UINT16)

    def uint32(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.UINT32)

    def uint64(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.UINT64)

    def float16(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.FLOAT16)

    def float32(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.FLOAT)

    def float64(self) -> "ScalarConstant":
        return ScalarConstant(self.value, DALIDataType.FLOAT64)

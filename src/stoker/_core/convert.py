"""DALI's rule for changing an element's type, for NumPy code. Kernels have their own copy."""

import numpy as np

from stoker._core.arrays import Array, DType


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

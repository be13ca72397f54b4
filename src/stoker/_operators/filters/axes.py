"""Which axes a filter runs along, and what it reads of them."""

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value


def data_axes(tensors: Value, counts: tuple[int, ...] = (1, 2, 3)) -> range:
    """All but leading frames and channels, and trailing channels."""
    layout = tensors.layout or "*" * tensors.ndim
    inner = layout.lstrip("FC")
    first, count = len(layout) - len(inner), len(inner.removesuffix("C"))
    if first > 2 or {"F", "C"} & set(inner[:count]):
        raise ValueError(f"frames must come first, and channels first or last, got layout {layout}")
    if count not in counts:
        found = f"layout {layout} has {count}" if tensors.layout else f"got {count} and no layout"
        raise ValueError(
            f"the input must have {counts[0]} to {counts[-1]} axes besides frames and channels; "
            + found
        )
    return range(first, first + count)


def on_axes(values: Array, axes: range, ndim: int) -> Array:
    """With a column of zeros for every other axis."""
    columns = np.zeros((len(values), ndim), np.int64)
    columns[:, axes] = values
    return columns


def output_type(source: Value, dtype: DType | None) -> DType:
    if dtype is not None and dtype not in (source.dtype, np.float32):
        raise TypeError(f"`dtype` must be float32 or the input's {source.dtype}, got {dtype}")
    return source.dtype if dtype is None else dtype

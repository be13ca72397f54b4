"""Checks that operators make of their inputs and arguments."""

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import of_sample, require


def require_type(value: Value, *names: str, subject: str = "the input") -> None:
    if value.dtype not in names:
        raise TypeError(f"{subject} must be {' or '.join(names)}, got {value.dtype}")


def require_encoded(files: Value) -> None:
    if files.dtype != np.uint8 or files.ndim != 1:
        raise TypeError(
            "each sample must be an encoded file, as a vector of uint8, "
            f"got {files.ndim}-dimensional {files.dtype}"
        )


def require_channels(images: Value, *counts: int) -> None:
    found = images.shapes[:, -1]
    allowed = " or ".join(map(str, counts))
    require(
        (found[:, None] == counts).any(axis=1),
        lambda i: f"the number of channels must be {allowed}, got {found[i]}",
    )


def require_rule(name: str, values: Array, valid: Array, rule: str) -> None:
    """Checks a per-sample argument. `rule` completes "`name` must be" in the error."""
    require(valid, lambda i: f"`{name}` must be {rule}, got {of_sample(values, i)}")


def require_finite(**arguments: Array) -> None:
    for name, values in arguments.items():
        require_rule(name, values, np.isfinite(values), "finite")


def require_fractions(**arguments: Array) -> None:
    for name, values in arguments.items():
        require_rule(name, values, (values >= 0) & (values <= 1), "from 0 to 1")


def by_axis(name: str, values: Array, count: int) -> Array:
    """Returns a per-sample list with a column for each axis, repeating a single value."""
    if values.shape[1] not in (1, count):
        raise ValueError(
            f"`{name}` must have one value, or one for each of {count} axes, got {values.shape[1]}"
        )
    return values if values.shape[1] == count else values.repeat(count, axis=1)


def data_axes(tensors: Value, counts: tuple[int, ...] = (1, 2, 3)) -> range:
    """Returns the axes other than leading frames and channels, and trailing channels."""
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
    """Returns `values` in the columns of `axes`, and zeros in those of the other axes."""
    columns = np.zeros((len(values), ndim), np.int64)
    columns[:, axes] = values
    return columns


def output_type(source: Value, dtype: DType | None) -> DType:
    if dtype is not None and dtype not in (source.dtype, np.float32):
        raise TypeError(f"`dtype` must be float32 or the input's {source.dtype}, got {dtype}")
    return source.dtype if dtype is None else dtype

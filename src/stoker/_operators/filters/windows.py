"""What the operators that slide a box over their input share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import of_sample, require
from stoker._kernels.borders import WRAP
from stoker._kernels.local.tables import WINDOW
from stoker._operators.checks import by_axis
from stoker._operators.filters.axes import on_axes
from stoker._plans.local import EVERYWHERE, Local, settings

TYPES = ("uint8", "int8", "uint16", "int16", "float16", "float32")  # those that float32 holds


def anchors_in(sizes: Array, given: Array) -> Array:
    """With the middle in place of -1."""
    anchors = by_axis("anchor", given, sizes.shape[1])
    require(
        (anchors >= -1) & (anchors < sizes),
        lambda i: (
            f"`anchor` must be -1 or within the window of {of_sample(sizes, i)}, "
            f"got {of_sample(anchors, i)}"
        ),
    )
    return np.where(anchors < 0, sizes // 2, anchors)


def slid(
    source: Value,
    axes: range,
    sizes: Array,
    anchors: Array,
    border: int,
    *,
    dtype: DType | None = None,
    shapes: Array | None = None,
    others: Sequence[Value] = (),
    **fields: Any,
) -> Local:
    """`sizes` and `anchors` have a column for each of `axes`. See `tables.WINDOW` for `fields`."""
    fields = {"depth": 1, "border": border} | fields
    fields |= zip(("width", "height", "depth"), sizes.T[::-1], strict=False)
    fields |= zip(("left", "top", "front"), anchors.T[::-1], strict=False)
    reach = np.maximum(anchors, sizes - 1 - anchors)
    return Local(
        "slide_window",
        source,
        settings(WINDOW, **fields),
        has_channels=axes.stop < source.ndim,
        dtype=dtype,
        shapes=shapes,
        reach=on_axes(reach + (EVERYWHERE if border == WRAP else 0), axes, source.ndim),
        others=others,
    )

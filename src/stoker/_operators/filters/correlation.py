"""Filtering with the user's own weights."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_frame
from stoker._kernels import borders
from stoker._kernels.local import tables
from stoker._operators.checks import require_type
from stoker._operators.filters.axes import data_axes, on_axes, output_type
from stoker._operators.filters.windows import TYPES, anchors_in, slid
from stoker._plans.copy import Copy
from stoker._plans.take import BORDERS, FILLING_BORDERS

_BORDERS = BORDERS | dict.fromkeys(FILLING_BORDERS, borders.CONSTANT)


class Filter(Operator, name="filter"):
    """Correlates images, frames or volumes with a filter, which is not flipped, in float32."""

    inputs = (
        Input(
            "data", "With two or three axes besides frames and channels; up to 16 bits, or float32."
        ),
        Input("filter", "Weights of float32, with an axis for each of those.", per_frame=True),
        Input("fill_value", "A constant border's value; else 0.", optional=True, per_frame=True),
    )

    anchor = per_frame(
        kinds.INTS, -1, "The filter's element that lies on the result's place; -1 is its middle."
    )
    border = option(
        kinds.any_case(*_BORDERS),
        "reflect_101",
        "What comes before `abcd`: `cb` for reflect_101, `ba` for reflect_1001, `aa` for clamp, "
        "`cd` for wrap, and `fill_value` for constant.",
    )
    mode = option(
        kinds.any_case("same", "valid"),
        "same",
        "With 'valid', only the places where the whole filter is inside the data are kept.",
    )
    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type: FLOAT, or by default the input's.")

    def plan(self, data: Value, weights: Value, fill: Value | None = None) -> Value:
        require_type(data, *TYPES, subject="`data`")
        require_type(weights, "float32", subject="`filter`")
        axes, sizes = data_axes(data, (2, 3)), weights.shapes
        if weights.ndim != len(axes):
            raise ValueError(
                f"`filter` must have {len(axes)} axes, as `data` has besides its frames and "
                f"channels, got {weights.ndim}"
            )
        require(sizes > 0, lambda i: f"`filter` must not be empty, got shape {sizes[i].tolist()}")
        anchors, shapes, others = anchors_in(sizes, self.anchor), data.shapes, [weights]
        if self.mode == "valid":
            require(
                sizes <= shapes[:, axes],
                lambda i: (
                    f"in 'valid' mode the filter must fit in the data, but they are "
                    f"{sizes[i].tolist()} and {data.shapes[i, axes].tolist()}"
                ),
            )
            anchors, shapes = np.zeros_like(sizes), shapes - on_axes(sizes - 1, axes, data.ndim)
        if fill is not None:
            require(
                fill.shapes == 1,
                lambda i: f"`fill_value` must be one number, got shape {fill.shapes[i].tolist()}",
            )
            others.append(fill if fill.dtype == data.dtype else Copy(fill, dtype=data.dtype))
        return slid(
            data,
            axes,
            sizes,
            anchors,
            _BORDERS[self.border],
            dtype=output_type(data, self.dtype),
            shapes=shapes,
            others=others,
            operation=tables.WEIGHTED_SUM,
            is_fill_given=fill is not None,
        )

"""The median, the least and the greatest value in a box around each pixel."""

from typing import ClassVar

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_frame, per_sample
from stoker._kernels import borders
from stoker._kernels.local import tables
from stoker._operators.checks import by_axis, require_rule, require_type
from stoker._operators.filters.axes import data_axes
from stoker._operators.filters.windows import TYPES, anchors_in, slid

_WIDEST_MEDIAN, _WIDEST_MASK = 127, 4095
_IMAGES = Input(
    "input",
    "Images or frames, of up to 16 bits or of float32.",
    ("HW", "HWC", "FHWC", "CHW", "FCHW", "FHW"),
)


class MedianBlur(Operator, name="experimental.median_blur"):
    """Gives each channel of each pixel the median of a box around it, repeating the edges."""

    inputs = (_IMAGES,)

    window_size = per_sample(
        kinds.INTS,
        [3, 3],
        f"The box's width and height, or one for both: odd, to {_WIDEST_MEDIAN}.",
    )

    def plan(self, images: Value) -> Value:
        require_type(images, *TYPES)
        sizes = by_axis("window_size", self.window_size, 2)
        is_valid = (sizes & 1 == 1) & (sizes > 0) & (sizes <= _WIDEST_MEDIAN)
        require_rule("window_size", sizes, is_valid, f"odd and from 1 to {_WIDEST_MEDIAN}")
        axes, sizes = data_axes(images), sizes[:, ::-1]
        return slid(images, axes, sizes, sizes >> 1, borders.CLAMP, operation=tables.MEDIAN)


class _Morphology(Operator):
    operation: ClassVar[int]
    inputs = (_IMAGES,)

    mask_size = per_frame(kinds.INTS, [3, 3], "The box's width and height, or one for both.")
    anchor = per_frame(
        kinds.INTS, [-1, -1], "The box's column and row that lie on the pixel; -1 is the middle."
    )
    iterations = option(
        kinds.at_least(0), 1, "Grow the box to what so many applications in turn would cover."
    )
    border_mode = option(
        kinds.any_case(*borders.OPENCV_NAMES),
        "constant",
        "What comes before `abcd`: nothing that counts for constant, `aa` for replicate, `ba` for "
        "reflect, `cb` for reflect_101, and `cd` for wrap.",
    )

    def plan(self, images: Value) -> Value:
        require_type(images, *TYPES)
        masks, times = by_axis("mask_size", self.mask_size, 2), min(self.iterations, _WIDEST_MASK)
        is_valid = (masks > 0) & ((masks - 1.0) * times < _WIDEST_MASK)
        rule = f"positive, and cover at most {_WIDEST_MASK} pixels after `iterations`"
        require_rule("mask_size", masks, is_valid, rule)
        anchors, sizes = anchors_in(masks, self.anchor) * times, (masks - 1) * times + 1
        is_real = images.dtype.kind == "f"
        limits = (
            (-np.inf, np.inf)
            if is_real
            else (np.iinfo(images.dtype).min, np.iinfo(images.dtype).max)
        )
        # A large box is a column and then a row.
        for chosen in np.eye(2, dtype=int) if sizes.prod(axis=1).max() > 25 else [1]:
            images = slid(
                images,
                data_axes(images),
                (sizes[:, ::-1] - 1) * chosen + 1,
                anchors[:, ::-1] * chosen,
                borders.OPENCV_NAMES[self.border_mode],
                operation=self.operation,
                fill=limits[self.operation == tables.LEAST],
            )
        return images


class Erode(_Morphology, name="experimental.erode"):
    """Gives each channel of each pixel the least value in a box around it."""

    operation = tables.LEAST


class Dilate(_Morphology, name="experimental.dilate"):
    """Gives each channel of each pixel the greatest value in a box around it."""

    operation = tables.GREATEST

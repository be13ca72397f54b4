"""The sliding window and separable convolution."""

from functools import cache

import numpy as np

from stoker._core.arrays import DType
from stoker._core.kernel import declare, record_type

# A window that slides over the source. Weights are the second input, and a fill may be the third.
WEIGHTED_SUM, LEAST, GREATEST, MEDIAN = range(4)
WINDOW = record_type(
    "operation",
    "border",
    "depth",
    "height",
    "width",
    "front",  # the anchor: how many of the window's elements come before the result's position
    "top",
    "left",
    "is_fill_given",  # as the third input, in place of `fill`
    fill=np.float64,
)
SLIDE_WINDOW_KERNEL = declare(
    __package__,
    "slide_window",
    WINDOW,
    reference="reference.slide_elements",
    cpu="cpu.slide_window",
)

# Symmetric windows along Z, Y and X. Each has `length` weights, from its middle outwards.
SEPARABLE = record_type("radius_z", "radius_y", "radius_x", "length")
SMOOTH_KERNEL = declare(
    __package__, "smooth", SEPARABLE, reference="reference.smooth_elements", cpu="cpu.smooth"
)


@cache
def separable_setting(length: int) -> DType:
    return record_type(head=SEPARABLE, weights=(np.float32, (3, length)))

"""The sliding window and separable convolution."""

from functools import cache

import numpy as np

from stoker._compute.copy.plan import ByTypes, fits_32_bits
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.kernel import Block, Kernel, declare, record_type
from stoker._jit.records import FLOAT32, TYPE_CODES, UINT8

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

# A GPU's tiles, whose width counts channels. Each line has a margin for the window at either end.
TILE_HEIGHT, TILE_WIDTH, LONGEST_RADIUS, _WIDEST_MARGIN = 16, 256, 64, 128
TILE_BYTES = 4 * (TILE_HEIGHT * (1 + TILE_WIDTH + 2 * _WIDEST_MARGIN) + 2 * LONGEST_RADIUS)
_TILE_KERNELS = ByTypes(
    __package__,
    "smooth_tiles",
    SEPARABLE,
    {"bytes": (UINT8, UINT8), "singles": (UINT8, FLOAT32), "floats": (FLOAT32, FLOAT32)},
    blocks="gpu.smooth_tiles",
    block=Block(TILE_WIDTH, TILE_BYTES, elements=TILE_HEIGHT // 2, resident=3),
)


def tile_kernel(source: Value, axes: range, radii: Array, dtype: DType) -> Kernel | None:
    """Returns the GPU's kernel that smooths along all the axes at once, if there is one."""
    channels = source.shapes[:, axes.stop :].prod(axis=1)
    fits = len(axes) <= 2 and radii.max() <= LONGEST_RADIUS and fits_32_bits(source)
    fits = fits and (radii[:, -1] * channels).max(initial=0) <= _WIDEST_MARGIN
    return _TILE_KERNELS.get((TYPE_CODES[source.dtype], TYPE_CODES[dtype])) if fits else None


@cache
def separable_setting(length: int) -> DType:
    return record_type(head=SEPARABLE, weights=(np.float32, (3, length)))

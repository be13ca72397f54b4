"""A row of a warp's table: a WARP, an AXIS for each of x, y and z, a map, then the FILLs.

A sample is a stack of planes, or of volumes, with interleaved channels. Points are in pixels, with
the centre of the first pixel at zero.
"""

from functools import cache

import numpy as np

from stoker._core.arrays import DType
from stoker._kernels.tables import record_type

# Mappings, and what each keeps in a map's three rows of four float32.
AFFINE = 0  # x, y and z, each as factors of the output's x, y, z and 1
PERSPECTIVE = 1  # likewise x and y, and what both are divided by
WAVES = 2  # for x and for y: amplitude, frequency, phase
SPHERE = 3  # the centre's x and y, and one over the radius
JITTER = 4  # the width of the range of moves
LOOKUP = 5  # what is added to the points, whose x and y are two more inputs

# Filters. Halfway between two pixels, NEAREST takes the later and NEAREST_EVEN the even one. Both
# copy bits, so the source and the output have one type.
NEAREST, NEAREST_EVEN, LINEAR, CUBIC = range(4)


WARP = record_type(
    "mapping",
    "filter",
    "border",
    "source_type",
    "target_type",
    "is_volume",
    "planes",
    "planes_per_frame",  # more than 1 if channels are planes
    "channels",  # in a plane
    "fill_count",  # 1 serves all channels
    "key",  # of the random stream
)
AXIS = record_type(
    "size",  # of the source
    "stored_start",  # the part of the source that is in memory
    "stored_extent",
    "whole",  # the size of the result
    "start",  # the part of the result to write
    "extent",
)
# One value, as the source's type holds it and as a real.
FILL = record_type("bits", real=np.float32)


@cache
def warp_row(fill_count: int) -> DType:
    return record_type(
        head=WARP, axes=(AXIS, (3,)), map=(np.float32, (3, 4)), fills=(FILL, (fill_count,))
    )

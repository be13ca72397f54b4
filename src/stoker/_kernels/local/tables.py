"""The records of the local kernels. Importing this loads no Numba.

A row is a REGION, an EXTENT for each of six slots, then the kernel's own setting.
"""

from functools import cache

import numpy as np

from stoker._core.arrays import DType
from stoker._kernels.tables import record_type

# The slots that a sample's axes take. Two outer ones come first, for frames and planar channels.
# A slot without an axis has size 1.
Z, Y, X, CHANNELS, SLOTS = range(2, 7)

REGION = record_type("source_type", "target_type")
EXTENT = record_type(
    "start",  # the part of the result to write
    "extent",
    "stored_start",  # the part of the source that is in memory
    "stored_extent",
    "size",  # of the whole source
)


@cache
def region_row(setting: DType) -> DType:
    return record_type(head=REGION, axes=(EXTENT, (SLOTS,)), setting=setting)


# For each channel of the result: the weights of three channels, and an offset.
MATRIX = record_type(weights=(np.float32, (3, 4)))

# The table is the second input. Its last entry serves every value that has none of its own.
LOOKUP = record_type("entries", "is_per_channel")  # if so, each channel of each plane has a table

# Histograms of the tiles of a plane. This is a whole row, or a setting.
LEVELS = 256
TILES = record_type(
    "height",
    "width",
    "channels",
    "rows",  # of tiles, which may reach past the plane's edges
    "columns",
    "tile_height",
    "tile_width",
    "strips",  # the parts of a tile that are counted separately, each by a thread
    "is_adaptive",
    "bins",
    "limit",  # on a bin's count
)

# A window that slides over the source. Weights are the second input, and a fill may be the third.
WEIGHTED_SUM, LEAST, GREATEST, MEDIAN = range(4)
WINDOW = record_type(
    "operation",
    "border",
    "depth",
    "height",
    "width",
    "front",  # the anchor: how many of the window's elements come before the result's place
    "top",
    "left",
    "is_fill_given",  # as the third input, in place of `fill`
    fill=np.float64,
)

# Symmetric windows along Z, Y and X. Each has `length` weights, from its middle outwards.
SEPARABLE = record_type("radius_z", "radius_y", "radius_x", "length")


@cache
def separable_setting(length: int) -> DType:
    return record_type(head=SEPARABLE, weights=(np.float32, (3, length)))


# Noise. `key` is the sample's key in `random.Streams`.
GAUSSIAN, SHOT, SALT_AND_PEPPER = range(3)
NOISE = record_type(
    "kind",
    "key",
    "shared_slot",  # the slot along which salt and pepper are the same, or -1
    "salt",  # as the bits of an element
    "pepper",
    salted=np.float64,  # the chance of salt
    corrupted=np.float64,  # the chance of salt or pepper
    mean=np.float32,
    scale=np.float32,  # the standard deviation, or the worth of one event
)

# Pixel (x, y) is at `origin + (x * cos - y * sin, x * sin + y * cos)` on a grid of unit tiles.
GRID = record_type(**dict.fromkeys(("origin_x", "origin_y", "cos", "sin", "ratio"), np.float32))

# The kernels below take whole planes, and these are their whole rows.

LIGHTNESS = record_type("channels")  # a grey pixel is its own lightness

BILINEAR, EDGE_AWARE, CHROMA_CORRELATED, GRADIENTS = range(4)
BAYER = record_type("height", "width", "type", "algorithm", "channels", "blue_y", "blue_x")

# Each frame's planes are luma and two of chroma at half its size, with a margin at either end.
PLANE_MARGIN = 64
DISTORTION = record_type("height", "width", "padded_height", "padded_width", "frame_size")
DISTORTION_ROW = record_type(head=DISTORTION, steps=(np.int16, (2, 64)))

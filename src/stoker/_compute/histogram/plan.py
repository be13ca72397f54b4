"""Tables that equalise each channel of each tile of an image."""

import numpy as np

from stoker._compute.copy.plan import fits_32_bits
from stoker._compute.pointwise.plan import setting_rows
from stoker._compute.tabled import Tabled
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.kernel import Block, declare, record_type

LEVELS = 256

# The histograms of a plane's tiles. A row is one TILES.
TILES = record_type(
    "height",
    "width",
    "channels",
    "rows",  # of tiles, which may reach past the plane's edges
    "columns",
    "tile_height",
    "tile_width",
    "strips",  # the parts of a tile that are counted separately, each by a block of threads
    "is_adaptive",
    "bins",
    "limit",  # on a bin's count
)
COUNT_LEVELS_KERNEL = declare(__package__, "count_levels", TILES, reference="kernels.count_strips")
_MOST_SHARED_CHANNELS = 4
_COUNT_IN_BLOCKS_KERNEL = declare(
    __package__,
    "count_in_blocks",
    TILES,
    blocks="gpu.count_strips",
    block=Block(shared=4 * _MOST_SHARED_CHANNELS * LEVELS, resident=4),
)
MAP_LEVELS_KERNEL = declare(__package__, "map_levels", TILES, reference="kernels.map_tiles")
BLEND_MAPS_KERNEL = declare(
    __package__, "blend_maps", TILES, reference="kernels.blend_elements", cpu="kernels.blend_maps"
)

# CIELAB lightness. A row is one LIGHTNESS.
LIGHTNESS = record_type("channels")  # a grey pixel is its own lightness
MEASURE_LIGHTNESS_KERNEL = declare(
    __package__,
    "measure_lightness",
    LIGHTNESS,
    reference="lightness.measure_pixels",
    cpu="lightness.measure_lightness",
)
RELIGHT_KERNEL = declare(
    __package__, "relight", LIGHTNESS, reference="lightness.relight_pixels", cpu="lightness.relight"
)

_STRIPS_ON_A_GPU = 8  # in a plane


def tiled(images: Value, rows: int = 1, columns: int = 1) -> Array:
    """Returns a `TILES` record for each sample.

    As in OpenCV, both axes grow by up to a whole row or column of pixels for each tile, unless
    both divide evenly.
    """
    y = images.layout.index("H")
    height, width = images.shapes[:, y], images.shapes[:, y + 1]
    is_uneven = (height % rows != 0) | (width % columns != 0)
    is_uneven &= height * width > 0
    tile_height = height // rows + is_uneven
    strips = _STRIPS_ON_A_GPU // (rows * columns) if images.device == "gpu" else 1
    return setting_rows(
        TILES,
        height=height,
        width=width,
        channels=images.shapes[:, y + 2 :].prod(axis=1),
        rows=rows,
        columns=columns,
        tile_height=tile_height,
        tile_width=width // columns + is_uneven,
        strips=np.minimum(tile_height, strips).clip(1),
    )


def level_maps(images: Value, tiles: Array) -> Tabled:
    """Returns the equalising tables: LEVELS bytes for each channel of each tile of each plane."""
    planes = images.shapes[:, : images.layout.index("H")].prod(axis=1)
    size = planes * tiles["rows"] * tiles["columns"] * tiles["channels"] * LEVELS
    kernel, blocks, shapes = COUNT_LEVELS_KERNEL, None, (size * tiles["strips"])[:, None]
    has_few_channels = tiles["channels"].max(initial=0) <= _MOST_SHARED_CHANNELS
    if images.device == "gpu" and has_few_channels and fits_32_bits(images):
        strips = shapes[:, 0] // (tiles["channels"] * LEVELS).clip(1)
        kernel, blocks = _COUNT_IN_BLOCKS_KERNEL, int(strips.max(initial=0))
    counts = Tabled(kernel, tiles, [images], np.uint32, shapes, blocks=blocks)
    return Tabled(MAP_LEVELS_KERNEL, tiles, [counts], np.uint8, size[:, None])

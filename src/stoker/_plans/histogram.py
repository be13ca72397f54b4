"""Tables that equalise each channel of each tile of an image."""

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._kernels.local.tables import LEVELS, TILES
from stoker._plans.local import settings
from stoker._plans.tabled import Tabled

_STRIPS_ON_A_GPU = 64  # in a plane


def tiled(images: Value, rows: int = 1, columns: int = 1) -> Array:
    """A `tables.TILES` for each sample.

    As in OpenCV, both axes grow by up to a whole row or column of pixels for each tile, unless
    both divide evenly.
    """
    y = images.layout.index("H")
    height, width = images.shapes[:, y], images.shapes[:, y + 1]
    is_uneven = (height % rows != 0) | (width % columns != 0)
    is_uneven &= height * width > 0
    tile_height = height // rows + is_uneven
    strips = _STRIPS_ON_A_GPU // (rows * columns) if images.device == "gpu" else 1
    return settings(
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
    """LEVELS bytes for each channel of each tile of each plane."""
    planes = images.shapes[:, : images.layout.index("H")].prod(axis=1)
    size = planes * tiles["rows"] * tiles["columns"] * tiles["channels"] * LEVELS
    counts = Tabled("count_levels", tiles, [images], np.uint32, (size * tiles["strips"])[:, None])
    return Tabled("map_levels", tiles, [counts], np.uint8, size[:, None])

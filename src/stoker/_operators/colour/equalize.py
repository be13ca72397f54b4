"""Histogram equalisation."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option
from stoker._kernels.local.tables import LEVELS, LIGHTNESS, LOOKUP
from stoker._operators.checks import require_channels, require_type
from stoker._plans.histogram import level_maps, tiled
from stoker._plans.local import Local, settings
from stoker._plans.tabled import Tabled

_MOST_TILES = 256
_BY_CHANNEL = settings(LOOKUP, entries=LEVELS, is_per_channel=True)


class Equalize(Operator, name="equalize"):
    """Spreads the levels of each channel of each frame evenly, as OpenCV's `equalizeHist` does."""

    inputs = (
        Input("input", "Images or frames of uint8.", ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW")),
    )

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        maps, has_channels = level_maps(images, tiled(images)), images.layout.endswith("C")
        return Local("look_up", images, _BY_CHANNEL, has_channels=has_channels, others=[maps])


class Clahe(Operator, name="clahe"):
    """Equalises the tiles of an image with limited contrast, and blends them, as OpenCV does."""

    inputs = (Input("input", "Grey or RGB images or frames, of uint8.", ("HWC", "FHWC")),)

    tiles_x = option(kinds.at_least(1), REQUIRED, f"Tiles across the image, up to {_MOST_TILES}.")
    tiles_y = option(kinds.at_least(1), REQUIRED, f"Tiles down the image, up to {_MOST_TILES}.")
    clip_limit = option(
        kinds.FLOAT, REQUIRED, "The most that a bin may hold, in mean bins; 0 for no limit."
    )
    bins = option(kinds.at_least(2), LEVELS, "A power of two. More than 256 act as 256.")
    luma_only = option(
        kinds.BOOL, True, "Equalise the CIELAB lightness of RGB images, not each channel."
    )

    def validate(self) -> None:
        if max(self.tiles_x, self.tiles_y) > _MOST_TILES:
            raise ValueError(
                f"`tiles_x` and `tiles_y` must be at most {_MOST_TILES}, "
                f"got {self.tiles_x} and {self.tiles_y}"
            )
        if not self.clip_limit >= 0:
            raise ValueError(f"`clip_limit` must not be negative, got {self.clip_limit}")
        if self.bins.bit_count() != 1:
            raise ValueError(f"`bins` must be a power of two, got {self.bins}")

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        require_channels(images, 1, 3)
        is_colour = images.shapes[:, -1] == 3
        if not self.luma_only or not is_colour.any():
            return self._equalised(images)
        shapes = images.shapes.copy()
        shapes[:, -1] = 1
        table, layout = settings(LIGHTNESS, channels=images.shapes[:, -1]), images.layout
        lightness = Tabled("measure_lightness", table, [images], np.uint8, shapes, layout)
        inputs = [images, self._equalised(lightness)]
        return Tabled("relight", table, inputs, np.uint8, images.shapes, layout)

    def _equalised(self, images: Value) -> Value:
        tiles, bins = tiled(images, self.tiles_y, self.tiles_x), min(self.bins, LEVELS)
        share = float(np.float32(min(self.clip_limit or bins, bins))) / bins
        tiles["limit"] = np.maximum(share * tiles["tile_height"] * tiles["tile_width"], 1)
        tiles["is_adaptive"], tiles["bins"] = True, bins
        inputs = [images, level_maps(images, tiles)]
        return Tabled("blend_maps", tiles, inputs, np.uint8, images.shapes, images.layout)

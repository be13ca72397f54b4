"""Mapping levels through a table, and histogram equalisation."""

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.histogram.plan import (
    BLEND_MAPS_KERNEL,
    COUNT_LEVELS_KERNEL,
    LEVELS,
    LIGHTNESS,
    MAP_LEVELS_KERNEL,
    MEASURE_LIGHTNESS_KERNEL,
    RELIGHT_KERNEL,
    level_maps,
    tiled,
)
from stoker._compute.pointwise.plan import (
    LOOK_UP_KERNEL,
    LOOKUP,
    RegionPlan,
    for_each_sample,
    setting_rows,
)
from stoker._compute.tabled import Tabled
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIDataType
from stoker._core.operator import Operator
from stoker._core.scalars import saturate
from stoker._core.schema import REQUIRED, Input, option
from stoker._operators.checks import require_channels, require_type

_LARGEST_KEY = 65535

_MOST_TILES = 256
_BY_CHANNEL = setting_rows(LOOKUP, entries=LEVELS, is_per_channel=True)


class LookupTable(Operator, name="lookup_table"):
    """Replaces each integer that is among `keys` with its value, and the rest with a default."""

    inputs = (Input("input", "Integers, in any shape."),)

    keys = option(argtypes.INTS, (), f"From 0 to {_LARGEST_KEY}. Of equal keys, the last counts.")
    values = option(argtypes.FLOATS, (), "One for each key.")
    default_value = option(argtypes.FLOAT, 0.0, "The value of every other integer.")
    dtype = option(
        argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "Values are rounded and clamped to it."
    )

    def validate(self) -> None:
        if len(self.keys) != len(self.values):
            raise ValueError(f"there are {len(self.keys)} `keys` but {len(self.values)} `values`")
        for key in self.keys:
            if not 0 <= key <= _LARGEST_KEY:
                raise ValueError(f"`keys` must be from 0 to {_LARGEST_KEY}, got {key}")
        entries = dict(zip(self.keys, self.values, strict=True))
        table = np.full(max([LEVELS - 1, *entries]) + 2, self.default_value)
        table[list(entries)] = list(entries.values())
        self._table = saturate(saturate(table, np.dtype(np.float32)), self.dtype)

    def plan(self, tensors: Value) -> Value:
        if tensors.dtype.kind not in "iu":
            raise TypeError(f"the input must have an integer type, got {tensors.dtype}")
        if not numpy_eval.is_tiny(tensors):
            table = self._table[: LEVELS if tensors.dtype == np.uint8 else None]
            setting, others = (
                setting_rows(LOOKUP, entries=len(table)),
                [for_each_sample(table, tensors)],
            )
            return RegionPlan(
                LOOK_UP_KERNEL,
                tensors,
                setting,
                has_channels=False,
                dtype=self.dtype,
                others=others,
            )
        if tensors.is_uniform:
            return HostBatch.of_array(self._found(tensors.array()), tensors.layout, tensors.sources)
        keys = numpy_eval.gather(tensors, tensors.shapes, 0, numpy_eval.strides_of(tensors.shapes))
        return numpy_eval.ragged(self._found(keys), tensors.shapes, tensors.layout, tensors.sources)

    def _found(self, keys: Array) -> Array:
        """Returns the keys' values. As uint64, negative keys fall on the default entry too."""
        return self._table[np.minimum(keys.astype(np.uint64), len(self._table) - 1)]


class Equalize(Operator, name="equalize"):
    """Spreads the levels of each channel of each frame evenly, as OpenCV's `equalizeHist` does."""

    inputs = (
        Input("input", "Images or frames of uint8.", ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW")),
    )

    kernels = (
        COUNT_LEVELS_KERNEL,
        MAP_LEVELS_KERNEL,
        LOOK_UP_KERNEL,
    )

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        maps, has_channels = level_maps(images, tiled(images)), images.layout.endswith("C")
        return RegionPlan(
            LOOK_UP_KERNEL, images, _BY_CHANNEL, has_channels=has_channels, others=[maps]
        )


class Clahe(Operator, name="clahe"):
    """Equalises the tiles of an image with limited contrast, and blends them, as OpenCV does."""

    inputs = (Input("input", "Grey or RGB images or frames, of uint8.", ("HWC", "FHWC")),)

    tiles_x = option(
        argtypes.at_least(1), REQUIRED, f"Tiles across the image, up to {_MOST_TILES}."
    )
    tiles_y = option(argtypes.at_least(1), REQUIRED, f"Tiles down the image, up to {_MOST_TILES}.")
    clip_limit = option(
        argtypes.FLOAT, REQUIRED, "The most that a bin may hold, in mean bins; 0 for no limit."
    )
    bins = option(argtypes.at_least(2), LEVELS, "A power of two. More than 256 act as 256.")
    luma_only = option(
        argtypes.BOOL, True, "Equalise the CIELAB lightness of RGB images, not each channel."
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
        table, layout = setting_rows(LIGHTNESS, channels=images.shapes[:, -1]), images.layout
        lightness = Tabled(MEASURE_LIGHTNESS_KERNEL, table, [images], np.uint8, shapes, layout)
        inputs = [images, self._equalised(lightness)]
        return Tabled(RELIGHT_KERNEL, table, inputs, np.uint8, images.shapes, layout)

    def _equalised(self, images: Value) -> Value:
        tiles, bins = tiled(images, self.tiles_y, self.tiles_x), min(self.bins, LEVELS)
        share = float(np.float32(min(self.clip_limit or bins, bins))) / bins
        tiles["limit"] = np.maximum(share * tiles["tile_height"] * tiles["tile_width"], 1)
        tiles["is_adaptive"], tiles["bins"] = True, bins
        inputs = [images, level_maps(images, tiles)]
        return Tabled(BLEND_MAPS_KERNEL, tiles, inputs, np.uint8, images.shapes, images.layout)

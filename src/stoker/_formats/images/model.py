"""What the formats' modules take and return."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array

# By EXIF's orientation: whether the upright image's H and W run against the stored ones.
REVERSED_AXES = np.array([[turn in (3, 4, 7, 8), turn in (2, 3, 6, 7)] for turn in range(9)])


class Header(NamedTuple):
    """An image as it is stored. A palette counts as the channels of its entries."""

    height: int
    width: int
    channels: int
    orientation: int = 1  # EXIF's 1 to 8
    is_plain_jpeg_2000: bool = False  # whole, 8-bit and RGB, which any decoder reads alike


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int


class Request(NamedTuple):
    """What a format's decoder needs to know of its caller."""

    is_grey: bool  # colour will be dropped, so it need not be decoded
    is_deep: bool  # the output holds more than 8 bits, so samples must not be narrowed
    warn: Callable[[str], None]  # for damage that does not stop the decoding


class Luma(NamedTuple):
    """Grey in fixed point: (weights · RGB + bias) >> bits."""

    weights: tuple[int, int, int]
    bias: int
    bits: int


class Raster(NamedTuple):
    """A whole image as it is stored, in HWC: grey or RGB first, then any other channels."""

    samples: Array
    peak: int = 255  # the value of white
    luma: Luma | None = None  # None: grey is computed in floating point


class CutShortError(ValueError):
    def __init__(self) -> None:
        super().__init__("it is cut short")

"""What the formats' modules take and return."""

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
    pages: int = 1  # not counting previews


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int


class Request(NamedTuple):
    """What a format's decoder needs to know of its caller."""

    is_grey: bool = False  # colour will be dropped, so it need not be decoded
    is_deep: bool = False  # samples must not be narrowed to 8 bits
    accepts_damage: bool = False  # that does not stop the decoding
    wants_all_pages: bool = False  # as channels
    wants_ids: bool = False  # the stored numbers: a palette's indices, unscaled and not inverted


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
    is_from_palette: bool = False  # so its type says nothing of the image's depth
    is_lossy: bool = False  # as far as the file's header tells


class DamageError(ValueError):
    def __init__(self, sign: str) -> None:
        super().__init__(
            f"its data is damaged ({sign}), so pixels would be wrong; to decode it anyway, pass "
            "`accept_damage=True`"
        )


class CutShortError(ValueError):
    def __init__(self) -> None:
        super().__init__("it is cut short")

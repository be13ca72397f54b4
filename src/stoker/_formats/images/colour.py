"""Converts decoded samples to a colour space and a type.

The order and precision of the arithmetic are DALI's, and the JPEG kernel repeats them exactly.
"""

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.convert import saturate
from stoker._core.enums import DALIImageType
from stoker._formats.images.model import Luma, Raster

OUTPUT_TYPES = tuple(
    map(np.dtype, (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.float32))
)

# BT.601's weights. DALI rounds them differently from one format to the next.
LUMA_14_BITS = Luma((4899, 9617, 1868), 1 << 13, 14)
LUMA_15_BITS = Luma((9798, 19235, 3735), 1 << 14, 15)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

# BT.601 in studio range: 16 to 235 for luma in 8 bits.
_YCBCR = np.array(
    [
        [0.25678823529, 0.50412941176, 0.09790588235],
        [-0.14822289945, -0.29099278682, 0.43921568627],
        [0.43921568627, -0.36778831435, -0.07142737192],
    ],
    np.float32,
)
_YCBCR_BIAS = np.array([1 / 16, 1 / 2, 1 / 2], np.float32)


def output_channels(colours: DALIImageType) -> int | None:
    """None where the file decides."""
    if colours is DALIImageType.ANY_DATA:
        return None
    return 1 if colours is DALIImageType.GRAY else 3


def peak_of(dtype: DType) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def peak_of_bits(bits: int, is_signed: bool = False) -> int:
    if bits <= is_signed:
        raise ValueError(f"its {bits}-bit {'signed ' * is_signed}samples have no value for white")
    return 2 ** (bits - is_signed) - 1


@np.errstate(over="ignore", invalid="ignore")  # a file of floats may hold any value
def convert(raster: Raster, colours: DALIImageType, dtype: DType) -> Array:
    samples, peak, luma = raster[:3]
    if colours is DALIImageType.ANY_DATA:
        return rescaled(samples, peak, dtype)
    has_colour = samples.shape[2] >= 3
    if colours is DALIImageType.GRAY:
        if has_colour and samples.dtype == np.uint8:  # fewer levels would be too coarse for grey
            samples, peak = rescaled(samples, peak, samples.dtype), 255
        return rescaled(_grey(samples, luma) if has_colour else samples[..., :1], peak, dtype)
    rgb = samples[..., :3] if has_colour else samples[..., :1].repeat(3, axis=2)
    if colours is DALIImageType.YCbCr:
        return _ycbcr(rgb, peak, dtype)
    return rescaled(rgb[..., ::-1] if colours is DALIImageType.BGR else rgb, peak, dtype)


def rescaled(samples: Array, peak: int, dtype: DType) -> Array:
    """Stretches the range from 0 to `peak` over that of `dtype`."""
    if peak == peak_of(dtype):
        return saturate(samples, dtype)
    scale = np.float32(peak_of(dtype)) / np.float32(peak)
    if samples.dtype.kind == "u" and samples.size > 256**samples.itemsize:
        levels = np.arange(256**samples.itemsize, dtype=np.float32)
        return saturate(levels * scale, dtype)[samples]
    return saturate(samples.astype(np.float32) * scale, dtype)


def _weighted(rgb: Array, weights: Array) -> Array:
    """Sums from left to right, which a matrix product does not promise."""
    red, green, blue = (rgb[..., channel, None].astype(weights.dtype) for channel in range(3))
    return red * weights[..., 0] + green * weights[..., 1] + blue * weights[..., 2]


def _grey(rgb: Array, luma: Luma | None) -> Array:
    if luma is None:
        return saturate(_weighted(rgb, _LUMA), rgb.dtype)
    total = _weighted(rgb, np.array(luma.weights, np.int64)) + luma.bias
    return (total >> luma.bits).astype(rgb.dtype)


def _ycbcr(rgb: Array, peak: int, dtype: DType) -> Array:
    levels = 1 if dtype.kind == "f" else peak_of(dtype) + 1
    weights = _YCBCR * np.float32(peak_of(dtype) / peak)
    return saturate(_weighted(rgb, weights) + _YCBCR_BIAS * np.float32(levels), dtype)


def looked_up(indices: Array, palette: Array) -> Array:
    """The colours of one channel of indices. Those beyond the palette are black."""
    missing = max(256**indices.itemsize - len(palette), 0)
    return np.pad(palette, ((0, missing), (0, 0))).take(indices[..., 0], axis=0)


def with_opaque_alpha(samples: Array, peak: int = 255) -> Array:
    return np.pad(samples, ((0, 0), (0, 0), (0, 1)), constant_values=peak)


def from_inks(cmyk: Array, peak: int = 255, rounds: bool = True) -> Array:
    """CMYK as RGB with an opaque alpha, so that it keeps the four channels of its header."""
    light = peak - cmyk.astype(np.uint32)
    rgb = (light[..., :3] * light[..., 3:] + (peak // 2 if rounds else 0)) // peak
    return with_opaque_alpha(rgb.astype(cmyk.dtype), peak)

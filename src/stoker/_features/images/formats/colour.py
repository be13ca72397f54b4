"""Converts decoded samples to a colour space and a type, or to a mask's ids.

The order and precision of the arithmetic are DALI's, and the JPEG kernel repeats them exactly.
"""

from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES, DALIImageType
from stoker._core.scalars import saturate
from stoker._features.images.formats.model import Luma, Raster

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

_DARKEST_PHOTO = 4.5 / 255  # of white; what stays below it is ids, or fewer bits than the type has
_OVERSHOOT = 0.05  # of white; resampling leaves about this much in a photo of floats
_FULL_WORD = 2**15 - 1  # with a lower peak, the file states its true depth


def output_channels(colours: DALIImageType) -> int | None:
    """Returns the number of channels in a colour space; None where the file decides."""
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


def require_narrowable(raster: Raster, colours: DALIImageType) -> None:
    if loss := _loss(raster, colours):
        raise ValueError(
            f"as UINT8, its {raster.samples.dtype.name} values {loss}; give a `dtype` such as "
            "FLOAT or UINT16 (or UINT8, to narrow it anyway), or read ids with `decoders.mask`"
        )


def _loss(raster: Raster, colours: DALIImageType) -> str | None:
    samples, peak = raster.samples, raster.peak
    if samples.dtype == np.uint8 or raster.is_from_palette:
        return None
    if colours is DALIImageType.ANY_DATA:
        return "would be narrowed, which ANY_DATA does not do unasked"
    shown = samples[..., : 3 if samples.shape[2] >= 3 else 1]
    least, most = (float(extreme.reduce(shown, axis=None)) for extreme in (np.fmin, np.fmax))
    is_real = samples.dtype.kind == "f"
    if least < -_OVERSHOOT * is_real or most > peak * (1 + _OVERSHOOT):
        return f"from {least:g} to {most:g} would be clipped to the range from 0 to {peak}"
    if 0 < most < peak * _DARKEST_PHOTO and (is_real or peak >= _FULL_WORD):
        return f"from {least:g} to {most:g} would all be black, since white is {peak}"
    return None


class MaskOptions(NamedTuple):
    dtype: DType
    palette: Array | None = None  # the colour of each id, for a file that stores colours
    accepts_lossy: bool = False


def ids_of(raster: Raster, pages: int, options: MaskOptions) -> Array:
    """Returns a mask's ids, with a channel for each page, in the options' type."""
    if raster.is_lossy and not options.accepts_lossy:
        raise ValueError(
            "its compression is lossy, so it has values that are no ids; to take them as they "
            "are, for a threshold, pass `accept_lossy=True`"
        )
    height, width, _ = raster.samples.shape
    by_page = raster.samples.reshape(height, width, pages, -1)
    if options.palette is None:
        return _converted(_only_channel(by_page), options.dtype)
    return _converted(_palette_indices(options.palette, by_page, raster.peak), options.dtype)


def _only_channel(samples: Array) -> Array:
    """Returns the one channel that holds ids. Tools save ids as grey in RGB, and add alpha."""
    ids, count = samples[..., 0], samples.shape[-1]
    has_alpha = count in (2, 4)
    if (samples[..., 1 : count - has_alpha] != samples[..., :1]).any():
        raise ValueError(
            f"its {count} channels differ, so it holds colours and not ids; list the colour of "
            "each id as `palette`, or read the channels with `decoders.image`"
        )
    if has_alpha and np.ptp(ids) == 0 and np.ptp(samples[..., -1]) > 0:
        raise ValueError(
            "only its alpha varies; read that channel with `decoders.image` and ANY_DATA, and "
            "mark it with `segmentation.as_mask`"
        )
    return ids


def _palette_indices(palette: Array, samples: Array, peak: int) -> Array:
    rgb = samples[..., :3] if samples.shape[-1] >= 3 else samples[..., [0, 0, 0]]
    if peak != 255:
        rgb = np.rint(rgb * (255 / peak))
    weights = np.array([1 << 16, 1 << 8, 1])
    keys, known = rgb.astype(np.int64) @ weights, palette @ weights
    order = known.argsort()
    indices = order[known.searchsorted(keys, sorter=order).clip(max=len(known) - 1)]
    if (is_unknown := known[indices] != keys).any():
        colour = rgb[is_unknown][0].astype(np.int64).tolist()
        raise ValueError(f"it has the colour {colour}, which is not in `palette`")
    return indices


def _converted(ids: Array, dtype: DType) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        converted = ids.astype(dtype)
        # The first test misses what floats round, and the second what a change of sign wraps.
        is_changed = (converted != ids) | (converted.astype(ids.dtype) != ids)
    if is_changed.any():
        raise ValueError(
            f"it holds {ids[is_changed][0]}, which {DALI_TYPES[dtype].name} cannot; give another "
            "`dtype`"
        )
    return converted

"""Refuses to narrow an image to 8 bits, unasked, where that would lose it."""

import numpy as np

from stoker._core.enums import DALIImageType
from stoker._formats.images.model import Raster

_DARKEST_PHOTO = 4.5 / 255  # of white; what stays below it is ids, or fewer bits than the type has
_OVERSHOOT = 0.05  # of white; resampling leaves about this much in a photo of floats
_FULL_WORD = 2**15 - 1  # with a lower peak, the file states its true depth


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

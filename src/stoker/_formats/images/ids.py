"""The ids that a decoded mask holds."""

from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES
from stoker._formats.images.model import Raster


class MaskOptions(NamedTuple):
    dtype: DType
    palette: Array | None = None  # the colour of each id, for a file that stores colours
    accepts_lossy: bool = False


def ids_of(raster: Raster, pages: int, options: MaskOptions) -> Array:
    """A channel for each page, in the options' type."""
    if raster.is_lossy and not options.accepts_lossy:
        raise ValueError(
            "its compression is lossy, so it has values that are no ids; to take them as they "
            "are, for a threshold, pass `accept_lossy=True`"
        )
    height, width, _ = raster.samples.shape
    by_page = raster.samples.reshape(height, width, pages, -1)
    if options.palette is None:
        return _converted(_only_channel(by_page), options.dtype)
    return _converted(_places_in(options.palette, by_page, raster.peak), options.dtype)


def _only_channel(samples: Array) -> Array:
    """Tools save ids as grey in RGB, and add alpha."""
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


def _places_in(palette: Array, samples: Array, peak: int) -> Array:
    rgb = samples[..., :3] if samples.shape[-1] >= 3 else samples[..., [0, 0, 0]]
    if peak != 255:
        rgb = np.rint(rgb * (255 / peak))
    weights = np.array([1 << 16, 1 << 8, 1])
    keys, known = rgb.astype(np.int64) @ weights, palette @ weights
    order = known.argsort()
    places = order[known.searchsorted(keys, sorter=order).clip(max=len(known) - 1)]
    if (is_unknown := known[places] != keys).any():
        colour = rgb[is_unknown][0].astype(np.int64).tolist()
        raise ValueError(f"it has the colour {colour}, which is not in `palette`")
    return places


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

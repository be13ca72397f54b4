"""Resizing as Pillow and OpenCV do, for models that were trained or scored with them."""

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.enums import DALIInterpType
from stoker._kernels import tables
from stoker._plans.plan import Window
from stoker._plans.provenance import holds_ids
from stoker._plans.resample import Resample, Sampling, spatial_axes, spatial_sizes
from stoker._plans.take import Take

_LINEAR = tables.LINEAR, 1.0
# The filter and its radius.
_FILTERS = {
    "pillow": {
        tables.LINEAR: _LINEAR,
        tables.TRIANGULAR: _LINEAR,
        tables.CUBIC: (tables.FINE_CUBIC, 2.0),
        tables.LANCZOS: (tables.FINE_LANCZOS, 3.0),
    },
    "opencv": {
        tables.LINEAR: _LINEAR,
        tables.CUBIC: (tables.SHARP_CUBIC, 2.0),
        tables.LANCZOS: (tables.LANCZOS_4, 4.0),
    },
}
_FILTERS["pillow-12"] = _FILTERS["pillow"]
PILLOWS = ("pillow", "pillow-12")


def check_filter(library: str, code: int, antialias: bool) -> None:
    if code != tables.NEAREST and code not in _FILTERS[library]:
        raise ValueError(f"{library} has no filter like {DALIInterpType(code).name}")
    if library in PILLOWS and not antialias and code != tables.NEAREST:
        raise ValueError("Pillow always antialiases; for resizing without, use `like='opencv'`")
    if library == "opencv" and antialias and code != tables.LINEAR:
        raise ValueError("OpenCV antialiases only as INTER_AREA, which is INTERP_LINEAR here")


def shorter_side_sizes(sizes: Array, shorter: Array, limit: float | None) -> Array:
    """torchvision's rule, which truncates."""
    least = sizes.min(axis=1, keepdims=True).clip(1)
    output = np.floor(shorter.astype(np.float64)[:, None] * sizes / least)
    if limit is not None:
        most = output.max(axis=1, keepdims=True).clip(1)
        output = np.where(most > limit, np.floor(limit * output / most), output)
    return output


def resized_like(
    library: str, images: Value, output: Array, code: int | None, antialias: bool
) -> Value:
    """`output` has each image's (H, W). `code` is the filter, if the user has named one."""
    for_ids = np.array([[tables.NEAREST]]) if code is None else None
    if code is None:
        code = tables.NEAREST if holds_ids(images) else tables.LINEAR
    axes, sizes = spatial_axes(images.layout), spatial_sizes(images)
    if code == tables.NEAREST:
        window = Window.whole(images.shapes.copy())
        window.extent[:, axes] = output
        lists = [_nearest(library, *pair) for pair in zip(sizes.T, output.T, strict=True)]
        return Take(images, window, lists=dict(zip(axes, lists, strict=True)))
    step, origin = (sizes / output).astype(np.float32), np.zeros((1, 1), np.float32)
    kind, radius = _FILTERS[library][code]
    if library == "opencv":
        kinds = np.array([[tables.AREA if antialias else kind]])
        radii = (step + 1) / 2 if antialias else np.full((1, 1), radius)
        sampling = Sampling(origin, step, kinds, radii, True, for_ids)
        return Resample(images, output, sampling, images.dtype)
    # Pillow rounds and clamps between its passes, which shows wherever a filter overshoots.
    # Since version 13 it takes the height first, if that loses over twice as many pixels.
    lost = sizes - output
    is_height_first = (lost[:, :1] > 2 * lost[:, 1:].clip(0)) & (library == "pillow")
    first = is_height_first == np.array([True, False])
    for is_moved in (first, ~first):
        sizes = np.where(is_moved, output, sizes)
        sampling = Sampling(
            origin,
            np.where(is_moved, step, 1),
            np.where(is_moved, kind, tables.LINEAR),
            np.where(is_moved, radius * np.maximum(step, 1), 1),
            True,
        )
        images = Resample(images, sizes, sampling, images.dtype, stops_at_edges=True)
    return images


def _nearest(library: str, sizes: Array, output: Array) -> Array:
    """Each library's own arithmetic, since that decides between two equally near pixels."""
    count = int(output.max(initial=0))
    if library == "opencv":
        positions = np.arange(count) * (1 / (output / sizes.clip(1)))[:, None]
    else:
        steps = np.repeat((sizes / output)[:, None], count, axis=1)
        steps[:, :1] /= 2
        positions = steps.cumsum(axis=1)
    return np.minimum(positions.astype(np.int64), sizes[:, None] - 1)

"""Resizing, cropping, padding and flipping, by torchvision's rules."""

import enum
import operator
from collections.abc import Sequence
from typing import Any, Literal

import PIL

from stoker import dynamic, types
from stoker.experimental.torchvision._images import Images

Size = int | Sequence[int]
Fill = float | Sequence[float] | None


class InterpolationMode(enum.Enum):
    """The filter of a resize. torchvision's own members, and Pillow's numbers, are accepted too."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"

    __module__ = "stoker.experimental.torchvision"


_PILLOW_FILTERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))
_FILTERS = {
    InterpolationMode.NEAREST: types.INTERP_NN,
    InterpolationMode.NEAREST_EXACT: types.INTERP_NN,
    InterpolationMode.BILINEAR: types.INTERP_LINEAR,
    InterpolationMode.BICUBIC: types.INTERP_CUBIC,
    InterpolationMode.LANCZOS: types.INTERP_LANCZOS3,
}
_BORDERS = {"constant": "pad", "edge": "edge", "reflect": "reflect_101", "symmetric": "reflect"}


def interpolation_mode(given: Any) -> InterpolationMode:
    value = getattr(given, "value", given)
    if (mode := InterpolationMode(_PILLOW_FILTERS.get(value, value))) not in _FILTERS:
        names = ", ".join(known.name for known in _FILTERS)
        raise ValueError(f"`interpolation` must be one of {names}, got {mode.name}")
    return mode


def integers(name: str, given: Any, counts: Sequence[int], least: int | None = None) -> list[int]:
    try:
        values = list(map(operator.index, given if isinstance(given, Sequence) else [given]))
    except TypeError:
        raise TypeError(f"`{name}` must be an integer or a list of them, got {given!r}") from None
    if len(values) not in counts:
        raise ValueError(f"`{name}` must have {' or '.join(map(str, counts))} values, got {given}")
    if least is not None and min(values) < least:
        raise ValueError(f"`{name}` must be at least {least}, got {given}")
    return values


def pair(name: str, given: Size) -> tuple[int, int]:
    values = integers(name, given, (1, 2), 1)
    return values[0], values[-1]


def margins(padding: Size) -> list[int]:
    """Returns the padding at the left, top, right and bottom."""
    return (integers("padding", padding, (1, 2, 4)) * 4)[:4]


def border(padding_mode: str) -> str:
    if padding_mode not in _BORDERS:
        raise ValueError(f"`padding_mode` must be one of {list(_BORDERS)}, got {padding_mode!r}")
    return _BORDERS[padding_mode]


def resized_size(old: tuple[int, int], size: Size | None, max_size: int | None) -> tuple[int, int]:
    short, long = sorted(old)
    if size is None:
        if max_size is None:
            raise ValueError("without a `size`, there must be a `max_size`")
        new_short, new_long = int(max_size * short / long), max_size
    elif len(sizes := integers("size", size, (1, 2), 1)) == 2:
        if max_size is not None:
            raise ValueError(f"`max_size` goes only with the size of the shorter side, got {size}")
        return sizes[0], sizes[1]
    else:
        new_short, new_long = sizes[0], int(sizes[0] * long / short)
        if max_size is not None and max_size <= new_short:
            raise ValueError(f"`max_size` must exceed `size`, got {max_size} and {size}")
        if max_size is not None and new_long > max_size:
            new_short, new_long = int(max_size * new_short / new_long), max_size
    return pair("size", (new_long, new_short) if old[1] <= old[0] else (new_short, new_long))


def resize(images: Images, size: tuple[int, int], interpolation: Any, antialias: Any) -> Images:
    mode = interpolation_mode(interpolation)
    if size == images.size:
        return images
    is_nearest = _FILTERS[mode] == types.INTERP_NN
    # Where PyTorch departs from Pillow, it does as OpenCV does.
    is_opencv = mode is InterpolationMode.NEAREST if is_nearest else not antialias
    like: Literal["opencv", "pillow", "pillow-12"] = "opencv" if is_opencv else "pillow-12"
    if images.is_pil:
        like = "pillow" if int(PIL.__version__.partition(".")[0]) >= 13 else "pillow-12"
    if like == "opencv" and mode is InterpolationMode.LANCZOS:
        raise ValueError("LANCZOS needs `antialias=True`")

    def resized(pixels: Any) -> Any:
        if (dtype := pixels.dtype) not in (dynamic.uint8, dynamic.float32):
            return dynamic.cast(resized(dynamic.cast(pixels, dtype=dynamic.float32)), dtype=dtype)
        return dynamic.resize(pixels, size=size, interp_type=_FILTERS[mode], like=like)

    if not (images.is_pil and images.channels == 4) or is_nearest:
        return images.changed(resized(images.pixels))
    # Pillow weights colours by their opacity, so that those of clear pixels do not show.
    colours, alpha = images.pixels.slice[:, :, :3], images.pixels.slice[:, :, 3:]
    weighted = resized(dynamic.cast(colours * (alpha / 255.0), dtype=dynamic.uint8))
    alpha = resized(alpha)
    colours = dynamic.math.floor(weighted * 255.0 / (alpha + (alpha == 0) * 255))
    return images.changed(dynamic.cat(dynamic.cast(colours, dtype=dynamic.uint8), alpha, axis=2))


def crop(images: Images, top: int, left: int, height: int, width: int, **outside: Any) -> Images:
    """Returns a window of the images. By default, what lies outside them is zero."""
    start, shape = integers("top and left", (top, left), (2,)), pair("size", (height, width))
    outside = outside or {"out_of_bounds_policy": "pad"}
    window = dynamic.slice(images.pixels, start=start, shape=shape, axes=[0, 1], **outside)
    return images.changed(window)


def center_crop(images: Images, size: Size) -> Images:
    extents = pair("size", size)
    top, left = (
        round((old - new) / 2) if new <= old else -((new - old) // 2)
        for old, new in zip(images.size, extents, strict=True)
    )
    return crop(images, top, left, *extents)


def pad(images: Images, padding: Size, fill: Fill, padding_mode: str) -> Images:
    (left, top, right, bottom), (height, width) = margins(padding), images.size
    outside: dict[str, Any] = {"out_of_bounds_policy": border(padding_mode)}
    if padding_mode == "constant":
        outside["fill_values"] = fill or 0
    return crop(images, -top, -left, top + height + bottom, left + width + right, **outside)


def flip(images: Images, horizontal: bool) -> Images:
    return images.changed(
        dynamic.flip(images.pixels, horizontal=horizontal, vertical=not horizontal)
    )

"""Colour, blur and normalisation, by torchvision's formulas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import dynamic
from stoker.dynamic import math
from stoker.experimental.torchvision._geometry import Size, pair
from stoker.experimental.torchvision._images import Images

Numbers = float | Sequence[float]

_PILLOW_LUMA, _TORCH_LUMA = (0.299, 0.587, 0.114), (0.2989, 0.587, 0.114)


def _colours(images: Images) -> Any:
    """The pixels as floats, without a PIL image's alpha."""
    if not images.is_float and images.pixels.dtype != dynamic.uint8:
        raise TypeError(f"colours must be uint8 or floats, got {images.pixels.dtype}")
    if images.channels not in ((1, 3, 4) if images.is_pil else (1, 3)):
        raise ValueError(f"an image must have 1 or 3 channels, got {images.channels}")
    return images.pixels.slice[:, :, :3] * 1.0


def _channels(colours: Any) -> list[Any]:
    return [colours.slice[:, :, channel : channel + 1] for channel in range(3)]


def _luma(images: Images) -> Any:
    if images.channels == 1:
        return _colours(images)
    red, green, blue = _channels(_colours(images))
    weights = _PILLOW_LUMA if images.is_pil else _TORCH_LUMA
    luma = red * weights[0] + green * weights[1] + blue * weights[2]
    return luma if images.is_float else math.floor(luma + (0.5 if images.is_pil else 0.0))


def _recoloured(images: Images, colours: Any) -> Images:
    colours = math.clamp(colours, 0.0, 1.0) if images.is_float else math.floor(colours)
    pixels = dynamic.cast(colours, dtype=images.pixels.dtype)
    if images.channels == 4:
        pixels = dynamic.cat(pixels, images.pixels.slice[:, :, 3:], axis=2)
    return images.changed(pixels)


def _blended(images: Images, other: Any, factor: float) -> Images:
    return _recoloured(images, (_colours(images) - other) * factor + other)


def grayscale(images: Images, channels: int) -> Images:
    if channels not in (1, 3):
        raise ValueError(f"`num_output_channels` must be 1 or 3, got {channels!r}")
    luma = _luma(images) * np.ones(channels, np.float32)
    grey = dynamic.cast(luma, dtype=images.pixels.dtype)
    return images.changed(dynamic.as_batch(grey, layout="HWC"))


def brightness(images: Images, factor: float) -> Images:
    return _blended(images, 0.0, factor)


def contrast(images: Images, factor: float) -> Images:
    mean = dynamic.reductions.mean(_luma(images))
    return _blended(images, math.floor(mean + 0.5) if images.is_pil else mean, factor)


def saturation(images: Images, factor: float) -> Images:
    return images if images.channels == 1 else _blended(images, _luma(images), factor)


def hue(images: Images, turns: float) -> Images:
    """Turns the hue of HSV. The operator `hue` rotates in YIQ, which is another thing."""
    if images.channels == 1:
        return images
    red, green, blue = _channels(_colours(images))
    value = math.max(math.max(red, green), blue)
    chroma = value - math.min(math.min(red, green), blue)
    is_red, is_green = value == red, (value == green) & (value != red)
    is_blue = (value != red) & (value != green)
    offset = is_red * (green - blue) + is_green * (blue - red) + is_blue * (red - green)
    sixths = offset / (chroma + (chroma == 0)) + is_green * 2.0 + is_blue * 4.0 + 6 * turns
    phase = sixths + np.array([5, 3, 1], np.float32)
    phase = phase - 6 * math.floor(phase / 6)
    colours = value - chroma * math.clamp(math.min(phase, 4 - phase), 0.0, 1.0)
    return _recoloured(images, colours if images.is_float else colours + 0.5)


def kernel_sizes(given: Size) -> tuple[int, int]:
    sizes = pair("kernel_size", given)
    if not all(size % 2 for size in sizes):
        raise ValueError(f"`kernel_size` must be odd, got {given}")
    return sizes


def sigmas(given: Numbers) -> tuple[float, float]:
    values = np.array(given, np.float64).reshape(-1).tolist()
    if len(values) not in (1, 2) or not all(value > 0 for value in values):
        raise ValueError(f"`sigma` must be one or two numbers above zero, got {given}")
    return values[0], values[-1]


def gaussian_blur(images: Images, kernel_size: Size, sigma: Numbers | None) -> Images:
    """Returns the images blurred. Pairs are (x, y)."""
    sizes = kernel_sizes(kernel_size)
    spreads = sigmas([0.15 * size + 0.35 for size in sizes] if sigma is None else sigma)
    blurred = dynamic.gaussian_blur(images.pixels, window_size=sizes[::-1], sigma=spreads[::-1])
    return images.changed(blurred)


def normalize(images: Images, mean: Numbers, std: Numbers) -> Images:
    if images.is_pil:
        raise TypeError("only tensors can be normalised; convert the PIL image first")
    means, spreads = (np.array(values, np.float32).reshape(-1) for values in (mean, std))
    for name, values in ("mean", means), ("std", spreads):
        if len(values) not in (1, images.channels):
            raise ValueError(f"`{name}` has {len(values)} values for {images.channels} channels")
    if not spreads.all():
        raise ValueError(f"`std` must not be zero, got {std}")
    dtype = images.pixels.dtype if images.is_float else dynamic.float32
    return images.changed(dynamic.cast((images.pixels - means) / spreads, dtype=dtype))

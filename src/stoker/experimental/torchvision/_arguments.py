"""Checks of the transforms' arguments."""

import enum
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._features.transforms.rules.geometry import BORDERS

Size = int | Sequence[int]
Numbers = float | Sequence[float]
Fill = Numbers | None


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
_OFFERED = "NEAREST", "NEAREST_EXACT", "BILINEAR", "BICUBIC", "LANCZOS"


def interpolation_mode(given: Any) -> InterpolationMode:
    value = getattr(given, "value", given)
    if (mode := InterpolationMode(_PILLOW_FILTERS.get(value, value))).name not in _OFFERED:
        raise ValueError(f"`interpolation` must be one of {', '.join(_OFFERED)}, got {mode.name}")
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


def checked_border(padding_mode: str) -> str:
    if padding_mode not in BORDERS:
        raise ValueError(f"`padding_mode` must be one of {list(BORDERS)}, got {padding_mode!r}")
    return padding_mode


def check_size(size: Size | None, max_size: int | None) -> None:
    if size is None:
        if max_size is None:
            raise ValueError("without a `size`, there must be a `max_size`")
        return
    sizes = integers("size", size, (1, 2), 1)
    if max_size is not None and len(sizes) == 2:
        raise ValueError(f"`max_size` goes only with the size of the shorter side, got {size}")
    if max_size is not None and max_size <= sizes[0]:
        raise ValueError(f"`max_size` must exceed `size`, got {max_size} and {size}")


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


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"`p` must be from 0 to 1, got {p}")
    return p


def checked_device(device: str) -> str:
    if device not in ("cpu", "gpu"):
        raise ValueError(f"`device` must be 'cpu' or 'gpu', got {device!r}")
    return device

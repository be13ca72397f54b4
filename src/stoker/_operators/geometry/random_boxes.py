"""Boxes of random area and aspect ratio, drawn as torchvision and timm draw them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from stoker._core.arrays import Array
from stoker._operators.draws import Bound, Draws

ATTEMPTS = 10


def _first_to_fit(
    draws: Draws,
    sizes: Array,
    shares: Sequence[Bound],
    log_ratios: Sequence[float],
    fits: Callable[[Array], Array],
    attempts: int,
) -> tuple[Array, Array]:
    """Returns two sides for each image, or zeros, and the active images for which none fitted.

    The ratio is that of the first side to the second.
    """
    sides, is_open = np.zeros_like(sizes), draws.active.copy()
    for _ in range(attempts):
        with draws.only(is_open):
            areas = sizes[:, 0] * sizes[:, 1] * draws.uniform(*shares)
            ratios = np.exp(draws.uniform(*log_ratios))
        tried = np.sqrt([areas * ratios, areas / ratios]).T.round()
        is_found = is_open & fits(tried).all(axis=1)
        sides[is_found], is_open = tried[is_found], is_open & ~is_found
        if not is_open.any():
            break
    return sides, is_open


def random_start(draws: Draws, room: Array) -> Array:
    return np.array([draws.below(own + 1) for own in room.T]).T


def random_window(
    draws: Draws,
    sizes: Array,
    shares: Sequence[float],
    ratios: Sequence[float],
    attempts: int = ATTEMPTS,
) -> tuple[Array, Array]:
    """Returns the start and the extent of `RandomResizedCrop`'s windows, as (y, x)."""
    log_ratios, limits = list(map(math.log, ratios)), sizes[:, ::-1]
    sides, is_open = _first_to_fit(
        draws, sizes, shares, log_ratios, lambda it: (it > 0) & (it <= limits), attempts
    )
    extents = sides[:, ::-1].copy()
    with draws.only(~is_open):
        starts = random_start(draws, sizes - extents)
    if is_open.any():  # these get the largest window of an allowed ratio, in the middle
        heights, widths = sizes[is_open].T
        largest = (widths / min(ratios)).round(), (heights * max(ratios)).round()
        extents[is_open] = np.minimum(np.transpose(largest), sizes[is_open])
        starts[is_open] = (sizes - extents)[is_open] // 2
    return starts, extents


def erased_box(
    draws: Draws, sizes: Array, shares: Sequence[Bound], log_ratios: Sequence[float]
) -> tuple[Array, Array]:
    """Returns each (H, W) of a box within the image, or zeros, and which were found."""
    extents, is_open = _first_to_fit(
        draws, sizes, shares, log_ratios, lambda it: it < sizes, ATTEMPTS
    )
    return extents, ~is_open

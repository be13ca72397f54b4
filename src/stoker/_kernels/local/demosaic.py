"""The ways to estimate a Bayer sensor's missing colours, for one site or a vector of them.

A site's row has green and one other colour, called its own; the remaining colour is the other.
"""

import numpy as np

from stoker._kernels import lanes
from stoker._kernels.compiling import inline, routine
from stoker._kernels.lanes import Lanes, distance, if_less
from stoker._kernels.local.tables import CHROMA_CORRELATED, EDGE_AWARE
from stoker._kernels.native import Span

# Samples, the index of the first site, the distance between rows, and 1 in each lane that is green.
Sites = tuple[Span, int, int, Lanes]
Colours = tuple[Lanes, Lanes, Lanes]  # own, green, other


@inline
def _at(sites: Sites, offset: int) -> Lanes:
    return lanes.fetch(sites[0], sites[1] + offset, sites[3])


@inline
def _pair(sites: Sites, centre: int, step: int) -> Lanes:
    return _at(sites, centre - step) + _at(sites, centre + step)


@inline
def _slope(sites: Sites, centre: int, step: int) -> Lanes:
    return distance(_at(sites, centre - step), _at(sites, centre + step))


@inline
def _by_site(sites: Sites, if_green: Lanes, otherwise: Lanes) -> Lanes:
    return if_less(sites[3], 1, otherwise, if_green)


@inline
def interpolated(sites: Sites, algorithm: int) -> Colours:
    """Bilinear, except that green may follow the axis along which less changes."""
    pitch, centre = sites[2], _at(sites, 0)
    sideways, upright = _pair(sites, 0, 1), _pair(sites, 0, pitch)
    across, down = (sideways + 1) >> 1, (upright + 1) >> 1
    green = (sideways + upright + 2) >> 2
    if algorithm == EDGE_AWARE:
        green = if_less(_slope(sites, 0, pitch), _slope(sites, 0, 1), down, across)
    elif algorithm == CHROMA_CORRELATED:
        wide, tall = _slope(sites, 0, 2), _slope(sites, 0, 2 * pitch)
        green = if_less(tall, wide, down, if_less(wide, tall, across, green))
    corners = (_pair(sites, -pitch, 1) + _pair(sites, pitch, 1) + 2) >> 2
    own = _by_site(sites, across, centre)
    return own, _by_site(sites, centre, green), _by_site(sites, down, corners)


@routine
def _straight(sites: Sites, step: int, side: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The gradient towards a side, and twice the mean of each colour there."""
    gradient = (_slope(sites, 0, step) + _slope(sites, step, step)) * 2
    gradient += _slope(sites, -side, step) + _slope(sites, side, step)
    gradient += _slope(sites, step - side, step) + _slope(sites, step + side, step)
    alike, near, far = _pair(sites, step, step), _at(sites, step) * 2, _pair(sites, 2 * step, side)
    own, other = (far, near) if side == 1 else (near, far)
    other = _by_site(sites, other, _pair(sites, step, side))
    return gradient, _by_site(sites, own, alike), _by_site(sites, alike, near), other


@routine
def _diagonal(sites: Sites, down: int, across: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The same towards a corner."""
    step = down + across
    of_greens = distance(_at(sites, down), _at(sites, -across))
    of_greens += distance(_at(sites, -down), _at(sites, across))
    of_greens += distance(_at(sites, step + down), _at(sites, down))
    of_greens += distance(_at(sites, across), _at(sites, step + across))
    beside = (_slope(sites, down, step) + _slope(sites, across, step)) * 2
    gradient = (_slope(sites, 0, step) + _slope(sites, step, step)) * 2
    near, upright, sideways = _at(sites, step) * 2, _pair(sites, step, down), _pair(sites, step, 1)
    return (
        gradient + _by_site(sites, beside, of_greens),
        _by_site(sites, upright, _pair(sites, step, step)),
        _by_site(sites, near, (upright + sideways) >> 1),
        _by_site(sites, sideways, near),
    )


@inline
def _adjusted(centre: Lanes, difference: Lanes, share: Lanes) -> Lanes:
    rounded = lanes.nearest_even(lanes.convert(difference, np.float32) / share)
    level = centre + lanes.typed_like(rounded, centre)
    return lanes.lesser(lanes.greater(level, 0), 255)


@routine
def by_gradients(sites: Sites) -> Colours:
    """Chang, Cheung and Pang's variable number of gradients (1999), for bytes.

    Colours differ from the site's as they do, on average, in the directions that change least.
    """
    pitch, centre = sites[2], _at(sites, 0)
    directions = (
        _straight(sites, -pitch, 1),
        _straight(sites, pitch, 1),
        _straight(sites, -1, pitch),
        _straight(sites, 1, pitch),
        _diagonal(sites, -pitch, -1),
        _diagonal(sites, -pitch, 1),
        _diagonal(sites, pitch, -1),
        _diagonal(sites, pitch, 1),
    )
    least = most = directions[0][0]
    for direction in directions:
        least, most = lanes.lesser(least, direction[0]), lanes.greater(most, direction[0])
    threshold = least + lanes.greater(most >> 1, 1)
    own = green = other = count = lanes.typed_like(0, centre)
    for gradient, more_own, more_green, more_other in directions:
        own += if_less(gradient, threshold, more_own, 0)
        green += if_less(gradient, threshold, more_green, 0)
        other += if_less(gradient, threshold, more_other, 0)
        count += if_less(gradient, threshold, 2, 0)
    known, share = _by_site(sites, green, own), lanes.convert(count, np.float32)
    return (
        _adjusted(centre, own - known, share),
        _adjusted(centre, green - known, share),
        _adjusted(centre, other - known, share),
    )

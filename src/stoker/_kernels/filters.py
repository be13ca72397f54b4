"""Which source pixels make up a resampled pixel, and with what weights.

DALI samples its filters from small tables and steps through them in float32. Doing the same here
is what makes the two agree on floats, and on which of two equally near pixels is nearest.
"""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.native import Real, Record, ceil, constant_table, floor, product
from stoker._kernels.tables import (
    AREA,
    CUBIC,
    FINE_CUBIC,
    FINE_LANCZOS,
    GAUSSIAN,
    LANCZOS,
    LANCZOS_4,
    LINEAR,
    NEAREST,
    TRIANGULAR,
)

_HALF = np.float32(0.5)


def _lanczos(lobes: int, count: int) -> np.ndarray:
    far = np.linspace(-lobes, lobes, count)
    return np.sinc(far) * np.sinc(far / lobes)


def _curves() -> dict[int, np.ndarray]:
    """Each filter, sampled evenly from one end of its support to the other."""
    near = np.abs(np.linspace(-2, 2, 129))
    inner, outer = (1.5 * near - 2.5) * near**2 + 1, ((2.5 - 0.5 * near) * near - 4) * near + 2
    triangle = np.array([0.0, 1.0, 0.0])
    return {
        NEAREST: np.ones(2),
        LINEAR: triangle,
        CUBIC: np.where(near < 1, inner, outer),
        LANCZOS: _lanczos(3, 193),
        TRIANGULAR: triangle,
        GAUSSIAN: np.exp(-4 * np.linspace(-1, 1, 65) ** 2),
        FINE_LANCZOS: _lanczos(3, 1537),
        LANCZOS_4: _lanczos(4, 513),
    }


_PADDED = [np.pad(curve, (1, 2)) for _, curve in sorted(_curves().items())]
_samples = constant_table(np.concatenate(_PADDED), np.float32)
_first_samples = constant_table(np.cumsum([0, *map(len, _PADDED)]), np.int64)


@inline
def tap_count(axis: Record) -> int:
    return 1 if axis.filter == NEAREST else max(int(ceil(axis.radius + axis.radius)), 1)


@inline
def coordinate(axis: Record, index: int) -> int:
    """Where position `index` of the output lies on the axis that the window is cut from."""
    return axis.start + (axis.extent - 1 - index if axis.is_flipped else index)


@inline
def first_tap(axis: Record, pixel: int, is_row: bool) -> tuple[int, Real]:
    """The first source pixel of a resampled pixel, and how far into the filter it lies."""
    if axis.limit > 0:  # as precisely as Pillow, or two passes could each be off by a level
        step = axis.limit / floor(axis.limit / np.float64(axis.step) + 0.5)
        exact = (pixel + 0.5) * step - 0.5 - np.float64(axis.radius)
        return int(ceil(exact)), np.float32(ceil(exact) - exact)
    if axis.filter != NEAREST:
        edge = axis.origin + (_HALF * axis.step - _HALF - axis.radius)
        edge += product(pixel, axis.step)
        first = int(ceil(edge))
        return first, np.float32(first) - edge
    if is_row:
        return int(floor(axis.origin + product(np.float32(pixel) + _HALF, axis.step))), _HALF
    start = axis.origin + _HALF * axis.step
    for _ in range(pixel):
        start += axis.step
    return int(floor(start)), _HALF


@routine
def _by_formula(axis: Record, inside: float) -> Real:
    radius = np.float64(axis.radius)
    if axis.filter == AREA:
        return np.float32(max(min(inside, 2 * radius - inside, np.float64(axis.step), 1.0), 0.0))
    near, slope = 2 * abs(inside / radius - 1), -0.5 if axis.filter == FINE_CUBIC else -0.75
    if near < 1:
        return np.float32(((slope + 2) * near - (slope + 3)) * near * near + 1)
    return np.float32(slope * (((near - 5) * near + 8) * near - 4) if near < 2 else 0.0)


@inline
def tap_weight(axis: Record, start: int, depth: Real, tap: int) -> Real:
    """Before normalising. `start` and `depth` come from `first_tap`."""
    if axis.filter == NEAREST:
        return np.float32(1)
    if axis.limit > 0 and not 0 <= start + tap < axis.limit:
        return np.float32(0)
    if axis.filter >= FINE_CUBIC:
        return _by_formula(axis, np.float64(depth) + tap)
    first = _first_samples()[axis.filter]
    intervals = _first_samples()[axis.filter + 1] - first - 4
    position = product(depth + np.float32(tap), np.float32(intervals) * _HALF / axis.radius)
    index = min(int(position), intervals + 1)
    low, high = _samples()[first + 1 + index], _samples()[first + 2 + index]
    return low + product(high - low, position - np.float32(index))


@inline
def stored_index(axis: Record, pixel: int) -> int:
    """A source pixel's place in memory. Beyond an edge, that of the edge pixel."""
    return min(max(pixel - axis.stored_start, 0), axis.stored_extent - 1)

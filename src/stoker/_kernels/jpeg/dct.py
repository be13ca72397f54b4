"""Loeffler, Ligtenberg and Moschytz's accurate integer DCT and its inverse, with libjpeg's
rounding.
"""

import numpy as np

from stoker._kernels.compiling import inline
from stoker._kernels.simd import Vector

Tile = tuple[Vector, Vector, Vector, Vector, Vector, Vector, Vector, Vector]

_FRACTION = 13  # bits in the constants
_EXTRA = 2  # bits of precision kept between the passes
FIRST_SHIFT, SECOND_SHIFT = _FRACTION - _EXTRA, _FRACTION + _EXTRA


def _fixed(*cosines: int) -> int:
    """√2 times the sum of cos(kπ/16), negated for a negative k, in fixed point."""
    total = sum(np.sign(k) * np.cos(k * np.pi / 16) for k in cosines)
    return round(float(np.sqrt(2) * total) * 2**_FRACTION)


_EVEN, _EVEN_2, _EVEN_6 = _fixed(6), _fixed(2, -6), _fixed(-2, -6)
_ODD = _fixed(3)
_ODD_1, _ODD_3 = _fixed(1, 3, -5, -7), _fixed(1, 3, 5, -7)
_ODD_5, _ODD_7 = _fixed(1, 3, -5, 7), _fixed(-1, 3, 5, -7)
_ODD_17, _ODD_35 = _fixed(7, -3), _fixed(-1, -3)
_ODD_37, _ODD_15 = _fixed(-3, -5), _fixed(5, -3)


@inline
def _rotated(x2: Vector, x6: Vector) -> tuple[Vector, Vector]:
    shared = (x2 + x6) * _EVEN
    return shared + x2 * _EVEN_2, shared + x6 * _EVEN_6


@inline
def _odd_part(x1: Vector, x3: Vector, x5: Vector, x7: Vector) -> tuple[Vector, ...]:
    shared = (x1 + x3 + x5 + x7) * _ODD
    pair_17, pair_35 = (x1 + x7) * _ODD_17, (x3 + x5) * _ODD_35
    pair_37, pair_15 = (x3 + x7) * _ODD_37 + shared, (x1 + x5) * _ODD_15 + shared
    return (
        x1 * _ODD_1 + pair_17 + pair_15,
        x3 * _ODD_3 + pair_35 + pair_37,
        x5 * _ODD_5 + pair_35 + pair_15,
        x7 * _ODD_7 + pair_17 + pair_37,
    )


@inline
def forward(x: Tile, offset: int, shift: int) -> Tile:
    """One dimension, for one column or for eight at once."""
    sums = x[0] + x[7], x[1] + x[6], x[2] + x[5], x[3] + x[4]
    outer, inner = sums[0] + sums[3], sums[1] + sums[2]
    second, sixth = _rotated(sums[0] - sums[3], sums[1] - sums[2])
    odd = _odd_part(x[0] - x[7], x[1] - x[6], x[2] - x[5], x[3] - x[4])
    return (
        (((outer + inner) << _FRACTION) + offset) >> shift,
        (odd[0] + offset) >> shift,
        (second + offset) >> shift,
        (odd[1] + offset) >> shift,
        (((outer - inner) << _FRACTION) + offset) >> shift,
        (odd[2] + offset) >> shift,
        (sixth + offset) >> shift,
        (odd[3] + offset) >> shift,
    )


@inline
def inverse(x: Tile, offset: int, shift: int) -> Tile:
    total, difference = ((x[0] + x[4]) << _FRACTION) + offset, ((x[0] - x[4]) << _FRACTION) + offset
    outer, inner = _rotated(x[2], x[6])
    even = total + outer, difference + inner, difference - inner, total - outer
    odd = _odd_part(x[1], x[3], x[5], x[7])
    return (
        (even[0] + odd[0]) >> shift,
        (even[1] + odd[1]) >> shift,
        (even[2] + odd[2]) >> shift,
        (even[3] + odd[3]) >> shift,
        (even[3] - odd[3]) >> shift,
        (even[2] - odd[2]) >> shift,
        (even[1] - odd[1]) >> shift,
        (even[0] - odd[0]) >> shift,
    )

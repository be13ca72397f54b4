"""The accurate integer DCT and its inverse, with libjpeg's arithmetic.

Before it rounds, each pass of libjpeg's transform is a product with a matrix of integers. So it can
be computed in any order with the same result, here as sums of products of 16-bit pairs. A smaller
transform has the means of that matrix's rows, and so gives the means of the pixels.
"""

from typing import Any

import numpy as np

from stoker._features.images.kernels.jpeg.header import BLOCKS_AT_ONCE, MARGIN, PLANE
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    constant_table,
    lowest_one,
    part,
    record,
    span,
    stack_bytes,
)
from stoker._jit.records import DONE
from stoker._jit.simd import Vector
from stoker._jit.simd.gathers import mask_bits
from stoker._jit.simd.words import WORDS, levels, load_eights, narrowed, transposed, weighted_sum

Tile = tuple[Vector, Vector, Vector, Vector, Vector, Vector, Vector, Vector]

_COEFFICIENTS = 64 * BLOCKS_AT_ONCE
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
    """Returns the DCT along one dimension, for one column or for eight at once."""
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


_MATRIX = np.array(inverse(tuple(np.eye(8, dtype=np.int64)), 0, 0))  # type: ignore[arg-type]
_ROWS = tuple(map(tuple, _MATRIX[:4].tolist()))
_LAST_SHIFT = SECOND_SHIFT + 3
_FIRST_OFFSET, _LAST_OFFSET = 1 << FIRST_SHIFT - 1, (128 << _LAST_SHIFT) + (1 << _LAST_SHIFT - 1)

# For sides of 1, 2 and 4: the rows for the first two samples.
_smaller_rows = constant_table(
    [np.resize(_MATRIX.reshape(side, -1, 8).mean(1).round(), (2, 8)) for side in (1, 2, 4)],
    np.int16,
)


@inline
def _mirrored(even: Vector, x: Tile, row: Any, shift: int) -> tuple[Vector, Vector]:
    """A sample, and the one that is as far from the other end."""
    odd = weighted_sum(x[1], row[1], x[3], row[3]) + weighted_sum(x[5], row[5], x[7], row[7])
    return narrowed((even + odd) >> shift), narrowed((even - odd) >> shift)


@inline
def _full_pass(x: Tile, offset: int, shift: int) -> Tile:
    first, second, third, fourth = _ROWS
    total = weighted_sum(x[0], first[0], x[4], first[4]) + offset
    difference = weighted_sum(x[0], second[0], x[4], second[4]) + offset
    outer, inner = (
        weighted_sum(x[2], first[2], x[6], first[6]),
        weighted_sum(x[2], second[2], x[6], second[6]),
    )
    a, h = _mirrored(total + outer, x, first, shift)
    b, g = _mirrored(difference + inner, x, second, shift)
    c, f = _mirrored(difference - inner, x, third, shift)
    d, e = _mirrored(total - outer, x, fourth, shift)
    return transposed((a, b, c, d, e, f, g, h))


@inline
def _smaller_pair(x: Tile, row: Span, offset: int, shift: int) -> tuple[Vector, Vector]:
    even = weighted_sum(x[0], row[0], x[2], row[2]) + weighted_sum(x[4], row[4], x[6], row[6])
    return _mirrored(even + offset, x, row, shift)


@inline
def _smaller_pass(x: Tile, rows: Span, offset: int, shift: int) -> Tile:
    a, d = _smaller_pair(x, part(rows, 0, 8), offset, shift)
    b, c = _smaller_pair(x, part(rows, 8, 8), offset, shift)
    return transposed((a, b, c, d, a, b, c, d))


@inline
def _row(blocks: Span, steps: Span, row: int) -> Vector:
    return load_eights(blocks, 8 * row, 64) * load_eights(steps, 8 * row, 0)


@inline
def _taken(blocks: Span, steps: Span) -> Tile:
    """Several blocks, dequantised. They are left as zeros, ready for the next row."""
    a, b, c = _row(blocks, steps, 0), _row(blocks, steps, 1), _row(blocks, steps, 2)
    d, e, f = _row(blocks, steps, 3), _row(blocks, steps, 4), _row(blocks, steps, 5)
    g, h = _row(blocks, steps, 6), _row(blocks, steps, 7)
    simd.store(blocks, 0, simd.splat(0, np.int16, _COEFFICIENTS))
    return a, b, c, d, e, f, g, h


@inline
def _too_large(x: Tile) -> Vector:
    """Returns a vector that is negative in the lanes where a sum of two might not fit."""
    half = 1 << 14
    upper = (x[0] + half) | (x[1] + half) | (x[2] + half) | (x[3] + half)
    return upper | (x[4] + half) | (x[5] + half) | (x[6] + half) | (x[7] + half)


@inline
def _store_rows(samples: Span, start: int, stride: int, first: Vector, second: Vector) -> None:
    upper, lower = simd.halves(levels(simd.join(first, second)))
    simd.store(samples, start, upper)
    simd.store(samples, start + stride, lower)


@routine
def transform_row(plane: Record, row: int, blocks: Span, steps: Span) -> bool:
    """Writes a row of a plane's blocks. `steps` is its quantisation table.

    False if a block holds what no picture gives, since libjpeg's overflows would then show.
    """
    excess = simd.splat(0, np.int16, WORDS)
    samples, stride = span(plane.address, plane.size, np.uint8), plane.stride
    for column in range(0, plane.columns, BLOCKS_AT_ONCE):
        start = MARGIN + (8 * row & plane.row_mask) * stride + 8 * column
        x = _taken(part(blocks, 64 * column, _COEFFICIENTS), steps)
        x = _full_pass(x, _FIRST_OFFSET, FIRST_SHIFT)
        excess = excess | _too_large(x)
        x = _full_pass(x, _LAST_OFFSET, _LAST_SHIFT)
        _store_rows(samples, start, stride, x[0], x[1])
        _store_rows(samples, start + 2 * stride, stride, x[2], x[3])
        _store_rows(samples, start + 4 * stride, stride, x[4], x[5])
        _store_rows(samples, start + 6 * stride, stride, x[6], x[7])
    return mask_bits(excess) == 0


def reduce_jpeg_row(plane_address: int, row: int, addresses: int) -> int:
    """`transform_row` for a smaller side. `addresses` holds those of the blocks and the steps."""
    plane, both = record(plane_address, PLANE), span(addresses, 2, np.int64)
    blocks, steps = span(both[0], 64 * plane.columns, np.int16), span(both[1], 64, np.int16)
    samples, stride, side = span(plane.address, plane.size, np.uint8), plane.stride, plane.side
    rows, line = part(_smaller_rows(), 16 * lowest_one(side), 16), stack_bytes(WORDS)
    for column in range(0, plane.columns, BLOCKS_AT_ONCE):
        x = _taken(part(blocks, 64 * column, _COEFFICIENTS), steps)
        x = _smaller_pass(x, rows, _FIRST_OFFSET, FIRST_SHIFT)
        x = _smaller_pass(x, rows, _LAST_OFFSET, _LAST_SHIFT)
        for y in range(side):
            start = MARGIN + (side * row + y & plane.row_mask) * stride + side * column
            simd.store(line, 0, levels(x[:4][y]))
            for block in range(BLOCKS_AT_ONCE):
                simd.store(samples, start + block * side, simd.load(line, 8 * block, 8))
    return DONE

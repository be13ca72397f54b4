"""From planes of luma and chroma to the output's rows, with libjpeg's arithmetic.

Rows and planes are padded, so whole vectors may run past a row's last pixel.
"""

import numpy as np

from stoker._features.images.kernels import BGR, YCBCR
from stoker._features.images.kernels.jpeg.header import MARGIN
from stoker._features.images.kernels.output import Box, grey_row, placement, write_row
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, part, quotient, span, split, view
from stoker._jit.records import UINT8
from stoker._jit.simd import Vector
from stoker._jit.simd.words import WORDS, levels, narrowed, scaled, weighted_sum
from stoker._jit.system import round_up

RED_CR, GREEN_CB, GREEN_CR, BLUE_CB = (
    round(factor * 65536) for factor in (1.402, -0.34414, -0.71414, 1.772)
)

# The fractions of those factors, in 15 bits. For every level they round as the originals do.
_RED_FRACTION, _BLUE_FRACTION = 13173, -7471


@inline
def _samples(plane: Record, x: int, y: int) -> Span:
    """A plane from a sample onwards."""
    start = MARGIN + (y - plane.top & plane.row_mask) * plane.stride + x - plane.left
    return part(span(plane.address, plane.size, np.uint8), start, plane.size - start)


@inline
def _words(samples: Span, index: int) -> Vector:
    return simd.convert(simd.load(samples, index, WORDS), np.int16)


@inline
def _blend(nearer: Span, farther: Span, index: int) -> Vector:
    return _words(nearer, index) * 3 + _words(farther, index)


@routine
def upsampled_row(plane: Record, y: int, left: int, width: int, row: Span) -> Span:
    """A component's value at each of `width` pixels. `row` is working space."""
    wide, tall = plane.wide, plane.tall
    if wide == tall == 1:
        return _samples(plane, left, y)
    near = quotient(y, tall)
    if wide > 2 or tall > 2 or (wide == 2 and plane.width <= 2):
        samples = _samples(plane, plane.left, near)
        for x in range(width):
            row[x] = samples[quotient(left + x, wide) - plane.left]
        return row

    # A triangle filter: three parts of the nearer sample to one of the farther, along each axis.
    # The rounding alternates, so as to have no bias.
    far = near if tall == 1 else min(max(near + 2 * (y & 1) - 1, 0), plane.height - 1)
    if wide == 1:
        nearer, farther = _samples(plane, left, near), _samples(plane, left, far)
        for x in range(0, width, WORDS):
            blend = (_blend(nearer, farther, x) + (1 + (y & 1))) >> 2
            simd.store(row, x, simd.convert(blend, np.uint8))
        return row

    first, count = left >> 1, (left + width + 1 >> 1) - (left >> 1)
    nearer, farther = _samples(plane, first - 1, near), _samples(plane, first - 1, far)
    even_bias, odd_bias = (8, 7) if tall == 2 else (4, 8)
    for x in range(0, count, WORDS):
        centre = _blend(nearer, farther, x + 1) * 3
        even = (centre + _blend(nearer, farther, x) + even_bias) >> 4
        odd = (centre + _blend(nearer, farther, x + 2) + odd_bias) >> 4
        simd.store(view(row, np.int16), x, even | odd << 8)  # the lower byte comes first
    if first == 0:  # at the image's edges, a sample is its own neighbour
        row[0] = 4 * (3 * nearer[1] + farther[1]) + even_bias >> 4
    if first + count == plane.width:
        row[2 * count - 1] = 4 * (3 * nearer[count] + farther[count]) + odd_bias >> 4
    return part(row, left & 1, row.size - 1)


@inline
def _colours(y: Span, cb: Span, cr: Span, x: int) -> tuple[Vector, Vector, Vector]:
    luma, blueness, redness = _words(y, x), _words(cb, x) - 128, _words(cr, x) - 128
    green = (weighted_sum(blueness, GREEN_CB, redness, GREEN_CR + 65536) + 32768) >> 16
    return (
        luma + redness + scaled(redness, _RED_FRACTION),
        luma - redness + narrowed(green),
        luma + blueness + blueness + scaled(blueness, _BLUE_FRACTION),
    )


@routine
def colour_row(pixels: Span, y: Span, cb: Span, cr: Span, width: int, is_bgr: bool) -> None:
    for x in range(0, width, 2 * WORDS):
        left, right = _colours(y, cb, cr, x), _colours(y, cb, cr, x + WORDS)
        red, blue = levels(simd.join(left[0], right[0])), levels(simd.join(left[2], right[2]))
        green = levels(simd.join(left[1], right[1]))
        if is_bgr:
            red, blue = blue, red
        simd.store(pixels, 3 * x, simd.interleave(red, green, blue))


@inline
def working_size(width: int) -> int:
    """Returns the bytes of working memory that `write_rows` needs."""
    return 6 * round_up(width + MARGIN, 64)


@routine
def write_rows(
    target: Span, row: Record, planes: Span, window: Box, begin: int, end: int, memory: Span
) -> None:
    top, left, height, width = window
    channels, padded = row.channels, memory.size // 6
    upsampled, pixels = split(memory, 3 * padded)

    first, step_y, step_x = placement(row, height, width)
    is_plain = row.orientation == 1 and row.type == UINT8 and row.colours != YCBCR

    for y in range(begin, end):
        start = first + y * step_y
        # What spills past a row is overwritten by the next, so most rows are written in place.
        is_direct = is_plain and start + round_up(width, 2 * WORDS) * channels <= target.size
        output = part(target, start, target.size - start) if is_direct else pixels
        luma = upsampled_row(planes[0], top + y, left, width, part(upsampled, 0, padded))
        if planes.size == 1:
            grey_row(output, luma, width, channels)
        else:
            cb = upsampled_row(planes[1], top + y, left, width, part(upsampled, padded, padded))
            cr = upsampled_row(planes[2], top + y, left, width, part(upsampled, 2 * padded, padded))
            colour_row(output, luma, cb, cr, width, row.colours == BGR)
        if not is_direct:
            write_row(target, start, step_x, pixels, width, row)

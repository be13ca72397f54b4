"""From planes to the output's rows, turned as EXIF says."""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg import colour
from stoker._kernels.jpeg.planes import MARGIN, Box
from stoker._kernels.native import Record, Span, part, split, view
from stoker._kernels.system import round_up
from stoker._kernels.tables import BGR, UINT8, YCBCR


@inline
def _turn(orientation: int) -> tuple[bool, bool, bool]:
    """Whether EXIF's orientation reverses the stored rows, reverses the columns, and swaps them."""
    return orientation in (3, 4, 6, 7), orientation in (2, 3, 7, 8), orientation >= 5


@inline
def stored_window(row: Record, whole: tuple[int, int]) -> Box:
    flips_y, flips_x, swaps = _turn(row.orientation)
    top, left, height, width = row.top, row.left, row.height, row.width
    if swaps:
        top, left, height, width = left, top, width, height
    top = whole[0] - top - height if flips_y else top
    left = whole[1] - left - width if flips_x else left
    return top, left, height, width


@inline
def working_size(width: int) -> int:
    """Of the memory that `write_rows` needs."""
    return 8 * round_up(width + MARGIN, 64)


@routine
def write_rows(
    target: Span, row: Record, planes: Span, window: Box, begin: int, end: int, memory: Span
) -> None:
    top, left, height, width = window
    channels, padded = row.channels, memory.size >> 3
    upsampled, memory = split(memory, 3 * padded)
    pixels, memory = split(memory, 3 * padded)
    sums = view(memory, np.int16)

    flips_y, flips_x, swaps = _turn(row.orientation)
    step_y, step_x = (channels, height * channels) if swaps else (width * channels, channels)
    first = (height - 1) * step_y * flips_y + (width - 1) * step_x * flips_x
    step_y, step_x = -step_y if flips_y else step_y, -step_x if flips_x else step_x
    is_ycbcr = row.colours == YCBCR
    is_plain = row.orientation == 1 and row.type == UINT8 and not is_ycbcr

    for y in range(begin, end):
        start = first + y * step_y
        # What spills past a row is overwritten by the next, so most rows are written in place.
        is_direct = is_plain and start + round_up(width, 32) * channels <= target.size
        output = part(target, start, target.size - start) if is_direct else pixels
        luma = colour.upsampled_row(
            planes[0], top + y, left, width, part(upsampled, 0, padded), sums
        )
        if planes.size == 1:
            colour.grey_row(output, luma, width, channels)
        else:
            cb = colour.upsampled_row(
                planes[1], top + y, left, width, part(upsampled, padded, padded), sums
            )
            cr = colour.upsampled_row(
                planes[2], top + y, left, width, part(upsampled, 2 * padded, padded), sums
            )
            colour.colour_row(output, luma, cb, cr, width, row.colours == BGR)
        if not is_direct:
            colour.scatter_row(target, start, step_x, pixels, width, row, is_ycbcr)

"""Where a window's coefficients and samples lie in memory, component by component."""

import numpy as np

from stoker._kernels.compiling import inline
from stoker._kernels.jpeg.header import components_of
from stoker._kernels.native import Record, Span, ceiling, constant_table, quotient
from stoker._kernels.tables import record_type

Box = tuple[int, int, int, int]  # top, left, height, width

MARGIN = 64  # bytes before and after a plane or a row

# The decoded part of a component. Coordinates count its own samples, of which the image has
# `width` by `height`; one of them covers `wide` by `tall` pixels. A block gives `side` by `side`
# samples. Its blocks lie in rows of `columns`, from `first_block` on.
PLANE = record_type(
    *("address", "size", "stride", "left", "top", "width", "height", "wide", "tall"),
    *("side", "first_block", "columns"),
)

_BY_DIAGONAL = sorted(range(64), key=lambda i: (i // 8 + i % 8, i if (i // 8 + i % 8) % 2 else -i))
# Whatever has no place in a block goes to that of the DC value, which is written last.
zigzag = constant_table(_BY_DIAGONAL + [0] * 192, np.uint8)


@inline
def covering_mcus(window: Box, frame: Record, halvings: int) -> Box:
    top, left, height, width = window
    if height == 0 or width == 0:
        return 0, 0, 0, 0
    first_row, rows = _covering(top, height, frame.height, frame.down, halvings)
    first_column, columns = _covering(left, width, frame.width, frame.across, halvings)
    return first_row, first_column, rows, columns


@inline
def _covering(start: int, extent: int, limit: int, blocks: int, halvings: int) -> tuple[int, int]:
    reach = 1 if blocks > 1 else 0  # upsampling reads the neighbouring sample
    first = quotient(max(start - reach, 0) << halvings, 8 * blocks)
    return first, ceiling(min(start + extent + reach << halvings, limit), 8 * blocks) - first


@inline
def lay_out(
    planes: Span, frame: Record, mcus: Box, rows_of_mcus: int, halvings: int
) -> tuple[int, int]:
    """Fills in all but the addresses. Returns the number of blocks, and of bytes for samples."""
    block_count = size = 0
    for index in range(planes.size):
        plane, component = planes[index], components_of(frame)[index]
        wide, tall = quotient(frame.across, component.across), quotient(frame.down, component.down)
        side = 8 >> halvings
        while side < 8 and not (wide | tall) & 1:  # a larger transform instead of upsampling
            side, wide, tall = 2 * side, wide >> 1, tall >> 1
        plane.side, plane.wide, plane.tall = side, wide, tall
        plane.width = ceiling(frame.width, wide << halvings)
        plane.height = ceiling(frame.height, tall << halvings)
        plane.top, plane.left = side * component.down * mcus[0], side * component.across * mcus[1]
        # Blocks are transformed two at a time, and eight bytes are written however small one is.
        plane.first_block, plane.columns = (
            block_count,
            (component.across * max(mcus[3], 1) + 1) & -2,
        )
        plane.stride = side * plane.columns + 16 - 2 * side
        plane.size = plane.stride * side * component.down * mcus[2] + 2 * MARGIN
        block_count += plane.columns * component.down * rows_of_mcus
        size += plane.size
    return block_count, size

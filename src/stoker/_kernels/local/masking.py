"""Blanks a square in each tile of a grid."""

import numpy as np

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_bits, store_bits, type_sizes
from stoker._kernels.local.region import (
    axes_of,
    pixel_count,
    place_of,
    setting_address,
    source_index,
)
from stoker._kernels.local.tables import CHANNELS, GRID, REGION, X
from stoker._kernels.native import Record, Span, floor, part, product, record
from stoker._kernels.system import copy_bytes, operand_bytes, reserve
from stoker._kernels.tables import DONE, OUT_OF_MEMORY


@inline
def _is_blank(grid: Record, y: int, x: int) -> bool:
    across = grid.origin_x - product(np.int32(y), grid.sin) + product(np.int32(x), grid.cos)
    down = grid.origin_y + product(np.int32(y), grid.cos) + product(np.int32(x), grid.sin)
    return (across - floor(across) < grid.ratio) & (down - floor(down) < grid.ratio)


@routine
def mask_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    size, channels = type_sizes()[head.target_type], axes[CHANNELS].size
    for pixel in range(first, pixel_count(head, target), stride):
        at = place_of(axes, pixel)
        is_blank = _is_blank(record(setting_address(head), GRID), at[3], at[4])
        for channel in range(channels):
            bits = 0 if is_blank else load_bits(source, source_index(axes, at) + channel, size)
            store_bits(target, pixel * channels + channel, size, bits)


def mask_grid_plainly(row: int, operands: int, workspace: int) -> int:
    mask_pixels(row, operands, 0, 1)
    return DONE


def mask_grid(row: int, operands: int, workspace: int) -> int:
    """Copies each row, and then clears its blank stretches."""
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    grid, size = record(setting_address(head), GRID), type_sizes()[head.target_type]
    width, step = max(axes[X].extent, 1), axes[CHANNELS].size * size
    flags = reserve(workspace, width + 64)
    if flags.size == 0:
        return OUT_OF_MEMORY
    for pixel in range(0, pixel_count(head, target), width):
        at, line = place_of(axes, pixel), part(target, pixel * step, width * step)
        copy_bytes(line, part(source, source_index(axes, at) * size, line.size), line.size)
        for x in range(width):
            flags[x] = _is_blank(grid, at[3], at[4] + x)
        flags[width], flags[width + 1] = 0, 1  # so that both searches end
        begin = _next(flags, 0, 1)
        while begin < width:
            end = _next(flags, begin, 0)
            for index in range(begin * step, end * step):
                line[index] = 0
            begin = _next(flags, end, 1)
    return DONE


@inline
def _next(flags: Span, start: int, value: int) -> int:
    while True:
        skipped = simd.find(simd.load(flags, start, 32), value)
        start += skipped
        if skipped < 32:
            return start

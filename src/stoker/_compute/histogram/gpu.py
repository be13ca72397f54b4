"""Counts levels on a GPU: a block takes a strip, and its threads share the counts."""

import numpy as np

from stoker._compute.histogram.plan import LEVELS, TILES
from stoker._core.kernel import THREADS
from stoker._jit.blocks import (
    Index,
    add_atomically,
    barrier,
    device_operand,
    narrow,
    onwards,
    shared_memory,
    steps,
    wide,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import record, view
from stoker._jit.elements import within
from stoker._jit.records import REFLECT_101


@inline
def count_strips(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    tiles, source = record(row, TILES), device_operand(operands, 1)
    target, channels = view(device_operand(operands, 0), np.uint32), narrow(tiles.channels)
    size, strips, width = channels * LEVELS, narrow(tiles.strips), narrow(tiles.width)
    if block * size >= target.size:
        return
    counts = view(shared_memory(4 * size), np.uint32)
    for index in steps(thread, size, THREADS):
        counts[index] = 0
    barrier()
    tile, strip = block // strips, block % strips
    plane, left = tile // tiles.columns // tiles.rows, tile % tiles.columns * tiles.tile_width
    top = tile // tiles.columns % tiles.rows * tiles.tile_height
    pitch, height = width * channels, tiles.height
    pixels = onwards(source, plane * height * pitch)
    length = channels * tiles.tile_width
    # The threads go through the strip's rows end to end, so that narrow tiles keep them all busy.
    for index in steps(
        thread, (tiles.tile_height - strip + strips - 1) // strips * length, THREADS
    ):
        line = index // length
        y, at = top + strip + line * strips, left * channels + index - line * length
        channel = at % channels
        if y >= height or at >= pitch:
            y = narrow(within(wide(y), height, REFLECT_101))
            at = within(wide(at // channels), wide(width), REFLECT_101) * channels + channel
        add_atomically(counts, channel * LEVELS + pixels[y * pitch + at], 1)
    barrier()
    for index in steps(thread, size, THREADS):
        target[block * size + index] = counts[index]

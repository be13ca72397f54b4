"""From a PNG's compressed data to rows of samples.

A row depends only on what lies above it and to its left. So inflating stops at the window's last
row, and filters are undone up to its last column, from the last row above it that stands alone.
"""

import numpy as np

from stoker._core.kernel import record_type
from stoker._features.images.kernels.png.chunks import body_of, is_sound, join_stream
from stoker._features.images.kernels.png.inflate import (
    OUTPUT_PADDING,
    STREAM_PADDING,
    TABLES_BYTES,
    inflate,
)
from stoker._jit import simd
from stoker._jit.bits import store_four_bytes
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, span, split, view
from stoker._jit.records import DECLINED, DONE, OUT_OF_MEMORY
from stoker._jit.simd import Vector
from stoker._jit.simd.lanes import greater, if_less, lesser
from stoker._jit.system import copy_bytes, fill_bytes, reserve, round_up

# `filtered` has rows of `stride` bytes, each beginning with its filter. `lines` holds two that are
# unfiltered, of `size` bytes and a margin, and `spare` room for two of four bytes a pixel.
ROWS = record_type(
    *("filtered", "stride", "count", "next", "lines", "size", "pixel_size"),
    *("spare", "spare_size", "palette"),
)
ROWS_BYTES = ROWS.itemsize

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)
_MARGIN = 64
_MOST_EXPANSION = 1032  # of any deflate stream


@routine
def open_rows(
    rows: Record, data: Span, picture: Record, corner: tuple[int, int, int], workspace: int
) -> int:
    """Makes rows ready from the corner's top up to its bottom and right. Returns a status."""
    top, bottom, right = corner
    pixel_bits = picture.bits * picture.channels
    stride, size = 1 + (picture.width * pixel_bits + 7 >> 3), right * pixel_bits + 7 >> 3
    if not picture.is_plain or stride / _MOST_EXPANSION * picture.height > picture.stream_size:
        return DECLINED
    stream_size, filtered_size = picture.stream_size + STREAM_PADDING, stride * bottom
    lines_size, spare_size = 2 * round_up(size + _MARGIN, 64), round_up(4 * right + _MARGIN, 64)
    fixed = TABLES_BYTES + 1024 + lines_size + 2 * spare_size
    memory = reserve(workspace, fixed + stream_size + filtered_size + OUTPUT_PADDING)
    if memory.size == 0:
        return OUT_OF_MEMORY
    tables, memory = split(memory, TABLES_BYTES)
    palette, memory = split(memory, 1024)
    lines, memory = split(memory, lines_size)
    spare, memory = split(memory, 2 * spare_size)
    stream, filtered = split(memory, stream_size)
    fill_bytes(part(stream, picture.stream_size, STREAM_PADDING), 0)
    if not (join_stream(stream, data) and inflate(filtered, stream, tables)):
        return DECLINED
    if picture.is_indexed and not _read_palette(palette, data, picture.palette):
        return DECLINED
    rows.next = 0
    for y in range(bottom):
        if filtered[y * stride] > _PAETH:
            return DECLINED
        if y <= top and filtered[y * stride] <= _SUB:
            rows.next = y
    fill_bytes(lines, 0)
    rows.filtered, rows.stride, rows.count = address_of(filtered), stride, bottom
    rows.lines, rows.size, rows.pixel_size = address_of(lines), size, pixel_bits + 7 >> 3
    rows.spare, rows.spare_size, rows.palette = address_of(spare), spare_size, address_of(palette)
    return DONE


@inline
def _read_palette(palette: Span, data: Span, chunk: int) -> bool:
    """Gives each entry four bytes. Those beyond the file's are black."""
    if chunk == 0 or body_of(data, chunk).size % 3 or not is_sound(data, chunk):
        return False
    colours = body_of(data, chunk)
    fill_bytes(palette, 0)
    for index in range(min(colours.size, 768)):
        palette[index + index // 3] = colours[index]
    return True


@inline
def spare_row(rows: Record, number: int) -> Span:
    return span(rows.spare + number * rows.spare_size, rows.spare_size, np.uint8)


@inline
def _line(rows: Record, y: int) -> Span:
    room = round_up(rows.size + _MARGIN, 64)
    return span(rows.lines + (y & 1) * room, room, np.uint8)


@routine
def unfiltered(rows: Record, y: int) -> Span:
    """Returns the bytes of a row. Rows must be asked for in order."""
    filtered = span(rows.filtered, rows.stride * rows.count + OUTPUT_PADDING, np.uint8)
    for at in range(rows.next, y + 1):
        source = part(filtered, at * rows.stride + 1, rows.size + _MARGIN)
        kind = filtered[at * rows.stride]
        _unfilter(_line(rows, at), _line(rows, at + 1), source, kind, rows.size, rows.pixel_size)
    rows.next = y + 1
    return _line(rows, y)


@inline
def _pixel(row: Span, index: int) -> Vector:
    """Returns a pixel of up to eight bytes. The lanes beyond its own are never used."""
    return simd.convert(simd.load(row, index, 8), np.int16)


@inline
def _unfilter(line: Span, above: Span, source: Span, kind: int, size: int, step: int) -> None:
    left = corner = simd.splat(0, np.int16, 8)
    if kind == _NONE:
        copy_bytes(line, source, size)
    elif kind == _UP:
        for x in range(0, size, 32):
            simd.store(line, x, simd.load(source, x, 32) + simd.load(above, x, 32))
    elif kind == _SUB:
        total = simd.splat(0, np.uint8, 8)
        for x in range(0, size, step):
            total += simd.load(source, x, 8)
            simd.store(line, x, total)
    elif kind == _AVERAGE:
        for x in range(0, size, step):
            left = (_pixel(source, x) + ((left + _pixel(above, x)) >> 1)) & 0xFF
            simd.store(line, x, simd.convert(left, np.uint8))
    else:
        for x in range(0, size, step):
            # The nearest of the three to left + up - corner, found with few steps after `left`.
            up = _pixel(above, x)
            bound, low, high = corner * 3 - up - left, lesser(left, up), greater(left, up)
            nearest = if_less(low, bound, if_less(bound, high, corner, low), high)
            left, corner = (_pixel(source, x) + nearest) & 0xFF, up
            simd.store(line, x, simd.convert(left, np.uint8))


@routine
def unpacked(rows: Record, line: Span, bits: int, left: int, width: int, scale: int) -> Span:
    """Returns a byte for each sample of one channel, which has eight bits or fewer."""
    if bits == 8:
        return part(line, left, line.size - left)
    samples, highest = spare_row(rows, 0), (1 << bits) - 1
    for x in range(width):
        bit = (left + x) * bits
        samples[x] = (line[bit >> 3] >> 8 - bits - (bit & 7) & highest) * scale
    return samples


@routine
def pixels_of(rows: Record, line: Span, picture: Record, left: int, width: int) -> Span:
    """Returns pixels of eight bits or fewer as bytes: grey at full range, and a palette's RGB."""
    if picture.channels > 1:
        return part(line, left * picture.channels, line.size - left * picture.channels)
    scale = 1 if picture.is_indexed else 255 // ((1 << picture.bits) - 1)
    samples = unpacked(rows, line, picture.bits, left, width, scale)
    if not picture.is_indexed:
        return samples
    colours, palette = spare_row(rows, 1), view(span(rows.palette, 1024, np.uint8), np.uint32)
    for x in range(width):
        store_four_bytes(colours, 3 * x, palette[samples[x]])
    return colours

"""Decodes a window of a PNG, as an image or as a mask's ids.

A file that is declined goes to the library, which also explains any fault.
"""

import numpy as np

from stoker._features.images.kernels import ANY_DATA, BGR, DECODE, GRAY, YCBCR
from stoker._features.images.kernels.output import grey_row, placement, stored_window, write_row
from stoker._features.images.kernels.png.chunks import PICTURE, PICTURE_BYTES, parse
from stoker._features.images.kernels.png.rows import (
    ROWS,
    ROWS_BYTES,
    open_rows,
    pixels_of,
    spare_row,
    unfiltered,
    unpacked,
)
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, record, span, stack_bytes, view
from stoker._jit.elements import highest_values, store_real, type_sizes
from stoker._jit.records import DECLINED, DONE, FLOAT32, INT32, INT64, UINT8, UINT16
from stoker._jit.simd.gathers import low_bytes
from stoker._jit.system import operand_bytes

_ID_BITS = 20
_ID = (1 << _ID_BITS) - 1


def decode_png(row_address: int, operands: int, workspace: int) -> int:
    row, picture = (
        record(row_address, DECODE),
        record(address_of(stack_bytes(PICTURE_BYTES)), PICTURE),
    )
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if not parse(data, picture):
        return DECLINED
    channels = 3 if picture.is_indexed else picture.channels
    is_deep = picture.bits == 16
    is_inside, (top, left, height, width) = stored_window(row, (picture.height, picture.width))
    if not is_inside or (row.colours == ANY_DATA and row.channels != channels):
        return DECLINED
    if is_deep and (type_sizes()[row.type] == 1 or row.colours == YCBCR):
        return DECLINED  # narrowing depends on all of the image's values
    rows = record(address_of(stack_bytes(ROWS_BYTES)), ROWS)
    status = open_rows(rows, data, picture, (top, top + height, left + width), workspace)
    first, step_y, step_x = placement(row, height, width)
    for y in range(height if status == DONE else 0):
        line, start = unfiltered(rows, top + y), first + y * step_y
        if is_deep:
            own = part(line, 2 * channels * left, 2 * channels * width)
            _write_deep(target, start, step_x, own, width, channels, row)
            continue
        pixels = pixels_of(rows, line, picture, left, width)
        if channels != row.channels or row.colours == BGR:
            converted = spare_row(rows, 0 if picture.is_indexed else 1)
            _convert(converted, pixels, width, channels, row.colours)
            pixels = converted
        write_row(target, start, step_x, pixels, width, row)
    return status


@inline
def _luma(red: int, green: int, blue: int, bias: int) -> int:
    return (9797 * red + 19234 * green + 3737 * blue + bias) >> 15


@inline
def _source_channel(channel: int, channels: int, colours: int) -> int:
    if colours == ANY_DATA:
        return channel
    return 0 if channels < 3 else 2 - channel if colours == BGR else channel


@inline
def _convert(target: Span, pixels: Span, width: int, channels: int, colours: int) -> None:
    """Makes grey, or three channels."""
    if colours == GRAY:
        for x in range(width):
            at = x * channels
            is_grey = channels < 3
            target[x] = (
                pixels[at] if is_grey else _luma(pixels[at], pixels[at + 1], pixels[at + 2], 0)
            )
    elif channels == 1:
        grey_row(target, pixels, width, 3)
    elif channels == 4 and colours != BGR:
        for x in range(0, width, 8):
            simd.store(target, 3 * x, low_bytes(simd.load(view(pixels, np.int32), x, 8), 3))
    else:
        for channel in range(3):
            source = _source_channel(channel, channels, colours)
            for x in range(width):
                target[3 * x + channel] = pixels[x * channels + source]


@inline
def _deep(line: Span, index: int) -> int:
    return line[2 * index] << 8 | line[2 * index + 1]


@routine
def _write_deep(
    target: Span, start: int, step: int, line: Span, width: int, channels: int, row: Record
) -> None:
    code, is_luma = row.type, row.colours == GRAY and channels >= 3
    scale = np.float32(1 if code == FLOAT32 else highest_values()[code]) / np.float32(65535)
    for channel in range(row.channels):
        source = _source_channel(channel, channels, row.colours)
        for x in range(width):
            at, to = x * channels + source, start + x * step + channel
            value = _deep(line, at)
            if is_luma:
                value = _luma(value, _deep(line, at + 1), _deep(line, at + 2), 1 << 14)
            if code == UINT16:
                view(target, np.uint16)[to] = value
            else:
                store_real(target, to, code, np.float32(value) * scale)


def decode_png_mask(row_address: int, operands: int, workspace: int) -> int:
    row, picture = (
        record(row_address, DECODE),
        record(address_of(stack_bytes(PICTURE_BYTES)), PICTURE),
    )
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if not parse(data, picture):
        return DECLINED
    is_inside, (top, left, height, width) = stored_window(row, (picture.height, picture.width))
    has_colours = picture.channels > 1 or row.palette_size > 0
    is_usual = row.channels == 1 and row.palette_size <= _ID
    if not (is_inside and is_usual) or (has_colours and picture.bits == 16):
        return DECLINED
    # A pixel that is no id makes the file bad, whatever the window.
    highest = 1 << 24 if row.type == FLOAT32 else highest_values()[row.type]
    is_checked = has_colours or highest >> picture.bits - 1 == 0
    begin, end, right = (
        (0, picture.height, picture.width) if is_checked else (top, top + height, left + width)
    )
    rows = record(address_of(stack_bytes(ROWS_BYTES)), ROWS)
    status = open_rows(rows, data, picture, (begin, end, right), workspace)
    first, step_y, step_x = placement(row, height, width)
    some_bits, all_bits = 0, -1  # of the ids and, above those, of alpha
    for y in range(begin, end if status == DONE else begin):
        ids = _ids_of(rows, unfiltered(rows, y), picture, row, right)
        for x in range(right if is_checked else 0):
            some_bits, all_bits = some_bits | ids[x], all_bits & ids[x]
            ids[x] &= _ID
        if top <= y < top + height:
            _write_ids(target, first + (y - top) * step_y, step_x, part(ids, left, width), row.type)
    has_only_alpha = (some_bits ^ all_bits) & _ID == 0 and some_bits != all_bits and is_checked
    is_bad = some_bits < 0 or some_bits & _ID > highest or has_only_alpha
    return DECLINED if status == DONE and is_bad else status


@inline
def _ids_of(rows: Record, line: Span, picture: Record, row: Record, width: int) -> Span:
    """Returns a row's ids, with -1 for a pixel that is none, and any alpha above `_ID`."""
    # The samples that these are made from are in the other spare row.
    is_looked_up = picture.is_indexed and row.palette_size > 0
    ids = view(spare_row(rows, 0 if is_looked_up else 1), np.int32)
    if picture.bits == 16:
        for x in range(width):
            ids[x] = _deep(line, x)
    elif picture.channels == 1 and row.palette_size == 0:
        samples = unpacked(rows, line, picture.bits, 0, width, 1)
        for x in range(width):
            ids[x] = samples[x]
    else:
        pixels, channels = (
            pixels_of(rows, line, picture, 0, width),
            3 if is_looked_up else picture.channels,
        )
        palette, step, found = span(row.palette, row.palette_size, np.int32), int(channels >= 3), 0
        for x in range(width):
            at = x * channels
            red, green, blue = pixels[at], pixels[at + step], pixels[at + 2 * step]
            if palette.size == 0:
                alpha = 0 if channels & 1 else pixels[at + channels - 1]
                ids[x] = red | alpha << _ID_BITS if red == green == blue else -1
                continue
            if palette[found] != red << 16 | green << 8 | blue:  # neighbours are mostly alike
                found = 0
                while found < palette.size - 1 and palette[found] != red << 16 | green << 8 | blue:
                    found += 1
            ids[x] = found if palette[found] == red << 16 | green << 8 | blue else -1
    return ids


@inline
def _write_ids(target: Span, start: int, step: int, ids: Span, code: int) -> None:
    if code == INT32:
        for x in range(ids.size):
            view(target, np.int32)[start + x * step] = ids[x]
    elif code == INT64:
        for x in range(ids.size):
            view(target, np.int64)[start + x * step] = ids[x]
    elif code == UINT8:
        for x in range(ids.size):
            target[start + x * step] = ids[x]
    else:
        for x in range(ids.size):
            store_real(target, start + x * step, code, np.float64(ids[x]))

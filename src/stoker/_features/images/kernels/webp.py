"""Parses a still WebP's header, and has libwebp decode a window of it, without the GIL."""

import numpy as np

from stoker._core.kernel import foreign_record
from stoker._features.images.kernels import ANY_DATA, BGR, DECODE, GRAY, HEADER
from stoker._features.images.kernels.exif import exif_orientation
from stoker._features.images.kernels.output import placement, stored_window, write_row
from stoker._jit.bits import number
from stoker._jit.compiling import routine
from stoker._jit.dialect import Record, Span, address_of, part, record, stack_bytes
from stoker._jit.records import DECLINED, DONE, OUT_OF_MEMORY
from stoker._jit.system import call_address, fill_bytes, operand_bytes, reserve

_RIFF, _WEBP, _LOSSY, _LOSSLESS, _EXTENDED, _EXIF = map(
    int.from_bytes, (b"RIFF", b"WEBP", b"VP8 ", b"VP8L", b"VP8X", b"EXIF")
)
_FIRST_CHUNK, _FIRST_BODY, _SHORTEST = 12, 20, 30
_HAS_ALPHA, _IS_ANIMATED = 0x10, 0x02
_HEADER_BYTES = HEADER.itemsize

# The fields that are used of libwebp's `WebPDecoderConfig`, as version 2 of its ABI has them on a
# 64-bit system. All others are zero by default.
_CONFIG_BYTES = 256
_CONFIG = foreign_record(
    mode=(np.int32, 40),
    is_external=(np.int32, 52),
    pixels=(np.int64, 56),
    stride=(np.int32, 64),
    size=(np.int64, 72),
    is_cropped=(np.int32, 168),
    left=(np.int32, 172),
    top=(np.int32, 176),
    width=(np.int32, 180),
    height=(np.int32, 184),
)
_MODE_RGB, _MODE_RGBA, _MODE_BGR = range(3)
_REACH = 2  # of the upsampling of chroma, which treats a crop's edge as the image's


@routine
def parse(data: Span, header: Record) -> bool:
    """Whether this is a whole WebP that is not animated. If so, fills a HEADER's shape and turn."""
    end, kind = 8 + number(data, 4, 4, False), number(data, _FIRST_CHUNK, 4, True)
    is_webp = number(data, 0, 4, True) == _RIFF and number(data, 8, 4, True) == _WEBP
    if not is_webp or not _SHORTEST <= end <= data.size:
        return False
    header.channels, header.orientation = 3, 1
    if kind == _LOSSY:
        sizes = number(data, _FIRST_BODY + 6, 4, False)
        header.width, header.height = sizes & 0x3FFF, sizes >> 16 & 0x3FFF
        return min(header.width, header.height) > 0
    if kind == _LOSSLESS:
        sizes = number(data, _FIRST_BODY + 1, 4, False)
        header.width, header.height = (sizes & 0x3FFF) + 1, (sizes >> 14 & 0x3FFF) + 1
        header.channels += sizes >> 28 & 1
        return True
    header.width = number(data, _FIRST_BODY + 4, 3, False) + 1
    header.height = number(data, _FIRST_BODY + 7, 3, False) + 1
    header.channels += data[_FIRST_BODY] & _HAS_ALPHA != 0
    at = _FIRST_CHUNK
    while at + 8 <= end:
        size = number(data, at + 4, 4, False)
        if number(data, at, 4, True) == _EXIF:
            header.orientation = exif_orientation(part(data, at + 8, min(size, data.size - at - 8)))
            break
        at += 8 + size + (size & 1)
    return kind == _EXTENDED and not data[_FIRST_BODY] & _IS_ANIMATED


def decode_webp(row_address: int, operands: int, workspace: int) -> int:
    row, header = (
        record(row_address, DECODE),
        record(address_of(stack_bytes(_HEADER_BYTES)), HEADER),
    )
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if row.helper == 0 or not parse(data, header):
        return DECLINED
    is_inside, (top, left, height, width) = stored_window(row, (header.height, header.width))
    if not is_inside or (row.colours == ANY_DATA and row.channels != header.channels):
        return DECLINED
    settings, channels = stack_bytes(_CONFIG_BYTES), max(row.channels, 3)
    fill_bytes(settings, 0)
    config = record(address_of(settings), _CONFIG)
    config.top, config.left = max(top - _REACH, 0) & -2, max(left - _REACH, 0) & -2
    config.height = min(top + height + _REACH, header.height) - config.top
    config.width = min(left + width + _REACH, header.width) - config.left
    config.mode = _MODE_RGBA if channels == 4 else _MODE_BGR if row.colours == BGR else _MODE_RGB
    config.is_external = config.is_cropped = 1
    stride = config.stride = channels * config.width
    pixels = reserve(workspace, stride * config.height)
    if pixels.size == 0:
        return OUT_OF_MEMORY
    config.pixels, config.size = address_of(pixels), pixels.size
    if call_address(row.helper, address_of(data), data.size, address_of(settings)) & 0xFFFFFFFF:
        return DECLINED
    first, step_y, step_x = placement(row, height, width)
    for y in range(height):
        start = (top - config.top + y) * stride + (left - config.left) * channels
        line = part(pixels, start, width * channels)
        for x in range(width if row.colours == GRAY else 0):
            weighted = 9798 * line[3 * x] + 19235 * line[3 * x + 1] + 3735 * line[3 * x + 2]
            line[x] = (weighted + (1 << 14)) >> 15
        write_row(target, first + y * step_y, step_x, line, width, row)
    return DONE

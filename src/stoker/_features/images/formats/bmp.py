"""Windows and OS/2 bitmaps."""

import re
import struct

import numpy as np

from stoker._core.arrays import Array
from stoker._features.images.formats import colour
from stoker._features.images.formats.model import (
    CutShortError,
    Header,
    PixelRequest,
    Raster,
    decode_tiles,
    open_with,
    tiles_of,
)

# The second header's size is part of it, since text can begin with "BM" too.
SIGNATURE = re.compile(rb"BM.{12}[\x0c-\x7c]\0\0\0", re.DOTALL)

_FILE_HEADER, _OS2_HEADER, _HEADER_WITH_ALPHA = 14, 12, 56
_COMPRESSION_AT, _FIELDS_AT = 30, 54
_BIT_FIELDS, _BIT_FIELDS_WITH_ALPHA = 3, 6


class _Bmp:
    def __init__(self, file: bytes) -> None:
        (header_size,) = struct.unpack_from("<I", file, _FILE_HEADER)
        is_os2 = header_size == _OS2_HEADER
        fields = struct.unpack_from("<HH2xH" if is_os2 else "<ii2xH", file, _FILE_HEADER + 4)
        self.width, self.height, self.bits = fields[0], abs(fields[1]), fields[2]
        self.palette: Array | None = None
        self.channels = 4 if self.bits == 32 else 3
        self.is_top_down = fields[1] < 0
        self.masks: list[int] = []  # of red, green, blue and perhaps alpha, in a pixel's word
        if self.bits in (16, 24, 32) and not is_os2:
            (compression,) = struct.unpack_from("<I", file, _COMPRESSION_AT)
            if compression in (_BIT_FIELDS, _BIT_FIELDS_WITH_ALPHA):
                has_alpha = compression != _BIT_FIELDS or header_size >= _HEADER_WITH_ALPHA
                masks = struct.unpack_from(f"<{3 + has_alpha}I", file, _FIELDS_AT)
                if any(masks[:3]):
                    self.masks = [*masks[:3], *filter(None, masks[3:])]
                    self.channels = max(self.channels, len(self.masks))
        elif self.bits <= 8:
            count = (0 if is_os2 else struct.unpack_from("<I", file, 46)[0]) or 2**self.bits
            start, stride = _FILE_HEADER + header_size, 3 if is_os2 else 4
            if start + count * stride > len(file):
                raise CutShortError
            entries = np.frombuffer(file, np.uint8, count * stride, start).reshape(count, stride)
            is_grey = (entries[:, :3] == entries[:, :1]).all()
            self.palette = entries[:, :1] if is_grey else entries[:, 2::-1]
            self.channels = self.palette.shape[1]


def read_header(file: bytes) -> Header:
    bmp = _Bmp(file)
    return Header(bmp.height, bmp.width, bmp.channels)


def decode(file: bytes, request: PixelRequest) -> Raster:
    bmp = _Bmp(file)
    if bmp.masks:
        return _from_bit_fields(file, bmp)
    image = open_with("Bmp", file)
    (tile,) = tiles_of(image)
    if bmp.palette is None:
        samples = decode_tiles(file, image.mode, bmp.height, bmp.width, [tile])
        if samples.shape[2] < bmp.channels:
            samples = colour.with_opaque_alpha(samples)
    else:
        # Pillow takes some palettes for grey and then unpacks the wrong number of bits.
        packing = "P" if bmp.bits == 8 else f"P;{bmp.bits}"
        tile = tile._replace(arguments=(packing, *tile.arguments[1:]))
        indices = decode_tiles(file, "P", bmp.height, bmp.width, [tile])
        samples = indices if request.wants_ids else colour.looked_up(indices, bmp.palette)
    return Raster(samples, 255, colour.LUMA_14_BITS)


def _from_bit_fields(file: bytes, bmp: _Bmp) -> Raster:
    """Decodes pixels of bit fields, scaled as in Pillow, which knows only a few arrangements."""
    size, (start,) = bmp.bits // 8, struct.unpack_from("<I", file, 10)
    pitch = (bmp.width * size + 3) & -4
    if start + pitch * (bmp.height - 1) + bmp.width * size > len(file):
        raise CutShortError
    pixels = np.ndarray((bmp.height, bmp.width, size), np.uint8, file, start, (pitch, size, 1))
    words = np.zeros((bmp.height, bmp.width, 4), np.uint8)
    words[..., :size] = pixels if bmp.is_top_down else pixels[::-1]
    is_deep = max(mask.bit_count() for mask in bmp.masks) > 8
    dtype = np.dtype(np.uint16 if is_deep else np.uint8)
    peak = colour.peak_of(dtype)
    samples = np.full((bmp.height, bmp.width, bmp.channels), peak, dtype)
    for channel, mask in enumerate(bmp.masks):
        field = (words.view("<u4")[..., 0] & mask).astype(np.uint64)
        samples[..., channel] = field * peak // max(mask, 1)
    return Raster(samples, peak, colour.LUMA_14_BITS)

"""Windows and OS/2 bitmaps."""

import re
import struct

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.images import colour, libraries
from stoker._formats.images.model import CutShortError, Header, Raster, Request

# The second header's size is part of it, since text can begin with "BM" too.
SIGNATURE = re.compile(rb"BM.{12}[\x0c-\x7c]\0\0\0", re.DOTALL)

_FILE_HEADER, _OS2_HEADER = 14, 12


class _Bmp:
    def __init__(self, file: bytes) -> None:
        (header_size,) = struct.unpack_from("<I", file, _FILE_HEADER)
        is_os2 = header_size == _OS2_HEADER
        fields = struct.unpack_from("<HH2xH" if is_os2 else "<ii2xH", file, _FILE_HEADER + 4)
        self.width, self.height, self.bits = fields[0], abs(fields[1]), fields[2]
        self.palette: Array | None = None
        self.channels = 4 if self.bits == 32 else 3
        if self.bits <= 8:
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


def decode(file: bytes, request: Request) -> Raster:
    bmp, image = _Bmp(file), libraries.open_with("Bmp", file)
    (tile,) = libraries.tiles_of(image)
    if bmp.palette is None:
        samples = libraries.decode_tiles(file, image.mode, bmp.height, bmp.width, [tile])
        if samples.shape[2] < bmp.channels:
            samples = colour.with_opaque_alpha(samples)
    else:
        # Pillow takes some palettes for grey and then unpacks the wrong number of bits.
        packing = "P" if bmp.bits == 8 else f"P;{bmp.bits}"
        tile = tile._replace(arguments=(packing, *tile.arguments[1:]))
        indices = libraries.decode_tiles(file, "P", bmp.height, bmp.width, [tile])
        samples = colour.looked_up(indices, bmp.palette)
    return Raster(samples, 255, colour.LUMA_14_BITS)

"""WebP; of an animation, the first frame."""

import re
import struct

from stoker._features.images.formats import colour
from stoker._features.images.formats.model import (
    CutShortError,
    Header,
    PixelRequest,
    Raster,
    first_webp_frame,
)
from stoker._features.images.formats.tags import exif_orientation

SIGNATURE = re.compile(rb"RIFF....WEBPVP8[ LX]", re.DOTALL)

_FIRST_CHUNK, _FIRST_BODY = 12, 20
_HAS_ALPHA = 0x10


def read_header(file: bytes) -> Header:
    end = 8 + int.from_bytes(file[4:8], "little")
    if end > len(file):
        raise CutShortError
    kind = file[_FIRST_CHUNK : _FIRST_CHUNK + 4]
    if kind == b"VP8 ":
        width, height = struct.unpack_from("<6xHH", file, _FIRST_BODY)
        return Header(height & 0x3FFF, width & 0x3FFF, 3)
    if kind == b"VP8L":
        (bits,) = struct.unpack_from("<xI", file, _FIRST_BODY)
        return Header((bits >> 14 & 0x3FFF) + 1, (bits & 0x3FFF) + 1, 3 + (bits >> 28 & 1))
    flags, *extents = struct.unpack_from("B3x3s3s", file, _FIRST_BODY)
    width, height = (int.from_bytes(extent, "little") + 1 for extent in extents)
    orientation = exif_orientation(bytes(_chunk(file, b"EXIF") or b""))
    return Header(height, width, 4 if flags & _HAS_ALPHA else 3, orientation)


def _chunk(file: bytes, wanted: bytes) -> memoryview | None:
    start, end = _FIRST_CHUNK, 8 + int.from_bytes(file[4:8], "little")
    while start + 8 <= end:
        name, size = struct.unpack_from("<4sI", file, start)
        if name == wanted:
            return memoryview(file)[start + 8 : start + 8 + size]
        start += 8 + size + size % 2
    return None


def decode(file: bytes, request: PixelRequest) -> Raster:
    channels = read_header(file).channels
    samples = first_webp_frame(file)[..., :channels]
    return Raster(samples, 255, colour.LUMA_15_BITS, is_lossy=_chunk(file, b"VP8 ") is not None)

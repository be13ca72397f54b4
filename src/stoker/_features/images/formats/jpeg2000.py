"""JPEG 2000, as a JP2 file or as a bare codestream."""

import re
import struct
from collections.abc import Iterator

import numpy as np

from stoker._features.images.formats import colour
from stoker._features.images.formats.model import (
    CutShortError,
    Header,
    PixelRequest,
    Raster,
    decode_tiles,
    imagecodecs,
    open_with,
    require_imagecodecs,
    tiles_of,
)
from stoker._features.images.formats.tags import exif_orientation

SIGNATURE = re.compile(rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51")

_CODESTREAM, _TILE_PART, _END = b"\xff\x4f\xff\x51", 0xFF90, b"\xff\xd9"
_CODING_STYLE = 0xFF52
_EXIF_UUID = b"JpgTiffExif->JP2"
_CMYK = b"\0\0\0\x0c"


class _Jpeg2000:
    def __init__(self, file: bytes) -> None:
        self.orientation = 1
        self.codestream = memoryview(file)
        properties: dict[bytes, memoryview] = {}
        if not file.startswith(_CODESTREAM):
            boxes = {}
            for name, body in _boxes(memoryview(file)):
                boxes[name] = body
                if name == b"uuid" and body[:16] == _EXIF_UUID:
                    self.orientation = exif_orientation(bytes(body[16:]))
            if b"jp2c" not in boxes:
                raise CutShortError
            self.codestream = boxes[b"jp2c"]
            properties = dict(_boxes(boxes.get(b"jp2h", memoryview(b""))))

        right, bottom, left, top, self.channels = struct.unpack_from(">8x4I16xH", self.codestream)
        self.height, self.width = bottom - top, right - left
        components = struct.unpack_from(f"42x{3 * self.channels}B", self.codestream)
        depths, steps = components[0::3], components[1::3] + components[2::3]
        self.is_subsampled = any(step != 1 for step in steps)
        self.has_palette = b"pclr" in properties
        if self.has_palette:
            (self.channels,) = struct.unpack_from("2xB", properties[b"pclr"])
            depths = struct.unpack_from(f"3x{self.channels}B", properties[b"pclr"])
        if len(set(depths)) != 1:
            raise ValueError("its channels do not all have one depth")
        self.bits, self.is_signed = (depths[0] & 0x7F) + 1, depths[0] >= 0x80
        self.is_cmyk = self.channels == 4 and properties.get(b"colr", b"")[3:] == _CMYK

    def is_irreversible(self) -> bool:
        """Whether it has the wavelet that rounds. The other may be lossy too, unannounced."""
        start = 2
        while (segment := struct.unpack_from(">HH", self.codestream, start))[0] != _TILE_PART:
            if segment[0] == _CODING_STYLE:
                return self.codestream[start + 13] == 0
            start += 2 + segment[1]
        return False

    def require_whole(self) -> None:
        """Refuses a cut codestream. Any prefix decodes by design, so libraries may accept it."""
        stream, start = self.codestream, 2
        while stream[start : start + 2] != _END:
            marker, length = struct.unpack_from(">HH", stream, start)
            if marker != _TILE_PART:
                start += 2 + length
            elif size := struct.unpack_from(">I", stream, start + 6)[0]:
                start += size
            elif _END in bytes(stream[start + 12 :]):  # the last part may run to the end marker
                return
            else:
                raise CutShortError


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yields each box's name and body, up to one that does not fit, which may be trailing bytes."""
    while len(data) >= 8:
        (size, name), start = struct.unpack_from(">I4s", data), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        size = size or len(data)
        if not start <= size <= len(data):
            return
        yield name, data[start:size]
        data = data[size:]


def read_header(file: bytes) -> Header:
    image = _Jpeg2000(file)
    return Header(image.height, image.width, image.channels, image.orientation)


def decode(file: bytes, request: PixelRequest) -> Raster:
    image = _Jpeg2000(file)
    image.require_whole()
    # Pillow holds the GIL and turns deep white to black, but it alone reads subsampled channels.
    is_simple = (image.bits == 8 and image.channels <= 4) or (image.bits, image.channels) == (16, 1)
    suits_pillow = is_simple and not image.is_signed and not image.has_palette
    if suits_pillow and (image.is_subsampled or imagecodecs() is None):
        opened = open_with("Jpeg2K", file)
        tiles = tiles_of(opened)
        samples = decode_tiles(file, opened.mode, image.height, image.width, tiles)
    else:
        kind = f"this kind of JPEG 2000 ({image.channels} × {image.bits} bits)"
        samples = np.atleast_3d(require_imagecodecs(kind).jpeg2k_decode(file))
    peak = colour.peak_of_bits(image.bits, image.is_signed)
    if image.is_cmyk:
        samples = colour.from_inks(samples, peak)
    return Raster(
        samples, peak, colour.LUMA_15_BITS, is_lossy=request.wants_ids and image.is_irreversible()
    )

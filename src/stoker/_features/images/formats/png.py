"""PNG. Like DALI, this ignores the transparency that a `tRNS` chunk gives to colours."""

import re
import struct
import zlib
from collections import defaultdict

import numpy as np

from stoker._core.arrays import Array
from stoker._features.images.formats import colour
from stoker._features.images.formats.model import (
    CutShortError,
    Header,
    Luma,
    MissingPixelsError,
    PixelRequest,
    Raster,
    decode_whole,
)
from stoker._features.images.formats.tags import exif_orientation

SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n")

_PALETTE = 3
_CHANNELS = {0: 1, 2: 3, _PALETTE: 3, 4: 2, 6: 4}  # by colour type
_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), _PALETTE: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # by bytes in a pixel
_LUMA_WEIGHTS = (9797, 19234, 3737)
_UNWRITTEN = 0xA5


class _Png:
    def __init__(self, file: bytes) -> None:
        self._chunks: dict[bytes, list[memoryview]] = defaultdict(list)  # name, body, checksum
        start = 8
        while b"IEND" not in self._chunks:
            length, name = struct.unpack_from(">I4s", file, start)
            end = start + 12 + length
            if end > len(file):
                raise CutShortError
            self._chunks[name].append(memoryview(file)[start + 4 : end])
            start = end
        fields = struct.unpack_from(">IIBB2x?", self.required(b"IHDR"))
        self.width, self.height, self.bits, self.colour_type, self.is_interlaced = fields
        if self.bits not in _DEPTHS.get(self.colour_type, ()):
            raise ValueError(f"there is no {self.bits}-bit colour type {self.colour_type}")
        self.channels = _CHANNELS[self.colour_type]

    def body(self, name: bytes) -> bytes:
        return b"".join(chunk[4:-4] for chunk in self._chunks[name])

    def required(self, name: bytes) -> bytes:
        if not self._chunks[name]:
            raise ValueError(f"it has no {name.decode()} chunk")
        for chunk in self._chunks[name]:
            if zlib.crc32(chunk[:-4]) != int.from_bytes(chunk[-4:]):
                raise ValueError(f"its {name.decode()} chunk has a wrong checksum")
        return self.body(name)

    def inflate(self, mode: str, packing: str) -> Array:
        data = self.required(b"IDAT")
        task = (data, mode, self.height, self.width, "zip", packing, self.is_interlaced)
        samples = decode_whole(*task, fill=(_UNWRITTEN,) * len(mode))
        # Pillow stops without complaint if the stream ends between two rows.
        may_be_short = (samples[-2:] == _UNWRITTEN).all(axis=2).any()
        if may_be_short and not np.array_equal(samples, decode_whole(*task)):
            raise MissingPixelsError
        return samples


def read_header(file: bytes) -> Header:
    png = _Png(file)
    return Header(png.height, png.width, png.channels, exif_orientation(png.body(b"eXIf")))


def decode(file: bytes, request: PixelRequest) -> Raster:
    png = _Png(file)
    if png.bits == 16:
        return Raster(_deep_samples(png), 65535, Luma(_LUMA_WEIGHTS, 1 << 14, 15))
    suffix = f";{png.bits}" if png.bits < 8 else ""
    if request.wants_ids and (png.colour_type == _PALETTE or png.bits < 8):
        samples = png.inflate("P", f"P{suffix}")
    elif png.colour_type == _PALETTE:
        palette = np.frombuffer(png.required(b"PLTE"), np.uint8).reshape(-1, 3)
        samples = colour.looked_up(png.inflate("P", f"P{suffix}"), palette)
    elif png.bits < 8:
        samples = png.inflate("P", f"P{suffix}") * (255 // (2**png.bits - 1))
    else:
        samples = png.inflate(_MODES[png.channels], _MODES[png.channels])
    return Raster(samples, 255, Luma(_LUMA_WEIGHTS, 0, 15))


def _deep_samples(png: _Png) -> Array:
    """Returns 16-bit samples. Pillow holds four bytes a pixel, so wider ones take two passes."""
    if mode := _MODES.get(2 * png.channels):
        return png.inflate(mode, mode).view(">u2").astype(np.uint16)
    mode = _MODES[png.channels]
    high, low = (png.inflate(mode, f"{mode};16{order}") for order in "BL")
    return high.astype(np.uint16) << 8 | low

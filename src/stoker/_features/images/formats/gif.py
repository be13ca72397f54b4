"""The first frame of a GIF, as RGB. Transparency is ignored, as in a PNG with a palette."""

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
    Tile,
    decode_tiles,
)

SIGNATURE = re.compile(rb"GIF8[79]a")

_EXTENSION, _FRAME, _TRAILER = b"!", b",", b";"
_GRAPHIC_CONTROL = b"\xf9"
_HAS_PALETTE, _IS_INTERLACED = 0x80, 0x40


class _Gif:
    def __init__(self, file: bytes) -> None:
        self._file, self._position = file, 6
        self.palette: Array = np.arange(256, dtype=np.uint8)[:, None].repeat(3, axis=1)
        self.background = 0  # the index of what the frame leaves uncovered
        width, height, flags = self._read("HHB2x")
        self._read_palette(flags)
        while (kind := self._take(1)) != _FRAME:
            if kind == _TRAILER:
                raise ValueError("it holds no image")
            if kind == _EXTENSION:
                label, blocks = self._take(1), self._blocks()
                if label == _GRAPHIC_CONTROL and len(blocks) > 4 and blocks[1] & 1:
                    self.background = blocks[4]
        left, top, frame_width, frame_height, flags = self._read("4HB")
        self._read_palette(flags)
        right, bottom = left + frame_width, top + frame_height
        self.height, self.width = max(height, bottom), max(width, right)
        arguments = (*self._read("B"), bool(flags & _IS_INTERLACED), -1)
        self.tile = Tile("gif", (left, top, right, bottom), 0, arguments)
        self.data = self._blocks()

    def _take(self, count: int) -> bytes:
        self._position += count
        if self._position > len(self._file):
            raise CutShortError
        return self._file[self._position - count : self._position]

    def _read(self, format: str) -> tuple[int, ...]:
        return struct.unpack(f"<{format}", self._take(struct.calcsize(f"<{format}")))

    def _read_palette(self, flags: int) -> None:
        if flags & _HAS_PALETTE:
            self.palette = np.frombuffer(self._take(6 << (flags & 7)), np.uint8).reshape(-1, 3)

    def _blocks(self) -> bytes:
        """A run of blocks, each with its length."""
        start = self._position
        while length := self._take(1)[0]:
            self._position += length
        return self._file[start : self._position]


def read_header(file: bytes) -> Header:
    gif = _Gif(file)
    return Header(gif.height, gif.width, 3)


def decode(file: bytes, request: PixelRequest) -> Raster:
    gif = _Gif(file)
    left, top, right, bottom = gif.tile.box
    if left == right or top == bottom:
        raise ValueError("its first frame is empty")
    size = gif.height, gif.width
    indices = decode_tiles(gif.data, "P", *size, [gif.tile], gif.background)
    return Raster(indices if request.wants_ids else colour.looked_up(indices, gif.palette))

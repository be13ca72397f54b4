"""What the formats' modules take and return, and their ways into Pillow and imagecodecs.

Pillow's `open` and `load` obey settings that belong to the user's program: the list of plugins,
`MAX_IMAGE_PIXELS` and `LOAD_TRUNCATED_IMAGES`. Its codecs do not, so they are driven directly.
Every use of a private part of Pillow is in this module.
"""

import ctypes
import importlib
import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._util.lazy import how_to_install

# By EXIF's orientation: whether the upright image's H and W run against the stored ones.
REVERSED_AXES = np.array([[turn in (3, 4, 7, 8), turn in (2, 3, 6, 7)] for turn in range(9)])


class Header(NamedTuple):
    """An image as it is stored. A palette counts as the channels of its entries."""

    height: int
    width: int
    channels: int
    orientation: int = 1  # EXIF's 1 to 8
    pages: int = 1  # not counting previews


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int


class PixelRequest(NamedTuple):
    """What a format's decoder needs to know of its caller."""

    is_grey: bool = False  # colour will be dropped, so it need not be decoded
    is_deep: bool = False  # samples must not be narrowed to 8 bits
    accepts_damage: bool = False  # that does not stop the decoding
    wants_all_pages: bool = False  # as channels
    wants_ids: bool = False  # the stored numbers: a palette's indices, unscaled and not inverted


class Luma(NamedTuple):
    """Grey in fixed point: (weights · RGB + bias) >> bits."""

    weights: tuple[int, int, int]
    bias: int
    bits: int


class Raster(NamedTuple):
    """A whole image as it is stored, in HWC: grey or RGB first, then any other channels."""

    samples: Array
    peak: int = 255  # the value of white
    luma: Luma | None = None  # None: grey is computed in floating point
    is_from_palette: bool = False  # so its type says nothing of the image's depth
    is_lossy: bool = False  # as far as the file's header tells


class DamageError(ValueError):
    """A file decodes, but its data shows that the pixels would be wrong."""

    def __init__(self, sign: str) -> None:
        super().__init__(
            f"its data is damaged ({sign}), so pixels would be wrong; to decode it anyway, pass "
            "`accept_damage=True`"
        )


class CutShortError(ValueError):
    def __init__(self) -> None:
        super().__init__("it is cut short")


if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile


_OUT_OF_MEMORY = -9


class Tile(NamedTuple):
    """Pillow's description of a codec's task."""

    codec: str
    box: tuple[int, int, int, int]
    offset: int
    arguments: tuple[Any, ...]


class MissingPixelsError(ValueError):
    def __init__(self) -> None:
        super().__init__("its data ends before its last pixel")


def imagecodecs() -> ModuleType | None:
    try:
        return importlib.import_module("imagecodecs")
    except ImportError:
        return None


def require_imagecodecs(purpose: str) -> ModuleType:
    if codecs := imagecodecs():
        return codecs
    raise ValueError(f"{purpose} needs the imagecodecs package; {how_to_install('imagecodecs')}")


def open_with(plugin: str, file: bytes) -> "ImageFile":
    """Parses a header with one of Pillow's plugins."""
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")(io.BytesIO(file))


def tiles_of(image: "ImageFile") -> list[Tile]:
    return [Tile(*tile) for tile in image.tile]  # type: ignore[arg-type]


def decode_tiles(
    file: bytes, mode: str, height: int, width: int, tiles: Iterable[Tile], fill: Any = 0
) -> Array:
    """Runs codecs over an image that starts out as `fill`, and returns it in HWC."""
    from PIL import Image

    image = Image.new(mode, (width, height), fill)
    for tile in tiles:
        _run_codec(file, image, tile)
    return np.atleast_3d(np.asarray(image))


def decode_whole(
    stream: bytes, mode: str, height: int, width: int, codec: str, *arguments: Any, fill: Any = 0
) -> Array:
    tile = Tile(codec, (0, 0, width, height), 0, arguments)
    return decode_tiles(stream, mode, height, width, [tile], fill)


def _run_codec(file: bytes, image: "Image", tile: Tile) -> None:
    from PIL import Image, ImageFile

    decoder = Image._getdecoder(image.mode, tile.codec, tile.arguments)
    try:
        decoder.setimage(image.im, tile.box)
        if decoder.pulls_fd:
            stream = io.BytesIO(file)
            stream.seek(tile.offset)
            decoder.setfd(stream)
            consumed, status = decoder.decode(b"")
        else:
            consumed, status = decoder.decode(memoryview(file)[tile.offset :])
    finally:
        decoder.cleanup()
    if status == _OUT_OF_MEMORY:
        raise MemoryError
    if status < 0:
        reason = ImageFile.ERRORS.get(status, f"error {status}")
        raise ValueError(f"its data is damaged or of an unsupported kind (Pillow: {reason})")
    if consumed >= 0:
        raise MissingPixelsError


def first_webp_frame(file: bytes) -> Array:
    """Returns the first frame of a WebP file, in RGBA."""
    decoder = importlib.import_module("PIL._webp").WebPAnimDecoder(file)
    width, height = decoder.get_info()[0]
    return np.frombuffer(decoder.get_next()[0], np.uint8).reshape(height, width, 4)


@cache
def webp_decoder_address() -> int:
    """Returns the address of `WebPDecode` in Pillow's libwebp, or zero if it hides that."""
    with suppress(ImportError, OSError, AttributeError):
        library = ctypes.CDLL(importlib.import_module("PIL._webp").__file__)
        # This fails unless the library has the layout that the kernel knows.
        is_known = library.WebPInitDecoderConfigInternal(ctypes.create_string_buffer(256), 0x0200)
        if is_known and sys.maxsize > 2**32:
            return ctypes.cast(library.WebPDecode, ctypes.c_void_p).value or 0
    return 0

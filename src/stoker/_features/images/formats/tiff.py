"""TIFF and BigTIFF: the first page, or all of them as channels."""

import struct
from functools import cache
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._features.images.formats import colour, tags
from stoker._features.images.formats.model import (
    CutShortError,
    Header,
    MissingPixelsError,
    PixelRequest,
    Raster,
    decode_tiles,
    imagecodecs,
    open_with,
    require_imagecodecs,
    tiles_of,
)

SIGNATURE = tags.SIGNATURE

_ROLE, _WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 254, 256, 257, 258, 259, 262
_SAMPLES, _PLANAR, _COLOUR_MAP, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 277, 284, 320, 338, 339
_OFFSETS_AND_SIZES = ((273, 279), (324, 325))  # of strips, and of tiles

_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _MASK, _CMYK, _YCBCR = range(7)
_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3
_PLAIN_ALPHA = 2
_IS_AUXILIARY = 0b101  # of a page's role: a preview, or another page's transparency
_UNCOMPRESSED, _FAX_COMPRESSIONS, _JPEG_COMPRESSIONS = 1, (2, 3, 4), (6, 7)
_PILLOW_COMPRESSIONS = (_UNCOMPRESSED, 2, 3, 4, 5, 6, 7, 8, 32773, 32946)


class _Tiff:
    def __init__(self, file: bytes, directory: tags.Directory) -> None:
        self.directory = directory
        if not directory.is_whole:
            raise CutShortError
        for offsets, sizes in _OFFSETS_AND_SIZES:
            pieces = zip(directory.values(offsets), directory.values(sizes), strict=False)
            if any(offset + size > len(file) for offset, size in pieces):
                raise CutShortError
        self.height, self.width = directory.value(_HEIGHT), directory.value(_WIDTH)
        self.samples, self.bits = directory.value(_SAMPLES, 1), directory.value(_BITS, 1)
        self.compression = directory.value(_COMPRESSION, _UNCOMPRESSED)
        self.photometric = directory.value(_PHOTOMETRIC, self._likely_photometric())
        self.sample_format = directory.value(_SAMPLE_FORMAT, _UNSIGNED)
        self.is_planar = directory.value(_PLANAR, 1) == 2 and self.samples > 1
        self.is_little_endian = file.startswith(b"II")

    def _likely_photometric(self) -> int:
        """Guesses the photometric interpretation, for the writers that leave the tag out."""
        if self.directory.values(_COLOUR_MAP):
            return _PALETTE
        if self.compression in _FAX_COMPRESSIONS:
            return _WHITE_IS_ZERO
        if self.samples == 3 and self.compression in _JPEG_COMPRESSIONS:
            return _YCBCR
        return _RGB if self.samples in (3, 4) else _GREY

    @property
    def shape_and_type(self) -> tuple[int, ...]:
        return self.height, self.width, self.channels, self.bits, self.sample_format

    @property
    def channels(self) -> int:
        if self.photometric >= _YCBCR:
            return 3
        return self.samples + 2 * (self.photometric == _PALETTE)

    def plain_tags(self) -> dict[int, int]:
        """The values with which no library turns, inverts or blends the samples."""
        changes = {tags.ORIENTATION: 1, _EXTRA_SAMPLES: _PLAIN_ALPHA, _PLANAR: 1 + self.is_planar}
        changes[_PHOTOMETRIC] = self.photometric
        if self.photometric in (_WHITE_IS_ZERO, _MASK):
            changes[_PHOTOMETRIC] = _GREY
        elif self.photometric == _CMYK:
            changes[_PHOTOMETRIC] = _RGB if self.samples >= 3 else _GREY
        return changes

    def suits_pillow(self, may_narrow: bool) -> bool:
        """Whether Pillow decodes this page correctly. It opens more kinds, but gets some wrong."""
        if self.compression not in _PILLOW_COMPRESSIONS or self.photometric > _YCBCR:
            return False
        if self.photometric == _YCBCR:
            return self.bits == 8 and self.compression != _UNCOMPRESSED
        kind = (self.sample_format, self.bits, self.samples)
        if kind == (_FLOAT, 32, 1):
            return self.is_little_endian
        if self.sample_format != _UNSIGNED or self.samples > 4:
            return False
        if self.samples == 1:
            return self.bits in (1, 2, 4, 8) or (self.bits == 16 and self.photometric != _PALETTE)
        if self.samples == 2:
            return self.bits == 8 and not self.is_planar
        if self.photometric not in (_RGB, _CMYK):
            return False
        return self.bits == 8 or (self.bits == 16 and may_narrow and not self.is_planar)


def _pages(file: bytes) -> tuple[list[tags.Directory], bool]:
    """The directories that are neither previews nor transparency, and whether some are lost."""
    found, is_broken = {(last := tags.Directory(file)).start: last}, False
    try:
        while last.next_start and last.next_start not in found:
            last = tags.Directory(file, last.next_start)
            if not (last.is_whole and _area(last)):
                raise CutShortError
            found[last.start] = last
    except (CutShortError, struct.error):
        is_broken = True
    pages = [page for page in found.values() if not page.value(_ROLE, 0) & _IS_AUXILIARY]
    pages = pages or [*found.values()]
    # A scanner's pages differ a little, so the first gives way only to a far larger one.
    largest = max(map(_area, pages))
    least = next(area for area in map(_area, pages) if 2 * area >= largest)
    return [page for page in pages if _area(page) >= least], is_broken


def _area(page: tags.Directory) -> int:
    return page.value(_HEIGHT, 0) * page.value(_WIDTH, 0)


def read_header(file: bytes) -> Header:
    pages, is_broken = _pages(file)
    tiff, count = _Tiff(file, pages[0]), len(pages) + is_broken
    return Header(tiff.height, tiff.width, tiff.channels, tiff.directory.orientation, pages=count)


def decode(file: bytes, request: PixelRequest) -> Raster:
    directories, is_broken = _pages(file)
    if is_broken and request.wants_all_pages:
        raise CutShortError
    pages = [_Tiff(file, page) for page in directories[: None if request.wants_all_pages else 1]]
    if len({page.shape_and_type for page in pages}) > 1:
        raise ValueError("its pages differ in size, channels or type, so they cannot be channels")
    edits = [(page.directory, page.plain_tags()) for page in pages]
    plain = tags.with_directories(file, edits, _PHOTOMETRIC)
    may_narrow = not request.is_deep and imagecodecs() is None
    opened = cache(lambda: open_with("Tiff", plain))
    rasters = []
    for number, page in enumerate(pages):
        if page.suits_pillow(may_narrow):
            opened().seek(number)
            samples, peak = _with_pillow(plain, opened(), page)
        else:
            samples, peak = _with_imagecodecs(plain, number, page)
        rasters.append(_interpreted(samples, peak, page, request.wants_ids))
    if len(rasters) == 1:
        return rasters[0]
    return rasters[0]._replace(samples=np.dstack([raster.samples for raster in rasters]))


def _interpreted(samples: Array, peak: int, tiff: _Tiff, wants_ids: bool) -> Raster:
    if samples.dtype.kind == "b":
        samples = samples.astype(np.uint8)
    if wants_ids:
        is_stretched = tiff.bits < 8 and peak == 255 and tiff.photometric != _PALETTE  # by Pillow
        samples = samples // (255 // (2**tiff.bits - 1)) if is_stretched else samples
    elif tiff.photometric == _PALETTE:
        return _with_palette(samples, peak, tiff)
    elif tiff.photometric == _WHITE_IS_ZERO:
        samples = np.dstack([peak - samples[..., :1], samples[..., 1:]])
    elif tiff.photometric == _CMYK and tiff.samples >= 4:
        rgba = colour.from_inks(samples[..., :4], peak, rounds=False)
        samples = rgba if tiff.samples == 4 else np.dstack([rgba, samples[..., 4:]])
    return Raster(samples, peak, is_lossy=tiff.compression in _JPEG_COMPRESSIONS)


def _with_pillow(file: bytes, image: Any, tiff: _Tiff) -> tuple[Array, int]:
    tiles = tiles_of(image)
    covered = sum((right - left) * (bottom - top) for _, (left, top, right, bottom), *_ in tiles)
    planes = tiff.samples if tiff.is_planar and tiles[0].codec == "raw" else 1
    if covered < tiff.height * tiff.width * planes:
        raise MissingPixelsError
    samples = decode_tiles(file, image.mode, tiff.height, tiff.width, tiles)
    if samples.dtype.kind == "b":
        return samples.view(np.uint8), 255
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    return samples, colour.peak_of(samples.dtype)


def _with_imagecodecs(file: bytes, page: int, tiff: _Tiff) -> tuple[Array, int]:
    codecs = require_imagecodecs(
        f"this kind of TIFF ({tiff.samples} × {tiff.bits} bits, compression {tiff.compression})"
    )
    if tiff.photometric >= _YCBCR:
        return codecs.tiff_decode(file, index=page, asrgb=True)[..., :3], 255
    samples = np.atleast_3d(codecs.tiff_decode(file, index=page))
    if tiff.is_planar and samples.shape == (tiff.samples, tiff.height, tiff.width):
        samples = np.moveaxis(samples, 0, 2)
    if samples.shape != (tiff.height, tiff.width, tiff.samples) or samples.dtype.kind == "c":
        raise ValueError(f"it holds {samples.dtype} of shape {list(samples.shape)}, not an image")
    if samples.dtype.kind == "f":
        return samples, 1
    return samples, colour.peak_of_bits(tiff.bits, tiff.sample_format == _SIGNED)


def _with_palette(samples: Array, peak: int, tiff: _Tiff) -> Raster:
    if tiff.bits > 16:
        raise ValueError(f"a palette cannot have {tiff.bits}-bit indices")
    palette = np.array(tiff.directory.values(_COLOUR_MAP), np.uint16).reshape(3, -1).T
    if not len(palette):
        raise ValueError("it lacks its palette")
    if palette.max() < 256:  # old writers stored 8-bit colours
        palette *= 257
    alpha = colour.rescaled(samples[..., 1:], peak, palette.dtype)
    return Raster(
        np.dstack([colour.looked_up(samples, palette), alpha]), 65535, is_from_palette=True
    )

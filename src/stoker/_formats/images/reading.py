"""Recognises a file's format by its content, and carries it from bytes to the pixels asked for."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALIImageType
from stoker._formats.images import avif, bmp, colour, gif, jpeg, jpeg2000, png, pnm, tiff, webp
from stoker._formats.images.jpeg_markers import read_preamble
from stoker._formats.images.model import (
    REVERSED_AXES,
    CutShortError,
    Header,
    Raster,
    Region,
    Request,
)

_LARGEST_EXTENT = 2**31 - 1


class _Format(Protocol):
    SIGNATURE: re.Pattern[bytes]

    def read_header(self, file: bytes) -> Header: ...
    def decode(self, file: bytes, request: Request) -> Raster: ...


_FORMATS: dict[str, _Format] = {
    "JPEG": jpeg,
    "PNG": png,
    "TIFF": tiff,
    "JPEG 2000": jpeg2000,
    "BMP": bmp,
    "PNM": pnm,
    "WebP": webp,
    "GIF": gif,
    "AVIF": avif,
}


def read_header(encoded: Array) -> Header:
    with _recognised(encoded) as (format, file):
        header = format.read_header(file)
        if not all(0 < extent <= _LARGEST_EXTENT for extent in header[:3]):
            raise ValueError(f"its header states an impossible shape, {list(header[:3])}")
        return header


def decode(
    encoded: Array,
    region: Region,
    orientation: int,
    colours: DALIImageType,
    dtype: DType,
    warn: Callable[[str], None],
    halvings: int = 0,
) -> Array:
    """A region of the image after it is halved and then turned by `orientation`, in HWC."""
    request = Request(colours is DALIImageType.GRAY, dtype.itemsize > 1, warn)
    with _recognised(encoded) as (format, file):
        raster = format.decode(file, request)
    top, left, height, width = region
    whole = _shrunk(raster.samples, 1 << halvings) if halvings else raster.samples
    samples = _turned(whole, orientation)[top : top + height, left : left + width]
    return colour.convert(raster._replace(samples=samples), colours, dtype)


def kind_of(encoded: Array) -> str:
    """In a few words, of a file that decodes, but not natively."""
    if (name := _format_name(encoded[:256].tobytes())) != "JPEG":
        return f"{name}, not JPEG"
    frame = read_preamble(encoded.tobytes()).frame
    traits = {
        "lossless": frame.is_lossless,
        "arithmetic-coded": frame.is_arithmetic,
        f"{frame.bits}-bit": frame.bits != 8,
        "CMYK": frame.components == 4,
        "progressive": frame.is_progressive,
    }
    return f"{next(filter(traits.get, traits), 'unusual or damaged')} JPEG"


@contextmanager
def _recognised(encoded: Array) -> Iterator[tuple[_Format, bytes]]:
    """Yields the file's format and bytes, and explains whatever goes wrong in reading it."""
    file = encoded.tobytes()
    name = _format_name(file)
    try:
        yield _FORMATS[name], file
    except struct.error as error:  # a field that lies past the end
        raise ValueError(f"cannot read this {name} file: {CutShortError()}") from error
    except (
        ArithmeticError,
        ValueError,
        OSError,
        SyntaxError,
        RuntimeError,
        LookupError,
        TypeError,
    ) as error:
        raise ValueError(f"cannot read this {name} file: {error}") from error


def _format_name(file: bytes) -> str:
    if not file:
        raise ValueError("the file is empty")
    for name, format in _FORMATS.items():
        if format.SIGNATURE.match(file):
            return name
    raise ValueError(
        f"the file is not an image in a known format ({', '.join(_FORMATS)}); "
        f"it begins with {file[:16]!r}"
    )


def _shrunk(samples: Array, factor: int) -> Array:
    """The means of squares, as a JPEG's smaller transforms give them."""
    height, width, channels = samples.shape
    padded = np.pad(samples, [(0, -height % factor), (0, -width % factor), (0, 0)], "edge")
    squares = padded.reshape(len(padded) // factor, factor, -1, factor, channels)
    return np.rint(squares.mean(axis=(1, 3))).astype(samples.dtype)


def _turned(samples: Array, orientation: int) -> Array:
    if orientation >= 5:
        samples = samples.swapaxes(0, 1)
    down, across = np.where(REVERSED_AXES[orientation], -1, 1)
    return samples[::down, ::across]

"""Recognises a file's format by its content, and carries it from bytes to the pixels asked for."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALIImageType
from stoker._features.images.formats import (
    avif,
    bmp,
    colour,
    gif,
    jpeg,
    jpeg2000,
    png,
    pnm,
    tiff,
    webp,
)
from stoker._features.images.formats.colour import MaskOptions, ids_of, require_narrowable
from stoker._features.images.formats.jpeg import read_preamble
from stoker._features.images.formats.model import (
    REVERSED_AXES,
    CutShortError,
    Header,
    PixelRequest,
    Raster,
    Region,
)

_LARGEST_EXTENT = 2**31 - 1


class _Format(Protocol):
    SIGNATURE: re.Pattern[bytes]

    def read_header(self, file: bytes) -> Header: ...
    def decode(self, file: bytes, request: PixelRequest) -> Raster: ...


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
_DECLINED = {"PNG": "interlaced or narrowed PNG", "WebP": "animated WebP"}
# Pictures that people have and that are not decoded. A DICOM file may begin with anything.
_FOREIGN = {
    "DICOM": rb".{128}DICM",
    "HEIC (HEIF)": rb"....ftyp(?:he[iv][cxms]|mif1|msf1)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?R(?:ADIANCE|GBE)",
    "Photoshop": rb"8BPS",
    "PDF": rb"%PDF-",
}


class DecodeOptions(NamedTuple):
    """The user's choices, without which some files would be refused."""

    may_narrow: bool = False  # to 8 bits, whatever that loses
    accepts_damage: bool = False
    wants_all_pages: bool = False


_DEFAULTS = DecodeOptions()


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
    choices: DecodeOptions = _DEFAULTS,
    halvings: int = 0,
) -> Array:
    """A region of the image after it is halved and then turned by `orientation`, in HWC."""
    is_deep = dtype.itemsize > 1 or (colours is DALIImageType.ANY_DATA and not choices.may_narrow)
    request = PixelRequest(
        colours is DALIImageType.GRAY, is_deep, choices.accepts_damage, choices.wants_all_pages
    )
    with _recognised(encoded) as (format, file):
        raster = format.decode(file, request)
    if dtype.itemsize == 1 and not choices.may_narrow:
        require_narrowable(raster, colours)
    whole = _shrunk(raster.samples, 1 << halvings) if halvings else raster.samples
    samples = _cut(whole, orientation, region)
    return colour.convert(raster._replace(samples=samples), colours, dtype)


def decode_mask(
    encoded: Array, region: Region, orientation: int, options: MaskOptions, all_pages: bool
) -> Array:
    """A region of the ids after they are turned by `orientation`, in HWC."""
    request = PixelRequest(
        is_deep=True, wants_all_pages=all_pages, wants_ids=options.palette is None
    )
    with _recognised(encoded) as (format, file):
        raster = format.decode(file, request)
        pages = format.read_header(file).pages if all_pages else 1
    return _cut(ids_of(raster, pages, options), orientation, region)


def kind_of(encoded: Array) -> str:
    """Returns a few words on the kind of a file that decodes, but not natively."""
    if (name := _format_name(encoded[:256].tobytes())) != "JPEG":
        return _DECLINED.get(name, f"{name}, which only a library decodes")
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
        _refuse_foreign(file)
        raise ValueError(f"cannot read this {name} file: {CutShortError()}") from error
    except (
        ArithmeticError,
        ValueError,
        OSError,
        SyntaxError,
        RuntimeError,
        LookupError,
        TypeError,
        EOFError,
    ) as error:
        if name == "TIFF":
            _refuse_foreign(file)
        raise ValueError(f"cannot read this {name} file: {error}") from error


def _format_name(file: bytes) -> str:
    if not file:
        raise ValueError("the file is empty")
    for name, format in _FORMATS.items():
        if format.SIGNATURE.match(file):
            return name
    _refuse_foreign(file)
    raise ValueError(
        f"the file is not an image in a known format ({', '.join(_FORMATS)}); "
        f"it begins with {file[:16]!r}"
    )


def _refuse_foreign(file: bytes) -> None:
    for name, signature in _FOREIGN.items():
        if re.match(signature, file, re.DOTALL):
            raise ValueError(
                f"it is a {name} file, and that format is not decoded; convert it to one of "
                f"{', '.join(_FORMATS)}, or decode it with its own library in `readers.dataset`"
            )


def _shrunk(samples: Array, factor: int) -> Array:
    """The means of squares, as a JPEG's smaller transforms give them."""
    height, width, channels = samples.shape
    padded = np.pad(samples, [(0, -height % factor), (0, -width % factor), (0, 0)], "edge")
    squares = padded.reshape(len(padded) // factor, factor, -1, factor, channels)
    return np.rint(squares.mean(axis=(1, 3))).astype(samples.dtype)


def _cut(samples: Array, orientation: int, region: Region) -> Array:
    """The region of the turned image."""
    top, left, height, width = region
    if orientation >= 5:
        samples = samples.swapaxes(0, 1)
    down, across = np.where(REVERSED_AXES[orientation], -1, 1)
    return samples[::down, ::across][top : top + height, left : left + width]

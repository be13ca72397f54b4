"""FITS images, through astropy."""

import gzip
import io
import math
import zlib
from collections.abc import Sequence
from typing import IO, Any, cast

import numpy as np

from stoker._core.arrays import Array
from stoker._formats import limits, storage
from stoker._formats.extras import import_extra


def library() -> Any:
    return import_extra("astropy.io.fits", "fits", "reading FITS files")


def read_images(source: str | Array, numbers: Sequence[int]) -> list[Array]:
    """The images in those HDUs, which count from 1, of a local file or of a file's bytes."""
    with _opened(source) as file:
        try:
            with library().open(file, memmap=False, lazy_load_hdus=False) as units:
                return [_image(units, number) for number in numbers]
        except (OSError, EOFError, TypeError, KeyError, IndexError, zlib.error) as error:
            raise ValueError(f"it is cut short, damaged, or not a FITS file: {error}") from None


def _opened(source: str | Array) -> IO[bytes]:
    if isinstance(source, str):
        storage.status(source)  # refuses a named pipe, which would wait for a writer
        return open(source, "rb")
    file = io.BytesIO(source.data)
    # Of its own accord, astropy unpacks only what is on disk.
    return cast(IO[bytes], gzip.open(file)) if bytes(file.getbuffer()[:2]) == b"\x1f\x8b" else file


def _image(units: Any, number: int) -> Array:
    if number > len(units):
        raise ValueError(f"it has no HDU {number}, only {len(units)}; see `hdu_indices`")
    unit = units[number - 1]
    if not unit.is_image or not unit.shape:
        images = [place + 1 for place, each in enumerate(units) if each.is_image and each.shape]
        raise ValueError(f"HDU {number} has no image; those that have are {images}")
    size = math.prod(unit.shape) * abs(unit.header["BITPIX"]) // 8
    limits.RECORD_BYTES.check(size, f"HDU {number} states {{}}")
    try:
        data = unit.data
    except (ValueError, MemoryError) as error:
        raise ValueError(f"HDU {number} is cut short or damaged: {error}") from None
    return np.ascontiguousarray(data, data.dtype.newbyteorder("="))

"""FITS images, through astropy."""

import gzip
import io
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from stoker._core.batch import Array
from stoker._formats import storage
from stoker._formats.extras import import_extra


def library() -> Any:
    return import_extra("astropy.io.fits", "fits", "reading FITS files")


def read_images(path: str, numbers: Sequence[int]) -> list[Array]:
    """The images in those HDUs, which count from 1."""
    with _opened(path) as file:
        try:
            with library().open(file, memmap=False, lazy_load_hdus=False) as units:
                return [_image(units, number) for number in numbers]
        except (OSError, EOFError, TypeError, KeyError, IndexError) as error:
            raise ValueError(f"it is cut short, damaged, or not a FITS file: {error}") from None


def _opened(path: str) -> IO[bytes]:
    if not storage.is_url(path):
        storage.status(path)  # refuses a named pipe, which would wait for a writer
        return open(path, "rb")
    contents = storage.read(path)  # astropy unpacks only what is on disk
    return io.BytesIO(gzip.decompress(contents) if contents[:2] == b"\x1f\x8b" else contents)


def _image(units: Any, number: int) -> Array:
    if number > len(units):
        raise ValueError(f"it has no HDU {number}, only {len(units)}; see `hdu_indices`")
    unit = units[number - 1]
    if not unit.is_image or not unit.shape:
        images = [place + 1 for place, each in enumerate(units) if each.is_image and each.shape]
        raise ValueError(f"HDU {number} has no image; those that have are {images}")
    try:
        data = unit.data
    except (ValueError, MemoryError) as error:
        raise ValueError(f"HDU {number} is cut short or damaged: {error}") from None
    return np.ascontiguousarray(data, data.dtype.newbyteorder("="))

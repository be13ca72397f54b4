"""AVIF; of a sequence, the first frame. No header says that a file is lossless."""

import re
from types import ModuleType
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._formats import limits
from stoker._formats.images import colour, libraries
from stoker._formats.images.model import Header, Raster, Request
from stoker._formats.images.tags import exif_orientation

SIGNATURE = re.compile(rb"....ftyp(?:....){0,16}?avi[fs]", re.DOTALL)

_CODEC_FLAGS = re.compile(rb"av1C\x81.(.)", re.DOTALL)
_IS_DEEP, _HAS_12_BITS = 0x40, 0x20


def read_header(file: bytes) -> Header:
    image = libraries.open_with("Avif", file)
    # Pillow reports the file's own rotation and mirroring as EXIF.
    orientation = exif_orientation(image.info.get("exif", b""))
    return Header(image.height, image.width, len(image.mode), orientation)


def decode(file: bytes, request: Request) -> Raster:
    image, bits = libraries.open_with("Avif", file), _depth(file)
    if bits == 8 or not (request.is_deep or libraries.imagecodecs()):
        # This plugin's `load` decodes by itself, and raises whatever Pillow's settings are.
        return Raster(np.atleast_3d(np.asarray(image)), is_lossy=True)
    codecs = libraries.require_imagecodecs(f"{bits}-bit AVIF at full depth")
    samples = _first_frame(codecs, file, image)
    if samples.shape[2] < 3 <= len(image.mode):  # Pillow calls some grey images RGB
        samples = np.dstack([samples[..., :1], samples[..., :1], samples])
    peak = min(colour.peak_of_bits(bits), colour.peak_of(samples.dtype))
    return Raster(samples, peak, is_lossy=True)


def _first_frame(codecs: ModuleType, file: bytes, image: Any) -> Array:
    """Asking imagecodecs for one frame of a deep sequence crashes the process.

    Under the brand of a still image, libavif reads the primary item, which is the first frame. A
    sequence that has none is decoded whole.
    """
    still = file[:8] + b"avif" + file[12:]
    frames = libraries.open_with("Avif", still).n_frames  # type: ignore[attr-defined]
    if frames > 1:
        limits.IMAGE_PIXELS.check(frames * image.height * image.width, "its frames have {}")
    return codecs.avif_decode(still).reshape(frames, image.height, image.width, -1)[0]


def _depth(file: bytes) -> int:
    """Of the first deep image in the file, which may also hold thumbnails and gain maps."""
    for (flags,) in _CODEC_FLAGS.findall(file):
        if flags & _IS_DEEP:
            return 12 if flags & _HAS_12_BITS else 10
    return 8

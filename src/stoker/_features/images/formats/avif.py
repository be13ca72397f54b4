"""AVIF; of a sequence, the first frame. No header says that a file is lossless."""

import re
from types import ModuleType
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._features.images.formats import colour
from stoker._features.images.formats.model import (
    Header,
    PixelRequest,
    Raster,
    imagecodecs,
    open_with,
    require_imagecodecs,
)
from stoker._features.images.formats.tags import exif_orientation
from stoker._io import limits

SIGNATURE = re.compile(rb"....ftyp(?:....){0,16}?avi[fs]", re.DOTALL)

_CODEC_FLAGS = re.compile(rb"av1C\x81.(.)", re.DOTALL)
_IS_DEEP, _HAS_12_BITS = 0x40, 0x20


def read_header(file: bytes) -> Header:
    image = open_with("Avif", file)
    # Pillow reports the file's own rotation and mirroring as EXIF.
    orientation = exif_orientation(image.info.get("exif", b""))
    return Header(image.height, image.width, len(image.mode), orientation)


def decode(file: bytes, request: PixelRequest) -> Raster:
    image, bits = open_with("Avif", file), _depth(file)
    if bits == 8 or not (request.is_deep or imagecodecs()):
        # This plugin's `load` decodes by itself, and raises whatever Pillow's settings are.
        return Raster(np.atleast_3d(np.asarray(image)), is_lossy=True)
    codecs = require_imagecodecs(f"{bits}-bit AVIF at full depth")
    samples = _first_frame(codecs, file, image)
    if samples.shape[2] < 3 <= len(image.mode):  # Pillow calls some grey images RGB
        samples = np.dstack([samples[..., :1], samples[..., :1], samples])
    peak = min(colour.peak_of_bits(bits), colour.peak_of(samples.dtype))
    return Raster(samples, peak, is_lossy=True)


def _first_frame(codecs: ModuleType, file: bytes, image: Any) -> Array:
    """Returns the first frame at full depth, by imagecodecs.

    Asking imagecodecs for one frame of a deep sequence crashes the process. Under the brand of a
    still image, libavif reads the primary item, which is the first frame. A sequence that has none
    is decoded whole.
    """
    still = file[:8] + b"avif" + file[12:]
    frames = open_with("Avif", still).n_frames  # type: ignore[attr-defined]
    if frames > 1:
        limits.IMAGE_PIXELS.check(frames * image.height * image.width, "its frames have {}")
    return codecs.avif_decode(still).reshape(frames, image.height, image.width, -1)[0]


def _depth(file: bytes) -> int:
    """Returns the bits of the first deep image, or 8. A file may hold thumbnails and gain maps."""
    for (flags,) in _CODEC_FLAGS.findall(file):
        if flags & _IS_DEEP:
            return 12 if flags & _HAS_12_BITS else 10
    return 8

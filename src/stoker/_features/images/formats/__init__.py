"""Reads image files through libraries. Importing this loads neither Pillow nor imagecodecs.

Each format's module has a `SIGNATURE`, a `read_header` and a `decode` to a `Raster`. It walks the
file's structure itself, since libraries let cut files pass, and leaves the pixels to a library.
"""

from stoker._features.images.formats.colour import OUTPUT_TYPES, MaskOptions, output_channels
from stoker._features.images.formats.model import (
    REVERSED_AXES,
    DamageError,
    Header,
    Region,
    webp_decoder_address,
)
from stoker._features.images.formats.reading import (
    DecodeOptions,
    decode,
    decode_mask,
    kind_of,
    read_header,
)

__all__ = [
    "OUTPUT_TYPES",
    "REVERSED_AXES",
    "DamageError",
    "DecodeOptions",
    "Header",
    "MaskOptions",
    "Region",
    "decode",
    "decode_mask",
    "kind_of",
    "output_channels",
    "read_header",
    "webp_decoder_address",
]

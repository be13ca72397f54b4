"""The records and declarations of the image kernels."""

import numpy as np

from stoker._core.enums import DALIImageType
from stoker._core.kernel import declare, record_type

RGB, BGR, GRAY, YCBCR, ANY_DATA = (image_type.value for image_type in DALIImageType)

# A plain file is of a common kind and ends in its end marker, so a GPU's decoders may have it.
OTHER_FILE, PLAIN_JPEG, PLAIN_JPEG_2000, UNENDED_JPEG = range(4)

HEADER = record_type("height", "width", "channels", "orientation", "kind")  # before any turning
READ_JPEG_HEADER_KERNEL = declare(
    __package__, "read_jpeg_header", None, cpu="jpeg.header.read_jpeg_header"
)
DECODE = record_type(
    *("top", "left", "height", "width", "channels", "orientation", "colours", "type"),
    "seek_cache",  # the address of a SEEK_CACHE, or zero
    "is_skipped",
    "halvings",  # of the image's size, rounding up, before the window is cut from it
    "is_damaged",  # set by the kernel, when that is why it declines the file
)
SEEK_CACHE = record_type("slots", "slot_count", "words", "capacity", "used")
SEEK_SLOT = record_type("claims", "first_key", "second_key", "count", "end")
DECODE_JPEG_KERNEL = declare(__package__, "decode_jpeg", DECODE, cpu="jpeg.decode.decode_jpeg")

BILINEAR, EDGE_AWARE, CHROMA_CORRELATED, GRADIENTS = range(4)
BAYER = record_type("height", "width", "type", "algorithm", "channels", "blue_y", "blue_x")
DEMOSAIC_KERNEL = declare(
    __package__, "demosaic", BAYER, reference="bayer.demosaic_pixels", cpu="bayer.demosaic"
)

# Each frame's planes are luma and two of chroma at half its size, with a margin at either end.
PLANE_MARGIN = 64
DISTORTION = record_type("height", "width", "padded_height", "padded_width", "frame_size")
DISTORTION_ROW = record_type(head=DISTORTION, steps=(np.int16, (2, 64)))
COMPRESS_KERNEL = declare(
    __package__,
    "compress",
    DISTORTION,
    reference="distortion.compress_blocks",
    cpu="distortion.compress",
)
EXPAND_KERNEL = declare(
    __package__, "expand", DISTORTION, reference="distortion.expand_pixels", cpu="distortion.expand"
)

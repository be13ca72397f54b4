"""The records and declarations of the image kernels."""

import numpy as np

from stoker._core.enums import DALIImageType
from stoker._core.kernel import declare, record_type

RGB, BGR, GRAY, YCBCR, ANY_DATA = (image_type.value for image_type in DALIImageType)

# A baseline JPEG has one scan and ends in its end marker, so a GPU's engine may have it.
OTHER_FILE, BASELINE_JPEG, OTHER_JPEG = range(3)

# The native code that may decode a file.
NO_CODEC, JPEG, PROGRESSIVE_JPEG, PNG, WEBP = range(5)

HEADER = record_type("height", "width", "channels", "orientation", "kind", "codec")  # as stored
READ_HEADER_KERNEL = declare(
    __package__, "read_image_header", None, cpu="headers.read_image_header"
)
DECODE = record_type(
    *("top", "left", "height", "width", "channels", "orientation", "colours", "type"),
    "seek_cache",  # the address of a CACHE, or zero
    "is_skipped",
    "halvings",  # of the image's size, rounding up, before the window is cut from it
    "is_damaged",  # set by the kernel, when that is why it declines the file
    "kernel",  # the address of this sample's decoder, or zero
    "helper",  # likewise: `read_jpeg_scans` for a progressive JPEG, and `WebPDecode` for a WebP
    "converter",  # likewise: `convert_row`, unless rows of bytes are written as they are
    "reducer",  # likewise: `reduce_jpeg_row`, if there are halvings
    *("pixel_cache", "whole_height", "whole_width"),  # a CACHE, and the upright image's size
    "entry",  # set by `decode_cached` as it declines: the address of an IMAGE_ENTRY to fill
    *("palette", "palette_size"),  # a mask's colours, as int32 of 0xRRGGBB
)
CACHE = record_type("slots", "slot_count", "words", "capacity", "used")
CACHE_SLOT = record_type("claims", "first_key", "second_key", "count", "end")
IMAGE_ENTRY = record_type("claims", "is_ready")  # the whole image follows
DECODE_CACHED_KERNEL = declare(__package__, "decode_cached", DECODE, cpu="dispatch.decode_cached")
DECODE_JPEG_KERNEL = declare(__package__, "decode_jpeg", DECODE, cpu="jpeg.decode.decode_jpeg")
DECODE_PNG_KERNEL = declare(__package__, "decode_png", DECODE, cpu="png.decode.decode_png")
DECODE_WEBP_KERNEL = declare(__package__, "decode_webp", DECODE, cpu="webp.decode_webp")
DECODE_IMAGE_KERNEL = declare(__package__, "decode_image", DECODE, cpu="dispatch.decode_image")
DECODE_MASK_KERNEL = declare(
    __package__, "decode_png_mask", DECODE, cpu="png.decode.decode_png_mask"
)

# Parts of those decoders, which most programs never need to compile.
READ_SCANS_KERNEL = declare(
    __package__, "read_jpeg_scans", None, cpu="jpeg.progressive.read_jpeg_scans"
)
REDUCE_ROW_KERNEL = declare(__package__, "reduce_jpeg_row", None, cpu="jpeg.dct.reduce_jpeg_row")
CONVERTED_ROW = record_type("target", "target_size", "start", "step", "pixels", "width")
CONVERT_ROW_KERNEL = declare(__package__, "convert_row", CONVERTED_ROW, cpu="output.convert_row")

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

PATCHES = record_type("channels", "height", "width", "side", "group", "repeats", "element_size")
PATCHIFY_KERNEL = declare(
    __package__, "patchify", PATCHES, reference="patches.patch_elements", cpu="patches.patchify"
)

"""The GPU's JPEG engine, through nvJPEG's C API: the records and the kernel's declaration."""

import numpy as np

from stoker._core.kernel import declare, record_type

# These are the library's functions that the kernel calls, without the prefix "nvjpeg".
FUNCTIONS = (
    *("DecodeParamsCreate", "DecodeParamsSetExifOrientation", "DecodeParamsSetOutputFormat"),
    *("DecodeParamsSetROI", "JpegStreamParseHeader", "DecodeBatchedSupportedEx"),
    *("DecodeBatchedInitialize", "DecodeBatchedEx"),
)
CHECK, DECODE = range(2)  # what the kernel is asked to do
CALL = record_type(
    *FUNCTIONS,
    *("handle", "format", "channels"),
    *("requests", "count"),  # of JPEG_REQUEST
    "settings",  # the address of `nvjpegDecodeParams_t`s, which are zero until they are first used
    *("parser", "verdicts"),  # for CHECK: an `nvjpegJpegStream_t`, and room for int64s
    *("state", "stream", "files", "sizes", "images"),  # for DECODE: the last three are its arrays
)
IMAGE = np.dtype([("channel", np.int64, 4), ("pitch", np.int64, 4)])  # `nvjpegImage_t`

DRIVE_NVJPEG_KERNEL = declare(__package__, "drive_nvjpeg", CALL, cpu="cpu.drive_nvjpeg")

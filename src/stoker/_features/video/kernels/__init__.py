"""The record and the declaration of the kernel that converts a frame."""

import numpy as np

from stoker._core.kernel import declare, record_type

LEVEL_BITS = 4  # of fraction in a level, which interpolating chroma gives
FRACTION_BITS = 14  # in a factor of the matrix

# The operands are the output, luma, blue chroma and red chroma. The output has three channels.
CONVERSION = record_type(
    *("top", "left", "height", "width"),  # the window, in the frame as it is stored
    *("origin", "row_step", "pixel_step"),  # where its pixels go, which may turn it
    *("frame_height", "frame_width"),
    "is_sited_left",  # 1 if halved chroma lies on the even columns, 0 if between two
    *("luma_pitch", "chroma_pitch", "chroma_step"),  # in bytes
    *("halves_y", "halves_x"),  # 1 if a sample of chroma covers two pixels, else 0
    matrix=(np.int64, (12,)),  # for each channel, three factors and an offset
)
MATRIX_OFFSET = CONVERSION.itemsize - 8 * 12
CONVERT_FRAME_KERNEL = declare(
    __package__,
    "convert_frame",
    CONVERSION,
    reference="convert.convert_pixels",
    cpu="convert.convert_frame",
)

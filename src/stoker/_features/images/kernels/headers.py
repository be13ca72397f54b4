"""Reads the header of any format that has native code."""

from stoker._features.images.kernels import (
    BASELINE_JPEG,
    HEADER,
    JPEG,
    OTHER_FILE,
    OTHER_JPEG,
    PNG,
    PROGRESSIVE_JPEG,
    WEBP,
    webp,
)
from stoker._features.images.kernels.jpeg import header as jpeg
from stoker._features.images.kernels.png import chunks as png
from stoker._jit.bits import number
from stoker._jit.dialect import address_of, record, stack_bytes
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import operand, operand_bytes

_FRAME_BYTES, _PICTURE_BYTES = jpeg.FRAME_BYTES, png.PICTURE_BYTES


def read_image_header(row: int, operands: int, workspace: int) -> int:
    header, data = record(operand(operands, 0).address, HEADER), operand_bytes(operands, 1)
    frame = record(address_of(stack_bytes(_FRAME_BYTES)), jpeg.FRAME)
    picture = record(address_of(stack_bytes(_PICTURE_BYTES)), png.PICTURE)
    header.kind = OTHER_FILE
    if jpeg.parse(data, frame):
        header.height, header.width = frame.height, frame.width
        header.channels, header.orientation = frame.component_count, frame.orientation
        is_ended = number(data, data.size - 2, 2, True) == 0xFF00 | jpeg.END_OF_IMAGE
        header.kind = BASELINE_JPEG if is_ended and frame.coding == jpeg.SEQUENTIAL else OTHER_JPEG
        header.codec = PROGRESSIVE_JPEG if frame.coding == jpeg.PROGRESSIVE else JPEG
    elif png.parse(data, picture):
        header.height, header.width, header.codec = picture.height, picture.width, PNG
        header.channels = 3 if picture.is_indexed else picture.channels
        header.orientation = picture.orientation
    elif webp.parse(data, header):
        header.codec = WEBP
    else:
        return DECLINED
    return DONE

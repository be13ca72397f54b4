"""Writes a decoder's rows of bytes to its output, turned and converted as its DECODE row asks."""

import numpy as np

from stoker._features.images.kernels import CONVERTED_ROW, DECODE, YCBCR
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    address_of,
    constant_table,
    part,
    record,
    span,
    stack_bytes,
)
from stoker._jit.elements import highest_values, store_real
from stoker._jit.records import DONE, FLOAT32, UINT8
from stoker._jit.system import call_address, copy_bytes

Box = tuple[int, int, int, int]  # top, left, height, width

_CONVERTED_ROW_BYTES = CONVERTED_ROW.itemsize

# ITU-R BT.601, in its limited range.
_to_ycbcr = constant_table(
    [
        [0.25678823529, 0.50412941176, 0.09790588235],
        [-0.14822289945, -0.29099278682, 0.43921568627],
        [0.43921568627, -0.36778831435, -0.07142737192],
    ],
    np.float64,
)


@inline
def grey_row(pixels: Span, y: Span, width: int, channels: int) -> None:
    for x in range(0, width, 16):
        luma = simd.load(y, x, 16)
        if channels == 1:
            simd.store(pixels, x, luma)
        else:
            simd.store(pixels, 3 * x, simd.interleave(luma, luma, luma))


@routine
def write_row(target: Span, start: int, step: int, pixels: Span, width: int, row: Record) -> None:
    """Writes pixels, which have the output's channels, `step` elements apart from `start`."""
    if row.converter == 0:
        size = width * row.channels
        copy_bytes(part(target, start, size), pixels, size)
        return
    task = record(address_of(stack_bytes(_CONVERTED_ROW_BYTES)), CONVERTED_ROW)
    task.target, task.target_size = address_of(target), target.size
    task.start, task.step, task.width = start, step, width
    task.pixels = address_of(part(pixels, 0, width * row.channels))
    if call_address(row.converter, address_of(task), address_of(row), 0) != DONE:
        raise IndexError  # only bounds checks make it fail


def convert_row(task_address: int, row_address: int, unused: int) -> int:
    """Writes a row that is turned, in YCbCr, or stretched to the range of another type."""
    task, row = record(task_address, CONVERTED_ROW), record(row_address, DECODE)
    target, start, step, width = (
        span(task.target, task.target_size, np.uint8),
        task.start,
        task.step,
        task.width,
    )
    pixels = span(task.pixels, width * row.channels, np.uint8)
    channels, code = row.channels, row.type
    highest = 1 if code == FLOAT32 else highest_values()[code]
    level_count = np.float32(1 if code == FLOAT32 else highest + 1)
    for channel in range(channels):
        at = start + channel
        if row.colours == YCBCR:
            weights, scale = part(_to_ycbcr(), 3 * channel, 3), np.float32(highest / 255)
            red, green = np.float32(weights[0]) * scale, np.float32(weights[1]) * scale
            blue, bias = (
                np.float32(weights[2]) * scale,
                level_count / np.float32(2 if channel else 16),
            )
            for x in range(width):
                value = red * np.float32(pixels[3 * x]) + green * np.float32(pixels[3 * x + 1])
                store_real(
                    target, at + x * step, code, value + blue * np.float32(pixels[3 * x + 2]) + bias
                )
        elif code == UINT8:
            for x in range(width):
                target[at + x * step] = pixels[x * channels + channel]
        else:
            scale = np.float32(highest) / np.float32(255)
            for x in range(width):
                store_real(
                    target, at + x * step, code, np.float32(pixels[x * channels + channel]) * scale
                )
    return DONE


@inline
def _turn(orientation: int) -> tuple[bool, bool, bool]:
    """Whether EXIF's orientation reverses the stored rows, reverses the columns, and swaps them."""
    return orientation in (3, 4, 6, 7), orientation in (2, 3, 7, 8), orientation >= 5


@inline
def stored_window(row: Record, whole: tuple[int, int]) -> tuple[bool, Box]:
    """Returns whether the window lies within the image, and the window before it is turned."""
    flips_y, flips_x, swaps = _turn(row.orientation)
    top, left, height, width = row.top, row.left, row.height, row.width
    if swaps:
        top, left, height, width = left, top, width, height
    top = whole[0] - top - height if flips_y else top
    left = whole[1] - left - width if flips_x else left
    is_inside = min(top, left) >= 0 and top + height <= whole[0] and left + width <= whole[1]
    return is_inside, (top, left, height, width)


@inline
def placement(row: Record, height: int, width: int) -> tuple[int, int, int]:
    """Returns the element at which a stored window begins, and its steps down and across."""
    (flips_y, flips_x, swaps), channels = _turn(row.orientation), row.channels
    step_y, step_x = (channels, height * channels) if swaps else (width * channels, channels)
    first = (height - 1) * step_y * flips_y + (width - 1) * step_x * flips_x
    return first, -step_y if flips_y else step_y, -step_x if flips_x else step_x

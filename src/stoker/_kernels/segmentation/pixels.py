"""Picks a foreground pixel, each as likely as any other."""

from typing import Any

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.native import Record, Span, part, record, view
from stoker._kernels.segmentation.tables import PIXEL_SEARCH
from stoker._kernels.system import operand_bytes, reserve
from stoker._kernels.tables import DONE, FLOAT32, INT16, INT32, OUT_OF_MEMORY, UINT8
from stoker._kernels.windows import uniform

# They have the pixels' type, so that counting is vectorised in narrow lanes.
Limits = tuple[Any, Any]

_GUESSES = 128
_BLOCK = 4096


def pick_pixel(row: int, operands: int, workspace: int) -> int:
    head, mask = record(row, PIXEL_SEARCH), operand_bytes(operands, 1)
    tallies = view(reserve(workspace, 8 * (mask.size // _BLOCK + 1)), np.int64)
    if tallies.size == 0:
        return OUT_OF_MEMORY
    if head.type == UINT8:
        pixel = _pick(head, mask, tallies, (np.uint8(head.low), np.uint8(head.high)))
    elif head.type == INT16:
        pixel = _pick(
            head, view(mask, np.int16), tallies, (np.int16(head.low), np.int16(head.high))
        )
    elif head.type == INT32:
        pixel = _pick(
            head, view(mask, np.int32), tallies, (np.int32(head.low), np.int32(head.high))
        )
    elif head.type == FLOAT32:
        limits = np.float32(head.low), np.float32(head.high)
        pixel = _pick(head, view(mask, np.float32), tallies, limits)
    else:
        pixel = _pick(head, view(mask, np.float64), tallies, (head.low, head.high))
    view(operand_bytes(operands, 0), np.int64)[0] = pixel
    return DONE


@routine
def _count(pixels: Span, limits: Limits) -> int:
    total = np.int32(0)
    for index in range(pixels.size):
        total = np.int32(total + ((limits[0] <= pixels[index]) & (pixels[index] <= limits[1])))
    return int(total)


@inline
def _pick(head: Record, mask: Span, tallies: Span, limits: Limits) -> int:
    anywhere = int(uniform(head.key, 0) * mask.size)
    if not head.wants_foreground:
        return anywhere
    # A guess that hits is as fair as a count, and spares reading the mask.
    for guess in range(_GUESSES):
        pixel = int(uniform(head.key, 2 + guess) * mask.size)
        if limits[0] <= mask[pixel] <= limits[1]:
            return pixel
    total = 0
    for start in range(0, mask.size, _BLOCK):
        tallies[start // _BLOCK] = _count(part(mask, start, min(_BLOCK, mask.size - start)), limits)
        total += tallies[start // _BLOCK]
    if total == 0:
        return anywhere
    rank, block = int(uniform(head.key, 1) * total), 0
    while rank >= tallies[block]:
        rank -= tallies[block]
        block += 1
    for pixel in range(block * _BLOCK, mask.size):
        rank -= limits[0] <= mask[pixel] <= limits[1]
        if rank < 0:
            return pixel
    return anywhere

"""The kernels that stand before each sample's own decoder."""

import numpy as np

from stoker._features.images.kernels import DECODE, IMAGE_ENTRY
from stoker._features.images.kernels.caching import entry_of
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, address_of, part, record, span, stack_bytes, view
from stoker._jit.elements import type_sizes
from stoker._jit.records import BUFFER, DECLINED, DONE
from stoker._jit.system import (
    atomic_add,
    atomic_load,
    atomic_swap,
    call_address,
    copy_bytes,
    operand_bytes,
)

_ROW_BYTES, _HEAD_BYTES, _OPERANDS_BYTES = (
    DECODE.itemsize,
    IMAGE_ENTRY.itemsize,
    2 * BUFFER.itemsize,
)


def decode_image(row: int, operands: int, workspace: int) -> int:
    """Serves a batch of several formats."""
    return _decode(record(row, DECODE), operands, workspace)


@inline
def _decode(row: Record, operands: int, workspace: int) -> int:
    if row.is_skipped:
        return DONE
    return (
        call_address(row.kernel, address_of(row), operands, workspace) if row.kernel else DECLINED
    )


def decode_cached(row_address: int, operands: int, workspace: int) -> int:
    """Cuts the window from the cached image. The first to meet a file decodes all of it."""
    row, data = record(row_address, DECODE), operand_bytes(operands, 1)
    pixel_size = row.channels * type_sizes()[row.type]
    size = row.whole_height * row.whole_width * pixel_size
    words = span(0, 0, np.int64)
    if not row.is_skipped:
        words = entry_of(row.pixel_cache, data, _HEAD_BYTES + size + 7 >> 3, row.orientation)
    if words.size == 0:
        return _decode(row, operands, workspace)
    entry, image = (
        record(address_of(words), IMAGE_ENTRY),
        part(view(words, np.uint8), _HEAD_BYTES, size),
    )
    if atomic_add(entry, "claims", 1) == 0:
        row.entry = address_of(entry)
        atomic_swap(entry, "is_ready", _decode_whole(image, data, row, workspace) == DONE)
    if not atomic_load(entry, "is_ready"):
        return _decode(row, operands, workspace)
    target, length = operand_bytes(operands, 0), row.width * pixel_size
    for y in range(row.height):
        start = ((row.top + y) * row.whole_width + row.left) * pixel_size
        copy_bytes(part(target, y * length, length), part(image, start, length), length)
    return DONE


@inline
def _decode_whole(image: Span, data: Span, row: Record, workspace: int) -> int:
    copy, operands = stack_bytes(_ROW_BYTES), view(stack_bytes(_OPERANDS_BYTES), BUFFER)
    copy_bytes(copy, span(address_of(row), _ROW_BYTES, np.uint8), _ROW_BYTES)
    whole = record(address_of(copy), DECODE)
    whole.top, whole.left, whole.height, whole.width = 0, 0, row.whole_height, row.whole_width
    operands[0].address, operands[0].size = address_of(image), image.size
    operands[1].address, operands[1].size = address_of(data), data.size
    return _decode(whole, address_of(operands), workspace)

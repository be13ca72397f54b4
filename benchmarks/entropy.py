"""A kernel that does only the entropy decoding that a window of a baseline JPEG needs."""

import numpy as np

from stoker._features.images.kernels.jpeg import sequential
from stoker._features.images.kernels.jpeg.header import (
    FRAME,
    FRAME_BYTES,
    PLANE,
    SEQUENTIAL,
    covering_mcus,
    lay_out,
    parse,
)
from stoker._features.images.kernels.jpeg.huffman import PADDING, unstuff
from stoker._features.images.kernels.jpeg.sequential import READER_BYTES
from stoker._jit.dialect import address_of, ceiling, part, record, span, split, stack_bytes, view
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import kept_memory, operand_bytes, round_up

_PLANES_BYTES = 3 * PLANE.itemsize


def decode_entropy(window: int, operands: int, workspace: int) -> int:
    """The operands are ample working space, and the file."""
    memory, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    frame, box = record(address_of(stack_bytes(FRAME_BYTES)), FRAME), span(window, 4, np.int64)
    if not parse(data, frame) or frame.coding != SEQUENTIAL:
        return DECLINED
    mcus = covering_mcus((box[0], box[1], box[2], box[3]), frame, 0)
    planes = part(view(stack_bytes(_PLANES_BYTES), PLANE), 0, frame.component_count)
    lay_out(planes, frame, mcus, 1, 0)
    across = ceiling(frame.width, 8 * frame.across)
    count = across * ceiling(frame.height, 8 * frame.down)
    interval = frame.restart_interval or count
    tables = kept_memory(workspace, READER_BYTES)
    stream, memory = split(memory, round_up(data.size + PADDING, 64))
    segments, blocks = split(view(memory, np.int64), ceiling(count, interval) + 1)
    reader = sequential.new_reader(tables, stream, segments, interval, count, part(segments, 0, 0))
    unstuff(stream, segments, data, frame.position)
    is_valid = sequential.prepare(reader, data, frame, planes)
    for row in range(mcus[0], mcus[0] + mcus[2]):
        is_valid &= sequential.read(reader, row * across + mcus[1], mcus[3], view(blocks, np.int16))
    return DONE if is_valid else DECLINED

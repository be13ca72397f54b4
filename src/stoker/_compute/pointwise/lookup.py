"""The look-up table, whose entries already have the result's type."""

import numpy as np

from stoker._compute.histogram.plan import LEVELS
from stoker._compute.pointwise.plan import CHANNELS, LOOKUP, REGION
from stoker._compute.pointwise.region import (
    Coordinates,
    axes_of,
    coordinates_of,
    pixel_count,
    plane_number,
    run_length,
    setting_address,
    source_index,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, part, record, view
from stoker._jit.elements import load_bits, load_integer, store_bits, type_sizes
from stoker._jit.records import DONE, UINT8
from stoker._jit.system import operand_bytes


@inline
def _tables(head: Record, at: Coordinates) -> tuple[int, int, int]:
    """Returns the first channel's table offset, the stride between tables, and their length."""
    axes, setting = axes_of(head), record(setting_address(head), LOOKUP)
    step = setting.entries * setting.is_per_channel
    return plane_number(axes, at) * axes[CHANNELS].size * step, step, setting.entries


@routine
def _look_up_run(head: Record, operands: int, pixel: int, count: int) -> None:
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    at, table = coordinates_of(axes, pixel), operand_bytes(operands, 2)
    start, step, entries = _tables(head, at)
    index, channels = source_index(axes, at), axes[CHANNELS].size
    size, code = type_sizes()[head.target_type], head.source_type
    for channel in range(channels):
        for offset in range(channel, count * channels, channels):
            key = load_integer(source, index + offset, code)
            entry = start + channel * step + (key if 0 <= key < entries else entries - 1)
            store_bits(target, pixel * channels + offset, size, load_bits(table, entry, size))


@routine
def look_up_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    for pixel in range(first, pixel_count(head, operand_bytes(operands, 0)), stride):
        _look_up_run(head, operands, pixel, 1)


def look_up(row: int, operands: int, workspace: int) -> int:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    table, size = operand_bytes(operands, 2), type_sizes()[head.target_type]
    channels, length = axes[CHANNELS].size, run_length(axes)
    count = length * channels
    for pixel in range(0, pixel_count(head, target), length):
        at = coordinates_of(axes, pixel)
        start, step, entries = _tables(head, at)
        if head.source_type != UINT8 or entries < LEVELS or size not in (1, 4):
            _look_up_run(head, operands, pixel, length)
            continue
        keys, place = part(source, source_index(axes, at), count), pixel * channels
        if size == 1:
            _translate(part(target, place, count), keys, table, start, step, channels)
        else:
            words = part(view(target, np.uint32), place, count)
            _translate(words, keys, view(table, np.uint32), start, step, channels)
    return DONE


@inline
def _by_threes(target: Span, keys: Span, tables: Span, step: int) -> int:
    for at in range(0, keys.size - 2, 3):
        three = tables[keys[at]], tables[step + keys[at + 1]], tables[2 * step + keys[at + 2]]
        target[at], target[at + 1], target[at + 2] = three
    return keys.size - keys.size % 3


@routine
def _translate(target: Span, keys: Span, table: Span, start: int, step: int, channels: int) -> None:
    """Looks up a run of byte keys. Common cases get loops in which `step` is a constant."""
    tables, done = part(table, start, table.size - start), 0
    if channels == 1:
        done = _by_threes(target, keys, tables, 0)
    elif channels == 3 and step == LEVELS:
        done = _by_threes(target, keys, tables, LEVELS)
    for channel in range(channels):
        for at in range(done + channel, keys.size, channels):
            target[at] = tables[channel * step + keys[at]]

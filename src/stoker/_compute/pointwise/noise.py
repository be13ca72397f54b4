"""Noise and grid masks.

An element's noise depends on its index in the whole sample, so cropping does not change it.
"""

import numpy as np

from stoker._compute.pointwise.plan import (
    CHANNELS,
    GAUSSIAN,
    GRID,
    NOISE,
    REGION,
    SALT_AND_PEPPER,
    SHOT,
    X,
    Z,
)
from stoker._compute.pointwise.region import (
    Coordinates,
    axes_of,
    coordinates_of,
    pixel_count,
    pixel_number,
    run_length,
    setting_address,
    source_index,
)
from stoker._core.random import GOLDEN
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    constant_table,
    floor,
    part,
    product,
    record,
    split,
    view,
)
from stoker._jit.elements import (
    load_bits,
    load_real,
    load_single,
    store_bits,
    store_real,
    store_single,
    type_sizes,
)
from stoker._jit.random import normal, poisson, scrambled, uniform, word
from stoker._jit.records import DONE, FLOAT32, OUT_OF_MEMORY
from stoker._jit.simd import lanes
from stoker._jit.simd.lines import load_line, store_line
from stoker._jit.system import copy_bytes, operand_bytes, reserve

_CHUNK = 1024
_EIGHT_STEPS = np.uint64(8 * int(GOLDEN) % 2**64)
_first_steps = constant_table(np.arange(8, dtype=np.uint64) * GOLDEN, np.uint64)


@inline
def _is_single(code: int) -> bool:
    """Whether float32 holds every value of the type."""
    return code == FLOAT32 or type_sizes()[code] < 4


@inline
def _without(at: Coordinates, slot: int) -> Coordinates:
    """Returns the coordinates with that of `slot` set to zero."""
    return at[0] * (slot != 0), at[1] * (slot != 1), at[2] * (slot != 2), at[3] * (slot != 3), at[4]


@routine
def _add_salt_and_pepper(head: Record, target: Span, pixel: int, count: int) -> None:
    """Puts salt and pepper on a run that has been copied."""
    axes, noise = axes_of(head), record(setting_address(head), NOISE)
    number = pixel_number(axes, _without(coordinates_of(axes, pixel), noise.shared_slot))
    size, channels = type_sizes()[head.target_type], axes[CHANNELS].size
    for offset in range(count):
        draw = uniform(noise.key, number + offset)
        if draw < noise.corrupted:
            bits = noise.salt if draw < noise.salted else noise.pepper
            for channel in range(channels):
                store_bits(target, (pixel + offset) * channels + channel, size, bits)


@routine
def _add_gaussian_or_shot(head: Record, target: Span, source: Span, place: int, count: int) -> None:
    """Adds Gaussian or shot noise to a run of elements, regardless of channels."""
    axes, noise, code = axes_of(head), record(setting_address(head), NOISE), head.source_type
    at = coordinates_of(axes, place)
    start, first = source_index(axes, at), pixel_number(axes, at)
    for offset in range(count):
        index, number = start + offset, first + offset
        if noise.kind == SHOT:
            value = load_real(source, index, code)
            if noise.scale != 0:
                mean = value / noise.scale
                value = poisson(mean, noise.key, number) * noise.scale if mean > 0 else 0.0
            store_real(target, place + offset, code, value)
            continue
        bits = np.int32(word(noise.key, number >> 1) >> 32 * (number & 1))
        change = lanes.multiply_add(normal(bits), noise.scale, noise.mean)
        if _is_single(code):
            store_single(target, place + offset, code, load_single(source, index, code) + change)
        else:
            store_real(target, place + offset, code, load_real(source, index, code) + change)


@routine
def corrupt_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    size, channels = type_sizes()[head.target_type], axes[CHANNELS].size
    for pixel in range(first, pixel_count(head, target), stride):
        if record(setting_address(head), NOISE).kind != SALT_AND_PEPPER:
            _add_gaussian_or_shot(head, target, source, pixel, 1)
            continue
        index = source_index(axes, coordinates_of(axes, pixel))
        for channel in range(channels):
            bits = load_bits(source, index + channel, size)
            store_bits(target, pixel * channels + channel, size, bits)
        _add_salt_and_pepper(head, target, pixel, 1)


def add_noise(row: int, operands: int, workspace: int) -> int:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    noise, size = record(setting_address(head), NOISE), type_sizes()[head.target_type]
    memory = reserve(workspace, 8 * _CHUNK + 128)
    if memory.size == 0:
        return OUT_OF_MEMORY
    length = run_length(axes) if noise.shared_slot < Z else max(axes[X].extent, 1)
    for pixel in range(0, pixel_count(head, target), length):
        if noise.kind == SALT_AND_PEPPER:
            count = length * axes[CHANNELS].size * size
            run = part(source, source_index(axes, coordinates_of(axes, pixel)) * size, count)
            copy_bytes(part(target, pixel * axes[CHANNELS].size * size, count), run, count)
            _add_salt_and_pepper(head, target, pixel, length)
        elif noise.kind == GAUSSIAN and _is_single(head.source_type):
            _add_normals(head, target, source, pixel, length, memory)
        else:
            _add_gaussian_or_shot(head, target, source, pixel, length)
    simd.finish_streaming()
    return DONE


@inline
def _add_normals(
    head: Record, target: Span, source: Span, place: int, length: int, memory: Span
) -> None:
    axes, noise, code = axes_of(head), record(setting_address(head), NOISE), head.source_type
    at, mean, deviation = coordinates_of(axes, place), noise.mean, noise.scale
    start, first = source_index(axes, at), pixel_number(axes, at)
    line, drawn = split(memory, 4 * _CHUNK)
    for begin in range(0, length, _CHUNK):
        count, number = min(_CHUNK, length - begin), first + begin
        counters = simd.load(_first_steps(), 0, 8) + noise.key + np.uint64(number >> 1) * GOLDEN
        for index in range(0, count // 2 + 9, 8):
            simd.store(view(drawn, np.uint64), index, scrambled(counters))
            counters += _EIGHT_STEPS
        bits = part(view(drawn, np.int32), number & 1, _CHUNK)
        is_direct = code == FLOAT32 and count & 15 == 0
        given = sums = view(line, np.float32)
        if is_direct:
            given = part(view(source, np.float32), start + begin, count)
            sums = part(view(target, np.float32), place + begin, count)
        else:
            load_line(given, source, start + begin, 1, count, code)
        for index in range(0, count, 16):
            change = lanes.multiply_add(normal(simd.load(bits, index, 16)), deviation, mean)
            simd.store(sums, index, simd.load(given, index, 16) + change)
        if not is_direct:
            store_line(target, place + begin, 1, sums, count, code)


@inline
def _is_blank(grid: Record, y: int, x: int) -> bool:
    across = grid.origin_x - product(np.int32(y), grid.sin) + product(np.int32(x), grid.cos)
    down = grid.origin_y + product(np.int32(y), grid.cos) + product(np.int32(x), grid.sin)
    return (across - floor(across) < grid.ratio) & (down - floor(down) < grid.ratio)


@routine
def mask_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    size, channels = type_sizes()[head.target_type], axes[CHANNELS].size
    for pixel in range(first, pixel_count(head, target), stride):
        at = coordinates_of(axes, pixel)
        is_blank = _is_blank(record(setting_address(head), GRID), at[3], at[4])
        for channel in range(channels):
            bits = 0 if is_blank else load_bits(source, source_index(axes, at) + channel, size)
            store_bits(target, pixel * channels + channel, size, bits)


def mask_grid(row: int, operands: int, workspace: int) -> int:
    """Copies each row, and then clears its blank stretches."""
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    grid, size = record(setting_address(head), GRID), type_sizes()[head.target_type]
    width, step = max(axes[X].extent, 1), axes[CHANNELS].size * size
    flags = reserve(workspace, width + 64)
    if flags.size == 0:
        return OUT_OF_MEMORY
    for pixel in range(0, pixel_count(head, target), width):
        at, line = coordinates_of(axes, pixel), part(target, pixel * step, width * step)
        copy_bytes(line, part(source, source_index(axes, at) * size, line.size), line.size)
        for x in range(width):
            flags[x] = _is_blank(grid, at[3], at[4] + x)
        flags[width], flags[width + 1] = 0, 1  # so that both searches end
        begin = _next(flags, 0, 1)
        while begin < width:
            end = _next(flags, begin, 0)
            for index in range(begin * step, end * step):
                line[index] = 0
            begin = _next(flags, end, 1)
    return DONE


@inline
def _next(flags: Span, start: int, value: int) -> int:
    while True:
        skipped = simd.find(simd.load(flags, start, 32), value)
        start += skipped
        if skipped < 32:
            return start

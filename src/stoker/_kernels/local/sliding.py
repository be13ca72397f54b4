"""The sliding window on the CPU. `window.slide_elements` defines its result.

The rows under the window are kept in a ring, converted and with their borders added, so that each
of the window's elements is a fixed offset from the result's place.
"""

import numpy as np

from stoker._kernels import lanes, simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_single
from stoker._kernels.folding import within
from stoker._kernels.lines import load_line, store_line, store_vector
from stoker._kernels.local.region import (
    Place,
    axes_of,
    moved,
    pixel_count,
    place_of,
    setting_address,
    source_index,
)
from stoker._kernels.local.tables import (
    CHANNELS,
    LEAST,
    MEDIAN,
    REGION,
    WEIGHTED_SUM,
    WINDOW,
    X,
    Y,
    Z,
)
from stoker._kernels.local.window import fill_of, key_of, key_range, value_of, weights_of
from stoker._kernels.native import Real, Record, Span, part, record, split, view
from stoker._kernels.simd import Vector
from stoker._kernels.system import operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, FLOAT32, OUT_OF_MEMORY, UINT8

_LANES = 64
_TAP = np.dtype([("offset", np.int64), ("weight", np.float32)], align=True)
_TAP_SIZE = _TAP.itemsize


def slide_window(row: int, operands: int, workspace: int) -> int:
    head = record(row, REGION)
    axes, target = axes_of(head), operand_bytes(operands, 0)
    for pixel in range(0, pixel_count(head, target), max(axes[Y].extent * axes[X].extent, 1)):
        if not _slide_over_plane(head, operands, workspace, pixel):
            return OUT_OF_MEMORY
    simd.finish_streaming()
    return DONE


@inline
def _slide_over_plane(head: Record, operands: int, workspace: int, pixel: int) -> bool:
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    at, channels, code = place_of(axes, pixel), axes[CHANNELS].size, head.source_type
    window = record(setting_address(head), WINDOW)
    count, rows = axes[X].extent * channels, window.depth * window.height
    pitch = round_up(count + (window.width - 1) * channels + _LANES, _LANES)
    memory = reserve(workspace, 4 * pitch * (rows + 1) + _TAP_SIZE * rows * window.width)
    if memory.size == 0:
        return False
    reals, memory = split(memory, 4 * pitch * (rows + 1))
    ring, line = split(view(reals, np.float32), pitch * rows)
    fill = fill_of(head, window, operands)
    for step in range(axes[Y].extent + window.height - 1):
        for deep in range(window.depth):
            entering = part(ring, (deep * window.height + step % window.height) * pitch, pitch)
            corner = moved(
                at, at[2] + deep - window.front, at[3] + step - window.top, at[4] - window.left
            )
            _load_row(entering, head, source, corner, window, fill)
            for index in range(0, 0 if window.operation == WEIGHTED_SUM else pitch, _LANES):
                keys = key_of(simd.load(entering, index, _LANES), code)
                simd.store(view(entering, np.int32), index, keys)
        y = step - window.height + 1
        if y < 0:
            continue
        taps = _list_taps(view(memory, _TAP), window, operands, y, pitch, channels)
        place, written = pixel * channels + y * count, head.target_type
        if window.operation != WEIGHTED_SUM:
            _rank(line, count, view(ring, np.int32), taps, window.operation, code)
        elif written in (UINT8, FLOAT32) and count >= _LANES:
            _weigh(target, place, written, count, ring, taps)
            continue
        else:
            _weigh(view(line, np.uint8), 0, FLOAT32, round_up(count, _LANES), ring, taps)
        store_line(target, place, 1, line, count, written)
    return True


@inline
def _load_row(
    line: Span, head: Record, source: Span, corner: Place, window: Record, fill: Real
) -> None:
    axes, border, code = axes_of(head), window.border, head.source_type
    z, y = within(corner[2], axes[Z].size, border), within(corner[3], axes[Y].size, border)
    left, width, channels = corner[4], axes[X].extent + window.width - 1, axes[CHANNELS].size
    if min(z, y) < 0:
        for index in range(width * channels):
            line[index] = fill
        return
    start = source_index(axes, moved(corner, z, y, 0))
    low, high = max(-left, 0), min(axes[X].size - left, width)
    inside = part(line, low * channels, (high - low) * channels)
    load_line(inside, source, start + (left + low) * channels, 1, inside.size, code)
    for number in range(width - (high - low)):
        place = number if number < low else number + high - low
        x = within(left + place, axes[X].size, border)
        for channel in range(channels):
            line[place * channels + channel] = (
                fill if x < 0 else load_single(source, start + x * channels + channel, code)
            )


@inline
def _list_taps(taps: Span, window: Record, operands: int, y: int, pitch: int, step: int) -> Span:
    """Those that count, for the result's `y`-th row."""
    number = count = 0
    for deep in range(window.depth):
        for down in range(window.height):
            start = (deep * window.height + (y + down) % window.height) * pitch
            for across in range(window.width):
                tap = taps[count]
                tap.offset, tap.weight = start + across * step, 1
                if window.operation == WEIGHTED_SUM:
                    tap.weight = weights_of(operands)[number]
                number, count = number + 1, count + (tap.weight != 0)
    return part(taps, 0, count)


@routine
def _weigh(target: Span, place: int, code: int, count: int, ring: Span, taps: Span) -> None:
    """The last vector overlaps the one before, so as not to overrun."""
    for step in range(0, count, _LANES):
        index, total = min(step, count - _LANES), simd.splat(0, np.float32, _LANES)
        for number in range(taps.size):
            values = simd.load(ring, index + taps[number].offset, _LANES)
            total = simd.multiply_add(values, taps[number].weight, total)
        store_vector(target, place + index, total, code)


@inline
def _keys(ring: Span, index: int, tap: Record) -> Vector:
    return simd.load(ring, index + tap.offset, 16)


@routine
def _rank(line: Span, count: int, ring: Span, taps: Span, operation: int, code: int) -> None:
    for index in range(0, count, 16):
        key = _keys(ring, index, taps[0])
        if operation == MEDIAN and taps.size == 9:
            key = _median_of_nine(ring, index, taps)
        elif operation == MEDIAN:
            key = _median(ring, index, taps, code)
        elif operation == LEAST:
            for number in range(1, taps.size):
                key = lanes.lesser(key, _keys(ring, index, taps[number]))
        else:
            for number in range(1, taps.size):
                key = lanes.greater(key, _keys(ring, index, taps[number]))
        simd.store(line, index, value_of(key, code))


@inline
def _median(ring: Span, index: int, taps: Span, code: int) -> Vector:
    lowest, bits = key_range(code)
    key = simd.splat(lowest, np.int32, 16)
    for bit in range(bits - 1, -1, -1):
        bound, below = key + (1 << bit), simd.splat(0, np.int32, 16)
        for number in range(taps.size):
            below += lanes.if_less(_keys(ring, index, taps[number]), bound, 1, 0)
        key = lanes.if_less(below * 2, taps.size, bound, key)
    return key


@inline
def _sorted(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector, Vector]:
    low, high = lanes.lesser(a, b), lanes.greater(a, b)
    return lanes.lesser(low, c), lanes.greater(low, lanes.lesser(high, c)), lanes.greater(high, c)


@inline
def _sorted_three(ring: Span, index: int, taps: Span, first: int) -> tuple[Vector, Vector, Vector]:
    a, b = _keys(ring, index, taps[first]), _keys(ring, index, taps[first + 1])
    return _sorted(a, b, _keys(ring, index, taps[first + 2]))


@inline
def _median_of_nine(ring: Span, index: int, taps: Span) -> Vector:
    """With the rows and then the columns of a square sorted, it is that of the rising diagonal."""
    a, b = _sorted_three(ring, index, taps, 0), _sorted_three(ring, index, taps, 3)
    c = _sorted_three(ring, index, taps, 6)
    low, middle = _sorted(a[0], b[0], c[0])[2], _sorted(a[1], b[1], c[1])[1]
    return _sorted(low, middle, _sorted(a[2], b[2], c[2])[0])[1]

"""The reference for resampling: each filter's taps and weights, and one pixel at a time.

The tuned versions are tested against it, and a GPU runs it for what its own does not take.

DALI samples its filters from small tables and steps through them in float32. Doing the same here is
what makes the two agree on floats, and on which of two equally near pixels is nearest.
"""

import numpy as np

from stoker._compute.copy.plan import GATHER
from stoker._compute.copy.reference import (
    axes_of,
    coordinate,
    source_stride,
    target_stride,
    write_element,
)
from stoker._compute.resample.plan import (
    AREA,
    CUBIC,
    FINE_CUBIC,
    FINE_LANCZOS,
    GAUSSIAN,
    LANCZOS,
    LANCZOS_4,
    LINEAR,
    NEAREST,
    TRIANGULAR,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    ceil,
    constant_table,
    floor,
    multiply_add,
    product,
    quotient,
    record,
)
from stoker._jit.elements import (
    convert_element,
    highest_values,
    is_real,
    load_single,
    lowest_values,
    round_half_away,
    type_sizes,
)
from stoker._jit.records import INT32, INT64, UINT32, UINT64
from stoker._jit.system import operand_bytes

_HALF = np.float32(0.5)

# An output position's first source pixel, that pixel's depth in the filter, and the factor that
# makes the weights add up to one.
Taps = tuple[int, Real, Real]


def _lanczos(lobes: int, count: int) -> np.ndarray:
    far = np.linspace(-lobes, lobes, count)
    return np.sinc(far) * np.sinc(far / lobes)


def _curves() -> dict[int, np.ndarray]:
    """Each filter, sampled evenly from one end of its support to the other."""
    near = np.abs(np.linspace(-2, 2, 129))
    inner, outer = (1.5 * near - 2.5) * near**2 + 1, ((2.5 - 0.5 * near) * near - 4) * near + 2
    triangle = np.array([0.0, 1.0, 0.0])
    return {
        NEAREST: np.ones(2),
        LINEAR: triangle,
        CUBIC: np.where(near < 1, inner, outer),
        LANCZOS: _lanczos(3, 193),
        TRIANGULAR: triangle,
        GAUSSIAN: np.exp(-4 * np.linspace(-1, 1, 65) ** 2),
        FINE_LANCZOS: _lanczos(3, 1537),
        LANCZOS_4: _lanczos(4, 513),
    }


_PADDED = [np.pad(curve, (1, 2)) for _, curve in sorted(_curves().items())]
_samples = constant_table(np.concatenate(_PADDED), np.float32)
_first_samples = constant_table(np.cumsum([0, *map(len, _PADDED)]), np.int64)


@inline
def tap_count(axis: Record) -> int:
    return 1 if axis.filter == NEAREST else max(int(ceil(axis.radius + axis.radius)), 1)


@inline
def first_tap(axis: Record, pixel: int, is_row: bool) -> tuple[int, Real]:
    """The first source pixel of a resampled pixel, and how far into the filter it lies."""
    if axis.limit > 0:  # as precisely as Pillow, or two passes could each be off by a level
        step = axis.limit / floor(axis.limit / np.float64(axis.step) + 0.5)
        exact = (pixel + 0.5) * step - 0.5 - np.float64(axis.radius)
        return int(ceil(exact)), np.float32(ceil(exact) - exact)
    if axis.filter != NEAREST:
        edge = axis.origin + (_HALF * axis.step - _HALF - axis.radius)
        edge += product(pixel, axis.step)
        first = int(ceil(edge))
        return first, np.float32(first) - edge
    if is_row:
        return int(floor(axis.origin + product(np.float32(pixel) + _HALF, axis.step))), _HALF
    start = axis.origin + _HALF * axis.step
    for _ in range(pixel):
        start += axis.step
    return int(floor(start)), _HALF


@routine
def _by_formula(axis: Record, inside: float) -> Real:
    radius = np.float64(axis.radius)
    if axis.filter == AREA:
        return np.float32(max(min(inside, 2 * radius - inside, np.float64(axis.step), 1.0), 0.0))
    near, slope = 2 * abs(inside / radius - 1), -0.5 if axis.filter == FINE_CUBIC else -0.75
    if near < 1:
        return np.float32(((slope + 2) * near - (slope + 3)) * near * near + 1)
    return np.float32(slope * (((near - 5) * near + 8) * near - 4) if near < 2 else 0.0)


@inline
def tap_weight(axis: Record, start: int, depth: Real, tap: int) -> Real:
    """Returns a tap's weight before normalising. `start` and `depth` come from `first_tap`."""
    if axis.filter == NEAREST:
        return np.float32(1)
    if axis.limit > 0 and not 0 <= start + tap < axis.limit:
        return np.float32(0)
    if axis.filter >= FINE_CUBIC:
        return _by_formula(axis, np.float64(depth) + tap)
    first = _first_samples()[axis.filter]
    intervals = _first_samples()[axis.filter + 1] - first - 4
    position = product(depth + np.float32(tap), np.float32(intervals) * _HALF / axis.radius)
    index = min(int(position), intervals + 1)
    low, high = _samples()[first + 1 + index], _samples()[first + 2 + index]
    return low + product(high - low, position - np.float32(index))


@inline
def stored_index(axis: Record, pixel: int) -> int:
    """Returns a source pixel's index along an axis in memory, clamped to the edges."""
    return min(max(pixel - axis.stored_start, 0), axis.stored_extent - 1)


@inline
def _taps(axis: Record, position: int, is_row: bool) -> Taps:
    first, depth = first_tap(axis, coordinate(axis, position), is_row)
    total = np.float32(0)
    for tap in range(tap_count(axis)):
        total += tap_weight(axis, first, depth, tap)
    return first, depth, np.float32(1) / total


@inline
def _tap(axis: Record, taps: Taps, number: int) -> tuple[int, Real]:
    """A tap's pixel in the source, and its weight."""
    first, depth, unit = taps
    return stored_index(axis, first + number), tap_weight(axis, first, depth, number) * unit


@inline
def _add(totals: tuple[Real, ...], values: tuple[Real, ...], weight: Real) -> tuple[Real, ...]:
    return (
        multiply_add(values[0], weight, totals[0]),
        multiply_add(values[1], weight, totals[1]),
        multiply_add(values[2], weight, totals[2]),
    )


@inline
def _load_channels(source: Span, index: int, count: int, code: int) -> tuple[Real, ...]:
    """Three channels, repeating the last if there are fewer."""
    return (
        load_single(source, index, code),
        load_single(source, index + min(1, count - 1), code),
        load_single(source, index + min(2, count - 1), code),
    )


@inline
def _blend(
    head: Record, source: Span, start: int, count: int, taps: tuple[Taps, ...]
) -> tuple[Real, ...]:
    """Returns up to three resampled channels of a pixel, which share their weights."""
    axes, x = axes_of(head), head.first_spatial + head.spatial_count - 1
    across, down, deep = axes[x], axes[x - 1], axes[head.first_spatial]
    channels, zeros = source_stride(axes, x), (np.float32(0), np.float32(0), np.float32(0))
    length = channels * across.stored_extent
    totals: tuple[Real, ...] = zeros
    for tap_x in range(tap_count(across)):
        source_x, weight_x = _tap(across, taps[2], tap_x)
        column: tuple[Real, ...] = zeros
        for tap_y in range(tap_count(down)):
            source_y, weight_y = _tap(down, taps[1], tap_y)
            index = start + source_y * length + source_x * channels
            pixel: tuple[Real, ...] = zeros
            if head.spatial_count == 2:
                pixel = _load_channels(source, index, count, head.source_type)
            else:
                for tap_z in range(tap_count(deep)):
                    source_z, weight_z = _tap(deep, taps[0], tap_z)
                    in_plane = index + source_z * length * down.stored_extent
                    voxel = _load_channels(source, in_plane, count, head.source_type)
                    pixel = _add(pixel, voxel, weight_z)
            column = _add(column, pixel, weight_y)
        totals = _add(totals, column, weight_x)
    return totals


@inline
def rounded(value: Real, code: int) -> Real:
    if is_real(code):
        return value
    whole = int(round_half_away(np.float64(value)))
    return np.float32(min(max(whole, lowest_values()[code]), highest_values()[code]))


@inline
def picks_exactly(head: Record) -> bool:
    """Whether the nearest elements are copied, since float32 would change them on the way."""
    code = head.source_type
    is_exact = code in (INT32, UINT32, INT64, UINT64) and head.rounded_type == code
    for number in range(head.first_spatial, head.first_spatial + head.spatial_count):
        is_exact &= axes_of(head)[number].filter == NEAREST
    return is_exact and not head.is_scaled


@inline
def _nearest_index(head: Record, taps: tuple[Taps, ...]) -> int:
    axes, index = axes_of(head), 0
    for number in range(head.first_spatial, head.first_spatial + head.spatial_count):
        first = taps[number - head.first_spatial + 3 - head.spatial_count][0]
        index += stored_index(axes[number], first) * source_stride(axes, number)
    return index


@routine
def resample_pixels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, GATHER)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    x = head.first_spatial + head.spatial_count - 1
    if target.size == 0:
        return
    channels, is_picked = source_stride(axes, x), picks_exactly(head)
    channel_stride = target_stride(axes, x + 1) if channels > 1 else 0
    for pixel in range(
        first, quotient(target.size, type_sizes()[head.target_type] * channels), stride
    ):
        rest, start, place, outer_channel = pixel, 0, 0, 0
        across = down = deep = (0, np.float32(0), np.float32(0))
        for number in range(x, -1, -1):
            axis, outer = axes[number], quotient(rest, axes[number].extent)
            position, rest = rest - outer * axis.extent, outer
            place += position * target_stride(axes, number)
            if number < head.first_spatial:
                start += stored_index(axis, coordinate(axis, position)) * source_stride(
                    axes, number
                )
                outer_channel = position if number == head.channel_axis else outer_channel
            else:
                taps = _taps(axis, position, number == x)
                across = taps if number == x else across
                down = taps if number == x - 1 else down
                deep = taps if number == x - 2 else deep
        if is_picked:
            start += _nearest_index(head, (deep, down, across))
            for channel in range(channels):
                at, code = place + channel * channel_stride, head.source_type
                convert_element(target, at, head.target_type, source, start + channel, code)
            continue
        for group in range(0, channels, 3):
            values = _blend(head, source, start + group, channels - group, (deep, down, across))
            for channel in range(group, min(group + 3, channels)):
                value = rounded(values[channel - group], head.rounded_type)
                write_element(
                    head, target, place + channel * channel_stride, outer_channel + channel, value
                )

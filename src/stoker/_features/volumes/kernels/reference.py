"""Samples volumes on a grid, a voxel at a time. Points outside take the border's values."""

import numpy as np

from stoker._features.volumes.kernels import SAMPLED_AXIS, SAMPLING
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, floor, multiply_add, record, span, split, view
from stoker._jit.elements import convert_element, load_real, store_real, type_sizes
from stoker._jit.system import operand_bytes

_HEAD_BYTES, _AXES_BYTES = SAMPLING.itemsize, 3 * SAMPLED_AXIS.itemsize

# Along one axis: the offsets of two neighbours, and the weight of the second.
Taps = tuple[int, int, Real]


@inline
def parts_of(row: int) -> tuple[Span, Span]:
    """Returns a row's axes and its windows' starts."""
    head = record(row, SAMPLING)
    starts = span(row + _HEAD_BYTES + _AXES_BYTES, 3 * head.windows, np.int64)
    return span(row + _HEAD_BYTES, 3, SAMPLED_AXIS), starts


@inline
def taps_at(axis: Record, x: int, y: int, z: int, is_linear: int) -> Taps:
    place = axis.by_x * x + axis.by_y * y + axis.by_z * z + axis.origin
    place = min(max(place, 0.0), axis.source_extent - 1.0)
    low, share = int(floor(place)), place - floor(place)
    if is_linear:
        return low * axis.stride, (low + (share > 0)) * axis.stride, np.float32(share)
    low += 1 if share > 0.5 or (share == 0.5 and low & 1) else 0  # ties go to the even voxel
    return low * axis.stride, low * axis.stride, np.float32(0)


@inline
def blend(low: Real, high: Real, weight: Real) -> Real:
    return multiply_add(high - low, weight, low)


@inline
def _value(head: Record, voxels: Span, index: int) -> float:
    value = load_real(voxels, index, head.source_type)
    return value * head.slope + head.shift if head.is_scaled else value


@routine
def _along_x(head: Record, voxels: Span, at: int, x: Taps) -> Real:
    low, high = _value(head, voxels, at + x[0]), _value(head, voxels, at + x[1])
    return blend(np.float32(low), np.float32(high), x[2])


@inline
def _across_y(head: Record, voxels: Span, at: int, x: Taps, y: Taps) -> Real:
    return blend(_along_x(head, voxels, at + y[0], x), _along_x(head, voxels, at + y[1], x), y[2])


@routine
def sample_voxels(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, SAMPLING)
    axes, starts = parts_of(row)
    target, voxels = operand_bytes(operands, 0), split(operand_bytes(operands, 1), head.offset)[1]
    inner = head.channels if head.has_channels_last else 1
    outer = 1 if head.has_channels_last else head.channels
    for index in range(first, target.size // type_sizes()[head.target_type], stride):
        rest, channel = index // inner, index % inner
        rest, k = rest // axes[2].extent, rest % axes[2].extent
        rest, j = rest // axes[1].extent, rest % axes[1].extent
        rest, i = rest // axes[0].extent, rest % axes[0].extent
        window, at = (
            3 * (rest // outer),
            head.first + (channel + rest % outer) * head.channel_stride,
        )
        i, j, k = i + starts[window], j + starts[window + 1], k + starts[window + 2]
        x = taps_at(axes[0], i, j, k, head.is_linear)
        y = taps_at(axes[1], i, j, k, head.is_linear)
        z = taps_at(axes[2], i, j, k, head.is_linear)
        nearest = at + x[0] + y[0] + z[0]
        if head.is_linear:
            low = _across_y(head, voxels, at + z[0], x, y)
            high = _across_y(head, voxels, at + z[1], x, y)
            view(target, np.float32)[index] = blend(low, high, z[2])
        elif head.is_scaled:
            store_real(target, index, head.target_type, _value(head, voxels, nearest))
        else:
            convert_element(target, index, head.target_type, voxels, nearest, head.source_type)

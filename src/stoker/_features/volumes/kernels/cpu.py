"""Samples volumes on the CPU. `reference.sample_voxels` defines the result.

Without shear, each axis has one table of taps. A file's fastest axis is the result's slowest, so
a plane of X and Z is filled in the source's order, and then written in the result's.
"""

import math

import numpy as np

from stoker._features.volumes.kernels import SAMPLING
from stoker._features.volumes.kernels.reference import blend, parts_of, sample_voxels, taps_at
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, part, record, split, view
from stoker._jit.records import (
    DONE,
    FLOAT32,
    FLOAT64,
    INT16,
    INT32,
    OUT_OF_MEMORY,
    UINT8,
    UINT16,
)
from stoker._jit.system import operand_bytes, reserve

_TAPS = np.dtype([("low", np.int64), ("high", np.int64), ("weight", np.float32)], align=True)
_TAPS_BYTES = _TAPS.itemsize


def sample(row: int, operands: int, workspace: int) -> int:
    head = record(row, SAMPLING)
    axes, starts = parts_of(row)
    target, voxels = operand_bytes(operands, 0), split(operand_bytes(operands, 1), head.offset)[1]
    if target.size == 0 or not _is_tuned(head, axes):
        sample_voxels(row, operands, 0, 1)
        return DONE
    nx, ny, nz = axes[0].extent, axes[1].extent, axes[2].extent
    pitch, table_bytes = nz | 1, (nx + ny + nz) * _TAPS_BYTES  # odd rows spread over the cache
    memory = reserve(workspace, table_bytes + 4 * nx * pitch)
    if memory.size == 0:
        return OUT_OF_MEMORY
    xs, rest = split(view(part(memory, 0, table_bytes), _TAPS), nx)
    ys, zs = split(rest, ny)
    plane = view(split(memory, table_bytes)[1], np.float32)
    is_x_inner = abs(axes[0].stride) < abs(axes[2].stride)
    step = head.channels if head.has_channels_last else 1
    for window in range(head.windows):
        _tabulate(xs, axes[0], starts[3 * window], head.is_linear)
        _tabulate(ys, axes[1], starts[3 * window + 1], head.is_linear)
        _tabulate(zs, axes[2], starts[3 * window + 2], head.is_linear)
        for channel in range(head.channels):
            at = head.first + channel * head.channel_stride
            place = window * head.channels * nx * ny * nz
            place += channel if head.has_channels_last else channel * nx * ny * nz
            for y in range(ny):
                _fill_any(plane, head, voxels, at, xs, ys[y], zs, is_x_inner)
                for x in range(nx):
                    line = part(plane, x * pitch, nz)
                    _write(target, place + (x * ny + y) * nz * step, step, line, head)
    return DONE


@inline
def _is_tuned(head: Record, axes: Span) -> bool:
    """Whether the grid has no shear, and a plane of float32 can carry the values."""
    x, y, z = axes[0], axes[1], axes[2]
    if x.by_y != 0 or x.by_z != 0 or y.by_x != 0 or y.by_z != 0 or z.by_x != 0 or z.by_y != 0:
        return False
    source, target = head.source_type, head.target_type
    if target == FLOAT32:
        return source in (UINT8, INT16, UINT16, INT32, FLOAT32, FLOAT64)
    if head.is_scaled:
        return False
    if target == INT32:
        return source in (UINT8, INT16, UINT16, FLOAT32, INT32)
    return source == target and target in (UINT8, INT16, UINT16)


@routine
def _tabulate(table: Span, axis: Record, start: int, is_linear: int) -> None:
    for index in range(table.size):
        point, entry = start + index, table[index]
        entry.low, entry.high, entry.weight = taps_at(axis, point, point, point, is_linear)


@inline
def _fill_any(
    plane: Span, head: Record, voxels: Span, at: int, xs: Span, y: Record, zs: Span, x_inner: bool
) -> None:
    if head.source_type == UINT8:
        _fill(plane, head, voxels, at, xs, y, zs, x_inner)
    elif head.source_type == INT16:
        _fill(plane, head, view(voxels, np.int16), at, xs, y, zs, x_inner)
    elif head.source_type == UINT16:
        _fill(plane, head, view(voxels, np.uint16), at, xs, y, zs, x_inner)
    elif head.source_type == FLOAT64:
        _fill(plane, head, view(voxels, np.float64), at, xs, y, zs, x_inner)
    elif head.source_type == INT32 and head.target_type == FLOAT32:
        _fill(plane, head, view(voxels, np.int32), at, xs, y, zs, x_inner)
    else:  # from int32 to int32, the bits are only moved
        _fill(plane, head, view(voxels, np.float32), at, xs, y, zs, x_inner)


@inline
def _value(voxels: Span, index: int, scaling: tuple[int, float, float]) -> Real:
    if scaling[0]:
        return np.float32(np.float64(voxels[index]) * scaling[1] + scaling[2])
    return np.float32(voxels[index])


@inline
def _along_x(voxels: Span, at: int, x: Record, scaling: tuple[int, float, float]) -> Real:
    low, high = _value(voxels, at + x.low, scaling), _value(voxels, at + x.high, scaling)
    return blend(low, high, x.weight)


@routine
def _fill(
    plane: Span, head: Record, voxels: Span, at: int, xs: Span, y: Record, zs: Span, x_inner: bool
) -> None:
    scaling, pitch = (head.is_scaled, head.slope, head.shift), zs.size | 1
    near, far, weight = at + y.low, at + y.high, y.weight
    outer, inner = (zs, xs) if x_inner else (xs, zs)
    outer_step, step = (1, pitch) if x_inner else (pitch, 1)
    for line in range(outer.size):
        place, fixed = line * outer_step, outer[line]
        if not head.is_linear:
            start = near + fixed.low
            for index in range(inner.size):
                plane[place + index * step] = _value(voxels, start + inner[index].low, scaling)
            continue
        for index in range(inner.size):
            x, z = (inner[index], fixed) if x_inner else (fixed, inner[index])
            a = _along_x(voxels, near + z.low, x, scaling)
            b = _along_x(voxels, far + z.low, x, scaling)
            c = _along_x(voxels, near + z.high, x, scaling)
            d = _along_x(voxels, far + z.high, x, scaling)
            plane[place + index * step] = blend(blend(a, b, weight), blend(c, d, weight), z.weight)


@inline
def _write_whole(target: Span, place: int, step: int, line: Span) -> None:
    for index in range(line.size):
        value = np.float64(line[index])
        target[place + index * step] = np.int32(value + math.copysign(0.5, value))


@inline
def _write(target: Span, place: int, step: int, line: Span, head: Record) -> None:
    if head.target_type == FLOAT32 or head.source_type == INT32:
        for index in range(line.size):
            view(target, np.float32)[place + index * step] = line[index]
    elif head.target_type == INT32:
        _write_whole(view(target, np.int32), place, step, line)
    elif head.target_type == UINT8:
        _write_whole(target, place, step, line)
    else:
        _write_whole(view(target, np.int16), place, step, line)

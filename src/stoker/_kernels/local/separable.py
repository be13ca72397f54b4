"""Convolution with a symmetric window along Z, then Y, then X, in float32.

This is the plain definition. Edges are reflected, without repeating the last pixel.
"""

import numpy as np

from stoker._kernels.borders import REFLECT_101
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_single, store_single
from stoker._kernels.folding import within
from stoker._kernels.local.region import (
    Place,
    axes_of,
    element_count,
    moved,
    place_of,
    setting_address,
    source_index,
)
from stoker._kernels.local.tables import CHANNELS, REGION, SEPARABLE, X, Y, Z
from stoker._kernels.native import Real, Record, Span, multiply_add, product, record, span
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE

_HEAD_SIZE = SEPARABLE.itemsize


@inline
def half_window(head: Record, slot: int) -> Span:
    """From the middle outwards."""
    address = setting_address(head)
    setting = record(address, SEPARABLE)
    radius = setting.radius_z if slot == Z else setting.radius_y if slot == Y else setting.radius_x
    return span(address + _HEAD_SIZE + 4 * setting.length * (slot - Z), radius + 1, np.float32)


@inline
def reflected(axes: Span, slot: int, coordinate: int) -> int:
    return within(coordinate, axes[slot].size, REFLECT_101)


@inline
def _voxel(head: Record, source: Span, at: Place, channel: int, step: int) -> Real:
    axes = axes_of(head)
    index = source_index(axes, moved(at, reflected(axes, Z, at[2] + step), at[3], at[4]))
    return load_single(source, index + channel, head.source_type)


@routine
def _along_z(head: Record, source: Span, at: Place, channel: int, step: int) -> Real:
    at = moved(at, at[2], reflected(axes_of(head), Y, at[3] + step), at[4])
    weights = half_window(head, Z)
    total = product(_voxel(head, source, at, channel, 0), weights[0])
    for tap in range(1, weights.size):
        pair = _voxel(head, source, at, channel, -tap) + _voxel(head, source, at, channel, tap)
        total = multiply_add(pair, weights[tap], total)
    return total


@routine
def _along_y(head: Record, source: Span, at: Place, channel: int, step: int) -> Real:
    at = moved(at, at[2], at[3], reflected(axes_of(head), X, at[4] + step))
    weights = half_window(head, Y)
    total = product(_along_z(head, source, at, channel, 0), weights[0])
    for tap in range(1, weights.size):
        pair = _along_z(head, source, at, channel, -tap) + _along_z(head, source, at, channel, tap)
        total = multiply_add(pair, weights[tap], total)
    return total


@routine
def smooth_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, REGION)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    weights = half_window(head, X)
    for element in range(first, element_count(head, target), stride):
        pixel, channel = divmod(element, axes[CHANNELS].size)
        at = place_of(axes, pixel)
        total = product(_along_y(head, source, at, channel, 0), weights[0])
        for tap in range(1, weights.size):
            before = _along_y(head, source, at, channel, -tap)
            pair = before + _along_y(head, source, at, channel, tap)
            total = multiply_add(pair, weights[tap], total)
        store_single(target, element, head.target_type, total)


def smooth_plainly(row: int, operands: int, workspace: int) -> int:
    smooth_elements(row, operands, 0, 1)
    return DONE

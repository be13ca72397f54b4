"""Carries each pixel through all the steps in a thread's registers. The STEPs follow the row."""

import numpy as np

from stoker._compute.copy.gpu import image_stride, scaling_of, store_scaled
from stoker._compute.copy.plan import ANY, GATHER
from stoker._compute.copy.reference import axes_of
from stoker._compute.recolour.plan import DIVIDE, GPU_ROW, MATRIX, SCALE, STEP, TABLE
from stoker._core.kernel import THREADS
from stoker._jit.blocks import (
    Index,
    device_operand,
    narrow,
    nearest_level,
    onwards,
    steps,
    wide,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Real, Record, Span, address_of, multiply_add, record, span
from stoker._jit.elements import load_single
from stoker._jit.records import UINT8

Pixel = tuple[Real, Real, Real]

_WEIGHTS_AT, _STEPS_AT = STEP.itemsize - 12 * 4, GPU_ROW.itemsize


@inline
def _mixed(pixel: Pixel, weights: Span, at: int) -> Real:
    total = multiply_add(pixel[0], weights[at], weights[at + 3])
    return multiply_add(pixel[2], weights[at + 2], multiply_add(pixel[1], weights[at + 1], total))


@inline
def _looked_up(table: Span, value: Real, channel: int) -> Real:
    return load_single(table, 3 * narrow(value) + channel, UINT8)


@inline
def _applied(step: Record, pixel: Pixel, operands: int) -> Pixel:
    kind, (red, green, blue) = narrow(step.kind), pixel
    weights = span(address_of(step) + _WEIGHTS_AT, 12, np.float32)
    if kind == MATRIX:
        red, green = _mixed(pixel, weights, 0), _mixed(pixel, weights, 4)
        blue = _mixed(pixel, weights, 8)
    elif kind == SCALE:
        red = multiply_add(red, weights[0], weights[3])
        green = multiply_add(green, weights[4], weights[7])
        blue = multiply_add(blue, weights[8], weights[11])
    elif kind == DIVIDE:
        red, green, blue = red / weights[0], green / weights[4], blue / weights[8]
    elif kind == TABLE:
        table = device_operand(operands, 2 + step.table)
        red, green = _looked_up(table, red, 0), _looked_up(table, green, 1)
        blue = _looked_up(table, blue, 2)
    if step.is_rounded:
        return nearest_level(red), nearest_level(green), nearest_level(blue)
    return red, green, blue


@inline
def _walk(axis: Record, stride: Index) -> tuple[Index, Index]:
    """Returns the source's offset at an axis's first position, and its step."""
    first = axis.start - axis.stored_start + (axis.extent - 1) * axis.is_flipped
    return first * stride, stride * (1 - 2 * axis.is_flipped)


@inline
def recolour_pixels(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    head, own = record(row, GATHER), record(row, GPU_ROW)
    axes, target, source = axes_of(head), device_operand(operands, 0), device_operand(operands, 1)
    code, target_code = (head.source_type, head.target_type) if constants[0] == ANY else constants
    chain, width = span(row + _STEPS_AT, own.step_count, STEP), narrow(axes[1].extent)
    down, across = _walk(axes[0], 3 * narrow(axes[1].stored_extent)), _walk(axes[1], narrow(3))
    strides = image_stride(axes, 0), image_stride(axes, 1), image_stride(axes, 2)
    red, green = scaling_of(head, narrow(0)), scaling_of(head, narrow(1))
    blue, size = scaling_of(head, narrow(2)), 1 if code == UINT8 else 4
    for number in steps(block * THREADS + thread, width * axes[0].extent, blocks * THREADS):
        y = number // width
        x = number - y * width
        read = onwards(source, (down[0] + across[0] + y * down[1] + x * across[1]) * size)
        pixel = load_single(read, 0, code), load_single(read, 1, code), load_single(read, 2, code)
        for index in steps(0, chain.size, 1):
            pixel = _applied(chain[wide(index)], pixel, operands)
        place = y * strides[0] + x * strides[1]
        store_scaled(target, place, target_code, pixel[0], red)
        store_scaled(target, place + strides[2], target_code, pixel[1], green)
        store_scaled(target, place + 2 * strides[2], target_code, pixel[2], blue)

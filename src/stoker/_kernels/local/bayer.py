"""Turns a Bayer sensor's planes into images.

As in OpenCV, the algorithms that read only a site's neighbours give the outermost pixels the
colours of the next ones in. The others reflect the plane.
"""

import numpy as np

from stoker._kernels import lanes, simd
from stoker._kernels.borders import REFLECT_101
from stoker._kernels.compiling import inline, routine
from stoker._kernels.elements import load_bits, store_bits, type_sizes
from stoker._kernels.folding import within
from stoker._kernels.lanes import Lanes
from stoker._kernels.local.demosaic import Colours, Sites, by_gradients, interpolated
from stoker._kernels.local.tables import BAYER, EDGE_AWARE, GRADIENTS
from stoker._kernels.native import (
    Record,
    Span,
    constant_table,
    part,
    quotient,
    record,
    split,
    stack_bytes,
    view,
)
from stoker._kernels.system import copy_bytes, operand_bytes, reserve, round_up
from stoker._kernels.tables import DONE, OUT_OF_MEMORY, UINT8, UINT16

_LANES = 32
_alternating = constant_table(np.arange(_LANES + 1) % 2, np.int16)


@inline
def _inward(sensor: Record, coordinate: int, size: int) -> int:
    if sensor.algorithm <= EDGE_AWARE and size > 2:
        return min(max(coordinate, 1), size - 2)
    return coordinate


@inline
def _is_green(sensor: Record, y: int, x: int) -> int:
    return (y + x + sensor.blue_y + sensor.blue_x) & 1


@inline
def _is_blue(sensor: Record, y: int) -> bool:
    return y & 1 == sensor.blue_y


@inline
def _as_rgb(is_blue: bool, colours: Colours) -> Colours:
    own, green, other = colours
    return (other, green, own) if is_blue else (own, green, other)


@inline
def _grey_byte(red: Lanes, green: Lanes, blue: Lanes) -> Lanes:
    """Coarser weights, whose sum fits in 16 bits. Only the result's low byte counts."""
    return (red * 77 + green * 150 + blue * 29 + 128) >> 8


@inline
def _grey_word(red: Lanes, green: Lanes, blue: Lanes) -> Lanes:
    total = lanes.multiply_add(lanes.convert(red, np.float32), 0.299, 0.5)
    total = lanes.multiply_add(lanes.convert(green, np.float32), 0.587, total)
    total = lanes.multiply_add(lanes.convert(blue, np.float32), 0.114, total)
    return lanes.convert(total, np.int32)


@routine
def demosaic_pixels(row: int, operands: int, first: int, stride: int) -> None:
    sensor = record(row, BAYER)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    height, width, size = sensor.height, sensor.width, type_sizes()[sensor.type]
    patch = view(stack_bytes(100), np.int32)
    for pixel in range(first, quotient(source.size, size), stride):
        rest, x = divmod(pixel, width)
        frame, y = divmod(rest, height)
        y, x = _inward(sensor, y, height), _inward(sensor, x, width)
        for down in range(5):
            start = (frame * height + within(y + down - 2, height, REFLECT_101)) * width
            for across in range(5):
                index = start + within(x + across - 2, width, REFLECT_101)
                patch[5 * down + across] = load_bits(source, index, size)
        sites, is_blue = (patch, 12, 5, _is_green(sensor, y, x)), _is_blue(sensor, y)
        if sensor.algorithm == GRADIENTS:
            red, green, blue = _as_rgb(is_blue, by_gradients(sites))
        else:
            red, green, blue = _as_rgb(is_blue, interpolated(sites, sensor.algorithm))
        if sensor.channels == 1 and size == 1:
            target[pixel] = _grey_byte(red, green, blue)
        elif sensor.channels == 1:
            store_bits(target, pixel, size, _grey_word(red, green, blue))
        else:
            store_bits(target, 3 * pixel, size, red)
            store_bits(target, 3 * pixel + 1, size, green)
            store_bits(target, 3 * pixel + 2, size, blue)


def demosaic_plainly(row: int, operands: int, workspace: int) -> int:
    demosaic_pixels(row, operands, 0, 1)
    return DONE


def demosaic(row: int, operands: int, workspace: int) -> int:
    sensor = record(row, BAYER)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    height, width, size = sensor.height, sensor.width, type_sizes()[sensor.type]
    pitch, step = round_up(width, _LANES) + _LANES, sensor.channels * size
    memory = reserve(workspace, pitch * (3 * size + (height + 4) * size))
    if memory.size == 0:
        return OUT_OF_MEMORY
    spare, plane = split(memory, 3 * size * pitch)
    for first in range(0, quotient(source.size, size), max(height * width, 1)):
        _pad(plane, pitch, part(source, first * size, height * width * size), sensor)
        for y in range(height):
            # What spills past a row is overwritten by the next, so most rows are written in place.
            place = (first + y * width) * step
            is_direct = place + pitch * step <= target.size
            line = part(target, place, pitch * step) if is_direct else spare
            _demosaic_row(line, plane, pitch, sensor, _inward(sensor, y, height))
            for x in (0, width - 1):
                for index in range(step):
                    line[x * step + index] = line[_inward(sensor, x, width) * step + index]
            if not is_direct:
                copy_bytes(part(target, place, width * step), line, width * step)
    return DONE


@inline
def _pad(plane: Span, pitch: int, source: Span, sensor: Record) -> None:
    """With two more sites on every side."""
    width, size = sensor.width, type_sizes()[sensor.type]
    for y in range(sensor.height + 4):
        row = part(source, within(y - 2, sensor.height, REFLECT_101) * width * size, width * size)
        copy_bytes(part(plane, (y * pitch + 2) * size, row.size), row, row.size)
        for x in (-2, -1, width, width + 1):
            bits = load_bits(row, within(x, width, REFLECT_101), size)
            store_bits(plane, y * pitch + 2 + x, size, bits)


@inline
def _store(line: Span, x: int, channels: int, code: int, colours: Colours) -> None:
    red, green, blue = colours
    if channels == 1 and code == UINT8:
        simd.store(line, x, lanes.as_element(_grey_byte(red, green, blue), line))
    elif channels == 1:
        simd.store(line, x, lanes.as_element(_grey_word(red, green, blue), line))
    else:
        red_part, green_part = lanes.as_element(red, line), lanes.as_element(green, line)
        simd.store(line, 3 * x, simd.interleave(red_part, green_part, lanes.as_element(blue, line)))


@inline
def _demosaic_row(line: Span, plane: Span, pitch: int, sensor: Record, y: int) -> None:
    greens = simd.load(_alternating(), _is_green(sensor, y, 0), _LANES)
    start, is_blue = (y + 2) * pitch + 2, _is_blue(sensor, y)
    if sensor.algorithm == GRADIENTS:
        for x in range(0, sensor.width, _LANES):
            colours = by_gradients((plane, start + x, pitch, greens))
            _store(line, x, 3, UINT8, _as_rgb(is_blue, colours))
    elif sensor.type == UINT8:
        _interpolate_row(line, (plane, start, pitch, greens), UINT8, sensor, y)
    else:
        sites = view(plane, np.uint16), start, pitch, simd.convert(greens, np.int32)
        _interpolate_row(view(line, np.uint16), sites, UINT16, sensor, y)


@inline
def _interpolate_row(line: Span, first: Sites, code: int, sensor: Record, y: int) -> None:
    plane, start, pitch, greens = first
    algorithm, channels, is_blue = sensor.algorithm, sensor.channels, _is_blue(sensor, y)
    for x in range(0, sensor.width, _LANES):
        colours = interpolated((plane, start + x, pitch, greens), algorithm)
        _store(line, x, channels, code, _as_rgb(is_blue, colours))

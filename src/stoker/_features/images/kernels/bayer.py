"""Turns a Bayer sensor's planes into images.

A site's row has green and one other colour, called its own; the remaining colour is the other.

As in OpenCV, the algorithms that read only a site's neighbours give the outermost pixels the
colours of the next ones in. The others reflect the plane.
"""

import numpy as np

from stoker._features.images.kernels import BAYER, CHROMA_CORRELATED, EDGE_AWARE, GRADIENTS
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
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
from stoker._jit.elements import load_bits, store_bits, type_sizes, within
from stoker._jit.records import DONE, OUT_OF_MEMORY, REFLECT_101, UINT8, UINT16
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes, distance, if_less
from stoker._jit.system import copy_bytes, operand_bytes, reserve, round_up

# Samples, the index of the first site, the distance between rows, and 1 in each lane that is green.
Sites = tuple[Span, int, int, Lanes]
Colours = tuple[Lanes, Lanes, Lanes]  # own, green, other

_LANES = 32
_alternating = constant_table(np.arange(_LANES + 1) % 2, np.int16)


@inline
def _at(sites: Sites, offset: int) -> Lanes:
    return lanes.fetch(sites[0], sites[1] + offset, sites[3])


@inline
def _pair(sites: Sites, centre: int, step: int) -> Lanes:
    return _at(sites, centre - step) + _at(sites, centre + step)


@inline
def _slope(sites: Sites, centre: int, step: int) -> Lanes:
    return distance(_at(sites, centre - step), _at(sites, centre + step))


@inline
def _by_site(sites: Sites, if_green: Lanes, otherwise: Lanes) -> Lanes:
    return if_less(sites[3], 1, otherwise, if_green)


@inline
def interpolated(sites: Sites, algorithm: int) -> Colours:
    """Returns a site's colours: bilinear, but green may follow the axis that changes less."""
    pitch, centre = sites[2], _at(sites, 0)
    sideways, upright = _pair(sites, 0, 1), _pair(sites, 0, pitch)
    across, down = (sideways + 1) >> 1, (upright + 1) >> 1
    green = (sideways + upright + 2) >> 2
    if algorithm == EDGE_AWARE:
        green = if_less(_slope(sites, 0, pitch), _slope(sites, 0, 1), down, across)
    elif algorithm == CHROMA_CORRELATED:
        wide, tall = _slope(sites, 0, 2), _slope(sites, 0, 2 * pitch)
        green = if_less(tall, wide, down, if_less(wide, tall, across, green))
    corners = (_pair(sites, -pitch, 1) + _pair(sites, pitch, 1) + 2) >> 2
    own = _by_site(sites, across, centre)
    return own, _by_site(sites, centre, green), _by_site(sites, down, corners)


@routine
def _straight(sites: Sites, step: int, side: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The gradient towards a side, and twice the mean of each colour there."""
    gradient = (_slope(sites, 0, step) + _slope(sites, step, step)) * 2
    gradient += _slope(sites, -side, step) + _slope(sites, side, step)
    gradient += _slope(sites, step - side, step) + _slope(sites, step + side, step)
    alike, near, far = _pair(sites, step, step), _at(sites, step) * 2, _pair(sites, 2 * step, side)
    own, other = (far, near) if side == 1 else (near, far)
    other = _by_site(sites, other, _pair(sites, step, side))
    return gradient, _by_site(sites, own, alike), _by_site(sites, alike, near), other


@routine
def _diagonal(sites: Sites, down: int, across: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The gradient towards a corner, and twice the mean of each colour there."""
    step = down + across
    of_greens = distance(_at(sites, down), _at(sites, -across))
    of_greens += distance(_at(sites, -down), _at(sites, across))
    of_greens += distance(_at(sites, step + down), _at(sites, down))
    of_greens += distance(_at(sites, across), _at(sites, step + across))
    beside = (_slope(sites, down, step) + _slope(sites, across, step)) * 2
    gradient = (_slope(sites, 0, step) + _slope(sites, step, step)) * 2
    near, upright, sideways = _at(sites, step) * 2, _pair(sites, step, down), _pair(sites, step, 1)
    return (
        gradient + _by_site(sites, beside, of_greens),
        _by_site(sites, upright, _pair(sites, step, step)),
        _by_site(sites, near, (upright + sideways) >> 1),
        _by_site(sites, sideways, near),
    )


@inline
def _adjusted(centre: Lanes, difference: Lanes, share: Lanes) -> Lanes:
    rounded = lanes.nearest_even(lanes.convert(difference, np.float32) / share)
    level = centre + lanes.typed_like(rounded, centre)
    return lanes.lesser(lanes.greater(level, 0), 255)


@routine
def by_gradients(sites: Sites) -> Colours:
    """Chang, Cheung and Pang's variable number of gradients (1999), for bytes.

    Colours differ from the site's as they do, on average, in the directions that change least.
    """
    pitch, centre = sites[2], _at(sites, 0)
    directions = (
        _straight(sites, -pitch, 1),
        _straight(sites, pitch, 1),
        _straight(sites, -1, pitch),
        _straight(sites, 1, pitch),
        _diagonal(sites, -pitch, -1),
        _diagonal(sites, -pitch, 1),
        _diagonal(sites, pitch, -1),
        _diagonal(sites, pitch, 1),
    )
    least = most = directions[0][0]
    for direction in directions:
        least, most = lanes.lesser(least, direction[0]), lanes.greater(most, direction[0])
    threshold = least + lanes.greater(most >> 1, 1)
    own = green = other = count = lanes.typed_like(0, centre)
    for gradient, more_own, more_green, more_other in directions:
        own += if_less(gradient, threshold, more_own, 0)
        green += if_less(gradient, threshold, more_green, 0)
        other += if_less(gradient, threshold, more_other, 0)
        count += if_less(gradient, threshold, 2, 0)
    known, share = _by_site(sites, green, own), lanes.convert(count, np.float32)
    return (
        _adjusted(centre, own - known, share),
        _adjusted(centre, green - known, share),
        _adjusted(centre, other - known, share),
    )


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
    """Returns grey by coarse weights, whose sum fits in 16 bits. Only its low byte counts."""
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
            offset = (first + y * width) * step
            is_direct = offset + pitch * step <= target.size
            line = part(target, offset, pitch * step) if is_direct else spare
            _demosaic_row(line, plane, pitch, sensor, _inward(sensor, y, height))
            for x in (0, width - 1):
                for index in range(step):
                    line[x * step + index] = line[_inward(sensor, x, width) * step + index]
            if not is_direct:
                copy_bytes(part(target, offset, width * step), line, width * step)
    return DONE


@inline
def _pad(plane: Span, pitch: int, source: Span, sensor: Record) -> None:
    """Copies `source` into `plane`, with two reflected sites on every side."""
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

"""Measures and replaces the lightness of sRGB pixels, through OpenCV's 8-bit CIELAB."""

from collections.abc import Callable

import numpy as np

from stoker._compute.histogram.plan import LIGHTNESS
from stoker._core.arrays import Array
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, constant_table, record
from stoker._jit.records import DONE
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes, entries
from stoker._jit.system import operand_bytes

Three = tuple[Lanes, Lanes, Lanes]

_LINEAR_WHITE = 8 * 255
_ONE = 1 << 14  # in the fixed point of the conversion back to sRGB
_ENCODED_STEPS = 1 << 12
_BLACK = round(16 * 2.55 * 2**15)
_PER_A, _PER_B = round(_ONE * 8192 / 500), round(_ONE * 8192 / 200)
# Below the knee, CIELAB's cube root is a straight line.
_KNEE, _KNEE_OFFSET, _KNEE_SLOPE = (round(_ONE * value) for value in (6 / 29, 4 / 29, 108 / 841))

# To X, Y and Z, as fractions of those of D65 white.
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.950456], [1], [1.088754]])
_FORWARD, _BACKWARD = (
    tuple(map(tuple, np.rint(matrix * 4096).astype(int).tolist()))
    for matrix in (_TO_XYZ, np.linalg.inv(_TO_XYZ))
)


def _table(values: Array, scale: float, element: type[np.generic]) -> Callable[[], Span]:
    return constant_table(np.rint(values * scale), element)


def _decoded(levels: Array) -> Array:
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def _encoded(light: Array) -> Array:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def _root(light: Array) -> Array:
    return np.where(light < (6 / 29) ** 3, light * 841 / 108 + 4 / 29, np.cbrt(light))


_linear = _table(_decoded(np.arange(256) / 255), _LINEAR_WHITE, np.int16)
_roots = _table(_root(np.arange(_LINEAR_WHITE + 8) / _LINEAR_WHITE), 1 << 15, np.uint16)
_roots_of_lightness = _table((np.arange(256) * 100 / 255 + 16) / 116, _ONE, np.int16)
_levels = _table(_encoded(np.arange(_ENCODED_STEPS) / _ENCODED_STEPS), 255, np.uint8)


@inline
def _weighted(values: Three, weights: tuple[int, ...], shift: int) -> Lanes:
    total = values[0] * weights[0] + values[1] * weights[1] + values[2] * weights[2]
    return (total + (1 << shift - 1)) >> shift


@inline
def _light(levels: Three) -> Three:
    linear = _linear()
    return entries(linear, levels[0]), entries(linear, levels[1]), entries(linear, levels[2])


@inline
def _root_of(light: Three, weights: tuple[int, ...]) -> Lanes:
    return entries(_roots(), _weighted(light, weights, 12))


@inline
def _cubed(root: Lanes) -> Lanes:
    straight = (root - _KNEE_OFFSET) * _KNEE_SLOPE >> 14
    return lanes.if_less(root, _KNEE, straight, (root * root >> 14) * root >> 14)


@inline
def _level(xyz: Three, weights: tuple[int, ...]) -> Lanes:
    light = lanes.greater(_weighted(xyz, weights, 14), 0)
    return entries(_levels(), lanes.lesser(light, _ENCODED_STEPS - 1))


@inline
def _lightness(levels: Three) -> Lanes:
    return (_root_of(_light(levels), _FORWARD[1]) * 296 + ((1 << 14) - _BLACK)) >> 15


@inline
def _relit(levels: Three, lightness: Lanes) -> Three:
    light = _light(levels)
    x, y = _root_of(light, _FORWARD[0]), _root_of(light, _FORWARD[1])
    a = ((x - y) * 500 + (1 << 14)) >> 15
    b = ((y - _root_of(light, _FORWARD[2])) * 200 + (1 << 14)) >> 15
    y = entries(_roots_of_lightness(), lightness)
    xyz = _cubed(y + (a * _PER_A + 4096 >> 13)), _cubed(y), _cubed(y - (b * _PER_B + 4096 >> 13))
    return _level(xyz, _BACKWARD[0]), _level(xyz, _BACKWARD[1]), _level(xyz, _BACKWARD[2])


@inline
def _pixel(source: Span, pixel: int) -> Three:
    return source[3 * pixel], source[3 * pixel + 1], source[3 * pixel + 2]


@inline
def _pixels(source: Span, pixel: int) -> Three:
    r, g, b = simd.deinterleave(simd.load(source, 3 * pixel, 48))
    return simd.convert(r, np.int32), simd.convert(g, np.int32), simd.convert(b, np.int32)


@inline
def _in_vectors(row: int, count: int) -> int:
    return count & -16 if record(row, LIGHTNESS).channels == 3 else 0


@routine
def measure_pixels(row: int, operands: int, first: int, stride: int) -> None:
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    is_grey = record(row, LIGHTNESS).channels == 1
    for pixel in range(first, target.size, stride):
        target[pixel] = source[pixel] if is_grey else _lightness(_pixel(source, pixel))


def measure_lightness(row: int, operands: int, workspace: int) -> int:
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    whole = _in_vectors(row, target.size)
    for pixel in range(0, whole, 16):
        simd.store(target, pixel, simd.convert(_lightness(_pixels(source, pixel)), np.uint8))
    measure_pixels(row, operands, whole, 1)
    return DONE


@routine
def relight_pixels(row: int, operands: int, first: int, stride: int) -> None:
    """Gives each pixel the lightness that the second input holds."""
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    lightness = operand_bytes(operands, 2)
    for pixel in range(first, lightness.size, stride):
        if record(row, LIGHTNESS).channels == 1:
            target[pixel] = lightness[pixel]
        else:
            red, green, blue = _relit(_pixel(source, pixel), lightness[pixel])
            target[3 * pixel], target[3 * pixel + 1], target[3 * pixel + 2] = red, green, blue


def relight(row: int, operands: int, workspace: int) -> int:
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    lightness = operand_bytes(operands, 2)
    whole = _in_vectors(row, lightness.size)
    for pixel in range(0, whole, 16):
        levels = _pixels(source, pixel)
        red, green, blue = _relit(levels, lanes.fetch(lightness, pixel, levels[0]))
        r, g = simd.convert(red, np.uint8), simd.convert(green, np.uint8)
        simd.store(target, 3 * pixel, simd.interleave(r, g, simd.convert(blue, np.uint8)))
    relight_pixels(row, operands, whole, 1)
    return DONE

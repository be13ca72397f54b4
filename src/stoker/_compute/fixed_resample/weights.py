"""Which source pixels make a pixel of the result, and their integer weights.

The formulas take float64 numbers or vectors alike, so the reference and the CPU's kernel share
them. Their operations are in the libraries' own order, since that decides the last bit.
"""

import math
from typing import Any

import numpy as np
from numba import types

from stoker._compute.fixed_resample.plan import (
    BICUBIC,
    BILINEAR,
    BOX,
    HAMMING,
    NEAREST,
    PILLOW,
    TORCH,
    TORCH_ALIASED,
    UNCHANGED,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Emitter, Record, constant_table, primitive, product
from stoker._jit.simd import VectorType
from stoker._jit.simd.lanes import Lanes, greater, if_less, lesser, times, typed_like

BITS = 22  # of a weight's fraction. PyTorch's weights have fewer, and are shifted up.
ONE = float(1 << BITS)

# The first source pixel, the one after the last, and the filter's centre.
Reach = tuple[Lanes, Lanes, Lanes]

_HAMMING_BASE, _HAMMING_SWING = float(np.float32(0.54)), float(np.float32(0.46))
_sine_terms = constant_table(
    [(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(23, 0, -2)], np.float64
)


@primitive(lambda value: value)
def _floor(emit: Emitter, value: Any) -> Any:
    lanes = f"v{emit.result.lanes}" if isinstance(emit.result, VectorType) else ""
    return emit.call(f"llvm.floor.{lanes}f64", value.type, value)


@primitive(lambda value: value)
def _as_single(emit: Emitter, value: Any) -> Any:
    """Returns the value rounded to float32, in its own type."""
    is_vector = isinstance(emit.result, VectorType)
    single = VectorType(types.float32, emit.result.lanes) if is_vector else types.float32
    return emit.builder.fpext(emit.builder.fptrunc(value, emit.llvm(single)), value.type)


@routine
def _sine(half_turns: Lanes) -> Lanes:
    """Returns sin(pi * half_turns). Unlike a library's sine, it is the same on every device."""
    x = half_turns - _floor(half_turns * 0.5 + 0.5) * 2.0
    x = greater(lesser(x, x * -1.0 + 1.0), x * -1.0 - 1.0)
    square, total = x * x, typed_like(0.0, x)
    for number in range(_sine_terms().size):
        total = times(total, square) + _sine_terms()[number]
    return times(total, x)


@inline
def _curve(axis: Record, offset: Lanes) -> Lanes:
    """Returns the filter's height at an offset from its centre."""
    x = greater(offset, offset * -1.0)
    if axis.filter == BILINEAR:
        return greater(x * -1.0 + 1.0, 0.0)
    if axis.filter == BICUBIC:
        a = -0.75 if axis.style == TORCH_ALIASED else -0.5
        inner = times((times(x, a + 2) - (a + 3)) * x, x) + 1.0
        if axis.style == PILLOW:
            outer = (times(times(x - 5.0, x) + 8.0, x) - 4.0) * a
        else:
            outer = times(times(times(x, a) - 5 * a, x) + 8 * a, x) - 4 * a
        return if_less(x, 1.0, inner, if_less(x, 2.0, outer, 0.0))
    if axis.filter == BOX:
        return if_less(offset * -1.0, 0.5, if_less(offset * -1.0, -0.5, 0.0, 1.0), 0.0)
    if axis.filter == HAMMING:
        taper = times(_sine(x + 0.5), _HAMMING_SWING) + _HAMMING_BASE
        taper = if_less(x, 1.0, taper, 0.0)
    else:
        taper = if_less(x, 3.0, _sine(x / 3.0) / (x / 3.0 * math.pi), 0.0)
    return if_less(x, 1e-30, 1.0, _sine(x) / (x * math.pi) * taper)


@inline
def reach_of(axis: Record, position: Lanes) -> Reach:
    """Returns where a position of the result reads, on an axis that is blended."""
    centre = times(position + 0.5, axis.step)
    if axis.style == TORCH_ALIASED:
        centre = centre - 0.5
        if axis.filter == BILINEAR:
            centre = greater(centre, 0.0)
        after = _floor(_as_single(centre)) + 1.0
        first, end = after - axis.radius, after + axis.radius
    else:
        first, end = _floor(centre - axis.radius + 0.5), _floor(centre + axis.radius + 0.5)
    return greater(first, 0.0), lesser(end, axis.source_size), centre


@routine
def raw_weight(axis: Record, reach: Reach, pixel: Lanes) -> tuple[Lanes, Lanes]:
    """Returns a source pixel's weight before normalising, and the most that it was on the way."""
    _, end, centre = reach
    if axis.style != TORCH_ALIASED:
        narrowing = 1.0 / max(axis.step, 1.0)
        weight = if_less(pixel, end, _curve(axis, times(pixel - centre + 0.5, narrowing)), 0.0)
        return weight, weight
    # The taps beyond an edge add to the edge's pixel.
    before = _floor(_as_single(centre))
    fraction = greater(centre - before, 0.0)
    weight = peak = typed_like(0.0, pixel)
    for tap in range(1 - int(axis.radius), 1 + int(axis.radius)):
        miss = lesser(greater(before + tap, 0.0), axis.source_size - 1) - pixel
        weight = weight + if_less(miss * miss, 0.5, _curve(axis, fraction * -1.0 + tap), 0.0)
        peak = greater(peak, weight)
    return weight, peak


@inline
def divisor(axis: Record, total: Lanes) -> Lanes:
    """Returns what a position's raw weights, whose sum is `total`, are divided by."""
    if axis.style == PILLOW or axis.style == TORCH:
        return if_less(total * total, 1e-300, 1.0, total)
    return typed_like(1.0, total)


@inline
def torch_unit(largest: float) -> float:
    """Returns PyTorch's integer for a weight of one: the most that keeps an axis within int16."""
    unit = 1.0
    while unit < ONE and largest * unit * 2 + 0.5 < 2**15:
        unit *= 2
    return unit


@inline
def fixed(weight: Lanes, unit: float) -> Lanes:
    """Rounds a normalised weight to a multiple of 1 / `unit`, and returns it times `ONE`."""
    scaled = weight * unit
    whole = _floor(greater(scaled, scaled * -1.0) + 0.5) * (ONE / unit)
    return if_less(scaled, 0.0, whole * -1.0, whole)


@inline
def picked(axis: Record, position: int, known: int, place: float) -> tuple[int, float]:
    """Returns the source pixel of a position on an axis that is not blended, and its exact place.

    Pillow adds up its steps, so this goes on from the `place` of an earlier position, `known`.
    """
    if axis.filter == UNCHANGED:
        return position, place
    if axis.style == PILLOW:
        for _ in range(position - known):
            place += axis.step
    else:
        step = np.float32(axis.source_size) / np.float32(axis.size)
        place = np.float64(product(position + (0.0 if axis.filter == NEAREST else 0.5), step))
    return min(int(place), axis.source_size - 1), place

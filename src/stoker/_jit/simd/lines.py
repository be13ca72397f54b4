"""Moves runs of elements to and from float32, with vectors for the common types."""

import numpy as np

from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, address_of, view
from stoker._jit.elements import load_real, store_real
from stoker._jit.records import FLOAT16, FLOAT32, INT16, UINT8, UINT16
from stoker._jit.simd import HAS_HALF_FLOATS
from stoker._jit.simd.gathers import spaced

NEARLY_HALF = np.nextafter(np.float32(0.5), np.float32(0))

# An output that is this large is not read again before it would leave the cache anyway.
STREAMED_FROM = 256 << 10
_STREAMED_UNALIGNED = 256  # elements; in a shorter line the two ends cost more than is gained


@inline
def _load_vectors(line: Span, source: Span, start: int, count: int) -> int:
    for index in range(0, count - 7, 8):
        simd.store(line, index, simd.convert(simd.load(source, start + index, 8), np.float32))
    return count & -8


@routine
def _load_spaced(line: Span, source: Span, start: int, stride: int, count: int) -> int:
    """Loads strided elements, such as one channel of interleaved pixels, in either direction."""
    if stride not in (-4, -3, -1, 3, 4) or count < 8:
        for index in range(count):
            line[index] = source[start + index * stride]
        return count
    for step in range(0, count, 8):
        index = min(step, count - 8)
        at = start + index * stride
        if stride == 3:
            values = spaced(source, at, 3)
        elif stride == -3:
            values = spaced(source, at, -3)
        elif stride == 4:
            values = spaced(source, at, 4)
        elif stride == -4:
            values = spaced(source, at, -4)
        else:
            values = spaced(source, at, -1)
        simd.store(line, index, values)
    return count


@routine
def load_line(line: Span, source: Span, start: int, stride: int, count: int, code: int) -> None:
    """Fills the start of `line` from elements that are `stride` apart."""
    done = 0
    if code == UINT8 and stride == 1:
        done = _load_vectors(line, source, start, count)
    elif code == UINT8:
        done = _load_spaced(line, source, start, stride, count)
    elif code == FLOAT32 and stride == 1:
        done = _load_vectors(line, view(source, np.float32), start, count)
    elif code == FLOAT32:
        done = _load_spaced(line, view(source, np.float32), start, stride, count)
    elif code == UINT16 and stride == 1:
        done = _load_vectors(line, view(source, np.uint16), start, count)
    elif code == INT16 and stride == 1:
        done = _load_vectors(line, view(source, np.int16), start, count)
    for index in range(done, count):
        line[index] = load_real(source, start + index * stride, code)


@inline
def rounded(values: simd.Vector, lowest: float, highest: float) -> simd.Vector:
    """Returns the values clamped and rounded to int32, with halves away from zero."""
    inside = simd.clamp(values, lowest, highest)
    return simd.convert(inside + simd.copy_sign(NEARLY_HALF, inside), np.int32)


@inline
def as_bytes(values: simd.Vector) -> simd.Vector:
    """Returns the values rounded and clamped to uint8.

    The second clamp is free: it lets processors narrow by saturating.
    """
    whole = simd.convert(simd.clamp(values + NEARLY_HALF, -1.0, 256.0), np.int32)
    return simd.convert(simd.clamp(whole, 0, 255), np.uint8)


@inline
def store_vector(target: Span, index: int, values: simd.Vector, code: int) -> None:
    """Stores float32 lanes as `code`, which must be UINT8 or FLOAT32."""
    if code == UINT8:
        simd.store(target, index, as_bytes(values))
    else:
        simd.store(view(target, np.float32), index, values)


@inline
def _stream_line(reals: Span, start: int, line: Span, count: int) -> int:
    """Writes a line, streaming only whole cache lines, since streaming part of one is slow."""
    first = (-(address_of(reals) + 4 * start) & 63) >> 2
    end = first + ((count - first) & -16)
    for index in range(first):
        reals[start + index] = line[index]
    for index in range(first, end, 8):
        simd.stream(reals, start + index, simd.load(line, index, 8))
    for index in range(end, count):
        reals[start + index] = line[index]
    return count


@routine
def store_line(target: Span, start: int, stride: int, line: Span, count: int, code: int) -> None:
    """Writes the start of `line` to elements that are `stride` apart.

    The caller ends with `simd.finish_streaming`.
    """
    whole = count & -8 if stride == 1 else 0
    if code == FLOAT32:
        reals = view(target, np.float32)
        misalignment = (address_of(reals) + 4 * start | 4 * count) & 63
        if target.size >= STREAMED_FROM and whole >= (_STREAMED_UNALIGNED if misalignment else 1):
            whole = _stream_line(reals, start, line, count)
        else:
            for index in range(0, whole, 8):
                simd.store(reals, start + index, simd.load(line, index, 8))
    elif code == FLOAT16 and HAS_HALF_FLOATS:
        halves = view(target, np.uint16)
        for index in range(0, whole, 8):
            simd.store(halves, start + index, simd.to_half_bits(simd.load(line, index, 8)))
    elif code == UINT8:
        for index in range(0, whole & -32, 32):
            simd.store(target, start + index, as_bytes(simd.load(line, index, 32)))
        for index in range(whole & -32, whole, 8):
            simd.store(target, start + index, as_bytes(simd.load(line, index, 8)))
    elif code == UINT16:
        words = view(target, np.uint16)
        for index in range(0, whole, 8):
            levels = rounded(simd.load(line, index, 8), 0.0, 65535.0)
            simd.store(words, start + index, simd.convert(levels, np.uint16))
    else:
        whole = 0
    for index in range(whole, count):
        store_real(target, start + index * stride, code, np.float64(line[index]))

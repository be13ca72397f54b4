"""Fixed-point primitives on vectors of sixteen int16.

With AVX2 they name its instructions, which LLVM does not reliably find by itself. Elsewhere they
are portable code with the same results.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._jit.compiling import inline
from stoker._jit.dialect import Emitter, primitive
from stoker._jit.simd import FEATURES, Vector, VectorType, _shuffle, as_type, clamp, convert

_HAS_AVX2 = "+avx2" in FEATURES
_WORDS, _SUMS = VectorType(types.int16, 16), VectorType(types.int32, 16)


def _unpacked(emit: Emitter, first: Any, second: Any, size: int) -> list[Any]:
    """Alternates runs of `size` lanes: of the first four in each eight, then of the last four."""
    return [
        _shuffle(
            emit,
            first,
            second,
            [
                source + eight + four + run + lane
                for eight in (0, 8)
                for run in range(0, 4, size)
                for source in (0, 16)
                for lane in range(size)
            ],
        )
        for four in (0, 4)
    ]


def _products(emit: Emitter, words: Any, factors: Any) -> Any:
    wide = emit.llvm(_SUMS)
    return emit.builder.mul(emit.builder.sext(words, wide), emit.builder.sext(factors, wide))


@primitive(lambda first, first_weight, second, second_weight: _SUMS)
def weighted_sum(
    emit: Emitter, first: Any, first_weight: Any, second: Any, second_weight: Any
) -> Any:
    """Returns the weighted sum as int32, in a lane order that only `narrowed` undoes."""
    weights = as_type(emit, first_weight, 1, _WORDS), as_type(emit, second_weight, 3, _WORDS)
    if not _HAS_AVX2:
        return emit.builder.add(
            _products(emit, first, weights[0]), _products(emit, second, weights[1])
        )
    half, both = ir.VectorType(ir.IntType(32), 8), _unpacked(emit, *weights, 1)[0]
    low, high = (
        emit.call("llvm.x86.avx2.pmadd.wd", half, pairs, both)
        for pairs in _unpacked(emit, first, second, 1)
    )
    return _shuffle(emit, low, high, list(range(16)))


@primitive(lambda sums: _WORDS)
def narrowed(emit: Emitter, sums: Any) -> Any:
    """Returns sums from `weighted_sum` saturated to int16, in their original lane order."""
    if _HAS_AVX2:
        halves = [_shuffle(emit, sums, sums, list(range(first, first + 8))) for first in (0, 8)]
        return emit.call("llvm.x86.avx2.packssdw", emit.llvm(_WORDS), *halves)
    sums = emit.call("llvm.smax.v16i32", sums.type, sums, sums.type(-(2**15)))
    sums = emit.call("llvm.smin.v16i32", sums.type, sums, sums.type(2**15 - 1))
    return emit.builder.trunc(sums, emit.llvm(_WORDS))


@primitive(lambda words, fraction: _WORDS)
def scaled(emit: Emitter, words: Any, fraction: Any) -> Any:
    """Returns `words * fraction / 2^15`, with halves rounded up."""
    fraction = as_type(emit, fraction, 1, _WORDS)
    if _HAS_AVX2:
        return emit.call("llvm.x86.avx2.pmul.hr.sw", words.type, words, fraction)
    builder, products = emit.builder, _products(emit, words, fraction)
    rounded = builder.ashr(builder.add(products, products.type(2**14)), products.type(15))
    return builder.trunc(rounded, words.type)


@inline
def levels(words: Vector) -> Vector:
    """Returns the words saturated to uint8."""
    return convert(clamp(words, 0, 255), np.uint8)


@primitive(lambda rows: rows)
def transposed(emit: Emitter, rows: Any) -> Any:
    """Transposes each of the two 8 × 8 blocks that eight vectors hold side by side."""
    vectors = [emit.builder.extract_value(rows, index) for index in range(8)]
    for distance in (1, 2, 4):
        for index in (index for index in range(8) if not index & distance):
            pair = vectors[index], vectors[index + distance]
            vectors[index], vectors[index + distance] = _unpacked(emit, *pair, distance)
    ordered = [vectors[index] for index in (0, 4, 2, 6, 1, 5, 3, 7)]
    return emit.context.make_tuple(emit.builder, emit.result, ordered)

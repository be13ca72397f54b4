"""Fixed-point primitives on vectors of `WORDS` int16, which fill a register.

On x86 they name its instructions, which LLVM does not reliably find by itself. Elsewhere they
are portable code with the same results.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._jit.compiling import inline
from stoker._jit.dialect import I64, Emitter, primitive
from stoker._jit.simd import (
    FEATURES,
    LANES,
    Vector,
    VectorType,
    _shuffle,
    as_type,
    clamp,
    convert,
    joined,
)

_HAS_AVX2 = "+avx2" in FEATURES
WORDS = 2 * LANES
_WORDS, _SUMS = VectorType(types.int16, WORDS), VectorType(types.int32, WORDS)


def _x86(emit: Emitter, name: str, result: Any, *values: Any) -> Any:
    intrinsic = f"llvm.x86.avx512.{name}.512" if LANES == 16 else f"llvm.x86.avx2.{name}"
    if name == "pmadd.wd" and LANES == 16:
        intrinsic = "llvm.x86.avx512.pmaddw.d.512"
    return emit.call(intrinsic, result, *values)


def _unpacked(emit: Emitter, first: Any, second: Any, size: int) -> list[Any]:
    """Alternates runs of `size` lanes: of the first four in each eight, then of the last four."""
    return [
        _shuffle(
            emit,
            first,
            second,
            [
                source + eight + four + run + lane
                for eight in range(0, WORDS, 8)
                for run in range(0, 4, size)
                for source in (0, WORDS)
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
    half, both = ir.VectorType(ir.IntType(32), LANES), _unpacked(emit, *weights, 1)[0]
    low, high = (
        _x86(emit, "pmadd.wd", half, pairs, both) for pairs in _unpacked(emit, first, second, 1)
    )
    return _shuffle(emit, low, high, list(range(WORDS)))


@primitive(lambda sums: _WORDS)
def narrowed(emit: Emitter, sums: Any) -> Any:
    """Returns sums from `weighted_sum` saturated to int16, in their original lane order."""
    if _HAS_AVX2:
        halves = [_shuffle(emit, sums, sums, list(range(at, at + LANES))) for at in (0, LANES)]
        return _x86(emit, "packssdw", emit.llvm(_WORDS), *halves)
    sums = emit.call("llvm.smax.v16i32", sums.type, sums, sums.type(-(2**15)))
    sums = emit.call("llvm.smin.v16i32", sums.type, sums, sums.type(2**15 - 1))
    return emit.builder.trunc(sums, emit.llvm(_WORDS))


@primitive(lambda words, fraction: _WORDS)
def scaled(emit: Emitter, words: Any, fraction: Any) -> Any:
    """Returns `words * fraction / 2^15`, with halves rounded up."""
    fraction = as_type(emit, fraction, 1, _WORDS)
    if _HAS_AVX2:
        return _x86(emit, "pmul.hr.sw", words.type, words, fraction)
    builder, products = emit.builder, _products(emit, words, fraction)
    rounded = builder.ashr(builder.add(products, products.type(2**14)), products.type(15))
    return builder.trunc(rounded, words.type)


@inline
def levels(words: Vector) -> Vector:
    """Returns the words saturated to uint8."""
    return convert(clamp(words, 0, 255), np.uint8)


@primitive(lambda rows: rows)
def transposed(emit: Emitter, rows: Any) -> Any:
    """Transposes each of the 8 × 8 blocks that eight vectors hold side by side."""
    vectors = [emit.builder.extract_value(rows, index) for index in range(8)]
    for distance in (1, 2, 4):
        for index in (index for index in range(8) if not index & distance):
            pair = vectors[index], vectors[index + distance]
            vectors[index], vectors[index + distance] = _unpacked(emit, *pair, distance)
    ordered = [vectors[index] for index in (0, 4, 2, 6, 1, 5, 3, 7)]
    return emit.context.make_tuple(emit.builder, emit.result, ordered)


@primitive(lambda memory, start, stride: _WORDS)
def load_eights(emit: Emitter, memory: Any, start: Any, stride: Any) -> Any:
    """Loads runs of eight words, a constant `stride` apart."""
    builder, start, eight = emit.builder, emit.cast(start, 1), ir.VectorType(ir.IntType(16), 8)
    starts = (builder.add(start, I64(n * emit.types[2].literal_value)) for n in range(WORDS // 8))
    pointers = (builder.bitcast(emit.pointer(memory, at, 8), eight.as_pointer()) for at in starts)
    return joined(emit, [builder.load(pointer, align=1) for pointer in pointers])

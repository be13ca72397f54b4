"""Weighted sums and transpositions of vectors of `BYTES` uint8, which fill a register."""

from typing import Any

from llvmlite import ir
from numba import types

from stoker._jit.dialect import I64, Emitter, primitive
from stoker._jit.simd import LANES, VectorType, _shuffle, as_type, joined
from stoker._jit.simd.words import _HAS_AVX2, WORDS, _x86

BYTES = 4 * LANES
_I16, _I32 = ir.IntType(16), ir.IntType(32)


def _unpacked(emit: Emitter, first: Any, second: Any) -> list[Any]:
    """Alternates bytes: the first eight in each sixteen, and then the last eight."""
    places = [at + n for at in range(0, BYTES, 16) for n in range(8)]
    return [
        _shuffle(emit, first, second, [at + half + side for at in places for side in (0, BYTES)])
        for half in (0, 8)
    ]


@primitive(lambda sums, first, second, weights: sums)
def add_weighted(emit: Emitter, sums: Any, first: Any, second: Any, weights: Any) -> Any:
    """Adds two vectors of bytes to int32 sums, in a lane order that only `saturated` undoes.

    The low half of the 32-bit `weights` is the int16 for `first`, and the high half for `second`.
    """
    builder = emit.builder
    if not _HAS_AVX2:
        both = emit.cast(weights, 3, types.int32)
        for pixels, bits in ((first, builder.shl(both, _I32(16))), (second, both)):
            weight = builder.insert_element(sums.type(None), builder.ashr(bits, _I32(16)), _I32(0))
            weight = _shuffle(emit, weight, weight, [0] * BYTES)
            sums = builder.add(sums, builder.mul(builder.zext(pixels, sums.type), weight))
        return sums
    both, words = (
        as_type(emit, weights, 3, VectorType(types.int32, LANES)),
        ir.VectorType(_I16, WORDS),
    )
    products = [
        _x86(emit, "pmadd.wd", both.type, *(builder.bitcast(it, words) for it in (pairs, both)))
        for half in _unpacked(emit, first, second)
        for pairs in _unpacked(emit, half, half.type(None))
    ]
    totals = [builder.add(*pair) for pair in zip(_quarters(emit, sums), products, strict=True)]
    return joined(emit, totals)


def _quarters(emit: Emitter, sums: Any) -> list[Any]:
    return [_shuffle(emit, sums, sums, [*range(at, at + LANES)]) for at in range(0, BYTES, LANES)]


@primitive(lambda sums: VectorType(types.uint8, BYTES))
def saturated(emit: Emitter, sums: Any) -> Any:
    """Returns sums from `add_weighted` saturated to uint8, in their original lane order."""
    if not _HAS_AVX2:
        sums = emit.call(f"llvm.smax.v{BYTES}i32", sums.type, sums, sums.type(0))
        sums = emit.call(f"llvm.smin.v{BYTES}i32", sums.type, sums, sums.type(255))
        return emit.builder.trunc(sums, emit.llvm(emit.result))
    a, b, c, d = _quarters(emit, sums)
    halves = (_x86(emit, "packssdw", ir.VectorType(_I16, WORDS), *it) for it in ((a, b), (c, d)))
    return _x86(emit, "packuswb", emit.llvm(emit.result), *halves)


@primitive(lambda target, at, target_stride, source, start, source_stride: types.none)
def transpose_bytes(emit: Emitter, *values: Any) -> None:
    """Turns `BYTES` rows of 16 bytes from `start` into 16 rows of `BYTES` bytes from `at`."""
    builder = emit.builder

    def row(side: int, number: int, size: int) -> Any:
        start, stride = (emit.cast(values[n], n) for n in (side + 1, side + 2))
        index = builder.add(start, builder.mul(stride, I64(number)))
        vector = ir.VectorType(ir.IntType(8), size)
        return builder.bitcast(emit.pointer(values[side], index, size), vector.as_pointer())

    pieces = [builder.load(row(3, number, 16), align=1) for number in range(BYTES)]
    vectors = [joined(emit, pieces[number::16]) for number in range(16)]
    for _ in range(4):
        vectors = [it for n in range(8) for it in _unpacked(emit, vectors[n], vectors[n + 8])]
    for number, vector in enumerate(vectors):
        builder.store(vector, row(0, number, BYTES), 1)

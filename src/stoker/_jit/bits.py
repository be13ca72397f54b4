"""Primitives for file headers, bit streams and checksums."""

from typing import Any

from llvmlite import ir
from numba import types

from stoker._jit.compiling import inline
from stoker._jit.dialect import I64, Emitter, Span, primitive
from stoker._jit.simd import FEATURES, _shuffle, joined

HAS_CARRYLESS_PRODUCT = "+pclmul" in FEATURES


@inline
def number(data: Span, start: int, size: int, is_big_endian: bool) -> int:
    """Returns an unsigned integer of `size` bytes; -1 if it does not lie within the data."""
    if start + size > data.size:
        return -1
    value = 0
    for index in range(size):
        value = value << 8 | data[start + (index if is_big_endian else size - 1 - index)]
    return value


@primitive(lambda data, index: types.int64)
def load_little_endian(emit: Emitter, data: Any, index: Any) -> Any:
    """Returns eight bytes as one integer."""
    pointer = emit.builder.bitcast(emit.element(data, index, 8), I64.as_pointer())
    return emit.builder.load(pointer, align=1)


@primitive(lambda data, index, value: types.none)
def store_four_bytes(emit: Emitter, data: Any, index: Any, value: Any) -> None:
    """Stores the lowest four bytes of an integer, the lowest first."""
    word = emit.cast(value, 2, types.int32)
    pointer = emit.builder.bitcast(emit.element(data, index, 4), word.type.as_pointer())
    emit.builder.store(word, pointer, align=1)


@primitive(lambda value, count: types.int64)
def low_bits(emit: Emitter, value: Any, count: Any) -> Any:
    """Returns the lowest `count` bits, modulo 64."""
    builder = emit.builder
    high = builder.shl(I64(-1), builder.and_(emit.cast(count, 1), I64(63)))
    return builder.and_(emit.cast(value, 0), builder.not_(high))


@primitive(lambda bits: types.int64)
def leading_zeros(emit: Emitter, bits: Any) -> Any:
    return emit.builder.ctlz(emit.cast(bits, 0), ir.IntType(1)(0))


@primitive(lambda bits: types.int64)
def reversed_bits(emit: Emitter, bits: Any) -> Any:
    return emit.builder.bitreverse(emit.cast(bits, 0))


@primitive(lambda words, even_factor, odd_factor: words)
def folded(emit: Emitter, words: Any, *factors: Any) -> Any:
    """Returns, for each pair of int64 lanes, the 128-bit XOR of their carry-less products.

    It needs `HAS_CARRYLESS_PRODUCT`.
    """
    if not HAS_CARRYLESS_PRODUCT:
        return words
    builder, both = emit.builder, ir.VectorType(I64, 2)(ir.Undefined)
    for lane, factor in enumerate(factors):
        both = builder.insert_element(both, emit.cast(factor, 1 + lane), I64(lane))
    parts = []
    for first in range(0, words.type.count, 2):
        pair = _shuffle(emit, words, words, [first, first + 1])
        even, odd = (
            emit.call("llvm.x86.pclmulqdq", both.type, pair, both, ir.IntType(8)(lanes))
            for lanes in (0x00, 0x11)
        )
        parts.append(builder.xor(even, odd))
    return joined(emit, parts)

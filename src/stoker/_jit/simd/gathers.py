"""Vector primitives in which each lane has its own address or its own condition.

A condition is a vector of signed integers, and holds in the lanes that are negative.
"""

from typing import Any

from llvmlite import ir
from numba import types

from stoker._jit.dialect import I64, Emitter, element_type, primitive
from stoker._jit.simd import LANES, VectorType, _shuffle, _spread

_I32 = ir.IntType(32)


def _element(emit: Emitter, memory: Any, index: Any, count: int = 1) -> Any:
    """Returns `Emitter.element` for a computed int64 index, whatever the call's second argument."""
    plain = Emitter(emit.context, emit.builder, emit.result(emit.types[0], types.int64))
    return plain.element(memory, index, count)


@primitive(lambda data, start, offsets, element: VectorType(element_type(element), offsets.lanes))
def gather(emit: Emitter, data: Any, start: Any, offsets: Any, element: Any) -> Any:
    """Loads the element at `start` plus each offset in a span of bytes. Offsets are >= 0."""
    builder, result = emit.builder, ir.Constant(emit.llvm(emit.result), ir.Undefined)
    start, size = emit.cast(start, 1), emit.result.element.bitwidth // 8
    for lane in map(_I32, range(emit.result.lanes)):
        index = builder.add(start, builder.zext(builder.extract_element(offsets, lane), I64))
        pointer = builder.bitcast(
            _element(emit, data, index, size), result.type.element.as_pointer()
        )
        result = builder.insert_element(result, builder.load(pointer, align=1), lane)
    return result


@primitive(lambda table, indices: indices)
def byte_entries(emit: Emitter, table: Any, indices: Any) -> Any:
    """Looks up `LANES` int32 in a table of 256 bytes."""
    builder, found = emit.builder, indices.type(ir.Undefined)
    if LANES < 16:
        for lane in map(_I32, range(LANES)):
            index = builder.zext(builder.extract_element(indices, lane), I64)
            entry = builder.zext(builder.load(emit.pointer(table, index)), _I32)
            found = builder.insert_element(found, entry, lane)
        return found
    row = ir.VectorType(ir.IntType(8), 64)
    rows = builder.bitcast(emit.pointer(table, I64(0), 256), row.as_pointer())
    a, b, c, d = (builder.load(builder.gep(rows, [I64(n)]), align=1) for n in range(4))
    name, keys = "llvm.x86.avx512.vpermi2var.qi.512", builder.bitcast(indices, row)
    low, high = (emit.call(name, row, one, keys, other) for one, other in ((a, b), (c, d)))
    found = builder.select(builder.icmp_signed("<", keys, row(None)), high, low)
    return builder.and_(builder.bitcast(found, indices.type), indices.type(0xFF))


@primitive(lambda memory, start, stride: VectorType(types.float32, 8))
def spaced(emit: Emitter, memory: Any, start: Any, stride: Any) -> Any:
    """Loads eight bytes or float32, as float32, at a constant `stride` from -4 to 4.

    Two loads cover them, and reach no further than they do.
    """
    builder, stride = emit.builder, emit.types[2].literal_value
    width, reach = 16 if abs(stride) > 2 else 8, 7 * abs(stride) + 1
    lowest = builder.add(emit.cast(start, 1), I64(min(7 * stride, 0)))
    offsets = [0, reach - width][:: 1 if stride > 0 else -1]
    vector = ir.VectorType(emit.llvm(emit.types[0].element), width)
    pointers = [emit.pointer(memory, builder.add(lowest, I64(at)), width) for at in offsets]
    first, second = (
        builder.load(builder.bitcast(at, vector.as_pointer()), align=1) for at in pointers
    )
    places = [n * stride - min(7 * stride, 0) - offsets[n // 4] + n // 4 * width for n in range(8)]
    if isinstance(emit.types[0].element, types.Float):
        return _shuffle(emit, first, second, places)
    joined = _shuffle(emit, first, second, list(range(2 * width)))
    padded = [byte for place in places for byte in (place, *[2 * width] * 3)]
    words = _shuffle(emit, joined, ir.Constant(joined.type, None), padded)
    return builder.sitofp(builder.bitcast(words, ir.VectorType(_I32, 8)), emit.llvm(emit.result))


@primitive(lambda memory, start, stride, vector: types.none)
def scatter(emit: Emitter, memory: Any, start: Any, stride: Any, vector: Any) -> None:
    """Stores the lanes `stride` elements apart."""
    builder, start, stride = emit.builder, emit.cast(start, 1), emit.cast(stride, 2)
    for lane in range(vector.type.count):
        pointer = _element(emit, memory, builder.add(start, builder.mul(stride, I64(lane))))
        builder.store(builder.extract_element(vector, _I32(lane)), pointer, align=1)


def _holds(emit: Emitter, condition: Any) -> Any:
    return emit.builder.icmp_signed("<", condition, ir.Constant(condition.type, None))


@primitive(lambda condition, chosen, other: other)
def where(emit: Emitter, condition: Any, chosen: Any, other: Any) -> Any:
    """Returns `chosen`, which may be a scalar, where the condition holds, and else `other`."""
    return emit.builder.select(
        _holds(emit, condition), _spread(emit, chosen, 1, emit.result), other
    )


@primitive(lambda condition: types.int64)
def mask_bits(emit: Emitter, condition: Any) -> Any:
    """Returns a bit mask of the lanes in which the condition holds."""
    bits = emit.builder.bitcast(_holds(emit, condition), ir.IntType(condition.type.count))
    return emit.builder.zext(bits, I64)


@primitive(lambda left, right: VectorType(types.int32, left.lanes))
def less(emit: Emitter, left: Any, right: Any) -> Any:
    """Returns the condition `left < right` for float32 lanes. `right` may be a scalar."""
    is_less = emit.builder.fcmp_ordered("<", left, _spread(emit, right, 1, emit.types[0]))
    return emit.builder.sext(is_less, emit.llvm(emit.result))


@primitive(lambda vector: vector)
def floor(emit: Emitter, vector: Any) -> Any:
    return emit.call(
        f"llvm.floor.v{emit.result.lanes}f{emit.result.element.bitwidth}", vector.type, vector
    )


@primitive(lambda vector, value: types.int64)
def count_leading(emit: Emitter, vector: Any, value: Any) -> Any:
    """Returns the number of leading lanes that equal `value`."""
    builder, bits = emit.builder, ir.IntType(vector.type.count)
    differs = builder.icmp_unsigned("!=", vector, _spread(emit, value, 1, emit.types[0]))
    return builder.zext(builder.cttz(builder.bitcast(differs, bits), ir.IntType(1)(0)), I64)


@primitive(lambda dividend, divisor: dividend)
def modulo(emit: Emitter, dividend: Any, divisor: Any) -> Any:
    """Returns Python's `%` of integer lanes by a positive divisor."""
    builder, divisor = emit.builder, _spread(emit, divisor, 1, emit.result)
    rest = builder.srem(dividend, divisor)
    return builder.select(_holds(emit, rest), builder.add(rest, divisor), rest)


@primitive(lambda words, count: VectorType(types.uint8, words.lanes * count.literal_value))
def low_bytes(emit: Emitter, words: Any, count: Any) -> Any:
    """The lowest `count` bytes of each 32-bit lane, one lane after another."""
    lanes, count = words.type.count, emit.types[1].literal_value
    data = emit.builder.bitcast(words, ir.VectorType(ir.IntType(8), 4 * lanes))
    return _shuffle(emit, data, data, [4 * lane + n for lane in range(lanes) for n in range(count)])

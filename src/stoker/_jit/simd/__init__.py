"""Typed vectors for CPU kernels, over LLVM's portable vector instructions.

Arithmetic works lane by lane and wraps like the lanes' type. A scalar on the right of an operator
is repeated in every lane.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from stoker._jit.dialect import I64, Emitter, element_type, implement, primitive
from stoker._jit.machine import processor

Vector = Any

_I32 = ir.IntType(32)
FEATURES = processor()[2].split(",")
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")

# Without the instruction, LLVM would call a helper that the process may not have.
HAS_HALF_FLOATS = "+f16c" in FEATURES or platform.machine().lower() in ("aarch64", "arm64")

# Float32 lanes in a register. Before VBMI, AVX-512 slowed the clock and could not permute bytes.
LANES = 16 if {"+avx512bw", "+avx512vbmi"} <= set(FEATURES) else 8


class VectorType(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector[{element} x {lanes}]")

    @property
    def is_real(self) -> bool:
        return isinstance(self.element, types.Float)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _shuffle(emit: Emitter, first: Any, second: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_I32, len(lanes)), lanes)
    return emit.builder.shuffle_vector(first, second, mask)


def _spread(emit: Emitter, value: Any, argument: int, vector: VectorType) -> Any:
    """Returns an argument as a vector, broadcast if it is a scalar."""
    if isinstance(emit.types[argument], VectorType):
        assert emit.types[argument] == vector, f"{emit.types[argument]} is not {vector}"
        return value
    empty = ir.Constant(emit.llvm(vector), ir.Undefined)
    first = emit.builder.insert_element(empty, emit.cast(value, argument, vector.element), _I32(0))
    return _shuffle(emit, first, empty, [0] * vector.lanes)


def as_type(emit: Emitter, value: Any, argument: int, target: Any) -> Any:
    """Returns a primitive's argument as a scalar or a vector, whichever `target` is."""
    convert = _spread if isinstance(target, VectorType) else Emitter.cast
    return convert(emit, value, argument, target)


# Memory


@primitive(lambda memory, index, lanes: VectorType(memory.element, lanes.literal_value))
def load(emit: Emitter, memory: Any, index: Any, lanes: Any) -> Any:
    pointer = emit.element(memory, index, emit.result.lanes)
    return emit.builder.load(
        emit.builder.bitcast(pointer, emit.llvm(emit.result).as_pointer()), align=1
    )


def _store(emit: Emitter, memory: Any, index: Any, vector: Any, alignment: int) -> Any:
    assert emit.types[0].element == emit.types[2].element
    pointer = emit.element(memory, index, vector.type.count)
    return emit.builder.store(
        vector, emit.builder.bitcast(pointer, vector.type.as_pointer()), alignment
    )


@primitive(lambda memory, index, vector: types.none)
def store(emit: Emitter, memory: Any, index: Any, vector: Any) -> None:
    _store(emit, memory, index, vector, 1)


@primitive(lambda memory, index, vector: types.none)
def stream(emit: Emitter, memory: Any, index: Any, vector: Any) -> None:
    """Stores past the caches, at a 32-byte aligned address. `finish_streaming` must follow."""
    hint = emit.builder.module.add_metadata([_I32(1)])
    _store(emit, memory, index, vector, 32).set_metadata("nontemporal", hint)


@primitive(lambda memory, index: types.none)
def prefetch(emit: Emitter, memory: Any, index: Any) -> None:
    """Asks for an element to be brought into the cache. It may lie beyond the span."""
    pointer = emit.builder.gep(emit.builder.extract_value(memory, 0), [emit.cast(index, 1)])
    pointer = emit.builder.bitcast(pointer, ir.IntType(8).as_pointer())
    emit.call("llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(3), _I32(1))


@primitive(lambda: types.none)
def finish_streaming(emit: Emitter) -> None:
    if _IS_X86:
        emit.call("llvm.x86.sse.sfence", ir.VoidType())


# Making and converting


@primitive(lambda value, element, lanes: VectorType(element_type(element), lanes.literal_value))
def splat(emit: Emitter, value: Any, element: Any, lanes: Any) -> Any:
    return _spread(emit, value, 0, emit.result)


@primitive(lambda vector, element: VectorType(element_type(element), vector.lanes))
def convert(emit: Emitter, vector: Any, element: Any) -> Any:
    """Converts the lanes as a C cast does: the values must fit. Floats become only int32."""
    builder, source, target = emit.builder, emit.types[0], emit.result
    llvm_type = emit.llvm(target)
    if source == target:
        return vector
    if source.is_real and target.is_real:
        is_narrower = target.element.bitwidth < source.element.bitwidth
        return (builder.fptrunc if is_narrower else builder.fpext)(vector, llvm_type)
    if source.is_real:
        return builder.fptosi(vector, llvm_type)
    if target.is_real:
        return (builder.sitofp if source.element.signed else builder.uitofp)(vector, llvm_type)
    if target.element.bitwidth < source.element.bitwidth:
        return builder.trunc(vector, llvm_type)
    return (builder.sext if source.element.signed else builder.zext)(vector, llvm_type)


@primitive(lambda vector: VectorType(types.uint16, vector.lanes))
def to_half_bits(emit: Emitter, vector: Any) -> Any:
    """Returns the lanes as the bits of float16. It needs `HAS_HALF_FLOATS`."""
    halves = emit.builder.fptrunc(vector, ir.VectorType(ir.HalfType(), emit.result.lanes))
    return emit.builder.bitcast(halves, emit.llvm(emit.result))


# Arithmetic


def _define_operator(functions: tuple[Any, ...], instruction: Callable[[VectorType], str]) -> None:
    def emit_operation(emit: Emitter, left: Any, right: Any) -> Any:
        right = _spread(emit, right, 1, emit.result)
        return getattr(emit.builder, instruction(emit.result))(left, right)

    for function in functions:
        implement(
            function,
            (VectorType, types.Any),
            lambda left, right: left if isinstance(left, VectorType) else None,
            emit_operation,
        )


_define_operator((operator.add, operator.iadd), lambda vector: "fadd" if vector.is_real else "add")
_define_operator((operator.sub, operator.isub), lambda vector: "fsub" if vector.is_real else "sub")
_define_operator((operator.mul, operator.imul), lambda vector: "fmul" if vector.is_real else "mul")
_define_operator((operator.truediv,), lambda vector: "fdiv")
_define_operator((operator.and_,), lambda vector: "and_")
_define_operator((operator.or_,), lambda vector: "or_")
_define_operator((operator.xor,), lambda vector: "xor")
_define_operator((operator.lshift,), lambda vector: "shl")
_define_operator((operator.rshift,), lambda vector: "ashr" if vector.element.signed else "lshr")


@primitive(lambda vector, factor, addend: vector)
def multiply_add(emit: Emitter, vector: Any, factor: Any, addend: Any) -> Any:
    """Returns `vector * factor + addend` in float32, rounded once where the processor can."""
    name = f"llvm.fmuladd.v{emit.result.lanes}f32"
    return emit.call(name, vector.type, vector, _spread(emit, factor, 1, emit.result), addend)


@primitive(lambda vector, low, high: vector)
def clamp(emit: Emitter, vector: Any, low: Any, high: Any) -> Any:
    """Clamps signed or floating-point lanes. NaN becomes `low`."""
    builder = emit.builder
    compare = builder.fcmp_ordered if emit.result.is_real else builder.icmp_signed
    low, high = _spread(emit, low, 1, emit.result), _spread(emit, high, 2, emit.result)
    vector = builder.select(compare(">", vector, low), vector, low)
    return builder.select(compare("<", vector, high), vector, high)


@primitive(lambda magnitude, vector: vector)
def copy_sign(emit: Emitter, magnitude: Any, vector: Any) -> Any:
    name = f"llvm.copysign.v{emit.result.lanes}f32"
    return emit.call(name, vector.type, _spread(emit, magnitude, 0, emit.result), vector)


@primitive(lambda vector, value: types.int64)
def find(emit: Emitter, vector: Any, value: Any) -> Any:
    """Returns the index of the first lane that equals `value`, or else the number of lanes."""
    builder, lanes = emit.builder, ir.IntType(vector.type.count)
    equal = builder.icmp_unsigned("==", vector, _spread(emit, value, 1, emit.types[0]))
    return builder.zext(builder.cttz(builder.bitcast(equal, lanes), ir.IntType(1)(0)), I64)


# Rearranging


@primitive(lambda vector, index: types.int64)
def lane(emit: Emitter, vector: Any, index: Any) -> Any:
    """Returns one lane of a vector of 64-bit integers."""
    return emit.builder.extract_element(vector, index)


@primitive(lambda first, second: VectorType(first.element, 2 * first.lanes))
def join(emit: Emitter, first: Any, second: Any) -> Any:
    return _shuffle(emit, first, second, list(range(emit.result.lanes)))


@primitive(lambda vector: vector)
def reverse(emit: Emitter, vector: Any) -> Any:
    return _shuffle(emit, vector, vector, list(range(vector.type.count))[::-1])


def joined(emit: Emitter, parts: list[Any]) -> Any:
    """Returns a power of two of LLVM's vectors as one."""
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [_shuffle(emit, *pair, both) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@primitive(lambda vector: types.UniTuple(VectorType(vector.element, vector.lanes // 2), 2))
def halves(emit: Emitter, vector: Any) -> Any:
    lanes = list(range(vector.type.count))
    middle = len(lanes) // 2
    both = [_shuffle(emit, vector, vector, half) for half in (lanes[:middle], lanes[middle:])]
    return emit.context.make_tuple(emit.builder, emit.result, both)


@primitive(lambda *vectors: VectorType(vectors[0].element, len(vectors) * vectors[0].lanes))
def interleave(emit: Emitter, *vectors: Any) -> Any:
    """Returns lane 0 of each of two or three vectors, then lane 1 of each, and so on."""
    lanes = vectors[0].type.count
    order = [source * lanes + place for place in range(lanes) for source in range(len(vectors))]
    if len(vectors) == 2:
        return _shuffle(emit, *vectors, order)
    both = list(range(2 * lanes))
    first, second, third = vectors
    return _shuffle(
        emit, _shuffle(emit, first, second, both), _shuffle(emit, third, third, both), order
    )


@primitive(lambda vector: types.UniTuple(VectorType(vector.element, vector.lanes // 3), 3))
def deinterleave(emit: Emitter, vector: Any) -> Any:
    """The three vectors that `interleave` would make this one from."""
    return _thirds(emit, vector)


def _thirds(emit: Emitter, vector: Any) -> Any:
    count = vector.type.count
    thirds = [_shuffle(emit, vector, vector, list(range(first, count, 3))) for first in range(3)]
    return emit.context.make_tuple(emit.builder, emit.result, thirds)


@primitive(
    lambda data, index, lanes: types.UniTuple(VectorType(types.float32, lanes.literal_value), 3)
)
def load_channels(emit: Emitter, data: Any, index: Any, lanes: Any) -> Any:
    """The three channels of 8, 16 or 32 pixels of bytes or of float32, as float32.

    Bytes are loaded four pixels at a time, so that none has to cross between 128-bit lanes.
    """
    builder, count = emit.builder, emit.result.dtype.lanes
    first, sixteen = emit.element(data, index, 3 * count), ir.VectorType(ir.IntType(8), 16)
    if emit.types[0].element == types.float32:
        reals = ir.VectorType(ir.FloatType(), 3 * count).as_pointer()
        return _thirds(emit, builder.load(builder.bitcast(first, reals), align=1))
    starts = [12 * group - 4 * (group % 2) for group in range(count // 4)]  # none overruns
    places = (
        builder.bitcast(builder.gep(first, [_I32(at)]), sixteen.as_pointer()) for at in starts
    )
    pixels = joined(emit, [builder.load(pointer, align=1) for pointer in places])
    zeros, channels = ir.Constant(pixels.type, None), []
    for channel in range(3):
        order = [4 * count] * (4 * count)
        order[::4] = [16 * (n // 4) + 3 * n + channel - starts[n // 4] for n in range(count)]
        spread = _shuffle(emit, pixels, zeros, order)
        words = builder.bitcast(spread, ir.VectorType(_I32, count))
        channels.append(builder.sitofp(words, emit.llvm(emit.result.dtype)))
    return emit.context.make_tuple(builder, emit.result, channels)


# The rounds of a transposition that suits AVX and NEON: the distance between paired vectors, the
# lanes of their first result, and the offset that gives the lanes of the second.
_ROUNDS = (
    (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], 2),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
)


def _after_rounds(emit: Emitter, vectors: list[Any], rounds: Any) -> Any:
    for distance, low, offset in rounds:
        for index in (index for index in range(8) if not index & distance):
            pair = vectors[index], vectors[index + distance]
            vectors[index] = _shuffle(emit, *pair, low)
            vectors[index + distance] = _shuffle(emit, *pair, [place + offset for place in low])
    ordered = [vectors[index] for index in (0, 2, 1, 3, 4, 6, 5, 7)]
    return emit.context.make_tuple(emit.builder, emit.result, ordered)


@primitive(lambda rows: rows.dtype)
def totals(emit: Emitter, rows: Any) -> Any:
    """Returns the sum of each of eight vectors of eight floats.

    The lanes are added as ((0 + 2) + (1 + 3)) + ((4 + 6) + (5 + 7)).
    """
    vectors = [emit.builder.extract_value(rows, index) for index in range(8)]
    for _, low, offset in _ROUNDS:
        high = [place + offset for place in low]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [
            emit.builder.fadd(_shuffle(emit, a, b, low), _shuffle(emit, a, b, high))
            for a, b in pairs
        ]
    return vectors[0]


@primitive(lambda rows: rows)
def transpose(emit: Emitter, rows: Any) -> Any:
    """Transposes a tuple of eight vectors with eight lanes."""
    return _after_rounds(emit, [emit.builder.extract_value(rows, n) for n in range(8)], _ROUNDS)


# Tiles: square tuples of vectors, which stay in registers


def _tile_rows(emit: Emitter, memory: Any, start: Any, stride: Any, vector: Any) -> list[Any]:
    """Returns a pointer to each row."""
    builder, start, stride = emit.builder, emit.cast(start, 1), emit.cast(stride, 2)
    rows = [builder.add(start, builder.mul(stride, I64(row))) for row in range(vector.count)]
    return [
        builder.bitcast(emit.pointer(memory, at, len(rows)), vector.as_pointer()) for at in rows
    ]


@primitive(lambda memory, start, stride: types.UniTuple(VectorType(memory.element, 8), 8))
def load_tile(emit: Emitter, memory: Any, start: Any, stride: Any) -> Any:
    """Loads eight rows of eight elements, `stride` apart."""
    pointers = _tile_rows(emit, memory, start, stride, emit.llvm(emit.result.dtype))
    rows = [emit.builder.load(pointer, align=1) for pointer in pointers]
    return emit.context.make_tuple(emit.builder, emit.result, rows)


@primitive(lambda memory, start: types.UniTuple(VectorType(memory.element, LANES), LANES))
def load_transposed(emit: Emitter, memory: Any, start: Any) -> Any:
    """Loads a tile of adjacent float32, transposed. Loading by fours saves the slow rounds."""
    builder, four = emit.builder, ir.VectorType(emit.llvm(emit.types[0].element), 4)
    first = builder.bitcast(emit.element(memory, start, LANES * LANES), four.as_pointer())
    fours = [builder.load(builder.gep(first, [I64(n)]), align=1) for n in range(LANES**2 // 4)]

    def mixed(pair: list[Any], pattern: list[int]) -> list[Any]:
        order = [at + n % 4 + n // 4 * LANES for at in range(0, LANES, 4) for n in pattern]
        return [_shuffle(emit, pair[0], pair[1], [n + more for n in order]) for more in (0, 2)]

    vectors = []
    for column in range(LANES // 4):
        rows = [joined(emit, fours[row * LANES // 4 + column :: LANES]) for row in range(4)]
        upper, lower = mixed(rows[:2], [0, 4, 1, 5]), mixed(rows[2:], [0, 4, 1, 5])
        for pair in zip(upper, lower, strict=True):
            vectors += mixed(list(pair), [0, 1, 4, 5])
    return emit.context.make_tuple(builder, emit.result, vectors)


def _store_tile(emit: Emitter, memory: Any, start: Any, stride: Any, rows: Any, align: int) -> Any:
    assert emit.types[0].element == emit.types[3].dtype.element
    builder, pointers = emit.builder, _tile_rows(emit, memory, start, stride, rows.type.element)
    return [
        builder.store(builder.extract_value(rows, n), at, align) for n, at in enumerate(pointers)
    ]


@primitive(lambda memory, start, stride, rows: types.none)
def store_tile(emit: Emitter, memory: Any, start: Any, stride: Any, rows: Any) -> None:
    _store_tile(emit, memory, start, stride, rows, 1)


@primitive(lambda memory, start, stride, rows: types.none)
def stream_tile(emit: Emitter, memory: Any, start: Any, stride: Any, rows: Any) -> None:
    """Stores past the caches, with each row aligned to its size. `finish_streaming` must follow."""
    for store in _store_tile(emit, memory, start, stride, rows, 4 * rows.type.count):
        store.set_metadata("nontemporal", emit.builder.module.add_metadata([_I32(1)]))

"""The dialect of a GPU's blocks of threads: 32-bit indices, shared memory, barriers and atomics.

An `Index` is a 32-bit integer, which a GPU handles in half the instructions and registers. Any
arithmetic with one gives another, so an address must be made from `wide(index)`.

When the target is not CUDA, these primitives call functions that the tests' emulator supplies.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, lower_cast, models, register_model

from stoker._jit.compiling import inline, is_cuda
from stoker._jit.dialect import (
    ATOMIC,
    I64,
    Emitter,
    Real,
    Span,
    SpanType,
    floor,
    implement,
    index_spans_by,
    part,
    primitive,
    span_at,
    view,
)
from stoker._jit.elements import store_single
from stoker._jit.records import FLOAT16, UINT8
from stoker._jit.system import operand

Index = Any  # an int32, as this module's docstring says
_I32, _BYTE = ir.IntType(32), ir.IntType(8)
_GLOBAL, _SHARED = 1, 3  # NVPTX's address spaces
_NEARLY_HALF = np.nextafter(np.float32(0.5), np.float32(0))


class _IndexType(types.Type):
    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Integer) else None


_INDEX = _IndexType("Index")


@register_model(_IndexType)
class _IndexModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _I32)


@lower_cast(_IndexType, types.Number)
def _from_index(context: Any, builder: Any, old: Any, new: Any, value: Any) -> Any:
    return context.cast(builder, value, types.int32, new)


def _to_index(context: Any, builder: Any, old: Any, new: Any, value: Any) -> Any:
    return context.cast(builder, value, old, types.int32)


for _kind in types.Integer, types.IntegerLiteral, types.Boolean:
    lower_cast(_kind, _IndexType)(_to_index)
index_spans_by(_IndexType)


def _define(functions: list[Any], emit: Callable[..., Any], result: Any = _INDEX) -> None:
    def typed(*given: Any) -> Any:
        are_whole = all(isinstance(it, _IndexType | types.Integer | types.Boolean) for it in given)
        return result if len(given) == 2 and _INDEX in given and are_whole else None

    def lowered(emitter: Emitter, *values: Any) -> Any:
        return emit(emitter.builder, *(emitter.cast(it, n, _INDEX) for n, it in enumerate(values)))

    others = types.Integer, types.Boolean
    patterns = [(_IndexType, _IndexType), *((_IndexType, it) for it in others)]
    for function in functions:
        for pattern in *patterns, *((it, _IndexType) for it in others):
            implement(function, pattern, typed, lowered)


def _arithmetic(name: str, instruction: str, **options: Any) -> None:
    functions = [getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")]
    _define(functions, lambda builder, *values: getattr(builder, instruction)(*values, **options))


def _comparison(function: Any, sign: str) -> None:
    _define([function], lambda builder, *values: builder.icmp_signed(sign, *values), types.boolean)


for _name in "add", "sub", "mul":
    _arithmetic(_name, _name, flags=["nsw"])
# Division is for numbers that are not negative, as `quotient` is.
for _pair in [
    "floordiv udiv",
    "mod urem",
    "lshift shl",
    "rshift ashr",
    "and_ and_",
    "or_ or_",
    "xor xor",
]:
    _arithmetic(*_pair.split())
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _comparison(getattr(operator, _name), _sign)
_define([min], lambda builder, *pair: builder.select(builder.icmp_signed("<", *pair), *pair))
_define([max], lambda builder, *pair: builder.select(builder.icmp_signed(">", *pair), *pair))


@primitive(lambda value: _INDEX)
def narrow(emit: Emitter, value: Any) -> Any:
    """Returns a number that fits 32 bits as an `Index`. A float loses its fraction."""
    return emit.cast(value, 0, types.int32)


@primitive(lambda index: types.int64)
def wide(emit: Emitter, index: Any) -> Any:
    return emit.cast(index, 0)


class _StepsType(types.SimpleIteratorType):
    pass


_STEPS = _StepsType("steps", _INDEX)


@register_model(_StepsType)
class _StepsModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [("next", types.EphemeralPointer(_INDEX)), ("end", _INDEX), ("step", _INDEX)]
        super().__init__(manager, kind, members)


@primitive(lambda first, end, step: _STEPS)
def steps(emit: Emitter, *values: Any) -> Any:
    """`range` for a positive step, which yields `Index`es and divides nothing."""
    first, end, step = (emit.cast(it, number, _INDEX) for number, it in enumerate(values))
    made = emit.context.make_helper(emit.builder, _STEPS)
    made.next, made.end, made.step = cgutils.alloca_once_value(emit.builder, first), end, step
    return made._getvalue()


@lower_builtin("iternext", _StepsType)
@iternext_impl(RefType.UNTRACKED)
def _next_step(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    state = context.make_helper(builder, _STEPS, values[0])
    current = builder.load(state.next)
    result.set_valid(builder.icmp_signed("<", current, state.end))
    result.yield_(current)
    builder.store(builder.add(current, state.step), state.next)


@primitive(lambda register: types.int64)
def grid_index(emit: Emitter, register: Any) -> Any:
    """Returns one of PTX's special registers, such as "tid.x". Only CUDA has them."""
    name = f"llvm.nvvm.read.ptx.sreg.{emit.types[0].literal_value}"
    return emit.builder.zext(emit.call(name, _I32), I64)


@primitive(lambda: types.none)
def barrier(emit: Emitter) -> None:
    """Waits for all the block's threads, which must all get here, and for what they wrote."""
    if is_cuda():
        emit.call("llvm.nvvm.barrier0", ir.VoidType())
    else:
        emit.call("stoker_barrier", I64, *[I64(0)] * 3)


@primitive(lambda size: SpanType(types.uint8))
def shared_memory(emit: Emitter, size: Any) -> Any:
    """Returns the block's shared bytes, of which the kernel's `Block` must declare `size`."""
    builder, size = emit.builder, emit.cast(size, 0)
    if not is_cuda():
        return span_at(emit, emit.call("stoker_shared", I64, size, I64(0), I64(0)), size)
    if (memory := builder.module.globals.get("stoker_shared")) is None:
        memory = ir.GlobalVariable(builder.module, ir.ArrayType(_BYTE, 0), "stoker_shared", _SHARED)
        memory.align = 16
    return span_at(emit, builder.addrspacecast(memory, _BYTE.as_pointer()), size)


@primitive(lambda address, size: SpanType(types.uint8))
def _global_memory(emit: Emitter, address: Any, size: Any) -> Any:
    if is_cuda():
        address = emit.builder.inttoptr(address, _BYTE.as_pointer(_GLOBAL))
        address = emit.builder.addrspacecast(address, _BYTE.as_pointer())
    return span_at(emit, address, size)


@inline
def device_operand(operands: int, index: int) -> Span:
    """`operand_bytes`, which also tells the compiler that they are in global memory."""
    buffer = operand(operands, index)
    return _global_memory(buffer.address, buffer.size)


def _atomic(emit: Emitter, operation: str, memory: Any, index: Any, value: Any) -> None:
    pointer, element = emit.element(memory, index, access=ATOMIC), emit.types[0].element
    emit.builder.atomic_rmw(operation, pointer, emit.cast(value, 2, element), "monotonic")


@primitive(lambda memory, index, amount: types.none)
def add_atomically(emit: Emitter, *values: Any) -> None:
    """Adds to an integer element of shared or global memory."""
    _atomic(emit, "add", *values)


@primitive(lambda memory, index, limit: types.none)
def lower_atomically(emit: Emitter, *values: Any) -> None:
    """Lowers a signed integer element to a limit, if it is above that."""
    _atomic(emit, "min", *values)


@primitive(lambda value, low, high: types.float32)
def clamped(emit: Emitter, *values: Any) -> Any:
    """Returns a float32 within bounds. NaN becomes `low`."""
    value, low, high = (emit.cast(it, number, types.float32) for number, it in enumerate(values))
    value = emit.call("llvm.maxnum.f32", value.type, value, low)
    return emit.call("llvm.minnum.f32", value.type, value, high)


@inline
def nearest_level(value: Real) -> Real:
    """Returns the float32 that storing in a byte would leave, without the use of float64."""
    return floor(clamped(value, 0, 255) + _NEARLY_HALF)


@primitive(lambda: types.boolean)
def _has_halves(emit: Emitter) -> Any:
    return ir.IntType(1)(is_cuda())


@primitive(lambda value: types.uint16)
def _half_bits(emit: Emitter, value: Any) -> Any:
    return emit.builder.bitcast(emit.builder.fptrunc(value, ir.HalfType()), ir.IntType(16))


@inline
def store_quickly(data: Span, index: Index, code: int, value: Real) -> None:
    """`store_single`, in a few instructions for bytes and float16 too."""
    if code == UINT8:
        data[index] = narrow(nearest_level(value))
    elif code == FLOAT16 and _has_halves():
        view(data, np.uint16)[index] = _half_bits(value)
    else:
        store_single(data, index, code, value)


@inline
def onwards(memory: Span, start: Index) -> Span:
    return part(memory, start, memory.size - wide(start))

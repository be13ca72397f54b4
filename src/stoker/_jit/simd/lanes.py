"""Operations that take a number or a vector alike.

A formula that uses only these and the operators, with a lane on the left of each, is written once.
It serves a family's reference, on either device, and its vectorised kernel.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._jit.compiling import inline
from stoker._jit.dialect import I64, Emitter, element_type, primitive
from stoker._jit.simd import VectorType, as_type

Lanes = Any  # a number or a vector

_ROUNDER = np.float32(1.5 * 2**23)


def _element(lanes: Any) -> Any:
    return lanes.element if isinstance(lanes, VectorType) else lanes


def _shaped_like(lanes: Any, element: Any) -> Any:
    return VectorType(element, lanes.lanes) if isinstance(lanes, VectorType) else element


def _converted(emit: Emitter, value: Any, source: Any) -> Any:
    builder, target, llvm_type = emit.builder, _element(emit.result), emit.llvm(emit.result)
    if source == target:
        return value
    if isinstance(source, types.Float) and isinstance(target, types.Float):
        is_narrower = target.bitwidth < source.bitwidth
        return (builder.fptrunc if is_narrower else builder.fpext)(value, llvm_type)
    if isinstance(source, types.Float):
        return builder.fptosi(value, llvm_type)
    if isinstance(target, types.Float):
        return (builder.sitofp if source.signed else builder.uitofp)(value, llvm_type)
    if target.bitwidth < source.bitwidth:
        return builder.trunc(value, llvm_type)
    return (builder.sext if source.signed else builder.zext)(value, llvm_type)


@primitive(lambda memory, index, like: types.unliteral(like))
def fetch(emit: Emitter, memory: Any, index: Any, like: Any) -> Any:
    """Loads as many elements as `like` has lanes, converted to its type."""
    element = emit.types[0].element
    pointer = emit.element(memory, index, getattr(emit.result, "lanes", 1))
    stored = emit.llvm(_shaped_like(emit.result, element)).as_pointer()
    loaded = emit.builder.load(emit.builder.bitcast(pointer, stored), align=emit.alignment)
    return _converted(emit, loaded, element)


@primitive(lambda table, indices: types.unliteral(indices))
def entries(emit: Emitter, table: Any, indices: Any) -> Any:
    """A table's entry for each lane, converted to the lanes' type."""
    builder, element = emit.builder, emit.types[0].element
    if not isinstance(emit.result, VectorType):
        return _converted(emit, builder.load(emit.element(table, indices)), element)
    found = emit.llvm(_shaped_like(emit.result, element))(ir.Undefined)
    for lane in map(I64, range(emit.result.lanes)):
        index = builder.zext(builder.extract_element(indices, lane), I64)
        found = builder.insert_element(found, builder.load(emit.pointer(table, index)), lane)
    return _converted(emit, found, element)


@primitive(lambda value, element: _shaped_like(value, element_type(element)))
def convert(emit: Emitter, value: Any, element: Any) -> Any:
    """Converts as a C cast does: the values must fit. Floats become integers only as int32."""
    return _converted(emit, value, _element(emit.types[0]))


@primitive(lambda value, memory: _shaped_like(value, memory.element))
def as_element(emit: Emitter, value: Any, memory: Any) -> Any:
    """Converts, as `convert` does, to the type of a span's elements."""
    return _converted(emit, value, _element(emit.types[0]))


@primitive(lambda value, element: _shaped_like(value, element_type(element)))
def same_bits(emit: Emitter, value: Any, element: Any) -> Any:
    """Returns the value's bits as another type of the same size."""
    return emit.builder.bitcast(value, emit.llvm(emit.result))


@primitive(lambda value, like: types.unliteral(like))
def typed_like(emit: Emitter, value: Any, like: Any) -> Any:
    """Returns the value in the type of `like`, broadcast to its lanes."""
    if isinstance(emit.types[0], VectorType):
        return _converted(emit, value, emit.types[0].element)
    return as_type(emit, value, 0, emit.result)


@primitive(lambda left, *others: types.unliteral(left))
def if_less(emit: Emitter, *values: Any) -> Any:
    """Returns `then if left < right else otherwise`, with all four in the type of `left`."""
    left, right, then, otherwise = (
        as_type(emit, value, index, emit.result) for index, value in enumerate(values)
    )
    builder, element = emit.builder, _element(emit.result)
    if isinstance(element, types.Float):
        is_less = builder.fcmp_ordered("<", left, right)
    else:
        is_less = (builder.icmp_signed if element.signed else builder.icmp_unsigned)(
            "<", left, right
        )
    return builder.select(is_less, then, otherwise)


@inline
def lesser(left: Lanes, right: Lanes) -> Lanes:
    return if_less(left, right, left, right)


@inline
def greater(left: Lanes, right: Lanes) -> Lanes:
    return if_less(left, right, right, left)


@inline
def distance(left: Lanes, right: Lanes) -> Lanes:
    return greater(left, right) - lesser(left, right)


@inline
def nearest_even(value: Lanes) -> Lanes:
    """Rounds a float32 below 2^22 in magnitude to int32, with halves going to even."""
    return convert(value + _ROUNDER - _ROUNDER, np.int32)


def _call_on_reals(emit: Emitter, name: str, *values: Any) -> Any:
    lanes = f"v{emit.result.lanes}" if isinstance(emit.result, VectorType) else ""
    return emit.call(f"llvm.{name}.{lanes}f32", emit.llvm(emit.result), *values)


@primitive(lambda value, factor, addend: _shaped_like(value, types.float32))
def multiply_add(emit: Emitter, *values: Any) -> Any:
    """Returns `value * factor + addend` in float32, rounded once where the processor can."""
    reals = [as_type(emit, value, index, emit.result) for index, value in enumerate(values)]
    return _call_on_reals(emit, "fmuladd", *reals)


@primitive(lambda value: value)
def square_root(emit: Emitter, value: Any) -> Any:
    """Returns the square root of float32 lanes."""
    return _call_on_reals(emit, "sqrt", value)


def polynomial(coefficients: Sequence[float]) -> Any:
    """Returns a kernel function that evaluates a polynomial in float32; highest power first."""

    def evaluate(emit: Emitter, value: Any) -> Any:
        total, *others = (value.type(float(np.float32(number))) for number in coefficients)
        for coefficient in others:
            total = _call_on_reals(emit, "fmuladd", total, value, coefficient)
        return total

    return primitive(lambda value: value)(evaluate)


@primitive(lambda value, factor: value)
def times(emit: Emitter, value: Any, factor: Any) -> Any:
    """Returns a product in the type of `value`: float32, float64 or a vector."""
    return emit.builder.fmul(value, as_type(emit, factor, 1, emit.result))

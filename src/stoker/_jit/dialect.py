"""The dialect that kernels are written in: Python over raw memory, compiled by Numba.

All integers are int64. A `Span` widens what it loads and truncates what it stores, and has no
negative indices. With STOKER_CHECK_BOUNDS=1 every access through one is checked, vectors included.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import (
    make_attribute_wrapper,
    models,
    register_model,
)

from stoker._jit.compiling import ANY_ARGUMENTS, EMULATED, TARGET, inline, is_cuda, teach
from stoker._jit.machine import CHECKS_BOUNDS

Real = Any  # a float32 or a float64; Numba keeps to the type that it is given
Record = Any  # a NumPy record in memory; assigning to a field writes through
I64 = ir.IntType(64)
READ, WRITE, ATOMIC = range(3)  # kinds of access


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Defines a function by its LLVM code.

    `result` maps the arguments' types to the result's. The decorated function gets an `Emitter`
    and the arguments' values.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def handle(*_: Any) -> None:
            raise TypeError(f"{emit.__name__} can be called only from a kernel")

        handle.__name__, handle.__doc__ = emit.__name__, emit.__doc__
        implement(handle, ANY_ARGUMENTS, result, emit)
        return handle

    return define


def implement(
    function: Any, pattern: tuple[Any, ...], result: Callable[..., Any], emit: Callable[..., Any]
) -> None:
    """Teaches Numba `function` for the arguments for which `result` gives a type."""

    def signature(*arguments: Any) -> Any:
        returned = result(*arguments)
        return None if returned is None else returned(*arguments)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(Emitter(context, builder, signature), *values)
        return context.get_dummy_value() if value is None else value

    teach(function, pattern, signature, lower)


class Emitter:
    """LLVM's instruction builder, with the types of the call being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context = context
        self.builder = builder
        self.types = signature.args
        self.result = signature.return_type
        # A GPU accesses possibly misaligned elements byte by byte, so there all must be aligned.
        self.alignment = None if is_cuda() else 1

    def llvm(self, numba_type: Any) -> Any:
        return self.context.get_value_type(numba_type)

    def cast(self, value: Any, argument: int, target: Any = types.int64) -> Any:
        return self.context.cast(self.builder, value, types.unliteral(self.types[argument]), target)

    def call(self, name: str, result: Any, *values: Any) -> Any:
        prototype = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, prototype, name)
        return self.builder.call(function, values)

    def element(self, span: Any, index: Any, count: int = 1, access: int = READ) -> Any:
        """Returns a pointer to `count` elements; `index` must be the call's second argument."""
        return self.pointer(span, self.cast(index, 1), count, access)

    def pointer(self, span: Any, index: Any, count: int = 1, access: int = READ) -> Any:
        """Returns a pointer to `count` elements of a span, from any int64 index."""
        builder = self.builder
        if CHECKS_BOUNDS.get():
            last = builder.sub(builder.extract_value(span, 1), I64(count))
            outside = builder.or_(
                builder.icmp_signed("<", index, I64(0)), builder.icmp_signed(">", index, last)
            )
            with builder.if_then(outside, likely=False):
                self.context.call_conv.return_user_exc(builder, IndexError, ("out of bounds",))
        pointer = builder.gep(builder.extract_value(span, 0), [index])
        if TARGET.get() == EMULATED:
            size = I64(count * self.context.get_abi_sizeof(pointer.type.pointee))
            self.call("stoker_access", I64, builder.ptrtoint(pointer, I64), size, I64(access))
        return pointer


class Span:
    """Consecutive elements or records in memory. Exists only inside kernels."""

    size: int

    def __getitem__(self, index: int) -> Any: ...
    def __setitem__(self, index: int, value: Any) -> None: ...


class SpanType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Span[{element}]")

    @property
    def loaded(self) -> Any:
        return types.int64 if isinstance(self.element, types.Integer) else self.element


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span_type: SpanType) -> None:
        members = [("data", types.CPointer(span_type.element)), ("size", types.int64)]
        super().__init__(manager, span_type, members)


make_attribute_wrapper(SpanType, "size", "size")


def element_type(specification: Any) -> Any:
    """The Numba type that a NumPy scalar class or a dtype, given as an argument, stands for."""
    return specification.dtype


def span_at(emit: Emitter, address: Any, size: Any) -> Any:
    """Returns a primitive's resulting span, from an integer or a pointer."""
    made = cgutils.create_struct_proxy(emit.result)(emit.context, emit.builder)
    convert = emit.builder.inttoptr if address.type == I64 else emit.builder.bitcast
    made.data = convert(address, made.data.type)
    made.size = size
    return made._getvalue()


@primitive(lambda address, size, element: SpanType(element_type(element)))
def span(emit: Emitter, address: Any, size: Any, element: Any) -> Any:
    """Returns a span of `size` elements at an address."""
    return span_at(emit, emit.cast(address, 0), emit.cast(size, 1))


@primitive(lambda memory, element: SpanType(element_type(element)))
def view(emit: Emitter, memory: Any, element: Any) -> Any:
    """Returns a span of the same memory, as elements of another type."""
    builder = emit.builder
    old, new = (_size_of(emit, kind.element) for kind in (emit.types[0], emit.result))
    size = builder.sdiv(builder.mul(builder.extract_value(memory, 1), old), new)
    data = builder.extract_value(memory, 0)  # whose address space a GPU's compiler must see
    return span_at(emit, data if is_cuda() else builder.ptrtoint(data, I64), size)


@primitive(lambda memory, start, size: memory)
def part(emit: Emitter, memory: Any, start: Any, size: Any) -> Any:
    """Returns a span of `size` elements from `start`."""
    builder, start, size = emit.builder, emit.cast(start, 1), emit.cast(size, 2)
    if CHECKS_BOUNDS.get():
        # A part that sticks out is left empty, so that any use of it is caught.
        room = builder.sub(builder.extract_value(memory, 1), start)
        fits = builder.and_(
            builder.icmp_signed(">=", start, I64(0)), builder.icmp_signed("<=", size, room)
        )
        size = builder.select(fits, size, I64(0))
    first = builder.gep(builder.extract_value(memory, 0), [start])
    return builder.insert_value(builder.insert_value(memory, first, 0), size, 1)


@primitive(lambda size: SpanType(types.uint8))
def stack_bytes(emit: Emitter, size: Any) -> Any:
    """Returns a constant number of bytes that last until the calling function returns."""
    count = emit.types[0].literal_value
    memory = cgutils.alloca_once(emit.builder, I64, size=(count + 7) // 8)
    return span_at(emit, emit.builder.ptrtoint(memory, I64), I64(count))


@inline
def split(memory: Span, size: int) -> tuple[Span, Span]:
    """The first `size` elements, and the rest."""
    return part(memory, 0, size), part(memory, size, memory.size - size)


def _size_of(emit: Emitter, element: Any) -> Any:
    return I64(emit.context.get_abi_sizeof(emit.context.get_data_type(element)))


@primitive(lambda address, layout: element_type(layout))
def record(emit: Emitter, address: Any, layout: Any) -> Any:
    """The record at an address."""
    return emit.builder.inttoptr(emit.cast(address, 0), emit.llvm(emit.result))


@primitive(lambda memory: types.int64)
def address_of(emit: Emitter, memory: Any) -> Any:
    """Returns the address of a span or a record."""
    is_span = isinstance(emit.types[0], SpanType)
    return emit.builder.ptrtoint(emit.builder.extract_value(memory, 0) if is_span else memory, I64)


def _load(emit: Emitter, memory: Any, index: Any) -> Any:
    pointer, element = emit.element(memory, index), emit.types[0].element
    if isinstance(element, types.Record):
        return pointer
    return emit.context.cast(
        emit.builder, emit.builder.load(pointer, align=emit.alignment), element, emit.result
    )


def _store(emit: Emitter, memory: Any, index: Any, value: Any) -> None:
    stored = emit.cast(value, 2, emit.types[0].element)
    emit.builder.store(stored, emit.element(memory, index, access=WRITE), align=emit.alignment)


def index_spans_by(kind: Any) -> None:
    implement(
        operator.getitem,
        (SpanType, kind),
        lambda memory, index: memory.loaded if isinstance(memory, SpanType) else None,
        _load,
    )
    implement(
        operator.setitem,
        (SpanType, kind, types.Any),
        lambda memory, index, value: types.none if isinstance(memory, SpanType) else None,
        _store,
    )


index_spans_by(types.Integer)


def constant_table(values: Any, element: type[np.generic]) -> Callable[[], Span]:
    """Returns a function that gives kernels `values` as a span, compiled into their code."""
    array = np.asarray(values, element)

    def emit_table(emit: Emitter) -> Any:
        item = emit.llvm(emit.result.element)
        contents = ir.Constant(ir.ArrayType(item, array.size), array.ravel().tolist())
        name = emit.builder.module.get_unique_name("table")
        table = cgutils.global_constant(emit.builder.module, name, contents)
        return span_at(emit, emit.builder.ptrtoint(table, I64), I64(array.size))

    return primitive(lambda: SpanType(from_dtype(array.dtype)))(emit_table)


@primitive(lambda value, bits: types.int64)
def shift_right_unsigned(emit: Emitter, value: Any, bits: Any) -> Any:
    """Shifts right by `bits` modulo 64, filling with zeros."""
    return emit.builder.lshr(emit.cast(value, 0), emit.builder.and_(emit.cast(bits, 1), I64(63)))


@primitive(lambda value, bits: types.int64)
def shift_left(emit: Emitter, value: Any, bits: Any) -> Any:
    """Shifts by `bits` modulo 64."""
    return emit.builder.shl(emit.cast(value, 0), emit.builder.and_(emit.cast(bits, 1), I64(63)))


@primitive(lambda dividend, divisor: types.int64)
def quotient(emit: Emitter, dividend: Any, divisor: Any) -> Any:
    """`dividend // divisor` for positive numbers, without Python's care for signs."""
    return emit.builder.udiv(emit.cast(dividend, 0), emit.cast(divisor, 1))


@inline
def ceiling(dividend: int, divisor: int) -> int:
    """The quotient, rounded up."""
    return quotient(dividend + divisor - 1, divisor)


@primitive(lambda bits: types.int64)
def count_ones(emit: Emitter, bits: Any) -> Any:
    return emit.builder.ctpop(emit.cast(bits, 0))


@primitive(lambda bits: types.int64)
def lowest_one(emit: Emitter, bits: Any) -> Any:
    """Returns the index of the lowest set bit, or 64 if there is none."""
    return emit.builder.cttz(emit.cast(bits, 0), ir.IntType(1)(0))


@primitive(lambda condition: types.boolean)
def rarely(emit: Emitter, condition: Any) -> Any:
    """Returns the condition, with a hint to the compiler that it is usually false."""
    return emit.call("llvm.expect.i1", ir.IntType(1), condition, ir.IntType(1)(0))


@primitive(lambda data, index: types.int64)
def load_big_endian(emit: Emitter, data: Any, index: Any) -> Any:
    """Returns eight bytes as one big-endian integer."""
    pointer = emit.builder.bitcast(emit.element(data, index, 8), I64.as_pointer())
    return emit.builder.bswap(emit.builder.load(pointer, align=1))


@primitive(lambda value, element: element_type(element))
def reinterpret(emit: Emitter, value: Any, element: Any) -> Any:
    """Returns the value's bits as another type of the same size."""
    return emit.builder.bitcast(value, emit.llvm(emit.result))


@primitive(lambda value, factor, addend: types.float32)
def multiply_add(emit: Emitter, *values: Any) -> Any:
    """Returns `value * factor + addend` in float32, rounded once where the processor can."""
    reals = [emit.cast(value, index, types.float32) for index, value in enumerate(values)]
    return emit.call("llvm.fmuladd.f32", ir.FloatType(), *reals)


@primitive(lambda value, factor: types.float32)
def product(emit: Emitter, *values: Any) -> Any:
    """Returns the product of two numbers, each taken as a float32."""
    reals = [emit.cast(value, index, types.float32) for index, value in enumerate(values)]
    return emit.builder.fmul(*reals)


@primitive(lambda value: value)
def floor(emit: Emitter, value: Any) -> Any:
    """Returns the floor as a float, where `math.floor` gives an integer."""
    return emit.call(f"llvm.floor.f{emit.result.bitwidth}", value.type, value)


@primitive(lambda value: value)
def ceil(emit: Emitter, value: Any) -> Any:
    return emit.call(f"llvm.ceil.f{emit.result.bitwidth}", value.type, value)

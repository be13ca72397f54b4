"""What CPU kernels ask of the system: memory, atomics, locks and calls by address.

Allocation and locks come from CPython's C API, which has them on every platform and does not need
the GIL for them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import I64, Emitter, Record, Span, address_of, primitive, record, span
from stoker._jit.records import BUFFER, MAX_OPERANDS, SCRATCH

_KEPT_SCRATCH = 32 << 20

_allocate = types.ExternalFunction("PyMem_RawMalloc", types.int64(types.int64))
_free = types.ExternalFunction("PyMem_RawFree", types.void(types.int64))
_move = types.ExternalFunction("memmove", types.int64(types.int64, types.int64, types.int64))
_set = types.ExternalFunction("memset", types.int64(types.int64, types.intc, types.int64))
acquire_lock = types.ExternalFunction(
    "PyThread_acquire_lock_timed", types.intc(types.int64, types.int64, types.intc)
)
release_lock = types.ExternalFunction("PyThread_release_lock", types.void(types.int64))


@inline
def operand(operands: int, index: int) -> Record:
    return span(operands, MAX_OPERANDS, BUFFER)[index]


@inline
def operand_bytes(operands: int, index: int) -> Span:
    buffer = operand(operands, index)
    return span(buffer.address, buffer.size, np.uint8)


@inline
def round_up(size: int, multiple: int) -> int:
    """Rounds `size` up to a `multiple` that is a power of two."""
    return (size + multiple - 1) & -multiple


@routine
def reserve(scratch_address: int, size: int) -> Span:
    """Returns `size` aligned bytes of a worker's scratch, or an empty span if memory runs out.

    What the scratch held before is lost.
    """
    scratch = record(scratch_address, SCRATCH)
    needed = size + 64
    # What one huge sample needed is given back as soon as an ordinary one follows.
    if needed > scratch.capacity or scratch.capacity > max(_KEPT_SCRATCH, 4 * needed):
        _free(scratch.address)
        scratch.capacity = needed + (needed >> 2)
        scratch.address = _allocate(scratch.capacity)
        if scratch.address == 0:
            scratch.capacity = size = 0
    return span(round_up(scratch.address, 64), size, np.uint8)


@routine
def kept_memory(scratch_address: int, size: int) -> Span:
    """Returns aligned bytes that stay as they are, or an empty span if memory runs out.

    They are zeros at first, and whenever the last caller asked for another size.
    """
    scratch = record(scratch_address, SCRATCH)
    if scratch.kept_size != size:
        _free(scratch.kept)
        scratch.kept = _allocate(size + 64)
        scratch.kept_size = size if scratch.kept else 0
        fill_bytes(span(round_up(scratch.kept, 64), scratch.kept_size, np.uint8), 0)
    return span(round_up(scratch.kept, 64), scratch.kept_size, np.uint8)


@routine
def discard(scratch_address: int) -> None:
    scratch = record(scratch_address, SCRATCH)
    _free(scratch.address)
    _free(scratch.kept)
    scratch.address = scratch.capacity = scratch.kept = scratch.kept_size = 0


@inline
def copy_bytes(target: Span, source: Span, size: int) -> None:
    if size > 0:
        _ = target[size - 1], source[size - 1]  # for the bounds check; the two may overlap
        _move(address_of(target), address_of(source), size)


@inline
def fill_bytes(target: Span, byte: int) -> None:
    if target.size > 0:
        _set(address_of(target), byte, target.size)


@primitive(lambda function, first, second, third: types.int64)
def call_address(emit: Emitter, function: Any, *values: Any) -> Any:
    """Calls a function that has the kernels' C signature."""
    pointer = emit.builder.inttoptr(function, ir.FunctionType(I64, [I64] * 3).as_pointer())
    return emit.builder.call(pointer, [emit.cast(v, 1 + i) for i, v in enumerate(values)])


def _field(emit: Emitter, owner: Any) -> Any:
    offset = emit.types[0].offset(emit.types[1].literal_value)
    address = emit.builder.add(emit.builder.ptrtoint(owner, I64), I64(offset))
    return emit.builder.inttoptr(address, I64.as_pointer())


@primitive(lambda owner, field: types.int64)
def atomic_load(emit: Emitter, owner: Any, field: Any) -> Any:
    """Reads the named field of a record."""
    return emit.builder.load_atomic(_field(emit, owner), "seq_cst", 8, typ=I64)


@primitive(lambda owner, field, amount: types.int64)
def atomic_add(emit: Emitter, owner: Any, field: Any, amount: Any) -> Any:
    """Adds to the named field of a record, and returns its previous value."""
    return emit.builder.atomic_rmw("add", _field(emit, owner), emit.cast(amount, 2), "seq_cst")


@primitive(lambda owner, field, value: types.int64)
def atomic_swap(emit: Emitter, owner: Any, field: Any, value: Any) -> Any:
    """Sets the named field of a record, and returns its previous value."""
    return emit.builder.atomic_rmw("xchg", _field(emit, owner), emit.cast(value, 2), "seq_cst")

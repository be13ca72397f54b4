"""Calls from a CPU kernel to a library's C functions."""

from typing import Any

from llvmlite import ir
from numba import types

from stoker._jit.dialect import I64, Emitter, primitive


@primitive(lambda function, *arguments: types.int64)
def call_for_status(emit: Emitter, function: Any, *values: Any) -> Any:
    """Calls a function that takes any number of pointers and integers, and returns an `int`."""
    prototype = ir.FunctionType(ir.IntType(32), [I64] * len(values))
    pointer = emit.builder.inttoptr(function, prototype.as_pointer())
    status = emit.builder.call(pointer, [emit.cast(v, 1 + i) for i, v in enumerate(values)])
    return emit.builder.sext(status, I64)

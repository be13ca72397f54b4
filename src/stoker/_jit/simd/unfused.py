"""Products that are rounded before anything is added to them, as `*` on a GPU may not be."""

from typing import Any

from numba import types

from stoker._jit.compiling import is_cuda
from stoker._jit.dialect import Emitter, primitive
from stoker._jit.simd import as_type


@primitive(lambda value, factor: value)
def times(emit: Emitter, value: Any, factor: Any) -> Any:
    """Returns a product in the type of `value`: float32, float64 or a vector."""
    factor = as_type(emit, factor, 1, emit.result)
    if not is_cuda(emit.context):
        return emit.builder.fmul(value, factor)
    name = "llvm.nvvm.mul.rn.d" if emit.result == types.float64 else "llvm.nvvm.mul.rn.f"
    return emit.call(name, value.type, value, factor)

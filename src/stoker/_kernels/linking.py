"""Turns a kernel into an object file, and an object file into something to call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from llvmlite import binding as llvm

from stoker._kernels.compiling import COMPILER_OPTIONS, processor

_SIGNATURE = "int64(int64, int64, int64)"


class Linked(NamedTuple):
    address: int
    engine: Any  # owns the code


def object_code(function: Callable[..., int]) -> bytes:
    """A line with the entry point's name, and then the object file."""
    callback = numba.cfunc(_SIGNATURE, **COMPILER_OPTIONS)(function)
    if callback._library.has_dynamic_globals:
        raise TypeError(f"{function.__name__} holds an address that only this process has")
    return callback.native_name.encode() + b"\n" + callback._library._get_compiled_object()


def link(code: bytes) -> Linked:
    """Each kernel gets an engine of its own, so that their helpers' names cannot clash."""
    triple, _, _ = processor()  # which has Numba tell LLVM of the functions that kernels call
    machine = llvm.Target.from_triple(triple).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    name, _, contents = code.partition(b"\n")
    engine.add_object_file(llvm.ObjectFileRef.from_data(contents))
    engine.finalize_object()
    if not (address := engine.get_function_address(name.decode())):
        raise RuntimeError(f"the compiled kernel lacks its entry point, {name.decode()}")
    return Linked(address, engine)

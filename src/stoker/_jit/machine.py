"""The processor that kernels are compiled for, and the linking of their code.

This needs only LLVM, so a process whose kernels are all cached never imports Numba.
"""

import importlib
import os
import sys
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding as llvm

CHECKS_BOUNDS = ContextVar("checks", default=os.environ.get("STOKER_CHECK_BOUNDS", "0") != "0")
ENTRY = "stoker_kernel"

# The Numba settings that change the code that it generates for a given processor.
_SETTINGS = (
    *("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK", "DEBUGINFO", "DEBUG_NRT"),
    *("EXTEND_VARIABLE_LIFETIMES", "ENABLE_PROFILING", "JIT_COVERAGE", "CUDA_DEBUGINFO"),
)


def settings() -> list[str | None]:
    return [os.environ.get(f"NUMBA_{name}") for name in _SETTINGS]


@cache
def processor() -> tuple[str, str, str]:
    """Returns LLVM's triple, and the processor's name and features, or Numba's variables'."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name(), ""
    if name != "generic" or "NUMBA_CPU_NAME" not in os.environ:
        with suppress(RuntimeError):  # LLVM cannot tell on some systems
            features = llvm.get_host_cpu_features().flatten()
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        features = features.replace("+avx", "-avx")
    return llvm.get_process_triple(), name, os.environ.get("NUMBA_CPU_FEATURES", features)


def target_machine(is_tuned: bool) -> Any:
    """Returns a target with the processor's features, tuned for it or for a generic one."""
    triple, name, features = processor()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name * is_tuned, features, 3, relocation, jit=True)


class Linked(NamedTuple):
    """A kernel's machine code, loaded into this process."""

    address: int
    engine: Any  # owns the code


def link(code: bytes) -> Linked:
    """Loads object code, in an engine of its own so that kernels' names cannot clash."""
    if sys.platform == "win32":  # where only Numba shows LLVM the C library's functions
        importlib.import_module("numba.core.registry").cpu_target.target_context.codegen()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(is_tuned=False))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    if not (address := engine.get_function_address(ENTRY)):
        raise RuntimeError("the compiled kernel lacks its entry point")
    return Linked(address, engine)

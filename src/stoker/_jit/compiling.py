"""Compiles kernels, and teaches Numba the functions that they call.

This module relies on Numba's private interfaces.
"""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from llvmlite import binding as llvm
from llvmlite import ir
from numba import config, types
from numba.core import compiler, event, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import lower_builtin

from stoker._jit.machine import CHECKS_BOUNDS, ENTRY, target_machine
from stoker._util.threads import check_wanted

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILER_OPTIONS = {"_nrt": False, "error_model": "numpy"}
ANY_ARGUMENTS = (types.VarArg(types.Any),)

_WORD = ir.IntType(64)

# What is being compiled for. EMULATED is a GPU's block on the CPU, which reports each access.
CPU, CUDA, EMULATED = "cpu", "cuda", "emulated"
TARGET = ContextVar("target", default=CPU)


@contextmanager
def compiler_enabled() -> Iterator[None]:
    """Holds Numba's compiler, and suspends `NUMBA_DISABLE_JIT`: a kernel cannot run as Python."""
    with global_compiler_lock:
        config.reload_config()  # otherwise compiling would reload it and restore the setting
        was_disabled = vars(config)["DISABLE_JIT"]
        vars(config)["DISABLE_JIT"] = False
        try:
            yield
        finally:
            vars(config)["DISABLE_JIT"] = was_disabled


@contextmanager
def interruptible(on_pass: Callable[[], None]) -> Iterator[None]:
    """Holds the compiler. Before each pass, calls `on_pass` and lets the caller give up."""
    thread = threading.current_thread()

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if threading.current_thread() is thread:
                on_pass()
                check_wanted()

        def on_end(self, _: event.Event) -> None:
            pass

    with compiler_enabled(), event.install_listener("numba:run_pass", Listener()):
        yield


def is_cuda() -> bool:
    return TARGET.get() == CUDA


def teach(
    function: Any,
    pattern: tuple[Any, ...],
    signature: Callable[..., Any],
    lower: Callable[..., Any],
) -> None:
    """Registers the typing and the lowering of `function` with Numba.

    `signature` gets the arguments' types, and returns None for those that it does not take.
    """

    @infer
    class Template(AbstractTemplate):
        key = staticmethod(function)
        prefer_literal = True

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return signature(*arguments)

    infer_global(function, types.Function(Template))
    lower_builtin(function, *pattern)(lower)


class _Unoptimised(JITCodeLibrary):
    """Code that only ever runs as part of a kernel.

    Numba would optimise each helper and make machine code of it, and then do both again in every
    caller. Leaving it all to the kernel halves the time that compiling takes.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        # The passes for this processor would widen a GPU's 32-bit counters.
        for function in () if is_cuda() else module.functions:
            if not function.is_declaration:  # Numba would build a set of passes for those too
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _DialectCompiler(compiler.CompilerBase):
    """Numba's compiler without the passes for what kernels never use: arrays, and freeing."""

    def define_pipelines(self) -> list[PassManager]:
        passes = PassManager("dialect")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,  # which makes a tuple's constant indices static
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each, each.name())
        passes.finalize()
        return [passes]


class _RememberingTyper:
    """Numba's typing context, which would try every overload again for each `+` of two integers."""

    def __init__(self) -> None:
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if (key := (function, *arguments, *dict(keywords).items())) not in self._signatures:
            found = cpu_target.typing_context.resolve_function_type(function, arguments, keywords)
            self._signatures[key] = found
        return self._signatures[key]


_TYPER = _RememberingTyper()


def _compile(function: Any, arguments: tuple[Any, ...], result: Any, is_inlined: bool) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = COMPILER_OPTIONS["_nrt"], COMPILER_OPTIONS["error_model"]
    flags.forceinline = is_inlined
    target = cpu_target.target_context
    library = _Unoptimised(target.codegen(), function.__name__)
    pipeline = _DialectCompiler(_TYPER, target, library, arguments, result, flags, {})
    return pipeline.compile_extra(function)


def _helper(function: Function, is_inlined: bool) -> Function:
    @cache
    def compiled_for(target: str, checks_bounds: bool, *arguments: Any) -> Any:
        return _compile(function, arguments, None, is_inlined)

    def compiled(*arguments: Any) -> Any:
        return compiled_for(TARGET.get(), CHECKS_BOUNDS.get(), *arguments)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    teach(
        function,
        ANY_ARGUMENTS,
        lambda *given: compiled(*map(types.unliteral, given)).signature,
        lower,
    )
    return function


def routine(function: Function) -> Function:
    """Makes a function callable from kernels, with positional arguments."""
    return _helper(function, is_inlined=False)


def inline(function: Function) -> Function:
    """Makes a function callable from kernels, as `routine` does, and inlines it in each caller."""
    return _helper(function, is_inlined=True)


def object_code(function: Callable[..., int]) -> bytes:
    """Compiles a kernel, and returns its object file."""
    with compiler_enabled():
        module = kernel_module(function)
        # The tuning for recent processors unrolls every loop many times. That doubles the code, and
        # slows the short loops that kernels mostly have.
        optimise(module, ENTRY, target_machine(is_tuned=False))
        return target_machine(is_tuned=True).emit_object(module)


def kernel_module(function: Callable[..., int]) -> Any:
    """Returns LLVM's module of a kernel and all that it calls, for whoever holds the compiler."""
    with _rare_collections():
        compiled = _compile(function, (types.int64,) * 3, types.int64, is_inlined=True)
        compiled.library.finalize()
        module = compiled.library._final_module
        if any(it.name.startswith("numba.dynamic.globals") for it in module.global_variables):
            raise TypeError(f"{function.__name__} holds an address that only this process has")
        module.link_in(llvm.parse_assembly(str(_entry_point(compiled))))
        return module


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Collecting garbage as often as usual would take an eighth of the compiler's time."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], 100_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _entry_point(compiled: Any) -> ir.Module:
    """Returns a module with the kernels' C signature, which gives zero if the function raises."""
    context = cpu_target.target_context
    module = context.create_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * 3), ENTRY)
    builder, callee = (
        ir.IRBuilder(entry.append_basic_block()),
        context.declare_function(module, compiled.fndesc),
    )
    status, value = context.call_conv.call_function(
        builder, callee, types.int64, compiled.signature.args, entry.args
    )
    builder.ret(builder.select(status.is_error, _WORD(0), value))
    return module


def optimise(module: Any, entry: str, machine: Any, unrolls: bool = True) -> None:
    """Optimises a module for a target, keeping only what `entry` uses."""
    for each in *module.functions, *module.global_variables:
        if not each.is_declaration and each.name != entry and not each.name.startswith("llvm."):
            each.linkage = llvm.Linkage.internal
    options = llvm.create_pipeline_tuning_options(3)
    options.loop_vectorization = options.loop_unrolling = unrolls
    options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)

"""Compiles the user's Numba functions, and the entry points through which workers call them.

A row has a word for each buffer's address, followed by its shape; outputs come first. An entry
point takes the address of the number of rows, and then of the first row.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import DType

_ENTRY = """
def entry(call, _, __):
    head = carray(pointer(call), 2, int64)
    rows = carray(pointer(head[1]), (head[0], {width}), int64)
    try:
        run({arguments})
    except Exception:
        return 1
    return 0
"""


class Operand(NamedTuple):
    dtype: DType
    ndim: int


class Compiled(NamedTuple):
    address: int
    function: Any  # the user's, callable from Python
    code: Any


def plain(function: Any) -> Any:
    """The function beneath a decorator of Numba's."""
    return getattr(function, "py_func", function)


@lru_cache(maxsize=64)
def jitted(function: Callable[..., Any]) -> Any:
    if plain(function) is not function:
        return function
    import numba

    checks = os.environ.get("STOKER_CHECK_BOUNDS", "0") != "0"
    return numba.njit(function, boundscheck=checks or None)


@cache
def _pointer() -> Any:
    from numba import types
    from numba.extending import intrinsic

    @intrinsic
    def pointer(context: Any, address: Any) -> Any:
        def lower(target: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], target.get_value_type(types.voidptr))

        return types.voidptr(types.int64), lower

    return pointer


@lru_cache(maxsize=64)
def compiled(function: Callable[..., Any], operands: Sequence[Operand], by_batch: bool) -> Compiled:
    from stoker._kernels.compiling import compiler_enabled

    with compiler_enabled():
        return _compile(function, operands, by_batch)


def _compile(function: Callable[..., Any], operands: Sequence[Operand], by_batch: bool) -> Compiled:
    import numba

    run, row = jitted(function), "row" if by_batch else "0"
    names = {"run": run, "carray": numba.carray, "pointer": _pointer(), "int64": np.int64}
    arguments, width = [], 0
    for index, (dtype, ndim) in enumerate(operands):
        names[f"type{index}"] = dtype.type
        shape = "".join(f"rows[{row}, {width + 1 + axis}], " for axis in range(ndim))
        array = f"carray(pointer(rows[{row}, {width}]), ({shape}), type{index})"
        arguments.append(f"[{array} for row in range(len(rows))]" if by_batch else array)
        width += 1 + ndim
    exec(_ENTRY.format(width=width, arguments=", ".join(arguments)), names)
    code = numba.cfunc("int64(int64, int64, int64)")(names["entry"])
    return Compiled(code.address, run, code)


def explained(error: Exception, function: Any, arguments: Sequence[Any]) -> Exception:
    """Compiled code leaves no traceback, so this looks for the same failure in the interpreter."""
    try:
        plain(function)(*arguments)
    except Exception as again:
        if type(again) is type(error):
            return again
    return error


def typed_list(arrays: Any) -> Any:
    from numba.typed import List

    return List(arrays)

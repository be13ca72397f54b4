"""Runs a user's own Numba kernel on the GPU. Nothing else in stoker needs numba-cuda."""

import importlib
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

_USER = "`fn.experimental.numba_function` on a GPU"


@cache
def numba_cuda() -> Any:
    """Returns the module `numba.cuda`, ready to compile."""
    # numba-cuda gives `np.row_stack` an overload as it loads, though NumPy 2.5 has removed it.
    is_removed = not hasattr(np, "row_stack")
    if is_removed:
        vars(np)["row_stack"] = lambda tup: np.vstack(tup)
    try:
        importlib.import_module("numba_cuda")
        importlib.import_module("numba.cuda.np.arrayobj")
        return importlib.import_module("numba.cuda")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "numba_cuda":
            raise ModuleNotFoundError(
                f'{_USER} needs numba-cuda; install it with `pip install "numba-cuda[cu13]"` or '
                '"numba-cuda[cu12]"',
                name=error.name,
            ) from None
        raise ImportError(
            f"{_USER} needs numba-cuda, which is installed but cannot be imported "
            f"({type(error).__name__}: {error}); upgrade it together with cuda-core and "
            "cuda-bindings"
        ) from error
    finally:
        if is_removed:
            del vars(np)["row_stack"]


def launch(
    function: Any,
    arguments: Sequence[Any],
    grid: tuple[int, ...],
    block: tuple[int, ...],
    device_id: int,
    stream: int,
) -> None:
    cuda = numba_cuda()

    def converted(argument: Any) -> Any:
        if isinstance(argument, tuple):
            return tuple(map(converted, argument))
        return cuda.as_cuda_array(argument, sync=False)

    with cuda.gpus[device_id]:
        _jitted(function)[grid, block, cuda.external_stream(stream)](*map(converted, arguments))


@lru_cache(maxsize=64)
def _jitted(function: Any) -> Any:
    return numba_cuda().jit(function)

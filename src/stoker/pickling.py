"""How sources reach spawned workers."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from stoker._engine.python_workers.work import BY_VALUE

__all__ = ["pickle_by_value"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def pickle_by_value(fun: _Function) -> _Function:
    """Marks a module's function to be sent as code, so that workers need not import that module.

    Lambdas, closures and the functions of a script or a notebook are always sent that way.
    """
    if not isinstance(fun, FunctionType):
        raise TypeError(f"`pickle_by_value` takes a function, got {type(fun).__name__}")
    setattr(fun, BY_VALUE, True)
    return fun

"""Makes a function for each registered operator, in modules named after the operators."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stoker._core import binder
from stoker._core.operator import Operator
from stoker._features import all_operators
from stoker._graph.nodes import call_for_each
from stoker._operators.namespaces import follow_registry, publish, warn_of_old_name


def install(root: str) -> None:
    def offer(name: str, declaration: type[Operator]) -> None:
        publish(f"{root}.{name}", partial(function_of, declaration, root, name))

    follow_registry(all_operators(), offer)


def function_of(declaration: type[Operator], root: str, name: str) -> Callable[..., Any]:
    def function(*inputs: Any, **keywords: Any) -> Any:
        if name != declaration.name:
            warn_of_old_name(f"fn.{name}", f"fn.{declaration.name}")
        operands, arguments = binder.name_positional(declaration, inputs, keywords)
        return call_for_each(declaration, operands, arguments, f"fn.{name}")

    function.__module__, _, function.__name__ = f"{root}.{name}".rpartition(".")
    function.__qualname__ = function.__name__
    function.__doc__ = binder.documentation(declaration)
    vars(function)["__signature__"] = binder.signature(declaration)
    return function

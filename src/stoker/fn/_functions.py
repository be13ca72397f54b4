"""Makes a function for each registered operator, in modules named after the operators."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from stoker._core import binder
from stoker._core.errors import suggestion
from stoker._core.operator import Operator
from stoker._graph.nodes import call
from stoker._operators import all_operators


def install(root: str) -> None:
    vars(sys.modules[root])["__getattr__"] = partial(_missing, root)
    for name, declaration in all_operators().items():
        if not name.startswith("_"):
            module, _, leaf = f"{root}.{name}".rpartition(".")
            setattr(_module(module), leaf, _function(declaration, module, leaf))


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        vars(module)["__getattr__"] = partial(_missing, name)
        parent, _, leaf = name.rpartition(".")
        setattr(_module(parent), leaf, module)
    return sys.modules[name]


def _missing(module: str, name: str) -> None:
    known = [other for other in vars(sys.modules[module]) if not other.startswith("_")]
    raise AttributeError(f"{module} has no operator {name!r}.{suggestion(name, known)}")


def _function(declaration: type[Operator], module: str, name: str) -> Callable[..., Any]:
    def function(*inputs: Any, **keywords: Any) -> Any:
        outputs = call(declaration, *binder.name_positional(declaration, inputs, keywords))
        return outputs if outputs[0]._node.operator.returns_list else outputs[0]

    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = binder.documentation(declaration)
    vars(function)["__signature__"] = binder.signature(declaration)
    return function

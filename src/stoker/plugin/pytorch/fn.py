"""PyTorch's operators as functions."""

from typing import Any

from stoker._core import binder
from stoker._graph.calls import call_for_each
from stoker.plugin.pytorch._function import TorchFunction

__all__ = ["torch_python_function"]


def torch_python_function(*inputs: Any, **keywords: Any) -> Any:
    operands, arguments = binder.name_positional(TorchFunction, inputs, keywords)
    return call_for_each(TorchFunction, operands, arguments, "fn.torch_python_function")


torch_python_function.__doc__ = binder.documentation(TorchFunction)
vars(torch_python_function)["__signature__"] = binder.signature(TorchFunction)

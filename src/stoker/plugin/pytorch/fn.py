"""PyTorch's operators as functions."""

from stoker.fn._functions import function_of
from stoker.plugin.pytorch._function import TorchFunction

__all__ = ["torch_python_function"]

torch_python_function = function_of(TorchFunction, __name__, TorchFunction.name)

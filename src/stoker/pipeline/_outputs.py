"""The names of a pipeline's outputs, and which of them are text."""

from collections.abc import Mapping, Sequence
from typing import Any

from stoker._graph.nodes import Node
from stoker._operators.custom.python_function import FunctionOperator
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source


def named(outputs: Sequence[Any]) -> tuple[list[str] | None, list[Any]]:
    """Returns the outputs' names, if they are one dict, and their values."""
    if len(outputs) != 1 or not isinstance(outputs[0], Mapping):
        if any(isinstance(output, Mapping) for output in outputs):
            raise TypeError("a dict must be the only thing returned; put all outputs in it")
        return None, list(outputs)
    for name, output in outputs[0].items():
        if not isinstance(name, str):
            raise TypeError(f"an output's name must be a string, got {name!r}")
        if isinstance(output, Mapping):
            raise TypeError(f"output {name!r} is itself a dict; give each of its items a name")
    return list(outputs[0]), list(outputs[0].values())


def check_output_map(output_map: Sequence[str], names: Sequence[str] | None) -> None:
    """Refuses a map that would give one output the name that the pipeline has for another."""
    for given, own in zip(output_map, names or (), strict=False):
        if given != own and given in (names or ()):
            raise ValueError(
                f"the names {list(output_map)} go to the outputs in order, so the pipeline's "
                f"{own!r} would be called {given!r}; its outputs are {names}"
            )


def text_errors(node: Node) -> str | None:
    """Returns how to decode the node's text, or None if the node has only worked on text's bytes.

    Operators pass a layout on, so the mark alone would also make text of what `fn.pad` returns.
    """
    operator = node.operator
    if operator.name in ("copy", "_split"):
        return text_errors(node.inputs[0]._node)
    if operator.name == "_merge":
        first, second = (text_errors(value._node) for value in node.inputs[:2])
        return first and second
    if operator.name == "get_property":
        return "surrogateescape"  # as for Python's own file names
    is_maker = isinstance(operator, ReaderOperator | Source | FunctionOperator)
    return "strict" if is_maker or operator.name == "decoders.text" else None

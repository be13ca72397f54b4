"""A graph in Graphviz's language."""

from collections.abc import Sequence

from stoker._graph.nodes import DataNode, Node

_COLOURS = {"cpu": "blue", "mixed": "darkorange", "gpu": "darkgreen"}


def to_dot(
    nodes: Sequence[Node], outputs: Sequence[DataNode], shows_tensors: bool, uses_colours: bool
) -> str:
    places = {node: place for place, node in enumerate(nodes)}
    lines = ["digraph pipeline {"]

    def connect(value: DataNode, target: str, attributes: str) -> None:
        source = f"n{places[value._node]}" + (f"_{value._output}" if shows_tensors else "")
        lines.append(f"  {source} -> {target} [{attributes}];")

    for node, place in places.items():
        label = "\n".join(filter(None, (node.operator.name, node.name, node.device)))
        colour = f", color={_COLOURS[node.device]}" if uses_colours else ""
        lines.append(f"  n{place} [shape=box, label={_quoted(label)}{colour}];")
        for output in range(node.operator.output_count if shows_tensors else 0):
            lines += f'  n{place}_{output} [label="{output}"];', f"  n{place} -> n{place}_{output};"
        for value in node.inputs:
            connect(value, f"n{place}", "")
        for name, value in node.arguments.items():
            connect(value, f"n{place}", f"style=dashed, label={_quoted(name)}")
        if node.branch is not None:
            connect(node.branch, f"n{place}", "style=dotted")
    for index, value in enumerate(outputs):
        lines.append(f'  out{index} [shape=plaintext, label="output {index}"];')
        connect(value, f"out{index}", "")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'

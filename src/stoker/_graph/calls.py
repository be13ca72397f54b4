"""A call as the user writes it in `fn` or `ops`, where an input may be a list of nodes."""

from collections.abc import Sequence
from typing import Any

from stoker._core.operator import Operator
from stoker._graph.nodes import DataNode, call


def call_for_each(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], label: str
) -> Any:
    """Calls the operator once or, if inputs are lists of nodes, once for each place in them.

    Those calls draw alike, so that an image and its mask get the same random crop.
    """
    first, *others = _input_sets(inputs, label)
    results = [call(declaration, first, dict(keywords), label)]
    if not results[0]:  # the operator is there only for what it does
        for other in others:
            call(declaration, other, keywords | {"name": None}, label)
        return []
    node = results[0][0]._node
    results += [
        call(declaration, other, keywords | {"name": None}, label, node.draw) for other in others
    ]
    outputs = [list(output) for output in zip(*results, strict=True)] if others else results[0]
    if names := node.operator.output_names:
        return dict(zip(names, outputs, strict=True))
    return outputs if node.operator.returns_list else outputs[0]


def _input_sets(inputs: Sequence[Any], label: str) -> list[list[Any]]:
    lists = {
        place: value
        for place, value in enumerate(inputs)
        if isinstance(value, list) and any(isinstance(item, DataNode) for item in value)
    }
    if not all(isinstance(item, DataNode) for value in lists.values() for item in value):
        raise TypeError(f"{label}: a list of inputs cannot mix operators' outputs with constants")
    lengths = sorted({len(value) for value in lists.values()})
    if len(lengths) > 1:
        raise ValueError(f"{label}: lists of inputs must have one length, got {lengths}")
    return [
        [value[index] if place in lists else value for place, value in enumerate(inputs)]
        for index in range(max(lengths, default=1))
    ]

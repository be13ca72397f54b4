"""A conditional's split and merge, for programs that call them by hand."""

from typing import Any

from stoker._core.errors import Origin
from stoker._core.operator import REGISTRY
from stoker._graph.nodes import DataNode, as_node, call, current_definition


def _sides(predicate: Any) -> list[DataNode]:
    condition, known = as_node(predicate, "`predicate`"), current_definition().by_hand
    if (key := (condition._node, condition._output)) not in known:
        known[key] = call(REGISTRY["_branch"], [condition], {}, "fn._conditional.split")
    return known[key]


def split(input: Any, /, *, predicate: Any, device: str | None = None) -> list[DataNode]:
    """The samples for which `predicate` holds, and the others. Each stays on its device.

    What is computed from either part has only its samples, until `merge` joins the two.
    """
    value = as_node(input, "fn._conditional.split: the input")
    return [current_definition().within(side, value) for side in _sides(predicate)]


def merge(if_true: Any, if_false: Any, /, *, predicate: Any, device: str | None = None) -> DataNode:
    """Puts the samples back in order. `predicate` must be the node that they were split by."""
    sides, definition = _sides(predicate), current_definition()
    origin = Origin.of_caller("fn._conditional.merge")
    parts = [as_node(part, f"{origin.operator}: each input") for part in (if_true, if_false)]
    inputs = (*map(definition.within, sides, parts), *sides)
    return definition.join("_merge", inputs, sides[0]._node.branch, origin)

"""A choice among many branches. All of them are planned before any is waited for."""

from collections.abc import Callable, Sequence
from typing import Any

from stoker._core.operator import REGISTRY
from stoker._graph.nodes import DataNode, as_node, call, current_definition


def switch(index: Any, branches: Sequence[Callable[[], Any]], label: str) -> DataNode:
    """For each sample, the result of the branch that its index names."""
    definition = current_definition()
    outer = definition.branch
    index = definition.within(outer, as_node(index, f"{label}: the index"))
    sides = call(REGISTRY["_switch"], [index], {"count": len(branches)}, label)
    results = []
    try:
        for definition.branch, branch in zip(sides, branches, strict=True):
            result = as_node(branch(), f"{label}: each result")
            results.append(definition.within(definition.branch, result))
    finally:
        definition.branch = outer
    return definition.join("_rejoin", (index, *results), outer, sides[0]._node.origin)

"""What it means to the engine that a node is in a branch of a conditional."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stoker._core.batch import Batch, Value
from stoker._core.errors import Origin
from stoker._core.operator import Iteration, Operator
from stoker._engine.invocation import invoke
from stoker._graph.nodes import Node

# Each output of a node whose branch no sample takes.
SKIPPED = Batch.of_array(np.empty(0, np.uint8))


def narrowed(outer: Iteration, rows: Value) -> Iteration:
    """The iteration as a branch sees it. Its samples keep their indices, and so their draws."""
    assert isinstance(rows, Batch)
    inner = replace(outer, size=len(rows))
    inner.indices, inner.places = outer.indices[rows.array()], outer.places[rows.array()]
    return inner


def invoke_in_branch(
    node: Node,
    operator: Operator,
    inputs: Sequence[Value],
    arguments: Mapping[str, Value],
    iteration: Iteration,
) -> list[Value]:
    if iteration.size == 0:
        return [SKIPPED] * operator.output_count
    return invoke(operator, inputs, arguments, iteration, origin_in_branch(node, iteration))


def origin_in_branch(node: Node, iteration: Iteration) -> Origin:
    """Its errors number a sample by its place in the whole batch."""
    return node.origin.renumbered(iteration.places)

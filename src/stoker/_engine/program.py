"""A graph made ready to run: ordered, seeded and prepared."""

import copy
import hashlib
from collections.abc import Sequence

from stoker._core.operator import Reader, Seeded, Source
from stoker._core.random import derive_seed
from stoker._engine.placement import Placer
from stoker._graph.nodes import DataNode, Node, in_order

Port = tuple[Node, int]  # one output of a node


def port(value: DataNode) -> Port:
    return value._node, value._output


class Program:
    """One pipeline's own copy of each operator, since nodes may be shared between pipelines."""

    def __init__(
        self,
        outputs: Sequence[DataNode],
        preserved: Sequence[Node],
        seed: int,
        batch_size: int,
        placer: Placer,
    ) -> None:
        self.seed = seed
        self.batch_size = batch_size
        self.outputs = [port(value) for value in outputs]
        self.nodes = in_order([*(value._node for value in outputs), *preserved])
        self.preserved = [
            (node, output)
            for node in self.nodes
            if node.operator.preserve
            for output in range(node.operator.output_count)
        ]
        self.operators = {node: copy.copy(node.operator) for node in self.nodes}

        self.named: dict[str, Node] = {}
        for node in self.nodes:
            if node.name is not None and self.named.setdefault(node.name, node) is not node:
                first = self.named[node.name].origin
                raise RuntimeError(f"{first} and {node.origin} are both named {node.name!r}")

        # The last node, by its place in `nodes`, that reads each port.
        self.last_use = {
            port(value): place
            for place, node in enumerate(self.nodes)
            for value in node.dependencies
        }
        self.last_use |= dict.fromkeys(self.outputs + self.preserved, len(self.nodes))

        seeded = [operator for operator in self.operators.values() if isinstance(operator, Seeded)]
        for number, operator in enumerate(seeded):
            if operator.seed < 0:
                vars(operator)["seed"] = derive_seed("operator", seed, number)
        asking = [node for node in self.nodes if node.device != "cpu"]
        self.gpu = placer.find_gpu(asking[0].origin) if asking else None
        for node in asking:
            vars(self.operators[node]).update(
                device=node.device if self.gpu else "cpu", gpu=self.gpu
            )
        for node in self.nodes:
            placer.prepare(self.operators[node], batch_size, node.origin)

        self.readers = {n: op for n, op in self.operators.items() if isinstance(op, Reader)}
        self.sources = {n: op for n, op in self.operators.items() if isinstance(op, Source)}

    def fingerprint(self) -> str:
        """Identifies the operators and their connections. Arguments may change on resuming."""
        places = {node: place for place, node in enumerate(self.nodes)}
        shape = [
            (node.operator.name, [(places[v._node], v._output) for v in node.dependencies])
            for node in self.nodes
        ]
        return hashlib.sha256(repr(shape).encode()).hexdigest()[:16]

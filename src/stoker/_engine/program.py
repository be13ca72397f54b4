"""A graph made ready to run: ordered, seeded and prepared."""

import copy
import hashlib
from collections.abc import Sequence

from stoker._core.operator import Operator, Reader, Seeded, Source
from stoker._device.gpu import Gpu
from stoker._engine.placement import Placer
from stoker._engine.seeds import Seeder
from stoker._graph.nodes import DataNode, Node, in_order

Port = tuple[Node, int]  # one output of a node


def port(value: DataNode) -> Port:
    return value._node, value._output


class Program:
    """One pipeline's own copy of each operator, since nodes may be shared between pipelines."""

    notes_sizes = False  # of every operator's outputs, for `executor_statistics`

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
            if node.operator.preserve or node in preserved
            for output in range(node.operator.output_count)
        ]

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

        self.has_branches = any(node.branch is not None for node in self.nodes)

        seeder = Seeder(seed)
        asking = [node for node in self.nodes if node.device != "cpu"]
        self.gpu = placer.find_gpu(asking[0].origin) if asking else None
        declared = [node.operator for node in self.nodes]
        is_remote = any(isinstance(op, Reader) and op.reads_remote_ranges for op in declared)
        self.operators = {
            node: prepared(node, batch_size, seeder, placer, self.gpu, is_remote)
            for node in self.nodes
        }

        self.readers = {n: op for n, op in self.operators.items() if isinstance(op, Reader)}
        self.sources = {n: op for n, op in self.operators.items() if isinstance(op, Source)}

    def reseed(self, seed: int) -> None:
        """As if it had been built with that seed. Nothing may be running."""
        self.seed, seeder = seed, Seeder(seed)
        for node, operator in self.operators.items():
            if isinstance(operator, Seeded) and isinstance(node.operator, Seeded):
                operator.seed = node.operator.seed
                seeder.seed(node, operator)

    def fingerprint(self) -> str:
        return fingerprint_of(self.nodes)


def fingerprint_of(nodes: Sequence[Node]) -> str:
    """Identifies the operators and their connections. Arguments may change on resuming."""
    places = {node: place for place, node in enumerate(nodes)}
    shape = [
        (node.operator.name, [(places[v._node], v._output) for v in node.dependencies])
        for node in nodes
    ]
    return hashlib.sha256(repr(shape).encode()).hexdigest()[:16]


def prepared(
    node: Node,
    batch_size: int,
    seeder: Seeder,
    placer: Placer,
    gpu: Gpu | None,
    is_remote: bool = False,
) -> Operator:
    """A copy of a node's operator that is seeded, placed and ready to plan."""
    operator = copy.copy(node.operator)
    if isinstance(operator, Reader):
        operator.is_beside_remote = is_remote
    seeder.seed(node, operator)
    placer.prepare(operator, node.device, gpu, batch_size, node.origin)
    return operator

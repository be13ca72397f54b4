"""A graph made ready to run: ordered, seeded and prepared."""

import copy
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stoker._core.errors import suggestion
from stoker._core.operator import Operator, Seeded
from stoker._core.random import derive_seed
from stoker._device.gpu import Gpu
from stoker._engine.placement import Placer
from stoker._graph.nodes import DETACHED, DataNode, Node, in_order
from stoker._stream.continuous import ContinuousSchedule
from stoker._stream.cursor import Position
from stoker._stream.reader import Reader
from stoker._stream.source import Source
from stoker._stream.state import Checkpoint

Port = tuple[Node, int]  # one output of a node


def port(value: DataNode) -> Port:
    return value._node, value._output


class Seeder:
    """Seeds the random operators that were given no seed.

    An operator's seed follows from the pipeline's and from its number in the definition. Unused
    operators count too, so a seed is known as soon as its operator is called, which debug mode
    needs. Operators that were made elsewhere are numbered apart, as they are met. Readers all get
    one seed, so that images stay with their masks: the first that a reader has, or else is due.
    """

    def __init__(self, seed: int, nodes: Sequence[Node] = ()) -> None:
        self._seed = seed
        self._home = DETACHED
        self._borrowed: dict[tuple[int, int], int] = {}
        readers = (node.operator for node in nodes if isinstance(node.operator, Reader))
        self._of_readers = next((reader.seed for reader in readers if reader.has_own_seed), None)

    def seed(self, node: Node) -> int:
        assert isinstance(node.operator, Seeded)
        definition, number = draw = node.draw or (DETACHED, -1 - node.serial)
        if self._home == DETACHED:
            self._home = definition
        if definition == DETACHED or definition != self._home:
            number = -1 - self._borrowed.setdefault(draw, len(self._borrowed))
        if node.operator.seed >= 0:
            return node.operator.seed
        seed = derive_seed("operator", self._seed, number)
        if isinstance(node.operator, Reader):
            seed = self._of_readers = seed if self._of_readers is None else self._of_readers
        return seed


class Program:
    """One pipeline's own copy of each operator, since nodes may be shared between pipelines."""

    notes_sizes = False  # of every operator's outputs, for `executor_statistics`

    def __init__(self, seed: int, is_seeded: bool, batch_size: int, placer: Placer) -> None:
        """It is empty until `define`. `is_seeded` says whether the user chose the seed."""
        self.seed, self.is_seeded = seed, is_seeded
        self.batch_size, self.placer = batch_size, placer
        self.pipeline: Callable[[], Any] = lambda: None  # a weak reference
        self.gpu: Gpu | None = None
        self.operators: dict[Node, Operator] = {}
        self.define([], [])

    def define(self, outputs: Sequence[DataNode], preserved: Sequence[Node]) -> None:
        """Takes the graph, and prepares those of its operators that are not in `operators` yet."""
        self.outputs = [port(value) for value in outputs]
        self.nodes = in_order([*(value._node for value in outputs), *preserved])
        self.preserved = [
            (node, output)
            for node in self.nodes
            if node.operator.preserve or node in preserved
            for output in range(node.operator.output_count)
        ]

        named: dict[str, Node] = {}
        for node in self.nodes:
            if node.name is not None and named.setdefault(node.name, node) is not node:
                first = named[node.name].origin
                raise RuntimeError(f"{first} and {node.origin} are both named {node.name!r}")

        # The last node, by its place in `nodes`, that reads each port.
        self.last_use = {
            port(value): place
            for place, node in enumerate(self.nodes)
            for value in node.dependencies
        }
        self.last_use |= dict.fromkeys(self.outputs + self.preserved, len(self.nodes))

        if self.gpu is None and (asking := [node for node in self.nodes if node.device != "cpu"]):
            self.gpu = self.placer.find_gpu(asking[0].origin)
        seeder, ready = Seeder(self.seed, self.nodes), self.operators
        self.operators = {n: ready.get(n) or self.prepared(n, seeder) for n in self.nodes}
        self.readers = {n: op for n, op in self.operators.items() if isinstance(op, Reader)}
        self.reader_numbers = {node: number for number, node in enumerate(self.readers)}
        self.sources = {n: op for n, op in self.operators.items() if isinstance(op, Source)}
        self.has_branches = any(node.branch is not None for node in self.nodes)
        self.moves_samples = any(op.moves_samples for op in self.operators.values())

    def prepared(self, node: Node, seeder: Seeder) -> Operator:
        """Returns a copy of a node's operator that is seeded, placed and ready to plan."""
        operator = copy.copy(node.operator)
        if operator.is_live:
            vars(operator)["_pipeline"] = self.pipeline
        self._seed(node, operator, seeder)
        self.placer.prepare(operator, node.device, self.gpu, self.batch_size, node.origin)
        return operator

    def reseed(self, seed: int, is_seeded: bool = True) -> None:
        """Makes it as if it had been built with that seed. Nothing may be running."""
        self.seed, self.is_seeded, seeder = seed, is_seeded, Seeder(seed, self.nodes)
        for node, operator in self.operators.items():
            self._seed(node, operator, seeder)

    def _seed(self, node: Node, operator: Operator, seeder: Seeder) -> None:
        if isinstance(operator, Seeded):
            vars(operator)["seed"] = seeder.seed(node)
        if isinstance(operator, Reader):
            operator.origin = node.origin
            operator.is_seeded = operator.has_own_seed or self.is_seeded

    def reader(self, name: str | None) -> Reader[Any] | None:
        """Returns the reader of that name or, without one, the first if there is any."""
        if name is None:
            return next(iter(self.readers.values()), None)
        return _by_name("reader", name, self.readers, RuntimeError)

    def source(self, name: DataNode | str) -> Source:
        if not isinstance(name, DataNode):
            return _by_name("external source", name, self.sources, KeyError)
        if name._node not in self.sources:
            raise ValueError(f"{name._node.origin} is no external source of this pipeline")
        return self.sources[name._node]

    def check_sources_can_skip(self, purpose: str) -> None:
        for node, source in self.sources.items():
            try:
                source.check_can_skip(purpose)
            except ValueError as cause:
                raise node.origin.failure(cause) from None

    def fingerprint(self) -> str:
        """Identifies the operators and their connections. Arguments may change on resuming."""
        places = {node: place for place, node in enumerate(self.nodes)}
        shape = [
            (node.operator.name, [(places[v._node], v._output) for v in node.dependencies])
            for node in self.nodes
        ]
        return hashlib.sha256(repr(shape).encode()).hexdigest()[:16]

    def schedule(self, restored: Checkpoint | None) -> ContinuousSchedule:
        """Returns DALI's schedule for its readers. It goes on as the checkpoint's run would."""
        readers = list(self.readers.values())
        if restored is None:
            return ContinuousSchedule(readers, self.batch_size)
        if restored.graph != self.fingerprint() or len(restored.readers) != len(readers):
            raise RuntimeError("the checkpoint was made by a pipeline with a different graph")
        schedule = ContinuousSchedule(readers, self.batch_size, restored.readers, restored.shard)
        schedule.check_fits()
        if restored.position != Position():
            self.check_sources_can_skip("resume from a checkpoint")
        return schedule


def _by_name(kind: str, name: str, operators: Mapping[Node, Any], error: type[Exception]) -> Any:
    named = {node.label: operator for node, operator in operators.items()}
    if name not in named:
        raise error(f"the outputs depend on no {kind} named {name!r}.{suggestion(name, named)}")
    return named[name]

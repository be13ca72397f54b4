"""A graph made ready to run: ordered, seeded, placed on a device and prepared."""

import copy
import hashlib
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stoker._core.errors import Origin, suggestion
from stoker._core.kernel import Kernel
from stoker._core.operator import Operator, Seeded
from stoker._core.random import derive_seed
from stoker._core.schema import Needs
from stoker._device import driver
from stoker._device.driver import NoGpuError
from stoker._device.gpu import Gpu
from stoker._device.routes import Route
from stoker._graph.nodes import DETACHED, DataNode, Node, in_order
from stoker._stream.continuous import ContinuousSchedule
from stoker._stream.cursor import Position
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source
from stoker._stream.state import Checkpoint

Port = tuple[Node, int]  # one output of a node


class GpuFallbackWarning(UserWarning):
    """Work that was meant for a GPU is being done on the CPU."""


@dataclass(frozen=True)
class Placement:
    """Where a pipeline runs: "cpu" or "cuda:N", with a `reason` if the graph asks otherwise.

    `routes` counts the samples that the GPU has decoded or read itself so far, and the others,
    under "JPEG", "NVDEC" and "GPUDirect Storage". Placements are compared without them.
    """

    device: str
    reason: str | None = None
    routes: Mapping[str, Route] = field(default_factory=dict, compare=False)


class Placer:
    """Finds the GPU that a graph asks for, or falls back to the CPU."""

    def __init__(self, device_id: int | None, require_gpu: bool | None) -> None:
        self._device_id = device_id
        if require_gpu is None and (text := os.environ.get("STOKER_REQUIRE_GPU")):
            require_gpu = text != "0"
        self.require_gpu = require_gpu  # None: if the machine has one
        self._reason: str | None = None

    def find_gpu(self, asking: Origin) -> Gpu | None:
        try:
            return Gpu.open(self._device_id)
        except NoGpuError as problem:
            self.stand_in(asking, "the pipeline runs on the CPU", problem)
            return None

    def stand_in(self, asking: Origin, outcome: str, problem: NoGpuError) -> None:
        """Lets the CPU do all of a GPU's work, unless the machine has a GPU that goes unused."""
        if self.require_gpu is None and driver.has_nvidia_device():
            advice = "To run on the CPU, pass `require_gpu=False` or set STOKER_REQUIRE_GPU=0"
            raise asking.failure(NoGpuError(f"this machine has a GPU, but {problem}. {advice}"))
        self.fall_back(asking, outcome, problem)

    def fall_back(self, origin: Origin, outcome: str, problem: NoGpuError) -> None:
        if self.require_gpu:
            raise origin.failure(NoGpuError(f"a GPU is required, but {problem}"))
        if self._reason is not None:
            return
        self._reason = str(problem)
        message = f"{origin.operator} asks for a GPU, but {problem}; {outcome}"
        warnings.warn_explicit(message, GpuFallbackWarning, origin.file, origin.line)

    def prepare(
        self, operator: Operator, device: str, gpu: Gpu | None, batch_size: int, origin: Origin
    ) -> None:
        """Puts an operator on the device that it asked for, or without a GPU on the CPU."""
        if device != "cpu":
            vars(operator).update(device=device if gpu else "cpu", gpu=gpu)
        try:
            operator.prepare(batch_size)
        except NoGpuError as problem:
            self.fall_back(origin, "its work is done on the host", problem)
        except Exception as error:
            raise origin.failure(error) from error

    def placement(self, gpu: Gpu | None) -> Placement:
        if gpu is None:
            return Placement("cpu", self._reason)
        return Placement(f"cuda:{gpu.device_id}", self._reason, gpu.routes.read())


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
        readers = (node.operator for node in nodes if isinstance(node.operator, ReaderOperator))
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
        if isinstance(node.operator, ReaderOperator):
            seed = self._of_readers = seed if self._of_readers is None else self._of_readers
        return seed


class Program:
    """One pipeline's own copy of each operator, since nodes may be shared between pipelines."""

    notes_sizes = False  # of every operator's outputs, for `executor_statistics`

    def __init__(self, seed: int, is_seeded: bool, batch_size: int, placer: Placer) -> None:
        """Makes an empty program, for `define`. `is_seeded` says if the user chose the seed."""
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
        # The same, leaving out the nodes that only take some samples into a branch.
        self.last_whole_use = {
            port(value): place
            for place, node in enumerate(self.nodes)
            for value in node.dependencies
            if value._node.branch is node.branch
        }
        for uses in self.last_use, self.last_whole_use:
            uses |= dict.fromkeys(self.outputs + self.preserved, len(self.nodes))

        if self.gpu is None and (asking := [node for node in self.nodes if node.device != "cpu"]):
            self.gpu = self.placer.find_gpu(asking[0].origin)
        seeder, ready = Seeder(self.seed, self.nodes), self.operators
        self.operators = {n: ready.get(n) or self.prepared(n, seeder) for n in self.nodes}
        self.readers = {n: op for n, op in self.operators.items() if isinstance(op, ReaderOperator)}
        self.reader_numbers = {node: number for number, node in enumerate(self.readers)}
        self.sources = {n: op for n, op in self.operators.items() if isinstance(op, Source)}
        self.has_branches = any(node.branch is not None for node in self.nodes)
        self.moves_samples = any(op.moves_samples for op in self.operators.values())

    @property
    def can_plan_ahead(self) -> bool:
        """Whether several batches may be planned as one."""
        is_plain = not self.notes_sizes and not self.preserved
        return is_plain and all(operator.is_samplewise for operator in self.operators.values())

    def likely_kernels(self) -> list[Kernel]:
        """Returns the CPU kernels that the operators on decoded data expect to run."""
        large: dict[Node, Operator] = {}
        for node, operator in self.operators.items():
            pairs = zip(node.inputs, operator.inputs, strict=False)
            read = [it for it, declared in pairs if declared.needs is Needs.SHAPES]
            if operator.decodes or any(it._node in large for it in read):
                large[node] = operator
        return [kernel for it in large.values() if it.device != "gpu" for kernel in it.kernels]

    def prepared(self, node: Node, seeder: Seeder) -> Operator:
        """Returns a copy of a node's operator that is seeded, placed and ready to plan."""
        operator = copy.copy(node.operator)
        if operator.is_live:
            vars(operator)["_pipeline"] = self.pipeline
        self._seed(node, operator, seeder)
        self.placer.prepare(operator, node.device, self.gpu, self.batch_size, node.origin)
        return operator

    def reseed(self, seed: int, is_seeded: bool = True) -> None:
        """Seeds the operators as if it had been built with that seed. Nothing may be running."""
        self.seed, self.is_seeded, seeder = seed, is_seeded, Seeder(seed, self.nodes)
        for node, operator in self.operators.items():
            self._seed(node, operator, seeder)

    def _seed(self, node: Node, operator: Operator, seeder: Seeder) -> None:
        if isinstance(operator, Seeded):
            vars(operator)["seed"] = seeder.seed(node)
        if isinstance(operator, ReaderOperator):
            operator.origin = node.origin
            operator.is_seeded = operator.has_own_seed or self.is_seeded

    def reader(self, name: str | None) -> ReaderOperator[Any] | None:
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
        """Returns a digest of the operators and edges. Arguments may change on resuming."""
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

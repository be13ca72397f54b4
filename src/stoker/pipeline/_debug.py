"""Debug mode: the definition is called for each batch, and the planner runs each node at once."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from stoker._core.batch import HostBatch, Stored
from stoker._core.errors import Origin
from stoker._core.operator import Iteration, Operator, Seeded
from stoker._core.plan import settled
from stoker._device.foreign import read_batch
from stoker._engine.executor import StageRunner
from stoker._engine.fetching import POLL_SECONDS, unfed_error
from stoker._engine.handle import Handle, Prefetched, RunSettings, resized
from stoker._engine.planner import NodePlanner, PlannedBatch
from stoker._engine.program import Program, Seeder, port
from stoker._graph.nodes import DataNode, Definition, Node, in_order
from stoker._stream.continuous import ContinuousSchedule
from stoker._stream.cursor import Cursor, Step, StepReading
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source
from stoker._util.lazy import lazy
from stoker._util.threads import Promise
from stoker.pipeline._settings import tensor_list_maker
from stoker.tensors import TensorListCPU, TensorListGPU

_Define = Callable[[Definition], list[DataNode]]


class DataNodeDebug(DataNode):
    """An operator's output, with its value in this iteration."""

    def __init__(self, value: DataNode, trace: "_Trace") -> None:
        super().__init__(value._node, value._output)
        self._trace = weakref.proxy(trace)

    def get(self) -> Any:
        """A copy of the batch, as a tensor list. In a branch, it has that branch's samples."""
        return tensor_list_maker(self._node)(self._trace.value(self).copy(), None)

    def shape(self, **options: Any) -> Any:
        """Each sample's shape, as a list of tuples. Given `dtype` or `device`, a node as usual."""
        if options:
            return super().shape(**options)
        return list(map(tuple, self._trace.value(self).shapes.tolist()))


class _Given(Operator):
    """An operator that yields a batch which the user passed in place of a node."""

    name = "_given"
    batch: Stored

    def plan(self) -> Stored:
        return self.batch


class _Trace(Definition):
    """One call of the definition. Splits and merges wait until they are used, as in a graph."""

    def __init__(self, handle: "DebugHandle", step: Step) -> None:
        super().__init__([])
        self._handle, self.step = handle, step
        self._planner = NodePlanner(handle.program, handle.launch, handle.meter)
        self._seeder = Seeder(handle.program.seed)
        self.operators: dict[Node, Operator] = {}
        self.readings: dict[Node, StepReading] = {}
        self._stateful_calls = 0

    @lazy
    def _whole(self) -> Iteration:
        """The iteration of the whole batch. Once it has been read, the batch size is fixed."""
        return self._planner.iteration(self.step.position.epoch, self.step.indices)

    def adopt(self, value: Any) -> Any:
        is_list = isinstance(value, list) and {type(item) for item in value} == {np.ndarray}
        if not is_list and not isinstance(value, TensorListCPU | TensorListGPU):
            return value
        batch = (read_batch(value) if is_list else value._batch).copy()
        if self.branch is not None:
            self.value(self.branch)
        size = self._planner.iteration_of(self.branch, self._whole).size
        if len(batch) not in (size, self.step.size):
            raise ValueError(f"a batch given here needs {size} samples, got {len(batch)}")
        operator = _Given({"batch": batch, "preserve": False}, frozenset(), 0)
        branch = self.branch if len(batch) == size else None
        origin = Origin.of_caller("a batch")
        return DataNode(Node(operator, (), {}, None, batch.device, origin, branch=branch), 0)

    def add(self, node: Node) -> list[DataNode]:
        outputs = [DataNodeDebug(value, self) for value in super().add(node)]
        self._evaluate(node)
        return [*outputs]

    def join(self, *arguments: Any, **keywords: Any) -> DataNode:
        return DataNodeDebug(super().join(*arguments, **keywords), self)

    def value(self, value: DataNode) -> Stored:
        if value._node not in self.operators:
            self._evaluate(value._node)
        return cast(Stored, settled(self._planner.values[port(value)]))

    def _evaluate(self, last: Node) -> None:
        handle = self._handle
        for node in (node for node in in_order([last]) if node not in self.operators):
            first, operator, given = *self._operator(node), None
            planned = operator
            if isinstance(operator, Source):
                given = handle.fetch(first, operator, self.step)
                if "_whole" in vars(self) and len(given[0]) != self.step.size:
                    raise ValueError(
                        f"an external source gave {len(given[0])} samples in a batch of "
                        f"{self.step.size}; in debug mode, call it before the other operators"
                    )
                self.step = resized(self.step, len(given[0]))
            elif isinstance(operator, ReaderOperator):
                self.readings[node] = handle.reading(operator, self.step)
                planned = operator.at(self.readings[node])
            self._planner.store(self._planner.add(node, planned, self._whole, given))
            self.operators[node] = operator

    def _operator(self, node: Node) -> tuple[Node, Operator]:
        """Returns the node and the prepared operator that a call runs as.

        Readers and sources are kept, with their first nodes, and matched by the order of calls.
        """
        kept, is_stateful = (
            self._handle.stateful,
            isinstance(node.operator, ReaderOperator | Source),
        )
        self._stateful_calls += is_stateful
        if is_stateful and self._stateful_calls <= len(kept):
            if kept[self._stateful_calls - 1][1].name != node.operator.name:
                raise RuntimeError(f"{node.origin}: readers and sources must keep their order")
            if isinstance(node.operator, Seeded):
                self._seeder.seed(node)  # which counts it
            return kept[self._stateful_calls - 1]
        operator = self._handle.prepared(node, self._seeder)
        if is_stateful:
            kept.append((node, operator))
        return node, operator


class DebugHandle(Handle):
    """A handle that computes a batch on request. The graph is known only after the first."""

    def __init__(
        self, program: Program, cursor: Cursor, settings: RunSettings, define: _Define
    ) -> None:
        super().__init__(program, cursor, settings._replace(depth=1), ())
        self._define = define
        self.stateful: list[tuple[Node, Operator]] = []
        self._early_feeds: dict[str, list[tuple[HostBatch, str | None]]] = {}
        self._runner: StageRunner | None = None

    def launch(self, targets: Any, is_urgent: bool) -> Any:
        if self._runner is None:
            self._runner = StageRunner(self.threads, 1, False, self.program.gpu, self.meter)
        return self._runner.launch(targets, is_urgent)

    def prepared(self, node: Node, seeder: Seeder) -> Operator:
        if node.device != "cpu" and self.program.gpu is None:
            self.program.gpu = self.program.placer.find_gpu(node.origin)
            if self.program.gpu is not None:
                self._stop_runner()
        return self.program.prepared(node, seeder)

    def reading(self, reader: ReaderOperator[Any], step: Step) -> StepReading:
        """Returns a reader's part of a step. One not yet in the graph has a schedule of its own."""
        if reader in (known := list(self.program.readers.values())):
            return StepReading(step, known.index(reader))
        return StepReading(step._replace(schedule=ContinuousSchedule([reader], step.size)), 0)

    def accept(
        self, name: DataNode | str, data: Any, layout: str | None = None, stream: Any = None
    ) -> Callable[[], None]:
        name = name if isinstance(name, str) else name.name
        if name in (node.label for node in self.program.sources):
            return super().accept(name, data, layout, stream)
        return partial(
            self._early_feeds.setdefault(name, []).append, (read_batch(data).copy(), layout)
        )

    def fetch(self, node: Node, source: Source, step: Step) -> tuple[Stored, ...]:
        """Returns a source's batch. One that is new first gets what was fed to its name."""
        self.program.sources[node] = source
        for batch, layout in self._early_feeds.pop(node.label, []):
            self.accept(node.label, TensorListCPU._of_batch(batch), layout)()
        while node not in self._fetcher.fetched and not source.is_ready():
            if self._is_closed or not source.wait_until_fed(POLL_SECONDS):
                raise unfed_error(node)
        self._fetcher.gather(step)
        return self._fetcher.fetched[node]

    def _begun(self, step: Step) -> Prefetched:
        if self._runner is not None:
            self._runner.memory.next_batch()
        outputs = self._define(trace := _Trace(self, step))
        if not self.program.outputs and not self._learn(trace, outputs):
            outputs = self._define(trace := _Trace(self, self._as_scheduled(trace.step)))
        self._batches: list[Any] = [trace.value(output).copy() for output in outputs]
        return Prefetched(trace.step, {})

    def _learn(self, trace: _Trace, outputs: list[DataNode]) -> bool:
        """Takes the graph from the first batch. Returns whether that batch holds for it too."""
        program, sources = self.program, self.program.sources
        for output in outputs:
            trace.value(output)
        seeds = [getattr(operator, "seed", None) for _, operator in self.stateful]
        program.operators = trace.operators
        program.define(outputs, trace.preserved)
        program.reseed(program.seed, program.is_seeded)
        try:
            self.cursor.schedule = program.schedule(self.settings.restored)
        except RuntimeError:
            program.define([], [])
            raise
        finally:
            program.sources = sources  # unused ones too, since the definition calls them
        step = self._as_scheduled(trace.step)
        return (
            np.array_equal(step.indices, trace.step.indices)
            and seeds == [getattr(operator, "seed", None) for _, operator in self.stateful]
            and all(
                np.array_equal(trace.readings[node].records, self.reading(reader, step).records)
                for node, reader in program.readers.items()
            )
        )

    def _as_scheduled(self, step: Step) -> Step:
        return resized(self.cursor.schedule.step(step.position), step.size)

    def _submit(self) -> None:
        for prefetched in self._queue:
            prefetched.promise = Promise()
            prefetched.promise.set_result(
                PlannedBatch(self._batches if prefetched.error is None else [], None)
            )

    def suspend(self) -> None:
        super().suspend()
        self._stop_runner()

    def _stop_runner(self) -> None:
        runner, self._runner = self._runner, None
        if runner is not None:
            runner.stop()

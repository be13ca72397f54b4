"""Debug mode: the definition is called for each batch, and its operators run as it goes."""

import secrets
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from stoker._core.batch import Batch, Stored, Value
from stoker._core.errors import Origin
from stoker._core.foreign import read_batch
from stoker._core.operator import Iteration, Operator, Position, Reader, Source
from stoker._device.gpu import Gpu
from stoker._engine.branches import invoke_in_branch, narrowed, origin_in_branch
from stoker._engine.checkpoint import Checkpoint
from stoker._engine.engine import Engine
from stoker._engine.executor import Runner
from stoker._engine.intake import POLL_SECONDS, ask_together, unfed_error
from stoker._engine.invocation import attribute, invoke, on_host, pending, place
from stoker._engine.profile.meter import Meter
from stoker._engine.program import fingerprint_of, prepared
from stoker._engine.seeds import Seeder
from stoker._graph.nodes import DataNode, Definition, Node, as_node, in_order
from stoker._plans.plan import settled
from stoker.pipeline._outputs import Outputs, hand_out, listed
from stoker.pipeline._pipeline import Pipeline
from stoker.tensors import TensorListCPU, TensorListGPU

_UNSUPPORTED = "debug mode offers only `run`, `feed_input`, `reset` and `checkpoint`"


class DataNodeDebug(DataNode):
    """An operator's output, with its value in this iteration."""

    def __init__(self, value: DataNode, trace: "_Trace") -> None:
        super().__init__(value._node, value._output)
        self._trace = weakref.proxy(trace)

    def get(self) -> Any:
        """A copy of the batch, as a tensor list. In a branch, it has that branch's samples."""
        return hand_out(self._trace.value(self).copy(), None)

    def shape(self, **options: Any) -> Any:
        """Each sample's shape, as a list of tuples. Given `dtype` or `device`, a node as usual."""
        if options:
            return super().shape(**options)
        return list(map(tuple, self._trace.value(self).shapes.tolist()))


class _Given(Operator):
    name = "_given"
    batch: Stored

    def plan(self) -> Stored:
        return self.batch


@dataclass
class _Outline:
    """Of one iteration's graph, for checkpoints."""

    seed: int
    graph: str
    readers: dict[Node, Reader]
    sources: dict[Node, Source]

    def fingerprint(self) -> str:
        return self.graph


class _Trace(Definition):
    """One call of the definition. Splits and merges wait until they are used, as in a graph."""

    _origin: Origin  # of the operator that is running

    def __init__(self, pipeline: "DebugPipeline") -> None:
        super().__init__([])
        self._pipeline = pipeline
        self._seeder = Seeder(pipeline._base_seed)
        self._values: dict[Node, list[Stored]] = {}
        self._operators: dict[Node, Operator] = {}
        self._stateful_calls = 0
        self._is_size_fixed = False
        self.whole = Iteration(
            pipeline._position, pipeline.max_batch_size, self._compute, self._store
        )
        # Asked first and together, since they decide the batch size and must stay in step.
        self._fetched: dict[Operator, tuple[Stored, ...]] = {}
        sources = (operator for operator in pipeline._stateful if isinstance(operator, Source))
        ask_together([source for source in sources if source.is_ready()], self._fetch)

    def adopt(self, value: Any) -> Any:
        is_list = isinstance(value, list) and {type(item) for item in value} == {np.ndarray}
        if not is_list and not isinstance(value, TensorListCPU | TensorListGPU):
            return value
        batch = (read_batch(value) if is_list else value._batch).copy()
        size = self._iteration(self.branch).size
        if len(batch) not in (size, self.whole.size):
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
        if value._node not in self._values:
            self._evaluate(value._node)
        return self._values[value._node][value._output]

    def outline(self, outputs: Sequence[DataNode]) -> _Outline:
        nodes = in_order([*(value._node for value in outputs), *self.preserved])
        operators = [(node, self._operators.get(node)) for node in nodes]
        readers = {node: op for node, op in operators if isinstance(op, Reader)}
        sources = {node: op for node, op in operators if isinstance(op, Source)}
        return _Outline(self._pipeline._base_seed, fingerprint_of(nodes), readers, sources)

    def _evaluate(self, last: Node) -> None:
        for node in in_order([last]):
            if node not in self._values:
                self._values[node] = self._store(self._run(node))

    def _run(self, node: Node) -> list[Value]:
        operator = self._operators[node] = self._operator(node)
        if isinstance(operator, Source):
            if operator not in self._fetched:
                self._pipeline._deliver(node, operator)
                self._fetch(operator)
            self._origin = node.origin
            outputs = operator.outputs_for(self._fetched[operator])
            return place(outputs, operator.device, node.origin)
        self._is_size_fixed = True
        self._origin = origin_in_branch(node, self._iteration(node.branch))
        inputs = list(map(self.value, node.inputs))
        arguments = {name: self.value(value) for name, value in node.arguments.items()}
        if node.branch is None:
            return invoke(operator, inputs, arguments, self.whole, node.origin)
        return invoke_in_branch(node, operator, inputs, arguments, self._iteration(node.branch))

    def _fetch(self, source: Source) -> None:
        batches = self._fetched[source] = source.fetch(self.whole.position)
        if self._is_size_fixed and len(batches[0]) != self.whole.size:
            raise ValueError(
                f"an external source gave {len(batches[0])} samples in a batch of "
                f"{self.whole.size}; in debug mode, call it before the other operators"
            )
        self.whole.size, self._is_size_fixed = len(batches[0]), True

    def _operator(self, node: Node) -> Operator:
        """Readers and sources are kept from the first iteration, and matched by their order."""
        pipeline, kept = self._pipeline, self._pipeline._stateful
        is_stateful = isinstance(node.operator, Reader | Source)
        self._stateful_calls += is_stateful
        if is_stateful and self._stateful_calls <= len(kept):
            if (operator := kept[self._stateful_calls - 1]).name != node.operator.name:
                raise RuntimeError(f"{node.origin}: readers and sources must keep their order")
            return operator
        if node.device != "cpu" and pipeline._runner.gpu is None:
            pipeline._use_gpu(node.origin)
        size, gpu = pipeline.max_batch_size, pipeline._runner.gpu
        operator = prepared(node, size, self._seeder, pipeline._placer, gpu)
        if is_stateful:
            kept.append(operator)
        return operator

    def _iteration(self, branch: DataNode | None) -> Iteration:
        if branch is None:
            return self.whole
        return narrowed(self._iteration(branch._node.branch), self.value(branch))

    def _store(self, values: Sequence[Value]) -> list[Stored]:
        for target in pending(values):
            attribute(target, self._origin)
            self._pipeline._runner.launch([target], True).finish()
        return [cast(Stored, settled(value)) for value in values]

    def _compute(self, value: Value) -> Batch:
        return on_host(self._store([value])[0])


class DebugPipeline(Pipeline):
    """Offers `run`, `feed_input`, `reset` and `checkpoint`. Nothing is prefetched."""

    def __init__(self, define: Callable[[], Any], **options: Any) -> None:
        super().__init__(**options)
        if self._recovery.policy != "raise":
            raise ValueError("debug mode raises every error; leave out `on_error`")
        self._trace_definition = define
        self._base_seed = secrets.randbits(63) if self._seed is None else self._seed
        self._position, self._has_ended = Position(), False
        if self._restored is not None:
            self._base_seed, self._position = self._restored.seed, self._restored.position
        self._outline: _Outline | None = None
        self._stateful: list[Operator] = []
        self._named_sources: dict[str, Source] = {}
        self._early_feeds: dict[str, list[tuple[Batch, str | None]]] = {}
        self._start(None)

    def _start(self, gpu: Gpu | None) -> None:
        runner = Runner(self.num_threads, 1, False, gpu, Meter())
        self._runner, self._stop = runner, weakref.finalize(self, runner.stop)

    def _use_gpu(self, asking: Origin) -> None:
        if (gpu := self._placer.find_gpu(asking)) is not None:
            self._stop()
            self._start(gpu)

    def build(self) -> None:
        """There is nothing to build."""

    def _define(self) -> None:
        raise NotImplementedError(_UNSUPPORTED)

    @property
    def _engine(self) -> Engine:
        raise NotImplementedError(_UNSUPPORTED)

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> Outputs:
        """Calls the definition, and returns its outputs."""
        if self._is_closed:
            raise RuntimeError("the pipeline is closed")
        self._feed_together(pipeline_inputs)
        if self._has_ended:
            raise StopIteration
        size = self.max_batch_size
        self._runner.memory.next_batch()
        try:
            trace = self._definition = _Trace(self)
            with self:
                nodes = [as_node(v, "each output") for v in listed(self._trace_definition())]
                batches = [trace.value(trace.within(None, node)).copy() for node in nodes]
            if self._outline is None:
                self._outline = self._checked(trace.outline(nodes))
            size = trace.whole.size
        except StopIteration:
            self._has_ended, size = True, 0
            raise
        except KeyboardInterrupt:
            self._stop()
            self._start(self._runner.gpu)
            raise
        finally:
            self._definition = Definition([])
            self._position = self._position.after(size)
        self._declared.check_count(len(batches))
        return tuple(hand_out(batch, None) for batch in self._declared.apply(batches))

    def _checked(self, outline: _Outline) -> _Outline:
        """The graph is known only once the definition has run."""
        if self._restored is not None:
            self._restored.check_applies_to(outline)
        return outline

    def _checkpoint(self) -> Checkpoint:
        if self._outline is None:
            raise RuntimeError("in debug mode, a checkpoint can be taken only after a batch")
        return Checkpoint.of(self._outline, self._position, None)

    def reset(self) -> None:
        if self._has_ended:
            self._position, self._has_ended = self._position.next_epoch(), False

    def _accept(
        self, data_node: DataNode | str, data: Any, layout: str | None = None, stream: Any = None
    ) -> Callable[[], None]:
        name = data_node if isinstance(data_node, str) else data_node.name
        if (source := self._named_sources.get(name)) is not None:
            return partial(source.feed, source.accept(data, layout, stream))
        early = read_batch(data).copy(), layout
        return partial(self._early_feeds.setdefault(name, []).append, early)

    def _deliver(self, node: Node, source: Source) -> None:
        """Hands a source what was fed before the definition had named it."""
        self._named_sources[node.label] = source
        for batch, layout in self._early_feeds.pop(node.label, []):
            self.feed_input(node.label, TensorListCPU._of_batch(batch), layout)
        while not source.is_ready():
            if self._is_closed or not source.wait_until_fed(POLL_SECONDS):
                raise unfed_error(node)

    def close(self) -> None:
        super().close()
        self._stop()
        if self._runner.gpu is not None:
            self._runner.gpu.close()

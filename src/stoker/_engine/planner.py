"""Plans one batch: calls each operator in turn, and runs a stage wherever one needs data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

from stoker._core.batch import Batch, Stored, Value
from stoker._core.errors import Origin, PipelineError, SampleError
from stoker._core.operator import Iteration, Operator, Position
from stoker._core.schema import Input, Needs
from stoker._device.batch import DeviceBatch
from stoker._engine.device_stage import DeviceStage
from stoker._engine.program import Port, Program, port
from stoker._engine.stage import Stage
from stoker._graph.nodes import Node
from stoker._plans.copy import Copy
from stoker._plans.plan import Plan, pending_in_order, settled
from stoker._plans.transfer import on_gpu

# Starts the stage that computes some plans, urgently if the planner is going to wait for it.
Launch = Callable[[Sequence[Plan], bool], Stage | DeviceStage]


@dataclass
class PlannedBatch:
    """A batch whose last stage is running."""

    outputs: list[Value]
    stage: Stage | DeviceStage | None

    def finish(self) -> list[Stored]:
        if self.stage is not None:
            self.stage.finish()
        batches: list[Stored] = []
        for value in map(settled, self.outputs):
            assert isinstance(value, Stored)
            if isinstance(value, DeviceBatch) and isinstance(self.stage, DeviceStage):
                # The last stage may still be reading a batch from an earlier one.
                value = value.changed(ready=(*value.ready, *self.stage.ready))
            is_unshared = value.exclusive and all(value.owners is not b.owners for b in batches)
            batches.append(value if is_unshared else value.copy())
        return batches


class Planner:
    def __init__(self, program: Program, launch: Launch) -> None:
        self._program = program
        self._launch = launch
        self._values: dict[Port, Value] = {}
        self._place = 0

    def plan(
        self, position: Position, size: int, fetched: Mapping[Node, tuple[Value, ...]]
    ) -> PlannedBatch:
        program = self._program
        iteration = Iteration(position, size, self._compute)
        for self._place, node in enumerate(program.nodes):
            outputs = fetched[node] if node in fetched else self._plan_node(node, iteration)
            is_for_gpu = program.operators[node].device != "cpu"
            for index, value in enumerate(outputs):
                value = on_gpu(value) if is_for_gpu else value
                _attribute(value, node.origin)
                self._values[node, index] = value
        wanted = [self._values[output] for output in program.outputs]
        kept = [self._values[output] for output in program.preserved]
        targets = _pending([*wanted, *kept])
        return PlannedBatch(wanted, self._launch(targets, False) if targets else None)

    def _plan_node(self, node: Node, iteration: Iteration) -> tuple[Value, ...]:
        inputs = [self._values[value._node, value._output] for value in node.inputs]
        try:
            operator = self._bind(node, iteration)
            inputs = list(map(self._present, inputs, operator.inputs, repeat(operator.device)))
            planned = operator.plan(*inputs)
        except PipelineError:
            raise  # from a stage that ran on the way, and already explained
        except SampleError as error:
            sample = inputs[0].describe(error.sample) if inputs else f"sample {error.sample}"
            raise node.origin.failure(error, sample) from error
        except Exception as error:
            raise node.origin.failure(error) from error
        return planned if isinstance(planned, tuple) else (planned,)

    def _bind(self, node: Node, iteration: Iteration) -> Operator:
        """The operator, with this batch's position and per-sample arguments."""
        template = self._program.operators[node]
        operator = object.__new__(type(template))
        bound = vars(operator)
        bound.update(vars(template), iteration=iteration)
        for name, value in node.arguments.items():
            batch = self._compute(self._values[port(value)])
            try:
                bound[name] = operator.arguments[name].from_batch(batch)
            except ValueError as error:
                error.args = (f"`{name}`: {error}",)
                raise
        return operator

    def _present(self, value: Value, declared: Input, device: str) -> Value:
        """An input in the state that its declaration asks for, where its operator runs."""
        value = settled(value)
        is_unsized = isinstance(value, Plan) and not value.is_sized
        if (
            declared.needs is Needs.DATA
            or (is_unsized and declared.needs is Needs.SHAPES)
            or (value.device == "gpu" and device != "gpu")
        ):
            value = self._compute(value)
        if device == "gpu" and declared.needs is not Needs.DATA:
            value = on_gpu(value)
        layout = declared.layout_for(value.layout, value.ndim)
        if layout == value.layout:
            return value
        if isinstance(value, Stored):
            return value.relabelled(layout)
        return Copy(value).replace(layout=layout)

    def _compute(self, value: Value) -> Batch:
        if pending := _pending([value]):
            _attribute(value, self._program.nodes[self._place].origin)
            self._launch(pending + self._sharing_work_with(pending[0]), True).finish()
        result = settled(value)
        if isinstance(result, DeviceBatch):
            return result.download()
        assert isinstance(result, Batch)
        return result

    def _sharing_work_with(self, target: Plan) -> list[Plan]:
        """Values that will be needed later, and would then repeat some of the target's work."""
        work = set(pending_in_order([target]))
        last_use = self._program.last_use
        live = [value for at, value in self._values.items() if last_use.get(at, -1) >= self._place]
        return [
            plan
            for plan in _pending(live)
            if plan is not target and not work.isdisjoint(pending_in_order([plan]))
        ]


def _pending(values: Sequence[Value]) -> list[Plan]:
    return [v for v in dict.fromkeys(values) if isinstance(v, Plan) and v.result is None]


def _attribute(value: Value, origin: Origin) -> None:
    """Names the operator behind the plans that it has just made."""
    if isinstance(value, Plan) and value.origin is None:
        value.origin = origin
        for source in value.inputs:
            _attribute(source, origin)

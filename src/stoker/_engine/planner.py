"""Plans one batch: calls each operator in turn, and runs a stage wherever one needs data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from stoker._core.batch import Batch, Stored, Value
from stoker._core.operator import Iteration, Position
from stoker._device.batch import DeviceBatch
from stoker._engine.device_stage import DeviceStage
from stoker._engine.invocation import attribute, invoke, on_host, pending, place, sharing_work_with
from stoker._engine.program import Port, Program, port
from stoker._engine.stage import Stage
from stoker._graph.nodes import Node
from stoker._plans.plan import Plan, settled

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
        values = self._values
        for self._place, node in enumerate(program.nodes):
            operator = program.operators[node]
            if node in fetched:
                outputs = place(fetched[node], operator.device, node.origin)
            else:
                inputs = [values[value._node, value._output] for value in node.inputs]
                arguments = {name: values[port(value)] for name, value in node.arguments.items()}
                outputs = invoke(operator, inputs, arguments, iteration, node.origin)
            for index, value in enumerate(outputs):
                values[node, index] = value
        wanted = [values[output] for output in program.outputs]
        kept = [values[output] for output in program.preserved]
        targets = pending([*wanted, *kept])
        return PlannedBatch(wanted, self._launch(targets, False) if targets else None)

    def _compute(self, value: Value) -> Batch:
        if isinstance(value, Plan) and value.result is None:
            attribute(value, self._program.nodes[self._place].origin)
            last_use, now = self._program.last_use, self._place
            live = [other for at, other in self._values.items() if last_use.get(at, -1) >= now]
            self._launch([value, *sharing_work_with(value, live)], True).finish()
        return on_host(value)

"""Plans one batch: calls each operator in turn, and runs a stage wherever one needs data."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Stored, Value
from stoker._core.errors import Origin
from stoker._core.lineup import Lineup
from stoker._core.operator import Iteration, Position
from stoker._core.stopwatch import switch
from stoker._device.batch import DeviceBatch
from stoker._engine.branches import invoke_in_branch, narrowed, origin_in_branch
from stoker._engine.device_stage import DeviceStage
from stoker._engine.invocation import attribute, invoke, on_host, pending, place, sharing_work_with
from stoker._engine.job import TINY_BYTES
from stoker._engine.profile.meter import Meter
from stoker._engine.program import Port, Program, port
from stoker._engine.stage import Stage
from stoker._graph.nodes import DataNode, Node
from stoker._plans.copy import Copy, Packed
from stoker._plans.plan import Plan, settled
from stoker._plans.views import take_samples

# Starts the stage that computes some plans, urgently if the planner is going to wait for it.
Launch = Callable[[Sequence[Plan], bool], Stage | DeviceStage]


@dataclass
class PlannedBatch:
    """A batch whose last stage is running."""

    outputs: list[Value]
    stage: Stage | DeviceStage | None
    values: Mapping[Port, Value] | None = None  # all of them, if their sizes are to be noted

    @property
    def is_done(self) -> bool:
        return self.stage is None or self.stage.is_done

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
    def __init__(self, program: Program, launch: Launch, meter: Meter) -> None:
        self._program = program
        self._meter = meter
        self._launch = launch
        self._values: dict[Port, Value] = {}
        self._branches: dict[Port, Iteration] = {}
        self._place = 0

    def plan(
        self,
        position: Position,
        size: int,
        fetched: Mapping[Node, tuple[Stored, ...]],
        lineup: Lineup | None,
    ) -> PlannedBatch:
        size = size if lineup is None else len(lineup.slots)
        iteration = Iteration(position, size, self._compute, self._store, None, lineup)
        if lineup is not None:
            iteration.indices = lineup.indices
            fetched = {
                node: tuple(_lined_up(batch, lineup.shown) for batch in batches)
                for node, batches in fetched.items()
            }
        outer = switch(self._meter.scheduling)
        try:
            return self._plan(iteration, fetched)
        finally:
            switch(outer)
            # These point back here, and a cycle would hold the batch until the next collection.
            self._branches.clear()

    def _plan(
        self, iteration: Iteration, fetched: Mapping[Node, tuple[Stored, ...]]
    ) -> PlannedBatch:
        program, size = self._program, iteration.size
        values, accounts = self._values, self._meter.planning
        for self._place, node in enumerate(program.nodes):
            switch(accounts[node.origin])
            operator = program.operators[node]
            if node in fetched:
                given = program.sources[node].outputs_for(fetched[node])
                outputs = place(given, operator.device, node.origin)
            else:
                inputs = [values[value._node, value._output] for value in node.inputs]
                arguments = {name: values[port(value)] for name, value in node.arguments.items()}
                if node.branch is None:
                    outputs = invoke(operator, inputs, arguments, iteration, node.origin)
                else:
                    inner = self._iteration_of(node.branch, iteration)
                    outputs = invoke_in_branch(node, operator, inputs, arguments, inner)
            for index, value in enumerate(outputs):
                values[node, index] = value
        switch(self._meter.scheduling)
        kept = [values[output] for output in program.preserved]
        if program.has_branches:
            # A stage has one number of samples, so what branches preserve cannot wait for the last.
            self._store([value for value in kept if len(value) != size])
        wanted = list(map(self._packed, program.outputs))
        targets = pending([*wanted, *kept])
        stage = self._launch(targets, False) if targets else None
        return PlannedBatch(wanted, stage, values if program.notes_sizes else None)

    def _compute(self, value: Value) -> Batch:
        if isinstance(value, Plan) and value.result is None:
            attribute(value, self._origin())
            live = self._live().values()
            self._finish([self._launch([value, *sharing_work_with(value, live)], True)])
        return on_host(value)

    def _finish(self, stages: Sequence[Stage | DeviceStage]) -> None:
        outer = switch(self._meter.waiting)
        try:
            _finish_all(stages)
        finally:
            switch(outer)

    def _origin(self) -> Origin:
        """That of the operator being planned."""
        node = self._program.nodes[self._place]
        inner = None if node.branch is None else self._branches.get(port(node.branch))
        return node.origin if inner is None else origin_in_branch(node, inner)

    def _live(self) -> dict[Port, Value]:
        last_use, now = self._program.last_use, self._place
        return {at: value for at, value in self._values.items() if last_use.get(at, -1) >= now}

    def _iteration_of(self, branch: DataNode | None, whole: Iteration) -> Iteration:
        if branch is None:
            return whole
        if (at := port(branch)) not in self._branches:
            outer = self._iteration_of(branch._node.branch, whole)
            self._branches[at] = narrowed(outer, self._values[at])
        return self._branches[at]

    def _store(self, values: Sequence[Value]) -> list[Stored]:
        """Runs a stage for each number of samples, two at a time: a condition has two branches."""
        if targets := pending(values):
            live = self._live()
            targets = pending([*targets, *self._leaving_branches(live)])
            stages: dict[int, list[Plan]] = {}
            for target in targets:
                attribute(target, self._origin())
                stages.setdefault(len(target), []).append(target)
                stages[len(target)] += sharing_work_with(target, live.values())
            waiting = list(stages.values())
            while waiting:
                self._finish([self._launch(pending(plans), True) for plans in waiting[:2]])
                del waiting[:2]
        return [cast(Stored, settled(value)) for value in values]

    def _leaving_branches(self, live: Mapping[Port, Value]) -> list[Value]:
        """At a merge, all that the same branches have left, so that they are waited for once."""
        node = self._program.nodes[self._place]
        ended = {port(value) for value in node.inputs} & self._branches.keys()
        if node.branch is not None:
            ended.discard(port(node.branch))
        return [
            value
            for (maker, _), value in live.items()
            if maker.branch is not None and port(maker.branch) in ended
        ]

    def _packed(self, output: Port) -> Value:
        """The workers, not the user's thread, copy an output that is a view of other memory."""
        value: Any = self._values[output]
        if (
            type(value) in (Batch, DeviceBatch)
            and not value.exclusive
            and sum(value.sizes.tolist()) > TINY_BYTES
        ):
            value = Packed(value) if type(value) is Batch else Copy(value)
            value.origin = output[0].origin
        return value


def _lined_up(batch: Stored, rows: Array) -> Stored:
    return batch if np.array_equal(rows, range(len(batch))) else take_samples([batch], rows)


def _finish_all(stages: Sequence[Stage | DeviceStage]) -> None:
    """Even after a failure, since a stage holds its place among the workers until then."""
    if stages:
        try:
            stages[0].finish()
        except Exception:
            with suppress(Exception):
                _finish_all(stages[1:])
            raise
        _finish_all(stages[1:])

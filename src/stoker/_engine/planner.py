"""Plans one batch: calls each operator in turn, and runs a stage wherever one needs data."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from stoker._compute.copy.plan import Copy, Packed
from stoker._compute.views import take_samples
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import Origin
from stoker._core.operator import Iteration, Operator
from stoker._core.plan import Plan, settled
from stoker._device.batch import DeviceBatch
from stoker._engine.device_stage import DeviceStage
from stoker._engine.invocation import attribute, invoke, on_host, pending, place, sharing_work_with
from stoker._engine.job import TINY_BYTES
from stoker._engine.profile.meter import Meter
from stoker._engine.program import Port, Program, port
from stoker._engine.stage import Stage
from stoker._graph.nodes import DataNode, Node
from stoker._stream.cursor import GroupReading, Reading, Step, StepReading
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source
from stoker._util.stopwatch import switch

# This starts the stage that computes some plans, urgently if the planner will wait for it. It
# returns None if there is nothing for the planner to wait for.
Launch = Callable[[Sequence[Plan], bool], Stage | DeviceStage | None]

# Each output of a node whose branch no sample takes.
_SKIPPED = HostBatch.of_array(np.empty(0, np.uint8))


class Request(NamedTuple):
    """All that a batch is a function of, besides the seed."""

    epoch: int
    indices: Array  # the key of each sample's random numbers
    reading: Callable[[int], Reading]  # by the reader's number
    fetched: Mapping[Node, tuple[Stored, ...]]
    step: Step | None = None
    bounds: Array | None = None  # of the batches in a group

    @classmethod
    def of_group(cls, steps: Sequence[Step], bounds: Array) -> "Request":
        """Returns the request for consecutive steps of one epoch, as if they were one batch."""
        indices = np.concatenate([it.indices for it in steps])
        return cls(steps[0].position.epoch, indices, partial(GroupReading, steps), {}, None, bounds)

    @classmethod
    def of(cls, step: Step, fetched: Mapping[Node, tuple[Stored, ...]]) -> "Request":
        indices = step.indices
        if (selection := step.selection) is not None:
            indices = indices[selection.slots]
            fetched = {
                node: tuple(take_samples([batch], selection.shown) for batch in batches)
                for node, batches in fetched.items()
            }
        return cls(step.position.epoch, indices, partial(StepReading, step), fetched, step)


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


class NodePlanner:
    """Plans the nodes of one batch, in order, and holds their values."""

    _node: Node  # that is being planned
    _origin: Origin

    def __init__(self, program: Program, launch: Launch, meter: Meter) -> None:
        self._program = program
        self._meter = meter
        self._launch = launch
        self.values: dict[Port, Value] = {}
        self._branches: dict[Port, Iteration] = {}
        # For the nodes after a `permute_batch`: the slot that each row of the batch came from.
        self._slots: dict[Node, Array] = {}
        self._place = 0

    def iteration(self, epoch: int, indices: Array) -> Iteration:
        iteration = Iteration(len(indices), self._compute, self.store, None, epoch)
        iteration.indices = indices
        return iteration

    def plan(self, request: Request) -> PlannedBatch:
        outer = switch(self._meter.scheduling)
        try:
            iteration = self.iteration(request.epoch, request.indices)
            iteration.bounds = request.bounds
            return self._plan(request, iteration)
        finally:
            switch(outer)
            # These point back here, and a cycle would hold the batch until the next collection.
            self._branches.clear()

    def add(
        self,
        node: Node,
        operator: Operator,
        whole: Iteration,
        given: Sequence[Stored] | None = None,
    ) -> list[Value]:
        """Plans one node, after those that it depends on. `given` is what a source has fetched."""
        values, self._node = self.values, node
        origin = self._origin = self._traced(node) if self._slots else node.origin
        if given is not None:
            outputs = place(
                cast(Source, operator).outputs_for(tuple(given)), operator.device, origin
            )
        else:
            inputs = [values[value._node, value._output] for value in node.inputs]
            arguments = {name: values[port(value)] for name, value in node.arguments.items()}
            inner = whole if node.branch is None else self.iteration_of(node.branch, whole)
            if inner is not whole:  # errors number a sample by its place in the whole batch
                origin = self._origin = origin.renumbered(inner.places)
            if inner.size == 0:
                outputs = [_SKIPPED] * operator.output_count
            else:
                outputs = invoke(operator, inputs, arguments, inner, origin)
                if operator.moves_samples:
                    self._note_move(node, operator, whole, inner)
        for index, value in enumerate(outputs):
            values[node, index] = value
        return list(outputs)

    def _traced(self, node: Node) -> Origin:
        """Returns the node's origin, which blames a bad row on the slot that it came from."""
        given = *node.inputs, *node.arguments.values()
        slots = next((self._slots[it._node] for it in given if it._node in self._slots), None)
        if slots is None:
            return node.origin
        self._slots[node] = slots
        return node.origin.renumbered(slots)

    def _note_move(self, node: Node, operator: Any, whole: Iteration, inner: Iteration) -> None:
        given = node.arguments.get("indices")
        rows = operator.indices if given is None else on_host(self.values[port(given)]).array()
        slots = self._slots.get(node, whole.places).copy()
        slots[inner.places] = slots[inner.places[np.ravel(rows)]]
        self._slots[node] = slots

    def _plan(self, request: Request, iteration: Iteration) -> PlannedBatch:
        program, size = self._program, iteration.size
        values, accounts, readers = self.values, self._meter.planning, program.reader_numbers
        for self._place, node in enumerate(program.nodes):
            switch(accounts[node.origin])
            operator = program.operators[node]
            if node in readers:
                operator = cast("ReaderOperator[Any]", operator).at(request.reading(readers[node]))
            self.add(node, operator, iteration, request.fetched.get(node))
        switch(self._meter.scheduling)
        kept = [values[output] for output in program.preserved]
        if program.has_branches:
            # A stage has one number of samples, so what branches preserve cannot wait for the last.
            self.store([value for value in kept if len(value) != size])
        wanted = [self._packed(output, iteration.is_group) for output in program.outputs]
        targets = pending([*wanted, *kept])
        stage = self._launch(targets, False) if targets else None
        return PlannedBatch(wanted, stage, values if program.notes_sizes else None)

    def _compute(self, value: Value) -> HostBatch:
        if isinstance(value, Plan) and value.result is None:
            attribute(value, self._origin)
            sharing = sharing_work_with(value, self._needed_whole(self._live()))
            self._finish([self._launch([value, *sharing], True)])
        return on_host(value)

    def _finish(self, stages: Sequence[Stage | DeviceStage | None]) -> None:
        outer = switch(self._meter.waiting)
        try:
            _finish_all(list(filter(None, stages)))
        finally:
            switch(outer)

    def _live(self) -> dict[Port, Value]:
        last_use, now = self._program.last_use, self._place
        return {at: value for at, value in self.values.items() if last_use.get(at, -1) >= now}

    def _needed_whole(self, live: Mapping[Port, Value]) -> list[Value]:
        """Returns the live values that a stage should keep, if it shares work with them.

        A stage in a branch computes only that branch's samples. So it repeats no work of a value
        that is in another branch, or that only other branches will take samples from.
        """
        node, uses = self._node, self._program.last_whole_use
        if node.branch is None or self._program.gpu is not None:  # a GPU's kernels have no masks
            return list(live.values())
        branches: list[DataNode | None] = [node.branch]
        while (branch := branches[-1]) is not None:
            branches.append(branch._node.branch)
        outside = set(map(id, branches[1:]))
        return [
            value
            for at, value in live.items()
            if at[0].branch is node.branch
            or (id(at[0].branch) in outside and uses.get(at, -1) >= self._place)
        ]

    def iteration_of(self, branch: DataNode | None, whole: Iteration) -> Iteration:
        """Returns the batch as a branch sees it. Its samples keep their indices, and so draws."""
        if branch is None:
            return whole
        if (at := port(branch)) not in self._branches:
            outer = self.iteration_of(branch._node.branch, whole)
            rows = cast(HostBatch, self.values[at]).array()
            inner = self._branches[at] = replace(outer, size=len(rows), outer=outer)
            inner.indices, inner.places = outer.indices[rows], outer.places[rows]
        return self._branches[at]

    def store(self, values: Sequence[Value]) -> list[Stored]:
        """Runs a stage for each number of samples, two at a time: a condition has two branches."""
        if targets := pending(values):
            live = self._live()
            targets = pending([*targets, *self._leaving_branches(live)])
            needed = self._needed_whole(live)
            stages: dict[int, list[Plan]] = {}
            for target in targets:
                attribute(target, self._origin)
                stages.setdefault(len(target), []).append(target)
                stages[len(target)] += sharing_work_with(target, needed)
            waiting = list(stages.values())
            while waiting:
                self._finish([self._launch(pending(plans), True) for plans in waiting[:2]])
                del waiting[:2]
        return [cast(Stored, settled(value)) for value in values]

    def _leaving_branches(self, live: Mapping[Port, Value]) -> list[Value]:
        """Returns the live values of the branches that end at a merge, to run them together."""
        node = self._node
        ended = {port(value) for value in node.inputs} & self._branches.keys()
        if node.branch is not None:
            ended.discard(port(node.branch))
        return [
            value
            for (maker, _), value in live.items()
            if maker.branch is not None and port(maker.branch) in ended
        ]

    def _packed(self, output: Port, is_group: bool) -> Value:
        """Returns an output, or a plan to copy it if it is a view, so that the workers do that."""
        value: Any = self.values[output]
        if is_group:  # each of its batches will be a view
            is_view = isinstance(value := settled(value), HostBatch)
        else:
            is_view = type(value) in (HostBatch, DeviceBatch) and not value.exclusive
        if is_view and np.add.reduce(value.sizes) > TINY_BYTES:
            value = Packed(value) if isinstance(value, HostBatch) else Copy(value)
            value.origin = output[0].origin
        return value


def _finish_all(stages: Sequence[Stage | DeviceStage]) -> None:
    """Waits for every stage, even after one fails: an unfinished stage keeps its job slot."""
    if stages:
        try:
            stages[0].finish()
        except Exception:
            with suppress(Exception):
                _finish_all(stages[1:])
            raise
        _finish_all(stages[1:])

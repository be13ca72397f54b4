"""Turns the plans of one stage into a job, and the finished job into batches."""

from collections.abc import Mapping, Sequence

import numpy as np

from stoker._core.batch import Batch, Value
from stoker._core.errors import PipelineError, SampleTooLarge
from stoker._engine.job import Column, Job
from stoker._engine.workers import Workers
from stoker._plans.plan import Allocate, Plan, Step, Window, settled
from stoker._plans.rewrite import Scheduled


class Stage:
    """A running job. `targets` get buffers from the given places; other results stay in scratch."""

    def __init__(
        self,
        workers: Workers,
        rank: int,
        allocate: Allocate,
        schedule: Sequence[Scheduled],
        targets: Mapping[Plan, Allocate],
    ) -> None:
        self._schedule = schedule
        self._workers = workers
        self.results: dict[Plan, Batch] = {}
        places: dict[Value, int] = {}
        windows: dict[Value, Window | None] = {}
        columns: list[Column] = []
        steps: list[Step] = []
        self._operands: list[list[int]] = []
        for value, plan, window in schedule:
            operands = []
            for source in map(settled, plan.inputs):
                if isinstance(source, Batch) and source not in places:
                    places[source] = len(columns)
                    columns.append(Column(source.addresses, source.sizes))
                operands.append(places[source])
            places[value], windows[value] = len(columns), window
            self._operands.append([len(columns), *operands])
            try:
                steps.append(plan.step(list(map(windows.get, plan.inputs)), allocate))
                columns.append(self._output(value, plan, targets.get(value)))
            except MemoryError as error:
                raise blame(plan, error) from error
        self._job = Job(steps, self._operands, columns, (places, self.results))
        self._slot = workers.submit(self._job, rank)

    def _output(self, value: Plan, plan: Plan, allocate: Allocate | None) -> Column:
        if not plan.is_sized:
            unknown = np.ndarray((2, len(plan)), np.int64, bytearray(16 * len(plan)))
            return Column(unknown[0], unknown[1])
        if allocate is None:
            return Column(None, plan.sizes)
        result = self.results[value] = Batch.packed(plan, allocate)
        return Column(result.addresses, result.sizes)

    def finish(self) -> None:
        """Waits for the job, and gives each target its result."""
        for value, batch in self.wait().items():
            value.result = batch

    def wait(self) -> dict[Plan, Batch]:
        if failures := self._workers.wait(self._slot):
            plan = self._schedule[failures[0].step].plan
            assert plan.origin is not None
            alike = [failure for failure in failures if failure.step == failures[0].step]
            raise plan.origin.failure_on([(n, plan.source_of(n), why) for n, _, why in alike])
        job = self._job
        for index, (value, plan, _) in enumerate(self._schedule):
            if not plan.is_sized:
                addresses, sizes = job.columns[self._operands[index][0]]
                assert addresses is not None
                self.results[value] = plan.collect(job.steps[index], addresses, sizes, job.returned)
        return self.results


def blame(plan: Plan, cause: BaseException) -> PipelineError:
    assert plan.origin is not None
    if isinstance(cause, SampleTooLarge):
        return plan.origin.failure_on([(cause.sample, plan.source_of(cause.sample), cause)])
    return plan.origin.failure(cause)

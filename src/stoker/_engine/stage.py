"""Turns the plans of one stage into a job, and the finished job into batches."""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Batch, Value
from stoker._core.errors import PipelineError
from stoker._engine.workers import Job, Workers
from stoker._kernels.tables import IN_SCRATCH
from stoker._plans.plan import Allocate, Plan, Step, Window, settled
from stoker._plans.rewrite import Scheduled


class Stage:
    """A running job. `targets` get buffers of their own; other results stay in workers' scratch."""

    def __init__(
        self,
        schedule: Sequence[Scheduled],
        targets: Sequence[Plan],
        allocate: Allocate,
        workers: Workers,
        rank: int,
    ) -> None:
        self._schedule = schedule
        self._workers = workers
        self._results: dict[Plan, Batch] = {}

        # The job's first columns are the steps' outputs, and the rest are batches that they read.
        columns: dict[Value, int] = {item.value: column for column, item in enumerate(schedule)}
        operands = [
            [column, *(columns.setdefault(settled(x), len(columns)) for x in item.plan.inputs)]
            for column, item in enumerate(schedule)
        ]
        buffers = np.empty((len(targets[0]), len(columns), 2), np.int64)
        for value, column in columns.items():
            if isinstance(value, Batch):
                buffers[:, column, 0], buffers[:, column, 1] = value.addresses, value.sizes

        windows: dict[Value, Window | None] = {item.value: item.window for item in schedule}
        steps: list[Step] = []
        for column, (value, plan, _) in enumerate(schedule):
            try:
                steps.append(plan.step([windows.get(source) for source in plan.inputs], allocate))
                if not plan.is_sized:
                    buffers[:, column] = IN_SCRATCH, 0
                    continue
                buffers[:, column, 0], buffers[:, column, 1] = IN_SCRATCH, plan.sizes
                if value in targets:
                    memory = allocate(int(np.add.reduce(plan.sizes)))
                    result = self._results[value] = Batch.packed(plan, memory)
                    buffers[:, column, 0] = result.addresses
            except MemoryError as error:
                raise _blame(plan, error) from error

        self._job = Job(steps, operands, buffers)
        self._job.owners += columns, self._results
        self._slot = workers.submit(self._job, rank)

    def finish(self) -> None:
        """Waits for the job, and gives each target its result."""
        if failure := self._workers.wait(self._slot):
            plan = self._schedule[failure.step].plan
            raise _blame(plan, failure.cause, plan.describe(failure.sample))
        job = self._job
        for column, (value, plan, _) in enumerate(self._schedule):
            if plan.is_sized:
                value.result = self._results.get(value)
            else:
                addresses, sizes = job.buffers[:, column].T
                value.result = plan.collect(job.steps[column], addresses, sizes, job.returned)


def _blame(plan: Plan, cause: BaseException, sample: str | None = None) -> PipelineError:
    assert plan.origin is not None
    return plan.origin.failure(cause, sample)

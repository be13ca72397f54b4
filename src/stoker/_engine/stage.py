"""Turns the plans of one stage into a job, and the finished job into batches."""

from collections.abc import Mapping, Sequence

import numpy as np

from stoker._compute.rewrite import Scheduled
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import Origin, PipelineError, SampleTooLarge
from stoker._core.plan import Allocate, Plan, Window, settled
from stoker._engine.job import BufferColumn, Job, JobStep
from stoker._engine.profile.meter import KernelAccount
from stoker._engine.workers import Workers


class Stage:
    """A running job. `targets` get buffers from their allocators; other results stay in scratch."""

    def __init__(
        self,
        workers: Workers,
        priority: int,
        allocate: Allocate,
        schedule: Sequence[Scheduled],
        targets: Mapping[Plan, Allocate],
    ) -> None:
        self._schedule = schedule
        self._workers = workers
        self.results: dict[Plan, HostBatch] = {}
        places: dict[Value, int] = {}
        windows: dict[Value, Window | None] = {}
        columns: list[BufferColumn] = []
        tasks: list[JobStep] = []
        accounts = workers.meter.kernels
        for value, plan, window in schedule:
            operands = [0]
            for source in map(settled, plan.inputs):
                if isinstance(source, HostBatch) and source not in places:
                    places[source] = len(columns)
                    columns.append(BufferColumn(source.addresses, source.sizes))
                operands.append(places[source])
            operands[0] = places[value] = len(columns)
            windows[value] = window
            try:
                step = plan.step(list(map(windows.get, plan.inputs)), allocate)
                columns.append(self._output(value, plan, targets.get(value)))
            except MemoryError as error:
                raise blame(plan, error) from error
            # The first and the last of the operators that were merged stand for all of them.
            name = step.kernel.name if step.kernel else "Python"
            key = name, plan.origin, value.origin
            if (account := accounts.get(key)) is None:
                account = KernelAccount(name, merged_origins(value, schedule))
                accounts[key] = account
            tasks.append(JobStep(plan, step, operands, account))
        self._job = Job(tasks, columns, (places, self.results))
        self._slot = workers.submit(self._job, priority)

    def _output(self, value: Plan, plan: Plan, allocate: Allocate | None) -> BufferColumn:
        if not plan.is_sized:
            unknown = np.ndarray((2, len(plan)), np.int64, bytearray(16 * len(plan)))
            return BufferColumn(unknown[0], unknown[1])
        if allocate is None:
            return BufferColumn(None, plan.sizes)
        result = self.results[value] = HostBatch.packed(plan, allocate)
        return BufferColumn(result.addresses, result.sizes)

    @property
    def is_done(self) -> bool:
        """Whether the job has finished. It may be asked only before `wait`."""
        return self._workers.is_done(self._slot)

    def finish(self) -> None:
        """Waits for the job, and gives each target its result."""
        for value, batch in self.wait().items():
            value.result = batch

    def wait(self) -> dict[Plan, HostBatch]:
        if failures := self._workers.wait(self._slot):
            plan = self._schedule[failures[0].step].plan
            assert plan.origin is not None
            alike = [failure for failure in failures if failure.step == failures[0].step]
            raise plan.origin.failure_on([(n, plan.source_of(n), why) for n, _, why in alike])
        job = self._job
        for (value, plan, _), task in zip(self._schedule, job.tasks, strict=True):
            if not plan.is_sized:
                addresses, sizes = job.columns[task.operands[0]]
                assert addresses is not None
                self.results[value] = plan.collect(task.step, addresses, sizes, job.returned)
        return self.results


def merged_origins(value: Plan, schedule: Sequence[Scheduled]) -> list[Origin]:
    """Returns the operators whose plans were merged into that for `value`, in order."""
    merged, seen = [value], {item.value for item in schedule}
    for plan in merged:  # which grows on the way
        for source in plan.inputs[::-1]:
            if isinstance(source, Plan) and source.result is None and source not in seen:
                seen.add(source)
                merged.append(source)
    origins = (plan.origin for plan in merged[::-1] if plan.origin is not None)
    return list(dict.fromkeys(origins))


def blame(plan: Plan, cause: BaseException) -> PipelineError:
    assert plan.origin is not None
    if isinstance(cause, SampleTooLarge):
        return plan.origin.failure_on([(cause.sample, plan.source_of(cause.sample), cause)])
    return plan.origin.failure(cause)

"""Turns the plans of one stage into a job, and the finished job into batches."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from stoker._compute.branches import RowMaps
from stoker._compute.rewrite import Scheduled
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import Origin, PipelineError, SampleTooLarge
from stoker._core.plan import Allocate, KernelStep, Plan, Window, settled
from stoker._engine.job import BufferColumn, Job, JobStep
from stoker._engine.profile.meter import KernelAccount
from stoker._engine.workers import Part, Workers

# The step of a split or a merge that only hands a buffer on.
_FORWARD = KernelStep(None)


def make_job(
    workers: Workers,
    allocate: Allocate,
    schedule: Sequence[Scheduled],
    addresses_for: Callable[[Plan, Plan], tuple[Array, int] | None],
) -> Job:
    """Returns the job for a stage.

    `addresses_for(value, plan)` gives a target's addresses and base, and None for an intermediate.
    """
    maps = None
    if any(item.plan.routing for item in schedule):
        maps = RowMaps({value: plan for value, plan, _ in schedule})
    indices: dict[object, int] = {}  # of the columns
    windows: dict[Value, Window | None] = {}
    columns: list[BufferColumn] = []
    tasks: list[JobStep] = []
    stored: list[HostBatch] = []

    def column_of(source: Value, rows: Array | None) -> int:
        if not isinstance(source := settled(source), HostBatch):
            return indices[source]
        if (key := (source, id(rows))) not in indices:
            indices[key] = len(columns)
            columns.append(BufferColumn(source.addresses, source.sizes, rows))
            stored.append(source)
        return indices[key]

    # A step that nothing consumes is there for its check, which masks must not leave out.
    consumed = {source for item in schedule for source in item.plan.inputs}
    accounts = workers.meter.kernels
    for value, plan, window in schedule:
        rows = None if maps is None else maps.of_value(value, len(plan))
        try:
            step = plan.step(list(map(windows.get, plan.inputs)), allocate)
            if not plan.is_sized:
                unknown = np.ndarray((2, len(plan)), np.int64, bytearray(16 * len(plan)))
                output = BufferColumn(unknown[0], unknown[1], rows, True)
            elif (target := addresses_for(value, plan)) is not None:
                output = BufferColumn(target[0], plan.sizes, rows, True, target[1])
            elif plan.routing:
                output, step = BufferColumn(None, None, rows), _FORWARD
            else:
                output = BufferColumn(None, plan.sizes, rows, is_target=value not in consumed)
        except MemoryError as error:
            raise blame(plan, error) from error
        index = indices[value] = len(columns)
        columns.append(output)
        windows[value] = window
        # The first and the last of the operators that were merged stand for all of them.
        name = step.kernel.name if step.kernel else "Python"
        if (account := accounts.get(key := (name, plan.origin, value.origin))) is None:
            account = accounts[key] = KernelAccount(name, merged_origins(value, schedule))
        if maps is None or plan.routing is None:
            operands = [index, *[column_of(source, rows) for source in plan.inputs]]
            tasks.append(JobStep(plan, step, operands, account, rows))
            continue
        for source, places in zip(plan.inputs, plan.routing.inputs, strict=True):
            own = maps.of_places(places)
            narrower = own if len(places) < len(plan) else rows
            tasks.append(JobStep(plan, step, [index, column_of(source, own)], account, narrower))
    return Job(tasks, columns, len(schedule[0].plan) if maps is None else maps.samples, stored)


class Stage:
    """A running job. `targets` get buffers from their allocators; other results stay in scratch."""

    nanoseconds = 0  # that the workers took, once it has been waited for

    def __init__(
        self,
        workers: Workers,
        priority: int,
        allocate: Allocate,
        schedule: Sequence[Scheduled],
        targets: Mapping[Plan, Allocate],
        most_returned: float = math.inf,
    ) -> None:
        """`most_returned` limits the bytes that fallbacks allocate for plans that are not sized."""
        self._schedule, self._workers = schedule, workers
        results: dict[Plan, HostBatch] = {}

        def addresses_for(value: Plan, plan: Plan) -> tuple[Array, int] | None:
            if value not in targets:
                return None
            result = results[value] = HostBatch.packed(plan, targets[value])
            return result.addresses, 0

        self.results, self.job = results, make_job(workers, allocate, schedule, addresses_for)
        self.job.most_returned = most_returned
        self._slot = workers.submit(self.job, priority, Part(0, self.job.samples, 0, results))

    @property
    def is_done(self) -> bool:
        """Whether the job has finished. It may be asked only before `wait`."""
        return self._workers.is_done(self._slot)

    def finish(self) -> None:
        """Waits for the job, and gives each target its result."""
        for value, batch in self.wait().items():
            value.result = batch

    def wait(self) -> dict[Plan, HostBatch]:
        job, (has_failed, self.nanoseconds) = self.job, self._workers.wait(self._slot)
        if has_failed:
            failures = job.failures()
            plan = (task := job.tasks[failures[0].step]).plan
            assert plan.origin is not None
            alike = [(task.row_of(n), why) for n, step, why in failures if step == failures[0].step]
            raise plan.origin.failure_on([(row, plan.source_of(row), why) for row, why in alike])
        for task in job.tasks:
            if not (plan := task.plan).is_sized:
                value = next(item.value for item in self._schedule if item.plan is plan)
                addresses, sizes, *_ = job.columns[task.operands[0]]
                assert addresses is not None and sizes is not None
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

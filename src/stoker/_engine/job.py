"""A stage's work in the form that the driver reads."""

import math
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of, view_memory
from stoker._core.forking import set_busy
from stoker._engine.profile.meter import KernelAccount
from stoker._kernels import tables
from stoker._kernels.library import kernel
from stoker._plans.plan import Plan, Step

TINY_BYTES = 64 << 10
_STATUS_ERRORS: dict[int, Callable[[], Exception]] = {
    tables.OUT_OF_MEMORY: lambda: MemoryError("there is not enough memory for this sample"),
    tables.CUT_SHORT: lambda: ValueError("the file is cut short"),
    tables.ABORTED: lambda: RuntimeError("its kernel was aborted"),
}


class Column(NamedTuple):
    """A value's buffer for each sample, as contiguous int64 arrays."""

    addresses: Array | None  # None: an intermediate result, which lives in a worker's scratch
    sizes: Array


class Task(NamedTuple):
    """One step of a job."""

    plan: Plan
    step: Step
    operands: list[int]  # its columns, the output first
    account: KernelAccount


class Failure(NamedTuple):
    sample: int
    step: int
    cause: BaseException


class Job:
    """Steps to run on each sample."""

    is_shared = False  # with the thread that waits for it
    events: Array | None = None

    def __init__(self, tasks: Sequence[Task], columns: Sequence[Column], owners: object) -> None:
        self.tasks = tasks
        self.columns = columns
        self.returned: list[Array] = []  # buffers that fallbacks made
        self._owners = owners
        self._errors: dict[int, BaseException] = {}
        samples = len(columns[0].sizes)
        self._outcomes = np.empty(samples, tables.OUTCOME)

        # Plain arrays of words, since NumPy is slow to build small ones.
        self._places, self._steps, self._columns = array("q"), array("q"), array("q")
        for _, step, places, account in tasks:
            code = kernel(step.kernel).address if step.kernel else 0
            rows = (0, 0) if step.table is None else (address_of(step.table), step.table.strides[0])
            self._steps.extend(
                (code, *rows, step.fallback is not None, len(places), account.address)
            )
            self._places.extend(places)
        for addresses, sizes in columns:
            self._columns.append(0 if addresses is None else address_of(addresses))
            self._columns.append(address_of(sizes))
        # The fields of `tables.JOB` from `samples` to `outcomes`.
        self.fields = (
            samples,
            self._steps.buffer_info()[0],
            len(tasks),
            self._places.buffer_info()[0],
            self._columns.buffer_info()[0],
            len(columns),
            address_of(self._outcomes),
        )

    def cost(self) -> float:
        """Its bytes; or infinity, if there may be a file or a library to wait for."""
        for task in self.tasks:
            if task.step.fallback is not None:
                return math.inf
        return sum([sum(column.sizes.tolist()) for column in self.columns])

    def run_fallback(self, sample: int, operands_address: int) -> int:
        was_busy = set_busy(True)
        try:
            plan, step, operands, account = self.tasks[self._outcomes[sample]["step"]]
            buffers = view_memory(operands_address, (len(operands), 2), np.int64, None)
            arrays = [view_memory(at, (size,), np.uint8, None) for at, size in buffers.tolist()]
            assert step.fallback is not None
            if (output := step.fallback(sample, arrays)) is not None:
                self.returned.append(output)
                buffers[0] = address_of(output), output.nbytes
            if step.kernel and (reason := plan.why_declined(sample, arrays)):
                account.note_declined(reason, plan.source_of(sample))
        except BaseException as error:
            # The traceback's frames hold views of memory that is about to be reused.
            self._errors[sample] = _without_frames(error)
            return tables.FAILED
        finally:
            set_busy(was_busy)
        return tables.DONE

    def failures(self) -> list[Failure]:
        """In the samples' order."""
        return [
            Failure(
                n, step, self._errors[n] if status == tables.FAILED else _STATUS_ERRORS[status]()
            )
            for n, (status, step) in enumerate(self._outcomes.tolist())
            if status != tables.DONE
        ]


def _without_frames(error: BaseException) -> BaseException:
    link: BaseException | None = error
    while link is not None and link.__traceback__ is not None:
        link.__traceback__ = None
        link = link.__cause__ or link.__context__
    return error

"""A stage's work in the form that the worker loop reads."""

import math
from array import array
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of, view_memory
from stoker._core.plan import KernelStep, Plan
from stoker._engine.profile.meter import KernelAccount
from stoker._jit.jobs import COLUMN, OUTCOME, STEP
from stoker._jit.loading import load
from stoker._jit.records import ABORTED, CUT_SHORT, DONE, FAILED, OUT_OF_MEMORY
from stoker._util.forking import set_busy

TINY_BYTES = 64 << 10
_STEP_WORDS, _COLUMN_WORDS = (itemgetter(*record.names or ()) for record in (STEP, COLUMN))
_STATUS_ERRORS: dict[int, Callable[[], Exception]] = {
    OUT_OF_MEMORY: lambda: MemoryError("there is not enough memory for this sample"),
    CUT_SHORT: lambda: ValueError("the file is cut short"),
    ABORTED: lambda: RuntimeError("its kernel was aborted"),
}


class BufferColumn(NamedTuple):
    """A value's buffer for each sample, as contiguous int64 arrays."""

    addresses: Array | None  # None: an intermediate result, which lives in a worker's scratch
    sizes: Array


class JobStep(NamedTuple):
    """One step of a job."""

    plan: Plan
    step: KernelStep
    operands: list[int]  # its columns, the output first
    account: KernelAccount


class SampleFailure(NamedTuple):
    sample: int
    step: int
    cause: BaseException


class Job:
    """Steps to run on each sample."""

    is_shared = False  # with the thread that waits for it
    events: Array | None = None

    def __init__(
        self, tasks: Sequence[JobStep], columns: Sequence[BufferColumn], owners: object
    ) -> None:
        self.tasks = tasks
        self.columns = columns
        self.returned: list[Array] = []  # buffers that fallbacks made
        self._owners = owners
        self._errors: dict[int, BaseException] = {}
        samples = len(columns[0].sizes)
        self._outcomes = np.empty(samples, OUTCOME)

        # These are plain arrays of words, since NumPy is slow to build small ones.
        self._places, self._steps, self._columns = array("q"), array("q"), array("q")
        for _, step, places, account in tasks:
            table = step.table
            fields = {
                "kernel": load(step.kernel).address if step.kernel else 0,
                "table": 0 if table is None else address_of(table),
                "row_size": 0 if table is None else table.strides[0],
                "has_fallback": step.fallback is not None,
                "operand_count": len(places),
                "tally": account.address,
            }
            self._steps.extend(_STEP_WORDS(fields))
            self._places.extend(places)
        for addresses, sizes in columns:
            at = 0 if addresses is None else address_of(addresses)
            self._columns.extend(_COLUMN_WORDS({"addresses": at, "sizes": address_of(sizes)}))
        self.fields = {  # of its JOB
            "samples": samples,
            "steps": self._steps.buffer_info()[0],
            "step_count": len(tasks),
            "operands": self._places.buffer_info()[0],
            "columns": self._columns.buffer_info()[0],
            "column_count": len(columns),
            "outcomes": address_of(self._outcomes),
        }

    def cost(self) -> float:
        """Returns its bytes, or infinity if there may be a file or a library to wait for."""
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
            return FAILED
        finally:
            set_busy(was_busy)
        return DONE

    def failures(self) -> list[SampleFailure]:
        """Returns the samples that failed, in order."""
        return [
            SampleFailure(
                n, step, self._errors[n] if status == FAILED else _STATUS_ERRORS[status]()
            )
            for n, (status, step) in enumerate(self._outcomes.tolist())
            if status != DONE
        ]


def _without_frames(error: BaseException) -> BaseException:
    link: BaseException | None = error
    while link is not None and link.__traceback__ is not None:
        link.__traceback__ = None
        link = link.__cause__ or link.__context__
    return error

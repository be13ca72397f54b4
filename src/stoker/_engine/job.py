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
from stoker._jit.jobs import COLUMN, JOB_WORDS, OUTCOME, STEP
from stoker._jit.loading import load, prepare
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
    sizes: Array | None  # None: it only stands for another column's buffer
    rows: Array | None = None  # in a branch: each sample's row, or -1
    is_target: bool = False
    base: int = 0  # unless zero, `addresses` count from that entry of each slice's bases


class JobStep(NamedTuple):
    """One step of a job."""

    plan: Plan
    step: KernelStep
    operands: list[int]  # its columns, the output first
    account: KernelAccount
    rows: Array | None = None

    def row_of(self, sample: int) -> int:
        return sample if self.rows is None else max(int(self.rows[sample]), 0)


class SampleFailure(NamedTuple):
    sample: int
    step: int
    cause: BaseException


class Job:
    """Steps to run on each sample."""

    is_shared = False  # with the thread that waits for it
    most_returned = math.inf  # in bytes

    def __init__(
        self,
        tasks: Sequence[JobStep],
        columns: Sequence[BufferColumn],
        samples: int,
        owners: object,
    ) -> None:
        self.tasks, self.columns, self.samples = tasks, columns, samples
        self.returned: list[Array] = []  # buffers that fallbacks made
        self._owners = owners
        self._errors: dict[int, BaseException] = {}
        self._outcomes = np.empty(samples, OUTCOME)

        prepare(task.step.kernel for task in tasks if task.step.kernel)
        # These are plain arrays of words, since NumPy is slow to build small ones.
        self._operands = array("q", [index for task in tasks for index in task.operands])
        self._steps, self._columns = array("q"), array("q")
        operands_at, is_masked = self._operands.buffer_info()[0], False
        for _, step, operands, account, rows in tasks:
            table = step.table
            fields = {
                "kernel": load(step.kernel).address if step.kernel else 0,
                "table": 0 if table is None else address_of(table),
                "row_size": 0 if table is None else table.strides[0],
                "rows": 0 if rows is None else address_of(rows),
                "has_fallback": step.fallback is not None,
                "operands": operands_at,
                "operand_count": len(operands),
                "tallies": account.address,
            }
            self._steps.extend(_STEP_WORDS(fields))
            operands_at += 8 * len(operands)
            is_masked |= rows is not None
        for addresses, sizes, rows, is_target, base in columns:
            fields = {
                "addresses": 0 if addresses is None else address_of(addresses),
                "sizes": 0 if sizes is None else address_of(sizes),
                "rows": 0 if rows is None else address_of(rows),
                "is_target": is_target,
                "base": base,
            }
            self._columns.extend(_COLUMN_WORDS(fields))
        fields = {
            "total": samples,
            "steps": self._steps.buffer_info()[0],
            "step_count": len(tasks),
            "columns": self._columns.buffer_info()[0],
            "column_count": len(columns),
            "is_masked": is_masked,
            "outcomes": address_of(self._outcomes),
        }
        self.words = [(JOB_WORDS[name], value) for name, value in fields.items()]

    def held_bytes(self) -> int:
        """Returns the bytes of its tables and inputs, leaving out constants at one address."""
        held = sum(task.step.table.nbytes for task in self.tasks if task.step.table is not None)
        for addresses, sizes, _, is_target, _ in self.columns:
            if addresses is None or sizes is None or is_target:
                continue
            if len(addresses) == 1 or addresses[0] != addresses[-1]:
                held += int(np.add.reduce(sizes))
        return held

    def cost(self) -> float:
        """Returns its bytes, or infinity if there may be a file or a library to wait for."""
        for task in self.tasks:
            if task.step.fallback is not None:
                return math.inf
        return sum([sum(it.sizes.tolist()) for it in self.columns if it.sizes is not None])

    def run_fallback(self, sample: int, operands_address: int) -> int:
        was_busy = set_busy(True)
        try:
            plan, step, operands, account, _ = task = self.tasks[self._outcomes[sample]["step"]]
            row = task.row_of(sample)
            buffers = view_memory(operands_address, (len(operands), 2), np.int64, None)
            arrays = [view_memory(at, (size,), np.uint8, None) for at, size in buffers.tolist()]
            assert step.fallback is not None
            if (output := step.fallback(row, arrays)) is not None:
                self.most_returned -= output.nbytes
                if self.most_returned < 0:
                    raise MemoryError
                self.returned.append(output)
                buffers[0] = address_of(output), output.nbytes
            if step.kernel and (reason := plan.why_declined(row, arrays)):
                account.note_declined(reason, plan.source_of(row))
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

"""The worker threads, and the jobs that they share. `_kernels.driver` is their native half."""

import ctypes
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array, address_of, view_memory
from stoker._kernels import tables
from stoker._kernels.library import kernel_address
from stoker._plans.plan import Step

_PROTOTYPE = (ctypes.c_int64,) * 4
_ReleasingGil = ctypes.CFUNCTYPE(*_PROTOTYPE)
_HoldingGil = ctypes.PYFUNCTYPE(*_PROTOTYPE)

_new_lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", ctypes.pythonapi))
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyThread_free_lock", ctypes.pythonapi))
_take_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)

_STATUS_ERRORS: dict[int, Callable[[], Exception]] = {
    tables.OUT_OF_MEMORY: lambda: MemoryError("there is not enough memory for this sample"),
    tables.CUT_SHORT: lambda: ValueError("the file is cut short"),
    tables.ABORTED: lambda: RuntimeError("its kernel was aborted"),
}


class Stopped(BaseException):
    """Unwinds the planning thread when its pipeline is told to stop."""


class Failure(NamedTuple):
    sample: int
    step: int
    cause: BaseException


class Job:
    """Steps for the workers to run on each sample.

    `buffers[sample, column]` is an address and a size; `operands` lists each step's columns.
    """

    def __init__(self, steps: Sequence[Step], operands: Sequence[list[int]], buffers: Array):
        self.steps = steps
        self.operands = operands
        self.buffers = buffers
        self.outcomes = np.empty(len(buffers), tables.OUTCOME)
        self.returned: list[Array] = []  # buffers that fallbacks made
        self.errors: dict[int, BaseException] = {}
        self.owners: list[object] = []

    def run_fallback(self, step: int, sample: int) -> int:
        try:
            buffers, columns = self.buffers[sample], self.operands[step]
            arrays = [
                view_memory(at, (size,), np.uint8, None) for at, size in buffers[columns].tolist()
            ]
            fallback = self.steps[step].fallback
            assert fallback is not None
            if (output := fallback(sample, arrays)) is not None:
                self.returned.append(output)
                buffers[columns[0]] = address_of(output), output.nbytes
        except BaseException as error:
            # The traceback's frames hold views of memory that is about to be reused.
            self.errors[sample] = _without_frames(error)
            return tables.FAILED
        return tables.DONE

    def first_failure(self) -> Failure:
        sample = int((self.outcomes["status"] != tables.DONE).argmax())
        status, step = self.outcomes[sample].tolist()
        cause = self.errors[sample] if status == tables.FAILED else _STATUS_ERRORS[status]()
        return Failure(sample, step, cause)


def _without_frames(error: BaseException) -> BaseException:
    link: BaseException | None = error
    while link is not None:
        link.__traceback__ = None
        link = link.__cause__ or link.__context__
    return error


class Workers:
    """A pool that holds up to `capacity` jobs at once. Its threads start with the first job."""

    def __init__(self, count: int, capacity: int) -> None:
        self._count = count
        self._running: list[Job | None] = [None] * capacity
        self._lock = threading.RLock()
        self._is_stopping = False
        self.threads: list[threading.Thread] = []

    def check_running(self) -> None:
        if self._is_stopping:
            raise Stopped

    def submit(self, job: Job, rank: int) -> int:
        """Returns the job's slot. Jobs of lower rank are served first."""
        driver = kernel_address("control", self.check_running)
        steps = self._describe_steps(job)
        samples, columns, _ = job.buffers.shape
        with self._lock:
            self.check_running()
            if not self.threads:
                self._start(driver)
            slot = self._running.index(None)
            self._running[slot] = job
            # `unclaimed`, which comes first, is left to the driver: workers are watching it.
            self._jobs[slot, 1:-1] = (
                *(samples, 0, rank, samples),
                *(steps, len(job.steps), address_of(job.buffers), columns),
                address_of(job.outcomes),
            )
            self._command(tables.PUBLISH, self._address, slot)
        return slot

    def _describe_steps(self, job: Job) -> int:
        """Lays out the STEP records and their operands, and returns the address."""
        words = len(tables.STEP) * len(job.steps)
        memory = np.empty(words + sum(map(len, job.operands)), np.int64)
        job.owners.append(memory)
        address = address_of(memory)
        records: list[int] = []
        columns: list[int] = []
        for step, operands in zip(job.steps, job.operands, strict=True):
            kernel = kernel_address(step.kernel, self.check_running) if step.kernel else 0
            rows = (0, 0) if step.table is None else (address_of(step.table), step.table.strides[0])
            first_operand = address + memory.itemsize * (words + len(columns))
            records += kernel, *rows, step.fallback is not None, first_operand, len(operands)
            columns += operands
        memory[:] = records + columns
        return address

    def wait(self, slot: int) -> Failure | None:
        """Waits for a job, frees its slot, and reports the first sample that failed."""
        while self._command(tables.POLL, self._address, slot):
            if not self._blocking(tables.AWAIT, self._address, slot):
                break
        self.check_running()
        job = self._running[slot]
        assert job is not None
        failure = job.first_failure() if self._failures[slot] else None
        self._running[slot] = None
        return failure

    def stop(self) -> None:
        """Tells the workers to finish their current samples and exit. Does not wait."""
        with self._lock:
            self._is_stopping = True
            if self.threads:
                self._command(tables.STOP, self._address, 0)

    def _start(self, driver: int) -> None:
        count, capacity, running = self._count, len(self._running), self._running
        self._command, self._blocking = _HoldingGil(driver), _ReleasingGil(driver)

        def run_fallback(slot: int, step: int, sample: int) -> int:
            return running[slot].run_fallback(step, sample)  # type: ignore[union-attr]

        fallback = _ReleasingGil(run_fallback)
        signals = np.zeros(count + capacity, tables.SIGNAL)
        signals["lock"] = locks = [_locked_lock() for _ in signals]
        weakref.finalize(self, _free_locks, locks).atexit = False
        scratch = np.zeros((2, count), tables.SCRATCH)
        operands = np.zeros((count, tables.MAX_OPERANDS), tables.BUFFER)

        workers = np.zeros(count, tables.WORKER)
        workers["signal"], workers["operands"] = _rows(signals[:count]), _rows(operands)
        workers["intermediates"], workers["workspace"] = _rows(scratch[0]), _rows(scratch[1])
        jobs = np.zeros(capacity, tables.JOB)
        jobs["signal"] = _rows(signals[count:])
        entry = ctypes.cast(fallback, ctypes.c_void_p).value
        pool = np.array(
            (0, address_of(jobs), capacity, address_of(workers), count, entry), tables.POOL
        )

        self._owners = fallback, signals, scratch, operands, workers, pool
        self._jobs, self._failures = jobs.view(np.int64).reshape(capacity, -1), jobs["failures"]
        self._address = address_of(pool)
        for index in range(count):
            # Each thread holds the pool, and with it every buffer that native code may touch.
            thread = threading.Thread(
                target=self._serve, args=(index,), name=f"stoker-worker-{index}", daemon=True
            )
            thread.start()
            self.threads.append(thread)

    def _serve(self, index: int) -> None:
        self._blocking(tables.SERVE, self._address, index)


def _rows(array: Array) -> Array:
    """The address of each row."""
    return address_of(array) + array.strides[0] * np.arange(len(array))


def _locked_lock() -> int:
    lock = _new_lock()
    _take_lock(lock, 0)
    return lock


def _free_locks(locks: list[int]) -> None:
    for lock in locks:
        _free_lock(lock)

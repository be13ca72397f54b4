"""The worker threads. `_kernels.driver` is their native half."""

import ctypes
import os
import struct
import threading
import weakref

import numpy as np

from stoker._core.batch import Array, address_of
from stoker._engine.job import Failure, Job
from stoker._kernels import tables
from stoker._kernels.library import Kernel, ReleasingGil, kernel

_RANK_AT, _JOB_FIELDS = 24, struct.Struct("8q")  # `tables.JOB`, from `rank` to `outcomes`

_new_lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", ctypes.pythonapi))
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyThread_free_lock", ctypes.pythonapi))
_take_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)


class Stopped(BaseException):
    """Unwinds the planning thread when its pipeline is told to stop."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_worker_thread() -> bool:
    return threading.current_thread().name.startswith("stoker-worker-")


class Workers:
    """A pool that holds up to `capacity` jobs at once. Its threads start with the first job."""

    def __init__(self, count: int, capacity: int, runs_tiny_jobs: bool = False) -> None:
        """With `runs_tiny_jobs`, a job that is not worth waking a thread is done in `submit`."""
        self._count = count
        self._runs_tiny_jobs = runs_tiny_jobs
        self._running: list[Job | None] = [None] * capacity
        self._lock = threading.RLock()
        self._is_stopping = False
        self.threads: list[threading.Thread] = []

    def check_running(self) -> None:
        if self._is_stopping:
            raise Stopped

    def submit(self, job: Job, rank: int) -> int:
        """Returns the job's slot. Jobs of lower rank are served first."""
        driver = kernel("control")
        with self._lock:
            self.check_running()
            if not self.threads:
                self._start(driver)
            slot = self._running.index(None)
            self._running[slot] = job
            _JOB_FIELDS.pack_into(
                self._jobs, slot * tables.JOB.itemsize + _RANK_AT, rank, *job.fields
            )
            is_tiny = self._runs_tiny_jobs and job.is_tiny()
            self._command(tables.RUN_HERE if is_tiny else tables.PUBLISH, self._address, slot)
        return slot

    def wait(self, slot: int) -> list[Failure] | None:
        """Waits for a job, frees its slot, and reports the samples that failed."""
        # Giving up the GIL only to find the job done could cost 5 ms.
        failures = self._command(tables.POLL, self._address, slot)
        while failures == tables.UNFINISHED:
            failures = self._blocking(tables.AWAIT, self._address, slot)
        self.check_running()
        job, self._running[slot] = self._running[slot], None
        assert job is not None
        return job.failures() if failures else None

    def stop(self) -> None:
        """Tells the workers to finish their current samples and exit. Does not wait."""
        with self._lock:
            self._is_stopping = True
            if self.threads:
                self._command(tables.STOP, self._address, 0)

    def _start(self, driver: Kernel) -> None:
        count, capacity, running = self._count + 1, len(self._running), self._running
        self._command, self._blocking = driver.call, ReleasingGil(driver.address)

        def run_fallback(slot: int, sample: int, operands: int) -> int:
            return running[slot].run_fallback(sample, operands)  # type: ignore[union-attr]

        fallback = ReleasingGil(run_fallback)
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
        # `ctypes.cast` would make a cycle, and unfinished batches would outlive their pipeline.
        entry = ctypes.c_void_p.from_address(ctypes.addressof(fallback)).value
        pool = np.array(
            (0, address_of(jobs), capacity, address_of(workers), count, entry), tables.POOL
        )

        self._owners = fallback, signals, scratch, operands, workers, pool
        self._jobs = jobs.view(np.uint8).data
        self._address = address_of(pool)
        for index in range(self._count):  # the last worker is the one for `RUN_HERE`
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

"""The worker threads. `_jit.worker_loop` is their native half."""

import ctypes
import threading
import weakref
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.kernel import fill, table_of
from stoker._engine.job import TINY_BYTES, Job
from stoker._engine.profile import timeline
from stoker._engine.profile.meter import Meter
from stoker._jit.jobs import (
    AWAIT,
    CONTROL_KERNEL,
    HELP,
    JOB,
    JOB_WORDS,
    POLL,
    POOL,
    PUBLISH,
    RUN_HERE,
    SERVE,
    SHARE,
    SIGNAL,
    STOP,
    TALLY_LANES,
    UNFINISHED,
    WORKER,
)
from stoker._jit.loading import LoadedKernel, ReleasingGil, load
from stoker._jit.records import BUFFER, MAX_OPERANDS, SCRATCH
from stoker._util.forking import set_busy
from stoker._util.threads import Stopped, start_thread

# Beyond this, hand-overs cost next to nothing, and a sample could keep Ctrl-C waiting.
_MOST_SHARED_BYTES = 96 << 20

_PRIORITY, _FIRST, _SAMPLES, _BASES, _EVENTS, _UNFINISHED, _NANOSECONDS = (
    JOB_WORDS[name]
    for name in ("priority", "first", "samples", "bases", "events", "unfinished", "nanoseconds")
)

URGENT = 0  # the priority of a job that is waited for at once

_new_lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", ctypes.pythonapi))
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyThread_free_lock", ctypes.pythonapi))
_take_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)


def is_worker_thread() -> bool:
    return threading.current_thread().name.startswith("stoker-worker-")


class Part(NamedTuple):
    """The samples of a job that run together, from `first` up to `end`."""

    first: int
    end: int
    bases: int  # the address of the words that its outputs' addresses count from
    owners: object  # of its outputs


class Workers:
    """A pool that holds up to `capacity` jobs at once. Its threads start with the first job."""

    def __init__(self, count: int, capacity: int, meter: Meter, callers_work: bool) -> None:
        """With `callers_work`, `submit` does a tiny job, and `wait` takes part in an urgent one."""
        self.meter = meter
        self.count = count
        self._callers_work = callers_work
        self._scratch = np.zeros((3, count + 1), SCRATCH)
        self._running: list[Job | None] = [None] * capacity
        self._kept: list[object] = [None] * capacity
        self._lock = threading.RLock()
        self._is_stopping = False
        self.threads: list[threading.Thread] = []

    def check_running(self) -> None:
        if self._is_stopping:
            raise Stopped

    def submit(self, job: Job, priority: int, part: Part) -> int:
        """Starts a job, and returns its slot. A lower `priority` is served first."""
        first, end, bases, _ = part
        loop = None if self.threads else load(CONTROL_KERNEL)
        with self._lock:
            self.check_running()
            if loop and not self.threads:
                self._start(loop)
            slot, events = self._running.index(None), None
            if (recording := timeline.current) is not None:
                accounts = [task.account for task in job.tasks]
                events = recording.events_for(end - first, accounts, self.threads)
            self._running[slot], self._kept[slot] = job, (part, events)
            row = self._jobs[slot]
            for word, value in job.words:
                row[word] = value
            row[_PRIORITY], row[_FIRST], row[_SAMPLES] = priority, first, end - first
            row[_BASES], row[_EVENTS] = bases, 0 if events is None else address_of(events)
            command = self._way_to_start(job, priority) if self._callers_work else PUBLISH
            self._command(command, self._address, slot)
        return slot

    def _way_to_start(self, job: Job, priority: int) -> int:
        if (cost := job.cost()) <= TINY_BYTES:
            return RUN_HERE
        if priority == URGENT:
            job.is_shared = cost <= _MOST_SHARED_BYTES
            return SHARE if job.is_shared else PUBLISH
        # Files are read ahead just before their caller plans a batch, so it keeps its core.
        reads_ahead = not job.tasks[-1].plan.is_sized and self.count > 1
        return SHARE if reads_ahead else PUBLISH

    def is_done(self, slot: int) -> bool:
        return not self._jobs[slot][_UNFINISHED]

    def scratch_bytes(self) -> int:
        return int(self._scratch["capacity"].sum())

    def wait(self, slot: int) -> tuple[int, int]:
        """Waits for a job and frees its slot. Returns its failures and its nanoseconds."""
        job = self._running[slot]
        assert job is not None
        # Giving up the GIL only to find the job done could cost 5 ms.
        failures = self._command(POLL, self._address, slot)
        if failures == UNFINISHED:
            # Otherwise a fork would wait for this thread, and hold up the workers.
            was_busy = set_busy(False)
            if job.is_shared:
                failures = self._blocking(HELP, self._address, slot)
            while failures == UNFINISHED:
                failures = self._blocking(AWAIT, self._address, slot)
            if was_busy:
                set_busy(True)
        self.check_running()
        nanoseconds = self._jobs[slot][_NANOSECONDS]
        self._kept[slot] = None
        self._running[slot] = None
        return failures, nanoseconds

    def stop(self) -> None:
        """Tells the workers to finish their current samples and exit. Does not wait."""
        with self._lock:
            self._is_stopping = True
            if self.threads:
                self._command(STOP, self._address, 0)

    def _start(self, loop: LoadedKernel) -> None:
        count, capacity, running = self.count + 1, len(self._running), self._running
        self._command, self._blocking = loop.call, ReleasingGil(loop.address)

        def run_fallback(slot: int, sample: int, operands: int) -> int:
            return running[slot].run_fallback(sample, operands)  # type: ignore[union-attr]

        fallback = ReleasingGil(run_fallback)
        signals = np.zeros(count + capacity, SIGNAL)
        signals["lock"] = locks = [_locked_lock() for _ in signals]
        weakref.finalize(self, _free_locks, locks).atexit = False
        scratch = self._scratch
        operands = np.zeros((count, MAX_OPERANDS), BUFFER)

        workers = np.zeros(count, WORKER)
        workers["signal"], workers["operands"] = _rows(signals[:count]), _rows(operands)
        workers["intermediates"], workers["workspace"] = _rows(scratch[0]), _rows(scratch[1])
        workers["masks"], workers["lane"] = _rows(scratch[2]), np.arange(count) % TALLY_LANES
        jobs = np.zeros(capacity, JOB)
        jobs["signal"] = _rows(signals[count:])
        # `ctypes.cast` would make a cycle, and unfinished batches would outlive their pipeline.
        entry = ctypes.c_void_p.from_address(ctypes.addressof(fallback)).value
        pool = table_of(POOL, 1, jobs=address_of(jobs), job_count=capacity, fallback=entry)
        fill(pool, workers=address_of(workers), worker_count=count)

        self._owners = fallback, signals, operands, workers, pool
        self._jobs = [row.data for row in jobs.view(np.int64).reshape(capacity, -1)]
        self._address = address_of(pool)
        for index in range(self.count):  # the last worker is the one that callers borrow
            # Each thread holds the pool, and with it every buffer that native code may touch.
            thread = threading.Thread(
                target=self._serve, args=(index,), name=f"stoker-worker-{index}", daemon=True
            )
            self.threads.append(thread)
            start_thread(thread)

    def _serve(self, index: int) -> None:
        self._blocking(SERVE, self._address, index)


def _rows(array: Array) -> Array:
    """Returns the address of each row."""
    return address_of(array) + array.strides[0] * np.arange(len(array))


def _locked_lock() -> int:
    lock = _new_lock()
    _take_lock(lock, 0)
    return lock


def _free_locks(locks: list[int]) -> None:
    for lock in locks:
        _free_lock(lock)

"""Thread pools, and the stages that are under way on them."""

import operator
import os
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress

from stoker._core.errors import PipelineError
from stoker._core.plan import Plan
from stoker._device.gpu import Gpu
from stoker._engine.device_stage import DeviceStage
from stoker._engine.executor import StageRunner
from stoker._engine.invocation import pending
from stoker._engine.profile.meter import Meter
from stoker._engine.profile.stats import Stats, read
from stoker._engine.stage import Stage
from stoker._engine.workers import is_worker_thread
from stoker._util.cores import default_threads, usable_cores
from stoker._util.forking import at_fork
from stoker._util.stopwatch import switch
from stoker._util.threads import Stopped
from stoker.dynamic._devices import current_gpu_id

# Threads may share plans, and a plan must not get its result while a stage is being built from it.
# Nobody waits for a stage while holding this.
PLANS_LOCK = threading.RLock()

METER = Meter("dynamic mode")

_MOST_TASKS = 8
_MOST_THREADS_FOR_A_CPU = 100
_TICK_SECONDS = 0.05  # stands for a batch in the memory pool's reckoning of idle buffers
_CURRENT_GPU = -1


class Task:
    """A stage under way. Any number of threads may wait for it."""

    def __init__(self, stage: Stage | DeviceStage | None, pool: "ThreadPool") -> None:
        self._stage, self._pool = stage, weakref.ref(pool)
        self._waiting = threading.Lock()

    @property
    def is_over(self) -> bool:
        return self._stage is None

    def finish(self) -> None:
        """Gives the plans their results. If it was stopped, or failed before, they stay pending."""
        if self._stage is None:
            return
        with self._waiting:
            outer = switch(METER.waiting)
            try:
                results = {} if self._stage is None else self._stage.wait()
                with PLANS_LOCK:
                    for plan, result in results.items():
                        plan.result = result
            except Stopped:
                pass
            except PipelineError:
                raise
            except BaseException:  # such as Ctrl-C
                if pool := self._pool():
                    pool._stop()
                raise
            finally:
                self._stage = None
                switch(outer)

    def finish_quietly(self) -> None:
        """Finishes, ignoring errors.

        Whoever wants a failed result computes it again, and gets one.
        """
        with suppress(PipelineError):
            self.finish()

    def abandon(self) -> None:
        self._stage = None


class ThreadPool:
    """Worker threads, which start when they are first needed and stop when it is dropped.

    `device_id` is the GPU of the contexts that use it: by default the current one; None for any.
    """

    def __init__(self, num_threads: int | None = None, *, device_id: int | None = _CURRENT_GPU):
        self._count = get_num_threads() if num_threads is None else _checked(num_threads)
        self._device_id = current_gpu_id() if device_id == _CURRENT_GPU else device_id
        self._runners: dict[Gpu | None, StageRunner] = {}
        self._tasks: list[Task] = []
        self._last_tick = 0.0
        weakref.finalize(self, _stop_all, self._runners)
        _pools.add(self)

    @property
    def num_threads(self) -> int:
        return self._count

    @property
    def device_id(self) -> int | None:
        return self._device_id

    def _launch(self, targets: Sequence[Plan], gpu: Gpu | None, is_urgent: bool) -> Task:
        if gpu is not None:
            gpu.check_process()
        while True:
            with PLANS_LOCK:
                tasks = self._tasks = [task for task in self._tasks if not task.is_over]
                if len(tasks) < _MOST_TASKS:
                    tasks.append(Task(self._start(pending(targets), gpu, is_urgent), self))
                    return tasks[-1]
            tasks[0].finish_quietly()

    def _start(
        self, targets: Sequence[Plan], gpu: Gpu | None, is_urgent: bool
    ) -> Stage | DeviceStage | None:
        if not targets:  # another thread has computed them meanwhile
            return None
        if (runner := self._runners.get(gpu)) is None:
            runner = StageRunner(self._count, _MOST_TASKS, True, gpu, METER, callers_work=True)
            self._runners[gpu], METER.threads = runner, self._count
        if (now := time.monotonic()) > self._last_tick + _TICK_SECONDS:
            self._last_tick = now
            runner.memory.next_batch()
        try:
            return runner.launch(targets, is_urgent)
        except PipelineError:
            raise
        except BaseException:
            self._stop()  # or a job that nobody waits for would keep its slot for good
            raise

    def _stop(self) -> None:
        """Stops the threads. The next launch starts new ones."""
        with PLANS_LOCK:
            self._tasks = []
            _stop_all(self._runners)

    def _forget_threads(self) -> None:
        for task in self._tasks:
            task.abandon()
        self._runners.clear()


def _stop_all(runners: dict[Gpu | None, StageRunner]) -> None:
    while runners:
        runners.popitem()[1].stop()


_pools: "weakref.WeakSet[ThreadPool]" = weakref.WeakSet()
_nested = threading.local()
_chosen_count: int | None = None
_default_pool: ThreadPool | None = None


def _after_fork() -> None:
    """Forgets the threads, which a child lacks. Whatever was under way is computed afresh."""
    for pool in _pools:
        pool._forget_threads()
    PLANS_LOCK.release()


at_fork(before=PLANS_LOCK.acquire, after_in_parent=PLANS_LOCK.release, after_in_child=_after_fork)


def default_pool() -> ThreadPool:
    global _default_pool
    if is_worker_thread():  # the user's code there must not wait for the pool that it occupies
        if not hasattr(_nested, "pool"):
            _nested.pool = ThreadPool(1, device_id=None)
        return _nested.pool
    if (pool := _default_pool) is None:
        with PLANS_LOCK:
            pool = _default_pool = _default_pool or ThreadPool(device_id=None)
    return pool


def get_num_threads() -> int:
    """The default pool's size: as set; or else DALI_NUM_THREADS; or else as for a pipeline."""
    if _chosen_count is not None:
        return _chosen_count
    if not (text := os.environ.get("DALI_NUM_THREADS", "").strip()):
        return default_threads()
    if not text.isdecimal():
        raise ValueError(f"DALI_NUM_THREADS must be a positive whole number, got {text!r}")
    return _checked(int(text))


def set_num_threads(n: int | None) -> None:
    """Replaces the default pool, which all threads share. None restores its default size."""
    global _chosen_count, _default_pool
    _chosen_count = None if n is None else _checked(n)
    _default_pool = None


def stats(reset: bool = False) -> Stats:
    """Where the time of all calls has gone, since the first or since a call with `reset`."""
    return read(METER, reset)


def _checked(count: int) -> int:
    most = _MOST_THREADS_FOR_A_CPU * usable_cores()
    if not 1 <= operator.index(count) <= most:
        raise ValueError(f"the number of threads must be from 1 to {most}, got {count}")
    return operator.index(count)

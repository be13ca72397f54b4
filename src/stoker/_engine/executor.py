"""The threads of a running pipeline: the planner, the workers and, with a GPU, the launcher."""

import contextvars
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from stoker._compute import rewrite
from stoker._core.plan import Plan
from stoker._device.gpu import Gpu
from stoker._engine.device_stage import DeviceStage
from stoker._engine.memory import MemoryPool
from stoker._engine.planner import Launch, NodePlanner, PlannedBatch, Request
from stoker._engine.profile.meter import Meter
from stoker._engine.program import Program
from stoker._engine.stage import Stage
from stoker._engine.workers import URGENT, Workers
from stoker._jit.jobs import CONTROL_KERNEL
from stoker._jit.loading import prepare
from stoker._util.forking import set_busy
from stoker._util.stopwatch import switch
from stoker._util.threads import Promise, TaskThread

# A thread that is stuck, on a dead network drive for example, is left to exit when it can.
_JOIN_SECONDS = 0.7


class StageRunner:
    """Runs stages: rewrites their plans, and gives them memory, workers and the GPU."""

    def __init__(
        self,
        threads: int,
        depth: int,
        rewrites: bool,
        gpu: Gpu | None,
        meter: Meter,
        callers_work: bool = False,
    ) -> None:
        """Makes room for `depth` unfinished stages, and two urgent ones."""
        self.schedule = rewrite.rewritten if rewrites else rewrite.as_written
        self.gpu = gpu
        self.workers = Workers(threads, depth + 3, meter, callers_work)  # the launcher may add one
        self.memory = MemoryPool()
        self.priorities = itertools.count(1)
        self._launcher = TaskThread("stoker-launcher", self.workers.check_running) if gpu else None
        self._meter = meter
        meter.buffers.add(self)
        meter.uses_gpu |= gpu is not None
        if gpu is not None and gpu.routes not in meter.routes:
            meter.routes.append(gpu.routes)

    def footprint(self) -> tuple[int, int]:
        scratch = self.workers.scratch_bytes()
        return self.memory.held_bytes + scratch, self.memory.most_bytes + scratch

    def launch(self, targets: Sequence[Plan], is_urgent: bool) -> Stage | DeviceStage:
        self.workers.check_running()
        outer = switch(self._meter.scheduling)
        try:
            return self._launch(targets, is_urgent)
        finally:
            switch(outer)

    def _launch(self, targets: Sequence[Plan], is_urgent: bool) -> Stage | DeviceStage:
        # A stage that planning waits for goes first, so that the next batch is planned while the
        # workers still have the previous one to do.
        priority = URGENT if is_urgent else next(self.priorities)
        schedule, allocate = self.schedule(targets), self.memory.allocate
        if self.gpu is None or all(target.device == "cpu" for target in targets):
            return Stage(
                self.workers, priority, allocate, schedule, dict.fromkeys(targets, allocate)
            )
        start_host = partial(Stage, self.workers, priority, allocate)
        stage = DeviceStage(schedule, targets, self.gpu, allocate, start_host)
        self.on_launcher(stage.launch)
        return stage

    def on_launcher(self, task: Callable[[], None]) -> None:
        assert self._launcher is not None
        self._launcher.put(task)

    def stop(self, *callers: threading.Thread) -> None:
        """Stops the threads, and waits a moment for them and for `callers`, which are ending."""
        self._meter.footprint()
        self._meter.buffers.discard(self)
        self.workers.stop()
        deadline = time.monotonic() + _JOIN_SECONDS
        launcher = [] if self._launcher is None else [self._launcher.thread]
        # The garbage collector may call this from one of those very threads.
        if threading.current_thread() in (*callers, *launcher, *self.workers.threads):
            deadline = 0
        _join(callers, deadline)
        if self._launcher is not None:
            self._launcher.end()
        _join([*launcher, *self.workers.threads], deadline)
        self.memory.close()


def _join(threads: Sequence[threading.Thread], deadline: float) -> None:
    for thread in threads:
        if (left := deadline - time.monotonic()) > 0 and thread.is_alive():
            thread.join(left)


class BatchPlanner:
    """Plans a program's batches in order, on a thread of its own or else in `submit`."""

    def __init__(
        self,
        program: Program,
        threads: int,
        depth: int,
        rewrites: bool,
        is_async: bool = True,
        meter: Meter | None = None,
    ) -> None:
        self.program, self.meter = program, meter or Meter()
        runner = self.runner = StageRunner(
            threads, depth, rewrites, program.gpu, self.meter, not is_async
        )
        self._launch: Launch = runner.launch
        if not is_async:  # the last stage is waited for next, as the others are
            self._launch = lambda targets, _: runner.launch(targets, True)
        self._has_begun = False
        check_running = runner.workers.check_running
        self._planner = TaskThread("stoker-planner", check_running) if is_async else None

    def submit(
        self, request: Request, promise: Promise[PlannedBatch] | None = None
    ) -> Promise[PlannedBatch]:
        promise = promise or Promise()
        self.put(partial(self._plan, request, promise))
        return promise

    def put(self, task: Callable[[], None]) -> None:
        """Runs a task in turn, where batches are planned."""
        if self._planner is None:  # apart from the caller's settings, such as NumPy's for errors
            contextvars.Context().run(task)
        else:
            self._planner.put(task)

    def stop(self) -> None:
        if self._planner is None:
            return self.runner.stop()
        self._planner.end()
        self.runner.stop(self._planner.thread)

    def _plan(self, request: Request, promise: Promise[PlannedBatch]) -> None:
        was_busy = set_busy(True)
        try:
            self.runner.workers.check_running()
            self.runner.memory.next_batch()
            if not self._has_begun and (kernels := self.program.likely_kernels()):
                prepare([CONTROL_KERNEL, *kernels])
            self._has_begun = True
            promise.set_result(NodePlanner(self.program, self._launch, self.meter).plan(request))
        except BaseException as error:
            if promise.is_done:  # the caller's own thread was interrupted
                raise
            promise.set_exception(error)
            del promise  # or an error that nobody collects would form a cycle through this frame
        finally:
            set_busy(was_busy)

"""The threads of a running pipeline: one that plans batches in order, and the workers."""

import itertools
import threading
import time
from collections.abc import Mapping, Sequence
from queue import SimpleQueue
from typing import NamedTuple

from stoker._core.batch import Batch
from stoker._core.operator import Position
from stoker._engine.memory import MemoryPool
from stoker._engine.planner import PlannedBatch, Planner
from stoker._engine.program import Program
from stoker._engine.stage import Stage
from stoker._engine.workers import Stopped, Workers
from stoker._graph.nodes import Node
from stoker._kernels.library import CHECKPOINT
from stoker._plans import rewrite
from stoker._plans.plan import Plan

# A thread that is stuck, on a dead network drive for example, is left to exit when it can.
_JOIN_SECONDS = 0.7
_POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait for a lock


class Request(NamedTuple):
    """All that a batch is a function of."""

    position: Position
    size: int
    fetched: Mapping[Node, tuple[Batch, ...]]


class Promise:
    """A `Future` in few steps, since each of them holds the GIL once for every batch."""

    def __init__(self) -> None:
        self._outcome: PlannedBatch | BaseException | None = None
        self._pending = threading.Lock()
        self._pending.acquire()

    def keep(self, outcome: PlannedBatch | BaseException) -> None:
        self._outcome = outcome
        self._pending.release()

    def result(self) -> PlannedBatch:
        while self._outcome is None:
            self._pending.acquire(timeout=_POLL_SECONDS)
        if isinstance(self._outcome, PlannedBatch):
            return self._outcome
        try:
            raise self._outcome
        finally:
            self._outcome = Stopped()  # or the traceback would form a cycle that holds buffers


class Executor:
    def __init__(self, program: Program, threads: int, depth: int, rewrites: bool) -> None:
        self._program = program
        self._schedule = rewrite.rewritten if rewrites else rewrite.as_written
        self._workers = Workers(threads, capacity=depth + 1)
        self._memory = MemoryPool()
        self._ranks = itertools.count(1)
        self._requests: SimpleQueue[tuple[Request, Promise] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="stoker-planner", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Promise:
        promise = Promise()
        self._requests.put((request, promise))
        return promise

    def stop(self) -> None:
        self._workers.stop()
        self._requests.put(None)
        threads = [self._thread, *self._workers.threads]
        # The garbage collector may call this from one of those very threads.
        if threading.current_thread() not in threads:
            deadline = time.monotonic() + _JOIN_SECONDS
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))
        self._memory.close()

    def _serve(self) -> None:
        CHECKPOINT.set(self._workers.check_running)
        while self._plan_next():
            pass

    def _plan_next(self) -> bool:
        """A call of its own, so that nothing of a batch stays referenced while the thread idles."""
        if (item := self._requests.get()) is None:
            return False
        request, promise = item
        try:
            self._workers.check_running()
            self._memory.next_batch()
            promise.keep(Planner(self._program, self._launch).plan(*request))
        except BaseException as error:
            promise.keep(error)
        return True

    def _launch(self, targets: Sequence[Plan], is_urgent: bool) -> Stage:
        # A stage that planning waits for goes first, so that the next batch is planned while the
        # workers still have the previous one to do.
        rank = 0 if is_urgent else next(self._ranks)
        return Stage(self._schedule(targets), targets, self._memory.allocate, self._workers, rank)

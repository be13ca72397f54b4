"""A crew of threads, for functions that release the GIL."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._engine.memory import MemoryPool
from stoker._engine.python_workers.buffers import Packer, write_samples
from stoker._engine.python_workers.work import Places, Work, WorkerFailure, call_each, chunks
from stoker._util.threads import start_thread

_Tasks = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


class _Ticket(NamedTuple):
    parts: list[Future[Any]]
    memory: Array | None


class ThreadWorkers:
    """Its threads are daemons, unlike an executor's, so a stuck call cannot hold up the exit."""

    is_broken = False

    def __init__(self, work: Work, count: int) -> None:
        self._work, self._count = work, count
        self._packer, self._memory = Packer(work), MemoryPool()
        self._tasks: _Tasks = SimpleQueue()
        self._stopping = threading.Event()
        for index in range(count):
            name, arguments = f"stoker-source-{index}", (self._tasks, self._stopping)
            start_thread(threading.Thread(None, _serve, name, arguments, daemon=True))

    def submit(self, places: Places) -> _Ticket:
        work = self._work
        if not work.by_sample:
            return _Ticket([self._start(partial(_whole_batch, work, places[0]))], None)
        layout = self._packer.layout(len(places))
        self._memory.next_batch()
        memory = self._memory.allocate(layout.size)
        parts = [
            self._start(partial(write_samples, work, places, chunk, layout, memory))
            for chunk in chunks(len(places), self._count)
        ]
        return _Ticket(parts, memory)

    def _start(self, task: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._tasks.put((future, task))
        return future

    def is_done(self, ticket: _Ticket, seconds: float) -> bool:
        return not wait(ticket.parts, seconds).not_done

    def collect(self, ticket: _Ticket) -> list[HostBatch] | WorkerFailure:
        rows = []
        for part in ticket.parts:
            if isinstance(outcome := part.result(), WorkerFailure):
                return outcome
            rows += outcome
        return rows[0] if ticket.memory is None else self._packer.batches(rows, ticket.memory)

    def cancel(self, ticket: _Ticket) -> None:
        for part in ticket.parts:
            part.cancel()

    def capacities(self) -> list[int]:
        return []

    def stop(self) -> None:
        self._stopping.set()
        for _ in range(self._count):
            self._tasks.put(None)


def _whole_batch(work: Work, place: Any) -> list[list[HostBatch]] | WorkerFailure:
    return call_each(lambda _: [batch.copy() for batch in work.function(place)], range(1))


def _serve(tasks: _Tasks, stopping: threading.Event) -> None:
    while (item := tasks.get()) is not None and not stopping.is_set():
        future, task = item
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(task())
            except BaseException as error:  # such as SystemExit, which is the caller's to handle
                future.set_exception(error)
        del item, future, task  # so that nothing of a batch stays referenced while the thread idles

"""Worker threads, for functions that release the GIL."""

from concurrent.futures import Future, wait
from functools import partial
from typing import Any, NamedTuple

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._engine.memory import MemoryPool
from stoker._engine.python_workers.buffers import Packer, write_samples
from stoker._engine.python_workers.work import CallArguments, Work, WorkerFailure, call_each, chunks
from stoker._util.threads import DaemonPool


class _Ticket(NamedTuple):
    parts: list[Future[Any]]
    memory: Array | None


class ThreadWorkers:
    """A `WorkerGroup` of threads in this process."""

    is_broken = False

    def __init__(self, work: Work, count: int) -> None:
        self._work, self._count = work, count
        self._packer, self._memory = Packer(work), MemoryPool()
        self._threads = DaemonPool("stoker-source", count)

    def submit(self, places: CallArguments) -> _Ticket:
        work = self._work
        if not work.by_sample:
            return _Ticket([self._threads.submit(partial(_whole_batch, work, places[0]))], None)
        layout = self._packer.layout(len(places))
        self._memory.next_batch()
        memory = self._memory.allocate(layout.size)
        parts = [
            self._threads.submit(partial(write_samples, work, places, chunk, layout, memory))
            for chunk in chunks(len(places), self._count)
        ]
        return _Ticket(parts, memory)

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
        self._threads.stop()


def _whole_batch(work: Work, place: Any) -> list[list[HostBatch]] | WorkerFailure:
    return call_each(lambda _: [batch.copy() for batch in work.function(place)], range(1))

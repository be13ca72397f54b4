"""A crew of processes, which write batches into shared memory."""

import os
import select
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from stoker._core.batch import Batch
from stoker._core.cancelling import is_interruption
from stoker._engine.crews.packing import Packer, apart, apart_if_small, part_of
from stoker._engine.crews.pickling import PackedError
from stoker._engine.crews.slots import OwnedSlot
from stoker._engine.crews.starting import Process, starter
from stoker._engine.crews.work import (
    POLL_SECONDS,
    CrewError,
    CrewSettings,
    Failure,
    Places,
    Work,
    chunks,
)
from stoker._engine.crews.worker import TASK, Wiring

# Slots that batches may refer to. Further batches are copied out, so the user may keep any number.
_MOST_LENT = 6
_MOST_TASKS = 1024  # a pipe holds that many on any system, so writing never waits


@dataclass(eq=False)
class _Ticket:
    slot: int
    chunks: int
    outcomes: dict[int, Any] = field(default_factory=dict)
    is_cancelled: bool = False

    @property
    def is_done(self) -> bool:
        return len(self.outcomes) == self.chunks


class ProcessCrew:
    def __init__(self, work: Work, settings: CrewSettings) -> None:
        self.is_broken = False
        self._work, self._packer = work, Packer(work)
        self._slots = [OwnedSlot() for _ in range(work.ahead + 1 + _MOST_LENT)]
        self._tickets: dict[int, _Ticket] = {}  # by slot
        self._workers: dict[int, tuple[Connection, Process]] = {}
        self._poll = select.poll()
        # The parent keeps the reading end too, so that writing cannot fail if all workers die.
        self._task_ends = Pipe(duplex=False)
        try:
            self._start(settings)
        except BaseException:
            self.stop()
            raise

    def _start(self, settings: CrewSettings) -> None:
        tasks, slots = self._task_ends[0].fileno(), tuple(s.descriptor for s in self._slots)
        with starter(self._work, settings) as start:
            for _ in range(settings.workers):
                ours, theirs = Pipe(duplex=False)
                with theirs:
                    process = start(Wiring(os.getpid(), tasks, theirs.fileno(), slots))
                self._workers[ours.fileno()] = ours, process
                self._poll.register(ours, select.POLLIN)

    def submit(self, places: Places) -> _Ticket:
        while (number := self._free_slot()) is None:  # cancelled batches are still being written
            self._receive(POLL_SECONDS)
        slot, layout = self._slots[number], None
        if self._work.by_sample:
            layout = self._packer.layout(len(places))
            slot.resize(layout.size)
        slot.write_order((places, layout))
        sharers = min(len(self._workers), max(_MOST_TASKS // (2 * len(self._slots)), 1))
        parts = chunks(len(places), sharers)
        tasks = [TASK.pack(number, n, part[0], part[-1]) for n, part in enumerate(parts)]
        self.is_broken = True  # and stays so if Ctrl-C comes between these lines
        ticket = self._tickets[number] = _Ticket(number, len(parts))
        os.write(self._task_ends[1].fileno(), b"".join(tasks))
        self.is_broken = False
        return ticket

    def _free_slot(self) -> int | None:
        """Always the first, so that spare slots never get any pages."""
        for number, slot in enumerate(self._slots):
            ticket = self._tickets.get(number)
            if not slot.is_lent and (ticket is None or (ticket.is_cancelled and ticket.is_done)):
                return number
        return None

    def is_done(self, ticket: _Ticket, seconds: float) -> bool:
        self._receive(0 if ticket.is_done else seconds)
        return ticket.is_done

    def _receive(self, seconds: float) -> None:
        ready = self._poll.poll(1000 * seconds)
        self.is_broken = True  # half a message would spoil all that follow
        for descriptor, _ in ready:
            replies, process = self._workers[descriptor]
            try:
                reply = replies.recv()
            except (EOFError, OSError):
                raise _death_of(process) from None
            if isinstance(reply, PackedError):
                raise CrewError(f"a worker process failed: {reply.summary}") from reply.unpacked()
            slot, chunk, outcome = reply
            self._tickets[slot].outcomes[chunk] = outcome
        if seconds and not ready:  # a worker's own child may keep its pipe open
            for _, process in self._workers.values():
                if process.poll() is not None:
                    raise _death_of(process)
        self.is_broken = False

    def collect(self, ticket: _Ticket) -> list[Batch] | Failure:
        del self._tickets[ticket.slot]
        rows = []
        for _, outcome in sorted(ticket.outcomes.items()):
            if isinstance(outcome, Failure):
                packed: Any = outcome.error
                return outcome._replace(error=packed.unpacked())
            rows += outcome
        try:
            return self._batches(self._slots[ticket.slot], rows)
        except BaseException as error:
            if is_interruption(error):
                raise
            raise error.with_traceback(None) from None  # whose frames would hold the slot

    def _batches(self, slot: OwnedSlot, rows: list[Any]) -> list[Batch]:
        may_lend = sum(other.is_lent for other in self._slots) < _MOST_LENT
        memory = slot.lend()
        self._empty_spare_slots(larger_than=8 * len(memory))
        if self._work.by_sample:
            batches = self._packer.batches(rows, memory)
        else:
            batches = [
                apart_if_small(Batch.packed(form, part_of(memory, start)))
                for start, form in rows[0]
            ]
        return batches if may_lend else list(map(apart, batches))

    def _empty_spare_slots(self, larger_than: int) -> None:
        for number, slot in enumerate(self._slots):
            if number not in self._tickets and not slot.is_lent and slot.size > larger_than:
                slot.resize(0)

    def cancel(self, ticket: _Ticket) -> None:
        ticket.is_cancelled = True
        self._slots[ticket.slot].cancel_order()

    def capacities(self) -> list[int]:
        return [size for slot in self._slots if (size := slot.size)]

    def stop(self) -> None:
        for _, process in self._workers.values():
            process.kill()
        for _, process in self._workers.values():
            process.wait()


def _death_of(process: Process) -> CrewError:
    process.kill()  # in case it has only closed its pipe
    status = process.wait()
    fate = f"exited with status {status}"
    with suppress(ValueError):
        fate = f"was killed by {signal.Signals(-status).name}"
    advice = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
    return CrewError(f"worker process {process.pid} {fate}{advice}")

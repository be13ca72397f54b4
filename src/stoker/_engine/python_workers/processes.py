"""Worker processes, which write batches into shared memory.

`multiprocessing.Process` is not used: a daemon may not start one, and a forked child that exits
would end its parent's.
"""

import multiprocessing
import os
import pickle
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Protocol

from stoker._core.batch import HostBatch
from stoker._engine.python_workers import worker
from stoker._engine.python_workers.buffers import (
    OwnedSlot,
    Packer,
    copied_out,
    copied_out_if_small,
    nameless_file,
    part_of,
)
from stoker._engine.python_workers.work import (
    POLL_SECONDS,
    CallArguments,
    PackedError,
    Work,
    WorkerError,
    WorkerFailure,
    WorkerSettings,
    chunks,
    pickled,
)
from stoker._engine.python_workers.worker import TASK, Wiring
from stoker._io import storage
from stoker._jit.loading import is_loading
from stoker._util.threads import is_interruption

_BOOTSTRAP = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = {path!r}
from stoker._engine.python_workers.worker import run_spawned
run_spawned(*{arguments!r})
"""

# The most slots that batches may refer to. Later ones are copied, so the user may keep any number.
_MOST_LENT = 6
_MOST_TASKS = 1024  # a pipe holds that many on any system, so writing never waits


class Process(Protocol):
    pid: int

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...

    def kill(self) -> None: ...


def _idle_compiler() -> AbstractContextManager[object]:
    """Returns Numba's lock once no kernel is loading.

    If another thread held it during a fork, the child would find it taken for good.
    """
    while is_loading():
        time.sleep(POLL_SECONDS / 10)
    module = sys.modules.get("numba.core.compiler_lock")
    return getattr(module, "global_compiler_lock", None) or nullcontext()


class _Forked:
    """A forked worker, as a `Process`."""

    def __init__(self, work: Work, wiring: worker.Wiring) -> None:
        self._status: int | None = None
        worker.flush_output()
        with _idle_compiler():
            self.pid = os.fork()
        if self.pid == 0:
            worker.run_forked(work, wiring)

    def poll(self, flags: int = os.WNOHANG) -> int | None:
        if self._status is None:
            try:
                pid, status = os.waitpid(self.pid, flags)
                self._status = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # the program reaps its children itself
                self._status = self._status or 0
        return self._status

    def wait(self) -> int:
        return self.poll(0) or 0

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


@contextmanager
def starter(work: Work, settings: WorkerSettings) -> Iterator[Callable[[worker.Wiring], Process]]:
    if settings.start_method == "fork":
        yield partial(_Forked, work)
        return
    if worker.is_importing_main:
        raise WorkerError(
            "a spawned worker imports the main script, which then starts workers of its own; put "
            "the script's work under `if __name__ == '__main__':`"
        )
    function = pickled(work.function, settings.pickler)
    with open(nameless_file(), "w+b") as payload:
        settings_of_stores = pickle.dumps(storage.SettingsCarrier())
        parts = _preparation(), settings_of_stores, work._replace(function=list), function
        pickle.dump(parts, payload)
        payload.flush()
        yield partial(_spawn, payload.fileno())


def _spawn(payload: int, wiring: worker.Wiring) -> Process:
    script = _BOOTSTRAP.format(path=list(map(str, sys.path)), arguments=(payload, *wiring))
    descriptors = payload, wiring.tasks, wiring.replies, *wiring.slots
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=descriptors)


def _preparation() -> dict[str, Any]:
    """Returns the argument of `multiprocessing.spawn.prepare`, which imports the main script."""
    facts = {"sys_argv": sys.argv, "authkey": bytes(multiprocessing.current_process().authkey)}
    main = sys.modules["__main__"]
    if name := getattr(getattr(main, "__spec__", None), "name", None):
        return facts | {"init_main_from_name": name}
    path = getattr(main, "__file__", None) or ""
    return facts | ({"init_main_from_path": os.path.abspath(path)} if os.path.isfile(path) else {})


@dataclass(eq=False)
class _Ticket:
    slot: int
    chunks: int
    outcomes: dict[int, Any] = field(default_factory=dict)
    is_cancelled: bool = False

    @property
    def is_done(self) -> bool:
        return len(self.outcomes) == self.chunks


class ProcessWorkers:
    """A `WorkerGroup` of processes."""

    def __init__(self, work: Work, settings: WorkerSettings) -> None:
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

    def _start(self, settings: WorkerSettings) -> None:
        tasks, slots = self._task_ends[0].fileno(), tuple(s.descriptor for s in self._slots)
        with starter(self._work, settings) as start:
            for _ in range(settings.workers):
                ours, theirs = Pipe(duplex=False)
                with theirs:
                    process = start(Wiring(os.getpid(), tasks, theirs.fileno(), slots))
                self._workers[ours.fileno()] = ours, process
                self._poll.register(ours, select.POLLIN)

    def submit(self, places: CallArguments) -> _Ticket:
        # No slot may be free while cancelled batches are still being written.
        while (slot_index := self._free_slot()) is None:
            self._receive(POLL_SECONDS)
        slot, layout = self._slots[slot_index], None
        if self._work.by_sample:
            layout = self._packer.layout(len(places))
            slot.resize(layout.size)
        slot.write_order((places, layout))
        workers_used = min(len(self._workers), max(_MOST_TASKS // (2 * len(self._slots)), 1))
        parts = chunks(len(places), workers_used)
        tasks = [TASK.pack(slot_index, n, part[0], part[-1]) for n, part in enumerate(parts)]
        self.is_broken = True  # and stays so if Ctrl-C comes between these lines
        ticket = self._tickets[slot_index] = _Ticket(slot_index, len(parts))
        os.write(self._task_ends[1].fileno(), b"".join(tasks))
        self.is_broken = False
        return ticket

    def _free_slot(self) -> int | None:
        """Returns the index of the first free slot, so that spare slots never get any pages."""
        for slot_index, slot in enumerate(self._slots):
            ticket = self._tickets.get(slot_index)
            if not slot.is_lent and (ticket is None or (ticket.is_cancelled and ticket.is_done)):
                return slot_index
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
                raise WorkerError(f"a worker process failed: {reply.summary}") from reply.unpacked()
            slot, chunk, outcome = reply
            self._tickets[slot].outcomes[chunk] = outcome
        if seconds and not ready:  # a worker's own child may keep its pipe open
            for _, process in self._workers.values():
                if process.poll() is not None:
                    raise _death_of(process)
        self.is_broken = False

    def collect(self, ticket: _Ticket) -> list[HostBatch] | WorkerFailure:
        del self._tickets[ticket.slot]
        rows = []
        for _, outcome in sorted(ticket.outcomes.items()):
            if isinstance(outcome, WorkerFailure):
                packed: Any = outcome.error
                return outcome._replace(error=packed.unpacked())
            rows += outcome
        try:
            return self._batches(self._slots[ticket.slot], rows)
        except BaseException as error:
            if is_interruption(error):
                raise
            raise error.with_traceback(None) from None  # whose frames would hold the slot

    def _batches(self, slot: OwnedSlot, rows: list[Any]) -> list[HostBatch]:
        may_lend = sum(other.is_lent for other in self._slots) < _MOST_LENT
        memory = slot.lend()
        self._empty_spare_slots(larger_than=8 * len(memory))
        if self._work.by_sample:
            batches = self._packer.batches(rows, memory)
        else:
            batches = [
                copied_out_if_small(HostBatch.packed(form, part_of(memory, start)))
                for start, form in rows[0]
            ]
        return batches if may_lend else list(map(copied_out, batches))

    def _empty_spare_slots(self, larger_than: int) -> None:
        for slot_index, slot in enumerate(self._slots):
            if slot_index not in self._tickets and not slot.is_lent and slot.size > larger_than:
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


def _death_of(process: Process) -> WorkerError:
    process.kill()  # in case it has only closed its pipe
    status = process.wait()
    fate = f"exited with status {status}"
    with suppress(ValueError):
        fate = f"was killed by {signal.Signals(-status).name}"
    advice = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
    return WorkerError(f"worker process {process.pid} {fate}{advice}")

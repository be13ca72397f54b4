"""The main loop of a worker process.

All workers read tasks from one pipe, whose records have a fixed size and so arrive whole. Each
replies on a pipe of its own. The parent needs no thread for either.
"""

import gc
import mmap
import os
import pickle
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import spawn, util
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, NoReturn

import numpy as np

from stoker._core.batch import Value
from stoker._engine.python_workers.buffers import Slot, aligned, form_of, part_of, write_samples
from stoker._engine.python_workers.work import (
    POLL_SECONDS,
    PackedError,
    Work,
    WorkerFailure,
    call_each,
)

TASK = struct.Struct("4i")  # the slot, the chunk's index, and its first and last sample

is_importing_main = False


class Wiring(NamedTuple):
    """The parent's process id, and the file descriptors that a worker inherits."""

    parent: int
    tasks: int
    replies: int
    slots: tuple[int, ...]


def run_forked(work: Work, wiring: Wiring) -> NoReturn:
    def inherited() -> Work:
        util._run_after_forkers()  # type: ignore[attr-defined]  # a manager's proxies reconnect
        return work

    gc.freeze()  # the parent's garbage may own CUDA memory, which a child must not free
    _run_and_exit(inherited, wiring)


def run_spawned(payload: int, *wiring: Any) -> NoReturn:
    def unpickled() -> Work:
        global is_importing_main
        with mmap.mmap(payload, 0) as contents:
            preparation, settings_of_stores, work, function = pickle.loads(contents)
        os.close(payload)
        is_importing_main = True
        spawn.prepare(preparation)
        is_importing_main = False
        pickle.loads(settings_of_stores)  # after the script, which may have made older ones
        return work._replace(function=pickle.loads(function)())

    _run_and_exit(unpickled, Wiring(*wiring))


def _run_and_exit(get_work: Callable[[], Work], wiring: Wiring) -> NoReturn:
    status = 1
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=_exit_with, args=(wiring.parent,), daemon=True).start()
        replies = Connection(wiring.replies, readable=False)
        try:
            work = get_work()
            _set_up_libraries()
            _serve(work, wiring, replies)
            status = 0
        except BaseException as error:
            replies.send(PackedError.of(error))
    finally:
        os._exit(status)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(2 * POLL_SECONDS)
    os._exit(1)


def _set_up_libraries() -> None:
    np.random.seed()  # or all workers would draw the same numbers
    if (torch := sys.modules.get("torch")) is not None:
        torch.set_num_threads(1)  # its pool of threads does not survive a fork
        torch.default_generator.seed()


def _serve(work: Work, wiring: Wiring, replies: Connection) -> None:
    slots = list(map(Slot, wiring.slots))
    while task := os.read(wiring.tasks, TASK.size):
        slot_index, chunk, first, last = TASK.unpack(task)
        slot, outcome = slots[slot_index], None
        if (order := slot.read_order()) is not None:
            outcome = _fill(work, slot, range(first, last + 1), *order)
        if isinstance(outcome, WorkerFailure):
            outcome = outcome._replace(error=PackedError.of(outcome.error))  # type: ignore[arg-type]
        flush_output()  # a worker ends by being killed
        replies.send((slot_index, chunk, outcome))


def _fill(work: Work, slot: Slot, samples: range, places: Any, layout: Any) -> Any:
    if work.by_sample:
        return write_samples(work, places, samples, layout, slot.memory())
    return call_each(lambda _: _write_batches(work, slot, places[0]), samples)


def _write_batches(work: Work, slot: Slot, place: Any) -> list[tuple[int, Value]]:
    """Writes a whole batch to the slot, and returns each output's offset and `BatchForm`."""
    batches = work.function(place)
    sizes = [aligned(int(batch.sizes.sum())) for batch in batches]
    *starts, needed = np.cumsum([0, *sizes]).tolist()
    wanted = max(needed, work.bytes_hint * work.batch_size)
    if not needed <= slot.size <= 4 * wanted:
        slot.resize(wanted + wanted // 2)
    memory = slot.memory()
    for start, batch in zip(starts, batches, strict=True):
        batch.copy(part_of(memory, start))
    return list(zip(starts, map(form_of, batches), strict=True))


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, ValueError, OSError):
            stream.flush()

"""An operator's Python workers: keeps batches under way, and replaces workers that died."""

import os
import threading
import weakref
from collections.abc import Hashable, Mapping
from typing import Any

from stoker._core.batch import HostBatch
from stoker._core.operator import Operator
from stoker._engine.python_workers.work import (
    POLL_SECONDS,
    CallArguments,
    Work,
    WorkerError,
    WorkerFailure,
    WorkerGroup,
    WorkerSettings,
)
from stoker._util.forking import unless_forked
from stoker._util.threads import check_wanted

_HAS_PROCESSES = os.name == "posix"  # they inherit descriptors, which Windows does not offer


class WorkerPool:
    """A group of workers, which start at once and stop when this is closed or dropped."""

    def __init__(self, work: Work, settings: WorkerSettings) -> None:
        self.work = work
        self._settings = settings._replace(workers=1) if work.has_state else settings
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._is_closed = False
        self._delivered = 0
        self._group: WorkerGroup | None = None
        self._start()

    def _start(self) -> WorkerGroup:
        # Imported here, since few programs need these modules' imports.
        group: WorkerGroup
        if self._settings.start_method == "thread" or not _HAS_PROCESSES:
            from stoker._engine.python_workers.threads import ThreadWorkers

            group = ThreadWorkers(self.work, self._settings.workers)
        else:
            from stoker._engine.python_workers.processes import ProcessWorkers

            group = ProcessWorkers(self.work, self._settings)
        self._tickets: dict[Hashable, Any] = {}
        self._group, self._stop = group, weakref.finalize(self, unless_forked(group.stop))
        return group

    def get(self, orders: Mapping[Hashable, CallArguments]) -> list[HostBatch] | WorkerFailure:
        """Returns the outputs for the first of `orders`, and starts the others ahead of time."""
        self.check_process()
        with self._lock:
            group = self._working_group()
            try:
                return self._get(group, orders)
            finally:
                if group.is_broken:
                    self._stop_group()

    def _get(
        self, group: WorkerGroup, orders: Mapping[Hashable, CallArguments]
    ) -> list[HostBatch] | WorkerFailure:
        tickets = self._tickets
        if self.work.has_state:
            # Batches past an epoch's end belong to the next, unless an epoch was given up.
            orders = {(n, at[0]): at for n, at in enumerate(orders.values(), self._delivered)}
        for key in tickets.keys() - orders.keys():
            group.cancel(tickets.pop(key))
        for key, places in orders.items():
            if key not in tickets:
                tickets[key] = group.submit(places)
        wanted = next(iter(orders))
        while not group.is_done(tickets[wanted], POLL_SECONDS):
            check_wanted()
            self._check_open()
        self._delivered += 1
        return group.collect(tickets.pop(wanted))

    def refresh(self, restarts: bool) -> None:
        """Cancels the batches under way. With `restarts`, new workers see the current data."""
        self.check_process()
        with self._lock:
            if restarts:
                self._stop_group()
            group = self._working_group()
            while self._tickets:
                group.cancel(self._tickets.popitem()[1])

    def _working_group(self) -> WorkerGroup:
        self._check_open()
        if self._group is None and self.work.has_state:
            raise WorkerError("the source's place was lost with its worker; make a new pipeline")
        return self._group or self._start()

    def _check_open(self) -> None:
        if self._is_closed:
            raise WorkerError("the pipeline is closed")

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError(
                "Python workers belong to the process that started them; in a forked process, "
                "make the pipeline or reader anew"
            )

    def capacities(self) -> list[int]:
        return [] if self._group is None else self._group.capacities()

    def close(self) -> None:
        self._is_closed = True
        self._stop_group()

    def _stop_group(self) -> None:
        self._group, self._tickets = None, {}
        self._stop()


class UsesWorkerPool(Operator):
    """An operator that can have Python workers. A pipeline starts them before it opens a GPU."""

    worker_pool: WorkerPool | None = None  # set on the pipeline's own copy

    def start_workers(self, settings: WorkerSettings, max_batch_size: int) -> WorkerPool | None:
        raise NotImplementedError

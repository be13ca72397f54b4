"""An operator's handle on its crew: keeps batches under way, and replaces workers that died."""

import os
import threading
import weakref
from collections.abc import Hashable, Mapping
from typing import Any

from stoker._core.batch import HostBatch
from stoker._core.operator import Operator
from stoker._engine.python_workers.work import (
    POLL_SECONDS,
    Places,
    Work,
    WorkerError,
    WorkerFailure,
    WorkerGroup,
    WorkerSettings,
)
from stoker._util.threads import check_wanted

_HAS_PROCESSES = os.name == "posix"  # they inherit descriptors, which Windows does not offer


class WorkerPool:
    """The workers start at once, and stop when this is closed or dropped."""

    def __init__(self, work: Work, settings: WorkerSettings) -> None:
        self.work = work
        self._settings = settings._replace(workers=1) if work.has_state else settings
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._is_closed = False
        self._delivered = 0
        self._crew: WorkerGroup | None = None
        self._hire()

    def _hire(self) -> WorkerGroup:
        # Imported here, since few programs need what they import.
        crew: WorkerGroup
        if self._settings.start_method == "thread" or not _HAS_PROCESSES:
            from stoker._engine.python_workers.threads import ThreadWorkers

            crew = ThreadWorkers(self.work, self._settings.workers)
        else:
            from stoker._engine.python_workers.processes import ProcessWorkers

            crew = ProcessWorkers(self.work, self._settings)
        self._tickets: dict[Hashable, Any] = {}
        self._crew, self._stop = crew, weakref.finalize(self, _stop, crew, self._process)
        return crew

    def get(self, orders: Mapping[Hashable, Places]) -> list[HostBatch] | WorkerFailure:
        """The outputs for the first order. The others are those that are expected next."""
        self.check_process()
        with self._lock:
            crew = self._working_crew()
            try:
                return self._get(crew, orders)
            finally:
                if crew.is_broken:
                    self._dismiss()

    def _get(
        self, crew: WorkerGroup, orders: Mapping[Hashable, Places]
    ) -> list[HostBatch] | WorkerFailure:
        tickets = self._tickets
        if self.work.has_state:
            # What it gave beyond an epoch's end belongs to the next, unless one was given up.
            orders = {(n, at[0]): at for n, at in enumerate(orders.values(), self._delivered)}
        for key in tickets.keys() - orders.keys():
            crew.cancel(tickets.pop(key))
        for key, places in orders.items():
            if key not in tickets:
                tickets[key] = crew.submit(places)
        wanted = next(iter(orders))
        while not crew.is_done(tickets[wanted], POLL_SECONDS):
            check_wanted()
            self._check_open()
        self._delivered += 1
        return crew.collect(tickets.pop(wanted))

    def refresh(self, restarts: bool) -> None:
        """Gives up what is under way. New workers see the program's data as it is now."""
        self.check_process()
        with self._lock:
            if restarts:
                self._dismiss()
            crew = self._working_crew()
            while self._tickets:
                crew.cancel(self._tickets.popitem()[1])

    def _working_crew(self) -> WorkerGroup:
        self._check_open()
        if self._crew is None and self.work.has_state:
            raise WorkerError("the source's place was lost with its worker; make a new pipeline")
        return self._crew or self._hire()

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
        return [] if self._crew is None else self._crew.capacities()

    def close(self) -> None:
        self._is_closed = True
        self._dismiss()

    def _dismiss(self) -> None:
        self._crew, self._tickets = None, {}
        self._stop()


def _stop(crew: WorkerGroup, process: int) -> None:
    if os.getpid() == process:
        crew.stop()


class UsesWorkerPool(Operator):
    """An operator that can have Python workers. A pipeline starts them before it opens a GPU."""

    delegate: WorkerPool | None = None  # set on the pipeline's own copy

    def start_workers(self, settings: WorkerSettings, max_batch_size: int) -> WorkerPool | None:
        raise NotImplementedError

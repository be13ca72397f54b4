"""The counts of one pipeline, or of dynamic mode. They are always kept, so each must be cheap."""

import importlib
import os
import weakref
from collections import Counter
from collections.abc import Sequence
from functools import cache
from time import perf_counter_ns
from typing import Protocol

import numpy as np

from stoker._core.arrays import address_of, aligned_empty
from stoker._core.errors import Origin
from stoker._core.kernel import fill
from stoker._device.routes import RouteCounts
from stoker._jit.jobs import TALLY, TALLY_LANES
from stoker._util.stopwatch import COMPILING, OBSERVERS, Account

# While this is a list, each new meter that has a title adds itself to it.
collected: list["Meter"] | None = None


@cache
def attach() -> None:
    # A profiling tool sets this to attach to NVTX. Without a tool, ranges would only cost time.
    if not os.environ.get("NVTX_INJECTION64_PATH"):
        return
    try:
        nvtx = importlib.import_module("nvtx")
    except ImportError:
        return

    def observe(ended: Account | None, begun: Account | None, *_: int) -> None:
        if ended is not None:
            nvtx.pop_range("stoker")
        if begun is not None:
            nvtx.push_range(begun.name, domain="stoker")

    OBSERVERS.append(observe)


class KernelAccount:
    """One kernel's work for some operators. Each worker adds to one of the `tallies`."""

    def __init__(self, kernel: str, origins: Sequence[Origin]) -> None:
        self.kernel, self.origins = kernel, origins
        self.tallies = aligned_empty(TALLY_LANES * TALLY.itemsize).view(TALLY)
        self.tallies.view(np.uint8).fill(0)
        self.address = address_of(self.tallies)
        self.declined: Counter[str] = Counter()  # by reason
        self.examples: dict[str, str] = {}

    def note_declined(self, reason: str, source: str) -> None:
        self.declined[reason] += 1
        self.examples.setdefault(reason, source)


class Buffers(Protocol):
    def footprint(self) -> tuple[int, int]:
        """Returns the bytes that it holds, and the most that it has held."""


class _Accounts(dict[Origin, Account]):
    def __init__(self, activity: str) -> None:
        self._activity = activity
        self.first_use = 0

    def __missing__(self, origin: Origin) -> Account:
        self.first_use = self.first_use or perf_counter_ns()
        return self.setdefault(origin, Account(f"{self._activity} {origin.brief}"))


class Meter:
    """The time and sample counts of a pipeline. It holds nothing of a batch.

    Times and batches are counted from `began`, and each kernel's samples from the start.
    """

    def __init__(self, title: str = "", threads: int = 1, depth: int = 0) -> None:
        """`depth` is that of the prefetch queue; it is zero in dynamic mode, which has none."""
        self.title, self.threads, self.depth = title, threads, depth
        self.uses_gpu = False
        self.routes: list[RouteCounts] = []  # of each GPU; only dynamic mode can have several
        self.planning, self.fetching = _Accounts("planning"), _Accounts("fetching from")
        self.scheduling, self.waiting = Account("starting a stage"), Account("waiting")
        self.kernels: dict[object, KernelAccount] = {}
        self.buffers: weakref.WeakSet[Buffers] = weakref.WeakSet()
        self._most_bytes = 0
        self.first_batch: int | None = None  # how long the user waited for it
        self._zero(0)
        attach()
        if title and collected is not None:
            collected.append(self)

    def _zero(self, now: int) -> None:
        self.began = self.ended = now
        self.waited = 0  # by the user's thread, whatever it was doing for the pipeline
        self.batches = self.samples = 0
        self.ready: Counter[int] = Counter()  # requests, by the batches that were ready for them
        self.compiled_before = COMPILING.nanoseconds

    def restart(self) -> None:
        self._zero(perf_counter_ns())
        accounts = *self.planning.values(), *self.fetching.values(), self.scheduling, self.waiting
        for account in accounts:
            account.nanoseconds = 0
        for kernel in [*self.kernels.values()]:
            fill(kernel.tallies, nanoseconds=0, fallback_nanoseconds=0)

    def note_batch(self, samples: int) -> None:
        """Counts a batch. The first only restarts the counts: start-up would drown the rest."""
        if self.first_batch is None:
            self.first_batch = self.waited
            self.restart()
        else:
            self.batches += 1
            self.samples += samples
            self.ended = perf_counter_ns()

    def note_wait_for_gpu(self, began: int) -> None:
        """Adds the wait for the GPU to the batch that `note_batch` has just counted."""
        self.ended = perf_counter_ns()
        self.waited += self.ended - began

    def footprint(self) -> tuple[int, int]:
        """Returns the bytes that all `buffers` hold, and their peak.

        Each of them must call this before it is dropped, or its peak is lost.
        """
        held = [buffers.footprint() for buffers in list(self.buffers)]
        self._most_bytes = max(self._most_bytes, sum(most for _, most in held))
        return sum(now for now, _ in held), self._most_bytes

"""The counts of one pipeline, or of dynamic mode. They are always kept, so each must be cheap.

The counts of one pipeline, or of dynamic mode. They are always kept, so each must be cheap.
"""

import importlib
import os
import weakref
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import cache
from time import perf_counter_ns
from typing import Protocol

from stoker._core.errors import Origin
from stoker._util.stopwatch import COMPILING, OBSERVERS, Account

# While it is a list, each meter that has a title joins it.
collected: list["Meter"] | None = None


@cache
def attach() -> None:
    # This is how a tool has NVTX load it. Without one, ranges would cost time and go nowhere.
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
    """One kernel's work for some operators. Workers add to `tally`, which is a `tables.TALLY`."""

    def __init__(self, kernel: str, origins: Sequence[Origin]) -> None:
        self.kernel, self.origins = kernel, origins
        self.tally = array("q", (0, 0, 0))
        self.address = self.tally.buffer_info()[0]
        self.declined: Counter[str] = Counter()  # by reason
        self.examples: dict[str, str] = {}

    def note_declined(self, reason: str, source: str) -> None:
        self.declined[reason] += 1
        self.examples.setdefault(reason, source)


class Buffers(Protocol):
    def footprint(self) -> tuple[int, int]:
        """The bytes that it holds, and the most that it has held."""


class _Accounts(dict[Origin, Account]):
    def __init__(self, activity: str) -> None:
        self._activity = activity
        self.first_use = 0

    def __missing__(self, origin: Origin) -> Account:
        self.first_use = self.first_use or perf_counter_ns()
        return self.setdefault(origin, Account(f"{self._activity} {origin.brief}"))


class Meter:
    """Times are counted from `began`, and samples from the start. It holds nothing of a batch."""

    def __init__(self, title: str = "", threads: int = 1, depth: int = 0) -> None:
        """Dynamic mode has no batches of its own, and no queue: its `depth` is zero."""
        self.title, self.threads, self.depth = title, threads, depth
        self.uses_gpu = False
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
            kernel.tally[1] = kernel.tally[2] = 0

    def note_batch(self, samples: int) -> None:
        """The first is start-up, which would drown the rest."""
        if self.first_batch is None:
            self.first_batch = self.waited
            self.restart()
        else:
            self.batches += 1
            self.samples += samples
            self.ended = perf_counter_ns()

    def note_wait_for_gpu(self, began: int) -> None:
        """It follows `note_batch`."""
        self.ended = perf_counter_ns()
        self.waited += self.ended - began

    def footprint(self) -> tuple[int, int]:
        """As `Buffers.footprint`, for all of them. Each must call this before it is dropped."""
        held = [buffers.footprint() for buffers in list(self.buffers)]
        self._most_bytes = max(self._most_bytes, sum(most for _, most in held))
        return sum(now for now, _ in held), self._most_bytes

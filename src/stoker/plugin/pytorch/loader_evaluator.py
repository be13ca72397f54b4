"""Tells whether training waits for its data."""

import itertools
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stoker._util.files import write_atomically
from stoker._util.lazy import offer_submodules

__all__ = ["LoaderEvaluator"]

offer_submodules(__name__, "loader")


class LoaderEvaluator:
    """Wraps a loader. If an epoch is quicker with "replay" than with "log", loading holds it up.

    Parameters
    ----------
    dataloader
        PyTorch's DataLoader, `stoker.Loader`, or anything else that yields an epoch for each `for`.
    mode
        "log" yields the loader's batches. "replay" loads a few at once, and repeats those for as
        many steps as an epoch has, which is what a loader that costs nothing would allow.
    num_cached_batches
        How many batches "replay" keeps. They are the first of an epoch.
    metrics_file
        Where the metrics are saved, as JSON, at the end of each loop.
    """

    def __init__(
        self,
        dataloader: Any,
        mode: str = "log",
        num_cached_batches: int = 20,
        metrics_file: str | os.PathLike[str] | None = None,
    ) -> None:
        if mode not in ("log", "replay"):
            raise ValueError(f"`mode` must be 'log' or 'replay', got {mode!r}")
        if num_cached_batches < 1:
            raise ValueError(f"`num_cached_batches` must be at least 1, got {num_cached_batches}")
        self.dataloader, self.mode = dataloader, mode
        self.num_cached_batches, self.metrics_file = num_cached_batches, metrics_file
        self._waits: list[float] = []
        self._elapsed = 0.0
        self.cached_batches: list[Any] = []
        if mode == "replay":
            batches = iter(dataloader)
            self.cached_batches = list(itertools.islice(batches, num_cached_batches))
            if not self.cached_batches:
                raise ValueError("the loader has no batch to replay")
            try:
                self._steps = len(dataloader)
            except TypeError:
                self._steps = 0
            self._steps = self._steps or len(self.cached_batches) + sum(1 for _ in batches)

    def __len__(self) -> int:
        return self._steps if self.cached_batches else len(self.dataloader)

    def __iter__(self) -> Iterator[Any]:
        start = asked = time.perf_counter()
        self._waits = []
        try:
            for batch in self._replayed() if self.cached_batches else self.dataloader:
                now = time.perf_counter()
                self._waits.append(now - asked)
                self._elapsed = now - start
                yield batch
                asked = time.perf_counter()
        finally:
            self._elapsed = time.perf_counter() - start
            if self.metrics_file is not None:
                self.save_metrics()

    def _replayed(self) -> Iterator[Any]:
        return itertools.islice(itertools.cycle(self.cached_batches), self._steps)

    def get_metrics(self) -> dict[str, Any]:
        """Returns the times of the latest loop, in seconds; empty before its first batch.

        A batch's time is the wait for it. The total includes the body of the loop.
        """
        if not (waits := self._waits):
            return {}
        return {
            "mode": self.mode,
            "total_batches": len(waits),
            "total_time": self._elapsed,
            "avg_batch_time": sum(waits) / len(waits),
            "min_batch_time": min(waits),
            "max_batch_time": max(waits),
            "batch_times": list(waits),
            "cached_batches": len(self.cached_batches),
            "cache_ready": bool(self.cached_batches),
        }

    def save_metrics(self, filename: str | os.PathLike[str] | None = None) -> None:
        """Writes `get_metrics` as JSON, by default to `metrics_file`."""
        if (path := filename or self.metrics_file) is None:
            raise ValueError("give a `filename`, or a `metrics_file` to the constructor")
        write_atomically(Path(path), json.dumps(self.get_metrics(), indent=2).encode())

    def print_summary(self) -> None:
        """Prints how much of the latest loop was spent waiting for batches."""
        if not (waits := self._waits):
            print(f"{self.mode}: no batches yet")
            return
        print(
            f"{self.mode}: {len(waits)} batches in {self._elapsed:.3f} s, of which "
            f"{sum(waits) / self._elapsed:.0%} waiting for data "
            f"({1e3 * min(waits):.2f} to {1e3 * max(waits):.2f} ms a batch)"
        )

"""Times loaders against one another, taking turns."""

import importlib
import importlib.util
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.workloads import Workload, train_dynamic

WARM_UP_BATCHES, _STEP_SECONDS = 4, 0.015
_LEAST_SECONDS_A_BATCH = 1 / 24  # so that a fast loader is not timed for only a moment

# Starts a loader, and returns the function that takes its next batch.
Loader = Callable[[Workload, Path], Callable[[], object]]


def pipeline_of(module: str) -> Loader:
    return lambda workload, data: workload.pipeline(importlib.import_module(module), data).run


def dynamic_train(module: str, capture: bool = False) -> Loader:
    def start(workload: Workload, data: Path) -> Callable[[], object]:
        ndd = importlib.import_module(module)
        ndd.set_num_threads(workload.threads)
        return train_dynamic(ndd, workload.root(data), workload.batch_size, capture).__next__

    return start


def with_step(loader: Loader) -> Loader:
    """Returns a loader whose every batch is followed by a sleep, which stands for a GPU's step."""

    def start(workload: Workload, data: Path) -> Callable[[], object]:
        next_batch = loader(workload, data)
        return lambda: (next_batch(), time.sleep(_STEP_SECONDS))  # type: ignore[func-returns-value]

    return start


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        return False


@contextmanager
def busy_thread() -> Iterator[None]:
    """Stands for a training loop that never lets go of the GIL of its own accord."""
    done: list[Any] = []

    def spin() -> None:
        while not done:
            sum(number * number for number in range(100))

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.append(True)
        thread.join()


def rate(loader: Loader, workload: Workload, data: Path, batches: int) -> float:
    """Samples a second, from a fresh loader."""
    read_all(workload.root(data))
    beside = busy_thread() if workload.beside_busy_thread else nullcontext()
    return workload.batch_size * rate_of(loader(workload, data), batches, beside)


def rate_of(next_batch: Callable[[], object], batches: int, beside: Any = None) -> float:
    """Batches a second, after warming up. They are timed within the context `beside`."""
    seconds = batches * _LEAST_SECONDS_A_BATCH
    next_batch()
    _rate(next_batch, WARM_UP_BATCHES, seconds / 2)
    with beside or nullcontext():
        return _rate(next_batch, batches, seconds)


def _rate(next_batch: Callable[[], object], batches: int, seconds: float) -> float:
    """Batches a second, over at least that many and that long."""
    start, count = time.perf_counter(), 0
    while count < batches or time.perf_counter() - start < seconds:
        next_batch()
        count += 1
    return count / (time.perf_counter() - start)


def read_all(root: Path) -> None:
    """Brings the files into the system's cache."""
    for path in filter(Path.is_file, root.rglob("*")):
        path.read_bytes()


@dataclass(frozen=True)
class Result:
    ours: float
    theirs: float
    ratios: list[float]

    @property
    def summary(self) -> str:
        """Two cells of a table."""
        ratios = self.ratios
        return f"{statistics.median(ratios):.2f}× | {min(ratios):.2f}–{max(ratios):.2f}"


def race(
    own: Loader, peer: Loader, workload: Workload, data: Path, rounds: int, batches: int
) -> Result:
    loaders = own, peer
    pairs = [[rate(loader, workload, data, batches) for loader in loaders] for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return Result(ours, theirs, [mine / other for mine, other in pairs])

"""How many cores one pipeline can feed, and what a busy Python thread costs it. Linux only."""

import dataclasses
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import stoker
from benchmarks import race
from benchmarks.simulation import kernel_seconds, sleeping_kernels
from benchmarks.workloads import WORKLOADS, Workload
from stoker._util.cores import usable_cores

ROWS = [
    "train",
    "validate",
    "two_views",
    "detection",
    "volumes",
    "auto_augment",
    "train_tiny",
    "branches",
    "train_png",
    "train_webp",
    "speech",
    "video",
]
SCALED, WORKERS = ("train", "auto_augment"), (16, 64, 128)


def _seconds(run: Callable[[], Any], batches: int) -> float:
    start = time.perf_counter()
    for _ in range(batches):
        run()
    return time.perf_counter() - start


def _outside_share(run: Callable[[], Any], batches: int) -> float:
    """Returns the share of the process's CPU time that is not the workers'."""
    others = [thread for thread in threading.enumerate() if "worker" not in thread.name]
    clocks = [time.pthread_getcpuclockid(thread.ident or 0) for thread in others]
    outside, total = sum(map(time.clock_gettime, clocks)), time.process_time()
    _seconds(run, batches)
    return (sum(map(time.clock_gettime, clocks)) - outside) / (time.process_time() - total)


def _kept(run: Callable[[], Any], batches: int) -> float:
    alone = _seconds(run, batches)
    with race.busy_thread():
        return alone / _seconds(run, batches)


def _started(workload: Workload, data: Path, threads: int, batches: int) -> Any:
    race.read_all(workload.root(data))
    pipeline = dataclasses.replace(workload, threads=threads).pipeline(stoker, data)
    _seconds(pipeline.run, batches)
    return pipeline


def print_shares(data: Path, rounds: int, batches: int) -> None:
    print("\n| workload | CPU time outside the worker | cores that it can feed ", end="")
    print("| rate kept beside a busy Python thread | range |\n|---|--:|--:|--:|--:|")
    for name in (name for name in ROWS if WORKLOADS[name].has_data(data)):
        with _started(WORKLOADS[name], data, 1, 4 * batches) as pipeline:
            share = _outside_share(pipeline.run, 6 * batches)
            kept = [_kept(pipeline.run, 2 * batches) for _ in range(rounds)]
        figures = f"{statistics.median(kept):.0%} | {min(kept):.0%}–{max(kept):.0%}"
        print(f"| `{name}` | {share:.1%} | {1 / share:.0f} | {figures} |", flush=True)


def print_scaling(data: Path, rounds: int, batches: int) -> None:
    """The ideal is one worker's rate, by its kernels' time alone, times the workers."""
    print("\n| workload | workers | kernels | samples/s | of the ideal | range |")
    print("|---|--:|---|--:|--:|--:|")
    for name in SCALED:
        workload = WORKLOADS[name]
        with _started(workload, data, 1, 4 * batches) as pipeline:
            by_kernel, for_a_sample = kernel_seconds(pipeline, 4 * batches)
        for workers in WORKERS:
            is_real, count = workers <= usable_cores(), batches * workers // 2
            kernels = nullcontext() if is_real else sleeping_kernels(by_kernel, workload.root(data))
            with kernels, _started(workload, data, workers, count) as pipeline:
                times = [_seconds(pipeline.run, count) for _ in range(rounds)]
            rates = [count * workload.batch_size / seconds for seconds in times]
            low, middle, high = (
                pick(rates) * for_a_sample / workers for pick in (min, statistics.median, max)
            )
            label, rate = "real" if is_real else "simulated", statistics.median(rates)
            figures = f"{rate:,.0f} | {middle:.0%} | {low:.0%}–{high:.0%}"
            print(f"| `{name}` | {workers} | {label} | {figures} |", flush=True)

"""What stoker costs besides its speed: start-up, the GIL and memory. Each runs in a new process."""

import dataclasses
import importlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.workloads import WORKLOADS

_LARGE_BATCH = dataclasses.replace(WORKLOADS["train"], batch_size=256)


def import_seconds(data: Path) -> float:
    start = time.perf_counter()
    importlib.import_module("stoker")
    return time.perf_counter() - start


def first_batch_seconds(data: Path) -> float:
    """From before the import."""
    start = time.perf_counter()
    pipeline = WORKLOADS["train"].pipeline(importlib.import_module("stoker"), data)
    pipeline.run()
    return time.perf_counter() - start


def gil_share(data: Path) -> float:
    """An upper bound: all CPU time outside the workers, which do not take the GIL on this path."""
    pipeline = _LARGE_BATCH.pipeline(importlib.import_module("stoker"), data)
    for _ in range(4):
        pipeline.run()
    others = [thread for thread in threading.enumerate() if "worker" not in thread.name]
    clocks = [time.pthread_getcpuclockid(thread.ident or 0) for thread in others]
    outside, total = sum(map(time.clock_gettime, clocks)), time.process_time()
    for _ in range(36):
        pipeline.run()
    return (sum(map(time.clock_gettime, clocks)) - outside) / (time.process_time() - total)


def memory_ratio(data: Path) -> float:
    """Peak growth over the batches in flight: those prefetched, and the one that the loop holds."""
    stoker = importlib.import_module("stoker")
    dataclasses.replace(WORKLOADS["train"], batch_size=1).pipeline(stoker, data).run()
    before = resident_bytes("VmRSS")
    pipeline = WORKLOADS["train"].pipeline(stoker, data)
    for _ in range(60):
        images, _ = pipeline.run()
    in_flight = (pipeline.prefetch_queue_depth + 1) * len(images) * images.at(0).nbytes
    return (resident_bytes("VmHWM") - before) / in_flight


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def measure(name: str, data: Path, with_empty_cache: bool = False) -> float:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | ({"STOKER_CACHE_DIR": cache} if with_empty_cache else {})
        command = [sys.executable, "-m", __name__, name, str(data)]
        root = Path(__file__).parent.parent
        return float(subprocess.check_output(command, env=environment, cwd=root))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](Path(sys.argv[2])))

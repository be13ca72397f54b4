"""What stoker costs besides its speed: start-up, memory, and waits after a fault.

Each runs in a new process.
"""

import dataclasses
import importlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.workloads import WORKLOADS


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


def memory_megabytes(data: Path) -> float:
    """The peak growth beyond the batches that are prefetched, and the one that the loop holds."""
    stoker = importlib.import_module("stoker")
    dataclasses.replace(WORKLOADS["train"], batch_size=1).pipeline(stoker, data).run()
    before = resident_bytes("VmRSS")
    pipeline = WORKLOADS["train"].pipeline(stoker, data)
    for _ in range(200):
        images, _ = pipeline.run()
    in_flight = (pipeline.prefetch_queue_depth + 1) * len(images) * images.at(0).nbytes
    return (resident_bytes("VmHWM") - before - in_flight) / 1e6


def long_list_seconds(data: Path) -> float:
    return _open_long_list()[0]


def long_list_megabytes(data: Path) -> float:
    return _open_long_list()[1] / 1e6


def _open_long_list() -> tuple[float, int]:
    """The time and the peak growth to build a reader that shuffles a million files."""
    stoker = importlib.import_module("stoker")
    with tempfile.TemporaryDirectory() as folder:
        with open(path := Path(folder, "list.txt"), "w") as file:
            file.writelines(f"n{n % 1000:08}/n_{n:010}.JPEG {n % 1000}\n" for n in range(10**6))
        before, start = resident_bytes("VmRSS"), time.perf_counter()
        with stoker.Pipeline(256) as pipeline:
            pipeline.set_outputs(*stoker.fn.readers.file(file_list=path, random_shuffle=True))
        pipeline.build()
        return time.perf_counter() - start, resident_bytes("VmHWM") - before


def interrupt_seconds(data: Path) -> float:
    """From Ctrl-C to `KeyboardInterrupt`, early in a batch that takes many seconds."""
    stoker = importlib.import_module("stoker")

    def blurred(batch_size: int) -> Any:
        with stoker.Pipeline(batch_size) as pipeline:
            files, _ = stoker.fn.readers.file(file_root=data / "small")
            images = stoker.fn.gaussian_blur(stoker.fn.decoders.image(files), sigma=100)
            pipeline.set_outputs(stoker.fn.resize(images, size=8))
        return pipeline

    blurred(1).run()  # loads the kernels
    return _seconds_to_raise(
        blurred(2000), lambda: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt
    )


def lost_worker_seconds(data: Path) -> float:
    """From the killing of one worker process to the exception, while the other is busy."""
    stoker = importlib.import_module("stoker")
    with tempfile.TemporaryDirectory() as folder:

        def stuck(sample: object) -> None:
            Path(folder, str(os.getpid())).touch()
            time.sleep(60)

        with stoker.Pipeline(4, py_num_workers=2) as pipeline:
            pipeline.set_outputs(stoker.fn.external_source(stuck, parallel=True, batch=False))
        return _seconds_to_raise(
            pipeline, lambda: os.kill(int(os.listdir(folder)[0]), signal.SIGKILL), RuntimeError
        )


def _seconds_to_raise(
    pipeline: Any, fault: Callable[[], None], expected: type[BaseException]
) -> float:
    sent = []

    def send() -> None:
        sent.append(time.perf_counter())
        fault()

    pipeline.build()
    threading.Timer(1, send).start()
    try:
        pipeline.run()
    except expected:
        return time.perf_counter() - sent[0]
    raise RuntimeError("the batch was done before the signal")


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

"""Prints Python's time for a batch of `train` on the GPU path, which needs no GPU.

The driver and nvJPEG are replaced by ones that do nothing, so CuPy's and CUDA's own time is not in
it. The host's share is really read and decoded. Times are the threads' own CPU clocks.
"""

import argparse
import ctypes
import threading
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numba
import numpy as np

import stoker
from benchmarks.workloads import normalized
from stoker import fn
from stoker._device import gpu
from stoker._device.driver import Allocation
from stoker._device.nvjpeg import FUNCTIONS, decoder

_BATCH_SIZE, _WARM_UP, _BATCHES, _ROUNDS = 256, 24, 48, 3
_THREADS = {"stoker-planner": "planner", "stoker-launcher": "launcher", "MainThread": "caller"}


class _IdleDriver:
    device_id, name = 0, "no GPU"

    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self._event = SimpleNamespace(done=True, synchronize=lambda: None)
        self._pinned = np.zeros(256 << 20, np.uint8)  # nobody reads it, so all batches share it

    def current(self) -> Any:
        return nullcontext()

    def allocate(self, size: int) -> Allocation:
        self.calls["allocate"] += 1
        return Allocation(1 << 40, None)

    def allocate_pinned(self, size: int) -> Any:
        self.calls["allocate_pinned"] += 1
        return self._pinned[:size]

    def record(self, stream: int) -> Any:
        self.calls["record"] += 1
        return self._event

    def jpeg_decoder(self, fancy_upsampling: bool) -> Any:
        with mock.patch.object(decoder, "load_library", _IdleNvJpeg):
            return decoder.open_decoder(self, fancy_upsampling)

    def __getattr__(self, name: str) -> Any:
        def call(*_: object) -> int:
            self.calls[name] += 1
            return 0

        return vars(self).setdefault(name, call)


@numba.cfunc("int32()")
def _succeed() -> int:
    return 0


@numba.cfunc("int32(int64, int64, int64, CPointer(int32))")
def _accept(handle: int, parser: int, settings: int, answer: Any) -> int:
    answer[0] = 0
    return 0


class _IdleNvJpeg:
    def __getattr__(self, name: str) -> Any:
        if name.removeprefix("nvjpeg") in FUNCTIONS:
            return ctypes.c_void_p((_accept if "Supported" in name else _succeed).address)
        return self._answer

    @staticmethod
    def _answer(*arguments: Any) -> int:
        """Sets whatever is passed by reference to 1: a handle, or the number of engines."""
        for argument in arguments:
            if hasattr(argument, "_obj"):
                argument._obj.value = 1
        return 0


def _clocks() -> np.ndarray:
    threads = {it.name: it.ident or 0 for it in threading.enumerate()}
    return np.array([time.clock_gettime(time.pthread_getcpuclockid(threads[n])) for n in _THREADS])


def measure(folder: Path, load: float) -> str:
    """Returns a row of the table."""

    @stoker.pipeline_def(batch_size=_BATCH_SIZE, num_threads=2, seed=1, device_id=0)
    def train() -> Any:
        files, labels = fn.readers.file(file_root=str(folder), random_shuffle=True)
        images = fn.decoders.image_random_crop(
            files, device="mixed", hw_decoder_load=load, random_area=[0.08, 1.0], num_attempts=100
        )
        return normalized(stoker, fn.resize(images, size=[224, 224])), labels.gpu()

    driver, pipeline, rounds = _IdleDriver(), train(), []
    with mock.patch.object(gpu, "open_driver", lambda _: driver):
        pipeline.build()
    for batches in _WARM_UP, *[_BATCHES] * _ROUNDS:
        driver.calls.clear()
        began = _clocks() if rounds else 0
        for _ in range(batches):
            pipeline.run(1)
        rounds.append((_clocks() - began) * 1000 / batches)
    route, calls = pipeline.placement().routes["JPEG"], driver.calls.total() / _BATCHES
    pipeline.close()
    median = sorted(rounds[1:], key=sum)[_ROUNDS // 2]
    times = " | ".join(f"{it:.2f}" for it in (*median, sum(median)))
    share = route.gpu / (route.gpu + route.host + route.refused)
    return f"| {load} | {share:.0%} | {times} | {calls:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that the workloads' data is in")
    parser.add_argument("--loads", type=float, nargs="+", default=[0, 0.65, 1])
    arguments = parser.parse_args()
    names = " | ".join(_THREADS.values())
    print(f"| `hw_decoder_load` | on the GPU | {names} | total, ms | calls of the driver |")
    print("|--:" * 7 + "|")
    for load in arguments.loads:
        print(measure(arguments.folder / "small", load), flush=True)


if __name__ == "__main__":
    main()

"""How far `train` is from its floor, and what the decoders' opt-in modes gain."""

import argparse
import ctypes
import dataclasses
import itertools
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import stoker
from benchmarks import race
from benchmarks.entropy import decode_entropy
from benchmarks.peers import SIDE, random_window
from benchmarks.workloads import WORKLOADS, Workload, normalized
from stoker import fn
from stoker._features.images.decoders import ImageRandomCrop
from stoker._jit.compiling import object_code
from stoker._jit.loading import ReleasingGil
from stoker._jit.machine import link
from stoker._jit.records import DONE, SCRATCH

TRAIN, LARGE = WORKLOADS["train"], WORKLOADS["train_large"]
_EPOCHS_TO_FILL = 4  # a visit saves seek points only above its crop's last row


def crops(root: Path, **decoding: Any) -> Any:
    jpegs, _ = fn.readers.file(file_root=str(root), random_shuffle=True, seed=1)
    images = fn.decoders.image_random_crop(jpegs, num_attempts=100, seed=2, **decoding)
    return fn.resize(images, size=[SIDE, SIDE])


def pipeline(workload: Workload, data: Path, **decoding: Any) -> Any:
    def graph(lib: Any, root: Path) -> Any:
        return normalized(lib, crops(root, **decoding))

    return dataclasses.replace(workload, graph=graph).pipeline(stoker, data)


def cpu_time(run: Callable[[], object], count: int) -> float:
    start = time.process_time()
    for _ in range(count):
        run()
    return (time.process_time() - start) / count


def print_floor(data: Path, rounds: int, batches: int) -> None:
    code, rng = link(object_code(decode_entropy)), random.Random(0)
    decode, paths = ReleasingGil(code.address), sorted(TRAIN.root(data).glob("*/*"))
    space, count = np.zeros(64 << 20, np.uint8), batches * TRAIN.batch_size
    workspace = np.zeros((), SCRATCH)
    outputs = itertools.cycle(np.ones((3, TRAIN.batch_size, 3, SIDE, SIDE), np.float32))

    def entropy_time(path: Path) -> float:
        with Image.open(path) as image:
            window = np.array(random_window(image.height, image.width, rng))
        file = np.fromfile(path, np.uint8)
        operands = np.array([space.ctypes.data, space.size, file.ctypes.data, file.size])
        arguments = window.ctypes.data, operands.ctypes.data, workspace.ctypes.data
        start = time.perf_counter()
        if decode(*arguments) != DONE:
            raise SystemExit(f"{path} is not a baseline JPEG")
        return time.perf_counter() - start

    def write() -> None:
        output = next(outputs)
        ctypes.memset(output.ctypes.data, 0, output.nbytes)

    def one_round() -> tuple[float, float, float]:
        training = TRAIN.pipeline(stoker, data)
        cpu_time(training.run, race.WARM_UP_BATCHES)
        whole = cpu_time(training.run, batches) / TRAIN.batch_size
        training.close()
        entropy = statistics.fmean(map(entropy_time, rng.choices(paths, k=count)))
        return whole, entropy, cpu_time(write, batches) / TRAIN.batch_size

    measured = np.array([one_round() for _ in range(rounds)])
    whole, entropy, writing = 1e6 * np.median(measured, axis=0)
    ratio = np.median(measured[:, 0] / measured[:, 1:].sum(axis=1))
    print("| CPU time for a sample | µs |\n|---|--:|")
    print(f"| `train` | {whole:.0f} |\n| entropy decoding alone | {entropy:.0f} |")
    print(f"| writing the output alone | {writing:.0f} |\n\n`train` takes {ratio:.2f}× its floor.")


def print_reduced(data: Path, rounds: int, batches: int) -> None:
    def loader(**decoding: Any) -> race.Loader:
        return lambda workload, data: pipeline(workload, data, **decoding).run

    def pixels(workload: Workload, **decoding: Any) -> np.ndarray:
        define = stoker.pipeline_def(lambda: crops(workload.root(data), **decoding))
        return define(batch_size=256).run()[0].as_array()

    print("\n| `reduce_to=224` | rate, against without | range | changed | mean error | PSNR |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, workload in (("train", TRAIN), ("train_large", LARGE)):
        result = race.race(loader(reduce_to=SIDE), loader(), workload, data, rounds, batches)
        errors = pixels(workload, reduce_to=SIDE).astype(np.float32) - pixels(workload)
        changed = errors[errors.any(axis=(1, 2, 3))]
        figures = "0% | |"
        if len(changed):
            decibels = 10 * np.log10(255**2 / np.mean(changed**2))
            figures = f"{len(changed) / len(errors):.0%} | {np.abs(changed).mean():.1f} levels"
            figures += f" | {decibels:.1f} dB"
        print(f"| `{name}` | {result.summary} | {figures} |", flush=True)


def print_cache(data: Path, rounds: int, batches: int) -> None:
    files = sorted(TRAIN.root(data).glob("*/*"))
    cached, plain = pipeline(TRAIN, data, cache_size=1024), pipeline(TRAIN, data)
    for _ in range(_EPOCHS_TO_FILL * -(-len(files) // TRAIN.batch_size)):
        cached.run()
    plain.run()
    before = list(map(_decoding, (cached, plain)))
    result = race.race(lambda *_: cached.run, lambda *_: plain.run, TRAIN, data, rounds, batches)
    microseconds, samples = (np.array(list(map(_decoding, (cached, plain)))) - before).T
    with_cache, without = microseconds / samples
    operators = cached._handle.program.operators.values()
    [decoder] = [operator for operator in operators if isinstance(operator, ImageRandomCrop)]
    assert decoder._seek_cache is not None
    cache_bytes = decoder._seek_cache.bytes_used / len(files)
    saved = without - with_cache
    print(f"\nBit offsets take {cache_bytes:,.0f} bytes a file, and save {saved:.0f} µs a sample.")
    print(f"\nWith `cache_size`, `train` runs at {result.summary.replace(' | ', ' (')}).")


def print_pixel_cache(data: Path, rounds: int, batches: int) -> None:
    print("\n| `pixel_cache_size` | rate, against without | range |\n|---|--:|--:|")
    for name in (it for it in ("train_png", "train_webp") if WORKLOADS[it].has_data(data)):
        workload = WORKLOADS[name]
        cached, plain = pipeline(workload, data, pixel_cache_size=4096), pipeline(workload, data)
        for _ in range(len(list(workload.root(data).glob("*/*"))) // workload.batch_size + 1):
            cached.run()
        loaders = [lambda *_, it=it: it.run for it in (cached, plain)]
        print(f"| `{name}` | {race.race(*loaders, workload, data, rounds, batches).summary} |")


def _decoding(pipeline: Any) -> tuple[float, int]:
    [kernel] = [kernel for kernel in pipeline.stats().kernels if kernel.kernel == "decode_jpeg"]
    return 1e6 * kernel.seconds, kernel.samples


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.decoding", description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders, or `small` and `large` with them")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--batches", type=int, default=24, help="timed in each round")
    options = parser.parse_args()
    for report in (print_floor, print_reduced, print_cache, print_pixel_cache):
        report(options.folder.resolve(), options.rounds, options.batches)


main()

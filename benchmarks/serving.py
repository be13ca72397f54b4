"""Prints the latency at batch size 1 beside DALI's, and what Ray costs for each batch."""

import argparse
import importlib
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from benchmarks import local_ray
from benchmarks.workloads import MEAN, STD, normalized, random_crops

ROUNDS = 5


def seconds_each(step: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - start) / count


def medians(steps: list[Callable[[], object]], count: int) -> list[float]:
    """In milliseconds. The first round warms up."""
    rounds = [[seconds_each(step, count) for step in steps] for _ in range(ROUNDS + 1)]
    return [1e3 * statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def one_request(lib: Any, files: list[Any]) -> Callable[[], object]:
    pipeline = lib.Pipeline(
        1, 2, None, prefetch_queue_depth=1, exec_pipelined=False, exec_async=False
    )
    with pipeline:
        images = lib.fn.decoders.image(lib.fn.external_source(name="file"))
        images = lib.fn.resize(images, resize_shorter=256)
        pipeline.set_outputs(
            lib.fn.crop_mirror_normalize(images, crop=(224, 224), mean=MEAN, std=STD)
        )
    turns = itertools.cycle(files)
    return lambda: pipeline.run(file=[next(turns)])


def print_latency(root: Path) -> None:
    files = [np.fromfile(path, np.uint8) for path in sorted(root.glob("*/*.jpg"))[:200]]
    libraries = stoker, importlib.import_module("nvidia.dali")
    ours, theirs = medians([one_request(lib, files) for lib in libraries], len(files))
    print(f"one request: stoker {ours:.2f} ms, DALI {theirs:.2f} ms, {theirs / ours:.2f}×")


@stoker.pipeline_def(batch_size=64, num_threads=2, seed=1)
def training(root: Path, as_floats: bool) -> Any:
    images, labels = random_crops(stoker, root)
    return normalized(stoker, images) if as_floats else images, labels


def print_overhead(root: Path) -> None:
    with local_ray.cluster(cpus=4):
        from stoker.plugin.ray import distribute

        for label, as_floats in (("uint8", False), ("float32", True)):
            factory = partial(training, root, as_floats)
            local, remote = medians([factory().run, distribute(factory, 1).run], 60)
            print(f"a batch of {label}: local {local:.1f} ms, through Ray {remote:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.serving", description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders of JPEGs")
    root = parser.parse_args().folder.resolve()
    if not local_ray.is_isolated():
        sys.exit(subprocess.call(local_ray.isolated(sys.orig_argv)))
    print_latency(root)
    print_overhead(root)

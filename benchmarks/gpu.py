"""Prints the table of docs/gpu.md: `train` on a GPU, against torchvision's nvJPEG decoding."""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from torchvision import datasets, io
from torchvision.transforms import v2

import stoker
from benchmarks.data import generate
from benchmarks.workloads import MEAN, STD, WORKLOADS, normalized
from stoker import fn
from stoker.plugin.pytorch import DALIClassificationIterator

Batches = Iterator[torch.Tensor]


def stoker_train(root: Path, options: argparse.Namespace, load: float) -> Batches:
    @stoker.pipeline_def(batch_size=options.batch_size, num_threads=options.threads)
    def train() -> tuple[object, object]:
        jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True)
        images = fn.decoders.image_random_crop(
            jpegs, device="mixed", hw_decoder_load=load, random_area=[0.08, 1.0], num_attempts=100
        )
        return normalized(stoker, fn.resize(images, size=[224, 224])), labels.gpu()

    pipeline = train(prefetch_queue_depth=options.depth, require_gpu=options.device == "cuda")
    return (step[0]["data"] for step in DALIClassificationIterator(pipeline))


def torchvision_train(root: Path, options: argparse.Namespace) -> Batches:
    """Files are read a batch ahead, decoded in one call, and cropped and resized on the GPU."""
    paths = itertools.cycle(path for path, _ in datasets.ImageFolder(root).samples)
    crop, normalize = v2.RandomResizedCrop(224), v2.Normalize(MEAN, STD, inplace=True)

    def read() -> list[torch.Tensor]:
        return [io.read_file(path) for path in itertools.islice(paths, options.batch_size)]

    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(read)
        while True:
            files, ahead = ahead.result(), reader.submit(read)
            images = io.decode_jpeg(files, io.ImageReadMode.RGB, device=options.device)
            batch = torch.stack([crop(image) for image in images])
            is_flipped = torch.rand(len(batch), 1, 1, 1, device=options.device) < 0.5
            yield normalize(torch.where(is_flipped, batch.flip(-1), batch).float())


def rate(start: Callable[[], Batches], seconds: float) -> float:
    """Images a second, each of which the consumer reads on the device."""
    batches = start()
    for batch in itertools.islice(batches, 8):
        batch.sum().item()
    total, images, began = batch.sum(), 0, time.perf_counter()
    while time.perf_counter() - began < seconds:
        batch = next(batches)
        total, images = total + batch.sum(), images + len(batch)
    total.item()
    return images / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="default: generated images")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--threads", type=int, default=max((os.cpu_count() or 1) - 2, 1))
    parser.add_argument("--depth", type=int, default=3, help="prefetch_queue_depth")
    parser.add_argument("--loads", type=float, nargs="+", default=[0.65, 0, 0.25, 0.45, 1])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="timed in each round")
    parser.add_argument("--device", default="cuda", help="'cpu' checks this script without a GPU")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.folder is None:
            generate(Path(scratch))
        root = WORKLOADS["train"].root(options.folder or Path(scratch))
        print(torch.cuda.get_device_name() if options.device == "cuda" else "No GPU", end=", ")
        print(f"{options.threads} threads, batches of {options.batch_size}\n")
        print("| `hw_decoder_load` | stoker, images/s | torchvision, images/s | ratio |")
        print("|--:|--:|--:|--:|")
        for load in options.loads:
            racers = (
                partial(stoker_train, root, options, load),
                partial(torchvision_train, root, options),
            )
            pairs = [
                [rate(racer, options.seconds) for racer in racers] for _ in range(options.rounds)
            ]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            ratio = statistics.median(mine / other for mine, other in pairs)
            print(f"| {load} | {ours:,.0f} | {theirs:,.0f} | {ratio:.1f}× |", flush=True)


main()

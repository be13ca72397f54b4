"""Run the training pipeline on a folder of images, print its rate and save a contact sheet."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from stoker import Pipeline, fn, pipeline_def
from stoker._core.arrays import Array
from stoker.cli._terminal import count
from stoker.pipeline import DataNode

_MEAN = np.array([0.485, 0.456, 0.406]) * 255
_STD = np.array([0.229, 0.224, 0.225]) * 255
_WARM_UP_BATCHES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="FOLDER",
        help="images, with or without a folder for each class (default: generated samples)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("stoker-demo.png"),
        metavar="FILE",
        help="where to save the contact sheet (default: %(default)s)",
    )
    parser.add_argument(
        "--batches", type=count, default=50, metavar="N", help="batches to time (default: 50)"
    )
    parser.add_argument(
        "--batch-size", type=count, default=64, metavar="N", help="images in each (default: 64)"
    )
    parser.add_argument(
        "--threads", type=count, metavar="N", help="worker threads (default: one for each core)"
    )


def run(arguments: argparse.Namespace) -> None:
    from stoker.cli import _pictures  # it loads Pillow, which `--help` need not wait for

    _pictures.check_destination(arguments.output)
    if arguments.folder is not None and not arguments.folder.is_dir():
        raise ValueError(f"{arguments.folder} is not a folder")
    with tempfile.TemporaryDirectory(prefix="stoker-demo-") as scratch:
        folder = arguments.folder or _pictures.generate_samples(Path(scratch))
        pipeline = _training(folder, batch_size=arguments.batch_size, num_threads=arguments.threads)
        with pipeline:
            file_count = pipeline.epoch_size("files")
            title = str(arguments.folder or "generated samples")
            seconds, images = _time(pipeline, arguments.batches, title)

    rate = arguments.batches * arguments.batch_size / seconds
    print(
        f"{rate:,.0f} images a second (files: {file_count:,}, batch size: {arguments.batch_size}, "
        f"threads: {pipeline.num_threads})"
    )
    _pictures.save_contact_sheet(images, _MEAN, _STD, arguments.output)
    print(f"Saved a contact sheet of the last batch as {arguments.output}")


@pipeline_def
def _training(folder: Path) -> tuple[DataNode, DataNode]:
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="files")
    images = fn.decoders.image_random_crop(files, random_area=[0.08, 1.0], num_attempts=100)
    images = fn.resize(images, size=[224, 224])
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mean=_MEAN, std=_STD, mirror=mirror), labels


def _time(pipeline: Pipeline, batches: int, title: str) -> tuple[float, Array]:
    """The seconds that the batches take once the kernels are compiled, and the last images."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("warming up", total=batches, start=False)
        for _ in range(_WARM_UP_BATCHES):
            pipeline.run()
        progress.reset(task, description=title)
        start = time.perf_counter()
        for _ in range(batches):
            images, _labels = pipeline.run()
            progress.advance(task)
        return time.perf_counter() - start, np.asarray(images)

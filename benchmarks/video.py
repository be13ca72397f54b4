"""Races video clips against DALI's CPU (VP9) and TorchCodec (H.264), and times a large start.

    python -m benchmarks.video [FOLDER]

FOLDER has VP9 videos, which are encoded again for H.264. Without it, six are generated.
"""

import argparse
import importlib
import itertools
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

import stoker
from benchmarks.race import is_installed
from benchmarks.workloads import MEAN, STD

BATCH_SIZE = THREADS = 2
LENGTH, STRIDE = 16, 2

Loader = Callable[[list[str]], Callable[[], object]]


def write(path: Path, codec: str, frames: Iterable[np.ndarray], **options: str) -> str:
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options={"g": "30", **options})
        for index, frame in enumerate(frames):
            if index == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return str(path)


def generated(folder: Path, seed: int) -> str:
    noise = np.random.default_rng(seed).integers(0, 256, (80, 128, 3), np.uint8)
    scene = np.asarray(Image.fromarray(noise).resize((1024, 640)))
    frames = (scene[t : t + 360, 2 * t : 2 * t + 640].copy() for t in range(150))
    return write(folder / f"{seed}.mp4", "libvpx-vp9", frames, **{"cpu-used": "5"})


def as_h264(folder: Path, file: str) -> str:
    with av.open(file) as container:
        frames = (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
        return write(folder / f"h264-{Path(file).stem}.mp4", "libx264", frames, preset="veryfast")


def pipeline(module: str, files: list[str]) -> Callable[[], object]:
    lib = importlib.import_module(module)

    @lib.pipeline_def(batch_size=BATCH_SIZE, num_threads=THREADS, device_id=None)
    def graph() -> Any:
        clips = lib.fn.experimental.readers.video(
            filenames=files,
            sequence_length=LENGTH,
            stride=STRIDE,
            random_shuffle=True,
            initial_fill=8,
        )
        clips = lib.fn.resize(clips, resize_shorter=256)
        return lib.fn.crop_mirror_normalize(
            clips, crop=(224, 224), mean=MEAN, std=STD, output_layout="CFHW"
        )

    return graph().run


def torchcodec(files: list[str]) -> Callable[[], object]:
    """The same clips, on as many threads. It too keeps its files open and indexed."""
    import torch
    from torchcodec.decoders import VideoDecoder
    from torchvision.transforms.v2 import functional

    torch.set_num_threads(1)
    decoders = [[VideoDecoder(file) for file in files] for _ in range(BATCH_SIZE)]
    span, pool = LENGTH * STRIDE, ThreadPoolExecutor(THREADS)
    starts = [
        (file, start)
        for file, decoder in enumerate(decoders[0])
        for start in range(0, len(decoder) - span + 1, span)
    ]
    order = itertools.cycle(random.Random(0).sample(starts, len(starts)))

    def clip(slot: int, place: tuple[int, int]) -> Any:
        file, start = place
        frames = decoders[slot][file].get_frames_in_range(start, start + span, STRIDE).data
        frames = functional.center_crop(functional.resize(frames, [256]), [224, 224])
        return functional.normalize(frames.float(), MEAN, STD, inplace=True).transpose(0, 1)

    return lambda: torch.stack(list(pool.map(clip, range(BATCH_SIZE), order)))


def rates(loader: Loader, files: list[str], batches: int) -> tuple[float, float]:
    """Clips a second: of the clock, and of processor time, which suits a busy machine."""
    next_batch = loader(files)
    for _ in range(4):
        next_batch()
    clock, processor = time.perf_counter(), time.process_time()
    for _ in range(batches):
        next_batch()
    clips = batches * BATCH_SIZE
    return clips / (time.perf_counter() - clock), clips / (time.process_time() - processor)


def race(title: str, peer: Loader, files: list[str], rounds: int, batches: int) -> None:
    loaders = partial(pipeline, "stoker"), peer
    runs = np.array([[rates(loader, files, batches) for loader in loaders] for _ in range(rounds)])
    for column, unit in enumerate(("second", "processor second")):
        ours, theirs = np.median(runs[..., column], axis=0)
        ratio = statistics.median(runs[:, 0, column] / runs[:, 1, column])
        print(f"{title}: {ours:.1f} against {theirs:.1f} clips a {unit}, {ratio:.2f}×")


def time_starts(folder: Path, count: int) -> None:
    frames = (np.full((64, 64, 3), level, np.uint8) for level in range(60))
    small = write(folder / "small.mp4", "libx264", frames)
    (root := folder / "many").mkdir()
    for index in range(count):
        shutil.copy(small, root / f"{index}.mp4")
    for turn in ("first", "second"):
        start = time.perf_counter()
        define = stoker.pipeline_def(
            lambda: tuple(stoker.fn.readers.video(file_root=root, sequence_length=LENGTH))
        )
        define(batch_size=BATCH_SIZE, num_threads=THREADS).run()
        print(
            f"{count} videos, {turn} start, to the first batch: {time.perf_counter() - start:.2f} s"
        )


def has_torchcodec(file: str) -> bool:
    try:
        importlib.import_module("torchcodec.decoders").VideoDecoder(file)
    except (ImportError, OSError, RuntimeError):
        print("TorchCodec is left out: it, or the FFmpeg libraries that it needs, cannot be loaded")
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the loading of video clips.")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=48)
    parser.add_argument("--videos", type=int, default=10_000, help="for timing a start; 0 for none")
    arguments = parser.parse_args()
    timing = arguments.rounds, arguments.batches
    with tempfile.TemporaryDirectory() as temporary:
        folder, os.environ["STOKER_INDEX_DIR"] = Path(temporary), temporary
        if arguments.folder is None:
            files = [generated(folder, seed) for seed in range(6)]
        else:
            files = sorted(map(str, arguments.folder.iterdir()))
        if is_installed("nvidia.dali"):
            race("VP9, against DALI", partial(pipeline, "nvidia.dali"), files, *timing)
        if has_torchcodec(files[0]):
            h264 = [as_h264(folder, file) for file in files]
            race("H.264, against TorchCodec", torchcodec, h264, *timing)
        if arguments.videos:
            time_starts(folder, arguments.videos)


if __name__ == "__main__":
    main()

"""A few frames at given times of many short episodes, against PyAV's seeking."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

import stoker
from stoker import fn

BATCH, RATE, EPISODES, FRAMES, HEIGHT, WIDTH = 16, 30, 24, 90, 480, 640
OFFSETS = -1.0, -0.1, 0.0  # in seconds: two frames of history, and the present one
# LeRobot's settings, but for presets that encode faster.
CODECS = {
    "AV1": ("libsvtav1", {"g": "2", "crf": "30", "preset": "12"}),
    "H.264": ("libx264", {"g": "2", "crf": "30", "preset": "veryfast"}),
}
Start = Callable[[], Callable[[], Any]]


def write_episode(photo: Path, path: Path, codec: str, options: dict[str, str]) -> None:
    """Writes a pan over a photograph."""
    scene = np.asarray(Image.open(photo).convert("RGB").resize((WIDTH + FRAMES, HEIGHT + FRAMES)))
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream(codec, RATE, options=options)
        stream.height, stream.width, stream.pix_fmt = HEIGHT, WIDTH, "yuv420p"
        for at in range(FRAMES):
            pixels = np.ascontiguousarray(scene[at : at + HEIGHT, at : at + WIDTH])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    if codec == "libsvtav1" and hasattr(os, "sched_setscheduler"):  # it makes root real-time
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def samples_of(folder: Path) -> tuple[list[str], Any]:
    """Returns a file and its times for each step of each episode."""
    paths = sorted(map(str, folder.iterdir()))
    times = np.maximum(np.arange(FRAMES)[:, None] / RATE + OFFSETS, 0).astype(np.float32)
    return [path for path in paths for _ in times], np.tile(times, (len(paths), 1))


def ours(folder: Path) -> Callable[[], Any]:
    files, times = samples_of(folder)

    @stoker.pipeline_def(batch_size=BATCH, num_threads=2, seed=0)
    def graph() -> Any:
        return fn.readers.video_frames(files=files, timestamps=times, random_shuffle=True)

    loader = stoker.Loader(graph(), ["frames"], framework="torch")
    return itertools.chain.from_iterable(itertools.repeat(loader)).__next__


class Seeking:
    """A data set that seeks with PyAV, unless the frame is among the next two."""

    def __init__(self, folder: Path, keeps_open: bool) -> None:
        self.files, self.times = samples_of(folder)
        self.keeps_open, self.containers = keeps_open, dict[str, Any]()
        self.converter = av.video.reformatter.VideoReformatter()

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        path, frames = self.files[index], []
        container = self.containers.get(path) or av.open(path)
        stream, frame = container.streams.video[0], None
        if path not in self.containers:
            stream.codec_context.thread_count = 1
        for time in self.times[index].tolist():
            if frame is None or time - frame.time > 2.5 / RATE:
                container.seek(round(time / stream.time_base), stream=stream)
                decoded = container.decode(stream)
                frame = next(decoded)
            while frame.time < time - 1e-4:
                frame = next(decoded)
            frames.append(self.converter.reformat(frame, format="rgb24", threads=1).to_ndarray())
        if self.keeps_open:
            self.containers[path] = container
        else:
            container.close()
        return np.stack(frames)


def theirs(folder: Path, keeps_open: bool) -> Callable[[], Any]:
    import torch

    steps: Any = Seeking(folder, keeps_open)
    order = torch.utils.data.RandomSampler(steps, num_samples=100 * len(steps))
    loader = torch.utils.data.DataLoader(
        steps, BATCH, sampler=order, num_workers=2, multiprocessing_context="fork"
    )
    return iter(loader).__next__


def races(data: Path) -> Iterator[tuple[str, str, Start, Start, int]]:
    photos = sorted(data.glob("photos/*/*.jpg"))[:EPISODES]
    for name, (codec, options) in CODECS.items():
        with tempfile.TemporaryDirectory() as root:
            folder = Path(root)
            for number, photo in enumerate(photos):
                write_episode(photo, folder / f"{number}.mp4", codec, options)
            for reference, keeps_open in ("PyAV", False), ("PyAV, files kept open", True):
                starts = partial(ours, folder), partial(theirs, folder, keeps_open)
                yield f"Three frames by time, {name}", reference, *starts, BATCH

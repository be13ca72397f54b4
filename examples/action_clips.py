"""Trains a small 3-D network to recognise actions in clips.

    python examples/action_clips.py [FOLDER]

FOLDER has a folder of videos for each class. Without it, videos of a pattern that moves in one of
four directions are made, which no single frame can tell apart. Needs PyAV and PyTorch.
"""

import argparse
import tempfile
from pathlib import Path

import av
import numpy as np
import torch
from torch import nn

from stoker import fn, pipeline_def
from stoker.plugin.pytorch import DALIGenericIterator

DIRECTIONS = {"down": (1, 0), "left": (0, -1), "right": (0, 1), "up": (-1, 0)}


def make_videos(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for name, (down, right) in DIRECTIONS.items():
        (folder / name).mkdir()
        for index in range(12):
            scene = rng.integers(0, 256, (8, 10, 1), np.uint8).repeat(8, 0).repeat(8, 1)
            with av.open(str(folder / name / f"{index}.mp4"), "w") as container:
                stream = container.add_stream("mpeg4", 30, height=64, width=80)
                for time in range(24):
                    pixels = np.roll(scene, (down * time, right * time), (0, 1)).repeat(3, 2)
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
                container.mux(stream.encode())


@pipeline_def(batch_size=16, num_threads=2, seed=0)
def clips(folder: Path, is_training: bool):
    frames, labels = fn.readers.video(
        name="reader",
        file_root=folder,
        sequence_length=4,
        frame_rate=15,
        clip_sampler="random" if is_training else "center",
        random_shuffle=is_training,
        pad_sequences=True,
    )
    if is_training:
        frames = fn.random_resized_crop(frames, size=32, random_area=[0.5, 1])
    else:
        frames = fn.crop(fn.resize(frames, resize_shorter=36), crop=[32, 32])
    return fn.crop_mirror_normalize(frames, mean=128, std=64, output_layout="CFHW"), labels


def train(folder: Path, epochs: int) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv3d(3, 32, 3),
        nn.ReLU(),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.BatchNorm1d(32, momentum=0.5),
        nn.Linear(32, sum(path.is_dir() for path in folder.iterdir())),
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    training, checking = (
        DALIGenericIterator(
            clips(folder, is_training), ["clips", "labels"], reader_name="reader", auto_reset=True
        )
        for is_training in (True, False)
    )
    for epoch in range(epochs):
        model.train()
        for (batch,) in training:
            loss = nn.functional.cross_entropy(model(batch["clips"]), batch["labels"][:, 0].long())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            hits = [model(b["clips"]).argmax(1) == b["labels"][:, 0] for (b,) in checking]
        print(f"epoch {epoch}: on the middle clips, accuracy {torch.cat(hits).float().mean():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Trains a small network on clips of videos.")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--epochs", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.folder is None:
            make_videos(Path(temporary))
        train(arguments.folder or Path(temporary), arguments.epochs)

"""Trains a small 3D network to segment volumes, on patches that are read straight from disk.

    python examples/segment_volumes.py [FOLDER] [--epochs N]

FOLDER has pairs of files: NAME_x.npy, a float32 scan, and NAME_y.npy, its uint8 mask of 0 and 1.
Both have the axes D, H, W. Without it, the network learns to find balls that this script draws.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import stoker
from stoker import fn

PATCH = [16, 16, 16]


@stoker.pipeline_def
def segmentation_pipeline(folder):
    # Readers with as many files and the same seed shuffle alike, so the pairs stay together.
    paired = {"file_root": folder, "random_shuffle": True, "seed": 1}
    scans = fn.readers.numpy(file_filter="*_x.npy", **paired)
    masks = fn.readers.numpy(file_filter="*_y.npy", **paired)
    room = scans.shape(dtype=stoker.types.FLOAT) - np.float32(PATCH)
    start = fn.cast(room * fn.random.uniform(range=[0, 1], shape=[3]), dtype=stoker.types.INT32)
    flips = {axis: fn.random.coin_flip() for axis in ("horizontal", "vertical", "depthwise")}

    def patch(volumes):
        # The crop moves into the read, so the rest of the file is never loaded.
        volumes = fn.slice(volumes, start=start, shape=PATCH, axes=[0, 1, 2])
        return fn.flip(fn.reshape(volumes, shape=[1, *PATCH], layout="CDHW"), **flips)

    scans = fn.noise.gaussian(patch(scans), stddev=0.1) * fn.random.uniform(range=[0.8, 1.2])
    return scans, patch(masks)


def train(folder, epochs):
    pipeline = segmentation_pipeline(folder, batch_size=4, num_threads=2, seed=0)
    loader = stoker.Loader(pipeline, framework="torch")
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv3d(1, 8, 3, padding=1), nn.BatchNorm3d(8), nn.ReLU(), nn.Conv3d(8, 2, 1)
    )
    optimiser = torch.optim.Adam(model.parameters(), 2e-2)
    for epoch in range(epochs):
        total = 0.0
        for scans, masks in loader:
            loss = nn.functional.cross_entropy(model(scans), masks[:, 0].long())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.3f}")


def draw_balls(folder, count=24):
    rng = np.random.default_rng(0)
    for number in range(count):
        points = np.moveaxis(np.indices(rng.integers(24, 32, 3)), 0, -1)
        mask = np.linalg.norm(points - rng.uniform(6, 20, 3), axis=-1) < rng.uniform(7, 11)
        np.save(folder / f"{number:02}_x.npy", rng.normal(mask, 0.4).astype(np.float32))
        np.save(folder / f"{number:02}_y.npy", mask.astype(np.uint8))
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        train(options.folder or draw_balls(Path(scratch)), options.epochs)


if __name__ == "__main__":
    main()

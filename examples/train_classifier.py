"""Trains a small PyTorch network on images that stoker reads, decodes and augments.

    python examples/train_classifier.py [FOLDER] [--epochs N]

FOLDER has a subfolder of images for each class. Without it, the network learns to tell apart
patterns that this script draws.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from stoker import fn, pipeline_def
from stoker.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy


@pipeline_def
def training_pipeline(folder):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="files")
    images = fn.decoders.image_random_crop(files, random_area=[0.3, 1.0])
    images = fn.resize(images, size=[48, 48])
    images = fn.crop_mirror_normalize(images, mean=128.0, std=64.0, mirror=fn.random.coin_flip())
    return images, labels


def network(classes):
    layers = []
    for inputs, outputs in (3, 16), (16, 32), (32, 64):
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train(folder, epochs, batch_size):
    loader = DALIClassificationIterator(
        training_pipeline(folder, batch_size=batch_size, num_threads=2, seed=0),
        reader_name="files",
        last_batch_policy=LastBatchPolicy.PARTIAL,
        auto_reset=True,
    )
    torch.manual_seed(0)
    model = network(classes=max(1, sum(path.is_dir() for path in folder.iterdir())))
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)

    for epoch in range(1, epochs + 1):
        total_loss = correct = seen = 0
        for (batch,) in loader:  # one dict for each pipeline
            images, labels = batch["data"], batch["label"].squeeze(1).long()
            scores = model(images)
            loss = nn.functional.cross_entropy(scores, labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

            total_loss += loss.item() * len(labels)
            correct += (scores.argmax(1) == labels).sum().item()
            seen += len(labels)
        print(f"epoch {epoch}: loss {total_loss / seen:.3f}, accuracy {correct / seen:.0%}")


def draw_patterns(folder):
    """Saves noisy patterns of any two colours, so that only their form tells the class."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:96, :96, :1][:2]
    for number in range(80):
        period, colours = rng.integers(4, 10), rng.uniform(0, 255, (2, 3))
        rows, columns = y // period % 2, x // period % 2
        for name, mask in {"rows": rows, "columns": columns, "checks": rows ^ columns}.items():
            pixels = np.where(mask, *colours) + rng.normal(0, 10, (96, 96, 3))
            (folder / name).mkdir(exist_ok=True)
            picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            picture.save(folder / name / f"{number}.jpg")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="a subfolder of images for each class")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--batch-size", type=int, default=32)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or draw_patterns(Path(scratch))
        train(folder, arguments.epochs, arguments.batch_size)


if __name__ == "__main__":
    main()

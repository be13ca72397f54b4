"""Fine-tunes a pretrained ResNet-18 with each DataLoader, and compares the accuracies.

Each photograph is a class. Training crops come from its left three fifths, and the crops that are
scored from the rest. The weights are downloaded from Hugging Face.
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import create_transform
from torchvision.datasets import ImageFolder

import stoker

SIDE, CROPS, BATCH_SIZE = 96, 12, 32


def write_crops(photos: Path, folder: Path) -> None:
    rng = np.random.default_rng(0)
    for number, path in enumerate(sorted(photos.glob("*/*"))):
        photo = Image.open(path).convert("RGB")
        side = min(photo.width * 3 // 10, photo.height)
        for split, first, end in ("train", 0, 0.6), ("test", 0.6, 1):
            (own := folder / split / f"{number:03}").mkdir(parents=True)
            for crop in range(CROPS):
                left = rng.uniform(first * photo.width, end * photo.width - side)
                top = rng.uniform(0, photo.height - side)
                box = left, top, left + side, top + side
                photo.resize((160, 160), box=box).save(own / f"{crop}.jpg", quality=92)


def accuracy(cls: Any, folder: Path, seed: int, epochs: int) -> float:
    torch.manual_seed(seed)
    augment = create_transform(
        SIDE,
        is_training=True,
        scale=(0.3, 1),
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    train = ImageFolder(folder / "train", augment)
    test = ImageFolder(folder / "test", create_transform(SIDE, interpolation="bicubic"))
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(train.classes))
    loader = cls(train, BATCH_SIZE, shuffle=True, num_workers=1, drop_last=True)
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimiser.step()
            schedule.step()
    with torch.inference_mode():
        hits = [model.eval()(images).argmax(1) == labels for images, labels in cls(test, 64)]
    return torch.cat(hits).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fine_tuning", description=__doc__)
    parser.add_argument("folder", type=Path, help="folders of photographs")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    print("| loader | mean accuracy | standard deviation | each seed |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        write_crops(options.folder, Path(scratch))
        for name, cls in ("PyTorch", torch.utils.data.DataLoader), ("stoker", stoker.DataLoader):
            scores = [
                100 * accuracy(cls, Path(scratch), seed, options.epochs)
                for seed in range(options.seeds)
            ]
            spread = f"{statistics.fmean(scores):.1f}% | {statistics.stdev(scores):.1f}"
            print(f"| {name} | {spread} | {', '.join(f'{it:.1f}' for it in scores)} |", flush=True)


if __name__ == "__main__":
    main()

"""Races stoker.DataLoader against PyTorch's, on the same data sets and with two workers each."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from timm.data import create_transform
from torchvision.datasets import ImageFolder
from torchvision.transforms import InterpolationMode, v2

import stoker
from benchmarks import race
from benchmarks.workloads import Workload

WORKERS = 2
NORMALISE = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
]
TRAIN = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), *NORMALISE])
EVALUATE = v2.Compose([v2.Resize(256), v2.CenterCrop(224), *NORMALISE])


def view(side: int, scale: tuple[float, float], blur: float, solarize: float = 0.0) -> Any:
    steps = [
        v2.RandomResizedCrop(side, scale, interpolation=InterpolationMode.BICUBIC),
        v2.RandomHorizontalFlip(),
        v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        v2.RandomGrayscale(0.2),
        v2.RandomApply([v2.GaussianBlur(9, (0.1, 2.0))], blur),
        *([v2.RandomSolarize(128, solarize)] if solarize else []),
    ]
    return v2.Compose([*steps, *NORMALISE])


class Views:
    """DINO's two large views and six small ones."""

    def __init__(self) -> None:
        self.large = view(224, (0.4, 1), 1.0), view(224, (0.4, 1), 0.1, 0.2)
        self.small = view(96, (0.05, 0.4), 0.5)

    def __call__(self, image: Image.Image) -> list[torch.Tensor]:
        return [it(image) for it in self.large] + [self.small(image) for _ in range(6)]


class HandWritten(torch.utils.data.Dataset[Any]):
    def __init__(self, root: Path, transform: Any, decodes: bool = False) -> None:
        """With `decodes`, Pillow must decode each file, since the pixels are read here."""
        self.paths, self.transform, self.decodes = sorted(root.glob("*/*")), transform, decodes

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> dict[str, Any]:
        image = Image.open(self.paths[index])
        if self.decodes:
            image.load()
        return {"image": self.transform(image.convert("RGB")), "label": index % 16}


def by_hand(image: Image.Image) -> torch.Tensor:
    return torch.from_numpy(np.asarray(image.resize((224, 224)), np.float32) / 255)


TIMM = create_transform(
    224,
    is_training=True,
    auto_augment="rand-m9-mstd0.5-inc1",
    interpolation="bicubic",
    re_prob=0.25,
    re_mode="pixel",
)
JITTERED = view(224, (0.08, 1), 0.5)
# The data set, and the batch size.
RECIPES: dict[str, tuple[Callable[[Path], Any], int]] = {
    "train": (partial(ImageFolder, transform=TRAIN), 64),
    "evaluate": (partial(ImageFolder, transform=EVALUATE), 64),
    "timm": (partial(ImageFolder, transform=TIMM), 64),
    "dino": (partial(ImageFolder, transform=Views()), 32),
    "hand_written": (partial(HandWritten, transform=JITTERED), 32),
    "hand_decoded": (partial(HandWritten, transform=JITTERED, decodes=True), 32),
    "untranslatable": (partial(HandWritten, transform=by_hand), 32),
}


def loader_of(cls: Any, make: Callable[[Path], Any]) -> race.Loader:
    def start(workload: Workload, data: Path) -> Callable[[], object]:
        dataset = make(workload.root(data))
        endless = torch.utils.data.RandomSampler(dataset, num_samples=1 << 30)
        loader = cls(dataset, workload.batch_size, sampler=endless, num_workers=WORKERS)
        return iter(loader).__next__

    return start


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.dataloader", description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders, or `small` with them")
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=24, help="timed in each round")
    options = parser.parse_args()
    print(
        "| recipe | stoker, samples/s | PyTorch, samples/s | ratio | range |\n|---|--:|--:|--:|--:|"
    )
    for name in options.only:
        make, batch_size = RECIPES[name]
        workload = Workload(lambda *_: None, batch_size=batch_size)
        ours = loader_of(partial(stoker.DataLoader, num_threads=WORKERS), make)
        theirs = loader_of(torch.utils.data.DataLoader, make)
        result = race.race(ours, theirs, workload, options.folder, options.rounds, options.batches)
        print(
            f"| `{name}` | {result.ours:,.0f} | {result.theirs:,.0f} | {result.summary} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""Generated photographs, for measuring where there is no data set."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from stoker._util.cores import usable_cores
from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings

_IMAGES_FOR_A_SCENE, _CLASSES = 128, 16


def scene(rng: np.random.Generator) -> Image.Image:
    """Noise whose detail falls off with its scale, as a photograph's does."""
    size = 1280, 853
    total = np.zeros((*size[::-1], 3), np.float32)
    for cell, strength in ((200, 45), (50, 25), (12, 12), (3, 6), (1, 2)):
        shape = size[1] // cell + 1, size[0] // cell + 1
        layer = rng.normal(0, strength, (*shape, 1)) + rng.normal(0, strength / 3, (*shape, 3))
        image = Image.fromarray((layer + 128).clip(0, 255).astype(np.uint8))
        total += np.asarray(image.resize(size, Image.Resampling.BICUBIC)) - np.float32(128)
    return Image.fromarray((total + 128).clip(0, 255).astype(np.uint8))


def folder(settings: Settings, results: Results) -> Path:
    """Returns the user's JPEGs, or ones like ImageNet's: 500 pixels long, and mostly 4:4:4."""
    root = settings.data or settings.scratch / "photos"
    if not root.exists():
        count, unfinished = settings.sizes.images, settings.scratch / "unfinished"

        def write(first: int) -> None:
            _write(unfinished, range(first, min(first + _IMAGES_FOR_A_SCENE, count)))

        with ThreadPoolExecutor(usable_cores()) as threads:
            list(threads.map(write, range(0, count, _IMAGES_FOR_A_SCENE)))
        unfinished.rename(root)
    sizes = [os.path.getsize(path) for path in root.glob("*/*") if path.is_file()]
    if not sizes:
        raise ValueError(f"{root} has no files in class folders")
    source = "generated JPEGs" if settings.data is None else "files from `--data`"
    results.note(f"The data is {len(sizes):,} {source}, of {np.mean(sizes) / 1000:.0f} KB each.")
    return root


def _write(root: Path, numbers: range) -> None:
    whole = scene(rng := np.random.default_rng(numbers[0]))
    for number in numbers:
        left, top = rng.integers(0, 64, 2).tolist()
        size = (333, 500) if number % 5 == 0 else (500, 375)
        image = whole.resize(size, box=(left, top, *whole.size))
        (parent := root / f"{number % _CLASSES:02}").mkdir(parents=True, exist_ok=True)
        image.save(parent / f"{number}.jpg", quality=96, subsampling=0 if number % 4 else 2)

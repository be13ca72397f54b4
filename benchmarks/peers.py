"""`train` as other loaders would do it, each in its fastest ordinary way."""

import itertools
import random
import tarfile
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.workloads import MEAN, STD, Workload

SIDE = 224


def _endless(loader: Any) -> Callable[[], object]:
    return itertools.chain.from_iterable(itertools.repeat(loader)).__next__


def torchvision_train(workload: Workload, data: Path) -> Callable[[], object]:
    import torch
    from torchvision import datasets
    from torchvision.transforms import v2

    steps = [
        v2.RandomResizedCrop(SIDE),
        v2.RandomHorizontalFlip(),
        v2.ToImage(),
        v2.ToDtype(torch.float32),
        v2.Normalize(MEAN, STD),
    ]
    loader = torch.utils.data.DataLoader(
        datasets.ImageFolder(workload.root(data), v2.Compose(steps)),
        workload.batch_size,
        shuffle=True,
        drop_last=True,
        num_workers=workload.threads,
        persistent_workers=True,
    )
    return _endless(loader)


def random_window(height: int, width: int, rng: random.Random) -> tuple[int, int, int, int]:
    """Top, left, height and width, distributed as in `train`."""
    for _ in range(100):
        area, ratio = rng.uniform(0.08, 1) * height * width, (4 / 3) ** rng.uniform(-1, 1)
        down, across = round((area / ratio) ** 0.5), round((area * ratio) ** 0.5)
        if 0 < down <= height and 0 < across <= width:
            return rng.randint(0, height - down), rng.randint(0, width - across), down, across
    return 0, 0, height, width


def opencv_train(workload: Workload, data: Path) -> Callable[[], object]:
    """Threads over OpenCV, whose decoder is libjpeg-turbo. Its resize does not antialias."""
    import cv2

    cv2.setNumThreads(0)
    files, rng = sorted(workload.root(data).glob("*/*")), random.Random(0)
    levels = [
        np.float32((np.arange(256) - mean) / std) for mean, std in zip(MEAN, STD, strict=True)
    ]

    def load(output: np.ndarray) -> None:
        image = cv2.imdecode(np.fromfile(rng.choice(files), np.uint8), cv2.IMREAD_COLOR_RGB)
        top, left, height, width = random_window(*image.shape[:2], rng)
        image = cv2.resize(image[top : top + height, left : left + width], (SIDE, SIDE))
        planes = cv2.split(cv2.flip(image, 1) if rng.random() < 0.5 else image)
        for plane, table, target in zip(planes, levels, output, strict=True):
            cv2.LUT(plane, table, target)

    def batches() -> Iterator[np.ndarray]:
        queue: deque[Any] = deque()
        with ThreadPoolExecutor(workload.threads) as pool:
            for batch in itertools.cycle(np.empty((3, workload.batch_size, 3, SIDE, SIDE), "f4")):
                queue.append((batch, pool.map(load, batch)))
                if len(queue) > 2:
                    ready, samples = queue.popleft()
                    list(samples)
                    yield ready

    return batches().__next__


@cache
def _ffcv_file(root: Path) -> tuple[str, object]:
    """The same JPEGs, byte for byte, in FFCV's container; and what keeps that file."""
    from ffcv.fields import IntField, RGBImageField
    from ffcv.writer import DatasetWriter

    class Unchanged(RGBImageField):
        def encode(self, destination: Any, path: Path, malloc: Any) -> None:
            with Image.open(path) as image:
                destination["width"], destination["height"] = image.size
            destination["data_ptr"], storage = malloc(path.stat().st_size)
            destination["mode"], storage[:] = 0, np.fromfile(path, np.uint8)

    folder = tempfile.TemporaryDirectory()
    path = f"{folder.name}/train.beton"
    writer = DatasetWriter(path, {"image": Unchanged(), "label": IntField()}, num_workers=1)
    writer.from_indexed_dataset([(file, 0) for file in sorted(root.glob("*/*"))])
    return path, folder


def ffcv_train(workload: Workload, data: Path) -> Callable[[], object]:
    """FFCV decodes with libjpeg-turbo's fast, inexact transform."""
    from ffcv import transforms
    from ffcv.fields import RGBImageField, decoders
    from ffcv.loader import Loader, OrderOption

    steps = [
        decoders.RandomResizedCropRGBImageDecoder((SIDE, SIDE)),
        transforms.RandomHorizontalFlip(),
        transforms.NormalizeImage(np.array(MEAN), np.array(STD), np.float32),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
    ]
    loader = Loader(
        _ffcv_file(workload.root(data))[0],
        workload.batch_size,
        workload.threads,
        order=OrderOption.RANDOM,
        pipelines={"image": steps, "label": [decoders.IntDecoder(), transforms.ToTensor()]},
        custom_fields={"image": RGBImageField},
    )
    return _endless(loader)


@cache
def _tar_file(root: Path) -> tuple[str, object]:
    """The same JPEGs in a tar; and what keeps that file."""
    folder = tempfile.TemporaryDirectory()
    with tarfile.open(path := f"{folder.name}/train.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for number, file in enumerate(sorted(root.glob("*/*"))):
            tar.add(file, f"{number}.jpg")
    return path, folder


def turboloader_train(workload: Workload, data: Path) -> Callable[[], object]:
    """TurboLoader's pool takes all cores. By default, its resize does not antialias."""
    import turboloader

    loader = turboloader.DataLoader(
        _tar_file(workload.root(data))[0],
        workload.batch_size,
        workload.threads,
        shuffle=True,
        transform=turboloader.ImageNetNormalize(),
        image_size=SIDE,
        output_format="pytorch",
        drop_last=True,
        train_aug=True,
    )
    return _endless(loader)


PEERS = {
    "torchvision": torchvision_train,
    "ffcv": ffcv_train,
    "cv2": opencv_train,
    "turboloader": turboloader_train,
}

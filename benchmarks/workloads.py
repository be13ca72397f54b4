"""The graphs that are raced. The same text runs on stoker and on DALI."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MEAN = [0.485 * 255, 0.456 * 255, 0.406 * 255]
STD = [0.229 * 255, 0.224 * 255, 0.225 * 255]


def random_crops(lib: Any, root: Path, size: int = 224, **resizing: Any) -> tuple[Any, Any]:
    fn = lib.fn
    jpegs, labels = fn.readers.file(file_root=str(root), random_shuffle=True)
    images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0], num_attempts=100)
    return fn.resize(images, size=[size, size], **resizing), labels


def normalized(lib: Any, images: Any, **writing: Any) -> Any:
    mirror = lib.fn.random.coin_flip()
    return lib.fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=mirror, **writing)


def train(lib: Any, root: Path) -> tuple[Any, Any]:
    images, labels = random_crops(lib, root)
    return normalized(lib, images), labels


def train_dynamic(ndd: Any, root: Path, batch_size: int, capture: bool) -> Iterator[Any]:
    """`train` in dynamic mode, epoch after epoch."""
    reader = ndd.readers.File(file_root=str(root), random_shuffle=True)
    while True:
        for jpegs, labels in reader.next_epoch(batch_size=batch_size, capture=capture):
            images = ndd.decoders.image_random_crop(
                jpegs, random_area=[0.08, 1.0], num_attempts=100
            )
            images = ndd.resize(images, size=[224, 224])
            mirror = ndd.random.coin_flip(batch_size=batch_size)
            output = ndd.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=mirror)
            yield output.evaluate(), labels


def validate(lib: Any, root: Path) -> tuple[Any, Any]:
    fn = lib.fn
    jpegs, labels = fn.readers.file(file_root=str(root))
    images = fn.resize(fn.decoders.image(jpegs), resize_shorter=256)
    return fn.crop_mirror_normalize(images, crop=(224, 224), mean=MEAN, std=STD), labels


def cubic_half(lib: Any, root: Path) -> tuple[Any, Any]:
    images, labels = random_crops(lib, root, 299, interp_type=lib.types.INTERP_CUBIC)
    return normalized(lib, images, dtype=lib.types.FLOAT16, output_layout="HWC"), labels


def lanczos_bytes(lib: Any, root: Path) -> tuple[Any, Any]:
    jpegs, labels = lib.fn.readers.file(file_root=str(root), random_shuffle=True)
    images = lib.fn.random_resized_crop(
        lib.fn.decoders.image(jpegs), size=160, interp_type=lib.types.INTERP_LANCZOS3
    )
    return lib.fn.flip(images, horizontal=lib.fn.random.coin_flip()), labels


def four_channels(lib: Any, root: Path) -> tuple[Any, Any]:
    images, labels = random_crops(lib, root)
    writing = {"dtype": lib.types.FLOAT16, "output_layout": "HWC", "pad_output": True}
    return normalized(lib, images, **writing), labels


@dataclass(frozen=True)
class Workload:
    graph: Callable[[Any, Path], Any]
    images: str = "small"
    batch_size: int = 64
    threads: int = 2
    beside_busy_thread: bool = False

    def pipeline(self, lib: Any, data: Path) -> Any:
        """`data` has the folders `small` and `large`, or is itself a folder of classes."""
        define = lib.pipeline_def(lambda: self.graph(lib, self.root(data)))
        return define(batch_size=self.batch_size, num_threads=self.threads, device_id=None)

    def root(self, data: Path) -> Path:
        has_both = (data / "small").is_dir() and (data / "large").is_dir()
        return data / self.images if has_both else data


WORKLOADS = {
    "train": Workload(train),
    "validate": Workload(validate),
    "train_large": Workload(train, "large", 32),
    "train_busy": Workload(train, threads=1, beside_busy_thread=True),
    "cubic_half": Workload(cubic_half),
    "lanczos_bytes": Workload(lanczos_bytes),
    "four_channels": Workload(four_channels),
}

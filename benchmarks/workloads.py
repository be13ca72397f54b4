"""The graphs that are raced. The same text runs on stoker and on DALI."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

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
    capturing = {"capture": True} if capture else {}
    while True:
        for jpegs, labels in reader.next_epoch(batch_size=batch_size, **capturing):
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


def decode(lib: Any, root: Path) -> tuple[Any, Any]:
    jpegs, labels = lib.fn.readers.file(file_root=str(root))
    return lib.fn.decoders.image(jpegs), labels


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


def auto_augment(lib: Any, root: Path) -> Any:
    policies = importlib.import_module(f"{lib.__name__}.auto_aug.auto_augment")
    images, labels = random_crops(lib, root)
    return normalized(lib, policies.auto_augment_image_net(images, shape=[224, 224])), labels


def two_views(lib: Any, root: Path) -> Any:
    fn = lib.fn
    jpegs, _ = fn.readers.file(file_root=str(root), random_shuffle=True)
    images = fn.decoders.image(jpegs)
    views = []
    for _ in range(2):
        view = fn.color_twist(
            fn.random_resized_crop(images, size=[224, 224]),
            brightness=fn.random.uniform(range=[0.6, 1.4]),
            contrast=fn.random.uniform(range=[0.6, 1.4]),
            saturation=fn.random.uniform(range=[0.8, 1.2]),
            hue=fn.random.uniform(range=[-36, 36]),
        )
        view = fn.gaussian_blur(view, window_size=23, sigma=fn.random.uniform(range=[0.1, 2.0]))
        views.append(normalized(lib, view))
    return tuple(views)


def detection(lib: Any, root: Path) -> Any:
    fn = lib.fn
    jpegs, boxes, labels = fn.readers.coco(
        file_root=str(root),
        annotations_file=str(root.parent / "boxes.json"),
        ratio=True,
        ltrb=True,
        random_shuffle=True,
    )
    begin, size, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        aspect_ratio=[0.5, 2.0],
        thresholds=[0, 0.1, 0.3, 0.5],
        scaling=[0.3, 1.0],
        bbox_layout="xyXY",
        num_attempts=50,
    )
    images = fn.resize(fn.decoders.image_slice(jpegs, begin, size), size=[300, 300])
    images = fn.hsv(
        images,
        hue=fn.random.uniform(range=[-18, 18]),
        saturation=fn.random.uniform(range=[0.5, 1.5]),
    )
    images = fn.brightness_contrast(images, brightness=fn.random.uniform(range=[0.875, 1.125]))
    flip = fn.random.coin_flip()
    corners = np.random.default_rng(0).uniform(0, 0.5, (8732, 4)) + np.array([0, 0, 0.5, 0.5])
    boxes, labels = fn.box_encoder(
        fn.bb_flip(boxes, ltrb=True, horizontal=flip), labels, anchors=corners.ravel().tolist()
    )
    return fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=flip), boxes, labels


def speech(lib: Any, root: Path) -> Any:
    fn = lib.fn
    files = [str(path) for path in sorted(root.glob("*.flac"))] * 16
    encoded, _ = fn.readers.file(files=files, random_shuffle=True)
    rate = 16000 * fn.random.uniform(range=[0.85, 1.15])
    audio, _ = fn.decoders.audio(encoded, sample_rate=rate, downmix=True, dtype=lib.types.FLOAT)
    power = fn.spectrogram(
        fn.preemphasis_filter(audio), nfft=512, window_length=400, window_step=160
    )
    mel = fn.to_decibels(fn.mel_filter_bank(power, sample_rate=16000, nfilter=80), reference=1.0)
    return fn.pad(fn.normalize(mel, axes=[1]))


def volumes(lib: Any, root: Path) -> Any:
    fn = lib.fn
    scans = fn.reshape(fn.readers.numpy(file_root=str(root)), layout="DHWC")
    position = {f"crop_pos_{axis}": fn.random.uniform(range=[0, 1]) for axis in "xyz"}
    scans = fn.crop(scans, crop=[96, 96, 96], **position)
    scans = fn.flip(scans, horizontal=fn.random.coin_flip(), depthwise=fn.random.coin_flip())
    scans = fn.gaussian_blur(scans, sigma=fn.random.uniform(range=[0.5, 1.5]))
    return fn.noise.gaussian(scans, stddev=0.1) * fn.random.uniform(range=[0.7, 1.3])


def train_tiny(lib: Any, root: Path, size: int = 64) -> Any:
    images, labels = random_crops(lib, root, size)
    return normalized(lib, images), labels


def video(lib: Any, root: Path) -> Any:
    files = [str(path) for path in sorted(root.iterdir())]
    clips = lib.fn.experimental.readers.video(
        filenames=files, sequence_length=16, stride=2, random_shuffle=True, initial_fill=8
    )
    clips = lib.fn.resize(clips, resize_shorter=256)
    return lib.fn.crop_mirror_normalize(
        clips, crop=(224, 224), mean=MEAN, std=STD, output_layout="CFHW"
    )


def branches(lib: Any, root: Path) -> Any:
    fn = lib.fn
    jpegs, labels = fn.readers.file(file_root=str(root), random_shuffle=True)
    images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0], num_attempts=100)
    images = fn.resize(images, size=[224, 224])
    if fn.random.coin_flip(probability=0.8):
        brightness, saturation = (fn.random.uniform(range=[0.6, 1.4]) for _ in range(2))
        images = fn.color_twist(images, brightness=brightness, saturation=saturation)
    if fn.random.coin_flip(probability=0.2):
        images = fn.saturation(images, saturation=0.0)
    if fn.random.coin_flip():
        images = fn.gaussian_blur(images, sigma=fn.random.uniform(range=[0.1, 2.0]))
    else:
        angle = fn.random.uniform(range=[-10, 10])
        images = fn.rotate(images, angle=angle, keep_size=True, fill_value=0)
    if fn.random.coin_flip(probability=0.25):
        anchor = fn.random.uniform(range=[0, 150], shape=[2])
        images = fn.erase(images, anchor=anchor, shape=[60, 60], axis_names="HW")
    return normalized(lib, images), labels


@dataclass(frozen=True)
class Workload:
    graph: Callable[[Any, Path], Any]
    folder: str = "small"
    batch_size: int = 64
    threads: int = 2
    beside_busy_thread: bool = False

    def pipeline(self, lib: Any, data: Path) -> Any:
        """`data` has the folders `small` and `large`, or is itself a folder of classes."""
        define = lib.pipeline_def(
            lambda: self.graph(lib, self.root(data)),
            enable_conditionals=self.graph in (auto_augment, branches),
        )
        return define(batch_size=self.batch_size, num_threads=self.threads, device_id=None)

    def has_data(self, data: Path) -> bool:
        if self.graph is detection:
            return (data / "boxes.json").exists()
        return self.folder in ("small", "large") or (data / self.folder).is_dir()

    def root(self, data: Path) -> Path:
        has_both = (data / "small").is_dir() and (data / "large").is_dir()
        return data / self.folder if has_both else data


WORKLOADS = {
    "train": Workload(train),
    "validate": Workload(validate),
    "train_large": Workload(train, "large", 32),
    "train_busy": Workload(train, threads=1, beside_busy_thread=True),
    "decode": Workload(decode),
    "train_progressive": Workload(train),
    "cubic_half": Workload(cubic_half),
    "lanczos_bytes": Workload(lanczos_bytes),
    "four_channels": Workload(four_channels),
    "auto_augment": Workload(auto_augment),
    "branches": Workload(branches, batch_size=48),
    "train_tiny": Workload(train_tiny, "tiny", 256),
    "train_png": Workload(train, "png", 32),
    "train_png_opencv": Workload(train, "png_opencv", 32),
    "train_tiny_png": Workload(partial(train_tiny, size=32), "tiny_png", 256),
    "train_webp": Workload(train, "webp", 32),
    "two_views": Workload(two_views, batch_size=32),
    "detection": Workload(detection, batch_size=32),
    "speech": Workload(speech, "speech", 32),
    "video": Workload(video, "videos", 2),
    "volumes": Workload(volumes, "volumes", 4),
}

"""Qwen2-VL's patches, from photographs at their own sizes."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision.datasets import ImageFolder
from transformers import Qwen2VLImageProcessor

import stoker
from stoker import fn

BATCH_SIZE = 8


def races(data: Path) -> Iterator[tuple[Any, ...]]:
    processor, root = Qwen2VLImageProcessor(), data / "photos"

    @stoker.pipeline_def(batch_size=BATCH_SIZE, num_threads=2)
    def patches() -> Any:
        images = fn.decoders.image(fn.readers.file(file_root=root, random_shuffle=True)[0])
        mean, std = (255 * np.array(it) for it in (processor.image_mean, processor.image_std))
        images = fn.crop_mirror_normalize(fn.resize_to_budget(images), mean=mean, std=std)
        return tuple(fn.patchify(images, patch_size=14, merge_size=2, temporal_patch_size=2))

    def collate(samples: list[Any]) -> Any:
        return dict(processor([image for image, _ in samples], return_tensors="pt"))

    def theirs() -> Callable[[], object]:
        endless = torch.utils.data.RandomSampler(photos := ImageFolder(root), num_samples=1 << 30)
        settings = {"sampler": endless, "num_workers": 2, "collate_fn": collate}
        return iter(torch.utils.data.DataLoader(photos, BATCH_SIZE, **settings)).__next__

    yield "Qwen2-VL's patches", "its image processor", lambda: patches().run, theirs, BATCH_SIZE

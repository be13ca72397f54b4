"""The pipeline that is measured, and how a rate is taken."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stoker import Pipeline, fn
from stoker._util.cores import usable_cores
from stoker.cli._gpu_report.settings import Sizes

MEAN = [0.485 * 255, 0.456 * 255, 0.406 * 255]
STD = [0.229 * 255, 0.224 * 255, 0.225 * 255]


def threads_beside_training() -> int:
    return max(usable_cores() - 2, 1)


def training(
    root: Path, sizes: Sizes, threads: int, load: float | None, depth: int = 3
) -> Pipeline:
    """Returns ImageNet's pipeline: on the GPU with that `hw_decoder_load`, or else on the CPU."""
    decoding: dict[str, Any] = {} if load is None else {"device": "mixed", "hw_decoder_load": load}
    # Without a JPEG engine the host decodes, which the counts of routes then show.
    with Pipeline(
        sizes.batch, threads, 0, seed=1, prefetch_queue_depth=depth, require_gpu=False
    ) as pipeline:
        files, labels = fn.readers.file(file_root=str(root), random_shuffle=True)
        images = fn.decoders.image_random_crop(
            files, random_area=[0.08, 1.0], num_attempts=100, **decoding
        )
        images = fn.resize(images, size=[sizes.side, sizes.side])
        images = fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=fn.random.coin_flip())
        pipeline.set_outputs(images, labels if load is None else labels.gpu())
    if load is not None and (placement := pipeline.placement()).device == "cpu":
        raise RuntimeError(f"there is no GPU: {placement.reason}")
    return pipeline


def timed(
    step: Callable[[], object], seconds: float, finish: Callable[[], object] = lambda: None
) -> tuple[int, float]:
    """Repeats a step for about that long, and returns the count and the time.

    `finish` waits for the work that the steps have queued.
    """
    finish()
    steps, began = 0, time.perf_counter()
    while not steps or time.perf_counter() - began < seconds:
        step()
        steps += 1
    finish()
    return steps, time.perf_counter() - began

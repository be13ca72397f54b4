"""Measures how much longer a training step of ResNet-50 takes with loading than without."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import torch
from torchvision import models

from stoker import Pipeline
from stoker.cli._gpu_report import photos
from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings
from stoker.cli._gpu_report.workload import threads_beside_training, timed, training

_SYNTHETIC = "synthetic, on the device"

Batches = Iterator[tuple[Any, Any]]


class _Trainer:
    def __init__(self, settings: Settings) -> None:
        self._sizes, self._device = settings.sizes, settings.torch_device
        torch.backends.cudnn.benchmark = True
        self._model = models.resnet50().to(self._device, memory_format=torch.channels_last)
        self._optimizer = torch.optim.SGD(self._model.parameters(), lr=0.001, momentum=0.9)

    def _step(self, images: Any, labels: Any) -> None:
        with torch.autocast(self._device, torch.bfloat16, enabled=self._device == "cuda"):
            scores = self._model(images.contiguous(memory_format=torch.channels_last))
            loss = torch.nn.functional.cross_entropy(scores, labels.flatten().long() % 1000)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()

    def milliseconds(self, batches: Batches) -> float:
        """Returns the time of a step."""
        for batch in itertools.islice(batches, self._sizes.warm_up):
            self._step(*batch)
        finish = getattr(torch, self._device).synchronize
        steps, seconds = timed(lambda: self._step(*next(batches)), 2 * self._sizes.seconds, finish)
        return 1000 * seconds / steps


def run(settings: Settings, results: Results) -> None:
    root, sizes, device = photos.folder(settings, results), settings.sizes, settings.torch_device
    results.note(f"A step has {sizes.batch} images, random weights, bfloat16 and channels last.")
    loads: dict[str, float | None] = {f"hw_decoder_load={it}": it for it in (0.65, 0.0, 1.0)}
    if settings.is_rehearsal:
        results.note("PyTorch cannot use the mock, so the model and the pipeline run on the CPU.")
        loads = {"the pipeline on the CPU": None}
    trainer, times = _Trainer(settings), defaultdict[str, list[float]](list)
    images = torch.randn(sizes.batch, 3, sizes.side, sizes.side, device=device)
    labels = torch.randint(16, (sizes.batch, 1), dtype=torch.int32, device=device)

    def measure(round_: int, data: str, batches: Batches) -> None:
        times[data].append(taken := trainer.milliseconds(batches))
        results.row("By round", {"round": round_, "data": data, "ms a step": taken})

    for round_ in range(1, sizes.rounds + 1):
        measure(round_, _SYNTHETIC, itertools.repeat((images, labels)))
        for name, load in loads.items():
            with (
                results.attempt(name),
                closing(training(root, sizes, threads_beside_training(), load)) as pipeline,
            ):
                measure(round_, name, _batches(pipeline, device))
                if round_ == 1 and (reason := pipeline.placement().reason):
                    results.note(f"With {name}, the host stood in: {reason}")
    medians = {name: statistics.median(found) for name, found in times.items() if found}
    for name, taken in medians.items():
        slowdown = f"{taken / medians[_SYNTHETIC] - 1:.1%}"
        results.row("Medians", {"data": name, "ms a step": taken, "slower by": slowdown})


def _batches(pipeline: Pipeline, device: str) -> Batches:
    """Yields what PyTorch's iterators do, with no end to the epoch."""
    stream = torch.cuda.current_stream() if device == "cuda" else None
    while True:
        images, labels = (torch.from_dlpack(it.as_tensor()) for it in pipeline.run(stream))
        yield images, labels

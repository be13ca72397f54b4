"""Measures the training pipeline on the CPU with more and more threads, beside DataLoader."""

import statistics
from contextlib import closing
from pathlib import Path

from stoker._util.cores import usable_cores
from stoker.cli._gpu_report import photos
from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings, Sizes
from stoker.cli._gpu_report.workload import MEAN, STD, timed, training

_BATCH = 64


def run(settings: Settings, results: Results) -> None:
    root, cores = photos.folder(settings, results), usable_cores()
    sizes = settings.sizes._replace(batch=min(settings.sizes.batch, _BATCH))
    results.note(f"A batch has {sizes.batch} images. Each figure is a median of {sizes.rounds}.")
    racers, alone = {"stoker": _stoker_rate, "DataLoader": _dataloader_rate}, dict[str, float]()
    for threads in sorted({*(count for count in (1, 2, 4, 8, 16) if count < cores), cores}):
        rates: dict[str, list[float]] = {name: [] for name in racers}
        for _ in range(sizes.rounds):
            for name in list(rates):
                earlier = rates.pop(name)  # so one that fails is not tried again
                with results.attempt(f"{name} with {threads}"):
                    rates[name] = [*earlier, racers[name](root, sizes, threads)]
        medians = {name: statistics.median(found) for name, found in rates.items()}
        cells: dict[str, float] = {"threads or workers": threads}
        for name, rate in medians.items():
            cells[f"{name}, images/s"] = rate
            cells[f"{name}'s speed-up"] = rate / alone.setdefault(name, rate)
        if len(medians) == len(racers):
            cells["ratio"] = medians["stoker"] / medians["DataLoader"]
        results.row("Scaling", cells)


def _stoker_rate(root: Path, sizes: Sizes, threads: int) -> float:
    with closing(training(root, sizes, threads, None)) as pipeline:
        for _ in range(sizes.warm_up):
            pipeline.run()
        batches, seconds = timed(pipeline.run, sizes.seconds)
    return batches * sizes.batch / seconds


def _dataloader_rate(root: Path, sizes: Sizes, workers: int) -> float:
    import torch
    from torchvision import datasets, transforms

    steps = [
        transforms.RandomResizedCrop(sizes.side),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([it / 255 for it in MEAN], [it / 255 for it in STD]),
    ]
    dataset = datasets.ImageFolder(root, transforms.Compose(steps))
    sampler = torch.utils.data.RandomSampler(dataset, replacement=True, num_samples=1 << 40)
    batches = iter(
        torch.utils.data.DataLoader(dataset, sizes.batch, sampler=sampler, num_workers=workers)
    )

    def lap() -> None:  # since the workers deliver in bursts
        for _ in range(workers):
            next(batches)

    for _ in range(3):
        lap()
    laps, seconds = timed(lap, sizes.seconds)
    return laps * workers * sizes.batch / seconds

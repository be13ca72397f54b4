"""Measures the training pipeline alone on the GPU, beside torchvision's decoding with nvJPEG."""

import itertools
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from stoker._core.kernel import Kernel
from stoker.cli._gpu_report import photos
from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings
from stoker.cli._gpu_report.workload import MEAN, STD, threads_beside_training, timed, training
from stoker.pipeline._pipeline import handle_of

_LOADS = 0.65, 0.0, 0.25, 0.45, 0.85, 1.0
_PEER = "torchvision"


def run(settings: Settings, results: Results) -> None:
    root, sizes, threads = (
        photos.folder(settings, results),
        settings.sizes,
        threads_beside_training(),
    )
    results.note(f"A batch has {sizes.batch} images, and stoker has {threads} threads.")
    if settings.is_rehearsal:
        results.note("torchvision runs on the CPU.")
    with results.attempt("timing the kernels"):
        _time_kernels(root, settings, results)
    rates: dict[float | str, list[float]] = defaultdict(list)
    for round_ in range(1, sizes.rounds + 1):
        for load in _LOADS:
            with results.attempt(f"hw_decoder_load={load}"):
                cells = _time_pipeline(root, settings, load)
                results.row("stoker, by round", {"round": round_, "hw_decoder_load": load} | cells)
                rates[load].append(cells["images/s"])
        with results.attempt(_PEER):
            rates[_PEER].append(rate := _time_torchvision(root, settings))
            results.row("torchvision, by round", {"round": round_, "images/s": rate})
    medians = {name: statistics.median(found) for name, found in rates.items() if found}
    for load in sorted(filter(medians.__contains__, _LOADS)):
        cells = {"hw_decoder_load": load, "images/s": medians[load]}
        if _PEER in medians:
            cells |= {"torchvision's": medians[_PEER], "ratio": medians[load] / medians[_PEER]}
        results.row("Medians", cells)


def _time_pipeline(root: Path, settings: Settings, load: float) -> dict[str, Any]:
    import cupy

    sizes, stream = settings.sizes, cupy.cuda.Stream(non_blocking=True)
    others = set(threading.enumerate()) - {threading.current_thread()}  # which may be ending
    with closing(training(root, sizes, threads_beside_training(), load)) as pipeline:
        for _ in range(sizes.warm_up):
            pipeline.run(stream)
        pipeline.stats(reset=True)
        before = _processor_seconds(others)
        batches, seconds = timed(lambda: pipeline.run(stream), sizes.seconds, stream.synchronize)
        used, stats, placement = _processor_seconds(others), pipeline.stats(), pipeline.placement()
    planning = stats.scheduling + sum(operator.planning for operator in stats.operators)
    routes = placement.routes.values()
    made, total = sum(it.gpu for it in routes), sum(it.gpu + it.host + it.refused for it in routes)
    return {
        "images/s": batches * sizes.batch / seconds,
        "decoded by the GPU": f"{made / max(total, 1):.0%}",
        "refused": sum(route.refused for route in routes),
        "planning, ms a batch": 1000 * planning / batches,
        # These include the time in CUDA's libraries, so their sum bounds Python's from above.
        **{f"{name}, CPU ms": 1000 * (used[name] - before[name]) / batches for name in used},
        "workers busy": f"{stats.worker_load:.0%}",
        "fallback": placement.reason or "",
    }


def _processor_seconds(others: set[threading.Thread]) -> dict[str, float]:
    """Returns the processor time of each thread that runs Python for a batch."""
    names = {"MainThread": "consumer", "stoker-planner": "planner", "stoker-launcher": "launcher"}
    seconds = dict.fromkeys(names.values(), 0.0)
    for thread in set(threading.enumerate()) - others:
        if thread.name in names and thread.ident is not None:
            clock = time.pthread_getcpuclockid(thread.ident)
            seconds[names[thread.name]] += time.clock_gettime(clock)
    return seconds


def _time_kernels(root: Path, settings: Settings, results: Results) -> None:
    """Times each launch between two events, in a pipeline of its own."""
    import cupy

    sizes, repeats = settings.sizes, 1 if settings.is_rehearsal else 5
    events: dict[str, list[tuple[Any, Any]]] = defaultdict(list)
    with closing(training(root, sizes, threads_beside_training(), 0, depth=1)) as pipeline:
        gpu = handle_of(pipeline).program.gpu
        assert gpu is not None
        driver, launch = gpu.driver, gpu.driver.launch

        def timed_launch(kernel: Kernel, grid: Any, block: int, head: int, stream: int) -> None:
            # The first launch keeps the GPU busy, so that Python's delays are not counted.
            with driver.using(stream):
                start, end = cupy.cuda.Event(), cupy.cuda.Event()
                launch(kernel, grid, block, head, stream)
                start.record()
                for _ in range(repeats):
                    launch(kernel, grid, block, head, stream)
                end.record()
            events[kernel.name].append((start, end))

        vars(driver)["launch"] = timed_launch
        for _ in range(batches := 3 * sizes.warm_up):
            pipeline.run()
    total = 0.0
    for name, pairs in events.items():
        each = statistics.median(cupy.cuda.get_elapsed_time(*pair) for pair in pairs) / repeats
        launches = max(round(len(pairs) / batches), 1)
        total += each * launches
        results.row(
            "Kernels", {"kernel": name, "launches": launches, "ms a batch": each * launches}
        )
    results.row("Kernels", {"kernel": "all", "ms a batch": total})


def _time_torchvision(root: Path, settings: Settings) -> float:
    sizes = settings.sizes
    with closing(_torchvision_batches(root, settings)) as batches:  # type: ignore[type-var]
        latest = list(itertools.islice(batches, sizes.warm_up))[-1:]

        def step() -> None:
            latest[0] = next(batches)

        count, seconds = timed(step, sizes.seconds, lambda: latest[0].sum().item())
    return count * sizes.batch / seconds


def _torchvision_batches(root: Path, settings: Settings) -> Iterator[Any]:
    """Files are read a batch ahead, decoded in one call, and cropped and resized on the GPU."""
    import torch
    from torchvision import datasets, io
    from torchvision.transforms import v2

    sizes, device = settings.sizes, settings.torch_device
    paths = itertools.cycle(path for path, _ in datasets.ImageFolder(root).samples)
    crop, normalize = v2.RandomResizedCrop(sizes.side), v2.Normalize(MEAN, STD, inplace=True)

    def read() -> list[Any]:
        return [io.read_file(path) for path in itertools.islice(paths, sizes.batch)]

    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(read)
        while True:
            files, ahead = ahead.result(), reader.submit(read)
            images = io.decode_jpeg(files, io.ImageReadMode.RGB, device=device)
            batch = torch.stack([crop(image) for image in images])
            is_flipped = torch.rand(len(batch), 1, 1, 1, device=device) < 0.5
            yield normalize(torch.where(is_flipped, batch.flip(-1), batch).float())

"""Python sources of 1 MB samples: stoker against DALI's parallel source and PyTorch's DataLoader.

Every loader has the same number of workers, and gives each batch as one dense array.
"""

import argparse
import importlib
import itertools
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.race import is_installed

SHAPE = (512, 512, 4)
WARM_UP_BATCHES = 12
_PICTURES = np.random.default_rng(0).integers(0, 256, (8, *SHAPE), np.uint8)


class Items:
    """Each item costs one pass over its bytes, so the loader's own work shows."""

    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return _PICTURES[index % 8] ^ np.uint8(index % 251), np.array([index], np.int64)


class Setting(NamedTuple):
    batch_size: int
    workers: int


# Starts a loader, and returns the function that takes its next images and labels.
Loader = Callable[[Setting], Callable[[], Any]]


def _of_pipeline(library: Any, graph: Any, setting: Setting, **options: Any) -> Callable[[], Any]:
    pipeline = library.pipeline_def(graph)(
        batch_size=setting.batch_size,
        num_threads=setting.workers,
        device_id=None,
        py_num_workers=setting.workers,
        **options,
    )
    return lambda: [np.asarray(tensors.as_tensor()) for tensors in pipeline.run()]


def parallel_source(module: str, method: str, setting: Setting) -> Callable[[], Any]:
    library, items = importlib.import_module(module), Items()

    def graph() -> Any:
        options = {"batch": False, "parallel": True, "prefetch_queue_depth": 2}
        return tuple(library.fn.external_source(lambda at: items[at.idx_in_epoch], 2, **options))

    return _of_pipeline(library, graph, setting, py_start_method=method)


def dataset_reader(setting: Setting) -> Callable[[], Any]:
    import stoker

    def graph() -> Any:
        return tuple(stoker.fn.readers.dataset(Items(), 2, num_workers=setting.workers))

    return _of_pipeline(stoker, graph, setting)


def data_loader(setting: Setting) -> Callable[[], Any]:
    import torch

    loader = torch.utils.data.DataLoader(Items(), setting.batch_size, num_workers=setting.workers)
    return iter(loader).__next__


def rate(loader: Loader, setting: Setting, batches: int) -> float:
    """Samples a second, from a fresh loader."""
    next_batch = loader(setting)
    for _ in range(WARM_UP_BATCHES):
        next_batch()
    start = time.perf_counter()
    for _ in range(batches):
        images, labels = next_batch()
    seconds = time.perf_counter() - start
    last = (WARM_UP_BATCHES + batches) * setting.batch_size - 1
    if int(labels[-1, 0]) != last or not np.array_equal(images[-1], Items()[last][0]):
        raise RuntimeError("a loader gave the wrong data")
    return batches * setting.batch_size / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--batches", type=int, default=80)
    options = parser.parse_args()
    setting = Setting(options.batch_size, options.workers)

    ours: dict[str, Loader] = {
        "stoker, processes": partial(parallel_source, "stoker", "fork"),
        "stoker, threads": partial(parallel_source, "stoker", "thread"),
        "stoker, `readers.dataset`": dataset_reader,
    }
    peers: dict[str, Loader] = {}
    if is_installed("nvidia.dali"):
        peers["DALI"] = partial(parallel_source, "nvidia.dali", "fork")
    if is_installed("torch"):
        peers["DataLoader"] = data_loader

    rates: dict[str, list[float]] = {name: [] for name in ours | peers}
    for _, (name, loader) in itertools.product(range(options.rounds), (ours | peers).items()):
        rates[name].append(rate(loader, setting, options.batches))

    print("| loader | samples/s |" + "".join(f" against {peer} |" for peer in peers))
    print("|---|--:|" + "--:|" * len(peers))
    for name, found in rates.items():
        cells = [name, f"{statistics.median(found):,.0f}"]
        for peer in peers:
            ratios = np.divide(found, rates[peer])
            spread = f"{np.median(ratios):.2f}× ({ratios.min():.2f}–{ratios.max():.2f})"
            cells.append(spread if name in ours else "")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

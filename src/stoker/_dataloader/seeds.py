"""The seeds of native draws, which follow the generators that PyTorch's loader would draw from."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.random import derive_seed
from stoker._dataloader import resuming
from stoker._dataloader.known_sets import only_seeds
from stoker._dataloader.parcels import Parcel
from stoker._dataloader.posing import as_worker
from stoker._features.transforms.randomness import GENERATORS, NUMPY, PYTHON, TORCH, generators_of

Reseeded = Mapping[str, int]  # a seed for each generator that a `worker_init_fn` has changed


def draw() -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_())


def next_draws() -> dict[str, int]:
    """Returns a number that stands for each global generator's state, which it leaves as it is."""
    with resuming.global_generators_kept():
        words = np.random.bytes(8)
        return {TORCH: draw(), PYTHON: random.getrandbits(64), NUMPY: int.from_bytes(words)}


def reseeded_by(function: Callable[[int], None] | None, worker: int) -> Reseeded:
    """Runs a `worker_init_fn`."""
    if function is None:
        return {}
    before = next_draws()
    function(worker)
    return {name: it for name, it in next_draws().items() if it != before[name]}


def needs_report(loader: Any) -> bool:
    """Whether only the workers themselves can tell how their generators are seeded."""
    return bool(loader.num_workers) and not only_seeds(loader.worker_init_fn)


class Seeds:
    """Those of one epoch. `base` is the seed of the first worker, or of a loader without any."""

    def __init__(self, loader: Any, base: int, epoch: int) -> None:
        self._loader, self._base = loader, base
        self._epoch = epoch if loader.persistent_workers else 0
        self._reseeded: dict[int, Reseeded] = {}
        self.common = derive_seed(base, self._epoch)

    def of(self, generators: Sequence[str], parcel: Parcel) -> int:
        """Returns the seed of a batch's draws, if the library would take them from those."""
        reseeded = self._of_worker(parcel)
        seeds = dict.fromkeys(reseeded.get(name, self._base) for name in generators)
        return derive_seed(*seeds, self._epoch)

    def of_groups(self, parcel: Parcel) -> list[int]:
        return [self.of(generators_of(it.work.steps), parcel) for it in parcel.groups]

    def collate(self, parcel: Parcel, samples: list[Any]) -> Any:
        """Calls the `collate_fn` as in its worker, with generators that are seeded for this batch.

        To go on from the worker's own states would repeat the numbers that `__getitem__` draws.
        """
        loader, batch = self._loader, parcel.request.number
        if not loader.num_workers:
            return loader.collate_fn(samples)
        own = {it: derive_seed(self.of([it], parcel), it, batch) for it in GENERATORS}
        with as_worker(loader, batch % loader.num_workers, self._base):
            torch.default_generator.manual_seed(own[TORCH])
            random.seed(own[PYTHON])
            np.random.seed(divmod(own[NUMPY], 2**32))
            return loader.collate_fn(samples)

    def _of_worker(self, parcel: Parcel) -> Reseeded:
        """A function that only seeds is run here, so that it needs no worker and resumes alike."""
        loader = self._loader
        if not loader.num_workers or loader.worker_init_fn is None or needs_report(loader):
            return parcel.reseeded
        if (worker := parcel.request.number % loader.num_workers) not in self._reseeded:
            with as_worker(loader, worker, self._base):
                resuming.seed_generators(self._base + worker)
                self._reseeded[worker] = reseeded_by(loader.worker_init_fn, worker)
        return self._reseeded[worker]

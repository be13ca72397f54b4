"""Random numbers that are drawn as torchvision draws them, so a seed gives the same images."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.arrays import Array
from stoker._core.random import derive_seed
from stoker._operators.draws import Bound, Draws


def _first(value: Any) -> Any:
    return np.ravel(value)[0].item()


class TorchDraws(Draws):
    """Gives all images the same numbers, from a generator or else from PyTorch's global one."""

    def __init__(self, count: int, generator: torch.Generator | None = None) -> None:
        self.active, self.generator = np.ones(count, np.bool_), generator

    def drawn(self, draw: Callable[[], Any], otherwise: Any) -> Array:
        value = np.asarray(draw() if self.active[0] else otherwise)
        return np.repeat(value[None], len(self.active), axis=0)

    def uniform(self, low: Bound, high: Bound) -> Array:
        bounds = _first(low), _first(high)
        return self.drawn(
            lambda: torch.empty(1).uniform_(*bounds, generator=self.generator).item(), 0.0
        )

    def chance(self, probability: Bound) -> Array:
        return self.drawn(lambda: torch.rand(1, generator=self.generator).item(), 1) < probability

    def below(self, limit: Array | int) -> Array:
        return self.drawn(lambda: torch.randint(_first(limit), (), generator=self.generator), 0)

    def choice(self, weights: Sequence[float]) -> Array:
        shares = torch.tensor(weights, dtype=torch.float32)
        return self.drawn(lambda: torch.multinomial(shares, 1, generator=self.generator).item(), 0)

    def order(self, count: int) -> Array:
        return self.drawn(lambda: torch.randperm(count, generator=self.generator), range(count))


class OwnGenerator:
    """The generator of a transform that was given a seed."""

    def __init__(self, seed: int) -> None:
        self._seed, self._generator = seed, torch.Generator().manual_seed(seed)
        self._worker_seed: int | None = None

    @classmethod
    def of(cls, seed: int | None) -> "OwnGenerator | None":
        return None if seed is None or seed < 0 else cls(seed)

    def current(self) -> torch.Generator:
        # Each worker of each epoch starts with a copy of this, and must not repeat the others.
        worker = torch.utils.data.get_worker_info()
        if worker is not None and worker.seed != self._worker_seed:
            self._worker_seed = worker.seed
            self._generator.manual_seed(derive_seed(str(self._seed), str(worker.seed)))
        return self._generator

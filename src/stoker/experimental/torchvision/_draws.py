"""Random numbers that are drawn as torchvision draws them, so that one seed gives the same images."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.arrays import Array
from stoker._features.transforms.draws import Bound, Draws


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

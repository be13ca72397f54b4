"""Single operators on image-sized data, in a module for each family.

A module has `CASES`, which maps a name to a `Case`. The same text runs on stoker and on DALI.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

BATCH_SIZE = 16


@cache
def images(dtype: str = "uint8", channels: int = 3) -> list[np.ndarray]:
    """Of about ImageNet's size, smooth with some noise."""
    rng = np.random.default_rng(0)
    samples = []
    for index in range(BATCH_SIZE):
        y, x = np.mgrid[: 360 + 2 * index, :500][..., None]
        waves = np.sin(x * rng.uniform(0, 0.1, channels) + y * rng.uniform(0, 0.1, channels))
        samples.append((128 + 90 * waves + rng.uniform(-30, 30, waves.shape)).astype(dtype))
    return samples


def reals() -> list[np.ndarray]:
    return images("float32")


@cache
def volumes() -> list[np.ndarray]:
    return list(np.random.default_rng(0).random((BATCH_SIZE, 64, 64, 64, 1), np.float32))


class Case(NamedTuple):
    """`graph` gets the library and the node of `data`."""

    graph: Callable[[Any, Any], Any]
    data: Callable[[], list[np.ndarray]] = images
    layout: str = "HWC"

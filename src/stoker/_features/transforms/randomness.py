"""Which global generators a library would draw from, to run some steps."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._core.random import Streams
from stoker._features.transforms.canvas import Form
from stoker._features.transforms.table import Step
from stoker._features.transforms.translating import run, trial_canvas
from stoker._operators.draws import Draws

TORCH, PYTHON, NUMPY = GENERATORS = "torch", "python", "numpy"

# By the start of a rule's key. All others draw from PyTorch's generator alone.
_OTHERS = {
    PYTHON: ("timm.", "v1.RandomChoice", "v1.RandomOrder"),
    NUMPY: ("timm.RandAugment",),
}


class _Watched(Draws):
    has_drawn = False

    def _next(self) -> Array:
        self.has_drawn = True
        return super()._next()


@lru_cache(maxsize=256)
def is_random(steps: tuple[Step, ...], form: Form) -> bool:
    """Whether steps that have passed a trial draw any number."""
    canvas = trial_canvas(form)
    canvas.draws = draws = _Watched(Streams(np.zeros(1, np.uint64)))
    run(canvas, steps)
    return draws.has_drawn


@lru_cache(maxsize=256)
def generators_of(steps: tuple[Step, ...]) -> tuple[str, ...]:
    keys = list(_keys(steps))
    return TORCH, *(name for name, own in _OTHERS.items() if any(it.startswith(own) for it in keys))


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, Step):
        yield value.key
    if isinstance(value, tuple):
        for part in value:
            yield from _keys(part)

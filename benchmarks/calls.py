"""What one call costs in dynamic mode, on a sample so small that its kernel is free."""

import itertools
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import stoker.dynamic as ndd

_CALLS, _ROUNDS = 100, 30


def microseconds(call: Callable[[], object]) -> float:
    """Of the best round, which is the one that other processes disturbed least."""
    return min(timeit.repeat(call, number=_CALLS, repeat=_ROUNDS)) / _CALLS * 1e6


def print_table() -> None:
    array = np.zeros((8, 8, 3), np.uint8)
    image = ndd.tensor(array, layout="HWC")
    other = ndd.tensor(np.zeros((9, 8, 3), np.uint8), layout="HWC")
    changing = itertools.cycle([image, other])  # so that no call can reuse the last one's plan
    calls: dict[str, Callable[[], Any]] = {
        "flip(image)": lambda: ndd.flip(image),
        "flip(array)": lambda: ndd.flip(array),
        "cast(image, dtype=float32)": lambda: ndd.cast(image, dtype=ndd.float32),
        "image * 0.5": lambda: image * 0.5,
        "random.uniform()": lambda: ndd.random.uniform(),
        "crop(image, crop=[4, 4])": lambda: ndd.crop(image, crop=[4, 4]),
        "resize(image, size=[4, 4])": lambda: ndd.resize(image, size=[4, 4]),
        "flip(changing)": lambda: ndd.flip(next(changing)),
        "crop(changing, crop=[4, 4])": lambda: ndd.crop(next(changing), crop=[4, 4]),
        "resize(changing, size=[4, 4])": lambda: ndd.resize(next(changing), size=[4, 4]),
    }
    print("\n| call | returned, µs | evaluated, µs |\n|---|--:|--:|")
    for label, call in calls.items():
        returned, evaluated = microseconds(call), microseconds(lambda c=call: c().evaluate())
        print(f"| `{label}` | {returned:.0f} | {evaluated:.0f} |", flush=True)

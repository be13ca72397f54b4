"""Filters."""

import numpy as np

from benchmarks.operators import Case, reals


def _box(side: int) -> np.ndarray:
    return np.full((side, side), side**-2, np.float32)


CASES = {
    "filter, 3×3": Case(lambda lib, x: lib.fn.filter(x, _box(3))),
    "filter, 7×7": Case(lambda lib, x: lib.fn.filter(x, _box(7))),
    "filter, 21×21": Case(lambda lib, x: lib.fn.filter(x, _box(21))),
    "filter, float": Case(lambda lib, x: lib.fn.filter(x, _box(3)), reals),
}

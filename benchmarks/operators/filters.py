"""Filters."""

import numpy as np

from benchmarks.operators import Case, reals, volumes


def _box(side: int) -> np.ndarray:
    return np.full((side, side), side**-2, np.float32)


CASES = {
    "filter, 3×3": Case(lambda lib, x: lib.fn.filter(x, _box(3))),
    "filter, 7×7": Case(lambda lib, x: lib.fn.filter(x, _box(7))),
    "filter, 21×21": Case(lambda lib, x: lib.fn.filter(x, _box(21))),
    "filter, float": Case(lambda lib, x: lib.fn.filter(x, _box(3)), reals),
    "gaussian_blur": Case(lambda lib, x: lib.fn.gaussian_blur(x, sigma=1.0, window_size=23)),
    "gaussian_blur, wide": Case(lambda lib, x: lib.fn.gaussian_blur(x, sigma=5.0)),
    "gaussian_blur, volumes": Case(
        lambda lib, x: lib.fn.gaussian_blur(x, sigma=1.0), volumes, "DHWC"
    ),
    "laplacian": Case(lambda lib, x: lib.fn.laplacian(x)),
}

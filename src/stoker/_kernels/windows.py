"""Draws random crop windows. Rejection sampling suits a loop far better than it suits NumPy."""

import math

import numpy as np

from stoker._core.random import GOLDEN, LAST_SHIFT, ROUNDS
from stoker._kernels.compiling import inline
from stoker._kernels.lanes import Lanes
from stoker._kernels.native import Record, record, reinterpret, shift_right_unsigned, span
from stoker._kernels.tables import DONE, RANDOM_WINDOWS


@inline
def scrambled(words: Lanes) -> Lanes:
    """SplitMix64's hash, of uint64."""
    words = (words ^ words >> ROUNDS[0][0]) * ROUNDS[0][1]
    words = (words ^ words >> ROUNDS[1][0]) * ROUNDS[1][1]
    return words ^ words >> LAST_SHIFT


@inline
def word(key: int, number: int) -> int:
    """The 64 bits at a place in a stream."""
    return reinterpret(scrambled(np.uint64(key) + np.uint64(number) * GOLDEN), np.int64)


@inline
def uniform(key: int, number: int) -> float:
    """What `Streams.uniform` gives."""
    return shift_right_unsigned(word(key, number), 64 - 53) * 2.0**-53


def draw_windows(request_address: int, sizes_address: int, windows_address: int) -> int:
    """Not a step: it is called once for a batch, while planning.

    `sizes` holds each sample's height and width. `windows` gets all starts, then all extents.
    """
    request = record(request_address, RANDOM_WINDOWS)
    count = request.samples
    keys, sizes = span(request.keys, count, np.int64), span(sizes_address, 2 * count, np.int64)
    windows = span(windows_address, 4 * count, np.int64)
    for sample in range(count):
        extent = _extent(request, keys[sample], sizes[2 * sample], sizes[2 * sample + 1])
        for axis in range(2):
            at = 2 * sample + axis
            windows[at] = int(uniform(keys[sample], axis) * (sizes[at] - extent[axis] + 1))
            windows[2 * count + at] = extent[axis]
    return DONE


@inline
def _extent(request: Record, key: int, height: int, width: int) -> tuple[int, int]:
    least, most = request.least_area * height * width, request.most_area * height * width
    narrowest, widest = request.narrowest, request.widest
    spread = math.log(np.float64(widest) / narrowest)
    for attempt in range(1, request.attempts + 1):
        area = least + (most - least) * uniform(key, 2 * attempt)
        ratio = narrowest * math.exp(spread * uniform(key, 2 * attempt + 1))
        down = max(np.rint(math.sqrt(area / ratio)), 1.0)
        across = max(np.rint(math.sqrt(area * ratio)), 1.0)
        if down <= height and across <= width and narrowest <= np.float32(across / down) <= widest:
            return int(down), int(across)

    # The largest window that the ratios and the area allow.
    down = max(np.floor(min(height, np.float32(width) / narrowest)), 1.0)
    across = max(np.floor(min(width, np.float32(height) * widest)), 1.0)
    scale = np.float32(math.sqrt(min(most / (down * across), 1.0)))
    return max(int(np.float32(down) * scale), 1), max(int(np.float32(across) * scale), 1)

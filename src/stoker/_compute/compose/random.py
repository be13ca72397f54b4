"""Kernels that draw random tensors and random crop windows.

A tensor gets the numbers that `_core.random` gives NumPy. Windows are drawn here because rejection
sampling suits a loop far better than it suits NumPy.
"""

import math

import numpy as np

from stoker._compute.compose.plan import COIN, DRAW, NORMAL, RANDOM_WINDOWS
from stoker._core.random import CENTRE_ABOVE, CENTRE_BELOW, TAIL, TAIL_ABOVE, TAIL_BELOW
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, quotient, record, span, view
from stoker._jit.elements import store_real, type_sizes
from stoker._jit.random import uniform
from stoker._jit.records import DONE, FLOAT32, INT32
from stoker._jit.system import operand_bytes


@inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inline
def _normal(share: float) -> float:
    offset = share - 0.5
    if abs(offset) <= 0.5 - TAIL:
        square = offset * offset
        return offset * _polynomial(CENTRE_ABOVE, square) / _polynomial(CENTRE_BELOW, square)
    depth = math.sqrt(-2 * math.log(max(0.5 - abs(offset), 2.0**-54)))
    return math.copysign(_polynomial(TAIL_ABOVE, depth) / _polynomial(TAIL_BELOW, depth), offset)


@routine
def draw_elements(row: int, operands: int, first: int, stride: int) -> None:
    head, target = record(row, DRAW), operand_bytes(operands, 0)
    key, kind, code = head.key, head.kind, head.target_type
    shift, scale, most = head.shift, head.scale, head.most
    for element in range(first, quotient(target.size, type_sizes()[code]), stride):
        value = uniform(key, element)
        if kind == COIN and code == INT32:
            view(target, np.int32)[element] = value < shift
            continue
        if kind == COIN:
            value = 1.0 if value < shift else 0.0
        else:
            value = min(shift + scale * (_normal(value) if kind == NORMAL else value), most)
        if code == FLOAT32:
            view(target, np.float32)[element] = value
        else:
            store_real(target, element, code, value)


def draw_windows(request_address: int, sizes_address: int, windows_address: int) -> int:
    """Draws a crop window for each sample. The planner calls it directly, once for a batch.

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

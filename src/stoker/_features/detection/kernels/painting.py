"""Paints objects' labels into a mask, from polygons and from runs. The highest label wins.

COCO defines a polygon's pixels on a grid five times as fine, where each edge is a digital line. A
pixel is inside if an odd number of edges cross the middle of its column above it.
"""

import numpy as np

from stoker._features.detection.kernels import PAINTING
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, part, record, span, split, view
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.system import operand_bytes, reserve

_FINENESS, _MIDDLE = 5, 2
_FARTHEST = 1e9


def paint_objects(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, PAINTING)
    mask = view(operand_bytes(operands, 0), np.int32)
    for index in range(mask.size):
        mask[index] = 0
    labels = span(row.labels, row.label_count, np.int32)
    polygons = span(row.polygons, 3 * row.polygon_count, np.int32)
    vertices = span(row.vertices, 2 * row.vertex_count, np.float32)
    scratch = reserve(workspace, (row.height + 2) * row.width)
    if scratch.size == 0:
        return OUT_OF_MEMORY
    for index in range(row.polygon_count):
        first, end = polygons[3 * index + 1], polygons[3 * index + 2]
        outline = part(vertices, 2 * first, 2 * (end - first))
        _paint_polygon(mask, row.height, row.width, outline, labels[polygons[3 * index]], scratch)
    objects = span(row.encoded, row.encoded_count, np.int32)
    bounds = span(row.run_bounds, row.encoded_count + 1, np.int64)
    runs = span(row.runs, row.run_count, np.uint32)
    for index in range(row.encoded_count):
        lengths = part(runs, bounds[index], bounds[index + 1] - bounds[index])
        _paint_runs(mask, row.height, row.width, lengths, labels[objects[index]])
    return DONE


@routine
def _paint_runs(mask: Span, height: int, width: int, lengths: Span, label: int) -> None:
    position = 0
    for index in range(lengths.size):
        if index & 1:
            x, y = position // height, position % height
            for _ in range(lengths[index]):
                mask[y * width + x] = max(mask[y * width + x], label)
                y += 1
                if y == height:
                    x, y = x + 1, 0
        position += lengths[index]


@routine
def _paint_polygon(
    mask: Span, height: int, width: int, outline: Span, label: int, scratch: Span
) -> None:
    top, bottom, left, right = height, 0, width, 0
    for at in range(0, outline.size, 2):
        x, y = _pixel(_fine(outline[at]), width), _pixel(_fine(outline[at + 1]), height)
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    top, bottom = max(top - 1, 0), min(bottom + 1, height)
    columns = right - left
    if columns <= 0:
        return
    is_inside, crossings = split(scratch, columns)
    for index in range((bottom - top + 2) * columns):
        scratch[index] = 0
    for at in range(0, outline.size, 2):
        following = (at + 2) % outline.size
        x0, y0 = _fine(outline[at]), _fine(outline[at + 1])
        x1, y1 = _fine(outline[following]), _fine(outline[following + 1])
        for x in range(_pixel(min(x0, x1), width), _pixel(max(x0, x1), width)):
            y = _pixel(_crossing(x0, y0, x1, y1, x * _FINENESS + _MIDDLE), height)
            crossings[(y - top) * columns + x - left] ^= 1
    for y in range(top, bottom):
        line = part(mask, y * width + left, columns)
        changes = part(crossings, (y - top) * columns, columns)
        for x in range(columns):
            state = is_inside[x] ^ changes[x]
            is_inside[x] = state
            line[x] = max(line[x], label * state)


@inline
def _fine(coordinate: float) -> int:
    return int(min(max(np.float64(coordinate), -_FARTHEST), _FARTHEST) * _FINENESS + 0.5)


@inline
def _pixel(fine: int, extent: int) -> int:
    """The first pixel whose middle is not before that position on the fine grid."""
    return min(max((fine + _MIDDLE) // _FINENESS, 0), extent)


@inline
def _crossing(x0: int, y0: int, x1: int, y1: int, x: int) -> int:
    """The lesser y of the two points at which an edge steps between x and x + 1."""
    is_shallow = abs(x1 - x0) >= abs(y1 - y0)
    if x0 > x1 if is_shallow else y0 > y1:
        x0, y0, x1, y1 = x1, y1, x0, y0
    if is_shallow:
        slope = (y1 - y0) / (x1 - x0)
        return min(int(y0 + slope * (x - x0) + 0.5), int(y0 + slope * (x + 1 - x0) + 0.5))
    slope, before, after = (x1 - x0) / (y1 - y0), 0, y1 - y0
    while after - before > 1:
        middle = (before + after) >> 1
        if (int(x0 + slope * middle + 0.5) > x) == (x0 > x):
            before = middle
        else:
            after = middle
    return y0 + before

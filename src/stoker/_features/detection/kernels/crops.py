"""Searches for random windows that suit each sample's boxes."""

import numpy as np

from stoker._features.detection.kernels import (
    CENTRE_INSIDE,
    CROP_SAMPLE,
    CROP_SEARCH,
    FOUND,
    GAVE_UP,
    NO_CROP,
    UNCROPPED,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Record, Span, address_of, part, record, span, stack_bytes, view
from stoker._jit.random import uniform
from stoker._jit.records import DONE
from stoker._jit.system import operand_bytes

_SHAPE_AT, _EXTENT_AT = (CROP_SAMPLE.fields[name][1] for name in ("input_shape", "extent"))  # type: ignore[index]
_DRAWS = 8  # the numbers set aside for each attempt
_RATIO_SLACK = 1 + 1e-6


def search_crop(row: int, operands: int, workspace: int) -> int:
    sample, window = record(row, CROP_SAMPLE), view(operand_bytes(operands, 0), np.float64)
    search = record(sample.search, CROP_SEARCH)
    for axis in range(3):
        window[axis], window[3 + axis] = 0, span(row + _EXTENT_AT, 3, np.float64)[axis]
    window[6] = outcome = _search(search, sample, window)
    is_kept = span(sample.is_kept, sample.box_count, np.uint8)
    for box in range(sample.box_count):
        is_kept[box] = outcome == UNCROPPED or _judge(search, sample, window, box)[1]
    return DONE


@inline
def _search(search: Record, sample: Record, window: Span) -> int:
    """Fills `window`, three starts and then three extents, and returns the outcome."""
    thresholds = span(search.thresholds, search.threshold_count, np.float64)
    trial, best = view(stack_bytes(48), np.float64), -1.0
    for axis in range(3):
        trial[axis], trial[3 + axis] = 0, window[3 + axis]
    for first in range(0, search.total_attempts, search.attempts):
        threshold = thresholds[int(uniform(sample.key, _DRAWS * first + 6) * thresholds.size)]
        if threshold == NO_CROP:
            for axis in range(3):
                window[axis], window[3 + axis] = 0, 1
            return UNCROPPED
        for attempt in range(first, first + search.attempts):
            if not _draw(search, sample, trial, _DRAWS * attempt):
                continue
            measure, keeps_any = _score(search, sample, trial, min(threshold, best))
            is_found = sample.box_count == 0 or (measure >= threshold and keeps_any)
            if is_found or measure > best:
                best = measure
                for index in range(6):
                    window[index] = trial[index]
            if is_found:
                return FOUND
    return GAVE_UP


@inline
def _draw(search: Record, sample: Record, window: Span, first: int) -> bool:
    """Draws a window, and returns whether its shape is allowed."""
    ndim, extents = search.ndim, part(window, 3, 3)
    shape = span(address_of(sample) + _SHAPE_AT, 3, np.float64)
    if not search.is_fixed:
        spread = search.most_extent - search.least_extent
        for axis in range(ndim):
            share = search.least_extent + spread * uniform(sample.key, first + axis)
            extents[axis] = share * shape[axis]
        if not _fit_ratios(part(extents, 0, ndim), span(search.ratios, 6, np.float64)):
            return False
        for axis in range(ndim):
            extents[axis] /= shape[axis]
    for axis in range(ndim):
        fraction, room = uniform(sample.key, first + 3 + axis), 1 - extents[axis]
        window[axis] = fraction * room
        if search.is_fixed:
            pixels = np.rint(room * shape[axis])
            window[axis] = (min(pixels, 0.0) + np.floor(fraction * (abs(pixels) + 1))) / shape[axis]
    return True


@inline
def _fit_ratios(extents: Span, ratios: Span) -> bool:
    """Imposes the ratios that are fixed, keeping the longest side, and checks all of them."""
    pairs = 1 if extents.size == 2 else 3
    longest = _longest(extents)
    for pair in range(pairs):
        if ratios[2 * pair] == ratios[2 * pair + 1]:
            extents[pair >> 1] = extents[min(pair + 1, 2)] * ratios[2 * pair]
    scale = longest / _longest(extents)
    for axis in range(extents.size):
        extents[axis] *= scale
    for pair in range(pairs):
        ratio = extents[pair >> 1] / extents[min(pair + 1, 2)]
        if not ratios[2 * pair] / _RATIO_SLACK <= ratio <= ratios[2 * pair + 1] * _RATIO_SLACK:
            return False
    return True


@inline
def _longest(extents: Span) -> float:
    return max(extents[0], extents[1], extents[extents.size - 1])


@inline
def _score(search: Record, sample: Record, window: Span, useful: float) -> tuple[float, bool]:
    """The boxes' measure, and whether one is kept. It stops once the measure is below `useful`."""
    total, keeps_any = 1.0 if search.needs_all else 0.0, False
    for box in range(sample.box_count):
        measure, is_kept = _judge(search, sample, window, box)
        total = min(total, measure) if search.needs_all else max(total, measure)
        keeps_any = keeps_any or is_kept
        if search.needs_all and total < useful:
            break
    return total, keeps_any


@inline
def _judge(search: Record, sample: Record, window: Span, number: int) -> tuple[float, bool]:
    """One box's measure, and whether it is kept."""
    ndim = search.ndim
    box = part(
        span(sample.boxes, 2 * ndim * sample.box_count, np.float32), 2 * ndim * number, 2 * ndim
    )
    shared = volume = window_volume = 1.0
    has_centre = True
    for axis in range(ndim):
        low, high = np.float64(box[axis]), np.float64(box[ndim + axis])
        start, end = window[axis], window[axis] + window[3 + axis]
        shared *= max(min(high, end) - max(low, start), 0.0)
        volume *= high - low
        window_volume *= window[3 + axis]
        has_centre &= start <= (low + high) / 2 <= end
    if shared == 0:
        return 0.0, has_centre and search.least_share == CENTRE_INSIDE
    measure = shared / (volume + window_volume - shared if search.is_iou else volume)
    if search.least_share == CENTRE_INSIDE:
        return measure, has_centre
    return measure, shared >= search.least_share * volume

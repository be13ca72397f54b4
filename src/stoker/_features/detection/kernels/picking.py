"""Picks a random foreground pixel of a mask, or one of its objects.

An object is a set of pixels with one label that are joined by faces. To find the objects, the mask
is cut into runs along its innermost long axis. Runs that touch are joined in a forest whose roots
are the earliest runs.
"""

import math
from typing import Any

import numpy as np

from stoker._features.detection.kernels import CLASS, OBJECT_AXIS, OBJECT_SEARCH, PIXEL_SEARCH
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, quotient, record, span, split, view
from stoker._jit.random import uniform
from stoker._jit.records import DONE, FLOAT32, INT16, INT32, OUT_OF_MEMORY, UINT8
from stoker._jit.simd import gathers
from stoker._jit.system import operand_bytes, reserve

# The foreground's least and greatest value, in the pixels' type so that counting uses narrow lanes.
Limits = tuple[Any, Any]

_GUESSES = 128
_BLOCK = 4096

_RUN = np.dtype([(name, np.int32) for name in ("start", "end", "label", "parent")])
_HEAD_SIZE, _AXIS_SIZE = OBJECT_SEARCH.itemsize, OBJECT_AXIS.itemsize
_LABEL_DRAWS = 2**32  # where each label's own random number is in the stream


def pick_pixel(row: int, operands: int, workspace: int) -> int:
    head, mask = record(row, PIXEL_SEARCH), operand_bytes(operands, 1)
    tallies = view(reserve(workspace, 8 * (mask.size // _BLOCK + 1)), np.int64)
    if tallies.size == 0:
        return OUT_OF_MEMORY
    if head.type == UINT8:
        pixel = _pick(head, mask, tallies, (np.uint8(head.low), np.uint8(head.high)))
    elif head.type == INT16:
        pixel = _pick(
            head, view(mask, np.int16), tallies, (np.int16(head.low), np.int16(head.high))
        )
    elif head.type == INT32:
        pixel = _pick(
            head, view(mask, np.int32), tallies, (np.int32(head.low), np.int32(head.high))
        )
    elif head.type == FLOAT32:
        limits = np.float32(head.low), np.float32(head.high)
        pixel = _pick(head, view(mask, np.float32), tallies, limits)
    else:
        pixel = _pick(head, view(mask, np.float64), tallies, (head.low, head.high))
    view(operand_bytes(operands, 0), np.int64)[0] = pixel
    return DONE


@routine
def _count(pixels: Span, limits: Limits) -> int:
    total = np.int32(0)
    for index in range(pixels.size):
        total = np.int32(total + ((limits[0] <= pixels[index]) & (pixels[index] <= limits[1])))
    return int(total)


@inline
def _pick(head: Record, mask: Span, tallies: Span, limits: Limits) -> int:
    anywhere = int(uniform(head.key, 0) * mask.size)
    if not head.wants_foreground:
        return anywhere
    # A guess that hits is as fair as a count, and spares reading the mask.
    for guess in range(_GUESSES):
        pixel = int(uniform(head.key, 2 + guess) * mask.size)
        if limits[0] <= mask[pixel] <= limits[1]:
            return pixel
    total = 0
    for start in range(0, mask.size, _BLOCK):
        tallies[start // _BLOCK] = _count(part(mask, start, min(_BLOCK, mask.size - start)), limits)
        total += tallies[start // _BLOCK]
    if total == 0:
        return anywhere
    rank, block = int(uniform(head.key, 1) * total), 0
    while rank >= tallies[block]:
        rank -= tallies[block]
        block += 1
    for pixel in range(block * _BLOCK, mask.size):
        rank -= limits[0] <= mask[pixel] <= limits[1]
        if rank < 0:
            return pixel
    return anywhere


def pick_object(row: int, operands: int, workspace: int) -> int:
    head, mask = record(row, OBJECT_SEARCH), operand_bytes(operands, 1)
    axes, ndim = _axes(head), head.ndim
    result = view(operand_bytes(operands, 0), np.int32)
    for axis in range(ndim):
        result[axis], result[ndim + axis] = 0, axes[axis].extent
    result[2 * ndim] = head.background
    if not head.wants_foreground or mask.size == 0:
        return DONE

    inner = ndim - 1
    while inner > 0 and axes[inner].extent == 1:
        inner -= 1
    is_bytes, length = head.type == UINT8, axes[inner].extent
    rows = quotient(mask.size, length if is_bytes else 4 * length)
    most = rows + (_count_changes(mask) if is_bytes else _count_changes(view(mask, np.int32)))
    memory = view(reserve(workspace, 4 * (rows + 1 + most * (4 + result.size))), np.int32)
    if memory.size == 0 or most >= 2**31:
        return OUT_OF_MEMORY
    firsts, memory = split(memory, rows + 1)
    listed, objects = split(memory, 4 * most)
    runs = view(listed, _RUN)
    if is_bytes:
        _list_runs(runs, firsts, mask, length, head.background)
    else:
        _list_runs(runs, firsts, view(mask, np.int32), length, head.background)
    _join_rows(runs, firsts, part(axes, 0, inner))
    count = _list_objects(objects, runs, firsts, axes, inner)
    chosen = _choose(head, objects, count)
    if chosen > 0:
        for index in range(result.size):
            result[index] = objects[(chosen - 1) * result.size + index]
    return DONE


@inline
def _axes(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.ndim, OBJECT_AXIS)


@routine
def _count_changes(mask: Span) -> int:
    total = 0
    for start in range(1, mask.size, 1 << 20):
        changes = np.int32(0)  # in narrow lanes
        for index in range(start, min(start + (1 << 20), mask.size)):
            changes = np.int32(changes + (mask[index] != mask[index - 1]))
        total += int(changes)
    return total


@routine
def _list_runs(runs: Span, firsts: Span, mask: Span, length: int, background: int) -> None:
    """Lists the runs that are not background. `firsts` gets each row's first, then their total."""
    count = 0
    for row in range(firsts.size - 1):
        firsts[row], start, base = count, 0, row * length
        while start < length:
            label, end = mask[base + start], start + 1
            while end < length and base + end + 16 <= mask.size:
                same = gathers.count_leading(simd.load(mask, base + end, 16), label)
                end += same
                if same < 16:
                    break
            end = min(end, length)
            while end < length and mask[base + end] == label:
                end += 1
            if label != background:
                run = runs[count]
                run.start, run.end, run.label, run.parent = start, end, label, count
                count += 1
            start = end
    firsts[firsts.size - 1] = count


@inline
def _root(runs: Span, run: int) -> int:
    while runs[run].parent != run:
        runs[run].parent = runs[runs[run].parent].parent
        run = runs[run].parent
    return run


@inline
def _join_rows(runs: Span, firsts: Span, outer_axes: Span) -> None:
    for row in range(firsts.size - 1):
        if firsts[row] == firsts[row + 1]:
            continue
        stride = 1
        for axis in range(outer_axes.size - 1, -1, -1):
            if quotient(row, stride) % outer_axes[axis].extent:
                _join(runs, firsts, row - stride, row)
            stride *= outer_axes[axis].extent


@inline
def _join(runs: Span, firsts: Span, earlier_row: int, row: int) -> None:
    earlier, later = firsts[earlier_row], firsts[row]
    while earlier < firsts[earlier_row + 1] and later < firsts[row + 1]:
        one, other = runs[earlier], runs[later]
        if one.label == other.label and one.start < other.end and other.start < one.end:
            roots = _root(runs, earlier), _root(runs, later)
            runs[max(roots)].parent = min(roots)
        if one.end < other.end:
            earlier += 1
        else:
            later += 1


@inline
def _list_objects(objects: Span, runs: Span, firsts: Span, axes: Span, inner: int) -> int:
    """Lists each object's start, end and label, and returns the number of objects.

    A run's parent, which precedes it, is replaced by the index of its object.
    """
    ndim, count = axes.size, 0
    for row in range(firsts.size - 1):
        for number in range(firsts[row], firsts[row + 1]):
            run, rest = runs[number], row
            is_new = run.parent == number
            run.parent = count if is_new else runs[run.parent].parent
            count += is_new
            box = part(objects, run.parent * (2 * ndim + 1), 2 * ndim + 1)
            box[2 * ndim] = run.label
            for axis in range(ndim - 1, -1, -1):
                start, end = (np.int64(run.start), np.int64(run.end)) if axis == inner else (0, 1)
                if axis < inner:
                    outer = quotient(rest, axes[axis].extent)
                    start, rest = rest - outer * axes[axis].extent, outer
                    end = start + 1
                box[axis] = start if is_new else min(box[axis], start)
                box[ndim + axis] = end if is_new else max(box[ndim + axis], end)
    return count


@inline
def _label(head: Record, objects: Span, number: int) -> int:
    return objects[(number + 1) * (2 * head.ndim + 1) - 1]


@inline
def _volume(head: Record, objects: Span, number: int) -> int:
    """Returns the volume of an object's box; zero if the box is too small."""
    axes, first, volume = _axes(head), number * (2 * head.ndim + 1), 1
    for axis in range(head.ndim):
        extent = objects[first + head.ndim + axis] - objects[first + axis]
        volume *= extent if extent >= axes[axis].least_extent else 0
    return volume


@inline
def _delay(head: Record, label: int) -> float:
    """Returns a class's random delay. Its chance of being the least is in proportion to weight."""
    weight = 1.0
    if head.class_count >= 0:
        first = address_of(head) + _HEAD_SIZE + head.ndim * _AXIS_SIZE
        classes, weight = span(first, head.class_count, CLASS), 0.0
        for number in range(classes.size):
            weight += classes[number].weight if classes[number].label == label else 0.0
    return -math.log(1 - uniform(head.key, _LABEL_DRAWS + label)) / weight


@inline
def _choose(head: Record, objects: Span, count: int) -> int:
    """Returns the index of a random object, plus one; zero if none will do."""
    label, least_delay, largest = 0, math.inf, 0
    for number in range(count):
        volume = _volume(head, objects, number)
        largest = max(largest, volume)
        if volume > 0:
            delay = _delay(head, _label(head, objects, number))
            if delay < least_delay:
                label, least_delay = _label(head, objects, number), delay
    if least_delay == math.inf:
        return 0
    candidates = min(_count_from(head, objects, count, label, 1), head.most_objects)
    rank = int(uniform(head.key, 1) * candidates)
    # Finds by bisection the volume of the object with that rank, the largest being first.
    low, high = 1, largest
    while low < high:
        middle = (low + high + 1) >> 1
        is_reached = _count_from(head, objects, count, label, middle) > rank
        low, high = (middle, high) if is_reached else (low, middle - 1)
    rank -= _count_from(head, objects, count, label, low + 1)
    for number in range(count):
        if _has_label(head, objects, number, label) and _volume(head, objects, number) == low:
            if rank == 0:
                return number + 1
            rank -= 1
    return 0


@inline
def _has_label(head: Record, objects: Span, number: int, label: int) -> bool:
    return head.ignores_class != 0 or _label(head, objects, number) == label


@routine
def _count_from(head: Record, objects: Span, count: int, label: int, volume: int) -> int:
    """Counts the objects of a class whose boxes have at least that volume."""
    total = 0
    for number in range(count):
        if _has_label(head, objects, number, label) and _volume(head, objects, number) >= volume:
            total += 1
    return total

"""Matching boxes with anchors, and encoding the matches.

An anchor gets the box that overlaps it most, if that is enough. Each box then claims the anchor
that it overlaps most, however little. The later box or anchor wins a tie. Anchors come as five
planes: left, top, right, bottom and area.

The CPU matches in one pass. A GPU, whose threads cannot see one another's results, takes two:
`claim_anchors` for each box, and then `choose_boxes` for each anchor.
"""

import math

import numpy as np

from stoker._features.detection.kernels import MATCHING, UNMATCHED
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, part, product, quotient, record, view
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes, greater, if_less, lesser
from stoker._jit.system import copy_bytes, operand_bytes, reserve

Box = tuple[Real, Real, Real, Real, Real]  # with its area

_ZERO, _HALF = np.float32(0), np.float32(0.5)


@inline
def _reals(operands: int, index: int) -> Span:
    return view(operand_bytes(operands, index), np.float32)


@inline
def _integers(operands: int, index: int) -> Span:
    return view(operand_bytes(operands, index), np.int32)


@inline
def _box(boxes: Span, number: int) -> Box:
    left, top = boxes[4 * number], boxes[4 * number + 1]
    right, bottom = boxes[4 * number + 2], boxes[4 * number + 3]
    return left, top, right, bottom, product(right - left, bottom - top)


@inline
def _anchor(anchors: Span, index: int, like: Lanes) -> Box:
    """Loads as many anchors as `like` has lanes."""
    count = quotient(anchors.size, 5)
    return (
        lanes.fetch(anchors, index, like),
        lanes.fetch(anchors, count + index, like),
        lanes.fetch(anchors, 2 * count + index, like),
        lanes.fetch(anchors, 3 * count + index, like),
        lanes.fetch(anchors, 4 * count + index, like),
    )


@inline
def _overlap(anchor: Box, box: Box, zero: Lanes) -> Lanes:
    """Intersection over union. Never NaN."""
    across = lesser(anchor[2], box[2]) - greater(anchor[0], box[0])
    down = lesser(anchor[3], box[3]) - greater(anchor[1], box[1])
    shared = lanes.multiply_add(greater(across, zero), greater(down, zero), zero)
    return greater(zero, shared / (anchor[4] + box[4] - shared))


@inline
def _claim(claims: Span, boxes: Span, anchors: Span, first: int, stride: int) -> None:
    for number in range(first, claims.size, stride):
        box, best, claimed = _box(boxes, number), _ZERO, 0
        for anchor in range(quotient(anchors.size, 5)):
            overlap = _overlap(_anchor(anchors, anchor, _ZERO), box, _ZERO)
            if overlap >= best:
                best, claimed = overlap, anchor
        claims[number] = claimed


@inline
def _choose(row: int, operands: int, claims: Span, first: int, stride: int) -> None:
    matches, boxes, anchors = _integers(operands, 0), _reals(operands, 1), _reals(operands, 2)
    for anchor in range(first, matches.size, stride):
        best, match, claimant = _ZERO, UNMATCHED, UNMATCHED
        for number in range(claims.size):
            overlap = _overlap(_anchor(anchors, anchor, _ZERO), _box(boxes, number), _ZERO)
            if overlap >= best:
                best, match = overlap, number
            if claims[number] == anchor:
                claimant = number
        is_enough = best > record(row, MATCHING).least_overlap
        matches[anchor] = match if is_enough and claimant == UNMATCHED else claimant


@routine
def claim_anchors(row: int, operands: int, first: int, stride: int) -> None:
    _claim(_integers(operands, 0), _reals(operands, 1), _reals(operands, 2), first, stride)


@routine
def choose_boxes(row: int, operands: int, first: int, stride: int) -> None:
    _choose(row, operands, _integers(operands, 3), first, stride)


@routine
def _match_one_by_one(row: int, operands: int, workspace: int) -> int:
    boxes = _reals(operands, 1)
    claims = view(reserve(workspace, boxes.size), np.int32)
    if 4 * claims.size < boxes.size:
        return OUT_OF_MEMORY
    _claim(claims, boxes, _reals(operands, 2), 0, 1)
    _choose(row, operands, claims, 0, 1)
    return DONE


def match_anchors(row: int, operands: int, workspace: int) -> int:
    """Writes each anchor's box. Indices are kept as float32, to share lanes with the overlaps."""
    matches, boxes, anchors = _integers(operands, 0), _reals(operands, 1), _reals(operands, 2)
    count, box_count = matches.size, quotient(boxes.size, 4)
    if count < 8 or max(count, box_count) > 2**24:
        return _match_one_by_one(row, operands, workspace)
    # For each box, what each lane has seen: eight overlaps, then where their vectors start.
    offers = view(reserve(workspace, 64 * box_count + 4), np.float32)
    if offers.size == 0:
        return OUT_OF_MEMORY
    for index in range(offers.size):
        offers[index] = 0
    zero = simd.splat(0, np.float32, 8)
    least = zero + record(row, MATCHING).least_overlap
    for step in range(0, count, 8):
        index = min(step, count - 8)
        anchor, here = _anchor(anchors, index, zero), zero + np.int32(index)
        best = chosen = candidate = zero
        for number in range(box_count):
            overlap = _overlap(anchor, _box(boxes, number), zero)
            chosen, best = if_less(overlap, best, chosen, candidate), greater(best, overlap)
            candidate = candidate + 1
            at = 16 * number
            offered, start = simd.load(offers, at, 8), simd.load(offers, at + 8, 8)
            simd.store(offers, at + 8, if_less(overlap, offered, start, here))
            simd.store(offers, at, greater(offered, overlap))
        simd.store(matches, index, simd.convert(if_less(least, best, chosen, UNMATCHED), np.int32))
    for number in range(box_count):
        matches[_best_offer(part(offers, 16 * number, 16))] = number
    return DONE


@inline
def _best_offer(offers: Span) -> int:
    most, claimed = _ZERO, 0
    for lane in range(8):
        anchor = int(offers[8 + lane]) + lane
        if offers[lane] > most or (offers[lane] == most and anchor > claimed):
            most, claimed = offers[lane], anchor
    return claimed


@inline
def _centred(box: Box) -> tuple[Real, Real, Real, Real]:
    across, down = product(box[0] + box[2], _HALF), product(box[1] + box[3], _HALF)
    return across, down, box[2] - box[0], box[3] - box[1]


@inline
def _encode(head: Record, target: Span, box: Box, anchor: Span) -> None:
    x, y, width, height = _centred(box)
    if head.is_offset:
        x = ((x - anchor[0]) / anchor[2] - head.mean_x) / head.std_x
        y = ((y - anchor[1]) / anchor[3] - head.mean_y) / head.std_y
        width = np.float32(math.log(np.float64(width / anchor[2])))
        height = np.float32(math.log(np.float64(height / anchor[3])))
        width = (width - head.mean_width) / head.std_width
        height = (height - head.mean_height) / head.std_height
    target[0], target[1], target[2], target[3] = x, y, width, height


@routine
def encode_each_box(row: int, operands: int, first: int, stride: int) -> None:
    """Encodes each anchor's box. The inputs are matches, boxes and centred anchors (x, y, w, h)."""
    head, target, matches = record(row, MATCHING), _reals(operands, 0), _integers(operands, 1)
    boxes, anchors = _reals(operands, 2), _reals(operands, 3)
    for index in range(first, matches.size, stride):
        encoded, anchor = part(target, 4 * index, 4), part(anchors, 4 * index, 4)
        if matches[index] != UNMATCHED:
            _encode(head, encoded, _box(boxes, matches[index]), anchor)
        else:
            for field in range(4):
                encoded[field] = _ZERO if head.is_offset else anchor[field]


def encode_boxes(row: int, operands: int, workspace: int) -> int:
    head, target, matches = record(row, MATCHING), _reals(operands, 0), _integers(operands, 1)
    boxes, anchors = _reals(operands, 2), _reals(operands, 3)
    if head.is_offset:
        for index in range(target.size):
            target[index] = 0
    else:
        copy_bytes(view(target, np.uint8), view(anchors, np.uint8), 4 * target.size)
    for index in range(matches.size):
        if matches[index] != UNMATCHED:
            box = _box(boxes, matches[index])
            _encode(head, part(target, 4 * index, 4), box, part(anchors, 4 * index, 4))
    return DONE


@routine
def encode_each_label(row: int, operands: int, first: int, stride: int) -> None:
    target, matches, labels = _integers(operands, 0), _integers(operands, 1), _integers(operands, 2)
    for index in range(first, matches.size, stride):
        target[index] = 0 if matches[index] == UNMATCHED else labels[matches[index]]

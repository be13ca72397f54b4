"""Kernels that build one-hot vectors, and tensors from boxes of other tensors.

Where a tensor's pieces overlap, the last one shows.
"""

import numpy as np

from stoker._compute.compose.plan import COMPOSE, INDICATE, PIECE_AXIS
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, quotient, record, span, view
from stoker._jit.elements import load_bits, load_real, store_bits, type_sizes
from stoker._jit.records import DONE, OUT_OF_MEMORY, UINT8
from stoker._jit.system import copy_bytes, fill_bytes, operand_bytes, reserve

_HEAD_SIZE, _AXIS_SIZE = COMPOSE.itemsize, PIECE_AXIS.itemsize
_LOOP = np.dtype([(name, np.int64) for name in ("extent", "step", "stride")])
_LOOP_SIZE = _LOOP.itemsize
_SHORTEST_RUN = 24  # bytes; a call to move fewer costs more than a loop
_SHORTEST_SPARED = 256  # bytes; it is quicker to write a shorter run twice than to go around it
_LANE_LENGTH = 2048  # so that a lane's neighbours are written while it is in cache


@inline
def _shape_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.ndim, np.int64)


@inline
def _piece(head: Record, number: int) -> tuple[int, int, Span]:
    """Returns a piece's input index, its first element in that input, and its axes."""
    address = address_of(head) + _HEAD_SIZE + 8 * head.ndim
    address += number * (16 + head.ndim * _AXIS_SIZE)
    words = span(address, 2, np.int64)
    return words[0], words[1], span(address + 16, head.ndim, PIECE_AXIS)


@routine
def compose_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, COMPOSE)
    shape, size, target = _shape_of(head), head.element_size, operand_bytes(operands, 0)
    for element in range(first, quotient(target.size, size), stride):
        for number in range(head.piece_count - 1, -1, -1):
            source, index, axes = _piece(head, number)
            rest, is_inside = element, True
            for axis in range(head.ndim - 1, -1, -1):
                outer = quotient(rest, shape[axis])
                position, rest = rest - outer * shape[axis] - axes[axis].start, outer
                is_inside = is_inside and 0 <= position < axes[axis].extent
                index += position * axes[axis].stride
            if is_inside:
                bits = load_bits(operand_bytes(operands, 1 + source), index, size)
                store_bits(target, element, size, bits)
                break


def compose(row: int, operands: int, workspace: int) -> int:
    head, target = record(row, COMPOSE), operand_bytes(operands, 0)
    memory = reserve(workspace, (head.ndim + 2) * _LOOP_SIZE)
    if memory.size == 0:
        return OUT_OF_MEMORY
    for number in range(_fill_around(head, operands, view(memory, _LOOP)), head.piece_count):
        source_number, first, axes = _piece(head, number)
        source = operand_bytes(operands, 1 + source_number)
        loops, place = _merged(_shape_of(head), axes, view(memory, _LOOP))
        rows = 1
        for level in range(2, loops.size):
            rows *= loops[level].extent
        for count in range(rows):
            at, start, rest = place, first, count
            for level in range(2, loops.size):
                loop, outer = loops[level], quotient(rest, loops[level].extent)
                position, rest = rest - outer * loop.extent, outer
                at, start = at + position * loop.step, start + position * loop.stride
            _paint(target, at, source, start, loops[1], loops[0], head.element_size)
    return DONE


@routine
def _fill_around(head: Record, operands: int, memory: Span) -> int:
    """Fills a blank first piece only where the second leaves it bare. Returns 1 if it did."""
    if head.piece_count < 2:
        return 0
    target, size = operand_bytes(operands, 0), head.element_size
    source_number, first, axes = _piece(head, 0)
    source = operand_bytes(operands, 1 + source_number)
    canvas = _merged(_shape_of(head), axes, memory)[0][0]
    is_whole = canvas.extent * size == target.size > 0 and canvas.stride == 0
    if not (is_whole and _is_one_byte(source, first, size)):
        return 0
    loops, place = _merged(_shape_of(head), _piece(head, 1)[2], memory)
    length, done = loops[0].extent * size, 0
    if loops.size > 2 or loops[0].step != 1 or length < _SHORTEST_SPARED:
        return 0
    for row in range(loops[1].extent):
        start = (place + row * loops[1].step) * size
        fill_bytes(part(target, done, start - done), source[first * size])
        done = start + length
    fill_bytes(part(target, done, target.size - done), source[first * size])
    return 1


@inline
def _merged(shape: Span, axes: Span, loops: Span) -> tuple[Span, int]:
    """Returns a piece's loops, at least two and innermost first, and its first output index."""
    count, step, place = 0, 1, 0
    for number in range(shape.size - 1, -1, -1):
        axis, inner = axes[number], loops[max(count - 1, 0)]
        place += axis.start * step
        follows = step == inner.step * inner.extent and axis.stride == inner.stride * inner.extent
        if count > 0 and follows:
            inner.extent *= axis.extent
        elif axis.extent != 1:
            loop = loops[count]
            loop.extent, loop.step, loop.stride = axis.extent, step, axis.stride
            count += 1
        step *= shape[number]
    for spare in range(count, 2):
        loops[spare].extent, loops[spare].step, loops[spare].stride = 1, 0, 0
    return part(loops, 0, max(count, 2)), place


@inline
def _paint(
    target: Span, at: int, source: Span, start: int, outer: Record, inner: Record, size: int
) -> None:
    length = inner.extent * size
    if length * outer.extent == 0:
        return
    if inner.step == 1 and inner.stride == outer.stride == 0 and _is_one_byte(source, start, size):
        for row in range(outer.extent):
            fill_bytes(part(target, (at + row * outer.step) * size, length), source[start * size])
        return
    if outer.stride == 0 and inner.step == 1 and outer.step == inner.extent:
        _move(target, at, source, start, inner, inner.extent, size)
        _repeat(part(target, at * size, length * outer.extent), length)
        return
    if length >= _SHORTEST_RUN or outer.extent == 1:
        for row in range(outer.extent):
            to, origin = at + row * outer.step, start + row * outer.stride
            if inner.step == inner.stride == 1:
                run = part(source, origin * size, length)
                copy_bytes(part(target, to * size, length), run, length)
            else:
                _move(target, to, source, origin, inner, inner.extent, size)
        return
    for begin in range(0, outer.extent, _LANE_LENGTH):
        count = min(_LANE_LENGTH, outer.extent - begin)
        for lane in range(inner.extent):
            to = at + begin * outer.step + lane * inner.step
            origin = start + begin * outer.stride + lane * inner.stride
            _move(target, to, source, origin, outer, count, size)


@inline
def _is_one_byte(source: Span, element: int, size: int) -> bool:
    """Whether all bytes of an element are alike, as those of a zero are."""
    differences = 0
    for index in range(1, size):
        differences |= source[element * size + index] ^ source[element * size]
    return differences == 0


@inline
def _repeat(memory: Span, length: int) -> None:
    """Fills `memory` with its first `length` bytes, doubling them while they fit in cache."""
    done = length
    while done < memory.size:
        length = min(done if done < _LANE_LENGTH * 4 else length, memory.size - done)
        copy_bytes(part(memory, done, length), memory, length)
        done += length


@routine
def _move(
    target: Span, at: int, source: Span, start: int, loop: Record, count: int, size: int
) -> None:
    if size == 1:
        _move_as(target, at, source, start, loop, count)
    elif size == 2:
        _move_as(view(target, np.uint16), at, view(source, np.uint16), start, loop, count)
    elif size == 4:
        _move_as(view(target, np.uint32), at, view(source, np.uint32), start, loop, count)
    else:
        _move_as(view(target, np.int64), at, view(source, np.int64), start, loop, count)


@inline
def _move_as(target: Span, at: int, source: Span, start: int, loop: Record, count: int) -> None:
    step, stride = loop.step, loop.stride
    if step == 1 and stride == 0:
        value = source[start]
        for index in range(count):
            target[at + index] = value
    else:
        for index in range(count):
            target[at + index * step] = source[start + index * stride]


@inline
def _class_of(head: Record, source: Span, index: int) -> int:
    """Returns the class that an element names, or -1 if it is out of range."""
    code = head.source_type
    value = float(source[index]) if code == UINT8 else load_real(source, index, code)
    return int(value) if -1 < value < head.class_count else -1


@routine
def indicate_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, INDICATE)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    for element in range(first, quotient(target.size, size), stride):
        line = quotient(element, head.inner)
        outer = quotient(line, head.class_count)
        found = _class_of(head, source, element + (outer - line) * head.inner)
        is_on = found == line - outer * head.class_count
        store_bits(target, element, size, head.on if is_on else head.off)


def indicate(row: int, operands: int, workspace: int) -> int:
    head = record(row, INDICATE)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    if target.size == 0:
        return DONE
    if size == 1:
        _write_one_hot(head, target, source)
    elif size == 2:
        _write_one_hot(head, view(target, np.uint16), source)
    elif size == 4:
        _write_one_hot(head, view(target, np.uint32), source)
    else:
        _write_one_hot(head, view(target, np.int64), source)
    return DONE


@inline
def _write_one_hot(head: Record, target: Span, source: Span) -> None:
    inner, block, off = head.inner, head.inner * head.class_count, head.off
    cleared = 0
    for outer in range(quotient(source.size, type_sizes()[head.source_type] * inner)):
        # Clearing a stretch at a time keeps it in cache until its classes are set.
        if cleared < (outer + 1) * block:
            end = min(cleared + max(block, 4096), target.size)
            for index in range(cleared, end):
                target[index] = off
            cleared = end
        for place in range(inner):
            found = _class_of(head, source, outer * inner + place)
            if found >= 0:
                target[outer * block + found * inner + place] = head.on

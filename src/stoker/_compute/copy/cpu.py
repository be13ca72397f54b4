"""The strided copy on the CPU. `reference.copy_elements` defines its result.

It walks the output in order, a run at a time. A run is a stretch of the innermost long axis; a
short axis inside that one, such as interleaved channels, gives each of its positions a run.
"""

import numpy as np

from stoker._compute.copy.plan import GATHER
from stoker._compute.copy.reference import axes_of, channel_of, source_stride
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, address_of, part, quotient, record, split, view
from stoker._jit.elements import convert_element, store_real, type_sizes
from stoker._jit.records import DONE, FLOAT32, INT16, OUT_OF_MEMORY, UINT8, UINT16
from stoker._jit.simd.lines import load_line, store_line
from stoker._jit.system import copy_bytes, operand_bytes, reserve

_LONGEST_RUN = 2048
_LONGEST_SHORT_AXIS = 4

# An axis of the output. Its positions from `low` up to `high` are inside the source.
_LOOP = np.dtype([(name, np.int64) for name in ("extent", "stride", "low", "high", "is_channel")])
_LOOP_SIZE = _LOOP.itemsize

_LONG = 4096  # bytes; `copy_apart` uses vectors from this size on


def copy(row: int, operands: int, workspace: int) -> int:
    head = record(row, GATHER)
    target, source = operand_bytes(operands, 0), operand_bytes(operands, 1)
    if target.size == 0:
        return DONE
    loop_bytes = (head.ndim + 2) * _LOOP_SIZE
    line_bytes = 8 * (_LONGEST_RUN + 8) * max(head.channel_count, _LONGEST_SHORT_AXIS)
    memory = reserve(workspace, line_bytes + loop_bytes)
    if memory.size == 0:
        return OUT_OF_MEMORY
    loops = view(part(memory, line_bytes, loop_bytes), _LOOP)
    count, first = _describe_loops(head, loops)
    _copy(head, target, source, first, part(loops, 0, count), part(memory, 0, line_bytes))
    simd.finish_streaming()
    return DONE


@inline
def _set(loop: Record, extent: int, stride: int, low: int, high: int, is_channel: bool) -> None:
    loop.extent, loop.stride, loop.low, loop.high = extent, stride, low, high
    loop.is_channel = is_channel


@inline
def _describe_loops(head: Record, loops: Span) -> tuple[int, int]:
    """Lists the output's axes, merging neighbours that are neighbours in the source too.

    The last two are the long and the short axis. Returns their number, and the source index of
    the output's first element.
    """
    axes, first = axes_of(head), 0
    _set(loops[0], 1, 0, 0, 1, False)
    count = 1
    for place in range(axes.size):
        number = 0
        while axes[number].place != place:
            number += 1
        axis, stride = axes[number], source_stride(axes, number)
        extent, start = axis.extent, axis.start - axis.stored_start
        low, high = min(max(-start, 0), extent), min(max(axis.stored_extent - start, 0), extent)
        if axis.is_flipped:
            start, low, high = start + (extent - 1) * (1 + axis.gap), extent - high, extent - low
        first += start * stride
        stride = (-stride if axis.is_flipped else stride) * (1 + axis.gap)
        is_channel = number == head.channel_axis and head.channel_count > 1
        outer = loops[count - 1]
        is_plain = high - low == extent and not is_channel and not outer.is_channel
        if is_plain and outer.stride == stride * extent:
            _set(
                outer, outer.extent * extent, stride, outer.low * extent, outer.high * extent, False
            )
        else:
            _set(loops[count], extent, stride, low, high, is_channel)
            count += 1
    last = loops[count - 1]
    if count == 1 or (last.extent > _LONGEST_SHORT_AXIS and not last.is_channel):
        _set(loops[count], 1, 0, 0, 1, False)
        count += 1
    return count, first


@inline
def _copy(head: Record, target: Span, source: Span, first: int, loops: Span, memory: Span) -> None:
    long, short = loops[loops.size - 2], loops[loops.size - 1]
    runs, line = split(memory, memory.size >> 1)
    # Reals are gathered in `runs` and then converted together; the rest goes straight out.
    code = head.source_type
    is_exact_as_real = code in (UINT8, UINT16, INT16, FLOAT32)
    via_line = head.is_scaled != 0 or (is_exact_as_real and code != head.target_type)
    sink, sink_code = (runs, FLOAT32) if via_line else (target, head.target_type)
    is_one_pass = not via_line and short.extent == 1  # so nothing needs to stay in cache
    longest = 1 if long.is_channel else long.extent if is_one_pass else _LONGEST_RUN

    rows = quotient(target.size, type_sizes()[head.target_type] * long.extent * short.extent)
    for row in range(rows):
        row_start, is_inside, row_channel = _locate(loops, first, row)
        for begin in range(0, long.extent, longest):
            length = min(longest, long.extent - begin)
            place = (row * long.extent + begin) * short.extent
            for lane in range(short.extent):
                low = min(max(long.low - begin, 0), length)
                high = min(max(long.high - begin, low), length)
                if not (is_inside and short.low <= lane < short.high):
                    high = low
                channel = channel_of(
                    head, lane if short.is_channel else begin if long.is_channel else row_channel
                )
                at, step = (lane * length, 1) if via_line else (place + lane, short.extent)
                if high - low < length:
                    _fill(sink, sink_code, at, step, low, channel.fill)
                    _fill(sink, sink_code, at + high * step, step, length - high, channel.fill)
                at += low * step
                start = row_start + (begin + low) * long.stride + lane * short.stride
                if via_line:
                    run = part(view(runs, np.float32), at, high - low)
                    load_line(run, source, start, long.stride, run.size, code)
                    if head.is_scaled:
                        _scale(run, channel.scale, channel.shift)
                else:
                    _move(head, target, at, step, source, start, long.stride, high - low)
            if via_line:
                reals = _interleaved(view(line, np.float32), view(runs, np.float32), length, short)
                store_line(target, place, 1, reals, length * short.extent, head.target_type)


@inline
def _locate(loops: Span, first: int, row: int) -> tuple[int, bool, int]:
    """A row's first source index, whether the row is inside the source, and its channel."""
    is_inside, channel = True, 0
    for number in range(loops.size - 3, -1, -1):
        loop = loops[number]
        rest = quotient(row, loop.extent)
        position, row = row - rest * loop.extent, rest
        first += position * loop.stride
        is_inside = is_inside and loop.low <= position < loop.high
        if loop.is_channel:
            channel = position
    return first, is_inside, channel


@inline
def _fill(sink: Span, code: int, at: int, step: int, count: int, value: float) -> None:
    if code == FLOAT32 and step == 1:  # a constant, for vectors
        for index in range(count):
            view(sink, np.float32)[at + index] = value
    elif code == FLOAT32:
        for index in range(count):
            view(sink, np.float32)[at + index * step] = value
    elif type_sizes()[code] == 1 and count > 0:
        store_real(sink, at, code, value)
        byte = sink[at]
        for index in range(count):
            sink[at + index * step] = byte
    else:
        for index in range(count):
            store_real(sink, at + index * step, code, value)


@inline
def _scale(run: Span, scale: Real, shift: Real) -> None:
    for index in range(0, run.size & -8, 8):
        simd.store(run, index, simd.load(run, index, 8) * scale + shift)
    for index in range(run.size & -8, run.size):
        run[index] = run[index] * scale + shift


@inline
def _interleaved(line: Span, runs: Span, length: int, short: Record) -> Span:
    """Returns the runs, which lie one after another, with their elements interleaved."""
    count = short.extent
    if count == 1:
        return runs
    if count not in (3, 4):
        for lane in range(count):
            for index in range(length):
                line[index * count + lane] = runs[lane * length + index]
        return line
    for at in range(0, length, 8):
        a, b = simd.load(runs, at, 8), simd.load(runs, length + at, 8)
        c = simd.load(runs, 2 * length + at, 8)
        if count == 3:
            simd.store(line, 3 * at, simd.interleave(a, b, c))
        else:
            d = simd.load(runs, 3 * length + at, 8)
            simd.store(line, 4 * at, simd.interleave(simd.interleave(a, c), simd.interleave(b, d)))
    return line


@inline
def _move_as(
    target: Span, at: int, step: int, source: Span, start: int, stride: int, count: int
) -> None:
    for index in range(count):
        target[at + index * step] = source[start + index * stride]


@routine
def _move(
    head: Record,
    target: Span,
    at: int,
    step: int,
    source: Span,
    start: int,
    stride: int,
    count: int,
) -> None:
    code, target_code = head.source_type, head.target_type
    size = type_sizes()[code]
    if code == target_code and step == stride == 1:
        length = count * size
        copy_bytes(part(target, at * size, length), part(source, start * size, length), length)
    elif code == target_code and size == 1:
        _move_as(target, at, step, source, start, stride, count)
    elif code == target_code and size == 4 and step == -stride == 1:  # constants, for vectors
        _move_as(view(target, np.uint32), at, 1, view(source, np.uint32), start, -1, count)
    elif code == target_code and size == 4:
        _move_as(view(target, np.uint32), at, step, view(source, np.uint32), start, stride, count)
    else:
        for index in range(count):
            convert_element(
                target, at + index * step, target_code, source, start + index * stride, code
            )


@inline
def copy_apart(target: Span, source: Span) -> None:
    """Copies between spans that do not overlap. In long runs, vectors beat memmove a little."""
    if target.size < _LONG:
        copy_bytes(target, source, target.size)
        return
    simd.store(target, 0, simd.load(source, 0, 64))
    for index in range(-address_of(target) & 63, target.size - 128, 128):
        simd.store(target, index, simd.load(source, index, 128))
    simd.store(target, target.size - 128, simd.load(source, target.size - 128, 128))


def pack(row: int, operands: int, workspace: int) -> int:
    copy_apart(operand_bytes(operands, 0), operand_bytes(operands, 1))
    return DONE

"""The short-time Fourier transform, by Stockham's passes of any radix.

Each pass gives every point as a short sum, so a GPU has a thread for each point, and a CPU a lane
for each of eight frames. A point is its real and then its imaginary part, each `width` lanes wide.
"""

import numpy as np

from stoker._core.kernel import THREADS
from stoker._features.audio.kernels import FRAMING, SHARED_POINTS, SPECTRUM, TRANSFORMING, radix_for
from stoker._jit import simd
from stoker._jit.blocks import (
    Index,
    barrier,
    device_operand,
    narrow,
    onwards,
    shared_memory,
    steps,
    wide,
)
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Real,
    Record,
    Span,
    address_of,
    part,
    product,
    quotient,
    record,
    span,
    split,
    view,
)
from stoker._jit.elements import within
from stoker._jit.records import CONSTANT, DONE, OUT_OF_MEMORY, REFLECT_101
from stoker._jit.simd.lanes import Lanes, fetch, multiply_add, square_root, typed_like
from stoker._jit.system import operand_bytes, reserve

_HEAD_SIZE = SPECTRUM.itemsize
_radix_for = inline(radix_for)
# Of one and two fifths of a turn.
_COS_1, _COS_2 = np.cos([0.4 * np.pi, 0.8 * np.pi]).astype(np.float32)
_SIN_1, _SIN_2 = np.sin([0.4 * np.pi, 0.8 * np.pi]).astype(np.float32)


@inline
def _turns(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, 2 * head.size, np.float32)


@inline
def _window(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE + 8 * head.size, head.window_length, np.float32)


@inline
def _framed(head: Record, signal: Span, frame: int, number: int) -> Real:
    """Returns one of the reals that make up a frame's points, with the window applied."""
    if head.points == head.size:
        number = head.size if number & 1 else number >> 1
    if number >= head.window_length:
        return np.float32(0)
    index = frame * head.window_step - head.lead + number
    index = within(index, signal.size, REFLECT_101 if head.reflects else CONSTANT)
    return product(signal[index], _window(head)[number]) if index >= 0 else np.float32(0)


@inline
def _turned(real: Lanes, imaginary: Lanes, x: Lanes, y: Lanes, turns: Span, turn: int) -> Lanes:
    """Returns (real, imaginary) plus the point (x, y) times a twiddle factor."""
    cosine, sine = turns[2 * turn], turns[2 * turn + 1]
    real = multiply_add(x, cosine, multiply_add(y, -sine, real))
    return real, multiply_add(x, sine, multiply_add(y, cosine, imaginary))


@inline
def _combined(
    turns: Span,
    points: Span,
    first: int,
    spacing: int,
    radix: int,
    turn: int,
    like: Lanes,
    width: int,
) -> Lanes:
    """The sum of `radix` points, each turned further than the one before."""
    at, angle, size = 2 * width * first, 0, turns.size >> 1
    real, imaginary = fetch(points, at, like), fetch(points, at + width, like)
    for _ in range(1, radix):
        at, angle = at + 2 * width * spacing, angle + turn
        angle -= size if angle >= size else 0
        x, y = fetch(points, at, like), fetch(points, at + width, like)
        real, imaginary = _turned(real, imaginary, x, y, turns, angle)
    return real, imaginary


@inline
def _twiddled(turns: Span, points: Span, point: int, turn: int, like: Lanes, width: int) -> Lanes:
    x, y = fetch(points, 2 * width * point, like), fetch(points, (2 * point + 1) * width, like)
    if turn == 0:
        return x, y
    return _turned(typed_like(0, like), typed_like(0, like), x, y, turns, turn)


@inline
def _butterfly(
    turns: Span, points: Span, first: int, spacing: int, turn: int, like: Lanes, width: int
) -> tuple[Lanes, ...]:
    """The four sums of a radix of four, which differ only by quarter turns of their terms."""
    ax, ay = fetch(points, 2 * width * first, like), fetch(points, (2 * first + 1) * width, like)
    bx, by = _twiddled(turns, points, first + spacing, turn, like, width)
    cx, cy = _twiddled(turns, points, first + 2 * spacing, 2 * turn, like, width)
    dx, dy = _twiddled(turns, points, first + 3 * spacing, 3 * turn, like, width)
    ax, ay, cx, cy = ax + cx, ay + cy, ax - cx, ay - cy
    bx, by, dx, dy = bx + dx, by + dy, bx - dx, by - dy
    return (ax + bx, ay + by), (cx + dy, cy - dx), (ax - bx, ay - by), (cx - dy, cy + dx)


@inline
def _fifths(
    turns: Span, points: Span, first: int, spacing: int, turn: int, like: Lanes, width: int
) -> tuple[Lanes, ...]:
    """The five sums of a radix of five, whose opposite terms share their cosines and sines."""
    ax, ay = fetch(points, 2 * width * first, like), fetch(points, (2 * first + 1) * width, like)
    bx, by = _twiddled(turns, points, first + spacing, turn, like, width)
    cx, cy = _twiddled(turns, points, first + 2 * spacing, 2 * turn, like, width)
    dx, dy = _twiddled(turns, points, first + 3 * spacing, 3 * turn, like, width)
    ex, ey = _twiddled(turns, points, first + 4 * spacing, 4 * turn, like, width)
    bx, by, ex, ey = bx + ex, by + ey, bx - ex, by - ey
    cx, cy, dx, dy = cx + dx, cy + dy, cx - dx, cy - dy
    zero = typed_like(0, like)
    px, py = _weighted(ax, bx, _COS_1, cx, _COS_2), _weighted(ay, by, _COS_1, cy, _COS_2)
    qx, qy = _weighted(ax, bx, _COS_2, cx, _COS_1), _weighted(ay, by, _COS_2, cy, _COS_1)
    rx, ry = _weighted(zero, ex, _SIN_1, dx, _SIN_2), _weighted(zero, ey, _SIN_1, dy, _SIN_2)
    sx, sy = _weighted(zero, ex, _SIN_2, dx, -_SIN_1), _weighted(zero, ey, _SIN_2, dy, -_SIN_1)
    total = ax + bx + cx, ay + by + cy
    return total, (px + ry, py - rx), (qx + sy, qy - sx), (qx - sy, qy + sx), (px - ry, py + rx)


@inline
def _weighted(total: Lanes, one: Lanes, weight: Real, other: Lanes, other_weight: Real) -> Lanes:
    return multiply_add(one, weight, multiply_add(other, other_weight, total))


@inline
def _magnitude(head: Record, points: Span, number: int, like: Lanes, width: int) -> Lanes:
    count, half = head.points, np.float32(0.5)
    own, mirrored = number if number < count else 0, count - number if number > 0 else 0
    a, b = fetch(points, 2 * width * own, like), fetch(points, (2 * own + 1) * width, like)
    if count != head.size:  # parts the spectra of the even and the odd samples, and joins them
        c = fetch(points, 2 * width * mirrored, like)
        d = fetch(points, (2 * mirrored + 1) * width, like)
        even = (a + c) * half, (b - d) * half
        a, b = _turned(even[0], even[1], (b + d) * half, (c - a) * half, _turns(head), number)
    power = multiply_add(a, a, multiply_add(b, b, typed_like(0, like)))
    return power if head.is_squared else square_root(power)


@routine
def transform_by_phase(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, SPECTRUM)
    target = view(operand_bytes(operands, 0), np.float32)
    source = view(operand_bytes(operands, 1), np.float32)
    count, done, one = head.points, head.done, np.float32(0)
    if head.phase == FRAMING:
        for element in range(first, target.size, stride):
            frame = quotient(element, 2 * count)
            target[element] = _framed(head, source, frame, element - frame * 2 * count)
    elif head.phase == TRANSFORMING:
        radix = _radix_for(quotient(count, done))
        spacing, unit = quotient(count, radix), quotient(head.size, done * radix)
        for point in range(first, target.size >> 1, stride):
            frame, group = quotient(point, count), quotient(point % count, done * radix)
            start, turn = frame * count + group * done + point % done, point % (done * radix) * unit
            if radix == 4:
                sums = _butterfly(_turns(head), source, start, spacing, point % done * unit, one, 1)
                x, y = sums[quotient(point, done) & 3]
            elif radix == 5:
                five = _fifths(_turns(head), source, start, spacing, point % done * unit, one, 1)
                x, y = five[quotient(point, done) % 5]
            else:
                x, y = _combined(_turns(head), source, start, spacing, radix, turn, one, 1)
            target[2 * point], target[2 * point + 1] = x, y
    else:
        bins = (head.size >> 1) + 1
        for element in range(first, target.size, stride):
            number, frame = quotient(element, head.frames), element % head.frames
            if head.is_time_major:
                frame, number = quotient(element, bins), element % bins
            points = part(source, 2 * count * frame, 2 * count)
            target[element] = _magnitude(head, points, number, one, 1)


def transform_frames(row: int, operands: int, workspace: int) -> int:
    head = record(row, SPECTRUM)
    target = view(operand_bytes(operands, 0), np.float32)
    signal = view(operand_bytes(operands, 1), np.float32)
    memory = view(reserve(workspace, 128 * head.points), np.float32)
    if memory.size == 0:
        return OUT_OF_MEMORY
    frames, bins, like = head.frames, (head.size >> 1) + 1, simd.splat(0, np.float32, 8)
    for first in range(0, frames, 8):
        points, spare = split(memory, 16 * head.points)
        _frame_eight(head, signal, first, points)
        done = 1
        while done < head.points:
            radix = _radix_for(quotient(head.points, done))
            if radix == 4:
                _pass_of_four(head, points, spare, done)
            elif radix == 5:
                _pass_of_five(head, points, spare, done)
            elif radix == 2:  # as a constant, so that the loops over it are unrolled
                _pass(head, points, spare, done, 2)
            else:
                _pass(head, points, spare, done, radix)
            points, spare, done = spare, points, done * radix
        across, down = (bins, 1) if head.is_time_major else (1, frames)
        if across == 1 and first + 8 <= frames and head.points != head.size:
            _store_magnitudes(head, points, part(target, first, target.size - first))
            continue
        for number in range(bins):
            at = first * across + number * down
            simd.store(spare, 0, _magnitude(head, points, number, like, 8))
            for lane in range(min(8, frames - first)):
                target[at + lane * across] = spare[lane]
    return DONE


@inline
def _store_magnitudes(head: Record, points: Span, target: Span) -> None:
    """Stores the magnitudes of eight frames, keeping in registers what all bins share."""
    count, frames, turns, is_squared = head.points, head.frames, _turns(head), head.is_squared
    half, zero = np.float32(0.5), simd.splat(0, np.float32, 8)
    for number in range(count // 2 + 1):
        mirrored = count - number if number > 0 else 0
        a, b = simd.load(points, 16 * number, 8), simd.load(points, 16 * number + 8, 8)
        c, d = simd.load(points, 16 * mirrored, 8), simd.load(points, 16 * mirrored + 8, 8)
        p, q, r, s = (a + c) * half, (b - d) * half, (b + d) * half, (c - a) * half
        x, y = _turned(p, q, r, s, turns, number)
        u, v = _turned(p, zero - q, r, zero - s, turns, count - number)
        one, two = multiply_add(x, x, y * y), multiply_add(u, u, v * v)
        simd.store(target, number * frames, one if is_squared else square_root(one))
        simd.store(target, (count - number) * frames, two if is_squared else square_root(two))


@inline
def _frame_eight(head: Record, signal: Span, first: int, points: Span) -> None:
    start, step, window = first * head.window_step - head.lead, head.window_step, _window(head)
    is_inside = start >= 0 and start + 7 * step + window.size <= signal.size
    quick = window.size & -8 if is_inside and head.points != head.size else 0
    for number in range(0, quick, 8):
        rows = simd.transpose(simd.load_tile(signal, start + number, step))
        for index in range(8):
            simd.store(points, 8 * (number + index), rows[index] * window[number + index])
    end = window.size * (2 if head.points == head.size else 1)
    for number in range(quick, end):
        for lane in range(8):
            points[8 * number + lane] = _framed(head, signal, first + lane, number)
    for index in range(8 * end, points.size):
        points[index] = 0


@inline
def _pass_of_four(head: Record, points: Span, results: Span, done: int) -> None:
    spacing, unit = head.points >> 2, quotient(head.size, 4 * done)
    turns, like = _turns(head), simd.splat(0, np.float32, 8)
    for group in range(0, spacing, done):
        for offset in range(done):
            sums = _butterfly(turns, points, group + offset, spacing, offset * unit, like, 8)
            for branch in range(4):
                at = 16 * (4 * group + branch * done + offset)
                simd.store(results, at, sums[branch][0])
                simd.store(results, at + 8, sums[branch][1])


@inline
def _pass_of_five(head: Record, points: Span, results: Span, done: int) -> None:
    spacing, unit = quotient(head.points, 5), quotient(head.size, 5 * done)
    turns, like = _turns(head), simd.splat(0, np.float32, 8)
    for group in range(0, spacing, done):
        for offset in range(done):
            sums = _fifths(turns, points, group + offset, spacing, offset * unit, like, 8)
            for branch in range(5):
                at = 16 * (5 * group + branch * done + offset)
                simd.store(results, at, sums[branch][0])
                simd.store(results, at + 8, sums[branch][1])


@inline
def _pass(head: Record, points: Span, results: Span, done: int, radix: int) -> None:
    spacing, unit = quotient(head.points, radix), quotient(head.size, done * radix)
    turns, like = _turns(head), simd.splat(0, np.float32, 8)
    for group in range(0, spacing, done):
        for offset in range(done):
            for branch in range(radix):
                index = branch * done + offset
                x, y = _combined(
                    turns, points, group + offset, spacing, radix, index * unit, like, 8
                )
                simd.store(results, 16 * (group * radix + index), x)
                simd.store(results, 16 * (group * radix + index) + 8, y)


@inline
def _pass_by_threads(
    head: Record,
    points: Span,
    results: Span,
    frames: Index,
    done: Index,
    radix: Index,
    thread: Index,
) -> None:
    count, turns, one = narrow(head.points), _turns(head), np.float32(0)
    spacing, unit = count // radix, head.size // (done * radix)
    for item in steps(thread, frames * spacing, THREADS):
        frame, number = item // spacing, item % spacing
        offset, first = number % done, frame * count + number
        at = 2 * (frame * count + (number - offset) * radix + offset)
        if radix == 4:
            sums = _butterfly(turns, points, first, spacing, offset * unit, one, 1)
            _put(results, at, done, 0, sums[0], sums[1])
            _put(results, at, done, 2, sums[2], sums[3])
        elif radix == 5:
            five = _fifths(turns, points, first, spacing, offset * unit, one, 1)
            _put(results, at, done, 0, five[0], five[1])
            _put(results, at, done, 2, five[2], five[3])
            results[at + 8 * done], results[at + 8 * done + 1] = five[4]
        else:
            for branch in steps(0, radix, 1):
                turn = (branch * done + offset) * unit
                x, y = _combined(turns, points, first, spacing, wide(radix), turn, one, 1)
                results[at + 2 * branch * done], results[at + 2 * branch * done + 1] = x, y


@inline
def _put(results: Span, at: Index, done: Index, branch: int, point: Lanes, after: Lanes) -> None:
    at += 2 * branch * done
    results[at], results[at + 1] = point
    results[at + 2 * done], results[at + 2 * done + 1] = after


@inline
def transform_in_blocks(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    """Takes as many frames as fit in shared memory through all the passes."""
    head, target = record(row, SPECTRUM), view(device_operand(operands, 0), np.float32)
    signal, count = view(device_operand(operands, 1), np.float32), narrow(head.points)
    first, all_frames = block * (SHARED_POINTS // count), narrow(head.frames)
    frames, bins = min(SHARED_POINTS // count, all_frames - first), narrow(head.size >> 1) + 1
    if frames <= 0:
        return
    memory, start = view(shared_memory(16 * SHARED_POINTS), np.float32), narrow(0)
    for element in steps(thread, 2 * count * frames, THREADS):
        frame, number = first + element // (2 * count), element % (2 * count)
        memory[element] = _framed(head, signal, wide(frame), wide(number))
    barrier()
    done = narrow(1)
    while done < count:
        radix, other = narrow(_radix_for(wide(count // done))), 2 * SHARED_POINTS - start
        points, results = onwards(memory, start), onwards(memory, other)
        _pass_by_threads(head, points, results, frames, done, radix, thread)
        barrier()
        start, done = other, done * radix
    # Neighbouring threads write neighbouring elements.
    inner = bins if head.is_time_major else frames
    for element in steps(thread, frames * bins, THREADS):
        number, frame = element // inner, element % inner
        at = number * all_frames + first + frame
        if head.is_time_major:
            number, frame, at = frame, number, first * bins + element
        points = onwards(memory, start + 2 * count * frame)
        target[at] = _magnitude(head, points, number, np.float32(0), 1)

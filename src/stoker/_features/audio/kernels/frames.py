"""Kaldi's frames. Each loses its own mean, so they cannot be windows of one filtered signal."""

import numpy as np

from stoker._features.audio.kernels import KALDI_FRAMES
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Span, multiply_add, part, quotient, record, span, view
from stoker._jit.system import operand_bytes

_HEAD_SIZE = KALDI_FRAMES.itemsize


@inline
def _mean(values: Span) -> Real:
    """Keeps four sums, so that an addition need not wait for the one before."""
    a, b, c, d = 0.0, 0.0, 0.0, 0.0
    for at in range(0, values.size & -4, 4):
        a, b, c, d = a + values[at], b + values[at + 1], c + values[at + 2], d + values[at + 3]
    for at in range(values.size & -4, values.size):
        a += values[at]
    return np.float32((a + b + (c + d)) / values.size)


@routine
def cut_frames(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, KALDI_FRAMES)
    target = view(operand_bytes(operands, 0), np.float32)
    signal = view(operand_bytes(operands, 1), np.float32)
    length, share = head.length, -head.preemphasis
    window = span(row + _HEAD_SIZE, length, np.float32)
    for number in range(first, quotient(target.size, length), stride):
        frame, start = part(target, number * length, length), number * head.step - head.lead
        is_inside = 0 <= start <= signal.size - length
        if not is_inside:  # the signal is mirrored, and its first and last samples repeat
            for at in range(length):
                index = (start + at if start + at >= 0 else -1 - start - at) % (2 * signal.size)
                frame[at] = signal[min(index, 2 * signal.size - 1 - index)]
        values = part(signal, start, length) if is_inside else frame
        mean = _mean(values) if head.removes_mean else np.float32(0)
        before = values[0] - mean
        if is_inside:  # no step of this loop needs the one before, so it is vectorised
            frame[0] = multiply_add(before, share, before) * window[0]
            for at in range(1, length):
                value = multiply_add(values[at - 1] - mean, share, values[at] - mean)
                frame[at] = value * window[at]
        else:
            for at in range(length):
                value = frame[at] - mean
                frame[at], before = multiply_add(before, share, value) * window[at], value

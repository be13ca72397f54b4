"""Finds where a signal's power, over a trailing window, is above a threshold, on one thread."""

import numpy as np

from stoker._kernels.audio.tables import SILENCE
from stoker._kernels.compiling import inline, routine
from stoker._kernels.native import Span, record, view
from stoker._kernels.system import operand_bytes
from stoker._kernels.tables import DONE


@inline
def _change(signal: Span, index: int, window: int) -> float:
    """Squares of float32 are exact in float64, so a running sum of these hardly drifts."""
    entering = np.float64(signal[index])
    leaving = np.float64(signal[index - window]) if index >= window else 0.0
    return entering * entering - leaving * leaving


@routine
def bound_sound(row: int, operands: int, first: int, stride: int) -> None:
    """Writes the start and the length."""
    if first != 0:
        return
    head, signal = record(row, SILENCE), view(operand_bytes(operands, 1), np.float32)
    window = min(head.window, signal.size)
    reference, energy = head.reference * window, 0.0
    for index in range(signal.size if head.reference == 0 else 0):
        energy += _change(signal, index, window)
        reference = max(reference, energy)
    start, end, energy = signal.size, 0, 0.0
    for index in range(signal.size):
        energy += _change(signal, index, window)
        if energy >= reference * head.share:
            start, end = min(start, index), index + 1
    start = max(start - window + 1, 0) if end > 0 else 0
    result = view(operand_bytes(operands, 0), np.int32)
    result[0], result[1] = start, end - start


def find_sound(row: int, operands: int, workspace: int) -> int:
    bound_sound(row, operands, 0, 1)
    return DONE

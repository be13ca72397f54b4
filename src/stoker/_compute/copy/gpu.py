"""The strided copy on a GPU, for up to four axes, in 32-bit arithmetic.

The first threads of a block describe the output's axes, in its order. The others keep that in
registers, so an element costs three divisions and no look at the table.
"""

import numpy as np

from stoker._compute.copy.plan import ANY, GATHER, GPU_AXES
from stoker._compute.copy.reference import axes_of, channel_of, source_stride
from stoker._core.kernel import THREADS
from stoker._jit.blocks import (
    Index,
    barrier,
    device_operand,
    narrow,
    shared_memory,
    steps,
    store_quickly,
    wide,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Real, Record, Span, part, quotient, record, view
from stoker._jit.elements import convert_element, load_single, store_real, type_sizes

# An axis of the output: its extent, the source's coordinate at position 0, the step of that, and
# the source's extent and stride.
Walk = tuple[Index, Index, Index, Index, Index]
Scaling = tuple[Real, Real]
Tile = tuple[Index, Index, Index, Index]  # its top, left, height and width

_WORDS = 6


@inline
def scaling_of(head: Record, channel: Index) -> Scaling:
    """Returns a channel's scale and shift, or two that change no bit."""
    if not head.is_scaled:
        return np.float32(1), np.float32(-0.0)
    return channel_of(head, wide(channel)).scale, channel_of(head, wide(channel)).shift


@inline
def store_scaled(target: Span, at: Index, code: int, value: Real, scaling: Scaling) -> None:
    store_quickly(target, at, code, value * scaling[0] + scaling[1])


@inline
def tile_of(axes: Span, block: Index) -> Tile:
    """Returns a block's part of an image that is not empty. Past the last tile, it has no rows."""
    down, across = axes[0], axes[1]
    columns = (narrow(across.extent) + across.tile - 1) // across.tile
    top, left = block // columns * down.tile, block % columns * across.tile
    return top, left, min(down.extent - top, down.tile), min(across.extent - left, across.tile)


@inline
def image_stride(axes: Span, axis: int) -> Index:
    """`target_stride`, for three axes."""
    one, other = axes[(axis + 1) % 3], axes[(axis + 2) % 3]
    stride = narrow(one.extent if one.place > axes[axis].place else 1)
    return stride * (other.extent if other.place > axes[axis].place else 1)


@inline
def _describe(head: Record, number: int, words: Span) -> None:
    """Describes one axis. Those that the sample lacks come first, with one position."""
    axes = axes_of(head)
    if number >= axes.size:
        walk = part(words, _WORDS * (number - axes.size), _WORDS)
        walk[0], walk[1], walk[2], walk[3], walk[4], walk[5] = 1, 0, 0, 1, 0, 0
        return
    axis = axes[number]
    walk, step = part(words, _WORDS * (GPU_AXES - axes.size + axis.place), _WORDS), 1 + axis.gap
    walk[0], walk[2] = axis.extent, -step if axis.is_flipped else step
    walk[1] = axis.start - axis.stored_start + (axis.extent - 1) * step * axis.is_flipped
    walk[3], walk[4] = axis.stored_extent, source_stride(axes, number)
    walk[5] = number == head.channel_axis


@inline
def _walk(words: Span, place: int) -> Walk:
    own = part(words, _WORDS * place, _WORDS)
    return narrow(own[0]), narrow(own[1]), narrow(own[2]), narrow(own[3]), narrow(own[4])


@inline
def _along(walk: Walk, position: Index) -> tuple[Index, bool]:
    """Returns a position's share of the source's index, and whether it is inside the source."""
    stored = walk[1] + position * walk[2]
    clamped = min(max(stored, 0), walk[3] - 1)
    return clamped * walk[4], clamped == stored


@inline
def copy_elements(
    row: int, operands: int, block: Index, blocks: Index, thread: Index, constants: tuple[int, ...]
) -> None:
    head, is_any = record(row, GATHER), constants[0] == ANY
    target, source = device_operand(operands, 0), device_operand(operands, 1)
    code, target_code = (head.source_type, head.target_type) if is_any else constants
    words = view(shared_memory(4 * _WORDS * GPU_AXES), np.int32)
    if thread < GPU_AXES:
        _describe(head, wide(thread), words)
    barrier()
    first, second, third, fourth = (
        _walk(words, 0),
        _walk(words, 1),
        _walk(words, 2),
        _walk(words, 3),
    )
    marks = narrow(words[5]), narrow(words[11]), narrow(words[17]), narrow(words[23])
    count, is_scaled = quotient(target.size, type_sizes()[target_code]), head.is_scaled != 0
    for element in steps(block * THREADS + thread, count, blocks * THREADS):
        rest = element // fourth[0]
        d = element - rest * fourth[0]
        outer = rest // third[0]
        a, c = outer // second[0], rest - outer * third[0]
        b = outer - a * second[0]
        parts = _along(first, a), _along(second, b), _along(third, c), _along(fourth, d)
        index = parts[0][0] + parts[1][0] + parts[2][0] + parts[3][0]
        channel = a * marks[0] + b * marks[1] + c * marks[2] + d * marks[3]
        if not (parts[0][1] & parts[1][1] & parts[2][1] & parts[3][1] & (source.size > 0)):
            store_real(target, wide(element), target_code, channel_of(head, wide(channel)).fill)
        elif is_scaled:
            scaling = scaling_of(head, channel)
            store_scaled(target, element, target_code, load_single(source, index, code), scaling)
        elif is_any:
            convert_element(target, wide(element), target_code, source, wide(index), code)
        else:  # float32 holds these types exactly
            store_quickly(target, element, target_code, load_single(source, index, code))

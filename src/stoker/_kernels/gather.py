"""Finds the parts of a row in a copy's or a resampling's table."""

from stoker._kernels.compiling import inline
from stoker._kernels.native import Record, Span, address_of, span
from stoker._kernels.tables import AXIS, CHANNEL, GATHER

_HEAD_SIZE, _AXIS_SIZE = GATHER.itemsize, AXIS.itemsize


@inline
def axes_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.ndim, AXIS)


@inline
def channel_of(head: Record, index: int) -> Record:
    first = address_of(head) + _HEAD_SIZE + head.ndim * _AXIS_SIZE
    return span(first, head.channel_count, CHANNEL)[index if head.channel_count > 1 else 0]


@inline
def source_stride(axes: Span, axis: int) -> int:
    stride = 1
    for inner in range(axis + 1, axes.size):
        stride *= axes[inner].stored_extent
    return stride


@inline
def target_stride(axes: Span, axis: int) -> int:
    stride = 1
    for other in range(axes.size):
        if axes[other].place > axes[axis].place:
            stride *= axes[other].extent
    return stride

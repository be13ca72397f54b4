"""The reference for the strided copy, one element at a time."""

from stoker._compute.copy.plan import AXIS, CHANNEL, GATHER
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Real, Record, Span, address_of, product, quotient, record, span
from stoker._jit.elements import convert_element, load_single, store_real, store_single, type_sizes
from stoker._jit.system import operand_bytes

_HEAD_SIZE, _AXIS_SIZE = GATHER.itemsize, AXIS.itemsize


@inline
def axes_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, head.ndim, AXIS)


@inline
def channel_of(head: Record, index: int) -> Record:
    first = address_of(head) + _HEAD_SIZE + head.ndim * _AXIS_SIZE
    return span(first, head.channel_count, CHANNEL)[index if head.channel_count > 1 else 0]


@inline
def coordinate(axis: Record, index: int) -> int:
    """Returns the coordinate of output position `index` on the axis that the window is cut from."""
    return axis.start + (axis.extent - 1 - index if axis.is_flipped else index)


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


@inline
def write_element(head: Record, target: Span, place: int, channel: int, value: Real) -> None:
    if head.is_scaled:
        value = product(value, channel_of(head, channel).scale) + channel_of(head, channel).shift
    store_single(target, place, head.target_type, value)


@routine
def copy_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, GATHER)
    axes, target, source = axes_of(head), operand_bytes(operands, 0), operand_bytes(operands, 1)
    for element in range(first, quotient(target.size, type_sizes()[head.target_type]), stride):
        index = channel = 0
        is_inside = True
        for number in range(axes.size):
            axis, rest = axes[number], quotient(element, target_stride(axes, number))
            position = rest - quotient(rest, axis.extent) * axis.extent
            stored = coordinate(axis, position)
            stored += (stored - axis.start) * axis.gap - axis.stored_start
            is_inside = is_inside and 0 <= stored < axis.stored_extent
            index = index * axis.stored_extent + stored
            channel = position if number == head.channel_axis else channel
        if not is_inside:
            store_real(target, element, head.target_type, channel_of(head, channel).fill)
        elif head.is_scaled:
            write_element(
                head, target, element, channel, load_single(source, index, head.source_type)
            )
        else:
            convert_element(target, element, head.target_type, source, index, head.source_type)

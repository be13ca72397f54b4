"""Finds a result pixel's coordinates in the sample, and its index in the stored source."""

from stoker._compute.pointwise.plan import CHANNELS, EXTENT, REGION, SLOTS, X, Y, Z
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, quotient, span
from stoker._jit.elements import type_sizes

# A pixel's coordinates in the whole sample, by slot.
Coordinates = tuple[int, int, int, int, int]

_HEAD_SIZE, _AXES_SIZE = REGION.itemsize, SLOTS * EXTENT.itemsize


@inline
def axes_of(head: Record) -> Span:
    return span(address_of(head) + _HEAD_SIZE, SLOTS, EXTENT)


@inline
def setting_address(head: Record) -> int:
    return address_of(head) + _HEAD_SIZE + _AXES_SIZE


@inline
def element_count(head: Record, target: Span) -> int:
    return quotient(target.size, type_sizes()[head.target_type])


@inline
def pixel_count(head: Record, target: Span) -> int:
    return quotient(element_count(head, target), max(axes_of(head)[CHANNELS].extent, 1))


@inline
def _split_index(axis: Record, number: int) -> tuple[int, int]:
    if axis.extent == 1:  # as most are, and a GPU is slow to divide
        return number, axis.start
    rest = quotient(number, axis.extent)
    return rest, axis.start + number - rest * axis.extent


@routine
def coordinates_of(axes: Span, pixel: int) -> Coordinates:
    """Returns the coordinates, in the whole sample, of the result's `pixel`-th pixel."""
    rest, x = _split_index(axes[X], pixel)
    rest, y = _split_index(axes[Y], rest)
    rest, z = _split_index(axes[Z], rest)
    rest, inner = _split_index(axes[1], rest)
    return axes[0].start + rest, inner, z, y, x


@inline
def moved(at: Coordinates, z: int, y: int, x: int) -> Coordinates:
    return at[0], at[1], z, y, x


@inline
def _extend_index(index: int, axis: Record, coordinate: int) -> int:
    return index * axis.stored_extent + coordinate - axis.stored_start


@inline
def source_index(axes: Span, at: Coordinates) -> int:
    """Returns the index of a pixel's first channel in the stored source."""
    index = _extend_index(_extend_index(0, axes[0], at[0]), axes[1], at[1])
    index = _extend_index(
        _extend_index(_extend_index(index, axes[Z], at[2]), axes[Y], at[3]), axes[X], at[4]
    )
    return index * axes[CHANNELS].size


@inline
def plane_number(axes: Span, at: Coordinates) -> int:
    return at[0] * axes[1].size + at[1]


@inline
def pixel_number(axes: Span, at: Coordinates) -> int:
    """Returns a pixel's index in the whole sample, whichever part of it is computed."""
    row = (plane_number(axes, at) * axes[Z].size + at[2]) * axes[Y].size + at[3]
    return row * axes[X].size + at[4]


@inline
def run_length(axes: Span) -> int:
    """Returns how many result pixels in a row are adjacent in one plane of the sample."""
    length, slot = axes[X].extent, X
    while slot > Z and axes[slot].extent == axes[slot].size:
        slot -= 1
        length *= axes[slot].extent
    return max(length, 1)

"""Brings a coordinate that is out of bounds back inside, by one of the `borders`."""

from stoker._kernels.borders import CLAMP, CONSTANT, REFLECT_101, WRAP
from stoker._kernels.compiling import inline, routine


@inline
def within(coordinate: int, size: int, border: int) -> int:
    """The coordinate that stands in for one that may be out of bounds; -1 for a constant."""
    return coordinate if 0 <= coordinate < size else _folded(coordinate, size, border)


@routine
def _folded(coordinate: int, size: int, border: int) -> int:
    if border == CONSTANT:
        return -1
    if border == CLAMP or size == 1:
        return 0 if coordinate < 0 else size - 1
    if border == WRAP:
        return coordinate % size
    repeats_edge = border != REFLECT_101
    period = 2 * (size - 1 + repeats_edge)
    coordinate = -coordinate - repeats_edge if coordinate < 0 else coordinate
    coordinate = coordinate if coordinate < period else coordinate % period
    return coordinate if coordinate < size else period - repeats_edge - coordinate

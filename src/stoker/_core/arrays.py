"""NumPy's arrays and the addresses of their memory."""

import ctypes
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

ALIGNMENT = 64
_OBJECT_HEADER, _word_at = object.__basicsize__, ctypes.c_size_t.from_address


class _Memory:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def view_memory(address: int, shape: tuple[int, ...], dtype: DTypeLike, owner: object) -> Array:
    """Returns an array over raw memory, which keeps `owner` alive."""
    if address == 0:  # only what is empty has no address
        return np.empty(shape, dtype)
    typestr = np.dtype(dtype).str
    interface = {"version": 3, "data": (address, False), "shape": shape, "typestr": typestr}
    return np.asarray(_Memory(interface, owner))


def address_of(array: Array) -> int:
    """Returns `array.ctypes.data` quickly: NumPy's ABI puts it right after the object header."""
    return _word_at(id(array) + _OBJECT_HEADER).value


def repeated(row: Array, count: int) -> Array:
    """Returns `count` copies along a new first axis. For records, repeating bytes beats NumPy."""
    return np.ndarray((count, *row.shape), row.dtype, bytearray(row.tobytes()) * count)


def aligned_empty(size: int) -> Array:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -address_of(memory) % ALIGNMENT
    return memory[start : start + size]


def divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)

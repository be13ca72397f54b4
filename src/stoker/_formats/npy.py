"""NumPy's .npy files. Nothing in one is ever unpickled."""

import ast
import io
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES

_MAGIC = b"\x93NUMPY"
LONGEST_HEADER = 10_000 + 12  # NumPy's own limit


class Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    stored_type: DType  # perhaps with the other byte order
    offset: int  # of the elements

    @property
    def dtype(self) -> DType:
        return self.stored_type.newbyteorder("=")

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.stored_type.itemsize

    def check_fits(self, file_size: int) -> None:
        if file_size < self.end:
            raise ValueError(f"the file is cut short: it has {file_size} of {self.end} bytes")

    def array(self, file: Array) -> Array:
        """A view of the elements in the file's bytes."""
        self.check_fits(len(file))
        order = "F" if self.is_fortran else "C"
        return np.ndarray(self.shape, self.stored_type, file, self.offset, order=order)  # type: ignore[arg-type]


def read_header(start: bytes | memoryview) -> Header:
    """From a file's first `LONGEST_HEADER` bytes, or as many as it has."""
    lead = bytes(start[:12])
    if not lead.startswith(_MAGIC) or len(lead) < 10:
        raise ValueError("it is not a .npy file")
    length_end = 10 if lead[6] == 1 else 12
    return _parsed(bytes(start[: length_end + int.from_bytes(lead[8:length_end], "little")]))


@lru_cache(maxsize=256)  # most data sets have few different headers
def _parsed(header: bytes) -> Header:
    if header[6] not in (1, 2, 3) or header[7] != 0:
        raise ValueError(f"version {header[6]}.{header[7]} of the .npy format is unknown")
    read = npy_format.read_array_header_1_0 if header[6] == 1 else npy_format.read_array_header_2_0
    try:
        if header[6] == 3:  # the reader of version 2 also forgives what only Python 2 wrote
            ast.literal_eval(header[12:].decode())
        shape, is_fortran, dtype = read(io.BytesIO(header[8:]))
    except Exception as error:  # NumPy lets several kinds through
        raise ValueError(f"the .npy header is damaged: {error}") from None
    if dtype.newbyteorder("=") not in DALI_TYPES:
        raise ValueError(f"the elements are {dtype}; they must be integers, reals or booleans")
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >= 2**59:
        raise ValueError(f"the .npy header claims the shape {shape}")
    return Header(shape, is_fortran, dtype, len(header))

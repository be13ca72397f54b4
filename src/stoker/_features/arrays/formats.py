"""Finds arrays in .npy and .npz files, and reads boxes out of them. Nothing is ever unpickled."""

import ast
import io
import lzma
import math
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES
from stoker._core.errors import suggestion
from stoker._io import limits, storage

_MAGIC = b"\x93NUMPY"
LONGEST_HEADER = 10_000 + 12  # NumPy's own limit

_SLAB = 4 << 20  # the most that is held at once, unless one step of the slowest axis is more
_LEAST_REQUEST, _MOST_KEPT = 16 << 10, 256 << 20
_LOCAL_HEADER = struct.Struct("<26xHH")  # the lengths of a zip member's name and extra field
# RuntimeError is for a password, or a method of compression that is unknown.
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, struct.error, RuntimeError
_BEST_COMPRESSION = 1100  # deflate's limit, rounded up


class NpyHeader(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    stored_type: DType  # perhaps with the other byte order
    offset: int  # of the elements
    text: bytes = b""  # all of it, by which a later read knows that the file is the same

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


def read_header(start: bytes | memoryview) -> NpyHeader:
    """Parses the header in a file's first `LONGEST_HEADER` bytes, or as many as it has."""
    lead = bytes(start[:12])
    if not lead.startswith(_MAGIC) or len(lead) < 10:
        raise ValueError("it is not a .npy file")
    length_end = 10 if lead[6] == 1 else 12
    return _parsed(bytes(start[: length_end + int.from_bytes(lead[8:length_end], "little")]))


@lru_cache(maxsize=256)  # most data sets have few different headers
def _parsed(header: bytes) -> NpyHeader:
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
    return NpyHeader(shape, is_fortran, dtype, len(header), header)


class StoredArray(NamedTuple):
    """Where and how an array is stored in a .npy or .npz file."""

    header: NpyHeader  # its offset is in the file, or in the member if there is one
    file_size: int
    member: str | None = None  # of a .npz, if it is compressed
    status: storage.Status | None = None  # known unless the header was read natively
    checksums: tuple[int, int] | None = None  # still to be checked: up to the elements, and in all
    start: storage.ResponsePart | None = None  # a remote file's bytes that came with the header

    @property
    def is_plain(self) -> bool:
        """Whether the file's bytes are the array's."""
        header = self.header
        return self.member is None and header.stored_type.isnative and not header.is_fortran

    @property
    def strides(self) -> list[int]:
        shape, is_fortran = self.header.shape, self.header.is_fortran
        strides, stride = [], self.header.stored_type.itemsize
        for extent in shape if is_fortran else shape[::-1]:
            strides.append(stride)
            stride *= max(extent, 1)
        return strides if is_fortran else strides[::-1]


def in_npy(start: bytes, file_size: int) -> StoredArray:
    header = read_header(start)
    header.check_fits(file_size)
    return StoredArray(header, file_size)


def arrays_in(path: str, keys: Sequence[str] | None) -> list[StoredArray]:
    """Returns the arrays that `keys` name or, without any keys, the file's only array."""
    status = storage.status(path)
    return [array._replace(status=status) for array in _find_arrays(path, status, keys)]


class FetchedArrays(NamedTuple):
    arrays: list[StoredArray]
    nbytes: int


def fetch_arrays(location: str, keys: Sequence[str] | None, is_whole: bool) -> FetchedArrays:
    """Finds arrays as `arrays_in` does, and keeps a remote file's start, or all to a limit."""
    if not storage.is_url(location):
        return FetchedArrays(arrays_in(location, keys), 0)
    start = storage.read_start(location, _MOST_KEPT if is_whole else _LEAST_REQUEST)
    arrays = _find_arrays(location, start.status, keys, start)
    kept = [array._replace(status=start.status, start=start) for array in arrays]
    return FetchedArrays(kept, len(start.contents))


def _opened(path: str, status: storage.Status, start: storage.ResponsePart | None) -> IO[bytes]:
    if start is None:
        return storage.open_file(path, status, _LEAST_REQUEST)
    return storage.open_rest(path, start, _LEAST_REQUEST)


def _find_arrays(
    path: str,
    status: storage.Status,
    keys: Sequence[str] | None,
    kept: storage.ResponsePart | None = None,
) -> list[StoredArray]:
    with _opened(path, status, kept) as file, _explaining_zip():
        start, size = file.read(LONGEST_HEADER), status.size
        if not start.startswith(b"PK"):
            if keys is not None:
                raise ValueError("`keys` is given, but it is not a .npz file")
            return [in_npy(start, size)]
        with zipfile.ZipFile(file) as archive:
            members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
            if keys is None and len(members) != 1:
                raise ValueError(f"it holds the arrays {list(members)}; choose with `keys`")
            for key in keys or ():
                if key not in members:
                    hint = suggestion(key, members)
                    raise ValueError(f"it has no array {key!r}, only {list(members)}.{hint}")
            infos = [members[key] for key in keys or members]
            arrays = [_in_member(file, size, archive, info) for info in infos]
        if storage.is_url(path):  # only what is fetched anyway is checked
            return arrays
        for info, array in zip(infos, arrays, strict=True):
            if array.member is None:
                _check_once(path, status, info.filename)
        return [array._replace(checksums=None) for array in arrays]


@lru_cache(maxsize=1 << 16)
def _check_once(path: str, status: storage.Status, name: str) -> None:
    """Verifies a member's checksum, which takes a whole pass whatever part of it is wanted."""
    with zipfile.ZipFile(path) as archive, archive.open(name) as member:
        _read_to_checksum(member)


def _read_to_checksum(member: IO[bytes]) -> None:
    while member.read(_SLAB):
        pass


def _in_member(
    file: IO[bytes], size: int, archive: zipfile.ZipFile, info: zipfile.ZipInfo
) -> StoredArray:
    with archive.open(info) as member:
        start = member.read(LONGEST_HEADER)
    header = in_npy(start, info.file_size).header
    if info.compress_type != zipfile.ZIP_STORED:
        if info.compress_type == zipfile.ZIP_DEFLATED and header.end > size * _BEST_COMPRESSION:
            raise ValueError(f"{info.filename} claims the shape {header.shape}")
        limits.RECORD_BYTES.check(info.file_size, f"{info.filename} unpacks to {{}}")
        return StoredArray(header, size, info.filename)
    checksums = (
        (zlib.crc32(start[: header.offset]), info.CRC) if header.end == info.file_size else None
    )
    file.seek(info.header_offset)
    skipped = _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size)))
    header = header._replace(offset=info.header_offset + skipped + header.offset)
    header.check_fits(size)
    return StoredArray(header, size, checksums=checksums)


def read_box(path: str, stored: StoredArray, start: Sequence[int], output: Array) -> None:
    """Fills `output` with the elements from `start` onwards."""
    if output.size == 0:
        return
    status, text = stored.status or storage.status(path), stored.header.text
    with _opened(path, status, stored.start) as file, _explaining_zip():
        if (size := file.seek(0, 2)) != stored.file_size:
            raise ValueError(
                f"the file has changed from {stored.file_size} to {size} bytes since its header "
                "was read"
            )
        if stored.status is None and (file.seek(0) or file.read(len(text)) != text):
            raise ValueError("the file has changed since its header was read")
        if stored.member is None:
            _read_slabs(file, stored, start, output)
            return
        with zipfile.ZipFile(file) as archive, archive.open(stored.member) as member:
            _read_slabs(member, stored, start, output)
            _read_to_checksum(member)


def _read_slabs(file: IO[bytes], stored: StoredArray, start: Sequence[int], output: Array) -> None:
    strides, dtype = stored.strides, stored.header.stored_type
    first = stored.header.offset + sum(map(int.__mul__, start, strides))
    checksums = stored.checksums if output.shape == stored.header.shape else None
    checksum = checksums[0] if checksums else 0
    if output.ndim == 0:
        output, strides = output[None], [dtype.itemsize]
    if stored.header.is_fortran:
        output, strides = output.T, strides[::-1]
    rows = max(_SLAB // strides[0], 1)
    for row in range(0, len(output), rows):
        slab = output[row : row + rows]
        size = dtype.itemsize + sum((n - 1) * s for n, s in zip(slab.shape, strides, strict=True))
        file.seek(first + row * strides[0])
        if len(contents := file.read(size)) < size:
            raise ValueError("the file is cut short")
        slab[...] = np.ndarray(slab.shape, dtype, contents, strides=strides)
        checksum = zlib.crc32(contents, checksum) if checksums else 0
    if checksums and checksum != checksums[1]:
        raise zipfile.BadZipFile("its checksum is wrong")


@contextmanager
def _explaining_zip() -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        raise ValueError(f"the .npz file is cut short or damaged: {error}") from None

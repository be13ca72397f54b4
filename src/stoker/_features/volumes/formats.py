"""NIfTI files: their headers, which nibabel interprets, and unpacking them in Python."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES
from stoker._features.volumes.kernels import ID_TOLERANCE, LARGEST_ID
from stoker._io import limits
from stoker._util.lazy import import_extra

# By a header's size: nibabel's class, and the place and text of the mark of a single file.
_VERSIONS = {348: ("Nifti1Header", 344, b"n+1\0"), 540: ("Nifti2Header", 4, b"n+2\0")}
_DEFLATE_RATIO = 1032  # no stream unpacks to more than this many times its size
_START_BYTES = 256 << 10  # enough for gzip's optional fields, and then a header
_CHUNK = 4 << 20


class Header(NamedTuple):
    """What a file says of its voxels. They lie from `offset` to `end`, the first axis fastest."""

    shape: tuple[int, ...]
    dtype: DType  # in the file's byte order
    offset: int
    end: int
    slope: float
    shift: float
    affine: Array
    is_gzip: bool

    @property
    def is_scaled(self) -> bool:
        return (self.slope, self.shift) != (1, 0)

    @property
    def surely_has_ids(self) -> bool:
        return not self.is_scaled and np.can_cast(self.dtype, np.int32)


def nibabel() -> Any:
    return import_extra("nibabel", "nifti", "reading NIfTI files")


@contextmanager
def _inflating(packed: Array) -> Iterator[gzip.GzipFile]:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed.data)) as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"it is cut short or damaged: {error}") from None


def read_header(file: Array) -> Header:
    """Returns the header in a file's bytes, once it is known that the voxels could be there."""
    start = file[: max(_VERSIONS)].tobytes()
    if is_gzip := start.startswith(b"\x1f\x8b"):
        with _inflating(file[:_START_BYTES]) as stream:
            start = stream.read(max(_VERSIONS))
    fields = _fields(start)
    errors = nibabel().spatialimages.HeaderDataError, KeyError, ValueError, OverflowError
    try:
        shape, dtype = tuple(map(int, fields.get_data_shape())), fields.get_data_dtype()
        offset, (slope, shift) = int(fields.get_data_offset()), fields.get_slope_inter()
        with np.errstate(all="ignore"):
            affine = np.array(fields.get_best_affine(), np.float64)
    except errors as error:
        raise ValueError(f"its header is damaged: {error}") from None
    if not 1 <= fields["dim"][0] <= 7 or min(shape) < 1 or offset < fields.single_vox_offset:
        raise ValueError(f"its header is damaged: it has the shape {shape}, from byte {offset}")
    if dtype.newbyteorder("=") not in DALI_TYPES:
        raise ValueError(f"its voxels must be integers or reals of up to 64 bits, got {dtype}")
    if sum(extent > 1 for extent in shape[3:]) > 1:
        raise ValueError(f"only one axis after the third may be longer than 1, got {shape}")
    end = offset + math.prod(shape) * dtype.itemsize
    limits.RECORD_BYTES.check(max(end, 4 * math.prod(shape)), "its header states {}")  # as float32
    if end > file.size * (_DEFLATE_RATIO if is_gzip else 1):
        raise ValueError(f"it is cut short: it has {file.size:,} bytes, and states {end:,}")
    scaling = (1.0, 0.0) if slope is None else (float(slope), float(shift))
    return Header(shape, dtype, offset, end, *scaling, affine, is_gzip)


def _fields(start: bytes) -> Any:
    for size, (name, place, mark) in _VERSIONS.items():
        orders = {size.to_bytes(4, "little"): "<", size.to_bytes(4, "big"): ">"}
        if start[:4] in orders and len(start) >= size and start.startswith(mark, place):
            fields = getattr(nibabel(), name)(start[:size], orders[start[:4]], check=False)
            # `nibabel.load` makes these repairs too, but it logs them.
            sizes = fields["pixdim"]
            sizes[0] = -1 if sizes[0] == -1 else 1
            sizes[1:4] = np.where(sizes[1:4] == 0, 1, np.abs(sizes[1:4]))
            for code in ("qform_code", "sform_code"):
                if int(fields[code]) not in nibabel().nifti1.xform_codes.value_set():
                    fields[code] = 0
            return fields
    raise ValueError("it is cut short, or not a NIfTI-1 or NIfTI-2 file that holds its own voxels")


def unpack(file: Array, header: Header, has_ids: bool, target: Array) -> None:
    """Writes the file up to its last voxel, with the voxels in this machine's byte order."""
    if header.is_gzip:
        with _inflating(file) as stream:
            size = 0
            while chunk := stream.read(_CHUNK):  # to the very end, where the checksum is
                room = target[size : header.end][: len(chunk)]
                room[:] = np.frombuffer(chunk, np.uint8, room.size)
                size += len(chunk)
                limits.RECORD_BYTES.check(size, "it unpacks to at least {}")
        if size < header.end:
            raise ValueError(f"it is cut short: it unpacks to {size:,} of {header.end:,} bytes")
    else:
        target[: header.end] = file[: header.end]
    voxels = target[header.offset : header.end].view(header.dtype.newbyteorder("="))
    if not header.dtype.isnative:
        voxels.byteswap(inplace=True)
    for start in range(0, voxels.size if has_ids else 0, _CHUNK):
        with np.errstate(all="ignore"):
            ids = voxels[start : start + _CHUNK].astype(np.float64) * header.slope + header.shift
            is_id = (np.abs(ids - ids.round()) <= ID_TOLERANCE) & (np.abs(ids) <= LARGEST_ID)
        if not is_id.all():
            raise ValueError(f"labels must be whole and fit in INT32, got {ids[is_id.argmin()]}")

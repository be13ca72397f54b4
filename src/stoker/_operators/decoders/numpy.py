"""Decoding .npy files."""

import ctypes
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Batch, Sources, Value
from stoker._core.convert import saturate
from stoker._core.errors import SampleError
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._formats import npy
from stoker._operators.checks import require_encoded
from stoker._plans.by_library import ByLibrary
from stoker._plans.copy import Copy
from stoker._plans.tabled import converted

_USUAL_HEADER = 128  # bytes, as NumPy pads it


class Numpy(Operator, name="decoders.numpy"):
    """Decodes .npy files of any version, byte order and memory order."""

    inputs = (Input("data", "The bytes of a file for each sample.", needs=Needs.DATA),)
    devices = ("cpu",)

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type. Without it, the files must agree.")

    def plan(self, files: Batch) -> Value:
        require_encoded(files)
        addresses, sizes = files.addresses.tolist(), files.sizes.tolist()
        starts = map(ctypes.string_at, addresses, np.minimum(files.sizes, _USUAL_HEADER).tolist())
        headers = [
            header if header and end <= sizes[sample] else _any_header(files, sample)
            for sample, (header, end) in enumerate(map(_usual_header, starts))
        ]
        if (view := _in_place(files, headers)) is not None:
            return view if self.dtype is None else converted(view, self.dtype)
        arrays = list(map(npy.Header.array, headers, files.samples()))
        return as_one_batch(arrays, self.dtype, files.sources)


@lru_cache(maxsize=256)
def _usual_header(start: bytes) -> tuple[npy.Header | None, int]:
    """If it lies within these bytes; and the size that its file needs."""
    try:
        header = npy.read_header(start)
    except ValueError:
        return None, 0
    return header, header.end


def _any_header(files: Batch, sample: int) -> npy.Header:
    file = files.sample(sample)
    try:
        header = npy.read_header(file.data)
        header.check_fits(len(file))
    except ValueError as error:
        raise SampleError(sample, str(error)) from None
    return header


def _in_place(files: Batch, headers: Sequence[npy.Header]) -> Batch | None:
    """The arrays where they lie in the files, if they are alike and fit for kernels to read."""
    shapes, orders, dtypes, offsets = zip(*headers, strict=True)
    dtype, addresses = dtypes[0], files.addresses + offsets
    is_alike = len(set(dtypes)) == len(set(map(len, shapes))) == 1
    if (
        not (is_alike and dtype.isnative)
        or any(orders)
        or any((addresses % dtype.itemsize).tolist())
    ):
        return None
    return Batch(dtype, np.array(shapes, np.int64), addresses, files.owners, "", files.sources)


def as_one_batch(arrays: Sequence[Array], wanted: DType | None, sources: Sources | None) -> Value:
    """Views them where it can, and otherwise converts them on the pool's threads."""
    first = arrays[0]
    dtype = first.dtype.newbyteorder("=") if wanted is None else wanted
    for sample, array in enumerate(arrays):
        if array.ndim != first.ndim or (wanted is None and array.dtype.newbyteorder("=") != dtype):
            raise SampleError(
                sample,
                f"it holds {array.dtype.name} with {array.ndim} axes, but the batch's first holds "
                f"{first.dtype.name} with {first.ndim}",
            )
    if first.dtype.isnative and all(
        a.dtype == first.dtype and a.flags.c_contiguous for a in arrays
    ):
        return Copy(Batch.of_samples(arrays, "", sources), dtype=dtype)

    def fill(sample: int, output: Array) -> None:
        array = arrays[sample]
        output[...] = saturate(array.astype(array.dtype.newbyteorder("="), copy=False), dtype)

    shapes = np.array([array.shape for array in arrays], np.int64)
    return ByLibrary(fill, dtype, shapes, "", sources)

"""Decoding .npy files."""

from collections.abc import Sequence

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Array, Batch, DType, Sources, Value
from stoker._core.convert import saturate
from stoker._core.errors import SampleError
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._formats import npy
from stoker._plans.by_library import ByLibrary
from stoker._plans.copy import Copy


class Numpy(Operator, name="decoders.numpy"):
    """Decodes .npy files of any version, byte order and memory order."""

    inputs = (Input("data", "The bytes of a file for each sample.", needs=Needs.DATA),)
    devices = ("cpu",)

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type. Without it, the files must agree.")

    def plan(self, files: Batch) -> Value:
        if files.dtype != np.uint8 or files.ndim != 1:
            raise ValueError(
                f"files must be vectors of uint8, got {files.dtype}, {files.ndim} axes"
            )
        arrays = []
        for sample, file in enumerate(files.samples()):
            try:
                arrays.append(npy.read_header(file[: npy.LONGEST_HEADER].tobytes()).array(file))
            except ValueError as error:
                raise SampleError(sample, str(error)) from None
        return as_one_batch(arrays, self.dtype, files.sources)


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

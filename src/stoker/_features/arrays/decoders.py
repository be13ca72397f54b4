"""Decoding arrays from bytes: .npy files, compressed tensors, text, and numbers as text."""

import ctypes
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.calls.plan import ByLibrary
from stoker._compute.copy.plan import Copy
from stoker._compute.tabled import converted
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Sources, Value
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.errors import SampleError, of_sample, require
from stoker._core.operator import Operator
from stoker._core.scalars import saturate
from stoker._core.schema import REQUIRED, Input, Needs, no_effect, option, per_sample, ragged
from stoker._device.foreign import check_layout
from stoker._device.text import TEXT_LAYOUT, decoded
from stoker._features.arrays.formats import NpyHeader, read_header
from stoker._features.arrays.plans import InflateChunks
from stoker._operators.checks import require_encoded
from stoker._operators.tensors.axes import LETTER

_USUAL_HEADER = 128  # bytes, as NumPy pads it

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_LONGEST_TEXT = 256


class Numpy(Operator, name="decoders.numpy"):
    """Decodes .npy files of any version, byte order and memory order."""

    inputs = (Input("data", "The bytes of a file for each sample.", needs=Needs.DATA),)
    devices = ("cpu",)

    dtype = option(
        argtypes.ELEMENT_TYPE, None, "The output's type. Without it, the files must agree."
    )

    def plan(self, files: HostBatch) -> Value:
        require_encoded(files)
        addresses, sizes = files.addresses.tolist(), files.sizes.tolist()
        starts = map(ctypes.string_at, addresses, np.minimum(files.sizes, _USUAL_HEADER).tolist())
        headers = [
            header if header and end <= sizes[sample] else _any_header(files, sample)
            for sample, (header, end) in enumerate(map(_usual_header, starts))
        ]
        if (view := _in_place(files, headers)) is not None:
            return view if self.dtype is None else converted(view, self.dtype)
        arrays = list(map(NpyHeader.array, headers, files.samples()))
        return as_one_batch(arrays, self.dtype, files.sources)


@lru_cache(maxsize=256)
def _usual_header(start: bytes) -> tuple[NpyHeader | None, int]:
    """Returns the header and the file size that it needs; None and 0 if `start` lacks a header."""
    try:
        header = read_header(start)
    except ValueError:
        return None, 0
    return header, header.end


def _any_header(files: HostBatch, sample: int) -> NpyHeader:
    file = files.sample(sample)
    try:
        header = read_header(file.data)
        header.check_fits(len(file))
    except ValueError as error:
        raise SampleError(sample, str(error)) from None
    return header


def _in_place(files: HostBatch, headers: Sequence[NpyHeader]) -> HostBatch | None:
    """Returns views of the arrays in the files, if they are alike and fit for kernels to read."""
    shapes, orders, dtypes, offsets, _ = zip(*headers, strict=True)
    dtype, addresses = dtypes[0], files.addresses + offsets
    is_alike = len(set(dtypes)) == len(set(map(len, shapes))) == 1
    if (
        not (is_alike and dtype.isnative)
        or any(orders)
        or any((addresses % dtype.itemsize).tolist())
    ):
        return None
    return HostBatch(dtype, np.array(shapes, np.int64), addresses, files.owners, "", files.sources)


def as_one_batch(arrays: Sequence[Array], wanted: DType | None, sources: Sources | None) -> Value:
    """Returns the arrays as a batch: copied by a kernel if possible, or else on the pool."""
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
        return Copy(HostBatch.of_samples(arrays, "", sources), dtype=dtype)

    def fill(sample: int, output: Array) -> None:
        array = arrays[sample]
        output[...] = saturate(array.astype(array.dtype.newbyteorder("="), copy=False), dtype)

    shapes = np.array([array.shape for array in arrays], np.int64)
    return ByLibrary(fill, dtype, shapes, "", sources)


class Inflate(Operator, name="decoders.inflate"):
    """Decompresses an LZ4 block, or a sequence of them, for each sample.

    With `chunk_offsets` or `chunk_sizes`, the output has a first axis that counts the blocks.
    """

    inputs = (Input("input", "Vectors of compressed bytes, without LZ4's frame."),)

    shape = per_sample(argtypes.INTS, REQUIRED, "The shape that each block inflates to.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.UINT8, "The output's type.")
    layout = option(argtypes.TEXT, "", "The layout of each inflated block.")
    algorithm = option(argtypes.one_of("LZ4", "lz4"), "LZ4", "The only one there is.")
    chunk_offsets = ragged(argtypes.INTS, "Where the blocks start; by default, they are adjacent.")
    chunk_sizes = ragged(argtypes.INTS, "Their sizes; by default, each lasts until the next.")
    sequence_axis_name = option(LETTER, "F", "The letter of the axis that counts the blocks.")
    check_output_size = no_effect(argtypes.BOOL, False, "Sizes are always checked.")

    def plan(self, data: Value) -> Value:
        if data.dtype != np.uint8 or data.ndim != 1:
            raise ValueError(
                f"the input must be vectors of uint8, got {data.dtype}, {data.ndim} axes"
            )
        shapes = self.shape + np.zeros((len(data), 1), np.int64)
        require(shapes >= 0, lambda i: f"`shape` must not be negative, got {shapes[i].tolist()}")
        check_layout(self.layout, shapes.shape[1])
        chunks, counts = self._chunks(data.shapes)
        (data,) = self.iteration.store([data])
        measure = InflateChunks(data, chunks, counts)
        found = numpy_eval.padded(self.iteration.compute(measure))[0]
        require(found >= 0, lambda i: f"block {found[i].argmin()} is not valid LZ4")
        size = shapes.prod(axis=1, dtype=np.float64) * self.dtype.itemsize
        require(
            (found == size[:, None]) | (np.arange(found.shape[1]) >= counts[:, None]),
            lambda i: f"`shape` needs {size[i]:.0f} bytes a block, got {found[i, : counts[i]]}",
        )
        layout = self.layout
        if self.chunk_offsets is not None or self.chunk_sizes is not None:
            shapes = np.column_stack([counts, shapes])
            layout = layout and self.sequence_axis_name + layout
        return measure.decoded(self.dtype, shapes, layout, (size * (counts > 0)).astype(np.int64))

    def _chunks(self, lengths: Array) -> tuple[Array, Array]:
        """Each block's offset and size, and each sample's number of blocks."""
        starts, sizes, counts = np.zeros_like(lengths), lengths, np.ones(1, np.int64)
        if self.chunk_sizes is not None:
            sizes, counts = numpy_eval.padded(self.chunk_sizes)
            starts = np.cumsum(sizes, axis=1, dtype=np.int64) - sizes.astype(np.int64)
        if self.chunk_offsets is not None:
            starts, offset_counts = numpy_eval.padded(self.chunk_offsets)
            if self.chunk_sizes is None:
                counts, starts = offset_counts, starts.astype(np.int64)
                is_last = np.arange(1, starts.shape[1] + 1) == counts[:, None]
                sizes = np.where(is_last, lengths, np.roll(starts, -1, axis=1)) - starts
            require(counts == offset_counts, lambda _: "there must be as many offsets as sizes")
        counts = counts + np.zeros(len(lengths), np.int64)
        is_used = np.arange(starts.shape[1]) < counts[:, None]
        starts, sizes = starts.astype(np.int64) * is_used, sizes.astype(np.int64) * is_used
        require(
            (starts >= 0) & (sizes >= 0) & (sizes <= lengths - starts),
            lambda i: (
                f"blocks at {of_sample(starts, i)} with sizes {of_sample(sizes, i)} do not fit in "
                f"{lengths[i, 0]} bytes"
            ),
        )
        return np.stack([starts, sizes], axis=2), counts


class Text(Operator, name="decoders.text"):
    """Marks bytes as text, which a `Loader` then gives as a list of `str`.

    This is for what its reader cannot tell from a file's bytes, such as a TFRecord's strings. The
    output has the same bytes. Any that are not UTF-8 are a bad sample. DALI lacks this operator.
    """

    inputs = (Input("data", "A vector of bytes, or rows padded with zeros.", needs=Needs.DATA),)
    devices = ("cpu",)

    def plan(self, texts: HostBatch) -> Value:
        if texts.dtype != np.uint8 or texts.ndim == 0:
            raise ValueError(f"the input must be bytes, got {texts.ndim} axes of {texts.dtype}")
        for index, sample in enumerate(texts.samples()):
            try:
                decoded(sample)
            except UnicodeDecodeError as error:
                raise SampleError(index, f"it is not UTF-8: {error}") from None
        return texts.viewed(texts.shapes, texts.addresses, TEXT_LAYOUT, texts.sources)


class Number(Operator, name="decoders.number"):
    """Decodes a number that is written as text, such as a WebDataset's `.cls`, to the shape (1,).

    Space around it is ignored. Any other text, or a number that `dtype` cannot hold, is a bad
    sample. DALI lacks this operator.
    """

    inputs = (Input("data", "The bytes of a text for each sample.", needs=Needs.DATA),)
    devices = ("cpu",)

    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.INT64, "The output's type.")

    def plan(self, texts: HostBatch) -> Value:
        require_encoded(texts)
        sizes = np.minimum(texts.sizes, _LONGEST_TEXT + 1).tolist()
        numbers: list[int | float] = []
        try:
            for text in map(ctypes.string_at, texts.addresses.tolist(), sizes):
                numbers.append(_number(text, self.dtype))
        except ValueError as error:
            raise SampleError(len(numbers), str(error)) from None
        return HostBatch.of_array(np.array(numbers, self.dtype).reshape(-1, 1), "", texts.sources)


@lru_cache(maxsize=1 << 15)  # labels repeat
def _number(data: bytes, dtype: DType) -> int | float:
    text = data.decode("utf-8-sig", "replace").strip()
    if len(data) > _LONGEST_TEXT or not _NUMBER.fullmatch(text):
        raise ValueError(f"it must be one number, written as text; got {data[:40]!r}")
    number = Decimal(text)
    if dtype.kind == "f":
        if abs(number) <= float(np.finfo(dtype).max):
            return float(number)
    else:
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if least <= number <= most and number == int(number):
            return int(number)
    raise ValueError(f"it is {text}, which does not fit in {DALI_TYPES[dtype].name}; see `dtype`")

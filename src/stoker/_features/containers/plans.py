"""Reading a range of a file for each sample, and finding the parts of records."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from stoker._compute.files.plan import native_stat
from stoker._core.arrays import Array, DType, address_of, repeated
from stoker._core.batch import HostBatch, Sources, Value
from stoker._core.kernel import Kernel, fill, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._features.containers.formats import tar
from stoker._features.containers.formats.compression import restore
from stoker._features.containers.kernels import (
    BAD_CHECKSUM,
    BAD_LABELS,
    BAD_LENGTH,
    BAD_MAGIC,
    BAD_PROTOBUF,
    FIXED_32,
    FIXED_64,
    FOUND,
    READ_RANGE,
    READ_RANGE_KERNEL,
    SEARCH,
    UNPACK,
    UNPACK_NUMBERS_KERNEL,
    VARINT,
)
from stoker._io import storage
from stoker._io.packed import PathTable
from stoker._jit.loading import runs_on

_BYTES = np.dtype(np.uint8)
Fetched = dict[storage.ByteRange, Array | Exception]
_FAULTS = {
    BAD_LENGTH: "its length does not agree with the index; one of the two is wrong",
    BAD_CHECKSUM: "its checksum is wrong",
    BAD_PROTOBUF: "it is damaged, or is not the kind of protocol buffer that was expected",
    BAD_MAGIC: "it is damaged, or the index is that of another file",
    BAD_LABELS: "it is too short for its header and labels",
}


class Ranges(NamedTuple):
    """Each sample's byte range, as int64: a file's index in a `FileSet`, a start and a size."""

    files: Array
    starts: Array
    sizes: Array


class FileSet:
    """The files that one reader takes ranges of, by absolute path or URL, as they were indexed.

    With `checks_tar_headers`, a range that does not start at zero must be a whole member of a tar.
    """

    def __init__(
        self, locations: Sequence[str], statuses: Sequence[storage.Status], checks_tar_headers: bool
    ) -> None:
        self.locations, self.statuses = locations, statuses
        self._header = tar.BLOCK * checks_tar_headers
        self._are_remote = np.array(list(map(storage.is_url, locations)), np.bool_)
        self.is_remote = bool(self._are_remote.any())
        self._names = PathTable.of_names(locations)
        names = self._names.select(np.arange(len(locations)), "").addresses
        describe, time_word = native_stat()
        self.rows = table_of(
            READ_RANGE,
            len(locations),
            name=np.where(self._are_remote, 0, names),
            file_size=[status.size for status in statuses],
            modified=[status.modified for status in statuses],
            describe=describe,
            time_word=time_word,
        )
        self._fetcher = storage.Fetcher()

    def fetch(
        self, wanted: Sequence[Ranges], upcoming: Callable[[int], Sequence[Ranges]]
    ) -> Fetched:
        """Waits for the remote ranges of a batch, with an item of `wanted` for each output.

        `upcoming` gives the same for a number of the records that follow, which are then begun.
        """
        if not self.is_remote:
            return {}
        records = len(wanted[0].files)
        return self._fetcher.fetch(
            self._remote(wanted), records, lambda n: self._remote(upcoming(n))
        )

    def pieces(self, rows: Array) -> list[storage.ByteRange]:
        """Returns the ranges, with any header, of rows that hold a file's index, start and size."""
        rows = rows + np.outer(self.headers(rows[:, 1]), [0, -1, 1])
        locations, statuses = self.locations, self.statuses
        return [
            storage.ByteRange(locations[f], at, size, statuses[f]) for f, at, size in rows.tolist()
        ]

    def headers(self, starts: Array) -> Array:
        """Returns how many bytes before each range are read with it, to check it."""
        return (starts > 0) * self._header

    def _remote(self, outputs: Sequence[Ranges]) -> list[storage.ByteRange]:
        rows: Array = np.array(outputs).transpose(2, 0, 1).reshape(-1, 3)  # record by record
        is_read = rows[:, 2] + self.headers(rows[:, 1]) > 0
        return self.pieces(rows[self._are_remote[rows[:, 0]] & is_read])


class ReadRanges(Plan):
    """A byte range of a file for each sample.

    The workers read local ranges, and copy remote ones from what `FileSet.fetch` returned. The
    ranges must lie within their files, and hold whole elements of `dtype`.
    """

    layout = ""

    def __init__(
        self,
        files: FileSet,
        ranges: Ranges,
        fetched: Fetched,
        sources: Sources,
        dtype: DType = _BYTES,
    ) -> None:
        self._files, self._ranges, self._fetched = files, ranges, fetched
        self.sources, self.dtype = sources, dtype
        self.sizes = np.ascontiguousarray(ranges.sizes)
        self.shapes = (self.sizes // dtype.itemsize)[:, None]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        if not runs_on(READ_RANGE_KERNEL, "cpu"):
            return KernelStep(None, fallback=self._read)
        table = self._files.rows[self._ranges.files]
        fill(table, offset=self._ranges.starts, header=self._files.headers(self._ranges.starts))
        if self._fetched:
            arrived = map(self._fetched.get, self._files.pieces(np.transpose(self._ranges)))
            table["memory"] = [
                address_of(it) if isinstance(it, np.ndarray) else 0 for it in arrived
            ]
        return KernelStep(READ_RANGE_KERNEL, table, self._read, (self._files, self._fetched))

    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        (piece,) = self._files.pieces(np.transpose(self._ranges)[sample : sample + 1])
        contents = self._fetched.get(piece)
        if isinstance(contents, Exception):
            raise contents
        assert piece.status is not None
        if contents is None:
            restore(piece.url)
            contents = storage.read_range(piece.url, piece.start, piece.size, piece.status)
        header, body = np.split(contents, [piece.size - len(operands[0])])
        if len(header) and not tar.is_header_for(header.tobytes(), len(body)):
            raise ValueError(
                f"its index says that it has {len(body)} bytes, but the archive has no such member "
                "there; the index is damaged, or is that of another version of the archive"
            )
        operands[0][:] = body


class Search(NamedTuple):
    """A parser's kernel, and a row for each part that it is to find."""

    kernel: Kernel
    queries: Array
    owners: object = None


class Find(Plan):
    """The fields of `FOUND`, for each query in each record."""

    dtype = np.dtype(np.int64)
    layout = ""

    def __init__(self, records: Value, search: Search) -> None:
        self.inputs, self.sources, self._search = (records,), records.sources, search
        shape = np.array([len(search.queries), FOUND.itemsize // 8], np.int64)
        self.shapes = repeated(shape, len(records))

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        kernel, queries, _ = self._search
        table = table_of(SEARCH, len(self), queries=address_of(queries), count=len(queries))
        return KernelStep(kernel, table, _explain, self._search)


def _explain(sample: int, operands: Sequence[Array]) -> None:
    raise ValueError(_FAULTS[int(operands[0].view(FOUND)["kind"][0])])


class RecordPart(NamedTuple):
    """What one query found in each record: the columns of `FOUND`."""

    records: HostBatch
    kinds: Array
    starts: Array
    sizes: Array
    counts: Array
    firsts: Array

    @classmethod
    def of(cls, records: HostBatch, found: HostBatch) -> list["RecordPart"]:
        """Returns a part for each query, given the result of `Find`."""
        columns = itemgetter("kind", "start", "size", "count", "first")
        return [cls(records, *columns(rows)) for rows in found.array().view(FOUND)[..., 0].T]

    def view(self, shapes: Array | None = None, dtype: DType = _BYTES) -> HostBatch:
        """Returns a view of the bytes in the records. `shapes` must cover no more than those."""
        records = self.records
        shapes = self.sizes[:, None].copy() if shapes is None else shapes
        addresses = records.addresses + self.starts
        return HostBatch(dtype, shapes, addresses, records.owners, "", records.sources)

    def first_numbers(self, dtype: DType) -> Array:
        return self.firsts.astype(f"u{dtype.itemsize}").view(dtype)

    def numbers(self, field: int, dtype: DType, shapes: Array, fill: float = 0) -> Value:
        """Returns a field's numbers. Zeros follow a short list; `fill` replaces an empty one."""
        if (shapes == 1).all():  # a label, as a rule
            values = np.where(self.counts > 0, self.first_numbers(dtype), dtype.type(fill))
            return HostBatch.of_array(values.reshape(-1, *shapes[0]), sources=self.records.sources)
        return _Unpack(self, field, dtype, shapes, fill)


def wire_type(dtype: DType) -> int:
    if dtype.kind != "f":
        return VARINT
    return FIXED_32 if dtype.itemsize == 4 else FIXED_64


class _Unpack(Plan):
    layout = ""

    def __init__(
        self, part: RecordPart, field: int, dtype: DType, shapes: Array, fill: float
    ) -> None:
        self.inputs, self.sources = (part.records,), part.records.sources
        self.dtype, self.shapes = dtype, shapes
        self._table = table_of(
            UNPACK,
            len(shapes),
            start=part.starts,
            size=part.sizes,
            number=field,
            wire=wire_type(dtype),
            item_size=dtype.itemsize,
            fill=dtype.type(fill).view(f"i{dtype.itemsize}"),
        )

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(UNPACK_NUMBERS_KERNEL, self._table)

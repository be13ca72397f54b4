"""Finding the parts of records, and taking them out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType, address_of, repeated
from stoker._core.batch import Batch, Value
from stoker._kernels.containers import tables
from stoker._kernels.tables import word_count
from stoker._plans.plan import Allocate, Plan, Step, Window

_BYTES = np.dtype(np.uint8)
_FAULTS = {
    tables.BAD_LENGTH: "its length does not agree with the index; one of the two is wrong",
    tables.BAD_CHECKSUM: "its checksum is wrong",
    tables.BAD_PROTOBUF: "it is damaged, or is not the kind of protocol buffer that was expected",
    tables.BAD_MAGIC: "it is damaged, or the index is that of another file",
    tables.BAD_LABELS: "it is too short for its header and labels",
}


class Search(NamedTuple):
    """A parser's kernel, and a row for each part that it is to find."""

    kernel: str
    queries: Array
    owners: object = None


class Find(Plan):
    """For each query, the fields of `tables.FOUND`."""

    dtype = np.dtype(np.int64)
    layout = ""

    def __init__(self, records: Value, search: Search) -> None:
        self.inputs, self.sources, self._search = (records,), records.sources, search
        shape = np.array([len(search.queries), word_count(tables.FOUND)], np.int64)
        self.shapes = repeated(shape, len(records))

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        kernel, queries, _ = self._search
        row = np.array([address_of(queries), len(queries)], np.int64)
        return Step(kernel, repeated(row, len(self)), _explain, self._search)


def _explain(sample: int, operands: Sequence[Array]) -> None:
    raise ValueError(_FAULTS[int(operands[0].view(np.int64)[0])])


class Part(NamedTuple):
    """What one query found in each record: the columns of `tables.FOUND`."""

    records: Batch
    kinds: Array
    starts: Array
    sizes: Array
    counts: Array
    firsts: Array

    def view(self, shapes: Array | None = None, dtype: DType = _BYTES) -> Batch:
        """The bytes where they lie. `shapes` must cover no more than those."""
        records = self.records
        shapes = self.sizes[:, None].copy() if shapes is None else shapes
        addresses = records.addresses + self.starts
        return Batch(dtype, shapes, addresses, records.owners, "", records.sources)

    def first_numbers(self, dtype: DType) -> Array:
        return self.firsts.astype(f"u{dtype.itemsize}").view(dtype)

    def numbers(self, field: int, dtype: DType, shapes: Array, fill: float = 0) -> Value:
        """Zeros follow a list that is shorter than its shape, and `fill` stands for none."""
        if (shapes == 1).all():  # a label, as a rule
            values = np.where(self.counts > 0, self.first_numbers(dtype), dtype.type(fill))
            return Batch.of_array(values.reshape(-1, *shapes[0]), sources=self.records.sources)
        return _Unpack(self, field, dtype, shapes, fill)


def wire_type(dtype: DType) -> int:
    if dtype.kind != "f":
        return tables.VARINT
    return tables.FIXED_32 if dtype.itemsize == 4 else tables.FIXED_64


class _Unpack(Plan):
    layout = ""

    def __init__(self, part: Part, field: int, dtype: DType, shapes: Array, fill: float) -> None:
        self.inputs, self.sources = (part.records,), part.records.sources
        self.dtype, self.shapes = dtype, shapes
        self._table = np.empty((len(shapes), word_count(tables.UNPACK)), np.int64)
        self._table[:, 0], self._table[:, 1] = part.starts, part.sizes
        bits = dtype.type(fill).view(f"i{dtype.itemsize}")
        self._table[:, 2:] = field, wire_type(dtype), dtype.itemsize, bits

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        return Step("unpack_numbers", self._table)

"""The readers of Caffe's and Caffe2's LMDB databases."""

import enum
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import table_of
from stoker._core.schema import REQUIRED, option
from stoker._features.containers.base import ArchiveReader, Records, joined
from stoker._features.containers.formats import lmdb
from stoker._features.containers.formats.archives import Archive, open_archives
from stoker._features.containers.kernels import (
    DELIMITED,
    FIELD,
    FIND_FIELDS_KERNEL,
    FIXED_32,
    VARINT,
)
from stoker._features.containers.plans import RecordPart, Search
from stoker._io import storage
from stoker._operators.readers.base import LOCATIONS, require_records

_INT32, _INT64, _FLOAT32 = map(np.dtype, (np.int32, np.int64, np.float32))


def _search_for(queries: list[tuple[int, int, int]]) -> Search:
    """Returns the search for fields, each given by its item, its number and its wire type."""
    item, number, wire = zip(*queries, strict=True)
    return Search(
        FIND_FIELDS_KERNEL, table_of(FIELD, len(item), item=item, number=number, wire=wire)
    )


class _Entries(Records):
    def __init__(self, names: Sequence[str], archives: Sequence[Archive]) -> None:
        super().__init__(names, archives)
        self._keys = joined(archives, "key_starts"), joined(archives, "key_sizes")

    def source(self, record: int, output: int) -> str:
        """Names a record by its key, or by its index if the file is remote or gone."""
        file, number = self.locate(record)
        location, status = self.files.locations[file], self.files.statuses[file]
        if not storage.is_url(location):
            start, size = (int(column[record]) for column in self._keys)
            with suppress(OSError):
                key = storage.read_range(location, start, size, status).tobytes()
                return f"{self.names[file]} at key {key.decode(errors='backslashreplace')}"
        return f"{self.names[file]} at record {number}"


class _DatabaseReader(ArchiveReader[_Entries]):
    path = option(
        LOCATIONS, REQUIRED, "The databases' folders, or their `.mdb` files, as paths or URLs."
    )
    image_available = option(argtypes.BOOL, True, "Whether there is an image to return.")

    @property
    def archive_names(self) -> list[str]:
        return self.path

    def list_records(self) -> _Entries:
        files = [
            path
            if path.endswith(".mdb") or os.path.isfile(path)
            else storage.join(path, "data.mdb")
            for path in self.absolute(self.path)
        ]
        return _Entries(self.path, open_archives(lmdb.FORMAT, files))


class Caffe(_DatabaseReader, name="readers.caffe"):
    """Reads `Datum` records from LMDB. Returns their bytes, and labels as int32 of shape (1,).

    An image or label that a record lacks is an empty vector.
    """

    label_available = option(argtypes.BOOL, True, "Whether there is a label to return.")

    _LABEL_FIELD = 5
    _SEARCH = _search_for([(-1, 4, DELIMITED), (-1, _LABEL_FIELD, VARINT)])

    @property
    def output_count(self) -> int:
        return self.image_available + self.label_available

    def validate(self) -> None:
        super().validate()
        if self.output_count == 0:
            raise ValueError("one of `image_available` and `label_available` must be set")

    def read(self, index: _Entries, records: Array) -> tuple[Value, ...]:
        images, labels = self.parse(index, records, self._SEARCH)
        outputs: list[Value] = [images.view()] if self.image_available else []
        if self.label_available:
            shapes = np.minimum(labels.counts, 1)[:, None]
            outputs.append(labels.numbers(self._LABEL_FIELD, _INT32, shapes))
        return tuple(outputs)


class _Labels(enum.IntEnum):
    SINGLE, SPARSE, DENSE, WEIGHTED, NONE = range(5)


class _Tensor(NamedTuple):
    """The fields of a `TensorProto`, in each record."""

    dims: RecordPart
    data_type: RecordPart
    floats: RecordPart
    int32s: RecordPart
    byte_data: RecordPart
    strings: RecordPart
    int64s: RecordPart

    def require(self, valid: Array, complaint: str) -> None:
        require_records(valid, self.dims.records.sources, lambda _: complaint)

    def type_among(self, allowed: Sequence[int], role: str) -> int:
        """Returns the batch's one type: the commonest, so that an odd record gets the blame."""
        self.require(self.dims.kinds == 1, f"it has no tensor for {role}")
        types = np.where(self.data_type.counts > 0, self.data_type.firsts, _FLOAT_TYPE)
        names = " or ".join(_TYPE_NAMES[code] for code in allowed)
        self.require(np.isin(types, allowed), f"the tensor for {role} must be {names}")
        code = int(np.bincount(types).argmax())
        self.require(types == code, f"the tensor for {role} is {_TYPE_NAMES[code]} in the others")
        return code

    def numbers(self, role: str, count: Array | int | None = None) -> Value:
        part, field, dtype = {
            _FLOAT_TYPE: (self.floats, 3, _FLOAT32),
            _INT32_TYPE: (self.int32s, 4, _INT32),
            _INT64_TYPE: (self.int64s, 10, _INT64),
        }[self.type_among((_FLOAT_TYPE, _INT32_TYPE, _INT64_TYPE), role)]
        if count is not None:
            wanted = np.broadcast_to(count, len(part.counts))
            require_records(
                part.counts == wanted,
                part.records.sources,
                lambda i: f"it has {part.counts[i]} values for {role}, instead of {wanted[i]}",
            )
        return part.numbers(field, dtype, part.counts[:, None].copy())


# The field numbers and wire types of a `_Tensor`, and the values of its `data_type`.
_TENSOR_FIELDS = (
    *((1, VARINT), (2, VARINT), (3, FIXED_32), (4, VARINT)),
    *((5, DELIMITED), (6, DELIMITED), (10, VARINT)),
)
_TYPE_NAMES = {1: "FLOAT", 2: "INT32", 3: "BYTE", 4: "STRING", 10: "INT64"}
_FLOAT_TYPE, _INT32_TYPE, _BYTE_TYPE, _STRING_TYPE, _INT64_TYPE = _TYPE_NAMES
_MOST_ADDITIONAL = 1024


class Caffe2(_DatabaseReader, name="readers.caffe2"):
    """Reads `TensorProtos` records from LMDB.

    Returns the image, the label, the additional inputs and the box, in that order, each if it is
    asked for. The image is an encoded file, or pixels in HWC. The others are vectors.
    """

    label_type = option(
        argtypes.INT,
        0,
        "0: one label. 1: the indices of a sample's classes, which give `num_labels` zeros and "
        "ones. 2: a vector. 3: indices and then weights, which replace the ones. 4: none.",
    )
    num_labels = option(argtypes.at_least(1), 1, "The number of classes, for label types 1 and 3.")
    additional_inputs = option(
        argtypes.between(0, argtypes.MOST_OUTPUTS), 0, "How many tensors follow the label."
    )
    bbox = option(argtypes.BOOL, False, "Whether the last tensor is a box of four numbers.")

    @property
    def output_count(self) -> int:
        has_label = self.label_type != _Labels.NONE
        return self.image_available + has_label + self.additional_inputs + self.bbox

    def validate(self) -> None:
        super().validate()
        if self.label_type not in list(_Labels):
            raise ValueError(f"`label_type` must be from 0 to 4, got {self.label_type}")
        if self.additional_inputs > _MOST_ADDITIONAL:
            raise ValueError(
                f"`additional_inputs` must be at most {_MOST_ADDITIONAL}, "
                f"got {self.additional_inputs}"
            )
        if self.output_count == 0:
            raise ValueError("these arguments leave nothing to return")
        items = range(self.output_count + (self.label_type == _Labels.WEIGHTED))
        queries = [(item, *field) for item in items for field in _TENSOR_FIELDS]
        self._search = _search_for(queries)

    def read(self, index: _Entries, records: Array) -> tuple[Value, ...]:
        parts, width = self.parse(index, records, self._search), len(_TENSOR_FIELDS)
        tensors = (_Tensor(*parts[at : at + width]) for at in range(0, len(parts), width))
        outputs: list[Value] = [self._images(next(tensors))] if self.image_available else []
        if self.label_type in (_Labels.SPARSE, _Labels.WEIGHTED):
            classes = next(tensors)
            weights = next(tensors) if self.label_type == _Labels.WEIGHTED else None
            outputs.append(self._spread(classes, weights))
        elif self.label_type != _Labels.NONE:
            count = 1 if self.label_type == _Labels.SINGLE else None
            outputs.append(next(tensors).numbers("the label", count))
        for number in range(self.additional_inputs):
            outputs.append(next(tensors).numbers(f"additional input {number}"))
        if self.bbox:
            outputs.append(next(tensors).numbers("the box", 4))
        return tuple(outputs)

    def _images(self, tensor: _Tensor) -> HostBatch:
        if tensor.type_among((_STRING_TYPE, _BYTE_TYPE), "the image") == _STRING_TYPE:
            return tensor.strings.view()
        ranks = tensor.dims.counts
        tensor.require((ranks == 2) | (ranks == 3), "its image must have 2 or 3 dimensions")
        dims = tensor.dims.numbers(1, _INT64, np.full((len(ranks), 1), 3, np.int64))
        shapes = self.iteration.compute(dims).array().copy()
        shapes[ranks == 2, 2] = 1
        sizes = np.array([math.prod(shape) for shape in shapes.tolist()], object)  # cannot wrap
        fits = (sizes == tensor.byte_data.sizes) & (shapes > 0).all(axis=1)
        tensor.require(fits, "its image's dimensions do not agree with its bytes")
        return tensor.byte_data.view(shapes)

    def _spread(self, classes: _Tensor, weights: _Tensor | None) -> HostBatch:
        indices = self.iteration.compute(classes.numbers("the label"))
        counts, class_ids = indices.shapes[:, 0], np.concatenate(indices.samples())
        rows = np.repeat(np.arange(len(counts)), counts)
        is_class = (
            (class_ids >= 0) & (class_ids < self.num_labels) & (class_ids == np.floor(class_ids))
        )
        classes.require(
            ~np.isin(np.arange(len(counts)), rows[~is_class]),
            f"its labels must be whole, at least 0, and below `num_labels`, {self.num_labels}",
        )
        values = np.ones(1, indices.dtype)
        if weights is not None:
            stored = self.iteration.compute(weights.numbers("the weights", counts))
            values = np.concatenate(stored.samples())
        labels = np.zeros((len(counts), self.num_labels), values.dtype)
        labels[rows, class_ids.astype(np.int64)] = values
        return HostBatch.of_array(labels)

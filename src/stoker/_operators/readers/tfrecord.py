"""The reader of TFRecord files."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, address_of, repeated
from stoker._core.batch import Batch, Value
from stoker._core.schema import REQUIRED, no_effect, option
from stoker._formats.containers import features, tfrecord
from stoker._formats.containers.archives import IndexFile, open_archives
from stoker._formats.containers.features import Feature
from stoker._kernels.containers import tables
from stoker._operators.readers.archives import (
    ArchiveReader,
    Records,
    warn_of_unlisted,
)
from stoker._operators.readers.checks import require_records
from stoker._operators.readers.locations import LOCATIONS
from stoker._plans.records import Part, Search

_KINDS = {
    features.INT64: tables.INT64_LIST,
    features.STRING: tables.BYTES_LIST,
    features.FLOAT32: tables.FLOAT_LIST,
}
_KIND_NAMES = {kind: features.TYPE_NAMES[dtype] for dtype, kind in _KINDS.items()}


def _features(value: Any) -> dict[str, Feature]:
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise TypeError
    if not value:
        raise ValueError("is empty")
    return {name: features.feature(*fields) for name, fields in value.items()}


class TFRecord(ArchiveReader[Records], name="readers.tfrecord"):
    """Reads `tf.train.Example` records. Returns a dict with an output for each of `features`.

    Every record's checksums are verified. Files may be compressed with gzip, zlib or Zstandard.
    """

    path = option(LOCATIONS, REQUIRED, "The files, as paths or URLs.")
    index_path = option(
        LOCATIONS, None, "An index for each file. Without them the files are scanned, once."
    )
    features = option(
        kinds.Kind("dict of str to Feature", _features),
        REQUIRED,
        "By name, a `FixedLenFeature` or `VarLenFeature` from `stoker.tfrecord`.",
    )
    use_o_direct = no_effect(kinds.BOOL, False, "Files are always read through the system's cache.")

    @property
    def archive_names(self) -> list[str]:
        return self.path

    @property
    def output_count(self) -> int:
        return len(self.features)

    @property
    def output_names(self) -> list[str]:
        return list(self.features)

    def validate(self) -> None:
        super().validate()
        self.require_one_each("index_path")

    def prepare(self, max_batch_size: int) -> None:
        names = [np.frombuffer(name.encode(), np.uint8) for name in self.features]
        queries = np.array([(address_of(name), len(name)) for name in names], np.int64)
        self._search = Search("find_features", queries, names)
        super().prepare(max_batch_size)

    def list_records(self) -> Records:
        indexes = [IndexFile(name, tfrecord.read_index) for name in self.absolute(self.index_path)]
        archives = open_archives(tfrecord.FORMAT, self.absolute(self.path), indexes)
        warn_of_unlisted(self.path, archives)
        return Records(self.path, archives)

    def read(self, index: Records, records: Array) -> tuple[Value, ...]:
        parts = self.parse(index, records, self._search)
        return tuple(map(_output, self.features, self.features.values(), parts))


def _output(name: str, feature: Feature, part: Part) -> Value:
    sources, counts, kind = part.records.sources, part.counts, _KINDS[feature.dtype]
    require_records(
        (part.kinds == kind) | (counts == 0),
        sources,
        lambda i: f"its feature {name!r} is {_KIND_NAMES[part.kinds[i]]}, not {_KIND_NAMES[kind]}",
    )
    default = feature.default_value
    if isinstance(default, str):
        return _strings(part, default.encode(errors="surrogateescape"))
    size = math.prod(feature.shape)
    shapes = repeated(np.array(feature.shape, np.int64), len(counts))
    relation = "more than" if feature.is_fixed else "not a whole number of times"
    require_records(
        counts <= size if feature.is_fixed else counts % size == 0,
        sources,
        lambda i: (
            f"its feature {name!r} has {counts[i]} values, which is {relation} the shape "
            f"{list(feature.shape)}"
        ),
    )
    if not feature.is_fixed:
        shapes = np.column_stack([counts // size, shapes])
    return part.numbers(1, np.dtype(features.TYPE_NAMES[feature.dtype]), shapes, default)


def _strings(part: Part, default: bytes) -> Batch:
    found = part.view()
    if part.counts.all():
        return found
    filler, is_absent = np.frombuffer(default, np.uint8), part.counts == 0
    shapes = np.where(is_absent[:, None], len(filler), found.shapes)
    addresses = np.where(is_absent, address_of(filler), found.addresses)
    return found.changed(shapes=shapes, addresses=addresses, owners=(found.owners, filler))

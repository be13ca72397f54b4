"""The readers of TFRecord and RecordIO files."""

import difflib
import math
import re
from collections.abc import Collection, Mapping
from functools import partial
from itertools import accumulate, chain, islice, product
from typing import Any

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array, address_of, repeated
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import table_of
from stoker._core.schema import REQUIRED, no_effect, option
from stoker._features.containers.base import ArchiveReader, Records, refuse_unlisted
from stoker._features.containers.formats import recordio, tfrecord
from stoker._features.containers.formats import tfrecord as features
from stoker._features.containers.formats.archives import IndexFile, open_archives, statuses
from stoker._features.containers.formats.tfrecord import Feature, feature_names, first_fields
from stoker._features.containers.kernels import (
    BYTES_LIST,
    FIND_FEATURES_KERNEL,
    FIND_PAYLOAD_KERNEL,
    FLOAT_LIST,
    INT64_LIST,
    NAME,
)
from stoker._features.containers.plans import RecordPart, Search
from stoker._io import limits, storage
from stoker._io.packed import padded
from stoker._operators.readers.base import LOCATIONS, require_records, require_within

_KINDS = {
    features.INT64: INT64_LIST,
    features.STRING: BYTES_LIST,
    features.FLOAT32: FLOAT_LIST,
}
_KIND_NAMES = {kind: features.TYPE_NAMES[dtype] for dtype, kind in _KINDS.items()}
_FIRST_SAMPLED, _MOST_SAMPLED, _BYTES_SAMPLED = 16, 1024, 64 << 20

_PAYLOAD_AND_LABELS = Search(FIND_PAYLOAD_KERNEL, np.zeros(2, np.int64))
_LABEL_TYPE = np.dtype(np.float32)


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
        argtypes.ArgType("dict of str to Feature", _features),
        REQUIRED,
        "By name, a `FixedLenFeature` or `VarLenFeature` from `stoker.tfrecord`.",
    )
    use_o_direct = no_effect(
        argtypes.BOOL, False, "Files are always read through the system's cache."
    )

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
        queries = table_of(
            NAME, len(names), address=[*map(address_of, names)], size=[*map(len, names)]
        )
        self._search = Search(FIND_FEATURES_KERNEL, queries, names)
        super().prepare(max_batch_size)

    def list_records(self) -> Records:
        indexes = [IndexFile(name, tfrecord.read_index) for name in self.absolute(self.index_path)]
        archives = open_archives(tfrecord.FORMAT, self.absolute(self.path), indexes)
        refuse_unlisted(self.path, archives)
        records = Records(self.path, archives)
        _refuse_misspelt(records, self.features)
        return records

    def read(self, index: Records, records: Array) -> tuple[Value, ...]:
        parts = self.parse(index, records, self._search)
        return tuple(map(_output, self.features, self.features.values(), parts))


def _refuse_misspelt(index: Records, wanted: Collection[str]) -> None:
    """Refuses a feature that no sampled record has, if they have an unwanted one of similar name.

    A suspect may merely be rare, so many more records are searched for it.
    """
    present = set[str]()
    most = min(_MOST_SAMPLED, _BYTES_SAMPLED // max(int(index.sizes.mean()), 1))
    for count, each in (_FIRST_SAMPLED, map), (most, storage.map_concurrently):
        records = np.unique(np.linspace(0, len(index) - 1, count, dtype=int)).tolist()
        for names in each(partial(_feature_names, index), records):
            present |= names
            if present.issuperset(wanted):
                return
        pairs = product(sorted(set(wanted) - present), sorted(present.difference(wanted)))
        if not (suspects := [pair for pair in pairs if _are_alike(*pair)]):
            return
    name, other = suspects[0]
    raise ValueError(
        f"`features` has {name!r}, but the records of {index.names[0]} have {other!r}; "
        "mend the name or, if these are different features, ask for both"
    )


def _feature_names(index: Records, record: int) -> set[str]:
    file, start, size = index.locate(record)[0], index.starts[record], index.sizes[record]
    if size > min(_BYTES_SAMPLED, limits.RECORD_BYTES.value()):
        return set()
    location, status = index.files.locations[file], index.files.statuses[file]
    contents = storage.read_range(location, start.item(), size.item(), status)
    return feature_names(tfrecord.message_of(contents.data))


def _are_alike(name: str, other: str) -> bool:
    """Whether they differ only by a slip of typing, or by the path before one of them."""
    short, long = sorted((re.sub(r"[\W_]", "/", it.casefold()) for it in (name, other)), key=len)
    matcher = difflib.SequenceMatcher(None, short, long[:1000])
    unmatched = len(long) - sum(block.size for block in matcher.get_matching_blocks())
    return (unmatched <= 1 and len(long) > 2) or short == long or long.endswith(f"/{short}")


def _output(name: str, feature: Feature, part: RecordPart) -> Value:
    sources, counts, kind = part.records.sources, part.counts, _KINDS[feature.dtype]
    require_records(
        (part.kinds == kind) | (counts == 0),
        sources,
        lambda i: f"its feature {name!r} is {_KIND_NAMES[part.kinds[i]]}, not {_KIND_NAMES[kind]}",
    )
    default = feature.default_value
    size = math.prod(feature.shape)
    shapes = repeated(np.array(feature.shape, np.int64), len(counts))
    relation = "do not make" if feature.is_fixed else "are not a whole number of times"
    require_records(
        (counts == size) | (counts == 0) if feature.is_fixed else counts % size == 0,
        sources,
        lambda i: (
            f"its feature {name!r} has {counts[i]} values, which {relation} the shape "
            f"{list(feature.shape)}" + "; a VarLenFeature takes any number" * feature.is_fixed
        ),
    )
    if isinstance(default, str):
        if not feature.is_fixed:
            return _lists_of_strings(part)
        return _strings(part, default.encode(errors="surrogateescape"))
    if not feature.is_fixed:
        shapes = np.column_stack([counts // size, shapes])
    return part.numbers(1, np.dtype(features.TYPE_NAMES[feature.dtype]), shapes, default)


def _lists_of_strings(part: RecordPart) -> HostBatch:
    """Returns a row for each string, with zeros after the shorter ones."""
    lists = []
    for record, start, size, count in zip(
        part.records.samples(), part.starts, part.sizes, part.counts, strict=True
    ):
        first, rest = record.data[start : start + size], record.data[start + size :]
        lists.append(list(islice(chain([first], first_fields(rest)), count)))
    shapes = np.array([(len(it), max(map(len, it), default=0)) for it in lists], np.int64)
    sources = part.records.sources
    require_within(limits.RECORD_BYTES, shapes.prod(axis=1), sources, "once padded, it has {}")
    return HostBatch.of_samples(list(map(padded, lists)), "", sources)


def _strings(part: RecordPart, default: bytes) -> HostBatch:
    found = part.view()
    if part.counts.all():
        return found
    filler, is_absent = np.frombuffer(default, np.uint8), part.counts == 0
    shapes = np.where(is_absent[:, None], len(filler), found.shapes)
    addresses = np.where(is_absent, address_of(filler), found.addresses)
    return found.changed(shapes=shapes, addresses=addresses, owners=(found.owners, filler))


class MXNet(ArchiveReader[Records], name="readers.mxnet"):
    """Reads RecordIO files. Returns each record's bytes, and its labels as a vector of float32."""

    path = option(LOCATIONS, REQUIRED, "The files, as paths or URLs.")
    index_path = option(
        LOCATIONS,
        None,
        "One index, whose offsets run on through all the files, or one for each file. Without "
        "any, the files are scanned, once.",
    )

    @property
    def archive_names(self) -> list[str]:
        return self.path

    @property
    def output_count(self) -> int:
        return 2

    def validate(self) -> None:
        super().validate()
        if len(self.index_path or ()) != 1:
            self.require_one_each("index_path")

    def list_records(self) -> Records:
        locations, names = self.absolute(self.path), self.absolute(self.index_path)
        margins = [(0, 0)] * len(names)
        if 0 < len(names) < len(locations):
            edges = [0, *accumulate(status.size for status in statuses(locations))]
            margins = [(edges[at], edges[-1] - edges[at + 1]) for at in range(len(locations))]
            names *= len(locations)
        indexes = [
            IndexFile(name, partial(recordio.read_index, *margin), str(margin))
            for name, margin in zip(names, margins, strict=True)
        ]
        archives = open_archives(recordio.FORMAT, locations, indexes)
        refuse_unlisted(self.path, archives)
        return Records(self.path, archives)

    def read(self, index: Records, records: Array) -> tuple[Value, Value]:
        payloads, labels = self.parse(index, records, _PAYLOAD_AND_LABELS)
        if (labels.counts == 1).all():
            return payloads.view(), HostBatch.of_array(labels.first_numbers(_LABEL_TYPE)[:, None])
        # A record need not begin at a multiple of four bytes in memory, but a float must.
        samples = [sample.copy().view(_LABEL_TYPE) for sample in labels.view().samples()]
        return payloads.view(), HostBatch.of_samples(samples)

"""The reader of tables in Parquet."""

import hashlib
import re
import warnings

import numpy as np

from stoker._compute.calls.plan import call_on_pool
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, option
from stoker._device.text import TEXT_LAYOUT
from stoker._features.tables.formats import ParquetFiles, RowGroup
from stoker._io import storage
from stoker._io.class_numbers import Numbering
from stoker._io.folders import splits_of_files
from stoker._io.labels import labels_by_name, renumbered
from stoker._operators.readers import labelling
from stoker._operators.readers.base import ListedFiles, ListingReader, file_filter
from stoker._stream.groups import Groups
from stoker._util.lazy import lazy


class _Rows:
    """The Parquet reader's index: the rows of all files, and their row groups."""

    def __init__(self, files: ListedFiles, columns: list[str], capacity: int) -> None:
        self._files, self.is_remote = files, files.is_remote
        self.table = table = ParquetFiles([*map(files.path, range(len(files)))], columns, capacity)
        self.class_names = dict(table.class_names)
        self._new_labels: dict[str, Array] = {}
        self._bounds = bounds = np.cumsum(np.r_[0, table.rows])
        self._file_starts = bounds[np.searchsorted(table.file_of, table.file_of)]  # by group
        self.fits = table.sizes.sum() <= capacity
        # Half, since some groups linger after their last row while others wait for their next.
        reach = len(self) if self.fits else len(self) * capacity // (2 * int(table.sizes.sum()))
        self.groups = Groups(bounds, max(reach, int(table.rows.max())))

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def digest(self) -> str:
        counts = self.table.rows.astype("<i8").tobytes()
        return hashlib.sha256(self._files.names.digest + counts).hexdigest()[:16]

    def contents(self) -> str:
        return self.table.digest_of_values()

    def source(self, record: int) -> str:
        group = self.groups.of(np.array(record))
        return f"{self._files.names[self.table.file_of[group]]}:{record - self._file_starts[group]}"

    def name_classes(self, title: str, names: list[str]) -> None:
        """Renumbers a column's classes to follow `names`, or names them if they have no names."""
        if own := self.class_names.get(title):
            self._new_labels[title] = labels_by_name(
                own, names, f"{title!r} in {self._files.path(0)}"
            )
        self.class_names[title] = tuple(names)

    def renumbered(self, title: str, values: Array) -> Array:
        return renumbered(values, self._new_labels[title]) if title in self._new_labels else values

    @lazy
    def labels(self) -> Array | None:
        """Each row's label, from the column of classes or else the only column of integers."""
        table = self.table
        whole = [
            each for each in table.columns if re.fullmatch(r"u?int\d+ with 0 axes", each.type_name)
        ]
        whole = [each for each in whole if each.title in self.class_names][:1] or whole
        if len(whole) != 1:
            return None
        groups = ((table.read(group, whole), rows) for group, rows in enumerate(table.rows))
        found = [group.row(row)[0] for group, rows in groups for row in range(rows)]
        return self.renumbered(whole[0].title, np.concatenate(found))


class _RowSources:
    def __init__(self, rows: _Rows, records: Array) -> None:
        self._rows, self._records = rows, records

    def __getitem__(self, sample: int, /) -> str:
        return self._rows.source(self._records[sample])


class Parquet(ListingReader[_Rows], name="readers.parquet"):
    """Reads rows of Parquet files, such as Hugging Face's image and audio sets.

    Images, audio, bytes and text come as vectors of uint8. Numbers keep their type: one has the
    shape (1,), and lists become arrays. A list of images or texts has a row for each, padded with
    zeros. A sample's source is "file:row".

    A row group can only be read whole. So a data set that is larger than `buffer_size` is shuffled
    by putting its row groups in a random order and mixing the rows of as many as fit.
    """

    file_filter = file_filter("*.parquet")
    columns = option(
        argtypes.TEXTS,
        REQUIRED,
        "An output for each. 'objects.bbox' is a field of a column, and 'images[0]' an item of its "
        "lists.",
    )
    class_names = labelling.column_classes_option("By default, those of the file's `ClassLabel`.")
    buffer_size = option(
        argtypes.at_least(1),
        1 << 30,
        "The bytes of row groups to keep in memory, though two always are. Give all ranks the "
        "same, since the shuffled order depends on it.",
    )

    is_samplewise = False  # a batch holds all its row groups in memory at once

    @property
    def output_count(self) -> int:
        return len(self.columns) + self.trace_count

    def validate(self) -> None:
        super().validate()
        if not self.columns:
            raise ValueError("`columns` is empty")
        labelling.check_titles(self.class_names, self.columns)

    def list_records(self) -> _Rows:
        files = self.list_files(self.file_filter)
        if self.given.isdisjoint(("files", "file_list", "file_filter")):
            names = map(files.names.__getitem__, range(len(files)))
            if len(splits := splits_of_files(names)) > 1:
                raise ValueError(
                    f"{files.root} holds the splits {splits}; choose one with `file_root` "
                    "or `file_filter`, or give '*.parquet' to read them all"
                )
        rows = _Rows(files, self.columns, self.buffer_size)
        for title, names_of_classes in self._stated_classes(rows).items():
            rows.name_classes(title, names_of_classes)
        if not rows.fits and (self.sampler is not None or self.shuffle_block):
            warnings.warn(
                "with `sampler` or `shuffle_block`, each row may cost a whole row group; that is "
                f"slow unless `buffer_size` is at least {rows.table.sizes.sum():,} bytes",
                stacklevel=1,
            )
        return rows

    def _stated_classes(self, rows: _Rows) -> dict[str, list[str]]:
        whole = [it.title for it in rows.table.columns if re.match(r"u?int\d", it.type_name)]
        stated = self.class_names or {}
        if isinstance(stated, list):
            titles = list(rows.class_names)[:1] or whole
            if len(titles) != 1:
                raise ValueError(
                    f"`class_names` needs one column of whole numbers, or a dict; got {whole}"
                )
            stated = {titles[0]: stated}
        for title in stated.keys() - whole:
            raise ValueError(f"`class_names` is given, but {title!r} does not hold whole numbers")
        return stated

    def numberings(self, index: _Rows) -> list[Numbering]:
        stated, numberings = self._stated_classes(index), list[Numbering]()
        location = index.source(0).rpartition(":")[0]
        for at, title in enumerate(self.columns):
            if names := index.class_names.get(title):
                column = title if numberings else ""
                numberings.append(Numbering(names, (at,), location, title in stated, column=column))
        return numberings

    def read(self, index: _Rows, records: Array) -> tuple[Value, ...]:
        table, sources = index.table, _RowSources(index, records)
        groups = index.groups.of(records)
        rows = (records - index.groups.bounds[groups]).tolist()
        wanted: dict[int, list[int]] = {}
        for sample, group in enumerate(groups.tolist()):
            wanted.setdefault(group, []).append(sample)
        values: dict[int, list[Array]] = {}
        faults: dict[int, str] = {}

        def take(group: int, kept: RowGroup | None = None) -> None:
            """Copies the rows at once, so that a batch holds on to no row group."""
            for sample in wanted[group]:
                try:
                    kept = kept or table.load(group)
                    values[sample] = kept.row(rows[sample])
                except (ValueError, OSError) as error:
                    faults[sample] = str(error)
                    return

        missing = []
        for group in wanted:
            if (kept := table.kept(group)) is None:
                missing.append(group)
            else:
                take(group, kept)
        if index.is_remote:
            storage.map_concurrently(take, missing)
        elif missing:
            call_on_pool(lambda at: take(missing[at]), len(missing), self.iteration)
        if faults:
            raise SampleError(min(faults), faults[min(faults)], sources[min(faults)])
        columns = zip(*map(values.__getitem__, range(len(records))), strict=True)
        outputs = [
            HostBatch.of_samples(
                [index.renumbered(it.title, value) for value in column],
                TEXT_LAYOUT if it.is_text else "",
                sources,
            )
            for it, column in zip(table.columns, columns, strict=True)
        ]
        return *outputs, *self.traces(sources, records)

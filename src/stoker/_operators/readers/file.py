"""Reading whole files: with labels, or by names that the graph computes."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stoker._compute.files.plan import FetchFiles, ReadFiles, SizeEstimate, can_watch_files
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import SampleError
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, no_effect, option
from stoker._device.text import TEXT_LAYOUT
from stoker._io import storage
from stoker._io.class_numbers import Numbering
from stoker._io.folders import IMAGE_PATTERNS, SOUND_PATTERNS, NameFilter, UsualFiles, find_metadata
from stoker._io.labels import Labels
from stoker._io.packed import PathTable, Ragged
from stoker._io.tables.file_list import read_file_list
from stoker._io.tables.labels import LabelTable
from stoker._io.tables.reading import is_json_lines
from stoker._operators.readers import labelling
from stoker._operators.readers.base import (
    NAMES,
    ListedFiles,
    TracedReader,
    WholeFiles,
    as_batch,
    check_listing,
)

_NEEDS_A_TABLE = "`label_columns` and `name_column` need a `file_list`, or a folder's metadata.csv"


@dataclass(frozen=True)
class _LabelledFiles(ListedFiles):
    outputs: Sequence[Labels]
    sole_class: Numbering | None = None  # for a mix: the folder, if it has no class folders

    @property
    def labels(self) -> Array | None:
        """Each record's class, for samplers, from the first output that has classes."""
        return next((each.classes for each in self.outputs if each.classes is not None), None)

    def digest(self) -> str:
        digest = hashlib.sha256(self.names.digest)
        for array in (array for output in self.outputs for array in output.arrays):
            digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).ravel().data)
        return digest.hexdigest()[:16]


class File(TracedReader[_LabelledFiles], name="readers.file"):
    """Reads whole files. Returns their bytes and their labels, by default int32 of shape (1,).

    The files come from `files`, from `file_list`, or else from the folders in `file_root`. Each of
    those folders is a class, numbered in sorted order, and holds its files at any depth. If there
    are none, the files in `file_root` itself get label 0. Hidden files and folders are left out.
    Files beside class folders, an empty class and folders such as `train` and `val` are errors,
    unless `dir_filters` is given. A folder with a metadata.csv or metadata.jsonl is read by that
    table. The root, the list and the names may be URLs.
    """

    file_root = option(
        argtypes.TEXT, None, "The folder to list, or in which to find the names that are given."
    )
    file_list = option(
        argtypes.TEXT,
        None,
        "A text file with a name and a label on each line, parted by spaces, a tab, a comma or a "
        "semicolon. Without `file_root`, names are taken from the folder that it is in.",
    )
    suffix = labelling.suffix_option()
    files = option(NAMES, None, "The names of the files.")
    labels = option(
        labelling.LABELS,
        None,
        "For each of `files` a number, a class's name, or an array or list of either, whose first "
        "axis may vary. By default, the file's place in that list.",
    )
    label_columns = option(
        labelling.COLUMNS,
        None,
        "Read `file_list` as a table or JSON Lines, and give an output for each of these titles. "
        "A list within the list joins its columns into one vector. Without a header, they name the "
        "columns after the file's, in order.",
    )
    name_column = option(
        argtypes.TEXT,
        None,
        "The title of the file names. By default the one that is like 'file_name' or 'path'.",
    )
    label_types = option(
        labelling.TYPES,
        None,
        "The type of each output of labels; STRING gives text as bytes. By default, whole numbers "
        "and classes are int32 and others float32, but an array of more than one whole number for "
        "each file, or of fractions, keeps its type.",
    )
    class_names = labelling.column_classes_option(
        "They are for class folders, or labels that are text. By default, those that occur, sorted."
    )
    file_filters = option(
        argtypes.TEXTS,
        [*IMAGE_PATTERNS, *SOUND_PATTERNS],
        "When `file_root` is listed, keep the files whose names match one of these shell patterns.",
    )
    dir_filters = labelling.dir_filters_option()
    case_sensitive_filter = option(argtypes.BOOL, False, "Make the filters tell `A` from `a`.")

    @property
    def notices_changes(self) -> bool:
        return can_watch_files()

    @property
    def output_count(self) -> int:
        return 1 + len(self.label_columns or [None]) + self.trace_count

    def validate(self) -> None:
        super().validate()
        check_listing(self, "file_filters", "dir_filters", "label_columns")
        labelling.check_titles(self.class_names, self.label_columns or [])
        if self.labels is not None:
            if self.files is None:
                raise ValueError("`labels` can be given only with `files`")
            if len(self.labels) != len(self.files):
                raise ValueError(f"got {len(self.labels)} `labels` for {len(self.files)} `files`")
            self._given_labels = labelling.from_argument(self.labels, self._types, self._classes)
        if self.given & {"label_columns", "name_column"} and self.files is not None:
            raise ValueError(_NEEDS_A_TABLE)
        if len(self._types) != (count := len(self.label_columns or [None])):
            raise ValueError(f"got {len(self._types)} `label_types` for {count} outputs of labels")

    @property
    def _types(self) -> Sequence[DType | None]:
        return self.label_types or [None] * len(self.label_columns or [None])

    @property
    def _classes(self) -> list[str] | None:
        return self.class_names if isinstance(self.class_names, list) else None

    @property
    def _chosen_folders(self) -> NameFilter | None:
        filters = self.dir_filters
        return NameFilter(filters, self.case_sensitive_filter) if filters else None

    def prepare(self, max_batch_size: int) -> None:
        self._working_folder = os.getcwd()  # the program may move to another while it reads
        self._contents = WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> _LabelledFiles:
        root = storage.parent(self.file_list or "") if self.file_root is None else self.file_root
        root = storage.join(self._working_folder, root)
        class_names, sole_class = self._classes, None
        if self.files is not None:
            if self.labels is not None:
                return _LabelledFiles(root, self.files, [self._given_labels])
            names, numbers = self.files, np.arange(len(self.files), dtype=np.int32)
        elif self.file_list is not None:
            path = storage.join(self._working_folder, self.file_list)
            if self.given & {"label_columns", "name_column"} or is_json_lines(path):
                return self._from_table(path, root)
            names, numbers = read_file_list(path, root, self.suffix)
        elif (table := self._metadata(root)) is not None:
            try:
                return self._from_table(table, storage.parent(table))
            except ValueError as error:
                if self.label_columns is not None:
                    raise
                raise ValueError(
                    f"{str(error).rstrip('.')}; name its labels with `label_columns`, and "
                    "`label_types=str` for captions, or ignore it with `file_filters`"
                ) from None
        elif self.given & {"label_columns", "name_column"}:
            raise ValueError(_NEEDS_A_TABLE)
        else:
            kind = NameFilter if "file_filters" in self.given else UsualFiles
            files, chosen = (
                kind(self.file_filters, self.case_sensitive_filter),
                self._chosen_folders,
            )
            names, numbers, class_names = labelling.from_folders(root, files, chosen, class_names)
            if class_names is None:
                sole_class = Numbering((labelling.folder_name(root),), (1,), root)
        labels = labelling.from_argument(numbers, self._types, class_names)
        return _LabelledFiles(root, names, [labels], sole_class)

    def _from_table(self, path: str, root: str) -> _LabelledFiles:
        columns = self.label_columns or ["label"]
        table = LabelTable(path, root, self.suffix, self.name_column, columns)
        outputs = labelling.from_table(table, columns, self._types, self.class_names)
        return _LabelledFiles(root, table.names, outputs)

    def _metadata(self, root: str) -> str | None:
        """Returns Hugging Face's table of a folder, unless the program has chosen the files."""
        return None if self.given & {"file_filters", "dir_filters"} else find_metadata(root)

    def numberings(self, index: _LabelledFiles) -> list[Numbering]:
        location = self.file_list or ("`labels`" if self.files is not None else index.root)
        stated = (
            self.class_names.values() if isinstance(self.class_names, dict) else [self._classes]
        )
        numberings: list[Numbering] = []
        for at, labels in enumerate(index.outputs):
            if names := labels.class_names:
                column = str(self.label_columns[at]) if numberings and self.label_columns else ""
                is_stated, chooses = list(names) in stated, self._chosen_folders or list
                numberings.append(
                    Numbering(names, (at + 1,), location, is_stated, chooses, column=column)
                )
        return numberings

    def read(self, index: _LabelledFiles, records: Array) -> tuple[Value, ...]:
        contents = self._contents.read(index, records, self.upcoming)
        outputs: list[Value] = [contents]
        for labels in index.outputs:
            if isinstance(labels.values, Ragged):
                batch = as_batch(labels.values.take(records), None)
                outputs.append(batch.relabelled(TEXT_LAYOUT) if labels.is_text else batch)
            else:
                outputs.append(HostBatch.of_array(labels.values[records]))
        if self.file_names or self.record_indices:
            outputs += self.traces(contents.files, records)
        return tuple(outputs)


class Read(Operator, name="io.file.read"):
    """Reads the file that each sample names. Relative names are taken from the working folder."""

    inputs = (Input("filepaths", "Each a path or a URL, as a vector of bytes.", needs=Needs.DATA),)
    devices = ("cpu",)

    dont_use_mmap = no_effect(argtypes.BOOL, False, "Files are never mapped into memory.")
    use_o_direct = no_effect(
        argtypes.BOOL, False, "Files are always read through the system's cache."
    )

    is_samplewise = False  # its files may be remote, or may change between epochs

    def validate(self) -> None:
        self._estimate = SizeEstimate()

    def plan(self, paths: HostBatch) -> Value:
        if paths.dtype not in (np.uint8, np.int8) or paths.ndim != 1:
            raise TypeError(
                "each path must be a vector of bytes, as np.frombuffer(os.fsencode(path), 'u1') "
                f"gives; got {paths.ndim}-dimensional {paths.dtype}"
            )
        names = [sample.tobytes() for sample in paths.samples()]
        for sample, name in enumerate(names):
            if not name or b"\0" in name:
                raise SampleError(sample, f"{name!r} is not a path")
        table = PathTable.of_names(names)
        files = table.select(np.arange(len(names)), ".")
        if table.has_urls:
            return FetchFiles(files, storage.Fetcher())
        return ReadFiles(files, self._estimate)

"""The reader of whole files with labels."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Array, Batch, Value
from stoker._core.lazy import lazy
from stoker._core.schema import option
from stoker._formats import storage
from stoker._formats.file_list import read_file_list
from stoker._formats.folders import NameFilter, list_classes
from stoker._formats.path_table import PathTable, SelectedPaths
from stoker._operators.readers.indexed import IndexedReader
from stoker._plans.files import FetchFiles, ReadFiles, SizeEstimate

_EXTENSIONS = "jpg jpeg png bmp tif tiff pnm ppm pgm pbm jp2 webp gif avif flac ogg wav"


# These two lists can have millions of items, too many to parse one by one.
def _names(value: Any) -> PathTable:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        value = [value]
    if isinstance(value, set | frozenset):
        raise ValueError("must have an order, which a set lacks; sort it")
    return PathTable.of_names(value if isinstance(value, list) else list(value))


def _labels(value: Any) -> Array:
    labels = np.ravel(value)
    if labels.dtype.kind not in "biu":
        labels = np.array(kinds.INTS.parse(value))
    limits = np.iinfo(np.int32)
    if len(outside := labels[(labels < limits.min) | (labels > limits.max)]):
        raise ValueError(f"must fit in 32 bits, got {outside[0]}")
    return labels.astype(np.int32)


@dataclass(frozen=True)
class _LabelledFiles:
    root: str
    names: PathTable
    labels: Array

    def __len__(self) -> int:
        return len(self.names)

    @lazy
    def is_remote(self) -> bool:
        return storage.is_url(self.root) or self.names.has_urls

    def digest(self) -> str:
        digest = hashlib.sha256(self.names.digest)
        digest.update(self.labels.astype("<i4", copy=False).data)
        return digest.hexdigest()[:16]


class File(IndexedReader[_LabelledFiles], name="readers.file"):
    """Reads whole files. Returns their bytes, and their labels as int32 of shape (1,).

    The files come from `files`, from `file_list`, or else from the folders in `file_root`. Each of
    those folders is a class, numbered in sorted order, and holds its files at any depth. If there
    are none, the files in `file_root` itself get label 0. Hidden files and folders are left out.
    The root, the list and the names may be URLs.
    """

    file_root = option(
        kinds.TEXT, None, "The folder to list, or in which to find the names that are given."
    )
    file_list = option(
        kinds.TEXT,
        None,
        "A text file with a name and a label on each line, parted by spaces, a tab, a comma or a "
        "semicolon. Without `file_root`, names are taken from the folder that it is in.",
    )
    files = option(
        kinds.Kind(kinds.TEXTS.label, _names, unparse=list), None, "The names of the files."
    )
    labels = option(
        kinds.Kind(kinds.INTS.label, _labels),
        None,
        "A label for each of `files`; by default, its place in that list.",
    )
    file_filters = option(
        kinds.TEXTS,
        [f"*.{extension}" for extension in _EXTENSIONS.split()],
        "When `file_root` is listed, keep the files whose names match one of these shell patterns.",
    )
    dir_filters = option(
        kinds.TEXTS,
        None,
        "When `file_root` is listed, keep the class folders that match one of these patterns.",
    )
    case_sensitive_filter = option(kinds.BOOL, False, "Make the filters tell `A` from `a`.")

    @property
    def output_count(self) -> int:
        return 2

    def validate(self) -> None:
        super().validate()
        self.forbid_together("files", "file_list")
        if not (self.file_root or self.given & {"files", "file_list"}):
            raise ValueError("one of `file_root`, `file_list` and `files` is required")
        for name in ("files", "file_list", "file_filters", "dir_filters"):
            if name in self.given and len(getattr(self, name)) == 0:
                raise ValueError(f"`{name}` is empty")
        for name in ("file_root", "file_list"):
            location = getattr(self, name) or ""
            if "\0" in location:
                raise ValueError(f"`{name}` has a NUL character in it: {location!r}")
            storage.check_scheme(location)
        if self.labels is not None:
            if self.files is None:
                raise ValueError("`labels` can be given only with `files`")
            if len(self.labels) != len(self.files):
                raise ValueError(f"got {len(self.labels)} `labels` for {len(self.files)} `files`")

    def prepare(self, max_batch_size: int) -> None:
        self._working_folder = os.getcwd()  # the program may move to another while it reads
        self._estimate = SizeEstimate()
        self._fetcher = storage.Fetcher()
        super().prepare(max_batch_size)

    def list_records(self) -> _LabelledFiles:
        root = storage.parent(self.file_list or "") if self.file_root is None else self.file_root
        root = storage.join(self._working_folder, root)
        if self.files is not None:
            places = np.arange(len(self.files), dtype=np.int32)
            return _LabelledFiles(root, self.files, places if self.labels is None else self.labels)
        if self.file_list is not None:
            path = storage.join(self._working_folder, self.file_list)
            return _LabelledFiles(root, *read_file_list(path, root))
        is_exact = self.case_sensitive_filter
        files = NameFilter(self.file_filters, is_exact)
        classes = NameFilter(self.dir_filters, is_exact) if self.dir_filters else None
        return _LabelledFiles(root, *list_classes(root, files, classes))

    def read(self, index: _LabelledFiles, records: Array) -> tuple[Value, Value]:
        files = index.names.select(records, index.root)
        labels = Batch.of_array(index.labels[records][:, None])
        if not index.is_remote:
            return ReadFiles(files, self._estimate), labels

        def upcoming(count: int) -> SelectedPaths:
            return index.names.select(self.upcoming(count), index.root)

        return FetchFiles(files, self._fetcher, upcoming), labels

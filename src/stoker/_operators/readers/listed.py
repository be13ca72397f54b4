"""What the readers with a file for each record share."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.lazy import lazy
from stoker._core.schema import option
from stoker._formats import storage
from stoker._formats.file_list import read_name_list
from stoker._formats.folders import NameFilter, list_files
from stoker._formats.path_table import PathTable, SelectedPaths
from stoker._operators.readers.checks import check_location
from stoker._operators.readers.labelling import suffix_option
from stoker._operators.readers.traced import TracedReader
from stoker._plans.files import FetchFiles, ReadFiles, SizeEstimate
from stoker._stream.reader import IndexT


# Such a list can have millions of items, too many to parse one by one.
def _names(value: Any) -> PathTable:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        value = [value]
    if isinstance(value, set | frozenset):
        raise ValueError("must have an order, which a set lacks; sort it")
    return PathTable.of_names(value if isinstance(value, list) else list(value))


NAMES = kinds.Kind(kinds.TEXTS.label, _names, unparse=list)


@dataclass(frozen=True)
class ListedFiles:
    root: str
    names: PathTable

    def __len__(self) -> int:
        return len(self.names)

    @lazy
    def is_remote(self) -> bool:
        return storage.is_url(self.root) or self.names.has_urls

    def digest(self) -> str:
        return self.names.digest.hex()[:16]

    def select(self, records: Array) -> SelectedPaths:
        return self.names.select(records, self.root)

    def path(self, record: int) -> str:
        return storage.join(self.root, self.names[record])


class WholeFiles:
    """Reads the files of a batch. Remote ones are asked for ahead of time."""

    def __init__(self) -> None:
        self._estimate, self._fetcher = SizeEstimate(), storage.Fetcher()

    def read(
        self, files: ListedFiles, records: Array, upcoming: Callable[[int], Array]
    ) -> ReadFiles:
        chosen = files.names.select(records, files.root)
        if not files.is_remote:
            return ReadFiles(chosen, self._estimate)
        return FetchFiles(chosen, self._fetcher, lambda count: files.select(upcoming(count)))


def file_filter(default: str) -> Any:
    doc = "When `file_root` is listed, keep the files whose names match this shell pattern."
    return option(kinds.TEXT, default, doc)


def check_listing(reader: Any, *filters: str) -> None:
    """The arguments that say where the files are. Those named as `filters` must not be empty."""
    reader.forbid_together("files", "file_list")
    if not (reader.file_root or reader.given & {"files", "file_list"}):
        raise ValueError("one of `file_root`, `file_list` and `files` is required")
    if reader.suffix and reader.file_list is None:
        raise ValueError("`suffix` can be given only with `file_list`")
    for name in ("files", "file_list", *filters):
        if name in reader.given and len(getattr(reader, name)) == 0:
            raise ValueError(f"`{name}` is empty")
    for name in ("file_root", "file_list"):
        check_location(name, getattr(reader, name))


class ListingReader(TracedReader[IndexT]):
    file_root = option(
        kinds.TEXT,
        None,
        "The folder in which to find the names that are given. Without any, it is listed to any "
        "depth in sorted order, less hidden files and folders.",
    )
    file_list = option(
        kinds.TEXT,
        None,
        "A text file with a name on each line. Without `file_root`, names are taken from the "
        "folder that it is in.",
    )
    suffix = suffix_option()
    files = option(NAMES, None, "The names of the files.")

    def validate(self) -> None:
        super().validate()
        check_listing(self, "file_filter")

    def prepare(self, max_batch_size: int) -> None:
        # The program may move to another folder while it reads.
        self._list = self.file_list and storage.join(os.getcwd(), self.file_list)
        root = storage.parent(self._list or "") if self.file_root is None else self.file_root
        self._root = storage.join(os.getcwd(), root)
        super().prepare(max_batch_size)

    def list_files(self, pattern: str) -> ListedFiles:
        if self.files is not None:
            return ListedFiles(self._root, self.files)
        if self._list:
            return ListedFiles(self._root, read_name_list(self._list, self._root, self.suffix))
        wanted, is_chosen = NameFilter([pattern], True), "file_filter" in self.given
        return ListedFiles(self._root, list_files(self._root, wanted, allows_splits=is_chosen))

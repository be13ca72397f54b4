"""What readers share: their checks, lists of locations, and a file for each record.

A reader has no input to name a sample by, so the checks take its sources.
"""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.files.plan import FetchFiles, ReadFiles, SizeEstimate
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Sources, Value
from stoker._core.errors import SampleError
from stoker._core.schema import option
from stoker._io import storage
from stoker._io.folders import NameFilter, list_files
from stoker._io.limits import Limit, LimitError
from stoker._io.packed import PathTable, Ragged, SelectedPaths
from stoker._io.tables.file_list import read_name_list
from stoker._operators.readers.labelling import suffix_option
from stoker._stream.reader import IndexT, ReaderOperator
from stoker._util.lazy import lazy


def check_location(name: str, location: str | None) -> None:
    if "\0" in (location or ""):
        raise ValueError(f"`{name}` has a NUL character in it: {location!r}")
    storage.check_scheme(location or "")


def require_records(valid: Array, sources: Sources | None, complaint: Callable[[int], str]) -> None:
    if not valid.all():
        sample = int(valid.argmin())
        raise SampleError(sample, complaint(sample), sources[sample] if sources else "")


def require_within(limit: Limit, amounts: Array, sources: Sources | None, subject: str) -> None:
    sample = int(amounts.argmax())
    try:
        limit.check(int(amounts[sample]), subject)
    except LimitError as error:
        raise SampleError(sample, str(error), sources[sample] if sources else "") from None


def require_one_form(forms: Sequence[tuple[Hashable, int]], sources: Sources) -> None:
    """Checks that all samples have one dtype and rank, and blames the first unlike most."""
    if len(counts := Counter(forms)) > 1:
        usual = counts.most_common(1)[0][0]
        odd = next(sample for sample, form in enumerate(forms) if form != usual)
        raise SampleError(
            odd,
            f"it holds {forms[odd][0]} with {forms[odd][1]} axes, but "
            f"{sources[forms.index(usual)]} holds {usual[0]} with {usual[1]}; a batch must have "
            "one type and rank",
            sources[odd],
        )


def _locations(value: Any) -> list[str]:
    if isinstance(value, set | frozenset):
        raise ValueError("must have an order, which a set lacks; sort it")
    locations = argtypes.TEXTS.parse(value)
    for location in locations:
        if not location or "\0" in location:
            raise ValueError(f"must be paths or URLs, got {location!r}")
        storage.check_scheme(location)
    return [name for location in locations for name in storage.expand(location)]


# A list of paths or URLs, whose braces and stars are expanded as it is parsed.
LOCATIONS = argtypes.ArgType(argtypes.TEXTS.label, _locations, is_list=True)


def expanded_files(names: PathTable, root: str) -> PathTable:
    """Returns `files` with its patterns expanded in `root`, which its parser cannot know."""
    if not names.has_any_of(b"*{~"):  # there may be millions
        return names
    try:
        each = (storage.expand(names[record], root) for record in range(len(names)))
        return PathTable.of_names([name for found in each for name in found])
    except ValueError as error:
        raise ValueError(f"`files` {error}") from None


class TracedReader(ReaderOperator[IndexT]):
    """A reader that can also output each sample's file name and record index."""

    file_names = option(
        argtypes.BOOL,
        False,
        "After the data, output each sample's file name, as a vector of bytes.",
    )
    record_indices = option(
        argtypes.BOOL, False, "Lastly, output each sample's place in the data set, as one int64."
    )

    def validate(self) -> None:
        super().validate()
        if isinstance(files := getattr(self, "files", None), PathTable):
            root = storage.join(os.getcwd(), getattr(self, "file_root", None) or "")
            vars(self)["files"] = expanded_files(files, root)

    @property
    def trace_count(self) -> int:
        return self.file_names + self.record_indices

    def traces(self, sources: Sources, records: Array) -> list[Value]:
        outputs: list[Value] = []
        if self.file_names:
            names = [os.fsencode(sources[sample]) for sample in range(len(records))]
            text = np.frombuffer(bytearray().join(names), np.uint8)
            outputs.append(as_batch(Ragged.of_counts(text, list(map(len, names))), sources))
        if self.record_indices:
            outputs.append(HostBatch.of_array(records.astype(np.int64)[:, None], "", sources))
        return outputs


def as_batch(lists: Ragged, sources: Sources | None) -> HostBatch:
    """Returns a batch with a sample for each list."""
    shapes = np.empty((len(lists), lists.items.ndim), np.int64)
    shapes[:, 0], shapes[:, 1:] = lists.counts, lists.items.shape[1:]
    return numpy_eval.ragged(lists.items.reshape(-1), shapes, "", sources)


def _names(value: Any) -> PathTable:
    """Returns file names as one table: there can be millions, too many to parse one by one."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        value = [value]
    if isinstance(value, set | frozenset):
        raise ValueError("must have an order, which a set lacks; sort it")
    return PathTable.of_names(value if isinstance(value, list) else list(value))


NAMES = argtypes.ArgType(argtypes.TEXTS.label, _names, unparse=list)


@dataclass(frozen=True)
class ListedFiles:
    """The index of a reader whose records are whole files."""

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
    return option(argtypes.TEXT, default, doc)


def check_listing(reader: Any, *filters: str) -> None:
    """Checks the arguments that say where the files are. Those in `filters` must not be empty."""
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
    """A reader whose files come from `files`, from `file_list` or from listing `file_root`."""

    file_root = option(
        argtypes.TEXT,
        None,
        "The folder in which to find the names that are given. Without any, it is listed to any "
        "depth in sorted order, less hidden files and folders.",
    )
    file_list = option(
        argtypes.TEXT,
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

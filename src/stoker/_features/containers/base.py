"""What the readers of containers share: an index of byte ranges, and reading them."""

import hashlib
import os
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._features.containers.formats.archives import Archive
from stoker._features.containers.plans import (
    Fetched,
    FileSet,
    Find,
    Ranges,
    ReadRanges,
    RecordPart,
    Search,
)
from stoker._io import limits, storage
from stoker._operators.readers.base import require_within
from stoker._stream.groups import Runs
from stoker._stream.reader import ReaderOperator
from stoker._util.lazy import lazy
from stoker._util.redaction import DIGESTS_AS_WRITTEN, redacted, unsigned

_LONGEST_RUN, _RUN_BYTES = 8, 1 << 20


class Records:
    """The records of some archives, each a range of bytes for every output that is read."""

    def __init__(
        self, names: Sequence[str], archives: Sequence[Archive], checks_tar_headers: bool = False
    ) -> None:
        """`names` are the archives' names, as the user gave them."""
        self._queries = [unsigned(name).partition("?")[2] for name in names if storage.is_url(name)]
        self.names = names = list(map(redacted, names))
        locations, statuses = [it.location for it in archives], [it.status for it in archives]
        self.files = FileSet(locations, statuses, checks_tar_headers)
        self._firsts = np.cumsum([0, *(len(it.arrays["starts"]) for it in archives)])
        if self._firsts[-1] == 0:
            others = f" or the {len(names) - 1} other files" * (len(names) > 1)
            raise ValueError(f"there are no samples to read in {names[0]}{others}")
        self.starts, self.sizes = (
            joined(archives, name).reshape(len(self), -1) for name in ("starts", "sizes")
        )

        self.has_oversized = self.sizes.max() > limits.RECORD_BYTES.value()

    @property
    def is_remote(self) -> bool:
        return self.files.is_remote

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def digest(self) -> str:
        leaves = [os.path.basename(name.partition("?")[0].rstrip("/")) for name in self.names]
        if any(self._queries) and not DIGESTS_AS_WRITTEN.get():
            leaves += self._queries
        digest = hashlib.sha256(repr((leaves, self._firsts.tolist())).encode())
        for first in range(0, len(self), 1 << 16):  # in one type, whichever holds them
            digest.update(self.sizes[first : first + (1 << 16)].astype("<u4").tobytes())
        return digest.hexdigest()[:16]

    @lazy
    def groups(self) -> Runs | None:
        """The runs of records that one request fetches; None if local, or if records are large."""
        size = int(self.sizes.sum(dtype=np.int64)) // len(self)
        length = min(_RUN_BYTES // max(size, 1), _LONGEST_RUN) if self.files.is_remote else 0
        return Runs.of_length(length, len(self)) if length > 1 else None

    def ranges(self, records: Array) -> list[Ranges]:
        files = self._firsts.searchsorted(records, "right") - 1
        starts, sizes = (column[records].T.astype(np.int64) for column in (self.starts, self.sizes))
        return [Ranges(files, *columns) for columns in zip(starts, sizes, strict=True)]

    def locate(self, record: int) -> tuple[int, int]:
        """Returns a record's archive, and its index within that archive."""
        archive = int(self._firsts.searchsorted(record, "right")) - 1
        return archive, record - int(self._firsts[archive])

    def source(self, record: int, output: int) -> str:
        return f"{self.names[self.locate(record)[0]]} at index {self.starts[record, output]}"


def refuse_unlisted(names: Sequence[str], archives: Sequence[Archive]) -> None:
    """Refuses an index that lacks records, as one does that was cut short or made earlier."""
    for name, (_, status, arrays) in zip(names, archives, strict=True):
        distinct = np.unique(arrays["starts"], return_index=True)[1]
        if (rest := status.size - int(arrays["sizes"][distinct].sum(dtype=np.int64))) > 0:
            raise ValueError(
                f"the index of {name} leaves out {rest} of its bytes; make it again with `stoker "
                "index`, or give no `index_path`. A `sampler` can choose among the records"
            )


def joined(archives: Sequence[Archive], name: str) -> Array:
    return np.concatenate([archive.arrays[name] for archive in archives])


class RecordSources:
    """The source of each sample of a batch, which is worked out only when it is asked for."""

    def __init__(self, index: Records, records: Array, output: int = 0) -> None:
        self._index, self._records, self._output = index, records, output

    def __getitem__(self, sample: int, /) -> str:
        return self._index.source(int(self._records[sample]), self._output)


RecordsT = TypeVar("RecordsT", bound=Records)


class ArchiveReader(ReaderOperator[RecordsT]):
    """Base of the readers whose records are byte ranges in archives."""

    @property
    def notices_changes(self) -> bool:
        return True  # an archive that changes is an error, from the next read of it

    @property
    def archive_names(self) -> list[str]:
        raise NotImplementedError

    def validate(self) -> None:
        # DALI takes both here, where its `shuffle_after_epoch` shuffles only whole files.
        if self.shuffle_after_epoch:
            self.random_shuffle = False
        super().validate()
        if not self.archive_names:
            raise ValueError("there must be at least one file to read")

    def require_one_each(self, argument: str) -> None:
        count, wanted = len(getattr(self, argument) or ()), len(self.archive_names)
        if count not in (0, wanted):
            raise ValueError(f"`{argument}` must name a file for each of {wanted}, got {count}")

    def prepare(self, max_batch_size: int) -> None:
        self._working_folder = os.getcwd()  # the program may move to another while it reads
        super().prepare(max_batch_size)

    def absolute(self, names: Sequence[str] | None) -> list[str]:
        return [storage.join(self._working_folder, name) for name in names or ()]

    def fetch(self, index: RecordsT, records: Array) -> tuple[list[Ranges], Fetched]:
        """Returns the records' ranges for each output, and the contents of the remote ones."""
        if index.has_oversized:
            sizes, sources = index.sizes[records].max(axis=1), RecordSources(index, records)
            require_within(limits.RECORD_BYTES, sizes, sources, "it has {}")

        def upcoming(count: int) -> list[Ranges]:
            coming = self.upcoming(count + (index.groups.reach if index.groups else 0))
            if (runs := index.groups) is not None:  # a run that is begun is fetched whole
                coming = coming[np.isin(runs.of(coming), runs.of(np.r_[records, coming[:count]]))]
            return index.ranges(
                coming[index.sizes[coming].max(axis=1) <= limits.RECORD_BYTES.value()]
            )

        wanted = index.ranges(records)
        return wanted, index.files.fetch(wanted, upcoming)

    def parse(self, index: RecordsT, records: Array, search: Search) -> list[RecordPart]:
        """Reads the records, and finds their parts. This ends a stage."""
        (ranges,), fetched = self.fetch(index, records)
        plan = ReadRanges(index.files, ranges, fetched, RecordSources(index, records))
        contents, found = self.iteration.store([plan, Find(plan, search)])
        assert isinstance(contents, HostBatch) and isinstance(found, HostBatch)
        return RecordPart.of(contents, found)

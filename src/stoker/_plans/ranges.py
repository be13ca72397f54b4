"""Reading a range of a file for each sample."""

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType, address_of
from stoker._core.batch import Sources
from stoker._formats import storage
from stoker._formats.containers import copies, tar
from stoker._formats.path_table import PathTable
from stoker._kernels import library
from stoker._kernels.containers.tables import READ_RANGE, STAT_BYTES
from stoker._kernels.tables import word_count
from stoker._plans.plan import Allocate, Plan, Step, Window

_BYTES = np.dtype(np.uint8)
Fetched = dict[storage.Piece, Array | Exception]


class Ranges(NamedTuple):
    """For each sample, as int64: the number of a file in a `FileSet`, and a range within it."""

    files: Array
    starts: Array
    sizes: Array


@cache
def _native_stat() -> tuple[int, int]:
    """The address of `fstat`, and the word of its result with the time of the last write.

    That differs between systems, so it is found by trying. Older versions of glibc export no
    `fstat`, but CPython has a function that calls it. Zeros leave only the size to be checked.
    """
    words = np.zeros(STAT_BYTES // 8, np.int64)
    for name in ("fstat", "_Py_fstat_noraise") if library.CAN_READ_FILES else ():
        with suppress(AttributeError, OSError), open(__file__, "rb") as file:
            function, facts = ctypes.pythonapi[name], os.fstat(file.fileno())
            function(file.fileno(), ctypes.c_void_p(address_of(words)))
            times = (words[:-1] * 10**9 + words[1:]).tolist()
            expected = [facts.st_atime_ns, facts.st_mtime_ns, facts.st_ctime_ns]
            for word in range(2, len(times)):
                if times[word - 2 : word + 3 : 2] == expected:
                    return ctypes.cast(function, ctypes.c_void_p).value or 0, word
    return 0, 0


class FileSet:
    """The files that one reader takes ranges of, by absolute path or URL, as they were indexed.

    With `checks_tar_headers`, a range that does not start at zero must be a whole member of a tar.
    """

    def __init__(
        self, locations: Sequence[str], statuses: Sequence[storage.Status], checks_tar_headers: bool
    ) -> None:
        self.locations, self.statuses = locations, statuses
        self._header = tar.BLOCK * checks_tar_headers
        self._are_remote = np.array(list(map(storage.is_url, locations)), np.bool_)
        self.is_remote = bool(self._are_remote.any())
        self._names = PathTable.of_names(locations)
        names = self._names.select(np.arange(len(locations)), "").addresses
        self.rows = np.zeros((len(locations), word_count(READ_RANGE)), np.int64)
        self.rows[:, 0] = np.where(self._are_remote, 0, names)
        self.rows[:, 1:5] = [(it.size, it.modified, *_native_stat()) for it in statuses]
        self._fetcher = storage.Fetcher()

    def fetch(
        self, wanted: Sequence[Ranges], upcoming: Callable[[int], Sequence[Ranges]]
    ) -> Fetched:
        """Waits for the remote ranges of a batch, with an item of `wanted` for each output.

        `upcoming` gives the same for a number of the records that follow, which are then begun.
        """
        if not self.is_remote:
            return {}
        records = len(wanted[0].files)
        return self._fetcher.fetch(
            self._remote(wanted), records, lambda n: self._remote(upcoming(n))
        )

    def pieces(self, rows: Array) -> list[storage.Piece]:
        """Of rows that hold a file's number, a start and a size. They include any header."""
        rows = rows + np.outer(self.headers(rows[:, 1]), [0, -1, 1])
        locations, statuses = self.locations, self.statuses
        return [storage.Piece(locations[f], at, size, statuses[f]) for f, at, size in rows.tolist()]

    def headers(self, starts: Array) -> Array:
        """The bytes before each range that are read with it, to check it."""
        return (starts > 0) * self._header

    def _remote(self, outputs: Sequence[Ranges]) -> list[storage.Piece]:
        rows: Array = np.array(outputs).transpose(2, 0, 1).reshape(-1, 3)  # record by record
        is_read = rows[:, 2] + self.headers(rows[:, 1]) > 0
        return self.pieces(rows[self._are_remote[rows[:, 0]] & is_read])


class ReadRanges(Plan):
    """The workers read local ranges, and copy remote ones from what `FileSet.fetch` returned.

    The ranges must lie within their files, and hold whole elements of `dtype`.
    """

    layout = ""

    def __init__(
        self,
        files: FileSet,
        ranges: Ranges,
        fetched: Fetched,
        sources: Sources,
        dtype: DType = _BYTES,
    ) -> None:
        self._files, self._ranges, self._fetched = files, ranges, fetched
        self.sources, self.dtype = sources, dtype
        self.sizes = np.ascontiguousarray(ranges.sizes)
        self.shapes = (self.sizes // dtype.itemsize)[:, None]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        if not library.CAN_READ_FILES:
            return Step(None, fallback=self._read)
        table = self._files.rows[self._ranges.files]
        table[:, 5], table[:, 7] = self._ranges.starts, self._files.headers(self._ranges.starts)
        if self._fetched:
            arrived = map(self._fetched.get, self._files.pieces(np.transpose(self._ranges)))
            table[:, 6] = [address_of(it) if isinstance(it, np.ndarray) else 0 for it in arrived]
        return Step("read_range", table, self._read, (self._files, self._fetched))

    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        (piece,) = self._files.pieces(np.transpose(self._ranges)[sample : sample + 1])
        contents = self._fetched.get(piece)
        if isinstance(contents, Exception):
            raise contents
        assert piece.status is not None
        if contents is None:
            copies.restore(piece.url)
            contents = storage.read_range(piece.url, piece.start, piece.size, piece.status)
        header, body = np.split(contents, [piece.size - len(operands[0])])
        if len(header) and not tar.is_header_for(header.tobytes(), len(body)):
            raise ValueError(
                f"its index says that it has {len(body)} bytes, but the archive has no such member "
                "there; the index is damaged, or is that of another version of the archive"
            )
        operands[0][:] = body

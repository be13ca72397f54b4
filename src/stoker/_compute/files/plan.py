"""Reading whole files."""

import ctypes
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Protocol

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch
from stoker._core.kernel import declare, fill, record_type, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._io import limits, storage
from stoker._jit.loading import runs_on

# Reading files. The batch shares one arena, and files take their room from it as they come.

READ_FILE = record_type("name", "batch", "changed")  # when its inode last was, if that is watched
FILE_BATCH = record_type(
    *("root", "arena", "capacity", "used", "largest"),
    *("fstat", "stat", "time_word"),  # see `native_stat`; zero unless the files are watched
)
STAT_BYTES = 512  # more than the result of `stat` has on any system
READ_FILE_KERNEL = declare(
    __package__, "read_file", READ_FILE, cpu="cpu.read_file", reads_files=True
)
CHECK_FILE_KERNEL = declare(
    __package__, "check_file", READ_FILE, cpu="cpu.check_file", reads_files=True
)

_SLACK = 16 << 20  # room for the odd large file, which matters most in a small batch
_FILES_MEASURED = 8


@cache
def native_stat() -> tuple[int, int]:
    """The address of `fstat`, and the word of its result with the time of the last write.

    That word differs between systems, so it is found by trying. Older versions of glibc export no
    `fstat`, but CPython has a function that calls it. Zeros leave only the size to be checked.
    """
    words = np.zeros(STAT_BYTES // 8, np.int64)
    for name in ("fstat", "_Py_fstat_noraise") if runs_on(READ_FILE_KERNEL, "cpu") else ():
        with suppress(AttributeError, OSError), open(__file__, "rb") as file:
            function, facts = ctypes.pythonapi[name], os.fstat(file.fileno())
            function(file.fileno(), ctypes.c_void_p(address_of(words)))
            times = (words[:-1] * 10**9 + words[1:]).tolist()
            expected = [facts.st_atime_ns, facts.st_mtime_ns, facts.st_ctime_ns]
            for word in range(2, len(times)):
                if times[word - 2 : word + 3 : 2] == expected:
                    return ctypes.cast(function, ctypes.c_void_p).value or 0, word
    return 0, 0


def can_watch_files() -> bool:
    return (
        runs_on(READ_FILE_KERNEL, "cpu")
        and native_stat()[0] != 0
        and hasattr(ctypes.pythonapi, "stat")
    )


class SizeEstimate:
    """The bytes to set aside for a batch of files, learnt from earlier batches.

    A file that does not fit is read by Python instead, so the estimate affects only speed.
    """

    def __init__(self) -> None:
        self._per_file, self.largest = 0, limits.RECORD_BYTES.value()

    def room_for(self, files: "Files") -> int:
        count = len(files.addresses)
        if not self._per_file:
            some = range(0, count, count // _FILES_MEASURED + 1)
            paths = [os.path.join(files.root, files.name(sample)) for sample in some]
            self.observe(sum(map(self._size, paths)), len(paths))
        return self._per_file * count + _SLACK

    def observe(self, total: int, files: int) -> None:
        wanted = 2 * total // max(files, 1)
        # A steady size lets the pool use its buffers again.
        if not wanted <= self._per_file <= 8 * wanted:
            self._per_file = 1 << wanted.bit_length()

    def _size(self, path: str) -> int:
        """Returns a file's size, or zero if reading it will fail and report the reason."""
        try:
            return size if (size := os.stat(path).st_size) <= self.largest else 0
        except (OSError, ValueError):
            return 0


class Files(Protocol):
    """A file for each sample of a batch."""

    root: str  # the folder that relative names are in
    addresses: Array  # of the NUL-terminated names, which this object keeps alive

    def __getitem__(self, sample: int, /) -> str:
        """Returns the name as it may be shown."""

    def name(self, sample: int) -> str:
        """Returns the name with any secret that is needed to read the file."""


class ReadFiles(Plan):
    """The bytes of one file for each sample."""

    is_sized = False
    _check: "_CheckFiles | None" = None
    dtype = np.dtype(np.uint8)
    layout = ""

    def __init__(self, files: Files, estimate: SizeEstimate) -> None:
        self.sources = self.files = files
        self.estimate = estimate

    def watch(self) -> Plan:
        self._check = _CheckFiles(len(self))
        return self._check

    def __len__(self) -> int:
        return len(self.files.addresses)

    @property
    def ndim(self) -> int:
        return 1

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        if not runs_on(READ_FILE_KERNEL, "cpu"):
            return KernelStep(None, fallback=self._read)
        memory = allocate(self.estimate.room_for(self.files))
        root = np.frombuffer(os.fsencode(self.files.root) + b"/\0", np.uint8)
        shared = table_of(FILE_BATCH, 1, root=address_of(root), largest=self.estimate.largest)
        fill(shared, arena=address_of(memory), capacity=len(memory))
        table = table_of(READ_FILE, len(self), name=self.files.addresses, batch=address_of(shared))
        if self._check is not None:
            (fstat, time_word), by_path = (
                native_stat(),
                ctypes.cast(ctypes.pythonapi.stat, ctypes.c_void_p),
            )
            fill(shared, fstat=fstat, stat=by_path.value, time_word=time_word)
            self._check.rows = KernelStep(
                CHECK_FILE_KERNEL, table, _refuse, (shared, root, self.files)
            )
        return KernelStep(READ_FILE_KERNEL, table, self._read, (memory, shared, root))

    def _read(self, sample: int, operands: Sequence[Array]) -> Array:
        path = os.path.join(self.files.root, self.files.name(sample))
        if not stat.S_ISREG((facts := os.stat(path)).st_mode):
            raise OSError("it is not a regular file")
        limits.RECORD_BYTES.check(facts.st_size, "it has {}")
        with open(path, "rb") as file:
            return np.frombuffer(bytearray(file.read()), np.uint8)

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return "the file is empty, or far larger than those before it"

    def collect(
        self, step: KernelStep, addresses: Array, sizes: Array, returned: object
    ) -> HostBatch:
        self.estimate.observe(int(np.add.reduce(sizes)), len(self))
        batch = HostBatch(
            self.dtype, sizes[:, None], addresses, (step.owners, returned), "", self.sources
        )
        batch.sizes = sizes
        return batch


class _CheckFiles(Plan):
    """Nothing, for each file that is as it was when `ReadFiles` read it. Any other sample fails."""

    dtype = np.dtype(np.uint8)
    layout = ""
    rows: KernelStep

    def __init__(self, count: int) -> None:
        self.shapes = np.zeros((count, 1), np.int64)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return self.rows


def _refuse(sample: int, operands: Sequence[Array]) -> None:
    raise OSError("the file has changed since it was read")


class FetchFiles(ReadFiles):
    """`ReadFiles` for names that may be URLs. Its constructor waits for the downloads."""

    def __init__(
        self,
        files: Files,
        fetcher: storage.Fetcher,
        upcoming: Callable[[int], Files] | None = None,
    ) -> None:
        super().__init__(files, SizeEstimate())
        self._locations = locations_of(files)
        self._fetched = fetcher.fetch(
            _objects(self._locations),
            len(self),
            lambda count: _objects(locations_of(upcoming(count))) if upcoming else [],
        )

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(None, fallback=self._read)

    def _read(self, sample: int, operands: Sequence[Array]) -> Array:
        contents = self._fetched.get(storage.ByteRange(self._locations[sample]))
        if isinstance(contents, Exception):
            raise contents
        return super()._read(sample, operands) if contents is None else contents


def locations_of(files: Files) -> list[str]:
    return [storage.join(files.root, files.name(sample)) for sample in range(len(files.addresses))]


def _objects(locations: list[str]) -> list[storage.ByteRange]:
    return [storage.ByteRange(location) for location in locations if storage.is_url(location)]

"""Reading whole files."""

import ctypes
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch
from stoker._core.kernel import Kernel, declare, fill, record_type, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._io import limits, storage
from stoker._jit.loading import load, runs_on

# The batch shares one arena, and files take their room from it as they come.

# `changed` is when its inode last was, if that is watched.
READ_FILE = record_type("name", "batch", "size", "changed")
FILE_BATCH = record_type(
    *("root", "arena", "capacity", "used", "largest"),
    *("fstat", "stat", "time_word"),  # see `native_stat`; zero unless the files are watched
    *("probe", "read_ahead"),  # addresses of functions; zero unless this is a glimpse
)
PROBE_BYTES = 128  # the most that a probe may write
STAT_BYTES = 512  # more than the result of `stat` has on any system
READ_FILE_KERNEL = declare(
    __package__, "read_file", READ_FILE, cpu="cpu.read_file", reads_files=True
)
REREAD_FILE_KERNEL = declare(
    __package__, "reread_file", READ_FILE, cpu="cpu.reread_file", reads_files=True
)
CHECK_FILE_KERNEL = declare(
    __package__, "check_file", READ_FILE, cpu="cpu.check_file", reads_files=True
)

_SLACK = 16 << 20  # room for the odd large file, which matters most in a small batch
_FILES_MEASURED = 8
_LARGEST_KEPT = 16 << 10  # on average; keeping such files costs less than opening them again
_LOCAL_SYSTEMS = {"btrfs", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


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


def _address_in_libc(name: str) -> int:
    return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0


def can_watch_files() -> bool:
    return (
        runs_on(READ_FILE_KERNEL, "cpu")
        and native_stat()[0] != 0
        and hasattr(ctypes.pythonapi, "stat")
    )


@cache
def _is_local(device: int) -> bool:
    """Whether a device has a file system on which opening a file again is known to be cheap."""
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = map(str.split, Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    return any(it[2] == number and it[it.index("-") + 1] in _LOCAL_SYSTEMS for it in mounts)


class SizeEstimate:
    """The bytes to set aside for a batch of files, learnt from earlier batches.

    A file that does not fit is read by Python instead, so the estimate affects only speed.
    """

    def __init__(self) -> None:
        self._per_file, self.largest = 0, limits.RECORD_BYTES.value()
        self._are_local = False

    @property
    def favours_rereading(self) -> bool:
        return self._are_local and self._per_file > 2 * _LARGEST_KEPT

    def room_for(self, files: "Files") -> int:
        count = len(files.addresses)
        if not self._per_file:
            some = range(0, count, count // _FILES_MEASURED + 1)
            paths = [os.path.join(files.root, files.name(sample)) for sample in some]
            self.observe(sum(map(self._size, paths)), len(paths))
            with suppress(OSError, ValueError):
                devices = {os.stat(path).st_dev for path in paths}
                self._are_local = can_watch_files() and all(map(_is_local, devices))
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
    _again: KernelStep  # once it has been glimpsed
    dtype = np.dtype(np.uint8)
    layout = ""

    def __init__(self, files: Files, estimate: SizeEstimate) -> None:
        self.sources = self.files = files
        self.estimate = estimate

    def watch(self) -> Plan | None:
        if self.is_sized:
            return None
        self._check = _CheckFiles(len(self))
        return self._check

    def glimpse(self, probe: Kernel) -> Plan:
        """Returns enough of each file for `probe`, a header's kernel that has no row or workspace.

        Large local files are not kept. This plan learns their sizes, and reads them when it runs.
        It then fails for a file that has changed, so only a group may ask for this.
        """
        is_worthwhile = self.estimate.favours_rereading and not self.is_sized
        return _Glimpse(self, probe) if is_worthwhile else self

    def __len__(self) -> int:
        return len(self.files.addresses)

    @property
    def ndim(self) -> int:
        return 1

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        if not runs_on(READ_FILE_KERNEL, "cpu"):
            return KernelStep(None, fallback=self._read)
        if self.is_sized:
            return self._again
        arena, is_watched = allocate(self.estimate.room_for(self.files)), self._check is not None
        step = self._reading(is_watched, arena, arena=address_of(arena), capacity=len(arena))
        if self._check is not None:
            self._check.rows = KernelStep(CHECK_FILE_KERNEL, step.table, _refuse, self._names)
        return step

    def _reading(self, notes_times: bool, owner: object, /, **fields: object) -> KernelStep:
        root = np.frombuffer(os.fsencode(self.files.root) + b"/\0", np.uint8)
        fields.update(root=address_of(root), largest=self.estimate.largest)
        shared = table_of(FILE_BATCH, 1, **fields)
        if notes_times:
            fstat, time_word = native_stat()
            fill(shared, fstat=fstat, stat=_address_in_libc("stat"), time_word=time_word)
        table = table_of(READ_FILE, len(self), name=self.files.addresses, batch=address_of(shared))
        self._names = shared, root, self.files
        return KernelStep(READ_FILE_KERNEL, table, self._read, (owner, self._names))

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


class _Glimpse(ReadFiles):
    """Files that last only while their samples are in one stage."""

    def __init__(self, later: ReadFiles, probe: Kernel) -> None:
        super().__init__(later.files, later.estimate)
        self._later, self._probe, self.origin = later, probe, later.origin

    def watch(self) -> None:
        """Reading them again will notice a change."""

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        probe, read_ahead = load(self._probe).address, _address_in_libc("readahead")
        return self._reading(True, None, probe=probe, read_ahead=read_ahead)

    def collect(
        self, step: KernelStep, addresses: Array, sizes: Array, returned: object
    ) -> HostBatch:
        assert step.table is not None
        later, sizes = self._later, step.table["size"].clip(0)
        later.is_sized, later.shapes, later.sizes = True, sizes[:, None], sizes
        later._again = KernelStep(REREAD_FILE_KERNEL, step.table, _refuse, self._names)
        self.estimate.observe(int(np.add.reduce(sizes)), len(self))
        return HostBatch.of_array(np.empty((len(self), 0), np.uint8))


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

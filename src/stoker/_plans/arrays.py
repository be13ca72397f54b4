"""Reading arrays, or boxes of them, from .npy and .npz files."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from stoker._core.arrays import Array, address_of, repeated
from stoker._core.errors import SampleError
from stoker._core.operator import Iteration
from stoker._device.driver import FileReader, ReadRequest
from stoker._formats import array_files, storage
from stoker._formats.array_files import StoredArray
from stoker._kernels import library
from stoker._kernels import region_tables as tables
from stoker._kernels.tables import word_count
from stoker._plans.calls import call_on_pool
from stoker._plans.files import Files, locations_of
from stoker._plans.plan import Allocate, Plan, Step, Window

_MOSTLY = 0.25  # a larger share of a file costs more as a late request than the rest does


class _FromFiles(Plan):
    layout = ""

    def __init__(self, files: Files) -> None:
        self.sources = self.files = files
        self._root = np.frombuffer(os.fsencode(files.root) + b"/\0", np.uint8)

    def path(self, sample: int) -> str:
        return storage.join(self.files.root, self.files.name(sample))


class _ReadStarts(_FromFiles):
    """Each file's size in eight bytes, and then its first bytes. The size is 0 on any trouble."""

    dtype = np.dtype(np.uint8)

    def __init__(self, files: Files, is_wanted: Array) -> None:
        super().__init__(files)
        self.shapes = repeated(np.array([8 + tables.START_BYTES], np.int64), len(is_wanted))
        self._is_wanted = is_wanted

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        table = np.empty(len(self), tables.START)
        table["name"], table["root"] = self.files.addresses, address_of(self._root)
        table["action"] = np.where(self._is_wanted, tables.READ_NATIVELY, tables.SKIP)
        return Step("read_start", table, lambda _, operands: operands[0].fill(0), self)


def find_arrays(
    files: Files,
    keys: Sequence[str] | None,
    known: list[list[StoredArray] | None],
    iteration: Iteration,
) -> list[list[StoredArray]]:
    """Each local file's arrays, given those that are known. Plain .npy files are read natively."""
    found = list(known)
    is_unknown = np.array([arrays is None for arrays in found])
    if keys is None and library.CAN_READ_FILES and is_unknown.any():
        starts = iteration.compute(_ReadStarts(files, is_unknown)).array()
        sizes = starts.view(np.int64)[:, 0].tolist()
        for sample in np.flatnonzero(is_unknown).tolist():
            try:
                start = starts[sample, 8 : 8 + sizes[sample]].tobytes()
                found[sample] = [array_files.in_npy(start, sizes[sample])]
            except ValueError:
                continue  # perhaps a .npz or a long header; otherwise the next try explains it

    def find(sample: int) -> list[StoredArray]:
        return found[sample] or array_files.find_arrays(
            storage.join(files.root, files.name(sample)), keys
        )

    if all(found):
        return list(map(find, range(len(found))))

    try:
        return call_on_pool(find, len(found), iteration)
    except SampleError as error:
        error.source = files[error.sample]
        raise


class RemoteArrays:
    """Finds the arrays in remote files ahead of time.

    Whole files are fetched if most of the first batch was read. Otherwise only their headers are,
    since the regions of later batches are not yet known.
    """

    def __init__(self, keys: Sequence[str] | None) -> None:
        self._keys, self._fetcher = keys and tuple(keys), storage.Fetcher()
        self._is_whole: bool | None = None

    def find(self, files: Files, upcoming: Callable[[int], Files]) -> list[list[StoredArray]]:
        calls = self._calls(files)
        fetched = self._fetcher.fetch(calls, len(calls), lambda n: self._calls(upcoming(n)))
        for sample, call in enumerate(calls):
            if isinstance(error := fetched[call], Exception):
                raise SampleError(sample, str(error), files[sample])
        return [fetched[call].arrays for call in calls]

    def observe(self, share: float) -> None:
        """Takes the share of a batch's files that is being read."""
        if self._is_whole is None:
            self._is_whole = share > _MOSTLY
            if self._is_whole:  # the old one has judged how far to look ahead by the headers
                self._fetcher = storage.Fetcher()

    def _calls(self, files: Files) -> list[storage.Call]:
        options = self._keys, bool(self._is_whole)
        return [
            storage.Call(array_files.fetch_arrays, (it, *options)) for it in locations_of(files)
        ]


class ReadArrays(_FromFiles):
    """A box in each of some arrays, which have one type and rank."""

    gpu_reader: FileReader | None = None  # takes effect only right before an upload
    skipped: Array | None = None  # samples that are left to it

    def __init__(
        self,
        files: Files,
        arrays: Sequence[StoredArray],
        remote: RemoteArrays | None,
        is_uncached: bool,
    ) -> None:
        super().__init__(files)
        self._arrays, self._remote, self._is_uncached = arrays, remote, is_uncached
        self.dtype = arrays[0].header.dtype
        self.shapes = np.array([array.header.shape for array in arrays], np.int64)
        self._start = np.zeros_like(self.shapes)
        self._strides = np.array([array.strides for array in arrays], np.int64)
        facts = [(array.header.offset, array.file_size, array.is_plain) for array in arrays]
        self._offsets, self._file_sizes, is_plain = np.array(facts, np.int64).T
        self._is_plain = is_plain.astype(np.bool_) & (remote is None)

    def cropped(self, window: Window) -> "ReadArrays":
        return self.replace(_start=self._start + window.start, shapes=window.extent)

    @property
    def _firsts(self) -> Array:
        return self._offsets + (self._start * self._strides).sum(axis=1)

    @property
    def _spans(self) -> Array:
        """The bytes from each box's first element to the end of its last."""
        return ((self.shapes - 1) * self._strides).sum(axis=1) + self.dtype.itemsize

    @property
    def is_one_range(self) -> Array:
        """For each sample, whether it is some adjacent bytes of a local file."""
        return self._is_plain & (self._spans == self.sizes)

    def _share(self) -> float:
        return float(np.clip(self._spans / self._file_sizes, 0, 1).mean())

    def requests(self, samples: Array, addresses: Array) -> list[ReadRequest]:
        rows = np.column_stack([self._file_sizes, self._firsts, self.sizes, addresses]).tolist()
        return [ReadRequest(self.path(sample), *rows[sample]) for sample in samples.tolist()]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        if self._remote is not None:
            self._remote.observe(self._share())
            boxes = storage.map_concurrently(self._fetch, range(len(self)))
            return Step(None, fallback=partial(_deliver, boxes))
        if not library.CAN_READ_FILES:
            return Step(None, fallback=self._read)
        head = word_count(tables.REGION)
        table = np.empty((len(self), head + 2 * self.ndim), np.int64)
        table[:, head::2], table[:, head + 1 :: 2] = self.shapes, self._strides
        fields = table[:, :head].view(tables.REGION)[:, 0]
        fields["name"], fields["root"] = self.files.addresses, address_of(self._root)
        fields["action"] = np.where(self._is_plain, tables.READ_NATIVELY, tables.LEAVE_TO_PYTHON)
        if self.skipped is not None:
            fields["action"][self.skipped] = tables.SKIP
        fields["is_uncached"], fields["file_size"] = self._is_uncached, self._file_sizes
        fields["first"], fields["item_size"] = self._firsts, self.dtype.itemsize
        fields["ndim"] = self.ndim
        return Step("read_region", table, self._read)

    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        output = operands[0].view(self.dtype).reshape(self.shapes[sample])
        start = self._start[sample].tolist()
        array_files.read_box(self.path(sample), self._arrays[sample], start, output)

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        if self._is_plain[sample]:
            return "the system refused a direct read"
        return "the array is compressed, or has another byte order or type"

    def _fetch(self, sample: int) -> Array | str:
        """The bytes of the box, or else what went wrong."""
        box = np.empty(self.sizes[sample], np.uint8)
        try:
            self._read(sample, [box])
        except (OSError, ValueError) as error:
            return str(error)
        return box


def _deliver(boxes: list[Array | str], sample: int, operands: Sequence[Array]) -> None:
    if isinstance(box := boxes[sample], str):
        raise OSError(box)
    operands[0][:] = box

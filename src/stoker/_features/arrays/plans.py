"""Reading boxes of arrays from files, and decompressing LZ4 blocks."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from stoker._compute.calls.plan import call_on_pool
from stoker._compute.files.plan import Files, locations_of
from stoker._core.arrays import Array, DType, address_of, repeated
from stoker._core.batch import Value
from stoker._core.errors import SampleError
from stoker._core.kernel import fill, record_type
from stoker._core.operator import Iteration
from stoker._core.plan import Allocate, GpuRoute, KernelStep, Plan, Window
from stoker._device.batch import DeviceBatch, OfferedSamples
from stoker._device.driver import FileReader, NoGpuError, ReadRequest
from stoker._device.gpu import Gpu
from stoker._device.routes import DIRECT_STORAGE
from stoker._features.arrays.formats import StoredArray, arrays_in, fetch_arrays, in_npy, read_box
from stoker._features.arrays.kernels import (
    CHUNK,
    INFLATE,
    INFLATE_KERNEL,
    LEAVE_TO_PYTHON,
    READ_NATIVELY,
    READ_REGION_KERNEL,
    READ_START_KERNEL,
    REGION,
    REGION_AXIS,
    SKIP,
    START,
    START_BYTES,
)
from stoker._io import storage
from stoker._jit.loading import runs_on

_WHOLE_FILE_SHARE = 0.25  # a larger share of a file costs more as a late request than the rest does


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
        self.shapes = repeated(np.array([8 + START_BYTES], np.int64), len(is_wanted))
        self._is_wanted = is_wanted

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table = np.empty(len(self), START)
        table["name"], table["root"] = self.files.addresses, address_of(self._root)
        table["action"] = np.where(self._is_wanted, READ_NATIVELY, SKIP)
        return KernelStep(READ_START_KERNEL, table, lambda _, operands: operands[0].fill(0), self)


def find_arrays(
    files: Files,
    keys: Sequence[str] | None,
    known: list[list[StoredArray] | None],
    iteration: Iteration,
) -> list[list[StoredArray]]:
    """Returns each local file's arrays, reusing `known`. A kernel reads .npy headers."""
    found = list(known)
    is_unknown = np.array([arrays is None for arrays in found])
    if keys is None and runs_on(READ_START_KERNEL, "cpu") and is_unknown.any():
        starts = iteration.compute(_ReadStarts(files, is_unknown)).array()
        sizes = starts.view(np.int64)[:, 0].tolist()
        for sample in np.flatnonzero(is_unknown).tolist():
            try:
                start = starts[sample, 8 : 8 + sizes[sample]].tobytes()
                found[sample] = [in_npy(start, sizes[sample])]
            except ValueError:
                continue  # perhaps a .npz or a long header; otherwise the next try explains it

    def find(sample: int) -> list[StoredArray]:
        return found[sample] or arrays_in(storage.join(files.root, files.name(sample)), keys)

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
        """Decides, from the share of its files that the first batch reads, what to fetch."""
        if self._is_whole is None:
            self._is_whole = share > _WHOLE_FILE_SHARE
            if self._is_whole:  # the old fetcher has judged how far to look ahead by the headers
                self._fetcher = storage.Fetcher()

    def _calls(self, files: Files) -> list[storage.RemoteCall]:
        options = self._keys, bool(self._is_whole)
        return [storage.RemoteCall(fetch_arrays, (it, *options)) for it in locations_of(files)]


def direct_reader(gpu: Gpu) -> FileReader | str:
    """Returns a reader straight into the GPU, or why there is none, which is usual."""
    try:
        return gpu.driver.file_reader()
    except NoGpuError as problem:
        return str(problem)


class ReadArrays(_FromFiles):
    """A box of each of several stored arrays, which have one dtype and rank."""

    _gpu_reader: FileReader | str | None = None  # takes effect only right before an upload
    skipped: Array | None = None  # samples that are left to `_gpu_reader`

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

    def read_with(self, reader: FileReader | str | None) -> None:
        """Takes what `direct_reader` gave, or None if the reader is not placed on a GPU."""
        self._gpu_reader, self.has_gpu_route = reader, reader is not None

    def gpu_route(self, target: DeviceBatch) -> GpuRoute | None:
        reader, routes = self._gpu_reader, target.gpu.routes
        if isinstance(reader, str):
            routes.add(DIRECT_STORAGE, 0, {reader: len(self)}, {})
        if reader is None or isinstance(reader, str):
            return None

        def offer(samples: Array) -> tuple[list[bool], object]:
            columns = self._file_sizes, self._firsts, self.sizes, target.addresses
            rows = np.column_stack(columns).tolist()
            reasons = reader.read([ReadRequest(self.path(n), *rows[n]) for n in samples.tolist()])
            routes.add(DIRECT_STORAGE, reasons.count(None), {}, Counter(filter(None, reasons)))
            return [reason is None for reason in reasons], None

        offered = self.is_one_range & (self.sizes > 0)
        others = len(self) - int(offered.sum())
        routes.add(DIRECT_STORAGE, 0, {"it is not one range of a local file": others}, {})
        return OfferedSamples(self, offered, offer) if offered.any() else None

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        if self._remote is not None:
            self._remote.observe(self._share())
            boxes = storage.map_concurrently(self._fetch, range(len(self)))
            return KernelStep(None, fallback=partial(_deliver, boxes))
        if not runs_on(READ_REGION_KERNEL, "cpu"):
            return KernelStep(None, fallback=self._read)
        table = np.empty(len(self), record_type(head=REGION, axes=(REGION_AXIS, (self.ndim,))))
        fill(table["axes"], extent=self.shapes, stride=self._strides)
        fields = table["head"]
        fields["name"], fields["root"] = self.files.addresses, address_of(self._root)
        fields["action"] = np.where(self._is_plain, READ_NATIVELY, LEAVE_TO_PYTHON)
        if self.skipped is not None:
            fields["action"][self.skipped] = SKIP
        fields["is_uncached"], fields["file_size"] = self._is_uncached, self._file_sizes
        fields["first"], fields["item_size"] = self._firsts, self.dtype.itemsize
        fields["ndim"] = self.ndim
        # Headers that were read natively are checked again, unless reads must be aligned.
        texts = [b"" if it.status or self._is_uncached else it.header.text for it in self._arrays]
        headers, sizes = np.frombuffer(b"".join(texts), np.uint8), np.array(list(map(len, texts)))
        fill(fields, header=address_of(headers) + sizes.cumsum() - sizes, header_size=sizes)
        return KernelStep(READ_REGION_KERNEL, table, self._read, headers)

    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        output = operands[0].view(self.dtype).reshape(self.shapes[sample])
        start = self._start[sample].tolist()
        read_box(self.path(sample), self._arrays[sample], start, output)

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


class InflateChunks(Plan):
    """The size that each chunk inflates to, or -1 if it is damaged.

    A GPU's kernels report no errors, so this comes first, and `decoded` only once it is checked.
    `chunks` is (samples, most chunks, 2): each one's offset and size.
    """

    dtype = np.dtype(np.int64)
    layout = ""
    inflated_size: Array | None = None

    def __init__(self, source: Value, chunks: Array, counts: Array) -> None:
        self.inputs, self.chunks, self.counts = (source,), chunks, counts
        self.sources, self.device, self.shapes = source.sources, source.device, counts[:, None]

    def decoded(self, dtype: DType, shapes: Array, layout: str, size: Array) -> "InflateChunks":
        return self.replace(
            dtype=dtype, shapes=shapes, layout=layout, inflated_size=size, result=None
        )

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        size = self.inflated_size
        most = self.chunks.shape[1]
        table = np.empty(len(self), record_type(head=INFLATE, chunks=(CHUNK, (most,))))
        head = fill(table["head"], chunk_count=self.counts, only_measures=size is None)
        fill(head, inflated_size=0 if size is None else size)
        fill(table["chunks"], offset=self.chunks[..., 0], size=self.chunks[..., 1])
        return KernelStep(INFLATE_KERNEL, table)

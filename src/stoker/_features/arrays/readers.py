"""The readers of NumPy's files and of FITS images."""

import gzip
import io
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, cast

import numpy as np

from stoker._compute.calls.plan import call_on_pool
from stoker._compute.copy.plan import Copy
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import SampleError
from stoker._core.plan import Window
from stoker._core.scalars import saturate
from stoker._core.schema import no_effect, option, per_sample
from stoker._device.gpu import Gpu
from stoker._features.arrays.formats import StoredArray
from stoker._features.arrays.plans import ReadArrays, RemoteArrays, direct_reader, find_arrays
from stoker._io import limits, storage
from stoker._operators.geometry.windows import named_corners, require_inside, window_on
from stoker._operators.readers.base import (
    ListedFiles,
    ListingReader,
    WholeFiles,
    file_filter,
    require_one_form,
)
from stoker._operators.tensors.axes import counted_from_zero
from stoker._util.lazy import import_extra

_STARTS = ("roi_start", "rel_roi_start")
_ENDS = ("roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape")

_TYPES = argtypes.list_of(argtypes.ELEMENT_TYPE)


@dataclass(frozen=True)
class _ArrayFiles(ListedFiles):
    headers: dict[int, list[StoredArray]] = field(default_factory=dict)


class Numpy(ListingReader[_ArrayFiles], name="readers.numpy"):
    """Reads an array from each .npy file, or several from each .npz file.

    Only the bytes of the region are read, and the same holds for a crop or slice that follows; but
    a local .npz member is first read once in full, for its checksum. The arrays of a batch must
    have one type and rank. On a GPU, a sample that is one range of a file goes straight to the
    device if kvikio is installed and GPUDirect Storage is available.
    """

    devices = ("cpu", "gpu")
    gpu: Gpu | None = None

    file_filter = file_filter("*.npy")
    keys = option(
        argtypes.TEXTS,
        None,
        "The arrays to read from .npz files, an output for each, all with the same region. It "
        "makes the default filter '*.npz'.",
    )
    roi_start = per_sample(argtypes.INTS, None, "The region's first index on each axis.")
    rel_roi_start = per_sample(argtypes.FLOATS, None, "`roi_start`, as a share of the axis.")
    roi_end = per_sample(argtypes.INTS, None, "The index just past the region on each axis.")
    rel_roi_end = per_sample(argtypes.FLOATS, None, "`roi_end`, as a share of the axis.")
    roi_shape = per_sample(argtypes.INTS, None, "The region's extent on each axis.")
    rel_roi_shape = per_sample(argtypes.FLOATS, None, "`roi_shape`, as a share of the axis.")
    roi_axes = option(
        argtypes.INTS, [], "The axes that the region is given for; -1 is the last. By default, all."
    )
    out_of_bounds_policy = option(
        argtypes.one_of("error", "pad", "trim_to_shape"),
        "error",
        "What becomes of a region that reaches outside the array.",
    )
    fill_value = option(argtypes.FLOAT, 0.0, "What 'pad' fills with.")
    cache_header_information = option(
        argtypes.BOOL, False, "Read each local file's header only once. It must then not change."
    )
    use_o_direct = option(
        argtypes.BOOL, False, "Read past the system's cache, where the file system allows it."
    )
    register_buffers = no_effect(argtypes.BOOL, True)

    @property
    def output_count(self) -> int:
        return len(self.keys or [None]) + self.trace_count

    @property
    def notices_changes(self) -> bool:
        return not self.use_o_direct and self.keys is None  # then each header is checked again

    def validate(self) -> None:
        super().validate()
        self.forbid_together(*_STARTS)
        self.forbid_together(*_ENDS)
        if self.keys == []:
            raise ValueError("`keys` is empty")

    def prepare(self, max_batch_size: int) -> None:
        self._gpu_reader = None if self.gpu is None else direct_reader(self.gpu)
        self._remote = RemoteArrays(self.keys)
        super().prepare(max_batch_size)

    def list_records(self) -> _ArrayFiles:
        is_zipped = self.keys is not None and "file_filter" not in self.given
        files = self.list_files("*.npz" if is_zipped else self.file_filter)
        return _ArrayFiles(files.root, files.names)

    def read(self, index: _ArrayFiles, records: Array) -> tuple[Value, ...]:
        files, numbers = index.select(records), records.tolist()
        remote = self._remote if index.is_remote else None
        if remote is not None:
            found = remote.find(files, lambda count: index.select(self.upcoming(count)))
        else:
            known = list(map(index.headers.get, numbers))
            found = find_arrays(files, self.keys, known, self.iteration)
            if self.cache_header_information:
                index.headers.update(zip(numbers, found, strict=True))
        outputs = []
        for arrays in zip(*found, strict=True):
            require_one_form([(a.header.dtype, len(a.header.shape)) for a in arrays], files)
            whole = ReadArrays(files, arrays, remote, self.use_o_direct)
            whole.read_with(self._gpu_reader)
            try:
                outputs.append(self._region(whole))
            except SampleError as error:
                error.source = files[error.sample]
                raise
        return *outputs, *self.traces(files, records)

    def _region(self, whole: ReadArrays) -> Value:
        given = {name: getattr(self, name) for name in _STARTS + _ENDS if name in self.given}
        given = {name: values for name, values in given.items() if values.size}
        if not given:
            return whole
        axes = np.array([self.roi_axes or range(whole.ndim)], np.int64)
        axes = counted_from_zero(axes, whole.ndim, "roi_axes")
        window = window_on(axes, whole.shapes, partial(named_corners, given))
        if self.out_of_bounds_policy == "error":
            require_inside(window, whole.shapes, "; see `out_of_bounds_policy`")
        inside = window.clipped(whole.shapes)
        if self.out_of_bounds_policy != "pad" or np.array_equal(inside.extent, window.extent):
            return whole.cropped(inside)
        fill = saturate(np.array([[self.fill_value]], np.float32), whole.dtype)
        padded = Window(window.start - inside.start, window.extent)
        return Copy(whole.cropped(inside), window=padded, fill=fill)


def _astropy_fits() -> Any:
    return import_extra("astropy.io.fits", "fits", "reading FITS files")


def read_images(source: str | Array, numbers: Sequence[int]) -> list[Array]:
    """Returns the images in the given HDUs, counted from 1, of a local file or a file's bytes."""
    with _opened(source) as file:
        try:
            with _astropy_fits().open(file, memmap=False, lazy_load_hdus=False) as units:
                return [_image(units, number) for number in numbers]
        except (OSError, EOFError, TypeError, KeyError, IndexError, zlib.error) as error:
            raise ValueError(f"it is cut short, damaged, or not a FITS file: {error}") from None


def _opened(source: str | Array) -> IO[bytes]:
    if isinstance(source, str):
        storage.status(source)  # refuses a named pipe, which would wait for a writer
        return open(source, "rb")
    file = io.BytesIO(source.data)
    # Of its own accord, astropy unpacks only what is on disk.
    return cast(IO[bytes], gzip.open(file)) if bytes(file.getbuffer()[:2]) == b"\x1f\x8b" else file


def _image(units: Any, number: int) -> Array:
    if number > len(units):
        raise ValueError(f"it has no HDU {number}, only {len(units)}; see `hdu_indices`")
    unit = units[number - 1]
    if not unit.is_image or not unit.shape:
        images = [index + 1 for index, each in enumerate(units) if each.is_image and each.shape]
        raise ValueError(f"HDU {number} has no image; those that have are {images}")
    size = math.prod(unit.shape) * abs(unit.header["BITPIX"]) // 8
    limits.RECORD_BYTES.check(size, f"HDU {number} states {{}}")
    try:
        data = unit.data
    except (ValueError, MemoryError) as error:
        raise ValueError(f"HDU {number} is cut short or damaged: {error}") from None
    return np.ascontiguousarray(data, data.dtype.newbyteorder("="))


class Fits(ListingReader[ListedFiles], name="experimental.readers.fits"):
    """Reads images from FITS files, compressed or not, with BSCALE and BZERO applied."""

    devices = ("cpu", "gpu")

    file_filter = file_filter("*.fits")
    hdu_indices = option(
        argtypes.list_of(argtypes.at_least(1)),
        [2],
        "The units to read, an output for each. 1 is the primary.",
    )
    dtypes = option(_TYPES, None, "A type to convert each output to. By default, the files' own.")

    @property
    def output_count(self) -> int:
        return len(self.hdu_indices) + self.trace_count

    def validate(self) -> None:
        super().validate()
        if not self.hdu_indices:
            raise ValueError("`hdu_indices` is empty")
        if self.dtypes is not None and len(self.dtypes) != len(self.hdu_indices):
            raise ValueError(
                f"got {len(self.dtypes)} `dtypes` for {len(self.hdu_indices)} `hdu_indices`"
            )

    def prepare(self, max_batch_size: int) -> None:
        self._contents = WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> ListedFiles:
        _astropy_fits()
        return self.list_files(self.file_filter)

    def read(self, index: ListedFiles, records: Array) -> tuple[Value, ...]:
        files, numbers, dtypes = index.select(records), self.hdu_indices, self.dtypes
        fetched = None
        if index.is_remote:
            fetched = self.iteration.compute(self._contents.read(index, records, self.upcoming))

        def read_file(sample: int) -> list[Array]:
            source = index.path(records[sample]) if fetched is None else fetched.sample(sample)
            images = read_images(source, numbers)
            return images if dtypes is None else list(map(saturate, images, dtypes))

        try:
            samples = call_on_pool(read_file, len(records), self.iteration)
        except SampleError as error:
            error.source = files[error.sample]
            raise
        outputs = []
        for images in zip(*samples, strict=True):
            require_one_form([(image.dtype, image.ndim) for image in images], files)
            outputs.append(Copy(HostBatch.of_samples(images, "", files)))
        return *outputs, *self.traces(files, records)

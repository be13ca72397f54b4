"""The reader of NumPy's files."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.convert import saturate
from stoker._core.errors import SampleError
from stoker._core.schema import no_effect, option, per_sample
from stoker._device.gpu import Gpu
from stoker._formats.array_files import StoredArray
from stoker._operators.geometry.slices import named_corners, window_on
from stoker._operators.geometry.windows import require_inside
from stoker._operators.readers.checks import require_one_form
from stoker._operators.readers.listed import (
    ListedFiles,
    ListingReader,
    file_filter,
)
from stoker._operators.tensors.axes import counted_from_zero
from stoker._plans.arrays import ReadArrays, RemoteArrays, find_arrays
from stoker._plans.copy import Copy
from stoker._plans.plan import Window

_STARTS = ("roi_start", "rel_roi_start")
_ENDS = ("roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape")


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
        kinds.TEXTS,
        None,
        "The arrays to read from .npz files, an output for each, all with the same region. It "
        "makes the default filter '*.npz'.",
    )
    roi_start = per_sample(kinds.INTS, None, "The region's first index on each axis.")
    rel_roi_start = per_sample(kinds.FLOATS, None, "`roi_start`, as a share of the axis.")
    roi_end = per_sample(kinds.INTS, None, "The index just past the region on each axis.")
    rel_roi_end = per_sample(kinds.FLOATS, None, "`roi_end`, as a share of the axis.")
    roi_shape = per_sample(kinds.INTS, None, "The region's extent on each axis.")
    rel_roi_shape = per_sample(kinds.FLOATS, None, "`roi_shape`, as a share of the axis.")
    roi_axes = option(
        kinds.INTS, [], "The axes that the region is given for; -1 is the last. By default, all."
    )
    out_of_bounds_policy = option(
        kinds.one_of("error", "pad", "trim_to_shape"),
        "error",
        "What becomes of a region that reaches outside the array.",
    )
    fill_value = option(kinds.FLOAT, 0.0, "What 'pad' fills with.")
    cache_header_information = option(
        kinds.BOOL, False, "Read each local file's header only once. It must then not change."
    )
    use_o_direct = option(
        kinds.BOOL, False, "Read past the system's cache, where the file system allows it."
    )
    register_buffers = no_effect(kinds.BOOL, True)

    @property
    def output_count(self) -> int:
        return len(self.keys or [None]) + self.trace_count

    def validate(self) -> None:
        super().validate()
        self.forbid_together(*_STARTS)
        self.forbid_together(*_ENDS)
        if self.keys == []:
            raise ValueError("`keys` is empty")

    def prepare(self, max_batch_size: int) -> None:
        self._gpu_reader = None if self.gpu is None else self.gpu.driver.file_reader()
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
            whole.gpu_reader = self._gpu_reader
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

"""Unpacking volumes' files, and sampling volumes on grids.

Reading, resampling and cutting patches are all a `Sampled`. Each step builds on the one before it
if that has not run, so patches are computed straight from a file's voxels.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from stoker._compute import numpy_eval
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import require
from stoker._core.kernel import fill, record_type, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window, settled
from stoker._features.volumes import formats
from stoker._features.volumes.grids import Grid
from stoker._features.volumes.kernels import (
    SAMPLE_KERNEL,
    SAMPLED_AXIS,
    SAMPLING,
    UNPACK,
    UNPACK_KERNEL,
    UNPACKED_PADDING,
)
from stoker._jit.records import TYPE_CODES

_FLOAT32 = np.dtype(np.float32)
_MATRIX_FIELDS = ("by_x", "by_y", "by_z", "origin")


def _type_codes(headers: Sequence[formats.Header]) -> list[int]:
    return [TYPE_CODES[header.dtype.newbyteorder("=")] for header in headers]


class _Unpacked(Plan):
    """Each file's bytes, inflated and in this machine's byte order, and then some padding."""

    dtype = np.dtype(np.uint8)
    layout = ""

    def __init__(self, files: HostBatch, headers: Sequence[formats.Header], checks: list[bool]):
        self.inputs, self.sources = (files,), files.sources
        self._headers, self._checks = headers, checks
        self.shapes = np.array([[it.end + UNPACKED_PADDING] for it in headers], np.int64)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        headers = self._headers
        table = table_of(UNPACK, len(self), has_ids=self._checks, type=_type_codes(headers))
        table["is_swapped"] = [not header.dtype.isnative for header in headers]
        for name in ("is_gzip", "offset", "end", "slope", "shift"):
            table[name] = [getattr(header, name) for header in headers]
        return KernelStep(UNPACK_KERNEL, table, self._unpack)

    def _unpack(self, sample: int, operands: Sequence[Array]) -> None:
        formats.unpack(operands[1], self._headers[sample], self._checks[sample], operands[0])

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return "the file has another byte order, several gzip members, or bytes after its voxels"


def spatial_axes(volumes: Value) -> slice:
    """Returns where the three spatial axes are. A fourth axis is last, unless the layout has C."""
    if volumes.ndim == 3 and "C" not in volumes.layout:
        return slice(0, 3)
    if volumes.ndim == 4 and volumes.layout in ("", "DHWC", "CDHW"):
        return slice(1, 4) if volumes.layout == "CDHW" else slice(0, 3)
    found = f"the layout {volumes.layout}" if volumes.layout else f"{volumes.ndim} axes"
    raise ValueError(f"a volume must be DHW, DHWC or CDHW, got {found}")


class Sampled(Plan):
    """Windows of a grid of points in each volume. Its rows are never changed once it is made."""

    is_as_stored = True  # whether the grid is the source's own, and whole

    def __init__(self, source: Value, like: Value, head: Array, axes: Array) -> None:
        self.inputs, self.device = (source,), source.device
        self.dtype, self.shapes = like.dtype, like.shapes
        self.layout, self.sources = like.layout, like.sources
        self._head, self._axes = head, axes
        self._starts = np.zeros((len(head), 1, 3), np.int64)
        axes["source_extent"] = axes["extent"]
        for axis, name in enumerate(_MATRIX_FIELDS[:3]):
            axes[name][:, axis] = 1

    @classmethod
    def of_files(
        cls, files: HostBatch, headers: Sequence[formats.Header], like: Value, has_ids: bool
    ) -> Self:
        """Returns the files' scaled values, in the form of `like`."""
        checks = [has_ids and not header.surely_has_ids for header in headers]
        is_ready = not any(checks) and all(not it.is_gzip and it.dtype.isnative for it in headers)
        head = table_of(SAMPLING, len(files), source_type=_type_codes(headers), has_channels_last=1)
        for name in ("offset", "is_scaled", "slope", "shift"):
            head[name] = [getattr(header, name) for header in headers]
        extents = np.array([(*header.shape, 1, 1)[:3] for header in headers], np.int64)
        ends = extents.cumprod(1)
        fill(head, channels=[math.prod(it.shape[3:]) for it in headers], channel_stride=ends[:, 2])
        axes = fill(np.zeros((len(files), 3), SAMPLED_AXIS), extent=extents, stride=ends // extents)
        return cls(files if is_ready else _Unpacked(files, headers, checks), like, head, axes)

    @classmethod
    def of(cls, volumes: Value) -> "Sampled":
        """Returns a plan that copies the volumes."""
        spatial, shapes = spatial_axes(volumes), volumes.shapes
        require(shapes > 0, lambda i: f"a volume of shape {shapes[i].tolist()} is empty")
        head = table_of(SAMPLING, len(volumes), source_type=TYPE_CODES[volumes.dtype], channels=1)
        strides = numpy_eval.strides_of(shapes)
        if volumes.ndim == 4:
            axis = 0 if spatial.start else 3
            fill(head, channels=shapes[:, axis], channel_stride=strides[:, axis])
            head["has_channels_last"] = axis == 3
        axes = np.zeros((len(volumes), 3), SAMPLED_AXIS)
        fill(axes, extent=shapes[:, spatial], stride=strides[:, spatial])
        return cls(volumes, volumes, head, axes)

    def on_grids(self, grids: Sequence[Grid], is_linear: bool, dtype: DType) -> "Sampled":
        orders, flips, extents, matrices, _, are_moved = map(np.array, zip(*grids, strict=True))
        head, axes = self._head.copy(), np.take_along_axis(self._axes, orders, 1)
        head["first"] += (flips * (axes["source_extent"] - 1) * axes["stride"]).sum(1)
        head["is_linear"] = is_linear & are_moved
        fill(axes, extent=extents, stride=np.where(flips, -1, 1) * axes["stride"])
        fill(axes, **dict(zip(_MATRIX_FIELDS, np.moveaxis(matrices, 2, 0), strict=True)))
        shapes = self.shapes.copy()
        shapes[:, spatial_axes(self)] = extents
        return self._changed(_head=head, _axes=axes, shapes=shapes, dtype=dtype)

    def patches(self, starts: Array, size: Array) -> "Sampled":
        """Returns the windows at `starts`, which is (samples, windows, 3), with channels first."""
        head = fill(self._head.copy(), has_channels_last=0)
        shapes = np.empty((len(self), 5), np.int64)
        shapes[:, 0], shapes[:, 1], shapes[:, 2:] = starts.shape[1], head["channels"], size
        axes, starts = fill(self._axes.copy(), extent=size), self._starts + starts
        return self._changed(_head=head, _axes=axes, _starts=starts, shapes=shapes, layout="FCDHW")

    def cropped(self, window: Window) -> "Sampled | None":
        if self.ndim != 3:
            return None
        axes, starts = fill(self._axes.copy(), extent=window.extent), window.start[:, None]
        cropped = self._changed(_axes=axes, _starts=self._starts + starts, shapes=window.extent)
        cropped.origin = self.origin
        return cropped

    def _changed(self, **changes: object) -> "Sampled":
        return self.replace(is_as_stored=False, origin=None, result=None, **changes)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        starts = self._starts
        row = record_type(
            head=SAMPLING, axes=(SAMPLED_AXIS, (3,)), starts=(np.int64, starts.shape[1:])
        )
        table = table_of(row, len(self), head=self._head, axes=self._axes, starts=starts)
        fill(table["head"], target_type=TYPE_CODES[self.dtype], windows=starts.shape[1])
        return KernelStep(SAMPLE_KERNEL, table)


def resampled(volumes: Value, grids: Sequence[Grid], is_linear: bool) -> Sampled:
    dtype = _FLOAT32 if is_linear else volumes.dtype
    if isinstance(volumes, Sampled) and volumes.is_as_stored and volumes.dtype == dtype:
        return volumes.on_grids(grids, is_linear, dtype)
    return Sampled.of(volumes).on_grids(grids, is_linear, dtype)


def patches_of(volumes: Value, starts: Array, size: Array) -> Sampled:
    volumes = settled(volumes)
    return (volumes if isinstance(volumes, Sampled) else Sampled.of(volumes)).patches(starts, size)

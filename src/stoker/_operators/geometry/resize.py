"""Resizing images, volumes and tensors."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.copy.selection import reshaped
from stoker._compute.resample.plan import Resample, spatial_axes, spatial_sizes
from stoker._compute.take.plan import Take
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import of_sample, require
from stoker._core.plan import Window
from stoker._core.schema import REQUIRED, Input, option, per_sample
from stoker._operators.geometry.sizing import (
    LARGEST_SIZE,
    PILLOWS,
    Resampling,
    Sizing,
    for_each_axis,
    nearest_whole,
    shorter_side_sizes,
)
from stoker._operators.geometry.windows import FixedWindow, RandomWindow
from stoker._operators.tensors.axes import FixedAxes

_PLANAR = ("HWC", "FHWC", "CHW", "FCHW", "CFHW")
_VOLUMETRIC = ("DHWC", "FDHWC", "CDHW", "FCDHW", "CFDHW")

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round": nearest_whole,
    "truncate": np.floor,
    "ceil": np.ceil,
}


class Resizing(Sizing):
    """The base of operators that take the size arguments of `resize`."""

    inputs: ClassVar[tuple[Input, ...]] = (
        Input("input", "Images, frames or volumes.", _PLANAR + _VOLUMETRIC),
    )

    size = per_sample(
        argtypes.FLOATS, None, "The size of each spatial axis, in the layout's order."
    )
    resize_x = per_sample(argtypes.FLOAT, 0.0, "The width.")
    resize_y = per_sample(argtypes.FLOAT, 0.0, "The height.")
    resize_z = per_sample(argtypes.FLOAT, 0.0, "The depth.")
    resize_shorter = per_sample(argtypes.FLOAT, 0.0, "The shortest side; the proportions are kept.")
    resize_longer = per_sample(argtypes.FLOAT, 0.0, "The longest side; the proportions are kept.")
    like = option(
        argtypes.one_of(*PILLOWS, "opencv"),
        None,
        "Reproduce that library's images instead of DALI's: to within one level, and Pillow's "
        "exactly for uint8 HWC. "
        "'pillow' rounds sizes as torchvision does, and 'pillow-12' is the same for versions "
        "before 13, which resize the width first. 'opencv' antialiases only if that is asked for, "
        "as INTER_AREA, and takes INTERP_LANCZOS3 for its INTER_LANCZOS4.",
    )

    def validate(self) -> None:
        super().validate()
        ways = ("size", "resize_x resize_y resize_z", "resize_shorter", "resize_longer")
        self.forbid_together(*ways)
        self.forbid_together("mode", "resize_shorter resize_longer")
        if self.given.isdisjoint(" ".join(ways).split()):
            raise TypeError(f"a size is required: one of {', '.join(' '.join(ways).split())}")
        if self.like is not None:
            self.check_imitation(self.like)
        self._fixed_size = None
        if self.given.isdisjoint(("mode", "max_size", "roi_start")) and self.is_constant("size"):
            size = self.size
            if size is not None and (size == size.round().clip(1, LARGEST_SIZE)).all():
                self._fixed_size = size

    def resized(self, images: Value) -> Value:
        sizes = spatial_sizes(images)
        if self.like is not None:
            return self._imitated(self.like, images, sizes)
        start, span = self.region(sizes.astype(np.float32))
        if self._fixed_size is not None:  # the usual case, in which there is nothing to work out
            output = for_each_axis("size", self._fixed_size, sizes.shape[1])
        else:
            start, span, output = self.mapping(start, span, self._wanted(span.shape[1]), self._mode)
        return self.resample(images, start, span, output, self.roi_start is None)

    def _imitated(self, library: str, images: Value, sizes: Array) -> Value:
        if sizes.shape[1] != 2:
            raise ValueError(f"{library} resizes only images, but the layout is {images.layout}")
        wanted = self._wanted(2)
        require(wanted >= 0, lambda i: f"with `like`, a size cannot be {of_sample(wanted, i)}")
        output = self.mapping(*self.region(sizes.astype(np.float32)), wanted, self._mode)[2]
        if library in PILLOWS and "resize_shorter" in self.given:
            limit = None if self.max_size is None else min(self.max_size)
            output = shorter_side_sizes(sizes, self.resize_shorter, limit).clip(1)
        output = np.broadcast_to(output, sizes.shape).astype(np.int64)
        return self.imitate(library, images, output)

    @property
    def _mode(self) -> str:
        if "resize_shorter" in self.given:
            return "not_smaller"
        return "not_larger" if "resize_longer" in self.given else self.mode

    def _wanted(self, count: int) -> Array:
        if self.size is not None:
            return for_each_axis("size", self.size, count)
        for name in self.given & {"resize_shorter", "resize_longer"}:
            return getattr(self, name)[:, None]
        by_axis = np.broadcast_arrays(self.resize_z, self.resize_y, self.resize_x)
        return np.stack(by_axis[-count:], axis=1)


class Resize(Resizing, name="resize"):
    """Resizes images, frames or volumes, or a region of them.

    Sizes may be fractional. Zero leaves a size to `mode`, and a negative size also flips the axis.
    """

    save_attrs = option(argtypes.BOOL, False, "Also return the input's spatial sizes.")

    @property
    def output_count(self) -> int:
        return 2 if self.save_attrs else 1

    def plan(self, images: Value) -> Value | tuple[Value, ...]:
        if not self.save_attrs:
            return self.resized(images)
        return self.resized(images), HostBatch.of_array(spatial_sizes(images).astype(np.int32))


class ResizeCropMirror(Resizing, FixedWindow, name="resize_crop_mirror"):
    """Resizes, crops and flips. Beyond the resized image, the window repeats its edges.

    With `like="pillow"`, the window's start is by default rounded as by torchvision's `CenterCrop`.
    """

    mirror = per_sample(
        argtypes.INT, 0, "The axes to reverse, added up: W is 1, H is 2 and D is 4."
    )

    def validate(self) -> None:
        if self.like in PILLOWS and "rounding" not in self.given:
            self.rounding = "half_even"
        super().validate()

    def plan(self, images: Value) -> Value:
        resized = self.resized(images)
        if (window := self.window(resized.shapes, resized.layout)) is not None:
            if isinstance(resized, Resample) and self.like is None:
                resized, window = resized.cropped(window) or resized, None
            elif not np.array_equal(window.clipped(resized.shapes), window):
                resized, window = Take(resized, window), None
        flips = {name: self.mirror & bit != 0 for name, bit in zip("WHD", (1, 2, 4), strict=True)}
        return Copy(resized, window=window, flips=flips if "mirror" in self.given else None)


class FastResizeCropMirror(ResizeCropMirror, name="fast_resize_crop_mirror"):
    """`resize_crop_mirror`, without antialiasing by default."""

    antialias = option(
        argtypes.BOOL, False, "Widen the filter when shrinking. Nearest never widens."
    )


class RandomResizedCrop(Resampling, RandomWindow, name="random_resized_crop"):
    """Resizes a window of random area and aspect ratio. All frames of a sequence share it."""

    inputs = (Input("input", "Images or frames.", _PLANAR),)

    size = option(
        argtypes.list_of(argtypes.at_least(1)), REQUIRED, "The output's (H, W), or one side."
    )

    def validate(self) -> None:
        super().validate()
        self._size = for_each_axis("size", np.array([self.size], np.float32), 2)
        require(self._size <= LARGEST_SIZE, lambda _: f"cannot resize to {self.size}")
        if self.like is not None:
            self.check_imitation(self.like)

    def plan(self, images: Value) -> Value:
        start, extent = self.random_window(np.maximum(spatial_sizes(images), 1))
        if self.like is not None:
            self.output_type(images)  # which refuses an image without pixels
            window, axes = Window.whole(images.shapes.copy()), spatial_axes(images.layout)
            window.start[:, axes], window.extent[:, axes] = start, extent
            sizes = np.broadcast_to(self._size, extent.shape).astype(np.int64)
            return self.imitate(self.like, Copy(images, window=window), sizes)
        return self.resample(
            images, start.astype(np.float32), extent.astype(np.float32), self._size, False
        )


class TensorResize(Sizing, FixedAxes, name="tensor_resize"):
    """Resizes up to three neighbouring axes of tensors, whatever their layout."""

    inputs = (Input("input", "Tensors with at least one axis."),)

    sizes = per_sample(argtypes.FLOATS, None, "The new extent of each of `axes`, or of all.")
    scales = per_sample(argtypes.FLOATS, None, "The same, as factors.")
    size_rounding = option(argtypes.one_of(*_ROUNDINGS), "round", "How an extent becomes whole.")
    alignment = per_sample(
        argtypes.FLOATS,
        0.5,
        "The point that `subpixel_scale` keeps in place: 0 the start, 1 the end.",
    )

    is_samplewise = False  # the whole batch decides which axes are resampled

    def validate(self) -> None:
        super().validate()
        self.forbid_together("sizes", "scales")
        if self.given.isdisjoint(("sizes", "scales")):
            raise TypeError("`sizes` or `scales` is required")

    def for_each_axis(self, name: str, values: Array, others: Array) -> Array:
        chosen = super().for_each_axis(name, values, others[:, self._chosen])
        result = np.broadcast_to(others, (max(len(others), len(values)), others.shape[1]))
        result = result.astype(np.float32)
        result[:, self._chosen] = chosen
        return result

    def plan(self, tensors: Value) -> Value:
        if tensors.ndim == 0:
            raise ValueError("a scalar cannot be resized")
        self._chosen = self.fixed_axes(tensors.layout, tensors.ndim)
        shapes = tensors.shapes.astype(np.float32)
        start, span = self.region(shapes)
        if self.sizes is not None:
            wanted = self.for_each_axis("sizes", self.sizes, shapes)
        else:
            assert self.scales is not None
            wanted = self.for_each_axis("scales", self.scales, np.ones_like(shapes)) * np.abs(span)
        alignment = self.for_each_axis("alignment", self.alignment, np.zeros_like(shapes))
        require(
            (alignment >= 0) & (alignment <= 1),
            lambda i: f"`alignment` must be from 0 to 1, got {of_sample(self.alignment, i)}",
        )
        rounding = _ROUNDINGS[self.size_rounding]
        start, span, output = self.mapping(start, span, wanted, self.mode, rounding, alignment)
        start, span, output = np.broadcast_arrays(start, span, output, shapes)[:3]
        changed = np.flatnonzero(((start != 0) | (span != shapes) | (output != shapes)).any(axis=0))
        first, end = (changed[0], changed[-1] + 1) if len(changed) else (0, 1)
        if end - first > 3:
            raise ValueError(f"only three neighbouring axes can be resized, not {changed.tolist()}")
        resized = self._resampled(tensors, first, end, np.stack([start, span, output]))
        return reshaped(resized, output.astype(np.int64), tensors.layout)

    def _resampled(self, tensors: Value, first: int, end: int, mapping: Array) -> Value:
        """Resamples axes `first` up to `end`, treating the others as frames and channels."""
        shapes, mapping = tensors.shapes, mapping[:, :, first:end]
        spatial = shapes[:, first:end]
        if end - first == 1:  # as an image with one row
            spatial = np.insert(spatial, 0, 1, axis=1)
            mapping = np.insert(mapping, 0, [[0], [1], [1]], axis=2)
        outer, inner = shapes[:, :first].prod(axis=1), shapes[:, end:].prod(axis=1)
        layout = "FDHWC" if end - first == 3 else "FHWC"
        images = reshaped(tensors, np.column_stack([outer, spatial, inner]), layout)
        return self.resample(images, mapping[0], mapping[1], mapping[2], False)

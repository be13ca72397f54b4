"""Resizing."""

from typing import ClassVar

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import of_sample, require
from stoker._core.schema import REQUIRED, Input, option, per_sample
from stoker._operators.geometry import imitation
from stoker._operators.geometry.resampling import Resampling
from stoker._operators.geometry.sizing import LARGEST_SIZE, Sizing, for_each_axis
from stoker._operators.geometry.windows import FixedWindow, RandomWindow
from stoker._plans.copy import Copy
from stoker._plans.resample import Resample, spatial_sizes
from stoker._plans.take import Take

_PLANAR = ("HWC", "FHWC", "CHW", "FCHW", "CFHW")
_VOLUMETRIC = ("DHWC", "FDHWC", "CDHW", "FCDHW", "CFDHW")


class Resizing(Sizing):
    inputs: ClassVar[tuple[Input, ...]] = (
        Input("input", "Images, frames or volumes.", _PLANAR + _VOLUMETRIC),
    )

    size = per_sample(kinds.FLOATS, None, "The size of each spatial axis, in the layout's order.")
    resize_x = per_sample(kinds.FLOAT, 0.0, "The width.")
    resize_y = per_sample(kinds.FLOAT, 0.0, "The height.")
    resize_z = per_sample(kinds.FLOAT, 0.0, "The depth.")
    resize_shorter = per_sample(kinds.FLOAT, 0.0, "The shortest side; the proportions are kept.")
    resize_longer = per_sample(kinds.FLOAT, 0.0, "The longest side; the proportions are kept.")
    like = option(
        kinds.one_of(*imitation.PILLOWS, "opencv"),
        None,
        "Reproduce that library's images to within one level, instead of DALI's. "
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
            self.forbid_together("like", "roi_start min_filter mag_filter subpixel_scale")
            if not self.is_constant("interp_type"):
                raise TypeError("with `like`, `interp_type` must be a constant")
            self.antialias = self.antialias if "antialias" in self.given else self.like != "opencv"
            imitation.check_filter(self.like, int(self.interp_type[0]), self.antialias)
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
        dtype, wanted = self.output_type(images), self._wanted(2)
        require(wanted >= 0, lambda i: f"with `like`, a size cannot be {of_sample(wanted, i)}")
        output = self.mapping(*self.region(sizes.astype(np.float32)), wanted, self._mode)[2]
        if library in imitation.PILLOWS and "resize_shorter" in self.given:
            limit = None if self.max_size is None else min(self.max_size)
            output = imitation.shorter_side_sizes(sizes, self.resize_shorter, limit).clip(1)
        output = np.broadcast_to(output, sizes.shape).astype(np.int64)
        code = int(self.interp_type[0]) if "interp_type" in self.given else None
        result = imitation.resized_like(library, images, output, code, self.antialias)
        return result if dtype == result.dtype else Copy(result, dtype=dtype)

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

    save_attrs = option(kinds.BOOL, False, "Also return the input's spatial sizes.")

    @property
    def output_count(self) -> int:
        return 2 if self.save_attrs else 1

    def plan(self, images: Value) -> Value | tuple[Value, ...]:
        if not self.save_attrs:
            return self.resized(images)
        return self.resized(images), Batch.of_array(spatial_sizes(images).astype(np.int32))


class ResizeCropMirror(Resizing, FixedWindow, name="resize_crop_mirror"):
    """Resizes, crops and flips. Beyond the resized image, the window repeats its edges.

    With `like="pillow"`, the window's start is by default rounded as by torchvision's `CenterCrop`.
    """

    mirror = per_sample(kinds.INT, 0, "The axes to reverse, added up: W is 1, H is 2 and D is 4.")

    def validate(self) -> None:
        if self.like in imitation.PILLOWS and "rounding" not in self.given:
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

    antialias = option(kinds.BOOL, False, "Widen the filter when shrinking. Nearest never widens.")


class RandomResizedCrop(Resampling, RandomWindow, name="random_resized_crop"):
    """Resizes a window of random area and aspect ratio. All frames of a sequence share it."""

    inputs = (Input("input", "Images or frames.", _PLANAR),)

    size = option(kinds.list_of(kinds.at_least(1)), REQUIRED, "The output's (H, W), or one side.")

    def validate(self) -> None:
        super().validate()
        self._size = for_each_axis("size", np.array([self.size], np.float32), 2)
        require(self._size <= LARGEST_SIZE, lambda _: f"cannot resize to {self.size}")

    def plan(self, images: Value) -> Value:
        start, extent = self.random_window(np.maximum(spatial_sizes(images), 1))
        return self.resample(
            images, start.astype(np.float32), extent.astype(np.float32), self._size, False
        )

"""Resizing."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Array, Batch, Value
from stoker._core.errors import of_sample, require
from stoker._core.schema import REQUIRED, Input, option, per_sample
from stoker._operators.geometry.resampling import Resampling
from stoker._operators.geometry.windows import RandomWindow
from stoker._plans.resample import spatial_axes

_PLANAR = ("HWC", "FHWC", "CHW", "FCHW", "CFHW")
_VOLUMETRIC = ("DHWC", "FDHWC", "CDHW", "FCDHW", "CFDHW")

_LARGEST_SIZE = 2**24  # float32 positions cannot tell pixels apart beyond this
_FARTHEST_REGION = 1000  # in sizes of the input; filters grow with the region
_ORIGIN = np.zeros((1, 1), np.float32)
_SMALLEST_REGION = np.float32(1e-3)


def _spatial_sizes(images: Value) -> Array:
    axes = spatial_axes(images.layout)
    return images.shapes[:, axes.start : axes.stop]


def _for_each_axis(name: str, values: Array, count: int) -> Array:
    if values.shape[-1] not in (1, count):
        raise ValueError(f"`{name}` has {values.shape[-1]} values for {count} spatial axes")
    return values


class Resize(Resampling, name="resize"):
    """Resizes images, frames or volumes, or a region of them.

    Sizes may be fractional. Zero leaves a size to `mode`, and a negative size also flips the axis.
    """

    inputs = (Input("input", "Images, frames or volumes.", _PLANAR + _VOLUMETRIC),)

    size = per_sample(kinds.FLOATS, None, "The size of each spatial axis, in the layout's order.")
    resize_x = per_sample(kinds.FLOAT, 0.0, "The width.")
    resize_y = per_sample(kinds.FLOAT, 0.0, "The height.")
    resize_z = per_sample(kinds.FLOAT, 0.0, "The depth.")
    resize_shorter = per_sample(kinds.FLOAT, 0.0, "The shortest side; the proportions are kept.")
    resize_longer = per_sample(kinds.FLOAT, 0.0, "The longest side; the proportions are kept.")
    mode = option(
        kinds.one_of("default", "stretch", "not_larger", "not_smaller"),
        "default",
        "'default' scales an axis without a size by the mean factor of the others, and 'stretch' "
        "leaves it alone. The other two keep the proportions, and treat the sizes as bounds.",
    )
    max_size = option(kinds.FLOATS, None, "A limit on the output: one for all axes, or one each.")
    subpixel_scale = option(
        kinds.BOOL,
        True,
        "When a size is rounded, keep the exact factor and adjust the region around its centre.",
    )
    roi_start = per_sample(kinds.FLOATS, None, "Where the region begins, in the order of `size`.")
    roi_end = per_sample(kinds.FLOATS, None, "Where it ends. An end before the start flips.")
    roi_relative = option(kinds.BOOL, False, "The region is in fractions of the size, not pixels.")
    save_attrs = option(kinds.BOOL, False, "Also return the input's spatial sizes.")

    @property
    def output_count(self) -> int:
        return 2 if self.save_attrs else 1

    def validate(self) -> None:
        super().validate()
        ways = ("size", "resize_x resize_y resize_z", "resize_shorter", "resize_longer")
        self.forbid_together(*ways)
        self.forbid_together("mode", "resize_shorter resize_longer")
        self.require_together("roi_start", "roi_end")
        if self.given.isdisjoint(" ".join(ways).split()):
            raise TypeError(f"a size is required: one of {', '.join(' '.join(ways).split())}")
        if self.max_size is not None and not min(self.max_size, default=0) > 0:
            raise ValueError(f"`max_size` must be positive, got {self.max_size}")
        self._fixed_size = None
        if self.given.isdisjoint(("mode", "max_size", "roi_start")) and self.is_constant("size"):
            size = self.size
            if size is not None and (size == size.round().clip(1, _LARGEST_SIZE)).all():
                self._fixed_size = size

    def plan(self, images: Value) -> Value | tuple[Value, ...]:
        sizes = _spatial_sizes(images)
        start, span = self._region(sizes.astype(np.float32))
        if self._fixed_size is not None:  # the usual case, in which there is nothing to work out
            output = _for_each_axis("size", self._fixed_size, sizes.shape[1])
        else:
            start, span, output = self._mapping(start, span)
        resized = self.resample(images, start, span, output, self.roi_start is None)
        return (resized, Batch.of_array(sizes.astype(np.int32))) if self.save_attrs else resized

    def _mapping(self, start: Array, span: Array) -> tuple[Array, Array, Array]:
        """The output's size, after the region that flipping and rounding leave."""
        wanted = self._wanted(span.shape[1])
        exact = self._fitted(np.abs(wanted), np.abs(span))
        require(exact <= _LARGEST_SIZE, lambda i: f"cannot resize to {of_sample(exact, i)}")
        whole = np.maximum(np.floor(exact + np.float32(0.5)), 1)
        if (is_flipped := wanted < 0).any():
            start = np.where(is_flipped, start + span, start)
            span = np.where(is_flipped, -span, span)
        if self.subpixel_scale:
            adjusted = span * (whole / np.where(exact > 0, exact, whole).astype(np.float64))
            start = (start + (span - adjusted) / 2).astype(np.float32)
            span = adjusted.astype(np.float32)
        return start, span, whole

    def _region(self, sizes: Array) -> tuple[Array, Array]:
        """The region's start and its signed length."""
        if self.roi_start is None or self.roi_end is None:
            return _ORIGIN, sizes
        unit = sizes if self.roi_relative else np.ones_like(sizes)
        start = _for_each_axis("roi_start", self.roi_start, sizes.shape[1]) * unit
        end = _for_each_axis("roi_end", self.roi_end, sizes.shape[1]) * unit
        require(
            np.maximum(np.abs(start), np.abs(end)) <= _FARTHEST_REGION * np.maximum(sizes, 1),
            lambda i: f"the region from {start[i]} to {end[i]} is far outside the sample",
        )
        span = end - start
        widened = np.copysign(np.maximum(np.abs(span), _SMALLEST_REGION), span)
        return start + (span - widened) / 2, widened

    def _wanted(self, count: int) -> Array:
        if self.size is not None:
            return _for_each_axis("size", self.size, count)
        for name in self.given & {"resize_shorter", "resize_longer"}:
            return getattr(self, name)[:, None]
        by_axis = np.broadcast_arrays(self.resize_z, self.resize_y, self.resize_x)
        return np.stack(by_axis[-count:], axis=1)

    def _fitted(self, wanted: Array, region: Array) -> Array:
        """The output's size before rounding."""
        limit = None
        if self.max_size is not None:
            limit = _for_each_axis("max_size", np.array(self.max_size, np.float32), region.shape[1])
        mode = self.mode
        if "resize_shorter" in self.given or "resize_longer" in self.given:
            mode = "not_smaller" if "resize_shorter" in self.given else "not_larger"
        if mode in ("default", "stretch") and wanted.all():
            return wanted if limit is None else np.minimum(wanted, limit)

        region = np.maximum(region, _SMALLEST_REGION, dtype=np.float64)
        factors = wanted / region
        is_given = factors != 0
        if mode == "not_smaller":
            factor = factors.max(axis=1, keepdims=True)
        elif mode == "not_larger":
            factor = factors.min(axis=1, keepdims=True, where=is_given, initial=np.inf)
        elif mode == "default":
            given_count = np.maximum(is_given.sum(axis=1, keepdims=True), 1)
            factor = factors.prod(axis=1, keepdims=True, where=is_given) ** (1 / given_count)
        else:
            factor = np.ones((1, 1))
        if not is_given.all():
            factor = np.where(is_given.any(axis=1, keepdims=True), factor, 1)
        if mode in ("default", "stretch"):
            exact = np.where(is_given, wanted, factor * region)
            return (exact if limit is None else np.minimum(exact, limit)).astype(np.float32)
        if limit is not None:
            factor = np.minimum(factor, (limit / region).min(axis=1, keepdims=True))
        return (factor * region).astype(np.float32)


class RandomResizedCrop(Resampling, RandomWindow, name="random_resized_crop"):
    """Resizes a window of random area and aspect ratio. All frames of a sequence share it."""

    inputs = (Input("input", "Images or frames.", _PLANAR),)

    size = option(kinds.list_of(kinds.at_least(1)), REQUIRED, "The output's (H, W), or one side.")

    def validate(self) -> None:
        super().validate()
        self._size = _for_each_axis("size", np.array([self.size], np.float32), 2)
        require(self._size <= _LARGEST_SIZE, lambda _: f"cannot resize to {self.size}")

    def plan(self, images: Value) -> Value:
        start, extent = self.random_window(np.maximum(_spatial_sizes(images), 1))
        return self.resample(
            images, start.astype(np.float32), extent.astype(np.float32), self._size, False
        )

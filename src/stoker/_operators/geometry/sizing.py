"""From the sizes and regions that users ask for to those that are resampled."""

from collections.abc import Callable

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.errors import of_sample, require
from stoker._core.schema import option, per_sample
from stoker._operators.geometry.resampling import Resampling

LARGEST_SIZE = 2**24  # float32 positions cannot tell pixels apart beyond this
_FARTHEST_REGION = 1000  # in sizes of the input; filters grow with the region
_ORIGIN = np.zeros((1, 1), np.float32)
_SMALLEST_SIZE = np.float32(1 / _FARTHEST_REGION)  # rounding it up to a pixel widens the region
_SMALLEST_REGION = np.float32(1e-3)


def nearest_whole(sizes: Array) -> Array:
    return np.floor(sizes + np.float32(0.5))


def for_each_axis(name: str, values: Array, count: int) -> Array:
    if values.shape[-1] not in (1, count):
        raise ValueError(f"`{name}` has {values.shape[-1]} values for {count} spatial axes")
    return values


class Sizing(Resampling):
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
    roi_start = per_sample(
        kinds.FLOATS, None, "Where the region begins, on each axis that is resized."
    )
    roi_end = per_sample(kinds.FLOATS, None, "Where it ends. An end before the start flips.")
    roi_relative = option(kinds.BOOL, False, "The region is in fractions of the size, not pixels.")

    def validate(self) -> None:
        super().validate()
        self.require_together("roi_start", "roi_end")
        if self.max_size is not None and not min(self.max_size, default=0) > 0:
            raise ValueError(f"`max_size` must be positive, got {self.max_size}")

    def for_each_axis(self, name: str, values: Array, others: Array) -> Array:
        """An argument for all axes. `others` has the values for those that it leaves out."""
        return for_each_axis(name, values, others.shape[1])

    def region(self, sizes: Array) -> tuple[Array, Array]:
        """The region's start and its signed length."""
        if self.roi_start is None or self.roi_end is None:
            return _ORIGIN, sizes
        unit = sizes if self.roi_relative else np.ones_like(sizes)
        whole = np.ones_like(sizes) if self.roi_relative else sizes
        start = self.for_each_axis("roi_start", self.roi_start, np.zeros_like(sizes)) * unit
        end = self.for_each_axis("roi_end", self.roi_end, whole) * unit
        require(
            np.maximum(np.abs(start), np.abs(end)) <= _FARTHEST_REGION * np.maximum(sizes, 1),
            lambda i: f"the region from {start[i]} to {end[i]} is far outside the sample",
        )
        span = end - start
        widened = np.copysign(np.maximum(np.abs(span), _SMALLEST_REGION), span)
        return start + (span - widened) / 2, widened

    def mapping(
        self,
        start: Array,
        span: Array,
        wanted: Array,
        mode: str,
        rounding: Callable[[Array], Array] = nearest_whole,
        alignment: Array | float = 0.5,
    ) -> tuple[Array, Array, Array]:
        """The region that flipping and rounding leave, and the output's size."""
        exact = self._fitted(np.abs(wanted), np.abs(span), mode)
        require(exact <= LARGEST_SIZE, lambda i: f"cannot resize to {of_sample(exact, i)}")
        whole = np.maximum(rounding(exact), 1)
        if (is_flipped := wanted < 0).any():
            start = np.where(is_flipped, start + span, start)
            span = np.where(is_flipped, -span, span)
        if self.subpixel_scale:
            unrounded = np.where(exact > 0, np.maximum(exact, _SMALLEST_SIZE), whole)
            adjusted = span * (whole / unrounded.astype(np.float64))
            start = (start + (span - adjusted) * alignment).astype(np.float32)
            span = adjusted.astype(np.float32)
        return start, span, whole

    def _fitted(self, wanted: Array, region: Array, mode: str) -> Array:
        """The output's size before rounding."""
        limit = None
        if self.max_size is not None:
            limits = np.array([self.max_size], np.float32)
            limit = self.for_each_axis("max_size", limits, np.full_like(region, np.inf))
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

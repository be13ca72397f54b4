"""Random windows, as numbers for `slice`."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import of_sample, require
from stoker._core.operator import Seeded
from stoker._core.schema import REQUIRED, Input, Needs, per_sample
from stoker._operators.geometry.windows import RandomWindow

_FARTHEST = 2**52  # sums of these stay exact


class RandomCropGenerator(RandomWindow, name="random_crop_generator"):
    """Draws the window of `random_resized_crop`, and returns its (y, x) and (H, W) as INT32."""

    devices = ("cpu",)
    inputs = (Input("shape", "An image's (H, W) or (H, W, C).", needs=Needs.DATA),)

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, shapes: Batch) -> tuple[Value, ...]:
        values = shapes.array()
        if values.dtype.kind not in "iu" or values.shape[1:] not in ((2,), (3,)):
            raise ValueError(
                f"a shape must be 2 or 3 integers, got {values.dtype} of shape "
                f"{list(values.shape[1:])}"
            )
        sizes = values[:, :2]
        require(
            (sizes > 0) & (sizes < 2**31),
            lambda i: f"H and W must be positive and fit in 32 bits, got {values[i].tolist()}",
        )
        return tuple(Batch.of_array(part.astype(np.int32)) for part in self.random_window(sizes))


class ROIRandomCrop(Seeded, name="roi_random_crop"):
    """Places a window at random so that it holds as much of a region as it can.

    Returns the window's start, as INT64. Given the input or its shape, the window stays inside it.
    """

    devices = ("cpu",)
    inputs = (
        Input(
            "input", "Its first axes take the place of `in_shape`.", needs=Needs.FORM, optional=True
        ),
    )

    crop_shape = per_sample(kinds.INTS, REQUIRED, "The window's shape.")
    roi_start = per_sample(kinds.INTS, REQUIRED, "The region's start.")
    roi_end = per_sample(kinds.INTS, None, "The region's end, which is just outside it.")
    roi_shape = per_sample(kinds.INTS, None, "The region's shape, in place of `roi_end`.")
    in_shape = per_sample(kinds.INTS, None, "The shape that the window must stay inside.")

    def validate(self) -> None:
        self.forbid_together("roi_end", "roi_shape")
        if not self.given & {"roi_end", "roi_shape"}:
            raise TypeError("`roi_end` or `roi_shape` is required")
        if self.input_count and "in_shape" in self.given:
            raise ValueError("`in_shape` and an input cannot be given together")

    def plan(self, *data: Value) -> Batch:
        crop, start = self._checked("crop_shape"), self._checked("roi_start")
        if self.roi_end is None:
            end = start + self._checked("roi_shape")
        else:
            end = self._checked("roi_end")
        require(crop >= 0, lambda i: f"`crop_shape` must not be negative, got {of_sample(crop, i)}")

        def region(sample: int) -> str:
            return f"the region from {of_sample(start, sample)} to {of_sample(end, sample)}"

        require(start <= end, lambda i: f"{region(i)} ends before it starts")
        low, high = np.minimum(start, end - crop), np.maximum(start, end - crop)
        if data or self.in_shape is not None:
            shape = (
                self._checked("input", data[0].shapes[:, : crop.shape[1]])
                if data
                else self._checked("in_shape")
            )
            require(
                (start >= 0) & (end <= shape),
                lambda i: f"{region(i)} does not fit in the shape {of_sample(shape, i)}",
            )
            require(
                crop <= shape,
                lambda i: (
                    f"a window of {of_sample(crop, i)} does not fit in the shape "
                    f"{of_sample(shape, i)}"
                ),
            )
            low, high = np.maximum(low, 0), np.minimum(high, shape - crop)
        steps = self.streams().uniform(crop.shape[1]) * (high - low + 1)
        return Batch.of_array(low + steps.astype(np.int64))

    def _checked(self, name: str, given: Array | None = None) -> Array:
        values: Array = getattr(self, name) if given is None else given
        if values.shape[1] != (ndim := self.crop_shape.shape[1]):
            raise ValueError(f"`crop_shape` has {ndim} axes, but `{name}` has {values.shape[1]}")
        require(
            (values > -_FARTHEST) & (values < _FARTHEST),
            lambda i: f"`{name}` is too large: {of_sample(values, i)}",
        )
        return values

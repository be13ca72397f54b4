"""Cropping, alone or with mirroring and normalisation."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Array, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import require
from stoker._core.schema import Input, option, per_sample
from stoker._operators.geometry.windows import FixedWindow, require_inside
from stoker._plans.copy import Copy
from stoker._plans.gather import Scaling
from stoker._plans.plan import Window

_LAYOUTS = ("HWC", "CHW", "DHWC", "CDHW", "FHWC", "FCHW", "CFHW", "FDHWC", "FCDHW", "CFDHW")


class _Cropping(FixedWindow):
    inputs = (Input("input", "Images, frames or volumes.", _LAYOUTS),)

    out_of_bounds_policy = option(
        kinds.one_of("error", "pad", "constant", "trim_to_shape"),
        "error",
        "For a window that does not fit: fail, fill the rest ('pad' or 'constant'), or shrink it.",
    )
    fill_values = option(kinds.FLOATS, 0.0, "The output's padding: one value, or one a channel.")

    @property
    def pads(self) -> bool:
        return self.out_of_bounds_policy in ("pad", "constant")

    def bounded_window(self, images: Value) -> Window | None:
        window = self.window(images.shapes, images.layout)
        if window is None or self.pads:
            return window
        if self.out_of_bounds_policy == "trim_to_shape":
            return window.clipped(images.shapes)
        require_inside(window, images.shapes, "; see `out_of_bounds_policy`")
        return window

    def fill(self, images: Value) -> Array | None:
        if not self.pads:
            return None
        return _one_for_each_channel("fill_values", np.array(self.fill_values, np.float32), images)


def _one_for_each_channel(name: str, values: Array, images: Value) -> Array:
    count = values.shape[-1]
    if count != 1:
        channels = images.shapes[:, images.layout.index("C")]
        require(
            channels == count, lambda i: f"`{name}` has {count} values for {channels[i]} channels"
        )
    return values


class Crop(_Cropping, name="crop"):
    """Cuts a window of a given size from images, frames or volumes."""

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    def plan(self, images: Value) -> Value:
        window = self.bounded_window(images)
        return Copy(images, window=window, fill=self.fill(images), dtype=self.dtype)


class CropMirrorNormalize(_Cropping, name="crop_mirror_normalize"):
    """Crops, mirrors, computes `(input - mean) / std * scale + shift`, and changes the layout.

    Without a window's size, the whole image is kept.
    """

    mirror = per_sample(kinds.BOOL, False, "Reverse the W axis.")
    mean = per_sample(kinds.FLOATS, 0.0, "One value, or one for each channel.")
    std = per_sample(kinds.FLOATS, 1.0, "One value, or one for each channel.")
    scale = option(kinds.FLOAT, 1.0, "Multiplies the normalised value.")
    shift = option(kinds.FLOAT, 0.0, "Is added last.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type.")
    output_layout = option(kinds.TEXT, "CHW", "An order of the input's axes; empty keeps theirs.")
    pad_output = option(
        kinds.BOOL,
        False,
        "Add channels up to a power of two. They hold zero, unless the policy is to pad.",
    )

    def validate(self) -> None:
        super().validate()
        self._constant_scaling = None
        if self.is_constant("mean") and self.is_constant("std"):
            self._constant_scaling = self._scaling()

    def plan(self, images: Value) -> Value:
        layout = self.output_layout or images.layout
        if sorted(layout) != sorted(images.layout):
            raise ValueError(
                f"`output_layout` is {layout}, which is no order of the input's {images.layout}"
            )
        window, fill = self.bounded_window(images), self.fill(images)
        scaling = self._constant_scaling or self._scaling()
        _one_for_each_channel("mean` or `std", scaling.shift, images)
        if self.pad_output:
            window, fill, scaling = _with_more_channels(images, window, fill, scaling)
        return Copy(
            images,
            window=window,
            fill=fill,
            flips={"W": self.mirror} if "mirror" in self.given else None,
            scaling=scaling,
            dtype=self.dtype,
            layout=layout,
        )

    def _scaling(self) -> Scaling:
        means, deviations = self.mean.shape[1], self.std.shape[1]
        if 0 in (means, deviations) or (means != deviations and 1 not in (means, deviations)):
            raise ValueError(f"`mean` has {means} values and `std` has {deviations}")
        require(self.std != 0, lambda _: "`std` must not be zero")
        factor = self.scale / self.std.astype(np.float64)
        return Scaling(
            factor.astype(np.float32), (self.shift - self.mean * factor).astype(np.float32)
        )


def _with_more_channels(
    images: Value, window: Window | None, fill: Array | None, scaling: Scaling
) -> tuple[Window, Array, Scaling]:
    start, extent = window or Window.whole(images.shapes)
    axis, extent = images.layout.index("C"), extent.copy()
    extent[:, axis] = 2 ** np.ceil(np.log2(np.maximum(extent[:, axis], 1)))

    def widened(values: Array) -> Array:
        if values.shape[-1] == 1:
            return values
        more = np.zeros((*values.shape[:-1], extent[0, axis] - values.shape[-1]), values.dtype)
        return np.concatenate([values, more], axis=-1)

    fill = np.zeros(1) if fill is None else widened(fill)
    return Window(start, extent), fill, Scaling(widened(scaling.scale), widened(scaling.shift))

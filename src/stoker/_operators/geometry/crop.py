"""Cropping and mirroring, alone or with normalisation."""

from typing import Any

import numpy as np

from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.take.plan import BORDERS, FILLING_BORDERS, Take
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.schema import Input, option, per_sample
from stoker._operators.geometry.windows import FixedWindow, require_inside

_LAYOUTS = ("HWC", "CHW", "DHWC", "CDHW", "FHWC", "FCHW", "CFHW", "FDHWC", "FCDHW", "CFDHW")

_FLIP_LAYOUTS = ("HWC", "CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC", "FCDHW")


class Bordered(Operator):
    """The base of operators with a policy for windows that reach outside the sample."""

    out_of_bounds_policy = option(
        argtypes.any_case("error", "trim_to_shape", *FILLING_BORDERS, *BORDERS),
        "error",
        "For a window that does not fit: fail, fill the rest ('pad' or 'constant'), shrink it, or "
        "continue the sample: abc gives aa|abc for 'edge' and 'clamp', ba|abc for 'reflect' and "
        "'reflect_1001', cb|abc for 'reflect_101', and bc|abc for 'wrap'.",
    )
    fill_values = option(
        argtypes.FLOATS,
        0.0,
        "The output's padding: one value, or one a channel; truncated for an integer type.",
    )

    def bounded(self, window: Window | None, images: Value) -> Window | None:
        if window is not None and self.out_of_bounds_policy == "trim_to_shape":
            return window.clipped(images.shapes)
        if window is not None and self.out_of_bounds_policy == "error":
            require_inside(window, images.shapes, "; see `out_of_bounds_policy`")
        return window

    def copy(self, images: Value, window: Window | None, **write: Any) -> Copy:
        policy = self.out_of_bounds_policy
        if policy in FILLING_BORDERS:
            shapes = images.shapes if window is None else window.extent
            fill = np.array(self.fill_values, np.float32)
            _require_channels("`fill_values`", fill, shapes, images.layout)
            write["fill"] = fill if (write["dtype"] or images.dtype).kind == "f" else np.trunc(fill)
        elif policy in BORDERS and window is not None:
            start, extent = window.start, window.extent.copy()
            if write.get("fill") is not None:  # channels that are added still hold that
                axis = images.layout.index("C")
                extent[:, axis] = images.shapes[:, axis]
            images, window = (
                Take(images, Window(start, extent), policy),
                Window.whole(window.extent),
            )
        return Copy(images, window=window, **write)


class _Cropping(FixedWindow, Bordered):
    inputs = (Input("input", "Images, frames or volumes.", _LAYOUTS),)

    def bounded_window(self, images: Value) -> Window | None:
        return self.bounded(self.window(images.shapes, images.layout), images)


def _require_channels(name: str, values: Array, shapes: Array, layout: str) -> None:
    if (count := values.shape[-1]) != 1:
        if "C" not in layout:
            raise ValueError(f"{name} has {count} values, but the layout {layout!r} has no C")
        channels = shapes[:, layout.index("C")]
        require(
            channels == count, lambda i: f"{name} has {count} values for {channels[i]} channels"
        )


class Crop(_Cropping, name="crop"):
    """Cuts a window of a given size from images, frames or volumes."""

    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    def plan(self, images: Value) -> Value:
        return self.copy(images, self.bounded_window(images), dtype=self.dtype)


class CropMirrorNormalize(_Cropping, name="crop_mirror_normalize"):
    """Crops, mirrors, computes `(input - mean) / std * scale + shift`, and changes the layout.

    Without a window's size, the whole image is kept.
    """

    mirror = per_sample(argtypes.BOOL, False, "Reverse the W axis.")
    mean = per_sample(argtypes.FLOATS, 0.0, "One value, or one for each channel.")
    std = per_sample(argtypes.FLOATS, 1.0, "One value, or one for each channel.")
    scale = option(argtypes.FLOAT, 1.0, "Multiplies the normalised value.")
    shift = option(argtypes.FLOAT, 0.0, "Is added last.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type.")
    output_layout = option(
        argtypes.TEXT, "CHW", "An order of the input's axes; empty keeps theirs."
    )
    pad_output = option(
        argtypes.BOOL,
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
        window = self.bounded_window(images)
        scaling = self._constant_scaling or self._scaling()
        _require_channels("`mean` or `std`", scaling.shift, images.shapes, images.layout)
        if self.pad_output:
            window, scaling = _with_more_channels(images, window, scaling)
        return self.copy(
            images,
            window,
            fill=np.zeros(1) if self.pad_output else None,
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
    images: Value, window: Window | None, scaling: Scaling
) -> tuple[Window, Scaling]:
    start, extent = window or Window.whole(images.shapes)
    axis, extent = images.layout.index("C"), extent.copy()
    extent[:, axis] = 2 ** np.ceil(np.log2(np.maximum(extent[:, axis], 1)))

    def widened(values: Array) -> Array:
        if values.shape[-1] == 1:
            return values
        more = np.zeros((*values.shape[:-1], extent[0, axis] - values.shape[-1]), values.dtype)
        return np.concatenate([values, more], axis=-1)

    return Window(start, extent), Scaling(widened(scaling.scale), widened(scaling.shift))


class Flip(Operator, name="flip"):
    """Reverses images, frames or volumes along their spatial axes."""

    inputs = (Input("input", "Images, frames or volumes.", _FLIP_LAYOUTS),)

    horizontal = per_sample(argtypes.BOOL, True, "Reverse the W axis.")
    vertical = per_sample(argtypes.BOOL, False, "Reverse the H axis.")
    depthwise = per_sample(argtypes.BOOL, False, "Reverse the D axis, if there is one.")

    def plan(self, images: Value) -> Value:
        return Copy(images, flips={"W": self.horizontal, "H": self.vertical, "D": self.depthwise})

"""Hue and saturation, as a rotation and a scaling about the grey axis of the YIQ colour space."""

from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType, DALIImageType
from stoker._core.operator import Operator
from stoker._core.schema import Argument, Input, option, per_frame
from stoker._operators.checks import require_channels, require_finite
from stoker._operators.colour.matrices import FROM_RGB, TO_RGB, mixed

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_ONE, _ZERO = np.ones(1), np.zeros(1)


def _parts() -> Array:
    """Every twist is a weighted sum of these: grey, colour, colour turned a quarter, an offset."""
    in_yiq = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]])
    parts = np.zeros((4, 3, 4))
    parts[:3, :, :3], parts[3, :, 3] = np.linalg.inv(_TO_YIQ) @ in_yiq @ _TO_YIQ, 1
    return parts


_PARTS = _parts()


def _hue() -> Argument[Array]:
    return per_frame(kinds.FLOAT, 0.0, "The angle to turn the hue by, in degrees.")


def _saturation() -> Argument[Array]:
    return per_frame(kinds.FLOAT, 1.0, "The factor for the saturation; 0 gives grey.")


class _Twist(Operator):
    inputs = (Input("input", "Pixels with three channels.", ("HWC", "FHWC", "DHWC")),)

    dtype: Argument[Any] = option(
        kinds.ELEMENT_TYPE, None, "The output's type; by default, the input's."
    )

    def twisted(
        self,
        images: Value,
        hue: Array = _ZERO,
        saturation: Array = _ONE,
        gain: Array = _ONE,
        offset: Array = _ZERO,
        space: DALIImageType = DALIImageType.RGB,
    ) -> Value:
        require_channels(images, 3)
        require_finite(hue=hue, saturation=saturation)
        angle, colour = np.radians(hue, dtype=np.float64), gain * saturation
        weights = np.empty((4, max(map(len, (angle, colour, offset))), 1, 1))
        columns = weights[..., 0, 0]
        columns[0], columns[3] = gain, offset
        columns[1], columns[2] = colour * np.cos(angle), colour * np.sin(angle)
        matrices = (weights * _PARTS[:, None]).sum(axis=0)
        if space in (DALIImageType.BGR, DALIImageType.YCbCr):
            matrices = FROM_RGB[space][:3, :3] @ matrices @ TO_RGB[space]
            matrices[..., 3] += FROM_RGB[space][:3, 3]
        return mixed(images, matrices, images.dtype if self.dtype is None else self.dtype)


class Hsv(_Twist, name="hsv"):
    """Changes the hue, saturation and value of RGB images, by a linear map."""

    hue = _hue()
    saturation = _saturation()
    value = per_frame(kinds.FLOAT, 1.0, "The factor for all channels.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.UINT8, "The output's type.")

    def plan(self, images: Value) -> Value:
        require_finite(value=self.value)
        return self.twisted(images, self.hue, self.saturation, self.value * _ONE)


class _TwistInSpace(_Twist):
    image_type = option(
        kinds.IMAGE_TYPE,
        DALIImageType.RGB,
        "The colour space of the input and the output: RGB, BGR, or YCbCr in 8-bit levels.",
    )

    def validate(self) -> None:
        if self.image_type is DALIImageType.GRAY:
            raise ValueError("`image_type` must have three channels, got GRAY")


class Hue(_TwistInSpace, name="hue"):
    """Turns the hue."""

    hue = _hue()

    def plan(self, images: Value) -> Value:
        return self.twisted(images, hue=self.hue, space=self.image_type)


class Saturation(_TwistInSpace, name="saturation"):
    """Scales the saturation."""

    saturation = _saturation()

    def plan(self, images: Value) -> Value:
        return self.twisted(images, saturation=self.saturation, space=self.image_type)


class ColorTwist(_TwistInSpace, name="color_twist"):
    """Changes hue, saturation, contrast and then brightness, without rounding in between."""

    hue = _hue()
    saturation = _saturation()
    contrast = per_frame(
        kinds.FLOAT, 1.0, "The factor for the distance from grey: 128, or 0.5 for a real input."
    )
    brightness = per_frame(kinds.FLOAT, 1.0, "The factor for all channels.")

    def plan(self, images: Value) -> Value:
        require_finite(contrast=self.contrast, brightness=self.brightness)
        gain = np.multiply(self.brightness, self.contrast, dtype=np.float64)
        offset = (self.brightness - gain) * (0.5 if images.dtype.kind == "f" else 128)
        return self.twisted(images, self.hue, self.saturation, gain, offset, self.image_type)

"""Affine maps of colours: brightness, contrast, hue, saturation and colour spaces."""

from typing import Any

import numpy as np

from stoker._compute.pointwise.plan import MATRIX, MIX_COLOURS_KERNEL, RegionPlan, setting_rows
from stoker._compute.recolour.plan import RECOLOUR_KERNEL
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType, DALIImageType
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Argument, Input, option, per_frame
from stoker._operators.checks import require_channels, require_finite, require_type

_LUMA = np.array([0.299, 0.587, 0.114])

_ONE, _ZERO = np.ones(1), np.zeros(1)

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])


def _affine(linear: Array, offsets: Array | float = 0) -> Array:
    """Returns an affine colour map as a 4 by 4 matrix."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, offsets
    return matrix


def _ycbcr() -> Array:
    """Returns the matrix from RGB to ITU-R BT.601 YCbCr, in its limited range."""
    blue, red = ((np.eye(3)[channel] - _LUMA) / (1 - _LUMA[channel]) for channel in (2, 0))
    return _affine(np.array([219 * _LUMA, 112 * blue, 112 * red]) / 255, np.array([16, 128, 128]))


FROM_RGB = {
    DALIImageType.RGB: np.eye(4),
    DALIImageType.BGR: _affine(np.eye(3)[::-1]),
    DALIImageType.YCbCr: _ycbcr(),
    DALIImageType.GRAY: _affine(_LUMA),
}
TO_RGB = {
    space: _affine(np.eye(3)[0]) if space is DALIImageType.GRAY else np.linalg.inv(matrix)
    for space, matrix in FROM_RGB.items()
}


def mixed(images: Value, matrices: Array, dtype: DType, shapes: Array | None = None) -> RegionPlan:
    """Returns the images with a colour matrix applied.

    `matrices` is (samples or 1, 3, 4): for each channel, three weights and an offset.
    """
    with np.errstate(over="ignore"):
        setting = setting_rows(MATRIX, weights=matrices)
    return RegionPlan(
        MIX_COLOURS_KERNEL, images, setting, has_channels=True, dtype=dtype, shapes=shapes
    )


def scaled(images: Value, factors: Array, offsets: Array, dtype: DType) -> RegionPlan:
    """Returns `images * factors + offsets`, alike for any number of channels."""
    setting = np.zeros(max(len(factors), len(offsets)), MATRIX)
    with np.errstate(over="ignore"):
        setting["weights"][:, 0, 0], setting["weights"][:, 0, 3] = factors, offsets
    return RegionPlan(MIX_COLOURS_KERNEL, images, setting, has_channels=False, dtype=dtype)


def _white(dtype: DType) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


class _Levels(Operator):
    """The base of operators that scale and shift every element. Subclasses chain by `super()`."""

    inputs = (Input("input", "Images, frames or volumes.", ("FHWC", "DHWC", "HWC")),)

    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    kernels = MIX_COLOURS_KERNEL, RECOLOUR_KERNEL

    def factor_and_offset(self, source: DType, target: DType) -> tuple[Array, Array]:
        """Returns each sample's factor and offset."""
        return _ONE, _ZERO

    def plan(self, images: Value) -> Value:
        dtype = images.dtype if self.dtype is None else self.dtype
        return scaled(images, *self.factor_and_offset(images.dtype, dtype), dtype)


class Brightness(_Levels, name="brightness"):
    """Computes `brightness * input + brightness_shift * white`.

    White is the largest value of an integer output type, or 1 for reals.
    """

    brightness = per_frame(argtypes.FLOAT, 1.0, "The factor.")
    brightness_shift = per_frame(argtypes.FLOAT, 0.0, "What to add, as a fraction of white.")

    def factor_and_offset(self, source: DType, target: DType) -> tuple[Array, Array]:
        require_finite(brightness=self.brightness, brightness_shift=self.brightness_shift)
        factor, offset = super().factor_and_offset(source, target)
        shift = self.brightness_shift * np.float64(_white(target))
        return self.brightness * factor, self.brightness * offset + shift


class Contrast(_Levels, name="contrast"):
    """Computes `contrast_center + contrast * (input - contrast_center)`."""

    contrast = per_frame(argtypes.FLOAT, 1.0, "The factor; 0 gives an even grey.")
    contrast_center = per_frame(
        argtypes.FLOAT,
        None,
        "The level that stays as it is. By default, half of the positive range of an integer "
        "input type, such as 128, or 0.5 for reals.",
    )

    def factor_and_offset(self, source: DType, target: DType) -> tuple[Array, Array]:
        centre = self.contrast_center
        if centre is None:
            centre = _ONE * (_white(source) + (source.kind in "iu")) / 2
        require_finite(contrast=self.contrast, contrast_center=centre)
        factor = self.contrast * _ONE
        return factor, centre * (1 - factor)


class BrightnessContrast(Brightness, Contrast, name="brightness_contrast"):
    """Applies `contrast` and then `brightness`, without rounding in between."""


def _channels(space: DALIImageType) -> int:
    return 1 if space is DALIImageType.GRAY else 3


class ColorSpaceConversion(Operator, name="color_space_conversion"):
    """Converts between RGB, BGR, GRAY and YCbCr, which is BT.601's with its limited range."""

    inputs = (Input("input", "Pixels of uint8.", ("FDHWC", "FHWC", "DHWC", "HWC")),)

    image_type = option(argtypes.IMAGE_TYPE, REQUIRED, "The input's colour space.")
    output_type = option(argtypes.IMAGE_TYPE, REQUIRED, "The output's colour space.")

    def validate(self) -> None:
        if DALIImageType.ANY_DATA in (self.image_type, self.output_type):
            raise ValueError("`image_type` and `output_type` must be colour spaces, got ANY_DATA")

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        require_channels(images, _channels(self.image_type))
        shapes = images.shapes.copy()
        shapes[:, -1] = _channels(self.output_type)
        matrix = FROM_RGB[self.output_type] @ TO_RGB[self.image_type]
        return mixed(images, matrix[None, :3], images.dtype, shapes)


def _parts() -> Array:
    """Returns the four matrices that every twist is a weighted sum of.

    They are grey, colour, colour turned by 90 degrees, and an offset.
    """
    in_yiq = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]])
    parts = np.zeros((4, 3, 4))
    parts[:3, :, :3], parts[3, :, 3] = np.linalg.inv(_TO_YIQ) @ in_yiq @ _TO_YIQ, 1
    return parts


_PARTS = _parts()


def _hue() -> Argument[Array]:
    return per_frame(argtypes.FLOAT, 0.0, "The angle to turn the hue by, in degrees.")


def _saturation() -> Argument[Array]:
    return per_frame(argtypes.FLOAT, 1.0, "The factor for the saturation; 0 gives grey.")


class _Twist(Operator):
    """The base of operators that change hue and saturation, by one matrix in YIQ space."""

    inputs = (Input("input", "Pixels with three channels.", ("HWC", "FHWC", "DHWC")),)

    dtype: Argument[Any] = option(
        argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's."
    )

    kernels = MIX_COLOURS_KERNEL, RECOLOUR_KERNEL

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
    value = per_frame(argtypes.FLOAT, 1.0, "The factor for all channels.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.UINT8, "The output's type.")

    def plan(self, images: Value) -> Value:
        require_finite(value=self.value)
        return self.twisted(images, self.hue, self.saturation, self.value * _ONE)


class _TwistInSpace(_Twist):
    image_type = option(
        argtypes.IMAGE_TYPE,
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
        argtypes.FLOAT, 1.0, "The factor for the distance from grey: 128, or 0.5 for a real input."
    )
    brightness = per_frame(argtypes.FLOAT, 1.0, "The factor for all channels.")

    def plan(self, images: Value) -> Value:
        require_finite(contrast=self.contrast, brightness=self.brightness)
        gain = np.multiply(self.brightness, self.contrast, dtype=np.float64)
        offset = (self.brightness - gain) * (0.5 if images.dtype.kind == "f" else 128)
        return self.twisted(images, self.hue, self.saturation, gain, offset, self.image_type)

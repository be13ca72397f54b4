"""The augmentations of the published schemes, each with its usual range of magnitudes."""

from typing import Any

import numpy as np

from stoker import fn, math, types
from stoker._core.arrays import Array
from stoker._graph.nodes import DataNode
from stoker.auto_aug.core import augmentation

__all__ = [
    "auto_contrast",
    "brightness",
    "color",
    "contrast",
    "equalize",
    "identity",
    "invert",
    "poster_mask_uint8",
    "posterize",
    "rotate",
    "sharpness",
    "sharpness_kernel",
    "sharpness_kernel_shifted",
    "shear_x",
    "shear_y",
    "shift_enhance_range",
    "solarize",
    "solarize_add",
    "solarize_add_shift",
    "translate_x",
    "translate_x_no_shape",
    "translate_y",
    "translate_y_no_shape",
    "warp_x_param",
    "warp_y_param",
]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WHITE = np.uint8(255)


def warp_x_param(magnitude: float) -> list[float]:
    return [float(magnitude), 0.0]


def warp_y_param(magnitude: float) -> list[float]:
    return [0.0, float(magnitude)]


def shift_enhance_range(magnitude: float) -> float:
    """Returns the factor for a magnitude: 1 + magnitude, since a factor of one changes nothing."""
    return 1 + magnitude


def sharpness_kernel(magnitude: float) -> Array:
    """Returns the filter that moves away from a smoothed image by `magnitude`."""
    unit = np.pad(np.ones((1, 1), np.float32), 1)
    return (unit + magnitude * (unit - (1 + 4 * unit) / 13)).astype(np.float32)


def sharpness_kernel_shifted(magnitude: float) -> Array:
    """Returns `sharpness_kernel(magnitude - 1)`, so that one means no change."""
    return sharpness_kernel(magnitude - 1)


def poster_mask_uint8(magnitude: float) -> Array:
    """Returns the mask that keeps that many of the highest bits, and at least one."""
    bits = min(max(int(np.round(magnitude)), 1), 8)
    return np.array(0xFF00 >> bits & 0xFF, np.uint8)


def solarize_add_shift(magnitude: float) -> np.uint8:
    if not 0 <= magnitude < 128:
        raise ValueError(f"the shift of solarize_add must be from 0 to 127, got {magnitude}")
    return np.uint8(magnitude)


def _warped(data: DataNode, matrix: DataNode, fill_value: Any, interp_type: Any) -> DataNode:
    return fn.warp_affine(
        data, matrix=matrix, fill_value=fill_value, interp_type=interp_type, inverse_map=False
    )


def _shear(data: DataNode, shear: DataNode, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shears about the top left corner."""
    return _warped(data, fn.transforms.shear(shear=shear), fill_value, interp_type)


def _shift(data: DataNode, offset: DataNode, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Moves by pixels."""
    return _warped(data, fn.transforms.translation(offset=offset), fill_value, interp_type)


def _shift_x(
    data: DataNode, rel_offset: DataNode, shape: Any, fill_value: Any = 128, interp_type: Any = None
) -> DataNode:
    """Moves by a share of the width in `shape`, which is (H, W)."""
    return _shift(data, rel_offset * shape[1], fill_value, interp_type)


def _shift_y(
    data: DataNode, rel_offset: DataNode, shape: Any, fill_value: Any = 128, interp_type: Any = None
) -> DataNode:
    """Moves by a share of the height in `shape`, which is (H, W)."""
    return _shift(data, rel_offset * shape[0], fill_value, interp_type)


_along_x = augmentation(randomly_negate=True, mag_to_param=warp_x_param)
_along_y = augmentation(randomly_negate=True, mag_to_param=warp_y_param)
_enhancing = augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range
)

shear_x = _along_x(_shear).augmentation((0, 0.3), name="shear_x")
shear_y = _along_y(_shear).augmentation((0, 0.3), name="shear_y")
translate_x = _along_x(_shift_x).augmentation((0.0, 1.0), name="translate_x")
translate_y = _along_y(_shift_y).augmentation((0.0, 1.0), name="translate_y")
translate_x_no_shape = _along_x(_shift).augmentation((0, 250), name="translate_x")
translate_y_no_shape = _along_y(_shift).augmentation((0, 250), name="translate_y")


@augmentation(mag_range=(0, 30), randomly_negate=True)
def rotate(
    data: DataNode,
    angle: DataNode,
    fill_value: Any = 128,
    interp_type: Any = None,
    rotate_keep_size: bool = True,
) -> DataNode:
    """Turns about the centre, by degrees."""
    return fn.rotate(
        data,
        angle=angle,
        fill_value=fill_value,
        interp_type=interp_type,
        keep_size=rotate_keep_size,
    )


@_enhancing
def brightness(data: DataNode, parameter: DataNode) -> DataNode:
    """Multiplies by a factor."""
    return fn.brightness(data, brightness=parameter)


@_enhancing
def contrast(data: DataNode, parameter: DataNode) -> DataNode:
    """Scales the distance from each frame's mean grey."""
    means = fn.reductions.mean(data, axis_names="HW")
    grey = fn.reductions.sum(means * _LUMA, axis_names="C")
    return fn.contrast(data, contrast=parameter, contrast_center=grey)


@_enhancing
def color(data: DataNode, parameter: DataNode) -> DataNode:
    """Scales the saturation."""
    return fn.saturation(data, saturation=parameter)


@augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel, param_device="auto"
)
def sharpness(data: DataNode, kernel: DataNode) -> DataNode:
    """Sharpens or, for a negative magnitude, smooths."""
    return fn.filter(data, kernel)


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8, param_device="auto")
def posterize(data: DataNode, mask: DataNode) -> DataNode:
    """Clears the low bits."""
    return data & mask


@augmentation(mag_range=(256, 0), param_device="auto")
def solarize(data: DataNode, threshold: DataNode) -> DataNode:
    """Inverts the values from a threshold upwards."""
    return data ^ (data >= threshold) * _WHITE


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift, param_device="auto")
def solarize_add(data: DataNode, shift: DataNode) -> DataNode:
    """Adds to the values below 128."""
    return data + (data < np.uint8(128)) * shift


@augmentation
def invert(data: DataNode, _: None) -> DataNode:
    """Gives the negative."""
    return data ^ _WHITE


@augmentation
def equalize(data: DataNode, _: None) -> DataNode:
    """Flattens each channel's histogram."""
    return fn.equalize(data)


@augmentation
def auto_contrast(data: DataNode, _: None) -> DataNode:
    """Stretches each channel of each frame over the whole range, unless it has only one value."""
    least = fn.reductions.min(data, axis_names="HW", keep_dims=True)
    spread = fn.reductions.max(data, axis_names="HW", keep_dims=True) - least
    is_flat = spread == 0
    factor = 255 / math.max(spread, is_flat * _WHITE)
    return fn.cast((data - least * ~is_flat) * factor, dtype=types.UINT8)


@augmentation
def identity(data: DataNode, _: None) -> DataNode:
    """Changes nothing."""
    return data

"""Albumentations' resizes, crops, pads, flips and warps."""

from typing import Any

import numpy as np

from stoker._compute.resample import plan as resample
from stoker._compute.warp import plan as warp
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._features.transforms.canvas import ARRAYS, Canvas
from stoker._features.transforms.rules.albumentations import (
    ZERO,
    Params,
    Reading,
    Size,
    given_rule,
    replace_active,
    taking,
)
from stoker._features.transforms.table import Untranslatable
from stoker._jit.records import OPENCV_NAMES
from stoker._operators.geometry.sizing import resized_like

# OpenCV's numbers
_NEAREST, _LINEAR, _CUBIC, _AREA, _LANCZOS, _LINEAR_EXACT = range(6)
_BORDERS = dict(enumerate(("constant", "replicate", "reflect", "wrap", "reflect_101")))
_PADDINGS = {"constant": "", "replicate": "edge"}  # where `Canvas.crop` has another name

_RESIZE_FILTERS = {
    _NEAREST: resample.NEAREST,
    _CUBIC: resample.CUBIC,
    _LANCZOS: resample.LANCZOS,
} | dict.fromkeys((_LINEAR, _AREA, _LINEAR_EXACT), resample.LINEAR)
_WARP_FILTERS = {
    _NEAREST: warp.NEAREST_EVEN,
    _LINEAR: warp.LINEAR,
    _CUBIC: warp.CUBIC,
    _AREA: warp.LINEAR,
}
_SIDES = "pad_top", "pad_bottom", "pad_left", "pad_right"
_SIZE, _WINDOW, _IDENTITY = np.array([[64, 64]]), np.array([[0, 0, 64, 64]]), np.eye(3)[None]
_UNTURNED = np.zeros((1, 3), np.int64)


def _known(options: dict[int, Any], name: str, value: int) -> Any:
    if value not in options:
        raise Untranslatable(f"its `{name}` of {value} is not translated")
    return options[value]


def _fill_of(canvas: Canvas, fill: Any, spreads: bool = True) -> list[float]:
    """The library repeats a float for each channel. OpenCV adds zeros to anything else."""
    channels = canvas.form.channels
    if not isinstance(fill, tuple):
        fill = (fill,) * (channels if spreads and isinstance(fill, float) else 1)
    values = np.array((*fill, 0, 0, 0)[:channels], np.float64)
    return list(values if canvas.is_float else values.round().clip(0, 255))


# Cropping and padding


def _window(box: Any, size: Size, top: int = 0, left: int = 0) -> tuple[Params, Size]:
    """`box` is (x, y, x, y) in an image of `size`, which includes the padding `top` and `left`."""
    x, y, right, bottom = map(int, box)
    if not (0 <= x < right <= size[1] and 0 <= y < bottom <= size[0]):
        raise Untranslatable("its window is empty, or leaves the image")
    return {"window": (y - top, x - left, bottom - y, right - x)}, (bottom - y, right - x)


def _read_crop(transform: Any, params: Params, size: Size) -> Reading:
    padding = params.get("pad_params")
    top, bottom, left, right = map(padding.get, _SIDES) if padding else (0, 0, 0, 0)
    padded = size[0] + top + bottom, size[1] + left + right
    return _window(params["crop_coords"], padded, top, left)


def _read_pad(transform: Any, params: Params, size: Size) -> Reading:
    top, bottom, left, right = sides = [params[it] for it in _SIDES]
    if min(sides) < 0 or not all(isinstance(it, int) for it in sides):
        raise Untranslatable("its padding is not a count of pixels")
    size = size[0] + top + bottom, size[1] + left + right
    return {"window": (-top, -left, *size)} if any(sides) else None, size


@given_rule("RandomCrop CenterCrop", _read_crop, "height width pad_if_needed pad_position")
@given_rule("Crop", _read_crop, "x_min y_min x_max y_max pad_if_needed pad_position")
@given_rule("BBoxSafeRandomCrop", _read_crop, "erosion_rate", border_mode=0, fill=0.0)
@given_rule(
    "Pad PadIfNeeded",
    _read_pad,
    "padding min_height min_width pad_height_divisor pad_width_divisor position",
)
def crop(canvas: Canvas, border_mode: int, fill: Any, *, window: Array = _WINDOW) -> None:
    canvas.expect(*ARRAYS)
    border = _known(_BORDERS, "border_mode", border_mode)
    canvas.crop(window[:, :2], window[:, 2:], _PADDINGS.get(border, border), _fill_of(canvas, fill))


# Resizing


def _resizing(transform: Any, old: Size, new: Size, shrinks: bool | None = None) -> Params:
    if min(new) < 1:
        raise Untranslatable("it would resize an image to nothing")
    if shrinks is None:
        shrinks = new[0] < old[0] or new[1] < old[1]
    wants_area = getattr(transform, "area_for_downscale", None) in ("image", "image_mask")
    is_area = transform.interpolation == _AREA or (wants_area and shrinks)
    if is_area and (new[0] - old[0]) * (new[1] - old[1]) < 0:  # OpenCV then takes only two taps
        raise Untranslatable("INTER_AREA would shrink one side of an image and stretch the other")
    return {"size": new, "is_area": is_area}


def _resized(transform: Any, old: Size, new: Size, shrinks: bool | None = None) -> Reading:
    return None if new == old else _resizing(transform, old, new, shrinks), new


def _read_resize(transform: Any, params: Params, size: Size) -> Reading:
    return _resized(transform, size, (transform.height, transform.width))


def _read_max_size(transform: Any, params: Params, size: Size) -> Reading:
    scale = params["scale"]
    height, width = (max(round(side * scale), 1) for side in size)
    return _resized(transform, size, (height, width), scale < 1)


def _read_scale(transform: Any, params: Params, size: Size) -> Reading:
    scale = params["scale"]
    return _resized(transform, size, (int(size[0] * scale), int(size[1] * scale)), scale < 1)


def _read_resized_crop(transform: Any, params: Params, size: Size) -> Reading:
    window, size = _window(params["crop_coords"], size)
    height, width = getattr(transform, "size", None) or (transform.height, transform.width)
    return window | _resizing(transform, size, (height, width)), (height, width)


def _resize(canvas: Canvas, sizes: Array, code: int, is_area: bool) -> None:
    replace_active(canvas, lambda it, rows: resized_like("opencv", it, sizes[rows], code, is_area))


@given_rule("Resize", _read_resize, "area_for_downscale height width")
@given_rule(
    "LongestMaxSize SmallestMaxSize", _read_max_size, "area_for_downscale max_size max_size_hw"
)
@given_rule("RandomScale", _read_scale, "area_for_downscale scale_limit")
def resize(
    canvas: Canvas, interpolation: int, *, size: Array = _SIZE, is_area: Array = ZERO
) -> None:
    canvas.expect(*ARRAYS, needs_bytes=True)
    code = _known(_RESIZE_FILTERS, "interpolation", interpolation)
    canvas.when(is_area == 0, _resize, size, code, False)
    canvas.when(is_area != 0, _resize, size, resample.LINEAR, True)


@given_rule("RandomResizedCrop", _read_resized_crop, "area_for_downscale size scale ratio")
@given_rule(
    "RandomSizedCrop", _read_resized_crop, "area_for_downscale size min_max_height w2h_ratio"
)
@given_rule("RandomSizedBBoxSafeCrop", _read_resized_crop, "erosion_rate height width")
def resized_crop(
    canvas: Canvas, interpolation: int, *, window: Array = _WINDOW, **resizing: Array
) -> None:
    canvas.crop(window[:, :2], window[:, 2:])
    resize(canvas, interpolation, **resizing)


# Flipping and turning


@given_rule("HorizontalFlip", taking(), axis="W")
@given_rule("VerticalFlip", taking(), axis="H")
def flip(canvas: Canvas, axis: str) -> None:
    canvas.expect(*ARRAYS)
    canvas.flip(axis)


# Whether each of D4's elements reverses the source's x, reverses its y, and then swaps the two.
_TURNS = {"e": (0, 0, 0), "r90": (1, 0, 1), "r180": (1, 1, 0), "r270": (0, 1, 1)}
_TURNS |= {"h": (1, 0, 0), "v": (0, 1, 0), "t": (0, 0, 1), "hvt": (1, 1, 1)}


def _turned(element: str, size: Size) -> Reading:
    turn = _TURNS[element]
    return {"turn": turn} if any(turn) else None, size[::-1] if turn[2] else size


@given_rule("Transpose", lambda _, params, size: _turned("t", size))
@given_rule("RandomRotate90", lambda _, params, size: _turned([*_TURNS][params["factor"]], size))
@given_rule("D4 SquareSymmetry", lambda _, params, size: _turned(params["group_element"], size))
def turn_square(canvas: Canvas, *, turn: Array = _UNTURNED) -> None:
    def turned(images: Value, rows: Array) -> Value:
        reverses, swaps, sizes = turn[rows, :2], turn[rows, 2:], images.shapes[:, :2]
        maps = np.zeros((len(rows), 3, 4))
        maps[:, :2, :2] = np.where(swaps[..., None], np.eye(2)[::-1], np.eye(2))
        maps[:, :2, :2] *= 1 - 2 * reverses[..., None]
        maps[:, :2, 3] = reverses * (sizes[:, ::-1] - 1)
        sizes, mapping = np.where(swaps, sizes[:, ::-1], sizes), warp.WarpMap(warp.AFFINE, maps)
        return warp.Warp(images, sizes, mapping, warp.Interpolation(warp.NEAREST))

    canvas.expect(*ARRAYS)
    replace_active(canvas, turned)


# Warping. A matrix maps the source's (x, y, 1) to the output's.


def _warping(matrix: Array, size: Size) -> Reading:
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    if min(size) < 1 or not abs(determinant) > 1e-12:
        raise Untranslatable("its warp would flatten an image")
    return {"matrix": matrix, "size": size}, size


def _read_affine(transform: Any, params: Params, size: Size) -> Reading:
    matrix = params["matrix"]
    # The library then returns its input, whatever size the output should have.
    if abs(matrix[0, 1]) < 1e-7 and np.allclose(matrix, _IDENTITY):
        return None, size
    height, width = map(round, params.get("output_shape", size)[:2])
    return _warping(matrix, (height, width))


def _read_rotation(transform: Any, params: Params, size: Size) -> Reading:
    if not transform.crop_border:
        return _read_affine(transform, params, size)
    x, y, _, _ = box = [params[it] for it in ("x_min", "y_min", "x_max", "y_max")]
    moved = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ params["matrix"]
    return _warping(moved, _window(box, size)[1])


def _read_perspective(transform: Any, params: Params, size: Size) -> Reading:
    _, (height, width) = reading = _warping(
        params["matrix"], (int(params["max_height"]), int(params["max_width"]))
    )
    if not transform.keep_size:
        return reading
    return _warping(params["matrix"] * [[size[1] / width], [size[0] / height], [1]], size)


@given_rule("Rotate", _read_rotation, "limit rotate_method crop_border", mapping=warp.AFFINE)
@given_rule(
    "Affine ShiftScaleRotate",
    _read_affine,
    "scale translate_percent translate_px rotate fit_output shear keep_ratio rotate_method "
    "balanced_scale shift_limit_x shift_limit_y scale_limit rotate_limit",
    mapping=warp.AFFINE,
)
@given_rule(
    "Perspective", _read_perspective, "scale keep_size fit_output", mapping=warp.PERSPECTIVE
)
def warp_by_matrix(
    canvas: Canvas,
    interpolation: int,
    border_mode: int,
    fill: Any,
    mapping: int,
    *,
    matrix: Array = _IDENTITY,
    size: Array = _SIZE,
) -> None:
    def warped(images: Value, rows: Array) -> Value:
        maps = np.zeros((len(rows), 3, 4))
        maps[:, :, [0, 1, 3]] = np.linalg.inv(matrix[rows].astype(np.float64))
        if mapping == warp.AFFINE:
            maps[:, 2] = 0
        return warp.Warp(images, size[rows], warp.WarpMap(mapping, maps), reading)

    canvas.expect(*ARRAYS, needs_bytes=True)
    reading = warp.Interpolation(
        _known(_WARP_FILTERS, "interpolation", interpolation),
        OPENCV_NAMES[_known(_BORDERS, "border_mode", border_mode)],
        _fill_of(canvas, fill, spreads=mapping == warp.AFFINE),
    )
    replace_active(canvas, warped)

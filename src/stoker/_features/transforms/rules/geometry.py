"""torchvision's resizes, crops, pads, flips and warps.

A rule whose key ends in "given" takes the parameters that v2's `make_params` drew. It serves
samples with boxes or masks, which torchvision itself moves by the same parameters.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._compute.fixed_resample import plan as fixed
from stoker._core.arrays import Array
from stoker._features.transforms.canvas import PILLOW, TENSORS, TV_IMAGE, Canvas, Numbers
from stoker._features.transforms.rules.colour import Range
from stoker._features.transforms.rules.containers import torchvision
from stoker._features.transforms.table import Untranslatable, rule
from stoker._operators.geometry.random_boxes import random_window

Size = int | Sequence[int]

_FILTERS = {
    "nearest": fixed.NEAREST,
    "nearest-exact": fixed.NEAREST_EXACT,
    "box": fixed.BOX,
    "bilinear": fixed.BILINEAR,
    "bicubic": fixed.BICUBIC,
    "lanczos": fixed.LANCZOS,
    "hamming": fixed.HAMMING,
}
BORDERS = {"constant": "", "edge": "edge", "reflect": "reflect_101", "symmetric": "reflect"}


def filter_of(interpolation: str | int) -> int:
    """Returns the filter for an `InterpolationMode`'s value, or for one of Pillow's numbers."""
    if interpolation not in _FILTERS and interpolation not in range(fixed.NEAREST_EXACT):
        raise Untranslatable(f"its filter {interpolation!r} is not known")
    return _FILTERS[interpolation] if isinstance(interpolation, str) else interpolation


def fill_of(canvas: Canvas, fill: Any) -> Any:
    """Returns the image's own fill. That of v2 may be a dict by type."""
    if not (isinstance(fill, tuple) and fill and isinstance(fill[0], tuple)):
        return fill
    by_type = dict(fill)
    # Pillow's class and torchvision's have one name, and a subclass's instances match neither.
    if "Image" in by_type and canvas.form.kind != TV_IMAGE:
        raise Untranslatable("its `fill` depends on the image's class")
    own = "Image" if canvas.form.kind == TV_IMAGE else "others" if canvas.is_pillow else "Tensor"
    return by_type[own if own in by_type else "others"]


def both(first: Numbers, second: Numbers) -> Array:
    return np.stack(np.broadcast_arrays(first, second), axis=-1)


@rule(*torchvision("RandomHorizontalFlip"), axis="W")
@rule(*torchvision("RandomVerticalFlip"), axis="H")
def random_flip(canvas: Canvas, p: float, axis: str) -> None:
    canvas.expect(PILLOW, *TENSORS)
    canvas.flip(axis, canvas.draws.chance(p))


@rule("v2.RandomHorizontalFlip given", ignoring="p", axis="W")
@rule("v2.RandomVerticalFlip given", ignoring="p", axis="H")
def flip(canvas: Canvas, axis: str) -> None:
    canvas.flip(axis)


# Resizing


def resized_sizes(sizes: Array, size: Size | Array | None, max_size: int | None = None) -> Array:
    """Returns each (H, W) after a resize to both sides, to the shorter, or within `max_size`."""
    wanted = None if size is None else np.atleast_2d(size)
    if wanted is not None and wanted.shape[1] == 2 and max_size is None:
        return wanted
    short, long = sizes.min(axis=1), sizes.max(axis=1)
    if wanted is None:
        new_short, new_long = (max_size * short / long).astype(np.int64), max_size
    elif wanted.shape[1] != 1 or (max_size is not None and (wanted >= max_size).any()):
        raise Untranslatable("its `size` and `max_size` do not go together")
    else:
        new_short, new_long = wanted[:, 0], (wanted[:, 0] * long / short).astype(np.int64)
        if max_size is not None:
            limited = (max_size * new_short / new_long).astype(np.int64)
            new_short = np.where(new_long > max_size, limited, new_short)
            new_long = np.minimum(new_long, max_size)
    pairs = both(new_long, new_short)  # type: ignore[arg-type]
    return np.where(sizes[:, 1:] <= sizes[:, :1], pairs, pairs[:, ::-1])


@rule("v1.Resize", in_floats=True)
@rule("v2.Resize", "v2.Resize given", in_floats=False)
def resize(
    canvas: Canvas,
    size: Size | Array | None,
    interpolation: Any,
    antialias: bool | None,
    max_size: int | None = None,
    in_floats: bool = False,
) -> None:
    canvas.expect(PILLOW, *TENSORS)
    sizes = resized_sizes(canvas.sizes, size, max_size)
    canvas.resize(sizes, filter_of(interpolation), bool(antialias), in_floats)


@rule("v2.ScaleJitter given", ignoring="target_size scale_range")
@rule("v2.RandomShortestSize given", "v2.RandomResize given", ignoring="min_size max_size")
def resize_as_given(canvas: Canvas, interpolation: Any, antialias: bool, *, size: Array) -> None:
    resize(canvas, size, interpolation, antialias)


@rule("v2.ScaleJitter")
def scale_jitter(
    canvas: Canvas, target_size: Any, scale_range: Any, interpolation: Any, antialias: bool
) -> None:
    fit = (target_size[::-1] / canvas.sizes).min(axis=1) * canvas.draws.uniform(*scale_range)
    resize(canvas, (canvas.sizes * fit[:, None]).astype(np.int64), interpolation, antialias)


@rule("v2.RandomShortestSize")
def random_shortest_size(
    canvas: Canvas, min_size: Any, max_size: int | None, interpolation: Any, antialias: bool
) -> None:
    factors = np.take(min_size, canvas.draws.below(len(min_size))) / canvas.sizes.min(axis=1)
    factors = np.minimum(factors, (max_size or np.inf) / canvas.sizes.max(axis=1))
    resize(canvas, (canvas.sizes * factors[:, None]).astype(np.int64), interpolation, antialias)


@rule("v2.RandomResize")
def random_resize(
    canvas: Canvas, min_size: int, max_size: int, interpolation: Any, antialias: bool
) -> None:
    shorter = min_size + canvas.draws.below(max_size - min_size)
    resize(canvas, shorter[:, None], interpolation, antialias)


@rule("v1.RandomResizedCrop", in_floats=True)
@rule("v2.RandomResizedCrop", in_floats=False)
def random_resized_crop(
    canvas: Canvas,
    size: Size,
    scale: Sequence[float],
    ratio: Sequence[float],
    interpolation: Any,
    antialias: bool | None,
    in_floats: bool,
) -> None:
    canvas.crop(*random_window(canvas.draws, canvas.sizes, scale, ratio))
    resize(canvas, size, interpolation, antialias, in_floats=in_floats)


@rule("v2.RandomResizedCrop given", ignoring="scale ratio")
def resized_crop(
    canvas: Canvas, size: Size, interpolation: Any, antialias: bool, **window: Array
) -> None:
    crop_as_given(canvas, **window)
    resize(canvas, size, interpolation, antialias)


# Cropping and padding


@rule(
    "v2.RandomIoUCrop given",
    ignoring="min_scale max_scale min_aspect_ratio max_aspect_ratio options trials",
)
def crop_as_given(canvas: Canvas, **window: Array) -> None:
    if window:
        canvas.crop(both(window["top"], window["left"]), both(window["height"], window["width"]))


def margins(padding: Size | Array) -> Array:
    """Returns rows of the padding at the left, top, right and bottom."""
    rows = np.atleast_2d(padding)
    if rows.shape[1] not in (1, 2, 4) or rows.dtype.kind != "i":
        raise Untranslatable(f"its `padding` is {padding}")
    return np.tile(rows, 4 // rows.shape[1])


@rule(*torchvision("Pad"), "v2.Pad given")
def pad(canvas: Canvas, padding: Size | Array, fill: Any, padding_mode: str) -> None:
    canvas.expect(PILLOW, *TENSORS)
    before, after = (rows := margins(padding))[:, 1::-1], rows[:, :1:-1]
    if padding_mode != "constant" and rows.min() < 0:
        raise Untranslatable(f"it has negative padding in the mode {padding_mode!r}")
    fill = fill_of(canvas, fill) if padding_mode == "constant" else None
    canvas.crop(-before, before + canvas.sizes + after, BORDERS[padding_mode], fill or 0)


@rule(*torchvision("CenterCrop"), "v2.CenterCrop given", fill=0, padding_mode="constant")
@rule("timm.CenterCropOrPad")
def center_crop(canvas: Canvas, size: Sequence[int], fill: Any, padding_mode: str) -> None:
    canvas.expect(PILLOW, *TENSORS)
    spare = canvas.sizes - size
    starts = np.where(spare < 0, -(-spare // 2), (spare / 2).round())
    canvas.crop(starts, size, BORDERS[padding_mode], fill)


@rule("v1.RandomCrop", is_v2=False)
@rule("v2.RandomCrop", is_v2=True)
def random_crop(
    canvas: Canvas,
    size: Sequence[int],
    padding: Any,
    pad_if_needed: bool,
    fill: Any,
    padding_mode: str,
    is_v2: bool,
) -> None:
    rows = margins(padding or 0)
    if is_v2:  # which keeps left, right, top and bottom, and pads only once
        rows = rows[:, [0, 2, 1, 3]]
    lacking = (size - canvas.sizes - rows[:, 1::-1] - rows[:, :1:-1]).clip(0) * pad_if_needed
    for own in [rows + margins(lacking[:, ::-1])] if is_v2 else [rows, lacking[:, ::-1]]:
        pad(canvas, own, fill, padding_mode)
    room, starts = canvas.sizes - size, []
    canvas.require(room >= 0, f"an image is smaller than the crop of {list(size)}")
    for own in room.T:
        with canvas.draws.only(own > 0 if is_v2 else room.sum(axis=1) > 0):
            starts.append(canvas.draws.below(own + 1))
    canvas.crop(both(*starts), size)


@rule("v2.RandomCrop given", ignoring="size padding pad_if_needed")
def pad_and_crop(
    canvas: Canvas, fill: Any, padding_mode: str, *, padding: Array, **window: Array
) -> None:
    pad(canvas, padding, fill, padding_mode)
    crop_as_given(canvas, **window)


@rule("v2.RandomZoomOut given", ignoring="side_range p")
def pad_as_given(canvas: Canvas, fill: Any, *, padding: Array) -> None:
    pad(canvas, padding, fill, "constant")


@rule("v2.RandomZoomOut")
def random_zoom_out(canvas: Canvas, fill: Any, side_range: Sequence[float], p: float) -> None:
    def zoom_out(canvas: Canvas) -> None:
        sizes, draws = canvas.sizes[:, ::-1], canvas.draws
        room = (sizes * draws.uniform(*side_range)[:, None]).astype(np.int64) - sizes
        before = (room * both(draws.uniform(0, 1), draws.uniform(0, 1))).astype(np.int64)
        pad(canvas, np.hstack([before, room - before]), fill, "constant")

    canvas.when(canvas.draws.chance(p), zoom_out)


# Warping. A map has Pillow's coefficients, from the output to the input.


def _about(linear: Sequence[Array], centres: Array, moves: Numbers = (0, 0)) -> Array:
    """Returns the maps that keep the (x, y) of `centres` in place, and then move by `moves`."""
    (a, b, d, e), (x, y) = linear, (centres + moves).T
    columns = a, b, centres[:, 0] - a * x - b * y, d, e, centres[:, 1] - d * x - e * y
    return np.stack(np.broadcast_arrays(*columns), axis=1)


def _centres(canvas: Canvas, center: Range) -> Array:
    return (
        canvas.sizes[:, ::-1] / 2 if center is None else np.broadcast_to(center, (len(canvas), 2))
    )


def rotation_maps(canvas: Canvas, angles: Array, center: Range = None) -> Array:
    turns = -np.radians(angles % 360)
    cos, sin = np.cos(turns).round(15), np.sin(turns).round(15)
    return _about((cos, sin, -sin, cos), _centres(canvas, center))


def _warp(canvas: Canvas, maps: Array, interpolation: Any, fill: Any, sizes: Any = None) -> None:
    canvas.expect(PILLOW, *TENSORS)
    canvas.project(maps, filter_of(interpolation), fill_of(canvas, fill), sizes)


@rule("v2.RandomRotation given", ignoring="degrees")
def rotate(
    canvas: Canvas, interpolation: Any, expand: bool, center: Range, fill: Any, *, angle: Array
) -> None:
    maps, sizes = rotation_maps(canvas, angle, center), canvas.sizes
    if expand and not canvas.is_pillow:
        raise Untranslatable("`expand` is translated only for Pillow's images")
    if expand:
        rows, (height, width) = maps.reshape(-1, 2, 3), sizes.T[:, :, None]
        a, b, c = rows.transpose(2, 0, 1)
        corners = np.array([a * x + b * y + c for x in (0, width) for y in (0, height)])
        sizes = (np.ceil(corners.max(axis=0)) - np.floor(corners.min(axis=0)))[:, ::-1]
        is_upright = (angle % 90 == 0) & (center is None)  # which Pillow transposes
        exact = np.where((angle % 180 == 0)[:, None], canvas.sizes, canvas.sizes[:, ::-1])
        sizes = np.where(is_upright[:, None], exact, sizes).astype(np.int64)
        y, x = ((canvas.sizes - sizes) / 2).T[:, :, None]
        rows[:, :, 2] = a * x + b * y + c
    _warp(canvas, maps, interpolation, fill, sizes)


@rule(*torchvision("RandomRotation"))
def random_rotation(
    canvas: Canvas, degrees: Any, interpolation: Any, expand: bool, center: Range, fill: Any
) -> None:
    rotate(canvas, interpolation, expand, center, fill, angle=canvas.draws.uniform(*degrees))


@rule("v2.RandomAffine given", ignoring="degrees translate scale shear")
def affine(canvas: Canvas, interpolation: Any, fill: Any, center: Range, **drawn: Array) -> None:
    turn, (skew_x, skew_y) = np.radians(drawn["angle"]), np.radians(drawn["shear"]).T
    a, c = np.cos(turn - skew_y) / np.cos(skew_y), np.sin(turn - skew_y) / np.cos(skew_y)
    b, d = -(a * np.tan(skew_x) + np.sin(turn)), np.cos(turn) - c * np.tan(skew_x)
    inverse = [it / drawn["scale"] for it in (d, -b, -c, a)]
    _warp(
        canvas, _about(inverse, _centres(canvas, center), drawn["translate"]), interpolation, fill
    )


@rule(*torchvision("RandomAffine"))
def random_affine(
    canvas: Canvas,
    degrees: Sequence[float],
    translate: Range,
    scale: Range,
    shear: Range,
    interpolation: Any,
    fill: Any,
    center: Range,
) -> None:
    uniform, zeros = canvas.draws.uniform, np.zeros(len(canvas))
    drawn = {"angle": uniform(*degrees), "translate": both(zeros, zeros)}
    if translate is not None:
        reaches = (translate * canvas.sizes[:, ::-1]).T
        drawn["translate"] = both(*[uniform(-most, most).round() for most in reaches])
    drawn["scale"] = zeros + 1 if scale is None else uniform(*scale)
    ranges = (shear or ())[:2], (shear or ())[2:]
    drawn["shear"] = both(*[uniform(*it) if it else zeros for it in ranges])
    affine(canvas, interpolation, fill, center, **drawn)


@rule("v2.RandomPerspective given", ignoring="distortion_scale p")
def perspective(canvas: Canvas, interpolation: Any, fill: Any, *, coefficients: Array) -> None:
    _warp(canvas, coefficients, interpolation, fill)


@rule(*torchvision("RandomPerspective"))
def random_perspective(
    canvas: Canvas, distortion_scale: float, p: float, interpolation: Any, fill: Any
) -> None:
    def distort(canvas: Canvas) -> None:
        sizes, equations, sides = canvas.sizes[:, ::-1], [], []
        reaches = (distortion_scale * (sizes // 2)).astype(np.int64) + 1
        for corner in (0, 0), (1, 0), (1, 1), (0, 1):
            moved = both(*map(canvas.draws.below, reaches.T)) + corner * (sizes - reaches)
            source, (x, y), ones = (sizes - 1) * corner, moved.T, np.ones(len(canvas))
            for axis, own in enumerate(source.T):
                row = np.zeros((8, len(canvas)))
                row[3 * axis : 3 * axis + 3], row[6:] = (x, y, ones), (-own * x, -own * y)
                equations.append(row.T)
                sides.append(own)
        solved = np.linalg.solve(np.stack(equations, 1), np.stack(sides, 1)[..., None])
        perspective(canvas, interpolation, fill, coefficients=solved[..., 0].astype(np.float32))

    canvas.when(canvas.draws.chance(p), distort)

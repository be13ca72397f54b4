"""Hugging Face's image processors. A step gives the "pixel_values" of one image.

The backends differ in whose resize they use, and in how a centre crop pads a small image.
"""

from typing import Any

import numpy as np

from stoker._compute.fixed_resample import plan as fixed
from stoker._core.arrays import Array
from stoker._features.transforms.canvas import CHW_ARRAY, HWC_ARRAY, PILLOW, TENSOR, Canvas
from stoker._features.transforms.rules.geometry import both, filter_of, resized_sizes
from stoker._features.transforms.table import Step, Untranslatable, rule, rules

Sides = tuple[tuple[str, int], ...] | None  # a `SizeDict`

CHANNEL_COUNTS = 1, 3, 4  # an array whose first axis is that long is taken for CHW
_WARPED_FROM = 384  # ConvNeXt neither keeps the shape nor crops, from this size up
_UNPADDED = {"ignoring": "do_pad pad_size", "do_pad": False, "pad_size": None}


def _height_and_width(sides: Sides, name: str) -> tuple[int, int]:
    given = dict(sides or ())
    if not (given.get("height") and given.get("width")):
        raise Untranslatable(f"its `{name}` has no height and width")
    return given["height"], given["width"]


def _within_edges(sizes: Array, shortest: int, longest: int) -> Array:
    """Unlike torchvision's, this rounds the shorter side, and finds the longer before that."""
    short, long = sizes.min(axis=1), sizes.max(axis=1)
    exact = np.where(long / short * shortest > longest, longest * short / long, shortest)
    new_long = np.where(exact.round() == short, long, exact * long / short)
    pairs = both(new_long, exact.round()).astype(np.int64)
    return np.where(sizes[:, 1:] < sizes[:, :1], pairs, pairs[:, ::-1])


def _new_sizes(sizes: Array, size: Sides) -> Any:
    given = dict(size or ())
    if given.get("shortest_edge") and given.get("longest_edge"):
        return _within_edges(sizes, given["shortest_edge"], given["longest_edge"])
    if given.get("shortest_edge"):
        return resized_sizes(sizes, given["shortest_edge"])
    if given.get("max_height") and given.get("max_width"):
        factors = ((given["max_height"], given["max_width"]) / sizes).min(axis=1, keepdims=True)
        return (sizes * factors).astype(np.int64)
    return _height_and_width(size, "size")


def _crop(canvas: Canvas, size: tuple[int, int]) -> None:
    spare = canvas.sizes - size
    canvas.crop(spare // 2 if canvas.is_pillow else np.trunc(spare / 2), size)


def _resize(canvas: Canvas, size: Sides, resample: Any, crop_pct: float | None) -> None:
    if type(resample) is not int:
        raise Untranslatable("its `resample` is not one of Pillow's filters")
    kind = fixed.NEAREST_EXACT if resample == fixed.NEAREST else filter_of(resample)
    if crop_pct is None:
        canvas.resize(_new_sizes(canvas.sizes, size), kind)
    elif not (side := dict(size or ()).get("shortest_edge")):
        raise Untranslatable("its `size` has no shortest edge")
    elif side >= _WARPED_FROM:
        canvas.resize((side, side), kind)
    else:
        canvas.resize(resized_sizes(canvas.sizes, int(side / crop_pct)), kind)
        _crop(canvas, (side, side))


def _normalize(canvas: Canvas, mean: Any, std: Any) -> None:
    if mean is None or not np.all(std):
        raise Untranslatable("it needs an `image_mean`, and an `image_std` that is not zero")
    counts = {len(it) for it in (mean, std) if isinstance(it, tuple)}
    if canvas.is_pillow and counts - {canvas.form.channels}:
        raise Untranslatable("it does not have a mean and a deviation for each channel")
    canvas.scale(np.divide(1, std), -np.divide(mean, std))


def _pad(canvas: Canvas, pad_size: Sides) -> None:
    size = _height_and_width(pad_size, "pad_size")
    canvas.require(canvas.sizes <= size, f"an image is larger than the `pad_size` of {list(size)}")
    canvas.crop((0, 0), size)


def _backends(name: str, **constants: Any) -> Any:
    """Returns a decorator that enters a class for both backends."""
    keys = (
        (f"{name}ImageProcessor", f"{name}ImageProcessorPil")
        if name
        else ("TorchvisionBackend", "PilBackend")
    )

    def enter(function: Any) -> Any:
        for key, backend in zip(keys, (TENSOR, PILLOW), strict=True):
            rule(f"transformers.{key}", backend=backend, **constants)(function)
        return function

    return enter


@_backends("", crop_pct=None)
@_backends("ConvNext", **_UNPADDED)
@_backends("MobileNetV2", crop_pct=None, **_UNPADDED)
def process(
    canvas: Canvas,
    do_convert_rgb: bool | None,
    do_resize: bool | None,
    size: Sides,
    resample: Any,
    crop_pct: float | None,
    do_center_crop: bool | None,
    crop_size: Sides,
    do_rescale: bool | None,
    rescale_factor: Any,
    do_normalize: bool | None,
    image_mean: Any,
    image_std: Any,
    do_pad: bool | None,
    pad_size: Sides,
    return_tensors: str | None,
    backend: str,
) -> None:
    canvas.expect(PILLOW, TENSOR, HWC_ARRAY, needs_bytes=True)
    if canvas.form.kind == HWC_ARRAY:
        is_clear = ~np.isin(canvas.sizes[:, 0], CHANNEL_COUNTS)
        canvas.require(is_clear, "the processor would take an array's rows for its channels")
    if return_tensors not in (None, "pt", "np"):
        raise Untranslatable(f"its `return_tensors` is {return_tensors!r}")
    if do_rescale and not (type(rescale_factor) is float and rescale_factor):
        raise Untranslatable(f"its `rescale_factor` is {rescale_factor!r}")
    if do_pad and not (do_resize or do_center_crop):
        raise Untranslatable("it pads images that it neither resizes nor crops")
    canvas.become(kind=backend)
    if do_resize:
        _resize(canvas, size, resample, crop_pct)
    if do_center_crop:
        _crop(canvas, _height_and_width(crop_size, "crop_size"))
    # PyTorch broadcasts a grey image against three means.
    is_broadcast = do_normalize and backend == TENSOR and 3 in map(np.size, (image_mean, image_std))
    if do_convert_rgb or is_broadcast:
        canvas.become(channels=3)
    if do_rescale or do_normalize:
        canvas.become(dtype="float32")
    if do_rescale:
        canvas.scale(rescale_factor)
    if do_normalize:
        _normalize(canvas, image_mean, image_std)
    if do_pad:
        _pad(canvas, pad_size)
    is_tensor = return_tensors == "pt" or (return_tensors is None and backend == TENSOR)
    canvas.become(kind=TENSOR if is_tensor else CHW_ARRAY)


def has_one_size(step: Step) -> bool:
    """Whether images of any size get the same one."""
    settings = dict(step.settings) | dict(rules()[step.key].constants)
    is_sized = settings["crop_pct"] or dict(settings["size"] or ()).keys() == {"height", "width"}
    return bool(
        settings["do_center_crop"] or settings["do_pad"] or (settings["do_resize"] and is_sized)
    )

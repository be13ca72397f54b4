"""The classes of `experimental.torchvision`, which run these rules when they are called too."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from stoker._features.transforms.canvas import PILLOW, TENSORS, Canvas
from stoker._features.transforms.rules import colour, containers, geometry, types
from stoker._features.transforms.table import Step, rule


def _own(*names: str, **constants: Any) -> Callable[[Callable[..., None]], None]:
    """Enters a rule for classes that take no array, and return no subclass of tensor."""

    def enter(function: Callable[..., None]) -> None:
        @wraps(function)
        def on_plain_images(canvas: Canvas, **settings: Any) -> None:
            canvas.expect(PILLOW, *TENSORS)
            types.to_pure_tensor(canvas)
            function(canvas, **settings)

        keys = (f"stoker.{name}" for name in names)
        rule(*keys, ignoring="device inplace", **constants)(on_plain_images)

    return enter


_own("Resize", in_floats=False)(geometry.resize)
_own("RandomResizedCrop", in_floats=False)(geometry.random_resized_crop)
_own("CenterCrop", fill=0, padding_mode="constant")(geometry.center_crop)
_own("RandomHorizontalFlip", axis="W")(geometry.random_flip)
_own("RandomVerticalFlip", axis="H")(geometry.random_flip)
_own("ColorJitter")(colour.color_jitter)
_own("Grayscale")(colour.grayscale)
_own("RandomGrayscale")(colour.random_grayscale)
_own("GaussianBlur")(colour.gaussian_blur)
_own("PILToTensor", "ToPureTensor", passes=True)(types.pil_to_tensor)
_own("ToPILImage", mode=None, passes=True)(types.to_pil_image)


def _trim(canvas: Canvas, padding: Sequence[int], padding_mode: str) -> Sequence[int]:
    """Cuts off what negative margins ask for, before a border is copied, and returns the rest."""
    if padding_mode == "constant" or min(padding) >= 0:
        return padding
    geometry.pad(canvas, [min(it, 0) for it in padding], 0, "constant")
    return [max(it, 0) for it in padding]


@_own("Pad")
def _pad(canvas: Canvas, padding: Sequence[int], fill: Any, padding_mode: str) -> None:
    geometry.pad(canvas, _trim(canvas, padding, padding_mode), fill, padding_mode)


@_own("RandomCrop")
def _random_crop(
    canvas: Canvas, size: Any, padding: Any, pad_if_needed: bool, fill: Any, padding_mode: str
) -> None:
    left, top, right, bottom = _trim(canvas, padding, padding_mode)
    padding = left, right, top, bottom
    geometry.random_crop(canvas, size, padding, pad_if_needed, fill, padding_mode, is_v2=True)


@_own("Normalize")
def _normalize(canvas: Canvas, mean: Any, std: Any) -> None:
    if not canvas.is_float:
        canvas.become(dtype="float32")
    types.normalize(canvas, np.ravel(mean).tolist(), np.ravel(std).tolist())


@rule("stoker.Compose", ignoring="device", p=None)
@rule("stoker.RandomApply", ignoring="device")
def chain(canvas: Canvas, op_list: Sequence[Step], p: float | None) -> None:
    if p is None:
        containers.compose(canvas, op_list)
    else:
        containers.random_apply(canvas, op_list, p)

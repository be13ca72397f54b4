"""Transforms that change an image's type, or scale its values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._features.transforms.canvas import (
    ARRAYS,
    CHW_ARRAY,
    PILLOW,
    TENSOR,
    TENSORS,
    TV_IMAGE,
    Canvas,
)
from stoker._features.transforms.rules.containers import torchvision
from stoker._features.transforms.table import Untranslatable, rule


@rule("v1.ToTensor", passes=False)
@rule("v2.ToTensor", "timm.MaybeToTensor", passes=True)
def to_tensor(canvas: Canvas, passes: bool) -> None:
    if not (passes and canvas.form.kind in TENSORS):
        canvas.expect(PILLOW, *ARRAYS)
        canvas.become(kind=TENSOR)
        to_dtype(canvas, canvas.form.dtype if canvas.is_float else "float32", True)


@rule("v1.PILToTensor", passes=False)
@rule("v2.PILToTensor", "timm.MaybePILToTensor", passes=True)
def pil_to_tensor(canvas: Canvas, passes: bool) -> None:
    if not (passes and canvas.form.kind in TENSORS):
        canvas.expect(PILLOW)
        canvas.become(kind=TENSOR)


@rule("timm.ToTensor")
def unscaled_tensor(canvas: Canvas, dtype: str) -> None:
    canvas.expect(PILLOW)
    canvas.become(kind=TENSOR, dtype=dtype)


@rule("timm.ToNumpy")
def to_numpy(canvas: Canvas) -> None:
    canvas.expect(PILLOW)
    canvas.become(kind=CHW_ARRAY)


@rule("v2.ToImage")
def to_image(canvas: Canvas) -> None:
    canvas.expect(PILLOW, *ARRAYS, *TENSORS)
    canvas.become(kind=TV_IMAGE)


@rule("v2.ToPureTensor")
def to_pure_tensor(canvas: Canvas) -> None:
    if canvas.form.kind == TV_IMAGE:
        canvas.become(kind=TENSOR)


@rule("v1.ToPILImage", passes=False)
@rule("v2.ToPILImage", passes=True)
def to_pil_image(canvas: Canvas, mode: str | None, passes: bool) -> None:
    canvas.expect(*ARRAYS, *TENSORS, *[PILLOW] * passes, needs_bytes=True)
    if mode not in (None, "RGB" if canvas.form.channels == 3 else "L"):
        raise Untranslatable(f"its mode is {mode}")
    canvas.become(kind=PILLOW)


@rule("v2.ToDtype")
@rule(*torchvision("ConvertImageDtype"), scale=True)
def to_dtype(canvas: Canvas, dtype: Any, scale: bool) -> None:
    canvas.expect(*TENSORS)
    if isinstance(dtype, tuple):
        by_type = dict(dtype)
        own = "Image" if canvas.form.kind == TV_IMAGE else "Tensor"
        dtype = by_type[own if own in by_type else "others"] or canvas.form.dtype
    was_float = canvas.is_float
    canvas.become(dtype=dtype)
    if scale and canvas.is_float and not was_float:
        canvas.scale(1 / 255)


@rule("v1.Normalize", ignoring="inplace")
def normalize_and_unwrap(canvas: Canvas, mean: Sequence[float], std: Sequence[float]) -> None:
    normalize(canvas, mean, std)
    canvas.become(kind=TENSOR)


@rule("v2.Normalize", ignoring="inplace")
def normalize(canvas: Canvas, mean: Sequence[float], std: Sequence[float]) -> None:
    canvas.expect(*TENSORS)
    if not (canvas.is_float and np.all(std)):
        raise Untranslatable("it needs floats, and a `std` that is not zero")
    canvas.scale(np.divide(1, std), -np.divide(mean, std))

"""The transforms of torchvision's pretrained weights, and a program's simplest functions."""

from collections.abc import Sequence
from typing import Any

from stoker._features.transforms.canvas import PILLOW, TENSOR, TENSORS, Canvas
from stoker._features.transforms.functions import ARITHMETIC, TO_RGB
from stoker._features.transforms.rules.geometry import center_crop, resize
from stoker._features.transforms.rules.types import normalize, pil_to_tensor, to_dtype
from stoker._features.transforms.table import Untranslatable, rule


@rule("v1.ImageClassification")
def image_classification(
    canvas: Canvas,
    resize_size: Sequence[int],
    crop_size: Sequence[int],
    mean: Sequence[float],
    std: Sequence[float],
    interpolation: Any,
    antialias: bool | None,
) -> None:
    resize(canvas, resize_size, interpolation, antialias, in_floats=True)
    center_crop(canvas, crop_size, 0, "constant")
    pil_to_tensor(canvas, passes=True)
    to_dtype(canvas, "float32", scale=True)
    normalize(canvas, mean, std)


@rule(TO_RGB)
def to_rgb(canvas: Canvas) -> None:
    canvas.expect(PILLOW)
    canvas.become(channels=3)


@rule(ARITHMETIC)
def arithmetic(canvas: Canvas, factor: float, shift: float) -> None:
    canvas.expect(*TENSORS)
    if canvas.form.dtype != "float32":
        raise Untranslatable(f"its arithmetic is on {canvas.form.dtype}, not on float32")
    canvas.become(kind=TENSOR)
    canvas.scale(factor, shift)

"""Operators that run other libraries' transforms, or do what the best known of those do."""

import math
import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.fixed_resample.plan import BICUBIC, BILINEAR, NEAREST
from stoker._compute.imitate.plan import PROJECT_BYTES_KERNEL, SHARPEN_KERNEL
from stoker._compute.provenance import holds_ids
from stoker._compute.tone.plan import ADJUST_TONES_KERNEL, SUMMARISE_KERNEL
from stoker._core import argtypes
from stoker._core.batch import Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import require
from stoker._core.operator import Seeded
from stoker._core.schema import REQUIRED, Input, option
from stoker._device.driver import NoGpuError
from stoker._features.transforms.canvas import HWC_ARRAY, PILLOW, TENSOR, Canvas, Form
from stoker._features.transforms.table import Step, Untranslatable
from stoker._features.transforms.translating import described, replay, run, trial
from stoker._operators.draws import Draws

_IMAGES = Input("input", "Grey or RGB images, of UINT8 or of FLOAT from 0 to 1.", ("HWC",))
_FILTERS = {
    DALIInterpType.INTERP_NN: NEAREST,
    DALIInterpType.INTERP_LINEAR: BILINEAR,
    DALIInterpType.INTERP_CUBIC: BICUBIC,
}


class _OnCanvas(Seeded):
    inputs: ClassVar[tuple[Input, ...]] = (_IMAGES,)
    types: ClassVar[tuple[str, ...]] = "uint8", "float32"

    def canvas(self, images: Value, kind: str | None = None) -> Canvas:
        """Bytes stand for Pillow's images, and floats for tensors."""
        if holds_ids(images):
            raise ValueError("it is for images, and would change a mask's ids")
        if images.dtype.name not in self.types:
            raise ValueError(f"the images must be {' or '.join(self.types)}, not {images.dtype}")
        channels = images.shapes[:, 2]
        require(
            (channels == channels[0]) & (channels[0] in (1, 3)),
            lambda i: f"the images must all have 1 channel or all have 3, and it has {channels[i]}",
        )
        kind = kind or (PILLOW if images.dtype == np.uint8 else TENSOR)
        form = Form(kind, int(channels[0]), images.dtype.name)
        return Canvas(images, form, Draws(self.streams()))


def _plain(value: Any) -> Any:
    if isinstance(value, Step):
        return {"rule": value.key, "settings": _plain(value.settings)}
    if callable(value):
        raise TypeError
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        return Step(value["rule"], _restored(value["settings"]))
    return tuple(map(_restored, value)) if isinstance(value, list | tuple) else value


def _is_albumentations(transform: Any) -> bool:
    return any(it.__module__.startswith("albumentations.") for it in type(transform).__mro__)


def _steps(transform: Any) -> Any:
    """Returns the steps. A transform of Albumentations stays, to draw for each image."""
    if isinstance(transform, list) and all(isinstance(it, dict) for it in transform):
        return _restored(transform)
    if not callable(transform):
        raise TypeError
    try:
        return transform if _is_albumentations(transform) else described(transform)
    except Untranslatable as error:
        raise ValueError(f"has a part that stoker cannot run. {error}") from None


class ApplyTransform(_OnCanvas, name="apply_transform"):
    """Runs a transform of torchvision, timm, Hugging Face or Albumentations with our kernels.

    The result is CHW where the transform would give a tensor, and otherwise HWC. Random transforms
    draw from the pipeline's seed. Albumentations draws in Python for each image, runs only on the
    CPU, and cannot be serialised. DALI lacks this operator.
    """

    transform = option(
        argtypes.ArgType("Callable", _steps, unparse=_plain),
        REQUIRED,
        "The object. It is an error if any part of it has no rule.",
    )

    def prepare(self, max_batch_size: int) -> None:
        if self.device == "gpu" and callable(self.transform):
            raise NoGpuError("Albumentations' transforms are run only on the CPU")

    def _albumentations(self, images: Value) -> Value:
        from stoker._features.transforms.tracing import (
            albumentations_edits,
        )  # which loads the rules

        canvas, seeds = self.canvas(images, HWC_ARRAY), (self.streams().keys >> 1).tolist()
        pairs = zip(canvas.sizes.tolist(), seeds, strict=True)
        replay(
            canvas,
            [
                albumentations_edits(self.transform, size, canvas.form, seed)[0]
                for size, seed in pairs
            ],
        )
        return canvas.result()

    def plan(self, images: Value) -> Value:
        if callable(self.transform):
            return self._albumentations(images)
        canvas = self.canvas(images)
        count, _, reason = trial(self.transform, canvas.form)
        if reason and trial(self.transform, canvas.form._replace(kind=TENSOR)).passed > count:
            canvas = self.canvas(images, TENSOR)
            count, _, reason = trial(self.transform, canvas.form)
        if reason:
            raise ValueError(f"{self.transform[count].key} cannot be translated: {reason}")
        run(canvas, self.transform)
        return canvas.result()


def _jitter(neutral: float, least: float, most: float) -> argtypes.ArgType[Any]:
    def parse(value: Any) -> tuple[float, float]:
        if len(ends := argtypes.FLOATS.parse(value)) == 1:
            ends = [max(neutral - ends[0], least), neutral + ends[0]]
        if len(ends) != 2 or not (least <= ends[0] <= ends[1] <= most and ends[1] < math.inf):
            raise ValueError(f"must give a rising range from {least:g} to {most:g}, got {value}")
        return ends[0], ends[1]

    return argtypes.ArgType(argtypes.RANGE.label, parse)


class ColorJitter(_OnCanvas, name="color_jitter"):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    It is torchvision's `ColorJitter`, with the bits that it gives for a Pillow image. Each argument
    is a range, or a distance from no change. DALI lacks this operator.
    """

    brightness = option(_jitter(1, 0, math.inf), 0.0, "The factor on each value.")
    contrast = option(_jitter(1, 0, math.inf), 0.0, "That on the distance from the mean grey.")
    saturation = option(_jitter(1, 0, math.inf), 0.0, "That on the distance from a pixel's grey.")
    hue = option(_jitter(0, -0.5, 0.5), 0.0, "The share of a whole turn, in HSV.")

    kernels = ADJUST_TONES_KERNEL, SUMMARISE_KERNEL

    def plan(self, images: Value) -> Value:
        neutrals = {"brightness": 1, "contrast": 1, "saturation": 1, "hue": 0}
        ranges = {name: getattr(self, name) for name in neutrals}
        settings = [(n, None if it == (neutrals[n],) * 2 else it) for n, it in ranges.items()]
        Step("v2.ColorJitter", tuple(settings)).run(canvas := self.canvas(images))
        return _as_laid_out(canvas, images)


def _as_laid_out(canvas: Canvas, images: Value) -> Value:
    canvas.form = canvas.form._replace(kind=TENSOR if images.layout == "CHW" else PILLOW)
    return canvas.result()


class RandomErasing(_OnCanvas, name="random_erasing"):
    """Paints over random boxes, as timm's `RandomErasing` does. DALI lacks this operator."""

    inputs = (Input("input", "Grey or RGB images, usually normalised.", ("HWC", "CHW")),)
    types = "uint8", "float16", "float32"

    probability = option(argtypes.SHARE, 0.5, "The chance that an image is erased at all.")
    random_area = option(
        argtypes.RANGE, [0.02, 1 / 3], "The share of the image that its boxes add up to."
    )
    random_aspect_ratio = option(argtypes.RANGE, [0.3, 1 / 0.3], "A box's width over its height.")
    max_count = option(argtypes.between(1, 64), 1, "An image gets from one to this many boxes.")
    mode = option(
        argtypes.one_of("const", "rand", "pixel"),
        "const",
        "A box is zero, has one standard normal colour, or is standard normal noise. The last two "
        "need floats.",
    )

    def validate(self) -> None:
        for name in "random_area", "random_aspect_ratio":
            if getattr(self, name)[0] <= 0:
                raise ValueError(f"`{name}` must be positive, got {list(getattr(self, name))}")

    def plan(self, images: Value) -> Value:
        if self.mode != "const" and images.dtype.kind != "f":
            raise ValueError(f"the mode {self.mode!r} needs floats, not {images.dtype}")
        pixels = images if images.layout == "HWC" else Copy(images, layout="HWC")
        Step("timm.RandomErasing").run(
            canvas := self.canvas(pixels, TENSOR),
            probability=self.probability,
            min_area=self.random_area[0],
            max_area=self.random_area[1],
            log_aspect_ratio=[-math.log(it) for it in self.random_aspect_ratio[::-1]],
            min_count=1,
            max_count=self.max_count,
            rand_color=self.mode == "rand",
            per_pixel=self.mode == "pixel",
        )
        return _as_laid_out(canvas, images)


_SECTIONS: dict[str, Callable[[str], float]] = {
    **dict.fromkeys(("m", "n", "mmax", "inc"), int),
    **dict.fromkeys(("p", "mstd"), float),
}


def _sections(config: str) -> dict[str, float]:
    first, *sections = config.split("-")
    found = [re.fullmatch(r"([a-z]+)(\d+(\.\d+)?)", it) for it in sections]
    if first != "rand" or not all(it and it[1] in _SECTIONS for it in found):
        raise ValueError(
            f"`config` must be 'rand' and any of -{', -'.join(_SECTIONS)}, each with a number, "
            f"got {config!r}; `apply_transform` takes timm's own object"
        )
    return {it[1]: _SECTIONS[it[1]](it[2]) for it in found if it}


class RandAugment(_OnCanvas, name="rand_augment"):
    """timm's RandAugment, with Pillow's pixels to within one level. DALI lacks this operator.

    `stoker.auto_aug` has DALI's own, whose operations and magnitudes differ.
    """

    inputs = (Input("input", "Grey or RGB images of UINT8.", ("HWC",)),)
    types = ("uint8",)

    config = option(
        argtypes.TEXT,
        "rand-m9-mstd0.5-inc1",
        "As in timm: 'rand', and any of m (the magnitude, of 10), mstd (its deviation; uniform if "
        "over 100), mmax (its limit), n (the layers), p (the chance of each) and inc1 (every "
        "operation grows with the magnitude).",
    )
    fill_value = option(
        argtypes.list_of(argtypes.between(0, 255)),
        128,
        "What a warp uncovers, for all channels or each.",
    )
    interp_type = option(
        argtypes.INTERP_TYPE, None, "The warps' filter. By default, linear or cubic at random."
    )

    kernels = *ColorJitter.kernels, PROJECT_BYTES_KERNEL, SHARPEN_KERNEL

    def validate(self) -> None:
        self._settings = _sections(self.config)
        if self.interp_type not in (None, *_FILTERS):
            raise ValueError("`interp_type` must be nearest, linear or cubic")

    def plan(self, images: Value) -> Value:
        filters = (BILINEAR, BICUBIC) if self.interp_type is None else _FILTERS[self.interp_type]
        step, canvas = Step("timm.rand_augment_transform given"), self.canvas(images)
        step.run(canvas, fill=tuple(self.fill_value), filters=filters, **self._settings)
        return canvas.result()

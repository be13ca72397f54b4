"""Calls of Hugging Face's image processors, whose "pixel_values" are deferred."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from stoker._dataloader.deferred import Deferred, Stack, parts_of
from stoker._dataloader.deferring import Note, Recorder, identity
from stoker._features.transforms.canvas import Form
from stoker._features.transforms.processors import describe_processor
from stoker._features.transforms.rules.hugging_face import CHANNEL_COUNTS, has_one_size
from stoker._features.transforms.table import Step, Untranslatable, name_of
from stoker._features.transforms.translating import trial

_KEY = "pixel_values"


def call(
    recorder: Recorder, original: Callable[..., Any], processor: Any, *args: Any, **kwargs: Any
) -> Any:
    options = dict(kwargs)
    inputs = (options.pop("images"), *args) if "images" in options else args
    try:
        if not recorder.is_final:
            raise Untranslatable("it is a member of another transform")
        # A class that takes masks passes None for them to its base.
        if not inputs or any(it is not None for it in inputs[1:]):
            raise Untranslatable("it is given more than images")
        step = describe_processor(processor, **options)
        given = list(inputs[0]) if type(inputs[0]) in (list, tuple) else [inputs[0]]
        settings = dict(step.settings)
        with recorder.paused(recorder.is_probe):
            images = (
                [_in_rgb(processor, it) for it in given] if settings["do_convert_rgb"] else given
            )
        forms = [_outcome(recorder, step, it) for it in images]
        is_stacked = settings["return_tensors"] is not None
        if is_stacked and len(forms) != 1 and not (len(set(forms)) == 1 and has_one_size(step)):
            raise Untranslatable("it stacks images whose shapes may differ")
    except Untranslatable as error:
        recorder.note([Note(name_of(processor), str(error))])
        return recorder.run(original, processor, *args, **kwargs)
    recorder.note([Note(name_of(processor))])
    if recorder.is_probe:
        result = recorder.run(original, processor, *args, **kwargs)
        for image in given:
            recorder.loose.pop(identity(image), None)
        recorder.loose |= {identity(row): row for row in result[_KEY]}
        return result

    masks = inputs[1:]  # the closure must not hold a stand-in among the images

    def as_written(image: Any) -> Any:
        return original(processor, [image], *masks, **options)[_KEY][0]

    values: Any = [
        recorder.defer(image, (step,), form, as_written)
        for image, form in zip(images, forms, strict=True)
    ]
    if is_stacked:
        values = Stack(values).stand_in() if values[1:] else parts_of(values[0])[0].stand_in(1)
    return sys.modules["transformers.image_processing_base"].BatchFeature({_KEY: values})


def _in_rgb(processor: Any, image: Any) -> Any:
    """Converts a Pillow image. What becomes of clear pixels is left to the processor."""
    if type(image) is Deferred or not isinstance(image, Image.Image):
        return image
    if "A" in image.getbands() or "transparency" in image.info:
        planes = np.asarray(processor.process_image(image, do_convert_rgb=True))
        return Image.fromarray(planes.transpose(1, 2, 0))
    return image if image.mode == "RGB" else image.convert("RGB")


def _outcome(recorder: Recorder, step: Step, image: Any) -> Form:
    _, form, reason = trial((step,), recorder.form_of(image))
    if reason:
        raise Untranslatable(reason)
    if type(image) is np.ndarray and len(image) in CHANNEL_COUNTS:
        raise Untranslatable("it is given an array whose channels may come first")
    return form

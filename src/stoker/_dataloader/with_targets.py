"""Calls of v2's transforms with boxes, masks or key points beside the image.

torchvision itself draws the parameters and moves those, beside an image with no elements that has
the right size. Only the work on the real image is deferred, with the same parameters.
"""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils._pytree import tree_flatten, tree_unflatten

from stoker._dataloader.deferred import Deferred
from stoker._dataloader.deferring import Note, Recorder
from stoker._features.transforms.canvas import Form
from stoker._features.transforms.table import Step, Untranslatable, describe, key_of, name_of, rules
from stoker._features.transforms.translating import Edit, trial

_GIVEN = " given"
_ONE_IMAGE = (
    "A call is native only with one image, which comes before any plain tensor. Give a mask as a "
    "`tv_tensors.Mask`. Images that must share their draws have to run as written."
)
_ALL_STEPS = "With targets, a call is native only if all its steps are."
_CONTAINERS = "v2.Compose", "v2.RandomApply", "v2.RandomChoice", "v2.RandomOrder"
# These leave an image alone.
FOR_TARGETS = (
    *("v2.SanitizeBoundingBoxes", "v2.ClampBoundingBoxes", "v2.ConvertBoundingBoxFormat"),
    *("v2.SanitizeKeyPoints", "v2.ClampKeyPoints", "v2.SetClampingMode"),
)
# These change the types of targets too.
_FOR_BOTH = "v2.ToDtype", "v2.ToPureTensor"
_POLICIES = "v2.AutoAugment", "v2.RandAugment", "v2.TrivialAugmentWide"


class _Trace:
    """A copy of a transform that notes what it would do to the image."""

    def __init__(self, transform: Any) -> None:
        self.edits: list[Edit] = []
        self.as_written: list[Callable[[Any], Any]] = []
        self.steps: list[Step] = []  # with a draw of their own, for a trial
        self.names: list[str] = []
        self.transform = self._copy(transform, False)

    def _copy(self, transform: Any, is_branch: bool) -> Any:
        try:
            key = key_of(transform)
            if key in FOR_TARGETS:
                return transform
            if key not in _CONTAINERS:
                return self._leaf(transform, key, is_branch)
        except Untranslatable as error:
            raise Untranslatable(f"it holds {name_of(transform)}, and {error}") from None
        container, is_branch = copy.copy(transform), is_branch or key != "v2.Compose"
        vars(container)["transforms"] = [self._copy(it, is_branch) for it in transform.transforms]
        return container

    def _leaf(self, transform: Any, key: str, is_branch: bool) -> Any:
        if not key.startswith("v2.") or key in _POLICIES:
            raise Untranslatable("it takes no targets")
        if getattr(transform, "expand", False):
            raise Untranslatable("`expand` gives Pillow's images another size than their targets")
        order = len(self.names)
        self.names.append(name_of(transform))
        if key in rules() or key + _GIVEN not in rules():
            step = describe(transform)
            branch = Step("v2.RandomApply", (("transforms", (step,)), ("p", 0.5)))
            self.steps.append(branch if is_branch else step)
        if key + _GIVEN not in rules():
            return partial(self._on_pixels, transform, Edit(order, step, {}), key in _FOR_BOTH)
        leaf, step = copy.copy(transform), describe(transform, _GIVEN)
        vars(leaf)["transform"] = partial(self._on_geometry, transform, Edit(order, step, {}))
        return leaf

    def _on_pixels(self, transform: Any, edit: Edit, takes_targets: bool, *inputs: Any) -> Any:
        self.edits.append(edit)
        self.as_written.append(transform)
        if not takes_targets:
            return inputs if len(inputs) > 1 else inputs[0]
        return transform(*inputs)

    def _on_geometry(self, transform: Any, edit: Edit, given: Any, params: dict[str, Any]) -> Any:
        if isinstance(given, torch.Tensor) and given.ndim == 4 and given.shape[:2] == (0, 1):
            numbers = {
                name: it for name, it in params.items() if not isinstance(it, torch.Tensor | bool)
            }
            self.edits.append(edit._replace(given=numbers))
            self.as_written.append(lambda image: transform.transform(image, params))
        return transform.transform(given, params)


def _place_of_image(flat: list[Any]) -> int:
    """Returns the place of the one image, which must come before any plain tensor."""
    from torchvision import tv_tensors

    kinds = list(map(type, flat))
    pictures = Deferred, Image.Image, tv_tensors.Image, tv_tensors.Video
    places = [n for n, kind in enumerate(kinds) if issubclass(kind, pictures)]
    plain = [n for n, kind in enumerate(kinds) if kind is torch.Tensor]
    first = min([*places, *plain], default=-1)
    if first < 0 or places not in ([], [first]) or np.ndarray in kinds:
        raise Untranslatable("it is given arrays, several images, or a tensor before the image")
    if kinds[first] is Deferred:
        raise Untranslatable("it is given the result of another transform")
    return first


def call(recorder: Recorder, original: Callable[..., Any], transform: Any, *inputs: Any) -> Any:
    from torchvision import tv_tensors

    flat, structure = tree_flatten(inputs)
    remedy = _ONE_IMAGE
    try:
        image, remedy = flat[place := _place_of_image(flat)], _ALL_STEPS
        trace = _Trace(transform)
        form = _outcome(trace, recorder.form_of(image))
    except Untranslatable as error:
        recorder.note([Note(name_of(transform), str(error), remedy)])
        return recorder.run(original, transform, *inputs)
    recorder.note(list(map(Note, trace.names)))
    size = image.size[::-1] if isinstance(image, Image.Image) else image.shape[-2:]
    flat[place] = tv_tensors.Image(torch.empty(0, 1, *size, dtype=torch.uint8))
    outputs = recorder.run(trace.transform, *tree_unflatten(flat, structure))
    flat, structure = tree_flatten(outputs)
    as_written = partial(reduce, lambda it, f: f(it), trace.as_written)
    flat[place] = recorder.defer(image, (), form, as_written, trace.edits)
    return tree_unflatten(flat, structure)


def _outcome(trace: _Trace, form: Form) -> Form:
    _, form, reason = trial(tuple(trace.steps), form)
    if reason:
        raise Untranslatable(f"of one of its transforms, {reason}")
    return form

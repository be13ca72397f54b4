"""Running steps on a canvas, and finding out beforehand whether they can be run."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker._core.batch import BatchForm
from stoker._core.random import Streams
from stoker._features.transforms.canvas import Canvas, Form
from stoker._features.transforms.processors import describe_processor, is_processor
from stoker._features.transforms.table import Step, Untranslatable, describe, members, name_of
from stoker._operators.draws import Draws

_TRIAL_SIDE = 4096


class Edit(NamedTuple):
    """A step whose random numbers its own library has drawn, for one image."""

    order: int  # of its transform in the whole; samples at the same one are planned together
    step: Step
    given: dict[str, Any]  # numbers, or arrays of them, for the rule's keyword-only parameters


class Trial(NamedTuple):
    """How many steps can be run, the form after them, and why the next cannot."""

    passed: int
    form: Form
    reason: str = ""


def run(canvas: Canvas, steps: Sequence[Step]) -> None:
    for step in steps:
        step.run(canvas)


def replay(canvas: Canvas, edits: Sequence[Sequence[Edit]]) -> None:
    """Applies each image's own edits, in as few calls of each rule as their order allows."""
    waiting = {row: list(own)[::-1] for row, own in enumerate(edits) if own}
    while waiting:
        keys = {row: _key_of(own[-1]) for row, own in waiting.items()}
        first = min(keys.values(), key=lambda key: key[0])
        taken = {row: waiting[row].pop() for row, key in keys.items() if key == first}
        waiting = {row: own for row, own in waiting.items() if own}
        model = next(iter(taken.values()))
        rows = [taken.get(row, model).given for row in range(len(edits))]
        given = {name: np.array([row[name] for row in rows]) for name in model.given}
        canvas.when(np.isin(np.arange(len(edits)), list(taken)), model.step.run, **given)


def _key_of(edit: Edit) -> tuple[Any, ...]:
    return edit.order, edit.step, [(name, np.shape(it)) for name, it in edit.given.items()]


def trial_canvas(form: Form) -> Canvas:
    shapes = np.array([[_TRIAL_SIDE, _TRIAL_SIDE, form.channels]])
    pixels = BatchForm(np.dtype(np.uint8 if form.dtype == "uint8" else np.float32), shapes, "HWC")
    return Canvas(pixels, form, Draws(Streams(np.zeros(1, np.uint64))), is_trial=True)


@lru_cache(maxsize=256)
def trial(steps: tuple[Step, ...], form: Form) -> Trial:
    """Plans the steps for an image of that form, through all their branches."""
    canvas = trial_canvas(form)
    for count, step in enumerate(steps):
        form = canvas.form
        try:
            step.run(canvas)
        except Exception as error:  # where a setting is bad, the library has the better message
            return Trial(count, form, str(error))
    return Trial(len(steps), canvas.form)


def described(transform: Any) -> tuple[Step, ...]:
    """Returns the steps of a whole transform, or raises for the first that has none."""
    steps, parts = [], members(transform)
    for part in parts:
        try:
            is_processed = part is parts[-1] and is_processor(part)
            steps.append(
                describe_processor(part, return_tensors="pt") if is_processed else describe(part)
            )
        except Untranslatable as error:
            raise Untranslatable(f"{name_of(part)} cannot be translated: {error}") from None
    return tuple(steps)


def steps_of(transform: Any, form: Form) -> tuple[Step, ...]:
    """Returns the steps of a whole transform, after a trial on an image of that form."""
    count, _, reason = trial(steps := described(transform), form)
    if reason:
        raise Untranslatable(f"{name_of(members(transform)[count])} cannot be translated: {reason}")
    return steps

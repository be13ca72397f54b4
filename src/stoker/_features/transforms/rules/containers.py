"""Transforms that hold others."""

from collections.abc import Sequence

from stoker._features.transforms.canvas import Canvas
from stoker._features.transforms.table import Step, rule
from stoker._features.transforms.translating import run


def torchvision(name: str) -> tuple[str, str]:
    """Returns the keys of a class in both of torchvision's versions."""
    return f"v1.{name}", f"v2.{name}"


@rule(*torchvision("Compose"))
def compose(canvas: Canvas, transforms: Sequence[Step]) -> None:
    run(canvas, transforms)


@rule(*torchvision("RandomApply"))
def random_apply(canvas: Canvas, transforms: Sequence[Step], p: float) -> None:
    canvas.when(canvas.draws.chance(p), run, transforms)


@rule(*torchvision("RandomChoice"))
def random_choice(canvas: Canvas, transforms: Sequence[Step], p: Sequence[float] | None) -> None:
    chosen = canvas.draws.choice(p or [1] * len(transforms))
    for number, step in enumerate(transforms):
        canvas.when(chosen == number, step.run)


@rule(*torchvision("RandomOrder"))
def random_order(canvas: Canvas, transforms: Sequence[Step]) -> None:
    for chosen in canvas.draws.order(len(transforms)).T:
        for number, step in enumerate(transforms):
            canvas.when(chosen == number, step.run)


@rule("v2.Identity", "nn.Identity")
def identity(canvas: Canvas) -> None:
    """Leaves the images as they are."""

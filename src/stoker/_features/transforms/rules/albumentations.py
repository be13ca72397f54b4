"""What Albumentations' rules share.

The library draws every parameter itself. For each image, a *reader* turns its `params` into plain
numbers, which the rule gets for a whole batch. A rule's defaults for those serve only its trial.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from stoker._compute.branches import Rerouted
from stoker._compute.views import take_samples
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.plan import Routing
from stoker._features.transforms.canvas import Canvas
from stoker._features.transforms.table import rule

F = TypeVar("F", bound=Callable[..., None])
Size = tuple[int, int]  # H, W
Params = dict[str, Any]
# The numbers, or None if the image stays as it is; and its size afterwards.
Reading = tuple[Params | None, Size]
Reader = Callable[[Any, Params, Size], Reading]

GIVEN = " given"
CONTAINERS = "A.Compose", "A.Sequential", "A.OneOf", "A.OneOrOther", "A.SomeOf", "A.RandomOrder"
READERS: dict[str, Reader] = {}
ZERO, ONE = np.zeros(1), np.ones(1)

_COMMON = "p params seed py_random random_generator processors invalid_args"
_FOR_MASKS = "mask_interpolation fill_mask"


def taking(*names: str) -> Reader:
    """Returns the reader that passes these parameters on."""
    return lambda _, params, size: ({name: params[name] for name in names}, size)


def given_rule(names: str, read: Reader, ignoring: str = "", **constants: Any) -> Callable[[F], F]:
    """Enters a rule and its reader. `ignoring` has what only draws and readers use."""
    keys = [f"A.{name}{GIVEN}" for name in names.split()]
    READERS.update(dict.fromkeys(keys, read))
    return rule(*keys, ignoring=f"{_COMMON} {_FOR_MASKS} {ignoring}", **constants)


@rule(*(key + GIVEN for key in CONTAINERS))
def container(canvas: Canvas, *, identity: int) -> None:
    """Does nothing. Its step keeps the images of different trees in different groups."""


@given_rule("NoOp", lambda _, params, size: (None, size))
def no_operation(canvas: Canvas) -> None:
    """Leaves the images as they are."""


def replace_active(canvas: Canvas, compute: Callable[[Value, Array], Value]) -> None:
    """Gives `compute` the active images and their rows. The others cost nothing."""
    pixels, count = canvas.pixels, len(canvas)
    places, active = np.arange(count), canvas.active
    if active.all():
        canvas.pixels = compute(pixels, places)
        return
    rows = places[active], places[~active]
    chosen, others = (
        take_samples([pixels], it)
        if isinstance(pixels, HostBatch)
        else Rerouted([pixels], it, Routing(it, [places], count))
        for it in rows
    )
    order = np.concatenate(rows).argsort()
    canvas.pixels = Rerouted(
        [compute(chosen, rows[0]), others], order, Routing(places, rows, count)
    )

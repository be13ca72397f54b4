"""Arguments that name axes."""

import copy
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.errors import SampleError, of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import option

Op = TypeVar("Op", bound=Operator)


def axes_named(names: str, layout: str) -> list[int]:
    if unknown := [name for name in names if name not in layout]:
        raise ValueError(f"`axis_names` has {unknown[0]!r}, which is not in the layout {layout!r}")
    return [layout.index(name) for name in names]


def counted_from_zero(axes: Array, ndim: int, name: str = "axes") -> Array:
    """Returns checked, non-negative axes: a row for each sample, or one for all. -1 is the last."""
    require(
        (axes >= -ndim) & (axes < ndim),
        lambda i: f"`{name}` must be from {-ndim} to {ndim - 1}, got {of_sample(axes, i)}",
    )
    indices = axes % max(ndim, 1)
    require(
        (indices[:, :, None] == indices[:, None, :]).sum(axis=2) == 1,
        lambda i: f"an axis is named twice in {of_sample(axes, i)}",
    )
    return indices


def one_axis(axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise ValueError(f"`axis` must be from {-ndim} to {ndim - 1}, got {axis}")
    return axis % ndim


def chosen_axes(
    axes: Array | list[int] | None, names: str | None, layout: str, ndim: int
) -> Array | None:
    """Returns a row of axes for each sample or one for all; None if neither argument is given."""
    if names is not None:
        axes = axes_named(names, layout)
    return None if axes is None else counted_from_zero(np.array(axes, np.int64, ndmin=2), ndim)


def in_alike_parts(operator: Op, compute: Callable[[Op, slice], Array]) -> Array:
    """Returns a row for each sample. `compute` gets samples whose axes are equal in number.

    That is all of them at once or, if a `per_axis` argument is ragged, one at a time.
    """
    values = {
        name: value
        for name in operator.given
        if operator.arguments[name].per_sample and (value := getattr(operator, name)) is not None
    }
    if list not in map(type, values.values()):
        return compute(operator, slice(None))
    one, rows = copy.copy(operator), []
    for sample in range(operator.iteration.size):
        for name, value in values.items():
            own = value[sample % len(value)]
            vars(one)[name] = own if isinstance(value, list) else own[None]
        try:
            rows.append(compute(one, slice(sample, sample + 1)))
        except ValueError as error:
            raise SampleError(sample, str(error)) from None
    return np.concatenate(rows)


def with_axis_name(layout: str, ndim: int, axis: int, name: str | None) -> str:
    """Returns the layout after an axis is inserted, which is empty if that axis has no name."""
    if name and len(layout) != ndim:
        raise ValueError("the new axis can have a name only if the input has a layout")
    return layout[:axis] + name + layout[axis:] if name else ""


def _letter(value: object) -> str:
    if len(text := argtypes.TEXT.parse(value)) != 1:
        raise ValueError(f"must be one letter, got {text!r}")
    return text


LETTER = argtypes.ArgType("str", _letter)


class FixedAxes(Operator):
    """The base of operators that work along axes, given by index or name, common to all samples."""

    axes = option(argtypes.INTS, None, "The axes to work along; -1 is the last. By default, all.")
    axis_names = option(argtypes.TEXT, None, "The same, as letters of the layout.")

    def validate(self) -> None:
        super().validate()
        self.forbid_together("axes", "axis_names")

    def fixed_axes(self, layout: str, ndim: int) -> list[int]:
        axes = chosen_axes(self.axes, self.axis_names, layout, ndim)
        return list(range(ndim)) if axes is None else axes[0].tolist()


def broadcasts(given: Array, shapes: Array) -> Array:
    """Returns, for `require`, whether `given` broadcasts to `shapes`, aligned at the last axis."""
    missing = shapes.shape[1] - given.shape[1]
    return np.zeros(1, bool) if missing < 0 else (given == 1) | (given == shapes[:, missing:])

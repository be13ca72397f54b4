"""Arguments that choose a window by its corners, shared by the operators that slice."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option, per_axis
from stoker._operators.geometry.windows import round_half_away
from stoker._operators.tensors.axes import chosen_axes, in_alike_parts
from stoker._plans.plan import Window

SLICE_INPUTS = (
    Input("anchor", "Where the window starts on each axis.", needs=Needs.DATA, optional=True),
    Input("shape_input", "The window's extent on each axis.", needs=Needs.DATA, optional=True),
)

_STARTS = ("start", "rel_start")
_ENDS = ("end", "rel_end", "shape", "rel_shape")
_FARTHEST = 2.0**53
_USUAL_LAYOUTS = {2: "HW", 3: "HWC", 4: "DHWC"}  # for `axis_names` on data that has none


class SliceWindow(Operator):
    """A window given by named arguments, or by `SLICE_INPUTS` after the operator's first input."""

    axes = per_axis(
        kinds.INTS,
        [1, 0],
        "The axes that the coordinates are for; -1 is the last. Or `axis_names`.",
    )
    axis_names = option(kinds.TEXT, "WH", "The axes that the coordinates are for, by letter.")
    start = per_axis(kinds.INTS, None, "The window's first index on each axis.")
    rel_start = per_axis(kinds.FLOATS, None, "`start`, as a share of the axis.")
    end = per_axis(kinds.INTS, None, "The index just past the window on each axis.")
    rel_end = per_axis(kinds.FLOATS, None, "`end`, as a share of the axis.")
    shape = per_axis(kinds.INTS, None, "The window's extent on each axis.")
    rel_shape = per_axis(kinds.FLOATS, None, "`shape`, as a share of the axis.")
    normalized_anchor = option(
        kinds.BOOL, True, "Whether an `anchor` input of floats holds shares rather than indices."
    )
    normalized_shape = option(
        kinds.BOOL, True, "Whether a `shape_input` of floats holds shares rather than extents."
    )

    def validate(self) -> None:
        super().validate()
        self.forbid_together("axes", "axis_names")
        self.forbid_together(*_STARTS)
        self.forbid_together(*_ENDS)
        named = sorted(self.given & {*_STARTS, *_ENDS})
        if named and self.input_count > 1:
            raise ValueError(f"`{named[0]}` cannot be given with the anchor and shape inputs")
        if not named and self.input_count != 1 + len(SLICE_INPUTS):
            raise ValueError(
                "a window is required: give both the anchor and shape inputs, or some of "
                + ", ".join(f"`{name}`" for name in _STARTS + _ENDS)
            )

    def window(self, shapes: Array, layout: str, *inputs: Batch) -> Window:
        """The window may reach outside the sample."""

        def corners(part: SliceWindow, rows: slice) -> Array:
            given = [
                b.array() if rows.start is None else b.sample(rows.start)[None] for b in inputs
            ]
            return np.stack(part._window(shapes[rows], layout, given), axis=1)

        both = in_alike_parts(self, corners)
        return Window(both[:, 0].copy(), both[:, 1].copy())

    def _window(self, shapes: Array, layout: str, inputs: list[Array]) -> Window:
        axes = self._axes(shapes.shape[1], layout)
        if inputs:
            return window_on(axes, shapes, lambda sizes: self._from_inputs(sizes, *inputs))
        given = {name: getattr(self, name) for name in _STARTS + _ENDS if name in self.given}
        return window_on(axes, shapes, partial(named_corners, given))

    def _axes(self, ndim: int, layout: str) -> Array:
        names = self.axis_names if "axis_names" in self.given else None
        axes = chosen_axes(self.axes, names, layout or _USUAL_LAYOUTS.get(ndim, ""), ndim)
        return np.arange(ndim)[None] if axes is None or axes.shape[1] == 0 else axes

    def _from_inputs(self, sizes: Array, anchor: Array, shape: Array) -> tuple[Array, Array]:
        start, extent = (
            _for_each_axis(declared.name, values, sizes, may_repeat=False)
            for declared, values in zip(SLICE_INPUTS, (anchor, shape), strict=True)
        )
        if self.normalized_anchor and start.dtype.kind == "f":
            start = start.astype(np.float64) * sizes
        if self.normalized_shape and extent.dtype.kind == "f":
            extent = extent.astype(np.float64) * sizes
        return start, start.astype(np.float64) + extent


def window_on(
    axes: Array, shapes: Array, corners: Callable[[Array], tuple[Array, Array]]
) -> Window:
    """`corners` gives the start and end from the extents of `axes`. Other axes stay whole."""
    chosen = np.arange(len(shapes))[:, None], axes
    sizes = shapes[chosen]
    first, last = np.broadcast_arrays(*corners(sizes), sizes)[:2]
    require(
        (first >= -_FARTHEST) & (first <= last) & (last <= _FARTHEST),
        lambda i: f"a window cannot run from {first[i].tolist()} to {last[i].tolist()}",
    )
    start, extent = Window.whole(shapes.copy())
    start[chosen] = round_half_away(first)
    extent[chosen] = round_half_away(last) - start[chosen]
    return Window(start, extent)


def named_corners(arguments: Mapping[str, Array], sizes: Array) -> tuple[Array, Array]:
    """From arguments named as those of `slice`, with or without "roi_"."""
    given = {
        name.replace("roi_", ""): _for_each_axis(name, values, sizes, may_repeat=True)
        for name, values in arguments.items()
    }
    # The precision of each product is DALI's. It decides which way a half rounds.
    absolute = {
        name.removeprefix("rel_"): (
            values * sizes.astype(np.float32) if name.startswith("rel_") else values
        ).astype(np.float64)
        for name, values in given.items()
    }
    first = absolute.get("start", np.zeros(1))
    if "rel_start" in given and "rel_shape" in given:
        return first, (given["rel_start"].astype(np.float64) + given["rel_shape"]) * sizes
    if "shape" in absolute:
        return first, first + absolute["shape"]
    return first, absolute.get("end", sizes)


def _for_each_axis(name: str, values: Array, sizes: Array, may_repeat: bool) -> Array:
    values, count = values.reshape(len(values), -1), sizes.shape[1]
    if values.shape[1] != count and not (may_repeat and values.shape[1] == 1):
        raise ValueError(
            f"`{name}` must have a value for each of {count} axes, got {values.shape[1]}"
        )
    return values

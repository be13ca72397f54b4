"""Arguments that choose a window, shared by the operators and decoders that crop or slice."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from stoker._compute.compose.plan import DRAW_WINDOWS_KERNEL, RANDOM_WINDOWS
from stoker._core import argtypes
from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch
from stoker._core.errors import of_sample, require
from stoker._core.kernel import table_of
from stoker._core.operator import Operator, Seeded
from stoker._core.plan import Window
from stoker._core.schema import Input, Needs, option, per_axis, per_sample
from stoker._jit.loading import load
from stoker._operators.draws import Draws
from stoker._operators.geometry.random_boxes import random_window
from stoker._operators.geometry.sizing import PILLOWS
from stoker._operators.tensors.axes import chosen_axes, in_alike_parts

_LARGEST_EXTENT = 2.0**31
_MOST_ATTEMPTS = 10_000
_HALF = np.array(0.5)  # as an array, so that float32 is widened, and NumPy has nothing to convert

SLICE_INPUTS = (
    Input("anchor", "Where the window starts on each axis.", needs=Needs.DATA, optional=True),
    Input("shape_input", "The window's extent on each axis.", needs=Needs.DATA, optional=True),
)

_STARTS = ("start", "rel_start")
_ENDS = ("end", "rel_end", "shape", "rel_shape")
_FARTHEST = 2.0**53
_USUAL_LAYOUTS = {2: "HW", 3: "HWC", 4: "DHWC"}  # for `axis_names` on data that has none


def round_half_away(values: Array) -> Array:
    return np.trunc(values + np.copysign(_HALF, values))


_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round": round_half_away,
    "truncate": np.trunc,
    "half_even": np.rint,
}


def require_inside(window: Window, shapes: Array, advice: str = "") -> None:
    start, extent = window
    require(
        (start >= 0) & (start + extent <= shapes),
        lambda i: (
            f"the window at {start[i].tolist()} with shape {extent[i].tolist()} does not fit in "
            f"the sample, whose shape is {shapes[i].tolist()}{advice}"
        ),
    )


class FixedWindow(Operator):
    """A window of a given size, at a relative position."""

    crop = per_sample(
        argtypes.FLOATS, None, "The window's (H, W) or (D, H, W). Zero keeps an axis whole."
    )
    crop_d = per_sample(argtypes.FLOAT, 0.0, "The window's depth, or its count of frames.")
    crop_h = per_sample(argtypes.FLOAT, 0.0, "The window's height; goes with `crop_w`.")
    crop_w = per_sample(argtypes.FLOAT, 0.0, "The window's width; goes with `crop_h`.")
    crop_pos_x = per_sample(argtypes.FLOAT, 0.5, "From 0 at the left edge to 1 at the right.")
    crop_pos_y = per_sample(argtypes.FLOAT, 0.5, "From 0 at the top edge to 1 at the bottom.")
    crop_pos_z = per_sample(argtypes.FLOAT, 0.5, "From 0 at the front to 1 at the back.")
    rounding = option(
        argtypes.one_of(*_ROUNDINGS),
        "round",
        "How the window's start becomes whole. torchvision's `CenterCrop` uses 'half_even'.",
    )

    def validate(self) -> None:
        super().validate()
        self.forbid_together("crop", "crop_d crop_h crop_w")
        self.require_together("crop_h", "crop_w")
        if "crop_d" in self.given:
            self.require_together("crop_d", "crop_h", "crop_w")
        if "crop" in self.given and self.is_constant("crop"):
            self._extents()
        for name in ("crop_pos_x", "crop_pos_y", "crop_pos_z"):
            if self.is_constant(name):
                self._position(name)
        self._is_window_constant = all(map(self.is_constant, FixedWindow.arguments))
        self._constant_by_axis: dict[str, tuple[Array, Array, Array]] = {}

    def window(self, shapes: Array, layout: str) -> Window | None:
        """Returns the window, which may reach outside the sample; None if it has no size."""
        if (wanted := self._by_axis(layout, len(shapes))) is None:
            return None
        sizes, is_whole, positions = wanted
        extent = shapes * is_whole + sizes
        offset = positions * (shapes - extent)
        return Window(_ROUNDINGS[self.rounding](offset).astype(np.int64), extent)

    def _by_axis(self, layout: str, count: int) -> tuple[Array, Array, Array] | None:
        """Returns the window's sizes, whether it is whole, and its positions, for each axis."""
        if layout in self._constant_by_axis:
            return self._constant_by_axis[layout]
        if not (extents := self._extents()):
            return None
        is_constant = self._is_window_constant
        sizes, positions = np.zeros((2, 1 if is_constant else count, len(layout)))
        axes = (layout.index("W"), layout.index("H"), layout.find("D" if "D" in layout else "F"))
        for axis, size, name in zip(axes, extents, "xyz", strict=False):
            if axis >= 0:
                sizes[:, axis], positions[:, axis] = size, self._position(f"crop_pos_{name}")
        require(
            sizes < _LARGEST_EXTENT, lambda i: f"cannot crop {sizes[i].max():g} pixels on an axis"
        )
        wanted = sizes.clip(0).astype(np.int64), (sizes < 1).astype(np.int64), positions
        if is_constant:
            self._constant_by_axis[layout] = wanted
        return wanted

    def _extents(self) -> list[Array]:
        """Returns the window's W, H and perhaps D; an empty list if none is given."""
        if self.crop is not None:
            if self.crop.shape[1] not in (2, 3):
                raise ValueError(f"`crop` must have 2 or 3 values, got {self.crop.shape[1]}")
            return list(self.crop.T[::-1])
        return [
            getattr(self, name) for name in ("crop_w", "crop_h", "crop_d") if name in self.given
        ]

    def _position(self, name: str) -> Array:
        position = getattr(self, name)
        if name in self.given:
            require(
                (position >= 0) & (position <= 1),
                lambda i: f"`{name}` must be from 0 to 1, got {of_sample(position, i)}",
            )
        return position


class RandomWindow(Seeded):
    """A window of random area, aspect ratio and position."""

    random_area = option(
        argtypes.RANGE, [0.08, 1.0], "The window's share of the area, from and to."
    )
    random_aspect_ratio = option(
        argtypes.RANGE, [0.75, 4 / 3], "The window's width over its height, from and to."
    )
    num_attempts = option(
        argtypes.at_least(1),
        10,
        f"Draws to try for a window that fits, up to {_MOST_ATTEMPTS}, before taking the largest "
        "one that is allowed.",
    )
    like = option(
        argtypes.one_of(*PILLOWS),
        None,
        "Draw windows as torchvision's `RandomResizedCrop` does, and resize as `resize` does with "
        "this argument. DALI's own windows have a slightly different distribution.",
    )

    def validate(self) -> None:
        super().validate()
        for name in ("random_area", "random_aspect_ratio"):
            if getattr(self, name)[0] <= 0:
                raise ValueError(f"`{name}` must be positive, got {list(getattr(self, name))}")

    def random_window(self, sizes: Array) -> Window:
        """Returns a random window on the two axes of images of the given (H, W)."""
        if self.like is not None:
            ranges = self.random_area, self.random_aspect_ratio
            attempts = min(self.num_attempts, _MOST_ATTEMPTS)
            start, extent = random_window(Draws(self.streams()), sizes, *ranges, attempts)
            return Window(start, extent.clip(1))
        keys, sizes = self.streams().keys, np.ascontiguousarray(sizes, np.int64)
        request = table_of(
            RANDOM_WINDOWS,
            1,
            samples=len(sizes),
            keys=address_of(keys),
            attempts=min(self.num_attempts, _MOST_ATTEMPTS),
            least_area=self.random_area[0],
            most_area=self.random_area[1],
            narrowest=self.random_aspect_ratio[0],
            widest=self.random_aspect_ratio[1],
        )
        windows = np.empty((2, len(sizes), 2), np.int64)
        load(DRAW_WINDOWS_KERNEL).call(address_of(request), address_of(sizes), address_of(windows))
        return Window(windows[0], windows[1])


class SliceWindow(Operator):
    """A window given by named arguments, or by `SLICE_INPUTS` after the operator's first input."""

    axes = per_axis(
        argtypes.INTS,
        [1, 0],
        "The axes that the coordinates are for; -1 is the last. Or `axis_names`.",
    )
    axis_names = option(argtypes.TEXT, "WH", "The axes that the coordinates are for, by letter.")
    start = per_axis(argtypes.INTS, None, "The window's first index on each axis.")
    rel_start = per_axis(argtypes.FLOATS, None, "`start`, as a share of the axis.")
    end = per_axis(argtypes.INTS, None, "The index just past the window on each axis.")
    rel_end = per_axis(argtypes.FLOATS, None, "`end`, as a share of the axis.")
    shape = per_axis(argtypes.INTS, None, "The window's extent on each axis.")
    rel_shape = per_axis(argtypes.FLOATS, None, "`shape`, as a share of the axis.")
    normalized_anchor = option(
        argtypes.BOOL, True, "Whether an `anchor` input of floats holds shares rather than indices."
    )
    normalized_shape = option(
        argtypes.BOOL, True, "Whether a `shape_input` of floats holds shares rather than extents."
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

    def window(self, shapes: Array, layout: str, *inputs: HostBatch) -> Window:
        """Returns the window, which may reach outside the sample."""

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
    """Returns a window on `axes` that keeps the other axes whole.

    `corners` gives the start and the end from the extents of `axes`.
    """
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
    """Returns the start and end from arguments named as in `slice`, with or without "roi_"."""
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

"""Arguments that choose a window, shared by the operators that crop and the decoders that do."""

from collections.abc import Callable

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, address_of
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator, Seeded
from stoker._core.schema import option, per_sample
from stoker._kernels import tables
from stoker._kernels.library import kernel
from stoker._plans.plan import Window

_LARGEST_EXTENT = 2.0**31
_MOST_ATTEMPTS = 10_000
_HALF = np.array(0.5)  # as an array, so that float32 is widened, and NumPy has nothing to convert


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
        kinds.FLOATS, None, "The window's (H, W) or (D, H, W). Zero keeps an axis whole."
    )
    crop_d = per_sample(kinds.FLOAT, 0.0, "The window's depth, or its count of frames.")
    crop_h = per_sample(kinds.FLOAT, 0.0, "The window's height; goes with `crop_w`.")
    crop_w = per_sample(kinds.FLOAT, 0.0, "The window's width; goes with `crop_h`.")
    crop_pos_x = per_sample(kinds.FLOAT, 0.5, "From 0 at the left edge to 1 at the right.")
    crop_pos_y = per_sample(kinds.FLOAT, 0.5, "From 0 at the top edge to 1 at the bottom.")
    crop_pos_z = per_sample(kinds.FLOAT, 0.5, "From 0 at the front to 1 at the back.")
    rounding = option(
        kinds.one_of(*_ROUNDINGS),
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
        """None if no size was given. The window may reach outside the sample."""
        if (wanted := self._by_axis(layout, len(shapes))) is None:
            return None
        sizes, is_whole, positions = wanted
        extent = shapes * is_whole + sizes
        offset = positions * (shapes - extent)
        return Window(_ROUNDINGS[self.rounding](offset).astype(np.int64), extent)

    def _by_axis(self, layout: str, count: int) -> tuple[Array, Array, Array] | None:
        """The window's sizes, 1 where it has none, and its positions: a column for each axis."""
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
        """W, H and perhaps D."""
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

    random_area = option(kinds.RANGE, [0.08, 1.0], "The window's share of the area, from and to.")
    random_aspect_ratio = option(
        kinds.RANGE, [0.75, 4 / 3], "The window's width over its height, from and to."
    )
    num_attempts = option(
        kinds.at_least(1),
        10,
        f"Draws to try for a window that fits, up to {_MOST_ATTEMPTS}, before taking the largest "
        "one that is allowed.",
    )

    def validate(self) -> None:
        super().validate()
        for name in ("random_area", "random_aspect_ratio"):
            if getattr(self, name)[0] <= 0:
                raise ValueError(f"`{name}` must be positive, got {list(getattr(self, name))}")

    def random_window(self, sizes: Array) -> Window:
        """For images of the given (H, W), a window on those two axes."""
        keys, sizes = self.streams().keys, np.ascontiguousarray(sizes, np.int64)
        limits = (
            min(self.num_attempts, _MOST_ATTEMPTS),
            *self.random_area,
            *self.random_aspect_ratio,
        )
        request = np.array((len(sizes), address_of(keys), *limits), tables.RANDOM_WINDOWS)
        windows = np.empty((2, len(sizes), 2), np.int64)
        kernel("draw_windows").call(address_of(request), address_of(sizes), address_of(windows))
        return Window(windows[0], windows[1])

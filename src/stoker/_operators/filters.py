"""Filters that read a box around each pixel: correlation, ranks, blurs and derivatives."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, ClassVar

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.expression.formula import Term
from stoker._compute.expression.plan import elementwise
from stoker._compute.pointwise.plan import EVERYWHERE, RegionPlan, setting_rows
from stoker._compute.stencil.plan import (
    GREATEST,
    LEAST,
    MEDIAN,
    SLIDE_WINDOW_KERNEL,
    SMOOTH_KERNEL,
    WEIGHTED_SUM,
    WINDOW,
    separable_setting,
    tile_kernel,
)
from stoker._compute.take.plan import BORDERS, FILLING_BORDERS
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import of_sample, require
from stoker._core.kernel import Kernel
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_frame, per_sample
from stoker._jit.records import CLAMP, CONSTANT, OPENCV_NAMES, WRAP
from stoker._operators.checks import (
    by_axis,
    data_axes,
    on_axes,
    output_type,
    require_finite,
    require_rule,
    require_type,
)

TYPES = ("uint8", "int8", "uint16", "int16", "float16", "float32")  # those that float32 holds

_BORDERS = BORDERS | dict.fromkeys(FILLING_BORDERS, CONSTANT)

_WIDEST_MEDIAN, _WIDEST_MASK = 127, 4095
_IMAGES = Input(
    "input",
    "Images or frames, of up to 16 bits or of float32.",
    ("HW", "HWC", "FHWC", "CHW", "FCHW", "FHW"),
)

_FLOAT32 = np.dtype(np.float32)
_WIDEST_BLUR, _WIDEST_DERIVATIVE = 4095, 63


def anchors_in(sizes: Array, given: Array) -> Array:
    """Returns the checked anchors, with the window's middle in place of -1."""
    anchors = by_axis("anchor", given, sizes.shape[1])
    require(
        (anchors >= -1) & (anchors < sizes),
        lambda i: (
            f"`anchor` must be -1 or within the window of {of_sample(sizes, i)}, "
            f"got {of_sample(anchors, i)}"
        ),
    )
    return np.where(anchors < 0, sizes // 2, anchors)


def sliding_window(
    source: Value,
    axes: range,
    sizes: Array,
    anchors: Array,
    border: int,
    *,
    dtype: DType | None = None,
    shapes: Array | None = None,
    others: Sequence[Value] = (),
    **fields: Any,
) -> RegionPlan:
    """Returns the plan that slides a window over `axes` of `source`.

    `sizes` and `anchors` have a column for each of `axes`. `fields` are those of `WINDOW`.
    """
    fields = {"depth": 1, "border": border} | fields
    fields |= zip(("width", "height", "depth"), sizes.T[::-1], strict=False)
    fields |= zip(("left", "top", "front"), anchors.T[::-1], strict=False)
    reach = np.maximum(anchors, sizes - 1 - anchors)
    return RegionPlan(
        SLIDE_WINDOW_KERNEL,
        source,
        setting_rows(WINDOW, **fields),
        has_channels=axes.stop < source.ndim,
        dtype=dtype,
        shapes=shapes,
        reach=on_axes(reach + (EVERYWHERE if border == WRAP else 0), axes, source.ndim),
        others=others,
    )


class Filter(Operator, name="filter"):
    """Correlates images, frames or volumes with a filter, which is not flipped, in float32."""

    inputs = (
        Input(
            "data", "With two or three axes besides frames and channels; up to 16 bits, or float32."
        ),
        Input("filter", "Weights of float32, with an axis for each of those.", per_frame=True),
        Input("fill_value", "A constant border's value; else 0.", optional=True, per_frame=True),
    )

    anchor = per_frame(
        argtypes.INTS, -1, "The filter's element that lies on the result's place; -1 is its middle."
    )
    border = option(
        argtypes.any_case(*_BORDERS),
        "reflect_101",
        "What comes before `abcd`: `cb` for reflect_101, `ba` for reflect_1001, `aa` for clamp, "
        "`cd` for wrap, and `fill_value` for constant.",
    )
    mode = option(
        argtypes.any_case("same", "valid"),
        "same",
        "With 'valid', only the places where the whole filter is inside the data are kept.",
    )
    dtype = option(
        argtypes.ELEMENT_TYPE, None, "The output's type: FLOAT, or by default the input's."
    )

    kernels = (SLIDE_WINDOW_KERNEL,)

    def plan(self, data: Value, weights: Value, fill: Value | None = None) -> Value:
        require_type(data, *TYPES, subject="`data`")
        require_type(weights, "float32", subject="`filter`")
        axes, sizes = data_axes(data, (2, 3)), weights.shapes
        if weights.ndim != len(axes):
            raise ValueError(
                f"`filter` must have {len(axes)} axes, as `data` has besides its frames and "
                f"channels, got {weights.ndim}"
            )
        require(sizes > 0, lambda i: f"`filter` must not be empty, got shape {sizes[i].tolist()}")
        anchors, shapes, others = anchors_in(sizes, self.anchor), data.shapes, [weights]
        if self.mode == "valid":
            require(
                sizes <= shapes[:, axes],
                lambda i: (
                    f"in 'valid' mode the filter must fit in the data, but they are "
                    f"{sizes[i].tolist()} and {data.shapes[i, axes].tolist()}"
                ),
            )
            anchors, shapes = np.zeros_like(sizes), shapes - on_axes(sizes - 1, axes, data.ndim)
        if fill is not None:
            require(
                fill.shapes == 1,
                lambda i: f"`fill_value` must be one number, got shape {fill.shapes[i].tolist()}",
            )
            others.append(fill if fill.dtype == data.dtype else Copy(fill, dtype=data.dtype))
        return sliding_window(
            data,
            axes,
            sizes,
            anchors,
            _BORDERS[self.border],
            dtype=output_type(data, self.dtype),
            shapes=shapes,
            others=others,
            operation=WEIGHTED_SUM,
            is_fill_given=fill is not None,
        )


class MedianBlur(Operator, name="experimental.median_blur"):
    """Gives each channel of each pixel the median of a box around it, repeating the edges."""

    inputs = (_IMAGES,)

    window_size = per_sample(
        argtypes.INTS,
        [3, 3],
        f"The box's width and height, or one for both: odd, to {_WIDEST_MEDIAN}.",
    )

    def plan(self, images: Value) -> Value:
        require_type(images, *TYPES)
        sizes = by_axis("window_size", self.window_size, 2)
        is_valid = (sizes & 1 == 1) & (sizes > 0) & (sizes <= _WIDEST_MEDIAN)
        require_rule("window_size", sizes, is_valid, f"odd and from 1 to {_WIDEST_MEDIAN}")
        axes, sizes = data_axes(images), sizes[:, ::-1]
        return sliding_window(images, axes, sizes, sizes >> 1, CLAMP, operation=MEDIAN)


class _Morphology(Operator):
    operation: ClassVar[int]
    inputs = (_IMAGES,)

    mask_size = per_frame(argtypes.INTS, [3, 3], "The box's width and height, or one for both.")
    anchor = per_frame(
        argtypes.INTS, [-1, -1], "The box's column and row that lie on the pixel; -1 is the middle."
    )
    iterations = option(
        argtypes.at_least(0), 1, "Grow the box to what so many applications in turn would cover."
    )
    border_mode = option(
        argtypes.any_case(*OPENCV_NAMES),
        "constant",
        "What comes before `abcd`: nothing that counts for constant, `aa` for replicate, `ba` for "
        "reflect, `cb` for reflect_101, and `cd` for wrap.",
    )

    def plan(self, images: Value) -> Value:
        require_type(images, *TYPES)
        masks, times = by_axis("mask_size", self.mask_size, 2), min(self.iterations, _WIDEST_MASK)
        is_valid = (masks > 0) & ((masks - 1.0) * times < _WIDEST_MASK)
        rule = f"positive, and cover at most {_WIDEST_MASK} pixels after `iterations`"
        require_rule("mask_size", masks, is_valid, rule)
        anchors, sizes = anchors_in(masks, self.anchor) * times, (masks - 1) * times + 1
        is_real = images.dtype.kind == "f"
        limits = (
            (-np.inf, np.inf)
            if is_real
            else (np.iinfo(images.dtype).min, np.iinfo(images.dtype).max)
        )
        # A large box is applied as a column and then as a row.
        for chosen in np.eye(2, dtype=int) if sizes.prod(axis=1).max() > 25 else [1]:
            images = sliding_window(
                images,
                data_axes(images),
                (sizes[:, ::-1] - 1) * chosen + 1,
                anchors[:, ::-1] * chosen,
                OPENCV_NAMES[self.border_mode],
                operation=self.operation,
                fill=limits[self.operation == LEAST],
            )
        return images


class Erode(_Morphology, name="experimental.erode"):
    """Gives each channel of each pixel the least value in a box around it."""

    operation = LEAST


class Dilate(_Morphology, name="experimental.dilate"):
    """Gives each channel of each pixel the greatest value in a box around it."""

    operation = GREATEST


def _pass(
    source: Value,
    axes: range,
    weights: Array,
    radii: Array,
    dtype: DType,
    kernel: Kernel = SMOOTH_KERNEL,
) -> RegionPlan:
    setting = np.zeros(len(weights), separable_setting(weights.shape[2]))
    setting["weights"][..., 0] = 1
    setting["weights"][:, -len(axes) :], setting["head"]["length"] = weights, weights.shape[2]
    for name, radius in zip(("radius_x", "radius_y", "radius_z"), radii.T[::-1], strict=False):
        setting["head"][name] = radius
    reach, has_channels = on_axes(radii, axes, source.ndim), axes.stop < source.ndim
    return RegionPlan(kernel, source, setting, has_channels=has_channels, dtype=dtype, reach=reach)


def _convolved(source: Value, axes: range, weights: Array, radii: Array, dtype: DType) -> Value:
    """Returns the separable convolution of `source` along `axes`.

    `weights` is (samples or 1, axes, length), from each window's middle outwards.
    """
    if source.device == "cpu":
        return _pass(source, axes, weights, radii, dtype)
    if (kernel := tile_kernel(source, axes, radii, dtype)) is not None:
        return _pass(source, axes, weights, radii, dtype, kernel)
    # The reference's threads share nothing, so in one pass they would repeat one another's work.
    # A pass for each axis gives the same bits.
    for number, is_chosen in enumerate(np.eye(len(axes), dtype=bool), 1):
        alone = np.where(is_chosen[:, None], weights, 1)
        written = dtype if number == len(axes) else _FLOAT32
        source = _pass(source, axes, alone, radii * is_chosen, written)
    return source


def gaussian_blurred(
    tensors: Value, axes: range, sigma: Array, radii: Array, dtype: DType
) -> Value:
    """`sigma` and `radii` are (samples or 1, axes)."""
    distances = np.arange(radii.max() + 1)
    weights = np.exp(-0.5 * (distances / sigma[..., None]) ** 2)
    weights *= distances <= radii[..., None]
    # Tails are dropped where they hold too little to show: under a sixteenth of a byte's level.
    tails = np.cumsum(weights[..., ::-1], axis=2)[..., ::-1]
    is_kept = tails > tails[..., :1] * (2.0**-13 if dtype.itemsize == 1 else 2.0**-30)
    radii = is_kept.sum(axis=2) - 1
    weights *= is_kept
    weights /= 2 * np.cumsum(weights, axis=2)[..., -1:] - 1
    return _convolved(tensors, axes, weights[..., : radii.max() + 1], radii, dtype)


class _Separable(Operator):
    inputs = (
        Input(
            "input",
            "Data with one to three axes besides leading frames and leading or trailing channels. "
            "Without a layout, every axis counts.",
        ),
    )

    dtype = option(
        argtypes.ELEMENT_TYPE, None, "The output's type: FLOAT, or by default the input's."
    )
    kernels = (SMOOTH_KERNEL,)


class GaussianBlur(_Separable, name="gaussian_blur"):
    """Convolves with a Gaussian, in float32, reflecting the data at its edges."""

    sigma = per_frame(
        argtypes.FLOATS,
        0.0,
        "The standard deviation, for all axes or each, outermost first. 0 stands for "
        "`0.3 * (radius - 1) + 0.8`.",
    )
    window_size = per_frame(
        argtypes.INTS,
        0,
        f"An odd size up to {_WIDEST_BLUR}, for all axes or each. 0 stands for "
        "`2 * ceil(3 * sigma) + 1`.",
    )

    def plan(self, tensors: Value) -> Value:
        axes, dtype = data_axes(tensors), output_type(tensors, self.dtype)
        sigma, radii = self._windows(len(axes))
        return gaussian_blurred(tensors, axes, sigma, radii, dtype)

    def _windows(self, count: int) -> tuple[Array, Array]:
        """Returns the standard deviation and the radius along each axis."""
        sigma = by_axis("sigma", self.sigma, count)
        size = by_axis("window_size", self.window_size, count)
        is_valid = (size == 0) | ((size & 1 == 1) & (size > 0) & (size <= _WIDEST_BLUR))
        require_rule("window_size", size, is_valid, f"0, or odd and from 1 to {_WIDEST_BLUR}")
        require_rule("sigma", sigma, (sigma >= 0) & (sigma < np.inf), "finite and not negative")
        require((sigma > 0) | (size > 0), lambda _: "each axis needs `sigma` or `window_size`")
        radii = np.where(size > 0, size >> 1, np.ceil(3 * np.minimum(sigma, _WIDEST_BLUR)))
        rule = f"at most {_WIDEST_BLUR // 6} without `window_size`"
        require_rule("sigma", sigma, 2 * radii < _WIDEST_BLUR, rule)
        return np.where(sigma > 0, sigma, 0.3 * (radii - 1) + 0.8), radii


@cache
def _half_windows(*seed: int) -> Array:
    """Returns a half window for each radius: `seed`, widened by binomial smoothing."""
    length, window = _WIDEST_DERIVATIVE // 2 + 1, np.array(seed, np.float64)
    halves = np.zeros((length, length))
    for radius in range(len(seed) // 2, length):
        halves[radius, : radius + 1], window = window[radius:], np.convolve(window, [1, 2, 1])
    return halves


class Laplacian(_Separable, name="laplacian"):
    """Adds up the second derivatives, each smoothed along the other axes, in float32."""

    window_size = per_frame(
        argtypes.INTS,
        3,
        f"The derivative's odd size, from 3 to {_WIDEST_DERIVATIVE}, for all axes or each.",
    )
    smoothing_size = per_frame(
        argtypes.INTS,
        None,
        "The odd size of the smoothing along all axes or each; 1 for none. By default, that of "
        "the derivative being smoothed.",
    )
    scale = per_frame(argtypes.FLOATS, 1.0, "The factor for all derivatives or each.")
    normalized_kernel = option(
        argtypes.BOOL,
        False,
        "Scale each derivative so that it is 2 for the square of its coordinate.",
    )

    def validate(self) -> None:
        if self.normalized_kernel and "scale" in self.given:
            raise ValueError("`scale` cannot be given together with `normalized_kernel`")

    def plan(self, tensors: Value) -> Value:
        axes, dtype = data_axes(tensors), output_type(tensors, self.dtype)
        terms = [self._derivative(tensors, axes, number) for number in range(len(axes))]
        total = reduce(lambda *pair: elementwise(pair, Term("+", (0, 1), _FLOAT32)), terms)
        return total if dtype == _FLOAT32 else elementwise([total], Term("cast", (0,), dtype))

    def _derivative(self, tensors: Value, axes: range, number: int) -> Value:
        count = len(axes)
        radius = smoothing = _radii("window_size", self.window_size, count, 3)[:, number, None]
        if self.smoothing_size is not None:
            smoothing = _radii("smoothing_size", self.smoothing_size, count, 1)
        require_finite(scale=self.scale)
        scale = by_axis("scale", self.scale, count)[:, number, None]
        radii = np.where(np.arange(count) == number, radius, smoothing)
        if self.normalized_kernel:
            scale = 4.0 ** (1 - radii.sum(axis=1, keepdims=True))
        radii = np.broadcast_to(radii, (max(len(radii), len(scale)), count))
        weights = _half_windows(1)[radii]
        weights[:, number] = _half_windows(1, -2, 1)[radii[:, number]] * scale
        with np.errstate(over="ignore"):
            return _convolved(tensors, axes, weights[..., : radii.max() + 1], radii, _FLOAT32)


def _radii(name: str, given: Array, count: int, least: int) -> Array:
    sizes = by_axis(name, given, count)
    is_valid = (sizes & 1 == 1) & (sizes >= least) & (sizes <= _WIDEST_DERIVATIVE)
    require_rule(name, sizes, is_valid, f"odd and from {least} to {_WIDEST_DERIVATIVE}")
    return sizes >> 1

"""Filters that are a symmetric window along each axis, or a sum of such."""

from functools import cache, reduce

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_frame
from stoker._kernels.local.tables import separable_setting
from stoker._operators.checks import by_axis, require_finite, require_rule
from stoker._operators.filters.axes import data_axes, on_axes, output_type
from stoker._plans.expression import elementwise
from stoker._plans.formula import Term
from stoker._plans.local import Local

_FLOAT32 = np.dtype(np.float32)
_WIDEST_BLUR, _WIDEST_DERIVATIVE = 4095, 63


def _pass(source: Value, axes: range, weights: Array, radii: Array, dtype: DType) -> Local:
    setting = np.zeros(len(weights), separable_setting(weights.shape[2]))
    setting["weights"][..., 0] = 1
    setting["weights"][:, -len(axes) :], setting["head"]["length"] = weights, weights.shape[2]
    for name, radius in zip(("radius_x", "radius_y", "radius_z"), radii.T[::-1], strict=False):
        setting["head"][name] = radius
    reach, has_channels = on_axes(radii, axes, source.ndim), axes.stop < source.ndim
    return Local("smooth", source, setting, has_channels=has_channels, dtype=dtype, reach=reach)


def _convolved(source: Value, axes: range, weights: Array, radii: Array, dtype: DType) -> Value:
    """`weights` is (samples or 1, axes, length), from each window's middle outwards."""
    if source.device == "cpu":
        return _pass(source, axes, weights, radii, dtype)
    # Threads share nothing, so they would repeat one another's passes. The bits are the same.
    for number, is_chosen in enumerate(np.eye(len(axes), dtype=bool), 1):
        alone = np.where(is_chosen[:, None], weights, 1)
        written = dtype if number == len(axes) else _FLOAT32
        source = _pass(source, axes, alone, radii * is_chosen, written)
    return source


class _Separable(Operator):
    inputs = (
        Input(
            "input",
            "Data with one to three axes besides leading frames and leading or trailing channels. "
            "Without a layout, every axis counts.",
        ),
    )

    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type: FLOAT, or by default the input's.")


class GaussianBlur(_Separable, name="gaussian_blur"):
    """Convolves with a Gaussian, in float32, reflecting the data at its edges."""

    sigma = per_frame(
        kinds.FLOATS,
        0.0,
        "The standard deviation, for all axes or each, outermost first. 0 stands for "
        "`0.3 * (radius - 1) + 0.8`.",
    )
    window_size = per_frame(
        kinds.INTS,
        0,
        f"An odd size up to {_WIDEST_BLUR}, for all axes or each. 0 stands for "
        "`2 * ceil(3 * sigma) + 1`.",
    )

    def plan(self, tensors: Value) -> Value:
        axes, dtype = data_axes(tensors), output_type(tensors, self.dtype)
        sigma, radii = self._windows(len(axes))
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

    def _windows(self, count: int) -> tuple[Array, Array]:
        """The deviation and the radius along each axis."""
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
    """By radius: `seed`, widened by repeated binomial smoothing."""
    length, window = _WIDEST_DERIVATIVE // 2 + 1, np.array(seed, np.float64)
    halves = np.zeros((length, length))
    for radius in range(len(seed) // 2, length):
        halves[radius, : radius + 1], window = window[radius:], np.convolve(window, [1, 2, 1])
    return halves


class Laplacian(_Separable, name="laplacian"):
    """Adds up the second derivatives, each smoothed along the other axes, in float32."""

    window_size = per_frame(
        kinds.INTS,
        3,
        f"The derivative's odd size, from 3 to {_WIDEST_DERIVATIVE}, for all axes or each.",
    )
    smoothing_size = per_frame(
        kinds.INTS,
        None,
        "The odd size of the smoothing along all axes or each; 1 for none. By default, that of "
        "the derivative being smoothed.",
    )
    scale = per_frame(kinds.FLOATS, 1.0, "The factor for all derivatives or each.")
    normalized_kernel = option(
        kinds.BOOL, False, "Scale each derivative so that it is 2 for the square of its coordinate."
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

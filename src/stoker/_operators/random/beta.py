"""The beta distribution."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.cancelling import check_wanted
from stoker._core.errors import of_sample, require
from stoker._core.random import Streams, normal_quantile
from stoker._core.schema import per_sample
from stoker._operators.random.distributions import Distribution


class Beta(Distribution, name="random.beta"):
    """Draws from the beta distribution, between 0 and 1."""

    devices = ("cpu",)

    alpha = per_sample(kinds.FLOAT, 1.0, "Positive; a greater one moves the values towards 1.")
    beta = per_sample(kinds.FLOAT, 1.0, "Positive; a greater one moves the values towards 0.")

    def validate(self) -> None:
        super().validate()
        if self.dtype.kind != "f":
            raise ValueError(f"`dtype` must be a floating-point type, not {self.dtype}")

    def numbers(self, count: int) -> Array:
        for name in ("alpha", "beta"):
            require_concentration(name, getattr(self, name))
        return draw_beta(self.streams(), self.alpha, self.beta, count)


def require_concentration(name: str, values: Array) -> None:
    require(
        (values > 0) & np.isfinite(values),
        lambda i: f"`{name}` must be positive and finite, got {of_sample(values, i)}",
    )


def draw_beta(streams: Streams, alpha: Array, beta: Array, count: int) -> Array:
    """(samples, count) numbers. Logarithms keep it right for parameters near zero."""
    first, second = (_log_gamma(streams.fork(n), p, count) for n, p in enumerate((alpha, beta)))
    return np.exp(first - np.logaddexp(first, second))


def _log_gamma(streams: Streams, shape: Array, count: int) -> Array:
    """By Marsaglia and Tsang's method for `shape + 1`, which accepts 95% of its tries."""
    shape = shape.astype(np.float64)[:, None]
    modes, result = shape + 2 / 3, np.empty((len(streams.keys), count))
    samples, places = np.indices(result.shape).reshape(2, -1)  # of the numbers still to be found
    attempt = 0
    while len(samples):
        check_wanted()
        mode = modes[samples % len(modes), 0]
        normal = normal_quantile(streams.fork(attempt).uniform_at(samples, places))
        trial = np.log1p(-streams.fork(attempt + 1).uniform_at(samples, places))
        with np.errstate(invalid="ignore", divide="ignore"):
            result[samples, places] = logarithm = 3 * np.log1p(normal / np.sqrt(9 * mode))
            is_accepted = trial <= normal**2 / 2 + mode * (logarithm - np.expm1(logarithm))
        samples, places, attempt = samples[~is_accepted], places[~is_accepted], attempt + 2
    return result + np.log(modes) + np.log1p(-streams.uniform(count)) / shape

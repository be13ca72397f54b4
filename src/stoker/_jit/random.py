"""Random numbers in kernels: the same ones that `_core.random` gives NumPy."""

import math

import numpy as np

from stoker._core.random import GOLDEN, LAST_SHIFT, ROUNDS
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import constant_table, floor, reinterpret, shift_right_unsigned
from stoker._jit.simd import lanes
from stoker._jit.simd.lanes import Lanes

_ROOT_HALF_BITS = int(np.sqrt(np.float32(0.5)).view(np.int32))
_ONE, _MIDDLE = np.float32(1), np.float32(2.75)

# Least-squares fits. The first is -log2(1 + f) / f, for 1 + f within a factor of √2 of one. The
# second is z / t as a function of t - 2.75, where a normal number exceeds ±z with chance 2^-t².
_log_ratio = lanes.polynomial(
    [-0.172128737, 0.269506276, -0.295633614, 0.359350652, -0.480629146, 0.721364021, -1.44269645]
)
_quantile_ratio = lanes.polynomial(
    [
        *(-5.89657020e-07, 4.71876592e-06, -8.52222820e-06, -2.29762918e-05),
        *(1.06305488e-04, -2.12063926e-04, 7.29964289e-04, -3.05523630e-03),
        *(1.02631561e-02, -3.03912833e-02, 8.01995248e-02, 1.01412153e00),
    ]
)

_FEW_EVENTS, _MANY_EVENTS = 24, 1e12
_log_factorials = constant_table([math.lgamma(count + 1) for count in range(16)], np.float64)
_LOG_ROOT_TAU = math.log(math.tau) / 2


@inline
def scrambled(words: Lanes) -> Lanes:
    """Returns SplitMix64's hash of each uint64 lane."""
    words = (words ^ words >> ROUNDS[0][0]) * ROUNDS[0][1]
    words = (words ^ words >> ROUNDS[1][0]) * ROUNDS[1][1]
    return words ^ words >> LAST_SHIFT


@inline
def word(key: int, index: int) -> int:
    """Returns the 64 random bits at an index of the stream `key`."""
    return reinterpret(scrambled(np.uint64(key) + np.uint64(index) * GOLDEN), np.int64)


@inline
def uniform(key: int, index: int) -> float:
    """Returns the number in [0, 1) that `Streams.uniform` gives at that index."""
    return shift_right_unsigned(word(key, index), 64 - 53) * 2.0**-53


@inline
def normal(bits: Lanes) -> Lanes:
    """Returns a standard normal number for each 32 random bits, whose top bit is the sign.

    It inverts the distribution function to within 1e-4.
    """
    magnitude = lanes.convert(lanes.convert(bits & 0x7FFFFFFF, np.int32), np.float32)
    chance = lanes.same_bits(lanes.multiply_add(magnitude, 2.0**-31, 2.0**-32), np.int32)
    twos = lanes.convert((chance - _ROOT_HALF_BITS) >> 23, np.int32)
    fraction = lanes.same_bits(lanes.convert(chance - (twos << 23), np.int32), np.float32) - _ONE
    whole = lanes.convert(lanes.convert(twos * -1, np.int32), np.float32)
    root = lanes.square_root(lanes.multiply_add(fraction, _log_ratio(fraction), whole))
    size = lanes.same_bits(root * _quantile_ratio(root - _MIDDLE), np.int32)
    return lanes.same_bits(lanes.convert(size ^ (bits & -(2**31)), np.int32), np.float32)


@inline
def _log_factorial(count: float) -> float:
    if count < _log_factorials().size:
        return _log_factorials()[int(count)]
    return (count + 0.5) * math.log(count) - count + _LOG_ROOT_TAU + 1 / (12 * count)


@routine
def poisson(mean: float, key: int, index: int) -> float:
    """Returns a Poisson-distributed count. `mean` must be positive."""
    if mean < _FEW_EVENTS:
        left, chance, count = uniform(key, index), math.exp(-mean), 0.0
        while left > chance > 0:
            left, count = left - chance, count + 1
            chance *= mean / count
        return count
    own, spread = word(key, index), math.sqrt(mean)
    if mean > _MANY_EVENTS:  # as good as normal, and too large for the test below
        return floor(mean + spread * normal(np.int32(own)) + 0.5) if mean < math.inf else mean
    # Hörmann's transformed rejection with squeeze (1993), which takes about 1.2 attempts.
    b = 0.931 + 2.53 * spread
    a = -0.059 + 0.02483 * b
    attempt = 0
    while True:
        u, v = uniform(own, attempt) - 0.5, uniform(own, attempt + 1)
        room, attempt = 0.5 - abs(u), attempt + 2
        count = floor((2 * a / room + b) * u + mean + 0.43)
        if room >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (room >= 0.013 or v <= room):
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (room * room) + b)
            if math.log(height) <= count * math.log(mean) - mean - _log_factorial(count):
                return count

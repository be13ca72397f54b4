"""Counter-based random numbers: a value depends only on a seed and on its place in the stream.

The generator is SplitMix64 used as a hash. Its output is part of the checkpoint format, since a
resumed run must draw what the first one would have.
"""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stoker._core.arrays import Array

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STREAM_SPACING = np.uint64(0xD1B54A32D192ED03)
ROUNDS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
LAST_SHIFT = np.uint64(31)
_SPARE_BITS = np.uint64(64 - 53)

# Acklam's rational approximations of the normal quantile, good to nine digits; highest power first.
TAIL = 0.02425
CENTRE_ABOVE = (
    *(-39.69683028665376, 220.9460984245205, -275.9285104469687),
    *(138.3577518672690, -30.66479806614716, 2.506628277459239),
)
CENTRE_BELOW = (
    *(-54.47609879822406, 161.5858368580409, -155.6989798598866),
    *(66.80131188771972, -13.28068155288572, 1.0),
)
TAIL_ABOVE = (
    *(-7.784894002430293e-3, -0.3223964580411365, -2.400758277161838),
    *(-2.549732539343734, 4.374664141464968, 2.938163982698783),
)
TAIL_BELOW = (7.784695709041462e-3, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0)


def derive_seed(*parts: int | str) -> int:
    """Returns a 63-bit seed that is unrelated to the seed of any other sequence of parts."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def _scramble(words: Array) -> Array:
    """Hashes the words in place. It is a bijection, so distinct words stay distinct."""
    for shift, multiplier in ROUNDS:
        words ^= words >> shift
        words *= multiplier
    words ^= words >> LAST_SHIFT
    return words


@lru_cache(maxsize=1024)
def _epoch_key(seed: int, epoch: int) -> np.uint64:
    return np.uint64(derive_seed(seed, epoch))


def permutation(size: int, seed: int, block: int = 1) -> Array:
    """Returns `range(size)` in an order that depends on `seed` alone. Blocks stay together."""
    if block > 1:
        numbers = permutation(-(-size // block), seed)[:, None] * block + np.arange(
            min(block, size)
        )
        return numbers[numbers < size]
    return np.argsort(_scramble(np.arange(size, dtype=np.uint64) * GOLDEN + _epoch_key(seed, 0)))


def normal_quantile(shares: Array) -> Array:
    """Turns uniform numbers in [0, 1) into standard normal ones."""
    offsets = shares - 0.5
    squares = offsets * offsets
    values = offsets * np.polyval(CENTRE_ABOVE, squares) / np.polyval(CENTRE_BELOW, squares)
    if (is_far := np.abs(offsets) > 0.5 - TAIL).any():
        depths = np.sqrt(-2 * np.log(np.maximum(0.5 - np.abs(offsets[is_far]), 2.0**-54)))
        tails = np.polyval(TAIL_ABOVE, depths) / np.polyval(TAIL_BELOW, depths)
        values[is_far] = np.copysign(tails, offsets[is_far])
    return values


@dataclass(frozen=True)
class Streams:
    """An independent stream of random numbers for each sample of a batch."""

    keys: Array

    @classmethod
    def at(cls, seed: int, epoch: int, indices: Array) -> "Streams":
        return cls(indices.view(np.uint64) * _STREAM_SPACING + _epoch_key(seed, epoch))

    def fork(self, purpose: int) -> "Streams":
        """Returns new streams for the same samples, unrelated to these and to other forks."""
        return Streams(_scramble(self.keys ^ _epoch_key(purpose, -1)))

    def uniform(self, count: int) -> Array:
        """Returns the first numbers of each stream, in [0, 1), as (samples, count)."""
        return _uniform(self.keys[:, None], np.arange(count, dtype=np.uint64))

    def uniform_at(self, samples: Array, places: Array) -> Array:
        """Returns number `places[i]` of the stream of sample `samples[i]`, in [0, 1)."""
        return _uniform(self.keys[samples], places.astype(np.uint64))


def _uniform(keys: Array, places: Array) -> Array:
    return (_scramble(keys + places * GOLDEN) >> _SPARE_BITS) * 2.0**-53
